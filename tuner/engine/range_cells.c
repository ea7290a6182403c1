/*
 * Fitting regions to the surrogate's predictions. The range is divided into cells, which are fitted
 * on all cores. Few members compete in any one cell, so most predictions are never made.
 */
#include "tuner/engine/range_tuning.h"

#include <math.h>

enum {
    SIZES_FOR_EACH_SAMPLE = 256,
    SIZES_IN_A_CELL = 8192,
    MAX_CELLS = 64,
    BATCH = 256, /* of sizes. The first batch of a cell shows which members compete there. */
};

#define COMPETING_RATIO 1.03 /* of a member's time to the least, at some size */
#define PREDICTION_SHARE 0.4 /* of the time that is left for the final fit and the checks */

typedef struct cell {
    kt_box box;
    kt_fit fit;
} cell;

typedef struct cell_fitter {
    const kt_range_tuning *r;
    cell cells[MAX_CELLS];
    size_t cell_count;
    size_t thread_count;
    double deadline;

    kt_control threads; /* its lock guards the rest */
    size_t next_cell;
    ktune_status status;
} cell_fitter;

static void divide(cell_fitter *f, const kt_box *box, size_t parts)
{
    kt_box halves[2];
    if (parts < 2 || !kt_box_halve(halves, box)) {
        f->cells[f->cell_count++].box = *box;
        return;
    }
    divide(f, &halves[0], parts / 2);
    divide(f, &halves[1], parts / 2);
}

/* One cell. */

static ktune_status predict_batch(kt_samples *samples, const kt_range_tuning *r, kt_members members,
                                  kt_arena *arena, ktune_error *err)
{
    kt_sizes sizes[BATCH];
    float times_us[BATCH];
    kt_sample *batch;
    KT_TRY(kt_control_check(&r->run->session->control, err));
    KT_TRY(KT_NEW(batch, BATCH, arena, err));
    kt_range_draw_servable(sizes, BATCH, r, &samples->box, samples->count);
    while (members) {
        const size_t member = kt_members_pop(&members);
        kt_surrogate_predict(times_us, &r->surrogate, r->portfolio.configs[member], sizes, BATCH);
        for (size_t i = 0; i < BATCH; i++) {
            batch[i].times_us[member] = (double)times_us[i];
            batch[i].legal |= isfinite(times_us[i]) ? KT_MEMBER(member) : 0;
        }
    }
    for (size_t i = 0; i < BATCH; i++) {
        batch[i].sizes = sizes[i];
        batch[i].timed = batch[i].legal;
        KT_TRY(KT_GROW(samples->items, samples->count, arena, err));
        samples->items[samples->count++] = &batch[i];
    }
    return KTUNE_OK;
}

static kt_members find_competitors(const kt_samples *samples)
{
    kt_members competitors = 0;
    for (size_t i = 0; i < samples->count; i++) {
        const kt_sample *sample = samples->items[i];
        const double limit_us = COMPETING_RATIO * kt_sample_best_us(sample, sample->legal);
        for (kt_members left = sample->legal; left;) {
            const size_t member = kt_members_pop(&left);
            competitors |= sample->times_us[member] <= limit_us ? KT_MEMBER(member) : 0;
        }
    }
    return competitors;
}

static ktune_status fit_cell(cell *c, const kt_range_tuning *r, double deadline, ktune_error *err)
{
    KT_SCOPED(kt_arena) scratch = {0};
    kt_samples samples = {.box = c->box};
    KT_TRY(predict_batch(&samples, r, r->portfolio.all, &scratch, err));
    const kt_members members = find_competitors(&samples);
    while (samples.count < SIZES_IN_A_CELL && kt_now() < deadline)
        KT_TRY(predict_batch(&samples, r, members, &scratch, err));
    const kt_fit_request request = {&samples, members, .limit = KT_PORTFOLIO_SIZE,
                                    .leaf_limit = KT_MAX_REGIONS / MAX_CELLS, .is_predicted = true};
    return kt_fit_make(&c->fit, &request, err);
}

/* All cells. */

static void fit_cells(void *context, size_t thread)
{
    cell_fitter *f = context;
    (void)thread;
    while (f->next_cell < f->cell_count && f->status == KTUNE_OK) {
        const double turns = ceil((double)(f->cell_count - f->next_cell) / (double)f->thread_count);
        cell *c = &f->cells[f->next_cell++];
        ktune_error err;
        kt_control_unlock(&f->threads);
        const ktune_status status =
            fit_cell(c, f->r, kt_now() + (f->deadline - kt_now()) / turns, &err);
        kt_control_lock(&f->threads);
        if (status != KTUNE_OK)
            f->status = kt_fail(f->r->err, status, "%s", err.message);
    }
}

static void cell_fitter_free(cell_fitter *f)
{
    for (size_t i = 0; i < f->cell_count; i++)
        kt_fit_free(&f->cells[i].fit);
}

ktune_status kt_range_fit_cells(kt_range_tuning *r, double checks_deadline)
{
    KT_SCOPED(cell_fitter)
    f = {r, .deadline = kt_now() + PREDICTION_SHARE * (checks_deadline - kt_now())};
    const double sizes =
        fmin(SIZES_FOR_EACH_SAMPLE * (double)r->samples.count, kt_box_size_count(&r->samples.box));
    divide(&f, &r->samples.box, (size_t)fmin(sizes / SIZES_IN_A_CELL, MAX_CELLS));
    f.thread_count = r->backend->jobs < f.cell_count ? r->backend->jobs : f.cell_count;

    const double entered = kt_session_start_computing(r->run->session);
    const ktune_status status = kt_control_run(&f.threads, fit_cells, &f, f.thread_count, r->err);
    KT_TRY(kt_range_end_computing(r, entered, status != KTUNE_OK ? status : f.status));
    kt_fit_free(&r->fit);
    for (size_t i = 0; i < f.cell_count; i++)
        KT_TRY(kt_fit_append(&r->fit, &f.cells[i].fit, r->err));
    return KTUNE_OK;
}
