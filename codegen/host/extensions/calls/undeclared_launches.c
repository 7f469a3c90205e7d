// A launch of a kernel that has no interface and is not in this file. The runtime is given each
// argument's descriptor, and fits it to the kernel's own record of its dummies.
#include "codegen/host/extensions/calls/loose_calls.h"
#include "codegen/host/runtime/routines.h"
#include "frontend/support/extensions.h"

// The kernel's stub is passed only so that a linker looks for it, and names it if it is missing.
void launch_undeclared_kernel(Site *site, const Call *call) {
    Lowering *lowering = site->lowering;
    extension_note(lowering->context, EXTENSION_UNDECLARED_LAUNCH, call->name_span.location);
    Buffer memories = {.arena = lowering->arena};
    VEC_EACH (argument, call->written) {
        if (argument->keyword)
            diag_error(lowering->context, argument->span.location,
                       "kernel '%s' has no interface here, so its arguments cannot have keywords",
                       call->procedure->name);
        buffer_format(&memories, "%d", runtime_memory(host_memory(argument->value)));
    }
    Name name = call->procedure->name;
    VEC(RuntimeActual) actuals = {0};
    VEC_PUSH(lowering->arena, &actuals, pass_text(lowering_format(lowering, "%s_", name)));
    VEC_PUSH(lowering->arena, &actuals, pass_string(name));
    VEC_PUSH(lowering->arena, &actuals, pass_string(buffer_text(&memories)));
    VEC_EACH (argument, call->written)
        VEC_PUSH(lowering->arena, &actuals, pass_text(site_read(site, argument->value)));
    routine_call(site, &routine_launch_by_name, actuals.items, actuals.count);
    site->replaces = true;
}
