#include "driver/compile/cuda_uses.h"

#include "frontend/parse/parse.h"
#include "frontend/sema/rules/host_data.h"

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

// The parser changes the texts that it is given.
static void add_copy(Arena *arena, StatementTextList *texts, StatementText text) {
    StatementText *copy = ARENA_NEW(arena, StatementText);
    *copy = text;
    VEC_PUSH(arena, texts, copy);
}

static void add_end(Arena *arena, StatementTextList *texts) {
    add_copy(arena, texts,
             (StatementText){
                 .text = "end", .length = sizeof "end" - 1, .origins = VEC_LAST(*texts)->origins});
}

// A main program of all the USE statements, after each submodule with nothing in it.
static StatementTextList imports_of(Arena *arena, StatementTextList texts) {
    StatementTextList imports = {0};
    VEC_EACH (text, texts)
        if (starts_with(*text, "submodule")) {
            add_copy(arena, &imports, **text);
            add_end(arena, &imports);
        }
    int units = imports.count;
    VEC_EACH (text, texts)
        if (starts_with(*text, "use"))
            add_copy(arena, &imports, **text);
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

static bool imports_cuda_data(const Program *program) {
    VEC_EACH (module, program->modules.entries)
        VEC_EACH (symbol, ((const Scope *)module->value)->declared)
            if ((*symbol)->kind == SYMBOL_VARIABLE && !(*symbol)->predefined &&
                host_symbol_memory(*symbol) != MEMORY_HOST)
                return true;
    return false;
}

CudaUses find_cuda_uses(Context *context, StatementTextList texts, const Program *program) {
    if (program)
        return (CudaUses){find_cuda_type(&context->arena, program),
                          program->shares_memory || program->data_receivers.count};
    // A context of its own keeps its messages apart.
    Context other = {.options = context->options};
    const Program *imports =
        sema_check(&other, parse_statements(&other, imports_of(&other.arena, texts)));
    CudaUses uses = {find_cuda_type(&context->arena, imports), imports_cuda_data(imports)};
    arena_release(&other.arena);
    return uses;
}
