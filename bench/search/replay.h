/* Running a search on a recording instead of a GPU. */
#ifndef KT_BENCH_SEARCH_REPLAY_H
#define KT_BENCH_SEARCH_REPLAY_H

#include "base/util/map.h"
#include "tuner/recording/recording.h"

enum { BUDGET_COUNT = 4, MAX_OPEN = 256 };

static const size_t budgets[BUDGET_COUNT] = {25, 50, 100, 200};

typedef struct table {
    const char *name;
    kt_recording recording;
    kt_space *space;
    kt_prior rows;
    kt_domain *domain;
    kt_map times; /* by config */
    double best;
} table;

/* `out` must start zeroed, and be closed even if this fails. */
ktune_status table_open(table *out, const char *path, kt_arena *arena, ktune_error *err);
void table_close(table *t);

/* The last step of opening: work out the rest from `space` and `rows`. */
ktune_status table_index(table *t, ktune_error *err);

typedef struct replay_rules {
    size_t trials;      /* at least */
    size_t open;        /* proposals at once; their results come in a random order */
    double noise;       /* each time that the search observes is off by up to this share */
    bool until_settled; /* go on beyond `trials` until the search would stop */
} replay_rules;

/* A score is the table's best time over the true time of the config that seemed best. */
typedef struct replay_result {
    double scores[BUDGET_COUNT];
    double settled_score;
    size_t settled_trials;
    size_t trials;
    double seconds;    /* of CPU time in the search, its opening included */
    kt_prior observed; /* every trial */
} replay_result;

ktune_status replay(replay_result *out, const table *t, const kt_search_setup *setup,
                    const replay_rules *rules, kt_arena *arena, ktune_error *err);

#endif
