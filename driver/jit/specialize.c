// What libcufjit.so does to specialise a kernel.
#include "codegen/ptx/specialize/specialize.h"

#include "frontend/support/diagnostics.h"

#include <string.h>

bool cufjit_specialize(const CufjitSpecialization *wanted, char **text) {
    Context context = {.options.optimization = 3};
    Buffer ptx = {.arena = &context.arena}, messages = {.arena = &context.arena};
    bool done = ptx_specialize(&context, wanted, &ptx);
    diag_render(&context, &messages);
    *text = strdup(buffer_text(done ? &ptx : &messages));
    arena_release(&context.arena);
    return done && *text;
}
