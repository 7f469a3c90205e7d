// The calls of cudafor that a Fortran interface cannot express or check.
#include "codegen/host/extensions/half.h"
#include "codegen/host/runtime/routines.h"
#include "rt/include/cufrt_abi.h"

#include <string.h>

enum { ANY_RANK = -1 };

// The specifics that allocate or free a variable, and its rank.
typedef struct VariableRoutine {
    const char *specific;
    int rank;
} VariableRoutine;

static const VariableRoutine variable_routines[] = {
    {"cuf_malloc_variable", 1},         {"cuf_malloc_async_variable", 1},
    {"cuf_malloc_managed_variable", 1}, {"cuf_malloc_pitch_variable", 2},
    {"cuf_free_variable", ANY_RANK},    {"cuf_free_async_variable", ANY_RANK},
};

static bool is_in_module(const Symbol *procedure, const char *module) {
    return procedure && procedure->owner && procedure->owner->kind == SCOPE_MODULE &&
           name_is(procedure->owner->name, module);
}

static const VariableRoutine *find_variable_routine(const Call *call) {
    if (call->generic && is_in_module(call->procedure, "cuf_memory"))
        for (int i = 0; i < COUNT_OF(variable_routines); i++)
            if (name_is(call->procedure->name, variable_routines[i].specific))
                return &variable_routines[i];
    return NULL;
}

bool cudafor_takes_variable(const Call *call) {
    return find_variable_routine(call);
}

static bool check_variable(Site *site, const Call *call, Data variable, int rank) {
    Context *context = site->lowering->context;
    Location at = call->actuals.items[0]->span.location;
    const char *routine = call->generic->name;
    if (!variable.is_allocatable && !variable.is_pointer)
        diag_error(context, at, "'%s' is not allocatable or a pointer, as '%s' needs",
                   variable.text, routine);
    else if (rank != ANY_RANK && variable.rank != rank)
        diag_error(context, at, "'%s' has rank %d, but '%s' allocates rank %d", variable.text,
                   variable.rank, routine, rank);
    else if (!storage_can_allocate(variable.type) ||
             host_type_has(variable.type, host_component_is_allocatable))
        diag_unsupported(context, at,
                         "'%s' for data that is polymorphic, or has a finalizer, allocatable "
                         "components or a length that is not constant",
                         routine);
    else
        return true;
    return false;
}

static void call_with_variable(Site *site, const Expr *expr, int rank) {
    const Call *call = &expr->call;
    lower_fix_subscripts(site, call->actuals.items[0]);
    Data variable = data_of_expr(site, call->actuals.items[0]);
    if (!check_variable(site, call, variable, rank))
        return;
    if (site->loop_variables.count) {
        diag_unsupported(site->lowering->context, expr->span.location,
                         "'%s' inside an implied DO or FORALL", call->generic->name);
        return;
    }
    if (rank != ANY_RANK)
        runtime_prepare_to_allocate(site, variable);
    CufDeclared declared = (variable.memory == MEMORY_MANAGED ? CUF_DECLARED_MANAGED : 0) |
                           (variable.is_pointer ? CUF_DECLARED_POINTER : 0);
    VEC(RuntimeActual) actuals = {0};
    VEC_PUSH(site->lowering->arena, &actuals, pass_data(variable));
    VEC_PUSH(site->lowering->arena, &actuals, pass_number(declared));
    for (int i = 1; i < call->actuals.count; i++) {
        const Expr *actual = call->actuals.items[i];
        VEC_PUSH(site->lowering->arena, &actuals,
                 pass_text(actual ? site_read(site, actual) : NULL));
    }
    RuntimeRoutine routine = routine_for_variable;
    routine.name = call->procedure->name;
    routine.generic = site_new_name(site); // two calls in one statement may differ in type
    site_open_block(site);
    site_replace(site, expr->span, "%s",
                 routine_reference(site, &routine, actuals.items, actuals.count));
}

static bool is_address(const Expr *expr) {
    const DerivedType *type = expr->type.category == TYPE_DERIVED ? expr->type.derived : NULL;
    return type && (derived_is(type, "cuf_types", "c_devptr") || name_is(type->name, "c_ptr"));
}

// Whether a count of one's elements means nothing for the other. Complex data can be copied as its
// parts, and anything as bytes or as a derived type.
static bool sizes_clash(Type a, Type b) {
    return a.category >= TYPE_INTEGER && a.category <= TYPE_LOGICAL && b.category >= TYPE_INTEGER &&
           b.category <= TYPE_LOGICAL && a.kind != b.kind && a.kind > 1 && b.kind > 1 &&
           type_size(a) != type_size(b);
}

// A specific for typed data would copy an address itself, and not what it points to. It converts
// nothing.
static void check_sides(Site *site, const Call *call) {
    Context *context = site->lowering->context;
    const Expr *address = NULL, *typed = NULL;
    for (int i = 0; i < call->actuals.count; i++) {
        const Expr *side = call->actuals.items[i];
        if (!side || !(host_dummy_of(call, i)->ignored & IGNORE_MEMORY))
            continue;
        if (typed && sizes_clash(typed->type, side->type)) {
            diag_error(context, side->span.location, "'%s' cannot copy %s data to %s data",
                       call->generic->name, type_text(context, side->type),
                       type_text(context, typed->type));
            diag_note(context, NOWHERE,
                      "assign to convert the values, or copy bytes with c_devloc and c_loc");
        }
        if (is_address(side) && side->rank == 0 && host_memory(side) == MEMORY_HOST)
            address = side;
        else if (!is_address(side) && side->type.category != TYPE_UNKNOWN)
            typed = side;
    }
    if (!address || !typed)
        return;
    diag_error(context, address->span.location,
               "'%s' is given an address on one side and typed data on the other",
               call->generic->name);
    diag_note(context, NOWHERE,
              "pass both as addresses, with c_devloc or c_loc, and count in bytes");
}

// The index of the dummy, or -1.
static int find_dummy(const Call *call, const char *name) {
    for (int i = 0; i < call->actuals.count; i++)
        if (name_is(host_dummy_of(call, i)->name, name))
            return i;
    return -1;
}

// The runtime takes an integer(8) in the direction's place for the stream, unless it is told more.
static void mark_direction(Site *site, const Call *call) {
    int kdir = find_dummy(call, "kdir"), stream = find_dummy(call, "stream");
    const Expr *given = kdir < 0 ? NULL : call->actuals.items[kdir];
    if (!given || given->type.kind != 8 || stream < 0 || call->actuals.items[stream])
        return;
    const char *text = site_read(site, given);
    bool is_default = given->type.kind_is_default || !text[strspn(text, "0123456789")];
    VEC_EACH (argument, call->written)
        if (argument->value == given && (argument->keyword || is_default))
            site_replace(site, given->span, "%s, stream=%d_4", text,
                         argument->keyword ? CUF_DIRECTION_ALONE : CUF_DIRECTION_OR_STREAM);
}

// Under -r8 and -i8 a plain constant does not have the kind of a real(4) or integer(4) array.
static void convert_fill_value(Site *site, const Call *call) {
    int index = find_dummy(call, "value");
    const Expr *value = index < 0 ? NULL : call->actuals.items[index];
    Type wanted = call->actuals.items[0]->type;
    if (value && !value->rank && value->type.kind != wanted.kind &&
        type_differs_in_kind_alone(value->type, wanted) && !type_is_half(wanted) &&
        !type_is_half(value->type))
        site_replace(site, value->span, "%s",
                     default_kinds_converted(site, site_read(site, value), wanted));
}

bool cudafor_is_transfer(const Call *call) {
    return is_in_module(call->procedure, "cuf_transfers");
}

// These routines have no argument for the line that CUF_TRACE shows.
void cudafor_note_sites(Site *site, const Call *call) {
    const Symbol *callee = call->generic ? call->generic : call->procedure;
    if (!callee)
        return;
    bool is_own = cudafor_is_transfer(call) || is_in_module(call->procedure, "cuf_graphs");
    bool is_traced =
        is_own && (text_after(callee->name, "cudamem") || name_is(callee->name, "cudagraphlaunch"));
    if (text_after(callee->name, "mpi_"))
        VEC_EACH (actual, call->actuals)
            is_traced |= *actual && memory_is_device_only(host_memory(*actual));
    if (is_traced)
        runtime_note_site(site);
}

bool cudafor_lower_call(Site *site, const Expr *expr) {
    const Call *call = &expr->call;
    if (call->generic && cudafor_is_transfer(call)) {
        check_sides(site, call);
        mark_direction(site, call);
        convert_fill_value(site, call);
    }
    const VariableRoutine *routine = find_variable_routine(call);
    if (routine)
        call_with_variable(site, expr, routine->rank);
    return routine;
}

// Programs use the profiler's two functions as subroutines too.
void cudafor_lower_call_statement(Site *site, const Expr *expr) {
    const Symbol *procedure = expr->call.procedure;
    if (!is_in_module(procedure, "cuf_settings") || expr->call.written.count ||
        !(name_is(procedure->name, "cudaprofilerstart") ||
          name_is(procedure->name, "cudaprofilerstop")))
        return;
    Data status = site_temporary(site, (Data){.type = type_of(TYPE_INTEGER, 4)}, MEMORY_HOST);
    site_add(site, "%s = %s", status.text, site_read(site, expr));
    site->replaces = true;
}
