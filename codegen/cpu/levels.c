// An object has its CPU code twice: for any x86-64, and for x86-64-v3, which has AVX2 and FMA. Each
// function that others call chooses between them.
#include "codegen/cpu/cpu.h"

#include "codegen/target/contraction.h"

#include <llvm-c/Linker.h>
#include <string.h>

static const char wide_suffix[] = ".v3";

static bool is_local(LLVMValueRef global) {
    LLVMLinkage linkage = LLVMGetLinkage(global);
    return linkage == LLVMInternalLinkage || linkage == LLVMPrivateLinkage;
}

static const char *name_with(const Ir *ir, LLVMValueRef value, const char *suffix) {
    return arena_format(&ir->context->arena, "%s%s", target_name_of(value), suffix);
}

static void rename_with(const Ir *ir, LLVMValueRef value, const char *suffix) {
    const char *name = name_with(ir, value, suffix);
    LLVMSetValueName2(value, name, strlen(name));
}

// Unrolling leaves loads of one lane of a vector that was just stored. If LLVM 22's x86 backend
// forwards those itself, it can lose a zero extension (llvm-project pull request 223750).
static bool forward_stores(const Ir *ir, LLVMTargetMachineRef machine) {
    return !ir->context->options.optimization || backend_run_passes(ir, machine, "function(gvn)");
}

static bool optimize_fully(const Ir *ir, LLVMTargetMachineRef machine) {
    return backend_optimize(ir, machine, true) && forward_stores(ir, machine);
}

static bool optimize_wide(const Ir *ir, LLVMTargetMachineRef machine) {
    EACH_FUNCTION(function, ir->module)
    if (!LLVMIsDeclaration(function))
        target_add_string_attribute(ir, function, "target-cpu", "x86-64-v3");
    if (!ir->context->options.arithmetic.scalar_maths)
        cpu_offer_vector_maths(ir);
    if (!optimize_fully(ir, machine))
        return false;
    cpu_settle_vector_maths(ir);
    return true;
}

typedef VEC(LLVMValueRef) Globals;

// Both versions must use the same variables. Returns those that were local.
static Globals expose_variables(const Ir *ir) {
    Globals exposed = {0};
    for (LLVMValueRef at = LLVMGetFirstGlobal(ir->module); at; at = LLVMGetNextGlobal(at)) {
        if (!is_local(at) || LLVMIsGlobalConstant(at))
            continue;
        rename_with(ir, at, ".data");
        LLVMSetLinkage(at, LLVMExternalLinkage);
        VEC_PUSH(&ir->context->arena, &exposed, at);
    }
    return exposed;
}

static LLVMModuleRef copy_functions(const Ir *ir) {
    LLVMModuleRef copy = LLVMCloneModule(ir->module);
    LLVMSetModuleInlineAsm2(copy, "", 0);
    for (LLVMValueRef at = LLVMGetFirstGlobal(copy); at; at = LLVMGetNextGlobal(at))
        if (!LLVMIsDeclaration(at) && !is_local(at) && LLVMGetLinkage(at) != LLVMAppendingLinkage) {
            LLVMSetInitializer(at, NULL);
            LLVMSetLinkage(at, LLVMExternalLinkage);
        }
    EACH_FUNCTION(function, copy)
    if (!LLVMIsDeclaration(function))
        rename_with(ir, function, wide_suffix);
    return copy;
}

static LLVMValueRef runs_wide_code(const Ir *ir) {
    static const char name[] = "cuf_cpu_level";
    LLVMTypeRef type = LLVMInt32TypeInContext(ir->llvm);
    LLVMValueRef level = LLVMGetNamedGlobal(ir->module, name);
    level = level ? level : LLVMAddGlobal(ir->module, type, name);
    return LLVMBuildICmp(ir->builder, LLVMIntSGE, LLVMBuildLoad2(ir->builder, type, level, ""),
                         target_int32(ir, CUF_CPU_LEVEL_WIDE), "");
}

// The chooser takes the baseline's name.
static void add_chooser(const Ir *ir, LLVMValueRef baseline, LLVMValueRef wide) {
    const char *name = name_with(ir, baseline, "");
    rename_with(ir, baseline, ".v1");
    LLVMTypeRef type = LLVMGlobalGetValueType(baseline);
    LLVMValueRef chooser = LLVMAddFunction(ir->module, name, type);
    LLVMSetLinkage(chooser, LLVMGetLinkage(baseline));
    LLVMSetVisibility(chooser, LLVMGetVisibility(baseline));
    LLVMSetLinkage(baseline, LLVMInternalLinkage);
    LLVMSetLinkage(wide, LLVMInternalLinkage);
    ir_add_attribute(chooser, LLVMAttributeFunctionIndex, "nounwind");

    LLVMPositionBuilderAtEnd(ir->builder, LLVMAppendBasicBlockInContext(ir->llvm, chooser, ""));
    LLVMSetCurrentDebugLocation2(ir->builder, NULL);
    unsigned count = LLVMCountParams(chooser);
    LLVMValueRef *arguments = ARENA_ARRAY(&ir->context->arena, LLVMValueRef, count);
    LLVMGetParams(chooser, arguments);
    LLVMValueRef chosen = LLVMBuildSelect(ir->builder, runs_wide_code(ir), wide, baseline, "");
    LLVMValueRef result = LLVMBuildCall2(ir->builder, type, chosen, arguments, count, "");
    LLVMSetTailCall(result, true);
    if (LLVMGetTypeKind(LLVMTypeOf(result)) == LLVMVoidTypeKind)
        LLVMBuildRetVoid(ir->builder);
    else
        LLVMBuildRet(ir->builder, result);
}

// Few processors run the baseline now, so little of the compiler's time goes on it.
static bool optimize_both(const Ir *ir, LLVMTargetMachineRef machine) {
    Globals exposed = expose_variables(ir);
    Ir wide = *ir;
    wide.module = copy_functions(ir);
    contraction_undo(ir);
    if (!optimize_wide(&wide, machine) || !backend_run_passes(ir, machine, "default<O1>") ||
        !forward_stores(ir, machine))
        return false;
    Globals called = {0};
    EACH_FUNCTION(function, ir->module)
    if (!LLVMIsDeclaration(function) && !is_local(function))
        VEC_PUSH(&ir->context->arena, &called, function);
    if (LLVMLinkModules2(ir->module, wide.module))
        return false;
    VEC_EACH (variable, exposed)
        LLVMSetLinkage(*variable, LLVMInternalLinkage);
    VEC_EACH (function, called)
        add_chooser(ir, *function,
                    LLVMGetNamedFunction(ir->module, name_with(ir, *function, wide_suffix)));
    return true;
}

bool cpu_optimize(const Ir *ir, LLVMTargetMachineRef machine, int only_level) {
    bool has_levels = strstr(LLVMGetTarget(ir->module), "x86_64") == LLVMGetTarget(ir->module);
    bool may_be_wide = has_levels && ir->context->options.optimization >= 2;
    if (may_be_wide && !only_level)
        return optimize_both(ir, machine);
    if (may_be_wide && only_level >= CUF_CPU_LEVEL_WIDE)
        return optimize_wide(ir, machine);
    contraction_undo(ir);
    return optimize_fully(ir, machine);
}
