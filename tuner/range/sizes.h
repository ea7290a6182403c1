/* Choosing sizes in a box. Each array of sizes has one for each of KT_MAX_KEYS keys. */
#ifndef KT_TUNER_RANGE_SIZES_H
#define KT_TUNER_RANGE_SIZES_H

#include "base/space/range.h"
#include "tuner/domain/random.h"

typedef struct kt_sizes {
    int64_t at[KT_MAX_KEYS];
} kt_sizes;

kt_sizes kt_sizes_of(const kt_point *point, const kt_space *space);
uint64_t kt_sizes_hash(const kt_sizes *sizes);

/* The sum, over the keys, of the octaves between the two sizes. */
double kt_sizes_distance(const kt_sizes *a, const kt_sizes *b);

/* Whether `a` is at least `b` in every key. */
bool kt_sizes_dominate(const kt_sizes *a, const kt_sizes *b);

/* The keys that have more than one size. */
size_t kt_box_axis_count(const kt_box *box);
size_t kt_box_first_axis(const kt_box *box); /* it must have one */
double kt_box_size_count(const kt_box *box);
double kt_span_octaves(kt_span span);
bool kt_box_has(const kt_box *box, const kt_sizes *sizes);

/* The next three give multiples of the box's steps, and no size of 0 unless there is no other. */

/* The box's least sizes, or its greatest. */
kt_sizes kt_box_corner(const kt_box *box, bool is_greatest);

/* Item `index` of a low-discrepancy sequence, which is log-uniform. The first is the middle. */
kt_sizes kt_box_sequence(const kt_box *box, size_t index);

/* Log-uniform too. */
kt_sizes kt_box_draw(const kt_box *box, kt_random *random);

/* The sizes that lie a `share` of the way from `a` to `b`, by ratio. */
kt_sizes kt_sizes_between(const kt_sizes *a, const kt_sizes *b, double share);

enum { KT_MAX_ROUNDING = 1 << 16 }; /* the largest factor that is tried to make sizes legal */

/* Move each size to the nearest multiple of `factor` steps, if the box has one. */
kt_sizes kt_sizes_round(const kt_sizes *sizes, const kt_box *box, int64_t factor);

/*
 * Lower each size to an odd multiple of `factor` steps. False if one has under four such multiples.
 */
bool kt_sizes_odd_multiple(kt_sizes *out, const kt_sizes *sizes, const kt_box *box, int64_t factor);

enum { KT_BOX_TRIES = 256 }; /* after which a config counts as illegal throughout a box */

/* Try number `index` at legal sizes in a part of `box`: points of the sequence, ever rounder. */
kt_sizes kt_box_try(const kt_box *part, const kt_box *box, size_t index);

/* Make those tries, for the config and the GPU that the point has. */
bool kt_box_find_legal(kt_sizes *out, const kt_box *part, const kt_range *range, kt_point point,
                       const kt_space *space);

/* The number from `least` to `most` with the most trailing zero bits. Cliffs lie at such sizes. */
int64_t kt_roundest(int64_t least, int64_t most);

/* Cut a box's widest key at a round size near its middle. False if every key has too few sizes. */
bool kt_box_halve(kt_box halves[2], const kt_box *box);

/*
 * A multiple of `step` at which to bisect the gap between two others. False if they are adjacent.
 */
bool kt_size_bisect(int64_t *out, int64_t below, int64_t above, int64_t step);

/* A problem that stands for the range: round sizes, near its middle if those are tuned. */
kt_point kt_range_example(const kt_range *range, const kt_space *space);

#endif
