// Strings and messages.
#include "rt/libraries/generator/table.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static const char *place = "";

void set_place(const char *file, int line) {
    place = format("%s:%d: ", file, line);
}

void fail(const char *pattern, ...) {
    va_list values;
    va_start(values, pattern);
    fprintf(stderr, "%serror: ", place);
    vfprintf(stderr, pattern, values);
    va_end(values);
    fputc('\n', stderr);
    exit(EXIT_FAILURE);
}

char *format(const char *pattern, ...) {
    va_list values;
    va_start(values, pattern);
    char *text;
    int length = vasprintf(&text, pattern, values);
    va_end(values);
    if (length < 0)
        fail("out of memory");
    return text;
}

Words split(const char *text, const char *separators) {
    Words words = {0};
    while (*(text += strspn(text, separators))) {
        if (words.count == MOST_WORDS)
            fail("the line is too long");
        int length = (int)strcspn(text, separators);
        words.items[words.count++] = format("%.*s", length, text);
        text += length;
    }
    return words;
}

char *replace(const char *text, const char *old, const char *new) {
    char *done = "";
    for (const char *at; (at = strstr(text, old)); text = at + strlen(old))
        done = format("%s%.*s%s", done, (int)(at - text), text, new);
    return format("%s%s", done, text);
}

// Braces that hold no bar are C's.
char *in_precision(const char *text, char letter) {
    static const char letters[] = "SDCZ";
    if (!strchr(letters, letter))
        fail("'%c' is no precision", letter);
    int precision = (int)(strchr(letters, letter) - letters);
    text = replace(text, "{TYPE}", "CUDA_{R_32F|R_64F|C_32F|C_64F}");
    text = replace(text, "{S}", format("%c", letter));
    text = replace(text, "{s}", format("%c", tolower(letter)));
    char *done = "";
    for (const char *open; (open = strchr(text, '{'));) {
        const char *close = open + 1 + strcspn(open + 1, "{}");
        const char *starts[5] = {open + 1};
        int count = 1;
        for (const char *at = open; at < close && count < 4; at++)
            if (*at == '|')
                starts[count++] = at + 1;
        starts[count] = close + 1;
        if (*close != '}' || count % 2) {
            done = format("%s%.*s", done, (int)(open + 1 - text), text);
            text = open + 1;
            continue;
        }
        int chosen = count == 2 ? precision / 2 : precision;
        done = format("%s%.*s%.*s", done, (int)(open - text), text,
                      (int)(starts[chosen + 1] - 1 - starts[chosen]), starts[chosen]);
        text = close + 1;
    }
    return format("%s%s", done, text);
}
