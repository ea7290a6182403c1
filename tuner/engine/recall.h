/* What earlier runs found for the same problems on the same GPU, and how much of it still holds. */
#ifndef KT_TUNER_ENGINE_RECALL_H
#define KT_TUNER_ENGINE_RECALL_H

#include "tuner/engine/run.h"

/* Fill in the trials, winner, former winner and retries of each of the run's tasks. */
ktune_status kt_recall(const kt_run *run, ktune_error *err);

/* Add those trials of a series that still hold. */
ktune_status kt_recall_trials(kt_trials *trials, const kt_run *run, const kt_series *series,
                              ktune_error *err);

/* Whether the stored winner came from a complete search of this domain, under today's checks. */
bool kt_task_was_settled(const kt_task *task, const kt_run *run);

/* The same, but under other checks: the reference or the tolerances have changed since. */
bool kt_task_has_new_checks(const kt_task *task, const kt_run *run);

/* A stored config as choices. False if it is not one of this space's. */
bool kt_config_parse(kt_choice *out, const kt_space *space, const char *config);

#endif
