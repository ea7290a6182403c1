/*
 * The audit of a candidate winner. Lookups will use it for calls that were never tuned, so it must
 * also pass the space's cases, edge-case sizes, and misaligned buffers.
 */
#ifndef KT_TUNER_ENGINE_AUDIT_H
#define KT_TUNER_ENGINE_AUDIT_H

#include "tuner/backend/backend.h"

/* `*out` is the first failure, with its text in `arena`. Illegal problems are skipped. */
ktune_status kt_audit(kt_result *out, kt_backend *backend, const kt_point *point,
                      const kt_point *baseline, kt_arena *arena, ktune_error *err);

#endif
