/* Judging what a call has left in the buffers. */
#ifndef KT_TUNER_WORKER_VERIFY_H
#define KT_TUNER_WORKER_VERIFY_H

#include "tuner/worker/buffers.h"

typedef struct kt_verification {
    unsigned copies;       /* how many were used */
    bool compares_outputs; /* false where they are about to become the expected ones */
    const kt_point *point; /* for the tolerances */
    bool needs_numbers;    /* an output whose expected values are all NaN is the space's error */
} kt_verification;

/*
 * Wait for the GPU, and fail the measurement unless the guard bands are intact, the inputs
 * unchanged, the state zero and the outputs as expected.
 */
ktune_status kt_verify_buffers(kt_buffers *buffers, kt_verification check,
                               kt_measurement *measurement, ktune_error *err);

#endif
