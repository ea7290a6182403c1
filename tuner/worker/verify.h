/* Judging what a call has left in the buffers. */
#ifndef KT_TUNER_WORKER_VERIFY_H
#define KT_TUNER_WORKER_VERIFY_H

#include "tuner/worker/buffers.h"

typedef struct kt_check {
    unsigned copies;       /* how many were used */
    bool compares_outputs; /* false where they are about to become the expected ones */
    const kt_point *point; /* for the tolerances */
} kt_check;

/*
 * Wait for the GPU, and fail the reading unless the guard bands are whole, the inputs unchanged,
 * the state zero and the outputs as expected.
 */
ktune_status kt_check_buffers(kt_stage *stage, kt_check check, kt_reading *reading,
                              ktune_error *err);

#endif
