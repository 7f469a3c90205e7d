// The lines by which a link can tell that an object is older than a module that it uses.
#include "frontend/modules/fingerprints.h"
#include "frontend/modules/module_file.h"
#include "frontend/modules/modules.h"

#include <inttypes.h>
#include <string.h>

// Only then can a program have no other module of the same name.
static bool has_symbols(const Scope *module) {
    VEC_EACH (symbol, module->declared)
        if (((*symbol)->kind == SYMBOL_VARIABLE && !SYMBOL_HAS(*symbol, PARAMETER)) ||
            ((*symbol)->procedure && (*symbol)->procedure->has_body))
            return true;
    return false;
}

// Whether its object's notes can stand for its entities.
static bool has_own_notes(const Scope *module) {
    return module->unit && has_symbols(module);
}

// `keeper` is the module whose object has the definition: the entity's own, or one that uses it.
static void add_note(Buffer *notes, const char *role, uint64_t checksum, const Fingerprint *entity,
                     const Scope *keeper) {
    const SourceFile *file = keeper->unit->header->origins.items[0].location.file;
    const char *path = file ? file->path : "";
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    buffer_format(notes, "%s %016" PRIx64 " %08" PRIx32 " %s ", role, checksum, entity->digest,
                  entity->key);
    if (keeper != entity->module)
        buffer_format(notes, "in %s ", keeper->name);
    buffer_format(notes, "%.*s\n", (int)strcspn(name, "\n"), name);
}

// 0 if it is not known.
static uint64_t checksum_of(Context *context, const Program *program, const Scope *module) {
    const uint64_t *own = map_get(&program->module_cache->own_checksums, module);
    const ModuleFile *file = own ? NULL : module_file_found(context, program, module->name);
    return own ? *own : file ? file->checksum : 0;
}

// A program may have several modules of one name if they have no symbols. So a module that uses
// one keeps the entities that it names, and is compared only with its own users.
static void note_kept(Context *context, const Program *program, const Scope *module,
                      Buffer *notes) {
    Fingerprints named = {.context = context, .program = program};
    fingerprints_add_named(&named, module->unit, false);
    VEC_EACH (entry, named.all.entries) {
        const Fingerprint *entity = entry->value;
        if (!has_own_notes(entity->module))
            add_note(notes, "defines", checksum_of(context, program, entity->module), entity,
                     module);
    }
}

static void note_definitions(Context *context, const Program *program, const Scope *module,
                             Buffer *notes) {
    const uint64_t *checksum = map_get(&program->module_cache->own_checksums, module);
    if (!checksum || !has_symbols(module))
        return;
    Fingerprints set = {.context = context, .program = program, .with_bodies = true};
    VEC_EACH (symbol, module->declared)
        fingerprints_add(&set, *symbol);
    VEC_EACH (entry, set.all.entries)
        if (((const Fingerprint *)entry->value)->module == module)
            add_note(notes, "defines", *checksum, entry->value, module);
    note_kept(context, program, module, notes);
}

static bool uses_our_modules(const Program *program) {
    VEC_EACH (entry, program->modules.entries) {
        const Scope *module = entry->value;
        if (fingerprints_cover(module) && module->imported && module->unit)
            return true;
    }
    return false;
}

static void add_dependencies(Context *context, const Program *program, const ModuleFile *file,
                             Map *names) {
    VEC_EACH (used, file->appendix.dependencies) {
        const ModuleFile *next = module_file_found(context, program, used->name);
        if (!next || map_get(names, used->name))
            continue;
        map_put(&context->arena, names, used->name, names);
        add_dependencies(context, program, next, names);
    }
}

// A module that only a procedure's body uses may be another of the same name, but one that the
// appendix uses is the one that this source has.
static void note_uses_through(const Fingerprints *used, const Scope *keeper, Buffer *notes) {
    Map dependencies = {0};
    add_dependencies(used->context, used->program, module_file_of(used->program, keeper),
                     &dependencies);
    VEC_EACH (entry, used->all.entries) {
        const Fingerprint *entity = entry->value;
        if (entity->digest != FINGERPRINT_UNKNOWN && map_get(&dependencies, entity->module->name) &&
            !has_own_notes(entity->module))
            add_note(notes, "uses", checksum_of(used->context, used->program, entity->module),
                     entity, keeper);
    }
}

void module_object_notes(Context *context, const Program *program, Buffer *notes) {
    // Host code calls a procedure, but device code holds a copy of its body.
    Fingerprints used = {.context = context,
                         .program = program,
                         .with_bodies = program->kernels.count || program->exported.count};
    bool uses_any = uses_our_modules(program);
    VEC_EACH (unit, program->source->units) {
        if ((*unit)->kind == UNIT_MODULE)
            note_definitions(context, program, (*unit)->scope, notes);
        if (uses_any)
            fingerprints_add_named(&used, *unit, false);
    }
    Map keepers = {0};
    VEC_EACH (entry, used.all.entries) {
        const Fingerprint *entity = entry->value;
        const ModuleFile *file =
            entity->module->imported ? module_file_of(program, entity->module) : NULL;
        if (!file || entity->digest == FINGERPRINT_UNKNOWN || !has_symbols(entity->module))
            continue;
        add_note(notes, "uses", file->checksum, entity, entity->module);
        map_put(&context->arena, &keepers, entity->module, &keepers);
    }
    VEC_EACH (keeper, keepers.entries)
        note_uses_through(&used, keeper->key, notes);
}
