#include "frontend/support/names.h"

#include <string.h>

uint64_t hash_bytes(const void *bytes, size_t length) {
    uint64_t hash = 0xCBF29CE484222325U;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001B3U;
    return hash;
}

static Name *find_slot(const NameTable *table, const char *text, size_t length) {
    for (size_t at = hash_bytes(text, length);; at++) {
        Name *slot = &table->slots[at & (table->slot_count - 1)];
        if (!*slot || (strnlen(*slot, length + 1) == length && !memcmp(*slot, text, length)))
            return slot;
    }
}

static void grow(Arena *arena, NameTable *table) {
    NameTable old = *table;
    table->slot_count = old.slot_count ? 4 * old.slot_count : 1024;
    table->slots = ARENA_ARRAY(arena, Name, table->slot_count);
    for (size_t i = 0; i < old.slot_count; i++)
        if (old.slots[i])
            *find_slot(table, old.slots[i], strlen(old.slots[i])) = old.slots[i];
}

Name names_intern(Arena *arena, NameTable *table, const char *text, size_t length) {
    if (2 * table->count >= table->slot_count)
        grow(arena, table);
    Name *slot = find_slot(table, text, length);
    if (!*slot) {
        *slot = arena_copy(arena, text, length);
        table->count++;
    }
    return *slot;
}

bool name_is(Name name, const char *text) {
    return name && !strcmp(name, text);
}

const char *text_after(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}
