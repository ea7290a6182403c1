/* Checks that only finalists get. The buffers must be set for the runnable. */
#ifndef KT_TUNER_WORKER_PROBES_H
#define KT_TUNER_WORKER_PROBES_H

#include "tuner/worker/buffers.h"

/* Call it again and again on the same data, until the outputs' bits differ or time is up. */
ktune_status kt_probe_bits(bool *do_vary, kt_buffers *buffers, const kt_runnable *runnable,
                           double limit_s, ktune_error *err);

/* Call it once on allocations without guard bands, which would hide a stray read from memcheck. */
ktune_status kt_probe_bare(kt_buffers *buffers, const kt_runnable *runnable, ktune_error *err);

/*
 * Under programmatic dependent launch, a kernel that reads its input before the grid dependency
 * wait races with the kernel before it. So for each input, call it straight after a slow kernel
 * that writes that input. A failure goes to `measurement`.
 */
ktune_status kt_probe_late_inputs(kt_buffers *buffers, const kt_runnable *runnable,
                                  const kt_point *point, kt_measurement *measurement,
                                  ktune_error *err);

#endif
