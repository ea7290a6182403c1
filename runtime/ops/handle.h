/* The ready-made operations. Each is a built-in space, launched through a plan of the handle's. */
#ifndef KT_RUNTIME_OPS_HANDLE_H
#define KT_RUNTIME_OPS_HANDLE_H

#include <ktune/ops.h>

#include "runtime/plan/plan.h"

/* Each plan is opened by its first call. They are indexed by the public enums. */
struct ktune_handle {
    ktune_plan *reductions[KTUNE_F64 + 1][KTUNE_ARGMAX + 1];
    ktune_plan *histograms[KTUNE_F64 + 1][2]; /* with 32-bit counts, and with 64-bit ones */
    kt_context context;
    unsigned flags;
    char db_path[]; /* empty if there is no database */
};

/* Open a lazy plan. `query` leaves out the revision, which is that of the built-in kernels. */
ktune_status kt_handle_open_plan(const ktune_handle *handle, ktune_plan **out, const char *space,
                                 const char *query, const char *signature, ktune_error *err);

/* What every operation requires of its arguments. `space` is for the error. */
ktune_status kt_ops_check(const char *space, const ktune_handle *handle, ktune_type output_type,
                          ktune_type input_type, int64_t count, ktune_error *err);

/* For a type that has passed that check. */
const char *kt_ops_type_name(ktune_type type);

#endif
