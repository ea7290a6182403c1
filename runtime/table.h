/* The inside of a table, for plans, `tune best` and the C export. */
#ifndef KT_RUNTIME_TABLE_H
#define KT_RUNTIME_TABLE_H

#include <ktune/ktune.h>

#include "base/point.h"

struct ktune_config {
    const kt_space *space;
    const kt_value *values; /* one for each param */
    size_t index;           /* among the table's configs */
};

struct ktune_table {
    kt_arena arena;
    const kt_space *space;
    const char *db_path; /* absolute; NULL if it has only shipped winners */
    kt_gpu gpu;
    kt_point point;                /* the GPU, and every key that the query did not leave open */
    size_t open_keys[KT_MAX_KEYS]; /* the key that each `?` stands for */
    size_t open_count;
    ktune_config *configs; /* each distinct one that a lookup can give */
    size_t config_count;
};

/* The sizes of every winner of the table, `open_count` for each, in the order of the `?`. */
ktune_status kt_table_tuned_sizes(int64_t **out, size_t *winner_count, const ktune_table *table,
                                  kt_arena *arena, ktune_error *err);

/* The revision of a built-in space that this library was built with. */
ktune_status kt_shipped_revision(uint64_t *out, const char *space, ktune_error *err);

#endif
