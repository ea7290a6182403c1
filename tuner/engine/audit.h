/*
 * The audit of a candidate winner. Lookups will use it for calls that were never tuned, so it must
 * also pass the space's cases, edge-case sizes, and misaligned buffers.
 */
#ifndef KT_TUNER_ENGINE_AUDIT_H
#define KT_TUNER_ENGINE_AUDIT_H

#include "tuner/worker/job.h"

/* What a space could demand of its callers. A zeroed one demands nothing. */
typedef struct kt_preconditions {
    int64_t multiples[KT_MAX_KEYS]; /* of each size */
    bool is_positive[KT_MAX_KEYS];
    size_t alignment; /* of the caller's buffers, in bytes */
} kt_preconditions;

typedef struct kt_audit {
    const kt_space *space;
    const kt_point *point;
    const kt_point *reference; /* the reference config, at the same problem */
    kt_job_runner runner;
    kt_preconditions assumed; /* calls that break these are not made */
    kt_arena *arena;          /* for the text of a failure */
} kt_audit;

/* `*out` is the first failure, and `*failed` its job. Illegal problems are skipped. */
ktune_status kt_audit_run(kt_result *out, kt_job *failed, const kt_audit *audit, ktune_error *err);

/* Only the point's own problem, with aligned buffers and without. */
ktune_status kt_audit_one_size(kt_result *out, const kt_audit *audit, ktune_error *err);

#endif
