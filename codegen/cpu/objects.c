// A large module's CPU code is made in partitions, each of which becomes an object. The records are
// then in an object of their own, and the link joins them by hidden symbols: the kernels' entries,
// and the image. Those are named after launchers, which no other file can have.
#include "codegen/cpu/cpu.h"
#include "codegen/target/partitions.h"
#include "frontend/ast/linkage.h"

#include <string.h>

enum { PARTITION_INSTRUCTIONS = 14000 }; // about half a second's work
enum { OBJECTS_EACH = 2 };               // the second has the baseline, or is empty

typedef struct Job {
    int only_level;
    Buffer *objects;
} Job;

// The code generator does not optimise it, since that would take about five times as long.
static bool emit_baseline(Ir ir, LLVMModuleRef baseline, Buffer *object) {
    ir.module = baseline;
    LLVMTargetMachineRef machine = cpu_select_level(&ir, 0);
    bool done = machine && backend_emit(&ir, machine, LLVMObjectFile, object);
    LLVMDisposeTargetMachine(machine);
    return done;
}

static bool compile_partition(Ir ir, int index, void *state) {
    const Job *job = state;
    LLVMTargetMachineRef machine = cpu_select(&ir);
    if (!machine)
        return false;
    Buffer *objects = &job->objects[(ptrdiff_t)index * OBJECTS_EACH];
    objects[0].arena = objects[1].arena = &ir.context->arena;
    LLVMModuleRef baseline = NULL;
    bool done = cpu_optimize(&ir, machine, job->only_level, &baseline) &&
                backend_emit(&ir, machine, LLVMObjectFile, &objects[0]) &&
                (!baseline || emit_baseline(ir, baseline, &objects[1]));
    LLVMDisposeTargetMachine(machine);
    return done;
}

static const char *shared_image_name(const Ir *ir, const Image *image) {
    return arena_format(&ir->context->arena, "%s.image",
                        linkage_launcher(ir->context, image->device->kernels.items[0].procedure));
}

// Hides the entries, and returns a module that only declares them.
static LLVMModuleRef share_entries(const Ir *ir, const Image *image) {
    LLVMModuleRef rest = LLVMModuleCreateWithNameInContext(image->source_path, ir->llvm);
    LLVMSetTarget(rest, LLVMGetTarget(ir->module));
    LLVMSetDataLayout(rest, LLVMGetDataLayoutStr(ir->module));
    for (int k = 0; k < image->device->kernels.count; k++)
        for (int variant = 0; variant <= CUF_VARIANT_COUNT; variant++) {
            const EntryNames *names = &image->cpu_entries[k];
            const char *name =
                variant < CUF_VARIANT_COUNT ? names->variants[variant] : names->coarse;
            if (!name)
                continue;
            LLVMValueRef entry = LLVMGetNamedFunction(ir->module, name);
            LLVMSetVisibility(entry, LLVMHiddenVisibility);
            if (!LLVMGetNamedFunction(rest, name))
                LLVMSetVisibility(LLVMAddFunction(rest, name, LLVMGlobalGetValueType(entry)),
                                  LLVMHiddenVisibility);
        }
    return rest;
}

bool cpu_compile(Ir *ir, LLVMTargetMachineRef machine, Image *image) {
    if (!cpu_prepare(ir, machine, image))
        return false;
    Partitions partitions = ir->context->options.optimization && image->device->kernels.count
                                ? partitions_plan(ir, PARTITION_INSTRUCTIONS)
                                : (Partitions){0};
    if (!partitions.count)
        return cpu_optimize(ir, machine, image->only_cpu_level, NULL);

    const char *name = shared_image_name(ir, image);
    LLVMValueRef record = records_image(ir);
    LLVMSetValueName2(record, name, strlen(name));
    LLVMSetVisibility(record, LLVMHiddenVisibility);
    LLVMModuleRef rest = share_entries(ir, image);
    int count = partitions.count * OBJECTS_EACH;
    Job job = {image->only_cpu_level, ARENA_ARRAY(&ir->context->arena, Buffer, count)};
    if (!partitions_run(ir, &partitions, compile_partition, &job))
        return false;
    image->cpu_objects = job.objects;
    for (int i = 0; i < count; i++)
        if (job.objects[i].length)
            job.objects[image->cpu_object_count++] = job.objects[i];
    LLVMDisposeModule(ir->module);
    ir->module = rest;
    return true;
}

void cpu_share_records(const Ir *ir, const Image *image) {
    if (!image->cpu_object_count)
        return;
    LLVMValueRef record = records_image(ir);
    LLVMSetVisibility(LLVMAddAlias2(ir->module, LLVMGlobalGetValueType(record), SPACE_GENERIC,
                                    record, shared_image_name(ir, image)),
                      LLVMHiddenVisibility);
}
