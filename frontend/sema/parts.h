// The checker's own parts, in the order in which they run.
//
// A specification part is read twice. The first reading declares every name and keeps its syntax in
// a PendingDeclaration; the second completes each symbol. Looking a name up completes it early, so
// declarations may come in any order. Bodies are checked once all interfaces are known.
#pragma once

#include "frontend/sema/checker.h"

#define ARENA_OF(checker) (&(checker)->context->arena)

struct PendingDeclaration {
    bool started;
    const TypeSpec *type;
    const Expr *length;
    const ArraySpec *shape;
    const Expr *initializer;
    const Attribute *bind;
    bool is_enumerator;
    Symbol *previous_enumerator;
    NameRef interface_name;     // of procedure(name)
    Unit *unit;                 // of a procedure with a body or an interface body
    TypeDefinition *definition; // of a type
    NameRefList specifics;      // of a generic
    const Stmt *statement_function;
};

// checker.c
Checker checker_in(const Checker *outer, Scope *scope);
Expr *check_opaque_over(Checker *checker, Span span, Expr *first, Expr *second);
bool type_is_known(Type type);
bool is_in_forall(const Checker *checker);
const char *describe_expr(Checker *checker, const Expr *expr); // "'a'", or "the expression"

// use.c
Scope *module_find(Checker *checker, Name name, const Use *use, bool for_submodule, Location at);
void declare_use(Checker *checker, Use *use);

// lookup.c. What they return is complete.
Symbol *lookup_name(Checker *checker, Name name);
// The same, but in a declaration the host's constant comes before a local that is declared later.
Symbol *lookup_name_at(Checker *checker, Name name, Location at);
Symbol *lookup_device_builtin(Checker *checker, Name name);
Symbol *lookup_device_procedure(Checker *checker, Name name);
Symbol *cuda_intrinsic_generic(Checker *checker, Name name);
DerivedType *lookup_type(Checker *checker, Name name, bool complete);
Symbol *declare_implicitly(Checker *checker, Name name, Location at); // NULL if it may be anything
bool scope_has_unread_module(const Scope *scope);

// units.c
void declare_program_unit(Checker *checker, Unit *unit);
Scope *declare_module(Checker *checker, Unit *unit, bool imported, bool intrinsic);
Symbol *declare_procedure(Checker *checker, Unit *unit, bool has_body);
void complete_procedure(Checker *checker, Symbol *symbol, Unit *unit);
void complete_statement_function(Checker *checker, Symbol *symbol, const Stmt *stmt);
void check_unit_bodies(Checker *checker, Unit *unit);
void check_procedure_body(Checker *checker, Procedure *procedure);

// declarations.c. Returns the index of the first executable statement.
int declare_specification(Checker *checker, StmtList statements);
void declare_statement(Checker *checker, Stmt *stmt);
Symbol *declare_local(Checker *checker, NameRef name);
PendingDeclaration *pending_of(Checker *checker, Symbol *symbol);
void declare_attributes(Checker *checker, Symbol *symbol, AttributeList attributes);
void declare_entity(Checker *checker, Symbol *symbol, const Declaration *declaration,
                    const Entity *entity);

// interfaces.c
void declare_interface(Checker *checker, Interface *interface);
void declare_generic_statement(Checker *checker, const Binding *binding);
void complete_generic(Checker *checker, Symbol *generic, NameRefList names);
void generic_add_specifics(Context *context, Symbol *generic, SymbolList specifics);
Symbol *lookup_specific(Checker *checker, Name name);

// derived_types.c
void declare_type(Checker *checker, TypeDefinition *definition);
void complete_type(Checker *checker, TypeDefinition *definition);

// symbols.c
void complete_symbol(const Checker *checker, Symbol *symbol);
void complete_scope(Checker *checker);
Type check_type_spec(Checker *checker, const TypeSpec *spec, bool complete_derived);
Expr *check_initializer(Checker *checker, const Symbol *symbol, Expr *value);
void place_in_memory(Checker *checker, Symbol *symbol);

// data.c
void check_data_statement(Checker *checker, const Stmt *stmt);
void check_old_style_values(Checker *checker, Symbol *symbol, ExprList values);

// expressions.c. check_expr accepts NULL.
Expr *check_expr(Checker *checker, const Expr *syntax);
Expr *check_scalar(Checker *checker, const Expr *syntax, TypeCategory category, const char *role);
Expr *require_scalar(Checker *checker, Expr *expr, TypeCategory category, const char *role);
Expr *check_logical(Checker *checker, Expr *expr, const char *role);
ArgumentList check_arguments(Checker *checker, ArgumentList arguments);
Expr *check_assignable(Checker *checker, Expr *value, Type type, const char *what);
Expr *check_implied_do(Checker *checker, const Expr *syntax, bool own_variable);
Symbol *declare_index(Checker *checker, const Expr *name, const TypeSpec *spec);

// operations.c
Expr *check_operation(Checker *checker, const Expr *syntax);
Expr *check_binary_operation(Checker *checker, const Expr *syntax, Expr *left, Expr *right,
                             Type operands); // an intrinsic one, in that type

// constructors.c
Expr *check_array_constructor(Checker *checker, const Expr *syntax);
Expr *check_structure(Checker *checker, DerivedType *type, ArgumentList arguments, Span span);

// designators.c
Expr *check_name(Checker *checker, const Expr *syntax);
Expr *check_member(Checker *checker, const Expr *syntax);
Expr *check_apply(Checker *checker, const Expr *syntax);
Expr *check_subscripts(Checker *checker, Expr *base, ArgumentList subscripts, Span span);
Expr *variable_expr(Checker *checker, Symbol *symbol, Span span);
Expr *component_expr(Checker *checker, Expr *base, Name name, Span span); // NULL if there is none
void take_shape_of_symbol(Checker *checker, Expr *expr, const Symbol *symbol);

// A reference to a procedure, before the procedure is chosen.
typedef struct Reference {
    CallForm form;
    Name name;
    Span name_span, span;
    Expr *object;
    ArgumentList arguments; // checked
    bool is_subroutine, is_launch;
    bool by_sequence; // a specific's explicit-shape or assumed-size dummy may take any rank
} Reference;

// calls.c
Expr *check_reference_by_name(Checker *checker, const Reference *reference);
Expr *check_bound_reference(Checker *checker, const Reference *reference);
void report_form(Checker *checker, const Reference *reference); // a function for a subroutine
Expr *call_specific(Checker *checker, const Reference *reference, Symbol *specific,
                    Symbol *generic);

// generics.c. Each returns NULL when no specific fits.
Expr *resolve_generic(Checker *checker, const Reference *reference, Symbol *generic);
Expr *resolve_visible_generic(Checker *checker, const Reference *reference);
Expr *resolve_by_sequence(Checker *checker, const Reference *reference, Symbol *generic);
Expr *resolve_operator(Checker *checker, const Reference *reference);
void report_no_specific(Checker *checker, const Reference *reference, const Symbol *generic);

// arguments.c
enum { NO_MATCH = -1 };
Symbol *specific_procedure(Checker *checker, Symbol *specific);
const char *associate_arguments(Checker *checker, const Reference *reference, Symbol *specific,
                                ExprList *actuals);
int argument_distance(Checker *checker, const Procedure *callee, const Symbol *dummy,
                      const Expr *actual);
void check_actuals(Checker *checker, const Procedure *callee, ExprList actuals);
void note_possible_view(const Expr *actual); // of C_F_POINTER, or of a procedure that may call it

// launches.c
void check_chevrons(Checker *checker, Chevrons *chevrons);

// locality.c
bool has_locals(const Loop *loop);
// In the checker's scope. Returns how many checked statements it has put before the loop's body.
int declare_locals(Checker *checker, Stmt *stmt);

// statements.c, constructs.c
void check_statements(Checker *checker, StmtList statements, int first);
void check_construct(Checker *checker, Stmt *stmt);
void check_loop_limits(Checker *checker, LoopControl *control); // its variable is checked
void check_loop_clauses(Checker *checker, ClauseList clauses);
void check_loop_body(Checker *checker, Stmt *stmt, Scope *scope); // NULL for the checker's scope
void check_host_rules(Checker *checker, Stmt *stmt);
void require_size(Checker *checker, const Expr *expr);
void require_target(Checker *checker, const Expr *expr);
void check_definable(Checker *checker, const Expr *expr, const char *how);

// device_rules.c
void device_rules_check_symbol(Checker *checker, const Symbol *symbol);
void device_rules_check_procedure(Checker *checker, const Procedure *procedure);
void device_rules_check_labels(Checker *checker, const Unit *unit);

// reach.c
void reach_device_code(Checker *checker);
