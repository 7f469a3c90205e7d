// The GPU's coarse copies of kernels, which the CPU target makes under -fgpu-schedules so that
// tests reach them. The pass needs the optimised code of one thread, and a runner has that of a
// block. So such a kernel's body gets one more caller, which is optimised early.
#include "codegen/cpu/cpu.h"

#include "codegen/target/coarsening/coarsening.h"

#include <string.h>

static int word_of(LLVMValueRef value) {
    if (!LLVMIsALoadInst(value))
        return -1;
    LLVMValueRef address = LLVMGetOperand(value, 0);
    int64_t offset = 0;
    if (LLVMIsAGetElementPtrInst(address) && LLVMIsAConstantInt(LLVMGetOperand(address, 1))) {
        offset = LLVMConstIntGetSExtValue(LLVMGetOperand(address, 1)); // in bytes, once optimised
        address = LLVMGetOperand(address, 0);
    }
    bool is_word = LLVMIsAArgument(address) &&
                   address == LLVMGetFirstParam(LLVMGetParamParent(address)) &&
                   offset < (int64_t)offsetof(CufThread, device);
    return is_word ? (int)(offset / (int64_t)sizeof(int32_t)) : -1;
}

static LLVMValueRef read_word(const Ir *ir, int word) {
    LLVMTypeRef type = LLVMInt32TypeInContext(ir->llvm);
    LLVMValueRef thread =
        LLVMGetFirstParam(LLVMGetBasicBlockParent(LLVMGetInsertBlock(ir->builder)));
    LLVMValueRef index = target_int32(ir, word);
    return LLVMBuildLoad2(ir->builder, type,
                          LLVMBuildGEP2(ir->builder, type, thread, &index, 1, ""), "");
}

LLVMValueRef cpu_add_thread_function(const Ir *ir, const DeviceKernel *kernel) {
    const Options *options = &ir->context->options;
    if (!cpu_takes_gpu_schedules(options) || kernel->polls || coarsening_obstacle(options, kernel))
        return NULL;
    LLVMValueRef body = LLVMGetNamedFunction(ir->module, kernel->bodies[CUF_VARIANT_USUAL]);
    int count = 1 + kernel->slots.count;
    LLVMTypeRef *types = ARENA_ARRAY(&ir->context->arena, LLVMTypeRef, count);
    LLVMValueRef *arguments = ARENA_ARRAY(&ir->context->arena, LLVMValueRef, count);
    LLVMGetParamTypes(LLVMGlobalGetValueType(body), types);
    LLVMValueRef function = target_begin_function(ir, "cuf.thread", types, count);
    LLVMGetParams(function, arguments);
    target_call(ir, body, arguments, count);
    LLVMBuildRetVoid(ir->builder);
    return function;
}

// Each thread has its own copy of an aggregate, which the lanes would share.
CufCoarsening cpu_coarsen(const Ir *ir, LLVMTargetMachineRef machine, DeviceKernel *kernel,
                          LLVMValueRef function) {
    static const char passes[] = "sroa,instcombine<no-verify-fixpoint>,simplifycfg,"
                                 "loop(loop-rotate,indvars,loop-unroll-full),sroa,reassociate,gvn,"
                                 "instcombine<no-verify-fixpoint>,simplifycfg,adce";
    static const IndexWords words = {word_of, read_word};
    bool changes_aggregate = false;
    ir_add_attribute(function, 1, "noalias");
    for (int i = 1; i <= kernel->slots.count; i++) {
        const Slot *slot = &kernel->slots.items[i - 1];
        changes_aggregate |= slot->aggregate_bytes && LLVMGetFirstUse(LLVMGetParam(function, i)) &&
                             !target_has_attribute(function, i + 1, "readonly");
        if (target_slot_is_noalias(kernel, CUF_VARIANT_USUAL, slot, function, i))
            ir_add_attribute(function, i + 1, "noalias");
    }
    Coarsened result = {0};
    if (!changes_aggregate && backend_run_function_passes(ir, machine, function, passes))
        result = coarsen(ir, function, &words, (CufCoarsening){0});
    LLVMDeleteFunction(function);
    if (!result.function)
        return (CufCoarsening){0};
    static const char name[] = "cuf.coarse";
    Arena *arena = &ir->context->arena;
    LLVMSetValueName2(result.function, name, strlen(name));
    LLVMSetLinkage(result.function, LLVMInternalLinkage);
    kernel->bodies[CUF_VARIANT_USUAL] = arena_format(arena, "%s", target_name_of(result.function));
    kernel->slots.capacity = kernel->slots.count; // the original keeps its own
    int offset = cuf_coarse_parameter_bytes(kernel->parameter_bytes) - (int)sizeof(int32_t);
    VEC_PUSH(arena, &kernel->slots, (Slot){offset, .alignment = sizeof(int32_t)});
    return result.how;
}
