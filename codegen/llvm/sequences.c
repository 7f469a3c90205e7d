// Sequence association (F2018 15.5.2.11) with an array that has gaps.
//
// A compiler usually packs such an array into a copy for the call. But each thread would have a
// copy of its own, on which atomics, barriers and VOLATILE mean nothing. So the callee gets an
// instance that works on the array itself. There the dummy is laid out as declared, but from an
// address ORIGIN that is not in memory, and Place.sequence is the array. Sections are taken as
// usual. Only an element gets a real address: that of the array's element with the same position.
//
//   call s(a(1, :, :))    x(i) in s is at ORIGIN + 4*(i - 1), so it is element i of the section
//
// A copy remains for a callee that is in another object, or that may keep the dummy's address,
// and for strings, which a callee may divide up differently.
#include "codegen/llvm/sequences.h"

#include "codegen/llvm/build.h"

enum { ORIGIN = 4096 }; // not null, which is absent

// Of sequences within sequences, which a recursive procedure could nest without end.
enum { MOST_NESTED = 4 };

bool sequence_suits(const Procedure *callee, const Symbol *dummy, const Place *array) {
    int depth = 0;
    for (const Place *inner = array->sequence; inner; inner = inner->sequence)
        depth++;
    return callee->has_body && !callee->facts.takes_addresses && !SYMBOL_HAS(dummy, TARGET) &&
           array->type.category != TYPE_CHARACTER && type_size(array->type) > 0 &&
           type_size(dummy->type) == type_size(array->type) &&
           (depth < MOST_NESTED || array->contiguous);
}

Place sequence_over(Emitter *e, const Place *array, bool maybe_absent) {
    const Array *shape = array_of_place(e, *array);
    LLVMValueRef origin = LLVMConstIntToPtr(i64(e, ORIGIN), pointer_type(e, SPACE_GENERIC));
    if (maybe_absent)
        origin = choose(e, is_not_null(e, array->address), origin, null_address(e));
    Place place =
        place_contiguous(e, array->type, origin, array->length, array->rank, shape->extents);
    place.sequence = shape->place;
    return place;
}

static LLVMValueRef bytes_before(Emitter *e, LLVMValueRef position) {
    return minus(e, LLVMBuildPtrToInt(BUILDER, position, int_type(e, 64), ""), i64(e, ORIGIN));
}

Place sequence_from(Emitter *e, const Place *element) {
    const Place *array = element->sequence;
    LLVMValueRef bytes = minus(e, times(e, place_count(e, array), place_element_size(e, array)),
                               bytes_before(e, element->position));
    LLVMValueRef count =
        LLVMBuildSDiv(BUILDER, bytes, larger(e, place_element_size(e, element), i64(e, 1)), "");
    Place rest = place_contiguous(e, element->type, element->position, element->length, 1, &count);
    rest.sequence = array;
    return rest;
}

// Of the element at `position` in array element order.
static LLVMValueRef address_in_order(Emitter *e, const Place *array, LLVMValueRef position) {
    if (array->rank == 1)
        return place_element(e, array, &position).address;
    // A whole array that is contiguous needs no divisions.
    Place flat = place_flattened(e, array);
    LLVMValueRef address = place_element(e, &flat, &position).address;
    address = stack_variable(e, LLVMTypeOf(address), address);
    LLVMBasicBlockRef after = open_if(e, negation(e, place_is_contiguous(e, array)));
    LLVMValueRef extents[MAX_RANK], index[MAX_RANK];
    for (int d = 0; d < array->rank; d++) // an absent array's elements are located too
        extents[d] = larger(e, array->dimensions[d].extent, i64(e, 1));
    index_in_order(e, array->rank, extents, position, index);
    set(e, address, place_element(e, array, index).address);
    fall_into(e, after);
    return get(e, address);
}

Place sequence_resolve(Emitter *e, Place element) {
    if (!element.sequence)
        return element;
    LLVMValueRef bytes = bytes_before(e, element.address);
    LLVMValueRef size = i64(e, type_size(element.sequence->type));
    element.position = element.address;
    element.address =
        advance(e, address_in_order(e, element.sequence, LLVMBuildSDiv(BUILDER, bytes, size, "")),
                LLVMBuildSRem(BUILDER, bytes, size, ""));
    return element;
}

// ---- As parameters ----

void sequence_to_words(Emitter *e, const Place *array, ValueList *words) {
    if (!array)
        return;
    sequence_to_words(e, array->sequence, words);
    VEC_PUSH(e->arena, words, array->address);
    for (int d = 0; d < array->rank; d++) {
        VEC_PUSH(e->arena, words, array->dimensions[d].extent);
        VEC_PUSH(e->arena, words, array->dimensions[d].stride);
    }
}

const Place *sequence_from_words(Emitter *e, const Place *model, const LLVMValueRef **end) {
    if (!model)
        return NULL;
    const LLVMValueRef *words = *end -= 1 + (2 * model->rank);
    Place *array = ARENA_NEW(e->arena, Place);
    *array = place_contiguous(e, model->type, words[0], NULL, 0, NULL);
    array->rank = model->rank;
    array->contiguous = false;
    array->dimensions = ARENA_ARRAY(e->arena, Dimension, model->rank);
    for (int d = 0; d < model->rank; d++)
        array->dimensions[d] = (Dimension){
            .lower = i64(e, 1), .extent = words[1 + (2 * d)], .stride = words[2 + (2 * d)]};
    array->sequence = sequence_from_words(e, model->sequence, end);
    return array;
}

// ---- Copies ----

// Returns a copy that is made only if `needed`, and is otherwise at `instead`.
static Place copy_if(Emitter *e, LLVMValueRef needed, const Array *array, LLVMValueRef instead) {
    LLVMValueRef address = stack_variable(e, pointer_type(e, SPACE_GENERIC), generic(e, instead));
    LLVMBasicBlockRef after = open_if(e, needed);
    set(e, address, array_copy(e, array).address);
    fall_into(e, after);
    Place copy = place_contiguous(e, array->type, get(e, address), array->length, array->rank,
                                  array->extents);
    copy.most_elements = array->most_elements;
    return copy;
}

// In a kernel's usual variant the test usually folds away. An intent(out) array is copied too,
// since the procedure need not define every element.
PackedCopy sequence_pack(Emitter *e, const Place *array, bool others_write) {
    LLVMValueRef present = is_not_null(e, array->address);
    LLVMValueRef first = array->address;
    if (array->sequence)
        first = choose(e, present, generic(e, sequence_resolve(e, *array).address), first);
    PackedCopy copy = {.original = *array,
                       .before = *array,
                       .was_copied = both(e, negation(e, place_is_contiguous(e, array)), present)};
    copy.packed = copy_if(e, copy.was_copied, array_of_place(e, *array), first);
    if (others_write)
        copy.before = copy_if(e, copy.was_copied, array_of_place(e, copy.packed), first);
    return copy;
}

// The pieces of an element that threads can write separately, as an array of integers.
static Place pieces_of(Emitter *e, const Place *array, const LLVMValueRef *index) {
    Place element = place_element(e, array, index);
    int size = type_is_in_memory(element.type) ? 1 : element.type.kind;
    LLVMValueRef count =
        LLVMBuildExactSDiv(BUILDER, place_element_size(e, &element), i64(e, size), "");
    Place pieces =
        place_contiguous(e, type_of(TYPE_INTEGER, size), element.address, NULL, 1, &count);
    pieces.name = element.name;
    return pieces;
}

// Only what this thread changed is written back, since others may be using the rest.
void sequence_unpack(Emitter *e, const PackedCopy *copy) {
    LLVMBasicBlockRef after = open_if(e, copy->was_copied);
    const Array *array = array_of_place(e, copy->packed);
    LoopNest nest;
    nest_open(e, &nest, array->rank, array->extents);
    Place now = pieces_of(e, &copy->packed, nest.index);
    Place before = pieces_of(e, &copy->before, nest.index);
    Place original = pieces_of(e, &copy->original, nest.index);
    Counter counter;
    LLVMValueRef piece = counter_open(e, &counter, now.dimensions[0].extent);
    now = place_element(e, &now, &piece);
    before = place_element(e, &before, &piece);
    original = place_element(e, &original, &piece);
    Value value = place_load(e, &now);
    LLVMBasicBlockRef next =
        open_if(e, compare(e, LLVMIntNE, value.ref, place_load(e, &before).ref));
    place_store(e, &original, value);
    fall_into(e, next);
    counter_close(e, &counter);
    nest_close(e, &nest);
    fall_into(e, after);
}
