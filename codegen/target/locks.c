// Any wait (waits.c) may take a lock, as may a call of a procedure that was not inlined. The lock
// is held from there to the last write that may free it before it is awaited again. Once a lane has
// written to the very address that it awaited, only another write to that address can be the one.
#include "codegen/target/locks.h"

enum { DEEPEST_ADDRESS = 12 };

typedef struct Locks {
    const Ir *ir;
    const Flow *flow;
    WaitList waits;
    LockedCode held;
} Locks;

static bool is_atomic(LLVMValueRef instruction) {
    return LLVMIsAAtomicRMWInst(instruction) || LLVMIsAAtomicCmpXchgInst(instruction);
}

static bool is_exchange(LLVMValueRef instruction) {
    return LLVMIsAAtomicRMWInst(instruction) &&
           LLVMGetAtomicRMWBinOp(instruction) == LLVMAtomicRMWBinOpXchg;
}

static bool writes(LLVMValueRef instruction) {
    LLVMValueRef callee = LLVMIsACallInst(instruction) ? LLVMGetCalledValue(instruction) : NULL;
    return LLVMIsAStoreInst(instruction) || is_atomic(instruction) ||
           (callee && LLVMIsAInlineAsm(callee) &&
            text_after(LLVMGetInlineAsmAsmString(callee, &(size_t){0}), "st."));
}

// `read` is NULL for a lock that a callee took. A plain store frees that only with a constant.
static bool may_free(LLVMValueRef instruction, LLVMValueRef read) {
    if (!writes(instruction))
        return waits_calls_procedure(instruction);
    if (!read && LLVMIsAStoreInst(instruction) && !LLVMGetVolatile(instruction) &&
        !LLVMIsAConstant(LLVMGetOperand(instruction, 0)))
        return false;
    LLVMValueRef object = waits_object_of(instruction), lock = read ? waits_object_of(read) : NULL;
    return object == lock || !object || (!lock && !LLVMIsAAllocaInst(object));
}

static bool are_computed_alike(LLVMValueRef a, LLVMValueRef b, int depth) {
    if (a == b)
        return true;
    if (!depth || !LLVMIsAInstruction(a) || !LLVMIsAInstruction(b) || LLVMIsAPHINode(a) ||
        LLVMIsAAllocaInst(a) || is_atomic(a) ||
        LLVMGetInstructionOpcode(a) != LLVMGetInstructionOpcode(b) ||
        LLVMGetNumOperands(a) != LLVMGetNumOperands(b))
        return false;
    for (int i = 0; i < LLVMGetNumOperands(a); i++)
        if (!are_computed_alike(LLVMGetOperand(a, i), LLVMGetOperand(b, i), depth - 1))
            return false;
    return true;
}

static bool have_one_address(LLVMValueRef a, LLVMValueRef b) {
    return are_computed_alike(waits_address_of(a), waits_address_of(b), DEEPEST_ADDRESS);
}

static bool writes_to_awaited(LLVMValueRef instruction, LLVMValueRef read) {
    return read && writes(instruction) && have_one_address(instruction, read);
}

// A lane that clears a flag which it only read has yet to wake the next, at another address.
static bool clears_signal(LLVMValueRef write, LLVMValueRef read) {
    bool only_reads = !is_atomic(read) || (LLVMIsAAtomicRMWInst(read) && !is_exchange(read) &&
                                           LLVMIsNull(LLVMGetOperand(read, 1)));
    return only_reads && (LLVMIsAStoreInst(write) || is_exchange(write)) &&
           LLVMIsAConstant(LLVMGetOperand(write, is_exchange(write)));
}

// A loop that swaps in a function of the old value has finished its work when it ends.
static bool is_update(LLVMValueRef read) {
    return read && LLVMIsAAtomicCmpXchgInst(read) && !LLVMIsAConstant(LLVMGetOperand(read, 1)) &&
           !LLVMIsAConstant(LLVMGetOperand(read, 2));
}

static bool awaits(const Locks *locks, const FlowBlock *block, LLVMValueRef read) {
    LLVMValueRef lock = read ? waits_object_of(read) : NULL;
    VEC_EACH (wait, locks->waits)
        VEC_EACH (other, wait->reads)
            if (wait->loop == block && read &&
                (lock ? waits_object_of(*other) == lock : have_one_address(*other, read)))
                return true;
    return false;
}

// Returns NULL if nothing may free it.
static LLVMValueRef last_release(const Locks *locks, LLVMValueRef start, LLVMValueRef read) {
    LLVMValueRef last = NULL;
    FlowBlock *freed = NULL;
    for (LLVMValueRef at = start; (at = target_next_instruction(at));) {
        FlowBlock *block = flow_block_of(locks->flow, at);
        if (!block)
            continue;
        if (block->last && awaits(locks, block, read))
            break;
        bool is_free = is_update(read) || (freed && flow_common_dominator(freed, block) == freed);
        if (writes_to_awaited(at, read)) {
            last = at;
            freed = is_free || clears_signal(at, read) ? freed : block;
        } else if (!is_free && may_free(at, read)) {
            last = at;
        }
    }
    return last;
}

static void mark_held(Locks *locks, LLVMValueRef start, LLVMValueRef read) {
    LLVMValueRef last = last_release(locks, start, read);
    for (LLVMValueRef at = start; last && at != last;) {
        at = target_next_instruction(at);
        map_put(&locks->ir->context->arena, &locks->held.instructions, at, at);
        const FlowBlock *block = flow_block_of(locks->flow, at);
        if (block && LLVMIsATerminatorInst(at))
            locks->held.blocks[block->index] = true;
    }
}

static LLVMValueRef end_of(const Wait *wait) {
    return LLVMGetBasicBlockTerminator(wait->loop->last->block);
}

// The function, and those that it calls, directly or not.
static Map procedures_under(const Ir *ir, LLVMValueRef function) {
    Map found = {0};
    map_put(&ir->context->arena, &found, function, function);
    for (int i = 0; i < found.entries.count; i++)
        for (LLVMValueRef at = target_first_instruction(found.entries.items[i].value); at;
             at = target_next_instruction(at))
            if (waits_calls_procedure(at))
                map_put(&ir->context->arena, &found, LLVMGetCalledValue(at),
                        LLVMGetCalledValue(at));
    return found;
}

typedef enum Waiting { NEVER_WAITS, FREES_ITS_LOCKS, MAY_KEEP_LOCK } Waiting;

// Not counting its callees.
static Waiting waiting_in(const Ir *ir, LLVMValueRef function) {
    Flow flow = flow_of(&ir->context->arena, function);
    Locks locks = {.ir = ir, .flow = &flow, .waits = waits_of(ir, &flow)};
    VEC_EACH (wait, locks.waits)
        VEC_EACH (read, wait->reads) {
            LLVMValueRef last = last_release(&locks, end_of(wait), *read);
            if (!is_update(*read) && !(last && writes_to_awaited(last, *read)))
                return MAY_KEEP_LOCK;
        }
    return locks.waits.count ? FREES_ITS_LOCKS : NEVER_WAITS;
}

static Waiting waiting_under(const Ir *ir, LLVMValueRef function, Waiting of_other_objects) {
    Waiting most = NEVER_WAITS;
    Map all = procedures_under(ir, function);
    VEC_EACH (entry, all.entries) {
        Waiting own =
            LLVMIsDeclaration(entry->value) ? of_other_objects : waiting_in(ir, entry->value);
        most = own > most ? own : most;
    }
    return most;
}

bool locks_has_wait(const Ir *ir, LLVMValueRef function) {
    return waiting_under(ir, function, NEVER_WAITS) != NEVER_WAITS;
}

LockedCode locks_find(const Ir *ir, const Flow *flow) {
    Arena *arena = &ir->context->arena;
    Locks locks = {.ir = ir, .flow = flow, .waits = waits_of(ir, flow)};
    locks.held.blocks = ARENA_ARRAY(arena, bool, flow->blocks.count);
    VEC_EACH (wait, locks.waits)
        VEC_EACH (read, wait->reads)
            mark_held(&locks, end_of(wait), *read);
    Map harmless = {0};
    VEC_EACH (block, flow->blocks)
        FLOW_EACH_INSTRUCTION(at, *block) {
            if (!waits_calls_procedure(at) || map_get(&harmless, LLVMGetCalledValue(at)) ||
                map_get(&locks.held.instructions, at))
                continue;
            if (waiting_under(ir, LLVMGetCalledValue(at), MAY_KEEP_LOCK) == MAY_KEEP_LOCK)
                mark_held(&locks, at, NULL);
            else
                map_put(arena, &harmless, LLVMGetCalledValue(at), at);
        }
    return locks.held;
}
