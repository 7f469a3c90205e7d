// Links in what the module calls but does not define: CUDA's operations from operations.def, and
// C's maths library from NVIDIA's libdevice.
#include "codegen/ptx/ptx_parts.h"

#include "codegen/target/votes.h"
#include "frontend/ast/linkage.h"
#include "frontend/support/diagnostics.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/Linker.h>
#include <string.h>

typedef struct Operation {
    const char *name;
    PtxLevel level;
    const char *definition;
} Operation;

#define OPERATION_PREFIX "cuf_device_"

static const Operation operations[] = {
#define OPERATION(name, architecture, version, result, parameters, body)                           \
    {#name,                                                                                        \
     {architecture, version},                                                                      \
     "define " result " @" OPERATION_PREFIX #name "(" parameters ") convergent {" body "}\n"},
#include "codegen/ptx/operations.def"
};

_Static_assert(offsetof(CufMailbox, claimed) == 64 && offsetof(CufMailbox, taken) == 128 &&
                   offsetof(CufMailbox, ring) == 192 && sizeof(CufMessage) == 24 &&
                   CUF_MESSAGE_SEAL == 0x5ea1edc0ffee5ea1,
               "as in the operation 'send'");

static bool is_needed_declaration(LLVMValueRef function) {
    return LLVMIsDeclaration(function) && LLVMGetFirstUse(function);
}

// Takes from the library, which it destroys, only what the module needs, and keeps that private.
static bool link_library(const Ir *ir, LLVMModuleRef library) {
    LLVMSetTarget(library, LLVMGetTarget(ir->module));
    LLVMSetDataLayout(library, LLVMGetDataLayoutStr(ir->module));
    bool types_match = true;
    EACH_FUNCTION(function, library) {
        if (LLVMIsDeclaration(function) || LLVMGetLinkage(function) != LLVMExternalLinkage)
            continue;
        LLVMSetLinkage(function, LLVMLinkOnceODRLinkage);
        const char *name = target_name_of(function);
        LLVMValueRef ours = LLVMGetNamedFunction(ir->module, name);
        if (ours && LLVMGlobalGetValueType(ours) != LLVMGlobalGetValueType(function)) {
            diag_error(ir->context, NOWHERE,
                       "the interface of '%s' does not match the GPU's function of that name",
                       name);
            types_match = false;
        }
    }
    if (LLVMLinkModules2(ir->module, library) || !types_match)
        return false;
    EACH_FUNCTION(function, ir->module)
    if (LLVMGetLinkage(function) == LLVMLinkOnceODRLinkage)
        LLVMSetLinkage(function, LLVMInternalLinkage);
    return true;
}

static const Operation *find_operation(const char *name) {
    for (int i = 0; i < COUNT_OF(operations); i++)
        if (strcmp(operations[i].name, name) == 0)
            return &operations[i];
    return NULL;
}

bool ptx_link_operations(const Ir *ir, PtxLevel *level) {
    Buffer text = {.arena = &ir->context->arena};
    EACH_FUNCTION(function, ir->module) {
        const char *name = target_name_of(function);
        if (!is_needed_declaration(function) || strstr(name, OPERATION_PREFIX) != name)
            continue;
        PtxLevel needed;
        if (ptx_define_matrix_operation(name + strlen(OPERATION_PREFIX), &text, &needed)) {
            if (!ptx_level_require(ir->context, level, needed, "this use of the wmma module"))
                return false;
            continue;
        }
        const Operation *operation = find_operation(name + strlen(OPERATION_PREFIX));
        if (!operation) {
            diag_unsupported(ir->context, NOWHERE, "'%s' on the GPU", name);
            return false;
        }
        if (!ptx_level_require(ir->context, level, operation->level, operation->name))
            return false;
        buffer_add_text(&text, operation->definition);
    }
    if (!text.length)
        return true;

    LLVMModuleRef library = ir_parse(ir, buffer_text(&text), "definition of a GPU operation");
    if (!library || !link_library(ir, library))
        return false;
    // The first two are long, and votes.c has yet to find the calls of the last.
    static const char *const outlined[] = {OPERATION_PREFIX "send", OPERATION_PREFIX "send_failure",
                                           VOTERS};
    for (int i = 0; i < COUNT_OF(outlined); i++)
        if (LLVMGetNamedFunction(ir->module, outlined[i]))
            ir_add_attribute(LLVMGetNamedFunction(ir->module, outlined[i]),
                             LLVMAttributeFunctionIndex, "noinline");
    return true;
}

#define LIBDEVICE_PREFIX "__nv_"

static void use_libdevice_name(const Ir *ir, LLVMValueRef function) {
    const char *name =
        arena_format(&ir->context->arena, LIBDEVICE_PREFIX "%s", target_name_of(function));
    LLVMValueRef declared = LLVMGetNamedFunction(ir->module, name);
    if (declared)
        LLVMReplaceAllUsesWith(function, declared);
    else
        LLVMSetValueName2(function, name, strlen(name));
}

static LLVMValueRef first_libdevice_function(const Ir *ir) {
    EACH_FUNCTION(function, ir->module) {
        const char *name = target_name_of(function);
        if (is_needed_declaration(function) && strstr(name, LIBDEVICE_PREFIX) == name)
            return function;
    }
    return NULL;
}

// Of a kernel that calls the function, if one does so directly.
static Location calling_kernel(const DeviceIr *device, const PtxModule *ptx,
                               LLVMValueRef function) {
    for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use)) {
        if (!LLVMIsAInstruction(LLVMGetUser(use)))
            continue;
        const char *caller =
            target_name_of(LLVMGetBasicBlockParent(LLVMGetInstructionParent(LLVMGetUser(use))));
        for (int i = 0; i < device->kernels.count; i++)
            if (strcmp(ptx->entries[i].variants[CUF_VARIANT_USUAL], caller) == 0)
                return device->kernels.items[i].procedure->symbol->location;
    }
    return NOWHERE;
}

static void ignore_diagnostic(LLVMDiagnosticInfoRef info, void *unused) {
    (void)info;
    (void)unused;
}

// Reads a function's body only when the linker asks for it.
static LLVMModuleRef open_libdevice(const Ir *ir, const char *path) {
    LLVMMemoryBufferRef bitcode;
    char *message = NULL;
    if (LLVMCreateMemoryBufferWithContentsOfFile(path, &bitcode, &message)) {
        diag_error(ir->context, NOWHERE, "cannot read libdevice at '%s': %s", path, message);
        LLVMDisposeMessage(message);
        return NULL;
    }
    // A damaged file is no fault of the compiler's.
    LLVMDiagnosticHandler handler = LLVMContextGetDiagnosticHandler(ir->llvm);
    LLVMContextSetDiagnosticHandler(ir->llvm, ignore_diagnostic, NULL);
    LLVMModuleRef library;
    bool failed = LLVMGetBitcodeModuleInContext2(ir->llvm, bitcode, &library);
    LLVMContextSetDiagnosticHandler(ir->llvm, handler, ir->context);
    if (!failed)
        return library;
    LLVMDisposeMemoryBuffer(bitcode);
    diag_error(ir->context, NOWHERE, "libdevice at '%s' is not LLVM bitcode", path);
    return NULL;
}

bool ptx_link_libdevice(const Ir *ir, const DeviceIr *device, const PtxModule *ptx) {
    EACH_FUNCTION(function, ir->module)
    if (is_needed_declaration(function) && linkage_is_maths_function(target_name_of(function)))
        use_libdevice_name(ir, function);
    LLVMValueRef needed = first_libdevice_function(ir);
    if (!needed)
        return true;

    const char *path = ir->context->options.libdevice;
    if (!path) {
        diag_error(ir->context, calling_kernel(device, ptx, needed),
                   "device code needs '%s' from NVIDIA's libdevice, which was not found",
                   target_name_of(needed) + strlen(LIBDEVICE_PREFIX));
        diag_note(ir->context, NOWHERE,
                  "install the CUDA toolkit, conda's 'cuda-nvvm-tools' or PyPI's "
                  "'nvidia-cuda-nvcc-cu12', or set CUF_LIBDEVICE to the path of libdevice.10.bc");
        return false;
    }
    LLVMModuleRef library = open_libdevice(ir, path);
    if (!library || !link_library(ir, library))
        return false;
    needed = first_libdevice_function(ir);
    if (needed)
        diag_error(ir->context, calling_kernel(device, ptx, needed),
                   "libdevice at '%s' has no '%s'", path, target_name_of(needed));
    return !needed;
}
