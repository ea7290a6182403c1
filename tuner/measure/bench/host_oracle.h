/* Right outputs that come from the host: from `expect` files, or from a `command`. */
#ifndef KT_TUNER_MEASURE_BENCH_HOST_ORACLE_H
#define KT_TUNER_MEASURE_BENCH_HOST_ORACLE_H

#include "tuner/measure/bench/stage.h"

/* Set the `expected` of each output and scale, for the stage's scene at the default config. */
ktune_status kt_host_oracle_ask(kt_stage *stage, const kt_point *baseline, ktune_error *err);

#endif
