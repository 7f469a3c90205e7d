// generate-library TABLE STEM: writes STEM.cuf, STEM_table.c, STEM_table.h and STEM.claims.
#include "rt/libraries/generator/table.h"

#include <stdlib.h>
#include <string.h>

static void add_library(Table *table, const Words *words) {
    fprintf(table->source, "static Library library = {.title = \"%s\", .files = (const char *[]){",
            words->items[1]);
    for (int i = 2; i < words->count; i++)
        fprintf(table->source, "\"%s\", ", words->items[i]);
    fputs("NULL}, .is_standalone = IS_STANDALONE};\n", table->source);
}

static void add_standalone(Table *table, const Words *words) {
    (void)words;
    fputs("#define IS_STANDALONE true\n", table->header);
}

static void add_header(Table *table, const Words *words) {
    fprintf(table->claims, "header;%s\n", words->items[1]);
}

static void add_include(Table *table, const Words *words) {
    fprintf(table->header, "#include \"%s\"\n", words->items[1]);
}

static void set_pointer_mode(Table *table, const Words *words) {
    table->get_mode = words->items[1];
    table->set_mode = words->items[2];
    table->get_stream = words->items[3];
}

static void set_invalid(Table *table, const Words *words) {
    table->invalid = words->items[1];
}

static void start_module(Table *table, const Words *words) {
    (void)table;
    open_module(words->items[1]);
}

static void use_module(Table *table, const Words *words) {
    (void)table;
    add_use(words->items[1]);
}

// `type` is NULL for integers.
static void define_constants(Table *table, const Words *words, const char *type) {
    long value = -1;
    for (int i = type ? 2 : 1; i < words->count; i++) {
        Words sides = split(words->items[i], "=");
        value = sides.count > 1 ? strtol(sides.items[1], NULL, 0) : value + 1;
        add_specification(
            type ? format("type(%s), parameter :: %s = %s(%ld)", type, sides.items[0], type, value)
                 : format("integer(4), parameter :: %s = %ld", sides.items[0], value));
        fprintf(table->header, "enum { %s = %ld };\n", sides.items[0], value);
        fprintf(table->claims, "constant;%s;%ld\n", sides.items[0], value);
    }
}

static void add_constants(Table *table, const Words *words) {
    define_constants(table, words, NULL);
}

static void add_typed(Table *table, const Words *words) {
    define_constants(table, words, words->items[1]);
}

static void define_type(const char *name, const Type *inner, const char *component, bool is_enum) {
    add_type((Type){name, inner ? inner->c : name, format("type(%s)", name),
                    is_enum ? ANY_TYPE : EXACT, NULL});
    if (inner && component)
        add_specification(format("type, bind(C) :: %s\n    %s :: %s\n  end type", name,
                                 inner->fortran, component));
}

static void add_wrapper(Table *table, const Words *words) {
    (void)table;
    define_type(words->items[1], find_type(words->items[2], 0), words->items[3], false);
}

static void add_enum(Table *table, const Words *words) {
    (void)table;
    define_type(words->items[1], find_type("int", 0), words->items[2], true);
}

static void add_struct(Table *table, const Words *words) {
    (void)table;
    define_type(words->items[1], NULL, NULL, false);
}

static const struct {
    const char *keyword;
    int least_words;
    void (*apply)(Table *table, const Words *words);
} directives[] = {
    {"library", 3, add_library}, {"standalone", 1, add_standalone},
    {"header", 2, add_header},   {"include", 2, add_include},
    {"module", 2, start_module}, {"pointer_mode", 4, set_pointer_mode},
    {"use", 2, use_module},      {"constants", 2, add_constants},
    {"type", 3, add_wrapper},    {"enum", 2, add_enum},
    {"struct", 2, add_struct},   {"typed", 3, add_typed},
    {"invalid", 2, set_invalid},
};

// `lines` are one that starts in the first column, and the indented ones after it.
static void add_entry(Table *table, const Words *lines) {
    if (*lines->items[0] == '|') {
        add_specification(lines->items[0] + 1);
        return;
    }
    for (size_t i = 0; i < sizeof directives / sizeof *directives; i++) {
        if (strcmp(split(lines->items[0], " ").items[0], directives[i].keyword) != 0)
            continue;
        const char *whole = "";
        for (int j = 0; j < lines->count; j++)
            whole = format("%s %s", whole, lines->items[j]);
        Words words = split(whole, " ");
        if (words.count < directives[i].least_words)
            fail("'%s' needs more words", directives[i].keyword);
        directives[i].apply(table, &words);
        return;
    }
    add_rows(table, lines);
}

static bool has_open_parenthesis(const char *text) {
    int depth = 0;
    for (; *text; text++)
        depth += (*text == '(') - (*text == ')');
    return depth > 0;
}

static FILE *open_file(const char *path, const char *mode) {
    FILE *file = fopen(path, mode);
    if (!file)
        fail("cannot open '%s'", path);
    return file;
}

static void read_table(Table *table, const char *path) {
    FILE *file = open_file(path, "r");
    Words lines = {0};
    char *line = NULL;
    size_t size = 0;
    for (int number = 1; getline(&line, &size, file) >= 0; number++) {
        line[strcspn(line, "\n")] = '\0';
        const char *start = line + strspn(line, " ");
        if (!*start || *start == '#')
            continue;
        if (lines.count && start > line && has_open_parenthesis(lines.items[lines.count - 1])) {
            lines.items[lines.count - 1] = format("%s %s", lines.items[lines.count - 1], start);
            continue;
        }
        if (start == line) {
            if (lines.count)
                add_entry(table, &lines);
            lines.count = 0;
            set_place(path, number);
        }
        if (lines.count == MOST_WORDS)
            fail("the entry has too many lines");
        lines.items[lines.count++] = format("%s", start);
    }
    if (lines.count)
        add_entry(table, &lines);
    free(line);
    fclose(file);
}

int main(int count, char **words) {
    if (count != 3)
        fail("usage: generate-library TABLE STEM");
    const char *stem = words[2];
    Table table = {.source = open_file(format("%s_table.c", stem), "w"),
                   .header = open_file(format("%s_table.h", stem), "w"),
                   .claims = open_file(format("%s.claims", stem), "w")};
    FILE *fortran = open_file(format("%s.cuf", stem), "w");
    fputs("#pragma once\n#include \"rt/libraries/library.h\"\n", table.header);
    fprintf(table.source,
            "#include \"%s_table.h\"\n#ifndef IS_STANDALONE\n#define IS_STANDALONE false\n#endif\n",
            basename(stem));
    read_table(&table, words[1]);
    write_modules(fortran);
    if (fclose(fortran) | fclose(table.source) | fclose(table.header) | fclose(table.claims))
        fail("cannot write '%s'", stem);
    return EXIT_SUCCESS;
}
