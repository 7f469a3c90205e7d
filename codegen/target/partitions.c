// The external functions are roots. Two roots are in one group if they reach the same function or
// variable and it cannot be copied. Groups then fill the partitions, in the module's order.
//
// The module travels as bitcode, of which LLVM's linker reads only what a partition's roots reach.
#include "codegen/target/partitions.h"

#include "frontend/support/work/tasks.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/Linker.h>
#include <string.h>

enum {
    MOST_PARTITIONS = 32, // each reads all of the module's declarations
    MOST_COPIED_INSTRUCTIONS = 1000,
    MOST_COPIED_BYTES = 4096,
};

// A function or a variable that the module defines.
typedef struct Node Node;
struct Node {
    int64_t size; // in instructions; at a group's leader, those of all the group
    bool can_be_copied;
    VEC(Node *) used;
    Node *leader;  // towards that of its group; NULL until a root reaches it, or if it is copied
    Node *visitor; // the last root that did
    int place;     // of a leader: one more than its partition
};

typedef struct Graph {
    Arena *arena;
    Map nodes;
    VEC(Node *) roots;
} Graph;

// ---- The graph ----

static bool is_root(LLVMValueRef function) {
    return !LLVMIsDeclaration(function) && !target_is_local(function);
}

static void add_node(const Ir *ir, Graph *graph, LLVMValueRef global) {
    if (LLVMIsDeclaration(global))
        return;
    Node *node = ARENA_NEW(graph->arena, Node);
    map_put(graph->arena, &graph->nodes, global, node);
    if (LLVMIsAFunction(global)) {
        node->size = target_count_instructions(global);
        node->can_be_copied =
            target_is_local(global) &&
            (node->size <= MOST_COPIED_INSTRUCTIONS ||
             target_has_attribute(global, LLVMAttributeFunctionIndex, "alwaysinline"));
        return;
    }
    unsigned long long bytes =
        LLVMABISizeOfType(LLVMGetModuleDataLayout(ir->module), LLVMGlobalGetValueType(global));
    node->can_be_copied =
        !target_is_local(global) || (LLVMIsGlobalConstant(global) && bytes <= MOST_COPIED_BYTES);
}

// `value` is the node's own, or a constant that holds it.
static void add_edges(Graph *graph, Node *node, LLVMValueRef value) {
    for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsAInstruction(user))
            user = LLVMGetBasicBlockParent(LLVMGetInstructionParent(user));
        Node *from = map_get(&graph->nodes, user);
        if (from)
            VEC_PUSH(graph->arena, &from->used, node);
        else
            add_edges(graph, node, user);
    }
}

// ---- Groups ----

static Node *leader_of(Node *node) {
    while (node->leader != node)
        node = node->leader = node->leader->leader;
    return node;
}

static void unite(Node *one, Node *other) {
    one = leader_of(one);
    other = leader_of(other);
    if (one == other)
        return;
    other->leader = one;
    one->size += other->size;
}

static void gather(Node *root, Node *node) {
    bool is_new = node->can_be_copied ? node->visitor != root : !node->leader;
    node->visitor = root;
    if (node->can_be_copied) {
        leader_of(root)->size += is_new ? node->size : 0;
    } else {
        node->leader = node->leader ?: node;
        unite(root, node);
    }
    for (int i = 0; is_new && i < node->used.count; i++)
        gather(root, node->used.items[i]);
}

static bool have_same_stem(const char *one, const char *other) {
    const char *dot = strchr(one, '.');
    return dot && strncmp(one, other, (size_t)(dot - one) + 1) == 0;
}

static void find_groups(const Ir *ir, Graph *graph) {
    for (LLVMValueRef at = LLVMGetFirstGlobal(ir->module); at; at = LLVMGetNextGlobal(at))
        add_node(ir, graph, at);
    EACH_FUNCTION(function, ir->module)
    add_node(ir, graph, function);
    VEC_EACH (entry, graph->nodes.entries)
        add_edges(graph, entry->value, (LLVMValueRef)entry->key);
    const char *last_name = "";
    EACH_FUNCTION(function, ir->module) {
        if (!is_root(function))
            continue;
        Node *root = map_get(&graph->nodes, function);
        gather(root, root);
        if (graph->roots.count && have_same_stem(last_name, target_name_of(function)))
            unite(VEC_LAST(graph->roots), root);
        last_name = target_name_of(function);
        VEC_PUSH(graph->arena, &graph->roots, root);
    }
}

Partitions partitions_plan(const Ir *ir, int64_t size) {
    Graph graph = {.arena = &ir->context->arena};
    find_groups(ir, &graph);
    int64_t total = 0, filled = 0;
    VEC_EACH (entry, graph.nodes.entries) {
        const Node *node = entry->value;
        total += node->leader == node ? node->size : 0;
    }
    if (total < 2 * size)
        return (Partitions){0};
    size = total / MOST_PARTITIONS > size ? total / MOST_PARTITIONS : size;
    Partitions partitions = {.count = 1};
    VEC_EACH (root, graph.roots) {
        Node *leader = leader_of(*root);
        if (!leader->place) {
            partitions.count += filled >= size;
            filled = (filled >= size ? 0 : filled) + leader->size;
            leader->place = partitions.count;
        }
        VEC_PUSH(graph.arena, &partitions.places, leader->place - 1);
    }
    return partitions.count > 1 ? partitions : (Partitions){0};
}

// ---- Running ----

bool partitions_read(Ir *ir, const void *bitcode, size_t size, RootTest *is_wanted, void *state) {
    LLVMMemoryBufferRef view =
        LLVMCreateMemoryBufferWithMemoryRange(bitcode, size, "partition", false);
    LLVMModuleRef whole;
    if (LLVMGetBitcodeModuleInContext2(ir->llvm, view, &whole))
        return false;
    EACH_FUNCTION(function, whole)
    if (is_root(function) && !is_wanted(function, state))
        LLVMSetLinkage(function, LLVMInternalLinkage);
    ir->module = LLVMModuleCreateWithNameInContext("partition", ir->llvm);
    size_t length;
    const char *source = LLVMGetSourceFileName(whole, &length);
    LLVMSetSourceFileName(ir->module, source, length);
    return !LLVMLinkModules2(ir->module, whole);
}

typedef struct Run {
    const int *place; // of the next root
    LLVMMemoryBufferRef bitcode;
    PartitionJob *job;
    void *state;
    int index;
} Run;

static bool is_in_partition(LLVMValueRef function, void *state) {
    (void)function;
    Run *run = state;
    return *run->place++ == run->index;
}

static bool load_and_run(Ir ir, void *state) {
    Run *run = state;
    return partitions_read(&ir, LLVMGetBufferStart(run->bitcode), LLVMGetBufferSize(run->bitcode),
                           is_in_partition, run) &&
           run->job(ir, run->index, run->state);
}

static bool run_task(Context *context, int index, void *state) {
    Run run = *(const Run *)state;
    run.index = index;
    return backend_run(context, load_and_run, &run);
}

bool partitions_run(const Ir *ir, const Partitions *partitions, PartitionJob *job, void *state) {
    Run run = {partitions->places.items, LLVMWriteBitcodeToMemoryBuffer(ir->module), job,
               .state = state};
    bool done = tasks_run(ir->context, partitions->count, run_task, &run);
    LLVMDisposeMemoryBuffer(run.bitcode);
    return done;
}
