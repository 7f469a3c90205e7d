// Calls of CUDA's intrinsics, and those of them that involve memory or other threads.
#include "codegen/llvm/kernel/cuda.h"

#include "codegen/llvm/build.h"

enum { WORD_BITS = 32, WORD_BYTES = 4 };

// A call's scalar arguments, or one element of each array.
typedef struct CudaCall {
    const CudaIntrinsic *intrinsic;
    Type type; // of the result
    int count;
    Value values[MOST_CUDA_ARGUMENTS]; // of those passed by value; `ref` is NULL when absent
    Place places[MOST_CUDA_ARGUMENTS]; // of the others
} CudaCall;

static Value argument(Emitter *e, const CudaCall *call, int index) {
    return call->places[index].address ? place_load(e, &call->places[index]) : call->values[index];
}

static LLVMValueRef as_bits(Emitter *e, Value value) {
    return LLVMBuildBitCast(BUILDER, value.ref, int_type(e, 8 * (int)type_size(value.type)), "");
}

// ---- Memory ----

static LLVMAtomicRMWBinOp update_of(const CudaIntrinsic *intrinsic, bool is_real) {
    static const struct {
        const char *name;
        LLVMAtomicRMWBinOp of_integers, of_reals;
    } updates[] = {
        {"add", LLVMAtomicRMWBinOpAdd, LLVMAtomicRMWBinOpFAdd},
        {"sub", LLVMAtomicRMWBinOpAdd, LLVMAtomicRMWBinOpFAdd}, // the GPU only adds
        {"max", LLVMAtomicRMWBinOpMax, LLVMAtomicRMWBinOpFMax},
        {"min", LLVMAtomicRMWBinOpMin, LLVMAtomicRMWBinOpFMin},
        {"and", .of_integers = LLVMAtomicRMWBinOpAnd},
        {"or", .of_integers = LLVMAtomicRMWBinOpOr},
        {"xor", .of_integers = LLVMAtomicRMWBinOpXor},
        {"inc", .of_integers = LLVMAtomicRMWBinOpUIncWrap},
        {"dec", .of_integers = LLVMAtomicRMWBinOpUDecWrap},
    };
    for (int i = 0; i < COUNT_OF(updates); i++)
        if (detail_is(intrinsic, updates[i].name))
            return is_real ? updates[i].of_reals : updates[i].of_integers;
    return LLVMAtomicRMWBinOpXchg;
}

static LLVMValueRef emit_atomic(Emitter *e, const CudaCall *call) {
    static const char device[] = "device";
    unsigned scope = LLVMGetSyncScopeID(e->ir.llvm, device, strlen(device));
    LLVMAtomicOrdering relaxed = LLVMAtomicOrderingMonotonic;
    LLVMValueRef address = call->places[0].address;
    Value value = argument(e, call, 1);
    LLVMValueRef operand = value.ref;
    bool is_real = value.type.category == TYPE_REAL;
    LLVMValueRef old;
    if (detail_is(call->intrinsic, "cas")) {
        old = LLVMBuildAtomicCmpXchgSyncScope(BUILDER, address, as_bits(e, value),
                                              as_bits(e, call->values[2]), relaxed, relaxed, scope);
        site_mark(e, old, call->places[0].name, NULL);
        old = LLVMBuildExtractValue(BUILDER, old, 0, "");
    } else {
        if (detail_is(call->intrinsic, "sub"))
            operand = (is_real ? LLVMBuildFNeg : LLVMBuildNeg)(BUILDER, operand, "");
        if (detail_is(call->intrinsic, "exch"))
            operand = as_bits(e, value);
        old = LLVMBuildAtomicRMWSyncScope(BUILDER, update_of(call->intrinsic, is_real), address,
                                          operand, relaxed, scope);
        site_mark(e, old, call->places[0].name, NULL);
    }
    return LLVMBuildBitCast(BUILDER, old, LLVMTypeOf(value.ref), "");
}

static void emit_fence(Emitter *e, const CudaIntrinsic *intrinsic) {
    // On the CPU, one system thread runs a whole block.
    LLVMValueRef fence = LLVMBuildFence(BUILDER, LLVMAtomicOrderingSequentiallyConsistent,
                                        detail_is(intrinsic, "membar.cta"), "");
    site_mark(e, fence, NULL, NULL);
    cuda_on_gpu(&e->ir, fence, arena_format(e->arena, "%s;", intrinsic->detail), true);
}

// Stores `value`, or without one loads. Hints mean nothing for shared or constant data.
static LLVMValueRef access_with_hint(Emitter *e, const char *hint, Place place,
                                     LLVMValueRef value) {
    place.is_volatile = !strcmp(hint, "cv") || !strcmp(hint, "cg") || !strcmp(hint, "wt");
    unsigned space = LLVMGetPointerAddressSpace(LLVMTypeOf(place.address));
    int bits = 8 * (int)type_size(place.type);
    const char *form =
        arena_format(e->arena, "%s.%s.b%d", space == SPACE_GLOBAL ? ".global" : "", hint, bits);
    bool has_hint = space == SPACE_GLOBAL || (space == SPACE_GENERIC && strcmp(hint, "nc") != 0);
    LLVMValueRef access =
        value ? LLVMBuildStore(BUILDER, value, place.address) : place_load(e, &place).ref;
    LLVMSetVolatile(access, place.is_volatile);
    site_mark_access(e, access, &place);
    if (has_hint)
        cuda_on_gpu(&e->ir, access,
                    value ? arena_format(e->arena, "st%s [$1], $0;", form)
                          : arena_format(e->arena, "ld%s $0, [$1];", form),
                    true);
    return access;
}

static LLVMValueRef emit_cached(Emitter *e, const CudaCall *call) {
    const char *hint = call->intrinsic->detail;
    Place place = call->places[0];
    LLVMValueRef value = call->count > 1 ? argument(e, call, 1).ref : NULL;
    if (place.type.category != TYPE_COMPLEX)
        return access_with_hint(e, hint, place, value);
    LLVMValueRef whole = LLVMGetPoison(scalar_type(&e->ir, place.type));
    place.type.category = TYPE_REAL;
    for (int i = 0; i < 2; i++) {
        LLVMValueRef part = access_with_hint(
            e, hint, place, value ? LLVMBuildExtractValue(BUILDER, value, i, "") : NULL);
        if (!value)
            whole = LLVMBuildInsertValue(BUILDER, whole, part, i, "");
        place.address = advance(e, place.address, i64(e, type_size(place.type)));
    }
    return whole;
}

// ---- Warps and blocks ----

static LLVMValueRef operate(Emitter *e, const char *name, const LLVMValueRef *words, int count) {
    return site_mark(e,
                     ir_call_named(&e->ir, arena_format(e->arena, "cuf_device_%s", name),
                                   int_type(e, 32), words, count),
                     NULL, NULL);
}

static LLVMValueRef word_or(Emitter *e, Value value, int absent) {
    return value.ref ? LLVMBuildIntCast2(BUILDER, value.ref, int_type(e, 32), true, "")
                     : i32(e, absent);
}

static LLVMValueRef active_lanes(Emitter *e) {
    return operate(e, "warp_active", (LLVMValueRef[]){i32(e, 0)}, 1);
}

void converge_warp(Emitter *e) {
    operate(e, "warp_converge", (LLVMValueRef[]){i32(e, 0)}, 1);
}

static LLVMValueRef emit_wait(Emitter *e, const CudaCall *call) {
    if (detail_is(call->intrinsic, "warp_active"))
        return active_lanes(e);
    LLVMValueRef mask = word_or(e, call->values[0], -1);
    return site_mark(e, ir_call_named(&e->ir, "cuf_device_syncwarp", void_type(e), &mask, 1), NULL,
                     NULL);
}

Value cuda_shuffle(Emitter *e, const char *mode, LLVMValueRef mask, Value value, LLVMValueRef lane,
                   LLVMValueRef width) {
    const char *name = arena_format(e->arena, "warp_shuffle_%s", mode);
    int64_t bytes = (type_size(value.type) + WORD_BYTES - 1) & -WORD_BYTES;
    Place copy =
        place_contiguous(e, value.type, stack_fixed(e, bytes, sizeof(double)), NULL, 0, NULL);
    LLVMBuildStore(BUILDER, i32(e, 0), copy.address); // a real(2) fills half of it
    place_store(e, &copy, value);
    for (int64_t offset = 0; offset < bytes; offset += WORD_BYTES) {
        LLVMValueRef at = advance(e, copy.address, i64(e, offset));
        LLVMValueRef words[] = {mask, LLVMBuildLoad2(BUILDER, int_type(e, WORD_BITS), at, ""), lane,
                                width};
        LLVMBuildStore(BUILDER, operate(e, name, words, COUNT_OF(words)), at);
    }
    return place_load(e, &copy);
}

// With no mask it is for the whole warp. The lanes that are active at the moment would not do: a
// GPU need not have brought them together after a branch.
static LLVMValueRef emit_shuffle(Emitter *e, const CudaCall *call) {
    const CudaIntrinsic *intrinsic = call->intrinsic;
    bool has_mask = call->count == MOST_CUDA_ARGUMENTS;
    const Value *given = call->values + has_mask;
    LLVMValueRef mask = has_mask ? word_or(e, call->values[0], -1) : i32(e, -1);
    LLVMValueRef lane =
        LLVMBuildSub(BUILDER, word_or(e, given[1], 0), i32(e, detail_is(intrinsic, "idx")), "");
    return cuda_shuffle(e, intrinsic->detail, mask, given[0], lane,
                        word_or(e, given[2], WARP_LANES))
        .ref;
}

static LLVMValueRef emit_vote(Emitter *e, const CudaCall *call) {
    LLVMValueRef words[2];
    int count = 0;
    if (call->intrinsic->family == CUDA_ACTIVE_VOTE)
        words[count++] = operate(e, "warp_voters", (LLVMValueRef[]){i32(e, 0)}, 1);
    else if (call->count > 1)
        words[count++] = word_or(e, call->values[0], -1);
    LLVMValueRef holds = scalar_is_true(&e->ir, call->values[call->count > 1].ref);
    words[count++] = LLVMBuildZExt(BUILDER, holds, int_type(e, WORD_BITS), "");
    return operate(e, call->intrinsic->detail, words, count);
}

static LLVMValueRef emit_match(Emitter *e, const CudaCall *call) {
    LLVMValueRef words[] = {word_or(e, call->values[0], -1), as_bits(e, call->values[1])};
    LLVMValueRef lanes = operate(e,
                                 arena_format(e->arena, "%s%d", call->intrinsic->detail,
                                              8 * (int)type_size(call->values[1].type)),
                                 words, COUNT_OF(words));
    const Place *matched = &call->places[2];
    if (matched->address)
        place_store(e, matched,
                    value_from_bit(e, LLVMBuildIsNotNull(BUILDER, lanes, ""), matched->type));
    return lanes;
}

// ---- Asynchronous copies ----

// A complex number goes in two parts, since a copy must be aligned to its size.
static void emit_pipeline(Emitter *e, const CudaCall *call) {
    const char *name = arena_format(e->arena, "cuf_device_pipeline_%s", call->intrinsic->detail);
    if (!detail_is(call->intrinsic, "copy")) {
        LLVMValueRef pending = word_or(e, call->values[0], 0);
        ir_call_named(&e->ir, name, void_type(e), &pending, call->count);
        return;
    }
    Type type = call->places[0].type;
    for (int64_t offset = 0; offset < type_size(type); offset += type.kind) {
        LLVMValueRef sides[2];
        for (int i = 0; i < COUNT_OF(sides); i++)
            sides[i] = generic(e, advance(e, call->places[i].address, i64(e, offset)));
        ir_call_named(&e->ir, arena_format(e->arena, "%s%d", name, type.kind), void_type(e), sides,
                      COUNT_OF(sides));
    }
}

// ---- Calls ----

static LLVMValueRef emit_arithmetic(Emitter *e, const CudaCall *call) {
    LLVMValueRef words[MOST_CUDA_ARGUMENTS] = {0};
    for (int i = 0; i < call->count; i++)
        words[i] = call->values[i].ref;
    LLVMTypeRef type = *call->intrinsic->result ? scalar_type(&e->ir, call->type) : NULL;
    LLVMValueRef result = cuda_arithmetic(&e->ir, call->intrinsic, type, words, call->count);
    for (int i = 0; i < call->count; i++)
        if (call->places[i].address)
            place_store(e, &call->places[i], (Value){call->places[i].type, words[i], NULL});
    return result;
}

static LLVMValueRef emit_scalar(Emitter *e, const CudaCall *call) {
    switch (call->intrinsic->family) {
    case CUDA_WAIT: return emit_wait(e, call);
    case CUDA_SHUFFLE: return emit_shuffle(e, call);
    case CUDA_VOTE:
    case CUDA_ACTIVE_VOTE: return emit_vote(e, call);
    case CUDA_MATCH: return emit_match(e, call);
    case CUDA_ATOMIC: return emit_atomic(e, call);
    case CUDA_FENCE: emit_fence(e, call->intrinsic); return NULL;
    case CUDA_PIPELINE: emit_pipeline(e, call); return NULL;
    case CUDA_CACHE: return emit_cached(e, call);
    default: return emit_arithmetic(e, call);
    }
}

// The GPU's own instructions for vectors are atomic only in each element, too.
static Place emit_vector(Emitter *e, const CudaCall *call, const Procedure *callee) {
    const Symbol *model = callee->dummies.items[0];
    int64_t count = symbol_element_count(model);
    Place results =
        place_temporary(e, model->type, NULL, 1, (LLVMValueRef[]){i64(e, count)}, count);
    for (int64_t k = 0; k < count; k++) {
        LLVMValueRef index = i64(e, k);
        CudaCall one = *call;
        for (int i = 0; i < call->count; i++)
            one.places[i] = place_element(e, &call->places[i], &index);
        LLVMValueRef result = emit_scalar(e, &one);
        Place element = place_element(e, &results, &index);
        if (callee->result)
            place_store(e, &element, (Value){.type = model->type, .ref = result});
    }
    if (callee->result && !callee->result->shape.rank) {
        LLVMSetAlignment(results.address, type_alignment(call->type));
        return place_contiguous(e, call->type, results.address, NULL, 0, NULL);
    }
    return results;
}

static Place place_in_memory(Emitter *e, const Symbol *dummy, const Expr *actual) {
    Place place = place_of(e, actual);
    int64_t extent;
    if (place.rank && is_constant(place.dimensions[0].extent, &extent) &&
        extent < symbol_element_count(dummy))
        diag_error(e->ir.context, actual->span.location, "argument '%s' needs %d elements",
                   dummy->name, (int)symbol_element_count(dummy));
    if (!place.rank || dummy->shape.rank)
        return place;
    LLVMValueRef *first = ARENA_ARRAY(e->arena, LLVMValueRef, place.rank);
    for (int d = 0; d < place.rank; d++)
        first[d] = i64(e, 0);
    return place_element(e, &place, first);
}

// An optional dummy of the caller's may turn out to be absent.
static Value value_or_default(Emitter *e, const CudaIntrinsic *intrinsic, const Expr *actual) {
    Place place = place_or_nothing(e, actual);
    LLVMValueRef absent =
        value_from_index(e, i64(e, intrinsic->family == CUDA_SHUFFLE ? WARP_LANES : -1),
                         actual->type)
            .ref;
    LLVMValueRef value = stack_variable(e, LLVMTypeOf(absent), absent);
    LLVMBasicBlockRef after = open_if(e, is_not_null(e, place.address));
    set(e, value, place_load(e, &place).ref);
    fall_into(e, after);
    return (Value){.type = actual->type, .ref = get(e, value)};
}

Array *array_of_cuda_intrinsic(Emitter *e, const Expr *expr, const Procedure *callee) {
    CudaCall call = {callee->cuda_intrinsic, expr->type, .count = callee->dummies.count};
    for (int i = 0; i < call.count; i++) {
        const Symbol *dummy = callee->dummies.items[i];
        const Expr *actual = expr->call.actuals.items[i];
        if (!actual)
            continue;
        if (!SYMBOL_HAS(dummy, VALUE))
            call.places[i] = place_in_memory(e, dummy, actual);
        else if (may_be_absent(dummy, actual))
            call.values[i] = value_or_default(e, call.intrinsic, actual);
        else
            call.values[i] = value_of(e, actual);
    }
    if (call.count && callee->dummies.items[0]->shape.rank)
        return array_of_place(e, emit_vector(e, &call, callee));
    Array *array = array_new(e, expr, NULL);
    array->scalar = (Value){.type = expr->type, .ref = emit_scalar(e, &call)};
    return array;
}
