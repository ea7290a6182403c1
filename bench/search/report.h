/* Summing up replays, as a table for people or as JSON. */
#ifndef KT_BENCH_SEARCH_REPORT_H
#define KT_BENCH_SEARCH_REPORT_H

#include "bench/search/replay.h"

/* Sums over some runs. A zeroed one is empty. */
typedef struct tally {
    double runs;
    double scores[BUDGET_COUNT];
    double trials;
    double seconds;
    double settled_trials;
    double settled_loss; /* how much slower than the best the winner was, as a share */
    double worst_loss;
} tally;

void tally_add(tally *sum, const replay_result *result);

typedef struct report {
    const replay_rules *rules;
    size_t tables;
    size_t seeds;
    bool is_json;
    size_t rows; /* printed so far */
} report;

void report_begin(report *r);

/* `table_name` is NULL for the mean over all tables. */
void report_row(report *r, const char *scenario, const char *label, const char *table_name,
                const tally *sum);
void report_end(const report *r);

#endif
