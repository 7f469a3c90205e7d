// Reads a row and the lines that add to it.
#include "rt/libraries/generator/table.h"

#include <string.h>

bool takes_device_data(const Row *row) {
    EACH_ARGUMENT (argument, row)
        if (argument->passing >= DEVICE)
            return true;
    return false;
}

static Argument read_argument(const char *text, char precision) {
    static const char *const places[] = {
        [DEVICE] = "device", [EITHER] = "either", [SCALAR] = "scalar", [RESULT] = "result"};
    Words words = split(text, " *[]");
    if (!words.count)
        fail("an argument has no name");
    Argument argument = {.name = words.items[words.count - 1],
                         .passing = strpbrk(text, "*[") ? HOST : BY_VALUE,
                         .is_array = strchr(text, '[')};
    int at = 0;
    for (Passing place = DEVICE; place <= RESULT; place++)
        if (words.count > 1 && strcmp(words.items[0], places[place]) == 0) {
            argument.passing = place;
            at = 1;
        }
    if (words.count > at + 2)
        fail("cannot read the argument '%s'", text);
    argument.type = find_type(at + 1 < words.count ? words.items[at] : "int", precision);
    return argument;
}

static void read_heading(Row *row, const char *text, char precision) {
    Words parts = split(text, "(),");
    Words start = split(parts.items[0], " ");
    if (!strchr(text, '(') || start.count > 2 || parts.count > MOST_ARGUMENTS)
        fail("cannot read '%s'", text);
    row->name = start.items[start.count - 1];
    row->result = find_type(start.count == 2 ? start.items[0] : "int", precision);
    for (int i = 1; i < parts.count; i++)
        row->arguments[row->count++] = read_argument(parts.items[i], precision);
}

static void read_addition(Row *row, const char *line) {
    const char *keyword = split(line, " ").items[0];
    const char *rest = strstr(line, keyword) + strlen(keyword);
    rest += strspn(rest, " ");
    if (strcmp(keyword, "names") == 0)
        row->names = split(rest, " ");
    else if (strcmp(keyword, "blas") == 0)
        row->blas = split(rest, " ");
    else if (strcmp(keyword, "cpu") == 0)
        row->cpu = rest;
    else if (strcmp(keyword, "body") == 0)
        row->body = rest;
    else if (strcmp(keyword, "requires") == 0)
        row->condition = rest;
    else if (strcmp(keyword, "letters") == 0)
        row->takes_letters = true;
    else if (strcmp(keyword, "hidden") == 0)
        row->hidden = true;
    else if (strcmp(keyword, "any_type") == 0)
        row->any_type = true;
    else if (strcmp(keyword, "for") != 0)
        fail("'%s' cannot add to a row", keyword);
}

static void add_row(Table *table, const Words *lines, char precision) {
    Row row = {0};
    for (int i = 0; i < lines->count; i++) {
        const char *line = precision ? in_precision(lines->items[i], precision) : lines->items[i];
        if (i)
            read_addition(&row, line);
        else
            read_heading(&row, line, precision);
    }
    if (row.blas.count)
        row.cpu = row.cpu ? replace(row.cpu, "BLAS_CALL", blas_call(&row)) : blas_call(&row);
    if (row.condition && (!row.cpu || !table->invalid))
        fail("`requires` needs a CPU version and an `invalid` line");
    if (row.condition)
        row.cpu = format("%s ? (%s) : %s", row.condition, row.cpu, table->invalid);
    if (row.takes_letters)
        add_letter_form(table, &row);
    add_routines(table, &row);
    if (!row.hidden)
        add_interface(&row);
    if (row.blas.count)
        add_legacy_forms(table, &row);
}

void add_rows(Table *table, const Words *lines) {
    for (int i = 1; i < lines->count; i++) {
        Words words = split(lines->items[i], " ");
        if (strcmp(words.items[0], "for") != 0)
            continue;
        for (int j = 1; j < words.count; j++)
            add_row(table, lines, *words.items[j]);
        return;
    }
    add_row(table, lines, 0);
}
