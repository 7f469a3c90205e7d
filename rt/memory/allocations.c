// Allocations, borrows and lost memory, each in one of the C library's balanced trees.
#include "rt/memory/allocations.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

typedef struct Entry {
    Allocation allocation;
    int64_t borrows;
    bool is_large;
    struct Entry *previous, *next;
} Entry;

_Atomic uint16_t cufrt_address_counts[1 << ADDRESS_HASH_BITS];

// Recursive, because the linker sends the `free` calls made under it back to this table.
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

typedef struct Table {
    void *tree;
    Entry *first;
} Table;

static Table allocations, borrows, losses;
atomic_int cufrt_borrow_count, cufrt_lost_count, cufrt_large_count;

// Each thread remembers what it has found, until any table changes, so that a time loop's
// assignments and launches take no lock.
enum { REMEMBERED = 32 };
static _Atomic uint64_t changes;
static _Thread_local struct Remembered {
    uint64_t changes;
    Allocation allocation;
} remembered[REMEMBERED];

// Ranges that overlap are equal, so one byte finds the allocation that holds it.
static int compare_ranges(const void *left, const void *right) {
    const Allocation *a = left, *b = right;
    if ((uintptr_t)a->address + a->size <= (uintptr_t)b->address)
        return -1;
    return (uintptr_t)b->address + b->size <= (uintptr_t)a->address;
}

static Entry *find_range(const Table *table, const Allocation *range) {
    Entry **node = tfind(range, &table->tree, compare_ranges);
    return node ? *node : NULL;
}

static Entry *find(const Table *table, const void *address) {
    return find_range(table, &(Allocation){.address = (char *)address, .size = 1});
}

static Entry *add(Table *table, const Allocation *allocation) {
    Entry *entry = malloc(sizeof *entry);
    if (!entry)
        return NULL;
    *entry = (Entry){.allocation = *allocation, .next = table->first};
    if (!tsearch(entry, &table->tree, compare_ranges)) {
        free(entry);
        return NULL;
    }
    if (table->first)
        table->first->previous = entry;
    table->first = entry;
    changes++;
    ++*cufrt_address_count(allocation->address);
    return entry;
}

static void weigh(Entry *entry, int64_t element_size) {
    cufrt_large_count -= entry->is_large;
    entry->is_large = entry->allocation.owner == OWNER_FORTRAN &&
                      entry->allocation.size / element_size >= CUF_SMALL_ELEMENTS;
    cufrt_large_count += entry->is_large;
}

static void drop(Table *table, Entry *entry) {
    cufrt_large_count -= entry->is_large;
    changes++;
    --*cufrt_address_count(entry->allocation.address);
    tdelete(entry, &table->tree, compare_ranges);
    *(entry->previous ? &entry->previous->next : &table->first) = entry->next;
    if (entry->next)
        entry->next->previous = entry->previous;
    free(entry);
}

Status cufrt_list_allocation(const Allocation *allocation) {
    pthread_mutex_lock(&lock);
    // C code may have given our memory to its own cudaFree, and so left an entry behind.
    for (Entry *stale; (stale = find_range(&allocations, allocation));)
        drop(&allocations, stale);
    Entry *added = add(&allocations, allocation);
    if (added)
        weigh(added, 1);
    pthread_mutex_unlock(&lock);
    return added ? STATUS_OK : STATUS_MEMORY_ALLOCATION;
}

void cufrt_set_element_size(const void *address, int64_t bytes, int64_t element_size) {
    if (bytes < CUF_SMALL_ELEMENTS)
        return;
    pthread_mutex_lock(&lock);
    Entry *entry = find(&allocations, address);
    if (entry)
        weigh(entry, element_size);
    pthread_mutex_unlock(&lock);
}

static bool copy_entry(const Table *table, const void *address, size_t size, Allocation *found) {
    pthread_mutex_lock(&lock);
    const Entry *entry = find_range(table, &(Allocation){.address = (char *)address, .size = size});
    if (entry)
        *found = entry->allocation;
    pthread_mutex_unlock(&lock);
    return entry;
}

bool cufrt_find_allocation(const void *address, Allocation *found) {
    struct Remembered *last =
        &remembered[(cufrt_address_count(address) - cufrt_address_counts) % REMEMBERED];
    uint64_t now = changes;
    if (last->changes != now ||
        (uintptr_t)address - (uintptr_t)last->allocation.address >= last->allocation.size) {
        if (!copy_entry(&allocations, address, 1, &last->allocation))
            return false;
        last->changes = now;
    }
    *found = last->allocation;
    return true;
}

uint64_t cufrt_count_allocation_changes(void) {
    return changes;
}

static bool drop_at(Table *table, const void *address) {
    pthread_mutex_lock(&lock);
    Entry *entry = find(table, address);
    bool begins = entry && entry->allocation.address == address;
    if (begins)
        drop(table, entry);
    pthread_mutex_unlock(&lock);
    return begins;
}

bool cufrt_unlist_allocation(const void *address) {
    return drop_at(&allocations, address);
}

bool cufrt_unlist_any(AllocationTest *chosen, const void *argument, Allocation *found) {
    pthread_mutex_lock(&lock);
    Entry *entry = allocations.first;
    while (entry && !chosen(&entry->allocation, argument))
        entry = entry->next;
    bool any = entry;
    if (any) {
        *found = entry->allocation;
        drop(&allocations, entry);
    }
    pthread_mutex_unlock(&lock);
    return any;
}

_Atomic bool cufrt_has_tied_streams;

bool cufrt_set_allocation_stream(const void *address, Stream stream) {
    cufrt_has_tied_streams = true;
    pthread_mutex_lock(&lock);
    Entry *entry = find(&allocations, address);
    if (entry)
        entry->allocation.stream = stream;
    changes++;
    pthread_mutex_unlock(&lock);
    return entry;
}

bool cufrt_forget_allocation_stream(Stream stream) {
    bool any = false;
    pthread_mutex_lock(&lock);
    for (Entry *entry = allocations.first; entry; entry = entry->next)
        if (entry->allocation.stream == stream) {
            entry->allocation.stream = NULL;
            any = true;
        }
    changes++;
    pthread_mutex_unlock(&lock);
    return any;
}

Status cufrt_add_borrow(void *address) {
    pthread_mutex_lock(&lock);
    Entry *entry = find(&borrows, address);
    if (!entry)
        entry = add(&borrows, &(Allocation){.address = address, .size = 1});
    if (entry)
        entry->borrows++;
    cufrt_borrow_count += entry != NULL;
    pthread_mutex_unlock(&lock);
    return entry ? STATUS_OK : STATUS_MEMORY_ALLOCATION;
}

bool cufrt_end_borrow(void *address) {
    pthread_mutex_lock(&lock);
    Entry *entry = find(&borrows, address);
    bool any = entry;
    cufrt_borrow_count -= any;
    if (any && --entry->borrows == 0)
        drop(&borrows, entry);
    pthread_mutex_unlock(&lock);
    return any;
}

Status cufrt_list_lost(const Allocation *allocation) {
    pthread_mutex_lock(&lock);
    bool added = !find_range(&losses, allocation) && add(&losses, allocation);
    cufrt_lost_count += added;
    pthread_mutex_unlock(&lock);
    return added ? STATUS_OK : STATUS_MEMORY_ALLOCATION;
}

bool cufrt_find_lost(const void *address, size_t size, Allocation *found) {
    return cufrt_lost_count && copy_entry(&losses, address, size, found);
}

bool cufrt_unlist_lost(const void *address) {
    bool any = drop_at(&losses, address);
    cufrt_lost_count -= any;
    return any;
}

void cufrt_visit_lost(void (*visit)(const Allocation *lost)) {
    pthread_mutex_lock(&lock);
    for (const Entry *entry = losses.first; entry; entry = entry->next)
        visit(&entry->allocation);
    pthread_mutex_unlock(&lock);
}
