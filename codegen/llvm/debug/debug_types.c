// Fortran's types for a debugger, described as gfortran describes them.
//
// The C API has no strings, and no bounds but constants. Those nodes are parsed from text.
#include "codegen/llvm/build.h"
#include "codegen/llvm/debug/debug.h"

#include <inttypes.h>

enum { BITS = 8, ADDRESS_BITS = 64, REFERENCE_TAG = 0x10 };
enum { DW_ATE_BOOLEAN = 2, DW_ATE_COMPLEX = 3, DW_ATE_FLOAT = 4, DW_ATE_SIGNED = 5 };

#define DEBUG_BUILDER (e->debug->builder)

// The node belongs to LLVM's context, so it outlives the module that it was read into.
static LLVMMetadataRef parse_node(Emitter *e, const char *node) {
    const char *text = arena_format(e->arena, "!node = !{!0}\n!0 = !{%s}", node);
    LLVMModuleRef module = ir_parse(&e->ir, text, "debug information");
    if (!module)
        return NULL;
    LLVMValueRef list, parsed;
    LLVMGetNamedMetadataOperands(module, "node", &list);
    LLVMGetMDNodeOperands(list, &parsed);
    LLVMDisposeModule(module);
    return LLVMValueAsMetadata(parsed);
}

// DWARF operations that read a word of the view or descriptor being shown.
static const char *word_at(Emitter *e, size_t offset) {
    return arena_format(e->arena, "DW_OP_push_object_address, DW_OP_plus_uconst, %zu, DW_OP_deref",
                        offset);
}

static const char *expression(Emitter *e, const char *operations) {
    return arena_format(e->arena, "!DIExpression(%s)", operations);
}

// A NULL upper bound is that of an array of assumed size.
static LLVMMetadataRef subrange(Emitter *e, const char *lower, const char *upper,
                                const char *stride) {
    return parse_node(e, arena_format(e->arena, "!DISubrange(lowerBound: %s%s%s%s%s)", lower,
                                      upper ? ", upperBound: " : "", upper ? upper : "",
                                      stride ? ", stride: " : "", stride ? stride : ""));
}

static LLVMMetadataRef add_member(Emitter *e, const char *name, LLVMMetadataRef type, int64_t size,
                                  int64_t offset) {
    return LLVMDIBuilderCreateMemberType(DEBUG_BUILDER, NULL, WITH_LENGTH(name), NULL, 0,
                                         (uint64_t)size * BITS, 0, (uint64_t)offset * BITS,
                                         LLVMDIFlagZero, type);
}

static LLVMMetadataRef add_structure(Emitter *e, const char *name, int64_t size,
                                     LLVMMetadataRef *members, int count) {
    return LLVMDIBuilderCreateStructType(DEBUG_BUILDER, NULL, WITH_LENGTH(name), NULL, 0,
                                         (uint64_t)size * BITS, 0, LLVMDIFlagZero, NULL, members,
                                         (unsigned)count, 0, NULL, "", 0);
}

static LLVMMetadataRef array_in_place(Emitter *e, LLVMMetadataRef element, LLVMMetadataRef *ranges,
                                      int rank) {
    return rank ? LLVMDIBuilderCreateArrayType(DEBUG_BUILDER, 0, 0, element, ranges, (unsigned)rank)
                : element;
}

static LLVMMetadataRef element_type(Emitter *e, Type type);

// NULL for one that device code cannot use.
static LLVMMetadataRef component_type(Emitter *e, const Symbol *component) {
    if (component->kind != SYMBOL_COMPONENT || component->type.polymorphic ||
        type_size(component->type) < 0 || component_size(component) < 0)
        return NULL;
    if (symbol_is_indirect(component))
        return debug_type_of_descriptor(e, component);
    LLVMMetadataRef ranges[MAX_RANK];
    for (int d = 0; d < component->shape.rank; d++) {
        int64_t lower = 1;
        symbol_lower_bound(component, d, &lower);
        ranges[d] =
            LLVMDIBuilderGetOrCreateSubrange(DEBUG_BUILDER, lower, symbol_extent(component, d));
    }
    return array_in_place(e, element_type(e, component->type), ranges, component->shape.rank);
}

static LLVMMetadataRef derived_type(Emitter *e, const DerivedType *derived) {
    LLVMMetadataRef type = map_get(&e->debug->derived_types, derived);
    if (type)
        return type;
    // A component may point to its own type, so the members are added afterwards. The name of the
    // stand-in keeps LLVM from taking two types for one meanwhile.
    LLVMMetadataRef stand_in = add_member(
        e, arena_format(e->arena, "%d", e->debug->derived_types.entries.count), NULL, 0, 0);
    type = add_structure(e, derived->name, derived->size > 0 ? derived->size : 0, &stand_in, 1);
    map_put(e->arena, &e->debug->derived_types, derived, type);
    VEC(LLVMMetadataRef) members = {0};
    VEC_EACH (component, derived->components) {
        LLVMMetadataRef own = component_type(e, *component);
        if (own)
            VEC_PUSH(e->arena, &members,
                     add_member(e, (*component)->name, own, component_size(*component),
                                (*component)->offset));
    }
    LLVMReplaceArrays(DEBUG_BUILDER, &type, members.items, (unsigned)members.count);
    return type;
}

static LLVMMetadataRef element_type(Emitter *e, Type type) {
    if (type.category == TYPE_DERIVED)
        return derived_type(e, type.derived);
    if (type.category == TYPE_CHARACTER)
        return parse_node(e, arena_format(e->arena, "!DIStringType(size: %" PRId64 ")",
                                          (type.length < 0 ? 1 : type.length) * BITS));
    LLVMDWARFTypeEncoding encoding = type.category == TYPE_REAL      ? DW_ATE_FLOAT
                                     : type.category == TYPE_COMPLEX ? DW_ATE_COMPLEX
                                     : type.category == TYPE_LOGICAL ? DW_ATE_BOOLEAN
                                                                     : DW_ATE_SIGNED;
    const char *name = type_text(e->ir.context, type);
    int64_t size = type_size(type);
    return LLVMDIBuilderCreateBasicType(DEBUG_BUILDER, WITH_LENGTH(name),
                                        (uint64_t)(size > 0 ? size : 1) * BITS, encoding,
                                        LLVMDIFlagZero);
}

LLVMMetadataRef debug_type_of_index(Emitter *e) {
    static const char *const names[] = {"x", "y", "z"};
    const int64_t size = sizeof(int32_t);
    LLVMMetadataRef members[COUNT_OF(names)];
    for (int i = 0; i < COUNT_OF(names); i++)
        members[i] =
            add_member(e, names[i], element_type(e, type_of(TYPE_INTEGER, 4)), size, i * size);
    return add_structure(e, "dim3", COUNT_OF(names) * size, members, COUNT_OF(names));
}

LLVMMetadataRef debug_type_in_place(Emitter *e, const Place *place) {
    Type type = place->type;
    if (!place->contiguous || (place->length && !is_constant(place->length, &type.length)))
        return NULL;
    LLVMMetadataRef ranges[MAX_RANK];
    for (int d = 0; d < place->rank; d++) {
        int64_t lower, extent;
        if (!is_constant(place->dimensions[d].lower, &lower) ||
            !is_constant(place->dimensions[d].extent, &extent))
            return NULL;
        ranges[d] = extent >= 0
                        ? LLVMDIBuilderGetOrCreateSubrange(DEBUG_BUILDER, lower, extent)
                        : subrange(e, arena_format(e->arena, "%" PRId64, lower), NULL, NULL);
    }
    return array_in_place(e, element_type(e, type), ranges, place->rank);
}

// Views and descriptors both start with the data's address, which is null when there is none.
static LLVMMetadataRef array_elsewhere(Emitter *e, const Symbol *symbol, LLVMMetadataRef element,
                                       LLVMMetadataRef *ranges, int rank) {
    const char *address = word_at(e, 0);
    LLVMMetadataRef exists =
        parse_node(e, arena_format(e->arena, "!DIExpression(%s, DW_OP_lit0, DW_OP_ne)", address));
    return LLVMDIBuilderCreateDynamicArrayType(
        DEBUG_BUILDER, NULL, "", 0, 0, NULL, 0, 0, element, ranges, (unsigned)rank,
        parse_node(e, expression(e, address)), SYMBOL_HAS(symbol, POINTER) ? exists : NULL,
        SYMBOL_HAS(symbol, ALLOCATABLE) ? exists : NULL, NULL, NULL);
}

#define VIEW_WORD(field) expression(e, word_at(e, offsetof(DebugView, field)))

LLVMMetadataRef debug_type_of_view(Emitter *e, const Symbol *symbol, const Place *place) {
    Type type = place->type;
    LLVMMetadataRef ranges[1 + MAX_RANK];
    int rank = 0;
    if (place->length && !is_constant(place->length, &type.length)) {
        if (!place->rank)
            return parse_node(e, arena_format(e->arena,
                                              "!DIStringType(stringLengthExpression: !DIExpression("
                                              "DW_OP_push_object_address, DW_OP_plus_uconst, %zu), "
                                              "stringLocationExpression: %s)",
                                              offsetof(DebugView, length), VIEW_WORD(address)));
        // An element's type cannot read the array's view, so its length is one more dimension.
        type.length = 1;
        ranges[rank++] = subrange(e, "1", VIEW_WORD(length), "1");
    }
    for (int d = 0; d < place->rank; d++) {
        bool has_end = !equals_constant(place->dimensions[d].extent, -1);
        ranges[rank++] = subrange(e, VIEW_WORD(dimensions[d].lower),
                                  has_end ? VIEW_WORD(dimensions[d].upper) : NULL,
                                  VIEW_WORD(dimensions[d].stride));
    }
    return array_elsewhere(e, symbol, element_type(e, type), ranges, rank);
}

#define DESCRIPTOR_WORD(field) word_at(e, offsetof(CufDescriptor, field))

LLVMMetadataRef debug_type_of_descriptor(Emitter *e, const Symbol *symbol) {
    LLVMMetadataRef element = element_type(e, symbol->type);
    if (!symbol->shape.rank)
        return LLVMDIBuilderCreatePointerType(DEBUG_BUILDER, element, ADDRESS_BITS, 0, 0, "", 0);
    const char *unit =
        SYMBOL_HAS(symbol, POINTER)
            ? DESCRIPTOR_WORD(span)
            : arena_format(e->arena, "DW_OP_consts, %" PRIu64, (uint64_t)type_size(symbol->type));
    LLVMMetadataRef ranges[MAX_RANK];
    for (int d = 0; d < symbol->shape.rank; d++)
        ranges[d] = subrange(e, expression(e, DESCRIPTOR_WORD(dimensions[d].lower)),
                             expression(e, DESCRIPTOR_WORD(dimensions[d].upper)),
                             arena_format(e->arena, "!DIExpression(%s, %s, DW_OP_mul)",
                                          DESCRIPTOR_WORD(dimensions[d].stride), unit));
    return array_elsewhere(e, symbol, element, ranges, symbol->shape.rank);
}

static bool holds_descriptor(Type type) {
    if (type.category == TYPE_DERIVED)
        VEC_EACH (item, type.derived->components) {
            const Symbol *component = *item;
            if (component->kind == SYMBOL_COMPONENT &&
                (symbol_is_indirect(component) ? component->shape.rank > 0
                                               : holds_descriptor(component->type)))
                return true;
        }
    return false;
}

static LLVMMetadataRef pointer_to(Emitter *e, LLVMMetadataRef target) {
    return LLVMDIBuilderCreatePointerType(DEBUG_BUILDER, target, ADDRESS_BITS, 0, 0, "", 0);
}

// cuda-gdb 13 subscripts a pointer but not a reference, and crashes on bounds that are read from
// memory. So an array whose bounds are not constant is shown as its storage, which has no end.
LLVMMetadataRef debug_type_of_holder(Emitter *e, const Place *place) {
    if (holds_descriptor(place->type) || (place->length && !LLVMIsAConstantInt(place->length)))
        return NULL;
    LLVMMetadataRef type = debug_type_in_place(e, place);
    if (!place->rank)
        return LLVMDIBuilderCreateReferenceType(DEBUG_BUILDER, REFERENCE_TAG, type);
    if (type && !equals_constant(place->dimensions[place->rank - 1].extent, -1))
        return pointer_to(e, type);
    enum { SHOWN_ELEMENTS = 1 << 24 };
    LLVMMetadataRef range = LLVMDIBuilderGetOrCreateSubrange(DEBUG_BUILDER, 1, SHOWN_ELEMENTS);
    Place element = *place;
    element.rank = 0;
    element.contiguous = true;
    LLVMMetadataRef storage = array_in_place(e, debug_type_in_place(e, &element), &range, 1);
    LLVMMetadataRef member = add_member(e, "storage", pointer_to(e, storage), sizeof(void *), 0);
    return add_structure(e, "array", sizeof(void *), &member, 1);
}
