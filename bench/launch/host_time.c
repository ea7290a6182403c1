/*
 * The host's time to queue a small sum. The driver's way launches the very kernels that the plan
 * would, with every argument worked out beforehand. The ways take turns, in batches that are short
 * enough never to fill the stream's queue. None is a dependent launch, which cuLaunchKernel lacks.
 */
#include "bench/launch/bench.h"

#include "base/util/clock.h"
#include "runtime/plan/plan.h"

enum { BATCH = 250, ROUNDS = 401, SMALLEST = 512, LARGEST = 4096, MOST_PARAMETERS = 8 };

typedef struct call {
    int64_t n;
    CUfunction function;
    unsigned grid;
    unsigned block;
    kt_bits values[MOST_PARAMETERS];
    void *parameters[MOST_PARAMETERS];
} call;

typedef struct rig {
    ktune_table *table;
    ktune_plan *plan;
    ktune_handle *handle;
    CUstream stream;
    float *ones;
    float *sum;
    call calls[BATCH];
    ktune_error *err;
} rig;

static ktune_status by_driver(rig *r, call *c)
{
    return KT_CUDA(r->err, cuLaunchKernel, c->function, c->grid, 1, 1, c->block, 1, 1, 0, r->stream,
                   c->parameters, NULL);
}

static ktune_status by_plan(rig *r, call *c)
{
    const void *const args[] = {&r->ones, &r->sum};
    return ktune_plan_launch(r->plan, &c->n, 1, args, KT_COUNT(args), r->stream, r->err);
}

static ktune_status by_handle(rig *r, call *c)
{
    return ktune_reduce(r->handle, r->sum, KTUNE_F32, r->ones, KTUNE_F32, c->n, KTUNE_SUM,
                        r->stream, r->err);
}

static ktune_status copy_the_plans_launch(rig *r, call *c)
{
    KT_TRY(by_plan(r, c));
    const kt_variant *variant = r->plan->chosen;
    const kt_launch *launch = &variant->recipe.launches[0];
    if (variant->recipe.launch_count != 1 || launch->step.arg_count > MOST_PARAMETERS ||
        launch->is_pdl || launch->cluster[0] > 1 || launch->shared_bytes > 0)
        return kt_fail(r->err, KTUNE_ERROR_UNSUPPORTED, "the winner is not one plain launch");
    c->function = variant->kernels[launch->kernel].function;
    c->grid = launch->grid[0];
    c->block = launch->block[0];
    for (size_t i = 0; i < launch->step.arg_count; i++) {
        c->values[i] = r->plan->values[launch->step.args[i]];
        c->parameters[i] = &c->values[i];
    }
    return KTUNE_OK;
}

/* With a `stride` of 0 the batch repeats its first call. */
static ktune_status time_batch(double *ns, rig *r, way w, size_t stride)
{
    static ktune_status (*const ways[])(rig *, call *) = {by_driver, by_plan, by_handle};
    const double start = kt_now();
    for (size_t i = 0; i < BATCH; i++)
        KT_TRY(ways[w](r, &r->calls[i * stride]));
    *ns = 1e9 * (kt_now() - start) / BATCH;
    return check_sum(r->sum, r->calls[(BATCH - 1) * stride].n, r->stream, r->err);
}

static ktune_status time_rounds(host_time *out, rig *r, size_t stride)
{
    double ns[WAY_COUNT][ROUNDS];
    double ratios[WAY_COUNT][ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        for (size_t turn = 0; turn < WAY_COUNT; turn++) {
            const way w = (way)((round + turn) % WAY_COUNT);
            KT_TRY(time_batch(&ns[w][round], r, w, stride));
        }
        for (way w = 0; w < WAY_COUNT; w++)
            ratios[w][round] = ns[w][round] / ns[BY_DRIVER][round];
    }
    for (way w = 0; w < WAY_COUNT; w++) {
        out->ns[w] = median(ns[w], ROUNDS);
        out->ratio[w] = median(ratios[w], ROUNDS);
    }
    return KTUNE_OK;
}

static ktune_status measure(host_time *repeated, host_time *changing, rig *r, const ktune_db *db)
{
    KT_TRY(ktune_table_open(&r->table, db, "reduce", NULL, "type=f32 op=sum n=?", r->err));
    KT_TRY(ktune_plan_open(&r->plan, r->table, "const float *input, float *result",
                           &(int64_t){LARGEST}, 1, KTUNE_PLAN_NO_PDL, r->err));
    KT_TRY(ktune_handle_open_with_flags(&r->handle, db, KTUNE_PLAN_NO_PDL, r->err));
    KT_TRY(KT_CUDA(r->err, cuStreamCreate, &r->stream, CU_STREAM_NON_BLOCKING));
    KT_TRY(make_ones(&r->ones, LARGEST, r->err));
    r->sum = r->ones + LARGEST;
    for (size_t i = 0; i < BATCH; i++) {
        r->calls[i].n = SMALLEST + (int64_t)((i + 1) * (i + 1) * 7919 % (LARGEST - SMALLEST));
        KT_TRY(copy_the_plans_launch(r, &r->calls[i]));
    }
    KT_TRY(time_rounds(repeated, r, 0));
    return time_rounds(changing, r, 1);
}

ktune_status measure_host_time(host_time *repeated, host_time *changing, const ktune_db *db,
                               ktune_error *err)
{
    rig r = {.err = err};
    const ktune_status status = measure(repeated, changing, &r, db);
    ktune_handle_close(r.handle);
    ktune_plan_close(r.plan);
    ktune_table_close(r.table);
    return status;
}
