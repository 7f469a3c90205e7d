#include "codegen/ptx/specialize/specialize.h"

#include "codegen/ptx/ptx_parts.h"
#include "codegen/ptx/specialize/bitcode.h"
#include "codegen/ptx/specialize/guesses.h"
#include "codegen/ptx/threads/threads.h"
#include "codegen/target/arithmetic/arithmetic.h"
#include "codegen/target/unset.h"
#include "frontend/support/diagnostics.h"

#include <string.h>

typedef struct Job {
    const CufjitSpecialization *wanted;
    Buffer *ptx;
} Job;

// The runtime would keep each copy of constant data up to date, whether or not it is read.
static void delete_unused_variables(const Ir *ir) {
    for (LLVMValueRef global = LLVMGetFirstGlobal(ir->module), next; global; global = next) {
        next = LLVMGetNextGlobal(global);
        if (LLVMIsExternallyInitialized(global) && !LLVMGetFirstUse(global))
            LLVMDeleteGlobal(global);
    }
}

static void fix_parameter(LLVMValueRef parameter, uint64_t bits) {
    LLVMTypeRef type = LLVMTypeOf(parameter);
    if (LLVMGetTypeKind(type) == LLVMIntegerTypeKind)
        LLVMReplaceAllUsesWith(parameter, LLVMConstInt(type, bits, false));
    else if (bits == 0)
        LLVMSetParamAlignment(parameter, FIXED_ALIGNMENT);
}

// The guesses are found first, since a constant subscript would add to them.
static void fix_values(const Ir *ir, LLVMValueRef entry, const CufjitSpecialization *wanted) {
    GuessList guesses = guesses_find(ir, entry);
    for (const CufjitValue *each = wanted->values; each < wanted->values + wanted->value_count;
         each++) {
        int64_t index = -1 - each->parameter;
        if (index < 0)
            fix_parameter(LLVMGetParam(entry, each->parameter), each->bits);
        else if (index < guesses.count)
            guesses.items[index].value = LLVMConstInt(guesses.items[index].type, each->bits, false);
    }
    guesses_assume(ir, entry, guesses);
}

static LLVMValueRef expand_to_extent(const Ir *ir, LLVMValueRef call, const void *extent) {
    (void)call;
    return target_int32(ir, *(const int32_t *)extent);
}

// Knowing the shape, ptxas also takes no more registers than such a block can have.
static void fix_block(const Ir *ir, LLVMValueRef entry, const int32_t *block) {
    static const char bound[] = "nvvm.maxntid"; // PTX does not allow both
    Arena *arena = &ir->context->arena;
    for (int axis = 0; axis < 3; axis++)
        target_expand_calls(ir, arena_format(arena, "llvm.nvvm.read.ptx.sreg.ntid.%c", "xyz"[axis]),
                            expand_to_extent, &block[axis]);
    LLVMRemoveStringAttributeAtIndex(entry, LLVMAttributeFunctionIndex, bound, strlen(bound));
    target_add_string_attribute(ir, entry, "nvvm.reqntid",
                                arena_format(arena, "%d,%d,%d", block[0], block[1], block[2]));
}

static bool optimize(const Ir *ir, PtxLevel level, LLVMValueRef entry) {
    LLVMTargetMachineRef machine = ptx_select(ir, level);
    if (!machine)
        return false;
    bool folded = backend_run_passes(ir, machine,
                                     "globaldce,function(sroa,early-cse,sccp,"
                                     "instcombine<no-verify-fixpoint>,simplifycfg)");
    if (folded)
        ptx_prepare_local_arrays(ir, entry);
    LLVMDisposeTargetMachine(machine);
    return folded && ptx_optimize(ir, level);
}

// The runtime knows it by that name, whatever its factor.
static bool replace_with_coarse(const Ir *ir, LLVMValueRef entry, CufCoarsening wanted,
                                const char *name) {
    Coarsened result = ptx_coarsen(ir, entry, wanted);
    LLVMDeleteFunction(entry);
    if (result.function)
        LLVMSetValueName2(result.function, name, strlen(name));
    else
        diag_error(ir->context, NOWHERE, "its threads cannot be merged, because %s",
                   result.obstacle);
    return result.function;
}

static bool specialize(Ir ir, void *state) {
    const Job *job = state;
    const CufjitSpecialization *wanted = job->wanted;
    const CufjitSettings *settings = &wanted->settings;
    CufCoarsening coarsening;
    const char *name = ptx_original_entry(&ir.context->arena, wanted->entry, &coarsening);
    if (!ptx_read_bitcode(&ir, wanted->bitcode, wanted->bitcode_size, name, settings->is_linked))
        return false;
    LLVMValueRef entry = LLVMGetNamedFunction(ir.module, name);
    if (!entry) {
        diag_internal(ir.context, NOWHERE, "the bitcode has no '%s'", wanted->entry);
        return false;
    }
    fix_values(&ir, entry, wanted);
    if (settings->block[0])
        fix_block(&ir, entry, settings->block);

    PtxModule ptx = {.level = {settings->architecture, settings->ptx_version}};
    if (!optimize(&ir, ptx.level, entry))
        return false;
    ptx_load_early(&ir, entry);
    coarsening.block_extent = settings->block[coarsening.axis];
    coarsening.factor = settings->factor ?: coarsening.factor;
    if (coarsening.factor && !replace_with_coarse(&ir, entry, coarsening, wanted->entry))
        return false;
    if (!coarsening.factor) {
        ptx_pipeline_loops(&ir, entry);
        if (settings->block[0])
            ptx_limit_registers(&ir, entry,
                                settings->block[0] * settings->block[1] * settings->block[2]);
    }
    divisions_expand(&ir);
    unset_define_integers(&ir);
    delete_unused_variables(&ir);
    return backend_verify(&ir) && ptx_level_finish(&ir, &ptx.level) &&
           ptx_emit(&ir, &ptx, job->ptx);
}

bool ptx_specialize(Context *context, const CufjitSpecialization *wanted, Buffer *ptx) {
    return backend_run(context, specialize, &(Job){wanted, ptx});
}
