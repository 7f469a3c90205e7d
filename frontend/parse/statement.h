// One statement on its way from text to a tree: its tokens, what the classifier made of them, and
// what the grammar built.
#pragma once

#include "frontend/ast/stmt.h"
#include "frontend/support/diagnostics.h"

// Everything that has an END statement.
typedef enum Construct {
    CONSTRUCT_NONE,
    CONSTRUCT_IF,
    CONSTRUCT_WHERE,
    CONSTRUCT_DO,
    CONSTRUCT_FORALL,
    CONSTRUCT_SELECT_CASE, // END SELECT has this for all three
    CONSTRUCT_SELECT_TYPE,
    CONSTRUCT_SELECT_RANK,
    CONSTRUCT_ASSOCIATE,
    CONSTRUCT_BLOCK,
    CONSTRUCT_CRITICAL,
    CONSTRUCT_TEAM,
    CONSTRUCT_TYPE, // the first that is not executable
    CONSTRUCT_INTERFACE,
    CONSTRUCT_ENUM,
    CONSTRUCT_PROGRAM, // the first unit
    CONSTRUCT_MODULE,
    CONSTRUCT_SUBMODULE,
    CONSTRUCT_BLOCK_DATA,
    CONSTRUCT_SUBROUTINE, // the first procedure
    CONSTRUCT_FUNCTION,
    CONSTRUCT_PROCEDURE,
} Construct;

typedef enum Role {
    ROLE_UNKNOWN,
    ROLE_SPECIFICATION,
    ROLE_ANYWHERE, // DATA, FORMAT, ENTRY, NAMELIST
    ROLE_ACTION,
    ROLE_OPEN,
    ROLE_ARM,
    ROLE_CONTAINS,
    ROLE_END,
    ROLE_DIRECTIVE,
    ROLE_KERNEL_LOOP,
} Role;

// The classifier fills in the first four, so constructs still nest when a statement does not parse.
typedef struct Statement {
    Role role;
    Construct construct;
    NameRef name;  // the construct name before it, or the name that an arm or an END ends with
    int end_label; // of a labelled DO

    bool failed; // it was reported, and what follows is zero
    Stmt *stmt;
    Unit *unit;
    Arm arm;
} Statement;

// The innermost open construct, which settles what a few statements mean.
typedef struct Enclosing {
    Construct construct;
    bool after_contains;
} Enclosing;

// A token that became part of the one before it, or that the grammar need not see.
enum { TOKEN_SKIPPED = -1 };

typedef struct Token {
    int kind; // one of grammar.y
    Span span;
    Name name; // of a word or a dotted operator
    int after; // the index of the next token, or of the one after the group that this one opens
} Token;

// Start one with only `context` set; it serves statement after statement.
typedef struct Parser {
    Context *context;
    const StatementText *text;
    VEC(Token) tokens; // the last is TOKEN_END_OF_STATEMENT
    int next;
    Enclosing enclosing;
    Statement statement;

    // The first fault in this statement.
    const char *fault;
    Location fault_location;
    bool fault_is_unsupported;
} Parser;

// The text is respelled if that mends a slip.
Statement parse_statement(Parser *parser, StatementText *text, Enclosing enclosing);

// Only symbols can tell `f(x) = x` from an assignment.
bool may_be_statement_function(const Stmt *stmt);

// Appends the tokens of the text, without the last. Every word is a TOKEN_NAME.
void lex_statement(Parser *parser);

// Turns the words that are keywords into their tokens.
void classify_statement(Parser *parser);

Span parser_span(const Parser *parser, int begin, int end);
void parser_add_token(Parser *parser, int kind, int begin, int end);
void parser_fail(Parser *parser, Span at, const char *format, ...) PRINTF_LIKE(3);
void parser_fail_unsupported(Parser *parser, Span at, const char *feature);

// For the grammar: the next token, the span of a rule, and the tokens that could have come next.
int parser_next_token(Parser *parser, NameRef *value, Span *span);
Span parser_join_spans(Span first, Span last);
void parser_fail_expecting(Parser *parser, const char **expected, int count);
