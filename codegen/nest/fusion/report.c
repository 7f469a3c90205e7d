// What -Minfo says of fusion.
#include "codegen/nest/fusion/fusion.h"

void report_unfused(Context *context, const Stmt *stmt, const Stmt *neighbour,
                    const char *obstacle) {
    diag_info(context, stmt->span.location, "not fused with line %d, since %s",
              neighbour->span.location.line, obstacle);
}

static void report_stores(Checker *checker, const Part *part) {
    Location at = part->member->stmt->span.location;
    bool is_repeated = false;
    VEC_EACH (instance, part->instances)
        is_repeated |= !distance_is_zero(*instance);
    VEC_EACH (use, part->uses) {
        const char *name = use->is_forwarded ? describe_expr(checker, use->reference->expr) : NULL;
        if (name && is_repeated)
            diag_info(checker->context, at, "computes %s again where it is read", name);
        if (name && use->is_dropped)
            diag_info(checker->context, at, "does not store %s, which nothing else reads", name);
    }
}

void report_fused(const Plan *plan, const Region *region) {
    Checker *checker = &plan->fuser->builder.checker;
    Buffer lines = {.arena = plan->arena};
    VEC_EACH (part, plan->parts)
        buffer_format(&lines, "%s%d",
                      !lines.length                    ? ""
                      : part == &VEC_LAST(plan->parts) ? " and "
                                                       : ", ",
                      part->member->stmt->span.location.line);
    bool is_tested = false;
    VEC_EACH (action, region->actions)
        is_tested |= (*action)->kind == ACTION_ATTEMPT;
    diag_info(checker->context, region->location, "fuses lines %s%s%s", buffer_text(&lines),
              plan->lanes > 1 ? ", side by side" : "",
              is_tested ? ", if tests at the launch allow" : "");
    VEC_EACH (part, plan->parts)
        report_stores(checker, part);
}
