#include "bench/search/replay.h"

#include <math.h>
#include <time.h>

static uint64_t key_of(const table *t, const kt_choice *config)
{
    return kt_choices_hash(config, t->space->param_count);
}

ktune_status table_index(table *t, ktune_error *err)
{
    t->best = (double)INFINITY;
    for (size_t i = 0; i < t->rows.count; i++) {
        const kt_choice *config = &t->rows.configs[i * t->space->param_count];
        KT_TRY(kt_map_put(&t->times, key_of(t, config), (void *)&t->rows.times[i], err));
        t->best = fmin(t->best, t->rows.times[i]);
    }
    return kt_domain_open_listed(&t->domain, t->space, &(kt_point){0}, t->rows.configs,
                                 t->rows.count, err);
}

ktune_status table_open(table *out, const char *path, kt_arena *arena, ktune_error *err)
{
    KT_TRY(kt_recording_read(&out->recording, path, arena, err));
    KT_TRY(kt_recording_space(&out->space, &out->recording, NULL, arena, err));
    KT_TRY(kt_recording_configs(&out->rows, NULL, &out->recording, out->space, arena, err));
    KT_TRY(table_index(out, err));
    out->name = basename(out->recording.path);
    if (isinf(out->best))
        return kt_fail_at(err, (kt_place){.file = path}, "every config failed");
    return KTUNE_OK;
}

void table_close(table *t)
{
    kt_domain_close(t->domain);
    kt_map_free(&t->times);
}

typedef struct run {
    const table *table;
    const replay_rules *rules;
    kt_search *search;
    kt_random random;
    kt_choice *configs; /* in the order proposed */
    double *times;      /* as observed */
    size_t count;
    size_t open[MAX_OPEN];
    size_t open_count;
    size_t settled_at; /* 0 until the search says so */
} run;

static double true_time(const run *r, size_t trial)
{
    const kt_choice *config = &r->configs[trial * r->table->space->param_count];
    return *(const double *)kt_map_get(&r->table->times, key_of(r->table, config));
}

static double score_after(const run *r, size_t trials)
{
    size_t winner = 0;
    for (size_t i = 1; i < trials && i < r->count; i++)
        winner = r->times[i] < r->times[winner] ? i : winner;
    return r->table->best / true_time(r, winner);
}

static bool wants_trial(run *r)
{
    if (r->rules->until_settled && r->settled_at == 0 && kt_search_has_converged(r->search))
        r->settled_at = r->count;
    return r->count < r->table->rows.count &&
           (r->count < r->rules->trials || (r->rules->until_settled && r->settled_at == 0));
}

static ktune_status start_trial(run *r, ktune_error *err)
{
    const size_t trial = r->count++;
    bool found;
    KT_TRY(kt_search_propose(r->search, &r->configs[trial * r->table->space->param_count], &found,
                             err));
    if (!found)
        return kt_fail(err, KTUNE_ERROR_NOT_FOUND, "the search gave up with configs left");
    const double error = r->rules->noise * (2 * kt_random_unit(&r->random) - 1);
    r->times[trial] = true_time(r, trial) * (1 + error);
    r->open[r->open_count++] = trial;
    return KTUNE_OK;
}

static ktune_status end_any_trial(run *r, ktune_error *err)
{
    size_t *slot = &r->open[kt_random_below(&r->random, r->open_count)];
    const size_t trial = *slot;
    *slot = r->open[--r->open_count];
    return kt_search_observe(r->search, &r->configs[trial * r->table->space->param_count],
                             r->times[trial], err);
}

static ktune_status play(run *r, ktune_error *err)
{
    while (wants_trial(r))
        KT_TRY(r->open_count < r->rules->open ? start_trial(r, err) : end_any_trial(r, err));
    return KTUNE_OK;
}

ktune_status replay(replay_result *out, const table *t, const kt_search_setup *setup,
                    const replay_rules *rules, kt_arena *arena, ktune_error *err)
{
    run r = {.table = t, .rules = rules, .random = {~setup->seed}};
    KT_TRY(KT_NEW(r.configs, t->rows.count * t->space->param_count, arena, err));
    KT_TRY(KT_NEW(r.times, t->rows.count, arena, err));
    const clock_t start = clock();
    KT_TRY(kt_search_open(&r.search, setup, err));
    const ktune_status status = play(&r, err);
    kt_search_close(r.search);
    KT_TRY(status);
    *out = (replay_result){
        .settled_trials = r.settled_at > 0 ? r.settled_at : r.count,
        .trials = r.count,
        .seconds = (double)(clock() - start) / CLOCKS_PER_SEC,
        .observed = {r.configs, r.times, r.count},
    };
    out->settled_score = score_after(&r, out->settled_trials);
    for (size_t i = 0; i < BUDGET_COUNT; i++)
        out->scores[i] = score_after(&r, budgets[i]);
    return KTUNE_OK;
}
