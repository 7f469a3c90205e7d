// An object has its CPU code twice: for x86-64-v3, which has AVX2 and FMA, and as a baseline for
// any x86-64. Each function that others call chooses between them.
//
// Few processors run the baseline now, so all of it is a fallback, and it has only the general
// variant of a kernel that has two.
#include "codegen/cpu/cpu.h"

#include "codegen/target/arithmetic/arithmetic.h"
#include "codegen/target/contraction.h"
#include "codegen/target/fallbacks.h"
#include "codegen/target/unset.h"

#include <llvm-c/Linker.h>
#include <string.h>

static const char wide_suffix[] = ".v3", baseline_suffix[] = ".v1";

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

static bool divides_bytes(LLVMValueRef instruction) {
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    LLVMTypeRef type = LLVMTypeOf(instruction);
    return (opcode == LLVMSDiv || opcode == LLVMSRem || opcode == LLVMUDiv || opcode == LLVMURem) &&
           LLVMGetTypeKind(type) == LLVMVectorTypeKind &&
           LLVMGetIntTypeWidth(LLVMGetElementType(type)) == 8;
}

// Divides vectors of bytes in 16 bits. LLVM 22's x86 backend gives zeros where a short one is
// divided by a constant, reversed and then multiplied.
static void widen_byte_divisions(const Ir *ir, LLVMValueRef function) {
    for (LLVMValueRef at = target_first_instruction(function), next; at; at = next) {
        next = target_next_instruction(at);
        if (!divides_bytes(at))
            continue;
        LLVMOpcode opcode = LLVMGetInstructionOpcode(at);
        LLVMTypeRef bytes = LLVMTypeOf(at), words = LLVMVectorType(LLVMInt16TypeInContext(ir->llvm),
                                                                   LLVMGetVectorSize(bytes));
        LLVMPositionBuilderBefore(ir->builder, at);
        LLVMValueRef operands[2];
        for (int i = 0; i < 2; i++)
            operands[i] = LLVMBuildIntCast2(ir->builder, LLVMGetOperand(at, i), words,
                                            opcode == LLVMSDiv || opcode == LLVMSRem, "");
        LLVMValueRef result = LLVMBuildBinOp(ir->builder, opcode, operands[0], operands[1], "");
        LLVMReplaceAllUsesWith(at, LLVMBuildTrunc(ir->builder, result, bytes, ""));
        LLVMInstructionEraseFromParent(at);
    }
}

// Selecting instructions the quick way, LLVM 22's x86 backend folds the load of a real into a blend
// that reads 16 bytes, which may run off the end of an array. It leaves a volatile load alone.
static void keep_loads_from_blends(LLVMValueRef function) {
    if (!fallback_is_marked(function))
        return;
    for (LLVMValueRef at = target_first_instruction(function); at;
         at = target_next_instruction(at)) {
        LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(at));
        if (!LLVMIsASelectInst(at) || (kind != LLVMFloatTypeKind && kind != LLVMDoubleTypeKind))
            continue;
        for (int i = 1; i <= 2; i++)
            if (LLVMIsALoadInst(LLVMGetOperand(at, i)))
                LLVMSetVolatile(LLVMGetOperand(at, i), true);
    }
}

static bool optimize_fully(const Ir *ir, LLVMTargetMachineRef machine) {
    if (!fallbacks_optimize(ir, machine, false) || !forward_stores(ir, machine))
        return false;
    if (cpu_takes_gpu_schedules(&ir->context->options))
        divisions_expand(ir);
    unset_define_integers(ir);
    return true;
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
    EACH_FUNCTION(function, ir->module) {
        widen_byte_divisions(ir, function);
        keep_loads_from_blends(function);
    }
    return true;
}

typedef VEC(LLVMValueRef) Globals;

// Both versions must use the same variables. Returns those that were local.
static Globals expose_variables(const Ir *ir) {
    Globals exposed = {0};
    for (LLVMValueRef at = LLVMGetFirstGlobal(ir->module); at; at = LLVMGetNextGlobal(at)) {
        if (!target_is_local(at) || LLVMIsGlobalConstant(at))
            continue;
        rename_with(ir, at, ".data");
        LLVMSetLinkage(at, LLVMExternalLinkage);
        VEC_PUSH(&ir->context->arena, &exposed, at);
    }
    return exposed;
}

static LLVMModuleRef copy_functions(const Ir *ir) {
    LLVMModuleRef copy = LLVMCloneModule(ir->module);
    for (LLVMValueRef at = LLVMGetFirstGlobal(copy); at; at = LLVMGetNextGlobal(at))
        if (!LLVMIsDeclaration(at) && !target_is_local(at)) {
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

// A function that others call.
typedef struct Choice {
    const char *name, *baseline;
} Choice;

typedef VEC(Choice) ChoiceList;

static void add_chooser(const Ir *ir, Choice choice) {
    Arena *arena = &ir->context->arena;
    LLVMValueRef wide =
        LLVMGetNamedFunction(ir->module, arena_format(arena, "%s%s", choice.name, wide_suffix));
    LLVMTypeRef type = LLVMGlobalGetValueType(wide);
    LLVMValueRef baseline = LLVMGetNamedFunction(ir->module, choice.baseline)
                                ?: LLVMAddFunction(ir->module, choice.baseline, type);
    LLVMValueRef chooser = LLVMAddFunction(ir->module, choice.name, type);
    LLVMSetLinkage(chooser, LLVMGetLinkage(wide));
    LLVMSetVisibility(chooser, LLVMGetVisibility(wide));
    if (LLVMIsDeclaration(baseline))
        LLVMSetVisibility(baseline, LLVMHiddenVisibility);
    else
        LLVMSetLinkage(baseline, LLVMInternalLinkage);
    LLVMSetLinkage(wide, LLVMInternalLinkage);
    ir_add_attribute(chooser, LLVMAttributeFunctionIndex, "nounwind");

    LLVMPositionBuilderAtEnd(ir->builder, LLVMAppendBasicBlockInContext(ir->llvm, chooser, ""));
    LLVMSetCurrentDebugLocation2(ir->builder, NULL);
    unsigned count = LLVMCountParams(chooser);
    LLVMValueRef *arguments = ARENA_ARRAY(arena, LLVMValueRef, count);
    LLVMGetParams(chooser, arguments);
    LLVMValueRef chosen = LLVMBuildSelect(ir->builder, runs_wide_code(ir), wide, baseline, "");
    LLVMValueRef result = LLVMBuildCall2(ir->builder, type, chosen, arguments, count, "");
    LLVMSetTailCall(result, true);
    if (LLVMGetTypeKind(LLVMTypeOf(result)) == LLVMVoidTypeKind)
        LLVMBuildRetVoid(ir->builder);
    else
        LLVMBuildRet(ir->builder, result);
}

// Frees their names for the choosers, and deletes each usual entry that a general one can replace.
static ChoiceList list_choices(const Ir *ir) {
    Arena *arena = &ir->context->arena;
    ChoiceList choices = {0};
    for (LLVMValueRef at = LLVMGetFirstFunction(ir->module), next; at; at = next) {
        next = LLVMGetNextFunction(at);
        if (LLVMIsDeclaration(at) || target_is_local(at))
            continue;
        LLVMAttributeRef general = LLVMGetStringAttributeAtIndex(
            at, LLVMAttributeFunctionIndex, CPU_GENERAL_ENTRY, strlen(CPU_GENERAL_ENTRY));
        const char *name = name_with(ir, at, "");
        const char *stem = general ? LLVMGetStringAttributeValue(general, &(unsigned){0}) : name;
        VEC_PUSH(arena, &choices,
                 (Choice){name, arena_format(arena, "%s%s", stem, baseline_suffix)});
        if (general)
            LLVMDeleteFunction(at);
        else
            rename_with(ir, at, baseline_suffix);
    }
    return choices;
}

static bool optimize_both(Ir *ir, LLVMTargetMachineRef machine, LLVMModuleRef *baseline) {
    Globals exposed = expose_variables(ir);
    Ir wide = *ir;
    wide.module = copy_functions(ir);
    ChoiceList choices = list_choices(ir);
    contraction_undo(ir);
    if (!optimize_wide(&wide, machine) || !fallbacks_optimize_all(ir, machine))
        return false;
    if (baseline && !exposed.count) {
        VEC_EACH (choice, choices)
            LLVMSetVisibility(LLVMGetNamedFunction(ir->module, choice->baseline),
                              LLVMHiddenVisibility);
        *baseline = ir->module;
        ir->module = wide.module;
    } else if (LLVMLinkModules2(ir->module, wide.module)) {
        return false;
    }
    VEC_EACH (variable, exposed)
        LLVMSetLinkage(*variable, LLVMInternalLinkage);
    VEC_EACH (choice, choices)
        add_chooser(ir, *choice);
    return true;
}

bool cpu_optimize(Ir *ir, LLVMTargetMachineRef machine, int only_level, LLVMModuleRef *baseline) {
    bool has_levels = strstr(LLVMGetTarget(ir->module), "x86_64") == LLVMGetTarget(ir->module);
    bool may_be_wide = has_levels && ir->context->options.optimization >= 2;
    if (may_be_wide && !only_level)
        return optimize_both(ir, machine, baseline);
    if (may_be_wide && only_level >= CUF_CPU_LEVEL_WIDE)
        return optimize_wide(ir, machine);
    contraction_undo(ir);
    return optimize_fully(ir, machine);
}
