// Kernels: the layout of their parameters, and their bodies.
#include "codegen/llvm/build.h"
#include "codegen/llvm/defaults.h"
#include "codegen/llvm/kernel/loop_parts.h"
#include "codegen/nest/spread/spreading.h"
#include "codegen/nest/tiles/tiling.h"
#include "codegen/target/target.h"
#include "frontend/ast/linkage.h"
#include "rt/include/cufrt_spreading.h"

typedef struct Signature {
    DeviceKernel kernel;
    VEC(LLVMTypeRef) types; // `thread`, then one for each slot
    VEC(int) first_slots;   // of each parameter
} Signature;

static bool is_tiled(const Procedure *kernel) {
    return kernel->loop && kernel->loop->tiling;
}

static void add_slot(Emitter *e, Signature *signature, LLVMTypeRef type, int size, Slot slot) {
    DeviceKernel *kernel = &signature->kernel;
    slot.offset = (kernel->parameter_bytes + slot.alignment - 1) / slot.alignment * slot.alignment;
    kernel->parameter_bytes = slot.offset + size;
    VEC_PUSH(e->arena, &kernel->slots, slot);
    VEC_PUSH(e->arena, &signature->types, type);
}

static CufForm form_of(const Symbol *symbol) {
    if (SYMBOL_HAS(symbol, VALUE))
        return SYMBOL_HAS(symbol, OPTIONAL) ? CUF_FORM_OPTIONAL_VALUE : CUF_FORM_VALUE;
    if (symbol->shape.kind == SHAPE_ASSUMED_SHAPE)
        return CUF_FORM_ASSUMED_SHAPE;
    return symbol->shape.kind == SHAPE_DEFERRED ? CUF_FORM_DEFERRED_SHAPE : CUF_FORM_ADDRESS;
}

static bool is_array_form(CufForm form) {
    return form == CUF_FORM_ASSUMED_SHAPE || form == CUF_FORM_DEFERRED_SHAPE;
}

static void add_value_slots(Emitter *e, Signature *signature, const KernelParameter *parameter) {
    Type type = parameter->symbol->type;
    Slot slot = {.alignment = type_alignment(type)};
    if (type_is_in_memory(type) || type.category == TYPE_COMPLEX || parameter->symbol->shape.rank) {
        slot.aggregate_bytes = parameter->size ? parameter->size : 1;
        add_slot(e, signature, pointer_type(e, SPACE_GENERIC), slot.aggregate_bytes, slot);
    } else {
        add_slot(e, signature, scalar_type(&e->ir, type), parameter->size, slot);
    }
    if (parameter->form == CUF_FORM_OPTIONAL_VALUE)
        add_slot(e, signature, int_type(e, 32), sizeof(int32_t),
                 (Slot){.alignment = sizeof(int32_t)});
}

static bool has_allocatable_component(Type type) {
    if (type.category != TYPE_DERIVED || !type.derived)
        return false;
    VEC_EACH (component, type.derived->components)
        if (SYMBOL_HAS(*component, ALLOCATABLE) ||
            (!symbol_is_indirect(*component) && has_allocatable_component((*component)->type)))
            return true;
    return false;
}

// Device data that is assigned a structure only shows that one's components. A kernel's own dummies
// are distinct by Fortran's rules.
static bool owns_components(const Procedure *kernel, const KernelParameter *parameter) {
    const Symbol *symbol = parameter->symbol;
    return (parameter->source == CUF_FROM_ARGUMENT && !kernel->loop) ||
           (symbol->stands_for ? expr_memory(symbol->stands_for) : symbol->memory) ==
               MEMORY_MANAGED;
}

static void add_parameter(Emitter *e, Signature *signature, const Symbol *symbol,
                          CufSource source) {
    int64_t size = type_size(symbol->type);
    if (size < 0 || size > INT32_MAX / 4) {
        diag_unsupported(e->ir.context, symbol->location, "passing '%s' to a kernel, since %s",
                         symbol->name,
                         size < 0 ? "its length is not constant" : "its type is too large");
        size = 0;
    }
    KernelParameter parameter = {symbol, source, form_of(symbol), symbol->shape.rank,
                                 .size = (int)size};
    int first = signature->kernel.slots.count;
    if (SYMBOL_HAS(symbol, VALUE)) {
        parameter.size *= (int)symbol_element_count(symbol); // only a loop kernel's can be an array
        parameter.rank = 0;
        add_value_slots(e, signature, &parameter);
    } else {
        Slot word = {.alignment = sizeof(int64_t)};
        Slot address = word;
        address.unaliased =
            SYMBOL_HAS(symbol, TEXTURE) ||
            !(symbol->attributes & (ATTR_BIT(TARGET) | ATTR_BIT(POINTER) | ATTR_BIT(VOLATILE)));
        address.owns_components = owns_components(signature->kernel.procedure, &parameter);
        add_slot(e, signature, pointer_type(e, SPACE_GLOBAL), sizeof(void *), address);
        for (int i = 0; is_array_form(parameter.form) && i < 1 + (3 * parameter.rank); i++)
            add_slot(e, signature, int_type(e, 64), sizeof(int64_t), word);
    }
    parameter.offset = signature->kernel.slots.items[first].offset;
    signature->kernel.has_components |=
        describes_components(e) && has_allocatable_component(symbol->type);
    VEC_PUSH(e->arena, &signature->kernel.parameters, parameter);
    VEC_PUSH(e->arena, &signature->first_slots, first);
}

// The host chose a loop kernel's arguments, so two may be names for the same data.
static void find_aliases(Signature *signature) {
    DeviceKernel *kernel = &signature->kernel;
    VEC_EACH (one, kernel->parameters)
        VEC_EACH (other, kernel->parameters) {
            Expr a = {.kind = EXPR_VARIABLE, .symbol = (Symbol *)one->symbol};
            Expr b = {.kind = EXPR_VARIABLE, .symbol = (Symbol *)other->symbol};
            if (one != other && !SYMBOL_HAS(other->symbol, VALUE) && may_overlap(&a, &b))
                kernel->slots.items[signature->first_slots.items[one - kernel->parameters.items]]
                    .unaliased = false;
        }
}

// A kernel's own dummies are distinct by Fortran's rules, and it must not write to a texture's
// data.
static uint32_t view_kind(const Procedure *procedure, const KernelParameter *parameter) {
    const Symbol *symbol = parameter->symbol;
    if (parameter->form != CUF_FORM_DEFERRED_SHAPE || SYMBOL_HAS(symbol, TEXTURE) ||
        (parameter->source == CUF_FROM_ARGUMENT && !procedure->loop))
        return 0;
    if (SYMBOL_HAS(symbol, POINTER))
        return CUF_MAY_POINT;
    const Symbol *named = symbol->stands_for ? expr_whole_symbol(symbol->stands_for) : symbol;
    return may_be_view_in_any_file(named) ? CUF_MAY_BORROW : 0;
}

static void find_views(Emitter *e, Signature *signature) {
    DeviceKernel *kernel = &signature->kernel;
    const LoopKernel *loop = kernel->procedure->loop;
    if (!e->ir.context->options.optimization || (loop && loop->nest->stores_last))
        return;
    for (int i = 0; i < kernel->parameters.count; i++) {
        KernelParameter *parameter = &kernel->parameters.items[i];
        parameter->aliasing = view_kind(kernel->procedure, parameter);
        if (kernel->slots.items[signature->first_slots.items[i]].unaliased)
            parameter->aliasing |= CUF_TAKEN_AS_DISTINCT;
    }
    VEC_EACH (view, kernel->parameters)
        VEC_EACH (other, kernel->parameters)
            kernel->takes_views |= view != other && other->rank &&
                                   (view->aliasing & (CUF_MAY_BORROW | CUF_MAY_POINT)) &&
                                   ((view->aliasing | other->aliasing) & CUF_TAKEN_AS_DISTINCT);
}

static bool is_stored(const Procedure *kernel, const Symbol *symbol) {
    bool is = false;
    for (int i = 0; kernel->spreading && i < kernel->spreading->written.count; i++)
        is |= expr_root_symbol(kernel->spreading->written.items[i]) == symbol;
    for (int i = 0; kernel->loop && i < kernel->loop->stored.count; i++)
        is |= kernel->loop->stored.items[i] == symbol;
    VEC_EACH (array, kernel->stored_out_of_order)
        is |= *array == symbol;
    return is;
}

static void mark_stored(DeviceKernel *kernel) {
    VEC_EACH (parameter, kernel->parameters)
        if (is_stored(kernel->procedure, parameter->symbol))
            parameter->aliasing |= CUF_IS_STORED;
}

// Tiles take any two arrays as distinct, which the launch must test where that is not known. And a
// barrier would not order the accesses to one that is `noalias`.
static void guard_tiles(Signature *signature, const Tiling *tiling) {
    DeviceKernel *kernel = &signature->kernel;
    for (int i = 0; i < kernel->parameters.count; i++) {
        KernelParameter *parameter = &kernel->parameters.items[i];
        Slot *slot = &kernel->slots.items[signature->first_slots.items[i]];
        if (parameter->rank && !slot->unaliased) {
            parameter->aliasing |= CUF_MAY_POINT | CUF_TAKEN_AS_DISTINCT;
            kernel->takes_views = true;
        }
        slot->unaliased &= !is_handed_over(tiling, parameter->symbol);
    }
}

// Only the runtime knows how much memory is behind a dummy that is passed as an address.
static void add_rooms(Emitter *e, Signature *signature) {
    DeviceKernel *kernel = &signature->kernel;
    for (int i = 0; i < kernel->procedure->dummies.count; i++) {
        KernelParameter array = kernel->parameters.items[i];
        if (array.form != CUF_FORM_ADDRESS || !array.rank)
            continue;
        VEC_PUSH(e->arena, &signature->first_slots, kernel->slots.count);
        add_slot(e, signature, int_type(e, 64), sizeof(int64_t),
                 (Slot){.alignment = sizeof(int64_t)});
        VEC_PUSH(e->arena, &kernel->parameters,
                 (KernelParameter){array.symbol, CUF_FROM_ROOM, CUF_FORM_VALUE, 0, sizeof(int64_t),
                                   .offset = kernel->slots.items[kernel->slots.count - 1].offset});
    }
}

static Signature signature_of(Emitter *e, const Procedure *procedure) {
    Signature signature = {.kernel.procedure = procedure};
    VEC_PUSH(e->arena, &signature.types, pointer_type(e, SPACE_GENERIC));
    VEC_EACH (dummy, procedure->dummies)
        add_parameter(e, &signature, *dummy, CUF_FROM_ARGUMENT);
    VEC_EACH (symbol, procedure->facts.captures)
        if (!symbol_has_accessor(*symbol))
            add_parameter(e, &signature, *symbol,
                          linkage_has_locator(*symbol) ? CUF_FROM_LOCATOR : CUF_FROM_VARIABLE);
    if (procedure->loop)
        find_aliases(&signature);
    find_views(e, &signature);
    if (is_tiled(procedure))
        guard_tiles(&signature, procedure->loop->tiling);
    mark_stored(&signature.kernel);
    if (e->ir.context->options.check_bounds)
        add_rooms(e, &signature);
    signature.kernel.spread_slot = signature.kernel.slots.count;
    if (procedure->spreading)
        add_slot(e, &signature, int_type(e, 32), sizeof(int32_t),
                 (Slot){.alignment = sizeof(int32_t)});
    if (kernel_sets_defaults(procedure))
        add_slot(e, &signature, int_type(e, 32), sizeof(int32_t),
                 (Slot){.alignment = sizeof(int32_t)});
    return signature;
}

DeviceKernel kernel_layout(Emitter *e, const Procedure *procedure) {
    return signature_of(e, procedure).kernel;
}

static LLVMValueRef *parameters_of(Emitter *e, LLVMValueRef function) {
    LLVMValueRef *words = ARENA_ARRAY(e->arena, LLVMValueRef, LLVMCountParams(function));
    LLVMGetParams(function, words);
    return words;
}

static const char *name_of(Emitter *e, LLVMValueRef function) {
    size_t length;
    const char *name = LLVMGetValueName2(function, &length);
    return arena_copy(e->arena, name, length);
}

static LLVMValueRef add_body(Emitter *e, const Signature *signature, int count,
                             const char *suffix) {
    const Procedure *procedure = signature->kernel.procedure;
    LLVMTypeRef type =
        LLVMFunctionType(void_type(e), signature->types.items, (unsigned)count, false);
    LLVMValueRef function = add_function(
        e, arena_format(e->arena, "%s$%s", linkage_procedure(e->ir.context, procedure), suffix),
        type, true);
    frame_open(e, procedure, function);
    return function;
}

static LLVMValueRef stack_budget(Emitter *e) {
    static const char name[] = "cuf_device_stack_size";
    LLVMValueRef budget = ir_call_named(&e->ir, name, int_type(e, 64), NULL, 0);
    // So that the call vanishes from a kernel that charges nothing.
    ir_mark_pure(LLVMGetCalledValue(budget));
    return budget;
}

// It has one more parameter than the variants that call it, for Frame.is_usual.
static LLVMValueRef add_common_body(Emitter *e, Signature *signature) {
    VEC_PUSH(e->arena, &signature->types, int_type(e, 1));
    LLVMValueRef function = add_body(e, signature, signature->types.count, "body");
    target_add_string_attribute(&e->ir, function, COMMON_BODY, "");
    e->frame.is_usual = is_for_gpu(e) ? LLVMGetLastParam(function) : NULL;
    if (signature->kernel.procedure->unjoined.count)
        e->frame.is_joined = LLVMGetLastParam(function);
    LLVMValueRef *slots = parameters_of(e, function) + 1;
    if (kernel_sets_defaults(signature->kernel.procedure))
        e->frame.sets_defaults = slots[signature->kernel.slots.count - 1];
    if (signature->kernel.procedure->spreading && e->frame.is_usual)
        e->frame.spread_word = slots[signature->kernel.spread_slot];
    e->frame.stack_left = stack_variable(e, int_type(e, 64), stack_budget(e));
    for (int i = 0; i < signature->kernel.parameters.count; i++) {
        const KernelParameter *parameter = &signature->kernel.parameters.items[i];
        LLVMValueRef *words = slots + signature->first_slots.items[i];
        if (parameter->source == CUF_FROM_ARGUMENT)
            map_put(e->arena, &e->frame.arguments, parameter->symbol, (void *)words);
        else if (parameter->source == CUF_FROM_ROOM)
            map_put(e->arena, &e->frame.rooms, parameter->symbol, *words);
        else
            bind_capture(e, parameter->symbol, words);
    }
    frame_run(e);
    frame_close(e, NULL);
    return function;
}

static bool has_unknown_stride(const KernelParameter *parameter) {
    return is_array_form(parameter->form) && !SYMBOL_HAS(parameter->symbol, ALLOCATABLE);
}

static const char *add_variant(Emitter *e, const Signature *signature, LLVMValueRef common,
                               bool is_usual, bool is_only) {
    enum { FIRST_STRIDE = 4 }; // among the words of a CufArray
    int count = signature->types.count - 1;
    LLVMValueRef function = add_body(e, signature, count, is_usual ? "usual" : "general");
    LLVMValueRef *words = ARENA_ARRAY(e->arena, LLVMValueRef, count + 1);
    LLVMGetParams(function, words);
    words[count] = bit(e, is_usual);
    if (signature->kernel.procedure->spreading && !is_usual && !is_only)
        words[1 + signature->kernel.spread_slot] = i32(e, 0);
    for (int i = 0; i < signature->kernel.parameters.count; i++) {
        const KernelParameter *parameter = &signature->kernel.parameters.items[i];
        const Constant *fixed = parameter->symbol->fixed_value;
        if (fixed)
            words[1 + signature->first_slots.items[i]] =
                scalar_constant(&e->ir, fixed->type, fixed->elements[0]);
        if (is_usual && has_unknown_stride(parameter))
            words[1 + signature->first_slots.items[i] + FIRST_STRIDE] = i64(e, parameter->size);
    }
    LLVMBuildCall2(BUILDER, LLVMGlobalGetValueType(common), common, words, (unsigned)count + 1, "");
    fall_into(e, e->frame.exit);
    frame_close(e, NULL);
    return name_of(e, function);
}

static void add_variants(Emitter *e, Signature *signature) {
    DeviceKernel *kernel = &signature->kernel;
    LLVMValueRef common = add_common_body(e, signature);
    if (is_tiled(kernel->procedure)) {
        kernel->bodies[CUF_VARIANT_USUAL] = kernel->bodies[CUF_VARIANT_GENERAL] =
            add_variant(e, signature, common, true, true);
        return;
    }
    VEC_EACH (parameter, kernel->parameters)
        kernel->has_strides |= has_unknown_stride(parameter);
    bool varies =
        kernel->has_strides || kernel->takes_views || kernel->has_components ||
        (LLVMGetFirstUse(LLVMGetLastParam(common)) && e->ir.context->options.optimization);
    kernel->bodies[CUF_VARIANT_GENERAL] = add_variant(e, signature, common, false, !varies);
    kernel->bodies[CUF_VARIANT_USUAL] = varies ? add_variant(e, signature, common, true, false)
                                               : kernel->bodies[CUF_VARIANT_GENERAL];
}

void emit_kernel(Emitter *e, const Procedure *kernel) {
    int errors = e->ir.context->error_count;
    if (kernel->loop && kernel->facts.synchronizes && !kernel->facts.calls_external)
        diag_unsupported(
            e->ir.context, kernel->symbol->location,
            "a barrier, a warp operation or a wait for another thread in a loop kernel");
    Signature signature = signature_of(e, kernel);
    if (e->ir.context->error_count > errors)
        return;
    add_variants(e, &signature);
    VEC_PUSH(e->arena, &e->device->kernels, signature.kernel);
}

static bool reaches(const Procedure *kernel, const Symbol *symbol) {
    bool found = symbol->owner->procedure == kernel;
    VEC_EACH (callee, kernel->facts.callees)
        found |= symbol->owner->procedure == *callee;
    VEC_EACH (capture, kernel->facts.captures)
        found |= *capture == symbol;
    return found;
}

void count_static_shared(Emitter *e, DeviceKernel *kernel) {
    int64_t bytes = 0;
    VEC_EACH (storage, e->device->shared)
        if (reaches(kernel->procedure, storage->symbol))
            bytes += storage->size < INT32_MAX ? storage->size : INT32_MAX;
    kernel->static_shared_bytes = bytes < INT32_MAX ? (int)bytes : INT32_MAX;
}
