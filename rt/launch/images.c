// The list of images. They come and go with the program's shared libraries.
#include "rt/launch/images.h"

#include "rt/core/backend_parts.h"
#include "rt/core/errors.h"
#include "rt/core/ordering.h"
#include "rt/launch/flights.h"
#include "rt/launch/linking.h"
#include "rt/memory/memory.h"
#include "rt/memory/variables.h"
#include "rt/output/mailbox.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { SHARED_BASE_ALIGNMENT = 64 };

typedef struct Registration {
    CufImage *image;
    struct Registration *next;
} Registration;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
// A change to the list takes both. This one is for a backend, which may be called under the other.
static pthread_mutex_t order_lock = PTHREAD_MUTEX_INITIALIZER;
static Registration *registrations;
static atomic_int readers_of_last_error, pollers;
static _Atomic int64_t static_shared_bytes;
static atomic_bool constants_prepared[CUF_MAX_DEVICES], all_loaded[CUF_MAX_DEVICES];

static void relink(Registration **link, Registration *registration) {
    pthread_mutex_lock(&order_lock);
    *link = registration;
    pthread_mutex_unlock(&order_lock);
}

// ABI 1 does not say.
static bool may_poll(const CufImage *image) {
    return image->abi_version == 1 || image->flags & CUF_IMAGE_POLLS;
}

void cuf_register_image(CufImage *image) {
    if (image->abi_version > CUF_ABI_VERSION)
        cufrt_stop(image->source_path,
                   "its object needs version %u of the runtime's interface, but this has %d",
                   image->abi_version, CUF_ABI_VERSION);
    Registration *registration = malloc(sizeof *registration);
    if (!registration)
        cufrt_stop(image->source_path, "cannot register the device code: out of memory");

    pthread_mutex_lock(&lock);
    *registration = (Registration){image, registrations};
    relink(&registrations, registration);
    readers_of_last_error += image->reads_last_error != 0;
    pollers += may_poll(image);
    image->shared_base = static_shared_bytes;
    static_shared_bytes +=
        (image->shared_bytes + SHARED_BASE_ALIGNMENT - 1) & -SHARED_BASE_ALIGNMENT;
    for (int device = 0; device < CUF_MAX_DEVICES; device++)
        constants_prepared[device] = false;
    pthread_mutex_unlock(&lock);
    if (image->abi_version == 1 || image->flags & CUF_IMAGE_SHARES_MEMORY)
        cufrt_note_foreign_user();
    if (image->writer) {
        cufrt_note_host_observer(CUF_MEMORY_HOST);
        cufrt_expect_output(image);
    }
}

atomic_bool cufrt_any_constant_is_exposed;

void cuf_expose_constant(CufVariable *variable) {
    variable->is_exposed = true;
    cufrt_any_constant_is_exposed = true;
}

static void *library_of(const void *address) {
    Dl_info info;
    return address && dladdr(address, &info) ? info.dli_fbase : NULL;
}

static bool is_in(const void *address, const void *library) {
    return library_of(address) == library;
}

static bool is_variable_of(const Allocation *allocation, const void *library) {
    return is_in(allocation->variable, library);
}

void cuf_unregister_image(CufImage *image) {
    pthread_mutex_lock(&lock);
    Registration **link = &registrations;
    while (*link && (*link)->image != image)
        link = &(*link)->next;
    Registration *registration = *link;
    if (registration) {
        relink(link, registration->next);
        readers_of_last_error -= image->reads_last_error != 0;
        pollers -= may_poll(image);
    }
    pthread_mutex_unlock(&lock);
    free(registration);

    if (!cufrt_has_started() || cufrt_is_exiting())
        return;
    cufrt_forget_flight_names();
    cufrt_backend->forget_image(image);
    if (image->writer) // it may be going too
        cufrt_read_mail(false);
    cufrt_forget_links(image);
    // An image does not list its variables, but its whole library is going.
    void *library = library_of(image);
    if (library && library != library_of(&cufrt_facts)) {
        cufrt_forget_views(is_in, library);
        cufrt_confiscate(is_variable_of, library);
    }
}

CufImage *cufrt_next_image_with_kernels(const CufImage *image) {
    pthread_mutex_lock(&order_lock);
    const Registration *each = registrations;
    while (each && each->image != image)
        each = each->next;
    while (each && !(each = each->next ? each->next : registrations)->image->kernel_count)
        continue;
    CufImage *next = each ? each->image : NULL;
    pthread_mutex_unlock(&order_lock);
    return next;
}

bool cufrt_program_reads_last_error(void) {
    return readers_of_last_error > 0;
}

void cufrt_note_unknown_kernels(void) {
    pollers++;
}

bool cufrt_program_polls(void) {
    return pollers > 0;
}

void cufrt_make_room_for_shared(int64_t bytes) {
    pthread_mutex_lock(&lock);
    bytes = (bytes + SHARED_BASE_ALIGNMENT - 1) & -SHARED_BASE_ALIGNMENT;
    if (bytes > static_shared_bytes)
        static_shared_bytes = bytes;
    pthread_mutex_unlock(&lock);
}

int64_t cufrt_static_shared_bytes(void) {
    return static_shared_bytes;
}

static Status prepare_all(void) {
    for (const Registration *each = registrations; each; each = each->next)
        for (int i = 0; i < each->image->constant_count; i++) {
            void *address;
            TRY(cufrt_variable_address(each->image->constants[i].variable, &address));
        }
    constants_prepared[cufrt_device()] = true;
    return STATUS_OK;
}

Status cufrt_prepare_constants(void) {
    if (constants_prepared[cufrt_device()])
        return STATUS_OK;
    pthread_mutex_lock(&lock);
    Status status = prepare_all();
    pthread_mutex_unlock(&lock);
    return status;
}

void cufrt_reset_images(int device) {
    cufrt_forget_module_tables();
    all_loaded[device] = false;
    pthread_mutex_lock(&lock);
    for (const Registration *each = registrations; each; each = each->next)
        for (int i = 0; i < each->image->kernel_count; i++)
            each->image->kernels[i]->dynamic_shared_ends[device] = 0;
    pthread_mutex_unlock(&lock);
    constants_prepared[device] = false;
}

static bool any_reads(const Linked *linked, const CufVariable *variable) {
    for (int i = 0; i < linked->count; i++)
        for (int k = 0; k < linked->images[i]->constant_count; k++)
            if (linked->images[i]->constants[k].variable == variable)
                return true;
    return false;
}

static Status load_readers(const CufVariable *variable) {
    for (const Registration *each = registrations; each; each = each->next) {
        const Linked *linked;
        TRY(cufrt_linked_images(each->image, &linked));
        if (any_reads(linked, variable))
            TRY(cufrt_backend->graphs->load_image(cufrt_device(), each->image, variable));
    }
    return STATUS_OK;
}

Status cufrt_load_readers(const CufVariable *variable) {
    TRY(cufrt_prepare_constants());
    pthread_mutex_lock(&lock);
    Status status = load_readers(variable);
    pthread_mutex_unlock(&lock);
    return status;
}

void cufrt_load_all_images(void) {
    if (atomic_exchange(&all_loaded[cufrt_device()], true) || cufrt_prepare_constants())
        return;
    pthread_mutex_lock(&lock);
    for (const Registration *each = registrations; each; each = each->next)
        if (each->image->kernel_count)
            cufrt_backend->graphs->load_image(cufrt_device(), each->image, NULL);
    pthread_mutex_unlock(&lock);
    cufrt_forget_detail();
}

// The entry of a module's kernel starts with the module's name. A coarse copy has its original's
// name, but no launcher.
static bool is_external(const CufKernel *kernel, const char *name) {
    const char *entry = kernel->ptx_entries[CUF_VARIANT_USUAL];
    return kernel->launcher && strcmp(kernel->name, name) == 0 &&
           strcspn(entry, "$") == strlen(name) + 1;
}

// By its name, unless that is NULL.
static CufKernel *find_kernel(CufLauncher *launcher, const char *name) {
    CufKernel *found = NULL;
    pthread_mutex_lock(&lock);
    for (const Registration *each = registrations; each && !found; each = each->next)
        for (int i = 0; i < each->image->kernel_count; i++)
            if (name ? is_external(each->image->kernels[i], name)
                     : each->image->kernels[i]->launcher == launcher)
                found = each->image->kernels[i];
    pthread_mutex_unlock(&lock);
    return found;
}

CufKernel *cufrt_kernel_of(CufLauncher *launcher) {
    return find_kernel(launcher, NULL);
}

CufKernel *cufrt_external_kernel(const char *name) {
    return find_kernel(NULL, name);
}

int32_t cufrt_most_threads(const CufKernel *kernel) {
    bool bounded = kernel->max_threads > 0 && kernel->max_threads < MAX_BLOCK_THREADS;
    return bounded ? kernel->max_threads : MAX_BLOCK_THREADS;
}

int32_t cufrt_most_dynamic_shared(const CufKernel *kernel) {
    int32_t end = kernel->dynamic_shared_ends[cufrt_device()];
    return end ? end - 1 : MAX_SHARED_BYTES - kernel->static_shared_bytes;
}
