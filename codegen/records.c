// Builds the runtime's records as constants. Each field is placed by offsetof, and sized by sizeof,
// so the records follow cufrt_abi.h; fields that are not listed are zero.
#include "codegen/records.h"

#include "codegen/bound_terms.h"
#include "codegen/externals/adapters.h"
#include "codegen/llvm/defaults.h"
#include "codegen/nest/loop_kernel.h"
#include "codegen/nest/spread/spreading.h"
#include "codegen/nest/tiles/tiling.h"
#include "frontend/ast/constant.h"
#include "frontend/ast/linkage.h"
#include "frontend/sema/rules/host_data.h"
#include "frontend/support/diagnostics.h"
#include "rt/include/cufrt_digest.h"
#include "rt/include/cufrt_loops.h"
#include "rt/include/cufrt_spreading.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

typedef struct Field {
    size_t offset, size;
    LLVMValueRef pointer; // NULL in an integer field, and for a null pointer
    int64_t integer;
} Field;

#define PLACE(T, member) .offset = offsetof(T, member), .size = sizeof(__typeof__(((T *)0)->member))
#define INTEGER(T, member, value) {PLACE(T, member), .integer = (value)}
#define POINTER(T, member, value) {PLACE(T, member), .pointer = (value)}
#define RECORD(ir, T, fields) record(ir, sizeof(T), fields, COUNT_OF(fields))

enum { RECORD_ALIGNMENT = _Alignof(max_align_t) };

static int compare_offsets(const void *a, const void *b) {
    return (int)((const Field *)a)->offset - (int)((const Field *)b)->offset;
}

static LLVMValueRef record(const Ir *ir, size_t size, Field *fields, int count) {
    qsort(fields, count, sizeof *fields, compare_offsets);
    LLVMValueRef *parts = ARENA_ARRAY(&ir->context->arena, LLVMValueRef, 2 * count + 1);
    unsigned used = 0;
    size_t end = 0;
    for (const Field *field = fields; field < fields + count; field++) {
        assert(field->offset >= end && (!field->pointer || field->size == sizeof(void *)));
        parts[used++] = LLVMConstNull(target_bytes_type(ir, (int64_t)(field->offset - end)));
        LLVMTypeRef integer = LLVMIntTypeInContext(ir->llvm, 8 * field->size);
        parts[used++] =
            field->pointer ? field->pointer : LLVMConstInt(integer, field->integer, true);
        end = field->offset + field->size;
    }
    parts[used++] = LLVMConstNull(target_bytes_type(ir, (int64_t)(size - end)));
    return LLVMConstStructInContext(ir->llvm, parts, used, true);
}

static LLVMValueRef add_data(const Ir *ir, const char *name, LLVMValueRef value, int alignment) {
    LLVMValueRef global = LLVMAddGlobal(ir->module, LLVMTypeOf(value), name);
    LLVMSetInitializer(global, value);
    LLVMSetLinkage(global, LLVMInternalLinkage);
    LLVMSetAlignment(global, alignment);
    return global;
}

static LLVMValueRef add_constant(const Ir *ir, LLVMValueRef value, int alignment) {
    LLVMValueRef global = add_data(ir, "", value, alignment);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    LLVMSetGlobalConstant(global, true);
    return global;
}

static LLVMValueRef add_text(const Ir *ir, const char *text) {
    if (!text)
        return NULL;
    return add_constant(ir, LLVMConstStringInContext2(ir->llvm, text, strlen(text), false), 1);
}

// A packed struct serves as the array, since records of one kind can differ in LLVM type.
static LLVMValueRef add_array(const Ir *ir, LLVMValueRef *items, int count) {
    if (!count)
        return NULL;
    return add_constant(ir, LLVMConstStructInContext(ir->llvm, items, count, true),
                        RECORD_ALIGNMENT);
}

static LLVMValueRef declare_record(const Ir *ir, const char *name, int64_t size) {
    LLVMValueRef global = LLVMGetNamedGlobal(ir->module, name);
    if (global)
        return global;
    global = LLVMAddGlobal(ir->module, target_bytes_type(ir, size), name);
    LLVMSetAlignment(global, RECORD_ALIGNMENT);
    return global;
}

// A global's type cannot change, so the definition is a new global that takes the name.
static LLVMValueRef define_record(const Ir *ir, LLVMValueRef declaration, LLVMValueRef value) {
    const char *name = arena_format(&ir->context->arena, "%s", target_name_of(declaration));
    LLVMValueRef global = add_data(ir, "", value, RECORD_ALIGNMENT);
    LLVMReplaceAllUsesWith(declaration, global);
    LLVMDeleteGlobal(declaration);
    LLVMSetValueName2(global, name, strlen(name));
    return global;
}

LLVMValueRef records_image(const Ir *ir) {
    return declare_record(ir, RECORDS_IMAGE_NAME, sizeof(CufImage));
}

LLVMValueRef records_variable(const Ir *ir, const Symbol *variable) {
    return declare_record(ir, linkage_variable_record(ir->context, variable), sizeof(CufVariable));
}

// ---- Variables ----

static bool repeats(const char *bytes, int64_t size, int64_t period) {
    return memcmp(bytes, bytes + period, size - period) == 0;
}

// The bytes that fill a variable when repeated; NULL for zeros.
static LLVMValueRef add_initial_bytes(const Ir *ir, const Constant *value, Location at,
                                      int64_t *size) {
    *size = 0;
    const char *bytes = value ? constant_lay_out(ir->context, value, at, size) : NULL;
    if (!*size)
        return NULL;
    if (bytes[0] == 0 && repeats(bytes, *size, 1)) {
        *size = 0;
        return NULL;
    }
    if (repeats(bytes, *size, type_size(value->type)))
        *size = type_size(value->type);
    return add_constant(ir, LLVMConstStringInContext2(ir->llvm, bytes, *size, true),
                        RECORD_ALIGNMENT);
}

CufMemory records_memory(Memory memory) {
    if (memory == MEMORY_MANAGED)
        return CUF_MEMORY_MANAGED;
    return memory == MEMORY_CONSTANT ? CUF_MEMORY_CONSTANT : CUF_MEMORY_DEVICE;
}

const Constant *records_initial_value(Context *context, const Symbol *variable) {
    const Constant *value = variable->initializer ? variable->initializer->value : NULL;
    if (!value && (variable->initializer || variable->in_data_statement)) {
        diag_unsupported(context, variable->location, "this way of initialising the %s data '%s'",
                         memory_text(variable->memory), variable->name);
        diag_note(context, NOWHERE, "assign its value in host code");
        constant_note_limits(context);
        return NULL;
    }
    if (!value && variable->type.category == TYPE_DERIVED)
        value = constant_default_of(context, variable->type.derived);
    return value && !constant_is_zero(value) ? value : NULL;
}

static bool define_variable(const Ir *ir, const Symbol *variable) {
    Context *context = ir->context;
    int64_t size = symbol_element_count(variable) * type_size(variable->type);
    int errors = context->error_count;
    const Constant *value = records_initial_value(context, variable);
    if (context->error_count > errors)
        return false;

    int64_t initial_size;
    LLVMValueRef initial = add_initial_bytes(ir, value, variable->location, &initial_size);
    Field fields[] = {
        POINTER(CufVariable, name, add_text(ir, variable->name)),
        INTEGER(CufVariable, memory, records_memory(variable->memory)),
        INTEGER(CufVariable, size, size),
        POINTER(CufVariable, initial, initial),
        INTEGER(CufVariable, initial_size, initial_size),
    };
    LLVMSetLinkage(
        define_record(ir, records_variable(ir, variable), RECORD(ir, CufVariable, fields)),
        LLVMExternalLinkage);
    return true;
}

// ---- Kernels ----

static LLVMValueRef declare_locator(const Ir *ir, const Symbol *variable) {
    const char *name = linkage_variable_locator(ir->context, variable);
    LLVMValueRef locator = LLVMGetNamedFunction(ir->module, name);
    if (locator)
        return locator;
    LLVMTypeRef pointer = target_pointer_type(ir);
    return LLVMAddFunction(ir->module, name,
                           LLVMFunctionType(LLVMVoidTypeInContext(ir->llvm), &pointer, 1, false));
}

static LLVMValueRef add_bound_terms(const Ir *ir, const DeviceKernel *kernel,
                                    const KernelParameter *array) {
    BoundTermList terms = bound_terms(&ir->context->arena, kernel, array);
    if (terms.count)
        VEC_PUSH(&ir->context->arena, &terms, (CufBoundTerm){0});
    LLVMValueRef *records = ARENA_ARRAY(&ir->context->arena, LLVMValueRef, terms.count);
    VEC_EACH (term, terms) {
        Field fields[] = {
            INTEGER(CufBoundTerm, dimension, term->dimension),
            INTEGER(CufBoundTerm, factor, term->factor),
            INTEGER(CufBoundTerm, offset, term->offset),
            INTEGER(CufBoundTerm, size, term->size),
        };
        records[term - terms.items] = RECORD(ir, CufBoundTerm, fields);
    }
    return add_array(ir, records, terms.count);
}

static LLVMValueRef parameter_record(const Ir *ir, const DeviceKernel *kernel,
                                     const KernelParameter *parameter, bool only_reads) {
    const Symbol *symbol = parameter->symbol;
    CufSource source = parameter->source;
    Field fields[] = {
        POINTER(CufParameter, name, add_text(ir, symbol->name)),
        INTEGER(CufParameter, source, source),
        INTEGER(CufParameter, form, parameter->form),
        INTEGER(CufParameter, rank, parameter->rank),
        INTEGER(CufParameter, size, parameter->size),
        INTEGER(CufParameter, offset, parameter->offset),
        INTEGER(CufParameter, aliasing, parameter->aliasing | (only_reads ? CUF_ONLY_READ : 0)),
        POINTER(CufParameter, variable,
                source == CUF_FROM_VARIABLE ? records_variable(ir, symbol) : NULL),
        POINTER(CufParameter, locator,
                source == CUF_FROM_LOCATOR ? declare_locator(ir, symbol)
                                           : add_bound_terms(ir, kernel, parameter)),
    };
    return RECORD(ir, CufParameter, fields);
}

static LLVMValueRef add_parameters(const Ir *ir, const DeviceKernel *kernel, Footprint footprint) {
    int count = kernel->parameters.count;
    LLVMValueRef *parameters = ARENA_ARRAY(&ir->context->arena, LLVMValueRef, count);
    for (int i = 0; i < count; i++)
        parameters[i] = parameter_record(ir, kernel, &kernel->parameters.items[i],
                                         footprint.is_confined && footprint.only_reads[i]);
    return add_array(ir, parameters, count);
}

static LLVMValueRef add_fixables(const Ir *ir, FixableList list) {
    LLVMValueRef *fixables = ARENA_ARRAY(&ir->context->arena, LLVMValueRef, list.count);
    VEC_EACH (fixable, list) {
        Field fields[] = {
            INTEGER(CufFixable, parameter, fixable->parameter),
            INTEGER(CufFixable, offset, fixable->offset),
            INTEGER(CufFixable, size, fixable->size),
            INTEGER(CufFixable, mask, (int64_t)fixable->mask),
        };
        fixables[fixable - list.items] = RECORD(ir, CufFixable, fields);
    }
    return add_array(ir, fixables, list.count);
}

static LLVMValueRef trip_term_record(const Ir *ir, const DeviceKernel *kernel, TripTerm term) {
    const KernelParameter *parameter = kernel->parameters.items;
    while (parameter->symbol != term.symbol)
        parameter++;
    bool is_extent = term.dimension >= 0;
    size_t place = is_extent ? offsetof(CufArray, dimensions[term.dimension].extent) : 0;
    Field fields[] = {
        INTEGER(CufTripTerm, offset, parameter->offset + (int64_t)place),
        INTEGER(CufTripTerm, size, is_extent ? (int)sizeof(int64_t) : parameter->size),
        INTEGER(CufTripTerm, factor, term.factor),
    };
    return RECORD(ir, CufTripTerm, fields);
}

static LLVMValueRef add_spreading(const Ir *ir, const DeviceKernel *kernel) {
    const Spreading *spreading = kernel->procedure->spreading;
    if (!spreading)
        return NULL;
    int count = spreading->trips.terms.count;
    LLVMValueRef *terms = ARENA_ARRAY(&ir->context->arena, LLVMValueRef, count);
    for (int i = 0; i < count; i++)
        terms[i] = trip_term_record(ir, kernel, spreading->trips.terms.items[i]);
    Field fields[] = {
        INTEGER(CufSpreading, word_offset, kernel->slots.items[kernel->spread_slot].offset),
        INTEGER(CufSpreading, phases, spreading->phases),
        INTEGER(CufSpreading, spread_phases, spreading->spread_phases),
        INTEGER(CufSpreading, is_cyclic, spreading->is_cyclic),
        INTEGER(CufSpreading, trip_cost, spreading->trip_cost),
        INTEGER(CufSpreading, repeated_cost, spreading->repeated_cost),
        INTEGER(CufSpreading, trips_are_known, spreading->trips.is_known),
        INTEGER(CufSpreading, term_count, count),
        INTEGER(CufSpreading, constant, spreading->trips.constant),
        POINTER(CufSpreading, terms, add_array(ir, terms, count)),
    };
    return add_constant(ir, RECORD(ir, CufSpreading, fields), RECORD_ALIGNMENT);
}

static LLVMValueRef add_guessables(const Ir *ir, GuessableList list) {
    size_t size = list.count * sizeof *list.items; // they have no padding
    return size ? add_constant(
                      ir, LLVMConstStringInContext2(ir->llvm, (const char *)list.items, size, true),
                      RECORD_ALIGNMENT)
                : NULL;
}

static LLVMValueRef take_cpu_entry(const Ir *ir, const char *name) {
    LLVMValueRef entry = LLVMGetNamedFunction(ir->module, name);
    if (!LLVMIsDeclaration(entry)) // otherwise it is a partition's
        LLVMSetLinkage(entry, LLVMInternalLinkage);
    return entry;
}

uint32_t records_kernel_flags(const Procedure *kernel, bool reads_stack_size) {
    return (procedure_takes_turns(kernel) ? CUF_KERNEL_SYNCHRONIZES : 0) |
           (kernel->facts.calls_external ? CUF_KERNEL_CALLS_OTHER_IMAGES : 0) |
           (kernel_sets_defaults(kernel) ? CUF_KERNEL_SETS_DEFAULTS : 0) |
           (kernel->spreading ? CUF_KERNEL_SPREADS : 0) |
           (reads_stack_size ? CUF_KERNEL_READS_STACK_SIZE : 0) |
           (SYMBOL_HAS(kernel->symbol, GRID_GLOBAL) ? CUF_KERNEL_COOPERATIVE : 0);
}

static unsigned passes_of(const LoopKernel *kernel) {
    const Nest *nest = kernel->nest;
    if (!kernel->pass)
        return 0;
    if (nest->order == LOOP_IN_ORDER)
        return 1U << CUF_PASS_IN_ORDER;
    return (1U << CUF_PASS_PARALLEL) | (nest->can_run_in_order ? 1U << CUF_PASS_IN_ORDER : 0) |
           (nest->order != LOOP_PARALLEL ? 1U << CUF_PASS_REVIEW : 0);
}

static bool has_pointers(SymbolList variables) {
    VEC_EACH (variable, variables)
        if (host_type_has((*variable)->type, symbol_is_indirect))
            return true;
    return false;
}

static unsigned loop_flags(const LoopKernel *kernel) {
    const Nest *nest = kernel->nest;
    bool is_opaque = !nest->is_free_of_side_effects || has_pointers(kernel->procedure->dummies) ||
                     has_pointers(kernel->procedure->facts.captures);
    return nest->declines | (nest->launch.stream ? CUF_LOOP_HAS_STREAM : 0) |
           (kernel->reduces_on_host ? CUF_LOOP_REDUCES_ON_HOST : 0) |
           (folds_grid(kernel) ? CUF_LOOP_FOLDS_GRID : 0) |
           (walks_tiles(kernel) ? CUF_LOOP_WALKS_TILES : 0) |
           (kernel->ends_with_results ? CUF_LOOP_ENDS_WITH_RESULTS : 0) |
           (nest->is_assignment ? CUF_LOOP_IS_ASSIGNMENT : 0) |
           (kernel->is_backward ? CUF_LOOP_ALTERNATES : 0) |
           (nest->sets_totals ? CUF_LOOP_SETS_TOTALS : 0) | (is_opaque ? CUF_LOOP_IS_OPAQUE : 0);
}

static unsigned group_axes(const LoopKernel *kernel) {
    unsigned axes = 0;
    for (int axis = 0; axis < kernel->schedules[ON_GPU].axes; axis++)
        axes |= (unsigned)can_have_groups(kernel, axis) << (unsigned)axis;
    return axes;
}

static const char *record_name(const Ir *ir, const char *entry) {
    return arena_format(&ir->context->arena, "%s.kernel", entry);
}

static LLVMValueRef add_tiling(const Ir *ir, const Image *image, const Nest *nest) {
    const Tiling *tiling = nest->tiling;
    if (!tiling)
        return NULL;
    int index = 0;
    while (image->device->kernels.items[index].procedure != nest->tiled_kernel->procedure)
        index++;
    Field fields[] = {
        POINTER(CufTiling, kernel,
                LLVMGetNamedGlobal(
                    ir->module,
                    record_name(ir, image->ptx.entries[index].variants[CUF_VARIANT_USUAL]))),
        INTEGER(CufTiling, kind, tiling->kind),
        INTEGER(CufTiling, x, tiling->x),
        INTEGER(CufTiling, y, tiling->y),
        INTEGER(CufTiling, shared_bytes, tiling->shared_bytes),
        INTEGER(CufTiling, inner_loops, tiling->loops.count),
        INTEGER(CufTiling, paying_loops, paying_loops(tiling)),
        INTEGER(CufTiling, least_trips, tiling->least_trips),
        INTEGER(CufTiling, depth, tiling->depth),
        INTEGER(CufTiling, rows, tiling->rows),
        INTEGER(CufTiling, short_rows, tiling->short_rows),
        INTEGER(CufTiling, blocks, tiling->blocks),
        INTEGER(CufTiling, most_columns, tiling->most_columns),
    };
    return add_constant(ir, RECORD(ir, CufTiling, fields), RECORD_ALIGNMENT);
}

static LLVMValueRef add_schedule(const Ir *ir, const Image *image, const LoopKernel *kernel) {
    if (!kernel || kernel->tiling)
        return NULL;
    const Schedule *gpu = &kernel->schedules[ON_GPU];
    Field fields[] = {
        INTEGER(CufSchedule, depth, kernel->loops.count),
        INTEGER(CufSchedule, flags, loop_flags(kernel)),
        INTEGER(CufSchedule, passes, passes_of(kernel)),
        INTEGER(CufSchedule, accumulators, kernel->accumulators),
        INTEGER(CufSchedule, host_results, kernel->host_results),
        INTEGER(CufSchedule, changed_aliases, kernel->changed_aliases),
        INTEGER(CufSchedule, read_aliases, kernel->read_aliases),
        INTEGER(CufSchedule, axes, gpu->axes),
        INTEGER(CufSchedule, group, gpu->group),
        INTEGER(CufSchedule, group_axes, group_axes(kernel)),
        INTEGER(CufSchedule, least_grouped, gpu->least_grouped),
        INTEGER(CufSchedule, block_threads, gpu->block_threads),
        INTEGER(CufSchedule, grouped_block_threads, gpu->grouped_block_threads),
        INTEGER(CufSchedule, block_width, gpu->block_width),
        INTEGER(CufSchedule, serial_axes, serial_axes(kernel)),
        INTEGER(CufSchedule, cpu_group, kernel->schedules[ON_CPU].group),
        POINTER(CufSchedule, tiling, add_tiling(ir, image, kernel->nest)),
    };
    return add_constant(ir, RECORD(ir, CufSchedule, fields), RECORD_ALIGNMENT);
}

// With other registers, the blocks of a cooperative launch might not all fit at once.
static uint32_t tuning_flags(const Options *options, const Image *image, const Procedure *kernel) {
    if (!image->ptx.fixables || SYMBOL_HAS(kernel->symbol, GRID_GLOBAL))
        return 0;
    return CUF_KERNEL_TUNES | (options->specialize ? CUF_KERNEL_SPECIALIZES : 0) |
           (options->register_limit || kernel->launch_bounds[1] ? CUF_KERNEL_LIMITS_REGISTERS : 0);
}

static int part_of(const Assembly *assembly, const char *entry) {
    VEC_EACH (kernel, assembly->kernels)
        if (kernel->usual == entry)
            return kernel->part;
    return 0;
}

static LLVMValueRef add_coarsening(const Ir *ir, CufCoarsening how) {
    Field fields[] = {
        INTEGER(CufCoarsening, axis, how.axis),
        INTEGER(CufCoarsening, factor, how.factor),
        INTEGER(CufCoarsening, block_extent, how.block_extent),
        INTEGER(CufCoarsening, largest_block, how.largest_block),
        INTEGER(CufCoarsening, alternates, pass_is_on(&ir->context->options, "sweeps")),
    };
    return add_constant(ir, RECORD(ir, CufCoarsening, fields), RECORD_ALIGNMENT);
}

// A launch has been checked, and its parameters laid out, before it comes to this one.
static LLVMValueRef define_coarse_kernel(const Ir *ir, const Image *image, int index,
                                         Footprint footprint, bool is_gpu) {
    const EntryNames *names = is_gpu ? &image->ptx.entries[index] : &image->cpu_entries[index];
    if (!names->coarse)
        return NULL;
    const DeviceKernel *kernel = &image->device->kernels.items[index];
    uint32_t tuning = is_gpu ? tuning_flags(&ir->context->options, image, kernel->procedure) : 0;
    FixableList fixables = tuning ? image->ptx.fixables[index] : (FixableList){0};
    LLVMValueRef ptx = is_gpu ? add_text(ir, names->coarse) : NULL;
    Field fields[] = {
        POINTER(CufKernel, name, add_text(ir, kernel->procedure->symbol->name)),
        POINTER(CufKernel, image, records_image(ir)),
        POINTER(CufKernel, ptx_entries[0], ptx),
        POINTER(CufKernel, ptx_entries[1], ptx),
        POINTER(CufKernel, cpu_entries[0], is_gpu ? NULL : take_cpu_entry(ir, names->coarse)),
        POINTER(CufKernel, parameters, add_parameters(ir, kernel, footprint)),
        INTEGER(CufKernel, parameter_count, kernel->parameters.count),
        INTEGER(CufKernel, parameter_bytes, cuf_coarse_parameter_bytes(kernel->parameter_bytes)),
        INTEGER(CufKernel, flags, tuning | (footprint.is_confined ? CUF_KERNEL_IS_CONFINED : 0)),
        INTEGER(CufKernel, part, part_of(&image->assembly, names->coarse)),
        POINTER(CufKernel, fixables, add_fixables(ir, fixables)),
        INTEGER(CufKernel, fixable_count, fixables.count),
        POINTER(CufKernel, coarsening, add_coarsening(ir, names->coarsening)),
    };
    return add_data(ir, record_name(ir, names->coarse), RECORD(ir, CufKernel, fields),
                    RECORD_ALIGNMENT);
}

static LLVMValueRef define_kernel(const Ir *ir, const Image *image, int index,
                                  LLVMValueRef launcher) {
    const DeviceKernel *kernel = &image->device->kernels.items[index];
    const Procedure *procedure = kernel->procedure;
    const char *const *ptx = image->ptx.entries[index].variants;
    const char *const *cpu = image->cpu_entries[index].variants;
    uint32_t tuning = tuning_flags(&ir->context->options, image, procedure);
    FixableList fixables = tuning ? image->ptx.fixables[index] : (FixableList){0};
    GuessableList guessables = tuning ? image->ptx.guessables[index] : (GuessableList){0};
    Footprint footprint = image->ptx.footprints ? image->ptx.footprints[index] : (Footprint){0};
    LLVMValueRef coarse[] = {define_coarse_kernel(ir, image, index, footprint, false),
                             define_coarse_kernel(ir, image, index, footprint, true)};
    _Static_assert(CUF_VARIANT_COUNT == 2, "each variant has its fields below");
    Field fields[] = {
        POINTER(CufKernel, name, add_text(ir, procedure->symbol->name)),
        POINTER(CufKernel, image, records_image(ir)),
        POINTER(CufKernel, ptx_entries[0], add_text(ir, ptx[0])),
        POINTER(CufKernel, ptx_entries[1], add_text(ir, ptx[1])),
        POINTER(CufKernel, cpu_entries[0], take_cpu_entry(ir, cpu[0])),
        POINTER(CufKernel, cpu_entries[1], take_cpu_entry(ir, cpu[1])),
        POINTER(CufKernel, parameters, add_parameters(ir, kernel, footprint)),
        INTEGER(CufKernel, parameter_count, kernel->parameters.count),
        INTEGER(CufKernel, parameter_bytes, kernel->parameter_bytes),
        INTEGER(
            CufKernel, flags,
            (records_kernel_flags(procedure, image->ptx.reads_stack_size[index]) &
             ~(uint32_t)CUF_KERNEL_SYNCHRONIZES) |
                (ir->context->options.check_races ? CUF_KERNEL_CHECKS_RACES : 0) |
                (cpu_takes_gpu_schedules(&ir->context->options) ? CUF_KERNEL_HAS_GPU_SCHEDULE : 0) |
                (footprint.is_confined ? CUF_KERNEL_IS_CONFINED : 0) |
                (coarse[0] || coarse[1] ? CUF_KERNEL_COARSENS : 0) |
                (procedure->unjoined.count ? CUF_KERNEL_JOINS_LOOPS : 0) |
                (kernel->has_components ? CUF_KERNEL_HAS_COMPONENTS : 0) |
                (kernel->takes_views ? CUF_KERNEL_TAKES_VIEWS : 0) | image->cpu_flags[index] |
                tuning),
        INTEGER(CufKernel, static_shared_bytes, kernel->static_shared_bytes),
        INTEGER(CufKernel, max_threads, procedure->launch_bounds[0]),
        POINTER(CufKernel, launcher, launcher),
        INTEGER(CufKernel, cluster[0], procedure->cluster_dims[0]),
        INTEGER(CufKernel, cluster[1], procedure->cluster_dims[1]),
        INTEGER(CufKernel, cluster[2], procedure->cluster_dims[2]),
        INTEGER(CufKernel, part, part_of(&image->assembly, ptx[0])),
        POINTER(CufKernel, coarse_kernels[0], coarse[0]),
        POINTER(CufKernel, coarse_kernels[1], coarse[1]),
        POINTER(CufKernel, fixables, add_fixables(ir, fixables)),
        INTEGER(CufKernel, fixable_count, fixables.count),
        POINTER(CufKernel, guessables, add_guessables(ir, guessables)),
        INTEGER(CufKernel, guessable_count, guessables.count),
        POINTER(CufKernel, spreading, add_spreading(ir, kernel)),
        POINTER(CufKernel, schedule, add_schedule(ir, image, procedure->loop)),
    };
    return add_data(ir, record_name(ir, ptx[0]), RECORD(ir, CufKernel, fields), RECORD_ALIGNMENT);
}

// Returns the record of the kernel that it launches.
static LLVMValueRef define_launcher(const Ir *ir, const Image *image, int kernel_index) {
    const Procedure *kernel = image->device->kernels.items[kernel_index].procedure;
    int count = kernel->loop ? CUF_LOOP_OWN_ARGUMENTS + kernel->loop->captures.count
                             : kernel->dummies.count;
    LLVMTypeRef pointer = target_pointer_type(ir);
    LLVMTypeRef *types = ARENA_ARRAY(&ir->context->arena, LLVMTypeRef, count);
    for (int i = 0; i < count; i++)
        types[i] = pointer;
    LLVMValueRef launcher =
        target_begin_function(ir, linkage_launcher(ir->context, kernel), types, count);
    LLVMValueRef kernel_record = define_kernel(ir, image, kernel_index, launcher);
    LLVMValueRef arguments = LLVMBuildAlloca(ir->builder, LLVMArrayType2(pointer, count), "");
    for (int i = 0; i < count; i++) {
        LLVMValueRef index = target_int32(ir, i);
        LLVMBuildStore(ir->builder, LLVMGetParam(launcher, i),
                       LLVMBuildGEP2(ir->builder, pointer, arguments, &index, 1, ""));
    }
    ir_call_named(ir, kernel->loop ? "cuf_run_loop" : "cuf_launch", LLVMVoidTypeInContext(ir->llvm),
                  (LLVMValueRef[]){kernel_record, arguments}, 2);
    LLVMBuildRetVoid(ir->builder);
    return kernel_record;
}

// ---- The image ----

// Device procedures that are only inlined elsewhere give no PTX, so no copies to keep up.
static int constant_use_count(const Image *image) {
    return image->ptx.constants ? image->device->constants.count : 0;
}

static LLVMValueRef add_constant_uses(const Ir *ir, const Image *image) {
    int count = constant_use_count(image);
    LLVMValueRef *uses = ARENA_ARRAY(&ir->context->arena, LLVMValueRef, count);
    for (int i = 0; i < count; i++) {
        Field fields[] = {
            POINTER(CufConstantUse, variable,
                    records_variable(ir, image->device->constants.items[i].symbol)),
            POINTER(CufConstantUse, ptx_name, add_text(ir, image->ptx.constants[i])),
        };
        uses[i] = RECORD(ir, CufConstantUse, fields);
    }
    return add_array(ir, uses, count);
}

static LLVMValueRef declare_image_holder(const Ir *ir, const char *name) {
    return LLVMGetNamedGlobal(ir->module, name)
               ?: LLVMAddGlobal(ir->module, target_pointer_type(ir), name);
}

static LLVMValueRef add_imports(const Ir *ir, const DeviceIr *device) {
    LLVMValueRef *imports = ARENA_ARRAY(&ir->context->arena, LLVMValueRef, device->imports.count);
    for (int i = 0; i < device->imports.count; i++)
        imports[i] =
            declare_image_holder(ir, linkage_image_of(ir->context, device->imports.items[i]));
    return add_array(ir, imports, device->imports.count);
}

static LLVMValueRef add_bytes(const Ir *ir, const Buffer *bytes) {
    if (!bytes->length)
        return NULL;
    return add_constant(ir, LLVMConstStringInContext2(ir->llvm, bytes->data, bytes->length, true),
                        RECORD_ALIGNMENT);
}

static LLVMValueRef add_machine_codes(const Ir *ir, const Assembly *assembly, int *count) {
    LLVMValueRef *codes = ARENA_ARRAY(&ir->context->arena, LLVMValueRef, assembly->codes.count);
    *count = 0;
    VEC_EACH (code, assembly->codes) {
        Field fields[] = {
            INTEGER(CufMachineCode, architecture, code->architecture),
            INTEGER(CufMachineCode, part, code->part),
            POINTER(CufMachineCode, cubin, add_bytes(ir, &code->cubin)),
        };
        if (code->cubin.length)
            codes[(*count)++] = RECORD(ir, CufMachineCode, fields);
    }
    return add_array(ir, codes, *count);
}

static LLVMValueRef add_bitcode(const Ir *ir, const PtxModule *ptx) {
    if (!ptx->bitcode.length)
        return NULL;
    Digest digest = cufrt_digest(cufrt_empty_digest(), ptx->bitcode.data, ptx->bitcode.length);
    Field fields[] = {
        POINTER(CufBitcode, bytes, add_bytes(ir, &ptx->bitcode)),
        INTEGER(CufBitcode, size, (int64_t)ptx->bitcode.length),
        INTEGER(CufBitcode, architecture, ptx->level.architecture),
        INTEGER(CufBitcode, ptx_version, ptx->level.version),
        POINTER(CufBitcode, jit_library, add_text(ir, ir->context->options.jit_library)),
        INTEGER(CufBitcode, digest[0], (int64_t)digest),
        INTEGER(CufBitcode, digest[1], (int64_t)(digest >> 64U)),
    };
    return add_constant(ir, RECORD(ir, CufBitcode, fields), RECORD_ALIGNMENT);
}

static void define_exports(const Ir *ir, const Program *program) {
    VEC_EACH (procedure, program->exported)
        LLVMSetLinkage(add_data(ir, linkage_image_of(ir->context, *procedure), records_image(ir),
                                sizeof(void *)),
                       LLVMExternalLinkage);
}

static void define_adapters(const Ir *ir, const Image *image) {
    for (int i = 0; image->adapters && i < image->device->imports.count; i++) {
        if (!image->adapters[i])
            continue;
        const char *label = image->device->imports.items[i]->symbol->binding_label;
        LLVMValueRef cuda_c = declare_image_holder(ir, "cuf_cuda_c_image");
        Field fields[] = {
            INTEGER(CufImage, abi_version, CUF_ABI_VERSION),
            POINTER(CufImage, source_path, add_text(ir, label)),
            POINTER(CufImage, ptx, add_text(ir, image->adapters[i])),
            INTEGER(CufImage, import_count, 1),
            POINTER(CufImage, imports, add_array(ir, &cuda_c, 1)),
        };
        LLVMValueRef adapter = add_data(ir, "", RECORD(ir, CufImage, fields), RECORD_ALIGNMENT);
        const char *name = arena_format(&ir->context->arena, LINKAGE_ADAPTER_PREFIX "%s", label);
        LLVMSetLinkage(add_data(ir, name, adapter, sizeof(void *)), LLVMWeakAnyLinkage);
    }
}

static LLVMValueRef declare_writer(const Ir *ir) {
    return LLVMAddFunction(ir->module, "cuf_write",
                           LLVMFunctionType(LLVMVoidTypeInContext(ir->llvm), NULL, 0, true));
}

// Through the C API, llvm.global_ctors becomes the old .ctors section, which some linkers ignore.
static void call_from_section(const Ir *ir, const char *section, const char *runtime_function,
                              LLVMValueRef argument) {
    const char *name = arena_format(&ir->context->arena, "%s.caller", runtime_function);
    LLVMValueRef caller = target_begin_function(ir, name, NULL, 0);
    LLVMSetLinkage(caller, LLVMInternalLinkage);
    ir_call_named(ir, runtime_function, LLVMVoidTypeInContext(ir->llvm), &argument, 1);
    LLVMBuildRetVoid(ir->builder);
    LLVMValueRef entry = add_data(ir, "", caller, sizeof(void *));
    LLVMSetLinkage(entry, LLVMPrivateLinkage);
    LLVMSetSection(entry, section);
}

bool records_define(const Ir *ir, const Image *image) {
    bool defined = true;
    VEC_EACH (variable, image->program->static_variables)
        defined &= define_variable(ir, *variable);

    const DeviceIr *device = image->device;
    if (device->module_table)
        defined &= define_variable(ir, device->module_table);
    define_exports(ir, image->program);
    define_adapters(ir, image);
    int kernel_count = device->kernels.count;
    LLVMValueRef *kernels = ARENA_ARRAY(&ir->context->arena, LLVMValueRef, 2 * kernel_count);
    for (int i = 0; i < device->kernels.count; i++)
        kernels[i] = define_launcher(ir, image, i);
    for (int i = 0; i < device->kernels.count; i++)
        if (image->ptx.entries[i].coarse)
            kernels[kernel_count++] =
                LLVMGetNamedGlobal(ir->module, record_name(ir, image->ptx.entries[i].coarse));
    int machine_code_count;
    LLVMValueRef machine_codes = add_machine_codes(ir, &image->assembly, &machine_code_count);
    bool polls = image->assembly.ptx && strstr(image->assembly.ptx, CUF_POLL_MARK);

    Field fields[] = {
        INTEGER(CufImage, abi_version, CUF_ABI_VERSION),
        INTEGER(CufImage, reads_last_error, image->program->reads_last_error),
        POINTER(CufImage, source_path, add_text(ir, image->source_path)),
        POINTER(CufImage, ptx, add_text(ir, image->assembly.ptx)),
        POINTER(CufImage, kernels, add_array(ir, kernels, kernel_count)),
        INTEGER(CufImage, kernel_count, kernel_count),
        INTEGER(CufImage, constant_count, constant_use_count(image)),
        POINTER(CufImage, constants, add_constant_uses(ir, image)),
        INTEGER(CufImage, shared_bytes, image->cpu_shared_bytes),
        POINTER(CufImage, writer, device->writes ? declare_writer(ir) : NULL),
        INTEGER(CufImage, grows_stack, device->grows_stack),
        INTEGER(CufImage, import_count, device->imports.count),
        POINTER(CufImage, imports, add_imports(ir, device)),
        POINTER(CufImage, module_table,
                device->module_table ? records_variable(ir, device->module_table) : NULL),
        POINTER(CufImage, module_data, add_parameters(ir, &device->module_data, (Footprint){0})),
        INTEGER(CufImage, module_data_count, device->module_data.parameters.count),
        INTEGER(CufImage, flags,
                CUF_IMAGE_AWAITS_ROOM | CUF_IMAGE_RAISES_TARGET | (polls ? CUF_IMAGE_POLLS : 0) |
                    (image->program->shares_memory ? CUF_IMAGE_SHARES_MEMORY : 0)),
        POINTER(CufImage, machine_codes, machine_codes),
        INTEGER(CufImage, machine_code_count, machine_code_count),
        POINTER(CufImage, bitcode, add_bitcode(ir, &image->ptx)),
    };
    LLVMValueRef global = define_record(ir, records_image(ir), RECORD(ir, CufImage, fields));
    call_from_section(ir, ".init_array", "cuf_register_image", global);
    VEC_EACH (variable, image->program->exposed_constants)
        call_from_section(ir, ".init_array", "cuf_expose_constant",
                          records_variable(ir, *variable));
    VEC_EACH (name, image->program->data_receivers)
        call_from_section(
            ir, ".init_array", "cuf_note_receiver",
            adapters_declare_marker(
                ir, arena_format(&ir->context->arena, LINKAGE_RECEIVER_PREFIX "%s", *name)));
    call_from_section(ir, ".fini_array", "cuf_unregister_image", global);
    return defined;
}
