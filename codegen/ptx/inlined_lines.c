// Adds to each .loc the calls through which its line was inlined, which LLVM 22 leaves out. Without
// DWARF, that is all that tells NVIDIA's tools a device procedure's name and its callers.
//
// Before the PTX is written, each inlined location's line becomes a number in a table. Afterwards
// the directives that have such numbers are replaced.
#include "codegen/ptx/ptx_parts.h"
#include "codegen/target/debug_units.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_MARK = 1 << 30 };

static const char loc_start[] = "\t.loc\t", file_start[] = "\t.file\t";

void ptx_mark_inlined_lines(const Ir *ir, LocationList *marked) {
    if (!debug_units_have_lines_alone(ir))
        return;
    Arena *arena = &ir->context->arena;
    Map marks = {0};
    EACH_FUNCTION(function, ir->module)
    for (LLVMValueRef at = target_first_instruction(function); at;
         at = target_next_instruction(at)) {
        LLVMMetadataRef location = LLVMInstructionGetDebugLoc(at);
        if (!location || !LLVMDILocationGetLine(location) || !LLVMDILocationGetInlinedAt(location))
            continue;
        LLVMMetadataRef mark = map_get(&marks, location);
        if (!mark) {
            mark = LLVMDIBuilderCreateDebugLocation(ir->llvm, FIRST_MARK + marked->count, 0,
                                                    LLVMDILocationGetScope(location),
                                                    LLVMDILocationGetInlinedAt(location));
            map_put(arena, &marks, location, mark);
            VEC_PUSH(arena, marked, location);
        }
        LLVMInstructionSetDebugLoc(at, mark);
    }
}

typedef struct Writer {
    const Ir *ir;
    Arena *arena;
    Buffer *out;
    StringList files; // quoted; a file's number is one more than its index
    int files_declared;
    StringList names;       // of inlined procedures
    LLVMMetadataRef caller; // of the last location written
} Writer;

static int index_in(Arena *arena, StringList *list, const char *text) {
    for (int i = 0; i < list->count; i++)
        if (strcmp(list->items[i], text) == 0)
            return i;
    VEC_PUSH(arena, list, text);
    return list->count - 1;
}

static void add_escaped(Buffer *out, const char *text, unsigned length) {
    for (unsigned i = 0; i < length; i++) {
        unsigned char c = (unsigned char)text[i];
        buffer_format(out, c == '\\' ? "\\%c" : c < ' ' || c > '~' ? "\\%03o" : "%c", c);
    }
}

// "file line column"
static const char *position(Writer *writer, LLVMMetadataRef location) {
    LLVMMetadataRef file = LLVMDIScopeGetFile(LLVMDILocationGetScope(location));
    Buffer path = {.arena = writer->arena};
    unsigned length;
    const char *part = LLVMDIFileGetDirectory(file, &length);
    buffer_add_char(&path, '"');
    add_escaped(&path, part, length);
    if (length && part[length - 1] != '/')
        buffer_add_char(&path, '/');
    part = LLVMDIFileGetFilename(file, &length);
    add_escaped(&path, part, length);
    buffer_add_char(&path, '"');
    return arena_format(writer->arena, "%d %u %u",
                        1 + index_in(writer->arena, &writer->files, buffer_text(&path)),
                        LLVMDILocationGetLine(location), LLVMDILocationGetColumn(location));
}

static void write_location(Writer *writer, LLVMMetadataRef location) {
    LLVMMetadataRef caller = debug_units_caller(location);
    if (caller && caller != writer->caller) // it must have been named just before
        write_location(writer, caller);
    buffer_format(writer->out, "%s%s", loc_start, position(writer, location));
    if (caller)
        buffer_format(writer->out, ", function_name $L__inlined%d, inlined_at %s",
                      index_in(writer->arena, &writer->names,
                               debug_units_procedure_name(writer->ir, location)),
                      position(writer, caller));
    buffer_add_char(writer->out, '\n');
    writer->caller = caller;
}

static void write_tables(const Writer *writer) {
    for (int i = writer->files_declared; i < writer->files.count; i++)
        buffer_format(writer->out, "%s%d %s\n", file_start, i + 1, writer->files.items[i]);
    if (!writer->names.count)
        return;
    buffer_add_text(writer->out, "\t.section\t.debug_str\n\t{\n");
    for (int i = 0; i < writer->names.count; i++) {
        buffer_format(writer->out, "$L__inlined%d:\n.b8 ", i);
        for (const char *c = writer->names.items[i]; *c; c++)
            buffer_format(writer->out, "%d,", *c);
        buffer_add_text(writer->out, "0\n");
    }
    buffer_add_text(writer->out, "\t}\n");
}

void ptx_write_inlined_lines(const Ir *ir, LocationList marked, const char *ptx, Buffer *out) {
    Writer writer = {.ir = ir, .arena = &ir->context->arena, .out = out};
    for (const char *at = ptx; (at = strstr(at, file_start)); at++) { // they are in order
        const char *path = at + strcspn(at, "\"");
        VEC_PUSH(writer.arena, &writer.files, arena_copy(writer.arena, path, strcspn(path, "\n")));
    }
    writer.files_declared = writer.files.count;
    while (*ptx) {
        size_t length = strcspn(ptx, "\n");
        length += ptx[length] != '\0';
        long line = 0;
        if (strncmp(ptx, loc_start, strlen(loc_start)) == 0) {
            line = strtol(ptx + strcspn(ptx, " "), NULL, 10);
            writer.caller = line < FIRST_MARK ? NULL : writer.caller;
        }
        if (line >= FIRST_MARK)
            write_location(&writer, marked.items[line - FIRST_MARK]);
        else
            buffer_add(out, ptx, length);
        ptx += length;
    }
    write_tables(&writer);
}
