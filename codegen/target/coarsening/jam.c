// Builds the coarse function from a plan of its lanes:
//
//   if (some lane is beyond the user's grid) go to alone
//   the function, with each instruction that varies repeated for each lane
//       at a guard: if the lanes disagree, go to alone
//       at a fork: its blocks for the first lane, then for the second, ...
//   return
//   alone: for each lane that is within the grid, the function as it was
#include "codegen/target/coarsening/lanes.h"

#include "codegen/target/debug_units.h"

#include <assert.h>

typedef struct Jam {
    const Lanes *lanes;
    const Kernel *kernel;
    const Ir *ir;
    int factor;
    LLVMValueRef function;
    LLVMBasicBlockRef alone;
    LLVMValueRef words[WORD_COUNT]; // as the real thread has them, but for the user's grid
    Map values[MOST_LANES];         // from the original's
    Map elements;                   // a Neighbour's load, to its Loaded
} Jam;

typedef struct LoadedElement {
    int offset;
    LLVMValueRef value;
} LoadedElement;

typedef VEC(LoadedElement) Loaded;

// A block's copy, whose phis are made with it: those of each lane in turn, for each of its own.
typedef struct BlockCopy {
    LLVMBasicBlockRef block;
    VEC(LLVMValueRef) phis;
} BlockCopy;

// Some blocks, copied for all the lanes in step or for one alone.
typedef struct Copier {
    Jam *jam;
    int first, count;       // of the lanes
    Map blocks;             // from a FlowBlock
    LLVMBasicBlockRef exit; // where a return leads, if not NULL
} Copier;

#define BUILDER (jam->ir->builder)
#define EACH_PHI(phi, node)                                                                        \
    for (LLVMValueRef phi = LLVMGetFirstInstruction((node)->block); LLVMIsAPHINode(phi);           \
         phi = LLVMGetNextInstruction(phi))

static LLVMBasicBlockRef add_block(const Jam *jam) {
    return LLVMInsertBasicBlockInContext(jam->ir->llvm, jam->alone, "");
}

// Blocks are laid out in the order in which they are filled.
static void enter(const Jam *jam, LLVMBasicBlockRef block) {
    LLVMMoveBasicBlockAfter(block, LLVMGetInsertBlock(BUILDER));
    LLVMPositionBuilderAtEnd(BUILDER, block);
}

// ---- Values ----

static LLVMValueRef value_in(const Jam *jam, int lane, LLVMValueRef original) {
    return map_get(&jam->values[lane], original) ?: original;
}

static int copies_of(const Copier *copier, LLVMValueRef at) {
    return map_get(&copier->jam->lanes->varying, at) ? copier->count : 1;
}

// Gives the copier's lanes the values, or all of them the one.
static void bind(const Copier *copier, LLVMValueRef at, const LLVMValueRef *values) {
    for (int i = 0; i < copier->count; i++)
        map_put(copier->jam->kernel->arena, &copier->jam->values[copier->first + i], at,
                values[i % copies_of(copier, at)]);
}

static LLVMValueRef clone_for(const Jam *jam, int lane, LLVMValueRef at) {
    return target_clone(jam->ir, at, &jam->values[lane]);
}

static LLVMValueRef load_once(Jam *jam, int lane, LLVMValueRef load) {
    Arena *arena = jam->kernel->arena;
    Neighbour element = lanes_element(jam->lanes, load, lane);
    Loaded *loaded = map_get(&jam->elements, element.first) ?: ARENA_NEW(arena, Loaded);
    map_put(arena, &jam->elements, element.first, loaded);
    VEC_EACH (known, *loaded)
        if (known->offset == element.offset)
            return known->value;
    VEC_PUSH(arena, loaded, (LoadedElement){element.offset, clone_for(jam, lane, load)});
    return VEC_LAST(*loaded).value;
}

static void copy_instruction(const Copier *copier, LLVMValueRef at) {
    Jam *jam = copier->jam;
    LLVMValueRef copies[MOST_LANES], step = map_get(&jam->lanes->steps, at);
    for (int i = 0; i < copies_of(copier, at); i++)
        if (i && step)
            copies[i] = LLVMBuildAdd(BUILDER, copies[i - 1], step, "");
        else if (copier->count > 1 && LLVMIsALoadInst(at))
            copies[i] = load_once(jam, i, at);
        else
            copies[i] = clone_for(jam, copier->first + i, at);
    bind(copier, at, copies);
}

// ---- Edges ----

static BlockCopy *copy_of(Copier *copier, const FlowBlock *node) {
    const Jam *jam = copier->jam;
    BlockCopy *copy = map_get(&copier->blocks, node);
    if (copy)
        return copy;
    copy = ARENA_NEW(jam->kernel->arena, BlockCopy);
    map_put(jam->kernel->arena, &copier->blocks, node, copy);
    LLVMBasicBlockRef current = LLVMGetInsertBlock(BUILDER);
    LLVMPositionBuilderAtEnd(BUILDER, copy->block = add_block(jam));
    EACH_PHI(phi, node)
    for (int i = 0; i < copies_of(copier, phi); i++)
        VEC_PUSH(jam->kernel->arena, &copy->phis, LLVMBuildPhi(BUILDER, LLVMTypeOf(phi), ""));
    LLVMPositionBuilderAtEnd(BUILDER, current);
    return copy;
}

static LLVMValueRef incoming_from(LLVMValueRef phi, const FlowBlock *node) {
    unsigned i = 0;
    while (LLVMGetIncomingBlock(phi, i) != node->block)
        i++;
    return LLVMGetIncomingValue(phi, i);
}

// Returns where the builder's block must branch to, as the copy of that edge.
static LLVMBasicBlockRef follow(Copier *copier, const FlowBlock *from, const FlowBlock *to) {
    const Jam *jam = copier->jam;
    BlockCopy *copy = copy_of(copier, to);
    LLVMBasicBlockRef block = LLVMGetInsertBlock(BUILDER);
    int next = 0;
    EACH_PHI(phi, to)
    for (int i = 0; i < copies_of(copier, phi); i++) {
        LLVMValueRef value = value_in(jam, copier->first + i, incoming_from(phi, from));
        LLVMAddIncoming(copy->phis.items[next++], &value, &block, 1);
    }
    return copy->block;
}

static void copy_branch(Copier *copier, const FlowBlock *node) {
    const Jam *jam = copier->jam;
    if (!node->successors.count && copier->exit) {
        LLVMBuildBr(BUILDER, copier->exit);
        return;
    }
    LLVMValueRef copy = clone_for(jam, copier->first, LLVMGetBasicBlockTerminator(node->block));
    for (int i = 0; i < node->successors.count; i++)
        LLVMSetSuccessor(copy, (unsigned)i, follow(copier, node, node->successors.items[i]));
}

static void copy_guard(Copier *copier, const FlowBlock *node) {
    const Jam *jam = copier->jam;
    LLVMValueRef condition = LLVMGetCondition(LLVMGetBasicBlockTerminator(node->block));
    LLVMValueRef all = value_in(jam, 0, condition), any = all;
    for (int lane = 1; lane < jam->factor; lane++) {
        all = LLVMBuildAnd(BUILDER, all, value_in(jam, lane, condition), "");
        any = LLVMBuildOr(BUILDER, any, value_in(jam, lane, condition), "");
    }
    LLVMBasicBlockRef otherwise = add_block(jam);
    LLVMBuildCondBr(BUILDER, all, follow(copier, node, node->successors.items[0]), otherwise);
    enter(jam, otherwise);
    LLVMBuildCondBr(BUILDER, any, jam->alone, follow(copier, node, node->successors.items[1]));
}

// ---- Blocks ----

static void copy_nodes(Copier *copier, FlowBlockList nodes);

// Each lane has a copy of the join, with only its phis.
static void copy_fork(Copier *copier, const Fork *fork) {
    Jam *jam = copier->jam;
    const BlockCopy *joins[MOST_LANES];
    assert(jam->factor > 1);
    for (int lane = 0; lane < jam->factor; lane++) {
        Copier alone = {jam, lane, .count = 1};
        copy_branch(&alone, fork->head);
        copy_nodes(&alone, fork->nodes);
        joins[lane] = copy_of(&alone, fork->join);
        enter(jam, joins[lane]->block);
    }
    const BlockCopy *join = copy_of(copier, fork->join);
    LLVMBasicBlockRef block = LLVMGetInsertBlock(BUILDER);
    assert(join->phis.count == jam->factor * joins[0]->phis.count);
    for (int i = 0; i < join->phis.count; i++)
        LLVMAddIncoming(join->phis.items[i], &joins[i % jam->factor]->phis.items[i / jam->factor],
                        &block, 1);
    LLVMBuildBr(BUILDER, join->block);
}

static void copy_node(Copier *copier, const FlowBlock *node) {
    const Jam *jam = copier->jam;
    const BlockCopy *copy = copy_of(copier, node);
    enter(jam, copy->block);
    int next_phi = 0;
    FLOW_EACH_INSTRUCTION(at, node)
    if (LLVMIsAPHINode(at)) {
        bind(copier, at, &copy->phis.items[next_phi]);
        next_phi += copies_of(copier, at);
    } else if (!LLVMIsATerminatorInst(at) && !is_hint(at) && jam->kernel->words->word_of(at) < 0) {
        copy_instruction(copier, at);
    }
    const Fork *fork = map_get(&jam->lanes->forks, node);
    if (copies_of(copier, LLVMGetBasicBlockTerminator(node->block)) == 1)
        copy_branch(copier, node);
    else if (fork)
        copy_fork(copier, fork);
    else
        copy_guard(copier, node);
}

static void copy_nodes(Copier *copier, FlowBlockList nodes) {
    VEC_EACH (node, nodes)
        if (copier->count == 1 || !lanes_are_apart(copier->jam->lanes, *node))
            copy_node(copier, *node);
}

// ---- The lanes' places ----

// Of the user's thread that a lane stands for, on the axis.
typedef struct Place {
    LLVMValueRef thread, block;
} Place;

// Consecutive lanes count through the threads of `factor` blocks. The quotient is below the
// factor, so a few steps of long division find it.
static Place place_of(const Jam *jam, LLVMValueRef lane) {
    int axis = jam->lanes->axis;
    LLVMValueRef factor = target_int32(jam->ir, jam->factor);
    Place place = {jam->words[WORD_THREAD + axis],
                   LLVMBuildMul(BUILDER, jam->words[WORD_BLOCK + axis], factor, "")};
    if (!jam->lanes->are_consecutive)
        return (Place){place.thread, LLVMBuildAdd(BUILDER, place.block, lane, "")};
    place.thread = LLVMBuildAdd(BUILDER, LLVMBuildMul(BUILDER, place.thread, factor, ""), lane, "");
    for (int blocks = jam->factor / 2; blocks; blocks /= 2) {
        LLVMValueRef count = target_int32(jam->ir, blocks);
        LLVMValueRef threads = LLVMBuildMul(BUILDER, jam->words[WORD_BLOCK_SIZE + axis], count, "");
        LLVMValueRef is_later = LLVMBuildICmp(BUILDER, LLVMIntUGE, place.thread, threads, "");
        place.thread = LLVMBuildSelect(
            BUILDER, is_later, LLVMBuildSub(BUILDER, place.thread, threads, ""), place.thread, "");
        place.block = LLVMBuildSelect(
            BUILDER, is_later, LLVMBuildAdd(BUILDER, place.block, count, ""), place.block, "");
    }
    return place;
}

static LLVMValueRef is_within_grid(const Jam *jam, Place place) {
    return LLVMBuildICmp(BUILDER, LLVMIntULT, place.block,
                         jam->words[WORD_GRID_SIZE + jam->lanes->axis], "");
}

static void bind_inputs(Jam *jam, int lane, Place place) {
    const Kernel *kernel = jam->kernel;
    Map *values = &jam->values[lane];
    for (unsigned i = 0; i < LLVMCountParams(kernel->function); i++)
        map_put(kernel->arena, values, LLVMGetParam(kernel->function, i),
                LLVMGetParam(jam->function, i));
    for (LLVMValueRef at = target_first_instruction(kernel->function); at;
         at = target_next_instruction(at)) {
        int word = kernel->words->word_of(at);
        if (word >= 0)
            map_put(kernel->arena, values, at,
                    word == WORD_THREAD + jam->lanes->axis  ? place.thread
                    : word == WORD_BLOCK + jam->lanes->axis ? place.block
                                                            : jam->words[word]);
    }
}

// ---- The two ways ----

// Of consecutive lanes, only the first's place is read.
static void run_in_step(Jam *jam) {
    Place place = {0};
    for (int lane = 0; lane < jam->factor; lane++) {
        place = place_of(jam, target_int32(jam->ir, lane));
        bind_inputs(jam, lane, place);
    }
    Copier copier = {jam, 0, .count = jam->factor};
    LLVMBuildCondBr(BUILDER, is_within_grid(jam, place),
                    copy_of(&copier, jam->kernel->flow.blocks.items[0])->block, jam->alone);
    copy_nodes(&copier, jam->kernel->flow.blocks);
}

static void run_alone(Jam *jam) {
    const Ir *ir = jam->ir;
    enter(jam, jam->alone);
    LLVMBasicBlockRef head = add_block(jam), next = add_block(jam), end = add_block(jam);
    LLVMBuildBr(BUILDER, head);
    enter(jam, head);
    LLVMValueRef lane = LLVMBuildPhi(BUILDER, LLVMInt32TypeInContext(ir->llvm), "");
    Place place = place_of(jam, lane);
    bind_inputs(jam, 0, place);
    Copier copier = {jam, 0, .count = 1, .exit = next};
    LLVMBuildCondBr(BUILDER, is_within_grid(jam, place),
                    copy_of(&copier, jam->kernel->flow.blocks.items[0])->block, end);
    copy_nodes(&copier, jam->kernel->flow.blocks);

    enter(jam, next);
    LLVMValueRef following = LLVMBuildAdd(BUILDER, lane, target_int32(ir, 1), "");
    LLVMAddIncoming(lane, (LLVMValueRef[]){target_int32(ir, 0), following},
                    (LLVMBasicBlockRef[]){jam->alone, next}, 2);
    LLVMValueRef remains =
        LLVMBuildICmp(BUILDER, LLVMIntULT, following, target_int32(ir, jam->factor), "");
    LLVMSetMetadata(LLVMBuildCondBr(BUILDER, remains, head, end),
                    ir_metadata_kind(ir->llvm, "llvm.loop"),
                    ir_loop_with_hint(ir->llvm, "llvm.loop.unroll.disable"));
    enter(jam, end);
    LLVMBuildRetVoid(BUILDER);
}

static void copy_attributes(Arena *arena, LLVMValueRef from, LLVMValueRef to, unsigned index) {
    unsigned count = LLVMGetAttributeCountAtIndex(from, index);
    LLVMAttributeRef *attributes = ARENA_ARRAY(arena, LLVMAttributeRef, count);
    LLVMGetAttributesAtIndex(from, index, attributes);
    for (unsigned i = 0; i < count; i++)
        LLVMAddAttributeAtIndex(to, index, attributes[i]);
}

static LLVMValueRef begin_function(const Kernel *kernel) {
    unsigned count = LLVMCountParams(kernel->function);
    LLVMTypeRef *types = ARENA_ARRAY(kernel->arena, LLVMTypeRef, count + 1);
    LLVMGetParamTypes(LLVMGlobalGetValueType(kernel->function), types);
    types[count] = LLVMInt32TypeInContext(kernel->ir->llvm);
    LLVMSetCurrentDebugLocation2(kernel->ir->builder, NULL);
    LLVMValueRef function = target_begin_function(kernel->ir, "", types, (int)count + 1);
    LLVMSetFunctionCallConv(function, LLVMGetFunctionCallConv(kernel->function));
    copy_attributes(kernel->arena, kernel->function, function, LLVMAttributeFunctionIndex);
    for (unsigned i = 1; i <= count; i++)
        copy_attributes(kernel->arena, kernel->function, function, i);
    return function;
}

// The last parameter is the user's grid on the axis, with all its bits flipped for a backward
// sweep.
static void read_words(Jam *jam) {
    LLVMValueRef *words = jam->words, given = LLVMGetLastParam(jam->function);
    LLVMValueRef flips = LLVMBuildAShr(BUILDER, given, target_int32(jam->ir, 31), "");
    for (int word = 0; word < WORD_COUNT; word++)
        words[word] = jam->kernel->words->read(jam->ir, word);
    for (int axis = 0; axis < 3; axis++)
        words[WORD_BLOCK + axis] =
            LLVMBuildAdd(BUILDER, LLVMBuildXor(BUILDER, words[WORD_BLOCK + axis], flips, ""),
                         LLVMBuildAnd(BUILDER, words[WORD_GRID_SIZE + axis], flips, ""), "");
    words[WORD_GRID_SIZE + jam->lanes->axis] = LLVMBuildXor(BUILDER, given, flips, "");
}

LLVMValueRef lanes_jam(const Lanes *lanes, int factor) {
    assert(factor > 1 && factor <= MOST_LANES && !((unsigned)factor & (unsigned)(factor - 1)));
    const Kernel *kernel = lanes->kernel;
    Jam jam = {lanes, kernel, kernel->ir, factor, .function = begin_function(kernel)};
    jam.alone = LLVMAppendBasicBlockInContext(kernel->ir->llvm, jam.function, "");
    read_words(&jam);
    run_in_step(&jam);
    run_alone(&jam);
    LLVMClearInsertionPosition(kernel->ir->builder);
    debug_units_describe_copy(kernel->ir, jam.function, kernel->function);
    return jam.function;
}
