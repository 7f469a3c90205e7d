// Reads a format one item at a time, for the compiler and for the runtime, which gives a width to
// each data edit descriptor that has none, such as that of `(i)`.
#pragma once

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// How a statement uses its format. Without CUF_FORMAT_ITEMS_IN_ORDER its list of items says only
// which types and kinds there are. With CUF_FORMAT_ITEMS_UNKNOWN a missing width is an error.
enum { CUF_FORMAT_FOR_INPUT = 1, CUF_FORMAT_ITEMS_IN_ORDER = 2, CUF_FORMAT_ITEMS_UNKNOWN = 4 };

typedef enum FormatItemKind {
    FORMAT_OPEN,
    FORMAT_CLOSE,
    FORMAT_COLON,
    FORMAT_DATA,
    FORMAT_OTHER, // a string, or a control edit descriptor
    FORMAT_END,   // of the text, or of what is understood
} FormatItemKind;

enum { FORMAT_MOST_REPEATS = INT32_MAX };

typedef struct FormatItem {
    FormatItemKind kind;
    const char *begin, *name, *end; // `name` is after any number
    int64_t repeat;
    bool lacks_width;
} FormatItem;

typedef struct FormatReader {
    const char *at, *end;
} FormatReader;

// The next character that is not a blank, in lower case; 0 at the end.
static inline char format_peek(FormatReader *reader) {
    while (reader->at < reader->end && isblank((unsigned char)*reader->at))
        reader->at++;
    return reader->at < reader->end ? (char)tolower((unsigned char)*reader->at) : '\0';
}

static inline bool format_sees(FormatReader *reader, const char *characters) {
    char next = format_peek(reader);
    return next && strchr(characters, next);
}

static inline bool format_accept(FormatReader *reader, const char *characters) {
    bool seen = format_sees(reader, characters);
    reader->at += seen;
    return seen;
}

// -1 if there is none.
static inline int64_t format_take_number(FormatReader *reader) {
    int64_t number = -1;
    while (format_accept(reader, "0123456789")) {
        number = (number < 0 ? 0 : 10 * number) + (reader->at[-1] - '0');
        number = number < FORMAT_MOST_REPEATS ? number : FORMAT_MOST_REPEATS;
    }
    return number;
}

// A doubled delimiter does not close it.
static inline bool format_skip_past(FormatReader *reader, char delimiter, bool may_be_doubled) {
    while (reader->at < reader->end) {
        if (*reader->at++ != delimiter)
            continue;
        if (!may_be_doubled || reader->at == reader->end || *reader->at != delimiter)
            return true;
        reader->at++;
    }
    return false;
}

// What follows a descriptor's letters: `w`, `w.d` or `w.dEe`.
static inline FormatItemKind format_take_field(FormatReader *reader, FormatItem *item) {
    char letter = (char)tolower((unsigned char)*item->name);
    item->lacks_width = letter != 'a' && letter != 'l' && format_sees(reader, ",)/:$'\"");
    format_take_number(reader);
    if (format_accept(reader, ".") && format_take_number(reader) >= 0 && strchr("eg", letter) &&
        format_accept(reader, "e"))
        format_take_number(reader);
    return FORMAT_DATA;
}

static inline FormatItemKind format_take_dt(FormatReader *reader) {
    bool closed = !format_accept(reader, "'\"") || format_skip_past(reader, reader->at[-1], true);
    closed = closed && (!format_accept(reader, "(") || format_skip_past(reader, ')', false));
    return closed ? FORMAT_DATA : FORMAT_END;
}

static inline FormatItemKind format_take_descriptor(FormatReader *reader, FormatItem *item) {
    char first = format_peek(reader);
    reader->at += first != '\0';
    switch (first) {
    case '(': return FORMAT_OPEN;
    case ')': return FORMAT_CLOSE;
    case ':': return FORMAT_COLON;
    case '\'':
    case '"': return format_skip_past(reader, first, true) ? FORMAT_OTHER : FORMAT_END;
    case 'h':
        if (item->name == item->begin || item->repeat > reader->end - reader->at)
            return FORMAT_END;
        reader->at += item->repeat;
        return FORMAT_OTHER;
    case 't':
        format_accept(reader, "lr");
        return format_take_number(reader) < 0 ? FORMAT_END : FORMAT_OTHER;
    case 's': format_accept(reader, "ps"); return FORMAT_OTHER;
    case 'r': return format_accept(reader, "udzncp") ? FORMAT_OTHER : FORMAT_END;
    case 'b': return format_accept(reader, "nz") ? FORMAT_OTHER : format_take_field(reader, item);
    case 'd':
        if (format_accept(reader, "t"))
            return format_take_dt(reader);
        return format_accept(reader, "cp") ? FORMAT_OTHER : format_take_field(reader, item);
    case 'e': format_accept(reader, "nsx"); return format_take_field(reader, item);
    default:
        if (first && strchr("afgiloz", first))
            return format_take_field(reader, item);
        return first && strchr("px/$", first) ? FORMAT_OTHER : FORMAT_END;
    }
}

static inline FormatItem format_next(FormatReader *reader) {
    while (format_accept(reader, ","))
        continue;
    FormatItem item = {.begin = reader->at};
    format_accept(reader, "+-");
    int64_t number = format_accept(reader, "*") ? FORMAT_MOST_REPEATS : format_take_number(reader);
    item.repeat = number < 0 ? 1 : number;
    item.name = reader->at;
    item.kind = format_take_descriptor(reader, &item);
    item.end = reader->at;
    return item;
}

static inline bool format_lacks_width(const char *text, int64_t length) {
    FormatReader reader = {text, text + length};
    for (int depth = 0;;) {
        FormatItem item = format_next(&reader);
        depth += (item.kind == FORMAT_OPEN) - (item.kind == FORMAT_CLOSE);
        if (item.lacks_width || item.kind == FORMAT_END || (item.kind == FORMAT_CLOSE && !depth))
            return item.lacks_width;
    }
}
