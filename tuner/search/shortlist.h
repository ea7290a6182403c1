/*
 * A shortlist: the untried configs from which the model picks. A domain can be far too large to
 * rate whole, so the shortlist keeps its most promising configs and is restocked with new ones.
 */
#ifndef KT_TUNER_SEARCH_SHORTLIST_H
#define KT_TUNER_SEARCH_SHORTLIST_H

#include "tuner/search/priors.h"

typedef struct kt_shortlist kt_shortlist;

/* All that it is given must outlive it. `history` says which configs are taken. */
ktune_status kt_shortlist_open(kt_shortlist **out, const kt_search_setup *setup,
                               const kt_advice *advice, const kt_history *history, kt_arena *arena,
                               ktune_error *err);

/* Swap the less promising configs for some near `leaders`, some advised, and some at random. */
ktune_status kt_shortlist_restock(kt_shortlist *list, const kt_attempts *leaders, kt_random *random,
                                  ktune_error *err);

/*
 * Predict each config's value from `gp` and its coefficients, and work out by how much it is
 * expected to beat `best`. Between restockings, `gp` may only gain points.
 */
void kt_shortlist_rate(kt_shortlist *list, const kt_gp *gp, const kt_vector *coefficients,
                       float best);

/* The most promising config that is not taken, or NULL. Given `centre`, it differs in one param. */
const kt_choice *kt_shortlist_best(const kt_shortlist *list, const kt_choice *centre);

#endif
