// A module's PTX. That of a large one is made in partitions, whose texts are then joined:
//
//   .version 6.0          the highest that any partition asks for, as is the target
//   .target sm_70
//   .address_size 64
//   the first's declarations and functions
//   the second's, less the `.weak` and `.extern` declarations that came before; and so on
#include "codegen/ptx/ptx_parts.h"
#include "codegen/target/partitions.h"

#include <string.h>

enum { PARTITION_INSTRUCTIONS = 24000 }; // under half a second's work

typedef struct Result {
    PtxModule ptx;
    const char *text;
} Result;

typedef struct Job {
    const DeviceIr *device;
    Result *results;
} Job;

// Each partition has optimised its own copy.
static void rename_if_local(const Ir *ir, LLVMValueRef global, int index) {
    if (!index || !target_is_local(global))
        return;
    const char *name = arena_format(&ir->context->arena, "%s$p%d", target_name_of(global), index);
    LLVMSetValueName2(global, name, strlen(name));
}

static bool compile_partition(Ir ir, int index, void *state) {
    const Job *job = state;
    Result *result = &job->results[index];
    if (!ptx_finish(&ir, job->device, &result->ptx))
        return false;
    for (LLVMValueRef at = LLVMGetFirstGlobal(ir.module); at; at = LLVMGetNextGlobal(at))
        rename_if_local(&ir, at, index);
    EACH_FUNCTION(function, ir.module)
    rename_if_local(&ir, function, index);
    Buffer text = {.arena = &ir.context->arena};
    bool done = ptx_emit(&ir, &result->ptx, &text);
    result->text = buffer_text(&text);
    return done;
}

static void add_needs(PtxModule *ptx, const PtxModule *partition, int kernel_count) {
    ptx_level_raise(&ptx->level, partition->level);
    ptx->has_services |= partition->has_services;
    for (int i = 0; i < kernel_count; i++)
        ptx->reads_stack_size[i] |= partition->reads_stack_size[i];
}

static const char *after_line(const char *text) {
    const char *end = strchrnul(text, '\n');
    return end + (*end != '\0');
}

static void add_text(Arena *arena, const char *partition, NameTable *declarations, Buffer *text) {
    for (const char *at = after_line(strstr(partition, ".address_size")), *end; *at; at = end) {
        bool may_repeat = text_after(at, ".weak ") || text_after(at, ".extern ");
        end = after_line(may_repeat ? strchr(at, ';') : at);
        size_t known = declarations->count;
        if (may_repeat)
            names_intern(arena, declarations, at, (size_t)(end - at));
        if (!may_repeat || declarations->count > known)
            buffer_add(text, at, (size_t)(end - at));
    }
}

static void join(Arena *arena, const Result *results, int count, PtxLevel level, Buffer *text) {
    const char *first = results[0].text;
    buffer_add(text, first, (size_t)(strstr(first, ".version") - first));
    buffer_format(text, ".version %d.%d\n.target sm_%d\n.address_size 64\n", level.version / 10,
                  level.version % 10, level.architecture);
    NameTable declarations = {0};
    for (int i = 0; i < count; i++)
        add_text(arena, results[i].text, &declarations, text);
}

// The numbers of debug information's files and labels run through a whole module.
static bool may_divide(const Options *options) {
    return options->optimization && !options->debug;
}

bool ptx_compile(const Ir *ir, const DeviceIr *device, PtxModule *ptx, Buffer *text) {
    Arena *arena = &ir->context->arena;
    if (!ptx_prepare(ir, device, ptx))
        return false;
    Partitions partitions = may_divide(&ir->context->options)
                                ? partitions_plan(ir, PARTITION_INSTRUCTIONS)
                                : (Partitions){0};
    if (!partitions.count)
        return ptx_finish(ir, device, ptx) && ptx_emit(ir, ptx, text);

    // LLVM leaves a weak variable's alignment alone, so all partitions declare it in the same way.
    for (LLVMValueRef at = LLVMGetFirstGlobal(ir->module); at; at = LLVMGetNextGlobal(at))
        if (!LLVMIsDeclaration(at) && !target_is_local(at))
            LLVMSetLinkage(at, LLVMWeakAnyLinkage);
    Job job = {device, ARENA_ARRAY(arena, Result, partitions.count)};
    for (int i = 0; i < partitions.count; i++)
        job.results[i].ptx = *ptx;
    if (!partitions_run(ir, &partitions, compile_partition, &job))
        return false;
    ptx->reads_stack_size = ARENA_ARRAY(arena, bool, device->kernels.count);
    for (int i = 0; i < partitions.count; i++)
        add_needs(ptx, &job.results[i].ptx, device->kernels.count);
    join(arena, job.results, partitions.count, ptx->level, text);
    return true;
}
