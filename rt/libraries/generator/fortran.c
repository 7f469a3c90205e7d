// Writes the Fortran modules. They hold no procedures, so a program's own module of the same name
// has no symbol to clash with.
#include "rt/libraries/generator/table.h"

#include <string.h>

enum { MOST_MODULES = 8 };

typedef struct Module {
    const char *name, *uses;
    FILE *lines;
    char *text;
    size_t size;
} Module;

static Module modules[MOST_MODULES], *current;

void open_module(const char *name) {
    for (current = modules; current->name; current++)
        if (strcmp(current->name, name) == 0)
            return;
    if (current == modules + MOST_MODULES - 1)
        fail("there are too many modules");
    *current = (Module){.name = name, .uses = ""};
    current->lines = open_memstream(&current->text, &current->size);
}

const char *current_module(void) {
    if (!current)
        fail("no module is open");
    return current->name;
}

void add_use(const char *name) {
    current_module();
    current->uses = format("%s  use %s\n", current->uses, name);
}

void add_specification(const char *line) {
    current_module();
    fprintf(current->lines, "  %s\n", line);
}

void add_generic(const char *name, const char *specific) {
    add_specification(format("interface %s\n    procedure %s\n  end interface", name, specific));
}

bool is_widened(const Row *row, const Argument *argument) {
    return argument->passing == BY_VALUE && takes_device_data(row) &&
           strcmp(argument->type->fortran, "integer(4)") == 0;
}

static const char *waived_checks(const Row *row, const Argument *argument) {
    if (argument->passing == BY_VALUE) {
        if (argument->type->match == ANY_TYPE)
            return "tk";
        return argument->type->match == ANY_KIND || is_widened(row, argument) ? "k" : "";
    }
    bool is_untyped = is_void(argument->type);
    return format("%s%s%s", row->any_type && argument->passing == DEVICE ? "tk" : "",
                  argument->is_array || is_untyped ? "r" : "",
                  argument->passing >= EITHER ? "d" : "");
}

static void declare(const Row *row, const Argument *argument) {
    const char *attribute = argument->passing == BY_VALUE ? ", value"
                            : argument->passing == DEVICE ? ", device"
                                                          : "";
    fprintf(current->lines, "      %s%s :: %s%s\n",
            is_widened(row, argument) ? "integer(8)" : argument->type->fortran, attribute,
            argument->name, argument->is_array || is_void(argument->type) ? "(*)" : "");
    const char *waived = waived_checks(row, argument);
    if (*waived)
        fprintf(current->lines, "      !dir$ ignore_tkr(%s) %s\n", waived, argument->name);
}

void add_interface(const Row *row) {
    const char *specific = row->name;
    for (int i = 0; i < row->names.count; i++)
        if (!row->is_external && strcasecmp(row->names.items[i], row->name) == 0)
            specific = format("cuf_%s", row->name);
    const char *dummies = "";
    EACH_ARGUMENT (argument, row)
        dummies = format("%s%s%s", dummies, *dummies ? ", " : "", argument->name);

    const char *form =
        is_void(row->result) ? "subroutine" : format("%s function", row->result->fortran);
    add_specification(
        format("interface%s%s\n    %s %s(%s)%s\n      import", row->is_external ? " " : "",
               row->is_external ? row->name : "", form, specific, dummies,
               row->is_external ? "" : format(" bind(C, name='cuf_f_%s')", row->name)));
    EACH_ARGUMENT (argument, row)
        declare(row, argument);
    add_specification("  end\n  end interface");
    for (int i = 0; i < row->names.count; i++)
        add_generic(row->names.items[i], specific);
}

void write_modules(FILE *file) {
    for (Module *module = modules; module->name; module++) {
        fclose(module->lines);
        fprintf(file,
                "module %s\n  use, intrinsic :: iso_c_binding\n  use cuf_types, only: c_devptr\n"
                "%s  implicit none\n%send module\n\n",
                module->name, module->uses, module->text);
    }
}
