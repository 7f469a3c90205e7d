// Regions as text, for --dump-nests. What no pass has filled in yet is left out.
#include "codegen/nest/analysis.h"
#include "codegen/nest/tiles/tiling.h"
#include "frontend/ast/print.h"

#include <inttypes.h>

static void dump_datum(Printer *out, const RegionDatum *datum) {
    static const char *const roles[] = {[DATUM_IN_PLACE] = "in place",
                                        [DATUM_BY_VALUE] = "by value",
                                        [DATUM_PRIVATE] = "private",
                                        [DATUM_REDUCED] = "reduced"};
    print_line(out, "data %s: %s%s%s", print_expr(out, datum->data), roles[datum->role],
               datum->is_read ? ", read" : "", datum->is_written ? ", written" : "");
}

static const char *independence_text(Independence independence) {
    static const char *const texts[] = {[ITERATIONS_SERIAL] = "serial",
                                        [ITERATIONS_ASSERTED_PARALLEL] = "asserted parallel",
                                        [ITERATIONS_PROVED_PARALLEL] = "proved parallel"};
    return texts[independence];
}

static void dump_loops(Printer *out, const Nest *nest) {
    for (int i = nest->loops.count - 1; i >= 0; i--) {
        const NestLoop *loop = &nest->loops.items[i];
        print_statements(out, loop->prologue);
        print_line(out, "do %s: %s%s", print_loop_control(out, &loop->control),
                   independence_text(loop->independence), loop->sets_index ? ", index kept" : "");
        out->depth++;
    }
    print_statements(out, nest->body);
    out->depth -= nest->loops.count;
    VEC_EACH (loop, nest->inner_loops)
        print_line(out, "inner loop %s: %s", loop->name, independence_text(loop->independence));
}

static void dump_variable(Printer *out, const LoopVariable *variable) {
    static const char *const last_values[] = {
        [LAST_VALUE_UNUSED] = "",
        [LAST_VALUE_OF_LAST_ITERATION] = ", kept from the last iteration",
        [LAST_VALUE_OF_LAST_ASSIGNMENT] = ", kept from the last assignment"};
    print_line(out, "variable %s: %s%s%s%s%s", variable->name,
               variable->combiner ? "reduced by " : "private",
               variable->combiner ? combiner_text(variable->combiner) : "",
               last_values[variable->last_value],
               variable->is_checked || variable->is_poisoned ? ", checked" : "",
               variable->may_be_aliased ? ", may be aliased" : "");
}

static const char *loop_name(const Nest *nest, int loop) {
    return loop < nest->loops.count ? nest->loops.items[loop].name
                                    : nest->inner_loops.items[loop - nest->loops.count].name;
}

static void add_affine(Printer *out, const Nest *nest, const Affine *affine, Buffer *text) {
    if (!affine->is_known || !affine->terms.count) {
        buffer_add_text(text, affine->is_known ? "0" : "?");
        return;
    }
    VEC_EACH (term, affine->terms) {
        bool is_first = term == affine->terms.items;
        uint64_t size = term->factor < 0 ? -(uint64_t)term->factor : (uint64_t)term->factor;
        buffer_add_text(text, term->factor < 0 ? (is_first ? "-" : " - ") : is_first ? "" : " + ");
        size_t start = text->length;
        if (size != 1 || (term->loop == NO_LOOP && !term->scales.count))
            buffer_format(text, "%" PRIu64, size);
        VEC_EACH (scale, term->scales)
            buffer_format(text, "%s%s", text->length > start ? "*" : "", print_expr(out, *scale));
        if (term->loop != NO_LOOP)
            buffer_format(text, "%s%s", text->length > start ? "*" : "",
                          loop_name(nest, term->loop));
    }
}

static void dump_access(Printer *out, const Nest *nest, const Access *access) {
    Buffer text = {.arena = out->text->arena};
    for (int d = 0; d < access->element->subscript.subscripts.count; d++) {
        buffer_add_text(&text, d ? ", " : "");
        add_affine(out, nest, &access->subscripts[d], &text);
    }
    print_line(out, "%s %s[%s]",
               !access->writes ? "read"
               : access->reads ? "update"
                               : "write",
               print_expr(out, access->element->subscript.base), buffer_text(&text));
}

static void dump_schedule(Printer *out, const Nest *nest, ScheduleTarget target) {
    const Schedule *schedule = &nest->schedules[target];
    Buffer text = {.arena = out->text->arena};
    for (int i = 0; i < nest->loops.count && schedule->axes; i++)
        buffer_format(&text, "%s%s on %c", i ? ", " : "", nest->loops.items[i].name,
                      "xyz"[i < schedule->axes ? i : schedule->axes - 1]);
    if (!schedule->axes)
        buffer_add_text(&text, "one thread");
    if (schedule->block_threads > 1)
        buffer_format(&text, "; blocks of %d", schedule->block_threads);
    if (schedule->grouped_block_threads &&
        schedule->grouped_block_threads != schedule->block_threads)
        buffer_format(&text, ", or %d if it is large", schedule->grouped_block_threads);
    if (schedule->group > 1)
        buffer_format(&text, "; groups of %d", schedule->group);
    if (schedule->group_axis)
        buffer_format(&text, " along %s",
                      schedule->group_axis == ANY_AXIS
                          ? "any axis"
                          : nest->loops.items[schedule->group_axis].name);
    if (schedule->alternates)
        buffer_add_text(&text, "; alternates");
    if (schedule->vectors.count)
        buffer_format(&text, "; vectors %s", print_expressions(out, schedule->vectors));
    if (schedule->early_loads.count)
        buffer_format(&text, "; loads first %s", print_expressions(out, schedule->early_loads));
    if (schedule->late_stores.count)
        buffer_format(&text, "; stores last %s", print_expressions(out, schedule->late_stores));
    if (schedule->group)
        print_line(out, "schedule %s: %s", target == ON_GPU ? "gpu" : "cpu", buffer_text(&text));
}

static void dump_kernel(Printer *out, const LoopKernel *kernel) {
    Buffer dummies = {.arena = out->text->arena};
    VEC_EACH (dummy, kernel->procedure->dummies)
        buffer_format(&dummies, "%s%s", dummies.length ? ", " : "", (*dummy)->name);
    print_line(out, "kernel %s(%s)", kernel->procedure->symbol->name, buffer_text(&dummies));
    out->depth++;
    print_statements(out, kernel->procedure->unit->statements);
    out->depth--;
}

static void dump_nest(Printer *out, const Nest *nest) {
    static const char *const orders[] = {[LOOP_PARALLEL] = "",
                                         [LOOP_CHECKED] = ": checked",
                                         [LOOP_SPECULATIVE] = ": speculative",
                                         [LOOP_IN_ORDER] = ": in order"};
    print_line(out, "nest %s%s", nest->owner->symbol->name, orders[nest->order]);
    out->depth++;
    if (nest->launch.stream)
        print_line(out, "stream %s", print_expr(out, nest->launch.stream));
    dump_loops(out, nest);
    VEC_EACH (variable, nest->variables)
        dump_variable(out, *variable);
    VEC_EACH (access, nest->accesses)
        dump_access(out, nest, access);
    for (ScheduleTarget target = 0; target < SCHEDULE_TARGETS; target++)
        dump_schedule(out, nest, target);
    dump_tiling(out, nest);
    if (nest->kernel)
        dump_kernel(out, nest->kernel);
    out->depth--;
}

static void dump_actions(Printer *out, ActionList actions);

static void dump_overlap_test(Printer *out, const Action *action) {
    ExprList reads = {0};
    VEC_EACH (read, action->reads)
        VEC_PUSH(out->text->arena, &reads, read->data);
    print_line(out, "if %s overlaps %s", print_expr(out, action->target),
               print_expressions(out, reads));
}

static void dump_action(Printer *out, const Action *action) {
    const char *name = action->symbol ? action->symbol->name : NULL;
    const char *target = print_expr(out, action->target), *value = print_expr(out, action->value);
    const char *extents = print_expressions(out, action->extents);
    switch (action->kind) {
    case ACTION_LAUNCH: dump_nest(out, action->nest); break;
    case ACTION_LET: print_line(out, "let %s = %s", name, action->value ? value : "0"); break;
    case ACTION_SET: print_line(out, "set %s = %s", target, value); break;
    case ACTION_LOCATE:
        if (name)
            print_line(out, "view %s as %s(0:*)", value, name);
        break;
    case ACTION_ALLOCATE:
        print_line(out, "allocate %s(%s)%s%s", name, extents, action->value ? " if " : "", value);
        break;
    case ACTION_HOLD:
        print_line(out, "hold %s in %s%s%s", value, name, action->mask ? " where " : "",
                   action->mask ? print_expr(out, action->mask) : "");
        break;
    case ACTION_REALLOCATE: print_line(out, "reallocate %s(%s)", target, extents); break;
    case ACTION_CAPACITY: print_line(out, "set %s = capacity of %s", value, target); break;
    case ACTION_REFILL: print_line(out, "refill %s(%s) within %s", target, extents, value); break;
    case ACTION_COPY: print_line(out, "copy %s to %s", value, target); break;
    case ACTION_REFUSE: print_line(out, "stop if %s", value); break;
    case ACTION_IF_OVERLAP: dump_overlap_test(out, action); break;
    case ACTION_IF: print_line(out, "if %s", value); break;
    case ACTION_AWAIT: print_line(out, "wait if %s is pinned", name); break;
    case ACTION_ATTEMPT: print_line(out, "attempt to set %s", value); break;
    case ACTION_STATEMENTS:
        VEC_EACH (stmt, action->statements)
            print_line(out, "run line %d", (*stmt)->span.location.line);
        break;
    case ACTION_MULTIPLY:
        print_line(out, "if BLAS multiplies %s%s and %s%s into %s",
                   print_expr(out, action->factors[0]), action->is_transposed[0] ? "'" : "",
                   print_expr(out, action->factors[1]), action->is_transposed[1] ? "'" : "",
                   target);
        break;
    }
    dump_actions(out, action->then);
    if (action->otherwise.count)
        print_line(out, "else");
    dump_actions(out, action->otherwise);
}

static void dump_actions(Printer *out, ActionList actions) {
    out->depth++;
    VEC_EACH (action, actions)
        dump_action(out, *action);
    out->depth--;
}

void dump_region(Context *context, const Region *region, Buffer *out) {
    Printer printer = {.context = context, .text = out};
    print_line(&printer, "region at line %d%s%s", region->location.line,
               region->result ? ", giving " : "", print_expr(&printer, region->result));
    printer.depth++;
    VEC_EACH (datum, region->data)
        dump_datum(&printer, datum);
    printer.depth--;
    dump_actions(&printer, region->actions);
}
