// libcufjit.so as the process that compiles kernels for a running program; see rt/cuda/jit/jit.h.
// It answers the requests that come on its standard input, which is a socket.
#include "rt/core/own_thread.h"
#include "rt/core/threads.h"
#include "rt/cuda/driver.h"
#include "rt/cuda/jit/messages.h"
#include "rt/include/cufjit_specialize.h"

#include <link.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { COMPILER_STACK_BYTES = 64 * 1024 * 1024 };

static Message answer_with(bool has_succeeded, char *text, int64_t number) {
    return (Message){{.kind = has_succeeded ? MESSAGE_SUCCESS : MESSAGE_FAILURE, .number = number},
                     {{text, text ? strlen(text) : 0}}};
}

static Message specialize(const struct Part *parts) {
    if (parts[0].size != sizeof(CufjitSettings))
        return answer_with(false, strdup("libcufjit.so is from another version of cuf-llvm"), 0);
    CufjitSpecialization wanted = {.settings = *(const CufjitSettings *)parts[0].bytes,
                                   .bitcode = parts[1].bytes,
                                   .bitcode_size = parts[1].size,
                                   .entry = parts[2].bytes,
                                   .values = parts[3].bytes,
                                   .value_count = parts[3].size / sizeof(CufjitValue)};
    char *text = NULL;
    bool has_succeeded = cufjit_specialize(&wanted, &text);
    return answer_with(has_succeeded, text, 0);
}

// A library needs no context, so this takes nothing of the GPU.
static Status load(const char *ptx, unsigned option) {
    static BackendFacts facts;
    if (!facts.device_count)
        TRY(cufrt_open_driver(&facts));
    if (!cufrt_driver.cuLibraryLoadData)
        return STATUS_CALL_REQUIRES_NEWER_DRIVER;
    DriverLibrary library;
    TRY(cufrt_driver.cuLibraryLoadData(&library, ptx, &option, (void *[]){(void *)1}, option != 0,
                                       NULL, NULL, 0));
    return cufrt_driver.cuLibraryUnload(library);
}

// The second load is slow too if the driver's cache is off, full or cannot be written.
static Message assemble(const char *ptx, unsigned option) {
    Status status = load(ptx, option);
    int64_t start = cufrt_nanoseconds();
    status = status ?: load(ptx, option);
    return answer_with(!status, status ? strdup(cufrt_detail(status)) : NULL,
                       cufrt_nanoseconds() - start);
}

static void serve(void *unused) {
    (void)unused;
    Message request, answer = answer_with(true, NULL, 0);
    while (cufrt_send_message(STDIN_FILENO, answer) &&
           cufrt_receive_message(STDIN_FILENO, &request)) {
        cufrt_free_message(&answer);
        answer = request.heading.kind == MESSAGE_SPECIALIZE
                     ? specialize(request.parts)
                     : assemble(request.parts[0].bytes, (unsigned)request.heading.number);
        cufrt_free_message(&request);
    }
}

// The loader leaves those of a program to the program's own start-up code, which a library lacks.
static void run_constructors(void) {
    extern const char own_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
    void (*const *constructors)(void) = NULL;
    size_t count = 0;
    for (const ElfW(Dyn) *entry = _DYNAMIC; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_INIT_ARRAY)
            constructors = (void (*const *)(void))(own_start + entry->d_un.d_ptr);
        else if (entry->d_tag == DT_INIT_ARRAYSZ)
            count = entry->d_un.d_val / sizeof *constructors;
    for (size_t i = 0; constructors && i < count; i++)
        constructors[i]();
}

// The entry point of the file.
_Noreturn void cufjit_serve(void); // NOLINT(misc-use-internal-linkage): the link names it
__attribute__((force_align_arg_pointer)) void cufjit_serve(void) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "cufjit");
    syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0); // the program's files and pipes
    run_constructors();
    cufrt_run_on_own_thread(serve, NULL, COMPILER_STACK_BYTES);
    _exit(EXIT_SUCCESS);
}
