// Making constants, and moving them to and from memory, which is little-endian on every target.
#include "frontend/ast/constant.h"

#include "frontend/support/diagnostics.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { HALF_SIGN = 0x8000, HALF_INFINITY = 0x7c00, HALF_NAN = 0x7e00, HALF_FRACTION_BITS = 10 };
enum { WIDE_BIAS = 16383, WIDE_ALL_ONES = 0x7fff };

const RealModel *real_model(int kind) {
    static const RealModel models[] = {
        {2, 11, -13, 16, 3, 4},
        {4, 24, -125, 128, 6, 37},
        {8, 53, -1021, 1024, 15, 307},
        {10, 64, -16381, 16384, 18, 4931},
        {16, 113, -16381, 16384, 33, 4931},
    };
    for (int i = 0; i < COUNT_OF(models); i++)
        if (models[i].kind == kind)
            return &models[i];
    return NULL;
}

long double real_round(long double value, int kind) {
    const RealModel *model = real_model(kind);
    if (!model || model->digits >= LDBL_MANT_DIG || !isfinite(value))
        return value;
    int exponent;
    frexpl(value, &exponent);
    int unit = (exponent > model->min_exponent ? exponent : model->min_exponent) - model->digits;
    value = ldexpl(rintl(ldexpl(value, -unit)), unit);
    return fabsl(value) < ldexpl(1, model->max_exponent) ? value : copysignl(HUGE_VALL, value);
}

bool constant_afford(Context *context, int64_t work) {
    bool affordable = work <= MAX_FOLDING_WORK - context->folding_work;
    context->folding_work += affordable ? work : 0;
    context->met_folding_limit |= !affordable;
    return affordable;
}

void constant_note_limits(Context *context) {
    if (context->met_folding_limit)
        diag_note(context, NOWHERE,
                  "a constant can have %d elements, an implied DO %d trips, and a file's constants "
                  "%d steps in all; compute larger data at run time",
                  MAX_CONSTANT_ELEMENTS, MAX_FOLDED_TRIPS, MAX_FOLDING_WORK);
}

Constant *constant_new(Context *context, Type type, int rank, const int64_t *extents) {
    int64_t count = 1;
    for (int d = 0; d < rank; d++)
        if (extents[d] < 0 || __builtin_mul_overflow(count, extents[d], &count))
            return NULL;
    context->met_folding_limit |= count > MAX_CONSTANT_ELEMENTS;
    if (count > MAX_CONSTANT_ELEMENTS ||
        (count > CONSTANT_SMALL && !constant_afford(context, count)))
        return NULL;
    Constant *value = ARENA_NEW(&context->arena, Constant);
    *value = (Constant){.type = type, .rank = rank, .count = count};
    value->elements = ARENA_ARRAY(&context->arena, Scalar, count);
    if (rank > 0)
        value->extents = memcpy(ARENA_ARRAY(&context->arena, int64_t, rank), extents,
                                sizeof *extents * (size_t)rank);
    return value;
}

static Constant *new_in_shape_of(Context *context, Type type, const Symbol *symbol) {
    int rank = symbol->shape.rank;
    int64_t extents[MAX_RANK];
    if (rank == RANK_UNKNOWN || rank > MAX_RANK)
        return NULL;
    for (int d = 0; d < rank; d++)
        extents[d] = symbol_extent(symbol, d);
    return constant_new(context, type, rank, extents);
}

const Constant *constant_in_shape_of(Context *context, const Constant *value,
                                     const Symbol *symbol) {
    if (!value || (value->rank && value->count != symbol_element_count(symbol)))
        return NULL;
    bool same_shape = value->rank == symbol->shape.rank;
    for (int d = 0; same_shape && d < value->rank; d++)
        same_shape = value->extents[d] == symbol_extent(symbol, d);
    if (same_shape)
        return value;
    Constant *shaped = new_in_shape_of(context, value->type, symbol);
    for (int64_t i = 0; shaped && i < shaped->count; i++)
        shaped->elements[i] = value->elements[value->rank ? i : 0];
    return shaped;
}

// ---- To memory ----

static void write_integer(int64_t value, int size, unsigned char *bytes) {
    for (int i = 0; i < size; i++)
        bytes[i] = (unsigned char)(value >> (i < (int)sizeof value ? 8 * i : 63));
}

static int half_bits(long double value) {
    int sign = signbit(value) ? HALF_SIGN : 0;
    if (!isfinite(value))
        return sign | (isnan(value) ? HALF_NAN : HALF_INFINITY);
    const RealModel *half = real_model(2);
    int exponent;
    frexpl(value, &exponent);
    if (value == 0 || exponent < half->min_exponent)
        exponent = half->min_exponent;
    // A normal number's leading digit carries into the exponent's field.
    return sign | (((exponent - half->min_exponent) << HALF_FRACTION_BITS) +
                   (int)ldexpl(fabsl(value), half->digits - exponent));
}

// real(10) and real(16) have the same sign and exponent; only real(10) stores its leading digit.
static void write_wide_real(long double value, int kind, unsigned char *bytes) {
    int biased = WIDE_ALL_ONES;
    uint64_t digits = (isnan(value) ? UINT64_C(3) : UINT64_C(2)) << 62;
    if (isfinite(value)) {
        int exponent;
        frexpl(value, &exponent);
        biased = value != 0 && exponent + WIDE_BIAS > 1 ? exponent + WIDE_BIAS - 1 : 0;
        digits = (uint64_t)ldexpl(fabsl(value), 64 - (biased ? exponent : 2 - WIDE_BIAS));
    }
    unsigned char *top = bytes + kind - 2;
    write_integer((int64_t)(kind == 10 ? digits : digits << 1), 8, top - 8);
    write_integer(biased | (signbit(value) ? HALF_SIGN : 0), 2, top);
}

static void write_real(long double value, int kind, unsigned char *bytes) {
    if (kind == 2)
        write_integer(half_bits(value), kind, bytes);
    else if (kind == 4)
        memcpy(bytes, &(float){(float)value}, sizeof(float));
    else if (kind == 8)
        memcpy(bytes, &(double){(double)value}, sizeof(double));
    else
        write_wide_real(value, kind, bytes);
}

static void write_components(const DerivedType *type, const Constant **values,
                             unsigned char *bytes) {
    for (int i = 0; values && i < type->components.count; i++) {
        const Symbol *component = type->components.items[i];
        if (!values[i] || type_size(component->type) <= 0)
            continue;
        int64_t copies = values[i]->rank ? 1 : symbol_element_count(component);
        for (int64_t n = 0; n < copies; n++)
            constant_to_bytes(values[i],
                              bytes + component->offset + (n * type_size(component->type)));
    }
}

void constant_to_bytes(const Constant *value, void *bytes) {
    Type type = value->type;
    int64_t size = type_size(type);
    for (int64_t i = 0; size > 0 && i < value->count; i++) {
        const Scalar *element = &value->elements[i];
        unsigned char *at = memset((unsigned char *)bytes + (i * size), 0, (size_t)size);
        switch (type.category) {
        case TYPE_INTEGER: write_integer(element->integer, type.kind, at); break;
        case TYPE_LOGICAL: write_integer(element->logical, type.kind, at); break;
        case TYPE_REAL: write_real(element->number.re, type.kind, at); break;
        case TYPE_COMPLEX:
            write_real(element->number.re, type.kind, at);
            write_real(element->number.im, type.kind, at + (size / 2));
            break;
        case TYPE_CHARACTER:
            for (int64_t n = 0; element->characters && n < type.length; n++)
                at[n * type.kind] = (unsigned char)element->characters[n];
            break;
        case TYPE_DERIVED: write_components(type.derived, element->components, at); break;
        case TYPE_UNKNOWN:
        case TYPE_BOZ:
        case TYPE_ANY:
        case TYPE_NONE: break;
        }
    }
}

static bool components_are_zero(const DerivedType *type, const Constant **values) {
    for (int i = 0; values && i < type->components.count; i++)
        if (values[i] && !constant_is_zero(values[i]))
            return false;
    return true;
}

bool constant_is_zero(const Constant *value) {
    unsigned char bytes[2 * sizeof(long double)];
    static const unsigned char zeros[sizeof bytes];
    Type type = value->type;
    for (int64_t i = 0; i < value->count; i++) {
        Scalar *element = &value->elements[i];
        if (type.category == TYPE_DERIVED) {
            bool is_repeat = i && element->components == element[-1].components;
            if (!is_repeat && !components_are_zero(type.derived, element->components))
                return false;
            continue;
        }
        if (type.category == TYPE_CHARACTER || type_size(type) < 0)
            return false;
        constant_to_bytes(&(Constant){.type = type, .count = 1, .elements = element}, bytes);
        if (memcmp(bytes, zeros, (size_t)type_size(type)) != 0)
            return false;
    }
    return true;
}

char *constant_lay_out(Context *context, const Constant *value, Location at, int64_t *size) {
    if (__builtin_mul_overflow(value->count, type_size(value->type), size) || *size < 0 ||
        *size > MAX_CONSTANT_BYTES - context->constant_bytes) {
        diag_error(context, at, "this file's constants and initial values take more than %d MiB",
                   MAX_CONSTANT_BYTES >> 20);
        diag_note(context, NOWHERE, "compute such data at run time");
        *size = 0;
        return NULL;
    }
    context->constant_bytes += *size;
    char *bytes = arena_alloc(&context->arena, (size_t)*size + 1);
    constant_to_bytes(value, bytes);
    return bytes;
}

// ---- From memory ----

static int64_t read_integer(int size, const unsigned char *bytes) {
    uint64_t value = bytes[size - 1] & 0x80 ? UINT64_MAX : 0;
    for (int i = size - 1; i >= 0; i--)
        value = (value << 8) | bytes[i];
    return (int64_t)value;
}

static long double half_value(int bits) {
    const RealModel *half = real_model(2);
    int one = 1 << HALF_FRACTION_BITS;
    int fraction = bits & (one - 1);
    int biased = (bits & HALF_INFINITY) >> HALF_FRACTION_BITS;
    long double size = ldexpl(biased ? one + fraction : fraction,
                              (biased ? biased - 1 : 0) + half->min_exponent - half->digits);
    if ((bits & HALF_INFINITY) == HALF_INFINITY)
        size = fraction ? (long double)NAN : HUGE_VALL;
    return copysignl(size, bits & HALF_SIGN ? -1 : 1);
}

// The wider kinds read as zero, so that their other values fail the caller's comparison.
static long double read_real(int kind, const unsigned char *bytes) {
    if (kind == 4)
        return *(float *)memcpy(&(float){0}, bytes, sizeof(float));
    if (kind == 8)
        return *(double *)memcpy(&(double){0}, bytes, sizeof(double));
    return kind == 2 ? half_value((int)read_integer(kind, bytes)) : 0;
}

static void read_elements(Context *context, Constant *value, const unsigned char *bytes);

static const Constant **read_components(Context *context, const DerivedType *type,
                                        const unsigned char *bytes) {
    const Constant **values =
        ARENA_ARRAY(&context->arena, const Constant *, type->components.count);
    for (int i = 0; i < type->components.count; i++) {
        const Symbol *component = type->components.items[i];
        if (component->kind == SYMBOL_PROCEDURE || symbol_is_indirect(component) ||
            !component_size(component))
            continue;
        Constant *value = new_in_shape_of(context, component->type, component);
        if (value)
            read_elements(context, value, bytes + component->offset);
        values[i] = value;
    }
    return values;
}

static void read_elements(Context *context, Constant *value, const unsigned char *bytes) {
    Type type = value->type;
    int64_t size = type_size(type);
    for (int64_t i = 0; i < value->count; i++) {
        Scalar *element = &value->elements[i];
        const unsigned char *at = bytes + (i * size);
        switch (type.category) {
        case TYPE_INTEGER: element->integer = read_integer(type.kind, at); break;
        case TYPE_LOGICAL: element->logical = read_integer(type.kind, at) != 0; break;
        case TYPE_REAL: element->number.re = read_real(type.kind, at); break;
        case TYPE_COMPLEX:
            element->number.re = read_real(type.kind, at);
            element->number.im = read_real(type.kind, at + (size / 2));
            break;
        case TYPE_CHARACTER:
            element->characters = arena_copy(&context->arena, (const char *)at, (size_t)size);
            break;
        case TYPE_DERIVED: element->components = read_components(context, type.derived, at); break;
        case TYPE_UNKNOWN:
        case TYPE_BOZ:
        case TYPE_ANY:
        case TYPE_NONE: break;
        }
    }
}

bool constant_from_bytes(Context *context, Constant *value, const void *bytes) {
    if (type_size(value->type) < 0)
        return false;
    size_t size = (size_t)(value->count * type_size(value->type));
    read_elements(context, value, bytes);
    // Signalling NaNs, logicals other than 0 and 1, padding and pointers do not come back.
    void *again = arena_alloc(&context->arena, size);
    constant_to_bytes(value, again);
    return memcmp(bytes, again, size) == 0;
}

static bool default_is_known(const Symbol *component) {
    const Expr *initializer = component->initializer;
    if (!initializer || component->kind == SYMBOL_PROCEDURE)
        return true;
    return symbol_is_indirect(component) ? !expr_is_variable(initializer)
                                         : initializer->value != NULL;
}

static const Constant *work_out_default(Context *context, DerivedType *type) {
    const Constant **values =
        ARENA_ARRAY(&context->arena, const Constant *, type->components.count);
    bool has_default = false;
    for (int i = 0; i < type->components.count; i++) {
        const Symbol *component = type->components.items[i];
        has_default |= component->initializer || SYMBOL_HAS(component, ALLOCATABLE);
        if (!default_is_known(component))
            diag_unsupported(context, component->location,
                             "this default value of component '%s' in device data",
                             component->name);
        if (component->kind == SYMBOL_PROCEDURE || symbol_is_indirect(component))
            continue;
        const Constant *value = NULL;
        if (component->initializer)
            value = component->initializer->value;
        else if (component->type.category == TYPE_DERIVED)
            value = constant_default_of(context, component->type.derived);
        if (!value)
            continue;
        has_default = true;
        const Constant *shaped = constant_in_shape_of(context, value, component);
        values[i] = shaped || value->rank ? shaped : value;
    }
    if (!has_default)
        return NULL;
    Constant *result = constant_new(context, type_derived(type), 0, NULL);
    result->elements[0].components = values;
    return result;
}

// Kept, since a type may hold two of one that holds two of another, and so on.
const Constant *constant_default_of(Context *context, DerivedType *type) {
    if (!type->default_is_known)
        type->default_value = work_out_default(context, type);
    type->default_is_known = true;
    return type->default_value;
}
