// Each thread's stack, which holds all local data: the device's heap is far too slow.
//
// A GPU does not notice when a stack overflows, so data whose size is not constant is charged to a
// budget that the runtime sets, and that is passed down to each procedure.
#include "codegen/llvm/build.h"

enum { STACK_ALIGNMENT = 16 };

static LLVMValueRef add_local(Emitter *e, LLVMTypeRef type) {
    LLVMBasicBlockRef current = LLVMGetInsertBlock(BUILDER);
    LLVMPositionBuilderBefore(BUILDER, LLVMGetBasicBlockTerminator(e->frame.locals));
    LLVMValueRef local = LLVMBuildAlloca(BUILDER, type, "");
    LLVMPositionBuilderAtEnd(BUILDER, current);
    debug_resume(e);
    return local;
}

LLVMValueRef stack_fixed(Emitter *e, int64_t bytes, int alignment) {
    LLVMValueRef local =
        add_local(e, LLVMArrayType2(int_type(e, 8), bytes > 0 ? (uint64_t)bytes : 1));
    LLVMSetAlignment(local, (unsigned)alignment);
    return local;
}

LLVMValueRef stack_variable(Emitter *e, LLVMTypeRef type, LLVMValueRef initial) {
    LLVMValueRef variable = add_local(e, type);
    if (initial)
        set(e, variable, initial);
    return variable;
}

void stack_open(Emitter *e, StackMark *mark) {
    LLVMBasicBlockRef block = LLVMGetInsertBlock(BUILDER);
    *mark =
        (StackMark){.outer = e->frame.mark, .block = block, .after = LLVMGetLastInstruction(block)};
    e->frame.mark = mark;
}

// Goes back to where the mark was opened, which dominates every way out from under it.
static void save_at_mark(Emitter *e, StackMark *mark) {
    LLVMBasicBlockRef current = LLVMGetInsertBlock(BUILDER);
    LLVMValueRef next =
        mark->after ? LLVMGetNextInstruction(mark->after) : LLVMGetFirstInstruction(mark->block);
    LLVMPositionBuilder(BUILDER, mark->block, next);
    mark->pointer =
        ir_call_named(&e->ir, "llvm.stacksave.p0", pointer_type(e, SPACE_GENERIC), NULL, 0);
    mark->bytes_left = get(e, e->frame.stack_left);
    LLVMPositionBuilderAtEnd(BUILDER, current);
    debug_resume(e);
}

static void restore(Emitter *e, const StackMark *mark) {
    ir_call_named(&e->ir, "llvm.stackrestore.p0", void_type(e), &mark->pointer, 1);
    set(e, e->frame.stack_left, mark->bytes_left);
}

void stack_close(Emitter *e, StackMark *mark) {
    if (mark->pointer)
        restore(e, mark);
    e->frame.mark = mark->outer;
}

void stack_unwind_to(Emitter *e, const StackMark *mark) {
    const StackMark *outermost = NULL;
    for (const StackMark *open = e->frame.mark; open && open != mark; open = open->outer)
        outermost = open->pointer ? open : outermost;
    if (outermost)
        restore(e, outermost);
}

void stack_charge(Emitter *e, LLVMValueRef bytes) {
    LLVMValueRef left = get(e, e->frame.stack_left);
    e->device->grows_stack = true;
    emit_failure_if(e, compare(e, LLVMIntUGT, bytes, left),
                    "automatic arrays, temporaries or recursion overflow a thread's stack; "
                    "CUF_STACK_SIZE sets its size in bytes");
    set(e, e->frame.stack_left, minus(e, left, bytes));
}

LLVMValueRef stack_dynamic(Emitter *e, LLVMValueRef bytes) {
    e->frame.has_automatic_data = true;
    if (e->frame.mark && !e->frame.mark->pointer)
        save_at_mark(e, e->frame.mark);
    // Rounded up past a multiple, so that an empty array has an address of its own.
    bytes = both(e, plus(e, bytes, i64(e, STACK_ALIGNMENT)), i64(e, -STACK_ALIGNMENT));
    stack_charge(e, bytes);
    LLVMValueRef local = LLVMBuildArrayAlloca(BUILDER, int_type(e, 8), bytes, "");
    // ptxas 13 joins accesses as if the block had this alignment, whatever it was asked for.
    LLVMSetAlignment(local, STACK_ALIGNMENT);
    return local;
}
