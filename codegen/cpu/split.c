// Turns the code of one thread into that of a whole block: each segment becomes a loop over the
// threads, which LLVM can vectorise, and the barriers between them vanish.
//
// A uniform value stays as it is, since the last thread's is every thread's. Any other that is used
// in a later segment is computed again there if it is cheap, or else kept in an array.
#include "codegen/cpu/segments.h"
#include "frontend/ast/linkage.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

enum {
    MOST_BYTES_A_THREAD = 512, // they are on the worker's stack
    MOST_SEGMENTS = 64,        // beyond that, compiling costs more than fibers do
    DEEPEST_RECOMPUTATION = 24,
    CACHE_LINE = 64,
};

typedef struct SegmentLoop {
    Segment *segment;
    ThreadLoops threads;
    LLVMValueRef number; // of the thread in its block
    LLVMValueRef start;  // the branch that ends the block in which its inputs are fetched
    Map inputs;          // a value of another segment to this thread's copy
} SegmentLoop;

typedef struct Split {
    const Ir *ir;
    Arena *arena;
    LLVMValueRef function, sizes[3], thread_count;
    LLVMBasicBlockRef prologue;
    Segments segments;
    Map depths; // a divergent value that can be computed again to an int
    Map arrays; // any other, to where it is kept
    Map loops;  // Segment to SegmentLoop
} Split;

#define EACH_INSTRUCTION(at, block)                                                                \
    for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at))

// ---- Editing blocks ----

// The C API cannot change a phi's blocks, so each is made anew.
static void redirect_phis(const Ir *ir, LLVMBasicBlockRef block, LLVMBasicBlockRef old,
                          LLVMBasicBlockRef new) {
    for (LLVMValueRef phi = LLVMGetFirstInstruction(block), next; LLVMIsAPHINode(phi); phi = next) {
        next = LLVMGetNextInstruction(phi);
        LLVMPositionBuilderBefore(ir->builder, phi);
        LLVMValueRef copy = LLVMBuildPhi(ir->builder, LLVMTypeOf(phi), "");
        for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
            LLVMValueRef value = LLVMGetIncomingValue(phi, i);
            LLVMBasicBlockRef from = LLVMGetIncomingBlock(phi, i);
            LLVMAddIncoming(copy, &value, from == old ? &new : &from, 1);
        }
        LLVMReplaceAllUsesWith(phi, copy);
        LLVMInstructionEraseFromParent(phi);
    }
}

// ---- Whether to split ----

static bool is_harmless_call(LLVMValueRef call) {
    static const char *const prefixes[] = {"llvm.",
                                           "cuf.",
                                           "cuf_device_fail",
                                           "cuf_device_mailbox",
                                           "cuf_device_send",
                                           "cuf_device_clock",
                                           "cuf_device_stack_size",
                                           "cuf_device_rounded"};
    LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(call));
    const char *name = callee ? target_name_of(callee) : "";
    bool is_harmless =
        linkage_is_maths_function(name) || cpu_calls(call, CPU_WAIT_SITE) || cpu_is_bar(call);
    for (int i = 0; i < COUNT_OF(prefixes); i++)
        is_harmless |= strncmp(name, prefixes[i], strlen(prefixes[i])) == 0;
    return is_harmless && !strstr(name, "llvm.stacksave");
}

static bool waits_only_at_barriers(LLVMValueRef function) {
    for (LLVMValueRef at = target_first_instruction(function); at; at = target_next_instruction(at))
        if (LLVMIsACallInst(at) && !segments_is_barrier(at) && !is_harmless_call(at))
            return false;
    return true;
}

// Short loops are unrolled first, so that a thread keeps their values in registers. Simplifying the
// graph would let uniform and other branches share the blocks where they join.
static bool simplify(const Ir *ir, LLVMTargetMachineRef machine, LLVMValueRef function) {
    for (LLVMValueRef at = target_first_instruction(function); at; at = target_next_instruction(at))
        if (segments_is_barrier(at)) {
            ir_add_attribute(LLVMGetCalledValue(at), LLVMAttributeFunctionIndex, "convergent");
            ir_add_attribute(LLVMGetCalledValue(at), LLVMAttributeFunctionIndex, "noduplicate");
        }
    if (!backend_run_function_passes(
            ir, machine, function,
            "sccp,early-cse,instcombine<no-verify-fixpoint>,loop(loop-rotate,indvars),"
            "loop-unroll<O3;no-partial;no-peeling;no-runtime;no-upperbound>,sroa,early-cse,"
            "instcombine<no-verify-fixpoint>,sccp,loop-simplify"))
        return false;
    for (LLVMValueRef at = target_first_instruction(function), next; at; at = next) {
        next = target_next_instruction(at);
        if (segments_is_barrier(at))
            target_split_before(ir, at);
        else if (cpu_calls(at, "llvm.lifetime.start.p0") || cpu_calls(at, "llvm.lifetime.end.p0"))
            LLVMInstructionEraseFromParent(at);
    }
    return true;
}

static bool is_divergent(const Split *split, LLVMValueRef value) {
    return map_get(&split->segments.divergent, value) != NULL;
}

static Segment *segment_of(const Split *split, LLVMValueRef instruction) {
    const Node *node = map_get(&split->segments.nodes, LLVMGetInstructionParent(instruction));
    return node ? node->segment : NULL;
}

static bool comes_from_loop(LLVMValueRef instruction) {
    return LLVMIsAAllocaInst(instruction) || cpu_calls(instruction, CPU_OWN_INDEX);
}

static void note_depth(Split *split, LLVMValueRef instruction) {
    if (!segments_is_pure(instruction) && !comes_from_loop(instruction))
        return;
    int depth = 0;
    for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
        LLVMValueRef operand = LLVMGetOperand(instruction, i);
        const int *below = map_get(&split->depths, operand);
        if (is_divergent(split, operand) && (!below || *below >= DEEPEST_RECOMPUTATION))
            return;
        depth = below && *below >= depth ? *below + 1 : depth;
    }
    int *kept = ARENA_NEW(split->arena, int);
    *kept = depth;
    map_put(split->arena, &split->depths, instruction, kept);
}

static int64_t size_of(const Split *split, LLVMTypeRef type) {
    return (int64_t)LLVMABISizeOfType(LLVMGetModuleDataLayout(split->ir->module), type);
}

// Of one thread's copy of a local, rounded up to its alignment.
static int64_t local_bytes(const Split *split, LLVMValueRef local) {
    LLVMValueRef count = LLVMGetOperand(local, 0);
    if (!LLVMIsAConstantInt(count) || LLVMConstIntGetZExtValue(count) > MOST_BYTES_A_THREAD)
        return MOST_BYTES_A_THREAD + 1;
    int64_t bytes = size_of(split, LLVMGetAllocatedType(local)) * LLVMConstIntGetSExtValue(count);
    int64_t alignment = LLVMGetAlignment(local);
    return (bytes + alignment - 1) / alignment * alignment;
}

static bool is_head_phi(const Split *split, LLVMValueRef instruction) {
    const Segment *segment = LLVMIsAPHINode(instruction) ? segment_of(split, instruction) : NULL;
    return segment && segment->nodes.items[0]->block == LLVMGetInstructionParent(instruction);
}

static int64_t bytes_to_keep(const Split *split, LLVMValueRef value) {
    if (LLVMIsAAllocaInst(value))
        return local_bytes(split, value);
    int arrays = is_head_phi(split, value);
    bool leaves = false;
    for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use))
        leaves |= segment_of(split, LLVMGetUser(use)) != segment_of(split, value);
    arrays += leaves && !map_get(&split->depths, value);
    return arrays ? arrays * size_of(split, LLVMTypeOf(value)) : 0;
}

static bool is_affordable(Split *split) {
    int64_t bytes = 0;
    VEC_EACH (segment, split->segments.all)
        VEC_EACH (node, (*segment)->nodes)
            EACH_INSTRUCTION (at, (*node)->block)
                if (is_divergent(split, at)) {
                    note_depth(split, at);
                    bytes += bytes_to_keep(split, at);
                }
    return bytes <= MOST_BYTES_A_THREAD && split->segments.all.count <= MOST_SEGMENTS;
}

// ---- Each thread's values ----

// LLVM does not vectorise arrays of bits.
static LLVMTypeRef stored_type(const Split *split, LLVMTypeRef type) {
    LLVMContextRef llvm = split->ir->llvm;
    return type == LLVMInt1TypeInContext(llvm) ? LLVMInt8TypeInContext(llvm) : type;
}

static LLVMValueRef new_array(const Split *split, LLVMTypeRef element) {
    LLVMBuilderRef builder = split->ir->builder;
    LLVMPositionBuilderBefore(builder, LLVMGetBasicBlockTerminator(split->prologue));
    LLVMValueRef array =
        LLVMBuildArrayAlloca(builder, stored_type(split, element), split->thread_count, "");
    LLVMSetAlignment(array, CACHE_LINE);
    return array;
}

static LLVMValueRef element(const Split *split, const SegmentLoop *loop, LLVMValueRef array) {
    LLVMValueRef number = loop->number;
    return LLVMBuildInBoundsGEP2(split->ir->builder, LLVMGetAllocatedType(array), array, &number, 1,
                                 "");
}

static void store(const Split *split, LLVMValueRef value, LLVMValueRef array, LLVMValueRef before) {
    LLVMBuilderRef builder = split->ir->builder;
    const SegmentLoop *loop = map_get(&split->loops, segment_of(split, before));
    LLVMPositionBuilderBefore(builder, before);
    if (LLVMTypeOf(value) != LLVMGetAllocatedType(array))
        value = LLVMBuildZExt(builder, value, LLVMGetAllocatedType(array), "");
    LLVMBuildStore(builder, value, element(split, loop, array));
}

static LLVMValueRef fetch(const Split *split, const SegmentLoop *loop, LLVMValueRef array,
                          LLVMTypeRef type) {
    LLVMBuilderRef builder = split->ir->builder;
    LLVMPositionBuilderBefore(builder, loop->start);
    LLVMValueRef value =
        LLVMBuildLoad2(builder, LLVMGetAllocatedType(array), element(split, loop, array), "");
    return LLVMTypeOf(value) == type ? value : LLVMBuildTrunc(builder, value, type, "");
}

static LLVMValueRef after_phis(LLVMValueRef instruction) {
    while (LLVMIsAPHINode(instruction))
        instruction = LLVMGetNextInstruction(instruction);
    return instruction;
}

static LLVMValueRef array_of(Split *split, LLVMValueRef value) {
    LLVMValueRef array = map_get(&split->arrays, value);
    if (array)
        return array;
    if (LLVMIsAAllocaInst(value)) {
        array = new_array(split, target_bytes_type(split->ir, local_bytes(split, value)));
    } else {
        array = new_array(split, LLVMTypeOf(value));
        store(split, value, array, after_phis(LLVMGetNextInstruction(value)));
    }
    map_put(split->arena, &split->arrays, value, array);
    return array;
}

// What stands for a value in the current trip of a loop.
static LLVMValueRef own_copy(Split *split, SegmentLoop *loop, LLVMValueRef value) {
    if (!is_divergent(split, value) ||
        (segment_of(split, value) == loop->segment && !comes_from_loop(value)))
        return value;
    LLVMValueRef copy = map_get(&loop->inputs, value);
    if (copy)
        return copy;
    if (cpu_calls(value, CPU_OWN_INDEX)) {
        copy = loop->threads.indices[LLVMConstIntGetZExtValue(LLVMGetOperand(value, 0))];
    } else if (LLVMIsAAllocaInst(value)) {
        LLVMValueRef array = array_of(split, value);
        LLVMPositionBuilderBefore(split->ir->builder, loop->start);
        copy = element(split, loop, array);
    } else if (map_get(&split->depths, value)) {
        copy = LLVMInstructionClone(value);
        for (int i = 0; i < LLVMGetNumOperands(value); i++)
            LLVMSetOperand(copy, i, own_copy(split, loop, LLVMGetOperand(value, i)));
        LLVMPositionBuilderBefore(split->ir->builder, loop->start);
        LLVMInsertIntoBuilder(split->ir->builder, copy);
    } else {
        copy = fetch(split, loop, array_of(split, value), LLVMTypeOf(value));
    }
    map_put(split->arena, &loop->inputs, value, copy);
    return copy;
}

// Each way in stores its value, even if the thread then goes elsewhere: the last store is the right
// one. Nothing else uses the array, so no value is lost.
static void replace_phi(Split *split, const SegmentLoop *loop, LLVMValueRef phi) {
    LLVMValueRef array = new_array(split, LLVMTypeOf(phi));
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++)
        store(split, LLVMGetIncomingValue(phi, i), array,
              LLVMGetBasicBlockTerminator(LLVMGetIncomingBlock(phi, i)));
    LLVMValueRef value = fetch(split, loop, array, LLVMTypeOf(phi));
    map_put(split->arena, &split->segments.divergent, value, value);
    LLVMReplaceAllUsesWith(phi, value);
}

typedef struct Operand {
    SegmentLoop *loop;
    LLVMValueRef user, value;
    int index;
} Operand;

// Operands are changed last, since a value is computed again from those that it had.
static void localize_operands(Split *split) {
    VEC(Operand) operands = {0};
    VEC_EACH (segment, split->segments.all) {
        SegmentLoop *loop = map_get(&split->loops, *segment);
        VEC_EACH (node, (*segment)->nodes)
            EACH_INSTRUCTION (at, (*node)->block)
                for (int i = 0; i < LLVMGetNumOperands(at); i++)
                    if (is_divergent(split, LLVMGetOperand(at, i)))
                        VEC_PUSH(split->arena, &operands,
                                 (Operand){loop, at, LLVMGetOperand(at, i), i});
    }
    VEC_EACH (operand, operands)
        operand->value = own_copy(split, operand->loop, operand->value);
    VEC_EACH (operand, operands)
        LLVMSetOperand(operand->user, operand->index, operand->value);
}

// ---- The loops ----

static void add_prologue(Split *split) {
    const Ir *ir = split->ir;
    split->prologue = target_split_before(ir, target_first_instruction(split->function));
    LLVMPositionBuilderBefore(ir->builder, LLVMGetBasicBlockTerminator(split->prologue));
    cpu_load_block_size(ir, LLVMGetParam(split->function, 0), split->sizes);
    split->thread_count =
        LLVMBuildMul(ir->builder, LLVMBuildMul(ir->builder, split->sizes[0], split->sizes[1], ""),
                     split->sizes[2], "");
}

// Returns the block before the loops, which keeps the phis.
static LLVMBasicBlockRef open_loop(Split *split, Segment *segment) {
    const Ir *ir = split->ir;
    LLVMBasicBlockRef head = segment->nodes.items[0]->block;
    LLVMBasicBlockRef entry = target_split_before(ir, after_phis(LLVMGetFirstInstruction(head)));
    LLVMInstructionEraseFromParent(LLVMGetBasicBlockTerminator(entry));
    LLVMPositionBuilderAtEnd(ir->builder, entry);
    SegmentLoop *loop = ARENA_NEW(split->arena, SegmentLoop);
    *loop = (SegmentLoop){.segment = segment, .threads = cpu_open_thread_loops(ir, split->sizes)};
    LLVMValueRef number = loop->threads.indices[2];
    for (int i = 1; i >= 0; i--)
        number =
            LLVMBuildNSWAdd(ir->builder, LLVMBuildNSWMul(ir->builder, number, split->sizes[i], ""),
                            loop->threads.indices[i], "");
    loop->number = LLVMBuildSExt(ir->builder, number, LLVMInt64TypeInContext(ir->llvm), "");
    loop->start = LLVMBuildBr(ir->builder, head);
    Node *inputs = ARENA_NEW(split->arena, Node);
    *inputs = (Node){.block = LLVMGetInstructionParent(loop->start), .segment = segment};
    map_put(split->arena, &split->segments.nodes, inputs->block, inputs);
    map_put(split->arena, &split->loops, segment, loop);
    return entry;
}

// `entries` leads from a segment to the block before its loops.
static void close_loop(Split *split, const SegmentLoop *loop, const Map *entries) {
    const Ir *ir = split->ir;
    const Segment *segment = loop->segment;
    LLVMBasicBlockRef latch = LLVMAppendBasicBlockInContext(ir->llvm, split->function, "");
    LLVMPositionBuilderAtEnd(ir->builder, latch);
    VEC(LLVMBasicBlockRef) blocks = {0};
    VEC_PUSH(split->arena, &blocks, LLVMGetInstructionParent(loop->start));
    VEC_EACH (node, segment->nodes)
        VEC_PUSH(split->arena, &blocks, (*node)->block);
    cpu_mark_independent(ir, cpu_close_thread_loops(ir, &loop->threads), blocks.items,
                         blocks.count);
    LLVMBasicBlockRef after = LLVMGetInsertBlock(ir->builder);

    if (segment->tail) {
        LLVMValueRef branch = LLVMGetBasicBlockTerminator(segment->tail->block);
        target_move_to_builder(ir, branch);
        LLVMPositionBuilderAtEnd(ir->builder, segment->tail->block);
        LLVMBuildBr(ir->builder, latch);
        for (unsigned i = 0; i < LLVMGetNumSuccessors(branch); i++)
            redirect_phis(ir, LLVMGetSuccessor(branch, i), segment->tail->block, after);
        return;
    }
    LLVMBasicBlockRef next = map_get(entries, segment->next->segment);
    LLVMBuildBr(ir->builder, next);
    VEC_EACH (node, segment->nodes) {
        LLVMValueRef branch = LLVMGetBasicBlockTerminator((*node)->block);
        for (unsigned i = 0; i < LLVMGetNumSuccessors(branch); i++)
            if (LLVMGetSuccessor(branch, i) == next) {
                LLVMSetSuccessor(branch, i, latch);
                redirect_phis(ir, next, (*node)->block, after);
            }
    }
}

static void remove_leftovers(const Split *split) {
    for (LLVMValueRef at = target_first_instruction(split->function), next; at; at = next) {
        next = target_next_instruction(at);
        if (segments_is_barrier(at) || cpu_calls(at, CPU_WAIT_SITE) ||
            (comes_from_loop(at) && is_divergent(split, at)))
            LLVMInstructionEraseFromParent(at);
    }
}

static void rewrite(Split *split) {
    add_prologue(split);
    Map entries = {0};
    VEC_EACH (segment, split->segments.all)
        map_put(split->arena, &entries, *segment, open_loop(split, *segment));
    VEC(LLVMValueRef) replaced = {0};
    VEC_EACH (entry, entries.entries)
        EACH_INSTRUCTION (phi, (LLVMBasicBlockRef)entry->value)
            if (is_divergent(split, phi)) {
                replace_phi(split, map_get(&split->loops, entry->key), phi);
                VEC_PUSH(split->arena, &replaced, phi);
            }
    localize_operands(split);
    // Only now, lest a new instruction have the address of one that the maps hold.
    VEC_EACH (phi, replaced)
        LLVMInstructionEraseFromParent(*phi);
    remove_leftovers(split);
    VEC_EACH (loop, split->loops.entries)
        close_loop(split, loop->value, &entries);
}

bool cpu_split_at_barriers(const Ir *ir, LLVMTargetMachineRef machine, const LLVMValueRef *runners,
                           int count) {
    Split *splits = ARENA_ARRAY(&ir->context->arena, Split, count);
    for (int i = 0; i < count; i++) {
        splits[i] = (Split){.ir = ir, .arena = &ir->context->arena, .function = runners[i]};
        if (runners[i] &&
            !(waits_only_at_barriers(runners[i]) && simplify(ir, machine, runners[i]) &&
              segments_find(ir, runners[i], &splits[i].segments) && is_affordable(&splits[i])))
            return false;
    }
    for (int i = 0; i < count; i++)
        if (runners[i])
            rewrite(&splits[i]);
    return backend_verify(ir);
}
