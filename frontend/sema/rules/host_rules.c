// Each use of device data in host code is either one that codegen/host lowers, or reported here.
#include "frontend/sema/rules/host_rules.h"

#include "frontend/ast/intrinsics/reductions.h"
#include "frontend/effects/aliasing.h"
#include "frontend/sema/parts.h"
#include "frontend/sema/rules/host_data.h"
#include "frontend/sema/rules/offload.h"
#include "frontend/support/extensions.h"

#include <assert.h>
#include <string.h>

typedef struct Rules {
    Context *context;
    Program *program;
    Scope *scope;
    Stmt *stmt;
    int implied_do_depth;
    const char *construct; // "WHERE" or the like, inside which no transfer can stand; or NULL
    bool fetches_first;    // the construct reads copies that are made before it
    ExprList operands;     // the device data whose values were used, other than in subscripts
    int hidden_depth;      // within subscripts, arguments or reductions: not operands
} Rules;

static void check_value(Rules *rules, Expr *expr);
static void check_address(Rules *rules, Expr *expr);

// ---- Words for messages ----

// "a%b" for a(i)%b(j).
static const char *data_name(Context *context, const Expr *expr) {
    if (expr->kind == EXPR_VARIABLE)
        return expr->symbol->name;
    if (expr->kind == EXPR_CALL && expr->call.procedure)
        return expr->call.procedure->name;
    if (!expr_base(expr))
        return "the expression";
    const char *base = data_name(context, expr_base(expr));
    if (expr->kind != EXPR_COMPONENT)
        return base;
    return arena_format(&context->arena, "%s%%%s", base, expr->component.symbol->name);
}

// "device data 'a'"
static const char *described(const Rules *rules, const Expr *expr) {
    return arena_format(&rules->context->arena, "%s data '%s'", memory_text(host_memory(expr)),
                        data_name(rules->context, expr));
}

static void advise_host_copy(const Rules *rules, const Expr *expr) {
    diag_note(rules->context, NOWHERE,
              "use a host variable, and copy between it and '%s' by assignment",
              data_name(rules->context, expr));
}

// ---- Expressions ----

// Leaves the statement, or one expression of it, to the device.
static void offload(const Rules *rules, Expr *value) {
    VEC_PUSH(&rules->context->arena, &rules->program->offloads,
             (Offload){rules->stmt, value, rules->scope});
}

static bool can_offload(const Rules *rules) {
    return !rules->construct && !rules->implied_do_depth;
}

// A procedure that is pure, or also for the device, leaves the device alone unless it has to use
// it.
static bool offloads_managed(const Rules *rules, const Expr *expr) {
    const Procedure *around = rules->scope->procedure;
    return reduces_whole_managed(expr) &&
           !(around && (around->on_device || SYMBOL_HAS(around->symbol, PURE)));
}

static void check_value_at(Expr **expr, void *rules) {
    check_value(rules, *expr);
}

static void check_hidden_value(Rules *rules, Expr *expr) {
    rules->hidden_depth++;
    check_value(rules, expr);
    rules->hidden_depth--;
}

// `use` completes "cannot be".
static void check_in_place(Rules *rules, Expr *expr, const char *use) {
    if (!expr)
        return;
    if (expr->kind == EXPR_IMPLIED_DO) {
        rules->implied_do_depth++;
        VEC_EACH (item, expr->implied_do.items)
            check_in_place(rules, *item, use);
        check_in_place(rules, expr->implied_do.variable, "a DO variable");
        check_hidden_value(rules, expr->implied_do.first);
        check_hidden_value(rules, expr->implied_do.last);
        check_hidden_value(rules, expr->implied_do.step);
        rules->implied_do_depth--;
        return;
    }
    if (host_is_device_data(expr)) {
        diag_error(rules->context, expr->span.location, "%s cannot be %s in host code",
                   described(rules, expr), use);
        advise_host_copy(rules, expr);
    }
    check_address(rules, expr);
}

static void check_direct(Rules *rules, const Expr *expr) {
    if (host_is_direct(expr))
        return;
    diag_unsupported(rules->context, expr->span.location,
                     "pointing to a vector subscript, or a part of each element, of %s",
                     described(rules, expr));
    diag_note(rules->context, NOWHERE, "use the whole array, or assign the part to another array");
}

// Such data is passed as a pointer, which cannot change its allocation. `use` completes "as".
static void refuse_untyped(Rules *rules, const Expr *expr, const char *use) {
    if (expr && host_is_untyped(expr_whole_symbol(expr)))
        diag_unsupported(rules->context, expr->span.location,
                         "%s, whose type has allocatable components, as %s", described(rules, expr),
                         use);
}

// arguments.c has checked that the memory suits the dummy.
static void check_actual(Rules *rules, const Call *call, int index) {
    Expr *actual = call->actuals.items[index];
    const Symbol *dummy = host_dummy_of(call, index);
    if (host_use_of_actual(call, index) == HOST_USE_VALUE) {
        check_value(rules, actual);
        return;
    }
    assert(!dummy || call->procedure);
    bool goes_to_device = dummy && host_symbol_memory(dummy) >= MEMORY_MANAGED;
    if (goes_to_device && can_offload(rules) && device_computes(actual) && is_device_array(actual))
        offload(rules, actual);
    else if (dummy && !goes_to_device && call->procedure->procedure->on_device &&
             host_use_of_actual(call, index) == HOST_USE_IN_PLACE)
        check_in_place(rules, actual, "passed to a host dummy"); // FORALL let it through
    else
        check_address(rules, actual);
    if (dummy && SYMBOL_HAS(dummy, ALLOCATABLE))
        refuse_untyped(rules, actual, "an allocatable argument");
    bool is_changed = dummy && (SYMBOL_HAS(dummy, INTENT_OUT) || SYMBOL_HAS(dummy, INTENT_INOUT));
    if (goes_to_device && is_changed && !expr_is_variable(actual) && actual->kind != EXPR_OPAQUE &&
        host_memory(actual) == MEMORY_HOST)
        diag_error(rules->context, actual->span.location,
                   "'%s' changes its argument '%s', which must therefore be a variable",
                   call->procedure->name, dummy->name);
}

void host_rules_refuse_device_call(Context *context, Location at, const Procedure *callee) {
    diag_error(context, at, "host code cannot call device procedure '%s'", callee->symbol->name);
    diag_note(context, callee->symbol->location, "declare it attributes(host, device)");
}

static void check_call(Rules *rules, Expr *expr) {
    const Call *call = &expr->call;
    const Procedure *callee = call->procedure ? call->procedure->procedure : NULL;
    if (callee && !callee->on_host && !callee->is_kernel)
        host_rules_refuse_device_call(rules->context, call->name_span.location, callee);
    if (call->object)
        check_address(rules, call->object);
    bool is_elemental = call->procedure && SYMBOL_HAS(call->procedure, ELEMENTAL);
    rules->hidden_depth += !is_elemental;
    for (int i = 0; i < call->actuals.count; i++)
        if (call->actuals.items[i])
            check_actual(rules, call, i);
    rules->hidden_depth -= !is_elemental;
}

static void check_move_alloc(Rules *rules, const Expr *from, const Expr *to) {
    if (to && host_is_device_data(to) && host_type_has(to->type, host_component_is_allocatable))
        diag_unsupported(rules->context, to->span.location,
                         "MOVE_ALLOC to %s, whose type has allocatable components",
                         described(rules, to));
    if (!from || !to || !expr_is_variable(from) || !expr_is_variable(to) ||
        host_memory(from) == host_memory(to))
        return;
    diag_error(rules->context, to->span.location, "MOVE_ALLOC cannot move %s to %s",
               described(rules, from), described(rules, to));
    diag_note(rules->context, NOWHERE, "give both the same attribute, or copy by assignment");
}

// gfortran would copy such a component itself, into host memory.
static void check_deep_copy(Rules *rules, const Expr *source) {
    if (!host_holds_cuda_data(source))
        return;
    diag_unsupported(rules->context, source->span.location,
                     "this copy of '%s', whose type has device, managed or pinned allocatables",
                     data_name(rules->context, source));
    diag_note(rules->context, NOWHERE,
              "assign it to a variable of its declared type, or assign its components");
}

static void check_intrinsic(Rules *rules, Expr *expr) {
    const Intrinsic *intrinsic = expr->intrinsic.which;
    ExprList arguments = expr->intrinsic.arguments;
    bool copies = intrinsic->id != INTRINSIC_NULL && host_type_needs_deep_copy(expr->type);
    for (int i = 0; i < arguments.count; i++) {
        Expr *argument = arguments.items[i];
        if (!argument)
            continue;
        if (copies)
            check_deep_copy(rules, argument);
        switch (host_use_of_intrinsic_argument(expr, i)) {
        case HOST_USE_ADDRESS: check_address(rules, argument); break;
        case HOST_USE_IN_PLACE:
            check_in_place(rules, argument,
                           arena_format(&rules->context->arena, "passed to '%s'", intrinsic->name));
            break;
        case HOST_USE_VALUE:
            // These have one meaning wherever the result goes, so the array is no operand.
            if (intrinsic_is_reduction(intrinsic->id) ||
                intrinsic->class == INTRINSIC_CLASS_INQUIRY)
                check_hidden_value(rules, argument);
            else
                check_value(rules, argument);
            break;
        }
    }
    if (intrinsic->id == INTRINSIC_C_F_POINTER)
        refuse_untyped(rules, arguments.items[1], "the pointer of C_F_POINTER");
    if (intrinsic->id == INTRINSIC_MOVE_ALLOC)
        check_move_alloc(rules, arguments.items[0], arguments.items[1]);
}

static void check_constructor(Rules *rules, Expr *expr) {
    SymbolList components = expr->type.derived->components;
    for (int i = 0; i < expr->operands.count; i++) {
        Expr *value = expr->operands.items[i];
        if (!value || value->value)
            continue;
        const Symbol *component = components.items[i];
        bool is_null =
            value->kind == EXPR_INTRINSIC && value->intrinsic.which->id == INTRINSIC_NULL;
        if (SYMBOL_HAS(component, ALLOCATABLE) && component->memory != MEMORY_HOST && !is_null) {
            diag_unsupported(rules->context, value->span.location,
                             "a value for the %s component '%s' in a structure constructor",
                             memory_text(component->memory), component->name);
            diag_note(rules->context, NOWHERE, "assign to the component afterwards");
        } else if (SYMBOL_HAS(component, POINTER)) {
            check_address(rules, value);
        } else {
            check_deep_copy(rules, value);
            check_value(rules, value);
        }
    }
}

// We cannot tell whether what we did not understand reads its operands.
static void check_opaque_operand(Expr **operand, void *state) {
    Rules *rules = state;
    if (host_is_device_data(*operand)) {
        diag_unsupported(rules->context, (*operand)->span.location,
                         "%s in an expression that is wrong, or whose meaning is not known",
                         described(rules, *operand));
        if (scope_has_unread_module(rules->scope))
            diag_note(rules->context, NOWHERE,
                      "a module that is used here could not be read; name its folder with -I");
        else
            advise_host_copy(rules, *operand);
    }
    check_address(rules, *operand);
}

static void check_address_at(Expr **expr, void *rules) {
    check_address(rules, *expr);
}

static void check_designator(Rules *rules, Expr *expr) {
    Expr *base = expr_base(expr);
    if (!base)
        return;
    check_address(rules, base);
    if (expr->kind == EXPR_SUBSCRIPT) {
        VEC_EACH (subscript, expr->subscript.subscripts)
            check_hidden_value(rules, *subscript);
    } else if (expr->kind == EXPR_SUBSTRING) {
        check_hidden_value(rules, expr->substring.first);
        check_hidden_value(rules, expr->substring.last);
    } else if (expr->kind == EXPR_COMPONENT && symbol_is_indirect(expr->component.symbol) &&
               host_is_device_data(base)) {
        diag_error(rules->context, expr->span.location,
                   "host code cannot reach the component '%s' through %s",
                   expr->component.symbol->name, described(rules, base));
        diag_note(rules->context, NOWHERE, "declare '%s' managed", data_name(rules->context, base));
    }
}

// An array constructor and parentheses copy their operands.
static void check_copied_operand(Expr **operand, void *rules) {
    check_deep_copy(rules, *operand);
    check_value(rules, *operand);
}

// Checks the parts of an expression whose own data is not read.
static void check_address(Rules *rules, Expr *expr) {
    if (can_offload(rules) && (offloads_value(expr) || offloads_managed(rules, expr))) {
        offload(rules, expr);
        return;
    }
    switch (expr->kind) {
    case EXPR_IMPLIED_DO:
        rules->implied_do_depth++;
        expr_visit_operands(expr, check_copied_operand, rules);
        rules->implied_do_depth--;
        break;
    case EXPR_CALL: check_call(rules, expr); break;
    case EXPR_INTRINSIC: check_intrinsic(rules, expr); break;
    case EXPR_STRUCTURE: check_constructor(rules, expr); break;
    case EXPR_OPAQUE: expr_visit_operands(expr, check_opaque_operand, rules); break;
    default:
        if (expr_base(expr))
            check_designator(rules, expr);
        else
            expr_visit_operands(expr, check_copied_operand, rules);
    }
}

// Returns whether it has reported one.
static bool refuse_assumed_size(Rules *rules, const Expr *expr) {
    const Symbol *whole = expr_whole_symbol(expr);
    if (!whole || whole->shape.kind != SHAPE_ASSUMED_SIZE)
        return false;
    diag_error(rules->context, expr->span.location,
               "%s has an assumed size, so it cannot be copied whole", described(rules, expr));
    diag_note(rules->context, NOWHERE, "give a section, such as '%s(1:n)'", whole->name);
    return true;
}

static void check_transferable(Rules *rules, const Expr *expr) {
    Context *context = rules->context;
    Location at = expr->span.location;
    if (rules->construct && !rules->fetches_first) {
        diag_unsupported(context, at, "%s in %s%s", described(rules, expr), rules->construct,
                         rules->stmt->kind == STMT_DO_CONCURRENT ? " in host code"
                                                                 : " that the host must run");
        advise_host_copy(rules, expr);
    } else if (refuse_assumed_size(rules, expr)) {
        return;
    } else if (expr->type.polymorphic || host_type_has(expr->type, host_component_is_allocatable)) {
        diag_unsupported(context, at, "copying %s, which is polymorphic or holds allocatables",
                         described(rules, expr));
    }
}

static void check_value(Rules *rules, Expr *expr) {
    if (!expr)
        return;
    check_address(rules, expr);
    if (!host_is_device_data(expr))
        return;
    check_transferable(rules, expr);
    if (!rules->hidden_depth)
        VEC_PUSH(&rules->context->arena, &rules->operands, expr);
}

// ---- Statements ----

// Whether one copy by the runtime does the assignment, which may then leave the target's end alone.
static bool is_one_copy(const Expr *target, const Expr *value) {
    if (!host_is_direct(target) || target->type.category == TYPE_CHARACTER)
        return false;
    return host_is_device_data(target) || (host_is_device_data(value) && host_is_direct(value) &&
                                           type_equal(target->type, value->type));
}

// gfortran does not see a transfer as an assignment, so it cannot check this.
static void check_conformance(Rules *rules, const Expr *target, const Expr *value) {
    Context *context = rules->context;
    if (value->rank <= 0 || target->rank == RANK_UNKNOWN)
        return;
    if (value->rank != target->rank) {
        diag_error(context, value->span.location, "a value of rank %d is assigned to %s of rank %d",
                   value->rank, described(rules, target), target->rank);
        return;
    }
    for (int d = 0; d < target->rank; d++) {
        long long to = expr_extent(target, d);
        long long from = expr_extent(value, d);
        if (d == target->rank - 1 && from > 0 && to > from && is_one_copy(target, value)) {
            extension_note(context, EXTENSION_SHORTER_SOURCE, value->span.location);
        } else if (to != EXTENT_UNKNOWN && from != EXTENT_UNKNOWN && to != from) {
            diag_error(context, value->span.location,
                       "in dimension %d, %s has %lld elements and the value has %lld", d + 1,
                       described(rules, target), to, from);
            return;
        }
    }
}

static bool is_managed_by_option(const Symbol *component) {
    return SYMBOL_HAS(component, ALLOCATABLE) && component->may_be_managed;
}

// In WHERE, gfortran 12 makes the target share a variable's allocatables, and then frees them
// twice. In FORALL it does not free the target's old ones.
static void check_masked_assignment(Rules *rules, const Expr *target, const Expr *value) {
    bool is_new = value->kind == EXPR_CALL || value->kind == EXPR_STRUCTURE || value->value;
    bool goes_wrong = strcmp(rules->construct, "WHERE") == 0
                          ? !is_new && host_type_has(target->type, is_managed_by_option)
                          : !host_is_device_data(target) && host_type_needs_deep_copy(target->type);
    if (!goes_wrong || host_holds_cuda_data(value)) // check_deep_copy reports that
        return;
    diag_unsupported(rules->context, target->span.location,
                     "this assignment in %s to '%s', whose type has device, managed or pinned "
                     "allocatables",
                     rules->construct, data_name(rules->context, target));
    diag_note(rules->context, NOWHERE, "use a DO loop");
}

// What the device cannot compute is not taken to the host and back. A scalar is just one transfer.
static void refuse_array_operands(Rules *rules, const Expr *value) {
    VEC_EACH (operand, rules->operands) {
        if (!(*operand)->rank || *operand == value)
            continue;
        diag_error(rules->context, (*operand)->span.location,
                   "the device cannot compute this expression of %s", described(rules, *operand));
        diag_note(rules->context, NOWHERE,
                  "give any elemental function in it attributes(device), compute it in a kernel, "
                  "or assign the result to host data");
        return;
    }
}

static void check_assignment(Rules *rules, Expr *target, Expr *value) {
    check_value(rules, value);
    check_address(rules, target);
    if (rules->construct)
        check_masked_assignment(rules, target, value);
    bool to_device = host_is_device_data(target);
    if (to_device != host_is_device_data(value))
        refuse_assumed_size(rules, to_device ? value : target);
    // The copy on the device then shows the same components.
    bool is_shallow = to_device && expr_is_variable(value) && !host_is_device_data(value) &&
                      host_is_direct(target) && host_is_direct(value) && !rules->construct &&
                      host_type_needs_deep_copy(target->type) &&
                      type_equal(target->type, value->type) && !value->type.polymorphic;
    if (is_shallow)
        return;
    if (to_device)
        check_transferable(rules, target);
    else if (rules->construct ||
             (target->type.polymorphic ? target->rank != value->rank
                                       : !type_equal(target->type, value->type) ||
                                             !host_is_direct(target) || !host_is_direct(value)))
        check_deep_copy(rules, value);
    if (host_memory(target) != MEMORY_HOST || host_memory(value) != MEMORY_HOST)
        check_conformance(rules, target, value);
    if (to_device)
        refuse_array_operands(rules, value);
}

static bool may_point_to(Memory pointer, Memory target) {
    if (target == MEMORY_MANAGED)
        return true;
    return pointer != MEMORY_MANAGED &&
           memory_is_device_only(target) == memory_is_device_only(pointer);
}

static void check_pointer_assignment(Rules *rules, Stmt *stmt) {
    Expr *pointer = stmt->assignment.target;
    Expr *target = stmt->assignment.value;
    check_address(rules, pointer);
    VEC_EACH (bounds, stmt->assignment.new_bounds)
        check_value(rules, *bounds);
    check_address(rules, target);
    if (!expr_is_variable(pointer) || !(expr_is_variable(target) || host_is_device_data(target)))
        return;
    if (!host_has_whole_elements(target))
        expr_root_symbol(pointer)->points_to_parts = true;
    bool fits =
        may_point_to(host_memory(pointer), host_memory(target)) || host_may_be_managed(target);
    if (!fits && host_memory(pointer) == MEMORY_MANAGED && host_memory(target) == MEMORY_HOST &&
        goes_through_pointer(target)) {
        extension_note(rules->context, EXTENSION_MANAGED_BY_POINTER, target->span.location);
    } else if (!fits) {
        diag_error(rules->context, target->span.location, "the %s pointer '%s' cannot point to %s",
                   memory_text(host_memory(pointer)), data_name(rules->context, pointer),
                   described(rules, target));
        diag_note(rules->context, NOWHERE, "give both the same attribute");
    } else if (host_is_device_data(pointer)) {
        check_direct(rules, target);
    }
}

static void check_call_statement(Rules *rules, Stmt *stmt) {
    Expr *call = stmt->call.expr;
    const Chevrons *chevrons = stmt->call.chevrons;
    if (chevrons) {

        check_value(rules, chevrons->grid);
        check_value(rules, chevrons->block);
        check_value(rules, chevrons->bytes);
        check_value(rules, chevrons->stream);
    }
    if (call->kind == EXPR_OPAQUE) // as with an implicit interface, addresses are passed
        expr_visit_operands(call, check_address_at, rules);
    else
        check_address(rules, call);
}

static void check_io(Rules *rules, Stmt *stmt) {
    VEC_EACH (control, stmt->io.controls)
        check_in_place(rules, control->value, "an I/O specifier");
    VEC_EACH (item, stmt->io.items)
        check_in_place(rules, *item, "read or written by an I/O statement");
    if (rules->operands.count) {
        const Expr *operand = rules->operands.items[0];
        diag_error(rules->context, operand->span.location,
                   "%s cannot be read or written by an I/O statement in host code",
                   described(rules, operand));
        advise_host_copy(rules, operand);
    }
}

static void check_allocate_option(Rules *rules, const Stmt *stmt, const Argument *option) {
    if (name_is(option->keyword, "source")) {
        check_value(rules, option->value);
        if (!option->value->type.polymorphic && !host_is_direct(option->value))
            check_deep_copy(rules, option->value);
    } else if (name_is(option->keyword, "mold") || name_is(option->keyword, "stream") ||
               name_is(option->keyword, "align")) {
        check_address(rules, option->value);
    } else {
        check_in_place(rules, option->value, "set by ALLOCATE or DEALLOCATE");
    }
    if (!name_is(option->keyword, "pinned"))
        return;
    VEC_EACH (object, stmt->allocate.objects)
        if (host_memory(*object) == MEMORY_PINNED)
            return;
    diag_error(rules->context, option->span.location, "PINNED= needs an object that is pinned");
}

static void check_allocate(Rules *rules, Stmt *stmt) {
    VEC_EACH (object, stmt->allocate.objects)
        check_address(rules, *object);
    VEC_EACH (option, stmt->allocate.options)
        check_allocate_option(rules, stmt, option);
}

static void check_selector(Rules *rules, Expr *selector) {
    check_address(rules, selector);
    if (!host_is_device_data(selector))
        return;
    if (!expr_is_variable(selector))
        diag_unsupported(rules->context, selector->span.location,
                         "an associate name for a function's result in device memory");
    check_direct(rules, selector);
}

static void check_unparsed(const Rules *rules, const Stmt *stmt) {
    VEC_EACH (name, stmt->unparsed.names) {
        const Symbol *symbol = scope_find(rules->scope, name->name);
        if (!symbol || symbol->kind != SYMBOL_VARIABLE)
            continue;
        if (host_symbol_memory(symbol) != MEMORY_HOST || host_type_needs_deep_copy(symbol->type)) {
            diag_error(rules->context, stmt->unparsed.location, "%s", stmt->unparsed.message);
            return;
        }
    }
}

static const char *construct_without_transfers(const Stmt *stmt) {
    if (stmt->kind == STMT_WHERE)
        return "WHERE";
    return stmt->kind == STMT_FORALL ? "FORALL" : NULL;
}

static Rules rules_for(const Checker *checker, Stmt *stmt) {
    return (Rules){checker->context, checker->program, checker->scope, .stmt = stmt};
}

void host_rules_check_operand(Checker *checker, Stmt *stmt, Expr *operand) {
    Rules rules = rules_for(checker, stmt);
    check_value(&rules, operand);
    if (operand->rank)
        refuse_array_operands(&rules, operand);
}

static void check_masked(Stmt *stmt, void *rules);

static void check_statement(Rules rules, Stmt *stmt) {
    rules.stmt = stmt;
    rules.construct = rules.construct ?: construct_without_transfers(stmt);
    switch (stmt->kind) {
    case STMT_ASSIGNMENT:
        if (stmt->assignment.defined)
            check_address(&rules, stmt->assignment.defined);
        else
            check_assignment(&rules, stmt->assignment.target,
                             host_unconverted(stmt->assignment.value));
        break;
    case STMT_POINTER_ASSIGNMENT: check_pointer_assignment(&rules, stmt); break;
    case STMT_CALL: check_call_statement(&rules, stmt); break;
    case STMT_IO: check_io(&rules, stmt); break;
    case STMT_ALLOCATE:
    case STMT_DEALLOCATE: check_allocate(&rules, stmt); break;
    case STMT_NULLIFY: stmt_visit_expressions(stmt, check_address_at, &rules); break;
    case STMT_ASSOCIATE:
        VEC_EACH (association, stmt->block.associations)
            check_selector(&rules, association->selector);
        break;
    case STMT_SELECT_TYPE:
    case STMT_SELECT_RANK: check_selector(&rules, stmt->select.selector); break;
    case STMT_DO_CONCURRENT:
        rules.construct = "the heading of DO CONCURRENT";
        stmt_visit_expressions(stmt, check_value_at, &rules);
        break;
    case STMT_DO:
        VEC_EACH (control, stmt->loop.controls)
            check_in_place(&rules, control->variable, "a DO variable");
        stmt_visit_expressions(stmt, check_value_at, &rules);
        break;
    case STMT_UNPARSED: check_unparsed(&rules, stmt); break;
    default: stmt_visit_expressions(stmt, check_value_at, &rules); break;
    }
    rules.operands = (ExprList){0};
    if (construct_without_transfers(stmt))
        stmt_visit_children(stmt, check_masked, &rules);
}

static void check_masked(Stmt *stmt, void *rules) {
    if (stmt_is_executable(stmt))
        check_statement(*(Rules *)rules, stmt);
}

// WHERE and FORALL are checked whole, since all of one runs on the device or none does.
void host_rules_check_statement(Checker *checker, Stmt *stmt) {
    Rules rules = rules_for(checker, stmt);
    VEC_EACH (outer, checker->constructs)
        if (construct_without_transfers(*outer))
            return;
    if (!offloads_statement(stmt)) {
        rules.fetches_first = construct_without_transfers(stmt) && only_reads_device(stmt);
        check_statement(rules, stmt);
        return;
    }
    int errors = checker->context->error_count;
    if (stmt->kind == STMT_ASSIGNMENT)
        check_conformance(&rules, stmt->assignment.target,
                          host_unconverted(stmt->assignment.value));
    if (checker->context->error_count == errors)
        offload(&rules, NULL);
}

// ---- Declarations ----

static bool check_place(Context *context, const Symbol *symbol, Memory memory) {
    Location at = symbol->location;
    const char *name = symbol->name;
    int errors = context->error_count;
    if (memory == MEMORY_SHARED) {
        diag_error(context, at, "shared data '%s' must be declared in device code", name);
    } else if (memory == MEMORY_CONSTANT && symbol_is_indirect(symbol)) {
        diag_error(context, at, "constant data '%s' cannot be allocatable or a pointer", name);
        diag_note(context, NOWHERE, "give it a fixed size, or declare it device");
    } else if (symbol->kind == SYMBOL_COMPONENT && !symbol_is_indirect(symbol)) {
        diag_error(context, at, "the %s component '%s' must be allocatable or a pointer",
                   memory_text(memory), name);
    } else if (memory == MEMORY_CONSTANT && symbol->owner->kind != SCOPE_MODULE &&
               !symbol->is_dummy) {
        diag_error(context, at, "constant data '%s' must be declared in a module", name);
    } else if (symbol->in_storage_association) {
        diag_error(context, at, "%s data '%s' cannot be in COMMON or EQUIVALENCE",
                   memory_text(memory), name);
        diag_note(context, NOWHERE, "declare it in a module");
    } else if (SYMBOL_HAS(symbol, VALUE)) {
        diag_error(context, at, "the %s dummy '%s' of a host procedure cannot have VALUE",
                   memory_text(memory), name);
    }
    return context->error_count == errors;
}

static bool is_host_allocatable(const Symbol *component) {
    return SYMBOL_HAS(component, ALLOCATABLE) && component->memory == MEMORY_HOST;
}

void host_rules_check_symbol(Checker *checker, Symbol *symbol) {
    Context *context = checker->context;
    Memory memory = host_symbol_memory(symbol);
    // gfortran's copy would share those components with the caller's.
    if (SYMBOL_HAS(symbol, VALUE) && !SYMBOL_HAS(symbol, INTENT_IN) &&
        host_type_needs_deep_copy(symbol->type)) {
        diag_unsupported(context, symbol->location,
                         "VALUE for '%s', whose type has device, managed or pinned allocatables",
                         symbol->name);
        diag_note(context, NOWHERE,
                  "declare it intent(in), and assign it to a local variable to change it");
    }
    if (memory == MEMORY_HOST || symbol->selector || symbol->predefined ||
        symbol->owner->imported || !check_place(context, symbol, memory))
        return;
    Location at = symbol->location;
    if (memory == MEMORY_PINNED) {
        if (!symbol_is_indirect(symbol) && !symbol->is_dummy)
            diag_warning(context, at, "'%s' is not allocatable, so it is not pinned", symbol->name);
    } else if (symbol->is_result && !symbol_is_indirect(symbol) &&
               (symbol->owner->procedure->symbol->attributes &
                (ATTR_BIT(ELEMENTAL) | ATTR_BIT(BIND)))) {
        diag_unsupported(context, at, "the %s result '%s' of an ELEMENTAL or BIND(C) function",
                         memory_text(memory), symbol->name);
    } else if (symbol->is_result && memory_is_device_only(memory) && !symbol->shape.rank &&
               SYMBOL_HAS(symbol, ALLOCATABLE)) { // gfortran would read it on the host
        diag_unsupported(context, at, "the allocatable scalar result '%s' in device memory",
                         symbol->name);
        diag_note(context, NOWHERE, "leave out ALLOCATABLE");
    } else if (memory != MEMORY_MANAGED && !symbol->is_dummy &&
               host_type_has(symbol->type, host_component_is_allocatable) &&
               (!(symbol_is_static(symbol) || host_is_untyped(symbol)) ||
                host_type_has(symbol->type, is_host_allocatable))) {
        diag_unsupported(context, at, "%s data '%s', whose type has allocatable components",
                         memory_text(memory), symbol->name);
        diag_note(context, NOWHERE,
                  host_type_has(symbol->type, is_host_allocatable)
                      ? "declare it managed, or those components device or managed"
                      : "declare it managed");
    }
}
