/* From a space's `fill` to a job for the kernel that fills. */
#ifndef KT_TUNER_WORKER_FILL_H
#define KT_TUNER_WORKER_FILL_H

#include "base/space/recipe.h"
#include "tuner/worker/support_jobs.h"

/* For any kind of fill but a kernel. The same arg gets the same random data in every run. */
ktune_status kt_fill_job_make(kt_fill_job *out, const kt_fill *fill, const kt_operand *operand,
                              const kt_point *point, kt_arena *arena, ktune_error *err);

/* What no kernel should leave in an output: NaN, or for an integer an unlikely number. */
kt_fill_job kt_fill_job_poison(kt_type type);

#endif
