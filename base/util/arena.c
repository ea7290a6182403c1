#include "base/util/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __has_feature
#define HAS_FEATURE(name) __has_feature(name)
#else
#define HAS_FEATURE(name) 0
#endif

/* With a chunk for each allocation, AddressSanitizer sees overruns and tests can fail each one. */
#if defined(KT_ARENA_UNPOOLED) || defined(__SANITIZE_ADDRESS__) || HAS_FEATURE(address_sanitizer)
enum { CHUNK_BYTES = 0, ALIGNMENT = 1 };
#else
enum { CHUNK_BYTES = 16 * 1024, ALIGNMENT = alignof(max_align_t) };
#endif

typedef struct kt_chunk {
    struct kt_chunk *older;
    size_t used;
    size_t capacity;
    alignas(max_align_t) unsigned char bytes[];
} kt_chunk;

static kt_chunk *add_chunk(kt_arena *arena, size_t least)
{
    const size_t capacity = least > CHUNK_BYTES ? least : CHUNK_BYTES;
    kt_chunk *chunk = malloc(sizeof *chunk + capacity);
    if (!chunk)
        return NULL;
    *chunk = (kt_chunk){.older = arena->newest, .capacity = capacity};
    arena->newest = chunk;
    return chunk;
}

void *kt_arena_alloc(kt_arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        return NULL;
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    kt_chunk *chunk = arena->newest;
    if (!chunk || chunk->capacity - chunk->used <= bytes)
        chunk = add_chunk(arena, bytes);
    if (!chunk)
        return NULL;
    void *block = chunk->bytes + chunk->used;
    chunk->used += bytes;
    return memset(block, 0, bytes);
}

char *kt_arena_copy(kt_arena *arena, const void *bytes, size_t size)
{
    char *copy = kt_arena_alloc(arena, size + 1, 1);
    if (copy && size > 0)
        memcpy(copy, bytes, size);
    return copy;
}

char *kt_arena_strdup(kt_arena *arena, const char *text)
{
    return kt_arena_copy(arena, text, strlen(text));
}

char *kt_arena_printf(kt_arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text;
    const int length = vasprintf(&text, format, args);
    va_end(args);
    if (length < 0)
        return NULL;
    char *copy = kt_arena_copy(arena, text, (size_t)length);
    free(text);
    return copy;
}

ktune_status kt_arena_grow(kt_arena *arena, void *array, size_t count, size_t size,
                           ktune_error *err)
{
    /* The capacity is the next power of two, so it need not be stored. */
    if ((count & (count - 1)) != 0)
        return KTUNE_OK;
    void *items;
    void *larger = kt_arena_alloc(arena, count > 0 ? 2 * count : 1, size);
    KT_TRY(KT_GOT(larger, err));
    memcpy((void *)&items, array, sizeof items);
    if (count > 0)
        memcpy(larger, items, count * size);
    memcpy(array, (const void *)&larger, sizeof larger);
    return KTUNE_OK;
}

void kt_arena_free(kt_arena *arena)
{
    kt_chunk *chunk = arena->newest;
    arena->newest = NULL; /* first, since the arena may live in one of its own chunks */
    while (chunk) {
        kt_chunk *older = chunk->older;
        free(chunk);
        chunk = older;
    }
}
