/* What the operations require of their arguments. */
#include "runtime/ops/handle.h"

#include <inttypes.h>
#include <math.h>

#include "base/expr/type.h"

#define MOST_ELEMENTS ((int64_t)1 << 56) /* so that no count of bytes overflows */

_Static_assert(KTUNE_U8 - KTUNE_I8 == KT_U8 && KTUNE_F64 - KTUNE_I8 == KT_F64,
               "the two lists of types are in one order");

ktune_status kt_ops_check_handle(const char *name, const ktune_handle *handle, ktune_error *err)
{
    return handle ? KTUNE_OK : kt_fail(err, KTUNE_ERROR_INVALID, "%s: the handle is NULL", name);
}

ktune_status kt_ops_check_type(const char *name, ktune_type type, ktune_error *err)
{
    if (type < KTUNE_I8 || type > KTUNE_F64)
        return kt_fail(err, KTUNE_ERROR_INVALID, "%s: %d is not a ktune_type", name, (int)type);
    return KTUNE_OK;
}

ktune_status kt_ops_check_shape(const char *name, int64_t outer, int64_t length, int64_t inner,
                                ktune_error *err)
{
    const int64_t sizes[] = {outer, length, inner};
    int64_t product = 1; /* of those that are not 0, since an empty axis may still have results */
    for (size_t i = 0; i < KT_COUNT(sizes); i++) {
        if (sizes[i] < 0)
            return kt_fail(err, KTUNE_ERROR_INVALID, "%s: a count is negative: %" PRId64, name,
                           sizes[i]);
        if (sizes[i] > 0 &&
            (__builtin_mul_overflow(product, sizes[i], &product) || product > MOST_ELEMENTS))
            return kt_fail(err, KTUNE_ERROR_INVALID, "%s: no array has over 2^56 elements", name);
    }
    return KTUNE_OK;
}

ktune_status kt_ops_check_rows(const char *name, int64_t rows, int64_t length, int64_t pitch,
                               ktune_error *err)
{
    KT_TRY(kt_ops_check_shape(name, rows, length, 1, err));
    if (pitch < length)
        return kt_fail(err, KTUNE_ERROR_INVALID,
                       "%s: the pitch, %" PRId64 ", is less than the length, %" PRId64, name, pitch,
                       length);
    return kt_ops_check_shape(name, rows, pitch, 1, err);
}

ktune_status kt_ops_check_bins(int64_t bins, double low, double high, ktune_error *err)
{
    if (bins < 1 || !(low < high))
        return kt_fail(err, KTUNE_ERROR_INVALID,
                       "histogram: %" PRId64 " bins from %g up to %g can hold nothing", bins, low,
                       high);
    if (bins > KT_MAX_BINS)
        return kt_fail(err, KTUNE_ERROR_UNSUPPORTED,
                       "histogram: %" PRId64 " bins are over the limit of %d", bins, KT_MAX_BINS);
    if (!isfinite((double)bins * (high - low)))
        return kt_fail(err, KTUNE_ERROR_INVALID,
                       "histogram: the range from %g up to %g is too wide for its edges to be "
                       "worked out",
                       low, high);
    return KTUNE_OK;
}

const char *kt_ops_type_name(ktune_type type)
{
    return kt_type_name((kt_type)(type - KTUNE_I8));
}
