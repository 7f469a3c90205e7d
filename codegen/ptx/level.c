// Chooses the GPU architecture and the PTX version. Drivers compile PTX for any newer GPU but
// refuse a version newer than their own, so both are as low as the code allows.
#include "codegen/ptx/ptx_parts.h"

#include "frontend/support/diagnostics.h"

// Each architecture, with the first version that has it; none is below 6.0, which has the barriers
// and warp operations that we use.
static const PtxLevel architectures[] = {
    {50, 60}, {52, 60},  {53, 60},  {60, 60},  {61, 60},  {62, 60},  {70, 60},
    {72, 61}, {75, 63},  {80, 70},  {86, 71},  {87, 74},  {88, 90},  {89, 78},
    {90, 78}, {100, 86}, {101, 86}, {103, 88}, {110, 90}, {120, 87}, {121, 88},
};

// Older GPUs can run these features, less well, if the user asks for one.
enum {
    NATIVE_HALF_ARITHMETIC = 53,
    DOUBLE_ATOMIC_SUMS = 60,
    HALF_ATOMIC_SUMS = 70,
    DIVERGENT_WARPS = 70, // before it, a thread cannot wait for another of its own warp
};

static const PtxLevel dynamic_stack = {52, 73}, large_parameters = {70, 81}, clusters = {90, 78};

enum { ACTIVE_MASK_VERSION = 62, INLINED_LINES_VERSION = 72, DWARF_VERSION = 75 };
enum { SMALL_PARAMETER_BYTES = 4096, MOST_PARAMETER_BYTES = 32764, MOST_CLUSTER_BLOCKS = 16 };

static int first_version(int architecture) {
    for (int i = 0; i < COUNT_OF(architectures); i++)
        if (architectures[i].architecture == architecture)
            return architectures[i].version;
    return 0;
}

static void raise_to(int *value, int least) {
    if (*value < least)
        *value = least;
}

void ptx_level_raise(PtxLevel *level, PtxLevel least) {
    raise_to(&level->architecture, least.architecture);
    raise_to(&level->version, least.version);
}

static void prefer(const Context *context, PtxLevel *level, int architecture) {
    if (context->options.gpu_architecture)
        return;
    raise_to(&level->architecture, architecture);
    raise_to(&level->version, first_version(level->architecture));
}

bool ptx_level_require(Context *context, PtxLevel *level, PtxLevel needed, const char *feature) {
    prefer(context, level, needed.architecture);
    raise_to(&level->version, needed.version);
    if (level->architecture >= needed.architecture)
        return true;
    diag_error(context, NOWHERE, "%s needs compute capability %d.%d, but the target is %d.%d",
               feature, needed.architecture / 10, needed.architecture % 10,
               level->architecture / 10, level->architecture % 10);
    return false;
}

static bool require_clusters(Context *context, PtxLevel *level, const Procedure *kernel) {
    const int *extents = kernel->cluster_dims;
    if ((double)extents[0] * extents[1] * extents[2] <= MOST_CLUSTER_BLOCKS)
        return !extents[0] || ptx_level_require(context, level, clusters, "cluster_dims");
    diag_error(context, kernel->symbol->location, "a cluster can have at most %d blocks",
               MOST_CLUSTER_BLOCKS);
    return false;
}

bool ptx_level_start(Context *context, const DeviceIr *device, PtxLevel *level) {
    int asked = context->options.gpu_architecture;
    *level = asked ? (PtxLevel){asked, first_version(asked)} : architectures[0];
    if (!level->version) {
        diag_unsupported(context, NOWHERE, "compute capability %d.%d", asked / 10, asked % 10);
        return false;
    }
    if (context->options.debug)
        raise_to(&level->version,
                 debug_keeps_variables(&context->options) ? DWARF_VERSION : INLINED_LINES_VERSION);
    VEC_EACH (kernel, device->kernels) {
        const Symbol *symbol = kernel->procedure->symbol;
        if (procedure_takes_turns(kernel->procedure))
            prefer(context, level, DIVERGENT_WARPS);
        if (!require_clusters(context, level, kernel->procedure))
            return false;
        if (kernel->parameter_bytes > MOST_PARAMETER_BYTES) {
            diag_error(context, symbol->location,
                       "kernel '%s' has %d bytes of parameters, and the limit is %d", symbol->name,
                       kernel->parameter_bytes, MOST_PARAMETER_BYTES);
            return false;
        }
        if (kernel->parameter_bytes > SMALL_PARAMETER_BYTES &&
            !ptx_level_require(context, level, large_parameters,
                               "a kernel with more than 4096 bytes of parameters"))
            return false;
    }
    return true;
}

static bool is_dynamic_alloca(LLVMValueRef function, LLVMValueRef instruction) {
    return LLVMIsAAllocaInst(instruction) &&
           (!LLVMIsAConstantInt(LLVMGetOperand(instruction, 0)) ||
            LLVMGetInstructionParent(instruction) != LLVMGetEntryBasicBlock(function));
}

// Without the instruction, LLVM writes a loop that is slow on every GPU.
static void prefer_atomic_sum(const Context *context, PtxLevel *level, LLVMTypeKind type) {
    enum { HALF_ATOMIC_VERSION = 63 };
    if (type == LLVMDoubleTypeKind)
        prefer(context, level, DOUBLE_ATOMIC_SUMS);
    if (type == LLVMHalfTypeKind) {
        prefer(context, level, HALF_ATOMIC_SUMS);
        raise_to(&level->version, HALF_ATOMIC_VERSION);
    }
}

bool ptx_level_finish(const Ir *ir, PtxLevel *level) {
    if (LLVMGetNamedFunction(ir->module, "llvm.nvvm.activemask")) // votes.c may have added it
        raise_to(&level->version, ACTIVE_MASK_VERSION);
    LLVMValueRef stack_save = LLVMGetNamedFunction(ir->module, "llvm.stacksave.p0");
    bool grows_stack = stack_save && LLVMGetFirstUse(stack_save);
    EACH_FUNCTION(function, ir->module) {
        for (LLVMValueRef at = target_first_instruction(function); at;
             at = target_next_instruction(at)) {
            grows_stack |= is_dynamic_alloca(function, at);
            if (LLVMGetTypeKind(LLVMTypeOf(at)) == LLVMHalfTypeKind)
                prefer(ir->context, level, NATIVE_HALF_ARITHMETIC);
            if (LLVMIsAAtomicRMWInst(at))
                prefer_atomic_sum(ir->context, level, LLVMGetTypeKind(LLVMTypeOf(at)));
        }
    }
    return !grows_stack || ptx_level_require(ir->context, level, dynamic_stack,
                                             "a local array whose size is not constant");
}

LLVMTargetMachineRef ptx_select(const Ir *ir, PtxLevel level) {
    Arena *arena = &ir->context->arena;
    return backend_select(
        ir, "nvptx64-nvidia-cuda", arena_format(arena, "sm_%d", level.architecture),
        arena_format(arena, "+ptx%d", level.version), ir->context->options.optimization);
}
