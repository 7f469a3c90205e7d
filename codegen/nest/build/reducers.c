// What each reduction intrinsic does with an element, and makes of its totals, as statements and
// expressions. Each is one pass over the data, and is right whatever the order of combining.
//
// The extremes of reals are found among integer *keys* that have the same order. Below all numbers
// comes the key of a NaN, and below that the identity, which is left if there is no element. A
// location is a *place*, which is the greater for the position that wins a tie.
#include "codegen/nest/build/reductions.h"

#include <float.h>
#include <math.h>
#include <string.h>

static int64_t huge_of(Type integer) {
    return INT64_MAX >> (64 - (8 * integer.kind));
}

static Expr *constant_of(Builder *b, Type type, int64_t value) {
    return make_conversion(b, make_integer(b, value), type);
}

static Expr *compared(Builder *b, Expr *value, Operator op, int64_t constant) {
    return make_operation(b, value, op, constant_of(b, value->type, constant));
}

// ---- The totals ----

bool gives_location(IntrinsicId id) {
    return id == INTRINSIC_MAXLOC || id == INTRINSIC_MINLOC || id == INTRINSIC_FINDLOC;
}

bool has_pair(const Reducer *reducer) {
    return reducer->id == INTRINSIC_MAXLOC || reducer->id == INTRINSIC_MINLOC;
}

static bool is_of_keys(const Reducer *reducer) {
    return (reducer->id == INTRINSIC_MAXVAL || reducer->id == INTRINSIC_MINVAL) &&
           reducer->element.category == TYPE_REAL;
}

static Type working_type(Type type) {
    return type_is_half(type) ? type_of(TYPE_REAL, 4) : type;
}

static Combiner combiner_for(IntrinsicId id, Type element) {
    switch (id) {
    case INTRINSIC_PRODUCT: return COMBINE_MULTIPLY;
    case INTRINSIC_MINVAL: return element.category == TYPE_REAL ? COMBINE_MAX : COMBINE_MIN;
    case INTRINSIC_IALL: return COMBINE_IAND;
    case INTRINSIC_IANY: return COMBINE_IOR;
    case INTRINSIC_IPARITY: return COMBINE_IEOR;
    case INTRINSIC_ALL: return COMBINE_AND;
    case INTRINSIC_PARITY: return COMBINE_NEQV;
    case INTRINSIC_COUNT: return COMBINE_ADD;
    default:
        if (id == INTRINSIC_MAXVAL || gives_location(id))
            return COMBINE_MAX;
        return element.category == TYPE_LOGICAL ? COMBINE_OR : COMBINE_ADD;
    }
}

Reducer reducer_for(Builder *b, IntrinsicId id, Type element, Type result) {
    Reducer reducer = {id,
                       element,
                       working_type(result),
                       1,
                       combiner_for(id, element),
                       .back = make_logical(b, false)};
    if (is_of_keys(&reducer))
        reducer.type.category = TYPE_INTEGER;
    if (gives_location(id))
        reducer.type = type_of(TYPE_INTEGER, 8);
    if (has_pair(&reducer))
        reducer.count = 2;
    if (id == INTRINSIC_NORM2) { // in real(8), the square of a smaller kind is always in range
        reducer.type.kind = 8;
        reducer.count = element.kind == 8 ? 3 : 1;
    }
    return reducer;
}

static Expr *identity_of(Builder *b, const Reducer *reducer) {
    Type type = reducer->type;
    switch (reducer->combiner) {
    case COMBINE_MULTIPLY: return constant_of(b, type, 1);
    case COMBINE_MAX: return constant_of(b, type, -huge_of(type) - 1);
    case COMBINE_MIN: return constant_of(b, type, huge_of(type));
    case COMBINE_IAND: return constant_of(b, type, -1);
    case COMBINE_AND: return make_logical(b, true);
    default: return make_zero(b, type);
    }
}

Totals start_totals(Builder *b, StmtList *body, const Reducer *reducer) {
    Totals totals = {0};
    for (int i = 0; i < reducer->count; i++)
        totals.items[i] =
            define(b, body, make_conversion(b, identity_of(b, reducer), reducer->type));
    return totals;
}

static Expr *combined(Builder *b, Combiner combiner, Expr *total, Expr *other) {
    static const Operator operators[] = {[COMBINE_ADD] = OP_ADD,
                                         [COMBINE_MULTIPLY] = OP_MULTIPLY,
                                         [COMBINE_AND] = OP_AND,
                                         [COMBINE_OR] = OP_OR,
                                         [COMBINE_NEQV] = OP_NEQV};
    return combiner >= COMBINE_MAX && combiner <= COMBINE_IEOR
               ? make_intrinsic(b, combiner_text(combiner), total, other, NULL)
               : make_operation(b, total, operators[combiner], other);
}

// A pair's high word is named first; see Nest.has_pair.
void combine_totals(Builder *b, StmtList *body, const Reducer *reducer, Totals totals,
                    Totals others) {
    Expr *const *own = totals.items, *const *other = others.items, *wins = NULL;
    if (has_pair(reducer))
        wins = define(b, body,
                      make_merge(b, make_operation(b, own[0], OP_LT, other[0]),
                                 make_operation(b, own[1], OP_LT, other[1]),
                                 make_operation(b, own[0], OP_NE, other[0])));
    for (int i = 0; i < reducer->count; i++)
        add_assignment(b, body, own[i],
                       wins ? make_merge(b, other[i], own[i], wins)
                            : combined(b, reducer->combiner, own[i],
                                       make_conversion(b, other[i], reducer->type)));
}

// ---- Keys and places ----

static bool wants_least(const Reducer *reducer) {
    return reducer->id == INTRINSIC_MINVAL || reducer->id == INTRINSIC_MINLOC;
}

// Between a real's bits and its key, either way. With a `shift` of 1, both zeros have one key.
static Expr *reordered(Builder *b, Expr *word, int shift) {
    Type type = word->type;
    Expr *flipped = make_intrinsic(b, "ieor", word, constant_of(b, type, huge_of(type)), NULL);
    return make_merge(b, shift ? make_sum(b, flipped, constant_of(b, type, shift)) : flipped, word,
                      compared(b, word, OP_LT, 0));
}

static Expr *is_nan(Builder *b, Expr *x) {
    return x->type.category == TYPE_REAL ? make_operation(b, x, OP_NE, x) : make_logical(b, false);
}

static Expr *key_of(Builder *b, StmtList *body, const Reducer *reducer, Expr *x) {
    if (x->type.category == TYPE_INTEGER)
        return wants_least(reducer) ? make_intrinsic(b, "not", x, NULL, NULL) : x;
    Type type = type_of(TYPE_INTEGER, x->type.kind);
    Expr *signed_value = wants_least(reducer) ? make_operation(b, x, OP_NEGATE, NULL) : x;
    Expr *bits =
        define(b, body, make_intrinsic(b, "transfer", signed_value, make_zero(b, type), NULL));
    return make_merge(b, constant_of(b, type, -huge_of(type)),
                      reordered(b, bits, has_pair(reducer)), is_nan(b, x));
}

static int64_t key_of_negative_huge(Type real) {
    enum { HUGE_HALF = 65504 };
    int32_t narrow;
    int64_t wide;
    memcpy(&narrow, &(float){type_is_half(real) ? HUGE_HALF : FLT_MAX}, sizeof narrow);
    memcpy(&wide, &(double){DBL_MAX}, sizeof wide);
    return ~(real.kind == 8 ? wide : narrow);
}

static Expr *is_identity(Builder *b, Expr *maximum) {
    return compared(b, maximum, OP_LT, -huge_of(maximum->type));
}

static Expr *value_of_key(Builder *b, const Reducer *reducer, Expr *key) {
    key = make_merge(b, constant_of(b, key->type, key_of_negative_huge(reducer->element)), key,
                     is_identity(b, key));
    Expr *value = make_intrinsic(b, "transfer", reordered(b, key, 0),
                                 make_zero(b, working_type(reducer->element)), NULL);
    return wants_least(reducer) ? make_operation(b, value, OP_NEGATE, NULL) : value;
}

// As with gfortran, the first NaN stands for an array of them, whatever BACK is.
static Expr *place_of_position(Builder *b, const Reducer *reducer, Expr *position, Expr *nan) {
    Expr *reversed = make_intrinsic(b, "not", position, NULL, NULL);
    return make_merge(b, make_merge(b, reversed, position, nan), reversed, reducer->back);
}

static Expr *position_of_place(Builder *b, Expr *place) {
    Expr *forwards = make_merge(b, make_integer(b, -1), make_intrinsic(b, "not", place, NULL, NULL),
                                is_identity(b, place));
    return make_offset(b, make_merge(b, place, forwards, compared(b, place, OP_GE, 0)), 1);
}

// ---- NORM2 of real(8) ----

// Blue's method, with the constants of LAPACK's dnrm2: large and small elements have totals of
// their own, and are scaled by these powers of 2 before they are squared.
enum { MEDIUM, LARGE, SMALL };
enum { LEAST_LARGE = 486, LEAST_MEDIUM = -511, LARGE_SCALE = -538, SMALL_SCALE = 537 };

static Expr *power_of_two(Builder *b, int exponent) {
    return make_real(b, ldexp(1, exponent));
}

static Expr *scale_for(Builder *b, Expr *is_large, Expr *is_small, int sign) {
    return make_merge(b, power_of_two(b, sign * LARGE_SCALE),
                      make_merge(b, power_of_two(b, sign * SMALL_SCALE), make_real(b, 1), is_small),
                      is_large);
}

static Totals scaled_squares(Builder *b, StmtList *body, Expr *x) {
    Expr *size = make_intrinsic(b, "abs", x, NULL, NULL), *zero = make_real(b, 0);
    Expr *is_large = define(b, body, make_operation(b, size, OP_GT, power_of_two(b, LEAST_LARGE)));
    Expr *is_small = define(b, body, make_operation(b, size, OP_LT, power_of_two(b, LEAST_MEDIUM)));
    Expr *scaled = define(b, body, make_product(b, x, scale_for(b, is_large, is_small, 1)));
    Expr *square = define(b, body, make_product(b, scaled, scaled));
    return (Totals){
        {[MEDIUM] = make_merge(b, zero, square, make_operation(b, is_large, OP_OR, is_small)),
         [LARGE] = make_merge(b, square, zero, is_large),
         [SMALL] = make_merge(b, square, zero, is_small)}};
}

// The greatest total that is not 0 sets the scale, and the next is brought to it.
static Expr *root_of_scaled(Builder *b, Expr *const *totals) {
    Expr *zero = make_real(b, 0), *is_large = make_operation(b, totals[LARGE], OP_GT, zero);
    Expr *is_small = make_operation(b, totals[MEDIUM], OP_LE, zero);
    Expr *first = make_merge(b, totals[LARGE],
                             make_merge(b, totals[SMALL], totals[MEDIUM], is_small), is_large);
    Expr *next =
        make_merge(b, totals[MEDIUM], make_merge(b, zero, totals[SMALL], is_small), is_large);
    Expr *factor =
        make_merge(b, power_of_two(b, LARGE_SCALE), power_of_two(b, -SMALL_SCALE), is_large);
    next = make_operation(b, make_product(b, next, factor), OP_PARENTHESES, NULL);
    Expr *sum = make_sum(b, first, make_product(b, next, factor));
    return make_product(b, make_intrinsic(b, "sqrt", sum, NULL, NULL),
                        scale_for(b, is_large, is_small, -1));
}

// ---- Elements and results ----

static Totals terms_of(Builder *b, StmtList *body, const Reducer *reducer, Expr *x,
                       Expr *position) {
    Type type = reducer->type;
    if (reducer->id == INTRINSIC_COUNT)
        return (Totals){{make_merge(b, constant_of(b, type, 1), make_zero(b, type), x)}};
    if (reducer->id == INTRINSIC_FINDLOC)
        return (Totals){
            {make_merge(b, place_of_position(b, reducer, position, make_logical(b, false)),
                        identity_of(b, reducer),
                        make_operation(b, x, x->type.category == TYPE_LOGICAL ? OP_EQV : OP_EQ,
                                       reducer->wanted))}};
    if (reducer->id == INTRINSIC_NORM2) {
        x = define(b, body, make_conversion(b, x, type));
        return reducer->count > 1 ? scaled_squares(b, body, x) : (Totals){{make_product(b, x, x)}};
    }
    if (!is_of_keys(reducer) && !has_pair(reducer))
        return (Totals){{x}};
    x = define(b, body, make_conversion(b, x, working_type(x->type)));
    Expr *key = define(b, body, make_conversion(b, key_of(b, body, reducer, x), type));
    return (Totals){
        {key, has_pair(reducer) ? place_of_position(b, reducer, position, is_nan(b, x)) : NULL}};
}

void add_element(Builder *b, StmtList *body, const Reducer *reducer, Totals totals, Expr *element,
                 Expr *position) {
    combine_totals(b, body, reducer, totals, terms_of(b, body, reducer, element, position));
}

Expr *result_of(Builder *b, const Reducer *reducer, Totals totals) {
    Expr *total = totals.items[reducer->count - 1];
    if (gives_location(reducer->id))
        return position_of_place(b, total);
    if (reducer->id == INTRINSIC_NORM2)
        return reducer->count > 1 ? root_of_scaled(b, totals.items)
                                  : make_intrinsic(b, "sqrt", total, NULL, NULL);
    return is_of_keys(reducer) ? value_of_key(b, reducer, total) : total;
}
