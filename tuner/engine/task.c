#include "tuner/engine/task.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/util/clock.h"
#include "tuner/backend/gpu_backend.h"
#include "tuner/process/child.h"

ktune_status kt_tuning_update_marks(kt_tuning *tuning, ktune_error *err)
{
    const unsigned marks = (tuning->backend->lab ? kt_lab_marks(tuning->backend->lab) : 0) |
                           (tuning->options.sanitizes ? KT_MARK_SANITIZED : 0);
    for (kt_mark mark = 1; mark < KT_MARK_END; mark *= 2) {
        if (!(marks & ~tuning->marks & mark))
            continue;
        tuning->marks |= mark;
        KT_TRY(kt_db_writer_add_mark(tuning->writer, mark, err));
        if (mark == KT_MARK_SANITIZED)
            continue;
        kt_progress_clear(tuning->progress);
        fprintf(
            stderr,
            "tune: warning: %s%s, so times may be off. The run is marked '%s'; --retune measures "
            "afresh.\n",
            tuning->prefix,
            mark == KT_MARK_BUSY ? "another process is using the GPU"
                                 : "power or heat is holding the GPU's clocks down",
            kt_mark_name(mark));
    }
    return KTUNE_OK;
}

ktune_status kt_task_record(kt_tuning *tuning, kt_task *task, const kt_choice *config,
                            const kt_result *result, ktune_error *err)
{
    KT_TRY(kt_tuning_update_marks(tuning, err));
    KT_TRY(kt_trials_put(&task->trials, config, result, err));
    kt_arena scratch = {0};
    kt_point point;
    kt_choices_to_point(&point, tuning->space, config);
    const kt_trial_row row = {.problem = task->key,
                              .config = kt_config_key(&point, tuning->space, &scratch),
                              .result = *result};
    const ktune_status status =
        row.config ? kt_db_writer_add_trial(tuning->writer, &row, err) : kt_no_memory(err);
    kt_arena_free(&scratch);
    return status;
}

/* Why the problem cannot fit even on an empty GPU; or NULL. */
static const char *find_shortage(kt_tuning *t, const kt_task *task)
{
    const int64_t memory = t->backend->gpu.traits[KT_GPU_MEMORY_BYTES];
    kt_recipe recipe;
    if (!t->backend->lab ||
        kt_recipe_make(&recipe, t->space, &t->space->launch, &task->baseline, &t->arena, NULL) !=
            KTUNE_OK ||
        kt_bytes_needed(&recipe) <= (double)memory)
        return NULL;
    return kt_arena_printf(&t->arena, "skipped, as it needs %.0f bytes and the GPU has %" PRId64,
                           kt_bytes_needed(&recipe), memory);
}

static ktune_status explore_and_crown(kt_tuning *t, kt_task *task, ktune_error *err)
{
    KT_TRY(kt_explore(t, task, err));
    KT_TRY(kt_check_interrupt(err));
    const double began = kt_now();
    const ktune_status status = kt_crown(t, task, err);
    t->crowning_s += kt_now() - began;
    return status;
}

static ktune_status tune_in_domain(kt_tuning *t, kt_task *task, ktune_error *err)
{
    for (size_t rule = 0; rule < t->space->rule_count; rule++)
        t->is_rule_excluding[rule] |= kt_domain_rule_excludes(task->domain, rule);
    task->failure = kt_point_set_baseline(&task->baseline, t->space, task->domain)
                        ? find_shortage(t, task)
                        : "no config is legal";
    if (task->failure)
        return KTUNE_OK;
    const ktune_status status = explore_and_crown(t, task, err);
    task->is_searched = status == KTUNE_OK && !kt_is_interrupted();
    task->failure = task->is_done           ? NULL
                    : kt_is_interrupted()   ? "interrupted"
                    : kt_tuning_is_shard(t) ? "this shard has no config that passes"
                                            : "every config failed";
    return kt_is_interrupted() ? KTUNE_OK : status;
}

ktune_status kt_tuning_do(kt_tuning *tuning, kt_task *task, ktune_error *err)
{
    kt_backend *backend = tuning->backend;
    KT_TRY(backend->calls->open_domain(backend, &task->domain, &task->baseline, err));
    const ktune_status status = tune_in_domain(tuning, task, err);
    kt_domain_close(task->domain);
    task->domain = NULL;
    if (status != KTUNE_OK)
        task->failure = NULL; /* the error says why */
    else
        kt_progress_step(tuning->progress, task->tried > 0, "%s%s: %zu tried, %zu reused",
                         tuning->prefix, task->label, task->tried, task->reused);
    return status;
}

/* What the shards of one command have in common, whatever their machines and seeds. */
static uint64_t hash_sweep(const kt_tuning *t)
{
    const kt_backend *backend = t->backend;
    uint64_t problems = 0;
    for (size_t i = 0; i < t->task_count; i++)
        problems += kt_hash_string(0, t->tasks[i].key);
    const uint64_t numbers[] = {problems,
                                t->space->revision,
                                t->space->domain_hash,
                                backend->verify_hash,
                                backend->origin,
                                t->options.shard.count,
                                (uint64_t)backend->gpu.traits[KT_GPU_CC],
                                (uint64_t)backend->gpu.traits[KT_GPU_SMS]};
    const uint64_t names = kt_hash_string(kt_hash_string(0, t->space->name), backend->gpu.name);
    return kt_hash_bytes(names, numbers, sizeof numbers);
}

static ktune_status register_run(kt_tuning *t, kt_db *db, kt_run_row *run, ktune_error *err)
{
    const kt_backend *backend = t->backend;
    *run = (kt_run_row){.origin = backend->origin,
                        .verify_hash = backend->verify_hash,
                        .driver_version = backend->driver_version,
                        .compiler_version = backend->compiler_version,
                        .compiler = kt_tuning_uses_nvcc(t) ? KT_NVCC : KT_NVRTC,
                        .is_exhaustive = kt_streq(t->options.strategy_name, "exhaustive"),
                        .shard = t->options.shard,
                        .sweep_hash = hash_sweep(t)};
    run->settings = kt_arena_printf(&t->arena, "cache=%s %sseed=%" PRIu64 " strategy=%s",
                                    t->space->is_cache_warm ? "warm" : "cold",
                                    kt_tuning_uses_nvcc(t) ? KT_NVCC_SETTING " " : "",
                                    t->options.seed, t->options.strategy_name);
    KT_TRY(KT_GOT(run->settings, err));
    KT_TRY(kt_db_begin(db, err));
    ktune_status status = kt_db_put_gpu(db, &run->gpu, &backend->gpu, err);
    if (status == KTUNE_OK)
        status = kt_db_put_space(db, &run->space, t->space, t->options.space_path, err);
    return kt_db_end(db, status, err);
}

/* All reading comes first, so that the ledger has the connection to itself from then on. */
ktune_status kt_tuning_begin(kt_tuning *tuning, bool recalls, ktune_error *err)
{
    kt_run_row run;
    KT_TRY(kt_db_open_to_write(&tuning->db, tuning->options.db_path, err));
    KT_TRY(register_run(tuning, tuning->db, &run, err));
    if (recalls)
        KT_TRY(kt_history_recall(tuning, tuning->db, &run, err));
    return kt_db_writer_open(&tuning->writer, tuning->db, &run, err);
}

ktune_status kt_tuning_end(kt_tuning *tuning, ktune_error *err)
{
    size_t stored;
    const ktune_status written = kt_db_writer_close(tuning->writer, &stored, err);
    kt_db_close(tuning->db);
    tuning->writer = NULL;
    tuning->db = NULL;
    /* Nothing may be shown as a winner unless it is surely in the database. */
    for (size_t i = 0; i < tuning->task_count && written != KTUNE_OK; i++) {
        kt_task *task = &tuning->tasks[i];
        task->is_done &= task->taker != tuning || task->winner_number <= stored;
    }
    return written;
}
