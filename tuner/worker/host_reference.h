/* Right outputs that come from the host: from `expect` files, a `command`, or the caller. */
#ifndef KT_TUNER_WORKER_HOST_REFERENCE_H
#define KT_TUNER_WORKER_HOST_REFERENCE_H

#include "tuner/worker/buffers.h"

/* Set the `expected` of each output and scale, for the buffers' current inputs at the default
 * config. */
ktune_status kt_host_reference_run(kt_buffers *buffers, const kt_point *reference,
                                   const char *cache_folder, ktune_error *err);

#endif
