// The device side of codegen.h: builds the device IR and takes it through the targets.
#include "codegen/codegen.h"

#include "codegen/cpu/cpu.h"
#include "codegen/llvm/device_ir.h"
#include "codegen/ptx/ptx.h"
#include "codegen/report.h"
#include "frontend/ast/linkage.h"
#include "frontend/support/work/tasks.h"

#include <string.h>

typedef struct Request {
    const Program *program;
    Buffer *output;
    DeviceObject *object;
} Request;

bool codegen_has_device_part(const Program *program) {
    return program->kernels.count || program->exported.count || program->static_variables.count ||
           program->exposed_constants.count || program->reads_last_error ||
           program->shares_memory || program->data_receivers.count;
}

static const DeviceIr *build_device_ir(Ir *ir, const Request *request, Target target) {
    const DeviceIr *device = TIMED(
        ir->context, "build IR", device_ir_build(ir->context, ir->llvm, request->program, target));
    if (device)
        ir->module = device->module;
    return device;
}

static bool check_device(Ir ir, void *request) {
    return build_device_ir(&ir, request, TARGET_CPU) != NULL;
}

static bool write_llvm_text(Ir ir, void *state) {
    const Request *request = state;
    LLVMContextSetDiscardValueNames(ir.llvm, false);
    const DeviceIr *device = build_device_ir(&ir, request, TARGET_GPU);
    PtxModule ptx;
    if (!device || !ptx_lower(&ir, device, &ptx))
        return false;
    char *text = LLVMPrintModuleToString(ir.module);
    buffer_add_text(request->output, text);
    LLVMDisposeMessage(text);
    return true;
}

static bool write_ptx(Ir ir, void *state) {
    const Request *request = state;
    const DeviceIr *device = build_device_ir(&ir, request, TARGET_GPU);
    return device && ptx_compile(&ir, device, &(PtxModule){0}, request->output);
}

// ---- An object ----

// The two targets are tasks. Each has an LLVM context and an image of its own, and the records then
// join the CPU's module.
typedef struct Targets {
    const Request *request;
    Image gpu, cpu;
    Backend cpu_backend;
    LLVMModuleRef cpu_module;
} Targets;

static bool add_ptx(Ir ir, void *state) {
    Targets *targets = state;
    Image *image = &targets->gpu;
    const DeviceIr *device = image->device = build_device_ir(&ir, targets->request, TARGET_GPU);
    Buffer text = {.arena = &ir.context->arena};
    if (!device || !ptx_compile(&ir, device, &image->ptx, &text))
        return false;
    image->adapters = ARENA_ARRAY(&ir.context->arena, const char *, device->imports.count);
    for (int i = 0; i < device->imports.count; i++)
        if (!ptx_write_adapter(&ir, &image->ptx, device->imports.items[i], &image->adapters[i]))
            return false;
    image->assembly = (Assembly){.ptx = buffer_text(&text),
                                 .architecture = image->ptx.level.architecture,
                                 .calls_other_images = device->imports.count > 0};
    return true;
}

// The runtime refuses to launch these kernels on a GPU. Their records are named after the entries.
static void omit_ptx(Context *context, Image *image) {
    Arena *arena = &context->arena;
    int count = image->device->kernels.count;
    image->ptx.entries = ARENA_ARRAY(arena, EntryNames, count);
    image->ptx.constants = ARENA_ARRAY(arena, const char *, image->device->constants.count);
    image->ptx.reads_stack_size = ARENA_ARRAY(arena, bool, count);
    for (int i = 0; i < count; i++)
        image->ptx.entries[i].variants[CUF_VARIANT_USUAL] =
            linkage_procedure(context, image->device->kernels.items[i].procedure);
}

static bool add_machine_code(Arena *arena, const DeviceObject *object, Image *image) {
    const DeviceIr *device = image->device;
    Assembly *assembly = &image->assembly;
    if (!object->assembler || !device->kernels.count || !assembly->ptx)
        return true;
    for (int i = 0; i < device->kernels.count; i++) {
        const char *const *entries = image->ptx.entries[i].variants;
        const char *usual = entries[CUF_VARIANT_USUAL], *general = entries[CUF_VARIANT_GENERAL];
        VEC_PUSH(arena, &assembly->kernels,
                 (AssembledKernel){usual, general == usual ? NULL : general,
                                   device->kernels.items[i].procedure->facts.calls_external, 0});
    }
    for (int i = 0; i < device->kernels.count; i++)
        if (image->ptx.entries[i].coarse)
            VEC_PUSH(arena, &assembly->kernels,
                     (AssembledKernel){.usual = image->ptx.entries[i].coarse});
    for (int i = 0; i < device->constants.count; i++)
        VEC_PUSH(arena, &assembly->variables, image->ptx.constants[i]);
    VEC_PUSH(arena, &assembly->variables, CUF_SERVICES_NAME);
    return object->assembler(assembly, object->assembler_state);
}

static bool compile_for_gpu(Context *context, Targets *targets) {
    const Program *program = targets->request->program;
    targets->gpu.device = targets->cpu.device; // the records need one
    if (context->options.omits_ptx)
        omit_ptx(context, &targets->gpu);
    else if (program->kernels.count || program->exported.count)
        return TIMED(context, "GPU target", backend_run(context, add_ptx, targets)) &&
               add_machine_code(&context->arena, targets->request->object, &targets->gpu);
    return true;
}

static bool build_cpu_ir(Ir ir, void *state) {
    Targets *targets = state;
    targets->cpu.device = build_device_ir(&ir, targets->request, TARGET_CPU);
    if (!targets->cpu.device)
        return false;
    targets->cpu_module = ir.module;
    LLVMSetSourceFileName(ir.module, targets->cpu.source_path, strlen(targets->cpu.source_path));
    return true;
}

static bool compile_for_cpu(Ir ir, void *state) {
    Targets *targets = state;
    ir.module = targets->cpu_module;
    LLVMTargetMachineRef machine = cpu_select(&ir);
    if (!machine)
        return false;
    bool compiled = cpu_compile(&ir, machine, &targets->cpu);
    LLVMDisposeTargetMachine(machine);
    targets->cpu_module = ir.module;
    return compiled;
}

// The CPU target may have a level of its own.
static bool run_for_cpu(Context *context, BackendJob *job, Targets *targets) {
    int level = context->options.optimization;
    context->options.optimization = context->options.cpu_unoptimized ? 0 : level;
    bool done =
        TIMED(context, "CPU target", backend_enter(&targets->cpu_backend, context, job, targets));
    context->options.optimization = level;
    return done;
}

// The GPU's comes first, and so is on this thread, where IR can be built and tools found.
static bool compile_for_target(Context *context, int target, void *targets) {
    return target == TARGET_GPU ? compile_for_gpu(context, targets)
                                : run_for_cpu(context, compile_for_cpu, targets);
}

static bool write_object(Ir ir, void *state) {
    Targets *targets = state;
    DeviceObject *object = targets->request->object;
    Image image = targets->cpu;
    image.device = targets->gpu.device; // whose level may be the higher, and its records the fuller
    image.assembly = targets->gpu.assembly;
    image.ptx = targets->gpu.ptx;
    image.adapters = targets->gpu.adapters;
    ir.module = targets->cpu_module;
    if (!records_define(&ir, &image))
        return false;
    cpu_share_records(&ir, &image);
    LLVMTargetMachineRef machine = backend_verify(&ir) ? cpu_select(&ir) : NULL;
    if (!machine)
        return false;
    bool written = backend_emit(&ir, machine, LLVMObjectFile, &object->bytes);
    LLVMDisposeTargetMachine(machine);
    object->partitions = image.cpu_objects;
    object->partition_count = image.cpu_object_count;
    if (written)
        report_kernels(ir.context, &image, &object->report);
    return written;
}

bool codegen_check_device(Context *context, const Program *program) {
    return backend_run(context, check_device, &(Request){.program = program});
}

bool codegen_llvm_text(Context *context, const Program *program, Buffer *text) {
    return backend_run(context, write_llvm_text, &(Request){.program = program, .output = text});
}

bool codegen_ptx(Context *context, const Program *program, Buffer *ptx) {
    return backend_run(context, write_ptx, &(Request){.program = program, .output = ptx});
}

bool codegen_device_object(Context *context, const Program *program, DeviceObject *object) {
    Targets targets = {.request = &(Request){.program = program, .object = object},
                       .cpu = {.program = program,
                               .source_path = object->source_path,
                               .only_cpu_level = context->options.only_cpu_level},
                       .cpu_backend = backend_open()};
    bool done = run_for_cpu(context, build_cpu_ir, &targets) &&
                tasks_run(context, TARGET_COUNT, compile_for_target, &targets) &&
                run_for_cpu(context, write_object, &targets);
    backend_close(&targets.cpu_backend);
    return done;
}
