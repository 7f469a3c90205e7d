// The steps that both targets take in making their own module from the device IR.
#pragma once

#include "codegen/target/backend.h"
#include "codegen/target/device_module.h"
#include "rt/include/cufrt_coarsening.h"

// One for each of a kernel's variants, and one for its coarse copy.
typedef struct EntryNames {
    const char *variants[CUF_VARIANT_COUNT];
    const char *coarse; // or NULL
    CufCoarsening coarsening;
} EntryNames;

#define EACH_FUNCTION(function, module)                                                            \
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function;                           \
         function = LLVMGetNextFunction(function))

// In a function's order; NULL at the end.
LLVMValueRef target_first_instruction(LLVMValueRef function);
LLVMValueRef target_next_instruction(LLVMValueRef instruction);
int64_t target_count_instructions(LLVMValueRef function);

bool target_is_local(LLVMValueRef global); // no other module can name it
const char *target_name_of(LLVMValueRef value);
LLVMValueRef target_int32(const Ir *ir, int64_t value);
LLVMValueRef target_int64(const Ir *ir, int64_t value);
LLVMTypeRef target_bytes_type(const Ir *ir, int64_t count);
LLVMTypeRef target_pointer_type(const Ir *ir);

// A function that returns nothing, with the builder in its first block.
LLVMValueRef target_begin_function(const Ir *ir, const char *name, LLVMTypeRef *parameters,
                                   int count);
LLVMValueRef target_call(const Ir *ir, LLVMValueRef function, LLVMValueRef *arguments, int count);
bool target_has_attribute(LLVMValueRef function, unsigned index, const char *name);
void target_remove_attribute(LLVMValueRef function, const char *name);
void target_add_string_attribute(const Ir *ir, LLVMValueRef function, const char *key,
                                 const char *value);

void target_move_to_builder(const Ir *ir, LLVMValueRef instruction); // with its own line

// A copy at the builder. An operand that `copies` has is replaced.
LLVMValueRef target_clone(const Ir *ir, LLVMValueRef instruction, const Map *copies);

// Gives all before the instruction to a new block, which is returned with the builder at its end.
LLVMBasicBlockRef target_split_before(const Ir *ir, LLVMValueRef instruction);

// Removes one of the abstract functions of device_module.h, if the module has it. `expand` builds
// what takes the place of each call.
typedef LLVMValueRef CallExpander(const Ir *ir, LLVMValueRef call, const void *state);
void target_expand_calls(const Ir *ir, const char *name, CallExpander *expand, const void *state);

void target_drop_cpu_checks(const Ir *ir);

// The values that the word read by a call to cuf.index can have: from `first`, and below `end`.
typedef struct IndexWord {
    int number;
    int64_t first, end;
} IndexWord;
IndexWord target_index_word(LLVMValueRef call);

// Whether a variant shares the usual variant's code.
bool target_variant_is_repeat(const DeviceKernel *kernel, int variant);

// Inlines all that can reasonably be, fuses products into sums, simplifies powers, and finds out
// which pointer parameters are only read.
bool target_inline(const Ir *ir, LLVMTargetMachineRef machine, bool is_gpu);

// After target_inline: whether `noalias` is true of the function's parameter that holds the slot.
bool target_slot_is_noalias(const DeviceKernel *kernel, int variant, const Slot *slot,
                            LLVMValueRef function, int parameter);
