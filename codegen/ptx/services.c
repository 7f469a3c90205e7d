// What the runtime tells a GPU's code when it loads it: a CufServices in a global variable.
#include "codegen/ptx/ptx_parts.h"

static LLVMValueRef services_of(const Ir *ir) {
    LLVMValueRef global = LLVMGetNamedGlobal(ir->module, CUF_SERVICES_NAME);
    if (global)
        return global;
    LLVMTypeRef type = target_bytes_type(ir, sizeof(CufServices));
    global = LLVMAddGlobalInAddressSpace(ir->module, type, CUF_SERVICES_NAME, SPACE_GLOBAL);
    LLVMSetInitializer(global, LLVMConstNull(type));
    LLVMSetAlignment(global, _Alignof(CufServices));
    LLVMSetExternallyInitialized(global, true);
    LLVMSetLinkage(global, LLVMWeakAnyLinkage); // one for all the modules that are linked together
    return global;
}

static LLVMValueRef expand_field(const Ir *ir, LLVMValueRef call, const void *offset) {
    LLVMValueRef bytes = target_int64(ir, (int64_t)*(const size_t *)offset);
    LLVMValueRef field = LLVMBuildInBoundsGEP2(ir->builder, LLVMInt8TypeInContext(ir->llvm),
                                               services_of(ir), &bytes, 1, "");
    return LLVMBuildLoad2(ir->builder, LLVMTypeOf(call), field, "");
}

void ptx_define_services(const Ir *ir) {
    target_expand_calls(ir, "cuf_device_stack_size", expand_field,
                        &(size_t){offsetof(CufServices, stack_bytes)});
    target_expand_calls(ir, "cuf_device_mailbox", expand_field,
                        &(size_t){offsetof(CufServices, mailbox)});
}

_Static_assert(offsetof(CufServices, stack_bytes) == 0, "so it is the one that is read directly");

void ptx_finish_services(const Ir *ir, const DeviceIr *device, PtxModule *ptx) {
    ptx->reads_stack_size = ARENA_ARRAY(&ir->context->arena, bool, device->kernels.count);
    LLVMValueRef global = LLVMGetNamedGlobal(ir->module, CUF_SERVICES_NAME);
    if (!global)
        return;
    Map readers = {0};
    for (LLVMUseRef use = LLVMGetFirstUse(global); use; use = LLVMGetNextUse(use))
        if (LLVMIsALoadInst(LLVMGetUser(use)))
            map_put(&ir->context->arena, &readers,
                    LLVMGetBasicBlockParent(LLVMGetInstructionParent(LLVMGetUser(use))), global);
    for (int i = 0; i < device->kernels.count; i++)
        for (int variant = 0; variant < CUF_VARIANT_COUNT; variant++)
            if (map_get(&readers,
                        LLVMGetNamedFunction(ir->module, ptx->entries[i].variants[variant])))
                ptx->reads_stack_size[i] = true;
    ptx->has_services = LLVMGetFirstUse(global);
    if (!ptx->has_services)
        LLVMDeleteGlobal(global);
}
