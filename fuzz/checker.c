// Fuzzes semantic analysis. What it accepts must also give host Fortran and valid LLVM IR.
#include "fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Context context = {0};
    Program *program = pipeline_check(&context, fuzz_begin(&context, data, size));
    if (program && codegen_host_fortran(&context, program, &(Buffer){.arena = &context.arena},
                                        &(const Edits *){NULL}))
        codegen_check_device(&context, program);
    fuzz_end(&context);
    return 0;
}
