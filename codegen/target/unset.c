// Gives the value 1 to an integer local that a thread reads before it has set it. Programs do that
// when a search finds nothing:
//
//     do j = 1, n
//       if (time(j) <= least) nearest = j
//     end do
//     neighbour(i) = nearest
//
// That would store whatever the register last held, such as the bits of a real. Whether this
// faults as a subscript then depends on all the other passes, and on tuning. 1 is within the bounds
// of most arrays. This comes after LLVM's optimiser, which can still use the freedom.
#include "codegen/target/unset.h"

#include "frontend/support/work/timing.h"

static bool is_unset(LLVMValueRef value) {
    return LLVMIsUndef(value) && !LLVMIsPoison(value);
}

static bool has_unset_integer(LLVMValueRef phi) {
    LLVMTypeRef type = LLVMTypeOf(phi);
    if (LLVMGetTypeKind(type) != LLVMIntegerTypeKind || LLVMGetIntTypeWidth(type) < 32)
        return false;
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++)
        if (is_unset(LLVMGetIncomingValue(phi, i)))
            return true;
    return false;
}

static bool only_chooses(LLVMValueRef value) {
    return LLVMIsAPHINode(value) || LLVMIsASelectInst(value);
}

// What the variable holds: the phi, and all that it is a copy of.
static Map values_of(Arena *arena, LLVMValueRef phi) {
    Map values = {0};
    map_put(arena, &values, phi, phi);
    for (int i = 0; i < values.entries.count; i++) {
        LLVMValueRef value = values.entries.items[i].value;
        if (only_chooses(value))
            for (int k = LLVMIsASelectInst(value) != NULL; k < LLVMGetNumOperands(value); k++)
                map_put(arena, &values, LLVMGetOperand(value, k), LLVMGetOperand(value, k));
    }
    return values;
}

// As a count or a sum is. To start at 1 would make it wrong, where a cleared register does not.
static bool is_computed_from_itself(Arena *arena, LLVMValueRef phi) {
    Map values = values_of(arena, phi);
    VEC_EACH (entry, values.entries) {
        if (!LLVMIsAInstruction(entry->value) || only_chooses(entry->value))
            continue;
        for (int k = 0; k < LLVMGetNumOperands(entry->value); k++) {
            LLVMValueRef operand = LLVMGetOperand(entry->value, k);
            if (!only_chooses(operand) || !map_get(&values, operand))
                continue;
            Map sources = values_of(arena, operand); // a loop's counter does not hold the phi
            if (map_get(&sources, phi))
                return true;
        }
    }
    return false;
}

static void define_in(Arena *arena, LLVMValueRef function) {
    for (LLVMValueRef at = target_first_instruction(function); at; at = target_next_instruction(at))
        if (LLVMIsAPHINode(at) && has_unset_integer(at) && !is_computed_from_itself(arena, at))
            for (unsigned i = 0; i < LLVMCountIncoming(at); i++)
                if (is_unset(LLVMGetIncomingValue(at, i)))
                    LLVMSetOperand(at, i, LLVMConstInt(LLVMTypeOf(at), 1, false));
}

void unset_define_integers(const Ir *ir) {
    if (!pass_is_on(&ir->context->options, "unset"))
        return;
    timing_begin(ir->context->options.timings, "unset");
    EACH_FUNCTION(function, ir->module)
    if (!LLVMIsDeclaration(function))
        define_in(&ir->context->arena, function);
    timing_end(ir->context->options.timings);
}
