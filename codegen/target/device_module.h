// A checked program's device code as the LLVM module that one target starts from.
//
// The IR has NVPTX's address spaces and no target triple. The targets' modules differ in the loops
// around a loop kernel's body, and in the GPU's 32-bit addresses. The rest of what differs is left
// as calls to undefined functions, which the target defines:
//
//   i32 cuf.index(ptr thread, i32 n)    word n of CufThread: 0-2 thread, 3-5 block, 6-8 block
//                                       size, 9-11 grid size; n is constant
//   i64 cuf.address_bits(ptr addrspace(1))   only in optimised code for the GPU
//   i1 cuf.components_are_small()       whether allocatable components can have 32-bit indices
//   ptr addrspace(3) cuf.dynamic_shared(ptr thread)
//   i32 cuf.dynamic_shared_bytes(ptr thread)
//   ptr cuf.bar_host(ptr)               on the CPU, cuf_device_bar_host, named by its metadata
//   ptr cuf.lift_bar(ptr)               on the CPU, cuf_device_lift_bar. The GPU needs neither
//   Storage.accessor(ptr thread)        the address of a shared or constant variable
//   sinf, pow, erf, ...                 C's maths library, by its names
//   cuf_device_*                        see rt/include/cufrt_abi.h
//
// `thread` is the first argument of every procedure: a CufThread on the CPU, unused on the GPU.
//
// An instruction with `cuf.ptx` metadata is what the CPU runs; the GPU runs the PTX in the
// metadata, where $0, $1 and so on are the result, if any, and the operands. `cuf.ptx.effects` is
// the same for PTX that uses memory.
//
// `cuf.site` metadata has three strings: an instruction's "file:line", the variable that it uses,
// and the one that it copies from.
//
// `cuf.component` metadata is on the load of an allocatable component's address. It has the
// component's name, and a number that tells it from others of that name.
#pragma once

#include "frontend/ast/program.h"
#include "rt/include/cufrt_abi.h"

#include <llvm-c/Core.h>

#define SITE_KIND "cuf.site"
#define COMPONENT_KIND "cuf.component"
#define COMPONENTS_ARE_SMALL "cuf.components_are_small"
#define BAR_HOST "cuf.bar_host"
#define LIFT_BAR "cuf.lift_bar"

// i1 (), which is true: the condition of a jump forwards, until inlining is done. The inliner would
// move the code after a loop to a plain jump out of it, and codegen/target/flow.h needs the
// source's order.
#define JUMPS "cuf.jumps"

// The attribute of the function that all of a kernel's variants call.
#define COMMON_BODY "cuf.common_body"

enum { SPACE_GENERIC = 0, SPACE_GLOBAL = 1, SPACE_SHARED = 3, SPACE_CONSTANT = 4 };

// One argument of a kernel's body after `thread`, and one PTX parameter.
typedef struct Slot {
    int offset; // among the parameter bytes; naturally aligned
    // Not 0 for a value that is not one LLVM scalar: the body takes a pointer to these bytes.
    int aggregate_bytes;
    int alignment;
    // A pointer to data that no other name may change, by Fortran's rules. It can be `noalias` if
    // the kernel never writes through it or does not communicate (DeviceFacts).
    bool unaliased;
    bool owns_components; // no other parameter shows its allocatable components
} Slot;

typedef struct KernelParameter {
    const Symbol *symbol;
    CufSource source;
    CufForm form;
    int rank, size, offset;
    uint32_t aliasing;
} KernelParameter;

typedef struct DeviceKernel {
    const Procedure *procedure;
    // The names of internal, always-inline functions: void body(ptr thread, slots...). Both are
    // the same pointer when the kernel has only one variant.
    const char *bodies[CUF_VARIANT_COUNT];
    bool has_strides;    // that only a launch knows
    bool takes_views;    // so nothing is `noalias` in its general variant
    bool has_components; // allocatable ones, which its usual variant takes to be small and distinct
    bool polls;          // set by the CPU target; see cpu/polls.c
    VEC(Slot) slots;
    VEC(KernelParameter) parameters; // its dummies in order, then module data
    int spread_slot;                 // of the spread word, if it has one; see cufrt_spreading.h
    int parameter_bytes;
    int static_shared_bytes;
} DeviceKernel;

// A static shared variable, or a constant variable that the module reads.
typedef struct Storage {
    const Symbol *symbol;
    const char *accessor;
    int64_t size;
    int alignment;
} Storage;

typedef enum Target { TARGET_GPU, TARGET_CPU, TARGET_COUNT } Target;

typedef struct DeviceIr {
    Target target;
    LLVMModuleRef module;
    VEC(DeviceKernel) kernels;
    VEC(Storage) shared, constants;
    Location first_write;
    bool writes, grows_stack, has_exports;
    VEC(const Procedure *) imports; // the interfaces of those that it calls in other objects
    DeviceKernel module_data;       // the layout of what exported procedures need; see exports.c
    Symbol *module_table;           // NULL if they need none
} DeviceIr;
