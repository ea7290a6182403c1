/*
 * Checking finalists under compute-sanitizer, which sees faults that give the right result by luck.
 */
#ifndef KT_TUNER_BACKEND_SANITIZE_H
#define KT_TUNER_BACKEND_SANITIZE_H

#include "tuner/backend/sanitizer.h"

/* Set each point's result, using workers like `model`. The details of failures live in `arena`. */
ktune_status kt_sanitize(kt_result *results, const char *program, const kt_worker_client *model,
                         const kt_point *points, size_t count, kt_arena *arena, ktune_error *err);

#endif
