// Chooses where a used module comes from: an appendix, gfortran's own format, or our text.
#include "frontend/modules/gfortran_module.h"
#include "frontend/modules/intrinsic_modules.h"
#include "frontend/modules/modules.h"
#include "frontend/parse/parse.h"
#include "frontend/support/diagnostics.h"

#include <string.h>

static bool is_supplied(const Context *context, const ModuleFile *file) {
    const char *own = context->options.own_modules;
    return own && text_after(file->contents->path, own);
}

// The file of a module that `user` needs; NULL, after an error, when it is missing or unusable.
static ModuleFile *find_dependency(Context *context, Program *program, const ModuleFile *user,
                                   const Dependency *used, Location at) {
    ModuleFile *file = module_file_find(context, program, used->name);
    if (!file) {
        diag_error(context, at, "cannot find '%s', which module '%s' uses",
                   module_file_name(context, used->name), user->name);
        diag_note(context, NOWHERE,
                  "it holds CUDA attributes and device code; name its folder with -I");
        return NULL;
    }
    if (!module_file_check(context, file, at))
        return NULL;
    // A new release of the compiler's own modules only adds to them.
    if (file->checksum != used->checksum && !is_supplied(context, file)) {
        diag_warning(context, at, "module '%s' has changed since module '%s' was compiled",
                     used->name, user->name);
        diag_note(context, NOWHERE, "compile the source of '%s' again", user->name);
    }
    return file;
}

// Indirect ones too, before the checker comes to them, so that messages point at the user's USE.
static bool check_dependencies(Context *context, Program *program, ModuleFile *first, Location at) {
    VEC(ModuleFile *) files = {0};
    VEC_PUSH(&context->arena, &files, first);
    for (int i = 0; i < files.count; i++) {
        ModuleFile *user = files.items[i];
        if (user->dependencies_checked)
            continue;
        user->dependencies_checked = true;
        user->needed_at = at;
        VEC_EACH (used, user->appendix.dependencies) {
            const Scope *known = map_get(&program->modules, used->name);
            if (!used->has_appendix || (known && !known->imported))
                continue;
            ModuleFile *file = find_dependency(context, program, user, used, at);
            if (!file) {
                first->reported = user->reported = true;
                return false;
            }
            VEC_PUSH(&context->arena, &files, file);
        }
    }
    return true;
}

static bool defines(const SourceUnit *source, Name name) {
    const char *separator = strchr(name, '@');
    if (source->units.count != 1)
        return false;
    const Unit *unit = source->units.items[0];
    return unit->kind == (separator ? UNIT_SUBMODULE : UNIT_MODULE) &&
           name_is(unit->name.name, separator ? separator + 1 : name);
}

static SourceUnit *parse_appendix(Context *context, Program *program, ModuleFile *file,
                                  Location at) {
    if (!check_dependencies(context, program, file, at))
        return NULL;
    int errors = context->error_count;
    SourceUnit *source = parse_statements(context, file->appendix.texts);
    if (context->error_count == errors && defines(source, file->name)) {
        Unit *module = source->units.items[0];
        module->default_kinds = file->appendix.default_kinds;
        module->is_supplied = is_supplied(context, file);
        file->unit = module;
        map_put(&context->arena, &module_cache(context, program)->of_unit, module, file);
        return source;
    }
    module_file_refuse(context, file, at, "does not hold the module that it is named for");
    return NULL;
}

ModuleContents module_load(Context *context, Program *program, Name name, const Use *use,
                           bool for_submodule, Location at) {
    bool may_be_intrinsic = !(use && use->non_intrinsic) && intrinsic_module_exists(name);
    bool is_intrinsic = may_be_intrinsic && use && use->intrinsic;
    ModuleFile *file = is_intrinsic ? NULL : module_file_find(context, program, name);
    if (!file && may_be_intrinsic)
        return (ModuleContents){.source = intrinsic_module_parse(context, name), .intrinsic = true};

    // An appendix has the private parts, whichever file it is in.
    if (for_submodule && !strchr(name, '@') && (!file || file->state == APPENDIX_ABSENT)) {
        ModuleFile *whole = module_file_find_private(context, program, name);
        file = whole ? whole : file;
    }
    ModuleContents contents = {0};
    if (!file)
        return contents;
    if (module_file_check(context, file, at)) {
        if (file->state == APPENDIX_SOUND)
            contents.source = parse_appendix(context, program, file, at);
        else
            contents.scope = gfortran_module_read(context, program, file, at);
    }
    contents.reported = file->reported;
    return contents;
}
