// Calls and launches: their arguments, the specific of a generic, and C_F_POINTER.
#include "codegen/host/data/elements.h"
#include "codegen/host/data/hidden_transfers.h"
#include "codegen/host/data/mirrors.h"
#include "codegen/host/data/untyped.h"
#include "codegen/host/extensions/calls/actuals.h"
#include "codegen/host/extensions/calls/interoperability.h"
#include "codegen/host/extensions/calls/loose_calls.h"
#include "codegen/host/regions.h"
#include "frontend/ast/intrinsics/intrinsics.h"

static bool can_add_lines(Site *site, const Expr *actual) {
    if (site->loop_variables.count)
        diag_unsupported(site->lowering->context, actual->span.location,
                         "converting this argument inside an implied DO or FORALL");
    return !site->loop_variables.count;
}

// A constant or an expression has no memory of its own, so a device dummy is given a copy.
static void pass_copy_on_device(Site *site, const Expr *actual, Memory memory) {
    if (!can_add_lines(site, actual))
        return;
    const Region *region = region_of(site, actual);
    Data value = region ? data_of_expr(site, region->result)
                        : site_temporary(site, data_of_expr(site, actual), MEMORY_HOST);
    if (!region)
        site_evaluate(site, value, actual);
    report_transfer(site, actual, region ? WITHIN_DEVICE : TO_DEVICE,
                    "to a temporary for the call");
    Data copy = site_temporary(site, value, memory);
    storage_allocate(site, copy, runtime_bounds_of(site, value), NULL, NULL);
    transfer_store(site, copy, value);
    site_replace(site, actual->span, "%s", copy.text);
}

static bool is_null(const Expr *actual) {
    return actual->kind == EXPR_INTRINSIC && actual->intrinsic.which->id == INTRINSIC_NULL;
}

static bool needs_copy_on_device(const Expr *actual, const Symbol *dummy) {
    return dummy && host_symbol_memory(dummy) >= MEMORY_MANAGED &&
           !(dummy->ignored & IGNORE_MEMORY) && !expr_is_variable(actual) &&
           host_memory(actual) == MEMORY_HOST && !is_null(actual) && actual->kind != EXPR_PROCEDURE;
}

// Fortran's own sequence association does this, and packs a section, unless a generic is called.
static bool is_sequence(const Call *call, const Expr *actual, const Symbol *dummy) {
    bool has_sequence =
        dummy->shape.kind == SHAPE_ASSUMED_SIZE || dummy->shape.kind == SHAPE_EXPLICIT;
    bool by_own_name = !call->generic || (!call->binding && generics_calls_directly(call));
    return has_sequence && dummy->shape.rank > 0 && actual->rank > 0 && by_own_name &&
           type_equal(actual->type, dummy->type);
}

// Whether only IGNORE_TKR lets the argument through.
static bool needs_disguise(const Expr *actual, const Symbol *dummy) {
    if (!(dummy->ignored & (IGNORE_TYPE | IGNORE_KIND | IGNORE_RANK)) || !dummy->owner->unit)
        return false;
    bool type_suits = dummy->type.category == TYPE_ANY || type_equal(actual->type, dummy->type);
    return !type_suits || (dummy->shape.rank != RANK_UNKNOWN && actual->rank != dummy->shape.rank);
}

// Our own modules' routines may use the data after they return, or keep its address.
static bool can_pack(const Expr *actual, const Symbol *dummy) {
    const Scope *module = scope_module(dummy->owner);
    return actual->rank > 0 && !actual->type.polymorphic && type_size(actual->type) > 0 &&
           !host_type_needs_deep_copy(actual->type) &&
           !(module && module->unit && module->unit->is_supplied);
}

static const char *address_for_disguise(Site *site, Expr *actual, const Symbol *dummy,
                                        StringList *after) {
    if (is_null(actual))
        return "0";
    lower_fix_subscripts(site, actual);
    if (expr_is_variable(actual) && can_pack(actual, dummy))
        return sequences_address(site, actual, dummy, 0, after);
    const char *data = site_read(site, actual);
    const Symbol *whole = expr_whole_symbol(actual);
    bool is_contiguous = !actual->rank || (whole && whole->shape.kind != SHAPE_ASSUMED_SHAPE &&
                                           !SYMBOL_HAS(whole, POINTER));
    if (expr_is_variable(actual) || actual->kind == EXPR_PROCEDURE) {
        const char *address = sequences_location(site, actual, data);
        if (!is_contiguous)
            site_add(site, "if (%s /= 0 .and. .not. is_contiguous(%s)) error stop %s // \"%s\"",
                     address, data, runtime_place(site),
                     ": an argument for IGNORE_TKR is not contiguous");
        return address;
    }
    if (actual->type.category == TYPE_CHARACTER && !actual->rank) {
        // gfortran 12 frees a character result twice if it is a selector.
        const char *copy = site_new_name(site);
        site_open_block(site);
        site_add(site, "character(:, %d), allocatable :: %s", actual->type.kind, copy);
        site_add(site, "%s = %s", copy, data);
        data = copy;
    } else {
        data = site_associate(site, data);
    }
    return lowering_format(site->lowering, "loc(%s)", data);
}

// A pointee cannot have a dynamic type, but an array's first element has.
static void pass_first_element(Site *site, Expr *actual, const Symbol *dummy) {
    if (dummy->shape.rank || actual->rank <= 0 || !expr_whole_symbol(actual)) {
        diag_unsupported(site->lowering->context, actual->span.location,
                         "polymorphic data of another rank for the dummy '%s', unless that is a "
                         "scalar and this a whole array",
                         dummy->name);
        return;
    }
    lower_fix_subscripts(site, actual);
    const char *array = site_read(site, actual);
    Buffer subscripts = {.arena = site->lowering->arena};
    for (int d = 1; d <= actual->rank; d++)
        lowering_append(site->lowering, &subscripts, "%slbound(%s, %d, 8)", d > 1 ? ", " : "",
                        array, d);
    site_replace(site, actual->span, "%s(%s)", array, buffer_text(&subscripts));
}

// gfortran's NO_ARG_CHECK forbids most declarations and uses of a dummy. So the procedure stays as
// it is, and is given a Cray pointee of the dummy's own type and rank at the argument's address.
static void pass_disguised(Site *site, Expr *actual, const Symbol *dummy, StringList *after) {
    Lowering *lowering = site->lowering;
    ShapeKind shape = dummy->shape.kind;
    if (shape == SHAPE_ASSUMED_SHAPE || shape == SHAPE_ASSUMED_RANK || symbol_is_indirect(dummy) ||
        !host_is_direct(actual)) {
        diag_unsupported(lowering->context, actual->span.location,
                         "an argument of another type, kind or rank for the dummy '%s', unless "
                         "that has an explicit shape or assumed size, or is a scalar",
                         dummy->name);
        return;
    }
    bool shows_type = dummy->type.polymorphic && !(dummy->ignored & IGNORE_TYPE); // to SELECT TYPE
    if (shows_type && actual->type.polymorphic) {
        pass_first_element(site, actual, dummy);
        return;
    }
    if (!can_add_lines(site, actual))
        return;
    const char *address = address_for_disguise(site, actual, dummy, after);
    if (host_takes_address_by_value(dummy, actual)) {
        Data holder = site_temporary(site, (Data){.type = type_of(TYPE_INTEGER, 8)}, MEMORY_HOST);
        site_add(site, "%s = %s", holder.text, address);
        address = lowering_format(lowering, "loc(%s)", holder.text);
    }
    Type type = dummy->type.category == TYPE_ANY ? type_of(TYPE_INTEGER, 1) : dummy->type;
    if (shows_type)
        type = actual->type;
    sequences_pass_view(site, actual, type, lowering_unit_shape(lowering, dummy->shape.rank, "*"),
                        address);
}

// Shows an assumed-type dummy strings of the elements' size, in the argument's shape.
static void pass_as_bytes(Site *site, Expr *actual, const Symbol *dummy, StringList *after) {
    if (!can_add_lines(site, actual))
        return;
    const char *address = address_for_disguise(site, actual, dummy, after);
    Buffer shape = {.arena = site->lowering->arena};
    for (int d = 1; d <= actual->rank; d++)
        buffer_format(&shape, "%ssize(%s, %d, 8)%s", d > 1 ? ", " : "(", site_read(site, actual), d,
                      d == actual->rank ? ")" : "");
    Type bytes = type_of(TYPE_CHARACTER, 1);
    bytes.length = type_size(actual->type);
    sequences_pass_view(site, actual, bytes, buffer_text(&shape), address);
}

static void pass_converted(Site *site, Expr *actual, const Symbol *dummy) {
    if (site->loop_variables.count && dummy->type.category == TYPE_INTEGER) { // no room for a line
        site_replace(site, actual->span, "int(%s, %d)", site_read(site, actual), dummy->type.kind);
        return;
    }
    if (!can_add_lines(site, actual))
        return;
    const char *value = site_read(site, actual);
    const char *copy = site_new_name(site);
    site_open_block(site);
    site_add(site, "%s :: %s", lowering_type(site->lowering, dummy->type, "1", site->location),
             copy);
    site_add(site, "%s = %s", copy, value);
    site_replace(site, actual->span, "%s", copy);
}

// The runtime knows a kernel by its launcher, since the stub of a private kernel has no symbol.
static void pass_launcher(Site *site, const Expr *actual) {
    Context *context = site->lowering->context;
    const Symbol *symbol = actual->kind == EXPR_PROCEDURE ? actual->symbol : NULL;
    const Procedure *kernel = symbol ? symbol->procedure : NULL;
    if (!kernel || !kernel->is_kernel) {
        diag_error(context, actual->span.location, "this argument must be the name of a kernel");
    } else if (kernel->symbol != symbol || symbol->is_dummy) {
        diag_unsupported(context, actual->span.location,
                         "naming a kernel here by a dummy, a pointer or a PROCEDURE statement");
    } else if (can_add_lines(site, actual)) {
        const char *name = site_new_name(site);
        site_open_block(site);
        declare_launcher(site, kernel, name);
        site_replace(site, actual->span, "%s", name);
    }
}

static bool takes_kernel(const Symbol *dummy) {
    const Scope *module = scope_module(dummy->owner);
    return dummy->kind == SYMBOL_PROCEDURE && module && name_is(module->name, "cuf_kernels");
}

static bool needs_data(const Call *call, const Symbol *dummy) {
    if (!dummy || symbol_is_indirect(dummy) || SYMBOL_HAS(dummy, OPTIONAL))
        return false;
    const Procedure *callee = call->procedure ? call->procedure->procedure : NULL;
    return (callee && callee->is_kernel) || cudafor_is_transfer(call);
}

static void lower_actual(Site *site, const Call *call, int index, StringList *after) {
    Expr *actual = call->actuals.items[index];
    const Symbol *dummy = host_dummy_of(call, index);
    bool by_value = host_use_of_actual(call, index) == HOST_USE_VALUE;
    if (by_value)
        lower_value(site, actual);
    else if (region_of(site, actual) && needs_copy_on_device(actual, dummy))
        lower_region(site, region_of(site, actual));
    else
        lower_address(site, actual);
    if (!by_value) {
        check_allocated(site, actual, !needs_data(call, dummy));
        untyped_pass(site, actual);
        elements_pass(site, actual, dummy, after);
    }
}

static void fit_to_dummy(Site *site, const Call *call, int index, StringList *after) {
    Expr *actual = call->actuals.items[index];
    const Symbol *dummy = host_dummy_of(call, index);
    if (!actual || !dummy)
        return;
    bool by_value = host_use_of_actual(call, index) == HOST_USE_VALUE;
    if (takes_kernel(dummy))
        pass_launcher(site, actual);
    if (interoperability_takes_procedure(dummy)) {
        site_note_extension(site, EXTENSION_NOT_INTEROPERABLE, actual->span);
        site_replace(site, actual->span, "%s",
                     sequences_location(site, actual, site_read(site, actual)));
        return;
    }
    if (dummy->type.category == TYPE_ANY && !dummy->type.polymorphic && !actual->type.polymorphic &&
        runtime_needs_own_type(actual->type) && actual->rank != RANK_UNKNOWN &&
        expr_is_variable(actual) && dummy->ignored == IGNORE_MEMORY) {
        pass_as_bytes(site, actual, dummy, after);
        return;
    }
    bool is_copy = !by_value && needs_copy_on_device(actual, dummy);
    if (is_copy)
        pass_copy_on_device(site, actual,
                            dummy->memory == MEMORY_MANAGED ? MEMORY_MANAGED : MEMORY_DEVICE);
    if (actuals_fit(site, call, index, is_copy) ||
        sequences_pass(site, call, index, is_copy, after))
        return;
    if (!dummy->ignored && interoperability_needs_disguise(dummy, actual)) {
        site_note_extension(site, EXTENSION_NOT_INTEROPERABLE, actual->span);
        Symbol untyped = *dummy;
        untyped.type = type_of(TYPE_ANY, 0);
        untyped.shape.rank = dummy->shape.rank > 0;
        pass_disguised(site, actual, &untyped, after);
        return;
    }
    if (!dummy->ignored && host_takes_address_by_value(dummy, actual)) {
        site_note_extension(site, EXTENSION_ADDRESS_FOR_POINTER, actual->span);
        pass_disguised(site, actual, dummy, after);
        return;
    }
    if (!needs_disguise(actual, dummy) || is_sequence(call, actual, dummy))
        return;
    bool must_be_number = actual->type.category == TYPE_UNKNOWN && dummy->ignored == IGNORE_KIND;
    if (SYMBOL_HAS(dummy, VALUE) &&
        (must_be_number ||
         (!actual->rank && type_differs_in_kind_alone(dummy->type, actual->type))))
        pass_converted(site, actual, dummy);
    else
        pass_disguised(site, actual, dummy, after);
}

static const Expr *passed_object(const Call *call) {
    Name name = call->binding->pass_name;
    for (int i = 0; name && i < call->actuals.count; i++)
        if (host_dummy_of(call, i)->name == name)
            return call->actuals.items[i];
    return call->actuals.items[0];
}

// A defined operation or assignment becomes a call of the specific, or of the binding.
static const char *as_call(Site *site, const Call *call, const char *name) {
    Buffer text = {.arena = site->lowering->arena};
    const Expr *object = call->binding ? passed_object(call) : NULL;
    if (object && !expr_is_variable(object))
        diag_unsupported(site->lowering->context, object->span.location,
                         "a type-bound operator for device data whose object is not a variable");
    if (object)
        buffer_format(&text, "%s%%", site_read(site, object));
    buffer_format(&text, "%s(", name);
    const char *comma = "";
    VEC_EACH (operand, call->written)
        if (operand->value != object) {
            buffer_format(&text, "%s%s", comma, site_read(site, operand->value));
            comma = ", ";
        }
    buffer_add_char(&text, ')');
    return buffer_text(&text);
}

// A procedure for both sides can use CUDA's intrinsics where on_device() is true.
static void lower_cuda_intrinsic(Site *site, const Expr *expr, const Procedure *callee) {
    if (callee->on_host) {
        site_replace(site, expr->span, ".false.");
        return;
    }
    site_add(site, "error stop %s // \": host code called '%s', which is only for the device\"",
             runtime_place(site), callee->symbol->name);
    if (callee->is_function)
        site_replace(site, expr->span, "%s",
                     site_temporary(site, data_of_expr(site, expr), MEMORY_HOST).text);
    else
        site->replaces = true;
}

static bool fits_in_temporary(const Expr *call) {
    Type type = call->type;
    return (type_is_numeric(type) || type.category == TYPE_LOGICAL) &&
           host_memory(call) == MEMORY_HOST && !host_is_pointer_result(call);
}

static void lower_procedure_call(Site *site, Expr *expr) {
    const Call *call = &expr->call;
    bool object_is_passed = false;
    StringList after = {0};
    for (int i = 0; i < call->actuals.count; i++)
        if (call->actuals.items[i]) {
            object_is_passed |= call->actuals.items[i] == call->object;
            lower_actual(site, call, i, &after);
        }
    abstract_parents_pass(site, call);
    mirrors_pass(site, call, &after);
    for (int i = 0; i < call->actuals.count; i++)
        fit_to_dummy(site, call, i, &after);
    overrides_rename_keywords(site, call);
    overrides_pass_labels(site, call, &after);
    if (call->object && !object_is_passed)
        lower_address(site, call->object);
    if (call->form == CALL_BOUND)
        extensions_hold_base(site, call->object);
    cudafor_note_sites(site, call);
    if (cudafor_lower_call(site, expr))
        return;

    StringList returns = default_kinds_convert_arguments(site, call);
    const char *name = survey_adapter_of_call(site, call) ?: generics_name_of_choice(site, call);
    switch (call->form) {
    case CALL_BY_NAME:
    case CALL_BOUND:
        if (abstract_parents_call(site, expr))
            break;
        if (name)
            site_replace(site, call->name_span, "%s", name);
        // nvfortran takes `istat = cudaDeviceSynchronize` for a call.
        if (expr->type.category != TYPE_NONE && expr->span.end == call->name_span.end) {
            site_note_extension(site, EXTENSION_CALL_WITHOUT_PARENTHESES, expr->span);
            site_replace(site, expr->span, "%s()", site_read(site, expr));
        }
        break;
    case CALL_OPERATOR:
        if (name)
            site_replace(site, expr->span, "%s", as_call(site, call, name));
        break;
    case CALL_ASSIGNMENT:
        if (name)
            site_add(site, "call %s", as_call(site, call, name));
        site->replaces = name != NULL;
        break;
    }
    // A launch is not yet complete, so a subroutine's lines wait until the statement ends. So do
    // those of a function whose result a copy would change.
    if (fits_in_temporary(expr))
        VEC_EACH (line, after)
            VEC_PUSH(site->lowering->arena, &returns, *line);
    else
        site_follow_with(site, after);
    default_kinds_finish_call(site, expr, returns);
}

void lower_call(Site *site, Expr *call) {
    const Symbol *callee = call->call.procedure;
    if (callee && callee->procedure && callee->procedure->cuda_intrinsic)
        lower_cuda_intrinsic(site, call, callee->procedure);
    else
        lower_procedure_call(site, call);
}

static void lower_c_f_pointer(Site *site, ExprList arguments) {
    const Expr *address = arguments.items[0];
    const Expr *pointer = arguments.items[1];
    const Expr *shape = arguments.count > 2 ? arguments.items[2] : NULL;
    if (address->type.category == TYPE_DERIVED &&
        derived_is(address->type.derived, "cuf_types", "c_devptr")) {
        const char *text = site_read(site, address);
        if (!expr_is_variable(address)) {
            Data copy = site_temporary(site, data_of_expr(site, address), MEMORY_HOST);
            site_add(site, "%s = %s", copy.text, text);
            text = copy.text;
        }
        site_replace(site, address->span, "%s%%cptr", text);
    }
    Data variable = data_of_expr(site, pointer);
    if (!variable.is_allocatable || variable.memory == MEMORY_HOST)
        return;
    int64_t rank = shape ? expr_element_count(shape) : 0;
    if (rank != variable.rank && rank != EXTENT_UNKNOWN)
        diag_error(site->lowering->context, pointer->span.location,
                   "'%s' has rank %d, so SHAPE must have that many elements", variable.text,
                   variable.rank);
    runtime_borrow(site, variable, site_read(site, address), shape ? site_read(site, shape) : NULL);
    site->replaces = true;
}

// gfortran has no interface for the stub, so the launcher is called from here.
static void launch_without_interface(Site *site, const Call *call) {
    const Procedure *kernel = call->procedure->procedure;
    Buffer actuals = {.arena = site->lowering->arena};
    for (int i = 0; i < call->actuals.count; i++)
        if (call->actuals.items[i])
            buffer_format(&actuals, "%s%s=%s", actuals.length ? ", " : "",
                          kernel->dummies.items[i]->name, site_read(site, call->actuals.items[i]));
    call_launcher(site, kernel, kernel->dummies, buffer_text(&actuals));
    site->replaces = true;
}

void lower_call_statement(Site *site, Stmt *stmt) {
    Expr *call = stmt->call.expr;
    Chevrons *chevrons = stmt->call.chevrons;
    lower_address(site, call);
    if (call->kind == EXPR_INTRINSIC && call->intrinsic.which->id == INTRINSIC_C_F_POINTER)
        lower_c_f_pointer(site, call->intrinsic.arguments);
    if (call->kind == EXPR_CALL)
        cudafor_lower_call_statement(site, call);
    if (!chevrons)
        return;
    lower_value(site, chevrons->grid);
    lower_value(site, chevrons->block);
    lower_value(site, chevrons->bytes);
    lower_truncation(site, chevrons->bytes);
    lower_value(site, chevrons->stream);
    runtime_push_launch(site, chevrons);
    site_replace(site, chevrons->span, "%*s", chevrons->span.end - chevrons->span.begin, "");
    const Symbol *callee = call->kind == EXPR_CALL ? call->call.procedure : NULL;
    if (callee && chevrons->unlisted_kernel)
        lowering_use(site->lowering, callee->owner, chevrons->unlisted_kernel, callee->name,
                     site->location);
    else if (callee && callee->procedure && callee->owner->kind == SCOPE_GLOBAL)
        launch_without_interface(site, &call->call);
    else if (callee && !callee->procedure)
        launch_undeclared_kernel(site, &call->call);
}
