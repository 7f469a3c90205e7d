// The calls of the runtime whose actuals take some working out, or that several files make.
#include "codegen/host/data/redirections.h"
#include "codegen/host/runtime/routines.h"
#include "frontend/ast/linkage.h"

CufMemory runtime_memory(Memory memory) {
    switch (memory) {
    case MEMORY_PINNED: return CUF_MEMORY_PINNED;
    case MEMORY_MANAGED: return CUF_MEMORY_MANAGED;
    case MEMORY_DEVICE: return CUF_MEMORY_DEVICE;
    case MEMORY_CONSTANT: return CUF_MEMORY_CONSTANT;
    case MEMORY_HOST:
    case MEMORY_SHARED:
    case MEMORY_THREAD: break;
    }
    return CUF_MEMORY_HOST;
}

static RuntimeActual pass_memory(Memory memory) {
    return pass_number(runtime_memory(memory));
}

// ---- Storage ----

BoundLists runtime_bounds_of(Site *site, Data data) {
    if (data.rank <= 0)
        return (BoundLists){0};
    Buffer lower = {.arena = site->lowering->arena};
    Buffer upper = lower;
    for (int d = 1; d <= data.rank; d++) {
        lowering_append(site->lowering, &lower, "%slbound(%s, %d, 8)", d > 1 ? ", " : "", data.text,
                        d);
        buffer_format(&upper, "%s%s", d > 1 ? ", " : "", data_upper_bound(site, data, d));
    }
    return (BoundLists){buffer_text(&lower), buffer_text(&upper)};
}

// A scalar has no list.
static RuntimeActual pass_bounds(const char *list, int rank) {
    return list ? pass_integers(list, rank) : pass_integers("0", 1);
}

// gfortran sets the rank and element size of an undefined pointer only if it happens to be null.
void runtime_prepare_to_allocate(Site *site, Data variable) {
    if (variable.is_pointer)
        site_add(site, "nullify(%s)", variable.text);
}

void runtime_allocate(Site *site, Data variable, BoundLists bounds, const char *stat,
                      const char *pinned) {
    runtime_prepare_to_allocate(site, variable);
    RUNTIME_CALL(site, allocate, pass_data(variable), pass_memory(variable.memory),
                 pass_bounds(bounds.lower, variable.rank), pass_bounds(bounds.upper, variable.rank),
                 pass_text(stat), pass_text(pinned));
}

static BoundLists constant_bounds(Site *site, const Symbol *variable) {
    Buffer lower = {.arena = site->lowering->arena};
    Buffer upper = lower;
    for (int d = 0; d < variable->shape.rank; d++) {
        int64_t first = 1;
        symbol_lower_bound(variable, d, &first);
        buffer_format(&lower, "%s%lld_8", d ? ", " : "", (long long)first);
        buffer_format(&upper, "%s%lld_8", d ? ", " : "",
                      (long long)first + (symbol_extent(variable, d) - 1));
    }
    return lower.length ? (BoundLists){buffer_text(&lower), buffer_text(&upper)} : (BoundLists){0};
}

void runtime_bind(Site *site, const Symbol *variable, const char *name, const char *place) {
    Lowering *lowering = site->lowering;
    BoundLists bounds = constant_bounds(site, variable);
    routine_call(
        site, redirections_is_threadprivate(lowering, variable) ? &routine_bind_own : &routine_bind,
        RUNTIME_ACTUALS(pass_data(data_of_symbol(variable, name)),
                        pass_text(linkage_variable_record(lowering->context, variable)),
                        pass_bounds(bounds.lower, variable->shape.rank),
                        pass_bounds(bounds.upper, variable->shape.rank), pass_text(place)));
}

void runtime_borrow(Site *site, Data variable, const char *address, const char *extents) {
    RUNTIME_CALL(site, borrow, pass_data(variable), pass_text(address),
                 pass_text(lowering_format(site->lowering, "[integer(8) :: %s]", extents ?: "0")));
}

void runtime_locate(Site *site, Data variable, const char *result) {
    RUNTIME_CALL(site, locate, pass_data(variable), pass_text(result));
}

void runtime_point_to(Site *site, Data pointer, Data variable) {
    runtime_prepare_to_allocate(site, pointer);
    pointer.is_pointer = true;
    RUNTIME_CALL(site, point_to, pass_data(variable), pass_data(pointer));
}

static void move_variable(Site *site, Data variable, const RuntimeRoutine *routine,
                          const RuntimeActual *actuals, int count) {
    site_add(site, variable.is_pointer ? "if (associated(%s)) then" : "if (allocated(%s)) then",
             variable.text);
    routine_call(site, routine, actuals, count);
    site_add(site, "end if");
}

static RuntimeActual pass_size(Site *site, Data variable) {
    return pass_text(lowering_format(site->lowering, "sizeof(%s)", variable.text));
}

static void move_to_memory(Site *site, const RuntimeRoutine *routine, Data variable,
                           Memory memory) {
    // SIZEOF leaves out the length of a character type that is dynamic.
    RuntimeActual size = variable.type.category == TYPE_ANY ? pass_number(CUF_WHOLE_BLOCK)
                                                            : pass_size(site, variable);
    move_variable(site, variable, routine,
                  RUNTIME_ACTUALS(pass_data(variable), size, pass_memory(memory)));
}

void runtime_align(Site *site, Data variable, const char *alignment, bool has_value) {
    move_variable(site, variable, &routine_align,
                  RUNTIME_ACTUALS(pass_data(variable), pass_size(site, variable),
                                  pass_text(alignment), pass_number(has_value)));
}

void runtime_relocate(Site *site, Data variable, Memory memory) {
    move_to_memory(site, &routine_relocate, variable, memory);
}

void runtime_rehome(Site *site, Data variable, Memory home) {
    move_to_memory(site, &routine_rehome, variable, home);
}

void runtime_rehome_components(Site *site, Data objects, const char *layout, bool to_host) {
    RUNTIME_CALL(site, rehome_components, pass_data(objects), pass_text(layout),
                 pass_number(to_host));
}

void runtime_open_if_on_host(Site *site, Data variable) {
    site_open_block(site);
    site_add(site, "if (%s) then", RUNTIME_REFERENCE(site, is_on_host, pass_data(variable)));
    VEC_PUSH(site->lowering->arena, &site->closers, "end if");
}

// ---- Copies ----

bool runtime_needs_own_type(Type type) {
    for (const DerivedType *derived = type.category == TYPE_DERIVED ? type.derived : NULL; derived;
         derived = derived->parent)
        if (derived->bindings.entries.count || derived->has_final)
            return true;
    return false;
}

void runtime_copy(Site *site, Data target, Data source) {
    source.type = target.type;
    RUNTIME_CALL(site, assign_section, pass_data(target), pass_memory(target.memory),
                 pass_data(source), pass_memory(source.memory));
}

void runtime_assign(Site *site, Data variable, Data source, bool keeps_bounds) {
    bool shrinks = variable.rank == 1 && variable.memory == MEMORY_DEVICE &&
                   source.memory < MEMORY_MANAGED && type_is_numeric(variable.type);
    RuntimeActual lower = keeps_bounds
                              ? pass_text(NULL)
                              : pass_bounds(runtime_bounds_of(site, source).lower, variable.rank);
    source.type = variable.type;
    routine_call(site, keeps_bounds ? &routine_assign_with_bounds : &routine_assign_allocatable,
                 RUNTIME_ACTUALS(pass_data(variable), pass_memory(variable.memory),
                                 pass_memory(variable.home ?: variable.memory), pass_data(source),
                                 pass_memory(source.memory), lower, pass_number(shrinks)));
}

void runtime_clone(Site *site, int64_t size, const char *layout) {
    RUNTIME_CALL(site, clone, pass_text("from"), pass_text("to"), pass_number(size),
                 pass_text(layout));
}

void runtime_replace_copy(Site *site, const char *pointer, const char *subroutine) {
    RUNTIME_CALL(site, replace_copy, pass_text(pointer), pass_text(subroutine));
}

void runtime_addresses(Site *site, Data addresses, Data elements, int offset) {
    site_open_block(site);
    site_add(site, "%s = %s + %d", addresses.text,
             RUNTIME_REFERENCE(site, address_of, pass_data(elements)), offset);
    site_close_to(site, site->closers.count - 1);
}

void runtime_move_elements(Site *site, Data addresses, Data packed, bool scatters) {
    RUNTIME_CALL(site, move_elements, pass_data(addresses), pass_data(packed),
                 pass_memory(packed.memory), pass_number(scatters), pass_text("cuf_mover"));
}

// ---- -gpu=managed ----

void runtime_mirror(Site *site, const char *list, Data data) {
    RUNTIME_CALL(site, mirror, pass_text(list), pass_data(data));
}

void runtime_view_mirror(Site *site, const char *list, Data data, const char *view) {
    site_add(site, "nullify(%s)", view);
    RUNTIME_CALL(site, view_mirror, pass_text(list), pass_data(data),
                 pass_data((Data){.text = view, .type = data.type, .is_pointer = true}));
}

void runtime_end_mirrors(Site *site, const char *list) {
    RUNTIME_CALL(site, end_mirrors, pass_text(list));
}

void runtime_await_managed(Site *site, Data array) {
    RUNTIME_CALL(site, await_managed, pass_data(array));
}

void runtime_warn_if_unreachable(Site *site, Data data, Name name) {
    RUNTIME_CALL(site, warn_if_unreachable, pass_data(data), pass_string(name));
}

// ---- Launches ----

static RuntimeActual pass_wide(Site *site, const char *integer) {
    return pass_text(integer ? lowering_format(site->lowering, "(%s) + 0_8", integer) : NULL);
}

void runtime_push_launch(Site *site, const Chevrons *chevrons) {
    bool has_grid = chevrons->grid && chevrons->grid->kind != EXPR_STAR;
    RUNTIME_CALL(site, push_launch, pass_text(has_grid ? site_read(site, chevrons->grid) : NULL),
                 pass_text(site_read(site, chevrons->block)),
                 chevrons->bytes ? pass_wide(site, site_read(site, chevrons->bytes))
                                 : pass_number(0),
                 pass_wide(site, chevrons->stream ? site_read(site, chevrons->stream) : NULL));
}

// ---- Reports ----

void runtime_fail(Site *site, const char *cause) {
    RUNTIME_CALL(site, fail, pass_string(cause));
}

void runtime_note_site(Site *site) {
    if (!site->is_rigid && !site->loop_variables.count)
        RUNTIME_CALL(site, note_site, );
}
