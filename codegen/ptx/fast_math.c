// The GPU's faster and less exact real(4) arithmetic: -gpu=fastmath, -gpu=flushz and -Mfprelaxed.
#include "codegen/ptx/ptx_parts.h"

#include <string.h>

static bool is_division_or_root(LLVMValueRef instruction) {
    if (LLVMGetTypeKind(LLVMTypeOf(instruction)) != LLVMFloatTypeKind)
        return false;
    if (LLVMIsACallInst(instruction))
        return strcmp(target_name_of(LLVMGetCalledValue(instruction)), "llvm.sqrt.f32") == 0;
    return LLVMGetInstructionOpcode(instruction) == LLVMFDiv;
}

static void use_fast_functions(const Ir *ir) {
    // Not powf, whose fast form is NaN for a negative number to a whole power.
    static const char *const names[] = {"sinf", "cosf", "tanf", "expf", "logf", "log10f"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        LLVMValueRef exact = LLVMGetNamedFunction(ir->module, names[i]);
        if (!exact || !LLVMIsDeclaration(exact))
            continue;
        const char *name = arena_format(&ir->context->arena, "__nv_fast_%s", names[i]);
        LLVMValueRef fast = LLVMGetNamedFunction(ir->module, name);
        if (fast)
            LLVMReplaceAllUsesWith(exact, fast);
        else
            LLVMSetValueName2(exact, name, strlen(name));
    }
}

void ptx_approximate(const Ir *ir) {
    Arithmetic arithmetic = ir->context->options.arithmetic;
    if (arithmetic.approximate)
        use_fast_functions(ir);
    if (!arithmetic.approximate && !arithmetic.relaxed)
        return;
    EACH_FUNCTION(function, ir->module)
    for (LLVMValueRef at = target_first_instruction(function); at; at = target_next_instruction(at))
        if (is_division_or_root(at))
            LLVMSetFastMathFlags(at, LLVMGetFastMathFlags(at) | LLVMFastMathApproxFunc);
}

void ptx_flush_to_zero(const Ir *ir) {
    Arithmetic arithmetic = ir->context->options.arithmetic;
    if (!arithmetic.flush_to_zero && !arithmetic.approximate)
        return;
    static const char flag[] = "nvvm-reflect-ftz"; // which libdevice asks about
    LLVMAddModuleFlag(ir->module, LLVMModuleFlagBehaviorOverride, flag, strlen(flag),
                      LLVMValueAsMetadata(target_int32(ir, 1)));
    EACH_FUNCTION(function, ir->module)
    if (!LLVMIsDeclaration(function))
        target_add_string_attribute(ir, function, "denormal-fp-math-f32",
                                    "preserve-sign,preserve-sign");
}
