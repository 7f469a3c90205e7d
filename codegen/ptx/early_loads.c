// Groups the loads of a small or unrolled loop body, so that a thread waits for memory once for
// each group. ptxas would do it, but to it a division or a square root is a branch, and no load
// passes one. Nor does one pass a store, since ptxas does not know which arrays are distinct.
#include "codegen/ptx/ptx_parts.h"

#include "codegen/target/aliasing/slices.h"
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
    case LLVMLShr:
    case LLVMAShr:
    case LLVMAnd:
    case LLVMOr:
    case LLVMXor:
    case LLVMICmp:
    case LLVMSelect:
    case LLVMFreeze:
    case LLVMTrunc:
    case LLVMSExt:
    case LLVMZExt: return true;
    default: return false;
    }
}

// With what computes its operands. On failure some of that may have moved, which is harmless.
static bool move_into(const Ir *ir, Group *group, LLVMValueRef instruction) {
    for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
        LLVMValueRef operand = LLVMGetOperand(instruction, i);
        if (map_get(&group->later, operand) &&
            !(cannot_fault(operand) && move_into(ir, group, operand)))
            return false;
    }
    if (instruction == group->end) {
        group->end = LLVMGetNextInstruction(instruction);
    } else {
        LLVMInstructionRemoveFromParent(instruction);
        LLVMPositionBuilderBefore(ir->builder, group->end);
        LLVMInsertIntoBuilder(ir->builder, instruction);
    }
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

// ---- Divisions of a kernel's scalars ----

static bool comes_from_scalars(LLVMValueRef value, int depth) {
    if (!LLVMIsAInstruction(value))
        return true;
    switch (LLVMGetInstructionOpcode(value)) {
    case LLVMFAdd:
    case LLVMFSub:
    case LLVMFMul:
    case LLVMFDiv:
    case LLVMFNeg:
    case LLVMFPExt:
    case LLVMFPTrunc:
    case LLVMSIToFP: break;
    default: return false;
    }
    for (int i = 0; i < LLVMGetNumOperands(value); i++)
        if (!depth || !comes_from_scalars(LLVMGetOperand(value, i), depth - 1))
            return false;
    return true;
}

// With what computes its operands, of those that are `later`.
static void move_with_operands(const Ir *ir, Map *later, LLVMValueRef instruction) {
    if (!map_get(later, instruction))
        return;
    for (int i = 0; i < LLVMGetNumOperands(instruction); i++)
        move_with_operands(ir, later, LLVMGetOperand(instruction, i));
    target_move_to_builder(ir, instruction);
    map_put(&ir->context->arena, later, instruction, NULL);
}

// In `a(i) - dt / dx * b(i)` the division would part the two loads. So it goes before the first.
void ptx_divide_before_loads(const Ir *ir, LLVMValueRef function) {
    enum { MOST_DIVISIONS = 4, DEPTH = 4 }; // the quotients wait in registers
    LLVMValueRef first_load = NULL, divisions[MOST_DIVISIONS];
    Map later = {0};
    int count = 0, moved = 0;
    for (LLVMValueRef at = target_first_instruction(function); at;
         at = target_next_instruction(at)) {
        if (LLVMIsATerminatorInst(at) || LLVMIsAStoreInst(at)) {
            first_load = NULL;
            later = (Map){0};
            count = moved = 0;
        } else if (LLVMIsALoadInst(at) && !first_load) {
            first_load = at;
        } else if (LLVMIsALoadInst(at)) {
            LLVMPositionBuilderBefore(ir->builder, first_load);
            while (moved < count)
                move_with_operands(ir, &later, divisions[moved++]);
        } else if (first_load && comes_from_scalars(at, DEPTH)) {
            map_put(&ir->context->arena, &later, at, at);
            if (LLVMGetInstructionOpcode(at) == LLVMFDiv && count < MOST_DIVISIONS)
                divisions[count++] = at;
        }
    }
}

// ---- Data that the kernel also stores ----

static bool is_plain(LLVMValueRef access) {
    return !LLVMGetVolatile(access) && LLVMGetOrdering(access) == LLVMAtomicOrderingNotAtomic;
}

static bool is_unaliased(LLVMValueRef function, LLVMValueRef object) {
    for (unsigned i = 0; i < LLVMCountParams(function); i++)
        if (LLVMGetParam(function, i) == object)
            return target_has_attribute(function, i + 1, "noalias");
    return true; // a local, or shared memory
}

static bool can_pass(const Ir *ir, LLVMValueRef function, LLVMValueRef load, LLVMValueRef store) {
    LLVMValueRef a = waits_object_of(load), b = waits_object_of(store);
    return slices_differ(ir, load, store) ||
           (a && b && a != b && (is_unaliased(function, a) || is_unaliased(function, b)));
}

static bool is_only_arithmetic(LLVMValueRef instruction) {
    static const char memory[] = "memory";
    if (LLVMIsATerminatorInst(instruction) || LLVMIsAFenceInst(instruction) ||
        LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction) ||
        LLVMIsAAtomicRMWInst(instruction) || LLVMIsAAtomicCmpXchgInst(instruction))
        return false;
    LLVMValueRef callee =
        LLVMIsACallInst(instruction) ? LLVMIsAFunction(LLVMGetCalledValue(instruction)) : NULL;
    LLVMAttributeRef effects =
        callee
            ? LLVMGetEnumAttributeAtIndex(callee, LLVMAttributeFunctionIndex,
                                          LLVMGetEnumAttributeKindForName(memory, strlen(memory)))
            : NULL;
    return !LLVMIsACallInst(instruction) ||
           (effects && !LLVMGetEnumAttributeValue(effects) && !ptx_may_not_return(instruction));
}

// In `f(i, 2) = f(i, 2) + x; f(i, 3) = f(i, 3) + y` each load would wait for the one before.
void ptx_load_before_stores(const Ir *ir, LLVMValueRef function) {
    enum { MOST_STORES = 32 };
    LLVMTargetDataRef layout = LLVMGetModuleDataLayout(ir->module);
    Group group = {0};
    LLVMValueRef stores[MOST_STORES];
    int count = 0;
    for (LLVMValueRef at = target_first_instruction(function), next; at; at = next) {
        next = target_next_instruction(at);
        LLVMValueRef object = LLVMIsALoadInst(at) && is_plain(at) ? waits_object_of(at) : NULL;
        if (object && LLVMIsAArgument(object) && !waits_reads_invariant_data(at)) {
            int bytes = (int)LLVMABISizeOfType(layout, LLVMTypeOf(at));
            bool passes = count && (group.bytes += bytes) <= GROUP_BYTES / 2;
            for (int i = 0; i < count; i++)
                passes = passes && can_pass(ir, function, at, stores[i]);
            if (!passes || !move_into(ir, &group, at)) {
                group = (Group){.end = next, .bytes = bytes};
                count = 0;
            }
            continue;
        }
        bool is_store = LLVMIsAStoreInst(at) && is_plain(at) && count < MOST_STORES;
        if (!is_store && !(LLVMIsALoadInst(at) && is_plain(at)) && !is_only_arithmetic(at)) {
            group = (Group){0};
            count = 0;
        } else if (group.end) {
            map_put(&ir->context->arena, &group.later, at, at);
            if (is_store)
                stores[count++] = at;
        }
    }
}
