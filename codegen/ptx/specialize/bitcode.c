// The bitcode is one module for the whole file, of which only the functions that are asked for are
// read.
#include "codegen/ptx/specialize/bitcode.h"

#include "codegen/nest/loop_kernel.h"
#include "codegen/ptx/ptx_parts.h"
#include "codegen/ptx/specialize/guesses.h"
#include "codegen/target/partitions.h"

#include <llvm-c/BitWriter.h>
#include <string.h>

// ---- Writing ----

// One of an entry's parameters. The variants have the same ones.
typedef struct Parameter {
    const Slot *slot;             // NULL for padding
    const KernelParameter *whole; // that starts with the slot, or NULL
} Parameter;

static Parameter *list_parameters(const Ir *ir, const DeviceKernel *kernel, LLVMValueRef entry) {
    Parameter *list = ARENA_ARRAY(&ir->context->arena, Parameter, LLVMCountParams(entry));
    int index = 0;
    VEC_EACH (slot, kernel->slots) {
        while (LLVMGetStringAttributeAtIndex(entry, index + 1, PTX_PADDING, strlen(PTX_PADDING)))
            index++;
        list[index].slot = slot;
        VEC_EACH (whole, kernel->parameters)
            if (whole->offset == slot->offset)
                list[index].whole = whole;
        index++;
    }
    return list;
}

// A loop's direction changes at every launch.
static bool can_be_fixed(const DeviceKernel *kernel, Parameter parameter) {
    const LoopKernel *loop = kernel->procedure->loop;
    return parameter.slot && !parameter.slot->aggregate_bytes &&
           !(loop && parameter.whole && parameter.whole->symbol == loop->is_backward);
}

static FixableList list_fixables(const Ir *ir, const DeviceKernel *kernel,
                                 const LLVMValueRef *entries, const Parameter *parameters) {
    FixableList list = {0};
    for (int i = 0; i < (int)LLVMCountParams(entries[0]); i++) {
        bool is_used = false;
        for (int variant = 0; variant < CUF_VARIANT_COUNT; variant++)
            is_used |= LLVMGetFirstUse(LLVMGetParam(entries[variant], i)) != NULL;
        LLVMTypeRef type = LLVMTypeOf(LLVMGetParam(entries[0], i));
        LLVMTypeKind kind = LLVMGetTypeKind(type);
        int size = (int)LLVMABISizeOfType(LLVMGetModuleDataLayout(ir->module), type);
        if (is_used && can_be_fixed(kernel, parameters[i]) && size <= (int)sizeof(uint64_t) &&
            (kind == LLVMIntegerTypeKind || kind == LLVMPointerTypeKind))
            VEC_PUSH(&ir->context->arena, &list,
                     (CufFixable){i, parameters[i].slot->offset, size,
                                  kind == LLVMPointerTypeKind ? FIXED_ALIGNMENT - 1 : UINT64_MAX});
    }
    return list;
}

static CufGuessable describe(const Guess *guess, LLVMValueRef entry, const Parameter *parameters,
                             const PtxModule *ptx) {
    CufGuessable place = {CUF_IN_CONSTANT, 0, (int32_t)guess->offset,
                          (int32_t)LLVMGetIntTypeWidth(guess->type) / 8};
    if (LLVMIsAGlobalVariable(guess->base)) {
        while (strcmp(ptx->constants[place.base], target_name_of(guess->base)) != 0)
            place.base++;
        return place;
    }
    int index = 0;
    while (LLVMGetParam(entry, index) != guess->base)
        index++;
    const Slot *slot = parameters[index].slot;
    place.source = slot->aggregate_bytes ? CUF_IN_PARAMETER : CUF_BEHIND_PARAMETER;
    place.base = slot->offset;
    return place;
}

static GuessableList list_guessables(const Ir *ir, LLVMValueRef entry, const Parameter *parameters,
                                     const PtxModule *ptx) {
    for (int i = 0; i < (int)LLVMCountParams(entry); i++) {
        const KernelParameter *whole = parameters[i].whole;
        if (whole && !whole->rank &&
            LLVMGetTypeKind(LLVMTypeOf(LLVMGetParam(entry, i))) == LLVMPointerTypeKind)
            guesses_mark_scalar(ir, entry, i, whole->size);
    }
    GuessableList list = {0};
    GuessList guesses = guesses_find(ir, entry);
    VEC_EACH (guess, guesses)
        VEC_PUSH(&ir->context->arena, &list, describe(guess, entry, parameters, ptx));
    return list;
}

void ptx_keep_bitcode(const Ir *ir, const DeviceIr *device, PtxModule *ptx) {
    Arena *arena = &ir->context->arena;
    ptx->fixables = ARENA_ARRAY(arena, FixableList, device->kernels.count);
    ptx->guessables = ARENA_ARRAY(arena, GuessableList, device->kernels.count);
    for (int i = 0; i < device->kernels.count; i++) {
        const DeviceKernel *kernel = &device->kernels.items[i];
        LLVMValueRef entries[CUF_VARIANT_COUNT];
        for (int variant = 0; variant < CUF_VARIANT_COUNT; variant++)
            entries[variant] = LLVMGetNamedFunction(ir->module, ptx->entries[i].variants[variant]);
        const Parameter *parameters = list_parameters(ir, kernel, entries[CUF_VARIANT_USUAL]);
        ptx->fixables[i] = list_fixables(ir, kernel, entries, parameters);
        ptx->guessables[i] = list_guessables(ir, entries[CUF_VARIANT_USUAL], parameters, ptx);
    }
    LLVMMemoryBufferRef bytes = LLVMWriteBitcodeToMemoryBuffer(ir->module);
    ptx->bitcode.arena = arena;
    buffer_add(&ptx->bitcode, LLVMGetBufferStart(bytes), LLVMGetBufferSize(bytes));
    LLVMDisposeMemoryBuffer(bytes);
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
