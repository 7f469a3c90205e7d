#include "frontend/modules/modules.h"
#include "frontend/sema/parts.h"
#include "frontend/sema/rules/exposed_data.h"
#include "frontend/sema/rules/openacc.h"

// With no other error, gfortran is left to look for them. With one, they are its likely cause.
static void blame_missing_modules(Context *context, const Program *program) {
    if (!context->error_count || !program->missing_modules.count)
        return;
    context->diagnostics.count = context->error_count = 0;
    VEC_EACH (module, program->missing_modules) {
        diag_error(context, module->span.location, "cannot find module '%s'", module->name);
        diag_note(context, NOWHERE, "compile its source first, and name its folder with -I");
    }
}

Program *sema_check(Context *context, SourceUnit *source) {
    Program *program = ARENA_NEW(&context->arena, Program);
    program->source = source;
    program->global = scope_new(context, SCOPE_GLOBAL, NULL, NULL);
    Checker checker = {.context = context, .program = program, .scope = program->global};
    VEC_EACH (unit, source->units)
        declare_program_unit(&checker, *unit);
    VEC_EACH (unit, source->units)
        check_unit_bodies(&checker, *unit);
    return program;
}

void sema_finish(Context *context, Program *program) {
    SourceUnit *source = program->source;
    Checker checker = {.context = context, .program = program, .scope = program->global};
    reach_device_code(&checker);
    VEC_EACH (unit, source->units)
        if (!context->error_count)
            find_exposed_data(&checker, *unit);
    blame_missing_modules(context, program);
    module_refuse_stale(context, program);
    openacc_check(context, source->texts, program);
}

Scope *sema_module(Context *context, Program *program, Name name, Location at) {
    Checker checker = {.context = context, .program = program, .scope = program->global};
    return module_find(&checker, name, NULL, false, at);
}
