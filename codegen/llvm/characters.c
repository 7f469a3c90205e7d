// Character strings of the default kind.
#include "codegen/llvm/build.h"
#include "frontend/ast/intrinsics/intrinsics.h"

static LLVMValueRef blank(const Emitter *e) {
    return LLVMConstInt(int_type(e, 8), ' ', false);
}

static LLVMValueRef letter_at(Emitter *e, Value string, LLVMValueRef index) {
    return LLVMBuildLoad2(BUILDER, int_type(e, 8), advance(e, string.ref, index), "");
}

// A blank past the end.
static LLVMValueRef padded_letter_at(Emitter *e, Value string, LLVMValueRef index) {
    LLVMValueRef letter = stack_variable(e, int_type(e, 8), blank(e));
    LLVMBasicBlockRef after = open_if(e, compare(e, LLVMIntSLT, index, string.length));
    set(e, letter, letter_at(e, string, index));
    fall_into(e, after);
    return get(e, letter);
}

static Value part_of(Emitter *e, Value string, LLVMValueRef skipped, LLVMValueRef length) {
    return (Value){string.type, advance(e, string.ref, skipped), length};
}

static Value new_string(Emitter *e, LLVMValueRef length) {
    Place place = place_temporary(e, type_character(LENGTH_UNKNOWN), length, 0, NULL, 0);
    return place_load(e, &place);
}

static void assign(Emitter *e, Value target, Value source) {
    LLVMValueRef common = smaller(e, target.length, source.length);
    site_mark(
        e, LLVMBuildMemMove(BUILDER, generic(e, target.ref), 1, generic(e, source.ref), 1, common),
        map_get(&e->names, target.ref), map_get(&e->names, source.ref));
    LLVMValueRef rest = minus(e, target.length, common);
    if (!equals_constant(rest, 0))
        LLVMBuildMemSet(BUILDER, advance(e, target.ref, common), blank(e), rest, 1);
}

void character_assign(Emitter *e, const Place *target, Value source) {
    assign(e, place_load(e, target), source);
}

LLVMValueRef character_compare(Emitter *e, Operator op, Value left, Value right) {
    static const int predicates[] = {[OP_EQ] = LLVMIntEQ,  [OP_NE] = LLVMIntNE,
                                     [OP_LT] = LLVMIntULT, [OP_LE] = LLVMIntULE,
                                     [OP_GT] = LLVMIntUGT, [OP_GE] = LLVMIntUGE};
    LLVMValueRef a = stack_variable(e, int_type(e, 8), blank(e));
    LLVMValueRef b = stack_variable(e, int_type(e, 8), blank(e));
    Counter counter;
    LLVMValueRef index = counter_open(e, &counter, larger(e, left.length, right.length));
    set(e, a, padded_letter_at(e, left, index));
    set(e, b, padded_letter_at(e, right, index));
    continue_if(e, compare(e, LLVMIntEQ, get(e, a), get(e, b)), counter.done);
    counter_close(e, &counter);
    return compare(e, predicates[op], get(e, a), get(e, b));
}

Value character_operation(Emitter *e, const Expr *expr, const Value *operands) {
    Value left = operands[0];
    if (expr->kind == EXPR_CONVERT) {
        Value result = new_string(e, i64(e, expr->type.length));
        assign(e, result, left);
        return result;
    }
    Value right = operands[1];
    if (expr->operation.op != OP_CONCAT)
        return value_from_bit(e, character_compare(e, expr->operation.op, left, right), expr->type);
    Value result = new_string(e, plus(e, left.length, right.length));
    assign(e, part_of(e, result, i64(e, 0), left.length), left);
    assign(e, part_of(e, result, left.length, right.length), right);
    return result;
}

// Whether the string has, at an index from 0, what is searched for.
typedef LLVMValueRef Test(Emitter *e, Value string, LLVMValueRef index, Value wanted);

// The position from 1 of the first, or last, of `count` indices that passes; 0 if none does.
static LLVMValueRef search(Emitter *e, Value string, LLVMValueRef count, LLVMValueRef backwards,
                           Test *test, Value wanted) {
    LLVMValueRef position = stack_variable(e, int_type(e, 64), i64(e, 0));
    Counter counter;
    LLVMValueRef step = counter_open(e, &counter, count);
    LLVMValueRef index = choose(e, backwards, minus(e, minus(e, count, i64(e, 1)), step), step);
    LLVMValueRef passes = test(e, string, index, wanted);
    set(e, position, choose(e, passes, plus(e, index, i64(e, 1)), i64(e, 0)));
    continue_if(e, negation(e, passes), counter.done);
    counter_close(e, &counter);
    return get(e, position);
}

static LLVMValueRef is_not_blank(Emitter *e, Value string, LLVMValueRef index, Value unused) {
    (void)unused;
    return compare(e, LLVMIntNE, letter_at(e, string, index), blank(e));
}

static LLVMValueRef starts_here(Emitter *e, Value string, LLVMValueRef index, Value wanted) {
    return character_compare(e, OP_EQ, part_of(e, string, index, wanted.length), wanted);
}

static LLVMValueRef is_in_set(Emitter *e, Value string, LLVMValueRef index, Value letters) {
    LLVMValueRef position = search(e, letters, letters.length, bit(e, false), starts_here,
                                   part_of(e, string, index, i64(e, 1)));
    return compare(e, LLVMIntNE, position, i64(e, 0));
}

static LLVMValueRef is_not_in_set(Emitter *e, Value string, LLVMValueRef index, Value letters) {
    return negation(e, is_in_set(e, string, index, letters));
}

Value character_trim(Emitter *e, Value string) {
    string.length = search(e, string, string.length, bit(e, true), is_not_blank, string);
    return string;
}

Value character_repeat(Emitter *e, Value string, LLVMValueRef copies) {
    Value result = new_string(e, times(e, string.length, larger(e, copies, i64(e, 0))));
    Counter counter;
    LLVMValueRef copy = counter_open(e, &counter, copies);
    assign(e, part_of(e, result, times(e, copy, string.length), string.length), string);
    counter_close(e, &counter);
    return result;
}

static Value adjust(Emitter *e, Value string, bool to_left) {
    Value result = new_string(e, string.length);
    if (to_left) {
        LLVMValueRef first = search(e, string, string.length, bit(e, false), is_not_blank, string);
        LLVMValueRef skipped = minus(e, larger(e, first, i64(e, 1)), i64(e, 1));
        assign(e, result, part_of(e, string, skipped, minus(e, string.length, skipped)));
        return result;
    }
    Value kept = character_trim(e, string);
    LLVMBuildMemSet(BUILDER, result.ref, blank(e), result.length, 1);
    assign(e, part_of(e, result, minus(e, string.length, kept.length), kept.length), kept);
    return result;
}

static Value find(Emitter *e, const Expr *call, const Value *arguments) {
    IntrinsicId id = call->intrinsic.which->id;
    Value string = arguments[0];
    LLVMValueRef backwards =
        arguments[2].ref ? scalar_is_true(&e->ir, arguments[2].ref) : bit(e, false);
    LLVMValueRef count = string.length;
    Test *test = id == INTRINSIC_SCAN ? is_in_set : is_not_in_set;
    if (id == INTRINSIC_INDEX) {
        count = plus(e, minus(e, count, arguments[1].length), i64(e, 1));
        test = starts_here;
    }
    return value_from_index(e, search(e, string, count, backwards, test, arguments[1]), call->type);
}

static Value relate(Emitter *e, const Expr *call, Operator op, const Value *arguments) {
    return value_from_bit(e, character_compare(e, op, arguments[0], arguments[1]), call->type);
}

bool character_intrinsic(Emitter *e, const Expr *call, const Value *arguments, Value *result) {
    IntrinsicId id = call->intrinsic.which->id;
    Value first = arguments[0];
    switch (id) {
    case INTRINSIC_ACHAR:
    case INTRINSIC_CHAR:
        *result = new_string(e, i64(e, 1));
        set(e, result->ref, LLVMBuildIntCast2(BUILDER, first.ref, int_type(e, 8), false, ""));
        return true;
    case INTRINSIC_IACHAR:
    case INTRINSIC_ICHAR:
        *result = value_from_index(
            e, LLVMBuildZExt(BUILDER, letter_at(e, first, i64(e, 0)), int_type(e, 64), ""),
            call->type);
        return true;
    case INTRINSIC_ADJUSTL:
    case INTRINSIC_ADJUSTR: *result = adjust(e, first, id == INTRINSIC_ADJUSTL); return true;
    case INTRINSIC_LEN_TRIM:
        *result = value_from_index(e, character_trim(e, first).length, call->type);
        return true;
    case INTRINSIC_INDEX:
    case INTRINSIC_SCAN:
    case INTRINSIC_VERIFY: *result = find(e, call, arguments); return true;
    case INTRINSIC_LGE: *result = relate(e, call, OP_GE, arguments); return true;
    case INTRINSIC_LGT: *result = relate(e, call, OP_GT, arguments); return true;
    case INTRINSIC_LLE: *result = relate(e, call, OP_LE, arguments); return true;
    case INTRINSIC_LLT: *result = relate(e, call, OP_LT, arguments); return true;
    default: return false;
    }
}
