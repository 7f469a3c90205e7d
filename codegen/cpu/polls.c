// Tells which kernels poll a flag that is not volatile, and so need their threads to take turns.
// That must be known before a kernel's runner is made, and waits.c needs inlined code, so it looks
// at a copy of the kernels that could.
#include "codegen/cpu/cpu.h"
#include "codegen/target/waits.h"

static bool is_in_doubt(const Procedure *kernel) {
    return !kernel->loop && kernel->facts.has_open_loops && !procedure_may_spin(kernel);
}

// A procedure that was not inlined may be any kernel's.
static void look_in_copy(const Ir *copy, const DeviceIr *device) {
    bool callee_polls = false;
    EACH_FUNCTION(function, copy->module)
    if (LLVMGetLinkage(function) != LLVMExternalLinkage)
        callee_polls |= waits_make_polls_volatile(copy, function);
    VEC_EACH (kernel, device->kernels)
        if (is_in_doubt(kernel->procedure))
            kernel->polls =
                callee_polls ||
                waits_make_polls_volatile(
                    copy, LLVMGetNamedFunction(copy->module, kernel->bodies[CUF_VARIANT_GENERAL]));
}

bool cpu_find_polling_kernels(const Ir *ir, LLVMTargetMachineRef machine, const DeviceIr *device) {
    bool any = false;
    VEC_EACH (kernel, device->kernels)
        any |= is_in_doubt(kernel->procedure);
    if (!any)
        return true;
    Ir copy = *ir;
    copy.module = LLVMCloneModule(ir->module);
    EACH_FUNCTION(function, copy.module)
    if (!LLVMIsDeclaration(function))
        LLVMSetLinkage(function, LLVMInternalLinkage);
    VEC_EACH (kernel, device->kernels)
        if (is_in_doubt(kernel->procedure))
            LLVMSetLinkage(LLVMGetNamedFunction(copy.module, kernel->bodies[CUF_VARIANT_GENERAL]),
                           LLVMExternalLinkage);
    bool inlined =
        backend_run_passes(&copy, machine, "globaldce") && target_inline(&copy, machine, false);
    if (inlined)
        look_in_copy(&copy, device);
    LLVMDisposeModule(copy.module);
    return inlined;
}
