#include "codegen/host/data/redirections.h"

#include "codegen/host/openmp/openmp_sharing.h"
#include "codegen/host/runtime/routines.h"
#include "frontend/ast/linkage.h"

bool redirections_is_threadprivate(const Lowering *lowering, const Symbol *variable) {
    return linkage_has_record(variable) && variable->memory != MEMORY_CONSTANT &&
           openmp_is_threadprivate(lowering->context, variable);
}

static void redirect(Site *site, const Private *variable) {
    Lowering *lowering = site->lowering;
    const Symbol *symbol = variable->symbol;
    RuntimeActual record =
        pass_text((linkage_has_record(symbol) ? linkage_variable_record : linkage_variable_locator)(
            lowering->context, symbol));
    RUNTIME_CALL(site, redirect, record, pass_data(data_of_symbol(symbol, variable->name)));
    site_open_block(site);
    const char *end = RUNTIME_REFERENCE(site, end_redirection, record);
    VEC_PUSH(lowering->arena, &site->closers, lowering_format(lowering, "call %s", end));
}

void redirections_begin(Site *site, const Procedure *kernel) {
    VEC_EACH (captured, kernel->facts.captures) {
        const Private *variable = openmp_find_private(site->lowering, *captured);
        if (variable && (linkage_has_record(*captured) || linkage_has_locator(*captured)))
            redirect(site, variable);
        else if (redirections_is_threadprivate(site->lowering, *captured))
            storage_prepare(site, *captured, (*captured)->name); // which redirects for good
    }
}
