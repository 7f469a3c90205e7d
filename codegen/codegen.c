// The device side of codegen.h: builds the device IR and takes it through the targets.
#include "codegen/codegen.h"

#include "codegen/cpu/cpu.h"
#include "codegen/llvm/device_ir.h"
#include "codegen/ptx/ptx.h"
#include "codegen/report.h"
#include "frontend/ast/linkage.h"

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

static const DeviceIr *build_device_ir(Ir *ir, const Request *request) {
    const DeviceIr *device =
        TIMED(ir->context, "build IR", device_ir_build(ir->context, ir->llvm, request->program));
    if (device)
        ir->module = device->module;
    return device;
}

static bool check_device(Ir ir, void *request) {
    return build_device_ir(&ir, request) != NULL;
}

static bool write_llvm_text(Ir ir, void *state) {
    const Request *request = state;
    const DeviceIr *device = build_device_ir(&ir, request);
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
    const DeviceIr *device = build_device_ir(&ir, request);
    PtxModule ptx;
    return device && ptx_lower(&ir, device, &ptx) && ptx_emit(&ir, &ptx, request->output);
}

// The CPU target takes the original module, so this takes a copy.
static bool add_ptx(Ir ir, Image *image) {
    ir.module = LLVMCloneModule(ir.module);
    PtxModule ptx;
    Buffer text = {.arena = &ir.context->arena};
    if (!ptx_lower(&ir, image->device, &ptx) || !ptx_emit(&ir, &ptx, &text))
        return false;
    const DeviceIr *device = image->device;
    image->adapters = ARENA_ARRAY(&ir.context->arena, const char *, device->imports.count);
    for (int i = 0; i < device->imports.count; i++)
        if (!ptx_write_adapter(&ir, &ptx, device->imports.items[i], &image->adapters[i]))
            return false;
    LLVMDisposeModule(ir.module);
    image->assembly = (Assembly){.ptx = buffer_text(&text),
                                 .architecture = ptx.level.architecture,
                                 .calls_other_images = image->device->imports.count > 0};
    image->ptx = ptx;
    return true;
}

// The runtime refuses to launch these kernels on a GPU. Their records are named after the entries.
static void omit_ptx(const Ir *ir, Image *image) {
    Arena *arena = &ir->context->arena;
    int count = image->device->kernels.count;
    image->ptx.entries = ARENA_ARRAY(arena, EntryNames, count);
    image->ptx.constants = ARENA_ARRAY(arena, const char *, image->device->constants.count);
    image->ptx.reads_stack_size = ARENA_ARRAY(arena, bool, count);
    for (int i = 0; i < count; i++)
        image->ptx.entries[i].variants[CUF_VARIANT_USUAL] =
            linkage_procedure(ir->context, image->device->kernels.items[i].procedure);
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
    for (int i = 0; i < device->constants.count; i++)
        VEC_PUSH(arena, &assembly->variables, image->ptx.constants[i]);
    VEC_PUSH(arena, &assembly->variables, CUF_SERVICES_NAME);
    return object->assembler(assembly, object->assembler_state);
}

// The IR depends on the level, so a CPU target with a level of its own needs IR of its own.
static LLVMTargetMachineRef add_cpu_code(Ir *ir, const Request *request, Image *image) {
    Options *options = &ir->context->options;
    int level = options->optimization;
    if (level && options->cpu_unoptimized) {
        options->optimization = 0;
        image->device = build_device_ir(ir, request);
    }
    const char *path = image->source_path;
    LLVMSetSourceFileName(ir->module, path, strlen(path));
    LLVMTargetMachineRef machine = image->device ? cpu_select(ir) : NULL;
    if (machine && !cpu_lower(ir, machine, image)) {
        LLVMDisposeTargetMachine(machine);
        machine = NULL;
    }
    options->optimization = level;
    return machine;
}

static bool write_object(Ir ir, void *state) {
    const Request *request = state;
    const Program *program = request->program;
    DeviceObject *object = request->object;
    const Options *options = &ir.context->options;
    Image image = {.program = program,
                   .source_path = object->source_path,
                   .only_cpu_level = options->only_cpu_level,
                   .device = build_device_ir(&ir, request)};
    if (!image.device)
        return false;
    if (options->omits_ptx)
        omit_ptx(&ir, &image);
    else if ((program->kernels.count || program->exported.count) &&
             !TIMED(ir.context, "GPU target", add_ptx(ir, &image)))
        return false;

    LLVMTargetMachineRef machine =
        TIMED(ir.context, "CPU target", add_cpu_code(&ir, request, &image));
    if (!machine)
        return false;
    bool written =
        add_machine_code(&ir.context->arena, object, &image) && records_define(&ir, &image) &&
        backend_verify(&ir) &&
        TIMED(ir.context, "CPU target", backend_emit(&ir, machine, LLVMObjectFile, &object->bytes));
    LLVMDisposeTargetMachine(machine);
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
    return backend_run(context, write_object, &(Request){.program = program, .object = object});
}
