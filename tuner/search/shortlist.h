/*
 * The candidate configs over which the model maximises expected improvement. A domain can be far
 * too large to rate in full, so the shortlist keeps its best candidates and replaces the others.
 */
#ifndef KT_TUNER_SEARCH_SHORTLIST_H
#define KT_TUNER_SEARCH_SHORTLIST_H

#include "tuner/search/warm_start.h"

typedef struct kt_shortlist kt_shortlist;

/* The arguments must outlive the shortlist. A config in `trials` is never a candidate. */
ktune_status kt_shortlist_open(kt_shortlist **out, const kt_search_setup *setup,
                               const kt_warm_start *warm, const kt_trials *trials, kt_arena *arena,
                               ktune_error *err);

/*
 * Replace the worse candidates by neighbours of the `best` trials, the priors' fastest configs, and
 * random configs.
 */
ktune_status kt_shortlist_refill(kt_shortlist *list, const size_t *best, size_t best_count,
                                 kt_random *random, ktune_error *err);

/*
 * Compute each candidate's expected improvement on the score `best`. From one refill to the next,
 * `gp` may only gain points.
 */
void kt_shortlist_rate(kt_shortlist *list, const kt_gp *gp, const kt_vector *coefficients,
                       float best);

/* The best untried candidate, or NULL. If `centre` is given, it differs from that in one param. */
const kt_choice *kt_shortlist_best(const kt_shortlist *list, const kt_choice *centre);

#endif
