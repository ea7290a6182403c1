/* The model strategy: try next what a Gaussian process expects to improve most on the best. */
#ifndef KT_TUNER_SEARCH_MODEL_H
#define KT_TUNER_SEARCH_MODEL_H

#include "tuner/search/history.h"
#include "tuner/search/search.h"

typedef struct kt_model kt_model;

/* It learns by watching `history`. All that it is given must outlive it. */
ktune_status kt_model_open(kt_model **out, const kt_search_setup *setup, const kt_history *history,
                           kt_random *random, ktune_error *err);
void kt_model_close(kt_model *model);

/* Pick a config that is not taken. `*found` is false where a random one would do as well. */
ktune_status kt_model_pick(kt_model *model, kt_choice *out, bool *found, ktune_error *err);

bool kt_model_is_settled(const kt_model *model);

#endif
