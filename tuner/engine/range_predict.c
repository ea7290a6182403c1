/*
 * With several keys, no affordable number of samples traces the cliffs. So a surrogate model
 * chooses the portfolio and what to time, and range_cells.c fits the regions to its predictions.
 */
#include "tuner/engine/range_tuning.h"

#include <math.h>

#include "tuner/range/selection.h"

enum {
    MAX_CANDIDATES = 1024,
    MAX_SELECTION_SIZES = 1536,
    TIMED_AT_A_SAMPLE = 6,
};

#define CANDIDATE_RATIO 1.15 /* of a trial's time to the least at its sample */

ktune_status kt_range_train(kt_range_tuning *r)
{
    const double entered = kt_session_start_computing(r->run->session);
    return kt_range_end_computing(
        r, entered, kt_surrogate_fit(&r->surrogate, &r->run->session->control, r->err));
}

/* Candidates. */

static ktune_status add_candidate(kt_range_tuning *r, const kt_choice *config)
{
    return r->candidates.count < MAX_CANDIDATES && !kt_trials_find(&r->portfolio.banned, config)
               ? kt_trials_put(&r->candidates, config, &(kt_result){0}, r->err)
               : KTUNE_OK;
}

static ktune_status add_members(kt_range_tuning *r, kt_members members)
{
    while (members)
        KT_TRY(add_candidate(r, r->portfolio.configs[kt_members_pop(&members)]));
    return KTUNE_OK;
}

static ktune_status add_fast_trials(kt_range_tuning *r, double ratio)
{
    for (size_t i = 0; i < r->samples.count; i++) {
        const kt_sample *sample = r->samples.items[i];
        const kt_trials *trials = sample->trials;
        const double limit_us = ratio * kt_trials_best_us(trials);
        for (size_t j = 0; j < trials->count && isfinite(limit_us); j++)
            if (trials->times_us[j] <= limit_us &&
                kt_range_is_legal(r, &sample->sizes, kt_trials_config(trials, j)))
                KT_TRY(add_candidate(r, kt_trials_config(trials, j)));
    }
    return KTUNE_OK;
}

/* Each member's, at the first sample where it leads. */
static ktune_status add_neighbours(kt_range_tuning *r)
{
    kt_choice neighbours[2 * KT_MAX_PARAMS * KT_MAX_PARAMS];
    kt_members done = 0;
    for (size_t i = 0; i < r->samples.count; i++) {
        const kt_sample *sample = r->samples.items[i];
        const kt_members timed = sample->timed & sample->legal;
        const size_t leader = timed ? kt_sample_leader(sample, timed) : 0;
        if (!timed || done & KT_MEMBER(leader))
            continue;
        done |= KT_MEMBER(leader);
        const size_t count =
            kt_range_list_neighbours(neighbours, r, &sample->sizes, r->portfolio.configs[leader]);
        for (size_t j = 0; j < count; j++)
            KT_TRY(add_candidate(r, neighbours + j * r->space->param_count));
    }
    return KTUNE_OK;
}

/* The likeliest come first, in case there are too many. */
static ktune_status add_candidates(kt_range_tuning *r, bool explores)
{
    KT_TRY(add_fast_trials(r, 1));
    if (explores)
        KT_TRY(add_neighbours(r));
    return add_fast_trials(r, CANDIDATE_RATIO);
}

typedef struct predictor {
    const kt_range_tuning *r;
    const kt_sizes *sizes;
    kt_time_matrix times;
    size_t thread_count;
    kt_control threads;
} predictor;

static void predict_rows(void *context, size_t thread)
{
    predictor *p = context;
    const kt_range_tuning *r = p->r;
    kt_control_unlock(&p->threads);
    for (size_t row = thread;
         row < p->times.row_count && kt_control_check(&r->run->session->control, NULL) == KTUNE_OK;
         row += p->thread_count)
        kt_surrogate_predict(kt_time_row(p->times, row), &r->surrogate,
                             kt_trials_config(&r->candidates, row), p->sizes,
                             p->times.column_count);
    kt_control_lock(&p->threads);
}

/* At sizes that are no samples yet. The GPU waits for this, so it runs on all cores. */
static ktune_status predict_candidates(kt_time_matrix *out, const kt_range_tuning *r,
                                       kt_arena *arena)
{
    const size_t count =
        r->samples.count < MAX_SELECTION_SIZES ? r->samples.count : MAX_SELECTION_SIZES;
    kt_sizes *sizes;
    *out = (kt_time_matrix){.row_count = r->candidates.count, .column_count = count};
    KT_TRY(KT_NEW(out->times, out->row_count * count + 1, arena, r->err));
    KT_TRY(KT_NEW(sizes, count, arena, r->err));
    kt_range_draw_servable(sizes, count, r, &r->samples.box, r->samples.count);

    predictor p = {r, sizes, *out, .thread_count = r->backend->jobs};
    const double entered = kt_session_start_computing(r->run->session);
    return kt_range_end_computing(
        r, entered, kt_control_run(&p.threads, predict_rows, &p, p.thread_count, r->err));
}

ktune_status kt_range_select(kt_range_tuning *r, size_t limit, bool explores)
{
    KT_SCOPED(kt_arena) scratch = {0};
    KT_TRY(kt_portfolio_ban_known_defects(r));
    const size_t room = KT_PORTFOLIO_SIZE - kt_members_count(r->portfolio.winners);
    size_t count = limit < room ? limit : room;
    size_t chosen[KT_PORTFOLIO_SIZE];
    kt_time_matrix times;
    kt_trials_free(&r->candidates);
    KT_TRY(add_members(r, r->portfolio.winners));
    const size_t given = r->candidates.count;
    KT_TRY(add_candidates(r, explores));
    KT_TRY(predict_candidates(&times, r, &scratch));
    KT_TRY(kt_select_rows(chosen, &count, times, given, r->err));
    kt_fit_free(&r->fit);
    kt_portfolio_replace(r, &r->candidates, chosen, count);
    return kt_portfolio_prefetch(r);
}

/* Predictions. */

/* The index of the least time, which is then struck out; `count` if none is left. */
static size_t take_least(float *times_us, size_t count)
{
    size_t least = 0;
    for (size_t i = 1; i < count; i++)
        least = times_us[i] < times_us[least] ? i : least;
    if (count == 0 || !isfinite(times_us[least]))
        return count;
    times_us[least] = HUGE_VALF;
    return least;
}

void kt_range_want_predicted(const kt_range_tuning *r, kt_sample *sample)
{
    float times_us[KT_PORTFOLIO_SIZE];
    for (size_t member = 0; member < KT_PORTFOLIO_SIZE; member++) {
        times_us[member] = HUGE_VALF;
        if (sample->legal & KT_MEMBER(member))
            kt_surrogate_predict(&times_us[member], &r->surrogate, r->portfolio.configs[member],
                                 &sample->sizes, 1);
    }
    for (size_t i = 0, member;
         i < TIMED_AT_A_SAMPLE &&
         (member = take_least(times_us, KT_PORTFOLIO_SIZE)) < KT_PORTFOLIO_SIZE;
         i++)
        sample->wanted |= KT_MEMBER(member);
}

size_t kt_range_predict_best(kt_choice *out, size_t limit, const kt_range_tuning *r,
                             const kt_sizes *sizes)
{
    const kt_trials *candidates = &r->candidates;
    float times_us[MAX_CANDIDATES];
    size_t count = 0;
    for (size_t i = 0; i < candidates->count; i++)
        kt_surrogate_predict(&times_us[i], &r->surrogate, kt_trials_config(candidates, i), sizes,
                             1);
    for (size_t best;
         count < limit && (best = take_least(times_us, candidates->count)) < candidates->count;)
        kt_choices_copy(out + count++ * candidates->width, kt_trials_config(candidates, best),
                        candidates->width);
    return count;
}
