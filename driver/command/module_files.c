#include "driver/command/module_files.h"

#include "driver/command/files.h"
#include "driver/command/workspace.h"
#include "frontend/modules/modules.h"

#include <string.h>
#include <unistd.h>

StringList module_files_of_unit(Arena *arena, const Unit *unit) {
    StringList names = {0};
    Name name = unit->name.name;
    if (unit->kind == UNIT_MODULE) {
        VEC_PUSH(arena, &names, arena_format(arena, "%s.mod", name));
        VEC_PUSH(arena, &names, arena_format(arena, "%s.smod", name));
    } else if (unit->kind == UNIT_SUBMODULE) {
        VEC_PUSH(arena, &names, arena_format(arena, "%s@%s.smod", unit->ancestor.name, name));
    }
    return names;
}

// Whether the file in the current folder is the workspace's, but for an appendix.
static bool is_current(Arena *arena, const char *name) {
    Buffer old = {.arena = arena};
    Buffer written = {.arena = arena};
    return file_read(name, &old) && file_read(workspace_path(name), &written) &&
           old.length >= written.length && memcmp(old.data, written.data, written.length) == 0;
}

// Another job of `make -j` may be reading the files, so they stay if they will not change.
void module_files_hide_old(const Request *request, const Program *program, StringList check) {
    Arena *arena = request->arena;
    UnitList units = program->source->units;
    StringList old = {0};
    VEC_EACH (unit, units) {
        bool may_be_read = *unit != VEC_LAST(units) || request->goal == GOAL_RUN;
        StringList names = module_files_of_unit(arena, *unit);
        VEC_EACH (name, names)
            if (may_be_read && access(*name, F_OK) == 0)
                VEC_PUSH(arena, &old, *name);
    }
    Buffer messages = {.arena = arena};
    bool may_stay =
        old.count && request->goal != GOAL_RUN && workspace_run_quietly(check, &messages);
    VEC_EACH (name, old)
        may_stay = may_stay && is_current(arena, *name);
    VEC_EACH (name, old)
        if (!may_stay)
            workspace_hide(*name);
}

static bool publish_unit(const Request *request, Context *context, const Program *program,
                         const Unit *unit) {
    Arena *arena = &context->arena;
    const char *folder = request->module_folder ? request->module_folder : ".";
    StringList names = module_files_of_unit(arena, unit);
    VEC_EACH (name, names) {
        Buffer contents = {.arena = arena};
        if (!file_read(workspace_path(*name), &contents))
            continue;
        unlink(workspace_path(*name));
        Buffer appendix = module_appendix(context, program, unit);
        buffer_add(&contents, appendix.data, appendix.length);

        const char *path = arena_format(arena, "%s/%s", folder, *name);
        if (context->error_count || !workspace_update(path, &contents))
            return false;
    }
    return true;
}

bool module_files_publish(const Request *request, Context *context, const Program *program) {
    // With --run the new files stay in the workspace, so the old ones must stay hidden.
    if (!request->module_folder || !same_file(request->module_folder, workspace_folder()))
        workspace_unhide();
    VEC_EACH (unit, program->source->units)
        if (!publish_unit(request, context, program, *unit))
            return false;
    return true;
}
