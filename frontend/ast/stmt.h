// Statements and program units, nested as the constructs are. Fields under "Checked" are the
// checker's; the parser leaves them zero.
#pragma once

#include "frontend/ast/expr.h"

typedef struct Stmt Stmt;
typedef struct Unit Unit;
typedef struct Scope Scope;
typedef struct Procedure Procedure;
typedef struct LoopDirective LoopDirective;
typedef VEC(Stmt *) StmtList;
typedef VEC(Unit *) UnitList;

typedef enum AttributeKind {
#define ATTRIBUTE(id, spelling) ATTR_##id,
#include "frontend/ast/attributes.def"
    ATTR_COUNT
} AttributeKind;

typedef uint64_t AttributeSet;
#define ATTR_BIT(id) ((AttributeSet)1 << (unsigned)ATTR_##id)

const char *attribute_text(AttributeKind kind);

// The parenthesised bounds of a declaration. Each dimension is an expression (`n`), EXPR_STAR, or
// an EXPR_RANGE (`0:n`, `:`, `0:`, `0:*`). They stay syntax; the checked form is in the Symbol.
typedef struct ArraySpec {
    Span span; // with the parentheses
    bool assumed_rank;
    ExprList dimensions;
} ArraySpec;

// `attributes(host, device)` gives two of these, each with the span of the whole.
typedef struct Attribute {
    AttributeKind kind;
    Span span;
    ArraySpec *shape;       // dimension
    ArgumentList arguments; // bind, extends, pass, launch_bounds, cluster_dims
} Attribute;
typedef VEC(Attribute) AttributeList;

// A name in a list. A generic specification has the name that operator_generic_name gives, or one
// like "write(formatted)"; a common block is "/name/"; an alternate return is "*".
typedef struct NameRef {
    Name name;
    Span span;
} NameRef;
typedef VEC(NameRef) NameRefList;

typedef struct Entity {
    NameRef name;
    Span span; // the name through the initial value
    ArraySpec *shape;
    Expr *length;      // name*length
    Expr *initializer; // after `=` or `=>`; stays syntax
    bool points;       // `=>`
    bool coarray;
    ExprList old_style_values; // name /1, 2/, as in DataSet.values
    Symbol *symbol;            // Checked
} Entity;
typedef VEC(Entity) EntityList;

// A type declaration, a procedure declaration, or an attribute statement (no type, no procedure).
// PARAMETER, ENUMERATOR, PUBLIC, PRIVATE, SAVE and SEQUENCE statements take this form too; an
// empty list of entities stands for all. A bare DIMENSION statement has ATTR_DIMENSION.
typedef struct Declaration {
    TypeSpec *type;
    bool is_procedure; // procedure(interface_name), procedure(type) or procedure()
    NameRef interface_name;
    AttributeList attributes;
    EntityList entities;
    NameRefList changed_sizes; // names in its sizes that statements written before it may define
} Declaration;

typedef struct UseItem {
    NameRef local, remote; // the same unless renamed
} UseItem;

// An item of an ONLY list that its module lacks.
typedef struct StrayItem {
    UseItem item;
    Scope *provider; // the other module that has it, or NULL if it is dropped
} StrayItem;

typedef struct Use {
    NameRef module;
    bool intrinsic, non_intrinsic, only;
    VEC(UseItem) items;
    Scope *scope;          // Checked: the module, or NULL when it could not be read
    VEC(StrayItem) strays; // Checked
} Use;

typedef struct ImplicitRule {
    TypeSpec *type;
    char first, last; // lower-case letters
} ImplicitRule;

// After CONTAINS in a type: `procedure :: a => b` (one Stmt for the statement, an Entity for each
// binding, its target an EXPR_NAME in `initializer`), `generic :: g => a, b`, `final :: f`.
// GENERIC in a specification part is the same.
typedef struct Binding {
    enum { BINDING_SPECIFIC, BINDING_GENERIC, BINDING_FINAL } kind;
    NameRef interface_name;
    AttributeList attributes;
    EntityList entities; // specific
    NameRef generic;
    NameRefList names; // generic, final
} Binding;

typedef struct TypeDefinition {
    NameRef name;
    AttributeList attributes;
    NameRefList type_parameters;
    StmtList components;           // STMT_DECLARATION
    const StatementText *contains; // or NULL
    StmtList bindings;             // STMT_BINDING, and STMT_DECLARATION for PRIVATE
    DerivedType *derived;          // Checked
} TypeDefinition;

typedef struct Interface {
    NameRef generic; // a NULL name when it is not generic
    bool abstract;
    UnitList bodies;
    StmtList procedure_lists; // STMT_PROCEDURE_LIST
} Interface;

typedef struct DataSet {
    ExprList objects;
    ExprList values; // `3*x` is an OP_MULTIPLY operation
} DataSet;

// One arm of a construct.
typedef struct Arm {
    const StatementText *text; // IF, ELSE IF, ELSE, WHERE, ELSEWHERE, CASE, TYPE IS, RANK, ...
    Location location;
    Expr *condition; // IF and WHERE; NULL for ELSE
    ExprList values; // CASE and RANK; empty for DEFAULT
    TypeSpec *type;  // TYPE IS and CLASS IS (is_class); NULL for DEFAULT
    StmtList body;
    StmtList host_body; // Checked: in place of `body`, if ON_DEVICE() keeps the device out of it
    Scope *scope;       // Checked: of SELECT TYPE and SELECT RANK
} Arm;
typedef VEC(Arm) ArmList;

// ELSE, or the DEFAULT of a SELECT construct.
static inline bool arm_is_default(const Arm *arm) {
    return !arm->condition && !arm->values.count && !arm->type;
}

typedef struct LoopControl {
    Expr *variable;
    Expr *first, *last, *step; // checked ones have the variable's type; `step` may be NULL
} LoopControl;
typedef VEC(LoopControl) LoopControlList;

// reduce(+:a, b), local(x), local_init(x), shared(x), default(none)
typedef struct Clause {
    NameRef keyword;
    Name operation; // "+", "max", ".and."
    ExprList variables;
} Clause;
typedef VEC(Clause) ClauseList;

typedef struct Loop {
    LoopControlList controls; // DO: one, or none for DO WHILE and an endless DO
    Expr *condition;          // of DO WHILE; the mask of DO CONCURRENT and FORALL
    TypeSpec *index_type;
    ClauseList clauses;
    int end_label; // of a labelled DO; its last statement is the last of `body`
    Span end_label_span;
    StmtList body;
    Scope *scope; // Checked: of the indices of DO CONCURRENT and FORALL
} Loop;

typedef struct Association {
    NameRef name;
    Expr *selector;
    Symbol *symbol; // Checked
} Association;

// <<<grid, block, bytes, stream>>>. In a directive, a list such as (32, *) is an EXPR_ARRAY.
typedef struct Chevrons {
    Span span; // with the brackets
    ArgumentList values;
    Expr *grid, *block, *bytes, *stream; // Checked; the last two may be NULL
    Name unlisted_kernel;                // the kernel's name, if an ONLY list should have had it
} Chevrons;

typedef enum StmtKind {
    STMT_USE,
    STMT_IMPORT,   // names
    STMT_IMPLICIT, // implicit_rules; none for IMPLICIT NONE
    STMT_DECLARATION,
    STMT_TYPE_DEFINITION,
    STMT_BINDING,
    STMT_INTERFACE,
    STMT_PROCEDURE_LIST, // names: [MODULE] PROCEDURE in an interface block
    STMT_ENUM,           // block.body: STMT_DECLARATION
    STMT_CRAY_POINTER,   // entities: pointer, pointee, pointer, pointee, ...
    STMT_COMMON,         // entities: the members of all its blocks
    STMT_EQUIVALENCE,    // expressions: every object, as syntax
    STMT_NAMELIST,       // entities: group names as "/name/", and members
    STMT_DATA,
    STMT_IGNORE_TKR,
    STMT_STATEMENT_FUNCTION, // Checked, from an assignment; `assignment` stays syntax
    STMT_FORMAT,             // format: its text with the parentheses
    STMT_ENTRY,              // names: the entry, then its dummies
    STMT_DIRECTIVE,          // any other directive; its text says which

    STMT_ASSIGNMENT,
    STMT_POINTER_ASSIGNMENT,
    STMT_CALL,
    STMT_IF,    // arms
    STMT_WHERE, // arms
    STMT_DO,
    STMT_DO_CONCURRENT,
    STMT_FORALL,
    STMT_SELECT_CASE,
    STMT_SELECT_TYPE,
    STMT_SELECT_RANK,
    STMT_ASSOCIATE, // block
    STMT_BLOCK,     // block; also CRITICAL
    STMT_EXIT,
    STMT_CYCLE,
    STMT_GOTO,          // jump: one label, or a computed GOTO's with its selector
    STMT_ARITHMETIC_IF, // jump: three labels
    STMT_CONTINUE,
    STMT_RETURN, // expressions: the alternate return, if any
    STMT_STOP,
    STMT_ALLOCATE,
    STMT_DEALLOCATE, // allocate
    STMT_NULLIFY,    // expressions
    STMT_IO,
    STMT_KERNEL_LOOP,
    STMT_UNPARSED, // an executable statement that only gfortran may understand
} StmtKind;

// A label on an END statement becomes a STMT_CONTINUE with that label and `synthetic` set: last in
// the body for END DO and a unit's END, and just after the construct for the others.
struct Stmt {
    StmtKind kind;
    // The statement, or a construct's first. The action of a one-line IF, WHERE or FORALL shares
    // its parent's text, and has no label.
    const StatementText *text;
    // A construct's closing statement. NULL for other statements, for one-line forms, and for a
    // labelled DO that does not close with END DO.
    const StatementText *end_text;
    Span span; // within `text`
    int label;
    Name construct_name;
    bool synthetic;

    union {
        Use use;
        NameRefList names;
        VEC(ImplicitRule) implicit_rules;
        Declaration declaration;
        TypeDefinition type_definition;
        Binding binding;
        Interface interface;
        EntityList entities;
        ExprList expressions;
        VEC(DataSet) data;
        const char *format;
        struct {
            NameRefList names;  // empty for all dummies
            StringList letters; // for each name, or one for all: "tkr", "d"; "" when not given
        } ignore_tkr;
        struct {
            // A checked intrinsic assignment has `value` converted to the target's type.
            Expr *target, *value;
            Expr *defined;       // Checked: the EXPR_CALL of a defined assignment
            ExprList new_bounds; // Checked: the EXPR_RANGEs of `p(0:) => t`; `target` is then p
        } assignment;
        struct {
            // Syntax: a name or member, inside an EXPR_APPLY, which spans the chevrons too, when
            // there are parentheses. Checked: EXPR_CALL, EXPR_INTRINSIC or EXPR_OPAQUE.
            Expr *expr;
            Chevrons *chevrons;
        } call;
        ArmList arms;
        Loop loop;
        struct {
            NameRef associate_name; // a NULL name when there is no `=>`
            Expr *selector;
            ArmList arms;
        } select;
        struct {
            VEC(Association) associations;
            StmtList body;
            Scope *scope;         // Checked
            int first_executable; // Checked: index in `body`
        } block;
        struct {
            Name name;
            Stmt *construct; // Checked
        } leave;             // EXIT and CYCLE
        struct {
            VEC(int) labels;
            Expr *selector;
        } jump;
        struct {
            bool is_error;
            Expr *code;
            Expr *quiet;
        } stop;
        struct {
            TypeSpec *type;
            // Checked: an EXPR_SUBSCRIPT holds the bounds, each an upper bound or an EXPR_RANGE.
            ExprList objects;
            ArgumentList options;
        } allocate;
        struct {
            Name keyword;          // "print", "write", "read", "open", "endfile", ...
            ArgumentList controls; // the format of `print f` and `read f` has the keyword "fmt"
            ExprList items;
        } io;
        struct {
            Expr *depth;
            Chevrons *chevrons;
            ClauseList clauses;
            Stmt *loop;
            LoopDirective *checked; // Checked; the fields above stay syntax
        } kernel_loop;
        struct {
            const char *message; // why it did not parse
            Location location;
            NameRefList names; // every name in it
        } unparsed;
    };
};

static inline bool stmt_is_executable(const Stmt *stmt) {
    return stmt->kind >= STMT_ASSIGNMENT;
}

typedef enum UnitKind {
    UNIT_PROGRAM,
    UNIT_MODULE,
    UNIT_SUBMODULE,
    UNIT_BLOCK_DATA,
    UNIT_SUBROUTINE,
    UNIT_FUNCTION,
    UNIT_MODULE_PROCEDURE, // `module procedure name`, whose interface is elsewhere
} UnitKind;

// A program unit, a contained procedure or an interface body.
struct Unit {
    UnitKind kind;
    NameRef name;                  // a NULL name in a main program with no header
    const StatementText *header;   // NULL in a main program with no header
    const StatementText *contains; // or NULL
    const StatementText *end;
    AttributeList prefixes; // BIND too
    TypeSpec *result_type;
    NameRefList dummies;
    NameRef result;
    NameRef ancestor, parent; // submodule (ancestor:parent)
    StmtList statements;      // specification, then execution
    UnitList contained;
    bool has_implicit_result; // an interface body for it, now dropped, typed the result implicitly

    // Of a module that was read from a module file.
    DefaultKinds default_kinds;
    bool is_supplied; // with the compiler

    // Checked.
    Scope *scope;
    Procedure *procedure;
    int first_executable; // index in `statements`
};

// One source file.
typedef struct SourceUnit {
    StatementTextList texts; // every statement and directive, in order
    UnitList units;
} SourceUnit;

// Calls `visit` on the address of each expression, not NULL, that belongs to this executable
// statement itself or to its arms' headings, but not to the statements inside it.
void stmt_visit_expressions(Stmt *stmt, ExprVisitor *visit, void *state);

// Calls `visit` on each statement directly inside an executable construct.
typedef void StmtVisitor(Stmt *stmt, void *state);
void stmt_visit_children(Stmt *stmt, StmtVisitor *visit, void *state);
void stmt_visit_host_children(Stmt *stmt, StmtVisitor *visit, void *state); // Arm.host_body too

// Calls `visit` on each unit, and then on those that it contains.
typedef void UnitVisitor(const Unit *unit, void *state);
void units_visit(UnitList units, UnitVisitor *visit, void *state);
void units_visit_host(UnitList units, UnitVisitor *visit, void *state); // only checked host code
