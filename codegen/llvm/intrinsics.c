// Sends each intrinsic to the code for its family, and answers the inquiries.
#include "codegen/llvm/build.h"
#include "frontend/ast/intrinsics/reductions.h"

static const char *quoted_name(Emitter *e, const Expr *call) {
    return arena_format(e->arena, "intrinsic '%s'", call->intrinsic.which->name);
}

// The types of the IEEE modules hold one integer.
static LLVMValueRef as_scalar(Emitter *e, Value value) {
    if (value.type.category != TYPE_DERIVED)
        return value.ref;
    return LLVMBuildLoad2(BUILDER, int_type(e, 32), value.ref, "");
}

Value apply_elemental_intrinsic(Emitter *e, const Expr *call, const Value *arguments) {
    Value result = {.type = call->type};
    if (call->intrinsic.which->id == INTRINSIC_MERGE)
        return value_copy(e, value_select(e, scalar_is_true(&e->ir, arguments[2].ref), arguments[0],
                                          arguments[1]));
    if (character_intrinsic(e, call, arguments, &result) ||
        lane_intrinsic(e, call, arguments, &result))
        return result;
    if (arguments[0].type.category == TYPE_CHARACTER)
        return unsupported_value(e, call,
                                 arena_format(e->arena, "%s of characters", quoted_name(e, call)));
    int count = call->intrinsic.arguments.count;
    LLVMValueRef *scalars = ARENA_ARRAY(e->arena, LLVMValueRef, count);
    for (int i = 0; i < count; i++)
        scalars[i] = as_scalar(e, arguments[i]);
    result.ref = scalar_intrinsic(&e->ir, call, scalars);
    if (!result.ref)
        return unsupported_value(e, call, quoted_name(e, call));
    if (call->type.category == TYPE_DERIVED)
        result.ref = stack_variable(e, LLVMTypeOf(result.ref), result.ref);
    return result;
}

// The bounds and length of any expression, which is not computed unless it has to be.
static Place bounds_of(Emitter *e, const Expr *expr) {
    if (expr_root_symbol(expr))
        return place_or_nothing(e, expr);
    const Array *array = array_of(e, expr);
    return place_contiguous(e, array->type, NULL, array->length, array->rank, array->extents);
}

static LLVMValueRef bound(Emitter *e, IntrinsicId id, const Dimension *dimension) {
    if (id == INTRINSIC_SIZE || id == INTRINSIC_SHAPE)
        return dimension->extent;
    LLVMValueRef empty = compare(e, LLVMIntEQ, dimension->extent, i64(e, 0));
    LLVMValueRef lower = choose(e, empty, i64(e, 1), dimension->lower);
    return id == INTRINSIC_LBOUND ? lower : plus(e, lower, minus(e, dimension->extent, i64(e, 1)));
}

static Value bound_at(Emitter *e, const Expr *call, const Place *place, LLVMValueRef index) {
    IntrinsicId id = call->intrinsic.which->id;
    LLVMValueRef result = i64(e, 0);
    for (int d = 0; d < place->rank; d++)
        if (!LLVMIsAConstantInt(index) || equals_constant(index, d))
            result = choose(e, compare(e, LLVMIntEQ, index, i64(e, d)),
                            bound(e, id, &place->dimensions[d]), result);
    return value_from_index(e, result, call->type);
}

static Value read_bound(Emitter *e, const Array *array, const LLVMValueRef *index) {
    return bound_at(e, array->expr, array->operands[0]->place, index[0]);
}

static void require_last_extent(Emitter *e, const Expr *call, const Expr *dim) {
    const Symbol *whole = expr_whole_symbol(call->intrinsic.arguments.items[0]);
    int64_t which;
    if (whole && whole->shape.kind == SHAPE_ASSUMED_SIZE &&
        call->intrinsic.which->id != INTRINSIC_LBOUND &&
        (!dim || (expr_integer_value(dim, &which) && which == whole->shape.rank)))
        diag_error(e->ir.context, call->span.location,
                   "'%s' has assumed size, so its last extent is not known", whole->name);
}

static Array *array_of_bounds(Emitter *e, const Expr *call) {
    Expr *const *arguments = call->intrinsic.arguments.items;
    const Expr *dim = call->intrinsic.which->id == INTRINSIC_SHAPE ? NULL : arguments[1];
    require_last_extent(e, call, dim);
    Place place = bounds_of(e, arguments[0]);
    Array *array = array_new(e, call, call->rank ? read_bound : NULL);
    array->operands = ARENA_NEW(e->arena, const Array *);
    array->operands[0] = array_of_place(e, place);
    if (dim)
        array->scalar = bound_at(e, call, &place, minus(e, index_of(e, dim), i64(e, 1)));
    else if (!call->rank)
        array->scalar = value_from_index(e, place_count(e, &place), call->type);
    return array;
}

static LLVMValueRef is_associated(Emitter *e, const Expr *pointer, const Expr *target) {
    Place place = place_or_nothing(e, pointer);
    LLVMValueRef truth = is_not_null(e, place.address);
    if (!target)
        return truth;
    Place other = place_or_nothing(e, target);
    if (other.rank != place.rank)
        return bit(e, false);
    truth =
        both(e, truth, compare(e, LLVMIntEQ, generic(e, place.address), generic(e, other.address)));
    for (int d = 0; d < place.rank; d++) {
        const Dimension *a = &place.dimensions[d];
        const Dimension *b = &other.dimensions[d];
        LLVMValueRef same_steps = either(e, compare(e, LLVMIntEQ, a->stride, b->stride),
                                         compare(e, LLVMIntEQ, a->extent, i64(e, 1)));
        LLVMValueRef same_extent = both(e, compare(e, LLVMIntEQ, a->extent, b->extent),
                                        compare(e, LLVMIntNE, a->extent, i64(e, 0)));
        truth = both(e, truth, both(e, same_steps, same_extent));
    }
    return truth;
}

static LLVMValueRef is_present(Emitter *e, const Expr *dummy) {
    if (dummy->kind != EXPR_VARIABLE || !SYMBOL_HAS(dummy->symbol, OPTIONAL)) {
        diag_error(e->ir.context, dummy->span.location, "PRESENT needs an optional dummy argument");
        return bit(e, true);
    }
    const Variable *variable = variable_of(e, dummy->symbol);
    return is_not_null(e, variable->descriptor ? variable->descriptor : variable->place.address);
}

static LLVMValueRef address_as_integer(Emitter *e, const Expr *expr) {
    return LLVMBuildPtrToInt(BUILDER, generic(e, place_or_nothing(e, expr).address),
                             int_type(e, 64), "");
}

static LLVMValueRef c_associated(Emitter *e, const Expr *first, const Expr *second) {
    LLVMValueRef address = LLVMBuildLoad2(BUILDER, int_type(e, 64), value_of(e, first).ref, "");
    LLVMValueRef truth = compare(e, LLVMIntNE, address, i64(e, 0));
    if (!second)
        return truth;
    LLVMValueRef other = LLVMBuildLoad2(BUILDER, int_type(e, 64), value_of(e, second).ref, "");
    return both(e, truth, compare(e, LLVMIntEQ, address, other));
}

static Value size_in_bytes(Emitter *e, const Expr *call, bool of_all, int scale) {
    Place place = bounds_of(e, call->intrinsic.arguments.items[0]);
    if (of_all)
        require_last_extent(e, call, NULL);
    LLVMValueRef count = of_all ? place_count(e, &place) : i64(e, scale);
    return value_from_index(e, times(e, place_element_size(e, &place), count), call->type);
}

// Dynamic types are known here; see Trait.
static LLVMValueRef types_are_related(Emitter *e, const Expr *call) {
    const DerivedType *a = bounds_of(e, call->intrinsic.arguments.items[0]).type.derived;
    const DerivedType *b = bounds_of(e, call->intrinsic.arguments.items[1]).type.derived;
    return bit(
        e, derived_extends(a, b) &&
               (call->intrinsic.which->id == INTRINSIC_EXTENDS_TYPE_OF || derived_extends(b, a)));
}

static bool scalar_result(Emitter *e, const Expr *call, Value *result) {
    Expr *const *arguments = call->intrinsic.arguments.items;
    Type type = call->type;
    switch (call->intrinsic.which->id) {
    case INTRINSIC_ALLOCATED:
        *result = value_from_bit(e, is_associated(e, arguments[0], NULL), type);
        break;
    case INTRINSIC_ASSOCIATED:
        *result = value_from_bit(e, is_associated(e, arguments[0], arguments[1]), type);
        break;
    case INTRINSIC_PRESENT: *result = value_from_bit(e, is_present(e, arguments[0]), type); break;
    case INTRINSIC_IS_CONTIGUOUS: {
        Place place = bounds_of(e, arguments[0]);
        place.sequence = NULL; // the procedure sees one that is
        *result = value_from_bit(e, place_is_contiguous(e, &place), type);
        break;
    }
    case INTRINSIC_EXTENDS_TYPE_OF:
    case INTRINSIC_SAME_TYPE_AS:
        *result = value_from_bit(e, types_are_related(e, call), type);
        break;
    case INTRINSIC_LEN: *result = size_in_bytes(e, call, false, 1); break;
    case INTRINSIC_STORAGE_SIZE: *result = size_in_bytes(e, call, false, 8); break;
    case INTRINSIC_SIZEOF:
    case INTRINSIC_C_SIZEOF: *result = size_in_bytes(e, call, true, 1); break;
    case INTRINSIC_LOC:
        *result = value_from_index(e, address_as_integer(e, arguments[0]), type);
        break;
    case INTRINSIC_C_LOC:
        *result =
            (Value){.type = type,
                    .ref = stack_variable(e, int_type(e, 64), address_as_integer(e, arguments[0]))};
        LLVMSetAlignment(result->ref, sizeof(int64_t));
        break;
    case INTRINSIC_C_ASSOCIATED:
        *result = value_from_bit(e, c_associated(e, arguments[0], arguments[1]), type);
        break;
    case INTRINSIC_TRIM: *result = character_trim(e, value_of(e, arguments[0])); break;
    case INTRINSIC_REPEAT:
        *result = character_repeat(e, value_of(e, arguments[0]), index_of(e, arguments[1]));
        break;
    default: return false;
    }
    return true;
}

// Its value is a part of its argument's memory, which stores may change.
bool is_trim_call(const Expr *expr) {
    return expr->kind == EXPR_INTRINSIC && expr->intrinsic.which->id == INTRINSIC_TRIM &&
           !expr->value;
}

// The whole string is copied, since its length is often constant.
Value trimmed_copy(Emitter *e, const Expr *call) {
    return character_trim(e, value_copy(e, value_of(e, call->intrinsic.arguments.items[0])));
}

// Counting from 0. One that is out of range is taken as the first, to keep indices in bounds.
LLVMValueRef dimension_of(Emitter *e, const Array *dim, int rank) {
    if (!dim || rank == 1)
        return i64(e, 0);
    LLVMValueRef dimension = minus(e, value_as_index(e, dim->scalar), i64(e, 1));
    return choose(e, compare(e, LLVMIntULT, dimension, i64(e, rank)), dimension, i64(e, 0));
}

LLVMValueRef list_element(Emitter *e, const LLVMValueRef *list, int count, LLVMValueRef index) {
    LLVMValueRef result = list[0];
    for (int i = 1; i < count; i++)
        result = choose(e, compare(e, LLVMIntEQ, index, i64(e, i)), list[i], result);
    return result;
}

void list_without(Emitter *e, const LLVMValueRef *list, int count, LLVMValueRef index,
                  LLVMValueRef *shorter) {
    for (int i = 0; i + 1 < count; i++)
        shorter[i] = choose(e, compare(e, LLVMIntSLT, i64(e, i), index), list[i], list[i + 1]);
}

void list_with(Emitter *e, const LLVMValueRef *list, int count, LLVMValueRef index,
               LLVMValueRef item, LLVMValueRef *longer) {
    for (int i = 0; i <= count; i++) {
        longer[i] = item;
        if (i < count)
            longer[i] = choose(e, compare(e, LLVMIntSLT, i64(e, i), index), list[i], longer[i]);
        if (i > 0)
            longer[i] = choose(e, compare(e, LLVMIntSGT, i64(e, i), index), list[i - 1], longer[i]);
    }
}

bool may_be_absent_dummy(const Expr *argument) {
    return argument && argument->kind == EXPR_VARIABLE && SYMBOL_HAS(argument->symbol, OPTIONAL);
}

static void refuse_optional_dummies(Emitter *e, const Expr *call) {
    IntrinsicId id = call->intrinsic.which->id;
    bool needs_two = id == INTRINSIC_DOT_PRODUCT || id == INTRINSIC_MATMUL ||
                     id == INTRINSIC_CSHIFT || id == INTRINSIC_EOSHIFT || id == INTRINSIC_PACK ||
                     id == INTRINSIC_RESHAPE || id == INTRINSIC_FINDLOC ||
                     id == INTRINSIC_TRANSFER || id == INTRINSIC_REPEAT;
    if (id == INTRINSIC_SPREAD || id == INTRINSIC_UNPACK)
        return;
    for (int i = needs_two ? 2 : 1; i < call->intrinsic.arguments.count; i++) {
        const Expr *argument = call->intrinsic.arguments.items[i];
        if (may_be_absent_dummy(argument) && argument != reduction_arguments(call).mask) {
            unsupported_value(e, argument, "an optional dummy as an intrinsic's optional argument");
            diag_note(e->ir.context, NOWHERE, "if it is present there, write (%s)",
                      argument->symbol->name);
        }
    }
}

Array *array_of_intrinsic(Emitter *e, const Expr *call) {
    IntrinsicId id = call->intrinsic.which->id;
    refuse_optional_dummies(e, call);
    if (id == INTRINSIC_SIZE || id == INTRINSIC_SHAPE || id == INTRINSIC_LBOUND ||
        id == INTRINSIC_UBOUND)
        return array_of_bounds(e, call);
    Array *array = array_of_reduction(e, call);
    array = array ? array : array_of_transformation(e, call);
    if (array)
        return array;
    array = array_new(e, call, NULL);
    if (!scalar_result(e, call, &array->scalar))
        array->scalar = unsupported_value(e, call, quoted_name(e, call));
    array->length = array->scalar.length;
    for (int d = 0; d < array->rank; d++)
        array->extents[d] = i64(e, 0);
    return array;
}

static void emit_mvbits(Emitter *e, const Expr *call) {
    enum { FROM, FROM_POSITION, LENGTH, TO, TO_POSITION, ARGUMENTS };
    Expr *const *arguments = call->intrinsic.arguments.items;
    Place target = place_of(e, arguments[TO]);
    const Array *arrays[ARGUMENTS];
    for (int i = 0; i < ARGUMENTS; i++) {
        arrays[i] = i == TO ? array_of_place(e, target) : array_of(e, arguments[i]);
        if (i != TO && assignment_needs_copy(arguments[TO], arguments[i]))
            arrays[i] = array_of_place(e, array_copy(e, arrays[i]));
    }
    LoopNest nest;
    nest_open(e, &nest, target.rank, arrays[TO]->extents);
    // Twice the widest integer, so that no shift is by the whole width.
    LLVMValueRef wide[ARGUMENTS];
    for (int i = 0; i < ARGUMENTS; i++)
        wide[i] = LLVMBuildZExt(BUILDER, array_element(e, arrays[i], nest.index).ref,
                                int_type(e, 128), "");
    LLVMValueRef one = int_like(wide[TO], 1);
    LLVMValueRef mask = minus(e, LLVMBuildShl(BUILDER, one, wide[LENGTH], ""), one);
    LLVMValueRef bits = both(e, LLVMBuildLShr(BUILDER, wide[FROM], wide[FROM_POSITION], ""), mask);
    LLVMValueRef kept =
        both(e, wide[TO], negation(e, LLVMBuildShl(BUILDER, mask, wide[TO_POSITION], "")));
    LLVMValueRef result = either(e, kept, LLVMBuildShl(BUILDER, bits, wide[TO_POSITION], ""));
    Place element = place_element(e, &target, nest.index);
    place_store(e, &element, value_from_index(e, result, target.type));
    nest_close(e, &nest);
}

void emit_intrinsic_subroutine(Emitter *e, const Expr *call) {
    if (call->intrinsic.which->id == INTRINSIC_MVBITS)
        emit_mvbits(e, call);
    else
        emit_c_f_pointer(e, call);
}
