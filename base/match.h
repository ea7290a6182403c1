/*
 * Matching: which of a table's configs answers for some sizes.
 *
 * The winners stand in groups, the most similar GPU's first. A group of one size is searched as a
 * line, with bit masks and hardly a branch; any other as a k-d tree. All of it is constant data.
 *
 * Exported C headers paste this file, so it is freestanding, and valid as C11 and as C++17.
 */
#ifndef KT_BASE_MATCH_H
#define KT_BASE_MATCH_H

#include "base/eval.h"

enum {
    KT_MAX_AXES = 16,      /* sizes in a lookup */
    KT_MAX_LINE_ROWS = 64, /* one bit each */
    KT_MAX_LEAF_ROWS = 8,
    KT_FAR = 16 /* past this distance, the next GPU's winners are looked at too */
};

/* The values are those of the library's ktune_match. */
typedef enum kt_match {
    KT_MATCH_NONE,
    KT_MATCH_EXACT,
    KT_MATCH_NEAREST,
    KT_MATCH_SIMILAR_GPU,
    KT_MATCH_DEFAULT
} kt_match;

/* Which sizes a winner may serve, beside its own: any, smaller ones, or no other. */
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

/* Where a config is legal. Both arrays have a span for each axis. */
typedef struct kt_guard {
    const kt_span *allowed; /* it is illegal outside these, */
    const kt_span *proven;  /* legal inside these, */
    const kt_expr *rule;    /* and elsewhere legal if this holds */
} kt_guard;

/* A winner, or a default. */
typedef struct kt_match_row {
    const kt_guard *guard;
    uint32_t config;
    uint32_t rank; /* of two winners that are equally near, the lower answers */
} kt_match_row;

/* A stretch of a line, up to the next one's start. Bit i of a mask stands for row i. */
typedef struct kt_segment {
    int64_t start;
    uint64_t allowed; /* steps aside */
    uint64_t proven;
    uint64_t below; /* the rows tuned at `start` or under it */
} kt_segment;

/* The rows of a line that serve only multiples of `step`. */
typedef struct kt_stride {
    int64_t step;
    uint64_t rows;
} kt_stride;

/* Along one axis: where the rows under a tree's node were tuned, and what any of them may serve. */
typedef struct kt_extent {
    int64_t low;
    int64_t high;
    kt_span allowed;
} kt_extent;

/* A distance: the product of the larger size of each pair, over that of the smaller. */
typedef struct kt_ratio {
    double larger;
    double smaller;
} kt_ratio;

/* The winners of one GPU that agree in every size that the table fixes. */
typedef struct kt_group {
    kt_match match;  /* the best that it can give */
    bool starts_gpu; /* the group before it is another GPU's */
    kt_ratio offset; /* the distance in the fixed sizes */
    size_t row_count;
    const kt_match_row *rows;
    const int64_t *sizes; /* for each row, one for each axis */

    /* A line has its rows in order of size. */
    const kt_segment *segments;
    size_t segment_count;
    const kt_stride *strides;
    size_t stride_count;

    /* A tree has an extent for each node and axis. Nodes 2i + 1 and 2i + 2 halve node i's rows. */
    const kt_extent *extents;
    size_t node_count;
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

static inline bool kt_rule_holds(const kt_matcher *matcher, const kt_expr *rule,
                                 const int64_t *sizes)
{
    kt_value slots[KT_MAX_AXES];
    kt_value verdict;
    slots[0] = kt_whole(0); /* for compilers, which cannot know that there is an axis */
    for (size_t axis = 0; axis < matcher->axis_count; axis++)
        slots[matcher->axes[axis].slot] = kt_whole(sizes[axis]);
    return kt_eval(rule, slots, &verdict) == KT_FAULT_NONE && kt_is_true(&verdict);
}

static inline bool kt_guard_admits(const kt_matcher *matcher, const kt_guard *guard,
                                   const int64_t *sizes)
{
    bool is_proven = true;
    for (size_t axis = 0; axis < matcher->axis_count; axis++) {
        if (!kt_span_has(&guard->allowed[axis], sizes[axis]))
            return false;
        is_proven = is_proven && kt_span_has(&guard->proven[axis], sizes[axis]);
    }
    return is_proven || kt_rule_holds(matcher, guard->rule, sizes);
}

/* Distance. */

/* `ratio` times that of two sizes. A size of 0 counts as a half. */
static inline kt_ratio kt_ratio_times(kt_ratio ratio, int64_t a, int64_t b)
{
    const double x = (double)a + (a == 0) * 0.5;
    const double y = (double)b + (b == 0) * 0.5;
    ratio.larger *= x > y ? x : y;
    ratio.smaller *= x < y ? x : y;
    return ratio;
}

static inline double kt_distance(kt_ratio ratio)
{
    return ratio.larger / ratio.smaller;
}

/* A legal row, or the lack of one. */
typedef struct kt_candidate {
    double distance;
    uint32_t rank;
    const kt_group *group;
    size_t row;
} kt_candidate;

static inline kt_candidate kt_candidate_at(const kt_group *group, size_t row, kt_ratio ratio)
{
    const kt_candidate candidate = {kt_distance(ratio), group->rows[row].rank, group, row};
    return candidate;
}

static inline bool kt_beats(const kt_candidate *a, const kt_candidate *b)
{
    const int is_nearer = a->distance < b->distance;
    const int is_as_near = a->distance <= b->distance;
    return (is_nearer | (is_as_near & (a->rank < b->rank))) != 0;
}

/* Lines. */

static inline const kt_segment *kt_segment_at(const kt_group *line, int64_t size)
{
    const kt_segment *segment = line->segments;
    for (size_t count = line->segment_count; count > 1; count -= count / 2)
        segment = segment[count / 2].start <= size ? segment + count / 2 : segment;
    return segment;
}

static inline kt_candidate kt_line_candidate(const kt_group *line, size_t row, int64_t size)
{
    return kt_candidate_at(line, row, kt_ratio_times(line->offset, line->sizes[row], size));
}

/* The nearest of `rows`, which are not none: the last one below the size, or the first above. */
static inline kt_candidate kt_line_nearest(const kt_group *line, uint64_t rows, uint64_t below,
                                           int64_t size)
{
    const uint64_t first = rows & (0 - rows);
    const uint64_t last = (uint64_t)1 << (63 - __builtin_clzll(rows));
    const kt_candidate sides[2] = {
        kt_line_candidate(line, (size_t)(63 - __builtin_clzll((rows & below) | first)), size),
        kt_line_candidate(line, (size_t)__builtin_ctzll((rows & ~below) | last), size)};
    return sides[kt_beats(&sides[1], &sides[0])];
}

static inline void kt_line_search(const kt_matcher *matcher, const kt_group *line, int64_t size,
                                  kt_candidate *best)
{
    const kt_segment *segment = kt_segment_at(line, size);
    uint64_t rows = segment->allowed;
    for (size_t i = 0; i < line->stride_count; i++)
        rows &=
            ~line->strides[i].rows | (0 - (uint64_t)kt_is_multiple(size, line->strides[i].step));
    while (rows != 0) {
        const kt_candidate nearest = kt_line_nearest(line, rows, segment->below, size);
        const uint64_t bit = (uint64_t)1 << nearest.row;
        if (!kt_beats(&nearest, best))
            return;
        if ((segment->proven & bit) != 0 ||
            kt_rule_holds(matcher, line->rows[nearest.row].guard->rule, &size)) {
            *best = nearest;
            return;
        }
        rows &= ~bit;
    }
}

/* Trees. */

typedef struct kt_tree_walk {
    const kt_matcher *matcher;
    const kt_group *tree;
    const int64_t *sizes;
    kt_candidate best;
} kt_tree_walk;

static inline bool kt_row_serves(const kt_tree_walk *walk, size_t row)
{
    const kt_matcher *matcher = walk->matcher;
    for (size_t axis = 0; axis < matcher->axis_count; axis++)
        if (!kt_reaches(matcher->axes[axis].reach,
                        walk->tree->sizes[row * matcher->axis_count + axis], walk->sizes[axis]))
            return false;
    return kt_guard_admits(matcher, walk->tree->rows[row].guard, walk->sizes);
}

static inline void kt_leaf_search(kt_tree_walk *walk, size_t first, size_t count)
{
    const size_t axis_count = walk->matcher->axis_count;
    for (size_t row = first; row < first + count; row++) {
        kt_ratio ratio = walk->tree->offset;
        for (size_t axis = 0; axis < axis_count; axis++)
            ratio = kt_ratio_times(ratio, walk->tree->sizes[row * axis_count + axis],
                                   walk->sizes[axis]);
        const kt_candidate candidate = kt_candidate_at(walk->tree, row, ratio);
        if (kt_beats(&candidate, &walk->best) && kt_row_serves(walk, row))
            walk->best = candidate;
    }
}

/* No row under `node` is nearer than this. It errs low by more than rounding can. */
static inline double kt_node_distance(const kt_tree_walk *walk, size_t node)
{
    const size_t axis_count = walk->matcher->axis_count;
    kt_ratio ratio = walk->tree->offset;
    for (size_t axis = 0; axis < axis_count; axis++) {
        const kt_extent *extent = &walk->tree->extents[node * axis_count + axis];
        const int64_t size = walk->sizes[axis];
        const int64_t raised = size < extent->low ? extent->low : size;
        ratio = kt_ratio_times(ratio, raised > extent->high ? extent->high : raised, size);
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

static inline void kt_node_search(kt_tree_walk *walk, size_t node, size_t first, size_t count)
{
    if (!kt_node_may_serve(walk, node))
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

static inline kt_candidate kt_tree_search(const kt_matcher *matcher, const kt_group *tree,
                                          const int64_t *sizes, kt_candidate best)
{
    kt_tree_walk walk = {matcher, tree, sizes, best};
    if (kt_distance(tree->offset) * (1 - 0x1p-40) <= best.distance)
        kt_node_search(&walk, 0, 0, tree->row_count);
    return walk.best;
}

/* The whole order. */

static inline kt_answer kt_winner_answer(const kt_matcher *matcher, const kt_candidate *best,
                                         const int64_t *sizes)
{
    kt_answer answer = {&best->group->rows[best->row], best->group->match};
    bool is_same = true;
    for (size_t axis = 0; axis < matcher->axis_count; axis++)
        is_same &= best->group->sizes[best->row * matcher->axis_count + axis] == sizes[axis];
    if (answer.match == KT_MATCH_EXACT && !is_same)
        answer.match = KT_MATCH_NEAREST;
    return answer;
}

static inline kt_answer kt_default_answer(const kt_matcher *matcher, const int64_t *sizes)
{
    kt_answer answer = {NULL, KT_MATCH_NONE};
    for (size_t i = 0; i < matcher->default_count && !answer.row; i++) {
        if (kt_guard_admits(matcher, matcher->defaults[i].guard, sizes)) {
            answer.row = &matcher->defaults[i];
            answer.match = KT_MATCH_DEFAULT;
        }
    }
    return answer;
}

/* `sizes` has one for each axis. */
static inline kt_answer kt_match_sizes(const kt_matcher *matcher, const int64_t *sizes)
{
    const kt_answer none = {NULL, KT_MATCH_NONE};
    for (size_t axis = 0; axis < matcher->axis_count; axis++)
        if (sizes[axis] < 0)
            return none;

    kt_candidate best = {__builtin_inf(), UINT32_MAX, NULL, 0};
    for (size_t i = 0; i < matcher->group_count; i++) {
        const kt_group *group = &matcher->groups[i];
        if (group->starts_gpu && best.distance <= (double)KT_FAR)
            break;
        if (group->segments)
            kt_line_search(matcher, group, sizes[0], &best);
        else
            best = kt_tree_search(matcher, group, sizes, best);
    }
    return best.group ? kt_winner_answer(matcher, &best, sizes) : kt_default_answer(matcher, sizes);
}

#endif
