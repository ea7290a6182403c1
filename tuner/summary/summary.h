/* What a tuning run shows at its end. */
#ifndef KT_TUNER_SUMMARY_SUMMARY_H
#define KT_TUNER_SUMMARY_SUMMARY_H

#include <stdio.h>

#include "tuner/engine/session.h"

typedef enum kt_summary_part {
    KT_SUMMARY_TABLE,   /* the winners and range tables */
    KT_SUMMARY_DETAILS, /* failures, and where the time went */
    KT_SUMMARY_JSON,    /* both */
} kt_summary_part;

/* The session took `seconds`, and the table must fit in `columns`. */
ktune_status kt_summary_print(FILE *out, kt_summary_part part, const kt_session *session,
                              double seconds, int columns, ktune_error *err);

#endif
