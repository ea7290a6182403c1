/* The reductions: of a whole array, of rows, of columns and of segments. */
#include "runtime/ops/handle.h"

#include <inttypes.h>

#define NAME "reduce"

enum { TYPE, OP, RESULT, OFFSET_TYPE }; /* the words */

#define DOT ((ktune_reduction)(KTUNE_LOGSUMEXP + 1)) /* which has a function of its own */

static const struct {
    const char *name;    /* in the spaces */
    const char *similar; /* the operator with shipped winners that costs most like it */
    enum { SUMMED, ELEMENT, INDEX } result;
    bool needs_floats;
} operators[] = {
    [KTUNE_SUM] = {"sum", "sum", SUMMED, false},
    [KTUNE_MIN] = {"min", "sum", ELEMENT, false},
    [KTUNE_MAX] = {"max", "sum", ELEMENT, false},
    [KTUNE_ARGMIN] = {"argmin", "argmax", INDEX, false},
    [KTUNE_ARGMAX] = {"argmax", "argmax", INDEX, false},
    [KTUNE_MIN_MAX] = {"min_max", "sum", ELEMENT, false},
    [KTUNE_MEAN_VARIANCE] = {"variance", "variance", SUMMED, true},
    [KTUNE_MEAN_SAMPLE_VARIANCE] = {"sample_variance", "variance", SUMMED, true},
    [KTUNE_NORM] = {"norm", "sum", SUMMED, true},
    [KTUNE_LOGSUMEXP] = {"logsumexp", "variance", SUMMED, true},
    [DOT] = {"dot", "sum", SUMMED, false},
};

/* Only the types that have a sum can be reduced at all. */
static const ktune_type sum_types[KTUNE_F64 + 1] = {
    [KTUNE_F16] = KTUNE_F32, [KTUNE_BF16] = KTUNE_F32, [KTUNE_F32] = KTUNE_F32,
    [KTUNE_F64] = KTUNE_F64, [KTUNE_U8] = KTUNE_U64,   [KTUNE_I32] = KTUNE_I64,
    [KTUNE_I64] = KTUNE_I64,
};

/* The spaces. */

static kt_op_words find_similar(kt_op_words words)
{
    const char *type = words.items[TYPE];
    const bool is_narrow = kt_streq(type, "bf16") || kt_streq(type, "f16") || kt_streq(type, "u8");
    kt_op_words similar = {{is_narrow ? "bf16" : "f32", "sum", "auto", "i32"}};
    for (size_t i = KTUNE_SUM; i < KT_COUNT(operators); i++)
        if (kt_streq(words.items[OP], operators[i].name))
            similar.items[OP] = operators[i].similar;
    return similar;
}

#define SIGNATURE "void *results, const void *x, const void *y"

static const kt_op_space whole_space = {
    "reduce", {{"type", "op"}}, "n=?", "void *result, const void *input", NULL};
static const kt_op_space rows_space = {
    "reduce_rows", {{"type", "op", "result"}}, "rows=? length=? gap=?", SIGNATURE, find_similar};
static const kt_op_space columns_space = {"reduce_columns",
                                          {{"type", "op", "result"}},
                                          "outer=? length=? inner=?",
                                          SIGNATURE,
                                          find_similar};
static const kt_op_space segments_space = {"reduce_segments",
                                           {{"type", "op", "result", "offset_type"}},
                                           "segments=? n=?",
                                           "void *results, const void *x, const void *offsets",
                                           find_similar};

/* What is computed. */

static ktune_status check_built_in(ktune_reduction reduction, ktune_type result_type,
                                   ktune_type type, ktune_error *err)
{
    const char *name = operators[reduction].name;
    const ktune_type right = operators[reduction].result == SUMMED    ? sum_types[type]
                             : operators[reduction].result == ELEMENT ? type
                                                                      : KTUNE_I64;
    if (operators[reduction].needs_floats && type < KTUNE_F16)
        return kt_fail(err, KTUNE_ERROR_UNSUPPORTED,
                       NAME ": the %s needs floating-point input, not %s", name,
                       kt_ops_type_name(type));
    if (result_type != right)
        return kt_fail(err, KTUNE_ERROR_UNSUPPORTED, NAME ": the %s of %s is %s, not %s", name,
                       kt_ops_type_name(type), kt_ops_type_name(right),
                       kt_ops_type_name(result_type));
    return KTUNE_OK;
}

static ktune_status check_custom(ktune_type result_type, ktune_error *err)
{
    if (kt_type_size((kt_type)(result_type - KTUNE_I8)) >= 4)
        return KTUNE_OK;
    return kt_fail(err, KTUNE_ERROR_UNSUPPORTED,
                   NAME ": a custom reduction gives f32, f64, i32, i64, u32 or u64, not %s",
                   kt_ops_type_name(result_type));
}

/* `most` is the last built-in reduction that the function takes. */
static ktune_status find_words(kt_op_words *out, const ktune_handle *handle, ktune_type result_type,
                               ktune_type type, ktune_reduction reduction, ktune_reduction most,
                               ktune_error *err)
{
    KT_TRY(kt_ops_check_handle(NAME, handle, err));
    KT_TRY(kt_ops_check_type(NAME, result_type, err));
    KT_TRY(kt_ops_check_type(NAME, type, err));
    const size_t custom = (size_t)reduction - KTUNE_FIRST_CUSTOM;
    const bool is_custom = custom < handle->operators.count;
    if (!is_custom && (reduction < KTUNE_SUM || reduction > most))
        return kt_fail(err, KTUNE_ERROR_INVALID, NAME ": %d is not a ktune_reduction%s",
                       (int)reduction, reduction >= KTUNE_FIRST_CUSTOM ? " of this handle" : "");
    if (!sum_types[type])
        return kt_fail(err, KTUNE_ERROR_UNSUPPORTED,
                       NAME ": the input is %s, but must be f16, bf16, f32, f64, u8, i32 or i64",
                       kt_ops_type_name(type));
    *out = (kt_op_words){{kt_ops_type_name(type),
                          is_custom ? handle->operators.items[custom] : operators[reduction].name,
                          is_custom ? kt_ops_type_name(result_type) : "auto"}};
    return is_custom ? check_custom(result_type, err)
                     : check_built_in(reduction, result_type, type, err);
}

/* The layouts. */

static ktune_status reduce_axis(ktune_handle *handle, kt_op_words words, void *results,
                                const void *x, const void *y, const int64_t shape[3],
                                ktune_stream stream, ktune_error *err)
{
    KT_TRY(kt_ops_check_shape(NAME, shape[0], shape[1], shape[2], err));
    const kt_op_call rows = {&rows_space, words, {shape[0], shape[1], 0}, {&results, &x, &y}};
    const kt_op_call columns = {
        &columns_space, words, {shape[0], shape[1], shape[2]}, {&results, &x, &y}};
    if (shape[2] == 1 || handle->is_preloading) /* which covers the smaller shapes too */
        KT_TRY(kt_handle_launch(handle, &rows, stream, err));
    return shape[2] == 1 ? KTUNE_OK : kt_handle_launch(handle, &columns, stream, err);
}

ktune_status ktune_reduce(ktune_handle *handle, void *result, ktune_type result_type,
                          const void *input, ktune_type type, int64_t count,
                          ktune_reduction reduction, ktune_stream stream, ktune_error *err)
{
    kt_op_call call = {&whole_space, .sizes = {count}, {&result, &input}};
    KT_TRY(find_words(&call.words, handle, result_type, type, reduction, KTUNE_LOGSUMEXP, err));
    if (reduction > KTUNE_ARGMAX)
        return reduce_axis(handle, call.words, result, input, NULL, (int64_t[]){1, count, 1},
                           stream, err);
    KT_TRY(kt_ops_check_shape(NAME, 1, count, 1, err));
    call.words.items[RESULT] = NULL;
    return kt_handle_launch(handle, &call, stream, err);
}

ktune_status ktune_reduce_axis(ktune_handle *handle, void *results, ktune_type result_type,
                               const void *input, ktune_type type, int64_t outer, int64_t length,
                               int64_t inner, ktune_reduction reduction, ktune_stream stream,
                               ktune_error *err)
{
    kt_op_words words;
    const bool is_whole = outer == 1 && inner == 1;
    KT_TRY(find_words(&words, handle, result_type, type, reduction, KTUNE_LOGSUMEXP, err));
    if (is_whole || handle->is_preloading)
        KT_TRY(ktune_reduce(handle, results, result_type, input, type, length, reduction, stream,
                            err));
    return is_whole ? KTUNE_OK
                    : reduce_axis(handle, words, results, input, NULL,
                                  (int64_t[]){outer, length, inner}, stream, err);
}

ktune_status ktune_dot(ktune_handle *handle, void *results, ktune_type result_type, const void *x,
                       const void *y, ktune_type type, int64_t outer, int64_t length, int64_t inner,
                       ktune_stream stream, ktune_error *err)
{
    kt_op_words words;
    KT_TRY(find_words(&words, handle, result_type, type, DOT, DOT, err));
    return reduce_axis(handle, words, results, x, y, (int64_t[]){outer, length, inner}, stream,
                       err);
}

ktune_status ktune_reduce_rows(ktune_handle *handle, void *results, ktune_type result_type,
                               const void *input, ktune_type type, int64_t rows, int64_t length,
                               int64_t pitch, ktune_reduction reduction, ktune_stream stream,
                               ktune_error *err)
{
    KT_TRY(kt_ops_check_rows(NAME, rows, length, pitch, err));
    kt_op_call call = {&rows_space,
                       .sizes = {rows, length, rows > 1 ? pitch - length : 0},
                       {&results, &input, &(const void *){NULL}}};
    KT_TRY(find_words(&call.words, handle, result_type, type, reduction, KTUNE_LOGSUMEXP, err));
    return kt_handle_launch(handle, &call, stream, err);
}

static ktune_status check_offset_type(ktune_type offset_type, int64_t count, ktune_error *err)
{
    KT_TRY(kt_ops_check_type(NAME, offset_type, err));
    if (offset_type != KTUNE_I32 && offset_type != KTUNE_I64)
        return kt_fail(err, KTUNE_ERROR_UNSUPPORTED,
                       NAME ": the offsets are %s, but must be i32 or i64",
                       kt_ops_type_name(offset_type));
    if (offset_type == KTUNE_I32 && count > INT32_MAX)
        return kt_fail(err, KTUNE_ERROR_UNSUPPORTED,
                       NAME ": i32 offsets cannot reach %" PRId64 " elements; use i64", count);
    return KTUNE_OK;
}

ktune_status ktune_reduce_segments(ktune_handle *handle, void *results, ktune_type result_type,
                                   const void *input, ktune_type type, int64_t count,
                                   const void *offsets, ktune_type offset_type, int64_t segments,
                                   ktune_reduction reduction, ktune_stream stream, ktune_error *err)
{
    kt_op_call call = {&segments_space, .sizes = {segments, count}, {&results, &input, &offsets}};
    KT_TRY(find_words(&call.words, handle, result_type, type, reduction, KTUNE_LOGSUMEXP, err));
    KT_TRY(kt_ops_check_shape(NAME, 1, count, 1, err));
    KT_TRY(kt_ops_check_shape(NAME, segments, 1, 1, err));
    KT_TRY(check_offset_type(offset_type, count, err));
    call.words.items[OFFSET_TYPE] = kt_ops_type_name(offset_type);
    return kt_handle_launch(handle, &call, stream, err);
}
