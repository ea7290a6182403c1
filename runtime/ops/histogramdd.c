/* The histograms by NumPy's rules: of rows, in one or two dimensions, with any bins and weights. */
#include "runtime/ops/handle.h"

#include <inttypes.h>
#include <math.h>

#define NAME "histogram"
#define LEAST_WIDTH 0x1p-48 /* of a bin, relative to its edges, for scaling to find the nearest */

enum { TYPE, BINNING, DIMENSIONS, WEIGHT_TYPE }; /* the words */

typedef struct request {
    void *counts;
    size_t dimensions;
    ktune_bins bins[2];
    bool are_indices;
    const void *samples[2];
    ktune_type type;
    const void *weights;
    ktune_type weight_type;
    int64_t rows, length, pitch;
} request;

static kt_op_words find_similar(kt_op_words words)
{
    const bool are_indices = kt_streq(words.items[BINNING], "index");
    const bool has_weights = !kt_streq(words.items[WEIGHT_TYPE], "none");
    words.items[TYPE] = are_indices ? "i32" : "f32";
    words.items[WEIGHT_TYPE] = has_weights ? "f32" : "none";
    return words;
}

static const kt_op_space space = {
    "histogramdd",
    {{"type", "binning", "dimensions", "weight_type"}},
    "bins=? y_bins=? rows=? length=? gap=?",
    "void *results, const void *x, const void *y, const void *weights, "
    "double x_low, double x_high, const double *x_edges, int x_is_closed, "
    "double y_low, double y_high, const double *y_edges, int y_is_closed",
    find_similar};

static ktune_status check_types(const request *r, ktune_error *err)
{
    const ktune_type type = r->type;
    KT_TRY(kt_ops_check_type(NAME, type, err));
    const bool is_integer =
        type == KTUNE_U8 || type == KTUNE_U16 || type == KTUNE_I32 || type == KTUNE_I64;
    if (!is_integer && (type < KTUNE_F16 || r->are_indices))
        return kt_fail(err, KTUNE_ERROR_UNSUPPORTED, NAME ": the %s are %s, but must be %s",
                       r->are_indices ? "indices" : "samples", kt_ops_type_name(type),
                       r->are_indices ? "u8, u16, i32 or i64"
                                      : "u8, u16, i32, i64, f16, bf16, f32 or f64");
    if (!r->weights || r->weight_type == KTUNE_F32 || r->weight_type == KTUNE_F64)
        return KTUNE_OK;
    KT_TRY(kt_ops_check_type(NAME, r->weight_type, err));
    return kt_fail(err, KTUNE_ERROR_UNSUPPORTED,
                   NAME ": the weights are %s, but must be f32 or f64",
                   kt_ops_type_name(r->weight_type));
}

static ktune_status check_axis(const ktune_bins *bins, ktune_error *err)
{
    if (bins->edges)
        return kt_ops_check_bins(bins->count, 0, 1, err);
    KT_TRY(kt_ops_check_bins(bins->count, bins->low, bins->high, err));
    const double width = (bins->high - bins->low) / (double)bins->count;
    if (width < LEAST_WIDTH * fmax(fabs(bins->low), fabs(bins->high)) || !isfinite(1 / width))
        return kt_fail(err, KTUNE_ERROR_INVALID,
                       NAME ": %" PRId64 " bins from %.17g to %.17g are too narrow to tell apart",
                       bins->count, bins->low, bins->high);
    return KTUNE_OK;
}

static ktune_status check(const ktune_handle *handle, const request *r, ktune_error *err)
{
    KT_TRY(kt_ops_check_handle(NAME, handle, err));
    KT_TRY(kt_ops_check_rows(NAME, r->rows, r->length, r->pitch, err));
    if (r->rows > INT32_MAX) /* a grid's width */
        return kt_fail(err, KTUNE_ERROR_UNSUPPORTED, NAME ": there must be fewer than 2^31 rows");
    KT_TRY(check_types(r, err));
    for (size_t i = 0; i < r->dimensions; i++)
        KT_TRY(check_axis(&r->bins[i], err));
    if (r->dimensions == 2 && !r->bins[0].edges != !r->bins[1].edges)
        return kt_fail(err, KTUNE_ERROR_UNSUPPORTED, NAME ": only one of the two axes has edges");
    KT_TRY(kt_ops_check_bins(r->bins[0].count * r->bins[1].count, 0, 1, err));
    return kt_ops_check_shape(NAME, r->rows, r->bins[0].count, r->bins[1].count, err);
}

/* ktune_histogram() counts bytes by their value, which is faster. Whole edges round alike there. */
static bool is_plain_histogram_of_bytes(const request *r)
{
    const ktune_bins *bins = r->bins;
    const double width = (bins->high - bins->low) / (double)bins->count;
    return r->type == KTUNE_U8 && r->dimensions == 1 && !r->weights && !bins->edges &&
           width == floor(width) && bins->low == floor(bins->low) &&
           (!bins->is_closed || bins->high > UINT8_MAX);
}

static ktune_status count(ktune_handle *handle, const request *r, ktune_stream stream,
                          ktune_error *err)
{
    const ktune_bins *x = &r->bins[0];
    const ktune_bins *y = &r->bins[1];
    const int is_closed[] = {x->is_closed, y->is_closed};
    KT_TRY(check(handle, r, err));
    if (is_plain_histogram_of_bytes(r) && (r->rows == 1 || handle->is_preloading)) {
        KT_TRY(ktune_histogram(handle, r->counts, KTUNE_U64, x->count, r->samples[0], r->type,
                               r->length, x->low, x->high, stream, err));
        if (r->rows == 1)
            return KTUNE_OK;
    }
    const kt_op_call call = {
        &space,
        {{kt_ops_type_name(r->type),
          r->are_indices ? "index"
          : x->edges     ? "edges"
                         : "even",
          r->dimensions == 1 ? "1" : "2", r->weights ? kt_ops_type_name(r->weight_type) : "none"}},
        {x->count, y->count, r->rows, r->length, r->rows > 1 ? r->pitch - r->length : 0},
        {&r->counts, &r->samples[0], &r->samples[1], &r->weights, &x->low, &x->high, &x->edges,
         &is_closed[0], &y->low, &y->high, &y->edges, &is_closed[1]}};
    return kt_handle_launch(handle, &call, stream, err);
}

static ktune_status fail_without_bins(ktune_error *err)
{
    return kt_fail(err, KTUNE_ERROR_INVALID, NAME ": the bins are NULL");
}

ktune_status ktune_histogram_1d(ktune_handle *handle, void *counts, const ktune_bins *bins,
                                const void *samples, ktune_type type, const void *weights,
                                ktune_type weight_type, int64_t rows, int64_t length, int64_t pitch,
                                ktune_stream stream, ktune_error *err)
{
    if (!bins)
        return fail_without_bins(err);
    const request r = {counts, 1,       {*bins, {.count = 1}}, false, {samples},
                       type,   weights, weight_type,           rows,  length,
                       pitch};
    return count(handle, &r, stream, err);
}

ktune_status ktune_histogram_2d(ktune_handle *handle, void *counts, const ktune_bins bins[2],
                                const void *x, const void *y, ktune_type type, const void *weights,
                                ktune_type weight_type, int64_t rows, int64_t length, int64_t pitch,
                                ktune_stream stream, ktune_error *err)
{
    if (!bins)
        return fail_without_bins(err);
    const request r = {counts, 2,       {bins[0], bins[1]}, false, {x, y},
                       type,   weights, weight_type,        rows,  length,
                       pitch};
    return count(handle, &r, stream, err);
}

ktune_status ktune_bincount(ktune_handle *handle, void *counts, int64_t bins, const void *indices,
                            ktune_type type, const void *weights, ktune_type weight_type,
                            int64_t rows, int64_t length, int64_t pitch, ktune_stream stream,
                            ktune_error *err)
{
    const request r = {counts,  1,           {{bins, .high = (double)bins}, {.count = 1}},
                       true,    {indices},   type,
                       weights, weight_type, rows,
                       length,  pitch};
    return count(handle, &r, stream, err);
}
