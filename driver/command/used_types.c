#include "driver/command/used_types.h"

#include "frontend/parse/parse.h"
#include "frontend/sema/host_data.h"
#include "frontend/sema/sema.h"

#include <ctype.h>
#include <string.h>

// In fixed form, blanks may come anywhere.
static bool starts_with(const StatementText *text, const char *keyword) {
    for (const char *at = text->text; *keyword; at++, keyword++) {
        at += strspn(at, " \t");
        if (tolower((unsigned char)*at) != *keyword)
            return false;
    }
    return text->kind == TEXT_STATEMENT;
}

static void add_end(Arena *arena, StatementTextList *texts) {
    StatementText *end = ARENA_NEW(arena, StatementText);
    *end = (StatementText){
        .text = "end", .length = sizeof "end" - 1, .origins = VEC_LAST(*texts)->origins};
    VEC_PUSH(arena, texts, end);
}

// A main program of all the USE statements, after each submodule with nothing in it.
static StatementTextList imports_of(Arena *arena, StatementTextList texts) {
    StatementTextList imports = {0};
    VEC_EACH (text, texts)
        if (starts_with(*text, "submodule")) {
            VEC_PUSH(arena, &imports, *text);
            add_end(arena, &imports);
        }
    int units = imports.count;
    VEC_EACH (text, texts)
        if (starts_with(*text, "use"))
            VEC_PUSH(arena, &imports, *text);
    if (imports.count > units)
        add_end(arena, &imports);
    return imports;
}

static const char *find_cuda_type(Arena *arena, const Program *program) {
    VEC_EACH (module, program->modules.entries)
        VEC_EACH (symbol, ((const Scope *)module->value)->declared)
            if ((*symbol)->derived && host_type_needs_deep_copy(type_derived((*symbol)->derived)))
                return arena_format(arena, "%s", (*symbol)->name);
    return NULL;
}

const char *used_cuda_type(Arena *arena, Options options, const char *source) {
    Context context = {.options = options};
    const SourceFile *file = source_read(&context.arena, source);
    const char *name = NULL;
    if (file) {
        StatementTextList imports = imports_of(&context.arena, prescan_file(&context, file));
        name = find_cuda_type(arena, sema_check(&context, parse_statements(&context, imports)));
    }
    arena_release(&context.arena);
    return name;
}
