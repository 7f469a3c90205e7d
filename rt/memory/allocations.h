// The table of the memory that the runtime has given out, and of borrows: addresses that the
// program will pass to `free` without owning them. Safe from several threads.
#pragma once

#include "rt/core/backend.h"

#include <stdatomic.h>

typedef enum Owner {
    OWNER_FORTRAN,    // an allocatable or a pointer, which gfortran will free
    OWNER_ADDRESS,    // from cudaMalloc and the like
    OWNER_VARIABLE,   // static data; freeing it does nothing
    OWNER_ASSIGNMENT, // a temporary, whose last use is by an assignment or has been awaited
    OWNER_LOST,       // nobody's: it has the addresses of memory that a reset took
} Owner;

typedef struct Allocation {
    char *address;
    size_t size;    // not 0
    size_t padding; // that the backend gave before `address`, which ALIGN= skips
    CufMemory memory;
    int device;
    Owner owner;
    CufVariable *variable;
    Stream stream;          // from cudaforSetDefaultStream
    bool is_stream_ordered; // from cudaMallocAsync
} Allocation;

// For each hash, how many allocations and borrows begin at an address that has it.
enum { ADDRESS_HASH_BITS = 14 };
extern _Atomic uint16_t cufrt_address_counts[1 << ADDRESS_HASH_BITS];

static inline _Atomic uint16_t *cufrt_address_count(const void *address) {
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    return &cufrt_address_counts[(uintptr_t)address * golden_ratio >> (64 - ADDRESS_HASH_BITS)];
}

// One load and no lock, since every `free` in the program asks.
static inline bool cufrt_may_be_listed(const void *address) {
    return atomic_load_explicit(cufrt_address_count(address), memory_order_relaxed) != 0;
}

Status cufrt_list_allocation(const Allocation *allocation);

// Finds the allocation that holds the address.
bool cufrt_find_allocation(const void *address, Allocation *found);

// While it stays the same, so does what the above finds.
uint64_t cufrt_count_allocation_changes(void);

// Returns whether an allocation began at the address.
bool cufrt_unlist_allocation(const void *address);

// Takes out an allocation for which `chosen` is true, if there is one.
typedef bool AllocationTest(const Allocation *allocation, const void *argument);
bool cufrt_unlist_any(AllocationTest *chosen, const void *argument, Allocation *found);

bool cufrt_set_allocation_stream(const void *address, Stream stream);
extern _Atomic bool cufrt_has_tied_streams;         // that has been called
bool cufrt_forget_allocation_stream(Stream stream); // returns whether any allocation had it

// The allocatables that may have CUF_SMALL_ELEMENTS. An element is a byte until the second says.
extern atomic_int cufrt_large_count;
void cufrt_set_element_size(const void *address, int64_t bytes, int64_t element_size);

extern atomic_int cufrt_borrow_count;
Status cufrt_add_borrow(void *address);
bool cufrt_end_borrow(void *address); // returns whether there was one

// A table of its own, for lost_memory.c. While it is empty, a search takes no lock.
extern atomic_int cufrt_lost_count;
Status cufrt_list_lost(const Allocation *allocation);
bool cufrt_find_lost(const void *address, size_t size, Allocation *found); // one that overlaps
bool cufrt_unlist_lost(const void *address); // returns whether one began at the address
void cufrt_visit_lost(void (*visit)(const Allocation *lost));
