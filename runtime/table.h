/* The inside of a table, for plans, `tune best` and the C export. */
#ifndef KT_RUNTIME_TABLE_H
#define KT_RUNTIME_TABLE_H

#include <ktune/ktune.h>

#include "base/match/match.h"
#include "base/space/range.h"
#include "base/trial/trial.h"

struct ktune_config {
    const kt_space *space;
    const kt_value *values; /* one for each param */
    size_t index;           /* among the table's configs */
};

/* A range table whose regions are among a table's winners. */
typedef struct kt_table_range {
    kt_range range;
    bool fills_gaps;
    uint64_t verify_hash;
    kt_call_pattern call_pattern;
    size_t number;        /* in the order of reading */
    int64_t winner_count; /* if it fills gaps: of the winners that it was made for */

    /* Its regions but for the fallbacks, which follow each other by rank: */
    const struct kt_table_winner *regions;
    size_t region_count;
    bool has_holes; /* it has lost one whose config is no longer legal */
} kt_table_range;

/* A winner, or a region of a range table. */
typedef struct kt_table_winner {
    const kt_gpu *gpu; /* that it was tuned on; one pointer for each model */
    size_t gpu_rank;   /* 0 for the table's own, and then by similarity */
    kt_origin origin;
    bool is_shipped;
    bool is_provisional;
    int64_t gpu_id;         /* in its database */
    kt_objective objective; /* the table's, or else time */

    /* One for each key; 0 for a string. Of a fixed key, a region has only its nearest size. */
    const int64_t *least;
    const int64_t *sizes;

    const kt_value *values;
    kt_match_row row;
    const struct kt_table_winner *outranked_by; /* the next better winner of the same sizes */
    kt_table_range *range;                      /* these two are NULL for a winner */
    const kt_region *region;
} kt_table_winner;

static inline bool kt_is_fallback(const kt_table_winner *winner)
{
    return winner->region && winner->region->is_fallback;
}

struct ktune_table {
    kt_matcher matcher;
    ktune_config *configs; /* each distinct one that a lookup can give */
    size_t config_count;

    kt_arena arena;
    const kt_space *space;
    const char *db_path; /* absolute; NULL if it has only shipped winners */
    kt_gpu gpu;
    kt_objective objective;
    kt_point point;                /* the GPU, and every key that the query did not leave open */
    size_t open_keys[KT_MAX_KEYS]; /* the key that each `?` stands for */
    size_t open_count;
    kt_table_winner *winners; /* a row's rank is its place here */
    size_t winner_count;
    size_t fallback_rank;          /* the number of winners that are no fallbacks */
    const kt_table_range **ranges; /* in order of rank */
    size_t range_count;
    _Atomic size_t share_count; /* of owners beyond the first */
};

KT_DECLARE_SCOPED_HANDLE(ktune_table)

/* Become an owner too: the table lasts until each has called ktune_table_close(). */
ktune_table *kt_table_retain(const ktune_table *table);

/* The absolute path of `db`, or NULL for NULL. */
const char *kt_path_of_db(const ktune_db *db);

/* As ktune_table_open(), from the database at `path` or from none, and with no fallback. */
ktune_status kt_table_open(ktune_table **out, const char *path, const char *space, const char *gpu,
                           const char *query, ktune_error *err);

/*
 * The same for a space in memory, which need not be stored and must outlive the table. The table
 * has that space's constraints and defaults, and whatever winners its timed code has.
 */
ktune_status kt_table_open_space(ktune_table **out, const char *path, const kt_space *space,
                                 const char *gpu, const char *query, ktune_error *err);

/* The table's point, with the problem and the config of one of its winners. */
kt_point kt_table_winner_point(const ktune_table *table, const kt_table_winner *winner);

/* Set `is_needed[index]` for each config that a lookup of sizes up to `largest` may give. */
void kt_table_mark_needed(const ktune_table *table, const int64_t *largest, bool *is_needed);

/* The revision of a built-in space that this library was built with. */
ktune_status kt_shipped_revision(uint64_t *out, const char *space, ktune_error *err);

#endif
