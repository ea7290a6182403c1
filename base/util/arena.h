/* An arena: many allocations that are freed all at once. A zeroed arena is empty. */
#ifndef KT_BASE_UTIL_ARENA_H
#define KT_BASE_UTIL_ARENA_H

#include "base/util/error.h"

typedef struct kt_arena {
    struct kt_chunk *newest;
} kt_arena;

/* These return NULL when memory runs out. */
void *kt_arena_alloc(kt_arena *arena, size_t count, size_t size);     /* zeroed */
char *kt_arena_copy(kt_arena *arena, const void *bytes, size_t size); /* adds a NUL */
char *kt_arena_strdup(kt_arena *arena, const char *text);
char *kt_arena_printf(kt_arena *arena, const char *format, ...) KT_PRINTF(2);

/* KT_GROW() for items of `size` bytes. `array` is the address of the pointer to them. */
ktune_status kt_arena_grow(kt_arena *arena, void *array, size_t count, size_t size,
                           ktune_error *err);

/* Free everything; the arena can be used again. */
void kt_arena_free(kt_arena *arena);

/* The status of an allocation: KT_TRY(KT_GOT(name = kt_arena_strdup(arena, text), err)). */
#define KT_GOT(pointer, err) ((ktune_status)((pointer) != NULL ? KTUNE_OK : kt_no_memory(err)))

/* Point `pointer` at `count` zeroed items of its type. Yields a status. */
#define KT_NEW(pointer, count, arena, err)                                                         \
    KT_GOT((pointer) = kt_arena_alloc(arena, count, sizeof(__typeof__(*(pointer)))), err)

/* Make room for `items[count]`, in an array that only KT_GROW() has allocated. Yields a status. */
#define KT_GROW(items, count, arena, err)                                                          \
    kt_arena_grow(arena, (void *)&(items), count, sizeof(__typeof__(*(items))), err)

#endif
