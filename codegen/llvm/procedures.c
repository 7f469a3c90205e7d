// Device procedures as functions. The parameters are, in order:
//
//   thread, the bytes left of the stack's budget (but see offers.c), and the bytes of callers'
//   automatic shared arrays the address for a result that is not a number or a logical for each
//   dummy
//     a number passed by VALUE     the number, then if it is optional an i1 for its presence
//     a pointer or allocatable     the address of its descriptor
//     an assumed-shape array       its address, then an extent and a stride for each dimension
//     any other                    its address, which is null when it is absent
//     and after an address, the length of a character(*)
//   the variables of modules and host procedures that it reaches; see add_capture_types
//   the arrays behind those of the above that are sequences; see sequences.c
//
// A result whose size is not constant has a second function with the same parameters, which writes
// the extents and then the length to the result's address.
#include "codegen/llvm/array/sequences.h"
#include "codegen/llvm/build.h"
#include "codegen/llvm/defaults.h"
#include "frontend/ast/linkage.h"
#include "frontend/support/buffer.h"

#include <inttypes.h>

// A longer procedure is left to LLVM's judgement, lest inlining take for ever.
enum { MOST_INLINED_STATEMENTS = 1500 };

// What a call may take of the stack for saved registers, beyond its variables.
enum { CALL_OVERHEAD_BYTES = 256 };

typedef VEC(LLVMTypeRef) TypeList;

bool result_is_in_memory(const Procedure *procedure) {
    const Symbol *result = procedure->result;
    return result &&
           (result->shape.rank || type_is_in_memory(result->type) || symbol_is_indirect(result));
}

// It has C's calling convention and none of our hidden parameters.
bool procedure_is_foreign(const Procedure *procedure) {
    return !procedure->has_body && !procedure->definition && linkage_is_library_function(procedure);
}

bool dummy_takes_length(const Symbol *dummy) {
    return dummy->type.category == TYPE_CHARACTER && dummy->type.length == LENGTH_UNKNOWN &&
           !dummy->length;
}

static void add_words(Emitter *e, TypeList *types, int count) {
    for (int i = 0; i < count; i++)
        VEC_PUSH(e->arena, types, int_type(e, 64));
}

static void add_dummy_types(Emitter *e, const Symbol *dummy, TypeList *types) {
    if (SYMBOL_HAS(dummy, VALUE) && !type_is_in_memory(dummy->type)) {
        VEC_PUSH(e->arena, types, scalar_type(&e->ir, dummy->type));
        if (SYMBOL_HAS(dummy, OPTIONAL))
            VEC_PUSH(e->arena, types, int_type(e, 1));
        return;
    }
    VEC_PUSH(e->arena, types, pointer_type(e, SPACE_GENERIC));
    add_words(e, types, dummy_takes_length(dummy));
    if (dummy->shape.kind == SHAPE_ASSUMED_SHAPE)
        add_words(e, types, 2 * dummy->shape.rank);
}

int dummy_word_count(Emitter *e, const Symbol *dummy) {
    TypeList types = {0};
    add_dummy_types(e, dummy, &types);
    return types.count;
}

static bool has_constant_layout(const Symbol *symbol) {
    return symbol_element_count(symbol) != EXTENT_UNKNOWN && type_size(symbol->type) >= 0 &&
           !symbol->selector;
}

// An address, or a descriptor's. Unless that says all, there follow a character's length, and for
// an array the other words of a CufArray.
static void add_capture_types(Emitter *e, const Symbol *symbol, TypeList *types) {
    if (symbol_has_accessor(symbol))
        return;
    bool is_global = linkage_has_record(symbol) || linkage_has_locator(symbol);
    VEC_PUSH(e->arena, types, pointer_type(e, is_global ? SPACE_GLOBAL : SPACE_GENERIC));
    if (symbol_has_descriptor(symbol) || has_constant_layout(symbol))
        return;
    add_words(e, types, type_size(symbol->type) < 0);
    add_words(e, types, symbol->shape.rank ? 1 + (3 * symbol->shape.rank) : 0);
}

static void pass_capture(Emitter *e, const Symbol *symbol, ValueList *arguments) {
    const Variable *variable = variable_of(e, symbol);
    const Place *place = &variable->place;
    bool is_global = linkage_has_record(symbol) || linkage_has_locator(symbol);
    LLVMValueRef address = variable->descriptor ? variable->descriptor : place->address;
    VEC_PUSH(e->arena, arguments, is_global ? address : generic(e, address));
    if (variable->descriptor || has_constant_layout(symbol))
        return;
    if (type_size(symbol->type) < 0)
        VEC_PUSH(e->arena, arguments, place->length);
    if (place->rank)
        VEC_PUSH(e->arena, arguments, place->offset ? place->offset : i64(e, 0));
    for (int d = 0; d < place->rank; d++) {
        VEC_PUSH(e->arena, arguments, place->dimensions[d].lower);
        VEC_PUSH(e->arena, arguments, place->dimensions[d].extent);
        VEC_PUSH(e->arena, arguments, place->dimensions[d].stride);
    }
}

void pass_captures(Emitter *e, const Procedure *callee, ValueList *arguments) {
    VEC_EACH (symbol, callee->facts.captures)
        if (!symbol_has_accessor(*symbol))
            pass_capture(e, *symbol, arguments);
}

static Place place_from_words(Emitter *e, const Symbol *symbol, LLVMValueRef address,
                              LLVMValueRef length, const LLVMValueRef *words) {
    Place place = place_contiguous(e, symbol->type, address, length, 0, NULL);
    place.rank = symbol->shape.rank;
    place.dimensions = ARENA_ARRAY(e->arena, Dimension, place.rank);
    place.contiguous =
        !place.rank || (!SYMBOL_HAS(symbol, POINTER) && symbol->shape.kind != SHAPE_ASSUMED_SHAPE);
    place.is_volatile = SYMBOL_HAS(symbol, VOLATILE);
    place.is_texture = SYMBOL_HAS(symbol, TEXTURE);
    if (symbol->shape.kind == SHAPE_DEFERRED)
        place.offset = words[0];
    for (int d = 0; d < place.rank; d++) {
        const LLVMValueRef *triple = &words[1 + (3 * d)];
        place.dimensions[d] =
            (Dimension){.lower = triple[0], .extent = triple[1], .stride = triple[2]};
    }
    if (place.rank && place.contiguous)
        place.dimensions[0].stride = place_element_size(e, &place);
    return place;
}

static void take_declared_lower_bounds(Emitter *e, const Symbol *dummy, Place *place) {
    for (int d = 0; d < place->rank; d++) {
        const Expr *lower = dummy->shape.bounds[d].lower;
        place->dimensions[d].lower = lower ? index_of(e, lower) : i64(e, 1);
    }
}

// `words` are those of a CufArray.
Place place_from_host_array(Emitter *e, const Symbol *symbol, const LLVMValueRef *words) {
    Place place = place_from_words(e, symbol, words[0], NULL, words + 1);
    if (symbol->shape.kind == SHAPE_ASSUMED_SHAPE)
        take_declared_lower_bounds(e, symbol, &place);
    return place;
}

void note_trait(Emitter *e, TraitList *list, const Symbol *symbol, const Place *actual) {
    bool is_extended = symbol->type.polymorphic && actual->type.category == TYPE_DERIVED &&
                       actual->type.derived != symbol->type.derived;
    const Place *sequence = actual->rank ? actual->sequence : NULL;
    if (is_extended || sequence)
        VEC_PUSH(e->arena, list,
                 (Trait){symbol, is_extended ? actual->type : symbol->type, sequence});
}

static Place with_trait(Emitter *e, const Symbol *symbol, Place place) {
    const Trait *trait = map_get(&e->frame.traits, symbol);
    if (trait) {
        place.type = trait->type;
        place.sequence = trait->sequence;
    }
    return place;
}

void bind_capture(Emitter *e, const Symbol *symbol, const LLVMValueRef *words) {
    Variable variable = {0};
    bool has_length = type_size(symbol->type) < 0;
    if (symbol_has_descriptor(symbol))
        variable.descriptor = words[0];
    else if (has_constant_layout(symbol) && symbol->shape.kind != SHAPE_DEFERRED)
        variable.place = place_as_declared(e, symbol, words[0], NULL);
    else
        variable.place = place_from_words(e, symbol, words[0], has_length ? words[1] : NULL,
                                          words + 1 + has_length);
    variable.place = with_trait(e, symbol, variable.place);
    variable_bind(e, symbol, variable);
}

static Place place_of_assumed_shape(Emitter *e, const Symbol *dummy, const LLVMValueRef *words) {
    bool has_length = dummy_takes_length(dummy);
    LLVMValueRef length = has_length ? words[1] : NULL;
    if (dummy->length)
        length = larger(e, index_of(e, dummy->length), i64(e, 0));
    LLVMValueRef expanded[1 + (3 * MAX_RANK)] = {0};
    for (int d = 0; d < dummy->shape.rank; d++) {
        expanded[2 + (3 * d)] = words[1 + has_length + (2 * d)];
        expanded[3 + (3 * d)] = words[2 + has_length + (2 * d)];
    }
    Place place = place_from_words(e, dummy, words[0], length, expanded);
    take_declared_lower_bounds(e, dummy, &place);
    return place;
}

static Place place_of_dummy(Emitter *e, const Symbol *dummy, const LLVMValueRef *words) {
    bool from_host = e->frame.procedure->is_kernel;
    if (SYMBOL_HAS(dummy, VALUE)) {
        bool is_number = LLVMGetTypeKind(LLVMTypeOf(words[0])) != LLVMPointerTypeKind;
        Place place = is_number ? place_of_value(e, (Value){.type = dummy->type, .ref = words[0]})
                                : place_as_declared(e, dummy, words[0],
                                                    dummy_takes_length(dummy) ? words[1] : NULL);
        if (SYMBOL_HAS(dummy, OPTIONAL) && (is_number || from_host))
            place.address = choose(e, LLVMBuildIsNotNull(BUILDER, words[1], ""), place.address,
                                   null_address(e));
        return place;
    }
    if (from_host &&
        (dummy->shape.kind == SHAPE_ASSUMED_SHAPE || dummy->shape.kind == SHAPE_DEFERRED))
        return place_from_host_array(e, dummy, words);
    if (dummy->shape.kind == SHAPE_ASSUMED_SHAPE)
        return place_of_assumed_shape(e, dummy, words);
    return place_as_declared(e, dummy, words[0],
                             dummy_takes_length(dummy) && !from_host ? words[1] : NULL);
}

Variable bind_dummy(Emitter *e, const Symbol *dummy, const LLVMValueRef *words) {
    if (symbol_has_descriptor(dummy))
        return (Variable){.descriptor = words[0]};
    Place place = with_trait(e, dummy, place_of_dummy(e, dummy, words));
    // defaults.c does this for a kernel.
    if (SYMBOL_HAS(dummy, INTENT_OUT) && dummy->type.category == TYPE_DERIVED &&
        dummy->shape.kind != SHAPE_ASSUMED_SIZE && !e->frame.procedure->is_kernel) {
        LLVMBasicBlockRef after =
            open_if(e, SYMBOL_HAS(dummy, OPTIONAL) ? is_not_null(e, place.address) : bit(e, true));
        initialize_by_default(e, &place);
        fall_into(e, after);
    }
    return (Variable){.place = place};
}

LLVMValueRef add_function(Emitter *e, const char *name, LLVMTypeRef type, bool always_inline) {
    LLVMValueRef function = LLVMAddFunction(e->ir.module, name, type);
    LLVMSetLinkage(function, LLVMInternalLinkage);
    ir_add_attribute(function, LLVMAttributeFunctionIndex, "nounwind");
    if (always_inline)
        ir_add_attribute(function, LLVMAttributeFunctionIndex, "alwaysinline");
    return function;
}

static void count_statement(Stmt *stmt, void *count) {
    ++*(int *)count;
    stmt_visit_children(stmt, count_statement, count);
}

static bool should_inline(const Procedure *procedure) {
    int count = 0;
    VEC_EACH (stmt, procedure->unit->statements)
        count_statement(*stmt, &count);
    VEC_EACH (callee, procedure->facts.callees)
        VEC_EACH (stmt, (*callee)->unit->statements)
            count_statement(*stmt, &count);
    return !procedure->facts.recursive && count <= MOST_INLINED_STATEMENTS;
}

static LLVMTypeRef function_type(Emitter *e, const Procedure *procedure, SymbolList captures,
                                 TraitList traits) {
    TypeList types = {0};
    VEC_PUSH(e->arena, &types, pointer_type(e, SPACE_GENERIC));
    add_words(e, &types, 2);
    LLVMTypeRef result = void_type(e);
    if (result_is_in_memory(procedure))
        VEC_PUSH(e->arena, &types, pointer_type(e, SPACE_GENERIC));
    else if (procedure->result)
        result = scalar_type(&e->ir, procedure->result->type);
    VEC_EACH (dummy, procedure->dummies)
        add_dummy_types(e, *dummy, &types);
    VEC_EACH (symbol, captures)
        add_capture_types(e, *symbol, &types);
    ValueList words = {0};
    VEC_EACH (trait, traits)
        sequence_to_words(e, trait->sequence, &words);
    VEC_EACH (word, words)
        VEC_PUSH(e->arena, &types, LLVMTypeOf(*word));
    return LLVMFunctionType(result, types.items, (unsigned)types.count, false);
}

// The function by which objects call each other's procedures; see exports.c.
LLVMValueRef linked_function_of(Emitter *e, const Procedure *procedure, bool gives_shape) {
    const char *name = linkage_device_function(e->ir.context, procedure, gives_shape);
    LLVMTypeRef type = function_type(e, procedure, (SymbolList){0}, (TraitList){0});
    LLVMValueRef function = LLVMGetNamedFunction(e->ir.module, name);
    if (function && LLVMGlobalGetValueType(function) == type)
        return function;
    if (function)
        diag_error(e->ir.context, procedure->symbol->location,
                   "this file has different interfaces for '%s'", procedure->symbol->name);
    function = add_function(e, name, type, false);
    LLVMSetLinkage(function, LLVMExternalLinkage);
    if (!procedure->has_body)
        VEC_PUSH(e->arena, &e->device->imports, procedure);
    return function;
}

static Name instance_key(Emitter *e, const Procedure *procedure, bool gives_shape,
                         TraitList traits) {
    Buffer key = {.arena = e->arena};
    buffer_format(&key, "%p %d", (const void *)procedure, gives_shape);
    VEC_EACH (trait, traits) {
        buffer_format(&key, ", %p %p", (const void *)trait->symbol,
                      trait->sequence ? NULL : (const void *)trait->type.derived);
        for (const Place *array = trait->sequence; array; array = array->sequence)
            buffer_format(&key, " %d %u %" PRId64, array->rank,
                          LLVMGetPointerAddressSpace(LLVMTypeOf(array->address)),
                          type_size(array->type));
    }
    return context_name(e->ir.context, buffer_text(&key));
}

LLVMValueRef function_of(Emitter *e, const Procedure *procedure, bool gives_shape) {
    return instance_of(e, procedure, gives_shape, (TraitList){0});
}

LLVMValueRef instance_of(Emitter *e, const Procedure *procedure, bool gives_shape,
                         TraitList traits) {
    if (!procedure->has_body)
        return linked_function_of(e, procedure, gives_shape);
    Name key = instance_key(e, procedure, gives_shape, traits);
    LLVMValueRef function = map_get(&e->functions, key);
    if (function)
        return function;
    const char *name = arena_format(e->arena, "%s$%s", linkage_procedure(e->ir.context, procedure),
                                    gives_shape ? "shape" : "body");
    bool is_inlined = gives_shape || should_inline(procedure);
    function = add_function(e, name, function_type(e, procedure, procedure->facts.captures, traits),
                            is_inlined);
    if (is_inlined) // so target_inline may think again, which it must not for a kernel's parts
        ir_add_attribute(function, LLVMAttributeFunctionIndex, "inlinehint");
    map_put(e->arena, &e->functions, key, function);
    VEC_PUSH(e->arena, &e->queue, (QueuedFunction){procedure, function, gives_shape, traits});
    return function;
}

void frame_open(Emitter *e, const Procedure *procedure, LLVMValueRef function) {
    e->frame = (Frame){.procedure = procedure,
                       .function = function,
                       .thread = LLVMGetParam(function, 0),
                       .dynamic_shared_used = i64(e, 0)};
    e->at = procedure->symbol->location;
    debug_resume(e);
    e->frame.locals = new_block(e, "locals");
    e->frame.exit = new_block(e, "return");
    LLVMPositionBuilderAtEnd(BUILDER, e->frame.locals);
    fall_into(e, new_block(e, "start"));
}

static void emit_own_statements(Emitter *e, const Procedure *procedure) {
    if (e->frame.is_joined) {
        LLVMBasicBlockRef joined = new_block(e, "joined");
        continue_if(e, negation(e, e->frame.is_joined), joined);
        emit_statements(e, procedure->unjoined);
        LLVMBuildBr(BUILDER, e->frame.exit);
        start_block(e, joined);
    }
    emit_statements(e, procedure->joined.count ? procedure->joined : procedure->unit->statements);
}

void frame_run(Emitter *e) {
    const Procedure *procedure = e->frame.procedure;
    debug_open_procedure(e);
    VEC_EACH (dummy, procedure->dummies)
        variable_of(e, *dummy);
    if (e->frame.sets_defaults)
        emit_defaults_launch(e);
    if (procedure->result)
        variable_of(e, procedure->result);
    bind_scope(e, procedure->scope);
    DebugScope shown = debug_open_scope(e, procedure->scope, NOWHERE);
    if (procedure->loop)
        emit_loop_kernel(e, procedure->loop);
    else
        emit_own_statements(e, procedure);
    debug_close_scope(e, &shown);
    fall_into(e, e->frame.exit);
    debug_close_procedure(e);
}

void frame_close(Emitter *e, LLVMValueRef result) {
    if (result)
        LLVMBuildRet(BUILDER, result);
    else
        LLVMBuildRetVoid(BUILDER);
}

// Their words end at `end`.
static void take_traits(Emitter *e, TraitList traits, const LLVMValueRef *end) {
    for (int i = traits.count - 1; i >= 0; i--) {
        Trait *own = ARENA_NEW(e->arena, Trait);
        *own = traits.items[i];
        own->sequence = sequence_from_words(e, own->sequence, &end);
        map_put(e->arena, &e->frame.traits, own->symbol, own);
    }
}

static void take_parameters(Emitter *e, const Procedure *procedure, TraitList traits) {
    LLVMValueRef *words = ARENA_ARRAY(e->arena, LLVMValueRef, LLVMCountParams(e->frame.function));
    LLVMGetParams(e->frame.function, words);
    take_traits(e, traits, words + LLVMCountParams(e->frame.function));
    e->frame.stack_left = stack_variable(e, int_type(e, 64), words[1]);
    e->frame.dynamic_shared_used = words[2];
    words += 3;
    if (result_is_in_memory(procedure))
        e->frame.result = *words++;
    TypeList before = {0};
    VEC_EACH (dummy, procedure->dummies) {
        map_put(e->arena, &e->frame.arguments, *dummy, (void *)(words + before.count));
        add_dummy_types(e, *dummy, &before);
    }
    VEC_EACH (symbol, procedure->facts.captures) {
        if (!symbol_has_accessor(*symbol))
            bind_capture(e, *symbol, words + before.count);
        add_capture_types(e, *symbol, &before);
    }
}

static void write_result_shape(Emitter *e, const Symbol *result) {
    Place place = place_as_declared(e, result, NULL, NULL);
    for (int d = 0; d <= place.rank; d++)
        set(e, advance(e, e->frame.result, i64(e, d * (int64_t)sizeof(int64_t))),
            d < place.rank ? place.dimensions[d].extent : place_element_size(e, &place));
    fall_into(e, e->frame.exit);
}

static int64_t frame_bytes(const Procedure *procedure) {
    int64_t bytes = CALL_OVERHEAD_BYTES;
    VEC_EACH (item, procedure->scope->declared)
        if ((*item)->kind == SYMBOL_VARIABLE && (*item)->memory == MEMORY_THREAD &&
            !(*item)->is_dummy && has_constant_layout(*item))
            bytes += symbol_element_count(*item) * type_size((*item)->type);
    return bytes;
}

void emit_queued_function(Emitter *e, QueuedFunction queued) {
    const Procedure *procedure = queued.procedure;
    frame_open(e, procedure, queued.function);
    take_parameters(e, procedure, queued.traits);
    if (queued.gives_shape) {
        write_result_shape(e, procedure->result);
        frame_close(e, NULL);
        return;
    }
    if (procedure->facts.recursive ||
        (procedure->facts.calls_external && SYMBOL_HAS(procedure->symbol, RECURSIVE)))
        stack_charge(e, i64(e, frame_bytes(procedure)));
    frame_run(e);
    bool returns_value = procedure->result && !e->frame.result;
    frame_close(e, returns_value ? place_load(e, &variable_of(e, procedure->result)->place).ref
                                 : NULL);
}
