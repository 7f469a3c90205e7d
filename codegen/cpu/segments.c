#include "codegen/cpu/segments.h"

typedef VEC(Node *) NodeList;

typedef struct Search {
    Arena *arena;
    LLVMValueRef function;
    Segments *result;
    NodeList order; // each block before its successors, but for the back edges of loops
    Node *exit;
    int finished;
} Search;

bool segments_is_barrier(LLVMValueRef instruction) {
    static const char *const names[] = {"cuf_device_syncthreads", "cuf_device_warp_converge"};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (cpu_calls(instruction, names[i]))
            return true;
    return false;
}

bool segments_is_pure(LLVMValueRef instruction) {
    if (cpu_calls(instruction, CPU_SHARED_VARIABLE) || cpu_is_bar(instruction))
        return true;
    if (LLVMIsACallInst(instruction))
        return LLVMIsAIntrinsicInst(instruction) &&
               target_has_attribute(LLVMGetCalledValue(instruction), LLVMAttributeFunctionIndex,
                                    "speculatable");
    return LLVMIsABinaryOperator(instruction) || LLVMIsAUnaryOperator(instruction) ||
           LLVMIsACastInst(instruction) || LLVMIsACmpInst(instruction) ||
           LLVMIsAGetElementPtrInst(instruction) || LLVMIsASelectInst(instruction) ||
           LLVMIsAFreezeInst(instruction) || LLVMIsAExtractValueInst(instruction) ||
           LLVMIsAInsertValueInst(instruction);
}

// ---- The graph ----

static Node *node_of(const Search *search, LLVMBasicBlockRef block) {
    return map_get(&search->result->nodes, block);
}

static Node *visit(Search *search, LLVMBasicBlockRef block) {
    Node *node = node_of(search, block);
    if (node)
        return node;
    node = ARENA_NEW(search->arena, Node);
    node->block = block;
    node->follows_barrier = segments_is_barrier(LLVMGetFirstInstruction(block));
    map_put(search->arena, &search->result->nodes, block, node);
    LLVMValueRef terminator = LLVMGetBasicBlockTerminator(block);
    for (unsigned i = 0; i < LLVMGetNumSuccessors(terminator); i++) {
        Node *successor = visit(search, LLVMGetSuccessor(terminator, i));
        VEC_PUSH(search->arena, &successor->predecessors, node);
    }
    VEC_PUSH(search->arena, &search->order, node);
    return node;
}

static void visit_backwards(Search *search, Node *node) {
    node->finish = -1;
    VEC_EACH (predecessor, node->predecessors) {
        VEC_PUSH(search->arena, &(*predecessor)->successors, node);
        if (!(*predecessor)->finish)
            visit_backwards(search, *predecessor);
    }
    node->finish = ++search->finished;
}

static bool build_graph(Search *search) {
    visit(search, LLVMGetEntryBasicBlock(search->function));
    Node **nodes = search->order.items;
    for (int i = 0, j = search->order.count - 1; i < j; i++, j--) {
        Node *kept = nodes[i];
        nodes[i] = nodes[j];
        nodes[j] = kept;
    }
    int returns = 0;
    VEC_EACH (node, search->order)
        if (LLVMIsAReturnInst(LLVMGetBasicBlockTerminator((*node)->block))) {
            search->exit = *node;
            returns++;
        }
    if (returns == 1)
        visit_backwards(search, search->exit);
    return returns == 1 && search->order.count == (int)LLVMCountBasicBlocks(search->function);
}

// Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm", on the reversed graph.
static void find_postdominators(Search *search) {
    search->exit->postdominator = search->exit;
    for (bool changed = true; changed;) {
        changed = false;
        for (int i = search->order.count - 1; i >= 0; i--) {
            Node *node = search->order.items[i], *common = NULL;
            VEC_EACH (successor, node->successors) {
                Node *other = (*successor)->postdominator ? *successor : common;
                common = common ? common : other;
                while (common != other)
                    if (common->finish < other->finish)
                        common = common->postdominator;
                    else
                        other = other->postdominator;
            }
            changed |= common && common != node->postdominator;
            node->postdominator = common ? common : node->postdominator;
        }
    }
}

// ---- What is uniform ----

LLVMValueRef cpu_base_of(LLVMValueRef address) {
    while (LLVMIsAGetElementPtrInst(address) || LLVMIsAAddrSpaceCastInst(address))
        address = LLVMGetOperand(address, 0);
    return address;
}

static bool may_meet(LLVMValueRef a, LLVMValueRef b) {
    if (cpu_calls(a, CPU_SHARED_VARIABLE) && cpu_calls(b, CPU_SHARED_VARIABLE))
        return LLVMGetOperand(a, 1) == LLVMGetOperand(b, 1);
    unsigned one = LLVMGetPointerAddressSpace(LLVMTypeOf(a)),
             other = LLVMGetPointerAddressSpace(LLVMTypeOf(b));
    return !LLVMIsAAllocaInst(a) &&
           (one == other || one == SPACE_GENERIC || other == SPACE_GENERIC);
}

static bool may_write(LLVMValueRef instruction, LLVMValueRef base) {
    bool is_store = LLVMIsAStoreInst(instruction);
    if (!is_store && !LLVMIsAAtomicRMWInst(instruction) && !LLVMIsAAtomicCmpXchgInst(instruction) &&
        !LLVMIsAMemIntrinsic(instruction))
        return false;
    return may_meet(cpu_base_of(LLVMGetOperand(instruction, is_store)), base);
}

// Before the next barrier.
static bool write_follows(const Search *search, LLVMValueRef at, LLVMValueRef base, Map *seen) {
    const Node *node = node_of(search, LLVMGetInstructionParent(at));
    for (; at; at = LLVMGetNextInstruction(at))
        if (may_write(at, base))
            return true;
    VEC_EACH (successor, node->successors) {
        if ((*successor)->follows_barrier || map_get(seen, *successor))
            continue;
        map_put(search->arena, seen, *successor, *successor);
        if (write_follows(search, LLVMGetFirstInstruction((*successor)->block), base, seen))
            return true;
    }
    return false;
}

// Threads that load from one address agree, unless an earlier thread goes on to store there.
static bool may_vary(const Search *search, LLVMValueRef load) {
    static const char invariant[] = "invariant.load";
    LLVMValueRef base = cpu_base_of(LLVMGetOperand(load, 0));
    unsigned space = LLVMGetPointerAddressSpace(LLVMTypeOf(base));
    LLVMContextRef llvm = LLVMGetTypeContext(LLVMTypeOf(load));
    if (space == SPACE_CONSTANT || LLVMGetMetadata(load, ir_metadata_kind(llvm, invariant)))
        return false;
    for (unsigned i = 0; LLVMIsAArgument(base) && i < LLVMCountParams(search->function); i++)
        if (LLVMGetParam(search->function, i) == base &&
            (i == 0 || target_has_attribute(search->function, i + 1, "readonly")))
            return false;
    return write_follows(search, load, base, &(Map){0});
}

static bool is_divergent(const Search *search, LLVMValueRef value) {
    return map_get(&search->result->divergent, value) != NULL;
}

static bool starts_divergence(const Search *search, const Node *node, LLVMValueRef instruction) {
    if (LLVMIsALoadInst(instruction))
        return node->finish && may_vary(search, instruction);
    return !segments_is_pure(instruction) && !LLVMIsAPHINode(instruction) &&
           !LLVMIsATerminatorInst(instruction) && !cpu_calls(instruction, "cuf_device_stack_size");
}

static void mark_inner(Node *node, const Node *end, Map *seen, Arena *arena) {
    if (node == end || map_get(seen, node))
        return;
    map_put(arena, seen, node, node);
    node->is_inner = true;
    VEC_EACH (successor, node->successors)
        mark_inner(*successor, end, seen, arena);
}

// Returns whether it has found anything new.
static bool spread_divergence(Search *search, Node *node, bool is_first) {
    bool changed = false;
    for (LLVMValueRef at = LLVMGetFirstInstruction(node->block); at;
         at = LLVMGetNextInstruction(at)) {
        if (is_divergent(search, at))
            continue;
        bool diverges = node->is_inner || (node->joins_threads && LLVMIsAPHINode(at)) ||
                        (is_first && starts_divergence(search, node, at));
        for (int i = 0; !diverges && i < LLVMGetNumOperands(at); i++)
            diverges = is_divergent(search, LLVMGetOperand(at, i));
        if (diverges)
            map_put(search->arena, &search->result->divergent, at, at);
        changed |= diverges;
    }
    if (node->is_divergent_branch || node->successors.count < 2 ||
        !is_divergent(search, LLVMGetBasicBlockTerminator(node->block)))
        return changed;
    node->is_divergent_branch = node->postdominator->joins_threads = true;
    Map seen = {0};
    VEC_EACH (successor, node->successors)
        mark_inner(*successor, node->postdominator, &seen, search->arena);
    return true;
}

// ---- Segments ----

static bool is_cut(const Node *node) {
    return node->finish && !node->is_divergent_branch && node->successors.count != 1;
}

// NULL if it must start a segment. A predecessor with none yet closes a loop.
static Segment *segment_before(const Node *node) {
    Segment *segment = NULL;
    VEC_EACH (item, node->predecessors) {
        const Node *predecessor = *item;
        if (!predecessor->segment && (node->is_inner || !node->finish))
            continue;
        if (!predecessor->segment || is_cut(predecessor) ||
            (segment && segment != predecessor->segment))
            return NULL;
        segment = predecessor->segment;
    }
    return node->follows_barrier ? NULL : segment;
}

static bool is_empty_dead_end(const Node *node) {
    return LLVMIsAUnreachableInst(LLVMGetFirstInstruction(node->block));
}

// Every edge must stay inside a segment, or go to the start of one.
static bool follow_edges(Node *node) {
    bool is_first = node->segment->nodes.items[0] == node;
    VEC_EACH (item, node->predecessors) {
        Segment *from = (*item)->segment;
        if (!is_first && (from != node->segment || is_cut(*item)))
            return false;
        if (!is_first || is_cut(*item))
            continue;
        if (from->tail || (from->next && from->next != node))
            return false;
        from->next = node;
    }
    return true;
}

static bool divide(Search *search) {
    VEC_EACH (item, search->order) {
        Node *node = *item;
        if (is_empty_dead_end(node))
            continue;
        node->segment = segment_before(node);
        if (!node->segment && (node->is_inner || !node->finish))
            return false;
        if (!node->segment) {
            node->segment = ARENA_NEW(search->arena, Segment);
            VEC_PUSH(search->arena, &search->result->all, node->segment);
        }
        VEC_PUSH(search->arena, &node->segment->nodes, node);
        if (is_cut(node) && node->segment->tail)
            return false;
        node->segment->tail = is_cut(node) ? node : node->segment->tail;
    }
    VEC_EACH (node, search->order)
        if ((*node)->segment && !follow_edges(*node))
            return false;
    return true;
}

bool segments_find(const Ir *ir, LLVMValueRef function, Segments *segments) {
    Search search = {.arena = &ir->context->arena, .function = function, .result = segments};
    if (!build_graph(&search))
        return false;
    find_postdominators(&search);
    for (bool changed = true, is_first = true; changed; is_first = false) {
        changed = false;
        VEC_EACH (node, search.order)
            changed |= spread_divergence(&search, *node, is_first);
    }
    return divide(&search);
}
