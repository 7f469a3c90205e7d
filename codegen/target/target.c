// What the PTX and CPU targets share: small builders, the inlining policy and the aliasing rule.
#include "codegen/target/target.h"

#include "codegen/target/arithmetic/arithmetic.h"
#include "codegen/target/contraction.h"
#include "codegen/target/debug_units.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

static LLVMValueRef first_instruction_from(LLVMBasicBlockRef block) {
    return block ? LLVMGetFirstInstruction(block) : NULL;
}

LLVMValueRef target_first_instruction(LLVMValueRef function) {
    return first_instruction_from(LLVMGetFirstBasicBlock(function));
}

LLVMValueRef target_next_instruction(LLVMValueRef instruction) {
    LLVMValueRef next = LLVMGetNextInstruction(instruction);
    if (next)
        return next;
    return first_instruction_from(LLVMGetNextBasicBlock(LLVMGetInstructionParent(instruction)));
}

const char *target_name_of(LLVMValueRef value) {
    size_t length;
    return LLVMGetValueName2(value, &length);
}

LLVMValueRef target_int32(const Ir *ir, int64_t value) {
    return LLVMConstInt(LLVMInt32TypeInContext(ir->llvm), (uint64_t)value, true);
}

LLVMValueRef target_int64(const Ir *ir, int64_t value) {
    return LLVMConstInt(LLVMInt64TypeInContext(ir->llvm), (uint64_t)value, true);
}

LLVMTypeRef target_bytes_type(const Ir *ir, int64_t count) {
    return LLVMArrayType2(LLVMInt8TypeInContext(ir->llvm), (uint64_t)count);
}

LLVMTypeRef target_pointer_type(const Ir *ir) {
    return LLVMPointerTypeInContext(ir->llvm, SPACE_GENERIC);
}

LLVMValueRef target_begin_function(const Ir *ir, const char *name, LLVMTypeRef *parameters,
                                   int count) {
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(ir->llvm), parameters, count, false);
    LLVMValueRef function = LLVMAddFunction(ir->module, name, type);
    ir_add_attribute(function, LLVMAttributeFunctionIndex, "nounwind");
    LLVMPositionBuilderAtEnd(ir->builder, LLVMAppendBasicBlockInContext(ir->llvm, function, ""));
    return function;
}

LLVMValueRef target_call(const Ir *ir, LLVMValueRef function, LLVMValueRef *arguments, int count) {
    return LLVMBuildCall2(ir->builder, LLVMGlobalGetValueType(function), function, arguments, count,
                          "");
}

void target_add_string_attribute(const Ir *ir, LLVMValueRef function, const char *key,
                                 const char *value) {
    LLVMAddAttributeAtIndex(
        function, LLVMAttributeFunctionIndex,
        LLVMCreateStringAttribute(ir->llvm, key, strlen(key), value, strlen(value)));
}

void target_move_to_builder(const Ir *ir, LLVMValueRef instruction) {
    LLVMInstructionRemoveFromParent(instruction);
    LLVMMetadataRef location = LLVMInstructionGetDebugLoc(instruction);
    LLVMInsertIntoBuilder(ir->builder, instruction);
    LLVMInstructionSetDebugLoc(instruction, location);
}

LLVMValueRef target_clone(const Ir *ir, LLVMValueRef instruction, const Map *copies) {
    LLVMValueRef copy = LLVMInstructionClone(instruction);
    for (int i = 0; i < LLVMGetNumOperands(copy); i++) {
        LLVMValueRef operand = map_get(copies, LLVMGetOperand(copy, i));
        if (operand)
            LLVMSetOperand(copy, i, operand);
    }
    LLVMInsertIntoBuilder(ir->builder, copy);
    return copy;
}

LLVMBasicBlockRef target_split_before(const Ir *ir, LLVMValueRef instruction) {
    LLVMBasicBlockRef block = LLVMGetInstructionParent(instruction);
    LLVMBasicBlockRef top = LLVMInsertBasicBlockInContext(ir->llvm, block, "");
    for (LLVMUseRef use; (use = LLVMGetFirstUse(LLVMBasicBlockAsValue(block)));) {
        LLVMValueRef branch = LLVMGetUser(use);
        for (unsigned i = 0; i < LLVMGetNumSuccessors(branch); i++)
            if (LLVMGetSuccessor(branch, i) == block)
                LLVMSetSuccessor(branch, i, top);
    }
    LLVMPositionBuilderAtEnd(ir->builder, top);
    for (LLVMValueRef first; (first = LLVMGetFirstInstruction(block)) != instruction;)
        target_move_to_builder(ir, first);
    LLVMBuildBr(ir->builder, block);
    return top;
}

void target_expand_calls(const Ir *ir, const char *name, CallExpander *expand, const void *state) {
    LLVMValueRef function = LLVMGetNamedFunction(ir->module, name);
    if (!function)
        return;
    for (LLVMUseRef use; (use = LLVMGetFirstUse(function));) {
        LLVMValueRef call = LLVMGetUser(use);
        LLVMPositionBuilderBefore(ir->builder, call);
        LLVMReplaceAllUsesWith(call, expand(ir, call, state));
        LLVMInstructionEraseFromParent(call);
    }
    LLVMClearInsertionPosition(ir->builder);
    LLVMSetCurrentDebugLocation2(ir->builder, NULL);
    LLVMDeleteFunction(function);
}

IndexWord target_index_word(LLVMValueRef call) {
    // CUDA's limits on the sizes of a block and a grid, which the CPU target keeps too.
    static const int64_t largest_sizes[] = {1024, 1024, 64, INT32_MAX, 65535, 65535};
    int number = (int)LLVMConstIntGetZExtValue(LLVMGetOperand(call, 1));
    int first = number / COUNT_OF(largest_sizes); // an index is from 0, a size from 1
    return (IndexWord){number, first, largest_sizes[number % COUNT_OF(largest_sizes)] + first};
}

bool target_variant_is_repeat(const DeviceKernel *kernel, int variant) {
    return variant != CUF_VARIANT_USUAL &&
           kernel->bodies[variant] == kernel->bodies[CUF_VARIANT_USUAL];
}

bool target_has_attribute(LLVMValueRef function, unsigned index, const char *name) {
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    return LLVMGetEnumAttributeAtIndex(function, index, kind) != NULL;
}

void target_remove_attribute(LLVMValueRef function, const char *name) {
    LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                   LLVMGetEnumAttributeKindForName(name, strlen(name)));
}

bool target_is_local(LLVMValueRef global) {
    LLVMLinkage linkage = LLVMGetLinkage(global);
    return linkage == LLVMInternalLinkage || linkage == LLVMPrivateLinkage;
}

// In instructions before optimisation. Without a limit, nested calls could grow exponentially.
// A procedure that was marked for inlining may be larger, up to a multiple of the whole module.
enum { LARGEST_INLINED = 20000, MOST_GROWTH = 4 };

int64_t target_count_instructions(LLVMValueRef function) {
    int64_t count = 0;
    for (LLVMValueRef at = target_first_instruction(function); at; at = target_next_instruction(at))
        count++;
    return count;
}

static int64_t instructions_in(LLVMModuleRef module) {
    int64_t count = 0;
    EACH_FUNCTION(function, module)
    count += target_count_instructions(function);
    return count;
}

// Marks the function always-inline unless it is recursive or too large once its own calls are
// inlined. Returns the instructions that a call to it will become. `costs` holds the answers.
static int64_t choose_inlining(Arena *arena, Map *costs, LLVMValueRef function, int64_t most) {
    int64_t *cost = map_get(costs, function);
    if (cost)
        return *cost;
    cost = ARENA_NEW(arena, int64_t);
    *cost = LARGEST_INLINED; // what a recursive call sees
    map_put(arena, costs, function, cost);

    int64_t size = 0;
    for (LLVMValueRef at = target_first_instruction(function); at;
         at = target_next_instruction(at)) {
        LLVMValueRef callee = LLVMIsACallInst(at) ? LLVMIsAFunction(LLVMGetCalledValue(at)) : NULL;
        size +=
            callee && !LLVMIsDeclaration(callee) ? choose_inlining(arena, costs, callee, most) : 1;
    }
    bool is_marked = target_has_attribute(function, LLVMAttributeFunctionIndex, "inlinehint");
    bool inlined = (size < LARGEST_INLINED || (is_marked && size < most)) &&
                   !target_has_attribute(function, LLVMAttributeFunctionIndex, "noinline");
    if (is_marked && !inlined)
        target_remove_attribute(function, "alwaysinline");
    if (inlined && LLVMGetFirstUse(function))
        ir_add_attribute(function, LLVMAttributeFunctionIndex, "alwaysinline");
    *cost = inlined ? size : 1;
    return *cost;
}

static void make_jumps_plain(const Ir *ir) {
    LLVMValueRef jumps = LLVMGetNamedFunction(ir->module, JUMPS);
    for (LLVMUseRef use; jumps && (use = LLVMGetFirstUse(jumps));) {
        LLVMValueRef call = LLVMGetUser(use);
        LLVMValueRef branch = LLVMGetBasicBlockTerminator(LLVMGetInstructionParent(call));
        LLVMBasicBlockRef never = LLVMGetSuccessor(branch, 1);
        LLVMPositionBuilderBefore(ir->builder, branch);
        LLVMBuildBr(ir->builder, LLVMGetSuccessor(branch, 0));
        LLVMInstructionEraseFromParent(branch);
        LLVMInstructionEraseFromParent(call);
        LLVMDeleteBasicBlock(never);
    }
    LLVMClearInsertionPosition(ir->builder);
    LLVMSetCurrentDebugLocation2(ir->builder, NULL);
}

// Inlining is what tells a device procedure the address spaces and the aliasing of its arguments.
bool target_inline(const Ir *ir, LLVMTargetMachineRef machine, bool is_gpu) {
    if (!debug_units_prepare(ir, machine))
        return false;
    Map costs = {0};
    int64_t most = MOST_GROWTH * instructions_in(ir->module);
    EACH_FUNCTION(function, ir->module)
    if (!LLVMIsDeclaration(function))
        choose_inlining(&ir->context->arena, &costs, function, most);
    // Products are fused while each kernel still has one body for all its variants.
    VEC(LLVMValueRef) bodies = {0};
    EACH_FUNCTION(function, ir->module)
    if (LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, COMMON_BODY,
                                      strlen(COMMON_BODY))) {
        target_remove_attribute(function, "alwaysinline");
        VEC_PUSH(&ir->context->arena, &bodies, function);
    }
    // SCCP removes branches that are never taken, in which a breakpoint could be put.
    bool keeps_variables = debug_keeps_variables(&ir->context->options);
    if (!backend_verify(ir) ||
        !backend_run_passes(ir, machine,
                            keeps_variables ? "function(sccp),always-inline"
                                            : "function(sccp),always-inline,function(sroa)"))
        return false;
    contraction_fuse(ir, is_gpu);
    powers_simplify(ir, is_gpu);
    if (is_gpu)
        sincos_join(ir);
    VEC_EACH (body, bodies)
        ir_add_attribute(*body, LLVMAttributeFunctionIndex, "alwaysinline");
    if (!backend_run_passes(ir, machine, "always-inline,globaldce"))
        return false;
    make_jumps_plain(ir);
    return keeps_variables ||
           backend_run_passes(ir, machine, "function(sroa),cgscc(function-attrs)");
}

// LLVM takes `noalias` to mean that not even a barrier changes the data, so a kernel that may see
// another thread's writes has it only on what no thread writes.
bool target_slot_is_noalias(const DeviceKernel *kernel, int variant, const Slot *slot,
                            LLVMValueRef function, int parameter) {
    const DeviceFacts *facts = &kernel->procedure->facts;
    bool sees_other_threads = facts->communicates || facts->synchronizes || facts->calls_external;
    return slot->unaliased && (variant == CUF_VARIANT_USUAL || !kernel->takes_views) &&
           (!sees_other_threads || target_has_attribute(function, parameter + 1, "readonly"));
}

static LLVMValueRef expand_to_operand(const Ir *ir, LLVMValueRef call, const void *unused) {
    (void)ir;
    (void)unused;
    return LLVMGetOperand(call, 0);
}

void target_drop_cpu_checks(const Ir *ir) {
    target_expand_calls(ir, BAR_HOST, expand_to_operand, NULL);
    target_expand_calls(ir, LIFT_BAR, expand_to_operand, NULL);
    LLVMValueRef cpu_only = LLVMGetNamedFunction(ir->module, "cuf_device_race_iteration");
    if (!cpu_only)
        return;
    for (LLVMUseRef use; (use = LLVMGetFirstUse(cpu_only));)
        LLVMInstructionEraseFromParent(LLVMGetUser(use));
    LLVMDeleteFunction(cpu_only);
}
