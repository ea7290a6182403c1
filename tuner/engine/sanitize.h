/* The leaders under compute-sanitizer, which sees the faults that give the right result by luck. */
#ifndef KT_TUNER_ENGINE_SANITIZE_H
#define KT_TUNER_ENGINE_SANITIZE_H

#include "tuner/backend/gpu_backend.h"

/* Set each point's verdict. The details of failures live in `arena`. */
ktune_status kt_sanitize(kt_result *verdicts, kt_backend *backend, const kt_point *points,
                         size_t count, kt_arena *arena, ktune_error *err);

#endif
