// A program's kernels for the CPU target. They are compiled when a module is loaded there, so that
// a GPU never pays for them, and linked in memory by LLVM's ORC.
#include "driver/jit/jit_parts.h"

#include "codegen/cpu/cpu.h"
#include "frontend/support/diagnostics.h"

#include <dlfcn.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Object.h>
#include <string.h>

typedef struct Loading {
    const CufjitProgram *program;
    const Program *checked;
    CufImage *image;
    CufVariable *variables;
    LLVMOrcLLJITRef linker;
} Loading;

static bool succeeded(Context *context, LLVMErrorRef error) {
    if (!error)
        return true;
    char *message = LLVMGetErrorMessage(error);
    diag_error(context, NOWHERE, "cannot link the CPU's code: %s", message);
    LLVMDisposeErrorMessage(message);
    return false;
}

// The lookup that failed reports it too.
static void ignore_error(void *unused, LLVMErrorRef error) {
    (void)unused;
    LLVMConsumeError(error);
}

static void *address_of(const Loading *loading, const char *name) {
    if (strcmp(name, RECORDS_IMAGE_NAME) == 0)
        return loading->image;
    for (int i = 0; i < loading->program->variables.count; i++)
        if (strcmp(name, loading->program->variables.items[i].record) == 0)
            return &loading->variables[i];
    if (strncmp(name, "_ZGV", strlen("_ZGV")) == 0)
        return dlsym(cpu_open_vector_maths(), name);
    void *own = jit_device_function(name);
    return own ? own : dlsym(RTLD_DEFAULT, name);
}

// ORC would not find what this library and its own dependencies keep from the process.
static bool define_needed_symbols(const Ir *ir, const Loading *loading,
                                  LLVMMemoryBufferRef object) {
    char *message = NULL;
    LLVMBinaryRef binary = LLVMCreateBinary(object, ir->llvm, &message);
    LLVMDisposeMessage(message);
    if (!binary)
        return false;
    VEC(LLVMOrcCSymbolMapPair) symbols = {0};
    LLVMSymbolIteratorRef each = LLVMObjectFileCopySymbolIterator(binary);
    for (; !LLVMObjectFileIsSymbolIteratorAtEnd(binary, each); LLVMMoveToNextSymbol(each)) {
        const char *name = LLVMGetSymbolName(each);
        LLVMValueRef global = LLVMGetNamedFunction(ir->module, name);
        void *address =
            *name && (!global || LLVMIsDeclaration(global)) ? address_of(loading, name) : NULL;
        if (address)
            VEC_PUSH(&ir->context->arena, &symbols,
                     (LLVMOrcCSymbolMapPair){
                         LLVMOrcLLJITMangleAndIntern(loading->linker, name),
                         {(uintptr_t)address, {LLVMJITSymbolGenericFlagsExported, 0}}});
    }
    LLVMDisposeSymbolIterator(each);
    LLVMDisposeBinary(binary);
    return !symbols.count ||
           succeeded(ir->context,
                     LLVMOrcJITDylibDefine(LLVMOrcLLJITGetMainJITDylib(loading->linker),
                                           LLVMOrcAbsoluteSymbols(symbols.items, symbols.count)));
}

static bool link_object(const Ir *ir, Loading *loading, const Buffer *bytes) {
    if (!succeeded(ir->context, LLVMOrcCreateLLJIT(&loading->linker, NULL)))
        return false;
    LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(loading->linker),
                                            ignore_error, NULL);
    LLVMMemoryBufferRef object =
        LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes->data, bytes->length, "kernels");
    if (define_needed_symbols(ir, loading, object))
        return succeeded(ir->context, LLVMOrcLLJITAddObjectFile(
                                          loading->linker,
                                          LLVMOrcLLJITGetMainJITDylib(loading->linker), object));
    LLVMDisposeMemoryBuffer(object);
    return false;
}

static bool build_and_link(Ir ir, void *state) {
    Loading *loading = state;
    Image image = {.program = loading->checked,
                   .only_cpu_level = cuf_cpu_level,
                   .device = device_ir_build(ir.context, ir.llvm, loading->checked, TARGET_CPU)};
    if (!image.device)
        return false;
    ir.module = image.device->module;
    LLVMTargetMachineRef machine = cpu_select(&ir);
    Buffer bytes = {.arena = &ir.context->arena};
    bool done = machine && cpu_prepare(&ir, machine, &image) &&
                cpu_optimize(&ir, machine, image.only_cpu_level, NULL) &&
                backend_emit(&ir, machine, LLVMObjectFile, &bytes);
    if (machine)
        LLVMDisposeTargetMachine(machine);
    done = done && link_object(&ir, loading, &bytes);
    loading->image->shared_bytes = image.cpu_shared_bytes;
    for (int i = 0; done && i < loading->image->kernel_count * CUF_VARIANT_COUNT; i++) {
        int kernel = i / CUF_VARIANT_COUNT, variant = i % CUF_VARIANT_COUNT;
        LLVMOrcExecutorAddress address = 0;
        done =
            succeeded(ir.context, LLVMOrcLLJITLookup(loading->linker, &address,
                                                     image.cpu_entries[kernel].variants[variant]));
        loading->image->kernels[kernel]->cpu_entries[variant] = (CufCpuEntry *)address;
        loading->image->kernels[kernel]->flags &= ~(uint32_t)CUF_KERNEL_SYNCHRONIZES;
        loading->image->kernels[kernel]->flags |= image.cpu_flags[kernel];
    }
    return done;
}

// An included file or a module may have changed since the program was compiled.
static bool compile(Context *context, Program *checked, void *state) {
    Loading *loading = state;
    loading->checked = checked;
    if (loading->program->catalogue) {
        Buffer text = {.arena = &context->arena};
        if (!jit_write_catalogue(context, checked, &text))
            return false;
        if (strcmp(buffer_text(&text), loading->program->catalogue) != 0) {
            diag_error(context, NOWHERE,
                       "a file that the sources use has changed since they were compiled");
            return false;
        }
    }
    return backend_run(context, build_and_link, loading);
}

CufjitStatus jit_load_cpu_code(const CufjitProgram *program, CufImage *image,
                               CufVariable *variables, CpuCode **code) {
    Loading loading = {.program = program, .image = image, .variables = variables};
    CufjitStatus status = jit_run_compiler(program, compile, &loading, NULL);
    *code = (CpuCode *)loading.linker;
    return status;
}

void jit_unload_cpu_code(CpuCode *code) {
    LLVMErrorRef error = code ? LLVMOrcDisposeLLJIT((LLVMOrcLLJITRef)code) : NULL;
    if (error)
        LLVMConsumeError(error);
}
