#include "runtime/ops/handle.h"

#include <stdio.h>

static const char *const reduction_names[] = {
    [KTUNE_SUM] = "sum",       [KTUNE_MIN] = "min",       [KTUNE_MAX] = "max",
    [KTUNE_ARGMIN] = "argmin", [KTUNE_ARGMAX] = "argmax",
};

/* Only the types that have a sum can be reduced at all. */
static const ktune_type sum_types[KTUNE_F64 + 1] = {
    [KTUNE_F16] = KTUNE_F32, [KTUNE_BF16] = KTUNE_F32, [KTUNE_F32] = KTUNE_F32,
    [KTUNE_F64] = KTUNE_F64, [KTUNE_U8] = KTUNE_U64,   [KTUNE_I32] = KTUNE_I64,
    [KTUNE_I64] = KTUNE_I64,
};

static ktune_status check_types(ktune_type result_type, ktune_type type, ktune_reduction reduction,
                                ktune_error *err)
{
    if (reduction < KTUNE_SUM || reduction > KTUNE_ARGMAX)
        return kt_fail(err, KTUNE_ERROR_INVALID, "reduce: %d is not a ktune_reduction",
                       (int)reduction);
    if (!sum_types[type])
        return kt_fail(err, KTUNE_ERROR_UNSUPPORTED,
                       "reduce: the input is %s, but must be f16, bf16, f32, f64, u8, i32 or i64",
                       kt_ops_type_name(type));
    const ktune_type right = reduction == KTUNE_SUM                             ? sum_types[type]
                             : reduction == KTUNE_MIN || reduction == KTUNE_MAX ? type
                                                                                : KTUNE_I64;
    if (result_type != right)
        return kt_fail(err, KTUNE_ERROR_UNSUPPORTED, "reduce: the %s of %s is %s, not %s",
                       reduction_names[reduction], kt_ops_type_name(type), kt_ops_type_name(right),
                       kt_ops_type_name(result_type));
    return KTUNE_OK;
}

ktune_status ktune_reduce(ktune_handle *handle, void *result, ktune_type result_type,
                          const void *input, ktune_type type, int64_t count,
                          ktune_reduction reduction, ktune_stream stream, ktune_error *err)
{
    const void *const args[] = {&result, &input};
    KT_TRY(kt_ops_check("reduce", handle, result_type, type, count, err));
    KT_TRY(check_types(result_type, type, reduction, err));
    ktune_plan **plan = &handle->reductions[type][reduction];
    if (!*plan) {
        char query[64];
        snprintf(query, sizeof query, "type=%s op=%s n=?", kt_ops_type_name(type),
                 reduction_names[reduction]);
        KT_TRY(kt_handle_open_plan(handle, plan, "reduce", query, "void *result, const void *input",
                                   err));
    }
    return ktune_plan_launch(*plan, &count, 1, args, KT_COUNT(args), stream, err);
}
