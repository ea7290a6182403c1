/* Choosing where to sample and search in a range, in rounds that each end with a fit. */
#include "tuner/engine/range_tuning.h"

#include <math.h>

enum {
    MAX_FIRST_SEARCHES = 12,
    MAX_SEARCHES = 256,
    MAX_DESCENTS_IN_A_ROUND = 12,
    MAX_USUAL_SAMPLES = 768,
    MAX_FAILED_DRAWS = 64, /* in a row */
    MAX_ALIGNMENT = 256,
    MIN_SAMPLES_TO_PREDICT = 96,
    PREDICTED_ROUNDS = 3,
};

#define OCTAVES_FOR_EACH_SEARCH 4.0
#define WORTH_A_SEARCH 0.015 /* the least expected gain, unless time is left to spend */
#define WORTH_ALIGNING 1.2   /* the least factor by which rounder sizes must add legal configs */
#define SEARCH_SHARE 0.25    /* of a budget of time */
#define DESCENT_SHARE 0.1
#define BISECTION_SHARE 0.15
#define SURROGATE_SHARE 0.45  /* for the rounds in which it chooses what to time */
#define WORTH_PREDICTING 0.04 /* the least ruggedness; below it, the surrogate errs by more */

typedef struct learner {
    kt_range_tuning *r;
    size_t axis_count;
    size_t next_draw;
    bool is_exhausted;     /* the range has no more sizes to draw */
    size_t usual_samples;  /* without a budget of time */
    size_t first_searches; /* at sizes that depend on the range alone, so that shards agree */
    size_t drawn;
    size_t done[KT_EFFORT_SEARCH + 1]; /* descents and searches, and what they took */
    double seconds[KT_EFFORT_SEARCH + 1];
} learner;

/* Samples. */

static ktune_status count_legal(double *out, const kt_range_tuning *r, const kt_sizes *sizes)
{
    KT_SCOPED_HANDLE(kt_domain) domain = NULL;
    const kt_point point = kt_range_task_point(r->task, r->space, sizes);
    KT_TRY(r->backend->calls->open_domain(r->backend, &domain, &point, r->err));
    *out = kt_domain_count(domain).configs;
    return KTUNE_OK;
}

/*
 * Applications mostly call with round sizes, but a log-uniform sample seldom is one. So if such
 * sizes admit more configs, as for vector loads, some samples are rounded as far as that takes.
 */
static ktune_status find_alignment(learner *l)
{
    const kt_box *box = &l->r->samples.box;
    const kt_sizes middle = kt_box_sequence(box, 0);
    double most = 0;
    l->r->alignment = 1;
    for (int64_t factor = 1; factor <= MAX_ALIGNMENT; factor *= 2) {
        kt_sizes sizes;
        double count;
        if (!kt_sizes_odd_multiple(&sizes, &middle, box, factor))
            break;
        KT_TRY(count_legal(&count, l->r, &sizes));
        if (count > WORTH_ALIGNING * most) {
            l->r->alignment = factor;
            most = count;
        }
    }
    return KTUNE_OK;
}

static ktune_status draw_samples(learner *l, size_t count)
{
    kt_range_tuning *r = l->r;
    for (size_t failed = 0; count > 0 && !l->is_exhausted;) {
        kt_sample *added;
        KT_TRY(kt_range_add_legal_sample(&added, r,
                                         kt_range_draw(r, &r->samples.box, l->next_draw++)));
        failed = added ? 0 : failed + 1;
        count -= added != NULL;
        l->drawn += added != NULL;
        l->is_exhausted = failed == MAX_FAILED_DRAWS;
    }
    return KTUNE_OK;
}

/* Searches. */

static double seconds_for_search(const learner *l)
{
    return SEARCH_SHARE * (l->r->deadline - l->r->began) / (double)(l->first_searches + 2);
}

/*
 * Look for better configs at a sample. The members are timed there first, to tell what is gained.
 */
static ktune_status improve(learner *l, kt_sample *sample, kt_effort effort)
{
    kt_range_tuning *r = l->r;
    const double began = kt_now();
    kt_sample_want_promising(&r->samples, sample, r->portfolio.all);
    KT_TRY(kt_sample_measure(r, sample, NULL, 0));
    const double before_us = kt_sample_best_us(sample, r->portfolio.all);
    KT_TRY(effort == KT_EFFORT_SEARCH ? kt_sample_search(r, sample, seconds_for_search(l))
                                      : kt_sample_descend(r, sample, r->portfolio.all));
    kt_samples_raise_effort(&r->samples, sample, effort);
    kt_portfolio_admit(r, sample);
    KT_TRY(kt_sample_measure(r, sample, NULL, 0));
    if (isfinite(before_us))
        sample->gain = fmax(0, 1 - kt_sample_best_us(sample, r->portfolio.all) / before_us);
    l->done[effort]++;
    l->seconds[effort] += kt_now() - began;
    return KTUNE_OK;
}

static void note_progress(const learner *l)
{
    const kt_range_tuning *r = l->r;
    const double searched =
        fmin(1, (double)l->done[KT_EFFORT_SEARCH] / (double)(2 * l->first_searches));
    const double sampled = fmin(1, (double)l->drawn / (double)l->usual_samples);
    r->task->share = fmax(r->task->share, 0.5 * searched + 0.35 * sampled);
}

/* The listed sizes count among the first searches. There is always one, whatever the budget. */
static ktune_status search_evenly(learner *l)
{
    kt_range_tuning *r = l->r;
    size_t count = 0;
    for (size_t i = 0; i < r->samples.count; i++)
        count += r->samples.items[i]->effort == KT_EFFORT_SEARCH;
    for (kt_sample *sample;
         count < l->first_searches && (kt_range_has_time(r) || count == 0 || !r->portfolio.all) &&
         (sample = kt_samples_farthest(&r->samples, KT_EFFORT_SEARCH));
         count++) {
        KT_TRY(improve(l, sample, KT_EFFORT_SEARCH));
        note_progress(l);
    }
    return KTUNE_OK;
}

/* A budget of time is spent in full, and each kind of work keeps to its share. */
static bool is_within_share(const learner *l, kt_effort effort)
{
    const double share = effort == KT_EFFORT_SEARCH ? SEARCH_SHARE : DESCENT_SHARE;
    return l->is_exhausted || l->seconds[effort] < share * (kt_now() - l->r->began);
}

static bool wants_search(const learner *l, double gain)
{
    const size_t done = l->done[KT_EFFORT_SEARCH];
    return isfinite(l->r->deadline) ? done < MAX_SEARCHES && is_within_share(l, KT_EFFORT_SEARCH)
                                    : done < 2 * l->first_searches && gain > WORTH_A_SEARCH;
}

static bool wants_descent(const learner *l)
{
    return isfinite(l->r->deadline) ? is_within_share(l, KT_EFFORT_DESCENT)
                                    : l->done[KT_EFFORT_DESCENT] * (2 + l->axis_count) < l->drawn;
}

/* A few go together, since timing what they find takes a visit to each sample nearby. */
static ktune_status improve_some(learner *l, bool *has_worked)
{
    kt_range_tuning *r = l->r;
    kt_sample *sample;
    double gain;
    for (size_t i = 0; i < MAX_DESCENTS_IN_A_ROUND && kt_range_has_time(r) && wants_descent(l) &&
                       (sample = kt_samples_farthest(&r->samples, KT_EFFORT_DESCENT));
         i++, *has_worked = true)
        KT_TRY(improve(l, sample, KT_EFFORT_DESCENT));
    for (size_t i = 0;
         i < l->axis_count && kt_range_has_time(r) &&
         (sample = kt_samples_most_promising(&gain, &r->samples)) && wants_search(l, gain);
         i++, *has_worked = true)
        KT_TRY(improve(l, sample, KT_EFFORT_SEARCH));
    return KTUNE_OK;
}

/* A shard has only its share of the configs, so it looks for no others. */
static ktune_status run_round(learner *l, bool *has_worked)
{
    kt_range_tuning *r = l->r;
    const size_t drawn = l->drawn;
    const size_t most = isfinite(r->deadline) ? KT_MAX_SAMPLE_COUNT / 2 : l->usual_samples;
    const size_t batch = drawn / 8 + 4;
    *has_worked = false;
    if (!kt_run_is_shard(r->run))
        KT_TRY(improve_some(l, has_worked));
    KT_TRY(draw_samples(l, drawn >= most ? 0 : most - drawn < batch ? most - drawn : batch));
    l->is_exhausted |= l->drawn >= most;
    *has_worked |= l->drawn > drawn;
    note_progress(l);
    KT_TRY(kt_range_time_promising(r));
    return kt_range_fit(r);
}

/* A range with few sizes is better served by their own times. A shard has seen too few configs. */
static bool is_worth_predicting(const learner *l)
{
    const kt_range_tuning *r = l->r;
    return r->fit.ruggedness > WORTH_PREDICTING && l->drawn >= MIN_SAMPLES_TO_PREDICT &&
           kt_box_size_count(&r->samples.box) > KT_MAX_SAMPLE_COUNT && !kt_run_is_shard(r->run);
}

static bool is_time_to_predict(const learner *l)
{
    const kt_range_tuning *r = l->r;
    return is_worth_predicting(l) &&
           (isfinite(r->deadline)
                ? r->deadline - kt_now() < SURROGATE_SHARE * (r->deadline - r->began)
                : l->drawn >= l->usual_samples * 2 / 3);
}

/* Timing what the surrogate expects to be fastest corrects it where it matters. */
static ktune_status run_predicted_round(learner *l, size_t rounds_left)
{
    kt_range_tuning *r = l->r;
    const double end = kt_now() + (r->deadline - kt_now()) / (double)rounds_left;
    const size_t room = (KT_MAX_SAMPLE_COUNT - r->samples.count) / rounds_left;
    const size_t most = isfinite(r->deadline) ? room : l->usual_samples / 6;
    KT_TRY(kt_range_train(r));
    KT_TRY(kt_range_select(r, KT_PORTFOLIO_SIZE, true));
    l->is_exhausted = false;
    for (size_t i = 0; i < most && kt_now() < end; i++) {
        KT_TRY(draw_samples(l, 1));
        if (l->is_exhausted)
            break;
        kt_sample *sample = r->samples.items[r->samples.count - 1];
        kt_range_want_predicted(r, sample);
        KT_TRY(kt_sample_measure(r, sample, NULL, 0));
        note_progress(l);
    }
    return KTUNE_OK;
}

static learner plan(kt_range_tuning *r)
{
    const kt_box *box = &r->samples.box;
    learner l = {r, kt_box_axis_count(box), .next_draw = 0};
    double octaves = 0;
    double samples = 1;
    for (size_t key = 0; key < KT_MAX_KEYS; key++) {
        octaves += kt_span_octaves(box->spans[key]);
        samples *= 1 + (l.axis_count == 1 ? 3 : 2) * kt_span_octaves(box->spans[key]);
    }
    l.usual_samples = (size_t)fmin(fmax(samples, 16), MAX_USUAL_SAMPLES);
    l.first_searches = (size_t)fmin(fmax(octaves / OCTAVES_FOR_EACH_SEARCH, 2), MAX_FIRST_SEARCHES);
    return l;
}

ktune_status kt_range_learn(kt_range_tuning *r)
{
    learner l = plan(r);
    const double share = l.axis_count == 1 ? 1 - BISECTION_SHARE : 1;
    const double last_round = r->began + share * (r->deadline - r->began);
    KT_TRY(find_alignment(&l));
    KT_TRY(draw_samples(&l, 4 * l.first_searches));
    for (int is_greatest = 0; is_greatest < 2; is_greatest++)
        KT_TRY(kt_range_add_legal_sample(&(kt_sample *){0}, r,
                                         kt_box_corner(&r->samples.box, is_greatest)));
    KT_TRY(search_evenly(&l));
    KT_TRY(kt_range_time_promising(r));
    bool has_worked = true;
    while (has_worked && kt_now() < last_round && !is_time_to_predict(&l))
        KT_TRY(run_round(&l, &has_worked));
    if (!is_worth_predicting(&l))
        return KTUNE_OK;
    for (size_t left = PREDICTED_ROUNDS; left > 0 && kt_range_has_time(r); left--)
        KT_TRY(run_predicted_round(&l, left));
    return KTUNE_OK;
}
