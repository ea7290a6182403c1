/* The histogram of a whole array, in even bins. */
#include "runtime/ops/handle.h"

#include <inttypes.h>

#define NAME "histogram"

static const kt_op_space space = {"histogram",
                                  {{"type", "count_bytes"}},
                                  "bins=? n=?",
                                  "void *counts, const void *samples, double low, double high",
                                  NULL};

static ktune_status check_types(ktune_type counts_type, ktune_type type, int64_t count,
                                ktune_error *err)
{
    if (type != KTUNE_U8 && type != KTUNE_U16 && type != KTUNE_I32 && type != KTUNE_F32 &&
        type != KTUNE_F64)
        return kt_fail(err, KTUNE_ERROR_UNSUPPORTED,
                       NAME ": the samples are %s, but must be u8, u16, i32, f32 or f64; "
                            "ktune_histogram_1d() takes more",
                       kt_ops_type_name(type));
    if (counts_type != KTUNE_U32 && counts_type != KTUNE_U64)
        return kt_fail(err, KTUNE_ERROR_UNSUPPORTED,
                       NAME ": the counts are %s, but must be u32 or u64",
                       kt_ops_type_name(counts_type));
    if (counts_type == KTUNE_U32 && count > UINT32_MAX)
        return kt_fail(err, KTUNE_ERROR_UNSUPPORTED,
                       NAME ": %" PRId64 " samples could wrap a u32 count; use u64", count);
    return KTUNE_OK;
}

ktune_status ktune_histogram(ktune_handle *handle, void *counts, ktune_type counts_type,
                             int64_t bins, const void *samples, ktune_type type, int64_t count,
                             double low, double high, ktune_stream stream, ktune_error *err)
{
    KT_TRY(kt_ops_check_handle(NAME, handle, err));
    KT_TRY(kt_ops_check_shape(NAME, 1, count, 1, err));
    KT_TRY(kt_ops_check_type(NAME, counts_type, err));
    KT_TRY(kt_ops_check_type(NAME, type, err));
    KT_TRY(check_types(counts_type, type, count, err));
    KT_TRY(kt_ops_check_bins(bins, low, high, err));
    const kt_op_call call = {&space,
                             {{kt_ops_type_name(type), counts_type == KTUNE_U64 ? "8" : "4"}},
                             {bins, count},
                             {&counts, &samples, &low, &high}};
    return kt_handle_launch(handle, &call, stream, err);
}
