// Unpacks a gfortran module file, indexes its symbols, and makes a scope of the names it exports.
//
// The file is gzip. After one header line come eight lists: intrinsic operators, defined operators,
// generics, common blocks, equivalences, OpenMP reductions, symbols, and exported names.
#include "frontend/modules/gfortran_module.h"

#include "frontend/ast/linkage.h"
#include "frontend/modules/gfortran_reader.h"
#include "frontend/modules/intrinsic_modules.h"

#include <limits.h>
#include <string.h>

#define ZLIB_CONST
#include <zlib.h>

#define HEADER "GFORTRAN module version '"

enum { LATEST_KNOWN_GFORTRAN = 15 };
enum { LARGEST_TEXT = 512 * 1024 * 1024, GZIP_ONLY = 16, GZIP_SIZE_BYTES = 4 };

typedef struct Sections {
    Sexpr operators, defined_operators, names;
    Map generics; // a name to its ListedGeneric
    VEC(Entry *) entries;
    VEC(int) ids;
} Sections;

// The size that a gzip file ends with. It is only a hint: other bytes may follow the stream.
static size_t expected_size(const SourceFile *file) {
    size_t size = 0;
    for (size_t i = 1; i <= GZIP_SIZE_BYTES && i <= file->length; i++)
        size = (size << CHAR_BIT) + (unsigned char)file->text[file->length - i];
    return size / 1024 > file->length || size >= LARGEST_TEXT ? file->length : size;
}

// The text, or NULL and why not.
static const char *unpack(Arena *arena, const ModuleFile *module, const char **cause) {
    const SourceFile *file = module->contents;
    if (strncmp(file->text, "\x1f\x8b", 2) != 0)
        return file->text;
    *cause = "is corrupt";
    z_stream stream = {.next_in = (const Bytef *)file->text, .avail_in = (uInt)file->length};
    if (file->length > LARGEST_TEXT || inflateInit2(&stream, GZIP_ONLY + MAX_WBITS) != Z_OK)
        return NULL;
    char *text = NULL;
    int status = Z_OK;
    for (size_t size = expected_size(file) + 1; status == Z_OK && size <= LARGEST_TEXT; size *= 2) {
        char *larger = arena_alloc(arena, size + 1);
        if (text)
            memcpy(larger, text, stream.total_out);
        text = larger;
        stream.next_out = (Bytef *)text + stream.total_out;
        stream.avail_out = (uInt)(size - stream.total_out);
        status = inflate(&stream, Z_NO_FLUSH);
        if (status == Z_OK && stream.avail_out)
            status = Z_BUF_ERROR;
    }
    inflateEnd(&stream);
    if (status == Z_STREAM_END && (module->state == APPENDIX_SOUND ||
                                   !appendix_opens((const char *)stream.next_in, stream.avail_in)))
        return text;
    if (status == Z_STREAM_END || status == Z_BUF_ERROR)
        *cause = "is truncated";
    return NULL;
}

static Origin *origin_named(Reader *reader, Name name) {
    Context *context = reader->context;
    Origin *origin = map_get(reader->origins, name);
    if (!origin) {
        const char *separator = strchr(name, '@');
        origin = ARENA_NEW(&context->arena, Origin);
        origin->scope = scope_new(context, SCOPE_MODULE,
                                  separator ? context_name(context, separator + 1) : name,
                                  reader->program->global);
        origin->scope->imported = true;
        map_put(&context->arena, reader->origins, name, origin);
    }
    return origin;
}

static Origin *origin_of(Reader *reader, Sexpr module) {
    Name name = sexpr_name(reader->context, module);
    if (name_is(name, "__iso_c_binding"))
        name = context_name(reader->context, "iso_c_binding");
    return *name && *name != '(' ? origin_named(reader, name) : NULL;
}

typedef struct ListedGeneric {
    Origin *origin;
    SexprList ids;
} ListedGeneric;

// Each generic is `('name' 'module' id ...)`, and a type is a specific of the one with its name.
static Map index_generics(Reader *reader, Sexpr list) {
    Map generics = {0};
    for (SexprList items = sexpr_items(list); sexpr_more(items);) {
        ListedGeneric *generic = ARENA_NEW(&reader->scratch, ListedGeneric);
        generic->ids = sexpr_items(sexpr_take(&items));
        Name name = sexpr_name(reader->context, sexpr_take(&generic->ids));
        generic->origin = origin_of(reader, sexpr_take(&generic->ids));
        map_put(&reader->scratch, &generics, name, generic);
    }
    return generics;
}

static bool index_entries(Reader *reader, Sections *sections, const char *text) {
    SexprList lists = sexpr_sequence(text);
    sections->operators = sexpr_take(&lists);
    sections->defined_operators = sexpr_take(&lists);
    sections->generics = index_generics(reader, sexpr_take(&lists));
    sexpr_skip(&lists, 3);
    SexprList items = sexpr_items(lists.next);
    size_t length = strlen(text);
    while (sexpr_more(items)) {
        int id = sexpr_number(sexpr_take(&items));
        if (!id || (size_t)id > length)
            return false;
        Entry *entry = ARENA_NEW(&reader->scratch, Entry);
        entry->name = sexpr_take(&items);
        entry->origin = origin_of(reader, sexpr_take(&items));
        entry->label = sexpr_take(&items);
        sexpr_skip(&items, 1);
        entry->fields = sexpr_take(&items);
        VEC_PUSH(&reader->scratch, &sections->entries, entry);
        VEC_PUSH(&reader->scratch, &sections->ids, id);
        if (id >= reader->id_limit)
            reader->id_limit = id + 1;
    }
    if (!*items.next)
        return false;
    lists = sexpr_sequence(items.next + 1);
    sections->names = lists.next;
    reader->entries = ARENA_ARRAY(&reader->scratch, Entry *, reader->id_limit);
    for (int i = 0; i < sections->ids.count; i++)
        reader->entries[sections->ids.items[i]] = sections->entries.items[i];
    return sexpr_is_list(sections->names);
}

static void find_authority(Reader *reader, Origin *origin, Location at) {
    Name name = origin->scope->name;
    origin->searched = true;
    const Scope *known = map_get(&reader->program->modules, name);
    bool has_source = intrinsic_module_exists(name) || (known && known->unit);
    if (!has_source && !strpbrk(name, "./")) {
        const ModuleFile *file = module_file_find(reader->context, reader->program, name);
        has_source = file && file->state != APPENDIX_ABSENT;
    }
    Scope *module = has_source ? sema_module(reader->context, reader->program, name, at) : NULL;
    origin->authority = module && module->unit ? module : NULL;
}

// The checker may come back here for other modules, so this is done before any symbol is begun.
static void find_authorities(Reader *reader, const Sections *sections, ModuleFile *file,
                             Location at) {
    Map seen = {0};
    VEC_EACH (entry, sections->entries) {
        Origin *origin = (*entry)->origin;
        if (!origin || origin->scope == reader->scope || map_get(&seen, origin))
            continue;
        map_put(&reader->scratch, &seen, origin, origin);
        if (!origin->searched)
            find_authority(reader, origin, at);
        const ModuleFile *used =
            module_file_found(reader->context, reader->program, origin->scope->name);
        if (used && origin->authority) {
            uint64_t both[] = {file->checksum, used->checksum};
            file->checksum = hash_bytes(both, sizeof both);
        }
        reader->program->module_cache->has_copied_entities |= used && !origin->authority;
    }
}

static void export(Reader *reader, Name name, Symbol *symbol) {
    Scope *scope = reader->scope;
    if (symbol->owner == scope && symbol->name == name && !scope_find_local(scope, name))
        VEC_PUSH(&reader->context->arena, &scope->declared, symbol);
    map_put(&reader->context->arena, &scope->symbols, name, symbol);
}

// Those that gfortran makes up start with `_` or `@`.
static bool is_users_name(Name name) {
    return *name >= 'a' && *name <= 'z';
}

static Entry *entry_with_id(const Reader *reader, Sexpr id) {
    return sexpr_number(id) < reader->id_limit ? reader->entries[sexpr_number(id)] : NULL;
}

static bool lists_specific(Reader *reader, SexprList ids, const Scope *owner, Name name) {
    while (sexpr_more(ids)) {
        const Symbol *specific = gfortran_symbol(reader, sexpr_take(&ids));
        if (specific && specific->name == name && specific->owner->name == owner->name)
            return true;
    }
    return false;
}

// A file does not give the old name of a renamed generic, so that is known by the specifics that
// gfortran was shown: those for the host, or else a placeholder.
static bool is_renaming_of(Reader *reader, SexprList ids, const Symbol *generic) {
    Context *context = reader->context;
    int shown = 0, hidden = 0;
    VEC_EACH (item, generic->specifics) {
        const Symbol *specific = *item;
        if (procedure_is_cuda_specific(specific->procedure))
            hidden++;
        else if (lists_specific(reader, ids, specific->owner, specific->name))
            shown++;
        else
            return false;
    }
    if (!hidden || shown)
        return hidden;
    const char *placeholder =
        linkage_host_name(context, LINKAGE_PLACEHOLDER_ROLE, generic->owner, generic->name);
    return lists_specific(reader, ids, generic->owner, context_name(context, placeholder));
}

static void add_specifics_of(Reader *reader, Symbol *generic, const Symbol *whole) {
    VEC_EACH (specific, whole->specifics)
        gfortran_add_specific(reader, generic, *specific);
}

// gfortran is shown only the host specifics of a generic that we compiled. This adds the others.
// `ids` has none unless the generic may have been renamed.
static void add_authoritative_specifics(Reader *reader, Symbol *generic, const Origin *origin,
                                        SexprList ids) {
    if (!origin || !origin->authority)
        return;
    const Symbol *namesake = scope_find_local(origin->authority, generic->name);
    if (namesake && namesake->kind == SYMBOL_GENERIC) {
        add_specifics_of(reader, generic, namesake);
        return;
    }
    VEC_EACH (entry, origin->authority->symbols.entries) {
        const Symbol *other = entry->value;
        if (sexpr_more(ids) && other->kind == SYMBOL_GENERIC && is_renaming_of(reader, ids, other))
            add_specifics_of(reader, generic, other);
    }
}

// `origin` is the module that the file names for it; an operator has none.
static void export_generic(Reader *reader, Name name, Name own_name, Origin *origin,
                           SexprList ids) {
    Symbol *original =
        origin && origin->authority ? scope_find_local(origin->authority, own_name) : NULL;
    if (original && original->kind == SYMBOL_INTRINSIC) {
        export(reader, name, original);
        return;
    }

    Symbol *generic = scope_find_local(reader->scope, name);
    if (!generic || generic->kind != SYMBOL_GENERIC) {
        generic = ARENA_NEW(&reader->context->arena, Symbol);
        *generic = (Symbol){.kind = SYMBOL_GENERIC,
                            .name = own_name,
                            .location = reader->location,
                            .owner = origin ? origin->scope : reader->scope};
    }
    SexprList renamed = origin && origin->scope == reader->scope ? sexpr_sequence("") : ids;
    add_authoritative_specifics(reader, generic, origin, renamed);
    Symbol *type = NULL;
    const Origin *last_home = origin;
    while (sexpr_more(ids)) {
        Sexpr id = sexpr_take(&ids);
        Symbol *specific = gfortran_symbol(reader, id);
        if (!specific)
            continue;
        const Origin *home = entry_with_id(reader, id)->origin;
        if (specific->derived || specific->kind == SYMBOL_UNKNOWN)
            type = specific;
        else if (specific->kind == SYMBOL_PROCEDURE &&
                 !(home && home->authority && home->authority->intrinsic))
            gfortran_add_specific(reader, generic, specific);
        if (home != last_home)
            add_authoritative_specifics(reader, generic, home, renamed);
        last_home = home;
    }
    generic->derived = type ? type->derived : NULL;
    if (generic->specifics.count)
        export(reader, name, generic);
    else if (type)
        export(reader, name, type);
}

// `('name' is-ambiguous id ...)`. A type's name is capitalised there, apart from its generic's.
static void export_names(Reader *reader, const Sections *sections) {
    const Map *generics = &sections->generics;
    for (SexprList items = sexpr_items(sections->names); sexpr_more(items);) {
        Sexpr spelling = sexpr_take(&items);
        Name name = sexpr_name(reader->context, spelling);
        bool ambiguous = sexpr_number(sexpr_take(&items));
        Sexpr id = sexpr_take(&items);
        const Entry *entry = entry_with_id(reader, id);
        if (!entry || !is_users_name(name) || !strncmp(spelling, "'STAR'", strlen("'STAR'")))
            continue;
        Sexpr flavor = sexpr_items(sexpr_items(entry->fields).next).next;
        const ListedGeneric *generic = map_get(generics, name);
        if (sexpr_is(flavor, "MODULE") ||
            (generic && sexpr_is(flavor, "DERIVED") && scope_find_local(reader->scope, name)))
            continue;
        if (generic && !sexpr_is(flavor, "DERIVED"))
            export_generic(reader, name, sexpr_name(reader->context, entry->name), entry->origin,
                           generic->ids);
        else if (ambiguous)
            scope_declare(reader->context, reader->scope, SYMBOL_UNKNOWN, name, reader->location);
        else if (!scope_find_local(reader->scope, name))
            export(reader, name, gfortran_symbol(reader, id));
    }
    // Most generics have no entry of their own, and so are not among the names.
    VEC_EACH (entry, generics->entries) {
        const ListedGeneric *generic = entry->value;
        const Symbol *known = scope_find_local(reader->scope, entry->key);
        if (is_users_name(entry->key) && (!known || known->kind == SYMBOL_TYPE))
            export_generic(reader, entry->key, entry->key, generic->origin, generic->ids);
    }
}

static void export_operators(Reader *reader, const Sections *sections) {
    SexprList items = sexpr_items(sections->operators);
    for (int number = 0; sexpr_more(items); number++) {
        number += number == GFORTRAN_DEFINED_OPERATOR; // those have their own list
        Name name = gfortran_operator_name(reader->context, number);
        SexprList ids = sexpr_items(sexpr_take(&items));
        if (name && sexpr_more(ids))
            export_generic(reader, name, name, NULL, ids);
    }
    for (items = sexpr_items(sections->defined_operators); sexpr_more(items);) {
        SexprList ids = sexpr_items(sexpr_take(&items));
        Name name = gfortran_defined_operator_name(reader->context, sexpr_take(&ids));
        sexpr_skip(&ids, 1);
        export_generic(reader, name, name, NULL, ids);
    }
}

// False if the file cannot be read. `cause` then says why, unless host code can still use it.
static bool index_file(Reader *reader, const ModuleFile *file, Sections *sections,
                       const char **cause) {
    reader->location.file =
        source_from_text(&reader->context->arena, file->contents->path, NULL, 0);
    const char *text = unpack(&reader->scratch, file, cause);
    if (!text)
        return false;
    *cause = "was written by neither cuf-llvm nor gfortran";
    const char *version = text_after(text, HEADER);
    if (!version)
        return false;
    if (strncmp(version, "15'", 3) != 0 && strncmp(version, "16'", 3) != 0) {
        // A later gfortran than we know may have written it.
        *cause = reader->context->options.gfortran_release <= LATEST_KNOWN_GFORTRAN
                     ? "is in the format of another version of gfortran"
                     : NULL;
        return false;
    }
    *cause = "is corrupt";
    reader->scope = origin_named(reader, file->name)->scope;
    return index_entries(reader, sections, text + strcspn(text, "\n"));
}

static Scope *export_all(Reader *reader, const Sections *sections) {
    export_names(reader, sections);
    export_operators(reader, sections);
    gfortran_finish_symbols(reader);
    return reader->scope;
}

Scope *gfortran_module_read(Context *context, Program *program, ModuleFile *file, Location at) {
    if (file->being_read) {
        module_file_refuse(context, file, at, "uses a module that uses it in turn");
        return NULL;
    }
    Reader reader = {.context = context,
                     .program = program,
                     .origins = &module_cache(context, program)->origins};
    Sections sections = {0};
    const char *cause = NULL;
    Scope *scope = NULL;
    file->being_read = true;
    if (index_file(&reader, file, &sections, &cause)) {
        find_authorities(&reader, &sections, file, at);
        scope = export_all(&reader, &sections);
    } else if (cause) {
        module_file_refuse(context, file, at, cause);
    }
    file->being_read = false;
    arena_release(&reader.scratch);
    return scope;
}

Scope *gfortran_module_read_alone(Context *context, Program *program, const ModuleFile *file) {
    Map origins = {0};
    Reader reader = {.context = context, .program = program, .origins = &origins};
    Sections sections = {0};
    Scope *scope = index_file(&reader, file, &sections, &(const char *){NULL})
                       ? export_all(&reader, &sections)
                       : NULL;
    arena_release(&reader.scratch);
    return scope;
}
