// A kernel's coarse copy, as another entry of the PTX. Its name has the axis and the factor, as in
// `step_$coarse_z4`, so a specialised copy with any of those can be asked for by name.
#include "codegen/ptx/ptx_parts.h"

#include <stdlib.h>
#include <string.h>

enum { REGISTERS_IN_LARGEST_BLOCK = 64 };

static const char suffix[] = "$coarse_";

static const char *const registers[] = {"tid", "ctaid", "ntid", "nctaid"};

static int word_of(LLVMValueRef value) {
    const char *name = LLVMIsAIntrinsicInst(value) ? target_name_of(LLVMGetCalledValue(value)) : "";
    name = text_after(name, "llvm.nvvm.read.ptx.sreg.") ?: "";
    for (int i = 0; i < COUNT_OF(registers); i++) {
        const char *axis = text_after(name, registers[i]);
        if (axis && axis[0] == '.')
            return (3 * i) + axis[1] - 'x';
    }
    return -1;
}

LLVMValueRef ptx_read_index(const Ir *ir, int word) {
    const char *name = arena_format(&ir->context->arena, "llvm.nvvm.read.ptx.sreg.%s.%c",
                                    registers[word / 3], "xyz"[word % 3]);
    return ir_call_named(ir, name, LLVMInt32TypeInContext(ir->llvm), NULL, 0);
}

static const char *attribute_of(LLVMValueRef function, const char *key) {
    LLVMAttributeRef attribute =
        LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, key, strlen(key));
    return attribute ? LLVMGetStringAttributeValue(attribute, &(unsigned){0}) : NULL;
}

// It must be able to run in any block that the original can. Given that block's size in place of a
// limit, ptxas would spill to fit two of them.
static void bound_registers(const Ir *ir, LLVMValueRef function) {
    static const char key[] = "nvvm.maxnreg";
    const char *limit = attribute_of(function, key);
    if (attribute_of(function, "nvvm.maxntid") || attribute_of(function, "nvvm.reqntid") ||
        (limit && strtol(limit, NULL, 10) <= REGISTERS_IN_LARGEST_BLOCK))
        return;
    target_add_string_attribute(
        ir, function, key, arena_format(&ir->context->arena, "%d", REGISTERS_IN_LARGEST_BLOCK));
}

Coarsened ptx_coarsen(const Ir *ir, LLVMValueRef entry, CufCoarsening wanted) {
    static const IndexWords words = {word_of, ptx_read_index};
    Coarsened result = coarsen(ir, entry, &words, wanted);
    if (!result.function)
        return result;
    const char *name = arena_format(&ir->context->arena, "%s%s%c%d", target_name_of(entry), suffix,
                                    "xyz"[result.how.axis], result.how.factor);
    LLVMSetValueName2(result.function, name, strlen(name));
    bound_registers(ir, result.function);
    ptx_load_early(ir, result.function);
    return result;
}

const char *ptx_original_entry(Arena *arena, const char *entry, CufCoarsening *how) {
    const char *end = strrchr(entry, '$'), *rest = end ? text_after(end, suffix) : NULL;
    *how = (CufCoarsening){0};
    if (!rest || strlen(rest) != 2 || !strchr("xyz", rest[0]) || !strchr("248", rest[1]))
        return entry;
    *how = (CufCoarsening){.axis = rest[0] - 'x', .factor = rest[1] - '0'};
    return arena_copy(arena, entry, (size_t)(end - entry));
}
