// Chooses the piece that holds each variant of a kernel, and when to compile and load it.
//
// A launch starts its own piece's job. If the driver's cache has the code, that ends at once and
// nothing else happens. Otherwise the kernels that follow it in the source are queued for the other
// cores, and a launch of one of those queues more. They take no device memory until they are
// needed.
//
// An exit or a reset must wait for the jobs that are running. So no kernel is compiled ahead that
// is much longer than one that the program has needed.
#include "rt/cuda/modules.h"

#include "rt/cuda/code/machine_code.h"
#include "rt/cuda/code/pieces.h"
#include "rt/cuda/jit/registers.h"
#include "rt/cuda/launches/runs.h"
#include "rt/cuda/services.h"
#include "rt/launch/images.h"

#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    CACHE_NANOSECONDS = 10 * 1000 * 1000, // less than it takes to compile an empty kernel
    KERNELS_AHEAD = 4,                    // for each spare thread
    QUICK_BYTES = 32 * 1024,              // of PTX that compiles in a tenth of a second
    SETTING_COUNT = SETTING_CACHE_PREFERENCE + 1,
};

// A kernel on one device. A launch reads `variants` and `copies` without the lock.
typedef struct OnDevice {
    struct OnDevice *next;
    CufKernel *kernel;
    int device;
    struct Variant {
        _Atomic DriverFunction function;
        Piece *piece;
        int most_threads; // of a block, for which the GPU has the registers
    } variants[CUF_VARIANT_COUNT];
    struct Copy {
        struct Copy *next;
        DriverFunction function;
        Piece *piece;
    } *_Atomic copies; // specialised ones, and those with fewer registers
    bool is_set[SETTING_COUNT];
    int settings[SETTING_COUNT];
} OnDevice;

// The `state` of a kernel.
typedef struct LoadedKernel {
    OnDevice *_Atomic devices[CUF_MAX_DEVICES];
} LoadedKernel;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static OnDevice *all_kernels;
static Piece *all_pieces;
static size_t longest_ahead = QUICK_BYTES;

// NULL if nothing is known of it there.
static OnDevice *on_device(int device, const CufKernel *kernel) {
    const LoadedKernel *loaded = __atomic_load_n(&kernel->state, __ATOMIC_ACQUIRE);
    return loaded ? loaded->devices[device] : NULL;
}

// ---- Choosing a piece. NULL means that there is no memory ----

static OnDevice *provide(int device, CufKernel *kernel) {
    if (!kernel->state)
        __atomic_store_n(&kernel->state, calloc(1, sizeof(LoadedKernel)), __ATOMIC_RELEASE);
    LoadedKernel *loaded = kernel->state;
    OnDevice *own = on_device(device, kernel);
    if (own || !loaded || !(own = calloc(1, sizeof *own)))
        return own;
    own->kernel = kernel;
    own->device = device;
    own->next = all_kernels;
    return loaded->devices[device] = all_kernels = own;
}

static Piece *add_piece(int device, const Linked *linked, int image_count) {
    Piece *piece = cufrt_new_piece(device, linked, image_count);
    if (!piece)
        return NULL;
    piece->next = all_pieces;
    return all_pieces = piece;
}

// Of that machine code, or for NULL of the image's whole PTX.
static Piece *shared_piece(int device, const Linked *linked, const CufMachineCode *code) {
    for (Piece *piece = all_pieces; piece; piece = piece->next)
        if (piece->device == device && piece->linked == linked && piece->code == code &&
            !piece->entry && !piece->specialized)
            return piece;
    Piece *piece = add_piece(device, linked, code ? 1 : linked->count);
    if (piece)
        piece->code = code;
    return piece;
}

// Of the linked images, those that a piece with the kernel's entry needs.
static int images_for(const CufKernel *kernel, const Linked *linked) {
    return kernel->flags & CUF_KERNEL_CALLS_OTHER_IMAGES ? linked->count : 1;
}

static Piece *choose_piece(int device, CufKernel *kernel, int variant) {
    const Linked *linked;
    if (cufrt_linked_images(kernel->image, &linked))
        return NULL;
    const CufMachineCode *code = cufrt_machine_code_of(kernel, variant, device);
    Piece *piece = code ? shared_piece(device, linked, code) : NULL;
    if (piece && !piece->is_refused)
        return piece;
    int count = images_for(kernel, linked);
    if (!cufrt_can_cut(linked, count, kernel->ptx_entries[variant]))
        return shared_piece(device, linked, NULL);
    if ((piece = add_piece(device, linked, count)))
        piece->entry = kernel->ptx_entries[variant];
    return piece;
}

static Piece *piece_of(int device, CufKernel *kernel, int variant) {
    OnDevice *own = provide(device, kernel);
    if (!own)
        return NULL;
    Piece **piece = &own->variants[variant].piece;
    if (*piece && !(*piece)->is_refused)
        return *piece;
    const char *const *entries = kernel->ptx_entries;
    bool is_repeat = variant != CUF_VARIANT_USUAL && entries[variant] &&
                     strcmp(entries[variant], entries[CUF_VARIANT_USUAL]) == 0;
    return *piece = is_repeat ? piece_of(device, kernel, CUF_VARIANT_USUAL)
                              : choose_piece(device, kernel, variant);
}

// ---- Compiling ahead ----

// Goes round all the images; NULL at the end of one that is not registered.
static CufKernel *kernel_after(const CufKernel *kernel) {
    const CufImage *image = kernel->image;
    for (int i = 0; i + 1 < image->kernel_count; i++)
        if (image->kernels[i] == kernel)
            return image->kernels[i + 1];
    image = cufrt_next_image_with_kernels(image);
    return image ? image->kernels[0] : NULL;
}

// A program that needs a general variant is likely to need others.
static void compile_ahead(int device, const CufKernel *needed, int needed_variant) {
    int most = KERNELS_AHEAD * cufrt_count_spare_threads(), count = 0;
    Piece *pieces[(most * CUF_VARIANT_COUNT) + 1];
    CufKernel *kernel = kernel_after(needed);
    for (int i = 0; i < most && kernel && kernel != needed; i++, kernel = kernel_after(kernel))
        for (int variant = 0; variant <= needed_variant; variant++) {
            Piece *piece = piece_of(device, kernel, variant);
            if (piece && piece->entry && cufrt_piece_length(piece) <= longest_ahead)
                pieces[count++] = piece;
        }
    while (count--) {
        pieces[count]->is_expected = true;
        cufrt_queue_job(&pieces[count]->job, true);
    }
    cufrt_serve_queue();
}

static void compile(Piece *piece, const CufKernel *kernel, int variant) {
    if (!cufrt_try_job(&piece->job, piece->is_expected ? 0 : CACHE_NANOSECONDS) ||
        piece->is_expected) {
        if (longest_ahead < 2 * cufrt_piece_length(piece))
            longest_ahead = 2 * cufrt_piece_length(piece);
        compile_ahead(piece->device, kernel, variant);
    }
    cufrt_finish_job(&piece->job);
}

// ---- Loading ----

static Status load_variant(int device, CufKernel *kernel, int variant) {
    Piece *piece = piece_of(device, kernel, variant);
    if (!piece)
        return STATUS_MEMORY_ALLOCATION;
    if (piece->module)
        return STATUS_OK;
    if (piece->entry)
        compile(piece, kernel, variant);
    Status status = cufrt_load_piece(piece);
    return piece->is_refused ? load_variant(device, kernel, variant) : status;
}

typedef enum Extent { LIKELY_VARIANTS, READERS_OF_CONSTANT, ALL_VARIANTS } Extent;

static bool is_wanted(const Piece *piece, int variant, Extent extent, const CufVariable *constant) {
    if (!piece->entry || extent == ALL_VARIANTS)
        return true;
    if (extent == READERS_OF_CONSTANT)
        return !piece->module && cufrt_piece_reads(piece, constant);
    return variant == CUF_VARIANT_USUAL ||
           cufrt_ptx_length(cufrt_index_of(piece->linked->images[0])) <= PTX_SHORT_BYTES;
}

// All are queued first, for the other cores to take if one proves slow.
static Status load_image(int device, CufImage *image, Extent extent, const CufVariable *constant) {
    bool wanted[image->kernel_count + 1][CUF_VARIANT_COUNT];
    for (int i = 0; i < image->kernel_count; i++)
        for (int variant = 0; variant < CUF_VARIANT_COUNT; variant++) {
            Piece *piece = piece_of(device, image->kernels[i], variant);
            wanted[i][variant] = !piece || is_wanted(piece, variant, extent, constant);
            if (wanted[i][variant] && piece && piece->entry)
                cufrt_queue_job(&piece->job, false);
        }
    for (int i = 0; i < image->kernel_count; i++)
        for (int variant = 0; variant < CUF_VARIANT_COUNT; variant++)
            if (wanted[i][variant])
                TRY(load_variant(device, image->kernels[i], variant));
    return STATUS_OK;
}

static Status apply_setting(DriverFunction function, int setting, int value) {
    return setting == SETTING_CACHE_PREFERENCE
               ? cufrt_driver.cuFuncSetCacheConfig(function, value)
               : cufrt_driver.cuFuncSetAttribute(function, setting, value);
}

static Status get_function(const OnDevice *own, int variant, const Piece *piece,
                           DriverFunction *function) {
    TRY(cufrt_driver.cuModuleGetFunction(function, piece->module,
                                         own->kernel->ptx_entries[variant]));
    for (int i = 0; i < SETTING_COUNT; i++)
        if (own->is_set[i])
            TRY(apply_setting(*function, i, own->settings[i]));
    if (piece->specialized)
        TRY(cufrt_check_copys_stack(own->device, own->variants[variant].function, *function));
    return cufrt_reserve_stack(own->device, own->kernel, *function);
}

// To load a module waits for the device, and would never end beside a kernel that waits for the
// host.
static Status load_function(int device, CufKernel *kernel, int variant, DriverFunction *function) {
    TRY(load_variant(device, kernel, variant));
    OnDevice *own = on_device(device, kernel);
    const Piece *piece = own->variants[variant].piece;
    if (piece->polls) {
        TRY(load_image(device, kernel->image, ALL_VARIANTS, NULL));
        cufrt_stop_jobs(); // under CUDA_MODULE_LOADING=EAGER they load too
    }
    TRY(get_function(own, variant, piece, function));
    TRY(cufrt_driver.cuFuncGetAttribute(&own->variants[variant].most_threads, KERNEL_MOST_THREADS,
                                        *function));
    own->variants[variant].function = *function;
    return STATUS_OK;
}

static Status add_copy(OnDevice *own, int variant, Piece *piece, DriverFunction *function) {
    TRY(cufrt_load_piece(piece));
    TRY(get_function(own, variant, piece, function));
    struct Copy *copy = malloc(sizeof *copy);
    if (!copy)
        return STATUS_MEMORY_ALLOCATION;
    *copy = (struct Copy){own->copies, *function, piece};
    own->copies = copy;
    return STATUS_OK;
}

static Status load_copy(OnDevice *own, int variant, const char *ptx, DriverFunction *function) {
    const Piece *ordinary = own->variants[variant].piece;
    if (cufrt_graph_writes_constants(&ordinary->constants))
        return cufrt_explain(STATUS_NOT_SUPPORTED, "a graph writes its constant data");
    Piece *piece = add_piece(own->device, ordinary->linked, ordinary->linked->count);
    if (!piece)
        return STATUS_MEMORY_ALLOCATION;
    piece->specialized = ptx;
    return add_copy(own, variant, piece, function);
}

static bool find_lean_copy(const OnDevice *own, int variant, int registers,
                           DriverFunction *function) {
    for (const struct Copy *copy = own->copies; copy; copy = copy->next)
        if (copy->piece->registers == registers &&
            copy->piece->entry == own->kernel->ptx_entries[variant]) {
            *function = copy->function;
            return true;
        }
    return false;
}

// If there can be none, `function` stays as it is, and the driver refuses the launch.
static Status load_lean_copy(OnDevice *own, int variant, int registers, DriverFunction *function) {
    const Piece *ordinary = own->variants[variant].piece;
    const char *entry = own->kernel->ptx_entries[variant];
    int count = images_for(own->kernel, ordinary->linked);
    if (find_lean_copy(own, variant, registers, function) ||
        cufrt_graph_writes_constants(&ordinary->constants) ||
        !cufrt_can_cut(ordinary->linked, count, entry))
        return STATUS_OK;
    Piece *piece = add_piece(own->device, ordinary->linked, count);
    if (!piece)
        return STATUS_MEMORY_ALLOCATION;
    piece->entry = entry;
    piece->registers = registers;
    return add_copy(own, variant, piece, function);
}

static Status change_setting(int device, CufKernel *kernel, int setting, int value) {
    const OnDevice *known = on_device(device, kernel);
    DriverFunction usual; // so that the driver judges the value
    if (!known || !known->variants[CUF_VARIANT_USUAL].function)
        TRY(load_function(device, kernel, CUF_VARIANT_USUAL, &usual));
    OnDevice *own = on_device(device, kernel);
    for (int variant = 0; variant < CUF_VARIANT_COUNT; variant++)
        if (own->variants[variant].function)
            TRY(apply_setting(own->variants[variant].function, setting, value));
    own->is_set[setting] = true;
    own->settings[setting] = value;
    for (const struct Copy *copy = own->copies; copy; copy = copy->next)
        TRY(apply_setting(copy->function, setting, value));
    return STATUS_OK;
}

// ---- Taking the lock ----

typedef struct CallersModes {
    unsigned capture;
    fenv_t arithmetic;
} CallersModes;

// A kernel's first launch may be in a capture. And the driver may compile PTX on this thread, where
// the program's floating-point traps would end it.
static CallersModes begin_loading(void) {
    pthread_mutex_lock(&lock);
    CallersModes callers = {.capture = CAPTURE_RELAXED};
    cufrt_driver.cuThreadExchangeStreamCaptureMode(&callers.capture);
    fegetenv(&callers.arithmetic);
    fesetenv(FE_DFL_ENV);
    return callers;
}

static Status end_loading(CallersModes callers, Status status) {
    fesetenv(&callers.arithmetic);
    cufrt_driver.cuThreadExchangeStreamCaptureMode(&callers.capture);
    pthread_mutex_unlock(&lock);
    return status;
}

Status cufrt_find_function(int device, CufKernel *kernel, int variant, DriverFunction *function) {
    const OnDevice *own = on_device(device, kernel);
    if (own && (*function = own->variants[variant].function))
        return STATUS_OK;
    CallersModes callers = begin_loading();
    return end_loading(callers, load_function(device, kernel, variant, function));
}

// The optimiser spends registers without knowing the block.
Status cufrt_find_function_for(int device, const Launch *launch, DriverFunction *function) {
    int variant = launch->variant, threads = launch->block[0] * launch->block[1] * launch->block[2];
    TRY(cufrt_find_function(device, launch->kernel, variant, function));
    OnDevice *own = on_device(device, launch->kernel);
    if (threads <= own->variants[variant].most_threads)
        return STATUS_OK;
    int registers = cufrt_registers_for(1, threads);
    if (find_lean_copy(own, variant, registers, function))
        return STATUS_OK;
    CallersModes callers = begin_loading();
    return end_loading(callers, load_lean_copy(own, variant, registers, function));
}

Status cufrt_load_image(int device, CufImage *image, const CufVariable *constant) {
    TRY(cufrt_enter(device));
    CallersModes callers = begin_loading();
    Extent extent = constant ? READERS_OF_CONSTANT : LIKELY_VARIANTS;
    return end_loading(callers, load_image(device, image, extent, constant));
}

Status cufrt_load_copy(int device, CufKernel *kernel, int variant, const char *ptx,
                       DriverFunction *function) {
    CallersModes callers = begin_loading();
    return end_loading(callers, load_copy(on_device(device, kernel), variant, ptx, function));
}

Status cufrt_change_setting(int device, CufKernel *kernel, int setting, int value) {
    cufrt_forget_runs();
    CallersModes callers = begin_loading();
    return end_loading(callers, change_setting(device, kernel, setting, value));
}

// ---- The module of a launch ----

bool cufrt_find_global(int device, const Launch *launch, const char *name, DriverAddress *address,
                       size_t *size) {
    const Piece *piece = on_device(device, launch->kernel)->variants[launch->variant].piece;
    return cufrt_find_global_in(piece, name, address, size);
}

Status cufrt_renew_exposed_constants(int device, const Launch *launch, DriverFunction function) {
    const OnDevice *own = on_device(device, launch->kernel);
    const struct Copy *copy = own->copies;
    while (copy && copy->function != function)
        copy = copy->next;
    const Piece *piece = copy ? copy->piece : own->variants[launch->variant].piece;
    return cufrt_renew_exposed_copies(&piece->constants, launch->stream);
}

// ---- Unloading ----

static void free_on_device(OnDevice *own) {
    ((LoadedKernel *)own->kernel->state)->devices[own->device] = NULL;
    for (struct Copy *copy = own->copies, *next; copy; copy = next) {
        next = copy->next;
        free(copy);
    }
    free(own);
}

// All of the image, or for NULL all that is on the device.
static void forget(const CufImage *image, int device) {
    cufrt_stop_jobs();
    for (OnDevice **link = &all_kernels, *own; (own = *link);)
        if (image ? own->kernel->image == image : own->device == device) {
            *link = own->next;
            free_on_device(own);
        } else {
            link = &own->next;
        }
    for (Piece **link = &all_pieces, *piece; (piece = *link);)
        if (image ? piece->linked->images[0] == image : piece->device == device) {
            *link = piece->next;
            cufrt_free_piece(piece, !image);
        } else {
            link = &piece->next;
        }
}

void cufrt_unload_image(CufImage *image) {
    pthread_mutex_lock(&lock);
    forget(image, 0);
    free(image->state);
    image->state = NULL;
    for (int i = 0; i < image->kernel_count; i++) {
        free(image->kernels[i]->state);
        image->kernels[i]->state = NULL;
    }
    pthread_mutex_unlock(&lock);
}

void cufrt_forget_modules(int device) {
    cufrt_forget_services(device);
    pthread_mutex_lock(&lock);
    forget(NULL, device);
    cufrt_forget_constants(device);
    pthread_mutex_unlock(&lock);
}
