/* Choosing where to sample and search in a range, in rounds that each end with a fit. */
#include "tuner/engine/range_tuning.h"

#include <math.h>

#include "base/util/clock.h"

enum {
    CONFIG_LIMIT = 16,   /* of a table with one axis. Each further axis adds half as many. */
    MIN_OWN_CONFIGS = 8, /* however many of those the listed sizes' winners take */
    MAX_FIRST_SEARCHES = 12,
    MAX_SEARCHES = 256,
    MAX_DESCENTS_IN_A_ROUND = 12,
    MAX_USUAL_SAMPLES = 768,
    MAX_GAP_SAMPLES = 96,
    MAX_FAILED_DRAWS = 64, /* in a row */
    MAX_REFITS = 8,
    MAX_ALIGNMENT = 256,
    DRAWS_FOR_EACH_ALIGNED = 3,
};

#define OCTAVES_FOR_EACH_SEARCH 4.0
#define WORTH_A_SEARCH 0.015    /* the least expected gain, unless time is left to spend */
#define WORTH_BISECTING 0.03    /* the least loss of a config just beyond its region */
#define NARROWEST_BRACKET 0.004 /* in octaves */
#define NARROW_BRACKET 0.15     /* below this, only the configs on either side are timed */
#define WORTH_ALIGNING 1.2      /* the least factor by which rounder sizes must add legal configs */
#define SEARCH_SHARE 0.25       /* of a budget of time */
#define DESCENT_SHARE 0.1
#define BISECTION_SHARE 0.15
#define THINNING_SHARE 0.05

typedef struct learner {
    kt_range_tuning *r;
    size_t axis_count;
    size_t next_draw;
    int64_t alignment;     /* some samples are multiples of this many steps */
    bool is_exhausted;     /* the range has no more sizes to draw */
    size_t usual_samples;  /* without a budget of time */
    size_t first_searches; /* at sizes that depend on the range alone, so that shards agree */
    size_t drawn;
    size_t done[KT_EFFORT_SEARCH + 1]; /* descents and searches, and what they took */
    double seconds[KT_EFFORT_SEARCH + 1];
} learner;

static bool has_time(const kt_range_tuning *r)
{
    return kt_now() < r->deadline;
}

/* Samples. */

static ktune_status has_legal_config(bool *out, kt_range_tuning *r, const kt_sizes *sizes)
{
    KT_SCOPED_HANDLE(kt_domain) domain = NULL;
    kt_point point = kt_range_task_point(r->task, r->space, sizes);
    *out = kt_portfolio_legal_at(r, sizes) != 0;
    if (*out || r->task->fills_gaps || (*out = kt_point_set_default(&point, r->space)))
        return KTUNE_OK;
    KT_TRY(r->backend->calls->open_domain(r->backend, &domain, &point, r->err));
    *out = kt_domain_first(domain, (kt_choice[KT_MAX_PARAMS]){0});
    return KTUNE_OK;
}

ktune_status kt_range_make_legal(kt_sizes *sizes, bool *found, kt_range_tuning *r)
{
    const kt_sizes drawn = *sizes;
    KT_TRY(has_legal_config(found, r, sizes));
    for (int64_t factor = 2; !*found && factor <= KT_MAX_ROUNDING; factor *= 2) {
        const kt_sizes rounded = kt_sizes_round(&drawn, &r->samples.box, factor);
        if (kt_sizes_distance(&rounded, sizes) == 0)
            continue;
        *sizes = rounded;
        KT_TRY(kt_control_check(&r->run->session->control, r->err));
        KT_TRY(has_legal_config(found, r, sizes));
    }
    return KTUNE_OK;
}

static ktune_status add_sample(kt_sample **out, kt_range_tuning *r, const kt_sizes *sizes,
                               bool only_bisects)
{
    KT_TRY(kt_sample_open(out, r, sizes));
    (*out)->only_bisects = only_bisects;
    return kt_samples_add(&r->samples, *out, &r->arena, r->err);
}

/* `*out` is NULL if no config is legal near these sizes, or if they are a sample already. */
static ktune_status add_legal_sample(kt_sample **out, kt_range_tuning *r, kt_sizes sizes)
{
    bool is_legal = false;
    *out = NULL;
    if (r->samples.count < KT_MAX_SAMPLE_COUNT)
        KT_TRY(kt_range_make_legal(&sizes, &is_legal, r));
    return is_legal && !kt_samples_find(&r->samples, &sizes) ? add_sample(out, r, &sizes, false)
                                                             : KTUNE_OK;
}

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
    l->alignment = 1;
    for (int64_t factor = 1; factor <= MAX_ALIGNMENT; factor *= 2) {
        kt_sizes sizes;
        double count;
        if (!kt_sizes_odd_multiple(&sizes, &middle, box, factor))
            break;
        KT_TRY(count_legal(&count, l->r, &sizes));
        if (count > WORTH_ALIGNING * most) {
            l->alignment = factor;
            most = count;
        }
    }
    return KTUNE_OK;
}

static kt_sizes draw_sizes(learner *l)
{
    const kt_box *box = &l->r->samples.box;
    const size_t index = l->next_draw++;
    const kt_sizes sizes = kt_box_sequence(box, index);
    return kt_sizes_round(&sizes, box, index % DRAWS_FOR_EACH_ALIGNED == 1 ? l->alignment : 1);
}

static ktune_status draw_samples(learner *l, size_t count)
{
    kt_range_tuning *r = l->r;
    for (size_t failed = 0; count > 0 && !l->is_exhausted;) {
        kt_sample *added;
        KT_TRY(add_legal_sample(&added, r, draw_sizes(l)));
        failed = added ? 0 : failed + 1;
        count -= added != NULL;
        l->drawn += added != NULL;
        l->is_exhausted = failed == MAX_FAILED_DRAWS;
    }
    return KTUNE_OK;
}

/* The task's own trials stay as they are, since they are what its summary shows. */
static ktune_status copy_trials(kt_range_tuning *r, kt_sample *sample, const kt_trials *from)
{
    for (size_t i = 0; i < from->count; i++)
        if (!kt_trials_find(sample->trials, kt_trials_config(from, i)))
            KT_TRY(kt_trials_put(sample->trials, kt_trials_config(from, i), &from->results[i],
                                 r->err));
    return KTUNE_OK;
}

ktune_status kt_range_add_listed(kt_range_tuning *r)
{
    for (size_t i = 0; i < r->task->listed_count && r->samples.count < KT_MAX_SAMPLE_COUNT / 2;
         i++) {
        const kt_listed_size *listed = r->task->listed[i];
        kt_sample *sample;
        if (!kt_box_has(&r->samples.box, &listed->sizes) || (!listed->task && !r->task->fills_gaps))
            continue;
        KT_TRY(add_sample(&sample, r, &listed->sizes, false));
        kt_samples_raise_effort(&r->samples, sample, KT_EFFORT_SEARCH);
        if (listed->task)
            KT_TRY(copy_trials(r, sample, &listed->task->trials));
    }
    KT_TRY(kt_portfolio_ban_known_defects(r));
    for (size_t i = 0; i < r->task->listed_count; i++) {
        const kt_listed_size *listed = r->task->listed[i];
        kt_sample *sample =
            listed->has_winner ? kt_samples_find(&r->samples, &listed->sizes) : NULL;
        const kt_members winner = sample ? kt_portfolio_add(r, listed->winner) : 0;
        r->portfolio.winners |= winner;
        r->portfolio.audited |= winner;
        if (winner)
            sample->wanted |= winner;
    }
    return KTUNE_OK;
}

/* Timing and fitting. */

static bool wants_times(const kt_sample *sample)
{
    return sample->wanted & sample->legal & ~sample->timed;
}

/* Learning keeps the deadline, and chooses members too. A fit's answers are always timed. */
static ktune_status time_wanted(kt_range_tuning *r, bool *has_timed, bool is_learning)
{
    *has_timed = false;
    for (size_t i = 0; i < r->samples.count && (!is_learning || has_time(r)); i++) {
        kt_sample *sample = r->samples.items[i];
        /* The samples just before may have shown which members are not worth it. */
        if (is_learning && !sample->only_bisects && !sample->timed)
            kt_sample_want_promising(&r->samples, sample, r->portfolio.active);
        *has_timed |= wants_times(sample);
        if (wants_times(sample))
            KT_TRY(kt_sample_measure(r, sample, NULL, 0));
    }
    return KTUNE_OK;
}

/* Each member spreads from where it did well, until it falls behind. */
static ktune_status time_promising(kt_range_tuning *r)
{
    bool has_timed;
    KT_TRY(time_wanted(r, &has_timed, true));
    do {
        kt_samples_want_promising(&r->samples, r->portfolio.active);
        KT_TRY(time_wanted(r, &has_timed, true));
    } while (has_timed);
    return KTUNE_OK;
}

static ktune_status fit_members(kt_range_tuning *r, kt_members members, double thinning_deadline)
{
    const size_t axis_count = kt_box_axis_count(&r->samples.box);
    const size_t limit = CONFIG_LIMIT * (axis_count < 3 ? axis_count + 1 : 4) / 2;
    const size_t winners = kt_members_count(r->portfolio.winners);
    const kt_fit_request request = {
        &r->samples, members, r->portfolio.winners,
        limit > winners + MIN_OWN_CONFIGS ? limit - winners : MIN_OWN_CONFIGS, thinning_deadline};
    const double began = kt_now();
    KT_TRY(kt_fit_make(&r->fit, &request, r->err));
    r->run->session->searching_s += kt_now() - began;
    r->portfolio.active = r->fit.useful;
    for (size_t i = 0; i < r->samples.count; i++) {
        kt_sample *sample = r->samples.items[i];
        const kt_fit_leaf *answer = kt_fit_answer(&r->fit, &sample->sizes, sample->legal);
        sample->wanted = sample->timed && answer ? KT_MEMBER(answer->member) : 0;
    }
    return KTUNE_OK;
}

static ktune_status fit(kt_range_tuning *r)
{
    return fit_members(r, r->portfolio.all, 0);
}

/* Bisection, for a range with one axis. */

typedef struct bracket {
    kt_sample *below;
    kt_sample *above;
} bracket;

/* The leaves that share a box, in the order in which they answer. */
static kt_fit leaves_with_box_of(const kt_fit *fit, size_t first, size_t key)
{
    kt_fit part = {.leaves = fit->leaves + first};
    for (; first + part.count < fit->count &&
           part.leaves[part.count].box.spans[key].least == part.leaves->box.spans[key].least;
         part.count++)
        part.used |= KT_MEMBER(part.leaves[part.count].member);
    return part;
}

/* KT_PORTFOLIO_SIZE if none of its members is legal there. */
static size_t answer_at(const kt_fit *part, const kt_sample *sample)
{
    const kt_fit_leaf *answer = kt_fit_answer(part, &sample->sizes, sample->legal);
    return answer ? answer->member : KT_PORTFOLIO_SIZE;
}

static double loss_under(const kt_fit *part, const kt_sample *sample)
{
    const size_t member = answer_at(part, sample);
    return member < KT_PORTFOLIO_SIZE ? kt_sample_loss(sample, member) : HUGE_VAL;
}

/* The samples nearest to the boundary of two regions, of those at which their answers differ. */
static bracket find_bracket(const kt_samples *samples, const kt_fit *lower, const kt_fit *upper,
                            size_t key)
{
    const int64_t last_below = lower->leaves->box.spans[key].most;
    bracket found = {0};
    for (size_t i = 0; i < samples->count; i++) {
        kt_sample *sample = samples->items[i];
        const int64_t size = sample->sizes.at[key];
        kt_sample **side = size <= last_below ? &found.below : &found.above;
        if (sample->timed && (!*side || (size > (*side)->sizes.at[key]) == (size <= last_below)) &&
            answer_at(lower, sample) != answer_at(upper, sample))
            *side = sample;
    }
    return found;
}

/* Sample between two regions, if the wrong one's config would cost much there. */
static ktune_status bisect(kt_range_tuning *r, const kt_fit *lower, const kt_fit *upper, size_t key)
{
    const bracket ends = find_bracket(&r->samples, lower, upper, key);
    if (!ends.below || !ends.above || r->samples.count == KT_MAX_SAMPLE_COUNT)
        return KTUNE_OK;
    const double width = kt_sizes_distance(&ends.below->sizes, &ends.above->sizes);
    const double at_stake = fmax(loss_under(lower, ends.above), loss_under(upper, ends.below));
    kt_sizes sizes = ends.below->sizes;
    kt_sample *added;
    bool is_legal = false;
    /* A boundary must not rest on estimated times. */
    ends.below->wanted |= lower->used | upper->used;
    ends.above->wanted |= lower->used | upper->used;
    if (at_stake > WORTH_BISECTING && width > NARROWEST_BRACKET &&
        kt_size_bisect(&sizes.at[key], ends.below->sizes.at[key], ends.above->sizes.at[key],
                       r->samples.box.spans[key].step))
        KT_TRY(kt_range_make_legal(&sizes, &is_legal, r));
    if (!is_legal || kt_samples_find(&r->samples, &sizes))
        return KTUNE_OK;
    KT_TRY(add_sample(&added, r, &sizes, width < NARROW_BRACKET));
    added->wanted = lower->used | upper->used;
    return KTUNE_OK;
}

static ktune_status find_crossovers(kt_range_tuning *r)
{
    if (kt_box_axis_count(&r->samples.box) != 1)
        return KTUNE_OK;
    const size_t key = kt_box_first_axis(&r->samples.box);
    for (size_t trials = 0; trials < r->trial_count && has_time(r);) {
        kt_fit lower = leaves_with_box_of(&r->fit, 0, key);
        trials = r->trial_count;
        for (size_t next = lower.count; next < r->fit.count; next += lower.count) {
            const kt_fit upper = leaves_with_box_of(&r->fit, next, key);
            KT_TRY(bisect(r, &lower, &upper, key));
            lower = upper;
        }
        KT_TRY(time_promising(r));
        KT_TRY(fit(r));
    }
    return KTUNE_OK;
}

ktune_status kt_range_refit(kt_range_tuning *r)
{
    bool has_timed;
    for (size_t i = 0; i < r->samples.count; i++)
        if (r->samples.items[i]->effort > KT_EFFORT_NONE && !r->task->fills_gaps)
            kt_portfolio_admit(r, r->samples.items[i]);
    KT_TRY(time_wanted(r, &has_timed, false));
    KT_TRY(time_promising(r));
    KT_TRY(fit(r));
    KT_TRY(find_crossovers(r));
    KT_TRY(
        fit_members(r, r->portfolio.all, r->deadline + THINNING_SHARE * (r->deadline - r->began)));
    KT_TRY(time_wanted(r, &has_timed, false));
    const kt_members kept = r->fit.used | r->portfolio.winners;
    for (int round = 0; has_timed && round < MAX_REFITS && !(kept & ~r->portfolio.all); round++) {
        KT_TRY(fit_members(r, kept, 0));
        KT_TRY(time_wanted(r, &has_timed, false));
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
                                      : kt_sample_descend(r, sample));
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
         count < l->first_searches && (has_time(r) || count == 0 || !r->portfolio.all) &&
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
    for (size_t i = 0; i < MAX_DESCENTS_IN_A_ROUND && has_time(r) && wants_descent(l) &&
                       (sample = kt_samples_farthest(&r->samples, KT_EFFORT_DESCENT));
         i++, *has_worked = true)
        KT_TRY(improve(l, sample, KT_EFFORT_DESCENT));
    for (size_t i = 0;
         i < l->axis_count && has_time(r) &&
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
    const size_t most = isfinite(r->deadline) ? KT_MAX_SAMPLE_COUNT * 3 / 4 : l->usual_samples;
    const size_t batch = drawn / 8 + 4;
    *has_worked = false;
    if (!kt_run_is_shard(r->run))
        KT_TRY(improve_some(l, has_worked));
    KT_TRY(draw_samples(l, drawn >= most ? 0 : most - drawn < batch ? most - drawn : batch));
    l->is_exhausted |= l->drawn >= most;
    *has_worked |= l->drawn > drawn;
    note_progress(l);
    KT_TRY(time_promising(r));
    return fit(r);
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
        KT_TRY(add_legal_sample(&(kt_sample *){0}, r, kt_box_corner(&r->samples.box, is_greatest)));
    KT_TRY(search_evenly(&l));
    KT_TRY(time_promising(r));
    for (bool has_worked = true; has_worked && kt_now() < last_round;)
        KT_TRY(run_round(&l, &has_worked));
    return KTUNE_OK;
}

/* Gaps. */

/* The edges of a minimum spanning tree, by Prim's algorithm: `ends[i]` is joined to sample i. */
static double join_samples(size_t *ends, const kt_samples *samples)
{
    double distances[KT_PORTFOLIO_SIZE];
    double total = 0;
    for (size_t i = 0; i < samples->count; i++)
        distances[i] = HUGE_VAL;
    ends[0] = 0;
    for (size_t joined = 0, count = 1; count < samples->count; count++) {
        size_t next = 0;
        distances[joined] = -1;
        for (size_t i = 0; i < samples->count; i++) {
            const double distance =
                kt_sizes_distance(&samples->items[i]->sizes, &samples->items[joined]->sizes);
            ends[i] = distance < distances[i] ? joined : ends[i];
            distances[i] = fmin(distances[i], distance);
            next = distances[i] >= 0 && (distances[next] < 0 || distances[i] < distances[next])
                       ? i
                       : next;
        }
        total += distances[next];
        joined = next;
    }
    return total;
}

/* Applications vary a size or two of a listed shape, so the samples lie on lines between those. */
ktune_status kt_range_learn_gaps(kt_range_tuning *r)
{
    const size_t count = r->samples.count;
    size_t ends[KT_PORTFOLIO_SIZE] = {0};
    const double density = fmin(2, MAX_GAP_SAMPLES / join_samples(ends, &r->samples));
    for (size_t i = 1; i < count; i++) {
        const kt_sizes *a = &r->samples.items[i]->sizes;
        const kt_sizes *b = &r->samples.items[ends[i]]->sizes;
        /* An odd number of parts keeps the samples off the powers of two, where cliffs lie. */
        const size_t parts = (size_t)ceil(density * kt_sizes_distance(a, b)) | 1;
        for (size_t part = 1; part < parts; part++)
            KT_TRY(add_legal_sample(&(kt_sample *){0}, r,
                                    kt_sizes_between(a, b, (double)part / (double)parts)));
    }
    return KTUNE_OK;
}
