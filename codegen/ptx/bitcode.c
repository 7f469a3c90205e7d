// The bitcode is one module for the whole file, of which only the functions that are asked for are
// read.
#include "codegen/ptx/bitcode.h"

#include "codegen/nest/loop_kernel.h"
#include "codegen/ptx/ptx_parts.h"
#include "codegen/target/partitions.h"

#include <llvm-c/BitWriter.h>
#include <string.h>

// ---- Writing ----

// It changes at every launch.
static bool is_direction(const DeviceKernel *kernel, const Slot *slot) {
    const LoopKernel *loop = kernel->procedure->loop;
    VEC_EACH (parameter, kernel->parameters)
        if (loop && parameter->symbol == loop->is_backward)
            return parameter->offset == slot->offset;
    return false;
}

// The variants have the same parameters: the slots, and padding.
static FixableList list_fixables(const Ir *ir, const DeviceKernel *kernel,
                                 const EntryNames *names) {
    LLVMValueRef entries[CUF_VARIANT_COUNT];
    for (int variant = 0; variant < CUF_VARIANT_COUNT; variant++)
        entries[variant] = LLVMGetNamedFunction(ir->module, names->variants[variant]);
    FixableList list = {0};
    const Slot *slot = kernel->slots.items, *end = slot + kernel->slots.count;
    for (int i = 0; i < (int)LLVMCountParams(entries[0]); i++) {
        if (target_has_attribute(entries[0], i + 1, "byval"))
            continue;
        while (slot < end && slot->aggregate_bytes)
            slot++;
        const Slot *own = slot++;
        bool is_used = false;
        for (int variant = 0; variant < CUF_VARIANT_COUNT; variant++)
            is_used |= LLVMGetFirstUse(LLVMGetParam(entries[variant], i)) != NULL;
        LLVMTypeRef type = LLVMTypeOf(LLVMGetParam(entries[0], i));
        LLVMTypeKind kind = LLVMGetTypeKind(type);
        int size = (int)LLVMABISizeOfType(LLVMGetModuleDataLayout(ir->module), type);
        if (is_used && size <= (int)sizeof(uint64_t) && !is_direction(kernel, own) &&
            (kind == LLVMIntegerTypeKind || kind == LLVMPointerTypeKind))
            VEC_PUSH(&ir->context->arena, &list,
                     (CufFixable){i, own->offset, size,
                                  kind == LLVMPointerTypeKind ? FIXED_ALIGNMENT - 1 : UINT64_MAX});
    }
    return list;
}

void ptx_keep_bitcode(const Ir *ir, const DeviceIr *device, PtxModule *ptx) {
    Arena *arena = &ir->context->arena;
    LLVMMemoryBufferRef bytes = LLVMWriteBitcodeToMemoryBuffer(ir->module);
    ptx->bitcode.arena = arena;
    buffer_add(&ptx->bitcode, LLVMGetBufferStart(bytes), LLVMGetBufferSize(bytes));
    LLVMDisposeMemoryBuffer(bytes);
    ptx->fixables = ARENA_ARRAY(arena, FixableList, device->kernels.count);
    for (int i = 0; i < device->kernels.count; i++)
        ptx->fixables[i] = list_fixables(ir, &device->kernels.items[i], &ptx->entries[i]);
}

// ---- Reading ----

typedef struct Wanted {
    const char *entry;
    bool is_linked;
} Wanted;

static bool is_wanted(LLVMValueRef function, void *state) {
    const Wanted *wanted = state;
    return LLVMGetFunctionCallConv(function) == LLVMPTXKernelCallConv
               ? strcmp(target_name_of(function), wanted->entry) == 0
               : wanted->is_linked;
}

bool ptx_read_bitcode(Ir *ir, const void *bytes, size_t size, const char *entry, bool is_linked) {
    return partitions_read(ir, bytes, size, is_wanted, &(Wanted){entry, is_linked});
}
