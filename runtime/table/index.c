/* Arranging winners for base/match/match.h: in groups, each as a line or as a tree. */
#include <assert.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "runtime/table/loader.h"

typedef const kt_table_winner *member;

typedef struct indexer {
    ktune_table *table;
    const bool *is_open; /* by slot */
    ktune_error *err;
} indexer;

static int order(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int64_t size_on(const indexer *x, member winner, size_t axis)
{
    return winner->sizes[x->table->open_keys[axis]];
}

static int64_t least_on(const indexer *x, member winner, size_t axis)
{
    return winner->least[x->table->open_keys[axis]];
}

/* The sizes that the winner may serve: those that it reaches, and that its config allows. */
static kt_span served_on(const indexer *x, member winner, size_t axis)
{
    const kt_reach reach = x->table->matcher.axes[axis].reach;
    const int64_t size = size_on(x, winner, axis);
    kt_span span = winner->row.guard->allowed[axis];
    if (reach != KT_REACH_ANY && size < span.most)
        span.most = size;
    if (reach == KT_REACH_OWN && size > span.least)
        span.least = size;
    return span;
}

/* Lines. */

static int compare_sizes(const void *a, const void *b)
{
    return order(*(const int64_t *)a, *(const int64_t *)b);
}

static int compare_members(const void *a, const void *b, void *x)
{
    return order(size_on(x, *(const member *)a, 0), size_on(x, *(const member *)b, 0));
}

enum { EDGES_OF_A_ROW = 5, MAX_EDGES = 1 + EDGES_OF_A_ROW * KT_MAX_LINE_ROWS };

/* Every size at which some mask changes, in order and once each. */
static size_t find_edges(int64_t *edges, const indexer *x, const member *members, size_t count)
{
    size_t found = 0;
    edges[found++] = 0;
    for (size_t i = 0; i < count; i++) {
        const kt_span spans[] = {served_on(x, members[i], 0), members[i]->row.guard->proven[0]};
        edges[found++] = least_on(x, members[i], 0);
        for (size_t j = 0; j < KT_COUNT(spans); j++) {
            edges[found++] = spans[j].least;
            edges[found++] = spans[j].most < INT64_MAX ? spans[j].most + 1 : 0;
        }
    }
    qsort(edges, found, sizeof *edges, compare_sizes);
    size_t distinct = 1;
    for (size_t i = 1; i < found; i++)
        if (edges[i] != edges[distinct - 1])
            edges[distinct++] = edges[i];
    return distinct;
}

static bool is_within(kt_span span, int64_t size)
{
    return span.least <= size && size <= span.most;
}

static kt_segment segment_from(int64_t start, const indexer *x, const member *members, size_t count)
{
    kt_segment segment = {.start = start};
    for (size_t i = 0; i < count; i++) {
        segment.allowed |= (uint64_t)is_within(served_on(x, members[i], 0), start) << i;
        segment.proven |= (uint64_t)is_within(members[i]->row.guard->proven[0], start) << i;
        segment.below |= (uint64_t)(least_on(x, members[i], 0) <= start) << i;
    }
    return segment;
}

static ktune_status add_strides(kt_group *line, const indexer *x, const member *members)
{
    kt_stride *strides;
    KT_TRY(KT_NEW(strides, line->row_count, &x->table->arena, x->err));
    for (size_t i = 0; i < line->row_count; i++) {
        const int64_t step = members[i]->row.guard->allowed[0].step;
        size_t at = 0;
        if (step == 1)
            continue;
        while (at < line->stride_count && strides[at].step != step)
            at++;
        strides[at] = (kt_stride){step, strides[at].rows | (uint64_t)1 << i};
        line->stride_count += at == line->stride_count;
    }
    line->strides = strides;
    return KTUNE_OK;
}

/* Sort the members by size, and tell whether they can be a line. */
static bool sort_as_line(indexer *x, member *members, size_t count)
{
    if (x->table->open_count != 1 || count > KT_MAX_LINE_ROWS)
        return false;
    qsort_r((void *)members, count, sizeof(member), compare_members, x);
    for (size_t i = 1; i < count; i++)
        if (least_on(x, members[i], 0) <= size_on(x, members[i - 1], 0))
            return false;
    return true;
}

static ktune_status make_line(kt_group *line, const indexer *x, const member *members)
{
    assert(line->row_count > 0 && line->row_count <= KT_MAX_LINE_ROWS);
    int64_t edges[MAX_EDGES];
    kt_segment *segments;
    line->segment_count = find_edges(edges, x, members, line->row_count);
    KT_TRY(KT_NEW(segments, line->segment_count, &x->table->arena, x->err));
    for (size_t i = 0; i < line->segment_count; i++)
        segments[i] = segment_from(edges[i], x, members, line->row_count);
    line->segments = segments;
    return add_strides(line, x, members);
}

/* Trees. */

/* The square of the middle of its sizes, by ratio. */
static double centre_on(const indexer *x, member winner, size_t axis)
{
    return kt_size_point(least_on(x, winner, axis)) * kt_size_point(size_on(x, winner, axis));
}

/* Hoare's selection: bring the half of the members that is smaller on `axis` to the front. */
static void halve(const indexer *x, member *members, size_t count, size_t axis)
{
    const ptrdiff_t middle = (ptrdiff_t)(count / 2);
    for (ptrdiff_t first = 0, last = (ptrdiff_t)count - 1; first < last;) {
        const double pivot = centre_on(x, members[middle], axis);
        ptrdiff_t up = first;
        ptrdiff_t down = last;
        while (up <= down) {
            while (centre_on(x, members[up], axis) < pivot)
                up++;
            while (centre_on(x, members[down], axis) > pivot)
                down--;
            if (up > down)
                break;
            const member moved = members[up];
            members[up++] = members[down];
            members[down--] = moved;
        }
        first = down < middle ? up : first;
        last = up > middle ? down : last;
    }
}

/* The axis on which the members' sizes are furthest apart, by ratio. */
static size_t widest_axis(const indexer *x, const member *members, size_t count)
{
    size_t widest = 0;
    double greatest = 0;
    for (size_t axis = 0; axis < x->table->open_count; axis++) {
        int64_t low = INT64_MAX;
        int64_t high = 0;
        for (size_t i = 0; i < count; i++) {
            const int64_t size = size_on(x, members[i], axis);
            low = size < low ? size : low;
            high = size > high ? size : high;
        }
        const double width = kt_size_point(high) / kt_size_point(low);
        widest = width > greatest ? axis : widest;
        greatest = width > greatest ? width : greatest;
    }
    return widest;
}

/* Of the least box around the members, in octaves. */
static double volume(const indexer *x, const member *members, size_t count)
{
    double product = 1;
    for (size_t axis = 0; axis < x->table->open_count; axis++) {
        int64_t low = INT64_MAX;
        int64_t high = 0;
        for (size_t i = 0; i < count; i++) {
            low = least_on(x, members[i], axis) < low ? least_on(x, members[i], axis) : low;
            high = size_on(x, members[i], axis) > high ? size_on(x, members[i], axis) : high;
        }
        product *= log2(((double)high + 1) / kt_size_point(low));
    }
    return product;
}

/* The axis on which regions' halves overlap least, since a lookup in both must search both. */
static size_t least_overlap_axis(const indexer *x, member *members, size_t count)
{
    size_t best = 0;
    double least = DBL_MAX;
    for (size_t axis = 0; axis < x->table->open_count; axis++) {
        halve(x, members, count, axis);
        const double total =
            volume(x, members, count / 2) + volume(x, members + count / 2, count - count / 2);
        best = total < least ? axis : best;
        least = total < least ? total : least;
    }
    return best;
}

static kt_extent join(kt_extent a, kt_extent b)
{
    return (kt_extent){
        .low = a.low < b.low ? a.low : b.low,
        .high = a.high > b.high ? a.high : b.high,
        .allowed.least = a.allowed.least < b.allowed.least ? a.allowed.least : b.allowed.least,
        .allowed.most = a.allowed.most > b.allowed.most ? a.allowed.most : b.allowed.most,
        .allowed.step = kt_gcd(a.allowed.step, b.allowed.step),
    };
}

static kt_extent extent_on(const indexer *x, const member *members, size_t count, size_t axis)
{
    const kt_extent first = {kt_size_point(least_on(x, members[0], axis)),
                             kt_size_point(size_on(x, members[0], axis)),
                             served_on(x, members[0], axis)};
    return count == 1 ? first : join(first, extent_on(x, members + 1, count - 1, axis));
}

static void make_node(kt_extent *extents, size_t node, const indexer *x, member *members,
                      size_t count)
{
    const size_t axis_count = x->table->open_count;
    const size_t left = 2 * node + 1;
    const bool is_leaf = count <= KT_MAX_LEAF_ROWS;
    if (!is_leaf) {
        const size_t axis = members[0]->region ? least_overlap_axis(x, members, count)
                                               : widest_axis(x, members, count);
        halve(x, members, count, axis);
        make_node(extents, left, x, members, count / 2);
        make_node(extents, left + 1, x, members + count / 2, count - count / 2);
    }
    for (size_t axis = 0; axis < axis_count; axis++)
        extents[node * axis_count + axis] = is_leaf ? extent_on(x, members, count, axis)
                                                    : join(extents[left * axis_count + axis],
                                                           extents[(left + 1) * axis_count + axis]);
}

static void collect_filters(uint64_t *sets, size_t words, size_t node, const member *members,
                            size_t count)
{
    uint64_t *set = &sets[node * words];
    if (count <= KT_MAX_LEAF_ROWS) {
        for (size_t i = 0; i < count; i++) {
            const size_t number = members[i]->row.guard->filter_number;
            set[number / 64] |= (uint64_t)1 << number % 64;
        }
        return;
    }
    const size_t left = 2 * node + 1;
    collect_filters(sets, words, left, members, count / 2);
    collect_filters(sets, words, left + 1, members + count / 2, count - count / 2);
    for (size_t i = 0; i < words; i++)
        set[i] = sets[left * words + i] | sets[(left + 1) * words + i];
}

static ktune_status add_filter_sets(kt_group *tree, const indexer *x, const member *members)
{
    size_t highest = 0;
    uint64_t *sets;
    for (size_t i = 0; i < tree->row_count; i++)
        if (members[i]->row.guard->filter_number > highest)
            highest = members[i]->row.guard->filter_number;
    if (highest == 0)
        return KTUNE_OK;
    tree->filter_words = highest / 64 + 1;
    KT_TRY(KT_NEW(sets, tree->node_count * tree->filter_words, &x->table->arena, x->err));
    collect_filters(sets, tree->filter_words, 0, members, tree->row_count);
    tree->filter_sets = sets;
    return KTUNE_OK;
}

static ktune_status make_tree(kt_group *tree, const indexer *x, member *members)
{
    kt_extent *extents;
    tree->node_count = 1;
    for (size_t count = tree->row_count; count > KT_MAX_LEAF_ROWS; count -= count / 2)
        tree->node_count = 2 * tree->node_count + 1;
    KT_TRY(KT_NEW(extents, tree->node_count * x->table->open_count, &x->table->arena, x->err));
    make_node(extents, 0, x, members, tree->row_count);
    tree->extents = extents;
    return add_filter_sets(tree, x, members);
}

/* Groups. */

static bool is_fixed_size(const indexer *x, size_t key)
{
    return x->table->space->keys[key].match != KT_KEY_STRING && !x->is_open[KT_KEY_SLOTS + key];
}

static kt_ratio offset_of(const indexer *x, member winner)
{
    kt_ratio offset = {1, 1};
    for (size_t key = 0; key < x->table->space->key_count; key++) {
        const double tuned = kt_size_point(winner->sizes[key]);
        const double asked = kt_size_point(x->table->point.slots[KT_KEY_SLOTS + key].integer);
        if (is_fixed_size(x, key))
            offset = kt_ratio_times(offset, tuned, tuned, asked);
    }
    return offset;
}

static bool has_fixed_sizes(const indexer *x, member winner)
{
    for (size_t key = 0; key < x->table->space->key_count; key++)
        if (is_fixed_size(x, key) &&
            winner->sizes[key] != x->table->point.slots[KT_KEY_SLOTS + key].integer)
            return false;
    return true;
}

/*
 * 0 for members of one group. Near groups come first, so that far ones are soon ruled out. A GPU's
 * regions come before its winners, which outrank them only at their very own sizes.
 */
static int compare_groups(const void *first, const void *second, void *context)
{
    const indexer *x = context;
    const member a = *(const member *)first;
    const member b = *(const member *)second;
    if (a->gpu_rank != b->gpu_rank || kt_is_fallback(a) != kt_is_fallback(b))
        return order(a->row.rank, b->row.rank);
    if (a->range != b->range)
        return a->range && b->range ? order(a->row.rank, b->row.rank) : a->range ? -1 : 1;
    for (size_t key = 0; key < x->table->space->key_count; key++) {
        if (!is_fixed_size(x, key) || a->sizes[key] == b->sizes[key])
            continue;
        const double gap = kt_distance(offset_of(x, a)) - kt_distance(offset_of(x, b));
        return gap != 0 ? (gap > 0) - (gap < 0) : order(a->sizes[key], b->sizes[key]);
    }
    return 0;
}

static ktune_status add_rows(kt_group *group, const indexer *x, const member *members)
{
    const size_t axis_count = x->table->open_count;
    kt_match_row *rows;
    int64_t *sizes;
    double *lows;
    double *highs;
    KT_TRY(KT_NEW(rows, group->row_count, &x->table->arena, x->err));
    KT_TRY(KT_NEW(sizes, group->row_count * axis_count, &x->table->arena, x->err));
    KT_TRY(KT_NEW(highs, group->row_count * axis_count, &x->table->arena, x->err));
    lows = highs;
    if (members[0]->region)
        KT_TRY(KT_NEW(lows, group->row_count * axis_count, &x->table->arena, x->err));
    group->rows = rows;
    group->sizes = sizes;
    group->lows = lows;
    group->highs = highs;
    for (size_t i = 0; i < group->row_count; i++) {
        rows[i] = members[i]->row;
        for (size_t axis = 0; axis < axis_count; axis++) {
            *sizes = size_on(x, members[i], axis);
            *lows++ = kt_size_point(least_on(x, members[i], axis));
            *highs++ = kt_size_point(*sizes++);
        }
    }
    return KTUNE_OK;
}

/* How near an answer must be to spare the groups from `next` on, after the one of `last`. */
static double near_enough(member last, member next)
{
    if (kt_is_fallback(next) && !kt_is_fallback(last))
        return DBL_MAX;
    return next->gpu != last->gpu ? KT_MAX_NEAR_DISTANCE : 1;
}

static ktune_status make_group(kt_group *group, indexer *x, member *members)
{
    group->offset = offset_of(x, members[0]);
    group->match =
        !members[0]->region && has_fixed_sizes(x, members[0]) ? KT_MATCH_EXACT : KT_MATCH_NEAREST;
    if (members[0]->gpu_rank > 0)
        group->match = KT_MATCH_SIMILAR_GPU;
    const bool is_line = sort_as_line(x, members, group->row_count);
    KT_TRY(is_line ? make_line(group, x, members) : make_tree(group, x, members));
    return add_rows(group, x, members);
}

/* The Bloom filter of the winners that may be exact, among the first members that are of `gpu`. */
static uint64_t filter_exact_sizes(const indexer *x, const member *members, size_t count,
                                   const kt_gpu *gpu)
{
    uint64_t filter = 0;
    for (size_t i = 0; i < count && members[i]->gpu == gpu && ~filter; i++) {
        int64_t sizes[KT_MAX_AXES];
        for (size_t axis = 0; axis < x->table->open_count; axis++)
            sizes[axis] = size_on(x, members[i], axis);
        if (!members[i]->region && has_fixed_sizes(x, members[i]))
            filter |= kt_sizes_bit(sizes, x->table->open_count);
    }
    return filter;
}

ktune_status kt_index_winners(kt_loader *loader)
{
    ktune_table *table = loader->table;
    indexer x = {table, loader->guards.is_open, loader->err};
    member *members;
    size_t count = 0;
    KT_TRY(KT_NEW(members, table->winner_count, &loader->scratch, x.err));
    for (size_t i = 0; i < table->winner_count; i++)
        if (!kt_winner_is_unreachable(table, &table->winners[i], NULL))
            members[count++] = &table->winners[i];
    qsort_r((void *)members, count, sizeof(member), compare_groups, &x);

    kt_group *groups = NULL;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_groups(&members[first], &members[end], &x) == 0)
            end++;
        KT_TRY(KT_GROW(groups, table->matcher.group_count, &table->arena, x.err));
        kt_group *group = &groups[table->matcher.group_count++];
        group->near_enough = end < count ? near_enough(members[first], members[end]) : 1;
        if (members[first]->region)
            group->later_sizes =
                filter_exact_sizes(&x, members + end, count - end, members[first]->gpu);
        group->row_count = end - first;
        KT_TRY(make_group(group, &x, members + first));
    }
    table->matcher.groups = groups;
    return KTUNE_OK;
}
