// Finds intrinsics, and matches and checks the arguments of their calls.
#include "frontend/ast/intrinsics/reductions.h"
#include "frontend/sema/expressions/loose_operations.h"
#include "frontend/sema/fold/fold.h"
#include "frontend/sema/intrinsics/intrinsics_table.h"
#include "frontend/support/extensions.h"

#include <string.h>

static const IntrinsicRow rows[] = {
#define INTRINSIC(id, name, class, module, dummies, type, shape)                                   \
    {{INTRINSIC_##id, name, INTRINSIC_CLASS_##class},                                              \
     MODULE_##module,                                                                              \
     dummies,                                                                                      \
     RESULT_##type,                                                                                \
     SHAPED_##shape},
#include "frontend/ast/intrinsics/intrinsics.def"
};

typedef struct Specific {
    Intrinsic intrinsic; // the generic's id, with its own name
    const char *arguments, *result;
} Specific;

static const Specific specifics[] = {
#define SPECIFIC(name, generic, arguments, result)                                                 \
    {{INTRINSIC_##generic, name,                                                                   \
      INTRINSIC_##generic == INTRINSIC_COMMAND_ARGUMENT_COUNT ? INTRINSIC_CLASS_TRANSFORMATIONAL   \
                                                              : INTRINSIC_CLASS_ELEMENTAL},        \
     arguments,                                                                                    \
     result},
#include "frontend/sema/intrinsics/intrinsics_specific.def"
};

static bool module_has(Name module, const IntrinsicRow *row) {
    switch (row->module) {
    case MODULE_NONE: return !module;
    case MODULE_C_BINDING: return name_is(module, "iso_c_binding");
    case MODULE_FORTRAN_ENV: return name_is(module, "iso_fortran_env");
    case MODULE_ARITHMETIC: return name_is(module, "ieee_arithmetic");
    case MODULE_EXCEPTIONS:
        return name_is(module, "ieee_exceptions") || name_is(module, "ieee_arithmetic");
    }
    return false;
}

const Intrinsic *intrinsic_find(Name name, Name module) {
    for (int i = 0; i < COUNT_OF(rows); i++)
        if (name_is(name, rows[i].intrinsic.name) && module_has(module, &rows[i]))
            return &rows[i].intrinsic;
    for (int i = 0; !module && i < COUNT_OF(specifics); i++)
        if (name_is(name, specifics[i].intrinsic.name))
            return &specifics[i].intrinsic;
    return NULL;
}

static const Specific *as_specific(const Intrinsic *intrinsic) {
    return intrinsic == &rows[intrinsic->id].intrinsic ? NULL : (const Specific *)intrinsic;
}

// Some names have two forms, which differ in the number of arguments.
static const IntrinsicRow *choose_form(IntrinsicId id, int count) {
    switch (id) {
    case INTRINSIC_ATAN: return &rows[count == 2 ? INTRINSIC_ATAN2 : id];
    case INTRINSIC_ATAND: return &rows[count == 2 ? INTRINSIC_ATAN2D : id];
    case INTRINSIC_BESSEL_JN: return &rows[count == 3 ? INTRINSIC_BESSEL_JN_RANGE : id];
    case INTRINSIC_BESSEL_YN: return &rows[count == 3 ? INTRINSIC_BESSEL_YN_RANGE : id];
    default: return &rows[id];
    }
}

// nvfortran takes ALLOCATED of a pointer for ASSOCIATED, and the reverse.
static IntrinsicId fitting_inquiry(Checker *checker, IntrinsicId id, ArgumentList *arguments) {
    if ((id != INTRINSIC_ALLOCATED && id != INTRINSIC_ASSOCIATED) || arguments->count != 1)
        return id;
    Argument argument = arguments->items[0];
    const Symbol *whole = expr_whole_symbol(argument.value);
    if (!whole || !symbol_is_indirect(whole) ||
        SYMBOL_HAS(whole, POINTER) == (id == INTRINSIC_ASSOCIATED))
        return id;
    extension_note(checker->context, EXTENSION_OTHER_INQUIRY, argument.span.location);
    argument.keyword = NULL;
    *arguments = (ArgumentList){0};
    VEC_PUSH(&checker->context->arena, arguments, argument);
    return SYMBOL_HAS(whole, POINTER) ? INTRINSIC_ASSOCIATED : INTRINSIC_ALLOCATED;
}

// ---- Matching ----

typedef struct Dummy {
    const char *keyword;
    const char *letters;
} Dummy;
typedef VEC(Dummy) DummyList;

static bool has(Dummy dummy, char letter) {
    return strchr(dummy.letters, letter) != NULL;
}

static DummyList read_dummies(Arena *arena, const IntrinsicRow *row, int actual_count) {
    DummyList dummies = {0};
    char *rest = arena_copy(arena, row->dummies, strlen(row->dummies));
    while (rest && *rest) {
        const char *keyword = strsep(&rest, ":");
        VEC_PUSH(arena, &dummies, (Dummy){keyword, strsep(&rest, " ")});
    }
    while (dummies.count && dummies.count < actual_count && has(VEC_LAST(dummies), '.'))
        VEC_PUSH(arena, &dummies,
                 (Dummy){arena_format(arena, "a%d", dummies.count + 1), VEC_LAST(dummies).letters});
    return dummies;
}

static int find_dummy(const IntrinsicCall *call, DummyList dummies, const char *keyword) {
    if (call->row->intrinsic.id == INTRINSIC_ALLOCATED && name_is(keyword, "scalar"))
        return 0;
    for (int i = 0; i < dummies.count; i++)
        if (name_is(keyword, dummies.items[i].keyword))
            return i;
    return -1;
}

// SUM(ARRAY, MASK) and its kin are forms without DIM.
static bool skips_dim(DummyList dummies, int position, const Expr *actual) {
    return position + 1 < dummies.count && has(dummies.items[position], 'd') &&
           name_is(dummies.items[position + 1].keyword, "mask") &&
           (actual->type.category == TYPE_LOGICAL || actual->rank > 0);
}

static bool match_arguments(IntrinsicCall *call, DummyList dummies, ArgumentList actuals) {
    Checker *checker = call->checker;
    int position = 0;
    bool after_keyword = false;
    VEC_EACH (actual, actuals) {
        Location at = actual->span.location;
        if (!actual->keyword)
            position += skips_dim(dummies, position, actual->value);
        int index = actual->keyword ? find_dummy(call, dummies, actual->keyword) : position++;
        after_keyword |= actual->keyword != NULL;
        if (after_keyword && !actual->keyword)
            check_error(checker, at, "an argument after one with a keyword needs a keyword too");
        else if (index < 0)
            check_error(checker, at, "'%s' has no argument '%s'", call->name, actual->keyword);
        else if (index >= dummies.count)
            check_error(checker, at, "too many arguments to '%s'", call->name);
        else if (call->arguments[index])
            check_error(checker, at, "argument '%s' of '%s' is given twice",
                        dummies.items[index].keyword, call->name);
        else {
            call->arguments[index] = actual->value;
            continue;
        }
        return false;
    }
    for (int i = 0; i < dummies.count; i++) {
        Dummy dummy = dummies.items[i];
        if (!call->arguments[i] && !has(dummy, '?') && !has(dummy, 'k')) {
            check_error(checker, call->expr->span.location, "argument '%s' of '%s' is missing",
                        dummy.keyword, call->name);
            return false;
        }
        if (has(dummy, 'k'))
            call->kind = call->arguments[i];
        else if (name_is(dummy.keyword, "dim"))
            call->dim = call->arguments[i];
        else if (name_is(dummy.keyword, "mask"))
            call->mask = call->arguments[i];
    }
    return true;
}

// ---- Each argument ----

static const struct {
    char letter;
    TypeCategory category;
    const char *text;
} categories[] = {
    {'I', TYPE_INTEGER, "integer"},     {'R', TYPE_REAL, "real"},
    {'Z', TYPE_COMPLEX, "complex"},     {'L', TYPE_LOGICAL, "logical"},
    {'C', TYPE_CHARACTER, "character"}, {'D', TYPE_DERIVED, "of a derived type"},
    {'P', TYPE_NONE, "a procedure"},
};

// "R8" is real(8). The kind is 0 when there is no digit, and the category unknown for "".
static Type type_from_letters(const char *letters) {
    for (int i = 0; i < COUNT_OF(categories); i++)
        if (categories[i].letter == letters[0])
            return type_of(categories[i].category, letters[1] ? letters[1] - '0' : 0);
    return type_of(TYPE_UNKNOWN, 0);
}

static bool allows(Dummy dummy, TypeCategory category) {
    if (category == TYPE_UNKNOWN)
        return true;
    if (category == TYPE_BOZ)
        return has(dummy, 'B');
    if (category == TYPE_ANY)
        return has(dummy, '*') || has(dummy, 'D');
    for (int i = 0; i < COUNT_OF(categories); i++)
        if (categories[i].category == category && has(dummy, categories[i].letter))
            return true;
    return has(dummy, '*') && category != TYPE_NONE;
}

static const char *allowed_text(Arena *arena, Dummy dummy) {
    Buffer text = {.arena = arena};
    for (int i = 0; i < COUNT_OF(categories); i++)
        if (has(dummy, categories[i].letter))
            buffer_format(&text, "%s%s", text.length ? " or " : "", categories[i].text);
    return has(dummy, '*') ? "typed data" : buffer_text(&text);
}

// What the argument must be, if it is not; otherwise NULL.
static const char *unmet_type(Context *context, Dummy dummy, Type only, Type type) {
    if (only.category != TYPE_UNKNOWN && type.category != TYPE_UNKNOWN && !has(dummy, 'k')) {
        if (only.kind && !type_equal(type, only))
            return type_text(context, only);
        for (int i = 0; i < COUNT_OF(categories); i++)
            if (categories[i].category == only.category && type.category != only.category)
                return categories[i].text;
    }
    return allows(dummy, type.category) ? NULL : allowed_text(&context->arena, dummy);
}

static const char *unmet_form(Dummy dummy, const Expr *actual) {
    if (actual->type.category == TYPE_UNKNOWN)
        return NULL;
    if (has(dummy, '!') && !expr_is_variable(actual))
        return "a variable";
    if (actual->rank == RANK_UNKNOWN)
        return NULL;
    if (has(dummy, '0') && actual->rank != 0)
        return "a scalar";
    if (has(dummy, '1') && actual->rank != 1)
        return "an array of rank 1";
    if (has(dummy, '2') && actual->rank != 2)
        return "an array of rank 2";
    return has(dummy, '+') && actual->rank == 0 ? "an array" : NULL;
}

static const char *unmet_attribute(IntrinsicId id, const Expr *first) {
    if (first->type.category == TYPE_UNKNOWN)
        return NULL;
    const Symbol *whole = first->kind == EXPR_PROCEDURE ? first->symbol : expr_whole_symbol(first);
    switch (id) {
    case INTRINSIC_PRESENT:
        return whole && SYMBOL_HAS(whole, OPTIONAL) ? NULL : "an optional dummy";
    case INTRINSIC_ALLOCATED: return whole && SYMBOL_HAS(whole, ALLOCATABLE) ? NULL : "allocatable";
    case INTRINSIC_ASSOCIATED:
        return (whole ? SYMBOL_HAS(whole, POINTER) : first->kind == EXPR_CALL) ? NULL : "a pointer";
    case INTRINSIC_C_LOC: return expr_is_variable(first) ? NULL : "a variable";
    default: return NULL;
    }
}

static bool check_argument(const IntrinsicCall *call, Dummy dummy, Type only, int index) {
    Context *context = call->checker->context;
    const Expr *actual = call->arguments[index];
    if (has(dummy, 'k') || has(dummy, 'd'))
        dummy.letters = has(dummy, 'k') ? "I0k" : "I0";
    const char *need = unmet_type(context, dummy, only, actual->type);
    if (need)
        need = arena_format(&context->arena, "%s, not %s", need, type_text(context, actual->type));
    if (!need)
        need = unmet_form(dummy, actual);
    if (!need && index == 0)
        need = unmet_attribute(call->row->intrinsic.id, actual);
    if (need)
        check_error(call->checker, actual->span.location, "argument '%s' of '%s' must be %s",
                    dummy.keyword, call->name, need);
    return !need;
}

// ---- Arguments that must agree ----

static bool mixes_numbers(IntrinsicId id) {
    return id == INTRINSIC_MAX || id == INTRINSIC_MIN || id == INTRINSIC_DOT_PRODUCT ||
           id == INTRINSIC_MATMUL || id == INTRINSIC_FINDLOC || id == INTRINSIC_MOD ||
           id == INTRINSIC_MODULO || id == INTRINSIC_DIM || id == INTRINSIC_SIGN;
}

// Widens `common` to hold `type` too, if the intrinsic allows the two together.
static bool join_types(IntrinsicId id, Type *common, Type type) {
    if (common->category == TYPE_BOZ || type.category == TYPE_BOZ) {
        *common = common->category == TYPE_BOZ ? type : *common;
        return true;
    }
    if (common->category != type.category &&
        !(mixes_numbers(id) && type_is_numeric(*common) && type_is_numeric(type)))
        return false;
    if (type.category == TYPE_CHARACTER)
        return mixes_numbers(id) || common->length == type.length ||
               common->length == LENGTH_UNKNOWN || type.length == LENGTH_UNKNOWN;
    if (type.category == TYPE_DERIVED || type.category == TYPE_ANY)
        return type_equal(*common, type);
    *common = type_of_arithmetic(*common, type);
    return true;
}

// `merge('yes', 'no', flag)`
static void pad_shorter_source(const IntrinsicCall *call) {
    Expr **sources = call->arguments;
    Type first = sources[0]->type, second = sources[1]->type;
    if (first.category != TYPE_CHARACTER || !type_equal(first, second) || first.length < 0 ||
        second.length < 0 || first.length == second.length)
        return;
    int longer = second.length > first.length;
    extension_note(call->checker->context, EXTENSION_MERGED_LENGTHS, call->expr->span.location);
    sources[!longer] = check_convert(call->checker, sources[!longer], sources[longer]->type);
}

// Sets `*known` to false when the type that they share cannot be told.
static bool convert_to_one_type(const IntrinsicCall *call, DummyList dummies, bool *known) {
    Checker *checker = call->checker;
    Type common = type_of(TYPE_BOZ, 0);
    if (call->row->intrinsic.id == INTRINSIC_MERGE)
        pad_shorter_source(call);
    for (int i = 0; i < call->count; i++) {
        const Expr *actual = call->arguments[i];
        if (!actual || !has(dummies.items[i], '='))
            continue;
        if (actual->type.category == TYPE_UNKNOWN) {
            *known = false;
        } else if (!join_types(call->row->intrinsic.id, &common, actual->type)) {
            const char *keyword = dummies.items[i].keyword;
            if (type_equal(common, actual->type))
                check_error(checker, actual->span.location,
                            "argument '%s' of '%s' must have the length of the first", keyword,
                            call->name);
            else
                check_error(checker, actual->span.location,
                            "argument '%s' of '%s' must be %s like the first, not %s", keyword,
                            call->name, type_text(checker->context, common),
                            type_text(checker->context, actual->type));
            return false;
        }
    }
    if (!*known || !(type_is_numeric(common) || common.category == TYPE_LOGICAL))
        return true;
    for (int i = 0; i < call->count; i++)
        if (call->arguments[i] && has(dummies.items[i], '=')) {
            if (checker->in_device_code)
                note_mixed_device_argument(checker, call->row->intrinsic.id, call->arguments[i],
                                           common);
            call->arguments[i] = check_convert(checker, call->arguments[i], common);
        }
    return true;
}

// The type of a BOZ constant that no other argument has given one.
static Type type_for_boz(const IntrinsicCall *call, const Expr *boz) {
    Type result = call->expr->type;
    switch (call->row->intrinsic.id) {
    case INTRINSIC_INT:
    case INTRINSIC_REAL: return result;
    case INTRINSIC_CMPLX: return type_of(TYPE_REAL, result.kind);
    case INTRINSIC_BGE:
    case INTRINSIC_BGT:
    case INTRINSIC_BLE:
    case INTRINSIC_BLT: return type_of(TYPE_INTEGER, 8);
    default: break;
    }
    bool is_wide = boz->value && (uint64_t)boz->value->elements[0].integer > UINT32_MAX;
    return is_wide ? type_of(TYPE_INTEGER, 8)
                   : scope_default_type(call->checker->scope, TYPE_INTEGER);
}

static void convert_boz_arguments(const IntrinsicCall *call) {
    for (int i = 0; i < call->count; i++) {
        Expr *actual = call->arguments[i];
        if (actual && actual->type.category == TYPE_BOZ && type_for_boz(call, actual).kind)
            call->arguments[i] = check_convert(call->checker, actual, type_for_boz(call, actual));
    }
}

// ---- The call ----

// gfortran's AND, OR and XOR take logicals too. NULL for any other call.
static Expr *logical_operation(const IntrinsicCall *call) {
    IntrinsicId id = call->row->intrinsic.id;
    if ((id != INTRINSIC_IAND && id != INTRINSIC_IOR && id != INTRINSIC_IEOR) ||
        call->arguments[0]->type.category != TYPE_LOGICAL ||
        call->arguments[1]->type.category != TYPE_LOGICAL || call->arguments[0]->rank ||
        call->arguments[1]->rank)
        return NULL;
    Checker *checker = call->checker;
    Expr *expr = expr_new(checker->context, EXPR_OPERATION, call->expr->span);
    expr->type = type_of_arithmetic(call->arguments[0]->type, call->arguments[1]->type);
    expr->operation.op = id == INTRINSIC_IAND ? OP_AND : id == INTRINSIC_IOR ? OP_OR : OP_NEQV;
    expr->operation.left = check_convert(checker, call->arguments[0], expr->type);
    expr->operation.right = check_convert(checker, call->arguments[1], expr->type);
    expr->operation.operator_span = expr->span;
    fold_expr(checker, expr);
    return expr;
}

// So does PGI's NOT.
static Expr *logical_negation(const IntrinsicCall *call) {
    if (call->row->intrinsic.id != INTRINSIC_NOT ||
        call->arguments[0]->type.category != TYPE_LOGICAL || call->arguments[0]->rank)
        return NULL;
    Expr *expr = expr_new(call->checker->context, EXPR_OPERATION, call->expr->span);
    expr->type = call->arguments[0]->type;
    expr->operation.op = OP_NOT;
    expr->operation.left = call->arguments[0];
    expr->operation.operator_span = expr->span;
    fold_expr(call->checker, expr);
    return expr;
}

// The specific names are for default and double precision types, whatever their kinds.
static Type type_in_scope(const Scope *scope, const char *letters) {
    Type type = type_from_letters(letters);
    if (type.kind == 4)
        return scope_default_type(scope, type.category);
    if (type.kind == 8 && type.category != TYPE_INTEGER)
        type.kind = scope_double_kind(scope);
    return type;
}

// Converts the arguments of a specific name, such as DSQRT, that are not of its `own` type. They
// take the widest kind of all, so nothing is lost. Returns the type that they must now have.
static Type fit_to_specific(const IntrinsicCall *call, DummyList dummies, Type own) {
    if (!type_is_numeric(own))
        return own;
    int count = call->count - (dummies.count && has(VEC_LAST(dummies), 'k'));
    Type widest = type_of(own.category, own.kind ?: 4);
    bool fits = true;
    for (int i = 0; i < count; i++) {
        if (!call->arguments[i] || !type_is_numeric(call->arguments[i]->type))
            return own;
        Type type = call->arguments[i]->type;
        fits &= own.kind ? type_equal(type, own) : type.category == own.category;
        widest = type_of_arithmetic(widest, type);
    }
    if (fits || widest.category != own.category)
        return own;
    for (int i = 0; i < count; i++)
        call->arguments[i] = check_convert(call->checker, call->arguments[i], widest);
    extension_note(call->checker->context, EXTENSION_SPECIFIC_NAME, call->expr->span.location);
    call->expr->intrinsic.is_misnamed = true;
    call->expr->intrinsic.is_wider_than_name = own.kind && widest.kind > own.kind;
    return widest;
}

// Of the two parts that CMPLX is given.
static void take_real_parts(const IntrinsicCall *call) {
    for (int i = 0; i < 2 && call->arguments[1]; i++) {
        Expr *part = call->arguments[i];
        if (part->type.category != TYPE_COMPLEX)
            continue;
        extension_note(call->checker->context, EXTENSION_COMPLEX_AS_PART, part->span.location);
        call->arguments[i] =
            check_convert(call->checker, part, type_of(TYPE_REAL, part->type.kind));
        call->expr->intrinsic.is_misnamed = true;
    }
}

// Returns NULL after check_error.
static Expr *check_matched_call(IntrinsicCall *call, DummyList dummies, const Specific *specific) {
    Checker *checker = call->checker;
    Expr *expr = call->expr;
    Type only = type_in_scope(checker->scope, specific ? specific->arguments : "");
    Type result = type_in_scope(checker->scope, specific ? specific->result : "");
    only = fit_to_specific(call, dummies, only);
    if (call->row->intrinsic.id == INTRINSIC_CMPLX)
        take_real_parts(call);
    for (int i = 0; i < call->count; i++)
        if (call->arguments[i] && !check_argument(call, dummies.items[i], only, i))
            return NULL;

    // DBLE(X) is REAL(X, 8), whereas AMAX0(I, J) is MAX(I, J) converted.
    if (result.kind && dummies.count && has(VEC_LAST(dummies), 'k')) {
        if (call->kind) {
            check_error(checker, call->kind->span.location, "too many arguments to '%s'",
                        call->name);
            return NULL;
        }
        call->kind = check_integer_constant(checker, result.kind, 4, expr->span);
        call->arguments[call->count - 1] = call->kind;
    }
    // SIGN's second argument does not widen the result (F2018 16.9.176).
    if (call->row->intrinsic.id == INTRINSIC_SIGN)
        result = call->arguments[0]->type;

    bool type_is_known = true;
    if (!convert_to_one_type(call, dummies, &type_is_known) || !intrinsic_set_result(call))
        return NULL;
    convert_boz_arguments(call);
    if (expr->type.category == TYPE_BOZ)
        expr->type = call->arguments[0]->type;
    if (!type_is_known && (call->row->type == RESULT_FIRST || call->row->type == RESULT_LONGEST))
        expr->type = result;
    fold_expr(checker, expr);
    return result.kind ? check_convert(checker, expr, result) : expr;
}

// `sum(flags)` is `count(flags)`. Returns NULL for any other call.
static Expr *sum_of_logicals(Checker *checker, const Intrinsic *intrinsic, ArgumentList arguments,
                             Span span) {
    if (intrinsic->id != INTRINSIC_SUM || !arguments.count ||
        (arguments.items[0].keyword && !name_is(arguments.items[0].keyword, "array")) ||
        arguments.items[0].value->type.category != TYPE_LOGICAL)
        return NULL;
    extension_note(checker->context, EXTENSION_LOGICAL_SUM, span.location);
    ArgumentList ones = {ARENA_ARRAY(&checker->context->arena, Argument, arguments.count),
                         arguments.count, arguments.count};
    memcpy(ones.items, arguments.items, (size_t)arguments.count * sizeof *ones.items);
    ones.items[0].value = check_convert(checker, ones.items[0].value,
                                        scope_default_type(checker->scope, TYPE_INTEGER));
    Expr *count = intrinsic_check_call(checker, intrinsic, ones, span);
    if (count->kind == EXPR_INTRINSIC)
        count->intrinsic.is_misnamed = true;
    return count;
}

Expr *intrinsic_check_call(Checker *checker, const Intrinsic *intrinsic, ArgumentList arguments,
                           Span span) {
    Expr *count = sum_of_logicals(checker, intrinsic, arguments, span);
    if (count)
        return count;
    Arena *arena = &checker->context->arena;
    Expr *stream = NULL;
    if (!checker->in_device_code && intrinsic_is_reduction(intrinsic->id)) {
        ArgumentList all = arguments;
        arguments = (ArgumentList){0};
        VEC_EACH (argument, all)
            if (name_is(argument->keyword, "stream"))
                stream = argument->value;
            else
                VEC_PUSH(arena, &arguments, *argument);
    }
    const Specific *specific = as_specific(intrinsic);
    IntrinsicId id = fitting_inquiry(checker, intrinsic->id, &arguments);
    const IntrinsicRow *row = choose_form(id, arguments.count);
    DummyList dummies = read_dummies(arena, row, arguments.count);
    Expr *expr = expr_new(checker->context, EXPR_INTRINSIC, span);
    expr->intrinsic.which = &row->intrinsic;
    expr->intrinsic.stream = stream;
    expr->intrinsic.arguments =
        (ExprList){ARENA_ARRAY(arena, Expr *, dummies.count), dummies.count, dummies.count};
    IntrinsicCall call = {
        .checker = checker,
        .row = row,
        .name = intrinsic->name,
        .expr = expr,
        .arguments = expr->intrinsic.arguments.items,
        .count = dummies.count,
    };
    if (!match_arguments(&call, dummies, arguments))
        return check_opaque(checker, span, arguments);
    Expr *result = specific ? logical_operation(&call) : logical_negation(&call);
    if (!result)
        result = check_matched_call(&call, dummies, specific);
    return result ? result : check_opaque(checker, span, arguments);
}
