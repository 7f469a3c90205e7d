// A BIND(C) device procedure in another object may be Fortran or CUDA C, which only the link can
// tell. Calls always follow our convention. For CUDA C the link takes an adapter: a PTX module that
// defines our function, and calls the one with the binding label as nvcc would.
#include "codegen/ptx/ptx_parts.h"

#include "frontend/ast/linkage.h"

enum { HIDDEN_PARAMETERS = 3 }; // see codegen/llvm/procedures.c

static bool has_c_form(const Symbol *symbol) {
    return symbol->shape.kind != SHAPE_ASSUMED_SHAPE && !symbol_is_indirect(symbol) &&
           type_size(symbol->type) > 0 &&
           !(SYMBOL_HAS(symbol, VALUE) && SYMBOL_HAS(symbol, OPTIONAL));
}

static bool can_be_cuda_c(const Procedure *procedure) {
    const Symbol *result = procedure->result;
    bool can = procedure->symbol->binding_label &&
               (!result || (has_c_form(result) && !result->shape.rank));
    VEC_EACH (dummy, procedure->dummies)
        can &= has_c_form(*dummy);
    return can;
}

// The type that has C's size and alignment. cuComplex is aligned as a whole.
static LLVMTypeRef c_type(const Ir *ir, Type type) {
    if (type.category == TYPE_COMPLEX)
        return LLVMVectorType(scalar_type(ir, type_of(TYPE_REAL, type.kind)), 2);
    if (type.category == TYPE_CHARACTER)
        return LLVMInt8TypeInContext(ir->llvm);
    if (type.category != TYPE_DERIVED)
        return scalar_type(ir, type);
    int alignment = type_alignment(type);
    return LLVMArrayType2(LLVMIntTypeInContext(ir->llvm, 8 * alignment),
                          type_size(type) / alignment);
}

// `value` is of the Fortran type as either convention has it, or is its address.
static LLVMValueRef reinterpret(const Ir *ir, LLVMValueRef value, bool is_address, Type type,
                                LLVMTypeRef wanted) {
    if (!is_address && LLVMTypeOf(value) == wanted) {
        bool is_short = LLVMGetTypeKind(wanted) == LLVMIntegerTypeKind && type.kind < 4;
        return is_short ? LLVMBuildSExt(ir->builder, value, LLVMInt32TypeInContext(ir->llvm), "")
                        : value;
    }
    LLVMValueRef address = value;
    if (!is_address) {
        address = LLVMBuildAlloca(ir->builder, c_type(ir, type), "");
        LLVMBuildStore(ir->builder, value, address);
    }
    return LLVMBuildLoad2(ir->builder, wanted, address, "");
}

static void define_adapter(const Ir *ir, const Procedure *procedure, LLVMTypeRef our_type) {
    Arena *arena = &ir->context->arena;
    LLVMValueRef adapter = LLVMAddFunction(
        ir->module, linkage_device_function(ir->context, procedure, false), our_type);
    LLVMPositionBuilderAtEnd(ir->builder, LLVMAppendBasicBlockInContext(ir->llvm, adapter, ""));
    int count = procedure->dummies.count;
    unsigned first = LLVMCountParams(adapter) - count;
    LLVMValueRef *arguments = ARENA_ARRAY(arena, LLVMValueRef, count);
    for (int i = 0; i < count; i++) {
        const Symbol *dummy = procedure->dummies.items[i];
        LLVMValueRef given = LLVMGetParam(adapter, first + i);
        bool is_address = LLVMTypeOf(given) == target_pointer_type(ir);
        arguments[i] = SYMBOL_HAS(dummy, VALUE) ? reinterpret(ir, given, is_address, dummy->type,
                                                              c_type(ir, dummy->type))
                                                : given;
    }
    const Symbol *result = procedure->result;
    LLVMValueRef value = ir_call_named(
        ir, procedure->symbol->binding_label,
        result ? c_type(ir, result->type) : LLVMVoidTypeInContext(ir->llvm), arguments, count);
    if (result && first == HIDDEN_PARAMETERS) {
        LLVMTypeRef wanted = LLVMGetReturnType(our_type);
        LLVMBuildRet(ir->builder, LLVMTypeOf(value) == wanted
                                      ? value
                                      : reinterpret(ir, value, false, result->type, wanted));
        return;
    }
    if (result)
        LLVMBuildStore(ir->builder, value, LLVMGetParam(adapter, HIDDEN_PARAMETERS));
    LLVMBuildRetVoid(ir->builder);
}

bool ptx_write_adapter(const Ir *device_ir, const PtxModule *ptx, const Procedure *procedure,
                       const char **text) {
    *text = NULL;
    LLVMValueRef called = LLVMGetNamedFunction(
        device_ir->module, linkage_device_function(device_ir->context, procedure, false));
    if (!called || !can_be_cuda_c(procedure))
        return true;
    Ir ir = *device_ir;
    ir.module = LLVMModuleCreateWithNameInContext("adapter", ir.llvm);
    LLVMTargetMachineRef machine = ptx_select(&ir, ptx->level);
    if (!machine)
        return false;
    LLVMSetCurrentDebugLocation2(ir.builder, NULL);
    define_adapter(&ir, procedure, LLVMGlobalGetValueType(called));
    Buffer written = {.arena = &ir.context->arena};
    bool done = backend_verify(&ir) && backend_run_passes(&ir, machine, "function(sroa)") &&
                backend_emit(&ir, machine, LLVMAssemblyFile, &written);
    LLVMDisposeTargetMachine(machine);
    *text = buffer_text(&written);
    return done;
}
