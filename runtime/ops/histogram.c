#include "runtime/ops/handle.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { MAX_BINS = 1 << 27 };

static ktune_status check_types(ktune_type counts_type, ktune_type type, int64_t count,
                                ktune_error *err)
{
    if (type != KTUNE_U8 && type != KTUNE_U16 && type != KTUNE_I32 && type != KTUNE_F32 &&
        type != KTUNE_F64)
        return kt_fail(err, KTUNE_ERROR_UNSUPPORTED,
                       "histogram: the samples are %s, but must be u8, u16, i32, f32 or f64",
                       kt_ops_type_name(type));
    if (counts_type != KTUNE_U32 && counts_type != KTUNE_U64)
        return kt_fail(err, KTUNE_ERROR_UNSUPPORTED,
                       "histogram: the counts are %s, but must be u32 or u64",
                       kt_ops_type_name(counts_type));
    if (counts_type == KTUNE_U32 && count > UINT32_MAX)
        return kt_fail(err, KTUNE_ERROR_UNSUPPORTED,
                       "histogram: %" PRId64 " samples could wrap a u32 count; use u64", count);
    return KTUNE_OK;
}

static ktune_status check_bins(int64_t bins, double low, double high, ktune_error *err)
{
    if (bins < 1 || !(low < high))
        return kt_fail(err, KTUNE_ERROR_INVALID,
                       "histogram: %" PRId64 " bins from %g up to %g can hold nothing", bins, low,
                       high);
    if (bins > MAX_BINS)
        return kt_fail(err, KTUNE_ERROR_UNSUPPORTED,
                       "histogram: %" PRId64 " bins are over the limit of %d", bins, MAX_BINS);
    if (!isfinite((double)bins * (high - low)))
        return kt_fail(err, KTUNE_ERROR_INVALID,
                       "histogram: the range from %g up to %g is too wide for its edges to be "
                       "worked out",
                       low, high);
    return KTUNE_OK;
}

ktune_status ktune_histogram(ktune_handle *handle, void *counts, ktune_type counts_type,
                             int64_t bins, const void *samples, ktune_type type, int64_t count,
                             double low, double high, ktune_stream stream, ktune_error *err)
{
    const bool is_wide = counts_type == KTUNE_U64;
    const int64_t sizes[] = {bins, count};
    const void *const args[] = {&counts, &samples, &low, &high};
    KT_TRY(kt_ops_check("histogram", handle, counts_type, type, count, err));
    KT_TRY(check_types(counts_type, type, count, err));
    KT_TRY(check_bins(bins, low, high, err));
    ktune_plan **plan = &handle->histograms[type][is_wide];
    if (!*plan) {
        char query[64];
        snprintf(query, sizeof query, "type=%s count_bytes=%d bins=? n=?", kt_ops_type_name(type),
                 is_wide ? 8 : 4);
        KT_TRY(kt_handle_open_plan(handle, plan, "histogram", query,
                                   "void *counts, const void *samples, double low, double high",
                                   err));
    }
    return ktune_plan_launch(*plan, sizes, KT_COUNT(sizes), args, KT_COUNT(args), stream, err);
}
