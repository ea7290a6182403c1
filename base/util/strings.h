/* A list of strings in an arena. A zeroed one is empty. */
#ifndef KT_BASE_UTIL_STRINGS_H
#define KT_BASE_UTIL_STRINGS_H

#include "base/util/arena.h"

typedef struct kt_strings {
    const char **items;
    size_t count;
} kt_strings;

/* Append `string`, which is not copied. NULL counts as memory that ran out. */
ktune_status kt_strings_add(kt_strings *list, const char *string, kt_arena *arena,
                            ktune_error *err);

/* Append what printf() would print. */
#define kt_strings_printf(list, arena, err, ...)                                                   \
    kt_strings_add(list, kt_arena_printf(arena, __VA_ARGS__), arena, err)

/* Append the parts of `text` between any of the `separators`, but no empty one. It may be NULL. */
ktune_status kt_strings_split(kt_strings *list, const char *text, const char *separators,
                              kt_arena *arena, ktune_error *err);

bool kt_strings_have(const kt_strings *list, const char *string);

#endif
