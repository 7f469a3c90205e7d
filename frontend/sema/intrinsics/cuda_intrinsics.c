// Writes the generic interface of a CUDA intrinsic when its name is first used. There are several
// hundred specifics, which as part of cudadevice would slow every compilation.
#include "frontend/ast/intrinsics/cuda_intrinsics.h"

#include "frontend/modules/intrinsic_modules.h"
#include "frontend/sema/parts.h"

#include <ctype.h>
#include <string.h>

static const CudaIntrinsic intrinsics[] = {
#define CUDA(name, family, ...) {name, CUDA_##family, __VA_ARGS__},
#include "frontend/ast/intrinsics/cuda_intrinsics.def"
};

typedef struct Generic {
    Arena *arena;
    VEC(const char *) statements;
    VEC(const CudaIntrinsic *) rows; // of each specific
} Generic;

#define SAY(generic, ...)                                                                          \
    VEC_PUSH((generic)->arena, &(generic)->statements, arena_format((generic)->arena, __VA_ARGS__))

// Takes the next word off the list, and is empty at its end.
static const char *take_word(Arena *arena, const char **list) {
    size_t length = strcspn(*list, " ");
    const char *word = arena_copy(arena, *list, length);
    *list += length + ((*list)[length] == ' ');
    return word;
}

static void declare(Generic *generic, const char *name, const char *code, const char *each,
                    bool is_dummy) {
    const char *type = *code == 'T' ? each : code;
    const char *category = *type == 'i'   ? "integer"
                           : *type == 'r' ? "real"
                           : *type == 'c' ? "complex"
                                          : "logical";
    bool has_kind = isdigit((unsigned char)type[1]);
    const char *extent = strchr(type, 'x');
    const char *passing = ", value";
    if (strchr(code, '>'))
        passing = ", intent(inout)";
    else if (strchr(code, '<') || extent)
        passing = ", intent(in)";
    SAY(generic, "%s(%c)%s%s :: %s%s", category, has_kind ? type[1] : '4', is_dummy ? passing : "",
        strchr(code, '?') ? ", optional" : "", name,
        extent ? arena_format(generic->arena, "(%c)", extent[1]) : "");
}

static void add_specific(Generic *generic, const CudaIntrinsic *row, const char *each) {
    Arena *arena = generic->arena;
    int header = generic->statements.count;
    VEC_PUSH(arena, &generic->statements, NULL);
    Buffer names = {.arena = arena};
    for (const char *dummies = row->dummies; *dummies;) {
        const char *dummy = take_word(arena, &dummies);
        const char *code = strchr(dummy, ':') + 1;
        const char *name = arena_copy(arena, dummy, code - dummy - 1);
        buffer_format(&names, "%s%s", names.length ? ", " : "", name);
        declare(generic, name, code, each, true);
    }
    if (*row->result)
        declare(generic, "answer", row->result, each, false);
    generic->statements.items[header] = arena_format(
        arena, "attributes(device) %s specific%d(%s)%s", *row->result ? "function" : "subroutine",
        generic->rows.count, buffer_text(&names), *row->result ? " result(answer)" : "");
    SAY(generic, "end");
    VEC_PUSH(arena, &generic->rows, row);
}

static void bind_to_row(Checker *checker, Symbol *specific, const CudaIntrinsic *row,
                        const char *each) {
    specific->name = context_name(checker->context, row->name); // for messages
    specific->procedure->cuda_intrinsic = row;
    specific->procedure->on_host = row->family == CUDA_ON_DEVICE;
    const char *code = row->dummies;
    VEC_EACH (dummy, specific->procedure->dummies) {
        code = strchr(code, ':') + 1;
        if (!isdigit((unsigned char)(*code == 'T' ? each : code)[1]))
            (*dummy)->ignored |= IGNORE_KIND;
        // An atomic's value is converted, and an array stands for its first element.
        if (row->family == CUDA_ATOMIC && !(*dummy)->shape.rank)
            (*dummy)->ignored |= SYMBOL_HAS(*dummy, VALUE) ? IGNORE_KIND : IGNORE_RANK;
    }
}

static Scope *declare_generic(Checker *checker, Name name, Name module) {
    Generic generic = {.arena = ARENA_OF(checker)};
    VEC(const char *) types_of_specifics = {0};
    SAY(&generic, "module %s", module);
    SAY(&generic, "interface %s", name);
    for (int i = 0; i < COUNT_OF(intrinsics); i++) {
        if (!name_is(name, intrinsics[i].name))
            continue;
        const char *types = intrinsics[i].types;
        do {
            const char *each = take_word(generic.arena, &types);
            VEC_PUSH(generic.arena, &types_of_specifics, each);
            add_specific(&generic, &intrinsics[i], each);
        } while (*types);
    }
    SAY(&generic, "end interface");
    SAY(&generic, "end module");
    VEC_PUSH(generic.arena, &generic.statements, NULL);

    SourceUnit *source = intrinsic_text_parse(checker->context, name, generic.statements.items);
    Checker global = checker_in(checker, checker->program->global);
    Scope *scope = declare_module(&global, source->units.items[0], true, true);
    SymbolList specifics = scope_find_local(scope, name)->specifics;
    for (int i = 0; i < specifics.count; i++) {
        complete_symbol(checker, specifics.items[i]);
        bind_to_row(checker, specifics.items[i], generic.rows.items[i],
                    types_of_specifics.items[i]);
    }
    return scope;
}

Symbol *cuda_intrinsic_generic(Checker *checker, Name name) {
    bool exists = false;
    for (int i = 0; i < COUNT_OF(intrinsics) && !exists; i++)
        exists = name_is(name, intrinsics[i].name);
    if (!exists)
        return NULL;
    Name module = context_name(checker->context, arena_format(ARENA_OF(checker), "cuf__%s", name));
    Scope *scope = map_get(&checker->program->modules, module);
    return scope_find_local(scope ? scope : declare_generic(checker, name, module), name);
}
