/* Adding samples to a range: at given sizes, at the listed ones, and in the gaps between those. */
#include "tuner/engine/range_tuning.h"

#include <math.h>

enum { MAX_GAP_SAMPLES = 96, DRAWS_FOR_EACH_ALIGNED = 3, MAX_REDRAWS = 8 };

kt_sizes kt_range_draw(const kt_range_tuning *r, const kt_box *box, size_t index)
{
    const kt_sizes sizes = kt_box_sequence(box, index);
    return kt_sizes_round(&sizes, box, index % DRAWS_FOR_EACH_ALIGNED == 1 ? r->alignment : 1);
}

static bool is_tunable(const kt_range_tuning *r, const kt_sizes *sizes)
{
    const kt_point point = kt_range_task_point(r->task, r->space, sizes);
    return kt_point_is_tunable(&point, r->space);
}

/* A redraw comes from far down the sequence, which no other draw reaches. */
static kt_sizes draw_tunable(const kt_range_tuning *r, const kt_box *box, size_t index)
{
    kt_sizes sizes = kt_range_draw(r, box, index);
    for (size_t i = 1; i <= MAX_REDRAWS && !is_tunable(r, &sizes); i++)
        sizes = kt_range_draw(r, box, index + (i * DRAWS_FOR_EACH_ALIGNED << 20));
    return sizes;
}

void kt_range_draw_servable(kt_sizes *out, size_t count, const kt_range_tuning *r,
                            const kt_box *box, size_t first)
{
    for (size_t i = 0; i < count; i++) {
        const kt_sizes drawn = out[i] = draw_tunable(r, box, first + i);
        for (int64_t factor = 2; factor <= KT_MAX_ROUNDING && !kt_portfolio_can_serve(r, &out[i]);
             factor *= 2)
            out[i] = kt_sizes_round(&drawn, box, factor);
    }
}

static ktune_status has_legal_config(bool *out, kt_range_tuning *r, const kt_sizes *sizes)
{
    KT_SCOPED_HANDLE(kt_domain) domain = NULL;
    kt_point point = kt_range_task_point(r->task, r->space, sizes);
    *out = false;
    if (!kt_point_is_tunable(&point, r->space))
        return KTUNE_OK;
    *out = kt_portfolio_can_serve(r, sizes);
    if (*out || r->task->fills_gaps || (*out = kt_point_set_default(&point, r->space)))
        return KTUNE_OK;
    KT_TRY(r->backend->calls->open_domain(r->backend, &domain, &point, r->err));
    *out = kt_domain_first(domain, (kt_choice[KT_MAX_PARAMS]){0});
    return KTUNE_OK;
}

ktune_status kt_range_make_legal(kt_sizes *sizes, bool *found, kt_range_tuning *r)
{
    const kt_sizes drawn = *sizes;
    /* Rounding the others would crowd the edge of `tuned_where`. */
    const bool may_round = is_tunable(r, sizes);
    KT_TRY(has_legal_config(found, r, sizes));
    for (int64_t factor = 2; may_round && !*found && factor <= KT_MAX_ROUNDING; factor *= 2) {
        const kt_sizes rounded = kt_sizes_round(&drawn, &r->samples.box, factor);
        if (kt_sizes_distance(&rounded, sizes) == 0)
            continue;
        *sizes = rounded;
        KT_TRY(kt_control_check(&r->run->session->control, r->err));
        KT_TRY(has_legal_config(found, r, sizes));
    }
    return KTUNE_OK;
}

ktune_status kt_range_add_sample(kt_sample **out, kt_range_tuning *r, const kt_sizes *sizes,
                                 bool only_bisects)
{
    KT_TRY(kt_sample_open(out, r, sizes));
    (*out)->only_bisects = only_bisects;
    return kt_samples_add(&r->samples, *out, &r->arena, r->err);
}

ktune_status kt_range_add_legal_sample(kt_sample **out, kt_range_tuning *r, kt_sizes sizes)
{
    bool is_legal = false;
    *out = NULL;
    if (r->samples.count < KT_MAX_SAMPLE_COUNT)
        KT_TRY(kt_range_make_legal(&sizes, &is_legal, r));
    return is_legal && !kt_samples_find(&r->samples, &sizes)
               ? kt_range_add_sample(out, r, &sizes, false)
               : KTUNE_OK;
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
        KT_TRY(kt_range_add_sample(&sample, r, &listed->sizes, false));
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
ktune_status kt_range_sample_gaps(kt_range_tuning *r)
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
            KT_TRY(kt_range_add_legal_sample(&(kt_sample *){0}, r,
                                             kt_sizes_between(a, b, (double)part / (double)parts)));
    }
    return KTUNE_OK;
}
