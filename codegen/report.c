#include "codegen/report.h"

#include "codegen/nest/loop_kernel.h"
#include "codegen/nest/tiles/tiling.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void start_line(Buffer *text, const Procedure *kernel) {
    Location at = kernel->symbol->location;
    buffer_format(text, "%s:%d: info: ", at.file->path, at.line);
    if (kernel->loop)
        buffer_format(text, "%s%s kernel", kernel->loop->tiling ? "tiled " : "",
                      kernel->loop->nest->is_assignment ? "array" : "loop");
    else
        buffer_format(text, "kernel '%s'", kernel->symbol->name);
}

// ---- How a loop was mapped ----

static void add_extent(Buffer *text, const char *role, const Expr *extent) {
    int64_t value;
    if (!extent)
        buffer_format(text, ", %s *", role);
    else if (expr_integer_value(extent, &value))
        buffer_format(text, ", %s %" PRId64, role, value);
    else
        buffer_format(text, ", %s given at run time", role);
}

static void add_line(Buffer *text, const LoopKernel *kernel, const char *words, const char *name) {
    start_line(text, kernel->procedure);
    buffer_format(text, ": %s%s\n", words, name);
}

static void report_variable(Buffer *text, const LoopKernel *kernel, const LoopVariable *variable) {
    const char *name = variable->name;
    if (variable->combiner)
        add_line(text, kernel, arena_format(text->arena, "reduces %s by ", name),
                 combiner_text(variable->combiner));
    else if (variable->own->shape.rank && variable->is_changed &&
             kernel->nest->order != LOOP_IN_ORDER)
        add_line(text, kernel, "gives each thread its own ", name);
    if (variable->last_value)
        add_line(text, kernel, "keeps the last value of ", name);
    if (variable->is_checked || variable->is_poisoned)
        add_line(text, kernel, "checks that each iteration assigns ", name);
    if (variable->may_be_aliased && variable->is_changed && kernel->nest->order != LOOP_IN_ORDER)
        add_line(text, kernel, "runs in one thread if it has another name for ", name);
}

static void add_group(Buffer *text, const Schedule *schedule, const char *items) {
    if (schedule->group > 1)
        buffer_format(text, ", up to %d %s a thread%s", schedule->group, items,
                      schedule->group_axis > 0  ? ", which share their loads"
                      : schedule->vectors.count ? ", packed where aligned"
                                                : "");
}

// Its indices and variables are not the user's.
static void report_array_statement(Buffer *text, const LoopKernel *kernel) {
    start_line(text, kernel->procedure);
    buffer_format(text, ": %s over %d dimension%s",
                  kernel->nest->reductions.count ? "reduces" : "runs", kernel->loops.count,
                  kernel->loops.count == 1 ? "" : "s");
    add_group(text, &kernel->schedules[ON_GPU], "elements");
    buffer_add_char(text, '\n');
}

static void report_mapping(Buffer *text, const LoopKernel *kernel) {
    const Schedule *schedule = &kernel->schedules[ON_GPU];
    for (int i = kernel->loops.count - 1; i >= 0 && schedule->axes; i--) {
        int axis = i < schedule->axes ? i : schedule->axes - 1;
        start_line(text, kernel->procedure);
        buffer_format(text, ": '%s' on %c", kernel->loops.items[i].index->name, "xyz"[axis]);
        if (i == axis) {
            add_extent(text, "grid", kernel->nest->launch.grid[axis]);
            add_extent(text, "block", kernel->nest->launch.block[axis]);
            if (i == (schedule->group_axis > 0 ? schedule->group_axis : 0))
                add_group(text, schedule, "iterations");
        } else {
            buffer_format(text, ", as one loop with '%s'", kernel->loops.items[axis].index->name);
        }
        buffer_add_char(text, '\n');
    }
    if (kernel->nest->is_interchanged)
        add_line(text, kernel, "takes its loops in the order of their subscripts", "");
    if (kernel->nest->order == LOOP_IN_ORDER)
        add_line(text, kernel, "runs in one thread", "");
    VEC_EACH (variable, kernel->variables)
        report_variable(text, kernel, *variable);
}

static void report_loop(Context *context, Buffer *text, const LoopKernel *kernel) {
    const Nest *nest = kernel->nest;
    (nest->is_assignment ? report_array_statement : report_mapping)(text, kernel);
    if (nest->tiling)
        add_line(text, kernel, describe_tiling(context, nest), "");
    else if (nest->tiling_obstacle && !nest->is_assignment)
        add_line(text, kernel, "has no tiles, since ", nest->tiling_obstacle);
}

// ---- What ptxas said ----

// The number before `unit`, which ptxas leaves out when it is 0.
static long figure(const char *part, const char *unit) {
    const char *at = strstr(part, unit);
    while (at && at > part && isdigit((unsigned char)at[-1]))
        at--;
    return at ? strtol(at, NULL, 10) : 0;
}

static void report_resources(Buffer *text, const Procedure *kernel, const EntryNames *entries,
                             int variant, const MachineCode *code) {
    const char *entry = entries->variants[variant];
    const char *start =
        strstr(code->log, arena_format(text->arena, "Function properties for %s\n", entry));
    const char *last_line = start ? strstr(start, " registers") : NULL;
    if (!last_line || (variant && entry == entries->variants[CUF_VARIANT_USUAL]))
        return;
    const char *part = arena_copy(text->arena, start, strchrnul(last_line, '\n') - start);
    start_line(text, kernel);
    buffer_format(text,
                  "%s on cc%d: %ld registers, %ld shared bytes, %ld stack bytes, "
                  "spills store %ld bytes and load %ld\n",
                  variant == CUF_VARIANT_GENERAL ? " in its general variant" : "",
                  code->architecture, figure(part, " registers"), figure(part, " bytes smem"),
                  figure(part, " bytes stack frame"), figure(part, " bytes spill stores"),
                  figure(part, " bytes spill loads"));
}

void report_kernels(Context *context, const Image *image, Buffer *text) {
    for (int i = 0; i < image->device->kernels.count; i++) {
        const Procedure *kernel = image->device->kernels.items[i].procedure;
        if (kernel->loop && !kernel->loop->tiling && context->options.report_loops)
            report_loop(context, text, kernel->loop);
        if (!kernel->loop && procedure_takes_turns(kernel) && context->options.report_loops) {
            start_line(text, kernel);
            buffer_format(text, " on the CPU: %s\n",
                          image->cpu_flags[i] & CUF_KERNEL_SYNCHRONIZES ? "a fiber for each thread"
                                                                        : "split at its barriers");
        }
        VEC_EACH (code, image->assembly.codes)
            for (int variant = 0; code->log && variant < CUF_VARIANT_COUNT; variant++)
                report_resources(text, kernel, &image->ptx.entries[i], variant, code);
    }
}
