/*
 * Matching: finding the nearest legal winner for a lookup's sizes.
 *
 * A row is a winner, which lies at one size, or a region of a range table, which covers a box of
 * sizes. The rows are divided into groups, the most similar GPU's first. A group with one size axis
 * and a few rows that do not overlap is a "line": it is sorted by size and searched with bit masks,
 * almost without branches. Any other group is a k-d tree. All of this is constant data.
 *
 * Exported C headers paste this file, so it is freestanding, and valid as C11 and as C++17.
 */
#ifndef KT_BASE_MATCH_MATCH_H
#define KT_BASE_MATCH_MATCH_H

#include "base/expr/eval.h"

enum {
    KT_MAX_AXES = 16,      /* sizes in a lookup */
    KT_MAX_LINE_ROWS = 64, /* one bit each */
    KT_MAX_LEAF_ROWS = 8,
    KT_MAX_FILTER_WORDS = 4,  /* of a set of filters, which has a bit for each number */
    KT_MAX_NEAR_DISTANCE = 16 /* beyond this, the next GPU's winners are searched too */
};

/* The values are those of the library's ktune_match. */
typedef enum kt_match {
    KT_MATCH_NONE,
    KT_MATCH_EXACT,
    KT_MATCH_NEAREST,
    KT_MATCH_SIMILAR_GPU,
    KT_MATCH_DEFAULT
} kt_match;

/* Which sizes a winner may serve besides its own: any, only smaller ones, or none. */
typedef enum kt_reach { KT_REACH_ANY, KT_REACH_DOWN, KT_REACH_OWN } kt_reach;

/* One of a lookup's sizes. */
typedef struct kt_axis {
    size_t slot; /* where rules read it; below KT_MAX_AXES */
    kt_reach reach;
} kt_axis;

/* The multiples of `step` from `least` to `most`. */
typedef struct kt_span {
    int64_t least;
    int64_t most;
    int64_t step;
} kt_span;

/*
 * Where a config is legal. Both arrays have a span for each axis. The filter has the rules that
 * spans say little about, such as one that relates two sizes. Many winners share a filter, so a
 * tree search that sees it fail skips them all.
 */
typedef struct kt_guard {
    const kt_span *allowed; /* it is illegal outside these, */
    const kt_span *proven;  /* legal inside these, */
    const kt_expr *filter;  /* and elsewhere legal if these two hold; either may be NULL */
    const kt_expr *rule;
    size_t filter_number; /* the same for equal filters; 0 for none, or if the numbers ran out */
} kt_guard;

/* A winner, a region or a default. */
typedef struct kt_match_row {
    const kt_guard *guard;
    uint32_t config;
    uint32_t rank; /* of two winners that are equally near, the lower answers */
} kt_match_row;

/* The sizes from `start` to the next segment's start. Bit i of a mask stands for row i. */
typedef struct kt_segment {
    int64_t start;
    uint64_t allowed; /* the rows whose allowed span covers it, ignoring their steps */
    uint64_t proven;
    uint64_t below; /* the rows that begin at `start` or under it */
} kt_segment;

/* The rows of a line that serve only multiples of `step`. */
typedef struct kt_stride {
    int64_t step;
    uint64_t rows;
} kt_stride;

/* Along one axis: where the rows under a tree's node lie, and what any of them may serve. */
typedef struct kt_extent {
    double low; /* points, as kt_size_point() gives them */
    double high;
    kt_span allowed;
} kt_extent;

/* A distance: the product of the larger size of each pair, over that of the smaller. */
typedef struct kt_ratio {
    double larger;
    double smaller;
} kt_ratio;

/* One GPU's winners, or one range table's regions, that agree in every size that is fixed. */
typedef struct kt_group {
    kt_match match;       /* the best kind of match that it can give */
    double near_enough;   /* no later group is searched if the answer so far is this near */
    uint64_t later_sizes; /* unless this Bloom filter of its GPU's later winners has the sizes */
    kt_ratio offset;      /* the distance in the fixed sizes */
    size_t row_count;
    const kt_match_row *rows;
    const int64_t *sizes; /* for each row, one for each axis: a region's largest */
    const double *lows;   /* likewise, where it begins and ends, from kt_size_point() */
    const double *highs;

    /* A line has its rows in order of size. */
    const kt_segment *segments;
    size_t segment_count;
    const kt_stride *strides;
    size_t stride_count;

    /* A tree has an extent for each node and axis. Nodes 2i + 1 and 2i + 2 halve node i's rows. */
    const kt_extent *extents;
    size_t node_count;
    const uint64_t *filter_sets; /* for each node, the filter numbers of the rows under it */
    size_t filter_words;         /* of each set; 0 if no filter has a number */
} kt_group;

typedef struct kt_matcher {
    const kt_axis *axes;
    size_t axis_count;
    const kt_group *groups;
    size_t group_count;
    const kt_match_row *defaults;
    size_t default_count;
} kt_matcher;

typedef struct kt_answer {
    const kt_match_row *row; /* NULL if nothing is legal */
    kt_match match;
} kt_answer;

/* For slow paths, which would raise register pressure in the fast one if they were inlined. */
#define KT_OUT_OF_LINE __attribute__((noinline, unused)) static

/* Legality. */

static inline bool kt_is_multiple(int64_t size, int64_t step)
{
    return ((step & (step - 1)) == 0 ? size & (step - 1) : size % step) == 0;
}

static inline bool kt_span_has(const kt_span *span, int64_t size)
{
    return span->least <= size && size <= span->most && kt_is_multiple(size, span->step);
}

static inline bool kt_reaches(kt_reach reach, int64_t tuned, int64_t size)
{
    return reach == KT_REACH_ANY || size == tuned || (reach == KT_REACH_DOWN && size < tuned);
}

KT_OUT_OF_LINE bool kt_rule_holds(const kt_matcher *matcher, const kt_expr *rule,
                                  const int64_t *sizes)
{
    kt_value slots[KT_MAX_AXES];
    kt_value holds;
    slots[0] = kt_int(0); /* for compilers, which cannot know that there is an axis */
    for (size_t axis = 0; axis < matcher->axis_count; axis++)
        slots[matcher->axes[axis].slot] = kt_int(sizes[axis]);
    return kt_eval(rule, slots, &holds) == KT_FAULT_NONE && kt_is_true(&holds);
}

static inline bool kt_holds_if_any(const kt_matcher *matcher, const kt_expr *rule,
                                   const int64_t *sizes)
{
    return !rule || kt_rule_holds(matcher, rule, sizes);
}

typedef enum kt_legality { KT_LEGAL, KT_ILLEGAL, KT_FILTERED_OUT } kt_legality;

static inline kt_legality kt_rules_check(const kt_matcher *matcher, const kt_guard *guard,
                                         const int64_t *sizes)
{
    if (!kt_holds_if_any(matcher, guard->filter, sizes))
        return KT_FILTERED_OUT;
    return kt_holds_if_any(matcher, guard->rule, sizes) ? KT_LEGAL : KT_ILLEGAL;
}

static inline kt_legality kt_guard_check(const kt_matcher *matcher, const kt_guard *guard,
                                         const int64_t *sizes)
{
    bool is_proven = true;
    for (size_t axis = 0; axis < matcher->axis_count; axis++) {
        if (!kt_span_has(&guard->allowed[axis], sizes[axis]))
            return KT_ILLEGAL;
        is_proven = is_proven && kt_span_has(&guard->proven[axis], sizes[axis]);
    }
    return is_proven ? KT_LEGAL : kt_rules_check(matcher, guard, sizes);
}

static inline bool kt_guard_allows(const kt_matcher *matcher, const kt_guard *guard,
                                   const int64_t *sizes)
{
    return kt_guard_check(matcher, guard, sizes) == KT_LEGAL;
}

/* Distance. */

/* A size as a coordinate for distances, where 0 counts as a half. */
static inline double kt_size_point(int64_t size)
{
    return size > 0 ? (double)size : 0.5;
}

/* `ratio` times that between a point and the nearest from `low` to `high`. */
static inline kt_ratio kt_ratio_times(kt_ratio ratio, double low, double high, double point)
{
    ratio.larger *= low > point ? low : point;
    ratio.smaller *= high < point ? high : point;
    return ratio;
}

static inline double kt_distance(kt_ratio ratio)
{
    return ratio.larger / ratio.smaller;
}

/* The best answer so far. */
typedef struct kt_candidate {
    kt_answer answer;
    double distance; /* infinite while there is none */
} kt_candidate;

static inline bool kt_is_nearer(const kt_match_row *row, double distance, const kt_candidate *best)
{
    return distance < best->distance ||
           (distance <= best->distance && best->answer.row && row->rank < best->answer.row->rank);
}

static inline kt_candidate kt_candidate_of(const kt_group *group, size_t row, double distance,
                                           bool has_own_sizes)
{
    const kt_match inexact = group->match == KT_MATCH_EXACT ? KT_MATCH_NEAREST : group->match;
    const kt_candidate candidate = {{&group->rows[row], has_own_sizes ? group->match : inexact},
                                    distance};
    return candidate;
}

/* Lines. */

static inline const kt_segment *kt_segment_at(const kt_group *line, int64_t size)
{
    const kt_segment *segment = line->segments;
    for (size_t count = line->segment_count; count > 1; count -= count / 2)
        segment = segment[count / 2].start <= size ? segment + count / 2 : segment;
    return segment;
}

/* The nearest of `rows`, which is not empty: the last one below the point, or the first above. */
static inline size_t kt_line_nearest(const kt_group *line, uint64_t rows, uint64_t below,
                                     double point)
{
    /* Where one side has no row, both come to the same one. */
    const size_t left = (size_t)(63 ^ __builtin_clzll(rows & (below | (0 - rows))));
    const uint64_t above = rows & ~below;
    const size_t right = (size_t)__builtin_ctzll(above | (uint64_t)(above == 0) << left);
    const double middle_squared = line->highs[left] * line->lows[right];
    if (point * point == middle_squared)
        return line->rows[left].rank < line->rows[right].rank ? left : right;
    return left + (right - left) * (point * point > middle_squared);
}

static inline kt_candidate kt_line_search(const kt_matcher *matcher, const kt_group *line,
                                          const int64_t *size, kt_candidate best)
{
    const kt_segment *segment = kt_segment_at(line, *size);
    const double point = kt_size_point(*size);
    uint64_t rows = segment->allowed;
    for (size_t i = 0; i < line->stride_count; i++) {
        const kt_stride *stride = &line->strides[i];
        rows &= ~stride->rows | (0 - (uint64_t)kt_is_multiple(*size, stride->step));
    }
    while (rows != 0) {
        const size_t row = kt_line_nearest(line, rows, segment->below, point);
        const double distance =
            kt_distance(kt_ratio_times(line->offset, line->lows[row], line->highs[row], point));
        if (!kt_is_nearer(&line->rows[row], distance, &best))
            break;
        if (__builtin_expect((segment->proven >> row & 1) != 0, true) ||
            kt_rules_check(matcher, line->rows[row].guard, size) == KT_LEGAL)
            return kt_candidate_of(line, row, distance, line->sizes[row] == *size);
        rows &= ~((uint64_t)1 << row);
    }
    return best;
}

/* Trees. */

typedef struct kt_tree_walk {
    const kt_matcher *matcher;
    const kt_group *tree;
    const int64_t *sizes;
    double points[KT_MAX_AXES];
    kt_candidate best;
    bool has_failed_filter;
    uint64_t failed_filters[KT_MAX_FILTER_WORDS];
} kt_tree_walk;

/* Make the row the best so far, if it may serve. */
static inline void kt_tree_consider(kt_tree_walk *walk, size_t row, double distance)
{
    const kt_matcher *matcher = walk->matcher;
    const int64_t *tuned = &walk->tree->sizes[row * matcher->axis_count];
    bool has_own_sizes = true;
    for (size_t axis = 0; axis < matcher->axis_count; axis++) {
        if (!kt_reaches(matcher->axes[axis].reach, tuned[axis], walk->sizes[axis]))
            return;
        has_own_sizes = has_own_sizes && tuned[axis] == walk->sizes[axis];
    }
    const kt_guard *guard = walk->tree->rows[row].guard;
    const kt_legality legality = kt_guard_check(matcher, guard, walk->sizes);
    if (legality == KT_LEGAL) {
        walk->best = kt_candidate_of(walk->tree, row, distance, has_own_sizes);
    } else if (legality == KT_FILTERED_OUT && guard->filter_number != 0) {
        walk->has_failed_filter = true;
        walk->failed_filters[guard->filter_number / 64] |= (uint64_t)1 << guard->filter_number % 64;
    }
}

static inline bool kt_row_is_filtered_out(const kt_tree_walk *walk, size_t row)
{
    const size_t number = walk->tree->rows[row].guard->filter_number;
    return (walk->failed_filters[number / 64] >> number % 64 & 1) != 0;
}

static inline bool kt_node_is_filtered_out(const kt_tree_walk *walk, size_t node)
{
    const size_t words = walk->tree->filter_words;
    uint64_t left = 0;
    for (size_t i = 0; i < words; i++)
        left |= walk->tree->filter_sets[node * words + i] & ~walk->failed_filters[i];
    return left == 0;
}

static inline void kt_leaf_search(kt_tree_walk *walk, size_t first, size_t count)
{
    const kt_group *tree = walk->tree;
    const size_t axis_count = walk->matcher->axis_count;
    for (size_t row = first; row < first + count; row++) {
        if (walk->has_failed_filter && kt_row_is_filtered_out(walk, row))
            continue;
        kt_ratio ratio = tree->offset;
        for (size_t axis = 0; axis < axis_count; axis++)
            ratio = kt_ratio_times(ratio, tree->lows[row * axis_count + axis],
                                   tree->highs[row * axis_count + axis], walk->points[axis]);
        if (kt_is_nearer(&tree->rows[row], kt_distance(ratio), &walk->best))
            kt_tree_consider(walk, row, kt_distance(ratio));
    }
}

/* A lower bound on the distance of the rows under `node`, with a margin for rounding. */
static inline double kt_node_distance(const kt_tree_walk *walk, size_t node)
{
    const size_t axis_count = walk->matcher->axis_count;
    kt_ratio ratio = walk->tree->offset;
    for (size_t axis = 0; axis < axis_count; axis++) {
        const kt_extent *extent = &walk->tree->extents[node * axis_count + axis];
        ratio = kt_ratio_times(ratio, extent->low, extent->high, walk->points[axis]);
    }
    return kt_distance(ratio) * (1 - 0x1p-40);
}

static inline bool kt_node_may_serve(const kt_tree_walk *walk, size_t node)
{
    const size_t axis_count = walk->matcher->axis_count;
    for (size_t axis = 0; axis < axis_count; axis++)
        if (!kt_span_has(&walk->tree->extents[node * axis_count + axis].allowed, walk->sizes[axis]))
            return false;
    return true;
}

KT_OUT_OF_LINE void kt_node_search(kt_tree_walk *walk, size_t node, size_t first, size_t count)
{
    if ((walk->has_failed_filter && kt_node_is_filtered_out(walk, node)) ||
        !kt_node_may_serve(walk, node))
        return;
    if (count <= KT_MAX_LEAF_ROWS) {
        kt_leaf_search(walk, first, count);
        return;
    }
    const double distances[2] = {kt_node_distance(walk, 2 * node + 1),
                                 kt_node_distance(walk, 2 * node + 2)};
    const size_t nearer = distances[1] < distances[0];
    for (size_t turn = 0; turn < 2; turn++) {
        const size_t side = nearer ^ turn;
        if (distances[side] <= walk->best.distance)
            kt_node_search(walk, 2 * node + 1 + side, first + side * (count / 2),
                           (count + side) / 2);
    }
}

static inline bool kt_node_contains(const kt_tree_walk *walk, size_t node)
{
    const size_t axis_count = walk->matcher->axis_count;
    const kt_extent *extents = &walk->tree->extents[node * axis_count];
    int contains = 1;
    for (size_t axis = 0; axis < axis_count; axis++)
        contains &=
            (extents[axis].low <= walk->points[axis]) & (walk->points[axis] <= extents[axis].high);
    return contains != 0;
}

static inline bool kt_row_contains(const kt_tree_walk *walk, size_t row)
{
    const size_t first = row * walk->matcher->axis_count;
    int contains = 1;
    for (size_t axis = 0; axis < walk->matcher->axis_count; axis++)
        contains &= (walk->tree->lows[first + axis] <= walk->points[axis]) &
                    (walk->points[axis] <= walk->tree->highs[first + axis]);
    return contains != 0;
}

/* Search only the rows that contain the sizes. Those all have the least `distance`. */
KT_OUT_OF_LINE void kt_node_search_within(kt_tree_walk *walk, size_t node, size_t first,
                                          size_t count, double distance)
{
    while (count > KT_MAX_LEAF_ROWS) {
        const size_t left = kt_node_contains(walk, 2 * node + 1);
        const size_t right = kt_node_contains(walk, 2 * node + 2);
        if (left + right == 0)
            return;
        if (left + right == 2)
            kt_node_search_within(walk, 2 * node + 1, first, count / 2, distance);
        node = 2 * node + 1 + right;
        first += right * (count / 2);
        count = (count + right) / 2;
    }
    for (size_t row = first; row < first + count; row++)
        if (kt_row_contains(walk, row) &&
            kt_is_nearer(&walk->tree->rows[row], distance, &walk->best))
            kt_tree_consider(walk, row, distance);
}

KT_OUT_OF_LINE kt_candidate kt_tree_search(const kt_matcher *matcher, const kt_group *tree,
                                           const int64_t *sizes, kt_candidate best)
{
    kt_tree_walk walk;
    walk.matcher = matcher;
    walk.tree = tree;
    walk.sizes = sizes;
    walk.best = best;
    walk.has_failed_filter = false;
    for (size_t i = 0; i < KT_MAX_FILTER_WORDS; i++)
        walk.failed_filters[i] = 0;
    for (size_t axis = 0; axis < matcher->axis_count; axis++)
        walk.points[axis] = kt_size_point(sizes[axis]);
    /* Mostly a region contains the sizes, and it takes no distances to find that one. */
    if (tree->lows != tree->highs) {
        kt_node_search_within(&walk, 0, 0, tree->row_count, kt_distance(tree->offset));
        if (walk.best.answer.row != best.answer.row)
            return walk.best;
    }
    if (kt_node_distance(&walk, 0) <= best.distance)
        kt_node_search(&walk, 0, 0, tree->row_count);
    return walk.best;
}

/* Lookup. */

KT_OUT_OF_LINE kt_answer kt_default_answer(const kt_matcher *matcher, const int64_t *sizes)
{
    kt_answer answer = {NULL, KT_MATCH_NONE};
    for (size_t i = 0; i < matcher->default_count && !answer.row; i++) {
        if (kt_guard_allows(matcher, matcher->defaults[i].guard, sizes)) {
            answer.row = &matcher->defaults[i];
            answer.match = KT_MATCH_DEFAULT;
        }
    }
    return answer;
}

/* The bit that stands for the sizes in a Bloom filter. */
static inline uint64_t kt_sizes_bit(const int64_t *sizes, size_t count)
{
    uint64_t hash = 0;
    for (size_t axis = 0; axis < count; axis++)
        hash = (hash + (uint64_t)sizes[axis]) * 0x9E3779B97F4A7C15U;
    return (uint64_t)1 << (hash >> 58);
}

/* `sizes` has one for each axis. */
static inline kt_answer kt_match_sizes(const kt_matcher *matcher, const int64_t *sizes)
{
    kt_candidate best = {{NULL, KT_MATCH_NONE}, __builtin_inf()};
    for (size_t axis = 0; axis < matcher->axis_count; axis++)
        if (sizes[axis] < 0)
            return best.answer;
    for (size_t i = 0; i < matcher->group_count; i++) {
        const kt_group *group = &matcher->groups[i];
        const bool is_line = matcher->axis_count == 1 && group->segments;
        best = is_line ? kt_line_search(matcher, group, sizes, best)
                       : kt_tree_search(matcher, group, sizes, best);
        if (best.distance <= group->near_enough &&
            (group->later_sizes == 0 ||
             (group->later_sizes & kt_sizes_bit(sizes, matcher->axis_count)) == 0))
            break;
    }
    return best.answer.row ? best.answer : kt_default_answer(matcher, sizes);
}

#endif
