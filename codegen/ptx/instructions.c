// Replaces each instruction that names its own PTX with that PTX, as inline assembly.
#include "codegen/ptx/ptx_parts.h"

#include <string.h>

// The constraint for a register of that type.
static const char *register_of(LLVMTypeRef type) {
    switch (LLVMGetTypeKind(type)) {
    case LLVMHalfTypeKind: return "h";
    case LLVMFloatTypeKind: return "f";
    case LLVMDoubleTypeKind: return "d";
    case LLVMIntegerTypeKind:
        if (LLVMGetIntTypeWidth(type) == 1)
            return "b";
        return LLVMGetIntTypeWidth(type) == 64 ? "l" : "r";
    default: return "l";
    }
}

static void add_to_call(const Ir *ir, LLVMValueRef call, const char *name) {
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex,
                             LLVMCreateEnumAttribute(ir->llvm, kind, 0));
}

LLVMValueRef ptx_build_assembly(const Ir *ir, LLVMTypeRef result, const char *text,
                                LLVMValueRef *operands, int count, bool has_effects) {
    Buffer constraints = {.arena = &ir->context->arena};
    if (LLVMGetTypeKind(result) != LLVMVoidTypeKind)
        buffer_format(&constraints, "=%s", register_of(result));
    LLVMTypeRef *types = ARENA_ARRAY(constraints.arena, LLVMTypeRef, count);
    for (int i = 0; i < count; i++) {
        types[i] = LLVMTypeOf(operands[i]);
        buffer_format(&constraints, "%s%s", constraints.length ? "," : "", register_of(types[i]));
    }
    if (has_effects)
        buffer_format(&constraints, "%s~{memory}", constraints.length ? "," : "");

    LLVMTypeRef type = LLVMFunctionType(result, types, count, false);
    LLVMValueRef assembly =
        LLVMGetInlineAsm(type, text, strlen(text), buffer_text(&constraints), constraints.length,
                         has_effects, false, LLVMInlineAsmDialectATT, false);
    LLVMValueRef call = LLVMBuildCall2(ir->builder, type, assembly, operands, count, "");
    add_to_call(ir, call, "nounwind");
    add_to_call(ir, call, "willreturn");
    if (!has_effects)
        add_to_call(ir, call, "memory"); // none
    return call;
}

// An operand that the text does not mention is left out, so that what computes it can go.
static void replace(const Ir *ir, LLVMValueRef instruction, LLVMValueRef node, bool has_effects) {
    Arena *arena = &ir->context->arena;
    LLVMValueRef string;
    LLVMGetMDNodeOperands(node, &string);
    unsigned length;
    const char *given = LLVMGetMDString(string, &length);
    char *text = arena_format(arena, "%.*s", (int)length, given);

    LLVMTypeRef result = LLVMTypeOf(instruction);
    int first = LLVMGetTypeKind(result) != LLVMVoidTypeKind;
    VEC(LLVMValueRef) operands = {0};
    for (char *at = text; (at = strchr(at, '$')); at++) {
        if (at[1] - '0' < first)
            continue;
        LLVMValueRef operand = LLVMGetOperand(instruction, at[1] - '0' - first);
        at[1] = (char)('0' + first + operands.count);
        VEC_PUSH(arena, &operands, operand);
    }
    LLVMPositionBuilderBefore(ir->builder, instruction);
    LLVMValueRef call =
        ptx_build_assembly(ir, result, text, operands.items, operands.count, has_effects);
    LLVMReplaceAllUsesWith(instruction, call);
    LLVMInstructionEraseFromParent(instruction);
}

void ptx_use_own_instructions(const Ir *ir) {
    static const char *const names[] = {"cuf.ptx", "cuf.ptx.effects"};
    unsigned kinds[COUNT_OF(names)];
    for (int i = 0; i < COUNT_OF(names); i++)
        kinds[i] = ir_metadata_kind(ir->llvm, names[i]);
    EACH_FUNCTION(function, ir->module) {
        for (LLVMValueRef at = target_first_instruction(function), next; at; at = next) {
            next = target_next_instruction(at);
            LLVMValueRef pure = LLVMGetMetadata(at, kinds[0]);
            LLVMValueRef node = pure ? pure : LLVMGetMetadata(at, kinds[1]);
            if (node)
                replace(ir, at, node, !pure);
        }
    }
    LLVMClearInsertionPosition(ir->builder);
    LLVMSetCurrentDebugLocation2(ir->builder, NULL);
}
