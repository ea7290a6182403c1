#include "tuner/recording/results/import.h"

#include <assert.h>

#include "base/util/hash.h"
#include "tuner/domain/problems.h"

static uint64_t hash_series(const kt_series *series)
{
    const uint64_t numbers[] = {(uint64_t)series->space, (uint64_t)series->gpu, series->origin,
                                series->verify_hash};
    return kt_hash_bytes(kt_hash_string(0, series->problem), numbers, sizeof numbers);
}

/* Key the series of a space's name by their hashes. The name's own hash marks that as done. */
static ktune_status list_stored(kt_map *stored, kt_db *db, const char *name, kt_arena *arena,
                                ktune_error *err)
{
    kt_series *all;
    size_t count;
    if (kt_map_get(stored, kt_hash_string(0, name)))
        return KTUNE_OK;
    KT_TRY(kt_db_list_series(db, &all, &count, name, arena, err));
    for (size_t i = 0; i < count; i++)
        KT_TRY(kt_map_put(stored, hash_series(&all[i]), &all[i], err));
    return kt_map_put(stored, kt_hash_string(0, name), stored, err);
}

/*
 * Set the winner's space, GPU and run. The run stays 0 if its trials are there already, which the
 * recording's hash shows: it stands where a measured run has the hash of its checks.
 */
static ktune_status begin_run(kt_results_import *import, kt_db *db, kt_map *stored, kt_arena *arena,
                              ktune_error *err)
{
    kt_winner_row *winner = &import->winner;
    kt_run_row run = {.origin = winner->origin, .verify_hash = import->recording->hash};
    kt_series *own;
    KT_TRY(kt_db_put_space(db, &run.space, import->space, import->space_path, err));
    KT_TRY(kt_db_put_gpu(db, &run.gpu, &import->gpu, err));
    winner->space = run.space;
    winner->gpu = run.gpu;
    KT_TRY(list_stored(stored, db, import->space->name, arena, err));
    KT_TRY(KT_NEW(own, 1, arena, err));
    *own = (kt_series){run.space,       run.gpu,         run.origin,
                       run.verify_hash, winner->problem, .trial_count = import->trial_count};
    const kt_series *before = kt_map_get(stored, hash_series(own));
    import->was_stored_before = before && before->trial_count >= own->trial_count;
    if (import->was_stored_before)
        return KTUNE_OK;
    if (own->trial_count > 0)
        KT_TRY(kt_map_put(stored, hash_series(own), own, err));
    return kt_db_put_run(db, &winner->run, &run, err);
}

static kt_result result_of(const kt_recording *recording, size_t row)
{
    const kt_recorded_result *kept = &recording->results[row];
    if (kept->outcome != KT_OUTCOME_OK)
        return (kt_result){.outcome = kept->outcome, .detail = kept->detail};
    return (kt_result){
        .time_us = recording->times_us[row], .spread = kept->spread, .samples = kept->samples};
}

/* Whether the trial, whose config is set in the point, is the fastest legal one so far. */
static bool update_winner(kt_results_import *import, const kt_result *result)
{
    kt_winner_row *winner = &import->winner;
    if (result->outcome != KT_OUTCOME_OK)
        return false;
    if (kt_point_broken_rule(&import->point, import->space)) {
        import->illegal_count++;
        return false;
    }
    if (winner->time_us > 0 && result->time_us >= winner->time_us)
        return false;
    winner->time_us = result->time_us;
    winner->spread = result->spread;
    return true;
}

ktune_status kt_results_store(kt_results_import *import, kt_db *db, kt_map *stored, kt_arena *arena,
                              ktune_error *err)
{
    const kt_space *space = import->space;
    kt_point *point = &import->point;
    kt_winner_row *winner = &import->winner;
    const char *default_config = NULL; /* if the space has a legal one */
    KT_SCOPED(kt_arena) scratch = {0};
    const kt_choice *fastest = NULL;
    kt_prior configs;
    const size_t *rows;
    assert(import->recording->results);
    kt_point_set_gpu(point, &import->gpu);
    if (kt_point_set_default(point, space))
        KT_TRY(KT_GOT(default_config = kt_config_key(point, space, arena), err));
    KT_TRY(kt_recording_configs(&configs, &rows, import->recording, space, &scratch, err));
    import->trial_count = configs.count;
    winner->trial_count = (int64_t)configs.count;
    winner->origin = winner->first_origin =
        import->recording->is_replayed ? KT_REPLAYED : KT_IMPORTED;
    winner->verify_hash = space->verify_hash; /* so it goes stale as any other does */
    KT_TRY(KT_GOT(winner->problem = kt_problem_key(point, space, arena), err));
    KT_TRY(KT_GOT(winner->strings = kt_problem_strings(point, space, arena), err));
    KT_TRY(begin_run(import, db, stored, arena, err));

    for (size_t i = 0; i < configs.count; i++) {
        KT_SCOPED(kt_arena) key = {0};
        const kt_choice *config = &configs.configs[i * space->param_count];
        kt_choices_to_point(point, space, config);
        const kt_trial_row trial = {.run = winner->run,
                                    .sequence = (int64_t)i,
                                    .problem = winner->problem,
                                    .config = kt_config_key(point, space, &key),
                                    .result = result_of(import->recording, rows[i])};
        KT_TRY(KT_GOT(trial.config, err));
        if (update_winner(import, &trial.result))
            fastest = config;
        if (default_config && kt_streq(trial.config, default_config))
            winner->default_us = trial.result.time_us;
        if (!import->was_stored_before)
            KT_TRY(kt_db_put_trial(db, &trial, err));
    }
    if (!fastest)
        return KTUNE_OK;
    kt_choices_to_point(point, space, fastest);
    KT_TRY(KT_GOT(winner->config = kt_config_key(point, space, arena), err));
    return kt_db_put_winner(db, winner, err);
}
