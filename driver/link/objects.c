#include "driver/link/objects.h"

#include "codegen/externals/c_routines.h"
#include "driver/command/files.h"
#include "driver/command/report.h"
#include "driver/link/archives.h"
#include "driver/link/interfaces.h"
#include "driver/link/object_file.h"
#include "driver/link/symbols.h"
#include "frontend/modules/modules.h"
#include "rt/include/cufrt_abi.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OPENING "cuf-llvm object " // its line keeps its form in every version

// The digits of a note's checksum and fingerprint, each with the blank after it.
enum { NOTES_VERSION = 3, CHECKSUM_BYTES = 17, FINGERPRINT_BYTES = 9 };

Buffer object_notes(Context *context, const Program *program, const char *source) {
    Buffer notes = {.arena = &context->arena};
    buffer_format(&notes, OPENING "%d %d %.*s\n", NOTES_VERSION, CUF_ABI_VERSION,
                  (int)strcspn(source, "\n"), source);
    if (program)
        module_object_notes(context, program, &notes);
    return notes;
}

static char *read_notes(Arena *arena, const char *path) {
    ObjectFile file = object_file_open(path);
    SectionBytes section = object_file_section(file, OBJECT_NOTES_SECTION);
    char *notes = section.bytes ? arena_copy(arena, section.bytes, section.size) : NULL;
    object_file_close(file);
    return notes;
}

typedef struct Note {
    const char *source;
    const char *checksum, *fingerprint; // not terminated
    Name entity;                        // "module:name file"
    struct Note *next;                  // another definition of the same
} Note;

typedef struct Notes {
    Arena *arena;
    NameTable names;
    Interfaces *interfaces;
    const char *source; // of the object whose lines these are
    VEC(Note *) uses;
    Map definitions;
} Notes;

static bool read_opening(Notes *notes, const char *fields) {
    char *rest;
    unsigned long version = strtoul(fields, &rest, 10);
    unsigned long abi = strtoul(rest, &rest, 10);
    notes->source = rest + (*rest == ' ');
    return (version <= NOTES_VERSION && abi <= CUF_ABI_VERSION) ||
           report_error("the object of '%s' is from a newer cuf-llvm: its format is %lu and its "
                        "runtime's ABI %lu, but ours are %d and %d; compile it again",
                        notes->source, version, abi, NOTES_VERSION, CUF_ABI_VERSION);
}

static bool read_line(Notes *notes, char *line) {
    if (text_after(line, OPENING))
        return read_opening(notes, text_after(line, OPENING));
    if (interfaces_read_line(notes->interfaces, line) || text_after(line, "describes "))
        return true; // the latter is of version 2
    const char *use = text_after(line, "uses ");
    const char *fields = use ?: text_after(line, "defines ");
    if (!fields || strlen(fields) <= CHECKSUM_BYTES + FINGERPRINT_BYTES || !strchr(fields, ':'))
        return report_error("the object of '%s' is corrupt; compile it again", notes->source);
    const char *entity = fields + CHECKSUM_BYTES + FINGERPRINT_BYTES;
    Note *note = ARENA_NEW(notes->arena, Note);
    *note = (Note){notes->source, fields, fields + CHECKSUM_BYTES,
                   names_intern(notes->arena, &notes->names, entity, strlen(entity)), NULL};
    if (use) {
        VEC_PUSH(notes->arena, &notes->uses, note);
    } else {
        note->next = map_get(&notes->definitions, note->entity);
        map_put(notes->arena, &notes->definitions, note->entity, note);
    }
    return true;
}

static bool agrees(const Note *use, const Note *definition) {
    return !memcmp(use->checksum, definition->checksum, CHECKSUM_BYTES) ||
           !memcmp(use->fingerprint, definition->fingerprint, FINGERPRINT_BYTES) ||
           !strtoul(definition->fingerprint, NULL, 16) ||
           (definition->next && agrees(use, definition->next));
}

// Either object may be the older.
static void report_stale(const Note *use, const Note *definition) {
    int module_length = (int)strcspn(use->entity, ":");
    const char *name = use->entity + module_length + (use->entity[module_length] == ':');
    report_error("the object of '%s' is stale: it was compiled with another '%.*s' of module "
                 "'%.*s' than the object of '%s' has; compile both again",
                 use->source, (int)strcspn(name, "( "), name, module_length, use->entity,
                 definition->source);
}

// Also adds the file's notes of procedures and calls to `interfaces`.
static bool check_modules(Arena *arena, const char *path, Interfaces *interfaces) {
    Notes notes = {.arena = arena, .interfaces = interfaces, .source = "?"};
    for (char *rest = read_notes(arena, path); rest && *rest;)
        if (!read_line(&notes, strsep(&rest, "\n")))
            return false;
    const char *reported = NULL;
    VEC_EACH (use, notes.uses) {
        const Note *definition = map_get(&notes.definitions, (*use)->entity);
        if (definition && !agrees(*use, definition) && (*use)->source != reported) {
            report_stale(*use, definition);
            reported = (*use)->source;
        }
    }
    return !reported;
}

// The shared libraries or the archives that the command names by a path, or by -l in a folder of
// -L.
static StringList named_libraries(Arena *arena, StringList inputs, bool are_shared) {
    StringList found[2] = {0};
    VEC_EACH (input, inputs) {
        const char *name = text_after(*input, "-l");
        bool is_archive = strcmp(path_suffix(*input), ".a") == 0;
        if (**input != '-' && (is_archive || strstr(path_name(*input), ".so")))
            VEC_PUSH(arena, &found[!is_archive], *input);
        for (int i = 0; name && i < inputs.count; i++) {
            const char *folder = text_after(inputs.items[i], "-L");
            if (!folder)
                continue;
            const char *stem = arena_format(arena, "%s/lib%s", folder, name);
            bool is_shared = access(arena_format(arena, "%s.so", stem), F_OK) == 0;
            const char *path = arena_format(arena, "%s.%s", stem, is_shared ? "so" : "a");
            if (access(path, F_OK) == 0) {
                VEC_PUSH(arena, &found[is_shared], path);
                break;
            }
        }
    }
    return found[are_shared];
}

// Objects of the first version have no markers to say that their BIND(C) procedures are Fortran.
static StringList flags_for_unmarked(Arena *arena, StringList inputs) {
    StringList flags = {0}, newer = {0};
    NameTable names = {0};
    Map unmarked = {0};
    VEC_EACH (input, inputs) {
        const char *notes = name_is(path_suffix(*input), ".o") ? read_notes(arena, *input) : NULL;
        bool is_old = notes && text_after(notes, OPENING "1 ");
        StringList defined = is_old ? read_symbols(arena, *input).defined : (StringList){0};
        VEC_EACH (symbol, defined)
            map_put(arena, &unmarked, names_intern(arena, &names, *symbol, strlen(*symbol)), input);
        if (notes && !is_old)
            VEC_PUSH(arena, &newer, *input);
    }
    for (int i = 0; unmarked.entries.count && i < newer.count; i++) {
        StringList undefined = read_symbols(arena, newer.items[i]).undefined;
        VEC_EACH (symbol, undefined) {
            const char *label = text_after(*symbol, C_ROUTINES_MARKER_PREFIX);
            if (label && map_get(&unmarked, names_intern(arena, &names, label, strlen(label))))
                VEC_PUSH(arena, &flags,
                         arena_format(arena, "--for-linker=--defsym=%s=\"%s\"", *symbol, label));
        }
    }
    return flags;
}

// Nothing says what gfortran's own object does with the data of a module, which may be a device's.
static bool has_foreign_user_of_modules(Arena *arena, StringList inputs) {
    VEC_EACH (input, inputs) {
        if (!name_is(path_suffix(*input), ".o") || read_notes(arena, *input))
            continue;
        StringList undefined = read_symbols(arena, *input).undefined;
        VEC_EACH (symbol, undefined)
            if (strstr(*symbol, "_MOD_"))
                return true;
    }
    return false;
}

void objects_want_own_routines(Arena *arena, StringList *inputs) {
    if (has_foreign_user_of_modules(arena, *inputs))
        VEC_PUSH(arena, inputs, "--for-linker=--defsym=" CUF_SHARING_MARKER "=1");
    StringList markers = flags_for_unmarked(arena, *inputs);
    VEC_EACH (flag, markers)
        VEC_PUSH(arena, inputs, *flag);
    StringList archives = named_libraries(arena, *inputs, false);
    StringList flags = archives_flags_for_own_routines(arena, archives, *inputs);
    VEC_EACH (flag, flags)
        VEC_PUSH(arena, inputs, *flag);
}

bool objects_check_linked(Arena *arena, StringList inputs, const char *linked, bool warns) {
    Interfaces interfaces = {.arena = arena};
    if (!check_modules(arena, linked, &interfaces))
        return false;
    StringList libraries = named_libraries(arena, inputs, true);
    VEC_EACH (library, libraries)
        for (char *rest = read_notes(arena, *library); rest && *rest;)
            interfaces_read_line(&interfaces, strsep(&rest, "\n"));
    return interfaces_check(&interfaces, warns);
}

// The table of sections is last in an object.
static bool is_truncated(const Buffer *object) {
    if (object->length &&
        memcmp(object->data, ELFMAG, object->length < SELFMAG ? object->length : SELFMAG) != 0)
        return false;
    Elf64_Ehdr header;
    if (object->length < sizeof header)
        return true;
    memcpy(&header, object->data, sizeof header);
    return header.e_ident[EI_CLASS] == ELFCLASS64 &&
           header.e_shoff + ((size_t)header.e_shnum * header.e_shentsize) > object->length;
}

void objects_explain_failure(Arena *arena, StringList inputs) {
    Buffer object = {.arena = arena};
    Interfaces interfaces = {.arena = arena};
    StringList defined = {0};
    VEC_EACH (input, inputs) {
        object.length = 0;
        if (strcmp(path_suffix(*input), ".o") != 0 || !file_read(*input, &object))
            continue;
        if (is_truncated(&object)) {
            report_error("the object '%s' is truncated; compile its source again", *input);
            continue;
        }
        check_modules(arena, *input, &interfaces);
        StringList own = read_symbols(arena, *input).defined;
        VEC_EACH (symbol, own)
            VEC_PUSH(arena, &defined, *symbol);
    }
    interfaces_explain_failure(&interfaces, defined);
}
