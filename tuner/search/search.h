/* A search proposes configs and observes their times. It never sees a GPU or a database. */
#ifndef KT_TUNER_SEARCH_SEARCH_H
#define KT_TUNER_SEARCH_SEARCH_H

#include "tuner/search/trials.h"

typedef enum kt_strategy {
    KT_STRATEGY_EXHAUSTIVE,
    KT_STRATEGY_RANDOM,
    KT_STRATEGY_MODEL,
} kt_strategy;

/* Everything that this points to must outlive the search. */
typedef struct kt_search_setup {
    kt_strategy strategy;
    const kt_space *space;
    const kt_domain *domain;
    uint64_t seed;
    const kt_prior *priors; /* the most promising first */
    size_t prior_count;
} kt_search_setup;

typedef struct kt_search kt_search;

ktune_status kt_search_open(kt_search **out, const kt_search_setup *setup, ktune_error *err);
void kt_search_close(kt_search *search);
KT_DECLARE_SCOPED_HANDLE(kt_search)

/*
 * Propose a config of the domain that has been neither proposed nor observed. `*found` is false if
 * none is left. Several proposals may be pending at once, and may be observed in any order.
 */
ktune_status kt_search_propose(kt_search *search, kt_choice *out, bool *found, ktune_error *err);

/*
 * Report a config's time, or INFINITY if it failed. The config need not have been proposed. Only
 * its first report counts.
 */
ktune_status kt_search_observe(kt_search *search, const kt_choice *config, double time,
                               ktune_error *err);

/* Whether more trials are unlikely to find anything faster. Only the model strategy says so. */
bool kt_search_has_converged(const kt_search *search);

#endif
