/* Timing the portfolio at the samples, fitting regions to that, and bisecting their boundaries. */
#include "tuner/engine/range_tuning.h"

#include <math.h>

enum {
    CONFIG_LIMIT = 16, /* of a table with one axis. It is twice that with two, and 64 with more. */
    MIN_OWN_CONFIGS = 8, /* however many of those the listed sizes' winners take */
    MAX_REFITS = 8,
};

#define WORTH_BISECTING 0.03    /* the least loss of a config just beyond its region */
#define NARROWEST_BRACKET 0.004 /* in octaves */
#define NARROW_BRACKET 0.15     /* below this, only the configs on either side are timed */
#define THINNING_SHARE 0.05

/* Timing and fitting. */

static bool wants_times(const kt_sample *sample)
{
    return sample->wanted & sample->legal & ~sample->timed;
}

/* Learning keeps the deadline, and chooses members too. A fit's answers are always timed. */
static ktune_status time_wanted(kt_range_tuning *r, bool *has_timed, bool is_learning)
{
    *has_timed = false;
    for (size_t i = 0; i < r->samples.count && (!is_learning || kt_range_has_time(r)); i++) {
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

ktune_status kt_range_time_promising(kt_range_tuning *r)
{
    bool has_timed;
    KT_TRY(time_wanted(r, &has_timed, true));
    do {
        kt_samples_want_promising(&r->samples, r->portfolio.active);
        KT_TRY(time_wanted(r, &has_timed, true));
    } while (has_timed);
    return KTUNE_OK;
}

/* Beside the listed sizes' winners. */
static size_t config_limit(const kt_range_tuning *r)
{
    const size_t axis_count = kt_box_axis_count(&r->samples.box);
    const size_t limit = axis_count < 3 ? CONFIG_LIMIT * axis_count : KT_PORTFOLIO_SIZE;
    const size_t winners = kt_members_count(r->portfolio.winners);
    return limit > winners + MIN_OWN_CONFIGS ? limit - winners : MIN_OWN_CONFIGS;
}

static ktune_status fit_members(kt_range_tuning *r, kt_members members, double thinning_deadline)
{
    const kt_fit_request request = {&r->samples,
                                    members,
                                    .free = r->portfolio.winners,
                                    .limit = config_limit(r),
                                    .leaf_limit = KT_MAX_REGIONS,
                                    .thinning_deadline = thinning_deadline};
    const double entered = kt_session_start_computing(r->run->session);
    KT_TRY(kt_range_end_computing(r, entered, kt_fit_make(&r->fit, &request, r->err)));
    r->portfolio.active = r->fit.useful;
    for (size_t i = 0; i < r->samples.count; i++) {
        kt_sample *sample = r->samples.items[i];
        const kt_fit_leaf *answer = kt_fit_answer(&r->fit, &sample->sizes, sample->legal);
        sample->wanted = sample->timed && answer ? KT_MEMBER(answer->member) : 0;
    }
    return KTUNE_OK;
}

ktune_status kt_range_fit(kt_range_tuning *r)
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
    KT_TRY(kt_range_add_sample(&added, r, &sizes, width < NARROW_BRACKET));
    added->wanted = lower->used | upper->used;
    return KTUNE_OK;
}

/* The least sample above `size` that does more than bisect; NULL if there is none. */
static kt_sample *next_ordinary_sample(const kt_samples *samples, int64_t size, size_t key)
{
    kt_sample *next = NULL;
    for (size_t i = 0; i < samples->count; i++) {
        kt_sample *sample = samples->items[i];
        if (!sample->only_bisects && sample->sizes.at[key] > size &&
            (!next || sample->sizes.at[key] < next->sizes.at[key]))
            next = sample;
    }
    return next;
}

/*
 * Where a config falls behind, as when it needs a second block, one that is like it often goes on.
 * That one may be far from the next region's config, which other descents start from.
 */
static ktune_status look_past_region(kt_range_tuning *r, const kt_fit *part, size_t key)
{
    kt_sample *sample = next_ordinary_sample(&r->samples, part->leaves->box.spans[key].most, key);
    if (!sample || r->task->fills_gaps || kt_run_is_shard(r->run))
        return KTUNE_OK;
    sample->wanted |= part->used;
    KT_TRY(kt_sample_measure(r, sample, NULL, 0));
    KT_TRY(kt_sample_descend(r, sample, part->used));
    kt_portfolio_admit(r, sample);
    return KTUNE_OK;
}

static ktune_status find_crossovers(kt_range_tuning *r)
{
    if (kt_box_axis_count(&r->samples.box) != 1)
        return KTUNE_OK;
    const size_t key = kt_box_first_axis(&r->samples.box);
    for (size_t trials = 0; trials < r->trial_count && kt_range_has_time(r);) {
        kt_fit lower = leaves_with_box_of(&r->fit, 0, key);
        trials = r->trial_count;
        for (size_t next = lower.count; next < r->fit.count; next += lower.count) {
            const kt_fit upper = leaves_with_box_of(&r->fit, next, key);
            KT_TRY(look_past_region(r, &lower, key));
            KT_TRY(bisect(r, &lower, &upper, key));
            lower = upper;
        }
        KT_TRY(kt_range_time_promising(r));
        KT_TRY(kt_range_fit(r));
    }
    return KTUNE_OK;
}

/* The final fit. */

/* Its every answer at a sample has been timed. */
static ktune_status fit_measured(kt_range_tuning *r)
{
    bool has_timed;
    for (size_t i = 0; i < r->samples.count; i++)
        if (r->samples.items[i]->effort > KT_EFFORT_NONE && !r->task->fills_gaps)
            kt_portfolio_admit(r, r->samples.items[i]);
    KT_TRY(time_wanted(r, &has_timed, false));
    KT_TRY(kt_range_time_promising(r));
    KT_TRY(kt_range_fit(r));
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

/* The members are audited first, since a failure after the fit would cost another. */
static ktune_status select_audited_members(kt_range_tuning *r)
{
    size_t banned = SIZE_MAX;
    for (int round = 0; round < MAX_REFITS && banned != r->portfolio.banned.count; round++) {
        banned = r->portfolio.banned.count;
        KT_TRY(kt_range_select(r, config_limit(r), false));
        KT_TRY(kt_range_audit(r, ~r->portfolio.audited));
    }
    return KTUNE_OK;
}

static ktune_status fit_predicted(kt_range_tuning *r, double checks_deadline)
{
    KT_TRY(kt_range_train(r));
    KT_TRY(select_audited_members(r));
    return kt_range_fit_cells(r, checks_deadline);
}

static bool has_legal_sample(const kt_samples *samples, const kt_fit_leaf *leaf)
{
    for (size_t i = 0; i < samples->count; i++)
        if (samples->items[i]->legal & KT_MEMBER(leaf->member) &&
            kt_box_has(&leaf->box, &samples->items[i]->sizes))
            return true;
    return false;
}

/* A leaf may inherit its member from a larger box, and lie where a constraint rules that out. */
static void drop_illegal_leaves(kt_range_tuning *r)
{
    kt_fit *fit = &r->fit;
    size_t kept = 0;
    for (const kt_fit_leaf *leaf = fit->leaves; leaf < fit->leaves + fit->count; leaf++)
        if (!(r->portfolio.all & KT_MEMBER(leaf->member)) || /* banned, which the caller must see */
            kt_range_find_legal(&(kt_sizes){0}, r, &leaf->box,
                                r->portfolio.configs[leaf->member]) ||
            has_legal_sample(&r->samples, leaf))
            fit->leaves[kept++] = *leaf;
    fit->count = kept;
    fit->used = 0;
    for (size_t i = 0; i < kept; i++)
        fit->used |= KT_MEMBER(fit->leaves[i].member);
}

ktune_status kt_range_refit(kt_range_tuning *r, double checks_deadline)
{
    KT_TRY(kt_surrogate_is_fitted(&r->surrogate) ? fit_predicted(r, checks_deadline)
                                                 : fit_measured(r));
    drop_illegal_leaves(r);
    return KTUNE_OK;
}
