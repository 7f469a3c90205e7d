// Assignment as a transfer. The runtime copies between two designators of one type; everything else
// is done by gfortran in temporaries on the host.
#include "codegen/host/data/components.h"
#include "codegen/host/data/elements.h"
#include "codegen/host/data/hidden_transfers.h"
#include "codegen/host/data/unallocated.h"
#include "codegen/host/data/untyped.h"
#include "codegen/host/extensions/half.h"
#include "codegen/host/regions.h"
#include "frontend/ast/intrinsics/intrinsics.h"
#include "frontend/effects/aliasing.h"

typedef struct Search {
    SymbolList symbols;
    bool found;
} Search;

static void find_variable(Expr **expr, void *state) {
    Search *search = state;
    if ((*expr)->kind == EXPR_VARIABLE)
        VEC_EACH (symbol, search->symbols)
            search->found |= *symbol == (*expr)->symbol;
    expr_visit_operands(*expr, find_variable, search);
}

// gfortran describes a substring with the length of the whole string.
bool transfer_can_take(const Site *site, Expr *designator) {
    Search search = {.symbols = site->loop_variables};
    find_variable(&designator, &search);
    return !search.found && host_is_direct(designator) && designator->kind != EXPR_SUBSTRING &&
           (designator->rank != RANK_UNKNOWN || !expr_base(designator));
}

// The designator itself, or else the array that it selects from; NULL if that cannot be copied.
static Expr *copyable_part(Site *site, Expr *designator) {
    Expr *part = designator;
    while (part && !transfer_can_take(site, part))
        part = expr_base(part);
    const Symbol *whole = part ? expr_whole_symbol(part) : NULL;
    return whole && whole->shape.kind == SHAPE_ASSUMED_SIZE ? NULL : part;
}

static void refuse_transfer(Site *site, const Expr *designator) {
    Context *context = site->lowering->context;
    diag_unsupported(context, designator->span.location, "a transfer of '%s' in this form",
                     site_read(site, designator));
    diag_note(context, NOWHERE, "assign a section of it to a host array first");
}

const char *transfer_bounds_like(Site *site, Data model, int rank) {
    Buffer bounds = {.arena = site->lowering->arena};
    for (int d = 1; d <= rank; d++)
        lowering_append(site->lowering, &bounds, "%slbound(%s, %d, 8):%s%s", d > 1 ? ", " : "(",
                        model.text, d, data_upper_bound(site, model, d), d < rank ? "" : ")");
    return buffer_text(&bounds);
}

static void allocate_like(Site *site, Data variable, Data model) {
    if (variable.home)
        variable.memory = variable.home;
    // If the host has no room, gfortran's message would name a line of our generated file.
    if (variable.memory != MEMORY_HOST || type_is_numeric(variable.type) ||
        variable.type.category == TYPE_LOGICAL) {
        storage_allocate(site, variable, runtime_bounds_of(site, model), NULL, NULL);
        return;
    }
    site_add(site, "allocate(%s%s)", variable.text,
             transfer_bounds_like(site, model, variable.rank));
}

// The text of the result can be repeated.
static Data repeatable(Site *site, Expr *expr) {
    lower_fix_subscripts(site, expr);
    Data data = data_of_expr(site, expr);
    if (expr->kind == EXPR_CALL)
        data.text = site_associate(site, data.text);
    return data;
}

static Data repeatable_target(Site *site, Expr *target) {
    Data data = repeatable(site, target);
    if (storage_can_allocate(target->type))
        data.home = storage_home(target);
    return data;
}

static Data copy_to_host(Site *site, Data data) {
    Data copy = site_temporary(site, data, MEMORY_HOST);
    if (copy.rank)
        allocate_like(site, copy, data);
    runtime_copy(site, copy, data);
    return copy;
}

// A range just after the name of an array would choose elements, and not characters.
static void replace_part(Site *site, const Expr *designator, const Expr *part, Data copy) {
    bool has_substring = designator->kind == EXPR_SUBSTRING && designator->substring.base == part;
    site_replace(site, part->span, "%s%s", copy.text,
                 lowering_deferred_shape(site->lowering, has_substring ? part->rank : 0));
}

void transfer_fetch(Site *site, Expr *designator) {
    check_allocated(site, designator, false);
    Expr *part = copyable_part(site, designator);
    if (part && host_memory(part) != MEMORY_HOST) {
        report_transfer(site, part, TO_HOST, "which reads it");
        replace_part(site, designator, part, copy_to_host(site, repeatable(site, part)));
    } else if (!site->loop_variables.count && designator->rank != RANK_UNKNOWN) {
        report_transfer(site, designator, TO_HOST, "which reads it");
        Data addresses = elements_addresses(site, designator);
        Data copy = elements_packed(site, addresses, data_of_expr(site, designator), MEMORY_HOST);
        runtime_move_elements(site, addresses, copy, false);
        site_replace(site, designator->span, "%s", copy.text);
    } else {
        refuse_transfer(site, designator);
    }
}

static bool has_same_elements(Type a, Type b) {
    if (a.category == TYPE_UNKNOWN || a.polymorphic || b.polymorphic || !type_equal(a, b))
        return false;
    return a.category != TYPE_CHARACTER || (a.length == b.length && a.length != LENGTH_UNKNOWN);
}

static bool is_direct_source(const Site *site, Expr *value, Type type) {
    return (expr_is_variable(value) || host_is_device_data(value)) && value->rank != RANK_UNKNOWN &&
           has_same_elements(value->type, type) && transfer_can_take(site, value);
}

static bool is_bytes_only(Type type) {
    return !type.polymorphic && !host_type_has(type, host_component_is_allocatable);
}

// Reading one of these waits for the kernels before it.
static bool is_whole_managed_array(const Expr *expr) {
    return host_memory(expr) == MEMORY_MANAGED && expr->rank > 0 && expr_whole_symbol(expr) &&
           host_has_whole_elements(expr) && is_bytes_only(expr->type);
}

static void lower_right_side(Site *site, Expr *value) {
    lower_value(site, value);
    if (is_whole_managed_array(value))
        transfer_fetch(site, value);
}

// `value` is lowered already.
static Data evaluate_on_host(Site *site, const Expr *value, Data target) {
    Data like = target;
    if (value->rank != RANK_UNKNOWN)
        like.rank = value->rank;
    Data copy = site_temporary(site, like, MEMORY_HOST);
    if (value->rank == RANK_UNKNOWN && copy.rank) { // it may turn out to be a scalar
        if (target.is_allocatable)
            site_add(site, "if (allocated(%s)) then", target.text);
        allocate_like(site, copy, target);
        if (target.is_allocatable)
            site_add(site, "end if");
    }
    site_evaluate(site, copy, value);
    return copy;
}

// Data of the target's type that holds the value.
static Data source_for(Site *site, Expr *value, Data target) {
    if (is_direct_source(site, value, target.type)) {
        lower_address(site, value);
        check_allocated(site, value, false);
        return repeatable(site, value);
    }
    lower_right_side(site, value);
    if (value->rank && memory_is_device_only(target.memory))
        report_transfer(site, value, TO_DEVICE, "once the host has computed or converted it");
    return evaluate_on_host(site, value, target);
}

void transfer_store(Site *site, Data target, Data source) {
    if (is_bytes_only(target.type) || memory_is_device_only(target.memory))
        runtime_copy(site, target, source);
    else if (host_type_needs_deep_copy(target.type))
        copy_deeply(site, target, source);
    else
        site_add(site, "%s%s = %s", target.text,
                 lowering_deferred_shape(site->lowering, target.rank), source.text);
}

// Opens an IF construct on whether `target` is allocated with the shape of `model`.
static void open_if_conforming(Site *site, Data target, const char *model, bool in_bounds) {
    Data flag = site_temporary(site, (Data){.type = type_of(TYPE_LOGICAL, 4)}, MEMORY_HOST);
    site_add(site, "%s = allocated(%s)", flag.text, target.text);
    for (int d = 1; d <= target.rank; d++)
        site_add(site,
                 "if (%s) %s = ubound(%s, %d, 8) - lbound(%s, %d, 8) == "
                 "ubound(%s, %d, 8) - lbound(%s, %d, 8)",
                 flag.text, flag.text, target.text, d, target.text, d, model, d, model, d);
    for (int d = 1; in_bounds && d <= target.rank; d++)
        site_add(site, "if (%s) %s = lbound(%s, %d, 8) == lbound(%s, %d, 8)", flag.text, flag.text,
                 target.text, d, model, d);
    site_add(site, "if (%s) then", flag.text);
}

// The old memory is freed last, since the source may be part of it.
static void store_in_new_memory(Site *site, Data target, Data source) {
    int depth = site->closers.count;
    Data fresh = site_temporary(site, target, target.home ? target.home : target.memory);
    allocate_like(site, fresh, source);
    transfer_store(site, fresh, source);
    storage_forget_components(site, target);
    site_add(site, "call move_alloc(%s, %s)", fresh.text, target.text);
    site_close_to(site, depth);
}

static void allocate_missing_scalar(Site *site, Data target) {
    if (!target.is_allocatable || target.rank)
        return;
    site_add(site, "if (.not. allocated(%s)) then", target.text);
    allocate_like(site, target, target);
    site_add(site, "end if");
}

void transfer_assign(Site *site, Data target, Data source, bool keeps_bounds) {
    if (!target.is_allocatable || source.rank == 0) {
        allocate_missing_scalar(site, target);
        transfer_store(site, target, source);
        return;
    }
    // One call, since gfortran takes several times as long to compile the steps below.
    if (target.rank == source.rank && target.rank > 0 && is_bytes_only(target.type) &&
        storage_can_allocate(target.type)) {
        runtime_assign(site, target, source, keeps_bounds);
        return;
    }
    open_if_conforming(site, target, source.text, keeps_bounds);
    transfer_store(site, target, source);
    site_add(site, "else");
    store_in_new_memory(site, target, source);
    site_add(site, "end if");
}

// An array variable in an elemental expression, which therefore has its shape; or NULL.
static Expr *shape_giver(Expr *expr) {
    if (!expr || expr->rank <= 0)
        return NULL;
    if (type_is_half(expr->type) && expr->kind != EXPR_VARIABLE) // its text is replaced whole
        return NULL;
    if (expr_is_variable(expr))
        return expr;
    if (expr->kind == EXPR_OPERATION || expr->kind == EXPR_CONVERT) {
        Expr *left = shape_giver(expr->operation.left);
        return left ? left : shape_giver(expr->operation.right);
    }
    if (expr->kind == EXPR_INTRINSIC && expr->intrinsic.which->class == INTRINSIC_CLASS_ELEMENTAL)
        VEC_EACH (argument, expr->intrinsic.arguments) {
            Expr *giver = shape_giver(*argument);
            if (giver)
                return giver;
        }
    return NULL;
}

// Host code computes straight into a managed or pinned array, but must not be the one to allocate
// it: it would get pageable host memory.
static void assign_expression_in_place(Site *site, Data target, Expr *value) {
    lower_right_side(site, value);
    Expr *giver = shape_giver(value);
    if (!giver || host_is_device_data(giver)) {
        transfer_assign(site, target, evaluate_on_host(site, value, target), false);
        return;
    }
    if (!is_whole_managed_array(value))
        lower_fix_subscripts(site, giver);
    open_if_conforming(site, target, site_read(site, giver), false);
    site_add(site, "%s = %s", target.text, site_read(site, value));
    site_add(site, "else");
    int depth = site->closers.count;
    store_in_new_memory(site, target, evaluate_on_host(site, value, target));
    site_close_to(site, depth);
    site_add(site, "end if");
}

// For a target that no descriptor describes.
static void assign_elements(Site *site, Expr *target, Expr *value) {
    lower_right_side(site, value);
    if (target->rank == RANK_UNKNOWN) {
        refuse_transfer(site, target);
        return;
    }
    report_transfer(site, target, TO_DEVICE, "by the address of each element");
    Data addresses = elements_addresses(site, target);
    Data copy = elements_packed(site, addresses, data_of_expr(site, target), MEMORY_HOST);
    site_add(site, "%s%s = %s", copy.text, lowering_deferred_shape(site->lowering, copy.rank),
             site_read(site, value));
    runtime_move_elements(site, addresses, copy, true);
}

// When the target is in memory that the host can reach.
static bool needs_runtime(const Site *site, Expr *target, Expr *value) {
    if (!transfer_can_take(site, target) || !expr_is_variable(target))
        return false;
    if (is_whole_managed_array(target) && value->rank == 0)
        return true;
    return (host_is_device_data(value) || is_whole_managed_array(value)) &&
           is_direct_source(site, value, target->type);
}

// Whether the device computes an array that can go straight to the target, with no host temporary.
static bool takes_device_result(const Site *site, Expr *target, const Expr *value) {
    const Region *region = region_of(site, value);
    return region && value->rank > 0 && value->rank == target->rank &&
           host_memory(region->result) == MEMORY_DEVICE && expr_is_variable(target) &&
           transfer_can_take(site, target) && has_same_elements(value->type, target->type) &&
           is_bytes_only(target->type) && storage_can_allocate(target->type);
}

static void assign_deeply(Site *site, Expr *target, Expr *value) {
    lower_address(site, value);
    Data to = repeatable_target(site, target), from = repeatable(site, value);
    // One scalar cannot be part of another of its type, unless the type is recursive.
    if (may_overlap(target, value) &&
        (to.rank || expr_base(value) || goes_through_pointer(target))) {
        Data copy = site_temporary(site, from, MEMORY_HOST);
        transfer_assign(site, copy, from, false);
        from = copy;
    }
    site->assigns = ".true.";
    transfer_assign(site, to, from, false);
}

// The checker has seen that the value is a variable of the same type that the host can read.
static void assign_untyped(Site *site, Expr *target, Expr *value) {
    Data to = repeatable(site, target);
    Data from = source_for(site, value, (Data){.type = target->type, .rank = target->rank});
    if (to.is_allocatable && from.rank) {
        open_if_conforming(site, to, from.text, false);
        site_add(site, "else");
        site_add(site, "if (allocated(%s)) deallocate(%s)", to.text, to.text);
        allocate_like(site, to, from);
        site_add(site, "end if");
    }
    allocate_missing_scalar(site, to);
    runtime_copy(site, untyped_view(site, to), from);
}

static bool is_polymorphic_copy(const Site *site, Data target, const Expr *value) {
    return target.type.polymorphic && target.is_allocatable && target.rank == value->rank &&
           may_hold_cuda_data(site, value);
}

// Otherwise gfortran moves the components of a function's result.
static bool copies_result(Data target, const Expr *value) {
    return value->kind == EXPR_CALL && host_holds_cuda_data(value) && !target.type.polymorphic &&
           (host_is_pointer_result(value) ||
            (target.rank > 0 && !value->rank && !value->type.polymorphic));
}

// gfortran allocates on the host what only it can: data that is polymorphic, has a finalizer or a
// deferred length, and the components that -gpu=managed moves.
static bool is_left_on_host(const Expr *target, const Expr *value) {
    const Symbol *whole = expr_whole_symbol(target);
    return whole && SYMBOL_HAS(whole, ALLOCATABLE) && !storage_can_allocate(target->type) &&
           storage_home(target) != MEMORY_HOST && !host_is_device_data(target) &&
           (value->rank || !target->rank || target->type.category == TYPE_CHARACTER ||
            target->type.polymorphic);
}

void transfer_rehome(Site *site, Expr *target) {
    Expr *part = copyable_part(site, target);
    if (part && components_have_managed_home(target->type))
        components_rehome(site, data_of_expr(site, part));
}

// Temporaries are allocated by assignment, so gfortran never gets -fno-realloc-lhs for rewritten
// text. A section takes the place of the user's whole array.
static void keep_shape(Site *site, const Expr *target, Data data) {
    if (site->lowering->context->options.keeps_shapes && data.is_allocatable && data.rank > 0 &&
        !data.type.polymorphic && data.type.category != TYPE_CHARACTER)
        site_replace(site, target->span, "%s%s", site_read(site, target),
                     lowering_deferred_shape(site->lowering, data.rank));
}

static void assign(Site *site, Stmt *stmt) {
    Expr *target = stmt->assignment.target;
    Expr *value = half_assigned_value(site, stmt);
    Data data = data_of_expr(site, target);
    bool is_device = memory_is_device_only(data.memory);
    bool may_allocate = data.is_allocatable && storage_home(target) != MEMORY_HOST &&
                        storage_can_allocate(data.type);

    check_allocated(site, target, data.is_allocatable && (value->rank || !data.rank));
    site->replaces = true;
    if (data.true_type) {
        assign_untyped(site, target, value);
    } else if (!is_device && expr_is_variable(value) && expr_is_variable(target) &&
               !data.type.polymorphic && host_type_needs_deep_copy(data.type) &&
               type_equal(data.type, value->type)) {
        assign_deeply(site, target, value);
    } else if (!is_device && is_polymorphic_copy(site, data, value)) {
        lower_value(site, value);
        copy_polymorphic(site, repeatable_target(site, target), data_of_expr(site, value));
    } else if (!is_device && copies_result(data, value)) {
        lower_value(site, value);
        data = repeatable_target(site, target);
        site->assigns = ".true.";
        transfer_assign(site, data, hold_result(site, value), false);
    } else if (is_device && !transfer_can_take(site, target)) {
        assign_elements(site, target, value);
    } else if (!is_device && takes_device_result(site, target, value)) {
        data = repeatable_target(site, target);
        transfer_assign(site, data, lower_region_result(site, value), false);
    } else if (is_device || needs_runtime(site, target, value)) {
        data = repeatable_target(site, target);
        transfer_assign(site, data, source_for(site, value, data), false);
    } else if (may_allocate && data.rank && value->rank) {
        assign_expression_in_place(site, repeatable_target(site, target), value);
    } else {
        lower_right_side(site, value);
        if (may_allocate && !data.rank)
            allocate_missing_scalar(site, repeatable_target(site, target));
        keep_shape(site, target, data);
        site->replaces = false;
    }
}

void lower_assignment(Site *site, Stmt *stmt) {
    Expr *target = stmt->assignment.target;
    bool moves_target = is_left_on_host(target, stmt->assignment.value);
    bool moves = moves_target || (expr_is_variable(target) && !host_is_device_data(target) &&
                                  components_have_managed_home(target->type));
    untyped_keep(site, target);
    lower_address(site, target);
    unallocated_guard_assignment(site, stmt);
    if (moves)
        lower_fix_subscripts(site, target);
    assign(site, stmt);
    if (!moves)
        return;
    if (!site->replaces)
        site_add(site, "%s", edits_read(&site->lowering->edits, site->text, stmt->span));
    site->replaces = true;
    transfer_rehome(site, target);
    if (moves_target)
        runtime_rehome(site, data_of_expr(site, target), storage_home(target));
}
