#include "tuner/backend/replay.h"

#include <math.h>
#include <string.h>

#include "base/util/hash.h"
#include "base/util/map.h"

typedef struct replay {
    kt_backend backend;
    kt_prior rows;
    kt_map times; /* by the hash of a config */
    bool is_pending;
    kt_choice pending[KT_MAX_PARAMS];
} replay;

static size_t config_bytes(const kt_backend *backend)
{
    return backend->space->param_count * sizeof(kt_choice);
}

static ktune_status open_domain(kt_backend *backend, kt_domain **out, const kt_point *point,
                                ktune_error *err)
{
    const kt_prior *rows = &((replay *)backend)->rows;
    return kt_domain_open_listed(out, backend->space, point, rows->configs, rows->count, err);
}

static ktune_status begin(kt_backend *backend, const kt_point *baseline, double best_us,
                          ktune_error *err)
{
    (void)backend, (void)baseline, (void)best_us, (void)err;
    return KTUNE_OK;
}

static bool is_hungry(const kt_backend *backend, bool is_learning)
{
    (void)is_learning;
    return !((const replay *)backend)->is_pending;
}

static ktune_status submit(kt_backend *backend, const kt_choice *config, ktune_error *err)
{
    replay *r = (replay *)backend;
    (void)err;
    memcpy(r->pending, config, config_bytes(backend));
    r->is_pending = true;
    return KTUNE_OK;
}

static ktune_status collect(kt_backend *backend, kt_choice *config, kt_result *result, bool *found,
                            ktune_error *err)
{
    replay *r = (replay *)backend;
    (void)err;
    const double *time = kt_map_get(&r->times, kt_hash_bytes(0, r->pending, config_bytes(backend)));
    memcpy(config, r->pending, config_bytes(backend));
    *result = time && isfinite(*time) ? (kt_result){.time_us = *time, .samples = 1}
                                      : (kt_result){.outcome = KT_OUTCOME_FAILED};
    *found = r->is_pending;
    r->is_pending = false;
    return KTUNE_OK;
}

static ktune_status cancel(kt_backend *backend, ktune_error *err)
{
    (void)err;
    ((replay *)backend)->is_pending = false;
    return KTUNE_OK;
}

static void close_replay(kt_backend *backend)
{
    kt_map_free(&((replay *)backend)->times);
}

ktune_status kt_replay_open(kt_backend **out, const kt_recording *recording, const kt_space *space,
                            const char *gpu_name, kt_arena *arena, ktune_error *err)
{
    static const kt_backend_calls calls = {open_domain, begin,  is_hungry,   submit,
                                           collect,     cancel, close_replay};
    replay *r;
    KT_TRY(KT_NEW(r, 1, arena, err));
    r->backend = (kt_backend){.calls = &calls,
                              .space = space,
                              .gpu = kt_gpu_named(gpu_name),
                              .origin = KT_REPLAYED,
                              .verify_hash = recording->hash};
    *out = &r->backend;
    KT_TRY(kt_recording_configs(&r->rows, recording, space, arena, err));
    for (size_t row = 0; row < r->rows.count; row++) {
        const kt_choice *config = r->rows.configs + row * space->param_count;
        KT_TRY(kt_map_put(&r->times, kt_hash_bytes(0, config, config_bytes(*out)),
                          (void *)&r->rows.times[row], err));
    }
    return KTUNE_OK;
}
