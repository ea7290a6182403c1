/*
 * The audit of a would-be winner. Lookups will use it for calls that were never tuned, so it must
 * also pass the space's cases, awkward sizes, and buffers that start at odd addresses.
 */
#ifndef KT_TUNER_ENGINE_AUDIT_H
#define KT_TUNER_ENGINE_AUDIT_H

#include "tuner/backend/gpu_backend.h"

/* The detail of a failed audit starts with this. */
#define KT_AUDIT_DETAIL "in the audit at "

/* `reading` gets the first failure. What the config is not legal for is skipped. */
ktune_status kt_audit(kt_backend *backend, const kt_point *point, const kt_point *baseline,
                      kt_measurement *measurement, ktune_error *err);

#endif
