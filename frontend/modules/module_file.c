// The search follows gfortran's, so that both compilers read the same file.
#include "frontend/modules/module_file.h"

#include "frontend/modules/intrinsic_modules.h"
#include "frontend/support/diagnostics.h"

#include <string.h>

ModuleCache *module_cache(Context *context, Program *program) {
    if (!program->module_cache)
        program->module_cache = ARENA_NEW(&context->arena, ModuleCache);
    return program->module_cache;
}

static Name with_suffix(Context *context, Name module, const char *suffix) {
    return context_name(context, arena_format(&context->arena, "%s%s", module, suffix));
}

Name module_file_name(Context *context, Name module) {
    return with_suffix(context, module, strchr(module, '@') ? ".smod" : ".mod");
}

static const SourceFile *search(Context *context, Name module, Name file_name) {
    Arena *arena = &context->arena;
    const SourceFile *contents = source_read(arena, file_name);
    VEC_EACH (folder, context->options.include_paths) {
        if (contents)
            break;
        size_t length = strlen(*folder);
        const char *slash = !length || (*folder)[length - 1] == '/' ? "" : "/";
        const char *path = arena_format(arena, "%s%s%s", *folder, slash, file_name);
        // gfortran keeps its IEEE modules beside omp_lib. They are not a user's.
        bool is_gfortrans = intrinsic_module_exists(module) &&
                            strstr(path, arena_format(arena, "/finclude/%s", file_name));
        if (!is_gfortrans)
            contents = source_read(arena, path);
    }
    return contents;
}

static ModuleFile *find(Context *context, Program *program, Name module, Name file_name) {
    Map *files = &module_cache(context, program)->files;
    ModuleFile *file = map_get(files, file_name);
    if (file)
        return file->contents ? file : NULL;

    file = ARENA_NEW(&context->arena, ModuleFile);
    file->name = module;
    map_put(&context->arena, files, file_name, file);
    const SourceFile *contents = search(context, module, file_name);
    if (!contents)
        return NULL;
    VEC_PUSH(&context->arena, &context->input_paths, contents->path);
    file->contents = contents;
    file->state = appendix_decode(context, contents->text, contents->length, &file->appendix);
    file->checksum = file->state == APPENDIX_SOUND ? file->appendix.checksum
                                                   : hash_bytes(contents->text, contents->length);
    return file;
}

ModuleFile *module_file_find(Context *context, Program *program, Name module) {
    return find(context, program, module, module_file_name(context, module));
}

ModuleFile *module_file_find_private(Context *context, Program *program, Name module) {
    return find(context, program, module, with_suffix(context, module, ".smod"));
}

ModuleFile *module_file_found(Context *context, const Program *program, Name module) {
    if (!program->module_cache)
        return NULL;
    ModuleFile *file = map_get(&program->module_cache->files, module_file_name(context, module));
    return file && file->contents ? file : NULL;
}

ModuleFile *module_file_of(const Program *program, const Scope *module) {
    return module->unit ? map_get(&program->module_cache->of_unit, module->unit) : NULL;
}

void module_file_refuse(Context *context, ModuleFile *file, Location at, const char *cause) {
    if (file->reported)
        return;
    file->reported = true;
    diag_error(context, at, "module file '%s' %s", file->contents->path, cause);
    diag_note(context, NOWHERE, "compile the source of '%s' again with this compiler", file->name);
}

bool module_file_check(Context *context, ModuleFile *file, Location at) {
    switch (file->state) {
    case APPENDIX_ABSENT:
    case APPENDIX_SOUND: break;
    case APPENDIX_TRUNCATED: module_file_refuse(context, file, at, "is truncated"); break;
    case APPENDIX_CORRUPT: module_file_refuse(context, file, at, "is corrupt"); break;
    case APPENDIX_NEWER:
        module_file_refuse(context, file, at, "is in the format of a newer version of cuf-llvm");
        break;
    }
    return !file->reported;
}
