/* What a tuning run says of the configs that failed. */
#ifndef KT_TUNER_SUMMARY_FAILURES_H
#define KT_TUNER_SUMMARY_FAILURES_H

#include <jansson.h>
#include <stdio.h>

#include "tuner/engine/session.h"

/* An example of each outcome, and the faster configs that were rejected. */
void kt_failures_print(FILE *out, const kt_session *session, kt_arena *arena);

/* For each outcome, its count and its example. */
json_t *kt_failures_to_json(const kt_session *session, kt_arena *arena);

/* The rejected config that would have beaten the task's winner, or null. */
json_t *kt_rejected_to_json(const kt_session *session, const kt_task *task, kt_arena *arena);

kt_point kt_trial_point(const kt_session *session, const kt_task *task, size_t trial);

#endif
