// Data in memory: making room for it, finding its elements, loading and storing them.
#include "codegen/llvm/array/sequences.h"
#include "codegen/llvm/build.h"
#include "codegen/target/aliasing/slices.h"
#include "frontend/ast/constant.h"

// A temporary whose size is only bounded gets that much room if it is no more than this.
enum { MOST_BOUNDED_BYTES = 2048 };

bool type_is_in_memory(Type type) {
    return type.category == TYPE_DERIVED || type.category == TYPE_CHARACTER;
}

LLVMValueRef place_element_size(Emitter *e, const Place *place) {
    return place->type.category == TYPE_CHARACTER ? place->length : i64(e, type_size(place->type));
}

Place place_contiguous(Emitter *e, Type type, LLVMValueRef address, LLVMValueRef length, int rank,
                       const LLVMValueRef *extents) {
    Place place = {.type = type, .address = address, .rank = rank, .contiguous = true};
    if (type.category == TYPE_CHARACTER)
        place.length = length ? length : i64(e, type.length < 0 ? 0 : type.length);
    place.dimensions = ARENA_ARRAY(e->arena, Dimension, rank);
    LLVMValueRef stride = place_element_size(e, &place);
    for (int d = 0; d < rank; d++) {
        place.dimensions[d] =
            (Dimension){.lower = i64(e, 1), .extent = extents[d], .stride = stride};
        if (d + 1 < rank)
            stride = times(e, stride, extents[d]);
    }
    return place;
}

LLVMValueRef place_count(Emitter *e, const Place *place) {
    LLVMValueRef count = i64(e, 1);
    for (int d = 0; d < place->rank; d++)
        count = times(e, count, place->dimensions[d].extent);
    return count;
}

Place place_temporary(Emitter *e, Type type, LLVMValueRef length, int rank,
                      const LLVMValueRef *extents, int64_t most_elements) {
    Place place = place_contiguous(e, type, NULL, length, rank, extents);
    place.most_elements = most_elements;
    LLVMValueRef size = place_element_size(e, &place);
    LLVMValueRef bytes = times(e, size, place_count(e, &place));
    int64_t constant;
    if (!LLVMIsAConstantInt(bytes) && is_constant(size, &constant) && most_elements > 0 &&
        most_elements <= MOST_BOUNDED_BYTES && most_elements * constant <= MOST_BOUNDED_BYTES)
        bytes = i64(e, most_elements * constant);
    place.address = is_constant(bytes, &constant) ? stack_fixed(e, constant, type_alignment(type))
                                                  : stack_dynamic(e, bytes);
    return place;
}

LLVMValueRef add_global_data(Emitter *e, const Constant *constant) {
    int64_t size;
    const char *bytes = constant_lay_out(e->ir.context, constant, e->at, &size);
    LLVMValueRef contents =
        LLVMConstStringInContext2(e->ir.llvm, size ? bytes : "", size ? (size_t)size : 1, true);
    LLVMValueRef global =
        LLVMAddGlobalInAddressSpace(e->ir.module, LLVMTypeOf(contents), "cuf_data", SPACE_GLOBAL);
    LLVMSetInitializer(global, contents);
    LLVMSetLinkage(global, LLVMInternalLinkage);
    LLVMSetAlignment(global, (unsigned)type_alignment(constant->type));
    return global;
}

Place place_of_constant(Emitter *e, const Constant *constant) {
    LLVMValueRef global = map_get(&e->globals, constant);
    if (!global) {
        global = add_global_data(e, constant);
        LLVMSetGlobalConstant(global, true);
        LLVMSetUnnamedAddress(global, LLVMGlobalUnnamedAddr);
        map_put(e->arena, &e->globals, constant, global);
    }
    LLVMValueRef extents[MAX_RANK];
    for (int d = 0; d < constant->rank; d++)
        extents[d] = i64(e, constant->extents[d]);
    Place place = place_contiguous(e, constant->type, global, NULL, constant->rank, extents);
    place.most_elements = constant->count;
    return place;
}

Place place_of_value(Emitter *e, Value value) {
    if (type_is_in_memory(value.type))
        return place_contiguous(e, value.type, value.ref, value.length, 0, NULL);
    Place place = place_temporary(e, value.type, NULL, 0, NULL, 0);
    place_store(e, &place, value);
    return place;
}

Place place_element(Emitter *e, const Place *place, const LLVMValueRef *index) {
    LLVMValueRef bytes = i64(e, 0);
    for (int d = 0; d < place->rank; d++) {
        const Dimension *dimension = &place->dimensions[d];
        LLVMValueRef steps = index[d];
        if (dimension->vector) {
            Place subscript = place_element(e, dimension->vector, &index[d]);
            steps = minus(e, value_as_index(e, place_load(e, &subscript)), dimension->vector_lower);
        }
        bytes = plus(e, bytes, times(e, steps, dimension->stride));
    }
    Place element = *place;
    element.address = advance(e, place->address, bytes);
    element.rank = 0;
    element.offset = NULL;
    return place->rank ? sequence_resolve(e, element) : element;
}

Place place_flattened(Emitter *e, const Place *place) {
    LLVMValueRef count = place_count(e, place);
    Place flat = place_contiguous(e, place->type, place->address, place->length, 1, &count);
    flat.name = place->name;
    flat.sequence = place->sequence;
    flat.is_volatile = place->is_volatile;
    return flat;
}

bool place_has_vector(const Place *place) {
    for (int d = 0; d < place->rank; d++)
        if (place->dimensions[d].vector)
            return true;
    return false;
}

LLVMValueRef place_is_contiguous(Emitter *e, const Place *place) {
    if (place_has_vector(place))
        return bit(e, false);
    const Place *under = place->sequence;
    LLVMValueRef contiguous = bit(e, true);
    if (under)
        contiguous = under->rank ? place_is_contiguous(e, under)
                                 : LLVMBuildIsNull(BUILDER, under->address, "");
    if (place->contiguous)
        return contiguous;
    LLVMValueRef expected = place_element_size(e, place);
    for (int d = 0; d < place->rank; d++) {
        const Dimension *dimension = &place->dimensions[d];
        LLVMValueRef fits = either(e, compare(e, LLVMIntEQ, dimension->stride, expected),
                                   compare(e, LLVMIntULE, dimension->extent, i64(e, 1)));
        contiguous = both(e, contiguous, fits);
        expected = times(e, expected, dimension->extent);
    }
    return contiguous;
}

static LLVMValueRef as_access(Emitter *e, LLVMValueRef instruction, const Place *place) {
    LLVMSetAlignment(instruction,
                     (unsigned)(place->alignment ? place->alignment : type_alignment(place->type)));
    LLVMSetVolatile(instruction, place->is_volatile);
    if (place->slice)
        slices_mark(&e->ir, instruction, place->slice);
    return site_mark_access(e, instruction, place);
}

Value place_load(Emitter *e, const Place *place) {
    if (type_is_in_memory(place->type) && place->name)
        map_put(e->arena, &e->names, place->address, (void *)place->name);
    if (type_is_in_memory(place->type))
        return (Value){place->type, place->address, place->length};
    LLVMValueRef load = as_access(
        e, LLVMBuildLoad2(BUILDER, scalar_type(&e->ir, place->type), place->address, ""), place);
    static const char invariant[] = "invariant.load";
    if (place->is_texture)
        LLVMSetMetadata(load, ir_metadata_kind(e->ir.llvm, invariant),
                        LLVMMDNodeInContext(e->ir.llvm, NULL, 0));
    return (Value){.type = place->type, .ref = load};
}

void place_store(Emitter *e, const Place *place, Value value) {
    unsigned alignment = (unsigned)type_alignment(place->type);
    if (place->type.category == TYPE_CHARACTER)
        character_assign(e, place, value);
    else if (place->type.category == TYPE_DERIVED)
        site_mark(e,
                  LLVMBuildMemCpy(BUILDER, place->address, alignment, value.ref, alignment,
                                  i64(e, type_size(place->type))),
                  place->name, map_get(&e->names, value.ref));
    else
        as_access(e, LLVMBuildStore(BUILDER, value.ref, place->address), place);
}

Value value_copy(Emitter *e, Value value) {
    if (!type_is_in_memory(value.type))
        return value;
    Place copy = place_temporary(e, value.type, value.length, 0, NULL, 0);
    place_store(e, &copy, value);
    return place_load(e, &copy);
}
