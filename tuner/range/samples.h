/*
 * What is known about a range: the times of a portfolio of configs at some sizes, the samples.
 * A config is timed only near samples where it did well, so most of the matrix is estimated.
 */
#ifndef KT_TUNER_RANGE_SAMPLES_H
#define KT_TUNER_RANGE_SAMPLES_H

#include "tuner/range/sizes.h"
#include "tuner/search/trials.h"

enum { KT_PORTFOLIO_SIZE = 64, KT_MAX_SAMPLE_COUNT = 4096, KT_NEIGHBOUR_COUNT = 16 };

/* A set of the portfolio's configs: bit i stands for member i. */
typedef uint64_t kt_members;

#define KT_MEMBER(index) ((kt_members)1 << (index))

/* Remove the lowest member from a set that is not empty, and give its index. */
static inline size_t kt_members_pop(kt_members *set)
{
    const size_t index = (size_t)__builtin_ctzll(*set);
    *set &= *set - 1;
    return index;
}

static inline size_t kt_members_count(kt_members set)
{
    return (size_t)__builtin_popcountll(set);
}

/* How hard a sample has been looked at for configs that are no members. */
typedef enum kt_effort { KT_EFFORT_NONE, KT_EFFORT_DESCENT, KT_EFFORT_SEARCH } kt_effort;

typedef struct kt_sample {
    kt_sizes sizes;
    kt_trials *trials; /* of any configs, members or not */

    kt_members legal;
    kt_members timed;
    kt_members wanted;                  /* to be timed, if they are legal */
    double times_us[KT_PORTFOLIO_SIZE]; /* INFINITY for a failure */
    bool only_bisects;                  /* it is so near others that it needs only `wanted` */
    bool is_too_slow;                   /* its trials run into the time limit, so it gets no more */

    kt_effort effort;
    double distance_to[KT_EFFORT_SEARCH + 1]; /* the nearest sample that has had such an effort */
    double gain; /* what its descent took off the members' least time, as a fraction */

    struct kt_sample *neighbours[KT_NEIGHBOUR_COUNT]; /* the nearest first; NULL after the last */
    double distances[KT_NEIGHBOUR_COUNT];
} kt_sample;

/* Set `box`, and leave the rest zero. */
typedef struct kt_samples {
    kt_box box;
    kt_sample **items;
    size_t count;
} kt_samples;

/* NULL if there is none of these sizes. */
kt_sample *kt_samples_find(const kt_samples *samples, const kt_sizes *sizes);

/* Whether a member has a time at these sizes or at greater ones. */
bool kt_samples_have_run(const kt_samples *samples, const kt_sizes *sizes);

/* Whether a sample of these sizes or of smaller ones is too slow. */
bool kt_samples_rule_out(const kt_samples *samples, const kt_sizes *sizes);

/* Give a sample its neighbours among these, without making it one of them. */
void kt_samples_locate(const kt_samples *samples, kt_sample *sample);

ktune_status kt_samples_add(kt_samples *samples, kt_sample *sample, kt_arena *arena,
                            ktune_error *err);

/* The least time of these members; INFINITY if none has one. */
double kt_sample_best_us(const kt_sample *sample, kt_members members);

/* The one of these members with that time, or else any. The set must not be empty. */
size_t kt_sample_leader(const kt_sample *sample, kt_members members);

/* A legal member's time over the least, minus 1. Where it has no time, this is an estimate. */
double kt_sample_loss(const kt_sample *sample, size_t member);

/* The same for several members at once, each at its own index. */
void kt_sample_losses(double *out, const kt_sample *sample, kt_members members);

/* Add those of `members` that did well nearby, or are unknown there, to the sample's `wanted`. */
void kt_sample_want_promising(const kt_samples *samples, kt_sample *sample, kt_members members);

/* The same for every sample. A member that did well at one is wanted at its neighbours too. */
void kt_samples_want_promising(const kt_samples *samples, kt_members members);

/* The nearest sample that was searched, other than `except`; or NULL. */
const kt_sample *kt_samples_nearest_search(const kt_samples *samples, const kt_sizes *sizes,
                                           const kt_sample *except);

void kt_samples_raise_effort(const kt_samples *samples, kt_sample *sample, kt_effort effort);

/* The sample that is farthest from all that have had this effort. NULL if all have. */
kt_sample *kt_samples_farthest(const kt_samples *samples, kt_effort effort);

/* The sample at which a search is expected to gain most, as a fraction of its time. */
kt_sample *kt_samples_most_promising(double *gain, const kt_samples *samples);

#endif
