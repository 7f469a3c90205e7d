// Limits a large kernel to the registers that let 16 warps share a multiprocessor.
//
// ptxas spends up to 255 on overlapping one thread's instructions, which may leave too few threads
// to hide the waits for memory. But it also takes a limit as leave to use that many, and a kernel
// that needs far more would spill. So the limit is only for a kernel whose *pressure*, the most
// words of real data that are live at once in its optimised IR, is near it. And since the limit may
// raise the count, it is only for a kernel whose every block could have that many.
#include "codegen/ptx/threads/threads.h"
#include "codegen/target/flow.h"
#include "frontend/support/work/timing.h"

#include <string.h>

enum {
    LIMIT = 65536 / MOST_LIMITED_THREADS,
    LEAST_PRESSURE = 66, // below it, ptxas seldom passes the limit
    MOST_PRESSURE = 112,
};

typedef struct Live {
    LLVMValueRef last_in, last_out; // the latest values that were found to be live at each end
    VEC(LLVMValueRef) out;
} Live;

// Constant data is an operand where it stands.
static int words_of(const Ir *ir, LLVMValueRef value) {
    LLVMTypeRef type = LLVMTypeOf(value);
    if (!LLVMIsAInstruction(value) || !LLVMTypeIsSized(type) ||
        LLVMGetTypeKind(type) == LLVMIntegerTypeKind ||
        LLVMGetTypeKind(type) == LLVMPointerTypeKind ||
        (LLVMIsALoadInst(value) && LLVMIsAConstant(LLVMGetOperand(value, 0))))
        return 0;
    return (int)(LLVMABISizeOfType(LLVMGetModuleDataLayout(ir->module), type) + 3) / 4;
}

static void live_at_end(Arena *arena, Live *lives, LLVMValueRef value, FlowBlock *block,
                        FlowBlockList *pending) {
    Live *live = &lives[block->index];
    if (live->last_out == value)
        return;
    live->last_out = value;
    VEC_PUSH(arena, &live->out, value);
    VEC_PUSH(arena, pending, block);
}

// Goes back from each use to the definition.
static void find_life(Arena *arena, const Flow *flow, Live *lives, LLVMValueRef value,
                      FlowBlockList *pending) {
    for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        FlowBlock *block = flow_block_of(flow, user);
        if (block && !LLVMIsAPHINode(user))
            VEC_PUSH(arena, pending, block);
        for (unsigned i = 0; LLVMIsAPHINode(user) && i < LLVMCountIncoming(user); i++)
            if (LLVMGetIncomingValue(user, i) == value &&
                (block = map_get(&flow->by_block, LLVMGetIncomingBlock(user, i))))
                live_at_end(arena, lives, value, block, pending);
    }
    const FlowBlock *home = flow_block_of(flow, value);
    while (pending->count) {
        const FlowBlock *block = pending->items[--pending->count];
        if (block == home || lives[block->index].last_in == value)
            continue;
        lives[block->index].last_in = value;
        VEC_EACH (from, block->predecessors)
            live_at_end(arena, lives, value, *from, pending);
    }
}

static int pressure_in(const Ir *ir, Arena *arena, const FlowBlock *block, const Live *live) {
    Map values = {0};
    int words = 0, most = 0;
    VEC_EACH (value, live->out) {
        map_put(arena, &values, *value, *value);
        words += words_of(ir, *value);
    }
    for (LLVMValueRef at = LLVMGetLastInstruction(block->block); at && !LLVMIsAPHINode(at);
         at = LLVMGetPreviousInstruction(at)) {
        words -= map_get(&values, at) ? words_of(ir, at) : 0;
        for (int i = 0; i < LLVMGetNumOperands(at); i++) {
            LLVMValueRef operand = LLVMGetOperand(at, i);
            if (!map_get(&values, operand)) {
                map_put(arena, &values, operand, operand);
                words += words_of(ir, operand);
            }
        }
        most = words > most ? words : most;
    }
    return most;
}

int ptx_pressure_of(const Ir *ir, LLVMValueRef function) {
    Arena scratch = {.when_exhausted = ir->context->arena.when_exhausted};
    Flow flow = flow_of(&scratch, function);
    Live *lives = ARENA_ARRAY(&scratch, Live, flow.blocks.count);
    FlowBlockList pending = {0};
    VEC_EACH (block, flow.blocks)
        FLOW_EACH_INSTRUCTION(at, *block)
    if (words_of(ir, at))
        find_life(&scratch, &flow, lives, at, &pending);
    int most = 0;
    VEC_EACH (block, flow.blocks) {
        int words = pressure_in(ir, &scratch, *block, &lives[(*block)->index]);
        most = words > most ? words : most;
    }
    arena_release(&scratch);
    return most;
}

static bool has_key(LLVMValueRef function, const char *key) {
    return LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, key, strlen(key));
}

int ptx_limit_registers(const Ir *ir, LLVMValueRef entry, int threads) {
    if (!pass_is_on(&ir->context->options, "registers") || threads > MOST_LIMITED_THREADS ||
        has_key(entry, "nvvm.maxnreg") || has_key(entry, "nvvm.minctasm"))
        return 0;
    int pressure = TIMED(ir->context, "registers", ptx_pressure_of(ir, entry));
    if (pressure < LEAST_PRESSURE || pressure > MOST_PRESSURE)
        return 0;
    target_add_string_attribute(ir, entry, "nvvm.maxnreg",
                                arena_format(&ir->context->arena, "%d", LIMIT));
    return LIMIT;
}
