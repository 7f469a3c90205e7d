// A block's threads take turns on one system thread. This adds the points at which a thread must
// give way although it is at no barrier. It runs after inlining, while blocks are in source order.
#include "codegen/cpu/cpu.h"

#include <string.h>

static void call_before(const Ir *ir, LLVMValueRef instruction, const char *name, LLVMTypeRef type,
                        LLVMValueRef argument) {
    LLVMPositionBuilderBefore(ir->builder, instruction);
    ir_call_named(ir, name, type, &argument, argument ? 1 : 0);
}

bool cpu_calls(LLVMValueRef instruction, const char *name) {
    return LLVMIsACallInst(instruction) &&
           strcmp(target_name_of(LLVMGetCalledValue(instruction)), name) == 0;
}

static bool may_poll(LLVMValueRef instruction) {
    if (LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction))
        return LLVMGetVolatile(instruction);
    return LLVMIsAAtomicRMWInst(instruction) || LLVMIsAAtomicCmpXchgInst(instruction);
}

// Giving way before stores too keeps a warp in step, as code for older GPUs expects.
void cpu_add_yields(const Ir *ir, LLVMValueRef function) {
    for (LLVMValueRef at = target_first_instruction(function); at; at = target_next_instruction(at))
        if (may_poll(at) && !cpu_add_poll(ir, at))
            call_before(ir, at, "cuf_device_yield", LLVMVoidTypeInContext(ir->llvm), NULL);
}

// `sites_before` has, for each block so far, the count of sites before it.
static bool repeats_a_site(const Map *sites_before, LLVMValueRef terminator, int sites) {
    for (unsigned i = 0; i < LLVMGetNumSuccessors(terminator); i++) {
        const int *before = map_get(sites_before, LLVMGetSuccessor(terminator, i));
        if (before && *before < sites)
            return true;
    }
    return false;
}

// The runtime lets the lanes at the lowest site go first. A site at the end of each loop around one
// keeps a lane from starting the next trip alone.
void cpu_number_sites(const Ir *ir) {
    static const char name[] = "cuf_device_warp_active";
    Arena *arena = &ir->context->arena;
    LLVMValueRef active = LLVMGetNamedFunction(ir->module, name);
    LLVMValueRef converge = LLVMGetNamedFunction(ir->module, "cuf_device_warp_converge");
    if (converge && active) {
        LLVMReplaceAllUsesWith(converge, active);
    } else if (converge) {
        LLVMSetValueName2(converge, name, sizeof name - 1);
        active = converge;
    }
    if (!active)
        return;
    Map sites_before = {0};
    int sites = 0;
    EACH_FUNCTION(function, ir->module) {
        for (LLVMValueRef at = target_first_instruction(function); at;
             at = target_next_instruction(at)) {
            if (!LLVMGetPreviousInstruction(at)) {
                int *count = ARENA_NEW(arena, int);
                *count = sites;
                map_put(arena, &sites_before, LLVMGetInstructionParent(at), count);
            }
            if (LLVMIsACallInst(at) && LLVMGetCalledValue(at) == active)
                LLVMSetOperand(at, 0, target_int32(ir, ++sites));
            else if (LLVMIsATerminatorInst(at) && repeats_a_site(&sites_before, at, sites))
                call_before(ir, at, name, LLVMInt32TypeInContext(ir->llvm),
                            target_int32(ir, ++sites));
        }
    }
}
