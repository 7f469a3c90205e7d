// Memory comes from malloc, but strict device memory has pages of its own, and ends at a guard
// page. Those pages have a protection key where the processor offers one: a thread then opens them
// for itself alone, in a few cycles. Otherwise mprotect opens them for all threads.
#include "rt/cpu/storage.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

// It sits just before the data.
typedef struct Header {
    void *start;   // from malloc or mmap
    size_t mapped; // 0 if from malloc
    size_t size;
    int device; // whose capacity it takes, or -1
    struct Mapping *mapping;
} Header;

// Apart from its header, so that it can be read while the memory is closed.
typedef struct Mapping {
    char *start;
    size_t size; // without the guard page
    struct Mapping *previous, *next;
} Mapping;

static bool strict;
static int key = -1;
static size_t capacity;
static atomic_size_t taken[CUF_MAX_DEVICES];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Mapping *mappings;
static int openers;

size_t cufrt_page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

char *cufrt_reserve(size_t size) {
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    madvise(start, size, MADV_NOHUGEPAGE);
    return start;
}

static size_t round_up(size_t size, size_t unit) {
    return (size + unit - 1) / unit * unit;
}

void cufrt_start_storage(void) {
    capacity = (size_t)sysconf(_SC_PHYS_PAGES) * cufrt_page_size();
    strict = cufrt_setting("CUF_STRICT", 0, 1, 0);
    if (strict)
        key = pkey_alloc(0, PKEY_DISABLE_ACCESS);
}

bool cufrt_storage_is_strict(void) {
    return strict;
}

// ---- Opening and closing ----

static void count_opener(int change) {
    pthread_mutex_lock(&lock);
    bool was_open = openers > 0;
    openers += change;
    if (was_open != (openers > 0))
        for (const Mapping *each = mappings; each; each = each->next) {
            if (key >= 0)
                pkey_mprotect(each->start, each->size, PROT_READ | PROT_WRITE, was_open ? key : 0);
            else
                mprotect(each->start, each->size, was_open ? PROT_NONE : PROT_READ | PROT_WRITE);
        }
    pthread_mutex_unlock(&lock);
}

void cufrt_open_storage(void) {
    if (key >= 0)
        pkey_set(key, 0);
    else if (strict)
        count_opener(1);
}

void cufrt_close_storage(void) {
    if (key >= 0)
        pkey_set(key, PKEY_DISABLE_ACCESS);
    else if (strict)
        count_opener(-1);
}

void cufrt_open_storage_to_all(void) {
    if (strict)
        count_opener(1);
}

void cufrt_close_storage_to_all(void) {
    if (strict)
        count_opener(-1);
}

bool cufrt_storage_guards(const void *address) {
    for (const Mapping *each = mappings; each; each = each->next)
        if ((uintptr_t)address - (uintptr_t)each->start < each->size)
            return true;
    return false;
}

bool cufrt_storage_holds(const void *address) {
    pthread_mutex_lock(&lock);
    bool holds = cufrt_storage_guards(address);
    pthread_mutex_unlock(&lock);
    return holds;
}

// ---- Allocation ----

// The storage is open.
static char *allocate_strictly(Header header) {
    size_t page = cufrt_page_size(), padded = round_up(header.size, ALLOCATION_ALIGNMENT);
    size_t usable = round_up(sizeof header + padded, page);
    header.mapped = usable + page;
    header.start = mmap(NULL, header.mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (header.start == MAP_FAILED)
        return NULL;
    Mapping *mapping = header.mapping = malloc(sizeof *mapping);
    if (!mapping || (key >= 0 ? pkey_mprotect(header.start, usable, PROT_READ | PROT_WRITE, key)
                              : mprotect(header.start, usable, PROT_READ | PROT_WRITE)) != 0) {
        free(mapping);
        munmap(header.start, header.mapped);
        return NULL;
    }
    pthread_mutex_lock(&lock);
    *mapping = (Mapping){.start = header.start, .size = usable, .next = mappings};
    if (mappings)
        mappings->previous = mapping;
    mappings = mapping;
    if (key >= 0 && openers)
        pkey_mprotect(header.start, usable, PROT_READ | PROT_WRITE, 0);
    pthread_mutex_unlock(&lock);

    char *data = (char *)header.start + usable - padded;
    ((Header *)data)[-1] = header;
    return data;
}

static void release_strictly(Header header) {
    Mapping *mapping = header.mapping;
    pthread_mutex_lock(&lock);
    *(mapping->previous ? &mapping->previous->next : &mappings) = mapping->next;
    if (mapping->next)
        mapping->next->previous = mapping->previous;
    pthread_mutex_unlock(&lock);
    free(mapping);
    munmap(header.start, header.mapped);
}

static char *allocate_plainly(Header header) {
    header.start = malloc(sizeof header + ALLOCATION_ALIGNMENT + header.size);
    if (!header.start)
        return NULL;
    char *data = (char *)header.start + sizeof header;
    data += -(uintptr_t)data % ALLOCATION_ALIGNMENT;
    ((Header *)data)[-1] = header;
    return data;
}

// The system may promise more than it has, and a GPU never does.
Status cufrt_storage_allocate(int device, CufMemory memory, size_t size, void **address) {
    if (size > capacity)
        return STATUS_MEMORY_ALLOCATION;
    bool on_device = memory == CUF_MEMORY_DEVICE;
    Header header = {.size = size, .device = on_device ? device : -1};
    if (on_device && (taken[device] += size) > capacity) {
        *address = NULL;
    } else if (on_device && strict) {
        cufrt_open_storage();
        *address = allocate_strictly(header);
        cufrt_close_storage();
    } else {
        *address = allocate_plainly(header);
    }
    if (on_device && !*address)
        taken[device] -= size;
    return *address ? STATUS_OK : STATUS_MEMORY_ALLOCATION;
}

Status cufrt_storage_release(int device, CufMemory memory, void *address) {
    (void)device;
    (void)memory;
    cufrt_open_storage();
    Header header = ((const Header *)address)[-1];
    cufrt_close_storage();
    if (header.device >= 0)
        taken[header.device] -= header.size;
    if (header.mapped)
        release_strictly(header);
    else
        free(header.start);
    return STATUS_OK;
}

// Host code may still read the other kinds unchecked, and zeros would pass for values.
void cufrt_storage_retire(CufMemory memory, void *address) {
    if (memory != CUF_MEMORY_DEVICE)
        return;
    cufrt_open_storage();
    Header *header = (Header *)address - 1;
    taken[header->device] -= header->size;
    header->device = -1;
    uintptr_t start = round_up((uintptr_t)address, cufrt_page_size());
    uintptr_t end = ((uintptr_t)address + header->size) & -cufrt_page_size();
    cufrt_close_storage();
    if (start < end)
        madvise((void *)start, end - start, MADV_DONTNEED);
}

Status cufrt_storage_measure(int device, size_t *free, size_t *total) {
    size_t used = taken[device];
    *free = used < capacity ? capacity - used : 0;
    *total = capacity;
    return STATUS_OK;
}
