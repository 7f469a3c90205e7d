// Makes the loop over a row of threads into the loop that one would write for a CPU. Tests such as
// `if (i <= n)` around all of a kernel's work become the loop's bounds, so its vectors need no
// mask. A grid-stride loop around all of the work moves outside it, so its accesses are
// consecutive. Either gives an order in which a GPU could have run the threads.
#include "codegen/cpu/cpu.h"

#include <string.h>

typedef struct Row {
    const Ir *ir;
    Arena *arena;
    const RowLoop *loop;
    LLVMBasicBlockRef before, head, latch;
    Map outer_blocks, varying;
    LLVMValueRef first, end; // of the threads that have work; 64 bits wide
    bool reads_memory;       // each thread does, in the part that has been passed
} Row;

// The builder stays at the end of `before`, except while the loop is rebuilt.
#define BUILDER (row->ir->builder)

static LLVMValueRef widen(const Row *row, LLVMValueRef value) {
    return LLVMBuildSExt(BUILDER, LLVMBuildFreeze(BUILDER, value, ""),
                         LLVMInt64TypeInContext(row->ir->llvm), "");
}

static LLVMValueRef apply(const Row *row, const char *name, LLVMValueRef a, LLVMValueRef b) {
    LLVMTypeRef type = LLVMTypeOf(a);
    LLVMValueRef function = LLVMGetIntrinsicDeclaration(
        row->ir->module, LLVMLookupIntrinsicID(name, strlen(name)), &type, 1);
    return target_call(row->ir, function, (LLVMValueRef[]){a, b}, 2);
}

static bool is_opcode(LLVMValueRef value, LLVMOpcode opcode) {
    return LLVMGetInstructionOpcode(value) == opcode;
}

// ---- What all threads of the row have in common ----

static bool can_run_anywhere(LLVMValueRef at) {
    if (LLVMIsACallInst(at))
        return target_has_attribute(LLVMGetCalledValue(at), LLVMAttributeFunctionIndex,
                                    "speculatable");
    if (is_opcode(at, LLVMSDiv) || is_opcode(at, LLVMUDiv) || is_opcode(at, LLVMSRem) ||
        is_opcode(at, LLVMURem))
        return LLVMIsAConstantInt(LLVMGetOperand(at, 1)) &&
               LLVMConstIntGetSExtValue(LLVMGetOperand(at, 1)) > 0;
    return LLVMIsABinaryOperator(at) || LLVMIsACastInst(at) || LLVMIsACmpInst(at) ||
           LLVMIsASelectInst(at) || LLVMIsAGetElementPtrInst(at);
}

static void move_out(const Row *row, LLVMValueRef at) {
    LLVMInstructionRemoveFromParent(at);
    LLVMInsertIntoBuilder(BUILDER, at);
}

// If the value is the same in each thread, this moves it out of the loop.
static bool hoist(Row *row, LLVMValueRef value) {
    if (!LLVMIsAInstruction(value) || map_get(&row->outer_blocks, LLVMGetInstructionParent(value)))
        return true;
    bool is_same = !map_get(&row->varying, value) &&
                   (!LLVMIsACallInst(value) || LLVMIsAIntrinsicInst(value)) &&
                   can_run_anywhere(value);
    for (int i = 0; is_same && i < LLVMGetNumOperands(value); i++)
        is_same = hoist(row, LLVMGetOperand(value, i));
    if (is_same)
        move_out(row, value);
    else
        map_put(row->arena, &row->varying, value, value);
    return is_same;
}

// A value that is `start` in thread 0, and changes by `slope` from one thread to the next.
typedef struct Line {
    LLVMValueRef start; // 64 bits wide; NULL if the value is no such line
    int slope;
} Line;

static Line line_of(Row *row, LLVMValueRef value) {
    if (value == row->loop->index)
        return (Line){target_int64(row->ir, 0), 1};
    if (hoist(row, value))
        return (Line){widen(row, value), 0};
    if (LLVMIsASExtInst(value))
        return line_of(row, LLVMGetOperand(value, 0));
    if (!cpu_is_exact_arithmetic(value) || is_opcode(value, LLVMMul))
        return (Line){0};
    LLVMValueRef left = LLVMGetOperand(value, 0), right = LLVMGetOperand(value, 1);
    if (!hoist(row, left) && !hoist(row, right))
        return (Line){0};
    Line a = line_of(row, left), b = line_of(row, right);
    if (!a.start || !b.start)
        return (Line){0};
    return is_opcode(value, LLVMAdd)
               ? (Line){LLVMBuildAdd(BUILDER, a.start, b.start, ""), a.slope + b.slope}
               : (Line){LLVMBuildSub(BUILDER, a.start, b.start, ""), a.slope - b.slope};
}

// ---- Guards ----

// Keeps the threads in which a + least <= b.
static bool keep_ordered(Row *row, LLVMValueRef a, LLVMValueRef b, int least) {
    Line low = line_of(row, a), high = line_of(row, b);
    int slope = low.slope - high.slope;
    if (!low.start || !high.start || (slope != 1 && slope != -1))
        return false;
    LLVMValueRef gap = slope > 0 ? apply(row, "llvm.ssub.sat", high.start, low.start)
                                 : apply(row, "llvm.ssub.sat", low.start, high.start);
    LLVMValueRef bound =
        apply(row, "llvm.sadd.sat", gap, target_int64(row->ir, slope > 0 ? 1 - least : least));
    if (slope > 0)
        row->end = apply(row, "llvm.smin", row->end, bound);
    else
        row->first = apply(row, "llvm.smax", row->first, bound);
    return true;
}

static bool keep_compared(Row *row, LLVMValueRef test, bool wanted) {
    LLVMValueRef a = LLVMGetOperand(test, 0), b = LLVMGetOperand(test, 1);
    LLVMIntPredicate predicate = LLVMGetICmpPredicate(test);
    bool is_less = predicate == LLVMIntSLT || predicate == LLVMIntSLE;
    if ((!is_less && predicate != LLVMIntSGT && predicate != LLVMIntSGE) ||
        LLVMGetTypeKind(LLVMTypeOf(a)) != LLVMIntegerTypeKind ||
        LLVMGetIntTypeWidth(LLVMTypeOf(a)) > 64)
        return false;
    bool is_strict = (predicate == LLVMIntSLT || predicate == LLVMIntSGT) == wanted;
    return is_less == wanted ? keep_ordered(row, a, b, is_strict)
                             : keep_ordered(row, b, a, is_strict);
}

// Only threads in which the condition is as wanted have work. Returns what is left of it to test.
static LLVMValueRef keep_threads(Row *row, LLVMValueRef condition, bool wanted) {
    LLVMValueRef known = LLVMConstInt(LLVMTypeOf(condition), wanted, false);
    if (hoist(row, condition)) {
        LLVMValueRef holds =
            LLVMBuildICmp(BUILDER, LLVMIntEQ, LLVMBuildFreeze(BUILDER, condition, ""), known, "");
        row->end = LLVMBuildSelect(BUILDER, holds, row->end, target_int64(row->ir, 0), "");
        return known;
    }
    if (LLVMIsAICmpInst(condition))
        return keep_compared(row, condition, wanted) ? known : condition;
    if (is_opcode(condition, wanted ? LLVMAnd : LLVMOr))
        for (int i = 0; i < 2; i++)
            LLVMSetOperand(condition, i, keep_threads(row, LLVMGetOperand(condition, i), wanted));
    else if (is_opcode(condition, LLVMXor) &&
             LLVMGetOperand(condition, 1) == LLVMConstAllOnes(LLVMTypeOf(condition)))
        LLVMSetOperand(condition, 0, keep_threads(row, LLVMGetOperand(condition, 0), !wanted));
    return condition;
}

static bool has_effect(LLVMValueRef at) {
    if (LLVMIsALoadInst(at))
        return LLVMGetVolatile(at) || LLVMGetOrdering(at) != LLVMAtomicOrderingNotAtomic;
    if (LLVMIsACallInst(at))
        return !(LLVMIsAIntrinsicInst(at) || cpu_is_bar(at)) ||
               !(can_run_anywhere(at) ||
                 strstr(target_name_of(LLVMGetCalledValue(at)), "llvm.lifetime."));
    return !can_run_anywhere(at) && !LLVMIsABinaryOperator(at) && !LLVMIsAPHINode(at) &&
           !LLVMIsABranchInst(at);
}

static bool is_pure(LLVMBasicBlockRef block) {
    for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at))
        if (has_effect(at))
            return false;
    return true;
}

// Whether a thread that gets here does nothing more.
static bool is_idle(const Row *row, LLVMBasicBlockRef block) {
    enum { LONGEST_WAY = 32 }; // it may be a circle
    for (int i = 0; i < LONGEST_WAY && is_pure(block); i++) {
        LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
        if (block == row->latch || LLVMIsConditional(branch))
            return block == row->latch;
        block = LLVMGetSuccessor(branch, 0);
    }
    return false;
}

static void hoist_loads(Row *row, LLVMBasicBlockRef block, bool all_threads_come) {
    for (LLVMValueRef at = LLVMGetFirstInstruction(block), next; at; at = next) {
        next = LLVMGetNextInstruction(at);
        if (LLVMIsALoadInst(at) && all_threads_come && hoist(row, LLVMGetOperand(at, 0)))
            move_out(row, at);
        else if (LLVMIsALoadInst(at))
            row->reads_memory = true;
    }
}

// Follows the threads that have work from the loop's head. Returns the last block before a join, or
// NULL if the work starts sooner.
static LLVMBasicBlockRef pass_guards(Row *row, LLVMBasicBlockRef *join) {
    bool all_threads_come = true;
    for (LLVMBasicBlockRef block = row->head; block != row->latch && is_pure(block);) {
        hoist_loads(row, block, all_threads_come);
        LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
        bool works_if = true;
        if (LLVMIsConditional(branch)) {
            works_if = is_idle(row, LLVMGetSuccessor(branch, 1));
            if (!works_if && !is_idle(row, LLVMGetSuccessor(branch, 0)))
                break;
            LLVMSetCondition(branch, keep_threads(row, LLVMGetCondition(branch), works_if));
            all_threads_come = false;
        }
        *join = LLVMGetSuccessor(branch, !works_if);
        if (LLVMGetNextUse(LLVMGetFirstUse(LLVMBasicBlockAsValue(*join))))
            return block;
        block = *join;
    }
    return NULL;
}

// ---- Grid-stride loops ----

typedef struct GridStride {
    LLVMValueRef variable, start, last, step;
    bool excludes_last;
    LLVMValueRef test, back; // the branches that leave it and repeat it
} GridStride;

static bool is_positive(const Row *row, LLVMValueRef value) {
    if (LLVMIsASExtInst(value))
        return is_positive(row, LLVMGetOperand(value, 0));
    if (is_opcode(value, LLVMMul) && LLVMGetNSW(value))
        return is_positive(row, LLVMGetOperand(value, 0)) &&
               is_positive(row, LLVMGetOperand(value, 1));
    return value == row->loop->block_size || value == row->loop->grid_size ||
           (LLVMIsAConstantInt(value) && LLVMConstIntGetSExtValue(value) > 0);
}

// A DO loop ends with last - variable >= step, and a DO WHILE starts with variable <= last.
static bool find_test(GridStride *stride, LLVMBasicBlockRef head) {
    bool is_counted = LLVMIsConditional(stride->back);
    stride->test = is_counted ? stride->back : LLVMGetBasicBlockTerminator(head);
    if (!LLVMIsABranchInst(stride->test) || !LLVMIsConditional(stride->test) ||
        !LLVMIsAICmpInst(LLVMGetCondition(stride->test)))
        return false;
    LLVMValueRef test = LLVMGetCondition(stride->test), left = LLVMGetOperand(test, 0);
    LLVMIntPredicate predicate = LLVMGetICmpPredicate(test);
    if (!is_counted) {
        stride->last = LLVMGetOperand(test, 1);
        stride->excludes_last = predicate == LLVMIntSLT;
        return is_pure(head) && left == stride->variable &&
               (stride->excludes_last || predicate == LLVMIntSLE);
    }
    if (predicate != LLVMIntUGE || !is_opcode(left, LLVMSub))
        return false;
    stride->last = LLVMGetOperand(left, 0);
    return LLVMGetOperand(left, 1) == stride->variable && LLVMGetOperand(test, 1) == stride->step &&
           LLVMGetSuccessor(stride->back, 0) == head;
}

static bool leaves_early(Row *row, const GridStride *stride, LLVMBasicBlockRef block, Map *seen) {
    if (block == row->latch || map_get(seen, block))
        return block == row->latch;
    map_put(row->arena, seen, block, block);
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
    unsigned count = branch == stride->test ? 1 : LLVMGetNumSuccessors(branch);
    for (unsigned i = 0; i < count; i++)
        if (leaves_early(row, stride, LLVMGetSuccessor(branch, i), seen))
            return true;
    return false;
}

static bool has_private_memory(const Row *row) {
    for (LLVMValueRef at = target_first_instruction(LLVMGetBasicBlockParent(row->head)); at;
         at = target_next_instruction(at))
        if (LLVMIsAAllocaInst(at))
            return true;
    return false;
}

// Each trip will start the thread afresh, so nothing but the variable may pass from trip to trip.
static bool find_stride(Row *row, LLVMBasicBlockRef from, LLVMBasicBlockRef head,
                        GridStride *stride) {
    LLVMValueRef variable = LLVMGetFirstInstruction(head);
    if (row->reads_memory || !LLVMIsAPHINode(variable) || LLVMCountIncoming(variable) != 2 ||
        LLVMIsAPHINode(LLVMGetNextInstruction(variable)) || has_private_memory(row))
        return false;
    unsigned again = LLVMGetIncomingBlock(variable, 0) == from;
    LLVMValueRef next = LLVMGetIncomingValue(variable, again);
    if (!is_opcode(next, LLVMAdd) || !LLVMGetNSW(next) || LLVMGetOperand(next, 0) != variable)
        return false;
    Line first = line_of(row, LLVMGetIncomingValue(variable, !again));
    *stride =
        (GridStride){.variable = variable,
                     .start = first.start,
                     .step = LLVMGetOperand(next, 1),
                     .back = LLVMGetBasicBlockTerminator(LLVMGetIncomingBlock(variable, again))};
    return first.slope == 1 && LLVMIsABranchInst(stride->back) && find_test(stride, head) &&
           is_positive(row, stride->step) && hoist(row, stride->step) && hoist(row, stride->last) &&
           is_idle(row, LLVMGetSuccessor(stride->test, 1)) &&
           !leaves_early(row, stride, head, &(Map){0});
}

// Adds a loop over the trips, which starts with `trip`. Returns the block that ends one.
static LLVMBasicBlockRef move_stride_out(Row *row, const GridStride *stride,
                                         LLVMBasicBlockRef trip) {
    LLVMValueRef start = stride->start, step = widen(row, stride->step);
    LLVMValueRef end = apply(row, "llvm.sadd.sat", widen(row, stride->last),
                             target_int64(row->ir, !stride->excludes_last));
    LLVMPositionBuilderAtEnd(BUILDER, trip);
    LLVMValueRef base = LLVMBuildPhi(BUILDER, LLVMTypeOf(start), "");
    row->end = apply(row, "llvm.smin", row->end, apply(row, "llvm.ssub.sat", end, base));

    LLVMBasicBlockRef next = LLVMInsertBasicBlockInContext(row->ir->llvm, row->head, "");
    LLVMPositionBuilderAtEnd(BUILDER, next);
    LLVMAddIncoming(base, (LLVMValueRef[]){start, apply(row, "llvm.sadd.sat", base, step)},
                    (LLVMBasicBlockRef[]){row->before, next}, 2);
    LLVMBuildBr(BUILDER, trip);

    LLVMTypeRef type = LLVMTypeOf(stride->variable);
    LLVMPositionBuilderBefore(BUILDER, LLVMGetNextInstruction(stride->variable));
    LLVMReplaceAllUsesWith(
        stride->variable,
        LLVMBuildNSWAdd(BUILDER, LLVMBuildTrunc(BUILDER, base, type, ""),
                        LLVMBuildIntCast2(BUILDER, row->loop->index, type, true, ""), ""));
    LLVMInstructionEraseFromParent(stride->variable);
    LLVMSetCondition(stride->test, LLVMConstAllOnes(LLVMInt1TypeInContext(row->ir->llvm)));
    LLVMSetSuccessor(stride->back, 0, row->latch);
    return next;
}

// ---- The new loop ----

static void set_bounds(Row *row, const GridStride *stride) {
    const RowLoop *loop = row->loop;
    LLVMValueRef back = LLVMGetBasicBlockTerminator(row->latch);
    LLVMBasicBlockRef after = LLVMGetSuccessor(back, 1);
    LLVMBasicBlockRef start = LLVMInsertBasicBlockInContext(row->ir->llvm, row->head, "row");
    LLVMSetSuccessor(LLVMGetBasicBlockTerminator(row->before), 0, start);
    if (stride)
        LLVMSetSuccessor(back, 1, move_stride_out(row, stride, start));

    LLVMPositionBuilderAtEnd(BUILDER, start);
    LLVMTypeRef type = LLVMTypeOf(loop->index);
    LLVMValueRef first = LLVMBuildTrunc(BUILDER, row->first, type, "");
    LLVMSetOperand(loop->test, 1, LLVMBuildTrunc(BUILDER, row->end, type, ""));
    LLVMBuildCondBr(BUILDER, LLVMBuildICmp(BUILDER, LLVMIntSLT, row->first, row->end, ""),
                    row->head, after);
    LLVMPositionBuilderBefore(BUILDER, loop->index);
    LLVMValueRef index = LLVMBuildPhi(BUILDER, type, "");
    LLVMAddIncoming(index, (LLVMValueRef[]){first, LLVMGetIncomingValue(loop->index, 1)},
                    (LLVMBasicBlockRef[]){start, row->latch}, 2);
    LLVMReplaceAllUsesWith(loop->index, index);
    LLVMInstructionEraseFromParent(loop->index);
}

void cpu_bound_row(const Ir *ir, const RowLoop *loop) {
    Row *row = &(Row){.ir = ir,
                      .arena = &ir->context->arena,
                      .loop = loop,
                      .before = LLVMGetIncomingBlock(loop->index, 0),
                      .head = LLVMGetInstructionParent(loop->index),
                      .latch = LLVMGetIncomingBlock(loop->index, 1),
                      .first = target_int64(ir, 0)};
    for (LLVMBasicBlockRef block = LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(row->head));
         block != row->head; block = LLVMGetSuccessor(LLVMGetBasicBlockTerminator(block), 0))
        map_put(row->arena, &row->outer_blocks, block, block);
    LLVMPositionBuilderBefore(BUILDER, LLVMGetBasicBlockTerminator(row->before));
    LLVMValueRef whole = row->end = widen(row, LLVMGetOperand(loop->test, 1));

    LLVMBasicBlockRef join, last = pass_guards(row, &join);
    GridStride stride;
    bool strides = last && find_stride(row, last, join, &stride);
    if (strides || row->end != whole || row->first != target_int64(ir, 0))
        set_bounds(row, strides ? &stride : NULL);
}
