#include "codegen/target/ir.h"

#include "frontend/support/diagnostics.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/IRReader.h>
#include <string.h>

static LLVMTypeRef real_type(const Ir *ir, int kind) {
    switch (kind) {
    case 2: return LLVMHalfTypeInContext(ir->llvm);
    case 4: return LLVMFloatTypeInContext(ir->llvm);
    case 8: return LLVMDoubleTypeInContext(ir->llvm);
    default: return LLVMFP128TypeInContext(ir->llvm); // only the size is right
    }
}

LLVMTypeRef scalar_type(const Ir *ir, Type type) {
    if (type.category != TYPE_REAL && type.category != TYPE_COMPLEX)
        return LLVMIntTypeInContext(ir->llvm, 8 * type.kind);
    LLVMTypeRef parts[] = {real_type(ir, type.kind), real_type(ir, type.kind)};
    return type.category == TYPE_REAL ? parts[0]
                                      : LLVMStructTypeInContext(ir->llvm, parts, 2, false);
}

LLVMValueRef ir_call_named(const Ir *ir, const char *name, LLVMTypeRef result,
                           const LLVMValueRef *arguments, int count) {
    LLVMTypeRef *types = ARENA_ARRAY(&ir->context->arena, LLVMTypeRef, count);
    for (int i = 0; i < count; i++)
        types[i] = LLVMTypeOf(arguments[i]);
    LLVMTypeRef type = LLVMFunctionType(result, types, count, false);
    LLVMValueRef function = LLVMGetNamedFunction(ir->module, name);
    if (!function) {
        function = LLVMAddFunction(ir->module, name, type);
        ir_add_attribute(function, LLVMAttributeFunctionIndex, "nounwind");
    }
    return LLVMBuildCall2(ir->builder, type, function, (LLVMValueRef *)arguments, count, "");
}

LLVMValueRef ir_call_intrinsic(const Ir *ir, const char *name, const LLVMValueRef *arguments,
                               int count) {
    const char *full_name = arena_format(&ir->context->arena, "llvm.%s", name);
    unsigned id = LLVMLookupIntrinsicID(full_name, strlen(full_name));
    LLVMTypeRef type = LLVMTypeOf(arguments[0]);
    LLVMValueRef function = LLVMGetIntrinsicDeclaration(ir->module, id, &type, 1);
    return LLVMBuildCall2(ir->builder, LLVMGlobalGetValueType(function), function,
                          (LLVMValueRef *)arguments, count, "");
}

void ir_add_attribute(LLVMValueRef function, unsigned index, const char *name) {
    LLVMContextRef llvm = LLVMGetTypeContext(LLVMTypeOf(function));
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    LLVMAddAttributeAtIndex(function, index, LLVMCreateEnumAttribute(llvm, kind, 0));
}

void ir_mark_pure(LLVMValueRef function) {
    static const char *const attributes[] = {"nounwind", "willreturn", "nosync", "memory"};
    for (int i = 0; i < COUNT_OF(attributes); i++)
        ir_add_attribute(function, LLVMAttributeFunctionIndex, attributes[i]);
}

unsigned ir_metadata_kind(LLVMContextRef llvm, const char *name) {
    return LLVMGetMDKindIDInContext(llvm, name, strlen(name));
}

LLVMValueRef ir_loop_with_hint(LLVMContextRef llvm, const char *hint) {
    LLVMMetadataRef name = LLVMMDStringInContext2(llvm, hint, strlen(hint));
    LLVMMetadataRef parts[] = {LLVMTemporaryMDNode(llvm, NULL, 0),
                               LLVMMDNodeInContext2(llvm, &name, 1)};
    LLVMMetadataRef loop = LLVMMDNodeInContext2(llvm, parts, COUNT_OF(parts));
    LLVMMetadataReplaceAllUsesWith(parts[0], loop); // a loop's node starts with itself
    return LLVMMetadataAsValue(llvm, loop);
}

LLVMModuleRef ir_parse(const Ir *ir, const char *text, const char *what) {
    LLVMMemoryBufferRef source =
        LLVMCreateMemoryBufferWithMemoryRange(text, strlen(text), "", true);
    bool discards_names = LLVMContextShouldDiscardValueNames(ir->llvm);
    LLVMContextSetDiscardValueNames(ir->llvm, false); // the parser needs them
    LLVMModuleRef module = NULL;
    char *message = NULL;
    if (LLVMParseIRInContext2(ir->llvm, source, &module, &message))
        diag_internal(ir->context, NOWHERE, "invalid %s: %s", what, message);
    LLVMContextSetDiscardValueNames(ir->llvm, discards_names);
    LLVMDisposeMessage(message);
    LLVMDisposeMemoryBuffer(source);
    return module;
}
