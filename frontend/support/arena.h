// Zeroed memory that lives as long as one compilation and is released all at once.
#pragma once

#include <stdarg.h>
#include <stddef.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

typedef struct ArenaChunk ArenaChunk;

// A zeroed Arena is ready for use.
typedef struct Arena {
    ArenaChunk *chunks;
    char *next;
    size_t left, chunk_bytes;
    void (*when_exhausted)(void); // it must not return; without it the process ends
} Arena;

__attribute__((returns_nonnull)) void *arena_alloc(Arena *arena, size_t wanted);
void arena_release(Arena *arena);

// What `other` has allocated now lives as long as `arena`, and `other` is empty.
void arena_take_over(Arena *arena, Arena *other);

// Each result ends in a NUL.
char *arena_copy(Arena *arena, const char *text, size_t length);
char *arena_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2);
char *arena_vformat(Arena *arena, const char *format, va_list arguments);

#define ARENA_NEW(arena, T) ((T *)arena_alloc(arena, sizeof(T)))
#define ARENA_ARRAY(arena, T, count) ((T *)arena_alloc(arena, sizeof(T) * (size_t)(count)))
