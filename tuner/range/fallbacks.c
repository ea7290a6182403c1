#include "tuner/range/fallbacks.h"

#include <math.h>
#include <stdlib.h>

#include "base/util/hash.h"
#include "runtime/table/guard.h"

enum {
    FEW_FALLBACKS = 6, /* beyond these, one stays only if no other is legal wherever it is */
    MAX_NEEDED = 256,
    REACH = 1024, /* sizes count up to this many times the largest, so launch limits rarely do */
    PROBE_WORDS = 16,
    PROBE_COUNT = 64 * PROBE_WORDS,
};

/* The fastest trial of those with one guard. */
typedef struct option {
    const kt_guard *guard;
    kt_fallback fallback; /* zero for a config that lookups have anyway */
    double ratio;         /* of its time to its sample's least */
    size_t number;
    uint64_t probes[PROBE_WORDS]; /* a bit for each at which it is legal */
} option;

typedef struct finder {
    const kt_fallback_request *request;
    ktune_table table; /* only as far as guards need it */
    kt_axis axes[KT_MAX_KEYS];
    int64_t largest[KT_MAX_KEYS];
    kt_sizes *probes; /* by axis. They tell apart the guards that no proof does. */
    kt_guard_maker guards;
    kt_map by_guard;
    option **options;
    size_t count;
    ktune_error *err;
} finder;

static void finder_free(finder *f)
{
    kt_guard_maker_free(&f->guards);
    kt_map_free(&f->by_guard);
    kt_arena_free(&f->table.arena);
}

/* Half of them are round, as far as tiles go. */
static ktune_status draw_probes(finder *f)
{
    kt_box box = {0};
    for (size_t axis = 0; axis < KT_MAX_KEYS; axis++)
        box.spans[axis] = (kt_span){f->largest[axis] > 0, f->largest[axis], 1};
    KT_TRY(KT_NEW(f->probes, PROBE_COUNT, &f->table.arena, f->err));
    for (size_t i = 0; i < PROBE_COUNT; i++) {
        const kt_sizes drawn = kt_box_sequence(&box, i);
        f->probes[i] = kt_sizes_round(&drawn, &box, i % 2 == 0 ? 1 : 2 << i / 2 % 8);
    }
    return KTUNE_OK;
}

static ktune_status start(finder *f)
{
    const kt_space *space = f->table.space = f->request->space;
    kt_matcher *matcher = &f->table.matcher;
    f->table.point = *f->request->point;
    matcher->axes = f->axes;
    for (size_t key = 0; key < space->key_count; key++) {
        const int64_t most = f->request->samples->box.spans[key].most;
        if (space->keys[key].match != KT_KEY_NEAREST)
            continue;
        f->largest[matcher->axis_count] = most < INT32_MAX / REACH ? REACH * (most + 1)
                                          : most < INT32_MAX       ? INT32_MAX
                                                                   : most;
        f->axes[matcher->axis_count++] = (kt_axis){KT_KEY_SLOTS + key, KT_REACH_ANY};
    }
    KT_TRY(draw_probes(f));
    return kt_guard_maker_start(&f->guards, &f->table, &f->table.arena, f->err);
}

/* Offer the config at the guard maker's point. */
static ktune_status offer(finder *f, kt_fallback fallback, double ratio)
{
    const kt_guard *guard;
    KT_TRY(kt_guard_make(&guard, &f->guards, f->err));
    const uint64_t key = kt_hash_number(0, (uintptr_t)guard);
    option *known = kt_map_get(&f->by_guard, key);
    if (guard && !known) {
        KT_TRY(KT_NEW(known, 1, &f->table.arena, f->err));
        KT_TRY(KT_GROW(f->options, f->count, &f->table.arena, f->err));
        KT_TRY(kt_map_put(&f->by_guard, key, known, f->err));
        *known = (option){guard, .ratio = HUGE_VAL, .number = f->count};
        for (size_t i = 0; i < PROBE_COUNT; i++)
            known->probes[i / 64] |=
                (uint64_t)kt_guard_allows(&f->table.matcher, guard, f->probes[i].at) << i % 64;
        f->options[f->count++] = known;
    }
    if (guard && ratio < known->ratio) {
        known->fallback = fallback;
        known->ratio = ratio;
    }
    return KTUNE_OK;
}

static ktune_status offer_serving(finder *f)
{
    const kt_space *space = f->request->space;
    const kt_trials *serving = f->request->serving;
    for (size_t i = 0; i < serving->count; i++) {
        kt_choices_to_point(&f->guards.point, space, kt_trials_config(serving, i));
        KT_TRY(offer(f, (kt_fallback){0}, 0));
    }
    for (size_t i = 0; i < space->default_count; i++) {
        kt_point_set_params(&f->guards.point, space, space->defaults[i].items);
        KT_TRY(offer(f, (kt_fallback){0}, 0));
    }
    return KTUNE_OK;
}

static ktune_status offer_trials(finder *f, kt_sample *sample)
{
    const kt_trials *trials = sample->trials;
    const double best_us = kt_trials_best_us(trials);
    for (size_t i = 0; i < trials->count; i++) {
        const kt_choice *config = kt_trials_config(trials, i);
        if (!isfinite(trials->times_us[i]) || kt_trials_find(f->request->banned, config))
            continue;
        kt_fallback fallback = {.sample = sample};
        kt_choices_copy(fallback.config, config, trials->width);
        kt_choices_to_point(&f->guards.point, f->request->space, config);
        KT_TRY(offer(f, fallback, best_us > 0 ? trials->times_us[i] / best_us : 1));
    }
    return KTUNE_OK;
}

static int compare_options(const void *left, const void *right)
{
    const option *a = *(option *const *)left;
    const option *b = *(option *const *)right;
    const int order = kt_compare_doubles(&a->ratio, &b->ratio);
    return order != 0 ? order : (a->number > b->number) - (a->number < b->number);
}

/* Whether `a` is legal wherever `b` is: by proof, or else at all of `b`'s probes, if it has any. */
static bool covers(const finder *f, const option *a, const option *b)
{
    const size_t axis_count = f->table.matcher.axis_count;
    const kt_guard spans_alone = {a->guard->allowed, .proven = a->guard->allowed};
    uint64_t probed = 0;
    uint64_t missed = 0;
    for (size_t word = 0; word < PROBE_WORDS; word++) {
        probed |= b->probes[word];
        missed |= b->probes[word] & ~a->probes[word];
    }
    return kt_guard_covers(probed && !missed ? &spans_alone : a->guard, b->guard, axis_count,
                           f->largest);
}

/* Whether another of the first `count` options is legal wherever this one is. */
static bool is_covered(const finder *f, const option *o, size_t count)
{
    const size_t axis_count = f->table.matcher.axis_count;
    for (size_t i = 0; i < count; i++)
        if (f->options[i] != o && covers(f, f->options[i], o))
            return true;
    return !kt_guard_is_live(o->guard, axis_count, f->largest);
}

static void keep_needed(finder *f)
{
    size_t kept = 0;
    size_t fallback_count = 0;
    qsort((void *)f->options, f->count, sizeof(option *), compare_options);
    for (size_t i = 0; i < f->count && kept < MAX_NEEDED; i++) {
        if (is_covered(f, f->options[i], kept))
            continue;
        f->options[kept++] = f->options[i];
        fallback_count += f->options[i]->fallback.sample != NULL;
    }
    f->count = kept;
    for (size_t i = f->count; i-- > 0 && fallback_count > FEW_FALLBACKS;) {
        if (f->options[i]->fallback.sample && is_covered(f, f->options[i], f->count)) {
            f->options[i]->fallback.sample = NULL;
            fallback_count--;
        }
    }
}

ktune_status kt_fallbacks_find(kt_fallback *out, size_t *count, const kt_fallback_request *request,
                               ktune_error *err)
{
    KT_SCOPED(finder) f = {.request = request, .err = err};
    *count = 0;
    KT_TRY(start(&f));
    KT_TRY(offer_serving(&f));
    for (size_t i = 0; i < request->samples->count; i++)
        if (request->samples->items[i]->effort == KT_EFFORT_SEARCH)
            KT_TRY(offer_trials(&f, request->samples->items[i]));
    if (f.count > 0)
        keep_needed(&f);
    for (size_t i = 0; i < f.count && *count < KT_MAX_FALLBACKS; i++)
        if (f.options[i]->fallback.sample)
            out[(*count)++] = f.options[i]->fallback;
    return KTUNE_OK;
}
