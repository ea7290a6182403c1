/* Choosing a search's priors: the times of the nearest other problems, GPUs and revisions. */
#ifndef KT_TUNER_ENGINE_PRIORS_H
#define KT_TUNER_ENGINE_PRIORS_H

#include "tuner/engine/run.h"

/* Fill in the `priors` of the run's tasks, from the database and from the shipped winners. */
ktune_status kt_priors_recall(const kt_run *run, ktune_error *err);

/* Keep the prior if it is among the nearest. It is not copied. */
void kt_priors_offer(kt_near_priors *near, kt_prior prior, double distance);

/* Set a search's priors: the user's, and then the nearest of those and of the run's other tasks. */
ktune_status kt_priors_gather(kt_search_setup *setup, const kt_run *run, const kt_task *task,
                              kt_arena *arena, ktune_error *err);

#endif
