/* Checking a fitted range table: its audit, its loss at held-out sizes, and its fallbacks. */
#include "tuner/engine/range_tuning.h"

#include <math.h>
#include <stdlib.h>

#include "base/util/clock.h"

enum {
    HELD_OUT = 24,    /* with one axis. With more, losses vary more, so there are more sizes. */
    MIN_HELD_OUT = 8, /* whatever the budget */
    DRAWS_FOR_EACH = 10,
    HELD_OUT_SEARCHES = 5,
    RIVAL_COUNT = 6, /* the fastest trials of the nearest searches, which are compiled already */
    MAX_FALLBACK_AUDITS = 3 * KT_MAX_FALLBACKS,
};

/* The audit. */

static bool has_passed(const kt_sample *sample, const kt_choice *config)
{
    const kt_result *trial = kt_trials_find(sample->trials, config);
    return trial && trial->outcome == KT_OUTCOME_OK;
}

/*
 * For each member, the sample nearest to the middle of the range. If possible it is one that the
 * member serves or, before there is a fit, one at which it has passed.
 */
static void find_audit_samples(kt_sample **out, const kt_range_tuning *r)
{
    const kt_sizes middle = kt_box_sequence(&r->samples.box, 0);
    double least[KT_PORTFOLIO_SIZE];
    for (size_t i = 0; i < r->samples.count; i++) {
        kt_sample *sample = r->samples.items[i];
        const kt_fit_leaf *answer = kt_fit_answer(&r->fit, &sample->sizes, sample->legal);
        const double octaves = kt_sizes_distance(&sample->sizes, &middle);
        for (kt_members left = sample->legal; left;) {
            const size_t member = kt_members_pop(&left);
            const bool suits = answer ? answer->member == member
                                      : has_passed(sample, r->portfolio.configs[member]);
            const double distance = octaves + (suits ? 0 : 1e6);
            if (!out[member] || distance < least[member]) {
                out[member] = sample;
                least[member] = distance;
            }
        }
    }
}

ktune_status kt_range_audit(kt_range_tuning *r, kt_members members)
{
    KT_SCOPED(kt_arena) scratch = {0};
    kt_sample *samples[KT_PORTFOLIO_SIZE] = {0};
    kt_box *boxes;
    KT_TRY(KT_NEW(boxes, r->fit.count + 1, &scratch, r->err));
    find_audit_samples(samples, r);
    while (members &= r->portfolio.all) {
        const size_t member = kt_members_pop(&members);
        size_t count = 0;
        for (size_t i = 0; i < r->fit.count; i++)
            if (r->fit.leaves[i].member == member)
                boxes[count++] = r->fit.leaves[i].box;
        if (samples[member])
            KT_TRY(kt_sample_audit(r, samples[member], r->portfolio.configs[member], boxes, count));
        r->portfolio.audited |= KT_MEMBER(member) & r->portfolio.all;
    }
    return KTUNE_OK;
}

/* Held-out sizes. */

static ktune_status add_rivals(kt_choice *rivals, size_t *count, kt_range_tuning *r,
                               const kt_sample *searched)
{
    KT_SCOPED(kt_arena) scratch = {0};
    const kt_trials *trials = searched->trials;
    size_t *order;
    KT_TRY(KT_NEW(order, trials->count + 1, &scratch, r->err));
    for (size_t i = 0; i < trials->count; i++)
        order[i] = i;
    kt_trials_sort(trials, order, trials->count);
    for (size_t i = 0; i < trials->count && i < RIVAL_COUNT / 2; i++)
        if (isfinite(trials->times_us[order[i]]))
            kt_choices_copy(rivals + (*count)++ * trials->width, kt_trials_config(trials, order[i]),
                            trials->width);
    return KTUNE_OK;
}

static ktune_status time_rivals(kt_range_tuning *r, kt_sample *sample)
{
    kt_choice rivals[2 * RIVAL_COUNT * KT_MAX_PARAMS];
    size_t count = kt_range_predict_best(rivals, RIVAL_COUNT, r, &sample->sizes);
    const kt_sample *first = kt_samples_nearest_search(&r->samples, &sample->sizes, NULL);
    const kt_sample *second = kt_samples_nearest_search(&r->samples, &sample->sizes, first);
    if (first)
        KT_TRY(add_rivals(rivals, &count, r, first));
    if (second)
        KT_TRY(add_rivals(rivals, &count, r, second));
    if (kt_surrogate_is_fitted(&r->surrogate))
        kt_range_want_predicted(r, sample);
    else
        kt_sample_want_promising(&r->samples, sample, r->portfolio.all);
    return kt_sample_measure(r, sample, rivals, count);
}

/*
 * The least of many noisy times is too low, so the fastest config and the answer are timed again.
 */
static ktune_status measure_loss(double *out, kt_range_tuning *r, kt_sample *sample,
                                 const kt_choice *answer)
{
    const kt_trials *trials = sample->trials;
    size_t fastest = kt_trials_index(trials, answer);
    kt_choice rival[KT_MAX_PARAMS];
    double answer_us;
    double rival_us;
    *out = 0;
    for (size_t i = 0; i < trials->count; i++) {
        const kt_choice *config = kt_trials_config(trials, i);
        if (trials->times_us[i] < trials->times_us[fastest] &&
            !kt_trials_find(&r->portfolio.banned, config) &&
            kt_range_is_legal(r, &sample->sizes, config))
            fastest = i;
    }
    if (fastest == kt_trials_index(trials, answer))
        return KTUNE_OK;
    kt_choices_copy(rival, kt_trials_config(trials, fastest), trials->width);
    KT_TRY(kt_sample_retime(&answer_us, r, sample, answer));
    KT_TRY(kt_sample_retime(&rival_us, r, sample, rival));
    *out = isfinite(answer_us) ? fmax(0, answer_us / rival_us - 1) : 0;
    return KTUNE_OK;
}

typedef struct tally {
    int64_t wanted;
    kt_loss loss; /* with the sum for its mean */
    double search_gains[HELD_OUT_SEARCHES];
    size_t searches;
    size_t unanswered;
} tally;

static ktune_status check_size(tally *t, kt_range_tuning *r, const kt_sizes *sizes)
{
    kt_sample *sample;
    double loss;
    KT_TRY(kt_sample_open(&sample, r, sizes));
    kt_samples_locate(&r->samples, sample);
    KT_TRY(KT_GROW(r->held_out, r->held_out_count, &r->arena, r->err));
    r->held_out[r->held_out_count++] = sample;
    const kt_fit_leaf *leaf = kt_fit_answer(&r->fit, sizes, sample->legal);
    t->unanswered += !leaf;
    if (!leaf)
        return KTUNE_OK;
    const kt_choice *answer = r->portfolio.configs[leaf->member];
    sample->wanted = KT_MEMBER(leaf->member);
    KT_TRY(time_rivals(r, sample));
    if (!isfinite(kt_sample_best_us(sample, KT_MEMBER(leaf->member))))
        return KTUNE_OK;
    KT_TRY(kt_sample_descend(r, sample, r->portfolio.all));
    KT_TRY(measure_loss(&loss, r, sample, answer));
    const bool is_due = t->loss.sizes * HELD_OUT_SEARCHES >= t->wanted * (int64_t)t->searches;
    if (is_due && (t->searches == 0 || kt_now() < r->deadline)) {
        const double before = loss;
        KT_TRY(kt_sample_search(r, sample, (r->deadline - kt_now()) / (2 * HELD_OUT_SEARCHES)));
        KT_TRY(kt_sample_measure(r, sample, NULL, 0)); /* which bans a member that failed in it */
        KT_TRY(measure_loss(&loss, r, sample, answer));
        t->search_gains[t->searches++] = loss - before;
    }
    t->loss.sizes++;
    t->loss.mean += loss;
    t->loss.worst = fmax(t->loss.worst, loss);
    return KTUNE_OK;
}

/* Only a few sizes get a search, so the others are taken to lose the median of what those gain. */
static kt_loss summarise(tally *t)
{
    kt_loss loss = t->loss;
    if (loss.sizes == 0)
        return loss;
    qsort(t->search_gains, t->searches, sizeof *t->search_gains, kt_compare_doubles);
    const double unseen = fmax(0, t->search_gains[(t->searches - 1) / 2]);
    loss.mean =
        (loss.mean + unseen * (double)(loss.sizes - (int64_t)t->searches)) / (double)loss.sizes;
    loss.worst = fmax(loss.worst, loss.mean);
    return loss;
}

ktune_status kt_range_hold_out(kt_loss *out, kt_range_tuning *r)
{
    KT_SCOPED(kt_map) seen = {0};
    kt_random random = {kt_hash_number(kt_hash_string(0, "held out"), r->options->seed)};
    const double share = r->task->share;
    r->held_out = NULL;
    r->held_out_count = 0;
    tally t = {.wanted = kt_box_axis_count(&r->samples.box) > 1 ? 4 * HELD_OUT : HELD_OUT};
    for (int draw = 0; draw < DRAWS_FOR_EACH * t.wanted && kt_range_is_fit_intact(r) &&
                       t.loss.sizes < (kt_now() < r->deadline ? t.wanted : MIN_HELD_OUT);
         draw++) {
        kt_sizes sizes = kt_box_draw(&r->samples.box, &random);
        bool is_legal;
        KT_TRY(kt_range_make_legal(&sizes, &is_legal, r));
        if (!is_legal || kt_samples_find(&r->samples, &sizes) ||
            kt_map_get(&seen, kt_sizes_hash(&sizes)))
            continue;
        KT_TRY(kt_map_put(&seen, kt_sizes_hash(&sizes), r, r->err));
        KT_TRY(check_size(&t, r, &sizes));
        r->task->share = share + (1 - share) * (double)t.loss.sizes / (double)t.wanted;
    }
    if (t.unanswered > 0)
        kt_run_warn(
            r->run,
            "no region's config is legal at %zu of %zu sizes drawn from %s. The table's loss "
            "leaves those out.",
            t.unanswered, seen.count, r->task->task.label);
    *out = summarise(&t);
    return KTUNE_OK;
}

ktune_status kt_range_adopt_held_out(kt_range_tuning *r)
{
    for (size_t i = 0; i < r->held_out_count && r->samples.count < KT_MAX_SAMPLE_COUNT; i++) {
        KT_TRY(kt_samples_add(&r->samples, r->held_out[i], &r->arena, r->err));
        kt_samples_raise_effort(&r->samples, r->held_out[i], KT_EFFORT_DESCENT);
    }
    return KTUNE_OK;
}

/* Fallbacks. */

static ktune_status list_serving(kt_trials *out, kt_range_tuning *r)
{
    for (kt_members left = r->fit.used; left;)
        KT_TRY(kt_trials_put(out, r->portfolio.configs[kt_members_pop(&left)], &(kt_result){0},
                             r->err));
    for (size_t i = 0; i < r->task->listed_count; i++)
        if (r->task->listed[i]->has_winner)
            KT_TRY(kt_trials_put(out, r->task->listed[i]->winner, &(kt_result){0}, r->err));
    return KTUNE_OK;
}

/* One that fails its audit is banned, and the next slower trial takes its place. */
ktune_status kt_range_add_fallbacks(kt_regions *regions, kt_range_tuning *r)
{
    KT_SCOPED(kt_trials) serving = {.width = r->space->param_count, .keeps_times_only = true};
    KT_SCOPED(kt_trials) passed = serving;
    const kt_fallback_request request = {r->space, &r->task->task.default_point, &r->samples,
                                         &serving, &r->portfolio.banned};
    kt_fallback found[KT_MAX_FALLBACKS];
    size_t count = 0;
    size_t audits = 0;
    KT_TRY(list_serving(&serving, r));
    for (size_t banned = SIZE_MAX; banned != r->portfolio.banned.count;) {
        banned = r->portfolio.banned.count;
        KT_TRY(kt_fallbacks_find(found, &count, &request, r->err));
        for (kt_fallback *f = found; f < found + count && audits < MAX_FALLBACK_AUDITS; f++) {
            if (kt_trials_find(&passed, f->config))
                continue;
            audits++;
            KT_TRY(kt_sample_audit(r, f->sample, f->config, NULL, 0));
            if (!kt_trials_find(&r->portfolio.banned, f->config))
                KT_TRY(kt_trials_put(&passed, f->config, &(kt_result){0}, r->err));
        }
    }
    for (size_t i = 0; i < count; i++)
        if (kt_trials_find(&passed, found[i].config))
            KT_TRY(kt_range_add_region(
                regions, r, (kt_region){r->task->range.box, .is_fallback = true}, found[i].config));
    return KTUNE_OK;
}
