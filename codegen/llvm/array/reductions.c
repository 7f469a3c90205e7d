// The intrinsics that combine many elements into one, or find one among them.
#include "frontend/ast/intrinsics/reductions.h"
#include "codegen/llvm/build.h"
#include "codegen/llvm/checks.h"

#include <float.h>
#include <math.h>

// Which of Array.operands is which.
enum { SOURCE, MASK, BACK, OTHER, OPERANDS };

// Each is a stack variable.
typedef struct Accumulator {
    IntrinsicId id;
    Type type; // of `total`
    LLVMValueRef total, scale, found;
    LLVMValueRef position[MAX_RANK];
} Accumulator;

static bool is_location(IntrinsicId id) {
    return id == INTRINSIC_MAXLOC || id == INTRINSIC_MINLOC || id == INTRINSIC_FINDLOC;
}

static LLVMValueRef number(Emitter *e, Type type, long double value) {
    Scalar scalar = {.number = {value, 0}};
    if (type.category == TYPE_INTEGER)
        scalar = (Scalar){.integer = (int64_t)value};
    else if (type.category == TYPE_LOGICAL)
        scalar = (Scalar){.logical = value != 0};
    return scalar_constant(&e->ir, type, scalar);
}

// What MAXVAL or MINVAL gives for no elements.
static LLVMValueRef least_extreme(Emitter *e, Type type, bool of_maximum) {
    if (type.category == TYPE_INTEGER) {
        long double limit = ldexpl(1, (8 * type.kind) - 1);
        return number(e, type, of_maximum ? -limit : limit - 1);
    }
    long double huge = type.kind == 8 ? DBL_MAX : FLT_MAX;
    huge = type.kind == 2 ? 65504 : huge;
    return number(e, type, of_maximum ? -huge : huge);
}

static LLVMValueRef operate(Emitter *e, Operator op, Type type, LLVMValueRef a, LLVMValueRef b) {
    return scalar_operation(&e->ir, op, type, a, b);
}

static LLVMValueRef holds(Emitter *e, Operator op, Value a, Value b) {
    if (a.type.category == TYPE_CHARACTER)
        return character_compare(e, op, a, b);
    op = a.type.category == TYPE_LOGICAL ? OP_EQV : op;
    return scalar_is_true(&e->ir, operate(e, op, a.type, a.ref, b.ref));
}

static Accumulator accumulator_start(Emitter *e, const Array *array) {
    const Array *source = array->operands[SOURCE];
    IntrinsicId id = array->expr->intrinsic.which->id;
    bool keeps_best = id == INTRINSIC_MAXLOC || id == INTRINSIC_MINLOC;
    Accumulator sum = {.id = id, .type = keeps_best ? source->type : array->type};
    LLVMValueRef initial = number(e, sum.type, id == INTRINSIC_PRODUCT || id == INTRINSIC_ALL);
    if (id == INTRINSIC_IALL)
        initial = number(e, sum.type, -1);
    if (id == INTRINSIC_MAXVAL || id == INTRINSIC_MINVAL)
        initial = least_extreme(e, sum.type, id == INTRINSIC_MAXVAL);
    sum.total = stack_variable(e, LLVMTypeOf(initial), initial);
    sum.found = stack_variable(e, int_type(e, 1), bit(e, false));
    if (id == INTRINSIC_NORM2)
        sum.scale = stack_variable(e, LLVMTypeOf(initial), number(e, sum.type, 1));
    for (int d = 0; is_location(id) && d < source->rank; d++)
        sum.position[d] = stack_variable(e, int_type(e, 64), i64(e, 0));
    return sum;
}

// A NaN is the best only until there is a number.
static LLVMValueRef is_new_best(Emitter *e, const Accumulator *sum, Value x,
                                LLVMValueRef backwards) {
    bool maximum = sum->id == INTRINSIC_MAXVAL || sum->id == INTRINSIC_MAXLOC;
    Value best = {.type = x.type, .ref = get(e, sum->total)};
    LLVMValueRef better = either(e, holds(e, maximum ? OP_GT : OP_LT, x, best),
                                 both(e, backwards, holds(e, OP_EQ, x, best)));
    if (x.type.category == TYPE_REAL)
        better = either(e, better, both(e, holds(e, OP_NE, best, best), holds(e, OP_EQ, x, x)));
    return either(e, better, negation(e, get(e, sum->found)));
}

static void accumulate_best(Emitter *e, const Array *array, const Accumulator *sum, Value x,
                            const LLVMValueRef *index) {
    const Array *back = array->operands[BACK];
    LLVMValueRef backwards = back ? scalar_is_true(&e->ir, back->scalar.ref) : bit(e, false);
    LLVMValueRef take;
    const Array *wanted = array->operands[OTHER]; // by FINDLOC
    if (wanted) {
        take = both(e, holds(e, OP_EQ, x, wanted->scalar),
                    either(e, backwards, negation(e, get(e, sum->found))));
    } else {
        take = is_new_best(e, sum, x, backwards);
        set(e, sum->total, choose(e, take, x.ref, get(e, sum->total)));
    }
    set(e, sum->found, either(e, take, get(e, sum->found)));
    for (int d = 0; d < MAX_RANK && sum->position[d]; d++)
        set(e, sum->position[d],
            choose(e, take, plus(e, index[d], i64(e, 1)), get(e, sum->position[d])));
}

// Keeps the sum of squares relative to the largest magnitude, so that it cannot overflow.
static LLVMValueRef add_scaled_square(Emitter *e, const Accumulator *sum, LLVMValueRef x) {
    Type type = sum->type;
    LLVMValueRef scale = get(e, sum->scale);
    LLVMValueRef total = get(e, sum->total);
    x = choose(e, LLVMBuildFCmp(BUILDER, LLVMRealOLT, x, number(e, type, 0), ""),
               LLVMBuildFNeg(BUILDER, x, ""), x);
    LLVMValueRef grows = LLVMBuildFCmp(BUILDER, LLVMRealOGT, x, scale, "");
    LLVMValueRef ratio =
        operate(e, OP_DIVIDE, type, choose(e, grows, scale, x), choose(e, grows, x, scale));
    LLVMValueRef square = operate(e, OP_MULTIPLY, type, ratio, ratio);
    set(e, sum->scale, choose(e, grows, x, scale));
    LLVMValueRef rescaled =
        operate(e, OP_ADD, type, number(e, type, 1), operate(e, OP_MULTIPLY, type, total, square));
    return choose(e, grows, rescaled, operate(e, OP_ADD, type, total, square));
}

static LLVMValueRef add_product(Emitter *e, Type type, LLVMValueRef total, LLVMValueRef a,
                                LLVMValueRef b) {
    bool logical = type.category == TYPE_LOGICAL;
    return operate(e, logical ? OP_OR : OP_ADD, type, total,
                   operate(e, logical ? OP_AND : OP_MULTIPLY, type, a, b));
}

static LLVMValueRef conjugate(Emitter *e, Value value) {
    if (value.type.category != TYPE_COMPLEX)
        return value.ref;
    LLVMValueRef imaginary = LLVMBuildExtractValue(BUILDER, value.ref, 1, "");
    return LLVMBuildInsertValue(BUILDER, value.ref, LLVMBuildFNeg(BUILDER, imaginary, ""), 1, "");
}

static void accumulate(Emitter *e, const Array *array, const Accumulator *sum,
                       const LLVMValueRef *index) {
    const Array *mask = array->operands[MASK];
    LLVMBasicBlockRef after =
        open_if(e, mask ? scalar_is_true(&e->ir, array_element(e, mask, index).ref) : bit(e, true));
    Value x = array_element(e, array->operands[SOURCE], index);
    LLVMValueRef total = get(e, sum->total);
    Type type = sum->type;
    switch (sum->id) {
    case INTRINSIC_SUM: total = operate(e, OP_ADD, type, total, x.ref); break;
    case INTRINSIC_PRODUCT: total = operate(e, OP_MULTIPLY, type, total, x.ref); break;
    case INTRINSIC_ALL: total = operate(e, OP_AND, type, total, x.ref); break;
    case INTRINSIC_ANY: total = operate(e, OP_OR, type, total, x.ref); break;
    case INTRINSIC_PARITY: total = operate(e, OP_NEQV, type, total, x.ref); break;
    case INTRINSIC_IALL: total = both(e, total, x.ref); break;
    case INTRINSIC_IANY: total = either(e, total, x.ref); break;
    case INTRINSIC_IPARITY: total = LLVMBuildXor(BUILDER, total, x.ref, ""); break;
    case INTRINSIC_NORM2: total = add_scaled_square(e, sum, x.ref); break;
    case INTRINSIC_COUNT:
        total = plus(e, total,
                     LLVMBuildZExt(BUILDER, scalar_is_true(&e->ir, x.ref), LLVMTypeOf(total), ""));
        break;
    case INTRINSIC_DOT_PRODUCT:
        total = add_product(e, type, total, conjugate(e, x),
                            array_element(e, array->operands[OTHER], index).ref);
        break;
    default: accumulate_best(e, array, sum, x, index); total = get(e, sum->total);
    }
    set(e, sum->total, total);
    fall_into(e, after);
}

static Value accumulated(Emitter *e, const Array *array, const Accumulator *sum,
                         LLVMValueRef dimension) {
    LLVMValueRef position[MAX_RANK];
    int rank = 0;
    for (; rank < MAX_RANK && sum->position[rank]; rank++)
        position[rank] = get(e, sum->position[rank]);
    if (rank)
        return value_from_index(e, list_element(e, position, rank, dimension), array->type);
    LLVMValueRef total = get(e, sum->total);
    if (sum->id == INTRINSIC_NORM2)
        total = operate(e, OP_MULTIPLY, sum->type, get(e, sum->scale),
                        scalar_math(&e->ir, "sqrt", &total, 1));
    return (Value){.type = array->type, .ref = total};
}

// The dimension that is reduced is kept in `scalar`.
static Value read_along_dimension(Emitter *e, const Array *array, const LLVMValueRef *index) {
    const Array *source = array->operands[SOURCE];
    LLVMValueRef dimension = array->scalar.ref;
    Accumulator sum = accumulator_start(e, array);
    Counter counter;
    LLVMValueRef along =
        counter_open(e, &counter, list_element(e, source->extents, source->rank, dimension));
    LLVMValueRef full[MAX_RANK];
    list_with(e, index, array->rank, dimension, along, full);
    accumulate(e, array, &sum, full);
    counter_close(e, &counter);
    return accumulated(e, array, &sum, dimension);
}

static Array *reduce_along(Emitter *e, Array *array, const Array *dim) {
    const Array *source = array->operands[SOURCE];
    array->scalar.ref = dimension_of(e, dim, source->rank);
    list_without(e, source->extents, source->rank, array->scalar.ref, array->extents);
    array->read = read_along_dimension;
    array->most_elements = source->most_elements;
    array->costly = true;
    return array;
}

static Array *reduce_whole(Emitter *e, Array *array) {
    const Array *source = array->operands[SOURCE];
    Accumulator sum = accumulator_start(e, array);
    LoopNest nest;
    nest_open(e, &nest, source->rank, source->extents);
    accumulate(e, array, &sum, nest.index);
    nest_close(e, &nest);
    if (!array->rank) {
        array->scalar = accumulated(e, array, &sum, i64(e, 0));
        return array;
    }
    LLVMValueRef count = i64(e, source->rank);
    Place place = place_temporary(e, array->type, NULL, 1, &count, 0);
    for (int d = 0; d < source->rank; d++) {
        LLVMValueRef index = i64(e, d);
        Place element = place_element(e, &place, &index);
        place_store(e, &element, accumulated(e, array, &sum, index));
    }
    return array_of_place(e, place);
}

static Value read_matmul(Emitter *e, const Array *array, const LLVMValueRef *index) {
    const Array *a = array->operands[0];
    const Array *b = array->operands[1];
    LLVMValueRef zero = number(e, array->type, 0);
    LLVMValueRef total = stack_variable(e, LLVMTypeOf(zero), zero);
    Counter counter;
    LLVMValueRef inner = b->extents[0];
    LLVMValueRef k =
        counter_open(e, &counter, LLVMIsAConstantInt(inner) ? inner : a->extents[a->rank - 1]);
    LLVMValueRef in_a[] = {a->rank == 2 ? index[0] : k, k};
    LLVMValueRef in_b[] = {k, index[array->rank - 1]};
    LLVMValueRef left = array_element(e, a, in_a).ref;
    LLVMValueRef right = array_element(e, b, in_b).ref;
    set(e, total, add_product(e, array->type, get(e, total), left, right));
    counter_close(e, &counter);
    return (Value){.type = array->type, .ref = get(e, total)};
}

static Array *array_of_matmul(Emitter *e, const Expr *call) {
    Array *array = array_new(e, call, read_matmul);
    array->operands = ARENA_ARRAY(e->arena, const Array *, 2);
    for (int i = 0; i < 2; i++) {
        const Array *operand = array_of(e, call->intrinsic.arguments.items[i]);
        array->operands[i] = operand->costly ? array_of_place(e, array_copy(e, operand)) : operand;
    }
    const Array *first = array->operands[0];
    check_conforms(e, call->intrinsic.arguments.items[1], "the argument",
                   &(Array){.rank = 1, .extents = {array->operands[1]->extents[0]}},
                   &(Array){.rank = 1, .extents = {first->extents[first->rank - 1]}});
    if (array->operands[0]->rank == 2)
        array->extents[0] = array->operands[0]->extents[0];
    if (array->operands[1]->rank == 2)
        array->extents[array->rank - 1] = array->operands[1]->extents[1];
    array->costly = true;
    return array;
}

static Value read_optional_mask(Emitter *e, const Array *array, const LLVMValueRef *index) {
    LLVMValueRef truth = number(e, array->type, 1);
    LLVMValueRef result = stack_variable(e, LLVMTypeOf(truth), truth);
    LLVMBasicBlockRef after = open_if(e, is_not_null(e, array->place->address));
    Place element = place_element(e, array->place, index);
    set(e, result, place_load(e, &element).ref);
    fall_into(e, after);
    return (Value){.type = array->type, .ref = get(e, result)};
}

static const Array *array_of_mask(Emitter *e, const Expr *mask) {
    if (!may_be_absent_dummy(mask))
        return array_of(e, mask);
    Array *array = array_of_place(e, place_or_nothing(e, mask));
    array->read = read_optional_mask;
    return array;
}

Array *array_of_reduction(Emitter *e, const Expr *call) {
    IntrinsicId id = call->intrinsic.which->id;
    if (id == INTRINSIC_MATMUL)
        return array_of_matmul(e, call);
    ReductionArguments given = reduction_arguments(call);
    if (!given.array || (given.array->type.category == TYPE_CHARACTER && id != INTRINSIC_FINDLOC))
        return NULL;
    Array *array = array_new(e, call, NULL);
    array->operands = ARENA_ARRAY(e->arena, const Array *, OPERANDS);
    array->operands[SOURCE] = array_of(e, given.array);
    array->operands[MASK] = array_of_mask(e, given.mask);
    array->operands[BACK] = array_of(e, given.back);
    array->operands[OTHER] = array_of(e, given.other);
    if (given.other)
        check_conforms(e, given.other, "the argument", array->operands[OTHER],
                       array->operands[SOURCE]);
    if (given.mask && !may_be_absent_dummy(given.mask))
        check_conforms(e, given.mask, "the mask", array->operands[MASK], array->operands[SOURCE]);
    const Array *dim = array_of(e, given.dim);
    return dim && call->rank ? reduce_along(e, array, dim) : reduce_whole(e, array);
}
