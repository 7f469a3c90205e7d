// The CPU target: the device IR as position-independent code for the host's architecture.
#pragma once

#include "codegen/records.h"

// As backend_select, for any processor of the architecture that the compiler runs on.
LLVMTargetMachineRef cpu_select_level(const Ir *ir, int optimization);
LLVMTargetMachineRef cpu_select(const Ir *ir); // at the command's level

// Turns ir->module, which holds the device IR, into CPU code that is ready for cpu_optimize, and
// fills in the image's CPU fields.
bool cpu_prepare(const Ir *ir, LLVMTargetMachineRef machine, Image *image);

// The attribute by which a kernel's usual entry names its general one, if it has two.
#define CPU_GENERAL_ENTRY "cuf.general_entry"

// levels.c. `only_level` is as in Image. If `baseline` is given and the levels share no variables,
// it gets the baseline, as a module of its own with hidden functions, and ir->module changes.
bool cpu_optimize(Ir *ir, LLVMTargetMachineRef machine, int only_level, LLVMModuleRef *baseline);

// objects.c. The first does both of those. It makes a large module into the image's objects, on
// several cores, and leaves another in ir->module. The second follows records_define.
bool cpu_compile(Ir *ir, LLVMTargetMachineRef machine, Image *image);
void cpu_share_records(const Ir *ir, const Image *image);

// vector_maths.c. The first two go before and after the optimisation of code for AVX2.
void cpu_offer_vector_maths(const Ir *ir);
void cpu_settle_vector_maths(const Ir *ir);
void *cpu_open_vector_maths(void); // as dlopen

// The loop over x or y in the runner of a kernel that never waits, and the launch's words for it.
typedef struct RowLoop {
    LLVMValueRef index, block_index, block_size, grid_size;
    LLVMValueRef test; // index + 1 < the loop's end
} RowLoop;

// rows.c. Anchors go in before inlining, and are taken in the same order. That may find no loop.
void cpu_anchor_row_loop(const Ir *ir, RowLoop loop);
bool cpu_take_row_loop(const Ir *ir, LLVMTargetMachineRef machine, LLVMValueRef runner,
                       RowLoop *loop);
bool cpu_ignores_blocks(const Ir *ir, const RowLoop *loop);
void cpu_lengthen_row(const Ir *ir, const RowLoop *loop, int axis); // see CUF_KERNEL_RUNS_ROWS
bool cpu_is_exact_arithmetic(LLVMValueRef value); // +, - or * that cannot overflow

// coarse_kernels.c. The first comes before inlining, and may give NULL. The second takes its
// function, and turns `kernel` into the coarse copy, unless the factor that it returns is 0.
LLVMValueRef cpu_add_thread_function(const Ir *ir, const DeviceKernel *kernel);
CufCoarsening cpu_coarsen(const Ir *ir, LLVMTargetMachineRef machine, DeviceKernel *kernel,
                          LLVMValueRef function);

// guards.c. `loop` is of no use afterwards.
void cpu_bound_row(const Ir *ir, const RowLoop *loop);

// checks.c. Waits of groups are located before inlining, and the others after splitting.
bool cpu_add_poll(const Ir *ir, LLVMValueRef access); // false if it has no site
void cpu_locate_waits(const Ir *ir, bool of_groups);
void cpu_check_races(const Ir *ir, bool in_copies); // those first, since SROA drops their sites
void cpu_bar_host_memory(const Ir *ir);
bool cpu_is_bar(LLVMValueRef instruction); // one of the pure calls that that adds

// turns.c
void cpu_add_yields(const Ir *ir, LLVMValueRef function);
void cpu_number_sites(const Ir *ir);

bool cpu_calls(LLVMValueRef instruction, const char *name);

// polls.c. Sets `polls` in the kernels that are not already known to spin.
bool cpu_find_polling_kernels(const Ir *ir, LLVMTargetMachineRef machine, const DeviceIr *device);

// thread_loops.c
enum { CPU_AXES = 3, CPU_MOST_THREADS = 1024 };
typedef struct ThreadLoops {
    LLVMValueRef indices[CPU_AXES], sizes[CPU_AXES];
} ThreadLoops;

void cpu_load_block_size(const Ir *ir, LLVMValueRef thread, LLVMValueRef sizes[CPU_AXES]);
ThreadLoops cpu_open_thread_loops(const Ir *ir, const LLVMValueRef sizes[CPU_AXES]);
LLVMValueRef cpu_close_thread_loops(const Ir *ir, const ThreadLoops *loops); // gives x's back edge

// Tells LLVM that no thread's access in these blocks depends on another's.
void cpu_mark_independent(const Ir *ir, LLVMValueRef back_edge, const LLVMBasicBlockRef *blocks,
                          int count);

// split.c. Each runner that is not NULL runs one thread, and learns its index by calling
// CPU_OWN_INDEX with an axis. If this returns true, each runs a whole block; if not, none does.
#define CPU_OWN_INDEX "cuf.own_index"
#define CPU_SHARED_VARIABLE "cuf.shared_variable" // an address, from a base and a constant offset
bool cpu_split_at_barriers(const Ir *ir, LLVMTargetMachineRef machine, const LLVMValueRef *runners,
                           int count);

// Gives the runtime the line of the wait that follows.
#define CPU_WAIT_SITE "cuf_device_at"

// What an address was worked out from.
LLVMValueRef cpu_base_of(LLVMValueRef address);
