// Encodes and decodes an appendix. Decoding takes one pass and trusts no count or length.
#include "frontend/modules/appendix.h"

#include "frontend/modules/modules.h"

#include <inttypes.h>
#include <string.h>

// The opening line and the trailer keep their form in every version.
#define OPENING "\ncuf-llvm appendix "
#define CLOSING "cuf-llvm end "

enum {
    FIRST_VERSION = 1,
    VERSION_WITH_KINDS = 2, // written only when needed, so that older compilers read the others
    VERSION_WITH_TAKEN = 3, // likewise
    HEX_DIGITS = 16,
    TRAILER_BYTES = (int)sizeof CLOSING - 1 + (2 * (HEX_DIGITS + 1)),
    LARGEST_NUMBER = 999999999, // two of them add up without overflow
};

// In the "extra flags" of the gzip header.
enum { MARK_AT = 8, MARK = 'c' };

static const char *const record_of_text[] = {
    [TEXT_STATEMENT] = "s ",
    [TEXT_CUF_DIRECTIVE] = "cuf ",
    [TEXT_COMPILER_DIRECTIVE] = "dir ",
    [TEXT_HOST_DIRECTIVE] = "host ",
};

static void put_string(Buffer *out, const char *text, size_t length) {
    buffer_format(out, "%zu ", length);
    buffer_add(out, text, length);
    buffer_add_char(out, '\n');
}

// Files count from 1, in the order of their records; 0 is none.
static int file_number(Buffer *out, Map *numbers, const SourceFile *file) {
    if (!file)
        return 0;
    int *number = map_get(numbers, file);
    if (!number) {
        number = ARENA_NEW(out->arena, int);
        map_put(out->arena, numbers, file, number);
        *number = numbers->entries.count;
        buffer_add_text(out, "file ");
        put_string(out, file->path, strlen(file->path));
    }
    return *number;
}

static void put_text(Buffer *out, Map *numbers, const StatementText *text) {
    VEC_EACH (run, text->origins)
        file_number(out, numbers, run->location.file);
    buffer_format(out, "%s%d %d ", record_of_text[text->kind], text->label, text->origins.count);
    VEC_EACH (run, text->origins)
        buffer_format(out, "%d %d %d %d %d ", run->offset,
                      file_number(out, numbers, run->location.file), run->location.line,
                      run->location.column, run->expanded);
    put_string(out, text->text, (size_t)text->length);
}

Buffer appendix_encode(Context *context, Appendix *appendix) {
    Buffer out = {.arena = &context->arena};
    DefaultKinds kinds = appendix->default_kinds;
    bool has_kinds = kinds.wide_integer || kinds.wide_real || kinds.wide_double;
    bool has_taken = appendix->taken && *appendix->taken;
    buffer_format(&out, OPENING "%d\n",
                  has_taken   ? VERSION_WITH_TAKEN
                  : has_kinds ? VERSION_WITH_KINDS
                              : FIRST_VERSION);
    if (has_kinds)
        buffer_format(&out, "kinds %d %d %d\n", kinds.wide_integer, kinds.wide_real,
                      kinds.wide_double);
    VEC_EACH (used, appendix->dependencies) {
        buffer_format(&out, "%s %016" PRIx64 " ", used->has_appendix ? "use" : "plain",
                      used->checksum);
        put_string(&out, used->name, strlen(used->name));
    }
    if (has_taken) {
        buffer_add_text(&out, "taken ");
        put_string(&out, appendix->taken, strlen(appendix->taken));
    }
    Map numbers = {0};
    VEC_EACH (text, appendix->texts)
        put_text(&out, &numbers, *text);
    appendix->checksum = hash_bytes(out.data, out.length);
    buffer_format(&out, CLOSING "%016zx %016" PRIx64 "\n", out.length, appendix->checksum);
    return out;
}

typedef struct Decoder {
    Context *context;
    const char *at, *end;
    bool failed;
    VEC(const SourceFile *) files;
} Decoder;

static bool accept(Decoder *decoder, const char *word) {
    size_t length = strlen(word);
    if ((size_t)(decoder->end - decoder->at) < length || memcmp(decoder->at, word, length) != 0)
        return false;
    decoder->at += length;
    return true;
}

static void take_separator(Decoder *decoder) {
    if (!accept(decoder, " ") && !accept(decoder, "\n"))
        decoder->failed = true;
}

static uint64_t take_digits(Decoder *decoder, unsigned base) {
    static const char digits[] = "0123456789abcdef";
    uint64_t value = 0;
    int count = 0;
    for (; count < HEX_DIGITS && decoder->at < decoder->end; count++, decoder->at++) {
        const char *digit = memchr(digits, *decoder->at, base);
        if (!digit)
            break;
        value = (value * base) + (uint64_t)(digit - digits);
    }
    decoder->failed |= !count;
    take_separator(decoder);
    return value;
}

static int take_number(Decoder *decoder, int largest) {
    uint64_t value = take_digits(decoder, 10);
    decoder->failed |= value > (uint64_t)largest;
    return decoder->failed ? 0 : (int)value;
}

static const char *take_string(Decoder *decoder, int *length) {
    *length = take_number(decoder, LARGEST_NUMBER);
    if (*length > decoder->end - decoder->at) {
        decoder->failed = true;
        *length = 0;
    }
    const char *text = arena_copy(&decoder->context->arena, decoder->at, (size_t)*length);
    decoder->at += *length;
    take_separator(decoder);
    return text;
}

static Dependency take_dependency(Decoder *decoder, bool has_appendix) {
    uint64_t checksum = take_digits(decoder, 16);
    int length;
    const char *name = take_string(decoder, &length);
    decoder->failed |= strchr(name, '/') != NULL;
    return (Dependency){context_name(decoder->context, name), checksum, has_appendix};
}

static OriginRun take_origin(Decoder *decoder) {
    OriginRun run = {.offset = take_number(decoder, LARGEST_NUMBER)};
    int file = take_number(decoder, decoder->files.count);
    run.location.file = file ? decoder->files.items[file - 1] : NULL;
    run.location.line = take_number(decoder, LARGEST_NUMBER);
    run.location.column = take_number(decoder, LARGEST_NUMBER);
    run.expanded = take_number(decoder, 1);
    return run;
}

static StatementText *take_text(Decoder *decoder) {
    Arena *arena = &decoder->context->arena;
    StatementText *text = ARENA_NEW(arena, StatementText);
    int kind = 0;
    while (kind < COUNT_OF(record_of_text) && !accept(decoder, record_of_text[kind]))
        kind++;
    decoder->failed |= kind == COUNT_OF(record_of_text);
    text->kind = (TextKind)kind;
    text->label = take_number(decoder, LARGEST_NUMBER);
    for (int runs = take_number(decoder, LARGEST_NUMBER); runs && !decoder->failed; runs--)
        VEC_PUSH(arena, &text->origins, take_origin(decoder));
    decoder->failed |= !text->origins.count || text->origins.items[0].offset != 0;
    text->text = take_string(decoder, &text->length);
    return text;
}

static void take_kinds(Decoder *decoder, DefaultKinds *kinds) {
    kinds->wide_integer = take_number(decoder, 1);
    kinds->wide_real = take_number(decoder, 1);
    kinds->wide_double = take_number(decoder, 1);
}

static SourceFile *imported_file(Arena *arena, const char *path) {
    SourceFile *file = source_from_text(arena, path, NULL, 0);
    file->is_imported = true;
    return file;
}

static void take_record(Decoder *decoder, Appendix *appendix) {
    Arena *arena = &decoder->context->arena;
    int length;
    if (accept(decoder, "use "))
        VEC_PUSH(arena, &appendix->dependencies, take_dependency(decoder, true));
    else if (accept(decoder, "plain "))
        VEC_PUSH(arena, &appendix->dependencies, take_dependency(decoder, false));
    else if (accept(decoder, "kinds "))
        take_kinds(decoder, &appendix->default_kinds);
    else if (accept(decoder, "taken "))
        appendix->taken = take_string(decoder, &length);
    else if (accept(decoder, "file "))
        VEC_PUSH(arena, &decoder->files, imported_file(arena, take_string(decoder, &length)));
    else
        VEC_PUSH(arena, &appendix->texts, take_text(decoder));
}

static AppendixState read_trailer(const char *bytes, size_t length, size_t *start,
                                  uint64_t *checksum) {
    if (length < TRAILER_BYTES)
        return APPENDIX_ABSENT;
    size_t before = length - TRAILER_BYTES;
    Decoder decoder = {.at = bytes + before, .end = bytes + length};
    if (!accept(&decoder, CLOSING))
        return APPENDIX_ABSENT;
    uint64_t size = take_digits(&decoder, 16);
    *checksum = take_digits(&decoder, 16);
    if (decoder.failed || size > before || !appendix_opens(bytes + before - size, size))
        return APPENDIX_CORRUPT;
    *start = before - size;
    return APPENDIX_SOUND;
}

bool appendix_opens(const char *bytes, size_t length) {
    return length && !memcmp(bytes, OPENING, length < strlen(OPENING) ? length : strlen(OPENING));
}

void module_attach_appendix(Buffer *file, Buffer appendix) {
    if (file->length >= MODULE_HEADER_BYTES)
        file->data[MARK_AT] = MARK;
    buffer_add(file, appendix.data, appendix.length);
}

static bool had_appendix(const char *bytes, size_t length) {
    return (length > MARK_AT && memcmp(bytes, "\x1f\x8b", 2) == 0 && bytes[MARK_AT] == MARK) ||
           memmem(bytes, length, OPENING, strlen(OPENING));
}

size_t module_appendix_start(const char *bytes, size_t length) {
    size_t start = length;
    uint64_t checksum;
    read_trailer(bytes, length, &start, &checksum);
    return start;
}

AppendixState appendix_decode(Context *context, const char *bytes, size_t length,
                              Appendix *appendix) {
    size_t start = 0;
    AppendixState state = read_trailer(bytes, length, &start, &appendix->checksum);
    if (state == APPENDIX_ABSENT && (length < 2 || had_appendix(bytes, length)))
        return APPENDIX_TRUNCATED;
    if (state != APPENDIX_SOUND)
        return state;

    Decoder decoder = {
        .context = context, .at = bytes + start, .end = bytes + length - TRAILER_BYTES};
    uint64_t checksum = hash_bytes(decoder.at, (size_t)(decoder.end - decoder.at));
    if (!accept(&decoder, OPENING))
        return APPENDIX_CORRUPT;
    int version = take_number(&decoder, LARGEST_NUMBER);
    if (version > VERSION_WITH_TAKEN)
        return APPENDIX_NEWER;
    decoder.failed |= version < FIRST_VERSION || checksum != appendix->checksum;
    while (decoder.at < decoder.end && !decoder.failed)
        take_record(&decoder, appendix);
    return decoder.failed ? APPENDIX_CORRUPT : APPENDIX_SOUND;
}
