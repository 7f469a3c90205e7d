// Finds what memory a kernel's usual variant can touch, so that a graph may run it beside others.
//
// A kernel is *confined* if it makes no pointer of its own: then all that it uses in global memory
// comes from its parameters, since module data does too. Output and failed checks load the address
// of the mailbox, so they keep their order. A kernel that may wait for its own blocks could be kept
// from having them all resident, so it does not count either.
#include "codegen/nest/loop_kernel.h"
#include "codegen/ptx/ptx_parts.h"
#include "frontend/support/diagnostics.h"

static bool holds_pointer(LLVMTypeRef type) {
    bool holds = LLVMGetTypeKind(type) == LLVMPointerTypeKind;
    if (LLVMGetTypeKind(type) == LLVMStructTypeKind)
        for (unsigned i = 0; i < LLVMCountStructElementTypes(type); i++)
            holds |= holds_pointer(LLVMStructGetTypeAtIndex(type, i));
    else if (LLVMGetTypeKind(type) == LLVMArrayTypeKind ||
             LLVMGetTypeKind(type) == LLVMVectorTypeKind)
        holds = holds_pointer(LLVMGetElementType(type));
    return holds;
}

static bool is_confined(const Ir *ir, LLVMValueRef function, Map *seen);

static bool may_reach_out(const Ir *ir, LLVMValueRef instruction, Map *seen) {
    bool gives_pointer = holds_pointer(LLVMTypeOf(instruction));
    switch (LLVMGetInstructionOpcode(instruction)) {
    case LLVMIntToPtr:
    case LLVMLoad:
    case LLVMAtomicRMW:
    case LLVMAtomicCmpXchg: return gives_pointer;
    case LLVMCall: {
        LLVMValueRef callee = LLVMGetCalledValue(instruction);
        if (LLVMIsAInlineAsm(callee) || (LLVMIsAFunction(callee) && LLVMGetIntrinsicID(callee)))
            return gives_pointer;
        return !LLVMIsAFunction(callee) || !is_confined(ir, callee, seen);
    }
    default: return false;
    }
}

static bool is_confined(const Ir *ir, LLVMValueRef function, Map *seen) {
    if (map_get(seen, function))
        return true;
    map_put(&ir->context->arena, seen, function, function);
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
        for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at))
            if (may_reach_out(ir, at, seen))
                return false;
    return !LLVMIsDeclaration(function);
}

static bool is_address(LLVMValueRef parameter) {
    LLVMTypeRef type = LLVMTypeOf(parameter);
    return LLVMGetTypeKind(type) == LLVMPointerTypeKind &&
           LLVMGetPointerAddressSpace(type) == SPACE_GLOBAL;
}

static void find_footprint(const Ir *ir, const DeviceKernel *kernel, LLVMValueRef entry,
                           Footprint *footprint) {
    const LoopKernel *loop = kernel->procedure->loop;
    const Symbol *symbol = kernel->procedure->symbol;
    bool may_wait = procedure_may_spin(kernel->procedure) || (loop && loop->nest->scans);
    footprint->is_confined = !may_wait && is_confined(ir, entry, &(Map){0});
    if (!footprint->is_confined) {
        if (ir->context->options.report_loops && symbol->location.file)
            diag_info(ir->context, symbol->location,
                      "'%s' overlaps no other kernel in a graph, since it %s", symbol->name,
                      may_wait ? "may wait for its own threads"
                               : "follows a pointer, or may print or stop");
        return;
    }
    unsigned index = 0;
    for (int i = 0; i < kernel->parameters.count; i++) {
        if (kernel->parameters.items[i].form < CUF_FORM_ADDRESS)
            continue;
        while (!is_address(LLVMGetParam(entry, index)))
            index++;
        index++; // which is how attributes count
        footprint->only_reads[i] = target_has_attribute(entry, index, "readonly") ||
                                   target_has_attribute(entry, index, "readnone");
    }
}

Footprint *ptx_new_footprints(Arena *arena, const DeviceIr *device) {
    Footprint *footprints = ARENA_ARRAY(arena, Footprint, device->kernels.count);
    for (int i = 0; i < device->kernels.count; i++)
        footprints[i].only_reads =
            ARENA_ARRAY(arena, bool, device->kernels.items[i].parameters.count);
    return footprints;
}

// Partitions share the list, and each has some of the entries.
void ptx_find_footprints(const Ir *ir, const DeviceIr *device, const PtxModule *ptx) {
    for (int i = 0; pass_is_on(&ir->context->options, "overlap") && i < device->kernels.count;
         i++) {
        LLVMValueRef entry =
            LLVMGetNamedFunction(ir->module, ptx->entries[i].variants[CUF_VARIANT_USUAL]);
        if (entry && !LLVMIsDeclaration(entry))
            find_footprint(ir, &device->kernels.items[i], entry, &ptx->footprints[i]);
    }
}
