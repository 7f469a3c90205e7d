#include "frontend/support/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Chunks start small, since the preprocessor makes and clears an arena for each line.
enum { FIRST_CHUNK_BYTES = 4 * 1024, MOST_CHUNK_BYTES = 256 * 1024 };

// AddressSanitizer sees an overrun only if it meets a poisoned gap.
#ifdef CUF_SANITIZE
#include <sanitizer/asan_interface.h>
enum { GAP_BYTES = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
enum { GAP_BYTES = 0 };
#endif

struct ArenaChunk {
    ArenaChunk *previous;
    alignas(max_align_t) char bytes[];
};

static char *add_chunk(Arena *arena, size_t size) {
    ArenaChunk *chunk = calloc(1, sizeof *chunk + size);
    if (!chunk && arena->when_exhausted)
        arena->when_exhausted();
    if (!chunk) {
        fputs("cuf-llvm: out of memory\n", stderr);
        abort();
    }
    chunk->previous = arena->chunks;
    arena->chunks = chunk;
    return chunk->bytes;
}

void *arena_alloc(Arena *arena, size_t wanted) {
    // A large request gets its own chunk, so that the rest of the current one is not wasted.
    if (wanted > MOST_CHUNK_BYTES / 4)
        return add_chunk(arena, wanted);
    size_t unit = alignof(max_align_t);
    size_t size = (wanted ? (wanted + unit - 1) / unit * unit : unit) + GAP_BYTES;
    if (size > arena->left) {
        size_t bytes = arena->chunk_bytes ? 2 * arena->chunk_bytes : FIRST_CHUNK_BYTES;
        while (bytes < size)
            bytes *= 2;
        arena->chunk_bytes = bytes < MOST_CHUNK_BYTES ? bytes : MOST_CHUNK_BYTES;
        arena->next = add_chunk(arena, arena->chunk_bytes);
        arena->left = arena->chunk_bytes;
        ASAN_POISON_MEMORY_REGION(arena->next, arena->left);
    }
    char *result = arena->next;
    ASAN_UNPOISON_MEMORY_REGION(result, wanted);
    arena->next += size;
    arena->left -= size;
    return result;
}

void arena_release(Arena *arena) {
    while (arena->chunks) {
        ArenaChunk *previous = arena->chunks->previous;
        free(arena->chunks);
        arena->chunks = previous;
    }
    *arena = (Arena){0};
}

void arena_take_over(Arena *arena, Arena *other) {
    while (other->chunks) {
        ArenaChunk *chunk = other->chunks;
        other->chunks = chunk->previous;
        chunk->previous = arena->chunks;
        arena->chunks = chunk;
    }
    *other = (Arena){0};
}

char *arena_copy(Arena *arena, const char *text, size_t length) {
    char *copy = arena_alloc(arena, length + 1);
    if (length)
        memcpy(copy, text, length);
    return copy;
}

char *arena_vformat(Arena *arena, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
    va_end(again);
    char *text = arena_alloc(arena, size);
    vsnprintf(text, size, format, arguments);
    return text;
}

char *arena_format(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vformat(arena, format, arguments);
    va_end(arguments);
    return text;
}
