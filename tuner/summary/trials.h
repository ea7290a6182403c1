/* Every trial that a session made or reused, with those at a range's samples. */
#ifndef KT_TUNER_SUMMARY_TRIALS_H
#define KT_TUNER_SUMMARY_TRIALS_H

#include <stdio.h>

#include "tuner/engine/session.h"

ktune_status kt_trials_print_json(FILE *out, const kt_session *session, ktune_error *err);
ktune_status kt_trials_print_csv(FILE *out, const kt_session *session, ktune_error *err);

#endif
