/* What a search has proposed and heard. A zeroed history, given its `width`, is empty. */
#ifndef KT_TUNER_SEARCH_HISTORY_H
#define KT_TUNER_SEARCH_HISTORY_H

#include "base/util/arena.h"
#include "base/util/map.h"
#include "tuner/domain/config.h"

typedef struct kt_attempt {
    double time;  /* INFINITY for a failure. It means nothing until the attempt is heard. */
    size_t index; /* among those taken */
    size_t known; /* how many results had been heard when it was proposed; 0 if it never was */
    bool is_heard;
    kt_choice config[];
} kt_attempt;

typedef struct kt_attempts {
    const kt_attempt **items;
    size_t count;
} kt_attempts;

typedef struct kt_history {
    size_t width; /* of a config */
    kt_arena arena;
    kt_map by_config;
    kt_attempts taken; /* proposed or heard, in the order that they were first named */
    kt_attempts heard; /* in the order of their results */
} kt_history;

void kt_history_free(kt_history *history);

/* NULL unless the config was proposed or heard. */
const kt_attempt *kt_history_find(const kt_history *history, const kt_choice *config);

ktune_status kt_history_propose(kt_history *history, const kt_choice *config, ktune_error *err);

/* Only a config's first result counts. A time that is not above 0 counts as a failure. */
ktune_status kt_history_hear(kt_history *history, const kt_choice *config, double time,
                             ktune_error *err);

/* The fastest first, and of equals the earliest. */
void kt_attempts_sort(const kt_attempt **items, size_t count);

#endif
