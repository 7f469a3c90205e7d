// gfortran refuses a seed that it can see is shorter than its own. So the seed goes through an
// allocatable, and rt/extensions/seeds.c takes it from there.
#include "codegen/host/extensions/routines/library_routines.h"
#include "frontend/ast/intrinsics/intrinsics.h"

void hide_short_seed(Site *site, const Expr *call) {
    enum { PUT = 1, GET = 2, STATE_BYTES = 32 };
    if (call->kind != EXPR_INTRINSIC || call->intrinsic.which->id != INTRINSIC_RANDOM_SEED)
        return;
    Type type = scope_default_type(site->lowering->scope, TYPE_INTEGER);
    const Expr *put = call->intrinsic.arguments.items[PUT];
    const Expr *seed = put ?: call->intrinsic.arguments.items[GET];
    int64_t count = seed && type_equal(seed->type, type) ? expr_element_count(seed) : 0;
    if (count <= 0 || count >= STATE_BYTES / type.kind)
        return;
    site_note_extension(site, EXTENSION_SHORT_SEED, seed->span);
    const char *given = site_associate(site, site_read(site, seed));
    Data copy = site_temporary(site, (Data){.type = type, .rank = 1}, MEMORY_HOST);
    site_add(site, "allocate (%s(%d))", copy.text, (int)count);
    site_replace(site, seed->span, "%s", copy.text);
    StringList after = {0};
    if (put)
        site_add(site, "%s = %s", copy.text, given);
    else
        VEC_PUSH(site->lowering->arena, &after,
                 lowering_format(site->lowering, "%s = %s", given, copy.text));
    site_follow_with(site, after);
}
