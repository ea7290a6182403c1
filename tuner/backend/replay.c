#include "tuner/backend/replay.h"

#include <math.h>

typedef struct replay {
    kt_backend base;
    kt_prior rows;
    kt_config_index index; /* of the rows */
    kt_trials pending;
} replay;

static kt_result look_up(const replay *r, const kt_choice *config)
{
    const size_t row =
        kt_config_index_find(&r->index, r->rows.configs, r->base.space->param_count, config);
    return row != KT_NO_ROW && isfinite(r->rows.times[row])
               ? (kt_result){.time_us = r->rows.times[row], .samples = 1}
               : (kt_result){.outcome = KT_OUTCOME_FAILED};
}

static ktune_status open_domain(kt_backend *backend, kt_domain **out, const kt_point *point,
                                ktune_error *err)
{
    const kt_prior *rows = &((replay *)backend)->rows;
    return kt_domain_open_listed(out, backend->space, point, rows->configs, rows->count, err);
}

/* Each config has a recorded time of its own, whatever it launches. */
static ktune_status hash_launch(kt_backend *backend, uint64_t *out, const kt_point *point,
                                ktune_error *err)
{
    kt_choice config[KT_MAX_PARAMS] = {0};
    (void)err;
    kt_choices_from_point(config, backend->space, point);
    *out = kt_choices_hash(config, backend->space->param_count);
    return KTUNE_OK;
}

static bool needs_work(const kt_backend *backend, bool is_learning)
{
    (void)is_learning;
    return ((const replay *)backend)->pending.count == 0;
}

static ktune_status submit(kt_backend *backend, const kt_choice *config, ktune_error *err)
{
    replay *r = (replay *)backend;
    const kt_result result = look_up(r, config);
    return kt_trials_put(&r->pending, config, &result, err);
}

static ktune_status collect(kt_backend *backend, kt_choice *config, kt_result *result, bool *found,
                            ktune_error *err)
{
    replay *r = (replay *)backend;
    (void)err;
    *found = r->pending.count > 0;
    if (!*found)
        return KTUNE_OK;
    kt_choices_copy(config, kt_trials_config(&r->pending, 0), backend->space->param_count);
    *result = r->pending.results[0];
    kt_trials_remove(&r->pending, config);
    return KTUNE_OK;
}

/* A repeated call gives the recorded time again. */
static ktune_status run(kt_backend *backend, const kt_job *job, kt_measurement *measurement,
                        ktune_error *err)
{
    kt_choice config[KT_MAX_PARAMS] = {0};
    (void)err;
    *measurement = (kt_measurement){0};
    kt_choices_from_point(config, backend->space, &job->point);
    measurement->result = look_up((replay *)backend, config);
    measurement->samples_us[measurement->sample_count++] = measurement->result.time_us;
    return KTUNE_OK;
}

static void close_replay(kt_backend *backend)
{
    kt_config_index_free(&((replay *)backend)->index);
    kt_trials_free(&((replay *)backend)->pending);
}

ktune_status kt_replay_open(kt_backends *out, const kt_recording *recording, const kt_space *space,
                            const char *gpu_name, kt_arena *arena, ktune_error *err)
{
    static const kt_backend_calls calls = {.open_domain = open_domain,
                                           .hash_launch = hash_launch,
                                           .needs_work = needs_work,
                                           .submit = submit,
                                           .collect = collect,
                                           .run = run,
                                           .close = close_replay};
    replay *r;
    *out = (kt_backends){0};
    KT_TRY(KT_NEW(out->items, 1, arena, err));
    KT_TRY(KT_NEW(r, 1, arena, err));
    r->base = (kt_backend){.calls = &calls,
                           .space = space,
                           .gpu = kt_gpu_named(gpu_name),
                           .origin = KT_REPLAYED,
                           .verify_hash = recording->hash};
    r->pending.width = space->param_count;
    out->items[out->count++] = &r->base;
    KT_TRY(kt_recording_configs(&r->rows, NULL, recording, space, arena, err));
    while (r->index.count < r->rows.count)
        KT_TRY(kt_config_index_add(&r->index, r->rows.configs, space->param_count, err));
    return KTUNE_OK;
}
