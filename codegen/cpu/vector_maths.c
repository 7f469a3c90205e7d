// Lets loops that call maths functions be vectorised, with glibc's libmvec. Its results can differ
// from libm's in the last bits, so a kernel that uses it for some threads uses it for all, and in
// each of its variants.
#include "codegen/cpu/cpu.h"

#include "codegen/target/fallbacks.h"

#include <dlfcn.h>
#include <string.h>

enum { VECTOR_BITS = 256, MOST_LANES = 8, MOST_ARGUMENTS = 2 };

static const char *const names[] = {"acos",  "acosh", "asin", "asinh", "atan", "atan2", "atanh",
                                    "cos",   "cosh",  "erf",  "erfc",  "exp",  "hypot", "log",
                                    "log10", "pow",   "sin",  "sinh",  "tan",  "tanh"};

// One function in one precision. LLVM knows only our names for it, so it makes no other use of it.
typedef struct Function {
    const char *name, *wide_name; // in libm and libmvec
    LLVMTypeRef real;
    unsigned lanes, arguments;
} Function;

static Function function_numbered(const Ir *ir, int number) {
    Arena *arena = &ir->context->arena;
    const char *stem = names[number / 2];
    bool is_double = number % 2;
    Function function = {
        .name = is_double ? stem : arena_format(arena, "%sf", stem),
        .real = is_double ? LLVMDoubleTypeInContext(ir->llvm) : LLVMFloatTypeInContext(ir->llvm),
        .lanes = VECTOR_BITS / (is_double ? 64 : 32),
        .arguments =
            !strcmp(stem, "atan2") || !strcmp(stem, "hypot") || !strcmp(stem, "pow") ? 2 : 1};
    function.wide_name = arena_format(arena, "_ZGVdN%u%.*s_%s", function.lanes,
                                      (int)function.arguments, "vv", function.name);
    return function;
}

static const char *stand_in(const Ir *ir, const Function *function, unsigned lanes) {
    return arena_format(&ir->context->arena, "cuf.maths.%s.%u", function->name, lanes);
}

static LLVMValueRef declare(const Ir *ir, const Function *function, const char *name,
                            unsigned lanes) {
    LLVMValueRef declared = LLVMGetNamedFunction(ir->module, name);
    if (declared)
        return declared;
    LLVMTypeRef type = lanes > 1 ? LLVMVectorType(function->real, lanes) : function->real;
    declared = LLVMAddFunction(
        ir->module, name,
        LLVMFunctionType(type, (LLVMTypeRef[]){type, type}, function->arguments, false));
    ir_mark_pure(declared);
    return declared;
}

// ---- Before optimisation ----

typedef VEC(LLVMValueRef) Values;

// LLVM has better ways with a constant argument.
static bool has_constant_argument(LLVMValueRef call) {
    return LLVMIsConstant(LLVMGetOperand(call, LLVMGetNumArgOperands(call) - 1));
}

static void offer(const Ir *ir, const Function *function, LLVMValueRef scalar, Values *kept) {
    Arena *arena = &ir->context->arena;
    const char *name = stand_in(ir, function, 1);
    Buffer variants = {.arena = arena};
    for (unsigned lanes = 2; lanes <= function->lanes; lanes *= 2) {
        const char *wide = stand_in(ir, function, lanes);
        VEC_PUSH(arena, kept, declare(ir, function, wide, lanes));
        buffer_add_text(&variants,
                        arena_format(arena, "%s_ZGV_LLVM_N%u%.*s_%s(%s)", lanes > 2 ? "," : "",
                                     lanes, (int)function->arguments, "vv", name, wide));
    }
    static const char key[] = "vector-function-abi-variant";
    LLVMAttributeRef attribute = LLVMCreateStringAttribute(ir->llvm, key, strlen(key),
                                                           buffer_text(&variants), variants.length);
    for (LLVMUseRef use = LLVMGetFirstUse(scalar), next; use; use = next) {
        next = LLVMGetNextUse(use);
        LLVMValueRef call = LLVMGetUser(use);
        if (!LLVMIsACallInst(call) || has_constant_argument(call))
            continue;
        LLVMSetOperand(call, LLVMGetNumOperands(call) - 1, declare(ir, function, name, 1));
        LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, attribute);
        // Even with strides, it would be several times slower if it were not vectorised.
        fallback_unmark(LLVMGetBasicBlockParent(LLVMGetInstructionParent(call)));
    }
}

static const char keeper_name[] = "cuf.maths.kept";

// Older releases of glibc have fewer of them, and other C libraries have none.
void cpu_offer_vector_maths(const Ir *ir) {
    Values kept = {0};
    void *library = NULL;
    for (int i = 0; i < 2 * COUNT_OF(names); i++) {
        Function function = function_numbered(ir, i);
        LLVMValueRef scalar = LLVMGetNamedFunction(ir->module, function.name);
        if (!scalar || !LLVMIsDeclaration(scalar) ||
            LLVMGetReturnType(LLVMGlobalGetValueType(scalar)) != function.real ||
            LLVMCountParams(scalar) != function.arguments)
            continue;
        library = library ? library : cpu_open_vector_maths();
        if (library && dlsym(library, function.wide_name))
            offer(ir, &function, scalar, &kept);
    }
    if (!kept.count)
        return;
    // Without a use, their declarations would be gone before the vectoriser looks for them.
    target_begin_function(ir, keeper_name, NULL, 0);
    LLVMSetCurrentDebugLocation2(ir->builder, NULL);
    VEC_EACH (function, kept)
        ir_call_named(ir, "cuf.maths.keep", LLVMVoidTypeInContext(ir->llvm), function, 1);
    LLVMBuildRetVoid(ir->builder);
}

void *cpu_open_vector_maths(void) {
    return dlopen("libmvec.so.1", RTLD_LAZY | RTLD_NODELETE);
}

// ---- After it ----

typedef struct Expansion {
    Function function;
    Map vectorized; // the Names of the callers that use libmvec for it
} Expansion;

// The names of a kernel's functions differ only after a dot.
static Name caller_of(const Ir *ir, LLVMValueRef call) {
    const char *name = target_name_of(LLVMGetBasicBlockParent(LLVMGetInstructionParent(call)));
    return names_intern(&ir->context->arena, &ir->context->names, name, strcspn(name, "."));
}

// Repeats or drops lanes.
static LLVMValueRef with_lanes(const Ir *ir, LLVMValueRef vector, unsigned lanes) {
    LLVMValueRef mask[MOST_LANES];
    for (unsigned i = 0; i < lanes; i++)
        mask[i] = target_int32(ir, i % LLVMGetVectorSize(LLVMTypeOf(vector)));
    return LLVMBuildShuffleVector(ir->builder, vector, vector, LLVMConstVector(mask, lanes), "");
}

static LLVMValueRef expand(const Ir *ir, LLVMValueRef call, const void *state) {
    const Expansion *expansion = state;
    const Function *function = &expansion->function;
    bool is_scalar = LLVMTypeOf(call) == function->real;
    bool is_wide = map_get(&expansion->vectorized, caller_of(ir, call));
    LLVMValueRef arguments[MOST_ARGUMENTS], zero = target_int32(ir, 0);
    for (unsigned i = 0; i < function->arguments; i++) {
        LLVMValueRef value = LLVMGetOperand(call, i);
        if (is_wide && is_scalar)
            value = LLVMBuildInsertElement(
                ir->builder, LLVMGetPoison(LLVMVectorType(function->real, 1)), value, zero, "");
        arguments[i] = is_wide ? with_lanes(ir, value, function->lanes) : value;
    }
    LLVMValueRef callee = is_wide ? declare(ir, function, function->wide_name, function->lanes)
                                  : declare(ir, function, function->name, 1);
    LLVMValueRef result = target_call(ir, callee, arguments, (int)function->arguments);
    if (!is_wide)
        return result;
    return is_scalar ? LLVMBuildExtractElement(ir->builder, result, zero, "")
                     : with_lanes(ir, result, LLVMGetVectorSize(LLVMTypeOf(call)));
}

void cpu_settle_vector_maths(const Ir *ir) {
    LLVMValueRef keeper = LLVMGetNamedFunction(ir->module, keeper_name);
    if (!keeper)
        return;
    LLVMDeleteFunction(keeper);
    for (int i = 0; i < 2 * COUNT_OF(names); i++) {
        Expansion expansion = {.function = function_numbered(ir, i)};
        for (unsigned lanes = MOST_LANES; lanes >= 1; lanes /= 2) {
            const char *name = stand_in(ir, &expansion.function, lanes);
            LLVMValueRef function = LLVMGetNamedFunction(ir->module, name);
            if (!function)
                continue;
            for (LLVMUseRef use = LLVMGetFirstUse(function); use && lanes > 1;
                 use = LLVMGetNextUse(use))
                map_put(&ir->context->arena, &expansion.vectorized, caller_of(ir, LLVMGetUser(use)),
                        function);
            target_expand_calls(ir, name, expand, &expansion);
        }
    }
}
