#include "tuner/range/samples.h"

#include <math.h>
#include <string.h>

#define PROMISING_LOSS 0.15 /* a config that is further behind is not timed at the next sample */
#define UNKNOWN_LOSS 1.0
#define GAIN_FOR_EACH_OCTAVE 0.004 /* that a search is expected to bring, far from the others */
#define NOISE 0.02

kt_sample *kt_samples_find(const kt_samples *samples, const kt_sizes *sizes)
{
    for (size_t i = 0; i < samples->count; i++)
        if (memcmp(&samples->items[i]->sizes, sizes, sizeof *sizes) == 0)
            return samples->items[i];
    return NULL;
}

bool kt_samples_have_run(const kt_samples *samples, const kt_sizes *sizes)
{
    for (size_t i = 0; i < samples->count; i++) {
        const kt_sample *sample = samples->items[i];
        if (kt_sizes_dominate(&sample->sizes, sizes) &&
            isfinite(kt_sample_best_us(sample, sample->timed)))
            return true;
    }
    return false;
}

bool kt_samples_rule_out(const kt_samples *samples, const kt_sizes *sizes)
{
    for (size_t i = 0; i < samples->count; i++)
        if (samples->items[i]->is_too_slow && kt_sizes_dominate(sizes, &samples->items[i]->sizes))
            return true;
    return false;
}

/* Neighbours. */

static void offer_neighbour(kt_sample *sample, kt_sample *other, double distance)
{
    size_t place = KT_NEIGHBOUR_COUNT;
    for (; place > 0 && (!sample->neighbours[place - 1] || sample->distances[place - 1] > distance);
         place--) {
        if (place == KT_NEIGHBOUR_COUNT)
            continue;
        sample->neighbours[place] = sample->neighbours[place - 1];
        sample->distances[place] = sample->distances[place - 1];
    }
    if (place < KT_NEIGHBOUR_COUNT) {
        sample->neighbours[place] = other;
        sample->distances[place] = distance;
    }
}

/* Samples that only bisect come in clusters, which would crowd out every other neighbour. */
static void link_neighbours(const kt_samples *samples, kt_sample *sample, bool is_mutual)
{
    memset((void *)sample->neighbours, 0, sizeof sample->neighbours);
    sample->distance_to[KT_EFFORT_DESCENT] = sample->distance_to[KT_EFFORT_SEARCH] = HUGE_VAL;
    for (size_t i = 0; i < samples->count; i++) {
        kt_sample *other = samples->items[i];
        const double distance = kt_sizes_distance(&sample->sizes, &other->sizes);
        for (kt_effort each = KT_EFFORT_DESCENT; each <= other->effort; each++)
            sample->distance_to[each] = fmin(sample->distance_to[each], distance);
        if (!other->only_bisects)
            offer_neighbour(sample, other, distance);
        if (is_mutual && !sample->only_bisects)
            offer_neighbour(other, sample, distance);
    }
}

void kt_samples_locate(const kt_samples *samples, kt_sample *sample)
{
    link_neighbours(samples, sample, false);
}

ktune_status kt_samples_add(kt_samples *samples, kt_sample *sample, kt_arena *arena,
                            ktune_error *err)
{
    link_neighbours(samples, sample, true);
    KT_TRY(KT_GROW(samples->items, samples->count, arena, err));
    samples->items[samples->count++] = sample;
    return KTUNE_OK;
}

/* Losses. */

double kt_sample_best_us(const kt_sample *sample, kt_members members)
{
    double best = HUGE_VAL;
    for (members &= sample->timed & sample->legal; members;) {
        const double time_us = sample->times_us[kt_members_pop(&members)];
        best = time_us < best ? time_us : best;
    }
    return best;
}

size_t kt_sample_leader(const kt_sample *sample, kt_members members)
{
    size_t leader = kt_members_pop(&members);
    while (members) {
        const size_t member = kt_members_pop(&members);
        if (kt_sample_best_us(sample, KT_MEMBER(member)) <
            kt_sample_best_us(sample, KT_MEMBER(leader)))
            leader = member;
    }
    return leader;
}

static double loss_of(double time_us, double best_us)
{
    return isfinite(time_us) ? time_us / best_us - 1 : HUGE_VAL;
}

static double estimated_loss(const kt_sample *sample, size_t member)
{
    for (size_t i = 0; i < KT_NEIGHBOUR_COUNT && sample->neighbours[i]; i++) {
        const kt_sample *other = sample->neighbours[i];
        if (other->timed & KT_MEMBER(member))
            return fmax(PROMISING_LOSS,
                        loss_of(other->times_us[member], kt_sample_best_us(other, sample->legal)));
    }
    return UNKNOWN_LOSS;
}

void kt_sample_losses(double *out, const kt_sample *sample, kt_members members)
{
    const double best_us = kt_sample_best_us(sample, sample->legal);
    while (members) {
        const size_t member = kt_members_pop(&members);
        out[member] = sample->timed & KT_MEMBER(member) ? loss_of(sample->times_us[member], best_us)
                                                        : estimated_loss(sample, member);
    }
}

double kt_sample_loss(const kt_sample *sample, size_t member)
{
    double losses[KT_PORTFOLIO_SIZE];
    kt_sample_losses(losses, sample, KT_MEMBER(member));
    return losses[member];
}

/* What to time. */

/* The members that did well at `sample`, among those that are legal at `other`. */
static kt_members promising_at(const kt_sample *sample, const kt_sample *other)
{
    const double limit_us = (1 + PROMISING_LOSS) * kt_sample_best_us(sample, other->legal);
    kt_members promising = 0;
    for (kt_members left = sample->timed; left;) {
        const size_t member = kt_members_pop(&left);
        promising |= sample->times_us[member] < limit_us ? KT_MEMBER(member) : 0;
    }
    return promising;
}

/* Two for each axis, and two more. */
static size_t near_count(const kt_samples *samples)
{
    const size_t count = 2 * kt_box_axis_count(&samples->box) + 2;
    return count < KT_NEIGHBOUR_COUNT ? count : KT_NEIGHBOUR_COUNT;
}

/* A member that is illegal at the nearest neighbours is judged by the next where it is legal. */
void kt_sample_want_promising(const kt_samples *samples, kt_sample *sample, kt_members members)
{
    const size_t near = near_count(samples);
    kt_members unjudged = members & sample->legal;
    for (size_t i = 0; i < KT_NEIGHBOUR_COUNT && sample->neighbours[i]; i++) {
        const kt_sample *other = sample->neighbours[i];
        if (i < near || unjudged & other->legal)
            sample->wanted |= promising_at(other, sample) & (i < near ? members : unjudged);
        unjudged &= ~other->legal;
    }
    sample->wanted |= unjudged;
}

void kt_samples_want_promising(const kt_samples *samples, kt_members members)
{
    const size_t near = near_count(samples);
    for (size_t i = 0; i < samples->count; i++) {
        kt_sample *sample = samples->items[i];
        if (sample->only_bisects)
            continue;
        for (size_t j = 0; j < near && sample->neighbours[j]; j++)
            sample->neighbours[j]->wanted |= promising_at(sample, sample->neighbours[j]) & members;
        kt_sample_want_promising(samples, sample, members);
    }
}

/* Where to search. */

const kt_sample *kt_samples_nearest_search(const kt_samples *samples, const kt_sizes *sizes,
                                           const kt_sample *except)
{
    const kt_sample *nearest = NULL;
    double least = HUGE_VAL;
    for (size_t i = 0; i < samples->count; i++) {
        const kt_sample *other = samples->items[i];
        if (other->effort < KT_EFFORT_SEARCH || other == except)
            continue;
        const double distance = kt_sizes_distance(sizes, &other->sizes);
        nearest = distance < least ? other : nearest;
        least = fmin(least, distance);
    }
    return nearest;
}

/* The corners are left out: one is the slowest to time, and neither speaks for many others. */
static bool is_worth_effort(const kt_samples *samples, const kt_sample *sample, kt_effort effort)
{
    const kt_sizes corners[] = {kt_box_corner(&samples->box, false),
                                kt_box_corner(&samples->box, true)};
    const bool is_corner = memcmp(&sample->sizes, &corners[0], sizeof corners[0]) == 0 ||
                           memcmp(&sample->sizes, &corners[1], sizeof corners[1]) == 0;
    const bool has_others = samples->count > 2 * KT_COUNT(corners);
    return sample->effort < effort && !sample->only_bisects && !(is_corner && has_others);
}

/* A larger problem that takes less time shows that this one could be faster. */
static double excess_over_larger(const kt_sample *sample)
{
    const double own_us = kt_sample_best_us(sample, sample->legal);
    double excess = 0;
    for (size_t i = 0; i < KT_NEIGHBOUR_COUNT && sample->neighbours[i]; i++) {
        const kt_sample *other = sample->neighbours[i];
        if (kt_sizes_dominate(&other->sizes, &sample->sizes))
            excess = fmax(excess, own_us / kt_sample_best_us(other, other->legal) - 1 - NOISE);
    }
    return excess;
}

void kt_samples_raise_effort(const kt_samples *samples, kt_sample *sample, kt_effort effort)
{
    sample->effort = effort > sample->effort ? effort : sample->effort;
    for (size_t i = 0; i < samples->count; i++) {
        kt_sample *other = samples->items[i];
        const double distance = kt_sizes_distance(&sample->sizes, &other->sizes);
        for (kt_effort each = KT_EFFORT_DESCENT; each <= effort; each++)
            other->distance_to[each] = fmin(other->distance_to[each], distance);
    }
}

kt_sample *kt_samples_farthest(const kt_samples *samples, kt_effort effort)
{
    kt_sample *found = NULL;
    for (size_t i = 0; i < samples->count; i++) {
        kt_sample *sample = samples->items[i];
        if (is_worth_effort(samples, sample, effort) &&
            (!found || sample->distance_to[effort] > found->distance_to[effort]))
            found = sample;
    }
    return found;
}

/* Where a descent gained much, the members were far from the optimum, and may still be. */
static double expected_gain(const kt_sample *sample)
{
    const double distance = sample->distance_to[KT_EFFORT_SEARCH];
    const bool is_timed = isfinite(kt_sample_best_us(sample, sample->legal));
    if (!sample->legal)
        return HUGE_VAL;
    const double evidence = sample->gain + (is_timed ? excess_over_larger(sample) : 0);
    return distance * GAIN_FOR_EACH_OCTAVE + fmin(distance, 1) * evidence / 3;
}

kt_sample *kt_samples_most_promising(double *gain, const kt_samples *samples)
{
    kt_sample *found = NULL;
    *gain = 0;
    for (size_t i = 0; i < samples->count; i++) {
        kt_sample *sample = samples->items[i];
        const bool may_search = is_worth_effort(samples, sample, KT_EFFORT_SEARCH) ||
                                (!sample->legal && sample->effort < KT_EFFORT_SEARCH);
        const double expected = may_search ? expected_gain(sample) : 0;
        found = expected > *gain ? sample : found;
        *gain = fmax(*gain, expected);
    }
    return found;
}
