// nvfortran passes the address of an array's data whatever the dummy's shape, so an interface can
// say assumed shape of a procedure that has explicit shape. gfortran passes a descriptor instead.
//
// An object has a marker symbol for each dummy of its external procedures that takes an address.
// A caller with such an interface calls an adapter, which refers to the markers weakly. If the link
// found none, the adapter only jumps to the procedure. Otherwise it passes the data of the marked
// arguments, packed if they are strided. Other arguments stay in the registers and stack slots
// where the x86-64 convention put them, so only their classes matter.
#include "codegen/adapters.h"

#include "codegen/codegen.h"
#include "codegen/target.h"
#include "frontend/ast/linkage.h"

#include <string.h>

// An argument's class, as a letter of a signature.
enum { WORD = 'w', FLOAT = 'f', DESCRIPTOR = 'd', INPUT_DESCRIPTOR = 'i', UNKNOWN = '?' };
enum { WORD_BYTES = 8, MOST_RETURNED_BYTES = 16 };

static bool is_plain_array(const Symbol *dummy) {
    return dummy && dummy->kind == SYMBOL_VARIABLE && dummy->shape.rank && !dummy->type.polymorphic;
}

bool adapters_takes_address(const Symbol *dummy) {
    return is_plain_array(dummy) &&
           (dummy->shape.kind == SHAPE_EXPLICIT || dummy->shape.kind == SHAPE_ASSUMED_SIZE);
}

bool adapters_takes_descriptor(const Symbol *dummy) {
    return is_plain_array(dummy) && !adapters_takes_address(dummy);
}

// ---- Markers ----

const char *adapters_marker(Context *context, const Procedure *procedure, int dummy) {
    return arena_format(&context->arena, "cuf_address_%d_of_%s", dummy + 1,
                        procedure->symbol->name);
}

StringList codegen_marker_symbols(Context *context, const Program *program) {
    StringList markers = {0};
    VEC_EACH (unit, program->source->units) {
        const Procedure *procedure = (*unit)->procedure;
        for (int i = 0; procedure && i < procedure->dummies.count; i++)
            if (!SYMBOL_HAS(procedure->symbol, BIND) &&
                adapters_takes_address(procedure->dummies.items[i]))
                VEC_PUSH(&context->arena, &markers, adapters_marker(context, procedure, i));
    }
    return markers;
}

// ---- Signatures ----

static char class_of(const Symbol *dummy) {
    if (adapters_takes_descriptor(dummy))
        return SYMBOL_HAS(dummy, INTENT_IN) ? INPUT_DESCRIPTOR : DESCRIPTOR;
    if (!SYMBOL_HAS(dummy, VALUE))
        return WORD;
    Type type = dummy->type;
    if (type_size(type) < 0 || type_size(type) > WORD_BYTES)
        return UNKNOWN;
    if (type.category == TYPE_DERIVED)
        VEC_EACH (component, type.derived->components)
            if ((*component)->type.category == TYPE_REAL ||
                (*component)->type.category == TYPE_COMPLEX)
                return UNKNOWN;
    return type.category == TYPE_COMPLEX || (type.category == TYPE_REAL && type.kind > 2) ? FLOAT
                                                                                          : WORD;
}

// The hidden arguments that come first. -1 if that is not known, or if the x87 stack is used.
static int result_words(const Symbol *result) {
    if (!result)
        return 0;
    Type type = result->type;
    if (type.polymorphic || type.category == TYPE_UNKNOWN || type.kind == 10)
        return -1;
    if (type.category == TYPE_CHARACTER)
        return 2;
    if (result->shape.rank || symbol_is_indirect(result))
        return result->shape.rank != 0;
    return type_size(type) < 0 ? -1 : type_size(type) > MOST_RETURNED_BYTES;
}

// The hidden argument that comes last: a length, or whether a value is present.
static bool has_hidden_word(const Symbol *dummy) {
    return dummy->type.category == TYPE_CHARACTER ||
           (SYMBOL_HAS(dummy, VALUE) && SYMBOL_HAS(dummy, OPTIONAL));
}

bool adapters_can_adapt(const Procedure *interface) {
    VEC_EACH (dummy, interface->dummies)
        if (!*dummy || class_of(*dummy) == UNKNOWN)
            return false;
    return result_words(interface->result) >= 0;
}

static const char *signature_of(Context *context, const Procedure *interface) {
    Buffer letters = {.arena = &context->arena};
    for (int i = result_words(interface->result); i > 0; i--)
        buffer_add_char(&letters, WORD);
    VEC_EACH (dummy, interface->dummies)
        buffer_add_char(&letters, class_of(*dummy));
    VEC_EACH (dummy, interface->dummies)
        if (has_hidden_word(*dummy))
            buffer_add_char(&letters, WORD);
    return buffer_text(&letters);
}

const char *adapters_name(Context *context, const Procedure *interface) {
    return linkage_host_name(context, "call", &(Scope){.name = signature_of(context, interface)},
                             interface->symbol->name);
}

// ---- Adapters ----

// Its result is every register in which a value can be returned.
static LLVMTypeRef function_type(const Ir *ir, const char *signature) {
    int count = (int)strlen(signature);
    LLVMTypeRef word = target_pointer_type(ir), real = LLVMDoubleTypeInContext(ir->llvm);
    LLVMTypeRef *parameters = ARENA_ARRAY(&ir->context->arena, LLVMTypeRef, count);
    for (int i = 0; i < count; i++)
        parameters[i] = signature[i] == FLOAT ? real : word;
    LLVMTypeRef results[] = {word, word, LLVMVectorType(real, 2), real};
    return LLVMFunctionType(LLVMStructTypeInContext(ir->llvm, results, COUNT_OF(results), false),
                            parameters, count, false);
}

static LLVMValueRef declare_marker(const Ir *ir, const Procedure *interface, int dummy) {
    const char *name = adapters_marker(ir->context, interface, dummy);
    LLVMValueRef marker = LLVMGetNamedGlobal(ir->module, name)
                              ?: LLVMAddGlobal(ir->module, target_bytes_type(ir, 1), name);
    LLVMSetLinkage(marker, LLVMExternalWeakLinkage);
    return marker;
}

// Jumps to the procedure if no marker is defined, and leaves the builder where one is.
static void jump_if_agreeing(const Ir *ir, LLVMValueRef adapter, LLVMValueRef procedure,
                             LLVMValueRef *arguments, const LLVMValueRef *markers) {
    LLVMBuilderRef builder = ir->builder;
    unsigned count = LLVMCountParams(adapter);
    LLVMBasicBlockRef differs = LLVMAppendBasicBlockInContext(ir->llvm, adapter, "");
    for (unsigned i = 0; i < count; i++) {
        if (!markers[i])
            continue;
        LLVMBasicBlockRef next = LLVMInsertBasicBlockInContext(ir->llvm, differs, "");
        LLVMBuildCondBr(builder, LLVMBuildIsNull(builder, markers[i], ""), next, differs);
        LLVMPositionBuilderAtEnd(builder, next);
    }
    LLVMValueRef jump =
        LLVMBuildCall2(builder, LLVMGlobalGetValueType(adapter), procedure, arguments, count, "");
    LLVMSetTailCallKind(jump, LLVMTailCallKindMustTail);
    LLVMBuildRet(builder, jump);
    LLVMPositionBuilderAtEnd(builder, differs);
}

static void define_adapter(const Ir *ir, const Procedure *interface) {
    Context *context = ir->context;
    const char *name = arena_format(&context->arena, "%s_", adapters_name(context, interface));
    if (LLVMGetNamedFunction(ir->module, name))
        return;
    const char *signature = signature_of(context, interface);
    int count = (int)strlen(signature);
    LLVMTypeRef type = function_type(ir, signature);
    const char *symbol = linkage_procedure(context, interface);
    LLVMValueRef procedure =
        LLVMGetNamedFunction(ir->module, symbol) ?: LLVMAddFunction(ir->module, symbol, type);
    LLVMValueRef adapter = LLVMAddFunction(ir->module, name, type);
    LLVMSetLinkage(adapter, LLVMWeakAnyLinkage);
    LLVMSetVisibility(adapter, LLVMHiddenVisibility);
    LLVMPositionBuilderAtEnd(ir->builder, LLVMAppendBasicBlockInContext(ir->llvm, adapter, ""));

    LLVMValueRef *passed = ARENA_ARRAY(&context->arena, LLVMValueRef, count);
    LLVMValueRef *markers = ARENA_ARRAY(&context->arena, LLVMValueRef, count);
    LLVMGetParams(adapter, passed);
    for (int i = 0; i < count; i++)
        if (signature[i] == DESCRIPTOR || signature[i] == INPUT_DESCRIPTOR)
            markers[i] = declare_marker(ir, interface, i - result_words(interface->result));
    jump_if_agreeing(ir, adapter, procedure, passed, markers);
    for (int i = 0; i < count; i++)
        if (markers[i])
            passed[i] = ir_call_named(ir, "cuf_begin_argument", target_pointer_type(ir),
                                      (LLVMValueRef[]){passed[i], markers[i]}, 2);
    LLVMValueRef result = LLVMBuildCall2(ir->builder, type, procedure, passed, count, "");
    for (int i = 0; i < count; i++)
        if (markers[i])
            ir_call_named(ir, "cuf_end_argument", LLVMVoidTypeInContext(ir->llvm),
                          (LLVMValueRef[]){LLVMGetParam(adapter, i), passed[i],
                                           target_int32(ir, signature[i] == DESCRIPTOR)},
                          3);
    LLVMBuildRet(ir->builder, result);
}

void adapters_define(const Ir *ir, const Program *program) {
    VEC_EACH (interface, program->adapted)
        define_adapter(ir, *interface);
}
