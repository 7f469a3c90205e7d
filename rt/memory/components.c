// Copies and moves the allocatables that a variable holds, which gfortran would put in host memory.
// The input is the variable's address and a table of CufComponents, which the compiler makes from
// its type. A polymorphic component is copied by the routine in its dynamic type's own table.
#include "rt/core/errors.h"
#include "rt/include/cufrt_copies.h"
#include "rt/memory/memory.h"
#include "rt/memory/section.h"

#include <stdlib.h>
#include <string.h>

// Only a character type takes the lengths.
typedef void TypeCopy(const void *source, void *target, int64_t source_length,
                      int64_t target_length);

// The start of gfortran's vtable.
typedef struct TypeTable {
    int32_t hash;
    int64_t size;
    const void *parent, *default_value;
    TypeCopy *copy;
} TypeTable;

// What follows the address or the descriptor of polymorphic data. Only CLASS(*) has the length.
typedef struct DynamicType {
    TypeTable *table;
    int64_t length;
} DynamicType;

// The elements of one component. `address` is NULL if it is not allocated.
typedef struct Elements {
    char *address;
    int64_t count, size;
    const TypeTable *table; // NULL unless they are polymorphic
    int64_t length;
} Elements;

static Elements elements_of(char *object, const CufComponent *component) {
    char *place = object + component->offset;
    Elements elements = {.address = place, .count = component->count, .size = component->size};
    if (component->form == CUF_COMPONENT_INLINE)
        return elements;
    const CufDescriptor *descriptor = (const CufDescriptor *)place;
    elements.address = *(char **)place;
    if (!elements.address)
        return elements;
    for (int i = 0; i < component->rank; i++)
        elements.count *= cufrt_extent(descriptor, i);
    if (component->form == CUF_COMPONENT_DEFERRED_LENGTH) {
        elements.size *= *(const int64_t *)(object + component->length_offset);
    } else if (component->form != CUF_COMPONENT_ALLOCATABLE) {
        const DynamicType *type = component->rank > 0
                                      ? (const void *)&descriptor->dimensions[component->rank]
                                      : place + sizeof(void *);
        elements.table = type->table;
        elements.length = component->form == CUF_COMPONENT_UNLIMITED ? type->length : 0;
        elements.size = type->table->size * (elements.length ?: 1);
    }
    return elements;
}

static void *allocate(CufMemory memory, size_t size, const char *site) {
    void *address = NULL;
    Status status = STATUS_MEMORY_ALLOCATION;
    if (memory != CUF_MEMORY_HOST)
        status = cufrt_allocate(memory, size, OWNER_FORTRAN, &address);
    else if ((address = malloc(size ?: 1)))
        status = STATUS_OK;
    cufrt_require(status, site, "allocate %zu bytes of %s memory", size, cufrt_memory_name(memory));
    return address;
}

static void *duplicate(void *source, size_t size, CufMemory from, CufMemory to, const char *site) {
    void *copy = allocate(to, size, site);
    if (from == CUF_MEMORY_HOST && to != CUF_MEMORY_DEVICE)
        memcpy(copy, source, size);
    else
        cuf_assign_section_(&(CufDescriptor){.base = copy, .element_size = (int64_t)size}, to,
                            &(CufDescriptor){.base = source, .element_size = (int64_t)size}, from,
                            site);
    return copy;
}

// ---- Copying ----

// The object is a copy of another's bytes, and so shares its allocatables.
static void unshare(char *object, const CufComponent *layout, int64_t first, const char *site) {
    for (const CufComponent *each = layout + first; each->form != CUF_COMPONENT_END; each++) {
        Elements shared = elements_of(object, each);
        char *own = shared.address;
        if (!own)
            continue;
        if (each->form != CUF_COMPONENT_INLINE)
            *(void **)(object + each->offset) = own =
                duplicate(own, shared.count * shared.size, each->memory, each->home, site);
        for (int64_t i = 0; shared.table && i < shared.count; i++)
            shared.table->copy(shared.address + (i * shared.size), own + (i * shared.size),
                               shared.length, shared.length);
        for (int64_t i = 0; each->inner >= 0 && i < shared.count; i++)
            unshare(own + (i * shared.size), layout, each->inner, site);
    }
}

void cuf_clone_(const void *source, void *target, size_t size, const CufComponent *layout,
                const char *site) {
    if (source == target)
        return;
    memcpy(target, source, size);
    unshare(target, layout, 0, site);
}

void cuf_replace_copy_(void *const *polymorphic, void (*copy)(void)) {
    const DynamicType *type = (const DynamicType *)(polymorphic + 1);
    __atomic_store_n(&type->table->copy, (TypeCopy *)copy, __ATOMIC_RELAXED);
}

// ---- Moving ----

void cuf_rehome_(void **variable, size_t size, int32_t home, const char *site) {
    void *old = *variable;
    CufMemory memory = cufrt_memory_at(old);
    if (memory != (home == CUF_MEMORY_HOST ? CUF_MEMORY_DEVICE : CUF_MEMORY_HOST))
        return;
    size = cuf_size_to_move(old, size);
    *variable = duplicate(old, size, memory, home, site);
    cuf_free(old);
}

int32_t cuf_is_on_host_(const CufDescriptor *data) {
    return cufrt_memory_at(data->base) == CUF_MEMORY_HOST;
}

typedef struct Move {
    const CufComponent *layout;
    bool to_host;
    const char *site;
} Move;

static void move_components(const Move *move, char *object, int64_t first) {
    for (const CufComponent *each = move->layout + first; each->form != CUF_COMPONENT_END; each++) {
        Elements elements = elements_of(object, each);
        if (!elements.address)
            continue;
        for (int64_t i = 0; each->inner >= 0 && i < elements.count; i++)
            move_components(move, elements.address + (i * elements.size), each->inner);
        if (each->home == CUF_MEMORY_HOST)
            continue;
        // gfortran 12's structure constructor leaves the length of an array undefined.
        bool is_unsure = each->form == CUF_COMPONENT_DEFERRED_LENGTH && !move->to_host;
        cuf_rehome_((void **)(object + each->offset),
                    is_unsure ? CUF_WHOLE_BLOCK : elements.count * elements.size,
                    move->to_host ? CUF_MEMORY_HOST : (int32_t)each->home, move->site);
    }
}

static void move_each(const Move *move, const Section *objects, int rank, char *address) {
    if (rank == 0) {
        move_components(move, address, 0);
        return;
    }
    for (int64_t i = 0; i < objects->extents[rank - 1]; i++)
        move_each(move, objects, rank - 1, address + (i * objects->strides[rank - 1]));
}

void cuf_rehome_components_(const CufDescriptor *objects, const CufComponent *layout,
                            int32_t to_host, const char *site) {
    Section section = cufrt_section_of(objects, CUF_MEMORY_HOST);
    move_each(&(Move){layout, to_host, site}, &section, section.rank, section.address);
}
