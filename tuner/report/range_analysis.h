/* A range table with the times behind it. `tune explain` and `tune report` both show it. */
#ifndef KT_TUNER_REPORT_RANGE_ANALYSIS_H
#define KT_TUNER_REPORT_RANGE_ANALYSIS_H

#include "tuner/range/sizes.h"
#include "tuner/stored/snapshot.h"

/* The times at one size. */
typedef struct kt_timed_size {
    kt_sizes sizes;
    double best_us;   /* of any config */
    double *times_us; /* for each of the table's configs; 0 where there is none */
} kt_timed_size;

typedef struct kt_range_analysis {
    const kt_range_table *table;
    kt_point *configs; /* those of its regions, in the order of their first use */
    size_t config_count;
    size_t *config_of_region;
    kt_timed_size **sizes; /* in order */
    size_t size_count;
    kt_arena arena;
} kt_range_analysis;

/* `db` may be NULL, for no times. Free `out` even after a failure. */
ktune_status kt_range_analysis_make(kt_range_analysis *out, kt_db *db, const kt_range_table *table,
                                    ktune_error *err);
void kt_range_analysis_free(kt_range_analysis *analysis);

/* docs/explain.md lists the fields. NULL without memory. */
json_t *kt_range_analysis_to_json(const kt_range_analysis *analysis);

/* The range tables that lookups use, of one space or all, on one GPU's name or all. */
ktune_status kt_range_tables_read(kt_snapshot *out, kt_db *db, const char *space, const char *gpu,
                                  kt_arena *arena, ktune_error *err);

/* Whether the table has the strings that `asked` gives, and some of its sizes or ranges. */
bool kt_range_table_matches(const kt_range_table *table, const kt_settings *asked);

#endif
