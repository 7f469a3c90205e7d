// Everything that generated code knows of the runtime: the records that each object embeds, and the
// functions that it calls. Objects outlive the compiler that made them, so a change here that old
// objects would notice needs a new CUF_ABI_VERSION and must keep serving the old one.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { CUF_ABI_VERSION = 2, CUF_MAX_DEVICES = 32, CUF_MAX_RANK = 15 };

typedef enum CufMemory {
    CUF_MEMORY_HOST,
    CUF_MEMORY_PINNED,
    CUF_MEMORY_MANAGED,
    CUF_MEMORY_DEVICE,
    CUF_MEMORY_CONSTANT,
} CufMemory;

// gfortran's array descriptor. An element is at base + (offset + sum(index * stride)) * span.
typedef struct CufDescriptor {
    char *base;
    int64_t offset;
    int64_t element_size;
    int32_t version;
    int8_t rank;
    int8_t type; // 1 integer, 2 logical, 3 real, 4 complex, 5 derived, 6 character
    int16_t attribute;
    int64_t span;
    struct CufDimension {
        int64_t stride, lower, upper;
    } dimensions[];
} CufDescriptor;

// ---- Records ----

// Static device, constant or managed data. Its memory is allocated on first use, once a device
// (managed: once in all).
typedef struct CufVariable {
    const char *name;
    int32_t memory;     // CufMemory
    int32_t is_exposed; // set by cuf_expose_constant
    int64_t size;
    const void *initial; // repeated to fill `size`; NULL for zeros
    int64_t initial_size;
    void *addresses[CUF_MAX_DEVICES]; // set by the runtime
    void *state;                      // the runtime's own
} CufVariable;

// A Fortran subroutine of the module that owns an allocatable or pointer variable. It calls
// cuf_locate_(variable, result), because a private variable has no symbol to link to.
typedef void CufLocator(CufDescriptor *result);

typedef enum CufSource {
    CUF_FROM_ARGUMENT, // the next of cuf_launch's arguments
    CUF_FROM_VARIABLE, // module data with a CufVariable
    CUF_FROM_LOCATOR,  // module data with a CufLocator
    // An int64_t: the bytes from the address in the earlier parameter of this name to the end of
    // its allocation, or INT64_MAX if that is not known.
    CUF_FROM_ROOM,
} CufSource;

// How a parameter is laid out among the bytes that a kernel receives.
typedef enum CufForm {
    CUF_FORM_VALUE,          // `size` bytes
    CUF_FORM_OPTIONAL_VALUE, // the same, then at the next multiple of 4 an int32_t: 1 if present
    CUF_FORM_ADDRESS,        // NULL when absent or unallocated
    CUF_FORM_ASSUMED_SHAPE,  // a CufArray whose lower bounds are 1
    CUF_FORM_DEFERRED_SHAPE, // a CufArray with the descriptor's lower bounds
} CufForm;

// An element is at address + offset + sum(index * stride); strides are in bytes. All is zero when
// the array is absent or unallocated. A dimension with fewer than two elements is given the stride
// that it would have in a contiguous array.
typedef struct CufArray {
    void *address; // of the first element
    int64_t offset;
    struct CufArrayDimension {
        int64_t lower, extent, stride;
    } dimensions[];
} CufArray;

// C_F_POINTER can make an allocatable or a pointer a view of any other data. The usual variant of a
// kernel with CUF_KERNEL_TAKES_VIEWS is not for a launch in which such a parameter overlaps another
// and either is taken as distinct.
enum { CUF_MAY_BORROW = 1, CUF_MAY_POINT = 2, CUF_TAKEN_AS_DISTINCT = 4 };

// The usual variant of a kernel with CUF_KERNEL_IS_CONFINED uses only the allocations that its
// parameters point into, and does not write through one that has this.
enum { CUF_ONLY_READ = 1 << 9, CUF_KERNEL_IS_CONFINED = 1 << 29 };

// A term of an explicit shape's upper bound less its lower one: `factor` times the integer at
// `offset` among the parameter bytes, or alone if `size` is 0. A list ends with a factor of 0.
typedef struct CufBoundTerm {
    int32_t dimension, factor, offset, size;
} CufBoundTerm;

typedef struct CufParameter {
    const char *name;
    int32_t source; // CufSource
    int32_t form;   // CufForm
    int32_t rank;
    int32_t size;   // of the value, or of one element
    int32_t offset; // among the kernel's parameter bytes
    uint32_t aliasing;
    CufVariable *variable;
    union {
        CufLocator *locator;       // with CUF_FROM_LOCATOR
        const CufBoundTerm *terms; // otherwise, or NULL; a dimension that is not known has none
    };
} CufParameter;

// What code on the CPU target knows of its place in the grid. Indices count from 0.
typedef struct CufThread {
    int32_t thread_index[3], block_index[3], block_size[3], grid_size[3];
    int32_t device, dynamic_shared_bytes;
    char *static_shared; // an image's variables start at its shared_base
    char *dynamic_shared;
} CufThread;

// With CUF_KERNEL_SYNCHRONIZES it runs one thread, and the runtime gives each thread a stack of its
// own. Without, it runs every thread of a block, and ignores thread_index.
typedef void CufCpuEntry(const CufThread *thread, const void *parameters);

enum { CUF_KERNEL_SYNCHRONIZES = 1, CUF_KERNEL_COOPERATIVE = 2 };
enum { CUF_KERNEL_CALLS_OTHER_IMAGES = 256, CUF_KERNEL_READS_STACK_SIZE = 512 };

// Its image has bitcode. With the first, launches wait for specialised copies. With the second,
// they are timed, and copies are made if it is hot.
enum { CUF_KERNEL_SPECIALIZES = 2048, CUF_KERNEL_TUNES = 4096 };
enum { CUF_KERNEL_LIMITS_REGISTERS = 8192 }; // as the user asked, so its copies keep that limit

// Its CufCpuEntry also runs the thread_index[0] blocks that follow in x; and likewise in y.
enum { CUF_KERNEL_RUNS_ROWS = 1 << 16, CUF_KERNEL_RUNS_PLANES = 1 << 17 };

// The last four of its parameter bytes are an integer. It must first be launched with 1 there, to
// give its INTENT(OUT) dummies their default values, and then with 0.
enum { CUF_KERNEL_SETS_DEFAULTS = 1 << 24 };

enum { CUF_KERNEL_SPREADS = 1 << 27 }; // a launch may add blocks that share its loops

enum { CUF_KERNEL_CHECKS_RACES = 1 << 20, CUF_KERNEL_TAKES_VIEWS = 1 << 21 };
enum { CUF_KERNEL_HAS_GPU_SCHEDULE = 1 << 22 }; // on the CPU target too

// Its usual variant has joined loops, and is not for a launch in which a stored array has an alias.
enum { CUF_KERNEL_JOINS_LOOPS = 1 << 18 };

// Its usual variant takes no allocatable component to be a view, or to have CUF_SMALL_ELEMENTS.
enum { CUF_KERNEL_HAS_COMPONENTS = 1 << 15 };

// The usual variant is for launches in which every CufArray that is present has a first stride
// equal to its element size. On a GPU, also no array of rank 2 or more spans CUF_SMALL_ELEMENTS,
// the grid covers a loop kernel that has no reduction, and a nest has at most 2^30 tiles, and as
// many iterations on each axis. A kernel that needs no other has the same code in both.
enum { CUF_SMALL_ELEMENTS = INT32_MAX - (1 << 20) };
enum { CUF_VARIANT_USUAL, CUF_VARIANT_GENERAL, CUF_VARIANT_COUNT };

// Bits of a parameter that a specialised kernel can take as constant: all of an integer, or those
// of an address that tell its alignment.
typedef struct CufFixable {
    int32_t parameter; // of the PTX entry, from 0
    int32_t offset, size;
    uint64_t mask;
} CufFixable;

// An integer in memory that a kernel's usual variant only reads. `base` is the offset of a
// parameter that holds it or its address, or else the index of a CufConstantUse.
enum { CUF_IN_PARAMETER, CUF_BEHIND_PARAMETER, CUF_IN_CONSTANT };
typedef struct CufGuessable {
    int32_t source, base;
    int32_t offset, size;
} CufGuessable;

// What specialised copies are made from: the PTX target's module, with libdevice and not yet
// optimised.
typedef struct CufBitcode {
    const void *bytes;
    int64_t size;
    int32_t architecture, ptx_version; // of the ordinary PTX, as in sm_70 and ptx60
    const char *jit_library;           // where the compiler had libcufjit.so
    uint64_t digest[2];                // of the bytes; not in version 1
} CufBitcode;

typedef struct CufImage CufImage;
typedef struct CufSchedule CufSchedule;     // see cufrt_loops.h
typedef struct CufCoarsening CufCoarsening; // see cufrt_coarsening.h
typedef struct CufSpreading CufSpreading;   // see cufrt_spreading.h

// The function that a kernel's host stub calls, here only as a name for the kernel.
typedef void CufLauncher(void);

typedef struct CufKernel {
    const char *name; // as in Fortran
    CufImage *image;
    const char *ptx_entries[CUF_VARIANT_COUNT];
    CufCpuEntry *cpu_entries[CUF_VARIANT_COUNT];
    const CufParameter *parameters;
    int32_t parameter_count;
    int32_t parameter_bytes;
    uint32_t flags;
    int32_t static_shared_bytes;
    int32_t max_threads; // from launch_bounds; 0 for no limit
    void *state;         // the runtime's own
    CufLauncher *launcher;
    int32_t cluster[3];                           // from cluster_dims; zeros without it
    int32_t dynamic_shared_ends[CUF_MAX_DEVICES]; // set by the runtime: 1 more than the limit, or 0
    const CufFixable *fixables;
    int32_t fixable_count;
    void *copies;                // the runtime's own
    const CufSchedule *schedule; // of a loop kernel
    int32_t part; // of its image's machine code that has its usual variant; 0 for none
    const CufSpreading *spreading;  // with CUF_KERNEL_SPREADS
    const CufGuessable *guessables; // with CUF_KERNEL_TUNES
    int32_t guessable_count;
    struct CufKernel *coarse_kernels[2]; // with CUF_KERNEL_COARSENS: for the CPU and a GPU, or NULL
    const CufCoarsening *coarsening;     // of one of those
} CufKernel;

// Constant data that an image reads. Its PTX has a .const copy by this name, which the runtime
// keeps equal to the variable. Its CPU code reads variable->addresses[device].
typedef struct CufConstantUse {
    CufVariable *variable;
    const char *ptx_name;
} CufConstantUse;

// Makes the WRITE statement of a message; see rt/modules/support/cuf_writing.CUF. `cause` says why
// it failed, or is empty.
enum { CUF_WRITER_CAUSE_BYTES = 200 };
typedef void CufWriter(int32_t kind, const char *format, int32_t format_length, int32_t count,
                       const int32_t *starts, const void *i1, const void *i2, const void *i4,
                       const void *i8, const void *l1, const void *l2, const void *l4,
                       const void *l8, const void *r4, const void *r8, const void *text,
                       char *cause);

// What ptxas made of an image's PTX for one kind of GPU.
typedef struct CufMachineCode {
    int32_t architecture; // as in sm_90
    // 0 for all the PTX. A part, from 1, has some usual variants and every variable that the
    // runtime sets.
    int32_t part;
    const void *cubin;
} CufMachineCode;

// Its device code sends with cuf_device_send. Without this it drops what finds no room.
enum { CUF_IMAGE_AWAITS_ROOM = 1 };
// Its machine code for sm_70 and later was made from PTX whose target was at least that.
enum { CUF_IMAGE_RAISES_TARGET = 2 };
enum { CUF_IMAGE_POLLS = 4 }; // its PTX has CUF_POLL_MARK
// Its host code shares CUDA's memory with code that the compiler does not see. Version 1 does not
// say, so any of its images may.
enum { CUF_IMAGE_SHARES_MEMORY = 1 << 8 };

// The device code of one object. `abi_version` and `source_path` keep their places in every
// version.
struct CufImage {
    uint32_t abi_version;
    uint32_t reads_last_error; // so a failed launch can be left for the program to find
    const char *source_path;
    const char *ptx; // NULL when there is no device code
    CufKernel *const *kernels;
    int32_t kernel_count;
    int32_t constant_count;
    const CufConstantUse *constants;
    int64_t shared_bytes; // of all its static shared variables on the CPU target
    int64_t shared_base;  // set by the runtime; a multiple of 64
    void *state;          // the runtime's own

    CufWriter *writer;   // if its device code writes
    int32_t grows_stack; // it has automatic data or recursion
    // For each procedure of another object that it calls, a variable that holds that one's image.
    int32_t import_count;
    CufImage *const *const *imports;
    // The module data that its own procedures need when another object calls them. The runtime lays
    // it out in the table, a constant variable, as for a kernel.
    CufVariable *module_table; // NULL if there is none
    const CufParameter *module_data;
    int32_t module_data_count;
    uint32_t flags;
    void *links; // the runtime's own

    const CufMachineCode *machine_codes; // none for a kernel that calls other images
    int32_t machine_code_count;
    const CufBitcode *bitcode; // may be NULL
};

// As an import, it stands for the relocatable device code of all nvcc's objects.
extern CufImage *const cuf_cuda_c_image;

// ---- Messages from device code ----

// A ring of bytes in pinned memory. Positions count on for ever, and are taken modulo the capacity.
// A thread adds its message's size to `claimed`, and writes it once it ends within a capacity of
// `taken`.
typedef struct CufMailbox {
    uint64_t capacity;                  // a power of two
    uint64_t failures, failure_is_sent; // of CUF_MESSAGE_CHECK, which only one thread sends
    _Alignas(64) uint64_t claimed;
    _Alignas(64) uint64_t taken;
    _Alignas(64) int64_t ring[];
} CufMailbox;

#define CUF_MESSAGE_SEAL UINT64_C(0x5ea1edc0ffee5ea1)

typedef struct CufMessage {
    uint64_t seal; // its position XOR CUF_MESSAGE_SEAL, written last
    int64_t size;  // in bytes, with the items that follow
    int64_t kind;
} CufMessage;

// The first three start with the site, the block and the thread, in seven items; a failure's cause
// or a stop code follows. A WRITE that is not list-directed starts with the site and the format.
enum { CUF_MESSAGE_FAILURE, CUF_MESSAGE_STOP, CUF_MESSAGE_ERROR_STOP };
enum { CUF_MESSAGE_CHECK = 3 }; // a failure, then an integer for each # in its cause
enum { CUF_MESSAGE_WRITE = 8 }; // plus any of these:
enum { CUF_WRITE_TO_ERROR = 1, CUF_WRITE_LIST_DIRECTED = 2, CUF_WRITE_NO_ADVANCE = 4 };

// A long message is sent in parts, with these added to its kind. A part that continues another
// starts with a word that holds the other's position.
enum { CUF_MESSAGE_IS_CONTINUED = 16, CUF_MESSAGE_CONTINUES = 32 };

// An item is a word of 8 bytes with one of these plus the kind, then a word with the value, or with
// each part of a complex one. A character item has no kind, its length from bit 8, and whole words.
enum {
    CUF_ITEM_INTEGER = 16,
    CUF_ITEM_REAL = 32,
    CUF_ITEM_COMPLEX = 48,
    CUF_ITEM_LOGICAL = 64,
    CUF_ITEM_CHARACTER = 80,
    CUF_ITEM_LENGTH_SHIFT = 8,
};

// A comment in the PTX of a kernel that may wait for the host to change something. ABI 1 has none.
#define CUF_POLL_MARK "// cuf: polls"

// A variable of the PTX, if it needs one, which the runtime sets when it loads the module.
#define CUF_SERVICES_NAME "cuf_services"
typedef struct CufServices {
    int64_t stack_bytes;
    CufMailbox *mailbox;
} CufServices;

// ---- Called by generated C-level code ----

// The level of x86-64 that CPU code may use, as in x86-64-v3. It is set before a kernel runs.
extern int32_t cuf_cpu_level;
enum { CUF_CPU_LEVEL_WIDE = 3 };

// From a constructor and a destructor. They do not start CUDA.
void cuf_register_image(CufImage *image);
void cuf_unregister_image(CufImage *image);

// From a constructor, for constant data whose address the object gives out. Anything may write
// there, so its .const copies are renewed before each launch of a kernel whose image reads it.
void cuf_expose_constant(CufVariable *variable);

// From a constructor, for an external procedure that the object gives device data. Its marker is
// NULL unless it is CUDA Fortran, and it is then as if the image had CUF_IMAGE_SHARES_MEMORY.
void cuf_note_receiver(const void *marker);

// An object with no image defines this symbol if it may give CUDA data to code that we do not see.
// It is then as if an image had CUF_IMAGE_SHARES_MEMORY.
#define CUF_SHARING_MARKER "cuf_shares_memory"

// Launches with the configuration that this thread pushed last, and pops it. Each argument points
// to the data, or for the two array forms to a CufDescriptor; it is NULL when absent.
void cuf_launch(CufKernel *kernel, void *const *arguments);

// The same for an external kernel that the caller has no interface for. A CufDescriptor follows for
// each of `memories`, which are CufMemory values as digits.
void cuf_launch_by_name_(void (*stub)(void), const char *name, const char *site,
                         const char *memories, ...);

// ---- Called by device code. The PTX target has its own definitions ----

// The bytes that each thread may take for automatic arrays, temporaries and recursion.
int64_t cuf_device_stack_size(void);
CufMailbox *cuf_device_mailbox(const CufThread *thread);
// Sends a message or a part, and returns its position.
int64_t cuf_device_send(CufMailbox *mailbox, int64_t kind, const int64_t *words, int64_t bytes);
_Noreturn void cuf_device_fail(const char *cause);
_Noreturn void cuf_device_call_cuda_c(void); // takes the place of such a function on the CPU

void cuf_device_syncthreads(void);
void cuf_device_syncwarp(uint32_t mask);

// `holds` is 0 or 1, and lanes count from 0.
int32_t cuf_device_syncthreads_and(int32_t holds);
int32_t cuf_device_syncthreads_or(int32_t holds);
int32_t cuf_device_syncthreads_count(int32_t holds);
int32_t cuf_device_warp_all(uint32_t mask, int32_t holds);
int32_t cuf_device_warp_any(uint32_t mask, int32_t holds);
uint32_t cuf_device_warp_ballot(uint32_t mask, int32_t holds);
uint32_t cuf_device_warp_match_any32(uint32_t mask, uint32_t value);
uint32_t cuf_device_warp_match_any64(uint32_t mask, uint64_t value);
uint32_t cuf_device_warp_match_all32(uint32_t mask, uint32_t value);
uint32_t cuf_device_warp_match_all64(uint32_t mask, uint64_t value);
uint32_t cuf_device_warp_shuffle_idx(uint32_t mask, uint32_t value, uint32_t lane, int32_t width);
uint32_t cuf_device_warp_shuffle_up(uint32_t mask, uint32_t value, uint32_t delta, int32_t width);
uint32_t cuf_device_warp_shuffle_down(uint32_t mask, uint32_t value, uint32_t delta, int32_t width);
uint32_t cuf_device_warp_shuffle_bfly(uint32_t mask, uint32_t value, uint32_t flips, int32_t width);

// The lanes that are here together. The CPU target numbers the sites in the program's order.
uint32_t cuf_device_warp_active(int32_t site);

// A wait returns when no more than `pending` of the thread's committed batches are not done.
void cuf_device_pipeline_copy4(void *target, const void *source);
void cuf_device_pipeline_copy8(void *target, const void *source);
void cuf_device_pipeline_commit(void);
void cuf_device_pipeline_wait(int32_t pending);

// See rt/modules/device/cooperative_groups.cuf.
void cuf_device_sync_cluster(void);
void cuf_device_sync_grid(int32_t leader, int32_t first, int32_t blocks);
int32_t cuf_device_cluster_extent(int32_t axis);
uintptr_t cuf_device_cluster_map(uintptr_t address, int32_t rank);

// Lets the block's other threads run. Only the CPU target calls it.
void cuf_device_yield(void);

// Lets other blocks have the core, and ends this one if any has failed. Only the CPU target calls
// it.
void cuf_device_await_others(void);

// For its reports: the "file:line" of the next wait, and a yield before an access that may poll.
void cuf_device_at(const char *line);
void cuf_device_poll(const char *line, const void *address);

// -fcheck=race, on the CPU target. An atomic or volatile access is strong.
enum { CUF_ACCESS_WRITES = 1, CUF_ACCESS_IS_STRONG = 2 };
typedef struct CufAccessSite {
    const char *line, *name;
    int32_t kind;
    int32_t number; // the runtime's own; it starts as 0
} CufAccessSite;

// The first comes before an access, with what it will store and the start of its static shared
// variable, if those are known. The second comes after a strong one whose result is used.
void cuf_device_race_access(CufAccessSite *site, const void *address, int64_t size,
                            const void *value, const void *variable);
void cuf_device_race_acquire(const void *address);
void cuf_device_race_fence(int32_t is_for_block);
void cuf_device_race_thread(void);                             // the block's next thread starts
void cuf_device_race_iteration(int64_t number, int32_t depth); // -1 after a block's last

uint32_t cuf_device_clock(void);
int64_t cuf_device_clock64(void);
int64_t cuf_device_globaltimer(void);

// The last argument of cuf_device_rounded_*, which rt/cpu/kernel/rounding.c lists.
typedef enum CufRounding {
    CUF_ROUND_NEAREST,
    CUF_ROUND_TO_ZERO,
    CUF_ROUND_UP,
    CUF_ROUND_DOWN,
} CufRounding;

// ---- Called by generated Fortran, with gfortran's conventions ----
//
// A `site` is "file:line" and a NUL. A failure stops the program with the site and the cause,
// unless there is a `stat` to take it. `variable` is an allocatable or pointer dummy of assumed
// rank; the other descriptors are of `type(*), dimension(..)` dummies. Optional arguments may be
// NULL.

// `pinned` is set to whether pinned memory was had; without it, pinned data falls back to pageable.
// A descriptor does not say whether it is a pointer's, so the caller tests for "already allocated".
void cuf_allocate_(CufDescriptor *variable, int32_t memory, const int64_t *lower,
                   const int64_t *upper, const char *site, int32_t *stat, int32_t *pinned);

// The elements that an allocatable vector's memory can hold, which may be more than it has. It is 0
// if the vector has lately had to move, since a result is then unlikely to suit its memory.
int64_t cuf_capacity_(const CufDescriptor *variable);

// Gives one with another extent this one, from 1, if that fills from half to all of its memory.
void cuf_resize_(CufDescriptor *variable, const int64_t *extent);

// Gives an allocated array of rank 1 these bounds, in its own memory, if they leave it shorter by
// at most half. Programs pad an array for a transform in place, and then assign the unpadded data.
void cuf_shrink_(CufDescriptor *variable, const int64_t *lower, const int64_t *upper);

// Moves host memory that gfortran has allocated to managed or pinned memory. With CUF_MEMORY_HOST
// it exchanges device memory for zeros on the host. Every kind of allocatable starts with its
// address.
void cuf_relocate_(void **variable, size_t size, int32_t memory, const char *site);

// For ALLOCATE's ALIGN=. Moves what has just been allocated, within its kind of memory, unless its
// address suits.
void cuf_align_(void **variable, size_t size, int32_t alignment, int32_t has_value,
                const char *site);

// A copy on the host that gfortran cannot see into, and that does not start CUDA.
void cuf_copy_bytes_(void *target, const void *source, size_t count);

// Points the host's view of static data at its memory on the current device.
void cuf_bind_(CufDescriptor *variable, CufVariable *record, const int64_t *lower,
               const int64_t *upper, const char *site);

// Between these no other thread changes a view, so one can be bound and then copied.
void cuf_hold_views_(void);
void cuf_release_views_(void);

// C_F_POINTER onto an allocatable: it shows memory that it does not own, and will not free.
void cuf_borrow_(CufDescriptor *variable, void *address, const int64_t *extents);

// The specifics of cudaMalloc, cudaFree and their kin for variables are declared in cuf_memory.cuf.
// Each is called with its `devptr` as a `variable`, and then these flags, which say what that is.
typedef uint32_t CufDeclared;
enum { CUF_DECLARED_MANAGED = 1, CUF_DECLARED_POINTER = 2 };

// As the `stream` of an asynchronous copy, these say that the program gave none, and what its
// integer(8) `kdir` is: a direction, or a default integer that is a direction if it is from 1 to 4.
enum { CUF_DIRECTION_ALONE = -1, CUF_DIRECTION_OR_STREAM = -2 };

// Copies the descriptor, and its dimensions, to where a CufLocator was asked to put them.
void cuf_locate_(const CufDescriptor *variable, CufDescriptor *result);

// Assignment. The two sides have one type; any strides, a scalar source and overlap are fine. Each
// memory is what the compiler knows the side to be; CUF_MEMORY_HOST is also given for values.
// What stays within a device may be left unfinished; see rt/core/ordering.h.
void cuf_assign_section_(const CufDescriptor *target, int32_t target_memory,
                         const CufDescriptor *source, int32_t source_memory, const char *site);

// The value of an integer of `size` bytes in device memory, for a specification expression.
int64_t cuf_fetch_integer(const void *address, int32_t size, const char *site);

// Assignment of an array to an allocatable of its rank, whose elements are only bytes. If their
// shapes differ, the variable gets new memory of the kind `home`, with the bounds from `lower`.
// Without `lower` the source is an allocatable, and the variable must have its bounds too.
void cuf_assign_allocatable_(CufDescriptor *variable, int32_t memory, int32_t home,
                             const CufDescriptor *source, int32_t source_memory,
                             const int64_t *lower, int32_t shrinks, const char *site);

// Stops the program. `cause` ends with a NUL.
_Noreturn void cuf_fail_(const char *site, const char *cause);

// The site of this thread's next cudaMemcpy, cudaMemset, graph launch or MPI buffer, for CUF_TRACE.
// Each call serves one.
void cuf_note_site_(const char *site);

// `grid` and `block` are scalars: integers of any kind, or dim3. A NULL grid is `*`; a NULL stream
// is the default.
void cuf_push_launch_(const CufDescriptor *grid, const CufDescriptor *block, int64_t shared_bytes,
                      const int64_t *stream, const char *site);

// The driver renames free, realloc, _gfortran_internal_pack and _gfortran_internal_unpack to these
// in every object, so that gfortran's own code can release and pass device data.
void cuf_free(void *address);
void *cuf_realloc(void *address, size_t size);
void *cuf_pack(CufDescriptor *array);
void cuf_unpack(CufDescriptor *array, const void *packed);

// For an adapter; see codegen/externals/adapters.c. Gives the array's data, packed, if there is a
// marker, and otherwise the descriptor. What it gave is `passed` to the second when the call has
// returned.
void *cuf_begin_argument(CufDescriptor *array, const void *marker);
void cuf_end_argument(CufDescriptor *array, void *passed, int32_t may_have_changed);

// The same for a BIND(C) procedure, which gets the descriptor if there is a marker.
typedef struct CufCDescriptor CufCDescriptor;
void *cuf_begin_c_argument(CufCDescriptor *array, const void *marker);
void cuf_end_c_argument(CufCDescriptor *array, void *passed, int32_t may_have_changed);
