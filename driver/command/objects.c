#include "driver/command/objects.h"

#include "driver/command/files.h"
#include "driver/command/object_file.h"
#include "driver/command/report.h"
#include "driver/command/symbols.h"
#include "frontend/modules/modules.h"
#include "rt/include/cufrt_abi.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

#define OPENING "cuf-llvm object " // its line keeps its form in every version

// The digits of a note's checksum and fingerprint, each with the blank after it.
enum { NOTES_VERSION = 2, CHECKSUM_BYTES = 17, FINGERPRINT_BYTES = 9 };

Buffer object_notes(Context *context, const Program *program, const char *source) {
    Buffer notes = {.arena = &context->arena};
    buffer_format(&notes, OPENING "%d %d %.*s\n", NOTES_VERSION, CUF_ABI_VERSION,
                  (int)strcspn(source, "\n"), source);
    module_object_notes(context, program, &notes);
    return notes;
}

static char *read_notes(Arena *arena, const char *path) {
    char *notes = NULL;
    ObjectFile file = object_file_open(path);
    LLVMBinaryRef binary = file.binary;
    LLVMSectionIteratorRef section = binary ? LLVMObjectFileCopySectionIterator(binary) : NULL;
    for (; section && !LLVMObjectFileIsSectionIteratorAtEnd(binary, section);
         LLVMMoveToNextSection(section))
        if (name_is(LLVMGetSectionName(section), OBJECT_NOTES_SECTION))
            notes = arena_copy(arena, LLVMGetSectionContents(section), LLVMGetSectionSize(section));
    LLVMDisposeSectionIterator(section);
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
    const char *linked;
    StringList symbols; // that it defines; read when they are first needed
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

// See codegen_note_unadapted_calls.
static bool check_described(Notes *notes, const char *fields) {
    if (!notes->symbols.count)
        notes->symbols = read_symbols(notes->arena, notes->linked).defined;
    size_t length = strcspn(fields, " ");
    VEC_EACH (symbol, notes->symbols)
        if (strncmp(*symbol, fields, length) == 0 && !(*symbol)[length])
            return report_error("'%s' passes the shape of argument%s, which the procedure does not "
                                "take; make the interface agree with it",
                                notes->source, fields + length);
    return true;
}

static bool read_line(Notes *notes, const char *line) {
    if (text_after(line, OPENING))
        return read_opening(notes, text_after(line, OPENING));
    if (text_after(line, "describes "))
        return check_described(notes, text_after(line, "describes "));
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

bool objects_check_linked(Arena *arena, const char *linked) {
    Notes notes = {.arena = arena, .linked = linked, .source = "?"};
    for (char *rest = read_notes(arena, linked); rest && *rest;)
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
    VEC_EACH (input, inputs) {
        object.length = 0;
        if (strcmp(path_suffix(*input), ".o") != 0 || !file_read(*input, &object))
            continue;
        if (is_truncated(&object))
            report_error("the object '%s' is truncated; compile its source again", *input);
        else
            objects_check_linked(arena, *input);
    }
}
