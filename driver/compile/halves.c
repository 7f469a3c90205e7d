#include "driver/compile/halves.h"

#include "driver/command/files.h"
#include "driver/command/tools.h"
#include "driver/command/workspace.h"
#include "driver/compile/launch_code.h"
#include "driver/compile/module_files.h"
#include "driver/compile/ptxas.h"
#include "driver/compile/warnings.h"
#include "driver/link/objects.h"
#include "driver/link/symbols.h"
#include "frontend/support/diagnostics.h"
#include "frontend/support/work/tasks.h"
#include "rt/include/cufrt_abi.h"

#include <stdio.h>

typedef struct Halves {
    const Request *request;
    Context *context;
    const Program *program;
    DeviceObject *device; // NULL if the object has no such part
    StringList host_command;
    const char *host_messages; // if they are to be sifted, and not printed
    bool device_done;
} Halves;

static bool assemble(Assembly *assembly, void *state) {
    const Halves *halves = state;
    return ptxas_assemble(halves->request, halves->context, halves->device->source_path, assembly);
}

enum { DEVICE_HALF, HOST_HALF, HALF_COUNT };

static bool compile_half(Context *context, int half, void *state) {
    Halves *halves = state;
    if (half == HOST_HALF) {
        Buffer messages = {.arena = &context->arena};
        bool done = workspace_run_in_task(context, halves->host_command,
                                          halves->request->host_warnings ? &messages : NULL);
        halves->host_messages = buffer_text(&messages);
        return done;
    }
    halves->device_done =
        !halves->device || codegen_device_object(context, halves->program, halves->device);
    if (!halves->device_done) // gfortran is not waited for
        workspace_stop_tools();
    return halves->device_done;
}

bool halves_lower(Context *context, Program *program, const char *source, HostCode *code) {
    *code = (HostCode){.program = program, .fortran.arena = &context->arena};
    // With its folder, gfortran would prefer an old module there to one that it has just written.
    source_add_marker(&code->fortran, 1, path_name(source));
    return TIMED(context, "lower host code",
                 codegen_host_fortran(context, program, &code->fortran, &code->edits));
}

static bool add_part(const Request *request, StringList *parts, const char *name,
                     const Buffer *object) {
    if (!object->length)
        return true;
    VEC_PUSH(request->arena, parts, workspace_path(name));
    return workspace_write(VEC_LAST(*parts), object);
}

static bool add_device_parts(const Request *request, StringList *parts,
                             const DeviceObject *device) {
    bool added = add_part(request, parts, "device.o", &device->bytes);
    for (int i = 0; added && i < device->partition_count; i++)
        added = add_part(request, parts, arena_format(request->arena, "device-%d.o", i),
                         &device->partitions[i]);
    return added;
}

// The runtime stands in for MPI's routines, so their own definitions say nothing.
static StringList undefined_outside_mpi(Arena *arena, const char *object) {
    StringList others = {0}, undefined = read_symbols(arena, object).undefined;
    VEC_EACH (symbol, undefined)
        if (!text_after(*symbol, "mpi_"))
            VEC_PUSH(arena, &others, *symbol);
    return others;
}

// `device` may be empty, and is NULL for plain Fortran. `marker` may be NULL.
static bool join(const Request *request, Context *context, Program *program, const char *source,
                 const DeviceObject *device, const char *marker, const char *object) {
    bool is_lowered = device != NULL;
    const char *host_object = workspace_path("host.o");
    ExternalLinks links = {0};
    if (program && program->externals &&
        !codegen_link_externals(context, program,
                                undefined_outside_mpi(request->arena, host_object), is_lowered,
                                &links))
        return false;
    if (marker)
        VEC_PUSH(request->arena, &links.markers, marker);
    Buffer notes = object_notes(context, is_lowered ? program : NULL, source);
    if (links.notes.length)
        buffer_add(&notes, links.notes.data, links.notes.length);
    StringList replaced = is_lowered ? codegen_replaced_symbols(context, program) : (StringList){0};
    StringList parts = {0};
    VEC_PUSH(request->arena, &parts, workspace_path("hooked.o"));
    if ((device && !add_device_parts(request, &parts, device)) ||
        !add_part(request, &parts, "adapters.o", &links.adapters))
        return false;
    bool merges = parts.count > 1 || replaced.count;
    return add_hooks(request, host_object, &notes, links.markers, links.renames,
                     merges ? parts.items[0] : object) &&
           (!merges || workspace_run(merge_command(request, parts, replaced, object)));
}

bool halves_join_plain(const Request *request, Context *context, Program *program,
                       const char *source, bool shares_memory, const char *object) {
    return join(request, context, program, source, NULL, shares_memory ? CUF_SHARING_MARKER : NULL,
                object);
}

bool halves_host_is_valid(const Request *request, const HostCode *code, const char *source) {
    const char *generated = workspace_path("host.f90");
    if (!workspace_write(generated, &code->fortran))
        return false;
    StringList check = compile_generated_command(request, source, generated, NULL);
    module_files_hide_old(request, code->program, check);
    return workspace_run_quietly(check, &(Buffer){.arena = request->arena});
}

bool halves_compile(const Request *request, Context *context, const HostCode *code,
                    const char *source, const char *object) {
    Program *program = code->program;
    const char *generated = workspace_path("host.f90");
    const char *host_object = object ? workspace_path("host.o") : NULL;
    if (!workspace_write(generated, &code->fortran))
        return false;
    // For a check, the device code comes first, so that one mistake is not reported twice.
    if (!object && !codegen_check_device(context, program))
        return false;

    StringList check = compile_generated_command(request, source, generated, NULL);
    module_files_hide_old(request, program, check);
    Halves halves = {request, context, program,
                     .host_command =
                         compile_generated_command(request, source, generated, host_object)};
    launch_code_lower_level(request, program, &halves.host_command);
    if (request->host_only_flag && (program->kernels.count || program->device_procedures.count))
        diag_warning(context, NOWHERE, "'%s' does not apply to the device code of '%s'",
                     request->host_only_flag, source);
    DeviceObject device = {.source_path = source,
                           .assembler = assemble,
                           .assembler_state = &halves,
                           .bytes.arena = &context->arena,
                           .report.arena = &context->arena};
    halves.device = object && codegen_has_device_part(program) ? &device : NULL;
    bool done = tasks_run(context, HALF_COUNT, compile_half, &halves);
    if (halves.device_done && request->host_warnings)
        done &= warnings_report(request, program, code->edits, halves.host_messages);
    if (!done || !module_files_publish(request, context, program))
        return false;
    fputs(buffer_text(&device.report), stderr);

    return !object || join(request, context, program, source, &device, NULL, object);
}
