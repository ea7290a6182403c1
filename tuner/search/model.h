/* The model strategy: Bayesian optimisation, by a Gaussian process and expected improvement. */
#ifndef KT_TUNER_SEARCH_MODEL_H
#define KT_TUNER_SEARCH_MODEL_H

#include "tuner/search/search.h"

typedef struct kt_model kt_model;

/* The arguments must outlive the model. Close `*out` even if this fails. */
ktune_status kt_model_open(kt_model **out, const kt_search_setup *setup, const kt_trials *trials,
                           kt_random *random, kt_arena *arena, ktune_error *err);
void kt_model_close(kt_model *model);

/* Call this whenever one of `trials` is added or gets its time. A pending trial has the time 0. */
ktune_status kt_model_record(kt_model *model, size_t trial, ktune_error *err);

/* Pick an untried config. `*found` is false if a random one would do as well. */
ktune_status kt_model_pick(kt_model *model, kt_choice *out, bool *found, ktune_error *err);

bool kt_model_has_converged(const kt_model *model);

#endif
