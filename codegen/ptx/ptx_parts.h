// What the files of the PTX target share. Functions that can fail report why.
#pragma once

#include "codegen/ptx/ptx.h"
#include "codegen/target/coarsening/coarsening.h"

enum { FIXED_ALIGNMENT = 16 }; // what a specialised kernel may know of an address

// ---- ptx.c ----

// All that follows the bitcode that an object keeps, and so is done for a specialised kernel too.
bool ptx_optimize(const Ir *ir, PtxLevel level);

// The two halves of ptx_lower. The second, which can be done to each partition, optimises.
bool ptx_prepare(const Ir *ir, const DeviceIr *device, PtxModule *ptx);
bool ptx_finish(const Ir *ir, const DeviceIr *device, PtxModule *ptx);

// ---- level.c: which GPUs and drivers the PTX asks for ----

bool ptx_level_start(Context *context, const DeviceIr *device, PtxLevel *level);

// Raises the level. It is an error when the user asked for an older architecture.
bool ptx_level_require(Context *context, PtxLevel *level, PtxLevel needed, const char *feature);

void ptx_level_raise(PtxLevel *level, PtxLevel least);

// Raises it for what remains in the optimised module.
bool ptx_level_finish(const Ir *ir, PtxLevel *level);

// As backend_select.
LLVMTargetMachineRef ptx_select(const Ir *ir, PtxLevel level);

// ---- library.c: definitions for what the module only declares ----

bool ptx_link_operations(const Ir *ir, PtxLevel *level);
bool ptx_link_libdevice(const Ir *ir, const DeviceIr *device, const PtxModule *ptx);

// ---- fast_math.c ----

void ptx_approximate(const Ir *ir);   // before libdevice is linked
void ptx_flush_to_zero(const Ir *ir); // after it

// ---- approximations.c ----

void ptx_wrap_approximations(const Ir *ir);   // once libdevice is linked
void ptx_unwrap_approximations(const Ir *ir); // once optimised

// ---- services.c ----

void ptx_define_services(const Ir *ir);
void ptx_finish_services(const Ir *ir, const DeviceIr *device, PtxModule *ptx); // once optimised

// ---- footprints.c ----

Footprint *ptx_new_footprints(Arena *arena, const DeviceIr *device);
void ptx_find_footprints(const Ir *ir, const DeviceIr *device,
                         const PtxModule *ptx); // once optimised

// ---- local_arrays.c ----

void ptx_prepare_local_arrays(const Ir *ir, LLVMValueRef function); // before it is optimised

// ---- early_loads.c ----

void ptx_load_before_stores(const Ir *ir, LLVMValueRef function);  // once it is optimised
void ptx_load_early(const Ir *ir, LLVMValueRef function);          // once it is optimised
void ptx_divide_before_loads(const Ir *ir, LLVMValueRef function); // once it is optimised

// ---- field_loads.c ----

// Notes the size of the entry's parameter, if its slot is the address of one structure.
void ptx_mark_structure(const Ir *ir, const DeviceKernel *kernel, const Slot *slot,
                        LLVMValueRef entry, int parameter);
void ptx_load_fields_first(const Ir *ir, LLVMValueRef function); // once it is optimised

// ---- last_passes.c and coarse_kernels.c ----

// It gives the module's entries their coarse copies, and expands divisions.
void ptx_run_last_passes(const Ir *ir, const DeviceIr *device, const PtxModule *ptx);

Coarsened ptx_coarsen(const Ir *ir, LLVMValueRef entry, CufCoarsening wanted); // see coarsen

// The entry that a coarse one is made from, and how. Any other gives itself, and a factor of 0.
const char *ptx_original_entry(Arena *arena, const char *entry, CufCoarsening *how);

LLVMValueRef ptx_read_index(const Ir *ir, int word); // of CufThread

bool ptx_becomes_branch(LLVMValueRef instruction); // in ptxas's code
bool ptx_may_not_return(LLVMValueRef instruction);

// ---- yields.c ----

#define PTX_WAITS_FOR_ITSELF "cuf.waits_for_itself" // marks a kernel that never waits for the host
void ptx_make_waits_yield(const Ir *ir, LLVMValueRef function); // once inlined

// ---- instructions.c ----

void ptx_use_own_instructions(const Ir *ir);

// In the text, $0, $1 and so on are the result, if any, and the operands.
LLVMValueRef ptx_build_assembly(const Ir *ir, LLVMTypeRef result, const char *text,
                                LLVMValueRef *operands, int count, bool has_effects);

// ---- wmma.c ----

// Adds the IR of cuf_device_NAME, and says what it needs. False if wmma.def has no such name.
bool ptx_define_matrix_operation(const char *name, Buffer *ir, PtxLevel *needed);

// inlined_lines.c: before LLVM writes the PTX, and after.
typedef VEC(LLVMMetadataRef) LocationList;
void ptx_mark_inlined_lines(const Ir *ir, LocationList *marked);
void ptx_write_inlined_lines(const Ir *ir, LocationList marked, const char *ptx, Buffer *out);
