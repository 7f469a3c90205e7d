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

static void add_note(Buffer *notes, const char *role, uint64_t checksum,
                     const Fingerprint *entity) {
    const SourceFile *file = entity->module->unit->header->origins.items[0].location.file;
    const char *path = file ? file->path : "";
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    buffer_format(notes, "%s %016" PRIx64 " %08" PRIx32 " %s %.*s\n", role, checksum,
                  entity->digest, entity->key, (int)strcspn(name, "\n"), name);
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
            add_note(notes, "defines", *checksum, entry->value);
}

static bool uses_our_modules(const Program *program) {
    VEC_EACH (entry, program->modules.entries) {
        const Scope *module = entry->value;
        if (fingerprints_cover(module) && module->imported && module->unit)
            return true;
    }
    return false;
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
    VEC_EACH (entry, used.all.entries) {
        const Fingerprint *entity = entry->value;
        const ModuleFile *file =
            entity->module->imported ? module_file_of(program, entity->module) : NULL;
        if (file && entity->digest != FINGERPRINT_UNKNOWN && has_symbols(entity->module))
            add_note(notes, "uses", file->checksum, entity);
    }
}
