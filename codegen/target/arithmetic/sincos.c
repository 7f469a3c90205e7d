// Gives a sine and a cosine of one angle a single argument reduction, on a GPU. The call that
// dominates the others computes both:
//
//   c = cos(2*x);  if (p) s = sin(2*x)   becomes   t = sincos(2*x);  c = t.1;  if (p) s = t.0
//
// The call is pure and abstract until libdevice is linked, so that no analysis sees its stores.
// libdevice's sincos has the reduction and the polynomials of its sin and cos, so only the sign of
// a NaN can change.
#include "codegen/target/arithmetic/reals.h"
#include "codegen/target/flow.h"
#include "frontend/ast/linkage.h"

#include <string.h>

typedef struct Precision {
    const char *parts[2]; // the sine and the cosine
    const char *abstract, *library;
    LLVMTypeKind kind;
} Precision;

static const Precision precisions[] = {
    {{"sinf", "cosf"}, "cuf.sincosf", "__nv_sincosf", LLVMFloatTypeKind},
    {{"sin", "cos"}, "cuf.sincos", "__nv_sincos", LLVMDoubleTypeKind},
};

// ---- Equal angles. LLVM has yet to merge common subexpressions. ----

enum { MOST_STEPS = 400 }; // of one comparison

static bool is_pure_call(LLVMValueRef at) {
    LLVMValueRef callee = LLVMIsACallInst(at) ? LLVMIsAFunction(LLVMGetCalledValue(at)) : NULL;
    if (!callee)
        return false;
    LLVMAttributeRef memory =
        LLVMGetEnumAttributeAtIndex(callee, LLVMAttributeFunctionIndex,
                                    LLVMGetEnumAttributeKindForName("memory", strlen("memory")));
    return memory && !LLVMGetEnumAttributeValue(memory) &&
           (!target_has_attribute(callee, LLVMAttributeFunctionIndex, "convergent") ||
            linkage_is_maths_function(target_name_of(callee)));
}

static bool depends_on_operands_alone(LLVMValueRef at) {
    return LLVMIsABinaryOperator(at) || LLVMIsAUnaryOperator(at) || LLVMIsACastInst(at) ||
           LLVMIsAGetElementPtrInst(at) || LLVMIsAExtractValueInst(at) || LLVMIsACmpInst(at) ||
           LLVMIsASelectInst(at) || is_pure_call(at);
}

static bool is_plain_load(LLVMValueRef at) {
    return LLVMIsALoadInst(at) && !LLVMGetVolatile(at) &&
           LLVMGetOrdering(at) == LLVMAtomicOrderingNotAtomic;
}

// Whether both are loads, and the second follows in the same block with no write between.
static bool read_same_memory(LLVMValueRef first, LLVMValueRef second, int *steps) {
    LLVMValueRef at = first;
    while (at != second && --*steps > 0 &&
           (is_plain_load(at) || depends_on_operands_alone(at) || LLVMIsAInsertValueInst(at)))
        at = LLVMGetNextInstruction(at);
    return at == second && is_plain_load(first) && is_plain_load(second);
}

static bool have_same_operation(LLVMValueRef a, LLVMValueRef b) {
    if (!LLVMIsAInstruction(a) || LLVMGetInstructionOpcode(a) != LLVMGetInstructionOpcode(b) ||
        LLVMTypeOf(a) != LLVMTypeOf(b) || LLVMGetNumOperands(a) != LLVMGetNumOperands(b))
        return false;
    if (LLVMIsAGetElementPtrInst(a))
        return LLVMGetGEPSourceElementType(a) == LLVMGetGEPSourceElementType(b);
    if (LLVMIsAExtractValueInst(a))
        return LLVMGetNumIndices(a) == 1 && LLVMGetNumIndices(b) == 1 &&
               LLVMGetIndices(a)[0] == LLVMGetIndices(b)[0];
    if (LLVMIsAICmpInst(a))
        return LLVMGetICmpPredicate(a) == LLVMGetICmpPredicate(b);
    return !LLVMIsAFCmpInst(a) || LLVMGetFCmpPredicate(a) == LLVMGetFCmpPredicate(b);
}

static bool are_equal(LLVMValueRef a, LLVMValueRef b, int *steps) {
    if (a == b)
        return true;
    if (--*steps <= 0 || !have_same_operation(a, b))
        return false;
    for (int i = 0; i < LLVMGetNumOperands(a); i++)
        if (!are_equal(LLVMGetOperand(a, i), LLVMGetOperand(b, i), steps))
            return false;
    return depends_on_operands_alone(a) || read_same_memory(a, b, steps);
}

// ---- Joining ----

typedef struct PartCall {
    LLVMValueRef value; // NULL once it is replaced
    unsigned part;
} PartCall;
typedef VEC(PartCall) PartCallList;

// A program may have declared the name in some other way.
static bool is_call_of(LLVMValueRef at, const char *name, LLVMTypeKind kind) {
    return is_pure_call(at) && LLVMIsDeclaration(LLVMGetCalledValue(at)) &&
           strcmp(target_name_of(LLVMGetCalledValue(at)), name) == 0 &&
           LLVMGetTypeKind(LLVMTypeOf(at)) == kind && LLVMGetNumArgOperands(at) == 1 &&
           LLVMTypeOf(LLVMGetOperand(at, 0)) == LLVMTypeOf(at);
}

// Each comes after those that dominate it.
static PartCallList find_calls(Arena *arena, const Flow *flow, const Precision *precision) {
    PartCallList calls = {0};
    VEC_EACH (block, flow->blocks)
        FLOW_EACH_INSTRUCTION(at, *block)
    for (unsigned part = 0; part < 2; part++)
        if (LLVMGetFirstUse(at) && is_call_of(at, precision->parts[part], precision->kind))
            VEC_PUSH(arena, &calls, (PartCall){at, part});
    return calls;
}

static bool can_serve(const Flow *flow, LLVMValueRef first, LLVMValueRef later) {
    const FlowBlock *above = flow_block_of(flow, first), *below = flow_block_of(flow, later);
    return (above == below || (flow->is_structured && flow_dominates(above, below))) &&
           are_equal(LLVMGetOperand(first, 0), LLVMGetOperand(later, 0), &(int){MOST_STEPS});
}

// Joins the first call with those before `end` that it can serve, if they need both parts.
static bool join(const Ir *ir, const Flow *flow, const char *name, PartCall *first,
                 const PartCall *end) {
    VEC(PartCall *) served = {0};
    bool needs_both = false;
    for (PartCall *call = first; call < end; call++)
        if (call->value && can_serve(flow, first->value, call->value)) {
            VEC_PUSH(&ir->context->arena, &served, call);
            needs_both |= call->part != first->part;
        }
    if (!needs_both)
        return false;
    LLVMValueRef angle = LLVMGetOperand(first->value, 0);
    LLVMTypeRef types[] = {LLVMTypeOf(angle), LLVMTypeOf(angle)};
    LLVMPositionBuilderBefore(ir->builder, first->value);
    LLVMValueRef both =
        ir_call_named(ir, name, LLVMStructTypeInContext(ir->llvm, types, 2, false), &angle, 1);
    ir_mark_pure(LLVMGetCalledValue(both));
    LLVMValueRef parts[] = {LLVMBuildExtractValue(ir->builder, both, 0, ""),
                            LLVMBuildExtractValue(ir->builder, both, 1, "")};
    VEC_EACH (call, served) {
        LLVMReplaceAllUsesWith((*call)->value, parts[(*call)->part]);
        LLVMInstructionEraseFromParent((*call)->value);
        (*call)->value = NULL;
    }
    return true;
}

static void join_all(const Ir *ir, const Precision *precision) {
    Arena *arena = &ir->context->arena;
    LLVMValueRef sine = LLVMGetNamedFunction(ir->module, precision->parts[0]);
    Map callers = {0};
    for (LLVMUseRef use = sine ? LLVMGetFirstUse(sine) : NULL; use; use = LLVMGetNextUse(use))
        if (LLVMIsACallInst(LLVMGetUser(use))) {
            LLVMValueRef caller =
                LLVMGetBasicBlockParent(LLVMGetInstructionParent(LLVMGetUser(use)));
            map_put(arena, &callers, caller, caller);
        }
    VEC_EACH (caller, callers.entries) {
        Flow flow = flow_of_optimized(arena, caller->value);
        PartCallList calls = find_calls(arena, &flow, precision);
        VEC_EACH (call, calls)
            if (call->value &&
                join(ir, &flow, precision->abstract, call, calls.items + calls.count))
                arithmetic_remark(ir, caller->value, REMARK_SINCOS);
    }
}

void sincos_join(const Ir *ir) {
    const Options *options = &ir->context->options;
    if (!pass_is_on(options, "sincos"))
        return;
    timing_begin(options->timings, "sincos");
    // With fast maths, a real(4) sine or cosine is one instruction.
    for (int i = 0; i < COUNT_OF(precisions); i++)
        if (!options->arithmetic.approximate || precisions[i].kind != LLVMFloatTypeKind)
            join_all(ir, &precisions[i]);
    LLVMClearInsertionPosition(ir->builder);
    LLVMSetCurrentDebugLocation2(ir->builder, NULL);
    timing_end(options->timings);
}

static LLVMValueRef call_library(const Ir *ir, LLVMValueRef call, const void *name) {
    LLVMTypeRef pair = LLVMTypeOf(call);
    LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInstructionParent(call));
    LLVMPositionBuilderBefore(ir->builder, target_first_instruction(function));
    LLVMValueRef results = LLVMBuildAlloca(ir->builder, pair, "");
    LLVMPositionBuilderBefore(ir->builder, call);
    LLVMValueRef arguments[] = {LLVMGetOperand(call, 0), results,
                                LLVMBuildStructGEP2(ir->builder, pair, results, 1, "")};
    ir_call_named(ir, name, LLVMVoidTypeInContext(ir->llvm), arguments, COUNT_OF(arguments));
    return LLVMBuildLoad2(ir->builder, pair, results, "");
}

void sincos_expand(const Ir *ir) {
    for (int i = 0; i < COUNT_OF(precisions); i++)
        target_expand_calls(ir, precisions[i].abstract, call_library, precisions[i].library);
}
