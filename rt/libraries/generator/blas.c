// What follows from `blas dgemm` on the row cublasDgemm_v2:
//   - on the CPU target it calls the system's dgemm. BLAS_CALL is that call in a `cpu` line;
//   - the module cublas_v2 also calls it cublasDgemm;
//   - the module cublas has cublasDgemm with the arguments of BLAS, and the generic dgemm, which is
//     that for device arrays and the program's own BLAS for host arrays.
#include "rt/libraries/generator/table.h"

#include <string.h>

// What the legacy forms pass for an argument that they lack, or NULL.
static const char *stand_in(const Row *row, const Argument *argument) {
    for (int i = 1; i < row->blas.count; i++) {
        Words sides = split(row->blas.items[i], "=");
        if (strcmp(sides.items[0], argument->name) == 0)
            return sides.items[1];
    }
    return NULL;
}

const char *blas_call(const Row *row) {
    const char *list = "";
    const char *call = "cufrt_blas(";
    EACH_ARGUMENT (argument, row) {
        const char *name = argument->name;
        if (argument == row->arguments || stand_in(row, argument))
            continue;
        if (argument->passing == RESULT)
            call = format("cufrt_blas_%s(%s, ", argument->type->name, name);
        else if (argument->type->letters)
            list = format("%s, LETTER(\"%s\", %s)", list, argument->type->letters, name);
        else
            list = format("%s, %s%s", list, argument->passing == BY_VALUE ? "&" : "", name);
    }
    return format("%s%s, \"%s\", BLAS_ARGUMENTS(%s))", call, row->arguments[0].name,
                  row->blas.items[0], list + 2);
}

// Makes the dummy a letter if BLAS has letters for it. Returns its value for the row.
static const char *as_letter(Argument *dummy) {
    const char *letters = dummy->type->letters;
    if (!letters)
        return dummy->name;
    *dummy = (Argument){dummy->name, find_type("char", 0), HOST, false};
    return format("cufrt_letter_value(\"%s\", *%s)", letters, dummy->name);
}

void add_letter_form(const Table *table, const Row *row) {
    Row twin = *row;
    const char *list = "";
    for (int i = 0; i < twin.count; i++) {
        list = format("%s, %s", list, as_letter(&twin.arguments[i]));
        if (twin.arguments[i].passing == SCALAR)
            twin.arguments[i].passing = EITHER;
    }
    twin.name = format("cuf_letters_%s", row->name);
    twin.body = format("cuf_f_%s(%s)", row->name, list + 2);
    add_routines(table, &twin);
    add_interface(&twin);
}

static bool has_device_array(const Row *row) {
    EACH_ARGUMENT (argument, row)
        if (argument->passing == DEVICE)
            return true;
    return false;
}

static Row legacy_form(const Row *row) {
    Row legacy = {.result = find_type("void", 0)};
    const char *list = "";
    EACH_ARGUMENT (argument, row) {
        const char *actual;
        Argument dummy = *argument;
        if (argument == row->arguments) {
            actual = "cufrt_legacy_handle()";
        } else if (stand_in(row, argument)) {
            actual = stand_in(row, argument);
        } else if (argument->passing == RESULT) {
            legacy.result = argument->type;
            actual = "&result_";
        } else {
            actual = as_letter(&dummy);
            // With no array to tell the device's routine from the host's, the scalars must.
            if (dummy.passing == SCALAR)
                dummy.passing = has_device_array(row) ? EITHER : DEVICE;
            legacy.arguments[legacy.count++] = dummy;
        }
        list = format("%s, %s", list, actual);
    }
    legacy.body =
        format("cufrt_require_blas(\"%s\", cuf_f_%s(%s))", row->blas.items[0], row->name, list + 2);
    if (!is_void(legacy.result))
        legacy.body = format("({ %s result_ = 0; %s; result_; })", legacy.result->c, legacy.body);
    return legacy;
}

// A scope may use both modules, though cublasDgemm is a function in one and a subroutine in the
// other. gfortran never sees the specifics for device data, so one that no call can match makes it
// take the generic for a subroutine in both.
static void add_as_subroutine(const char *generic, const char *function) {
    static bool is_declared;
    if (!is_declared)
        add_specification("type, private :: cuf_nothing\n  end type\n  private :: cuf_unmatched\n"
                          "  interface\n    subroutine cuf_unmatched(nothing)\n      import\n"
                          "      type(cuf_nothing) :: nothing\n    end\n  end interface");
    is_declared = true;
    add_generic(generic, format("cuf_unmatched, %s", function));
}

void add_legacy_forms(const Table *table, const Row *row) {
    const char *module = current_module();
    char *name = row->blas.items[0];
    char *plain = replace(row->name, "_v2", "");
    Row legacy = legacy_form(row);
    open_module("cublas_v2");
    if (is_void(legacy.result))
        add_as_subroutine(plain, row->name);
    else
        add_generic(plain, row->name);

    open_module("cublas");
    legacy.name = format("cuf_device_%s", name);
    legacy.names = (Words){{name, plain}, 2};
    add_routines(table, &legacy);

    Row host = legacy;
    host.name = name;
    host.names.count = 0;
    host.is_external = true;
    for (int i = 0; i < host.count; i++)
        host.arguments[i].passing = HOST;
    add_interface(&host);
    add_interface(&legacy);
    open_module(module);
}
