// The cuf-llvm command: reads the command line and works towards its goal.
#include "driver/command/config.h"
#include "driver/command/cores.h"
#include "driver/command/files.h"
#include "driver/command/outputs.h"
#include "driver/command/report.h"
#include "driver/command/sources.h"
#include "driver/command/tools.h"
#include "driver/command/workspace.h"
#include "driver/compile/cmake.h"
#include "driver/compile/compile.h"
#include "driver/libdevice.h"
#include "driver/link/cuda_c.h"
#include "driver/link/libraries.h"
#include "driver/link/mpi_symbols.h"
#include "driver/link/objects.h"
#include "rt/include/cufrt.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The program takes this process's place, so its status and signals are the command's own.
static bool run_program(const Request *request, const char *executable) {
    StringList arguments = {0};
    VEC_PUSH(request->arena, &arguments, path_name(executable));
    VEC_EACH (argument, request->program_arguments)
        VEC_PUSH(request->arena, &arguments, *argument);
    VEC_PUSH(request->arena, &arguments, NULL);

    int file = open(executable, O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        workspace_close();
        fexecve(file, (char **)arguments.items, environ);
    }
    return report_error("cannot run '%s': %s", executable, strerror(errno));
}

static bool link_program(const Request *request, StringList inputs, const char *executable) {
    Request link = *request;
    objects_want_own_routines(request->arena, &inputs);
    if (!libraries_replace(&link, &inputs) || !mpi_require_symbols(&link, &inputs) ||
        !cuda_c_link(&link, inputs, executable)) {
        objects_explain_failure(request->arena, inputs);
        return false;
    }
    if (!objects_check_linked(request->arena, inputs, executable, !request->no_warnings))
        return false;
    bool keep = request->goal == GOAL_LINK || request->output;
    return (!keep || outputs_add_file(request->output ? request->output : "a.out", executable)) &&
           outputs_commit();
}

static bool write_rules(const Request *request) {
    Buffer rules = {.arena = request->arena};
    VEC_EACH (input, request->inputs)
        if (input->kind != INPUT_LINKER_FILE && input->kind != INPUT_LINKER_FLAG &&
            !compile_rule(request, input, &rules))
            return false;
    const char *path = request->dependencies.file ? request->dependencies.file : request->output;
    return outputs_add(path ? path : "-", &rules, 0666) && outputs_commit();
}

static bool ask_gfortran(const Request *request) {
    execl(GFORTRAN_PATH, GFORTRAN_PATH, request->question, NULL);
    return report_error("cannot run '%s': %s", GFORTRAN_PATH, strerror(errno));
}

static bool build(const Request *request, const char *executable) {
    StringList link_inputs = {0};
    if (!sources_compile(request, &link_inputs))
        return false;
    workspace_set_source(NULL);
    return (request->goal != GOAL_LINK && request->goal != GOAL_RUN) ||
           TIMED(request, "link", link_program(request, link_inputs, executable));
}

static bool find_own_files(Request *request) {
    Arena *arena = request->arena;
    char *executable = realpath("/proc/self/exe", NULL);
    if (!executable)
        return report_error("cannot find where cuf-llvm is installed: %s", strerror(errno));
    request->own_folder =
        arena_format(arena, "%s/lib", path_folder(arena, path_folder(arena, executable)));
    free(executable);
    request->options.jit_library = arena_format(arena, "%s/libcufjit.so", request->own_folder);
    request->options.libdevice =
        libdevice_find(arena, arena_format(arena, "%s/cuf-llvm", request->own_folder));
    return true;
}

// Under one of NVIDIA's names the line starts as theirs does, which build tools such as f2py check.
static void print_version(void) {
    const char *name = program_invocation_short_name;
    if (strncmp(name, "nv", 2) == 0 || strncmp(name, "pg", 2) == 0)
        printf("%s " NVHPC_MAJOR "." NVHPC_MINOR "-0 compatible: ", name);
    puts("cuf-llvm " CUF_VERSION " (LLVM " LLVM_VERSION ", gfortran " GFORTRAN_VERSION ")");
    fflush(stdout);
}

static bool serve(Request *request) {
    if (request->goal == GOAL_VERSION || request->shows_version)
        print_version();
    switch (request->goal) {
    case GOAL_HELP: request_print_help(); return true;
    case GOAL_VERSION: return true;
    case GOAL_ASK_GFORTRAN: return ask_gfortran(request);
    case GOAL_DEVICE_INFO: return cuf_print_device_info(stdout);
    case GOAL_PRINT_LIBDEVICE:
        if (!request->options.libdevice)
            return report_error("libdevice was not found; set CUF_LIBDEVICE or CUDA_HOME");
        puts(request->options.libdevice);
        return true;
    case GOAL_LINK:
    case GOAL_RUN:
    case GOAL_OBJECTS:
    case GOAL_CHECK:
    case GOAL_DEPENDENCIES:
    case GOAL_TEXT: break;
    }
    request->options.timings = request->reports_time ? timings_new(request->arena) : NULL;
    request->options.cores = cores_open(request->arena, request->jobs);
    request->writes_to_terminal = isatty(STDERR_FILENO);
    if (!cmake_answer_probe(request) ||
        !workspace_open(request->arena, request->verbose, &request->options))
        return false;
    if (request->goal == GOAL_RUN && !request->module_folder)
        request->module_folder = workspace_folder();
    VEC_EACH (input, request->inputs)
        if (input->kind != INPUT_LINKER_FLAG &&
            (input->kind != INPUT_LINKER_FILE || request->goal != GOAL_OBJECTS))
            outputs_spare(input->word);
    const char *executable = workspace_path("a.out");
    bool done =
        request->goal == GOAL_DEPENDENCIES ? write_rules(request) : build(request, executable);
    Buffer times = {.arena = request->arena};
    timings_report(request->options.timings, &times);
    fputs(buffer_text(&times), stderr);
    if (done && request->goal == GOAL_RUN)
        done = run_program(request, executable);
    workspace_close();
    return done;
}

typedef struct Job {
    Request *request;
    sigset_t signal_mask;
    bool done;
} Job;

static void *do_job(void *argument) {
    Job *job = argument;
    pthread_sigmask(SIG_SETMASK, &job->signal_mask, NULL);
    job->done = serve(job->request);
    return NULL;
}

// This thread blocks signals, so that a handler stops the work and does not run beside it.
static bool serve_on_large_stack(Request *request) {
    Job job = {.request = request};
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &job.signal_mask);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, do_job, &job) == 0)
        pthread_join(thread, NULL);
    else
        do_job(&job); // as under a low `ulimit -v`
    pthread_attr_destroy(&attributes);
    return job.done;
}

int main(int count, char **words) {
    Arena arena = {0};
    Request request = {.arena = &arena};
    bool done = request_parse(&request, count - 1, words + 1) && find_own_files(&request) &&
                serve_on_large_stack(&request);
    arena_release(&arena);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
