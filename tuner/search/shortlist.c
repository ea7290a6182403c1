#include "tuner/search/shortlist.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

enum {
    CAPACITY = 2048,
    MAX_NEIGHBOURS = 32, /* of one config, along one param */
    FROM_EACH_PRIOR = 64,
    PARENTS = 64, /* the best candidates, which are mutated as the best trials are */
};

typedef struct rated_config {
    kt_choice *config;
    float *point;
    float prior_mean;
    float variance;
    float improvement; /* expected, as of the last rating */
    size_t position;   /* before sorting, which keeps the sort stable */
} rated_config;

struct kt_shortlist {
    const kt_search_setup *setup;
    const kt_warm_start *warm;
    const kt_trials *trials;
    rated_config *items;
    size_t count;
    kt_simd *panels;
    kt_simd *solved;      /* for each panel, L's inverse times its covariances with the points */
    size_t points_solved; /* the points that `solved` covers */
};

ktune_status kt_shortlist_open(kt_shortlist **out, const kt_search_setup *setup,
                               const kt_warm_start *warm, const kt_trials *trials, kt_arena *arena,
                               ktune_error *err)
{
    const size_t features = warm->defaults.features;
    KT_TRY(KT_NEW(*out, 1, arena, err));
    kt_shortlist *list = *out;
    *list = (kt_shortlist){.setup = setup, .warm = warm, .trials = trials};
    KT_TRY(KT_NEW(list->items, CAPACITY, arena, err));
    for (size_t i = 0; i < CAPACITY; i++) {
        KT_TRY(KT_NEW(list->items[i].config, trials->width, arena, err));
        KT_TRY(KT_NEW(list->items[i].point, features, arena, err));
    }
    KT_TRY(KT_NEW(list->panels, kt_panels_for(CAPACITY) * features, arena, err));
    return KT_NEW(list->solved, kt_panels_for(CAPACITY) * KT_GP_MAX_POINTS, arena, err);
}

typedef struct refill {
    kt_shortlist *list;
    kt_random *random;
    kt_map listed;
    ktune_status status; /* the first failure */
    ktune_error *err;
} refill;

static void remember(refill *s, rated_config *item)
{
    const uint64_t key = kt_choices_hash(item->config, s->list->trials->width);
    if (s->status == KTUNE_OK)
        s->status = kt_map_put(&s->listed, key, item, s->err);
}

static void add_candidate(refill *s, const kt_choice *config)
{
    kt_shortlist *list = s->list;
    const size_t width = list->trials->width;
    if (list->count == CAPACITY || kt_map_get(&s->listed, kt_choices_hash(config, width)) ||
        kt_trials_find(list->trials, config) || !kt_domain_contains(list->setup->domain, config))
        return;
    rated_config *added = &list->items[list->count++];
    kt_choices_copy(added->config, config, width);
    kt_warm_start_encode(added->point, list->warm, config);
    added->prior_mean = kt_warm_start_mean(list->warm, added->point);
    added->improvement = 0;
    remember(s, added);
}

static int compare_improvement(const void *left, const void *right)
{
    const rated_config *a = left;
    const rated_config *b = right;
    if (a->improvement != b->improvement)
        return a->improvement > b->improvement ? -1 : 1;
    return (a->position > b->position) - (a->position < b->position);
}

static void keep_best(refill *s, size_t limit)
{
    kt_shortlist *list = s->list;
    size_t untried = 0;
    for (size_t i = 0; i < list->count; i++) {
        rated_config *item = &list->items[i];
        item->position = i;
        item->improvement = kt_trials_find(list->trials, item->config) ? -1 : item->improvement;
        untried += item->improvement >= 0;
    }
    qsort(list->items, list->count, sizeof *list->items, compare_improvement);
    list->count = untried < limit ? untried : limit;
    for (size_t i = 0; i < list->count; i++)
        remember(s, &list->items[i]);
}

/* Change one param at a time: to every value if it has few, else to the nearest values. */
static void add_neighbours(refill *s, const kt_choice *centre)
{
    const kt_space *space = s->list->setup->space;
    kt_choice config[KT_MAX_PARAMS];
    kt_choices_copy(config, centre, space->param_count);
    for (size_t i = 0; i < space->param_count; config[i] = centre[i], i++) {
        const size_t count = space->params[i].values.count;
        for (size_t step = 0; step < count && step < MAX_NEIGHBOURS; step++) {
            config[i] =
                (kt_choice)((centre[i] + count * MAX_NEIGHBOURS + step - MAX_NEIGHBOURS / 2) %
                            count);
            add_candidate(s, config);
        }
    }
}

/* Change a few params, each to an adjacent value or to any. */
static void add_mutant(refill *s, const kt_choice *parent)
{
    const kt_space *space = s->list->setup->space;
    kt_choice config[KT_MAX_PARAMS];
    kt_choices_copy(config, parent, space->param_count);
    for (size_t changes = 2 + kt_random_below(s->random, 2); changes > 0; changes--) {
        const size_t i = kt_random_below(s->random, space->param_count);
        const size_t count = space->params[i].values.count;
        const size_t shifts[] = {1, count - 1, kt_random_below(s->random, count),
                                 kt_random_below(s->random, count)};
        config[i] = (kt_choice)((config[i] + shifts[kt_random_below(s->random, 4)]) % count);
    }
    add_candidate(s, config);
}

static void add_ranked(refill *s, size_t prior)
{
    const kt_choice *config;
    for (size_t rank = 0, untried = 0;
         untried < FROM_EACH_PRIOR && (config = kt_warm_start_ranked(s->list->warm, prior, rank));
         rank++) {
        untried += !kt_trials_find(s->list->trials, config);
        add_candidate(s, config);
    }
}

static void add_sample(refill *s, const size_t *best, size_t best_count)
{
    kt_shortlist *list = s->list;
    const size_t kept = list->count < PARENTS ? list->count : PARENTS;
    for (size_t i = 0; i < best_count; i++)
        add_neighbours(s, kt_trials_config(list->trials, best[i]));
    for (size_t i = 0; i < list->warm->prior_count; i++)
        add_ranked(s, i);
    const size_t mutants_end = list->count + (CAPACITY - list->count) / 4;
    for (size_t i = 0; i < CAPACITY && list->count < mutants_end; i++) {
        if (best_count > 0)
            add_mutant(s,
                       kt_trials_config(list->trials, best[i % 2 == 0 ? 0 : i / 2 % best_count]));
        if (kept > 0)
            add_mutant(s, list->items[i % kept].config);
    }
    for (size_t i = 0; i < 2 * (size_t)CAPACITY && list->count < CAPACITY; i++) {
        kt_choice config[KT_MAX_PARAMS];
        kt_domain_draw(list->setup->domain, config, s->random);
        add_candidate(s, config);
    }
}

ktune_status kt_shortlist_refill(kt_shortlist *list, const size_t *best, size_t best_count,
                                 kt_random *random, ktune_error *err)
{
    refill s = {.list = list, .random = random, .err = err};
    const kt_domain *domain = list->setup->domain;
    kt_choice config[KT_MAX_PARAMS];
    const bool fits = kt_domain_count(domain).configs <= (double)CAPACITY;
    keep_best(&s, fits ? CAPACITY : CAPACITY / 4);
    if (fits)
        for (bool more = kt_domain_first(domain, config); more;
             more = kt_domain_next(domain, config))
            add_candidate(&s, config);
    else
        add_sample(&s, best, best_count);
    kt_map_free(&s.listed);
    for (size_t i = 0; i < list->count; i++)
        kt_panels_put(list->panels, list->warm->defaults.features, i, list->items[i].point);
    list->points_solved = 0;
    return s.status;
}

/* Bring one panel up to date with the points that `gp` has gained. */
static void update_panel(kt_shortlist *list, size_t panel, const kt_gp *gp)
{
    const size_t features = gp->covariance->features;
    kt_simd *rows = &list->solved[panel * KT_GP_MAX_POINTS];
    kt_simd explained = {0};
    for (size_t i = list->points_solved; i < gp->count; i++) {
        const kt_simd own = kt_covariance_with(gp->covariance, &list->panels[panel * features],
                                               &gp->points[i * features]);
        const kt_simd known = kt_simd_weighted_sum(rows, gp->factor[i].at, i);
        const float scale = 1 / gp->diagonal.at[i];
        for (size_t lane = 0; lane < KT_SIMD_WIDTH; lane++) {
            const float value = (own.at[lane] - known.at[lane]) * scale;
            rows[i].at[lane] = value;
            explained.at[lane] += value * value;
        }
    }
    for (size_t i = panel * KT_SIMD_WIDTH; i < (panel + 1) * KT_SIMD_WIDTH && i < list->count;
         i++) {
        rated_config *item = &list->items[i];
        if (list->points_solved == 0)
            item->variance = kt_variance_at(gp->covariance, item->point);
        item->variance -= explained.at[i % KT_SIMD_WIDTH];
    }
}

static float expected_improvement(float margin, float variance)
{
    const float deviation = sqrtf(variance > 1e-6F ? variance : 1e-6F);
    const float z = margin / deviation;
    /* Far below the best score the formula underflows, so use a tail that preserves the order. */
    if (z < -4)
        return deviation * 1e-4F / (z * z);
    return margin * 0.5F * erfcf(-0.70710678F * z) + deviation * 0.39894228F * expf(-0.5F * z * z);
}

void kt_shortlist_rate(kt_shortlist *list, const kt_gp *gp, const kt_vector *coefficients,
                       float best)
{
    kt_vector weights;
    assert(gp->count >= list->points_solved);
    kt_gp_multiply_transposed(&weights, gp, coefficients);
    for (size_t panel = 0; panel < kt_panels_for(list->count); panel++) {
        update_panel(list, panel, gp);
        const kt_simd means =
            kt_simd_weighted_sum(&list->solved[panel * KT_GP_MAX_POINTS], weights.at, gp->count);
        for (size_t i = panel * KT_SIMD_WIDTH; i < (panel + 1) * KT_SIMD_WIDTH && i < list->count;
             i++) {
            rated_config *item = &list->items[i];
            const float mean = item->prior_mean + means.at[i % KT_SIMD_WIDTH];
            item->improvement = fmaxf(expected_improvement(mean - best, item->variance), 0);
        }
    }
    list->points_solved = gp->count;
}

const kt_choice *kt_shortlist_best(const kt_shortlist *list, const kt_choice *centre)
{
    const rated_config *best = NULL;
    for (const rated_config *item = list->items; item < list->items + list->count; item++)
        if ((!best || item->improvement > best->improvement) &&
            (!centre || kt_choices_distance(item->config, centre, list->trials->width) == 1) &&
            !kt_trials_find(list->trials, item->config))
            best = item;
    return best ? best->config : NULL;
}
