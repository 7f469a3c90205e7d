// Finds the module files that hold an older form of another module's entity. gfortran would take
// the entity from such a file, and device code from the module that declares it.
//
// An appendix records what it took from others. Where there is no such record, what gfortran wrote
// of the entity in the two files is compared.
#include "frontend/modules/staleness.h"

#include "frontend/modules/fingerprints.h"
#include "frontend/modules/gfortran_module.h"
#include "frontend/modules/modules.h"
#include "frontend/modules/uses.h"
#include "frontend/support/diagnostics.h"

#include <inttypes.h>
#include <string.h>

// A record has an entry for each entity: a digest of its key, and then its fingerprint.
enum { KEY_DIGITS = 8, ENTRY_DIGITS = 16 };

static void add_entry(Buffer *record, Name key, uint32_t digest) {
    buffer_format(record, "%08" PRIx32 "%08" PRIx32, (uint32_t)hash_bytes(key, strlen(key)),
                  digest);
}

static Map taken_by(Context *context, const Program *program, const Unit *module) {
    Fingerprints set = {.context = context, .program = program};
    VEC_EACH (entry, module->scope->symbols.entries)
        fingerprints_add(&set, entry->value);
    fingerprints_add_named(&set, module, true);
    return set.all;
}

const char *staleness_record(Context *context, const Program *program, const Unit *module) {
    Buffer record = {.arena = &context->arena};
    Map taken = taken_by(context, program, module);
    VEC_EACH (entry, taken.entries) {
        const Fingerprint *entity = entry->value;
        // What gfortran has copied from a stale module must not pass for new.
        bool is_old = map_get(&program->module_cache->outdated, entity->key);
        if (entity->module != module->scope && entity->digest != FINGERPRINT_UNKNOWN)
            add_entry(&record, entity->key, is_old ? ~entity->digest : entity->digest);
    }
    return buffer_text(&record);
}

typedef struct Check {
    Context *context;
    Program *program;
    ModuleCache *cache;
} Check;

static bool has_changed_dependency(const Check *check, const ModuleFile *file) {
    VEC_EACH (used, file->appendix.dependencies) {
        const ModuleFile *now = module_file_found(check->context, check->program, used->name);
        if (now && now->checksum != used->checksum &&
            fingerprints_cover(map_get(&check->program->modules, used->name)))
            return true;
    }
    return false;
}

static void find_changes(const Check *check, ModuleFile *file) {
    Context *context = check->context;
    Map seen = {0};
    const char *record = file->appendix.taken;
    for (size_t left = strlen(record); left >= ENTRY_DIGITS; left -= ENTRY_DIGITS) {
        map_put(&context->arena, &seen, context_name_of(context, record, KEY_DIGITS), file);
        map_put(&context->arena, &seen, context_name_of(context, record, ENTRY_DIGITS), file);
        record += ENTRY_DIGITS;
    }
    Map taken = taken_by(context, check->program, file->unit);
    Buffer now = {.arena = &context->arena};
    VEC_EACH (entry, taken.entries) {
        const Fingerprint *entity = entry->value;
        now.length = 0;
        add_entry(&now, entity->key, entity->digest);
        if (entity->digest != FINGERPRINT_UNKNOWN &&
            map_get(&seen, context_name_of(context, now.data, KEY_DIGITS)) &&
            !map_get(&seen, context_name_of(context, now.data, ENTRY_DIGITS)))
            map_put(&context->arena, &file->changed, entity->key, file);
    }
}

static void refuse(const Check *check, ModuleFile *file, const Fingerprint *entity) {
    if (file->reported)
        return;
    file->reported = true;
    diag_error(check->context, file->needed_at,
               "module file '%s' is stale: '%s' of module '%s' has changed since it was compiled",
               file->contents->path, strchr(entity->key, ':') + 1, entity->module->name);
    const SourceFile *source =
        file->unit ? file->unit->header->origins.items[0].location.file : NULL;
    if (source)
        diag_note(check->context, NOWHERE, "compile '%s' again", source->path);
    else
        diag_note(check->context, NOWHERE, "compile the source of '%s' again", file->name);
}

// `files` maps the key of each entity that has changed to the file that has the old one.
static void refuse_if_named(const Check *check, const Unit *unit, const Map *files) {
    if (!files->entries.count)
        return;
    Fingerprints named = {.context = check->context, .program = check->program};
    fingerprints_add_named(&named, unit, false);
    VEC_EACH (entry, named.all.entries)
        if (map_get(files, entry->key))
            refuse(check, map_get(files, entry->key), entry->value);
}

static uint32_t digest_as_written(const Check *check, ModuleFile *file, Name key) {
    if (!file->as_written) {
        Fingerprints *set = ARENA_NEW(&check->context->arena, Fingerprints);
        *set = (Fingerprints){.context = check->context, .program = check->program};
        const Scope *module = gfortran_module_read_alone(check->context, check->program, file);
        for (int i = 0; module && i < module->symbols.entries.count; i++)
            fingerprints_add(set, module->symbols.entries.items[i].value);
        file->as_written = &set->all;
    }
    const Fingerprint *entity = map_get(file->as_written, key);
    return entity ? entity->digest : FINGERPRINT_UNKNOWN;
}

static bool repeats_old_entity(const Check *check, ModuleFile *file, const Fingerprint *entity) {
    ModuleFile *home = entity->module->imported
                           ? module_file_found(check->context, check->program, entity->module->name)
                           : NULL;
    if (!home || home == file)
        return false;
    uint32_t old = digest_as_written(check, file, entity->key);
    uint32_t now = old == FINGERPRINT_UNKNOWN ? old : digest_as_written(check, home, entity->key);
    return now != FINGERPRINT_UNKNOWN && now != old;
}

// The checker may have read a plain module's entity from an old copy, and then no record differs.
static bool may_repeat_unrecorded(const Check *check, const ModuleFile *file) {
    if (file->appendix.taken)
        return check->cache->has_copied_entities;
    return file->state == APPENDIX_ABSENT || file->appendix.dependencies.count;
}

// `use` is NULL for the parent of a submodule.
static void note_outdated(const Check *check, const Scope *module, const Use *use, Location at) {
    if (!fingerprints_cover(module) || !module->imported)
        return;
    ModuleFile *file = module->unit
                           ? module_file_of(check->program, module)
                           : module_file_found(check->context, check->program, module->name);
    bool compares = file && may_repeat_unrecorded(check, file);
    if (!file || !(compares || file->changed.entries.count))
        return;
    if (!file->needed_at.file)
        file->needed_at = at;
    Fingerprints given = {.context = check->context, .program = check->program};
    if (use && use->only) {
        VEC_EACH (item, use->items)
            fingerprints_add(&given, scope_find_local(module, item->remote.name));
    } else {
        VEC_EACH (entry, module->symbols.entries)
            if (!use || scope_exports(module, entry->key))
                fingerprints_add(&given, entry->value);
    }
    VEC_EACH (entry, given.all.entries)
        if (map_get(&file->changed, entry->key) ||
            (compares && repeats_old_entity(check, file, entry->value)))
            map_put(&check->context->arena, &check->cache->outdated, entry->key, file);
}

static void note_use(const Use *use, void *check) {
    note_outdated(check, use->scope, use, use->module.span.location);
}

void module_refuse_stale(Context *context, Program *program) {
    Check check = {context, program, module_cache(context, program)};
    bool any_changed = false;
    VEC_EACH (entry, check.cache->files.entries)
        any_changed |= has_changed_dependency(&check, entry->value);
    if (context->error_count)
        return;

    // A change reaches the users of a stale module too, so all are compared.
    VEC_EACH (entry, check.cache->files.entries) {
        ModuleFile *file = entry->value;
        if (any_changed && file->unit && file->appendix.taken &&
            fingerprints_cover(file->unit->scope)) {
            find_changes(&check, file);
            refuse_if_named(&check, file->unit, &file->changed);
        }
    }
    VEC_EACH (unit, program->source->units) {
        uses_in_unit(*unit, note_use, &check);
        if ((*unit)->kind == UNIT_SUBMODULE && (*unit)->scope)
            note_outdated(&check, (*unit)->scope->parent, NULL, (*unit)->name.span.location);
    }
    VEC_EACH (unit, program->source->units)
        refuse_if_named(&check, *unit, &check.cache->outdated);
}
