// Groups the loads of a small or unrolled loop body, so that a thread waits for memory once for
// each group. ptxas would do it, but to it a division or a square root is a branch, and no load
// passes one.
#include "codegen/ptx/ptx_parts.h"

#include "codegen/target/waits.h"

#include <string.h>

enum { GROUP_BYTES = 128 }; // they wait in registers

bool ptx_becomes_branch(LLVMValueRef instruction) {
    if (!LLVMIsAIntrinsicInst(instruction))
        return LLVMGetInstructionOpcode(instruction) == LLVMFDiv;
    const char *name = target_name_of(LLVMGetCalledValue(instruction));
    return strstr(name, ".sqrt.") || strstr(name, ".div.") || strstr(name, ".rcp.");
}

// A call that may stop the thread may be what guards a load.
bool ptx_may_not_return(LLVMValueRef instruction) {
    if (!LLVMIsACallInst(instruction))
        return false;
    LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(instruction));
    return !callee || !target_has_attribute(callee, LLVMAttributeFunctionIndex, "willreturn");
}

typedef struct Group {
    LLVMValueRef end; // the instruction that its loads go before; NULL when there is no group
    Map later;        // the instructions from there on
    int bytes;
    bool has_branch;
} Group;

static bool cannot_fault(LLVMValueRef instruction) {
    switch (LLVMGetInstructionOpcode(instruction)) {
    case LLVMGetElementPtr:
    case LLVMAdd:
    case LLVMSub:
    case LLVMMul:
    case LLVMShl:
    case LLVMOr:
    case LLVMSExt:
    case LLVMZExt: return true;
    default: return false;
    }
}

// With what computes its operands. On failure some of that may have moved, which is harmless.
static bool move_into(const Ir *ir, Group *group, LLVMValueRef instruction) {
    for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
        LLVMValueRef operand = LLVMGetOperand(instruction, i);
        if (operand == group->end || (map_get(&group->later, operand) &&
                                      !(cannot_fault(operand) && move_into(ir, group, operand))))
            return false;
    }
    LLVMInstructionRemoveFromParent(instruction);
    LLVMPositionBuilderBefore(ir->builder, group->end);
    LLVMInsertIntoBuilder(ir->builder, instruction);
    map_put(&ir->context->arena, &group->later, instruction, NULL);
    return true;
}

void ptx_load_early(const Ir *ir, LLVMValueRef function) {
    LLVMTargetDataRef layout = LLVMGetModuleDataLayout(ir->module);
    Group group = {0};
    for (LLVMValueRef at = target_first_instruction(function), next; at; at = next) {
        next = target_next_instruction(at);
        if (waits_reads_invariant_data(at)) {
            int bytes = (int)LLVMABISizeOfType(layout, LLVMTypeOf(at));
            if (group.has_branch && (group.bytes += bytes) <= GROUP_BYTES) {
                if (!move_into(ir, &group, at))
                    map_put(&ir->context->arena, &group.later, at, at);
            } else {
                group = (Group){.end = next, .bytes = bytes};
            }
        } else if (LLVMIsATerminatorInst(at) || ptx_may_not_return(at)) {
            group = (Group){0};
        } else if (group.end) {
            group.has_branch |= ptx_becomes_branch(at);
            map_put(&ir->context->arena, &group.later, at, at);
        }
    }
}
