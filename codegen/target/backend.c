// LLVM's process-wide state is set up here, once. Nothing else in the compiler has any.
#include "codegen/target/backend.h"

#include "frontend/support/diagnostics.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/ErrorHandling.h>
#include <llvm-c/Support.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <pthread.h>
#include <setjmp.h>

typedef struct RunningJob {
    Context *context;
    jmp_buf abandon;
} RunningJob;

// LLVM's fatal error handler takes no state, and LLVM ends the process if it returns.
static _Thread_local RunningJob *running_job;

static void abandon_job(const char *reason) {
    if (!running_job)
        return;
    diag_internal(running_job->context, NOWHERE, "LLVM failed: %s", reason);
    longjmp(running_job->abandon, 1);
}

static void report_diagnostic(LLVMDiagnosticInfoRef info, void *context) {
    if (LLVMGetDiagInfoSeverity(info) != LLVMDSError)
        return;
    char *text = LLVMGetDiagInfoDescription(info);
    diag_internal(context, NOWHERE, "LLVM failed: %s", text);
    LLVMDisposeMessage(text);
}

static void start_llvm(void) {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    LLVMInstallFatalErrorHandler(abandon_job);

    // The C API has no other way to these settings.
    const char *const options[] = {
        "cuf-llvm",
        "-nvptx-short-ptr", // 32-bit pointers to shared, constant and local memory
        "-nvvm-reflect-add=__CUDA_PREC_SQRT=1",
        "-nvvm-reflect-add=__CUDA_PREC_DIV=1",
        // LLVM's 300 leaves a loop over a tile of 32 rolled, and then the loop around it is not
        // innermost, so its addresses are multiplied out on each trip.
        "-unroll-threshold-aggressive=1000",
        "-unroll-runtime-epilog",    // so that the unrolled trips start where an array is aligned
        "-force-ordered-reductions", // a CPU's loop with a sum is vectorised, but adds in order
        // With it, LLVM 22's SLP vectoriser can use a square root before it is computed.
        "-slp-split-alternate-instructions=false",
    };
    LLVMParseCommandLineOptions(COUNT_OF(options), options, "");
}

Backend backend_open(void) {
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    pthread_once(&started, start_llvm);
    Backend backend = {.llvm = LLVMContextCreate()};
    LLVMContextSetDiscardValueNames(backend.llvm, true); // of instructions and blocks
    backend.builder = LLVMCreateBuilderInContext(backend.llvm);
    return backend;
}

bool backend_enter(Backend *backend, Context *context, BackendJob *job, void *state) {
    RunningJob running = {.context = context}, *outer = running_job;
    if (setjmp(running.abandon)) {
        running_job = outer;
        backend->was_stopped = true;
        return false;
    }
    running_job = &running;
    int earlier_errors = context->error_count;
    LLVMContextSetDiagnosticHandler(backend->llvm, report_diagnostic, context);
    bool succeeded =
        job((Ir){.context = context, .llvm = backend->llvm, .builder = backend->builder}, state);
    running_job = outer;
    return succeeded && context->error_count == earlier_errors;
}

void backend_close(Backend *backend) {
    if (backend->was_stopped)
        return;
    LLVMDisposeBuilder(backend->builder);
    LLVMContextDispose(backend->llvm);
}

bool backend_run(Context *context, BackendJob *job, void *state) {
    Backend backend = backend_open();
    bool succeeded = backend_enter(&backend, context, job, state);
    backend_close(&backend);
    return succeeded;
}

// Frees the message either way.
static bool check(const Ir *ir, bool failed, const char *what, char *message) {
    if (failed)
        diag_internal(ir->context, NOWHERE, "%s: %s", what, message);
    LLVMDisposeMessage(message);
    return !failed;
}

LLVMTargetMachineRef backend_select(const Ir *ir, const char *triple, const char *cpu,
                                    const char *features, int optimization) {
    LLVMTargetRef target;
    char *message = NULL;
    bool failed = LLVMGetTargetFromTriple(triple, &target, &message);
    if (!check(ir, failed, "LLVM lacks a target", message))
        return NULL;
    static const LLVMCodeGenOptLevel levels[] = {LLVMCodeGenLevelNone, LLVMCodeGenLevelLess,
                                                 LLVMCodeGenLevelDefault,
                                                 LLVMCodeGenLevelAggressive};
    LLVMTargetMachineRef machine = LLVMCreateTargetMachine(
        target, triple, cpu, features, levels[optimization], LLVMRelocPIC, LLVMCodeModelDefault);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
    LLVMSetTarget(ir->module, triple);
    LLVMSetModuleDataLayout(ir->module, layout);
    LLVMDisposeTargetData(layout);
    return machine;
}

bool backend_verify(const Ir *ir) {
    char *message = NULL;
    bool failed = LLVMVerifyModule(ir->module, LLVMReturnStatusAction, &message);
    return check(ir, failed, "invalid LLVM IR", message);
}

static bool run_passes(const Ir *ir, LLVMTargetMachineRef machine, LLVMValueRef function,
                       const char *passes, bool vectorize_loops) {
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMPassBuilderOptionsSetLoopVectorization(options, vectorize_loops);
    LLVMPassBuilderOptionsSetLoopInterleaving(options, vectorize_loops);
    LLVMPassBuilderOptionsSetSLPVectorization(options, vectorize_loops);
    LLVMErrorRef error =
        TIMED(ir->context, "LLVM's optimiser",
              function ? LLVMRunPassesOnFunction(function, passes, machine, options)
                       : LLVMRunPasses(ir->module, passes, machine, options));
    LLVMDisposePassBuilderOptions(options);
    if (!error)
        return true;
    char *message = LLVMGetErrorMessage(error);
    diag_internal(ir->context, NOWHERE, "LLVM's passes failed: %s", message);
    LLVMDisposeErrorMessage(message);
    return false;
}

bool backend_run_passes(const Ir *ir, LLVMTargetMachineRef machine, const char *passes) {
    return run_passes(ir, machine, NULL, passes, false);
}

bool backend_run_function_passes(const Ir *ir, LLVMTargetMachineRef machine, LLVMValueRef function,
                                 const char *passes) {
    return run_passes(ir, machine, function, passes, false);
}

bool backend_optimize(const Ir *ir, LLVMTargetMachineRef machine, bool vectorize_loops) {
    int level = ir->context->options.optimization;
    return run_passes(ir, machine, NULL, arena_format(&ir->context->arena, "default<O%d>", level),
                      vectorize_loops && level >= 2);
}

bool backend_emit(const Ir *ir, LLVMTargetMachineRef machine, LLVMCodeGenFileType type,
                  Buffer *output) {
    char *message = NULL;
    LLVMMemoryBufferRef bytes = NULL;
    int earlier_errors = ir->context->error_count;
    bool failed =
        TIMED(ir->context, "LLVM's code generator",
              LLVMTargetMachineEmitToMemoryBuffer(machine, ir->module, type, &message, &bytes));
    if (!failed)
        buffer_add(output, LLVMGetBufferStart(bytes), LLVMGetBufferSize(bytes));
    LLVMDisposeMemoryBuffer(bytes);
    return check(ir, failed, "LLVM could not emit code", message) &&
           ir->context->error_count == earlier_errors;
}
