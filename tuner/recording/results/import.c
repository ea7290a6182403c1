#include "tuner/recording/results/import.h"

#include <assert.h>

#include "tuner/domain/problems.h"

typedef struct importer {
    kt_results_import *import;
    kt_db *db;
    kt_run_row run;
    int64_t run_id; /* 0 if the trials are there already */
    const char *problem;
    const char *default_config; /* NULL if the space has no legal one */
    kt_arena *arena;
    ktune_error *err;
} importer;

/* The recording's hash stands where a measured run has that of its checks. */
static ktune_status begin_run(importer *s)
{
    kt_results_import *import = s->import;
    kt_series *all;
    size_t count;
    s->run.origin = import->recording->is_replayed ? KT_REPLAYED : KT_IMPORTED;
    s->run.verify_hash = import->recording->hash;
    KT_TRY(kt_db_put_space(s->db, &s->run.space, import->space, import->space_path, s->err));
    KT_TRY(kt_db_put_gpu(s->db, &s->run.gpu, &import->gpu, s->err));
    KT_TRY(kt_db_list_series(s->db, &all, &count, import->space->name, s->arena, s->err));
    for (const kt_series *series = all; series < all + count; series++)
        import->was_stored_before |=
            series->space == s->run.space && series->gpu == s->run.gpu &&
            series->origin == s->run.origin && series->verify_hash == s->run.verify_hash &&
            kt_streq(series->problem, s->problem) && series->trial_count >= import->trial_count;
    return import->was_stored_before ? KTUNE_OK : kt_db_put_run(s->db, &s->run_id, &s->run, s->err);
}

static ktune_status store_trial(importer *s, size_t sequence, const kt_choice *config,
                                const kt_result *result)
{
    kt_results_import *import = s->import;
    kt_winner_row *winner = &import->winner;
    kt_choices_to_point(&import->point, import->space, config);
    const kt_trial_row trial = {.run = s->run_id,
                                .sequence = (int64_t)sequence,
                                .problem = s->problem,
                                .config = kt_config_key(&import->point, import->space, s->arena),
                                .result = *result};
    KT_TRY(KT_GOT(trial.config, s->err));
    if (result->outcome == KT_OUTCOME_OK && kt_point_broken_rule(&import->point, import->space)) {
        import->illegal_count++;
    } else if (result->outcome == KT_OUTCOME_OK &&
               (!winner->config || result->time_us < winner->time_us)) {
        winner->config = trial.config;
        winner->time_us = result->time_us;
        winner->spread = result->spread;
    }
    if (s->default_config && kt_streq(trial.config, s->default_config))
        winner->default_us = result->time_us;
    return s->run_id ? kt_db_put_trial(s->db, &trial, s->err) : KTUNE_OK;
}

static ktune_status store_winner(const importer *s)
{
    kt_results_import *import = s->import;
    kt_winner_row *winner = &import->winner;
    winner->space = s->run.space;
    winner->gpu = s->run.gpu;
    winner->run = s->run_id;
    winner->problem = s->problem;
    winner->origin = winner->first_origin = s->run.origin;
    winner->verify_hash = import->space->verify_hash; /* so it goes stale as any other does */
    winner->trial_count = (int64_t)import->trial_count;
    KT_TRY(KT_GOT(winner->strings = kt_problem_strings(&import->point, import->space, s->arena),
                  s->err));
    return kt_db_put_winner(s->db, winner, s->err);
}

ktune_status kt_results_store(kt_results_import *import, kt_db *db, kt_arena *arena,
                              ktune_error *err)
{
    const kt_space *space = import->space;
    importer s = {.import = import, .db = db, .arena = arena, .err = err};
    kt_prior configs;
    const size_t *rows;
    assert(import->recording->results);
    kt_point_set_gpu(&import->point, &import->gpu);
    KT_TRY(KT_GOT(s.problem = kt_problem_key(&import->point, space, arena), err));
    if (kt_point_set_default(&import->point, space))
        KT_TRY(KT_GOT(s.default_config = kt_config_key(&import->point, space, arena), err));
    KT_TRY(kt_recording_configs(&configs, &rows, import->recording, space, arena, err));
    import->trial_count = configs.count;
    KT_TRY(begin_run(&s));
    for (size_t i = 0; i < configs.count; i++)
        KT_TRY(store_trial(&s, i, &configs.configs[i * space->param_count],
                           &import->recording->results[rows[i]]));
    return import->winner.config ? store_winner(&s) : KTUNE_OK;
}
