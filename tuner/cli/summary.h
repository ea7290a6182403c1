/* What a tuning run shows at its end. */
#ifndef KT_TUNER_CLI_SUMMARY_H
#define KT_TUNER_CLI_SUMMARY_H

#include "tuner/engine/session.h"

/* The winners go to stdout. Failures, and where the `seconds` went, go to stderr and into JSON. */
ktune_status kt_summary_print(const kt_session *session, double seconds, bool as_json,
                              kt_arena *arena, ktune_error *err);

#endif
