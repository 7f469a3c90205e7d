#include "codegen/llvm/emitter.h"
#include "codegen/target/target.h"

#include <llvm-c/Analysis.h>

static void check_all_supported(Context *context, const Program *program) {
    VEC_EACH (variable, program->static_variables)
        check_static_size(context, *variable);
    Map checked = {0};
    VEC_EACH (procedure, program->device_procedures) {
        check_supported(context, *procedure);
        VEC_EACH (callee, (*procedure)->facts.callees)
            if ((*callee)->scope->imported && !map_get(&checked, *callee)) {
                map_put(&context->arena, &checked, *callee, *callee);
                check_supported(context, *callee);
            }
    }
}

static void let_integers_wrap(LLVMModuleRef module) {
    EACH_FUNCTION(function, module)
    for (LLVMValueRef at = target_first_instruction(function); at;
         at = target_next_instruction(at)) {
        LLVMOpcode opcode = LLVMGetInstructionOpcode(at);
        if (opcode == LLVMAdd || opcode == LLVMSub || opcode == LLVMMul)
            LLVMSetNSW(at, false);
    }
}

static void verify(Context *context, LLVMModuleRef module) {
    char *message = NULL;
    if (LLVMVerifyModule(module, LLVMReturnStatusAction, &message))
        diag_internal(context, NOWHERE, "the device code's IR is not valid: %s", message);
    LLVMDisposeMessage(message);
}

DeviceIr *device_ir_build(Context *context, LLVMContextRef llvm, const Program *program,
                          Target target) {
    check_all_supported(context, program);
    if (context->error_count)
        return NULL;
    context->constant_bytes = 0; // each target has IR of its own
    DeviceIr *device = ARENA_NEW(&context->arena, DeviceIr);
    device->target = target;
    device->module = LLVMModuleCreateWithNameInContext("device", llvm);
    // What both targets agree on. Without it, LLVM would align an i64 to 4 bytes.
    LLVMSetDataLayout(device->module, "e-i64:64-i128:128");
    Emitter emitter = {.ir = {context, llvm, device->module, LLVMCreateBuilderInContext(llvm)},
                       .arena = &context->arena,
                       .program = program,
                       .device = device};
    debug_start(&emitter);
    // Procedures that no kernel here calls are built too, so that their errors are not left for
    // the files that use them.
    VEC_EACH (procedure, program->device_procedures) {
        if ((*procedure)->is_kernel)
            emit_kernel(&emitter, *procedure);
        else
            function_of(&emitter, *procedure, false);
    }
    emit_exports(&emitter);
    for (int i = 0; i < emitter.queue.count; i++)
        emit_queued_function(&emitter, emitter.queue.items[i]);
    VEC_EACH (kernel, device->kernels)
        count_static_shared(&emitter, kernel);
    if (context->options.wrapping_integers)
        let_integers_wrap(device->module);
    debug_finish(&emitter);
    LLVMDisposeBuilder(emitter.ir.builder);
    if (!context->error_count)
        verify(context, device->module);
    return context->error_count ? NULL : device;
}
