#include "tuner/search/shortlist.h"

#include <math.h>
#include <stdlib.h>

enum {
    CAPACITY = 2048,
    MOST_SWEPT = 32, /* values of one param, round a leader */
    ADVISED = 64,    /* configs from each adviser */
    PARENTS = 64,    /* the most promising members, which have mutants as the leaders do */
};

typedef struct candidate {
    kt_choice *config;
    float *point;
    float expected; /* before any result */
    float variance;
    float promise; /* its expected improvement when last rated */
    size_t place;  /* before sorting */
} candidate;

struct kt_shortlist {
    const kt_search_setup *setup;
    const kt_advice *advice;
    const kt_history *history;
    candidate *items;
    size_t count;
    kt_lanes *panels;
    kt_lanes *whitened; /* for each panel, L's inverse times its covariances with the points */
    size_t depth;       /* the points that `whitened` covers */
};

ktune_status kt_shortlist_open(kt_shortlist **out, const kt_search_setup *setup,
                               const kt_advice *advice, const kt_history *history, kt_arena *arena,
                               ktune_error *err)
{
    const size_t features = advice->guess.features;
    KT_TRY(KT_NEW(*out, 1, arena, err));
    kt_shortlist *list = *out;
    *list = (kt_shortlist){.setup = setup, .advice = advice, .history = history};
    KT_TRY(KT_NEW(list->items, CAPACITY, arena, err));
    for (size_t i = 0; i < CAPACITY; i++) {
        KT_TRY(KT_NEW(list->items[i].config, history->width, arena, err));
        KT_TRY(KT_NEW(list->items[i].point, features, arena, err));
    }
    KT_TRY(KT_NEW(list->panels, kt_panels_for(CAPACITY) * features, arena, err));
    return KT_NEW(list->whitened, kt_panels_for(CAPACITY) * KT_GP_MAX_POINTS, arena, err);
}

typedef struct stocking {
    kt_shortlist *list;
    kt_random *random;
    kt_map members;
    ktune_status status; /* the first failure sticks */
    ktune_error *err;
} stocking;

static void note_member(stocking *s, candidate *member)
{
    const uint64_t key = kt_choices_hash(member->config, s->list->history->width);
    if (s->status == KTUNE_OK)
        s->status = kt_map_put(&s->members, key, member, s->err);
}

static void offer(stocking *s, const kt_choice *config)
{
    kt_shortlist *list = s->list;
    const size_t width = list->history->width;
    if (list->count == CAPACITY || kt_map_get(&s->members, kt_choices_hash(config, width)) ||
        kt_history_find(list->history, config) || !kt_domain_contains(list->setup->domain, config))
        return;
    candidate *added = &list->items[list->count++];
    kt_choices_copy(added->config, config, width);
    kt_advice_describe(added->point, list->advice, config);
    added->expected = kt_advice_expect(list->advice, added->point);
    added->promise = 0;
    note_member(s, added);
}

static int compare_promise(const void *left, const void *right)
{
    const candidate *a = left;
    const candidate *b = right;
    if (a->promise != b->promise)
        return a->promise > b->promise ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

static void keep_most_promising(stocking *s, size_t most)
{
    kt_shortlist *list = s->list;
    size_t untaken = 0;
    for (size_t i = 0; i < list->count; i++) {
        candidate *member = &list->items[i];
        member->place = i;
        member->promise = kt_history_find(list->history, member->config) ? -1 : member->promise;
        untaken += member->promise >= 0;
    }
    qsort(list->items, list->count, sizeof *list->items, compare_promise);
    list->count = untaken < most ? untaken : most;
    for (size_t i = 0; i < list->count; i++)
        note_member(s, &list->items[i]);
}

static void offer_all(stocking *s)
{
    const kt_domain *domain = s->list->setup->domain;
    kt_choice config[KT_MAX_PARAMS];
    for (bool more = kt_domain_first(domain, config); more; more = kt_domain_next(domain, config))
        offer(s, config);
}

/* Change each param in turn: to every value if it has few, else to those round its own. */
static void offer_neighbours(stocking *s, const kt_choice *centre)
{
    const kt_space *space = s->list->setup->space;
    kt_choice config[KT_MAX_PARAMS];
    kt_choices_copy(config, centre, space->param_count);
    for (size_t i = 0; i < space->param_count; config[i] = centre[i], i++) {
        const size_t count = space->params[i].values.count;
        for (size_t step = 0; step < count && step < MOST_SWEPT; step++) {
            config[i] =
                (kt_choice)((centre[i] + count * MOST_SWEPT + step - MOST_SWEPT / 2) % count);
            offer(s, config);
        }
    }
}

/* Change a few params, each to an adjacent value or to any. */
static void offer_mutant(stocking *s, const kt_choice *parent)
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
    offer(s, config);
}

static void offer_advised(stocking *s, const kt_attempts *ranking)
{
    for (size_t i = 0, untaken = 0; i < ranking->count && untaken < ADVISED; i++) {
        untaken += !kt_history_find(s->list->history, ranking->items[i]->config);
        offer(s, ranking->items[i]->config);
    }
}

static void offer_some(stocking *s, const kt_attempts *leaders)
{
    kt_shortlist *list = s->list;
    const size_t kept = list->count < PARENTS ? list->count : PARENTS;
    for (size_t i = 0; i < leaders->count; i++)
        offer_neighbours(s, leaders->items[i]->config);
    for (size_t i = 0; i < list->advice->adviser_count; i++)
        offer_advised(s, kt_advice_ranking(list->advice, i));
    const size_t mutants_end = list->count + (CAPACITY - list->count) / 4;
    for (size_t i = 0; i < CAPACITY && list->count < mutants_end; i++) {
        if (leaders->count > 0)
            offer_mutant(s, leaders->items[i % 2 == 0 ? 0 : i / 2 % leaders->count]->config);
        if (kept > 0)
            offer_mutant(s, list->items[i % kept].config);
    }
    for (size_t i = 0; i < 2 * (size_t)CAPACITY && list->count < CAPACITY; i++) {
        kt_choice config[KT_MAX_PARAMS];
        kt_domain_draw(list->setup->domain, config, s->random);
        offer(s, config);
    }
}

ktune_status kt_shortlist_restock(kt_shortlist *list, const kt_attempts *leaders, kt_random *random,
                                  ktune_error *err)
{
    stocking s = {.list = list, .random = random, .err = err};
    const bool fits = kt_domain_count(list->setup->domain).configs <= (double)CAPACITY;
    keep_most_promising(&s, fits ? CAPACITY : CAPACITY / 4);
    if (fits)
        offer_all(&s);
    else
        offer_some(&s, leaders);
    kt_map_free(&s.members);
    for (size_t i = 0; i < list->count; i++)
        kt_panels_put(list->panels, list->advice->guess.features, i, list->items[i].point);
    list->depth = 0;
    return s.status;
}

/* Bring one panel up to date with the points that `gp` has gained. */
static void deepen(kt_shortlist *list, size_t panel, const kt_gp *gp)
{
    const size_t features = gp->covariance->features;
    kt_lanes *rows = &list->whitened[panel * KT_GP_MAX_POINTS];
    kt_lanes explained = {0};
    for (size_t i = list->depth; i < gp->count; i++) {
        const kt_lanes own = kt_covariance_with(gp->covariance, &list->panels[panel * features],
                                                &gp->points[i * features]);
        const kt_lanes known = kt_lanes_combine(rows, gp->factor[i].at, i);
        const float scale = 1 / gp->diagonal.at[i];
        for (size_t lane = 0; lane < KT_LANES; lane++) {
            const float value = (own.at[lane] - known.at[lane]) * scale;
            rows[i].at[lane] = value;
            explained.at[lane] += value * value;
        }
    }
    for (size_t i = panel * KT_LANES; i < (panel + 1) * KT_LANES && i < list->count; i++) {
        candidate *member = &list->items[i];
        if (list->depth == 0)
            member->variance = kt_covariance_own(gp->covariance, member->point);
        member->variance -= explained.at[i % KT_LANES];
    }
}

static float expected_improvement(float lead, float variance)
{
    const float deviation = sqrtf(variance > 1e-6F ? variance : 1e-6F);
    const float z = lead / deviation;
    /* Far behind, the formula cancels to nothing. This tail keeps such configs in order. */
    if (z < -4)
        return deviation * 1e-4F / (z * z);
    return lead * 0.5F * erfcf(-0.70710678F * z) + deviation * 0.39894228F * expf(-0.5F * z * z);
}

void kt_shortlist_rate(kt_shortlist *list, const kt_gp *gp, const kt_vector *coefficients,
                       float best)
{
    kt_vector weights;
    kt_gp_unwind(&weights, gp, coefficients);
    for (size_t panel = 0; panel < kt_panels_for(list->count); panel++) {
        deepen(list, panel, gp);
        const kt_lanes means =
            kt_lanes_combine(&list->whitened[panel * KT_GP_MAX_POINTS], weights.at, gp->count);
        for (size_t i = panel * KT_LANES; i < (panel + 1) * KT_LANES && i < list->count; i++) {
            candidate *member = &list->items[i];
            const float mean = member->expected + means.at[i % KT_LANES];
            member->promise = fmaxf(expected_improvement(mean - best, member->variance), 0);
        }
    }
    list->depth = gp->count;
}

const kt_choice *kt_shortlist_best(const kt_shortlist *list, const kt_choice *centre)
{
    const candidate *best = NULL;
    for (const candidate *member = list->items; member < list->items + list->count; member++)
        if ((!best || member->promise > best->promise) &&
            (!centre || kt_choices_distance(member->config, centre, list->history->width) == 1) &&
            !kt_history_find(list->history, member->config))
            best = member;
    return best ? best->config : NULL;
}
