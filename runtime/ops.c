/* The ready-made operations. Each is a built-in space, launched through a plan of the handle's. */
#include <ktune/ops.h>

#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/type.h"
#include "runtime/plan/plan.h"

_Static_assert(KTUNE_U8 - KTUNE_I8 == KT_U8 && KTUNE_F64 - KTUNE_I8 == KT_F64,
               "the two lists of types are in one order");

typedef enum operation { SUM_F32, SUM_F64, HISTOGRAM_U8, OPERATION_COUNT } operation;

/* Each signature has the output, then the input. */
static const struct {
    const char *space;
    const char *query;
    const char *signature;
} operations[OPERATION_COUNT] = {
    [SUM_F32] = {"reduce", "type=f32 op=sum n=?", "f32 *result, const f32 *input"},
    [SUM_F64] = {"reduce", "type=f64 op=sum n=?", "f64 *result, const f64 *input"},
    [HISTOGRAM_U8] = {"histogram", "type=u8 bins=256 n=?", "u64 *counts, const u8 *samples"},
};

struct ktune_handle {
    ktune_plan *plans[OPERATION_COUNT]; /* each is opened by its first call */
    kt_context context;
    const char *db_path; /* may be NULL */
    kt_arena arena;
};

static ktune_status start(ktune_handle *handle, const ktune_db *db, ktune_error *err)
{
    if (db)
        KT_TRY(KT_GOT(handle->db_path = kt_arena_strdup(&handle->arena, kt_path_of_db(db)), err));
    return kt_context_adopt(&handle->context, err);
}

ktune_status ktune_handle_open(ktune_handle **out, const ktune_db *db, ktune_error *err)
{
    if (!out)
        return kt_fail(err, KTUNE_ERROR_INVALID,
                       "ktune_handle_open() needs somewhere to put the handle");
    KT_TRY(KT_GOT(*out = calloc(1, sizeof **out), err));
    const ktune_status status = start(*out, db, err);
    if (status != KTUNE_OK) {
        ktune_handle_close(*out);
        *out = NULL;
    }
    return status;
}

void ktune_handle_close(ktune_handle *handle)
{
    if (!handle)
        return;
    for (size_t i = 0; i < OPERATION_COUNT; i++)
        ktune_plan_close(handle->plans[i]);
    kt_arena_free(&handle->arena);
    free(handle);
}

static ktune_status open_table(ktune_table **out, ktune_handle *handle, operation op,
                               ktune_error *err)
{
    const char *space = operations[op].space;
    uint64_t revision;
    KT_TRY(kt_shipped_revision(&revision, space, err));
    const char *query = kt_arena_printf(&handle->arena, "%s ktune.revision=%s",
                                        operations[op].query, kt_hash_format(revision).digits);
    KT_TRY(KT_GOT(query, err));
    if (handle->db_path &&
        kt_table_open(out, handle->db_path, space, NULL, query, NULL) == KTUNE_OK)
        return KTUNE_OK;
    return kt_table_open(out, NULL, space, NULL, query, err);
}

static ktune_status open_plan(ktune_handle *handle, operation op, ktune_error *err)
{
    kt_visit visit;
    ktune_table *table = NULL;
    KT_TRY(kt_visit_begin(&visit, &handle->context, err));
    ktune_status status = open_table(&table, handle, op, err);
    if (status == KTUNE_OK)
        status = kt_plan_open_lazily(&handle->plans[op], table, operations[op].signature, err);
    ktune_table_close(table);
    kt_visit_end(&visit);
    return status;
}

static ktune_status run(ktune_handle *handle, operation op, void *output, const void *input,
                        int64_t count, ktune_stream stream, ktune_error *err)
{
    const void *const args[] = {&output, &input};
    if (!handle)
        return kt_fail(err, KTUNE_ERROR_INVALID, "%s: the handle is NULL", operations[op].space);
    if (count < 0)
        return kt_fail(err, KTUNE_ERROR_INVALID, "%s: the count is negative: %" PRId64,
                       operations[op].space, count);
    if (!handle->plans[op])
        KT_TRY(open_plan(handle, op, err));
    return ktune_plan_launch(handle->plans[op], &count, 1, args, KT_COUNT(args), stream, err);
}

static const char *type_name(ktune_type type)
{
    return kt_type_name((kt_type)(type - KTUNE_I8));
}

static ktune_status check_type(ktune_type type, const char *space, ktune_error *err)
{
    if (type < KTUNE_I8 || type > KTUNE_F64)
        return kt_fail(err, KTUNE_ERROR_INVALID, "%s: %d is not a ktune_type", space, (int)type);
    return KTUNE_OK;
}

static ktune_status refuse_reduction(ktune_type result_type, ktune_type type,
                                     ktune_reduction reduction, ktune_error *err)
{
    static const char *const names[] = {"sum", "min", "max", "argmin", "argmax"};
    KT_TRY(check_type(result_type, "reduce", err));
    KT_TRY(check_type(type, "reduce", err));
    if (reduction < KTUNE_SUM || reduction > KTUNE_ARGMAX)
        return kt_fail(err, KTUNE_ERROR_INVALID, "reduce: %d is not a ktune_reduction",
                       (int)reduction);
    return kt_fail(err, KTUNE_ERROR_UNSUPPORTED,
                   "reduce: the %s of %s into %s is unsupported; this version sums f32 into f32, "
                   "and f64 into f64",
                   names[reduction - KTUNE_SUM], type_name(type), type_name(result_type));
}

ktune_status ktune_reduce(ktune_handle *handle, void *result, ktune_type result_type,
                          const void *input, ktune_type type, int64_t count,
                          ktune_reduction reduction, ktune_stream stream, ktune_error *err)
{
    if (reduction != KTUNE_SUM || result_type != type || (type != KTUNE_F32 && type != KTUNE_F64))
        return refuse_reduction(result_type, type, reduction, err);
    return run(handle, type == KTUNE_F32 ? SUM_F32 : SUM_F64, result, input, count, stream, err);
}

static ktune_status refuse_histogram(ktune_type counts_type, int64_t bins, ktune_type type,
                                     double low, double high, ktune_error *err)
{
    KT_TRY(check_type(counts_type, "histogram", err));
    KT_TRY(check_type(type, "histogram", err));
    if (bins < 1 || !(low < high))
        return kt_fail(err, KTUNE_ERROR_INVALID,
                       "histogram: %" PRId64 " bins from %g up to %g can hold nothing", bins, low,
                       high);
    return kt_fail(err, KTUNE_ERROR_UNSUPPORTED,
                   "histogram: %s in %" PRId64 " bins of %s from %g up to %g is unsupported; this "
                   "version counts u8 in 256 bins of u64 from 0 up to 256",
                   type_name(type), bins, type_name(counts_type), low, high);
}

ktune_status ktune_histogram(ktune_handle *handle, void *counts, ktune_type counts_type,
                             int64_t bins, const void *samples, ktune_type type, int64_t count,
                             double low, double high, ktune_stream stream, ktune_error *err)
{
    if (type != KTUNE_U8 || counts_type != KTUNE_U64 || bins != 256 || low != 0 || high != 256)
        return refuse_histogram(counts_type, bins, type, low, high, err);
    return run(handle, HISTOGRAM_U8, counts, samples, count, stream, err);
}
