/* A range table with its space and GPU, as the engine and the commands use it; and its JSON. */
#ifndef KT_TUNER_STORED_RANGE_TABLE_H
#define KT_TUNER_STORED_RANGE_TABLE_H

#include "base/space/range.h"
#include "tuner/stored/winner.h"

typedef struct kt_range_table {
    const kt_space *space;
    const kt_gpu *gpu;
    kt_range_table_row row;
    kt_range range;
    kt_regions regions;
    size_t space_index; /* in its snapshot, if it is part of one */
    bool is_stale;
} kt_range_table;

/* INVALID unless the space can express the row's range, regions and configs. The row's texts must
 * last as long as `arena`. */
ktune_status kt_range_table_read(kt_range_table *out, const kt_range_table_row *row,
                                 const kt_space *space, const kt_gpu *gpu, kt_arena *arena,
                                 ktune_error *err);

/* The region's config, at its least sizes. Its strings live in `arena`. */
ktune_status kt_region_point(kt_point *out, const kt_range_table *table, const kt_region *region,
                             kt_arena *arena, ktune_error *err);

/* The distinct configs of its regions. Fallbacks do not count. */
size_t kt_range_table_config_count(const kt_range_table *table);

/* The fields that every command gives for a table. These functions give NULL without memory. */
json_t *kt_range_table_to_json(const kt_range_table *table);

/* As a space file has it: a range is `{"range": [least, most], "multiple_of": step}`. */
json_t *kt_range_to_json(const kt_range *range, const kt_space *space);

/* `[least, most]` for each size. */
json_t *kt_box_to_json(const kt_box *box, const kt_space *space);

#endif
