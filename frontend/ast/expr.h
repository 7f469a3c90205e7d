// Expressions. The parser builds the syntax kinds. The checker builds a new tree of checked kinds
// with the same spans, and stores it in the statement in place of the old one.
#pragma once

#include "frontend/ast/statement_text.h"
#include "frontend/ast/type.h"

typedef struct Symbol Symbol;
typedef struct Intrinsic Intrinsic;
typedef VEC(Expr *) ExprList;

// An actual argument, a subscript, or a specifier such as `stat=s`.
typedef struct Argument {
    Name keyword; // NULL when there is none
    Expr *value;
    Span span; // with the keyword
} Argument;
typedef VEC(Argument) ArgumentList;

// A type as it is written.
typedef struct TypeSpec {
    Span span;
    TypeCategory category; // TYPE_ANY for type(*) and class(*)
    bool is_double;        // double precision, double complex
    bool is_class;
    Expr *kind;   // NULL for the default. `real*8` and `complex*16` both give 8
    Expr *length; // NULL for the default, EXPR_STAR for `*`, EXPR_RANGE for `:`
    Name derived_name;
    ArgumentList type_parameters; // of a parameterised derived type
} TypeSpec;

typedef enum Operator {
    OP_PLUS, // unary
    OP_NEGATE,
    OP_NOT,
    OP_PARENTHESES,
    OP_ADD, // binary
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_POWER,
    OP_CONCAT,
    OP_EQ,
    OP_NE,
    OP_LT,
    OP_LE,
    OP_GT,
    OP_GE,
    OP_AND,
    OP_OR,
    OP_EQV,
    OP_NEQV,    // also .xor.
    OP_DEFINED, // unary or binary; in syntax only
} Operator;

typedef enum ExprKind {
    // Syntax only.
    EXPR_LITERAL,
    EXPR_COMPLEX_LITERAL, // operation.left and .right
    EXPR_NAME,
    EXPR_APPLY,  // base(arguments): an element, section, substring, call or constructor
    EXPR_MEMBER, // base%name

    // Syntax and checked.
    EXPR_OPERATION,  // checked operands are converted, except the integer exponent of a power
    EXPR_ARRAY,      // checked items are converted to the element type
    EXPR_IMPLIED_DO, // among the items of an array constructor, an I/O list or DATA
    EXPR_RANGE,      // a subscript triplet or case range; any part may be NULL
    EXPR_STAR,       // `*` in chevrons, I/O specifiers, bounds and lengths; also `*10`

    // Checked only.
    EXPR_CONSTANT,
    EXPR_VARIABLE,     // also a named constant, which has a value
    EXPR_SUBSCRIPT,    // an element or a section; each subscript is an integer or an EXPR_RANGE
    EXPR_COMPONENT,    // an inherited one goes through each parent component
    EXPR_COMPLEX_PART, // base%re, base%im
    EXPR_SUBSTRING,
    EXPR_CALL, // also a defined operation or assignment, and a statement function
    EXPR_INTRINSIC,
    EXPR_STRUCTURE,
    EXPR_CONVERT,   // operation.left to this node's type; between character lengths too
    EXPR_PROCEDURE, // a procedure's name as an actual argument or pointer target
    EXPR_OPAQUE,    // not understood; TYPE_UNKNOWN. Its checked operands are kept
} ExprKind;

typedef enum CallForm {
    CALL_BY_NAME,
    CALL_BOUND,      // object%binding(...), or a procedure pointer component
    CALL_OPERATOR,   // `written` holds the operands
    CALL_ASSIGNMENT, // `written` holds the two sides
} CallForm;

typedef struct Call {
    CallForm form;
    Symbol *procedure;    // the specific; NULL in host code when a generic is left to gfortran
    Symbol *generic;      // NULL when the specific was named directly
    Span name_span;       // of the procedure's or the binding's name
    Expr *object;         // of CALL_BOUND
    Symbol *binding;      // the specific binding that was chosen, if any
    ArgumentList written; // as in the source
    // By dummy, with the passed object, and NULL where absent. As written when the interface is
    // implicit or `procedure` is NULL.
    ExprList actuals;
} Call;

enum { RANK_UNKNOWN = -1, EXTENT_UNKNOWN = -1 };

struct Expr {
    ExprKind kind;
    Span span;

    // Of checked kinds.
    Type type;
    int rank; // RANK_UNKNOWN for assumed rank, and where we could not tell
    const int64_t
        *extents;          // `rank` of them, each constant or EXTENT_UNKNOWN; NULL if none is known
    const Constant *value; // set when it is known at compile time, whatever the kind
    bool is_generated;     // by a builder of regions, so its span does not hold its text

    union {
        struct {
            TypeCategory category; // integer, real, logical, character or BOZ
            // Numbers: lower case, without the kind. Logicals: "t" or "f". Characters: the value.
            // BOZ: 'b', 'o' or 'z', then the digits.
            const char *text;
            int length;
            Expr *kind;
        } literal;
        Name name;      // EXPR_NAME
        Symbol *symbol; // EXPR_VARIABLE, EXPR_PROCEDURE
        struct {
            Expr *base;
            ArgumentList arguments;
        } apply;
        struct {
            Expr *base;
            Name name;
            Span name_span;
        } member;
        struct {
            Operator op;
            Name defined_name;  // ".cross."
            Expr *left, *right; // `right` is NULL in a unary operation
            Span operator_span;
        } operation;
        struct {
            TypeSpec *type;
            bool widens; // Checked: it has no `type`, and its items are converted to the widest
            ExprList items;
        } array;
        struct {
            ExprList items;
            Expr *variable; // EXPR_NAME, then EXPR_VARIABLE
            Expr *first, *last, *step;
        } implied_do;
        struct {
            Expr *first, *last, *step;
        } range;
        struct {
            Expr *base;
            ExprList subscripts;
        } subscript;
        struct {
            Expr *base;
            Symbol *symbol;
        } component;
        struct {
            Expr *base;
            bool imaginary;
        } complex_part;
        struct {
            Expr *base;
            Expr *first, *last; // either may be NULL
        } substring;
        Call call;
        struct {
            const Intrinsic *which;
            ExprList arguments; // in the standard's order, NULL where absent
            Expr *stream;       // of a reduction in host code
            // It has a specific name, such as DSQRT, and arguments of other types than the name's.
            bool is_misnamed, is_wider_than_name;
            bool
                is_conditional; // a generated scalar MERGE, whose other value must not be evaluated
            // Known if host code must spell the call out, as for JNINT; it is converted to this
            // type.
            Type spelled_type;
        } intrinsic;
        // EXPR_STRUCTURE: one for each component, converted, with defaults filled in; NULL where
        // there is neither. EXPR_OPAQUE: the operands.
        ExprList operands;
    };
};

Expr *expr_new(Context *context, ExprKind kind, Span span);

// "+", "==", ".and."; relations have their symbolic spelling.
const char *operator_text(Operator op);

// The interned name under which a generic operator is declared and found: "operator(+)",
// "operator(==)" for .eq. too, "operator(.cross.)". Assignment is "assignment(=)".
Name operator_generic_name(Context *context, const char *text);

// Calls `visit` on the address of each direct operand that is not NULL.
typedef void ExprVisitor(Expr **operand, void *state);
void expr_visit_operands(Expr *expr, ExprVisitor *visit, void *state);

// The same for the subscripts and substring bounds of all a designator's parts, from its root.
void expr_visit_subscripts(Expr *designator, ExprVisitor *visit, void *state);

// The designator that this one selects from: a of a(i), a%b, a%re, a(1:2). Otherwise NULL.
Expr *expr_base(const Expr *expr);

// The same selection from another base. It shares the designator's subscripts.
Expr *expr_on_base(Arena *arena, const Expr *designator, Expr *base);

// The variable that a designator starts with; NULL for anything else.
Symbol *expr_root_symbol(const Expr *expr);

// The variable or component that a designator names whole: b of a(i)%b. Otherwise NULL.
Symbol *expr_whole_symbol(const Expr *expr);

// Whether it designates storage: not a named constant, a call or an operation.
bool expr_is_variable(const Expr *expr);
bool expr_has_vector_subscript(const Expr *expr);
bool expr_is_optional_dummy(const Expr *expr); // false for NULL

// A reference to a function whose result is a pointer, which can stand for its target.
bool expr_is_pointer_call(const Expr *expr);

// Whether two checked expressions are written alike, and call only pure procedures. NULL is like
// NULL.
bool expr_same(const Expr *a, const Expr *b);

bool expr_integer_value(const Expr *expr, int64_t *value); // false for NULL too
int64_t expr_extent(const Expr *expr, int dimension);      // from 0; may be EXTENT_UNKNOWN
int64_t expr_element_count(const Expr *expr);              // may be EXTENT_UNKNOWN
int64_t expr_trip_count(const Expr *loop); // of an implied DO; may be EXTENT_UNKNOWN
