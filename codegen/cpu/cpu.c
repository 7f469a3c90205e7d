// Each variant of a kernel becomes two functions. The CufCpuEntry unpacks the parameter bytes and
// calls the runner, whose own parameters carry the aliasing facts across all the threads it runs.
#include "codegen/cpu/cpu.h"

#include "codegen/target/aliasing/components.h"
#include "codegen/target/fallbacks.h"
#include "codegen/target/votes.h"
#include "codegen/target/waits.h"
#include "frontend/ast/linkage.h"

#include <string.h>

enum { SHARED_ALIGNMENT = 16 };

LLVMTargetMachineRef cpu_select_level(const Ir *ir, int optimization) {
    char *triple = LLVMGetDefaultTargetTriple();
    const char *baseline = strstr(triple, "x86_64") == triple ? "x86-64" : "";
    LLVMTargetMachineRef machine = backend_select(ir, triple, baseline, "", optimization);
    LLVMDisposeMessage(triple);
    return machine;
}

LLVMTargetMachineRef cpu_select(const Ir *ir) {
    return cpu_select_level(ir, ir->context->options.optimization);
}

static LLVMValueRef add_bytes(const Ir *ir, LLVMValueRef base, LLVMValueRef bytes) {
    return LLVMBuildInBoundsGEP2(ir->builder, LLVMInt8TypeInContext(ir->llvm), base, &bytes, 1, "");
}

static LLVMValueRef at_offset(const Ir *ir, LLVMValueRef base, size_t offset) {
    return add_bytes(ir, base, target_int64(ir, (int64_t)offset));
}

static LLVMValueRef load_at(const Ir *ir, LLVMTypeRef type, LLVMValueRef base, size_t offset) {
    return LLVMBuildLoad2(ir->builder, type, at_offset(ir, base, offset), "");
}

static LLVMValueRef with_metadata(const Ir *ir, LLVMValueRef load, const char *kind,
                                  LLVMValueRef *operands, unsigned count) {
    LLVMSetMetadata(load, ir_metadata_kind(ir->llvm, kind),
                    LLVMMDNodeInContext(ir->llvm, operands, count));
    return load;
}

// The runtime sets a record's fields before a launch, and leaves them alone during it.
static LLVMValueRef load_from_record(const Ir *ir, LLVMTypeRef type, LLVMValueRef record,
                                     size_t offset) {
    return with_metadata(ir, load_at(ir, type, record, offset), "invariant.load", NULL, 0);
}

// ---- The abstract functions ----

// One that lasts until kernels have been split.
static LLVMValueRef call_marker(const Ir *ir, const char *name, LLVMTypeRef type,
                                LLVMValueRef *arguments, int count) {
    LLVMValueRef call = ir_call_named(ir, name, type, arguments, count);
    ir_mark_pure(LLVMGetCalledValue(call));
    return call;
}

static LLVMValueRef expand_index(const Ir *ir, LLVMValueRef call, const void *unused) {
    (void)unused;
    IndexWord word = target_index_word(call);
    LLVMValueRef index = load_at(ir, LLVMTypeOf(call), LLVMGetOperand(call, 0),
                                 offsetof(CufThread, thread_index) + word.number * sizeof(int32_t));
    LLVMValueRef range[] = {target_int32(ir, word.first), target_int32(ir, (int32_t)word.end)};
    return with_metadata(ir, index, "range", range, COUNT_OF(range));
}

static LLVMValueRef expand_dynamic_shared(const Ir *ir, LLVMValueRef call, const void *unused) {
    (void)unused;
    return load_at(ir, LLVMTypeOf(call), LLVMGetOperand(call, 0),
                   offsetof(CufThread, dynamic_shared));
}

static LLVMValueRef expand_dynamic_bytes(const Ir *ir, LLVMValueRef call, const void *unused) {
    (void)unused;
    return load_at(ir, LLVMTypeOf(call), LLVMGetOperand(call, 0),
                   offsetof(CufThread, dynamic_shared_bytes));
}

static LLVMValueRef expand_shared(const Ir *ir, LLVMValueRef call, const void *offset) {
    LLVMValueRef all =
        load_at(ir, LLVMTypeOf(call), LLVMGetOperand(call, 0), offsetof(CufThread, static_shared));
    LLVMValueRef base = load_from_record(ir, LLVMInt64TypeInContext(ir->llvm), records_image(ir),
                                         offsetof(CufImage, shared_base));
    LLVMValueRef arguments[] = {add_bytes(ir, all, base),
                                target_int64(ir, *(const int64_t *)offset)};
    return call_marker(ir, CPU_SHARED_VARIABLE, LLVMTypeOf(call), arguments, COUNT_OF(arguments));
}

static LLVMValueRef expand_shared_variable(const Ir *ir, LLVMValueRef call, const void *unused) {
    (void)unused;
    return add_bytes(ir, LLVMGetOperand(call, 0), LLVMGetOperand(call, 1));
}

static LLVMValueRef expand_constant(const Ir *ir, LLVMValueRef call, const void *symbol) {
    LLVMValueRef device = load_at(ir, LLVMInt32TypeInContext(ir->llvm), LLVMGetOperand(call, 0),
                                  offsetof(CufThread, device));
    LLVMValueRef shifted_record = LLVMBuildInBoundsGEP2(
        ir->builder, target_pointer_type(ir), records_variable(ir, symbol), &device, 1, "");
    return load_from_record(ir, LLVMTypeOf(call), shifted_record, offsetof(CufVariable, addresses));
}

static void expand_abstract_functions(const Ir *ir, Image *image) {
    cpu_bar_host_memory(ir);
    target_expand_calls(ir, "cuf.index", expand_index, NULL);
    target_expand_calls(ir, "cuf.dynamic_shared", expand_dynamic_shared, NULL);
    target_expand_calls(ir, "cuf.dynamic_shared_bytes", expand_dynamic_bytes, NULL);
    VEC_EACH (constant, image->device->constants)
        target_expand_calls(ir, constant->accessor, expand_constant, constant->symbol);
    VEC_EACH (shared, image->device->shared) {
        target_expand_calls(ir, shared->accessor, expand_shared, &image->cpu_shared_bytes);
        image->cpu_shared_bytes += (shared->size + SHARED_ALIGNMENT - 1) & -SHARED_ALIGNMENT;
    }
}

// ---- Runners and entries ----

static LLVMValueRef own_index(const Ir *ir, int axis) {
    return call_marker(ir, CPU_OWN_INDEX, LLVMInt32TypeInContext(ir->llvm),
                       (LLVMValueRef[]){target_int32(ir, axis)}, 1);
}

static size_t index_offset(int64_t axis) {
    return offsetof(CufThread, thread_index) + (axis * sizeof(int32_t));
}

static LLVMValueRef expand_own_index(const Ir *ir, LLVMValueRef call, const void *unused) {
    (void)unused;
    LLVMValueRef runner = LLVMGetBasicBlockParent(LLVMGetInstructionParent(call));
    return load_at(ir, LLVMTypeOf(call), LLVMGetParam(runner, 0),
                   index_offset(LLVMConstIntGetSExtValue(LLVMGetOperand(call, 0))));
}

static LLVMValueRef add_local(const Ir *ir, int64_t size, int alignment) {
    LLVMValueRef local = LLVMBuildAlloca(ir->builder, target_bytes_type(ir, size), "");
    LLVMSetAlignment(local, alignment);
    return local;
}

static void fill_local(const Ir *ir, LLVMValueRef local, LLVMValueRef source) {
    int64_t size = (int64_t)LLVMGetArrayLength2(LLVMGetAllocatedType(local));
    LLVMBuildMemCpy(ir->builder, local, LLVMGetAlignment(local), source, 1, target_int64(ir, size));
}

// The body will use these very values once it is inlined.
static RowLoop fix_row_words(const Ir *ir, LLVMValueRef thread, int axis) {
    static const size_t offsets[] = {offsetof(CufThread, block_index),
                                     offsetof(CufThread, block_size),
                                     offsetof(CufThread, grid_size)};
    static const int32_t ranges[][2] = {{0, INT32_MAX}, {1, CPU_MOST_THREADS + 1}, {1, INT32_MIN}};
    LLVMValueRef given = LLVMGetParam(LLVMGetBasicBlockParent(LLVMGetInstructionParent(thread)), 0);
    LLVMValueRef words[COUNT_OF(offsets)];
    for (int i = 0; i < COUNT_OF(offsets); i++) {
        size_t offset = offsets[i] + (axis * sizeof(int32_t));
        LLVMValueRef range[] = {target_int32(ir, ranges[i][0]), target_int32(ir, ranges[i][1])};
        words[i] = with_metadata(ir, load_at(ir, LLVMTypeOf(range[0]), given, offset), "range",
                                 range, COUNT_OF(range));
        LLVMBuildStore(ir->builder, words[i], at_offset(ir, thread, offset));
    }
    return (RowLoop){.block_index = words[0], .block_size = words[1], .grid_size = words[2]};
}

static bool may_spin(const DeviceKernel *kernel) {
    return kernel->polls || procedure_may_spin(kernel->procedure);
}

static bool threads_take_turns(const Ir *ir, const DeviceKernel *kernel) {
    if (kernel->procedure->loop && cpu_takes_gpu_schedules(&ir->context->options))
        return true;
    return kernel->polls || procedure_takes_turns(kernel->procedure);
}

// A loop kernel has its own loops, in a block of one thread.
static bool has_row_loop(const Ir *ir, const Procedure *kernel) {
    return !ir->context->options.check_races && ir->context->options.optimization >= 2 &&
           !kernel->loop && !procedure_takes_turns(kernel);
}

// It has the body's parameters. Each thread gets its own copy of the aggregates, as on the GPU.
static LLVMValueRef add_runner(const Ir *ir, const DeviceKernel *kernel, int variant) {
    Arena *arena = &ir->context->arena;
    LLVMValueRef body = LLVMGetNamedFunction(ir->module, kernel->bodies[variant]);
    int count = 1 + kernel->slots.count;
    LLVMTypeRef *types = ARENA_ARRAY(arena, LLVMTypeRef, count);
    LLVMGetParamTypes(LLVMGlobalGetValueType(body), types);
    const char *name =
        arena_format(arena, "%s.run%s", linkage_procedure(ir->context, kernel->procedure),
                     variant == CUF_VARIANT_USUAL ? "" : "_general");
    LLVMValueRef runner = target_begin_function(ir, name, types, count);
    ir_add_attribute(runner, LLVMAttributeFunctionIndex, "noinline");
    target_add_string_attribute(ir, runner, STARTS_THREADS, "");

    LLVMValueRef *arguments = ARENA_ARRAY(arena, LLVMValueRef, count);
    LLVMValueRef thread = arguments[0] = add_local(ir, sizeof(CufThread), _Alignof(CufThread));
    for (int i = 1; i < count; i++) {
        const Slot *slot = &kernel->slots.items[i - 1];
        arguments[i] = slot->aggregate_bytes ? add_local(ir, slot->aggregate_bytes, slot->alignment)
                                             : LLVMGetParam(runner, i);
    }
    fill_local(ir, thread, LLVMGetParam(runner, 0));

    bool takes_turns = threads_take_turns(ir, kernel);
    ThreadLoops loops = {0};
    if (!takes_turns) {
        RowLoop rows[] = {fix_row_words(ir, thread, 0), fix_row_words(ir, thread, 1)};
        cpu_load_block_size(ir, thread, loops.sizes);
        // A loop kernel's block is one thread. If LLVM knows, it does not copy the body to
        // unswitch these loops.
        for (int axis = 0; axis < CPU_AXES && kernel->procedure->loop; axis++)
            loops.sizes[axis] = target_int32(ir, 1);
        loops = cpu_open_thread_loops(ir, loops.sizes);
        for (int axis = 1; axis >= 0 && has_row_loop(ir, kernel->procedure); axis--) {
            rows[axis].index = loops.indices[axis];
            cpu_anchor_row_loop(ir, rows[axis]);
        }
    }
    for (int axis = 0; axis < CPU_AXES; axis++)
        LLVMBuildStore(ir->builder, takes_turns ? own_index(ir, axis) : loops.indices[axis],
                       at_offset(ir, thread, index_offset(axis)));
    for (int i = 1; i < count; i++)
        if (kernel->slots.items[i - 1].aggregate_bytes)
            fill_local(ir, arguments[i], LLVMGetParam(runner, i));
    if (ir->context->options.check_races)
        ir_call_named(ir, "cuf_device_race_thread", LLVMVoidTypeInContext(ir->llvm), NULL, 0);
    target_call(ir, body, arguments, count);
    if (!takes_turns)
        cpu_close_thread_loops(ir, &loops);
    LLVMBuildRetVoid(ir->builder);
    return runner;
}

// Returns the entry's name.
static const char *add_entry(const Ir *ir, const DeviceKernel *kernel, int variant,
                             LLVMValueRef runner) {
    Arena *arena = &ir->context->arena;
    LLVMSetLinkage(runner, LLVMInternalLinkage);
    LLVMTypeRef types[] = {target_pointer_type(ir), target_pointer_type(ir)};
    const char *name =
        arena_format(arena, "%s.%s", linkage_launcher(ir->context, kernel->procedure),
                     variant == CUF_VARIANT_USUAL ? "entry" : "general_entry");
    LLVMValueRef entry = target_begin_function(ir, name, types, COUNT_OF(types));
    if (variant == CUF_VARIANT_GENERAL && fallback_suits(ir, kernel))
        fallback_mark(ir, runner);

    int count = 1 + kernel->slots.count;
    LLVMValueRef *arguments = ARENA_ARRAY(arena, LLVMValueRef, count);
    arguments[0] = LLVMGetParam(entry, 0);
    for (int i = 1; i < count; i++) {
        const Slot *slot = &kernel->slots.items[i - 1];
        arguments[i] = at_offset(ir, LLVMGetParam(entry, 1), slot->offset);
        if (!slot->aggregate_bytes)
            arguments[i] =
                LLVMBuildLoad2(ir->builder, LLVMTypeOf(LLVMGetParam(runner, i)), arguments[i], "");
        if (slot->aggregate_bytes || target_slot_is_noalias(kernel, variant, slot, runner, i))
            ir_add_attribute(runner, i + 1, "noalias");
    }
    if (may_spin(kernel))
        waits_allow_aliases(ir, runner);
    target_call(ir, runner, arguments, count);
    LLVMBuildRetVoid(ir->builder);
    return arena_format(arena, "%s", target_name_of(entry));
}

typedef LLVMValueRef Runners[CUF_VARIANT_COUNT];

static EntryNames add_entries(const Ir *ir, const DeviceKernel *kernel, const Runners runners) {
    const char *usual = add_entry(ir, kernel, CUF_VARIANT_USUAL, runners[CUF_VARIANT_USUAL]);
    const char *general = usual;
    if (runners[CUF_VARIANT_GENERAL]) {
        general = add_entry(ir, kernel, CUF_VARIANT_GENERAL, runners[CUF_VARIANT_GENERAL]);
        target_add_string_attribute(ir, LLVMGetNamedFunction(ir->module, usual), CPU_GENERAL_ENTRY,
                                    general);
    }
    return (EntryNames){.variants = {[CUF_VARIANT_USUAL] = usual, [CUF_VARIANT_GENERAL] = general}};
}

// A kernel's variants share its flags, so fibers run both or neither.
static bool split_kernel(const Ir *ir, LLVMTargetMachineRef machine, const DeviceKernel *kernel,
                         const Runners runners) {
    const Options *options = &ir->context->options;
    return kernel->procedure->facts.synchronizes && !may_spin(kernel) && options->optimization &&
           !options->keeps_fibers && !options->check_races &&
           cpu_split_at_barriers(ir, machine, runners, CUF_VARIANT_COUNT);
}

// Returns whether its entries run on through consecutive blocks on this axis.
static bool shape_axis(const Ir *ir, LLVMTargetMachineRef machine, const DeviceKernel *kernel,
                       const Runners runners, int axis) {
    RowLoop loops[CUF_VARIANT_COUNT];
    int count = 0;
    bool runs_rows = !kernel->static_shared_bytes;
    for (int variant = 0; variant < CUF_VARIANT_COUNT; variant++) {
        if (!runners[variant])
            continue;
        bool found = cpu_take_row_loop(ir, machine, runners[variant], &loops[count]);
        runs_rows = runs_rows && found && cpu_ignores_blocks(ir, &loops[count]);
        count += found;
    }
    for (int i = 0; i < count; i++) {
        if (runs_rows)
            cpu_lengthen_row(ir, &loops[i], axis);
        if (axis == 0)
            cpu_bound_row(ir, &loops[i]);
    }
    LLVMSetCurrentDebugLocation2(ir->builder, NULL);
    return runs_rows;
}

static uint32_t shape_rows(const Ir *ir, LLVMTargetMachineRef machine, const DeviceKernel *kernel,
                           const Runners runners) {
    if (!has_row_loop(ir, kernel->procedure))
        return 0;
    uint32_t flags = shape_axis(ir, machine, kernel, runners, 1) ? CUF_KERNEL_RUNS_PLANES : 0;
    return flags | (shape_axis(ir, machine, kernel, runners, 0) ? CUF_KERNEL_RUNS_ROWS : 0);
}

// Its runner calls the body, and so runs no rows.
static void add_coarse_entry(const Ir *ir, LLVMTargetMachineRef machine, DeviceKernel kernel,
                             LLVMValueRef thread_function, EntryNames *names) {
    names->coarsening = cpu_coarsen(ir, machine, &kernel, thread_function);
    if (!names->coarsening.factor)
        return;
    Runners runners = {add_runner(ir, &kernel, CUF_VARIANT_USUAL)};
    shape_rows(ir, machine, &kernel, runners);
    names->coarse = add_entry(ir, &kernel, CUF_VARIANT_USUAL, runners[CUF_VARIANT_USUAL]);
}

// Any kernel may call a procedure that was not inlined.
static void add_turns(const Ir *ir, const DeviceIr *device, Runners *runners) {
    Map never_spins = {0};
    for (int k = 0; k < device->kernels.count; k++)
        for (int variant = 0; variant < CUF_VARIANT_COUNT; variant++)
            if (runners[k][variant] && !may_spin(&device->kernels.items[k]))
                map_put(&ir->context->arena, &never_spins, runners[k][variant], (void *)runners);
    EACH_FUNCTION(function, ir->module)
    if (!map_get(&never_spins, function))
        cpu_add_yields(ir, function);
    cpu_number_sites(ir);
}

static void describe_components(const Ir *ir, const DeviceKernel *kernel, LLVMValueRef runner) {
    const Slot **slots = ARENA_ARRAY(&ir->context->arena, const Slot *, 1 + kernel->slots.count);
    for (int i = 0; i < kernel->slots.count; i++)
        slots[1 + i] = &kernel->slots.items[i];
    components_describe(ir, kernel, runner, slots);
}

bool cpu_prepare(const Ir *ir, LLVMTargetMachineRef machine, Image *image) {
    Arena *arena = &ir->context->arena;
    const DeviceIr *device = image->device;
    expand_abstract_functions(ir, image);
    if (!cpu_find_polling_kernels(ir, machine, device))
        return false;

    Runners *runners = ARENA_ARRAY(arena, Runners, device->kernels.count);
    for (int k = 0; k < device->kernels.count; k++)
        for (int variant = 0; variant < CUF_VARIANT_COUNT; variant++)
            if (variant == CUF_VARIANT_USUAL || device->kernels.items[k].has_strides ||
                device->kernels.items[k].takes_views ||
                device->kernels.items[k].procedure->unjoined.count ||
                cpu_takes_gpu_schedules(&ir->context->options))
                runners[k][variant] = add_runner(ir, &device->kernels.items[k], variant);
    LLVMValueRef *threads = ARENA_ARRAY(arena, LLVMValueRef, device->kernels.count);
    for (int k = 0; k < device->kernels.count; k++)
        threads[k] = cpu_add_thread_function(ir, &device->kernels.items[k]);
    cpu_locate_waits(ir, true);
    cpu_check_races(ir, true);
    if (!target_inline(ir, machine, false))
        return false;
    EACH_FUNCTION(function, ir->module)
    waits_make_polls_volatile(ir, function);
    for (int k = 0; k < device->kernels.count; k++) {
        describe_components(ir, &device->kernels.items[k], runners[k][CUF_VARIANT_USUAL]);
        if (threads[k])
            describe_components(ir, &device->kernels.items[k], threads[k]);
    }
    components_finish(ir);
    if (!votes_give_masks(ir, machine, false))
        return false;
    uint32_t *flags = ARENA_ARRAY(arena, uint32_t, device->kernels.count);
    for (int k = 0; k < device->kernels.count; k++) {
        const DeviceKernel *kernel = &device->kernels.items[k];
        if (!threads_take_turns(ir, kernel))
            flags[k] = shape_rows(ir, machine, kernel, runners[k]);
        else if (!split_kernel(ir, machine, kernel, runners[k]))
            flags[k] = CUF_KERNEL_SYNCHRONIZES;
    }
    image->cpu_flags = flags;
    target_expand_calls(ir, CPU_OWN_INDEX, expand_own_index, NULL);
    add_turns(ir, device, runners);
    cpu_locate_waits(ir, false);
    cpu_check_races(ir, false);
    target_expand_calls(ir, CPU_SHARED_VARIABLE, expand_shared_variable, NULL);

    EntryNames *entries = ARENA_ARRAY(arena, EntryNames, device->kernels.count);
    for (int k = 0; k < device->kernels.count; k++) {
        entries[k] = add_entries(ir, &device->kernels.items[k], runners[k]);
        if (threads[k])
            add_coarse_entry(ir, machine, device->kernels.items[k], threads[k], &entries[k]);
    }
    image->cpu_entries = entries;

    // A large frame must not step over the guard page of a thread's small stack.
    EACH_FUNCTION(function, ir->module)
    if (!LLVMIsDeclaration(function))
        target_add_string_attribute(ir, function, "probe-stack", "inline-asm");
    return true;
}
