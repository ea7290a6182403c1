/* The configs that compete for a range's regions. */
#include "tuner/engine/range_tuning.h"

#include <math.h>

#define MIN_GAIN 0.01        /* a search that gains less may have found only noise */
#define RUNNER_UP_RATIO 1.03 /* a winner often sits at the edge of a cliff; the next may not */

kt_point kt_range_point(const kt_range_tuning *r, const kt_sizes *sizes, const kt_choice *config)
{
    kt_point point = kt_range_task_point(r->task, r->space, sizes);
    kt_choices_to_point(&point, r->space, config);
    return point;
}

ktune_status kt_range_add_region(kt_regions *regions, const kt_range_tuning *r, kt_region region,
                                 const kt_choice *config)
{
    kt_arena *arena = &r->run->session->arena;
    const kt_point point = kt_range_point(r, &(kt_sizes){0}, config);
    KT_TRY(KT_GOT(region.config = kt_config_key(&point, r->space, arena), r->err));
    KT_TRY(KT_GROW(regions->items, regions->count, arena, r->err));
    regions->items[regions->count++] = region;
    return KTUNE_OK;
}

bool kt_range_is_legal(const kt_range_tuning *r, const kt_sizes *sizes, const kt_choice *config)
{
    const kt_point point = kt_range_point(r, sizes, config);
    return !kt_point_broken_rule(&point, r->space);
}

bool kt_range_find_legal(kt_sizes *out, const kt_range_tuning *r, const kt_box *part,
                         const kt_choice *config)
{
    const kt_point point = kt_range_point(r, &(kt_sizes){0}, config);
    return kt_box_find_legal(out, part, &r->task->range, point, r->space);
}

kt_members kt_portfolio_legal_at(const kt_range_tuning *r, const kt_sizes *sizes)
{
    kt_members legal = 0;
    for (kt_members left = r->portfolio.all; left;) {
        const size_t member = kt_members_pop(&left);
        legal |= kt_range_is_legal(r, sizes, r->portfolio.configs[member]) ? KT_MEMBER(member) : 0;
    }
    return legal;
}

bool kt_portfolio_can_serve(const kt_range_tuning *r, const kt_sizes *sizes)
{
    for (kt_members left = r->portfolio.all; left;)
        if (kt_range_is_legal(r, sizes, r->portfolio.configs[kt_members_pop(&left)]))
            return true;
    return false;
}

size_t kt_range_list_neighbours(kt_choice *out, const kt_range_tuning *r, const kt_sizes *sizes,
                                const kt_choice *centre)
{
    const kt_space *space = r->space;
    size_t count = 0;
    for (size_t i = 0; i < 2 * space->param_count; i++) {
        kt_choice *config = out + count * space->param_count;
        const size_t param = i / 2;
        const size_t choice = i % 2 == 0 ? centre[param] + 1U : centre[param] - 1U;
        if (choice >= space->params[param].values.count)
            continue;
        kt_choices_copy(config, centre, space->param_count);
        config[param] = (kt_choice)choice;
        kt_point point = kt_range_point(r, sizes, config);
        kt_point_reset_inactive_params(&point, space);
        kt_choices_from_point(config, space, &point);
        count +=
            !kt_point_broken_rule(&point, space) && !kt_trials_find(&r->portfolio.banned, config);
    }
    return count;
}

size_t kt_portfolio_find(const kt_range_tuning *r, const kt_choice *config)
{
    for (kt_members left = r->portfolio.all; left;) {
        const size_t member = kt_members_pop(&left);
        if (kt_choices_compare(r->portfolio.configs[member], config, r->space->param_count) == 0)
            return member;
    }
    return KT_PORTFOLIO_SIZE;
}

static void keep_only(kt_sample *sample, kt_members members)
{
    sample->legal &= members;
    sample->timed &= members;
    sample->wanted &= members;
}

static void remove_member(kt_range_tuning *r, size_t member)
{
    const kt_members others = ~KT_MEMBER(member);
    kt_portfolio *p = &r->portfolio;
    p->all &= others;
    p->active &= others;
    p->winners &= others;
    p->audited &= others;
    for (size_t i = 0; i < r->samples.count; i++)
        keep_only(r->samples.items[i], others);
    for (size_t i = 0; i < r->held_out_count; i++)
        keep_only(r->held_out[i], others);
}

ktune_status kt_portfolio_ban_known_defects(kt_range_tuning *r)
{
    for (size_t i = 0; i < r->task->trials_count; i++) {
        const kt_sized_trials *at = r->task->trials[i];
        for (size_t j = 0; j < at->trials.count && kt_box_has(&r->samples.box, &at->sizes); j++) {
            const kt_choice *config = kt_trials_config(&at->trials, j);
            if (kt_outcome_is_defect(at->trials.results[j].outcome) &&
                kt_range_is_legal(r, &at->sizes, config))
                KT_TRY(kt_portfolio_ban(r, config, &at->trials.results[j]));
        }
    }
    return KTUNE_OK;
}

/* A search may have seen it fail at a size where it would not be timed again. */
static bool has_failed(const kt_range_tuning *r, const kt_choice *config)
{
    for (size_t i = 0; i < r->samples.count; i++) {
        const kt_sample *sample = r->samples.items[i];
        const kt_result *result = kt_trials_find(sample->trials, config);
        if (result && kt_outcome_is_defect(result->outcome) &&
            kt_range_is_legal(r, &sample->sizes, config))
            return true;
    }
    return kt_trials_find(&r->portfolio.banned, config);
}

kt_members kt_portfolio_add(kt_range_tuning *r, const kt_choice *config)
{
    kt_portfolio *p = &r->portfolio;
    kt_members spare = p->all & ~(p->active | p->winners | r->fit.used);
    size_t member = kt_portfolio_find(r, config);
    if (member < KT_PORTFOLIO_SIZE) {
        p->active |= KT_MEMBER(member);
        return KT_MEMBER(member);
    }
    if (has_failed(r, config))
        return 0;
    if (!~p->all && spare)
        remove_member(r, kt_members_pop(&spare));
    /* The fit may still name a member that was banned, so that number must stay unused. */
    kt_members vacant = ~(p->all | r->fit.used);
    if (!vacant)
        return 0;
    member = kt_members_pop(&vacant);
    kt_choices_copy(p->configs[member], config, r->space->param_count);
    p->all |= KT_MEMBER(member);
    p->active |= KT_MEMBER(member);
    for (size_t i = 0; i < r->samples.count; i++)
        if (kt_range_is_legal(r, &r->samples.items[i]->sizes, config))
            r->samples.items[i]->legal |= KT_MEMBER(member);
    return KT_MEMBER(member);
}

void kt_portfolio_replace(kt_range_tuning *r, const kt_trials *configs, const size_t *indexes,
                          size_t count)
{
    kt_members leaving = r->portfolio.all & ~r->portfolio.winners;
    for (size_t i = 0; i < count; i++) {
        const size_t member = kt_portfolio_find(r, kt_trials_config(configs, indexes[i]));
        leaving &= member < KT_PORTFOLIO_SIZE ? ~KT_MEMBER(member) : leaving;
    }
    while (leaving)
        remove_member(r, kt_members_pop(&leaving));
    r->portfolio.active = r->portfolio.all;
    for (size_t i = 0; i < count; i++)
        kt_portfolio_add(r, kt_trials_config(configs, indexes[i]));
}

/* The fastest trial that is slower than the one at `after`, or as fast and later; else `count`. */
static size_t next_fastest(const kt_trials *trials, size_t after)
{
    const double *times = trials->times_us;
    size_t next = trials->count;
    for (size_t i = 0; i < trials->count; i++) {
        const bool follows = after == trials->count || times[i] > times[after] ||
                             (times[i] == times[after] && i > after);
        if (follows && isfinite(times[i]) && (next == trials->count || times[i] < times[next]))
            next = i;
    }
    return next;
}

void kt_portfolio_admit(kt_range_tuning *r, kt_sample *searched)
{
    const kt_trials *trials = searched->trials;
    /* Nor is a gain of use if it is small beside what sharing a region costs. */
    const double least_gain = fmax(MIN_GAIN, r->fit.mean_loss / 2);
    double limit_us = kt_sample_best_us(searched, r->portfolio.all) / (1 + least_gain);
    size_t admitted = 0;
    for (size_t i = next_fastest(trials, trials->count);
         admitted < 2 && i < trials->count && trials->times_us[i] < limit_us;
         i = next_fastest(trials, i)) {
        const kt_choice *config = kt_trials_config(trials, i);
        const kt_members added =
            kt_range_is_legal(r, &searched->sizes, config) ? kt_portfolio_add(r, config) : 0;
        searched->wanted |= added;
        admitted += added != 0;
        limit_us = added ? fmin(limit_us, RUNNER_UP_RATIO * trials->times_us[i]) : limit_us;
    }
}

ktune_status kt_portfolio_prefetch(kt_range_tuning *r)
{
    kt_members left = r->portfolio.all;
    for (size_t i = 0; i < r->samples.count && left; i++) {
        const kt_sample *sample = r->samples.items[i];
        for (kt_members here = left & sample->legal; here;) {
            const kt_point point =
                kt_range_point(r, &sample->sizes, r->portfolio.configs[kt_members_pop(&here)]);
            KT_TRY(KT_OPTIONAL(r->backend, prefetch, &point, r->err));
        }
        left &= ~sample->legal;
    }
    return KTUNE_OK;
}

ktune_status kt_portfolio_ban(kt_range_tuning *r, const kt_choice *config, const kt_result *why)
{
    const size_t member = kt_portfolio_find(r, config);
    if (member < KT_PORTFOLIO_SIZE && r->portfolio.winners & KT_MEMBER(member)) {
        const kt_point point = kt_range_point(r, &(kt_sizes){0}, config);
        kt_run_warn(r->run,
                    "%s won at a listed size, but fails at another in %s (%s: %.300s). The range "
                    "table does without it; rule such sizes out with a constraint.",
                    kt_config_label(&point, r->space, &r->arena), r->task->task.label,
                    kt_outcome_name(why->outcome), why->detail ? why->detail : "");
    }
    KT_TRY(kt_trials_put(&r->portfolio.banned, config, why, r->err));
    if (member < KT_PORTFOLIO_SIZE)
        remove_member(r, member);
    return KTUNE_OK;
}
