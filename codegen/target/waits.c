// Finds the loads by which a loop polls a flag that is not volatile, as in
//
//     do while (flag == 0 .and. clock64() < limit)
//
// LLVM and ptxas would move such a load out of the loop, and a GPU's first cache would keep its
// value. A value is *steady* if only another thread could make it differ from one trip to the next.
// A poll is a load in a steady test on which the loop's end depends: here in `flag == 0`, but not
// `n` in `i <= n`. Since volatile loads are slower, the loop must also show that it is a wait. It
// has a fence, a clock, an atomic or a call; or it has no other way to end; or it does no work.
#include "codegen/target/waits.h"

#include "frontend/ast/linkage.h"

#include <string.h>

enum { DEEPEST_VALUE = 200 };

// ---- Instructions ----

LLVMValueRef waits_address_of(LLVMValueRef instruction) {
    if (LLVMIsAStoreInst(instruction))
        return LLVMGetOperand(instruction, 1);
    for (int i = 0; i < LLVMGetNumOperands(instruction) - !!LLVMIsACallInst(instruction); i++)
        if (LLVMGetTypeKind(LLVMTypeOf(LLVMGetOperand(instruction, i))) == LLVMPointerTypeKind)
            return LLVMGetOperand(instruction, i);
    return NULL;
}

static bool derives_address(LLVMValueRef value) {
    LLVMOpcode opcode = LLVMIsAConstantExpr(value)  ? LLVMGetConstOpcode(value)
                        : LLVMIsAInstruction(value) ? LLVMGetInstructionOpcode(value)
                                                    : LLVMRet;
    return opcode == LLVMGetElementPtr || opcode == LLVMAddrSpaceCast;
}

static LLVMValueRef base_of(LLVMValueRef access) {
    LLVMValueRef base = waits_address_of(access);
    while (base && derives_address(base))
        base = LLVMGetOperand(base, 0);
    return base;
}

LLVMValueRef waits_object_of(LLVMValueRef access) {
    LLVMValueRef base = base_of(access);
    return base && (LLVMIsAArgument(base) || LLVMIsAGlobalVariable(base) || LLVMIsAAllocaInst(base))
               ? base
               : NULL;
}

bool waits_reads_invariant_data(LLVMValueRef load) {
    if (!LLVMIsALoadInst(load) || LLVMGetVolatile(load) ||
        LLVMGetOrdering(load) != LLVMAtomicOrderingNotAtomic)
        return false;
    if (LLVMGetMetadata(load,
                        ir_metadata_kind(LLVMGetTypeContext(LLVMTypeOf(load)), "invariant.load")))
        return true;
    LLVMValueRef base = base_of(load);
    LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInstructionParent(load));
    for (unsigned i = 0; i < LLVMCountParams(function); i++)
        if (LLVMGetParam(function, i) == base)
            return target_has_attribute(function, i + 1, "noalias") &&
                   target_has_attribute(function, i + 1, "readonly");
    return false;
}

static bool has_metadata(const Ir *ir, LLVMValueRef instruction, const char *kind) {
    return LLVMGetMetadata(instruction, ir_metadata_kind(ir->llvm, kind)) != NULL;
}

// The CPU target loads a thread's indices, with their ranges.
static bool is_shared_by_threads(const Ir *ir, LLVMValueRef access) {
    LLVMValueRef base = base_of(access);
    if (!base || LLVMIsAAllocaInst(base) || has_metadata(ir, access, "range") ||
        (LLVMIsAGlobalVariable(base) && LLVMIsGlobalConstant(base)))
        return false;
    unsigned space = LLVMGetPointerAddressSpace(LLVMTypeOf(base));
    if (!LLVMIsAArgument(base) || space != SPACE_GENERIC)
        return space != SPACE_CONSTANT;
    return LLVMGetFunctionCallConv(LLVMGetParamParent(base)) != LLVMPTXKernelCallConv;
}

// The name of what it calls, or its text if that is assembly; otherwise "".
static const char *callee_of(LLVMValueRef instruction) {
    if (!LLVMIsACallInst(instruction))
        return "";
    LLVMValueRef callee = LLVMGetCalledValue(instruction);
    return LLVMIsAInlineAsm(callee) ? LLVMGetInlineAsmAsmString(callee, &(size_t){0})
                                    : target_name_of(callee);
}

bool waits_calls_procedure(LLVMValueRef instruction) {
    const char *name = callee_of(instruction);
    return LLVMIsACallInst(instruction) && LLVMIsAFunction(LLVMGetCalledValue(instruction)) &&
           !text_after(name, "llvm.") && !text_after(name, "cuf.") &&
           !text_after(name, "cuf_device_") && !text_after(name, "__nv_") &&
           !linkage_is_maths_function(name);
}

static bool is_fence(LLVMValueRef instruction) {
    return LLVMIsAFenceInst(instruction) || text_after(callee_of(instruction), "membar.");
}

static bool reads_clock(LLVMValueRef instruction) {
    const char *name = callee_of(instruction);
    name = text_after(name, "cuf_device_") ?: text_after(name, "llvm.nvvm.read.ptx.sreg.") ?: "";
    return text_after(name, "clock") || text_after(name, "globaltimer");
}

static bool reads_afresh(LLVMValueRef instruction) {
    const char *name = callee_of(instruction);
    return LLVMIsAAtomicRMWInst(instruction) || LLVMIsAAtomicCmpXchgInst(instruction) ||
           (LLVMIsALoadInst(instruction) && LLVMGetVolatile(instruction)) ||
           (text_after(name, "ld.") && (strstr(name, ".cv.") || strstr(name, ".cg.")));
}

static bool writes_plainly(LLVMValueRef instruction) {
    return LLVMIsAStoreInst(instruction) || LLVMIsAMemIntrinsic(instruction);
}

// Whether equal operands give equal results.
static bool is_repeatable(LLVMValueRef instruction) {
    if (!LLVMIsACallInst(instruction))
        return !reads_afresh(instruction) && !LLVMIsAAllocaInst(instruction);
    const char *name = callee_of(instruction);
    return !reads_clock(instruction) && !waits_calls_procedure(instruction) &&
           !text_after(name, "ld.") && !strstr(name, "barrier") && !strstr(name, "sync") &&
           !strstr(name, "_warp_") && !strstr(name, "activemask");
}

// NULL if the block does not branch.
static LLVMValueRef condition_of(const FlowBlock *block) {
    LLVMValueRef terminator = LLVMGetBasicBlockTerminator(block->block);
    if (block->successors.count < 2)
        return NULL;
    return LLVMIsASwitchInst(terminator) ? LLVMGetOperand(terminator, 0)
                                         : LLVMGetCondition(terminator);
}

// ---- One loop ----

typedef struct Search {
    const Ir *ir;
    const Flow *flow;
    Arena *arena;
    const FlowBlock *loop;
    Map written;    // objects; the Search itself stands for those that are not known
    Map steadiness; // of values, as a bool
    Map followed, taken;
    bool passes_time, has_atomics_or_calls;
    Wait wait;
} Search;

static const void *key_of(const Search *search, LLVMValueRef access) {
    return waits_object_of(access) ?: (const void *)search;
}

#define EACH_IN_LOOP(at, search)                                                                   \
    for (int i = (search)->loop->index; i <= (search)->loop->last->index; i++)                     \
    FLOW_EACH_INSTRUCTION(at, (search)->flow->blocks.items[i])

static void survey(Search *search) {
    EACH_IN_LOOP(at, search) {
        search->passes_time |= is_fence(at) || reads_clock(at);
        search->has_atomics_or_calls |= reads_afresh(at) || waits_calls_procedure(at);
        if (writes_plainly(at))
            map_put(search->arena, &search->written, key_of(search, at), at);
    }
}

static bool is_inside(const Search *search, LLVMValueRef value) {
    return flow_loop_has(search->loop, flow_block_of(search->flow, value));
}

// The test that chooses among the values of a phi where branches join; otherwise NULL.
static LLVMValueRef chooser_of(const Search *search, LLVMValueRef value) {
    const FlowBlock *block = flow_block_of(search->flow, value);
    return LLVMIsAPHINode(value) && !block->last ? condition_of(block->dominator) : NULL;
}

// A loop with a fence may well write one element of an array, and wait for another.
static bool is_changed_by_loop(const Search *search, LLVMValueRef load) {
    return map_get(&search->written, key_of(search, load)) &&
           !(search->passes_time && is_shared_by_threads(search->ir, load));
}

// A value that depends on itself is not, unless it does so in an inner loop.
static bool is_steady(Search *search, LLVMValueRef value, int depth) {
    if (!value || !is_inside(search, value))
        return true;
    bool *known = map_get(&search->steadiness, value);
    if (known || depth > DEEPEST_VALUE)
        return known && *known;
    const FlowBlock *block = flow_block_of(search->flow, value);
    known = ARENA_NEW(search->arena, bool);
    *known = LLVMIsAPHINode(value) && block->last && block != search->loop;
    map_put(search->arena, &search->steadiness, value, known);
    bool steady = is_repeatable(value) &&
                  !(LLVMIsALoadInst(value) && is_changed_by_loop(search, value)) &&
                  is_steady(search, chooser_of(search, value), depth + 1);
    for (int i = 0; steady && i < LLVMGetNumOperands(value); i++)
        steady = is_steady(search, LLVMGetOperand(value, i), depth + 1);
    return *known = steady;
}

static bool is_first_visit(Search *search, Map *visited, LLVMValueRef value, int depth) {
    if (!value || depth > DEEPEST_VALUE || !is_inside(search, value) || map_get(visited, value))
        return false;
    map_put(search->arena, visited, value, value);
    return true;
}

// Takes the loads of a steady value, but not those that only give their addresses.
static void take_polls(Search *search, LLVMValueRef value, int depth) {
    if (!is_first_visit(search, &search->taken, value, depth))
        return;
    if (LLVMIsALoadInst(value)) {
        if (is_shared_by_threads(search->ir, value))
            VEC_PUSH(search->arena, &search->wait.reads, value);
        return;
    }
    take_polls(search, chooser_of(search, value), depth + 1);
    for (int i = 0; i < LLVMGetNumOperands(value); i++)
        take_polls(search, LLVMGetOperand(value, i), depth + 1);
}

// Goes from a value on which the loop's end depends, to the reads that it comes of.
static void follow(Search *search, LLVMValueRef value, int depth) {
    if (!is_first_visit(search, &search->followed, value, depth))
        return;
    if (is_steady(search, value, 0)) {
        take_polls(search, value, 0);
    } else if (reads_afresh(value)) {
        VEC_PUSH(search->arena, &search->wait.reads, value);
    } else if (!LLVMIsALoadInst(value)) {
        LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
        bool joins_tests = opcode == LLVMAnd || opcode == LLVMOr || opcode == LLVMPHI ||
                           opcode == LLVMSelect || strstr(callee_of(value), "vote.") ||
                           strstr(callee_of(value), "_warp_");
        follow(search, chooser_of(search, value), depth + 1);
        for (int i = 0; i < LLVMGetNumOperands(value); i++)
            if (joins_tests || !is_steady(search, LLVMGetOperand(value, i), 0))
                follow(search, LLVMGetOperand(value, i), depth + 1);
    }
}

// Follows the tests that lead a trip to this way out. Returns whether all are steady.
static bool follow_exit(Search *search, FlowBlock *block) {
    const FlowBlock *in_every_trip = flow_common_dominator(block, search->loop->last);
    bool steady = true;
    for (; block && block->index >= in_every_trip->index; block = block->dominator) {
        if (condition_of(block))
            VEC_PUSH(search->arena, &search->wait.exits, block);
        follow(search, condition_of(block), 0);
        steady &= is_steady(search, condition_of(block), 0);
    }
    return steady;
}

static bool has_other_accesses(const Search *search) {
    EACH_IN_LOOP(at, search) {
        if ((writes_plainly(at) || LLVMIsALoadInst(at)) && is_shared_by_threads(search->ir, at) &&
            !map_get(&search->taken, at) && !reads_afresh(at))
            return true;
    }
    return false;
}

// More than counting its tries.
static bool computes(Search *search) {
    EACH_IN_LOOP(at, search) {
        LLVMOpcode opcode = LLVMGetInstructionOpcode(at);
        LLVMTypeKind type = LLVMGetTypeKind(LLVMTypeOf(at));
        if (((opcode >= LLVMMul && opcode <= LLVMAShr) || type == LLVMHalfTypeKind ||
             type == LLVMFloatTypeKind || type == LLVMDoubleTypeKind) &&
            !is_steady(search, at, 0))
            return true;
    }
    return false;
}

static Wait wait_in(const Ir *ir, const Flow *flow, const FlowBlock *loop) {
    Search search = {.ir = ir, .flow = flow, .arena = &ir->context->arena, .loop = loop};
    survey(&search);
    bool ends_only_so = true;
    for (int i = loop->index; i <= loop->last->index; i++)
        VEC_EACH (to, flow->blocks.items[i]->successors)
            if (!flow_edge_traps(flow->blocks.items[i], *to) && !flow_loop_has(loop, *to))
                ends_only_so &= follow_exit(&search, flow->blocks.items[i]);
    Wait wait = search.wait;
    wait.loop = loop;
    wait.does_no_more = wait.reads.count && !has_other_accesses(&search);
    if (!search.passes_time && !search.has_atomics_or_calls && !ends_only_so &&
        (!wait.does_no_more || computes(&search)))
        return (Wait){0};
    VEC_EACH (read, wait.reads)
        wait.has_polls |= !reads_afresh(*read);
    return wait;
}

WaitList waits_of(const Ir *ir, const Flow *flow) {
    WaitList waits = {0};
    VEC_EACH (block, flow->blocks) {
        Wait wait = (*block)->last ? wait_in(ir, flow, *block) : (Wait){0};
        if (wait.reads.count)
            VEC_PUSH(&ir->context->arena, &waits, wait);
    }
    return waits;
}

// ---- What follows from them ----

// ptxas lets a warp's other lanes run only in a loop that looks to it like a wait, and one that
// LLVM has unrolled does not.
static void forbid_unrolling(const Ir *ir, const FlowBlock *head) {
    LLVMValueRef loop = ir_loop_with_hint(ir->llvm, "llvm.loop.unroll.disable");
    VEC_EACH (from, head->predecessors)
        if (flow_loop_has(head, *from))
            LLVMSetMetadata(LLVMGetBasicBlockTerminator((*from)->block),
                            ir_metadata_kind(ir->llvm, "llvm.loop"), loop);
}

// ptxas takes a load with a cache hint for a plain one.
static void replace_hinted_loads(const Ir *ir, const Map *loads) {
    VEC_EACH (entry, loads->entries) {
        LLVMValueRef call = entry->value;
        LLVMPositionBuilderBefore(ir->builder, call);
        LLVMValueRef load =
            LLVMBuildLoad2(ir->builder, LLVMTypeOf(call), waits_address_of(call), "");
        LLVMSetVolatile(load, true);
        LLVMReplaceAllUsesWith(call, load);
        LLVMInstructionEraseFromParent(call);
    }
    LLVMClearInsertionPosition(ir->builder);
    LLVMSetCurrentDebugLocation2(ir->builder, NULL);
}

bool waits_make_polls_volatile(const Ir *ir, LLVMValueRef function) {
    if (LLVMIsDeclaration(function))
        return false;
    Flow flow = flow_of(&ir->context->arena, function);
    WaitList waits = waits_of(ir, &flow);
    bool has_polls = false;
    Map hinted = {0};
    VEC_EACH (wait, waits) {
        has_polls |= wait->has_polls;
        forbid_unrolling(ir, wait->loop);
        VEC_EACH (read, wait->reads)
            if (LLVMIsALoadInst(*read))
                LLVMSetVolatile(*read, true);
            else if (LLVMIsACallInst(*read))
                map_put(&ir->context->arena, &hinted, *read, *read);
    }
    replace_hinted_loads(ir, &hinted);
    return has_polls;
}

// A loop that takes its work from an atomic counter waits for nothing.
static bool waits_for_data(const Wait *wait) {
    bool loads = false;
    VEC_EACH (read, wait->reads)
        loads |= !LLVMIsAAtomicRMWInst(*read) && !LLVMIsAAtomicCmpXchgInst(*read);
    return loads || wait->does_no_more;
}

// The first wait or fence, or the start of the outermost loop around it. NULL if there is none.
static LLVMValueRef first_to_see_others(const Ir *ir, const Flow *flow) {
    WaitList waits = waits_of(ir, flow);
    const Wait *wait = waits.items, *end = wait + waits.count;
    while (wait < end && !waits_for_data(wait))
        wait++;
    VEC_EACH (each, flow->blocks)
        FLOW_EACH_INSTRUCTION(at, *each) {
            const FlowBlock *block = *each;
            if (!is_fence(at) && !(wait < end && wait->loop == block))
                continue;
            while (block->loop)
                block = block->loop;
            return block->last ? LLVMGetFirstInstruction(block->block) : at;
        }
    return NULL;
}

bool waits_may_see_other_kernels(const Ir *ir, LLVMValueRef function) {
    Flow flow = flow_of(&ir->context->arena, function);
    return first_to_see_others(ir, &flow) != NULL;
}

static bool is_used_among(Arena *arena, LLVMValueRef parameter, const Map *instructions) {
    Map addresses = {0};
    map_put(arena, &addresses, parameter, parameter);
    for (int i = 0; i < addresses.entries.count; i++)
        for (LLVMUseRef use = LLVMGetFirstUse(addresses.entries.items[i].value); use;
             use = LLVMGetNextUse(use)) {
            LLVMValueRef user = LLVMGetUser(use);
            if (map_get(instructions, user))
                return true;
            if (derives_address(user) || LLVMIsAPHINode(user) || LLVMIsASelectInst(user))
                map_put(arena, &addresses, user, user);
        }
    return false;
}

void waits_allow_aliases(const Ir *ir, LLVMValueRef function) {
    Arena *arena = &ir->context->arena;
    Flow flow = flow_of(arena, function);
    Map later = {0};
    for (LLVMValueRef at = first_to_see_others(ir, &flow); at; at = target_next_instruction(at))
        map_put(arena, &later, at, at);
    for (unsigned i = 0; later.entries.count && i < LLVMCountParams(function); i++)
        if (is_used_among(arena, LLVMGetParam(function, i), &later))
            LLVMRemoveEnumAttributeAtIndex(
                function, i + 1, LLVMGetEnumAttributeKindForName("noalias", strlen("noalias")));
}
