// What every builder starts with: an empty region, and empty nests in it.
#include "codegen/nest/analysis.h"

Region *add_region(Work *work, const void *source, Location at) {
    Arena *arena = ARENA_OF(&work->checker);
    Region *region = ARENA_NEW(arena, Region);
    region->location = at;
    VEC_PUSH(arena, &work->regions, region);
    map_put(arena, &work->checker.program->regions, source, region);
    return region;
}

Nest *add_nest(Work *work, Region *region, Procedure *owner, Stmt *statement) {
    Arena *arena = ARENA_OF(&work->checker);
    Nest *nest = ARENA_NEW(arena, Nest);
    *nest = (Nest){.region = region, .owner = owner, .analysis = ARENA_NEW(arena, Analysis)};
    nest->analysis->checker = checker_in(&work->checker, owner->scope);
    nest->analysis->statement = statement;
    VEC_PUSH(arena, &region->nests, nest);
    return nest;
}
