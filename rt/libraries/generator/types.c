// The types that rows can name.
#include "rt/libraries/generator/table.h"

#include <string.h>

enum { MOST_TYPES = 128 };

static Type types[MOST_TYPES] = {
    {"void", "void", "type(*)", EXACT, NULL},
    {"char", "char", "character", EXACT, NULL},
    {"int", "int32_t", "integer(4)", EXACT, NULL},
    {"long", "int64_t", "integer(8)", ANY_KIND, NULL},
    {"size_t", "size_t", "integer(8)", ANY_KIND, NULL},
    {"stream", "Stream", "integer(8)", ANY_KIND, NULL},
    {"half", "uint16_t", "real(2)", EXACT, NULL},
    {"float", "float", "real(4)", EXACT, NULL},
    {"double", "double", "real(8)", EXACT, NULL},
    {"complex", "float _Complex", "complex(4)", EXACT, NULL},
    {"dcomplex", "double _Complex", "complex(8)", EXACT, NULL},
    {"c_ptr", "void *", "type(c_ptr)", EXACT, NULL},
    {"c_devptr", "void *", "type(c_devptr)", EXACT, NULL},
    {"op", "int32_t", "integer(4)", EXACT, "NTC"},
    {"fill", "int32_t", "integer(4)", EXACT, "LU"},
    {"diag", "int32_t", "integer(4)", EXACT, "NU"},
    {"side", "int32_t", "integer(4)", EXACT, "LR"},
};

const Type *find_type(const char *name, char precision) {
    if (precision && (strcmp(name, "T") == 0 || strcmp(name, "R") == 0))
        name = in_precision(*name == 'T' ? "{float|double|complex|dcomplex}"
                                         : "{float|double|float|double}",
                            precision);
    for (const Type *type = types; type->name; type++)
        if (strcmp(type->name, name) == 0)
            return type;
    fail("'%s' is no type", name);
}

void add_type(Type type) {
    Type *end = types;
    while (end->name)
        end++;
    if (end == types + MOST_TYPES - 1)
        fail("there are too many types");
    *end = type;
}

bool is_void(const Type *type) {
    return type == types;
}
