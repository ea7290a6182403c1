#include "tuner/range/boosting.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tuner/domain/random.h"

enum {
    TREE_COUNT = 256,
    DEPTH = 8,
    LEAF_COUNT = 1 << DEPTH,
    MIN_LEAF_EXAMPLES = 4,
    MAX_BINS = 256,
    TREND_SWEEPS = 1000,
};

#define LEARNING_RATE 0.13F
#define SUBSAMPLE 0.5 /* each tree sees this share of the examples */
#define RIDGE 1

/* A complete binary tree. Node 1 is the root, and node i has the children 2i and 2i + 1. */
typedef struct kt_boosting_tree {
    uint8_t features[LEAF_COUNT];
    float thresholds[LEAF_COUNT]; /* a greater value goes right */
    float leaves[LEAF_COUNT];
} tree;

/* The trend. */

/* Ridge regression: the normal equations of the centred features, solved by Gauss-Seidel. */
static ktune_status fit_trend(kt_boosting *model, kt_examples examples, const kt_label *labels,
                              ktune_error *err)
{
    KT_SCOPED(kt_arena) scratch = {0};
    const size_t width = examples.width;
    double means[KT_MAX_BOOSTING_FEATURES] = {0};
    double(*sums)[KT_MAX_BOOSTING_FEATURES]; /* of products. Column `width` is the target's. */
    KT_TRY(KT_NEW(sums, width + 1, &scratch, err));
    for (size_t i = 0; i < examples.count; i++) {
        kt_example(examples, i)[width] = labels[i].target;
        for (size_t a = 0; a <= width; a++)
            means[a] += (double)kt_example(examples, i)[a] / (double)examples.count;
    }
    for (size_t i = 0; i < examples.count; i++) {
        const float *row = kt_example(examples, i);
        for (size_t a = 0; a < width; a++)
            for (size_t b = 0; b <= width; b++)
                sums[a][b] += ((double)row[a] - means[a]) * ((double)row[b] - means[b]);
    }
    for (int sweep = 0; sweep < TREND_SWEEPS; sweep++) {
        for (size_t a = 0; a < width; a++) {
            double rest = sums[a][width];
            for (size_t b = 0; b < width; b++)
                rest -= b == a ? 0 : sums[a][b] * model->slopes[b];
            model->slopes[a] = rest / (sums[a][a] + RIDGE);
        }
    }
    model->intercept = means[width];
    for (size_t a = 0; a < width; a++)
        model->intercept -= model->slopes[a] * means[a];
    return KTUNE_OK;
}

static float add_trend(float *row, const kt_boosting *model, size_t width)
{
    double trend = model->intercept;
    for (size_t a = 0; a < width; a++)
        trend += model->slopes[a] * (double)row[a];
    return row[width] = (float)trend;
}

/* Growing trees. A feature's values are put in bins, so that a histogram finds its best split. */

typedef struct bin {
    float sum; /* of residuals */
    float count;
} bin;

typedef struct grower {
    size_t width;             /* with the trend */
    float (*edges)[MAX_BINS]; /* for each feature, the greatest value of each bin */
    size_t bin_counts[KT_MAX_BOOSTING_FEATURES];
    uint8_t *binned; /* for each example, each feature's bin */
    float *residuals;
    bin (*histograms)[MAX_BINS];
} grower;

typedef struct split {
    size_t feature;
    size_t last_bin; /* of the left child */
    float gain;
} split;

static int compare_floats(const void *left, const void *right)
{
    const float a = *(const float *)left;
    const float b = *(const float *)right;
    return (a > b) - (a < b);
}

/* At quantiles, but so that a frequent value leaves its share of the bins to the others. */
static size_t find_edges(float *edges, const float *sorted, size_t count)
{
    size_t bin_count = 0;
    size_t distinct = 1;
    for (size_t i = 1; i < count; i++)
        distinct += sorted[i] > sorted[i - 1];
    for (size_t i = 0, first = 0; i + 1 < count && bin_count + 1 < MAX_BINS; i++) {
        const bool is_full = (i + 1 - first) * (MAX_BINS - bin_count) >= count - first;
        if (sorted[i + 1] > sorted[i] && (is_full || distinct <= MAX_BINS)) {
            edges[bin_count++] = sorted[i];
            first = i + 1;
        }
    }
    edges[bin_count] = HUGE_VALF;
    return bin_count + 1;
}

static void bin_feature(grower *g, kt_examples examples, size_t feature, float *scratch)
{
    for (size_t i = 0; i < examples.count; i++)
        scratch[i] = kt_example(examples, i)[feature];
    qsort(scratch, examples.count, sizeof *scratch, compare_floats);
    const float *edges = g->edges[feature];
    g->bin_counts[feature] = find_edges(g->edges[feature], scratch, examples.count);
    for (size_t i = 0; i < examples.count; i++) {
        size_t place = 0;
        while (kt_example(examples, i)[feature] > edges[place])
            place++;
        g->binned[i * g->width + feature] = (uint8_t)place;
    }
}

static float score(bin b)
{
    return b.sum * b.sum / (b.count + RIDGE);
}

/* The gain is 0 if there is none. */
static split find_split(const grower *g, const uint32_t *examples, size_t count, bin all)
{
    split best = {0};
    for (size_t feature = 0; feature < g->width; feature++)
        memset(g->histograms[feature], 0, g->bin_counts[feature] * sizeof(bin));
    for (size_t i = 0; i < count; i++) {
        const uint8_t *binned = g->binned + examples[i] * g->width;
        const float residual = g->residuals[examples[i]];
        for (size_t feature = 0; feature < g->width; feature++) {
            g->histograms[feature][binned[feature]].sum += residual;
            g->histograms[feature][binned[feature]].count++;
        }
    }
    for (size_t feature = 0; feature < g->width; feature++) {
        bin left = {0};
        for (size_t place = 0; place + 1 < g->bin_counts[feature]; place++) {
            const bin own = g->histograms[feature][place];
            left = (bin){left.sum + own.sum, left.count + own.count};
            const bin right = {all.sum - left.sum, all.count - left.count};
            if (own.count == 0 || left.count < MIN_LEAF_EXAMPLES || right.count < MIN_LEAF_EXAMPLES)
                continue;
            const float gain = score(left) + score(right) - score(all);
            best = gain > best.gain ? (split){feature, place, gain} : best;
        }
    }
    return best;
}

/* Move the left child's examples to the front, and count them. */
static size_t partition(const grower *g, uint32_t *examples, size_t count, split s)
{
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t example = examples[i];
        examples[i] = examples[left];
        examples[left] = example;
        left += g->binned[example * g->width + s.feature] <= s.last_bin;
    }
    return left;
}

static void grow(tree *t, size_t node, const grower *g, uint32_t *examples, size_t count)
{
    bin all = {.count = (float)count};
    for (size_t i = 0; i < count; i++)
        all.sum += g->residuals[examples[i]];
    const bool may_split = node < LEAF_COUNT && count / 2 >= MIN_LEAF_EXAMPLES;
    const split s = may_split ? find_split(g, examples, count, all) : (split){0};
    if (s.gain <= 0) {
        for (; node < LEAF_COUNT; node *= 2)
            t->thresholds[node] = HUGE_VALF;
        t->leaves[node - LEAF_COUNT] = LEARNING_RATE * all.sum / (all.count + RIDGE);
        return;
    }
    const size_t left = partition(g, examples, count, s);
    t->features[node] = (uint8_t)s.feature;
    t->thresholds[node] = g->edges[s.feature][s.last_bin];
    grow(t, 2 * node, g, examples, left);
    grow(t, 2 * node + 1, g, examples + left, count - left);
}

/* Add `sign` times the tree's predictions for a batch of examples. */
static void add_tree(float *sums, const tree *t, kt_examples batch, float sign)
{
    size_t nodes[KT_BOOSTING_BATCH];
    assert(batch.count <= KT_BOOSTING_BATCH);
    for (size_t i = 0; i < batch.count; i++)
        nodes[i] = 1;
    for (int level = 0; level < DEPTH; level++)
        for (size_t i = 0; i < batch.count; i++)
            nodes[i] = 2 * nodes[i] +
                       (kt_example(batch, i)[t->features[nodes[i]]] > t->thresholds[nodes[i]]);
    for (size_t i = 0; i < batch.count; i++)
        sums[i] += sign * t->leaves[nodes[i] - LEAF_COUNT];
}

static void subtract_from_residuals(const grower *g, const tree *t, kt_examples examples)
{
    for (size_t first = 0; first < examples.count; first += KT_BOOSTING_BATCH) {
        const size_t left = examples.count - first;
        const kt_examples batch = {kt_example(examples, first), examples.width,
                                   left < KT_BOOSTING_BATCH ? left : KT_BOOSTING_BATCH};
        add_tree(g->residuals + first, t, batch, -1);
    }
}

static void centre_groups(float *residuals, const kt_label *labels, size_t count)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        float sum = 0;
        for (; end < count && labels[end].group == labels[first].group; end++)
            sum += residuals[end];
        for (size_t i = first; i < end; i++)
            residuals[i] -= sum / (float)(end - first);
    }
}

static ktune_status fit_trees(kt_boosting *model, kt_examples examples, const kt_label *labels,
                              const kt_control *control, ktune_error *err)
{
    KT_SCOPED(kt_arena) scratch = {0};
    grower g = {.width = examples.width + 1};
    kt_random random = {0};
    uint32_t *seen;
    KT_TRY(KT_NEW(g.edges, g.width, &scratch, err));
    KT_TRY(KT_NEW(g.histograms, g.width, &scratch, err));
    KT_TRY(KT_NEW(g.binned, examples.count * g.width, &scratch, err));
    KT_TRY(KT_NEW(g.residuals, examples.count, &scratch, err));
    KT_TRY(KT_NEW(seen, examples.count, &scratch, err));
    KT_TRY(KT_NEW(model->trees, TREE_COUNT, &model->arena, err));
    for (size_t i = 0; i < examples.count; i++)
        add_trend(kt_example(examples, i), model, examples.width);
    for (size_t feature = 0; feature < g.width; feature++)
        bin_feature(&g, examples, feature, g.residuals);
    for (size_t i = 0; i < examples.count; i++)
        g.residuals[i] = labels[i].target - kt_example(examples, i)[examples.width];

    for (tree *t = model->trees; t < model->trees + TREE_COUNT; t++) {
        size_t count = 0;
        KT_TRY(kt_control_check(control, err));
        centre_groups(g.residuals, labels, examples.count);
        for (uint32_t i = 0; i < examples.count; i++) {
            seen[count] = i;
            count += kt_random_unit(&random) < SUBSAMPLE;
        }
        grow(t, 1, &g, seen, count);
        subtract_from_residuals(&g, t, examples);
    }
    return KTUNE_OK;
}

ktune_status kt_boosting_fit(kt_boosting *model, kt_examples examples, const kt_label *labels,
                             const kt_control *control, ktune_error *err)
{
    assert(examples.width < KT_MAX_BOOSTING_FEATURES);
    kt_boosting_free(model);
    KT_TRY(fit_trend(model, examples, labels, err));
    return fit_trees(model, examples, labels, control, err);
}

void kt_boosting_predict(float *out, const kt_boosting *model, kt_examples examples)
{
    for (size_t i = 0; i < examples.count; i++)
        out[i] = add_trend(kt_example(examples, i), model, examples.width);
    for (const tree *t = model->trees; t < model->trees + TREE_COUNT; t++)
        add_tree(out, t, examples, 1);
}

void kt_boosting_free(kt_boosting *model)
{
    kt_arena_free(&model->arena);
    *model = (kt_boosting){0};
}
