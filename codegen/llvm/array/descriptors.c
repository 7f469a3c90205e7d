// Pointers and allocatables, which are gfortran's descriptors so that host and device can share
// them as components. A scalar's descriptor is just its address.
#include "codegen/llvm/build.h"
#include "codegen/llvm/kernel/loop_parts.h"
#include "frontend/ast/intrinsics/intrinsics.h"

#include <string.h>

static size_t dimension_offset(int dimension, size_t field) {
    return sizeof(CufDescriptor) + ((size_t)dimension * sizeof(struct CufDimension)) + field;
}

#define DIMENSION_FIELD(d, field) dimension_offset(d, offsetof(struct CufDimension, field))

typedef struct Reader {
    LLVMValueRef descriptor;
    bool invariant;
} Reader;

static LLVMValueRef read_field(Emitter *e, Reader reader, size_t offset, LLVMTypeRef type) {
    LLVMValueRef load =
        LLVMBuildLoad2(BUILDER, type, advance(e, reader.descriptor, i64(e, (int64_t)offset)), "");
    LLVMSetAlignment(load, sizeof(int64_t));
    static const char invariant[] = "invariant.load";
    if (reader.invariant)
        LLVMSetMetadata(load, ir_metadata_kind(e->ir.llvm, invariant),
                        LLVMMDNodeInContext(e->ir.llvm, NULL, 0));
    return load;
}

static void write_field(Emitter *e, LLVMValueRef descriptor, size_t offset, LLVMValueRef value) {
    LLVMValueRef address = advance(e, descriptor, i64(e, (int64_t)offset));
    LLVMSetAlignment(LLVMBuildStore(BUILDER, value, address), sizeof(int64_t));
}

LLVMValueRef barred_if_host(Emitter *e, LLVMValueRef address, Name name) {
    LLVMValueRef call = ir_call_named(&e->ir, BAR_HOST, LLVMTypeOf(address), &address, 1);
    LLVMValueRef text = LLVMMDStringInContext(e->ir.llvm, name, strlen(name));
    LLVMSetMetadata(call, ir_metadata_kind(e->ir.llvm, BAR_HOST),
                    LLVMMDNodeInContext(e->ir.llvm, &text, 1));
    return call;
}

LLVMValueRef descriptor_new(Emitter *e, int rank) {
    size_t size = rank ? dimension_offset(rank, 0) : sizeof(void *);
    LLVMValueRef descriptor = stack_fixed(e, (int64_t)size, sizeof(int64_t));
    LLVMBuildMemSet(BUILDER, descriptor, LLVMConstNull(int_type(e, 8)), i64(e, (int64_t)size),
                    sizeof(int64_t));
    return descriptor;
}

bool describes_components(const Emitter *e) {
    return is_for_gpu(e) && pass_is_on(&e->ir.context->options, "components");
}

static void mark_component(Emitter *e, LLVMValueRef load, const Symbol *component) {
    LLVMValueRef node = map_get(&e->components, component);
    if (!node) {
        LLVMValueRef parts[] = {
            LLVMMDStringInContext(e->ir.llvm, component->name, strlen(component->name)),
            i32(e, e->components.entries.count)};
        node = LLVMMDNodeInContext(e->ir.llvm, parts, COUNT_OF(parts));
        map_put(e->arena, &e->components, component, node);
    }
    LLVMSetMetadata(load, ir_metadata_kind(e->ir.llvm, COMPONENT_KIND), node);
}

// A device procedure learns that only once it is inlined.
static LLVMValueRef components_are_small(Emitter *e) {
    LLVMValueRef call = ir_call_named(&e->ir, COMPONENTS_ARE_SMALL, int_type(e, 1), NULL, 0);
    ir_mark_pure(LLVMGetCalledValue(call));
    return call;
}

Place descriptor_read(Emitter *e, LLVMValueRef descriptor, const Symbol *symbol) {
    // Only the host allocates, so an allocatable's data is global and its descriptor stays put.
    bool allocatable = SYMBOL_HAS(symbol, ALLOCATABLE);
    bool in_global = LLVMGetPointerAddressSpace(LLVMTypeOf(descriptor)) == SPACE_GLOBAL;
    Reader reader = {descriptor, allocatable && in_global};
    LLVMTypeRef word = int_type(e, 64);
    LLVMValueRef address = read_field(e, reader, 0, pointer_type(e, SPACE_GENERIC));
    bool is_described = allocatable && symbol->kind == SYMBOL_COMPONENT && describes_components(e);
    if (is_described)
        mark_component(e, address, symbol);
    if (symbol->kind == SYMBOL_COMPONENT && symbol->memory == MEMORY_HOST)
        address = barred_if_host(e, address, symbol->name);
    Place place = place_contiguous(
        e, symbol->type, allocatable ? in_space(e, address, SPACE_GLOBAL) : address, NULL, 0, NULL);
    place.rank = symbol->shape.rank;
    place.dimensions = ARENA_ARRAY(e->arena, Dimension, place.rank);
    place.contiguous = allocatable || !place.rank;
    place.is_volatile = SYMBOL_HAS(symbol, VOLATILE);
    place.is_texture = SYMBOL_HAS(symbol, TEXTURE);
    if (!place.rank)
        return place;
    LLVMValueRef span = allocatable ? place_element_size(e, &place)
                                    : read_field(e, reader, offsetof(CufDescriptor, span), word);
    place.offset = times(e, read_field(e, reader, offsetof(CufDescriptor, offset), word), span);
    // The runtime sees the sizes only of the memory that it gives out.
    place.has_far_origin = is_described && place.rank > 1 && type_size(symbol->type) > 0 &&
                           (symbol->memory == MEMORY_DEVICE || symbol->memory == MEMORY_MANAGED);
    place.is_small = place.has_far_origin ? components_are_small(e) : NULL;
    for (int d = 0; d < place.rank; d++) {
        Dimension *dimension = &place.dimensions[d];
        dimension->lower = read_field(e, reader, DIMENSION_FIELD(d, lower), word);
        dimension->extent = extent_between(e, dimension->lower,
                                           read_field(e, reader, DIMENSION_FIELD(d, upper), word));
        dimension->stride =
            allocatable && !d
                ? span
                : times(e, read_field(e, reader, DIMENSION_FIELD(d, stride), word), span);
    }
    return place;
}

// The unit in which strides are stored. Bytes always serve, but gfortran's own code expects
// elements wherever they will do.
static LLVMValueRef choose_span(Emitter *e, const Place *place, bool in_elements) {
    LLVMValueRef size = larger(e, place_element_size(e, place), i64(e, 1));
    if (!in_elements || place->contiguous)
        return in_elements ? size : i64(e, 1);
    LLVMValueRef left_over = i64(e, 0);
    for (int d = 0; d < place->rank; d++)
        left_over =
            either(e, left_over, LLVMBuildSRem(BUILDER, place->dimensions[d].stride, size, ""));
    return choose(e, compare(e, LLVMIntEQ, left_over, i64(e, 0)), size, i64(e, 1));
}

static int64_t type_code(Type type) {
    static const int64_t codes[] = {[TYPE_INTEGER] = 1, [TYPE_LOGICAL] = 2, [TYPE_REAL] = 3,
                                    [TYPE_COMPLEX] = 4, [TYPE_DERIVED] = 5, [TYPE_CHARACTER] = 6};
    return (int)type.category < COUNT_OF(codes) ? codes[type.category] : 0;
}

void descriptor_write(Emitter *e, LLVMValueRef descriptor, const Place *place, bool in_elements) {
    write_field(e, descriptor, 0, generic(e, place->address));
    if (!place->rank)
        return;
    LLVMValueRef span = choose_span(e, place, in_elements);
    LLVMValueRef offset = i64(e, 0);
    for (int d = 0; d < place->rank; d++) {
        const Dimension *dimension = &place->dimensions[d];
        LLVMValueRef stride = LLVMBuildExactSDiv(BUILDER, dimension->stride, span, "");
        offset = minus(e, offset, times(e, dimension->lower, stride));
        write_field(e, descriptor, DIMENSION_FIELD(d, stride), stride);
        write_field(e, descriptor, DIMENSION_FIELD(d, lower), dimension->lower);
        write_field(e, descriptor, DIMENSION_FIELD(d, upper),
                    plus(e, dimension->lower, minus(e, dimension->extent, i64(e, 1))));
    }
    write_field(e, descriptor, offsetof(CufDescriptor, offset), offset);
    write_field(e, descriptor, offsetof(CufDescriptor, element_size), place_element_size(e, place));
    write_field(e, descriptor, offsetof(CufDescriptor, span), span);
    // The version, the rank, the type and the attribute make one little-endian word.
    int64_t rank_and_type = place->rank + (type_code(place->type) * 256);
    write_field(e, descriptor, offsetof(CufDescriptor, version),
                i64(e, rank_and_type * ((int64_t)1 << 32)));
}

LLVMValueRef descriptor_of(Emitter *e, const Expr *expr) {
    const Symbol *whole = expr_whole_symbol(expr);
    if (!whole || !symbol_is_indirect(whole))
        return NULL;
    if (expr->kind == EXPR_VARIABLE)
        return variable_of(e, whole)->descriptor;
    Place object = place_of(e, expr->component.base);
    return component_address(e, &object, whole);
}

static void point_at(Emitter *e, const Expr *pointer, const Place *target) {
    LLVMValueRef descriptor = descriptor_of(e, pointer);
    if (descriptor) {
        Place stored = *target;
        if (pointer->kind == EXPR_COMPONENT && pointer->component.symbol->memory == MEMORY_HOST)
            stored.address = ir_call_named(&e->ir, LIFT_BAR, pointer_type(e, SPACE_GENERIC),
                                           (LLVMValueRef[]){generic(e, target->address)}, 1);
        descriptor_write(e, descriptor, &stored, pointer->kind == EXPR_COMPONENT);
        return;
    }
    diag_unsupported(e->ir.context, pointer->span.location,
                     "changing in device code what '%s' points to",
                     expr_root_symbol(pointer)->name);
    diag_note(e->ir.context, NOWHERE, "the host owns this pointer; use a local one");
}

static Place place_of_nothing(Emitter *e, const Symbol *pointer) {
    LLVMValueRef extents[MAX_RANK];
    for (int d = 0; d < pointer->shape.rank; d++)
        extents[d] = i64(e, 0);
    return place_contiguous(e, pointer->type, null_address(e), NULL, pointer->shape.rank, extents);
}

Place pointer_target(Emitter *e, const Expr *expr, const Symbol *pointer) {
    if (expr->kind == EXPR_INTRINSIC && expr->intrinsic.which->id == INTRINSIC_NULL)
        return place_of_nothing(e, pointer);
    Place target = place_or_nothing(e, expr);
    if (place_has_vector(&target))
        diag_error(e->ir.context, expr->span.location,
                   "a pointer's target cannot have a vector subscript");
    return target;
}

static Place with_new_bounds(Emitter *e, const Place *target, ExprList bounds) {
    Place place = *target;
    place.rank = bounds.count;
    place.dimensions = ARENA_ARRAY(e->arena, Dimension, bounds.count);
    LLVMValueRef stride =
        target->rank == 1 ? target->dimensions[0].stride : place_element_size(e, target);
    for (int d = 0; d < bounds.count; d++) {
        const Expr *range = bounds.items[d];
        LLVMValueRef lower = index_of(e, range->range.first);
        if (range->range.last) {
            LLVMValueRef extent = extent_between(e, lower, index_of(e, range->range.last));
            place.dimensions[d] = (Dimension){.extent = extent, .stride = stride};
            stride = times(e, stride, extent);
        } else {
            place.dimensions[d] = target->dimensions[d];
        }
        place.dimensions[d].lower = lower;
    }
    return place;
}

void emit_pointer_assignment(Emitter *e, const Stmt *stmt) {
    const Expr *pointer = stmt->assignment.target;
    Place target = pointer_target(e, stmt->assignment.value, expr_whole_symbol(pointer));
    if (stmt->assignment.new_bounds.count)
        target = with_new_bounds(e, &target, stmt->assignment.new_bounds);
    point_at(e, pointer, &target);
}

void emit_nullify(Emitter *e, const Expr *pointer) {
    Place nothing = place_of_nothing(e, expr_whole_symbol(pointer));
    point_at(e, pointer, &nothing);
}

void emit_c_f_pointer(Emitter *e, const Expr *call) {
    Expr *const *arguments = call->intrinsic.arguments.items;
    const Expr *pointer = arguments[1];
    const Symbol *whole = expr_whole_symbol(pointer);
    if (!whole || !SYMBOL_HAS(whole, POINTER) || (pointer->rank && !arguments[2])) {
        diag_error(e->ir.context, pointer->span.location,
                   "C_F_POINTER needs a pointer, and a shape if that is an array");
        return;
    }
    Reader reader = {.descriptor = value_of(e, arguments[0]).ref};
    LLVMValueRef address =
        barred_if_host(e, read_field(e, reader, 0, pointer_type(e, SPACE_GENERIC)), whole->name);
    const Array *shape = array_of(e, arguments[2]);
    LLVMValueRef extents[MAX_RANK];
    for (int d = 0; d < pointer->rank; d++) {
        LLVMValueRef index = i64(e, d);
        extents[d] = larger(e, value_as_index(e, array_element(e, shape, &index)), i64(e, 0));
    }
    Place target = place_contiguous(e, pointer->type, address, NULL, pointer->rank, extents);
    point_at(e, pointer, &target);
}
