// Gives the device IR its GPU meaning: special registers, shared and constant variables, and an
// entry for each variant of each kernel.
#include "codegen/nest/loop_kernel.h"
#include "codegen/ptx/ptx_parts.h"
#include "codegen/ptx/specialize/bitcode.h"

#include "codegen/target/aliasing/components.h"
#include "codegen/target/arithmetic/arithmetic.h"
#include "codegen/target/fallbacks.h"
#include "codegen/target/votes.h"
#include "codegen/target/waits.h"
#include "frontend/ast/linkage.h"
#include "frontend/support/diagnostics.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum {
    VECTOR_BYTES = 16, // the widest load
    MOST_STATIC_SHARED_BYTES = 48 * 1024,
    MOST_CONSTANT_BYTES = 64 * 1024,
};

static unsigned attribute_kind(const char *name) {
    return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

// Gives a visible symbol a name that is valid in PTX and not taken, and returns that name.
static const char *name_symbol(const Ir *ir, LLVMValueRef symbol, const char *wanted) {
    Arena *arena = &ir->context->arena;
    char *name = arena_format(arena, "%s", wanted);
    for (char *c = name; *c; c++)
        if (!isalnum((unsigned char)*c))
            *c = '_';
    for (LLVMValueRef holder; (holder = LLVMGetNamedFunction(ir->module, name)) ||
                              (holder = LLVMGetNamedGlobal(ir->module, name));) {
        char *longer = arena_format(arena, "%s$", name);
        if (LLVMGetLinkage(holder) == LLVMExternalLinkage ||
            LLVMGetLinkage(holder) == LLVMWeakAnyLinkage)
            name = longer;
        else
            LLVMSetValueName2(holder, longer, strlen(longer));
    }
    LLVMSetValueName2(symbol, name, strlen(name));
    return name;
}

// ---- The abstract functions ----

static LLVMValueRef expand_index(const Ir *ir, LLVMValueRef call, const void *unused) {
    (void)unused;
    IndexWord word = target_index_word(call);
    LLVMValueRef index = ptx_read_index(ir, word.number);
    LLVMAddCallSiteAttribute(index, LLVMAttributeReturnIndex,
                             LLVMCreateConstantRangeAttribute(ir->llvm, attribute_kind("range"), 32,
                                                              &(uint64_t){word.first},
                                                              &(uint64_t){word.end}));
    return index;
}

static LLVMValueRef expand_address_bits(const Ir *ir, LLVMValueRef call, const void *unused) {
    (void)unused;
    return LLVMBuildPtrToInt(ir->builder, LLVMGetOperand(call, 0), LLVMTypeOf(call), "");
}

static LLVMValueRef expand_to_global(const Ir *ir, LLVMValueRef call, const void *global) {
    (void)ir;
    (void)call;
    return (LLVMValueRef)global;
}

static LLVMValueRef expand_dynamic_bytes(const Ir *ir, LLVMValueRef call, const void *unused) {
    (void)unused;
    return ir_call_named(ir, "llvm.nvvm.read.ptx.sreg.dynamic_smem_size", LLVMTypeOf(call), NULL,
                         0);
}

static LLVMValueRef add_storage(const Ir *ir, const Storage *storage, unsigned space) {
    // PTX would take an array of no bytes for one that is defined elsewhere.
    LLVMTypeRef type = target_bytes_type(ir, storage->size ? storage->size : 1);
    LLVMValueRef global = LLVMAddGlobalInAddressSpace(ir->module, type, "", space);
    LLVMSetAlignment(global, storage->size >= VECTOR_BYTES ? VECTOR_BYTES
                             : storage->size >= 8          ? 8
                                                           : storage->alignment);
    target_expand_calls(ir, storage->accessor, expand_to_global, global);
    return global;
}

static void define_shared(const Ir *ir, const DeviceIr *device) {
    VEC_EACH (shared, device->shared) {
        LLVMValueRef global = add_storage(ir, shared, SPACE_SHARED);
        LLVMSetInitializer(global, LLVMGetUndef(LLVMGlobalGetValueType(global)));
        LLVMSetLinkage(global, LLVMInternalLinkage);
        const char *name = arena_format(&ir->context->arena, "shared_%s", shared->symbol->name);
        LLVMSetValueName2(global, name, strlen(name));
    }
    LLVMValueRef dynamic = LLVMAddGlobalInAddressSpace(ir->module, target_bytes_type(ir, 0),
                                                       "cuf_dynamic_shared", SPACE_SHARED);
    LLVMSetAlignment(dynamic, VECTOR_BYTES);
    target_expand_calls(ir, "cuf.dynamic_shared", expand_to_global, dynamic);
    target_expand_calls(ir, "cuf.dynamic_shared_bytes", expand_dynamic_bytes, NULL);
}

static const char *define_constant(const Ir *ir, const Storage *constant, bool is_linked) {
    LLVMValueRef global = add_storage(ir, constant, SPACE_CONSTANT);
    LLVMSetInitializer(global, LLVMConstNull(LLVMGlobalGetValueType(global)));
    LLVMSetExternallyInitialized(global, true);
    if (is_linked)
        LLVMSetLinkage(global,
                       LLVMWeakAnyLinkage); // one for all the modules that are linked together
    return name_symbol(ir, global, linkage_variable_record(ir->context, constant->symbol));
}

// Past these, the driver would refuse the whole module when the program runs.
static bool check_limits(Context *context, const DeviceIr *device) {
    VEC_EACH (kernel, device->kernels) {
        if (kernel->static_shared_bytes <= MOST_STATIC_SHARED_BYTES)
            continue;
        const Symbol *symbol = kernel->procedure->symbol;
        diag_error(context, symbol->location,
                   "kernel '%s' has %d bytes of static shared memory, and the limit is %d",
                   symbol->name, kernel->static_shared_bytes, MOST_STATIC_SHARED_BYTES);
        diag_note(context, NOWHERE, "a shared array of assumed size can be larger");
        return false;
    }
    int64_t constant_bytes = 0;
    VEC_EACH (constant, device->constants) {
        constant_bytes += constant->size;
        if (constant_bytes <= MOST_CONSTANT_BYTES)
            continue;
        diag_error(context, constant->symbol->location,
                   "with '%s', this file's device code reads %" PRId64
                   " bytes of constant data, and the limit is %d",
                   constant->symbol->name, constant_bytes, MOST_CONSTANT_BYTES);
        diag_note(context, NOWHERE, "declare it 'device' instead");
        return false;
    }
    return true;
}

// ---- Entries ----

typedef struct EntryParameter {
    LLVMTypeRef type;
    const Slot *slot; // NULL for padding
    int bytes;        // not 0 for one that is passed as an array of bytes
} EntryParameter;

typedef struct Entry {
    const DeviceKernel *kernel;
    int variant;
    LLVMValueRef function;
    VEC(EntryParameter) parameters;
} Entry;

// PTX aligns each parameter naturally, so only a wider gap needs filling.
static void pad(const Ir *ir, Entry *entry, int end, int offset, int alignment) {
    if (offset - end >= alignment)
        VEC_PUSH(&ir->context->arena, &entry->parameters,
                 (EntryParameter){.type = target_pointer_type(ir), .bytes = offset - end});
}

static void lay_out_parameters(const Ir *ir, Entry *entry, LLVMValueRef body) {
    LLVMTargetDataRef layout = LLVMGetModuleDataLayout(ir->module);
    int end = 0, index = 1;
    VEC_EACH (slot, entry->kernel->slots) {
        LLVMTypeRef type = LLVMTypeOf(LLVMGetParam(body, index++));
        int bytes = slot->aggregate_bytes;
        pad(ir, entry, end, slot->offset,
            bytes ? slot->alignment : (int)LLVMABIAlignmentOfType(layout, type));
        VEC_PUSH(&ir->context->arena, &entry->parameters, (EntryParameter){type, slot, bytes});
        end = slot->offset + (bytes ? bytes : (int)LLVMABISizeOfType(layout, type));
    }
    pad(ir, entry, end, entry->kernel->parameter_bytes, 1);
}

static void pass_as_bytes(const Ir *ir, LLVMValueRef function, int index,
                          const EntryParameter *parameter) {
    LLVMAddAttributeAtIndex(function, index + 1,
                            LLVMCreateTypeAttribute(ir->llvm, attribute_kind("byval"),
                                                    target_bytes_type(ir, parameter->bytes)));
    LLVMSetParamAlignment(LLVMGetParam(function, index),
                          parameter->slot ? parameter->slot->alignment : 1);
    if (!parameter->slot)
        LLVMAddAttributeAtIndex(
            function, index + 1,
            LLVMCreateStringAttribute(ir->llvm, PTX_PADDING, strlen(PTX_PADDING), "", 0));
}

static void add_launch_bounds(const Ir *ir, LLVMValueRef function, const Procedure *procedure) {
    static const char *const keys[] = {"nvvm.maxntid", "nvvm.minctasm"};
    for (int i = 0; i < COUNT_OF(keys); i++)
        if (procedure->launch_bounds[i])
            target_add_string_attribute(
                ir, function, keys[i],
                arena_format(&ir->context->arena, "%d", procedure->launch_bounds[i]));
    int registers = ir->context->options.register_limit;
    if (registers && !procedure->launch_bounds[0]) // as in nvcc, the kernel's own bounds win
        target_add_string_attribute(ir, function, "nvvm.maxnreg",
                                    arena_format(&ir->context->arena, "%d", registers));
}

static void add_cluster_dims(const Ir *ir, LLVMValueRef function, const int *extents) {
    if (extents[0])
        target_add_string_attribute(
            ir, function, "nvvm.cluster_dim",
            arena_format(&ir->context->arena, "%d,%d,%d", extents[0], extents[1], extents[2]));
}

static Entry add_entry(const Ir *ir, const DeviceKernel *kernel, LLVMValueRef body) {
    Arena *arena = &ir->context->arena;
    Entry entry = {.kernel = kernel};
    lay_out_parameters(ir, &entry, body);
    int count = entry.parameters.count;
    LLVMTypeRef *types = ARENA_ARRAY(arena, LLVMTypeRef, count);
    for (int i = 0; i < count; i++)
        types[i] = entry.parameters.items[i].type;
    entry.function = target_begin_function(ir, "", types, count);
    LLVMSetFunctionCallConv(entry.function, LLVMPTXKernelCallConv);
    target_add_string_attribute(ir, entry.function, STARTS_THREADS, "");
    add_launch_bounds(ir, entry.function, kernel->procedure);
    add_cluster_dims(ir, entry.function, kernel->procedure->cluster_dims);

    LLVMValueRef *arguments = ARENA_ARRAY(arena, LLVMValueRef, 1 + count);
    int argument_count = 0;
    arguments[argument_count++] = LLVMConstNull(target_pointer_type(ir)); // `thread`
    for (int i = 0; i < count; i++) {
        const EntryParameter *parameter = &entry.parameters.items[i];
        if (parameter->bytes)
            pass_as_bytes(ir, entry.function, i, parameter);
        if (parameter->slot)
            arguments[argument_count++] = LLVMGetParam(entry.function, i);
    }
    target_call(ir, body, arguments, argument_count);
    LLVMBuildRetVoid(ir->builder);
    return entry;
}

typedef VEC(Entry) EntryList;

static EntryNames add_entries(const Ir *ir, const DeviceKernel *kernel, EntryList *entries) {
    Arena *arena = &ir->context->arena;
    LLVMValueRef bodies[CUF_VARIANT_COUNT]; // naming an entry may rename them
    for (int variant = 0; variant < CUF_VARIANT_COUNT; variant++)
        bodies[variant] = LLVMGetNamedFunction(ir->module, kernel->bodies[variant]);
    EntryNames names = {0};
    for (int variant = 0; variant < CUF_VARIANT_COUNT; variant++) {
        if (target_variant_is_repeat(kernel, variant)) {
            names.variants[variant] = names.variants[CUF_VARIANT_USUAL];
            continue;
        }
        Entry entry = add_entry(ir, kernel, bodies[variant]);
        entry.variant = variant;
        VEC_PUSH(arena, entries, entry);
        names.variants[variant] = name_symbol(
            ir, entry.function,
            arena_format(arena, "%s%s", linkage_procedure(ir->context, kernel->procedure),
                         variant == CUF_VARIANT_GENERAL ? "general" : ""));
    }
    return names;
}

// With `readonly`, which LLVM infers, this is also what turns loads into ld.global.nc.
static void add_noalias(const Ir *ir, const Entry *entry) {
    const Slot **slots = ARENA_ARRAY(&ir->context->arena, const Slot *, entry->parameters.count);
    for (int i = 0; i < entry->parameters.count; i++) {
        const Slot *slot = slots[i] = entry->parameters.items[i].slot;
        if (slot && target_slot_is_noalias(entry->kernel, entry->variant, slot, entry->function, i))
            ir_add_attribute(entry->function, i + 1, "noalias");
        if (slot)
            ptx_mark_structure(ir, entry->kernel, slot, entry->function, i);
    }
    waits_allow_aliases(ir, entry->function);
    if (entry->variant == CUF_VARIANT_USUAL)
        components_describe(ir, entry->kernel, entry->function, slots);
}

// ---- The whole module ----

static const char loads_early[] = "cuf.loads_early";

// Such a kernel has registers to spare.
static bool has_small_body(const LoopKernel *kernel) {
    return kernel && kernel->schedules[ON_GPU].least_grouped;
}

bool ptx_optimize(const Ir *ir, PtxLevel level) {
    LLVMTargetMachineRef machine = ptx_select(ir, level);
    if (!machine)
        return false;
    bool optimized = fallbacks_optimize(ir, machine, true);
    LLVMDisposeTargetMachine(machine);
    if (!optimized)
        return false;
    target_expand_calls(ir, "cuf.address_bits", expand_address_bits, NULL);
    ptx_unwrap_approximations(ir);
    EACH_FUNCTION(function, ir->module) {
        if (pass_is_on(&ir->context->options, "updates"))
            ptx_load_before_stores(ir, function);
        if (pass_is_on(&ir->context->options, "divisions"))
            ptx_divide_before_loads(ir, function);
        if (pass_is_on(&ir->context->options, "components"))
            ptx_load_fields_first(ir, function);
        if (LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, loads_early,
                                          sizeof loads_early - 1))
            ptx_load_early(ir, function);
    }
    return true;
}

static bool prepare(const Ir *ir, LLVMTargetMachineRef machine, const DeviceIr *device,
                    PtxModule *ptx) {
    Arena *arena = &ir->context->arena;
    EntryList entries = {0};
    ptx->entries = ARENA_ARRAY(arena, EntryNames, device->kernels.count);
    for (int i = 0; i < device->kernels.count; i++)
        ptx->entries[i] = add_entries(ir, &device->kernels.items[i], &entries);

    target_drop_cpu_checks(ir);
    ptx_use_own_instructions(ir);
    target_expand_calls(ir, "cuf.index", expand_index, NULL);
    define_shared(ir, device);
    ptx_define_services(ir);
    ptx->constants = ARENA_ARRAY(arena, const char *, device->constants.count);
    for (int i = 0; i < device->constants.count; i++)
        ptx->constants[i] = define_constant(ir, &device->constants.items[i],
                                            device->imports.count || device->has_exports);
    if (!ptx_link_operations(ir, &ptx->level))
        return false;

    // Any procedure may hold a barrier. LLVM takes this off those that it finds do not.
    EACH_FUNCTION(function, ir->module)
    if (!LLVMGetIntrinsicID(function) &&
        !target_has_attribute(function, LLVMAttributeFunctionIndex, "nosync"))
        ir_add_attribute(function, LLVMAttributeFunctionIndex, "convergent");
    if (!target_inline(ir, machine, true))
        return false;
    EACH_FUNCTION(function, ir->module)
    waits_make_polls_volatile(ir, function);
    VEC_EACH (entry, entries) {
        add_noalias(ir, entry);
        const LoopKernel *loop = entry->kernel->procedure->loop;
        if (loop && loop->nest->scans)
            target_add_string_attribute(ir, entry->function, PTX_WAITS_FOR_ITSELF, "");
    }
    components_finish(ir);
    if (!votes_give_masks(ir, machine, true))
        return false;
    EACH_FUNCTION(function, ir->module)
    ptx_make_waits_yield(ir, function);
    ptx_approximate(ir);
    sincos_expand(ir);
    if (!ptx_link_libdevice(ir, device, ptx))
        return false;
    ptx_flush_to_zero(ir);
    ptx_wrap_approximations(ir);
    const Options *options = &ir->context->options;
    if (options->keeps_bitcode && options->optimization && entries.count)
        TIMED(ir->context, "bitcode", (ptx_keep_bitcode(ir, device, ptx), true));
    VEC_EACH (entry, entries)
        if (entry->variant == CUF_VARIANT_GENERAL && fallback_suits(ir, entry->kernel))
            fallback_mark(ir, entry->function);
        else if (has_small_body(entry->kernel->procedure->loop))
            target_add_string_attribute(ir, entry->function, loads_early, "");
    return true;
}

bool ptx_prepare(const Ir *ir, const DeviceIr *device, PtxModule *ptx) {
    *ptx = (PtxModule){.footprints = ptx_new_footprints(&ir->context->arena, device)};
    if (!check_limits(ir->context, device) || !ptx_level_start(ir->context, device, &ptx->level))
        return false;
    LLVMTargetMachineRef machine = ptx_select(ir, ptx->level);
    if (!machine)
        return false;
    bool prepared = prepare(ir, machine, device, ptx);
    LLVMDisposeTargetMachine(machine);
    return prepared;
}

bool ptx_finish(const Ir *ir, const DeviceIr *device, PtxModule *ptx) {
    if (!ptx_optimize(ir, ptx->level))
        return false;
    TIMED(ir->context, "overlap", (ptx_find_footprints(ir, device, ptx), true));
    ptx_run_last_passes(ir, device, ptx);
    ptx_finish_services(ir, device, ptx);
    return ptx_level_finish(ir, &ptx->level);
}

bool ptx_lower(const Ir *ir, const DeviceIr *device, PtxModule *ptx) {
    return ptx_prepare(ir, device, ptx) && ptx_finish(ir, device, ptx);
}

bool ptx_emit(const Ir *ir, const PtxModule *ptx, Buffer *text) {
    LLVMTargetMachineRef machine = ptx_select(ir, ptx->level);
    if (!machine)
        return false;
    LocationList marked = {0};
    ptx_mark_inlined_lines(ir, &marked);
    Buffer plain = {.arena = &ir->context->arena};
    bool emitted = backend_emit(ir, machine, LLVMAssemblyFile, marked.count ? &plain : text);
    if (emitted && marked.count)
        ptx_write_inlined_lines(ir, marked, buffer_text(&plain), text);
    LLVMDisposeTargetMachine(machine);
    return emitted;
}
