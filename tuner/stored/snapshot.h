/*
 * Winners and range tables with their spaces and GPUs: what lies between a database and an export.
 */
#ifndef KT_TUNER_STORED_SNAPSHOT_H
#define KT_TUNER_STORED_SNAPSHOT_H

#include "tuner/stored/range_table.h"

typedef struct kt_snapshot_space {
    const kt_space *space;
    const kt_space_row *row; /* NULL unless it was read from a database */
} kt_snapshot_space;

typedef struct kt_snapshot {
    kt_snapshot_space *spaces; /* of one name, the revision that lookups prefer comes first */
    size_t space_count;
    kt_gpu_row *gpus; /* some may have no winner */
    size_t gpu_count;
    kt_winner *winners; /* by space, GPU, problem and objective, then the best origin first */
    size_t winner_count;
    kt_range_table *tables; /* likewise; none is empty */
    size_t table_count;
} kt_snapshot;

/* The winners of one space's name on one GPU's name; NULL selects all. Either must be known. */
ktune_status kt_snapshot_read(kt_snapshot *out, kt_db *db, const char *space, const char *gpu,
                              kt_arena *arena, ktune_error *err);

/* The same without the winners. */
ktune_status kt_snapshot_read_tables(kt_snapshot *out, kt_db *db, const char *space,
                                     const char *gpu, kt_arena *arena, ktune_error *err);

/* Add it all as imported, and make its revisions the newest. What was replayed stays so. */
ktune_status kt_snapshot_import(const kt_snapshot *snapshot, kt_db *db, ktune_error *err);

/*
 * Add a winner at `point`, which gives `row` its strings, problem and config. Sort after the last.
 */
ktune_status kt_snapshot_add(kt_snapshot *snapshot, size_t space_index, const kt_gpu *gpu,
                             const kt_point *point, const kt_winner_row *row, kt_arena *arena,
                             ktune_error *err);
ktune_status kt_snapshot_add_table(kt_snapshot *snapshot, size_t space_index, const kt_gpu *gpu,
                                   const kt_range_table_row *row, kt_arena *arena,
                                   ktune_error *err);
void kt_snapshot_sort(kt_snapshot *snapshot);

/* Whether the winner before this one differs only in its better origin, so lookups take that. */
bool kt_snapshot_is_outranked(const kt_snapshot *snapshot, size_t winner);
bool kt_snapshot_is_table_outranked(const kt_snapshot *snapshot, size_t table);
void kt_snapshot_drop_outranked(kt_snapshot *snapshot);

/* Of a database's revisions with the same timed code, keep only the newest one's winner. */
ktune_status kt_snapshot_drop_inherited(kt_snapshot *snapshot, ktune_error *err);

bool kt_snapshot_has_gpu(const kt_snapshot *snapshot, const kt_gpu *gpu);

/* Pass on the status of reading something stored, where invalid text means a damaged file. */
ktune_status kt_invalid_as_damaged(ktune_status status, const kt_db *db, ktune_error *err);

/* An order for rows of values: numbers by size, then strings by their bytes. */
int kt_values_compare(const kt_value *a, const kt_value *b, size_t count);

#endif
