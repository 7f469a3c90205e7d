// The grammar's actions. One that finds a fault calls parser_fail and still returns a whole node.
#pragma once

#include "frontend/parse/statement.h"

// build_expr.c. Every expression must come from one of these, which keep count of its depth.
Expr *build_name(Parser *parser, NameRef name);
Expr *build_star(Parser *parser, Span span);
Expr *build_hollerith(Parser *parser, Span span); // a literal of unknown type
Expr *build_literal(Parser *parser, TypeCategory category, Span span);
Expr *build_integer(Parser *parser, int value, Span span);
Expr *build_complex(Parser *parser, Expr *real, Expr *imaginary, Span span);
Expr *build_apply(Parser *parser, Expr *base, ArgumentList arguments, Span span);
Expr *build_member(Parser *parser, Expr *base, NameRef name);
Expr *build_range(Parser *parser, Expr *first, Expr *last, Expr *step, Span span);
Expr *build_array(Parser *parser, TypeSpec *type, ExprList items, Span span);
Expr *build_implied_do(Parser *parser, Expr *first, ExprList more, LoopControl control, Span span);
Expr *build_parentheses(Parser *parser, Expr *operand, Span span);

// `left` is NULL in a unary operation.
Expr *build_operation(Parser *parser, Expr *left, Operator op, Span operator_span, Expr *right);

// The value of an integer token, which must be a label.
int build_label(Parser *parser, Span span);

// build_decl.c
TypeSpec *build_intrinsic_type(Parser *parser, NameRef word, ArgumentList selector, Span span);
TypeSpec *build_sized_type(Parser *parser, NameRef word, Expr *size, Span span); // real*8
TypeSpec *build_derived_type(Parser *parser, NameRef name, ArgumentList parameters, Span span);

// TYPE(inner) and CLASS(inner); `inner` is NULL for `*`.
TypeSpec *build_wrapped_type(Parser *parser, NameRef word, TypeSpec *inner, Span span);

ArraySpec *build_shape(Parser *parser, ExprList dimensions, Span span); // none for (..)
AttributeKind attribute_named(const char *word); // ATTR_COUNT if there is none
AttributeList build_attribute(Parser *parser, NameRef word, ArgumentList arguments, Span span);
AttributeList build_dimension(Parser *parser, ArraySpec *shape, Span span);
AttributeList build_more_attributes(Parser *parser, AttributeList list, AttributeList more);
NameRef build_generic_name(Parser *parser, NameRef written);
NameRef build_block_name(Parser *parser, NameRef name, Span span);

Stmt *build_declaration(Parser *parser, Declaration declaration);
Stmt *build_use(Parser *parser, NameRef nature, NameRef module);
Stmt *build_implicit_none(Parser *parser, NameRefList specifiers);

// Adds a rule with no type; build_implicit_type gives it one, and appends the rules to `stmt`.
Stmt *build_implicit_letters(Parser *parser, Stmt *letters, NameRef first, NameRef last);
Stmt *build_implicit_type(Parser *parser, Stmt *stmt, TypeSpec *type, const Stmt *letters);
Stmt *build_ignored(Parser *parser, Stmt *stmt, NameRef letters, NameRef name);

Unit *build_unit(Parser *parser, Unit unit);

// Moves the prefixes and result type of `before` to the front of those of `unit`.
Unit *build_prefixed(Parser *parser, const Unit *before, Unit *unit);
Unit *build_suffix(Parser *parser, Unit *unit, NameRef word, ArgumentList arguments, Span span);

// Fails unless the word is one of `choices`, which has a blank between them.
void build_expect_word(Parser *parser, NameRef word, const char *choices);

// build_stmt.c
Stmt *build_stmt(Parser *parser, const Stmt *stmt);
#define BUILD_STMT(parser, stmt_kind, ...)                                                         \
    build_stmt(parser, &(Stmt){.kind = stmt_kind, __VA_ARGS__})

// IF and WHERE. `action` is NULL when a construct opens.
Stmt *build_conditional(Parser *parser, StmtKind kind, Expr *condition, Stmt *action);
Stmt *build_format(Parser *parser, Span text);
Stmt *build_launch(Parser *parser, Expr *procedure, Chevrons *chevrons, Expr *with_arguments);
Chevrons *build_chevrons(Parser *parser, ArgumentList values, Span span);

// `choices` is as for build_expect_word.
ClauseList build_clauses(Parser *parser, ClauseList clauses, const char *choices);
Stmt *build_allocation(Parser *parser, StmtKind kind, TypeSpec *type, ArgumentList arguments);
Stmt *build_io(Parser *parser, NameRef word, ArgumentList controls, ExprList items);

// `print f, x` and `rewind u`. `keyword` is that of the one control, or NULL.
Stmt *build_short_io(Parser *parser, NameRef word, const char *keyword, Expr *control,
                     ExprList items);
