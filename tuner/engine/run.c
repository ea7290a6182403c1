#include "tuner/engine/run.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/util/clock.h"
#include "tuner/engine/priors.h"
#include "tuner/engine/range_setup.h"
#include "tuner/engine/recall.h"

const char *const kt_strategy_names[] = {[KT_STRATEGY_EXHAUSTIVE] = "exhaustive",
                                         [KT_STRATEGY_RANDOM] = "random",
                                         [KT_STRATEGY_MODEL] = "model",
                                         "auto",
                                         NULL};

void kt_run_notify(const kt_run *run, kt_event event)
{
    const kt_session_options *options = &run->session->options;
    const kt_range_task *range = event.task ? event.task->range : NULL;
    event.device = run->backend->device;
    if (range) {
        event.tried = range->task.tried + (event.task == &range->task ? 0 : event.tried);
        event.task = &range->task;
        event.share =
            options->budget_s > 0 ? (kt_now() - range->began) / options->budget_s : range->share;
        event.best_us = 0;
    }
    if (options->on_event)
        options->on_event(options->event_context, &event);
}

void kt_run_warn(const kt_run *run, const char *format, ...)
{
    char message[2 * sizeof run->error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    kt_run_notify(run, (kt_event){.kind = KT_EVENT_WARNING, .message = message});
}

ktune_status kt_run_update_marks(kt_run *run, ktune_error *err)
{
    const unsigned marks = kt_session_marks(run->session, run->backend);
    for (kt_mark mark = 1; mark < KT_MARK_END; mark *= 2) {
        if (!(marks & ~run->marks & mark))
            continue;
        run->marks |= mark;
        KT_TRY(kt_db_writer_add_mark(run->writer, mark, err));
        if (kt_mark_is_disturbance(mark))
            kt_run_warn(
                run, "%s, so times may be off. The run is marked '%s'; --retune measures again%s.",
                mark == KT_MARK_BUSY ? "another process is using the GPU"
                                     : "power or heat is holding the GPU's clocks down",
                kt_mark_name(mark),
                mark == KT_MARK_BUSY ? "" : ", and --sustained ranks under a steady load");
    }
    return KTUNE_OK;
}

ktune_status kt_run_store_code(const kt_run *run, const kt_point *point, ktune_error *err)
{
    kt_code code = {0};
    uint64_t key = 0;
    /* Databases are shared and merged, so they hold no host code. */
    if (kt_steps_call_host(&run->backend->space->launch))
        return KTUNE_OK;
    KT_TRY(KT_OPTIONAL(run->backend, get_code, &code, &key, point, err));
    if (!code.image)
        return KTUNE_OK;
    return kt_db_writer_add_code(run->writer, key, (int)run->backend->gpu.traits[KT_GPU_CC], &code,
                                 err);
}

/*
 * A default that is not chosen here may be chosen at other sizes. The library can compile that one
 * itself, unless it takes nvcc. Since it need not suit this problem, it may also fail to compile.
 */
ktune_status kt_run_store_default_code(const kt_run *run, const kt_point *problem, ktune_error *err)
{
    const kt_space *space = run->backend->space;
    kt_point point = *problem;
    if (space->sources.compiler != KT_NVCC)
        return kt_point_set_default(&point, space) ? kt_run_store_code(run, &point, err) : KTUNE_OK;
    for (size_t i = 0; i < space->default_count; i++) {
        kt_point_set_params(&point, space, space->defaults[i].items);
        kt_point_reset_inactive_params(&point, space);
        const ktune_status status = kt_run_store_code(run, &point, err);
        if (status != KTUNE_ERROR_COMPILE && status != KTUNE_ERROR_INVALID)
            KT_TRY(status);
    }
    return KTUNE_OK;
}

/* What the shards of one command have in common, whatever their machines and seeds. */
static uint64_t hash_sweep(const kt_run *run)
{
    const kt_backend *backend = run->backend;
    const kt_space *space = backend->space;
    uint64_t problems = 0;
    for (size_t i = 0; i < run->task_count; i++)
        problems += kt_hash_string(0, run->tasks[i].key);
    for (size_t i = 0; i < run->range_count; i++)
        problems += kt_hash_string(0, run->ranges[i]->task.key);
    const uint64_t numbers[] = {problems,
                                space->revision,
                                space->domain_hash,
                                kt_hash_caller_data(backend->verify_hash, space),
                                backend->origin,
                                run->session->options.shard.count,
                                (uint64_t)backend->gpu.traits[KT_GPU_CC],
                                (uint64_t)backend->gpu.traits[KT_GPU_SMS]};
    const uint64_t names = kt_hash_string(kt_hash_string(0, space->name), backend->gpu.name);
    return kt_hash_bytes(names, numbers, sizeof numbers) + backend->call_pattern;
}

static ktune_status make_row(kt_run *run, ktune_error *err)
{
    const kt_backend *backend = run->backend;
    const kt_session_options *options = &run->session->options;
    kt_run_row *row = &run->row;
    *row = (kt_run_row){.origin = backend->origin,
                        .verify_hash = kt_hash_caller_data(backend->verify_hash, backend->space),
                        .call_pattern = backend->call_pattern,
                        .driver_version = backend->driver_version,
                        .compiler = backend->compiler,
                        .compiler_version = backend->compiler_version,
                        .is_exhaustive =
                            options->has_strategy && options->strategy == KT_STRATEGY_EXHAUSTIVE,
                        .shard = options->shard,
                        .sweep_hash = hash_sweep(run)};
    row->settings =
        kt_arena_printf(&run->session->arena, "cache=%s seed=%" PRIu64 " strategy=%s",
                        backend->space->is_cache_warm ? "warm" : "cold", options->seed,
                        options->has_strategy ? kt_strategy_names[options->strategy] : "auto");
    return KT_GOT(row->settings, err);
}

static ktune_status recall(kt_run *run, kt_live_run *live, ktune_error *err)
{
    KT_TRY(kt_db_find_run(run->db, live, err));
    run->row = live->row;
    KT_TRY(kt_recall(run, err));
    KT_TRY(kt_range_tasks_recall(run, err));
    return kt_run_may_learn(run) ? kt_priors_recall(run, err) : KTUNE_OK;
}

/* All reading comes first, so that the writer has the connection to itself from then on. */
ktune_status kt_run_begin(kt_run *run, bool recalls, ktune_error *err)
{
    const kt_session_options *options = &run->session->options;
    run->backend->marks |= kt_caller_data_marks(run->session->space);
    KT_TRY(kt_db_open_to_write(&run->db, options->db_path, err));
    KT_TRY(make_row(run, err));
    kt_live_run live = {run->row, run->backend->space, options->space_path,
                        .gpu = &run->backend->gpu};
    KT_TRY(kt_db_begin(run->db, err));
    KT_TRY(kt_db_end(run->db, kt_db_announce_run(run->db, &live, err), err));
    run->row = live.row;
    if (recalls) {
        KT_TRY(kt_db_begin_reading(run->db, err));
        KT_TRY(kt_db_end(run->db, recall(run, &live, err), err));
    }
    return kt_db_writer_open(&run->writer, run->db, &live, err);
}

/* A config that was rejected at one size may be in any stored range table. */
static ktune_status drop_unsafe_winners(const kt_run *run, ktune_error *err)
{
    KT_TRY(kt_db_begin(run->db, err));
    return kt_db_end(run->db, kt_db_drop_unsafe_winners(run->db, err), err);
}

ktune_status kt_run_end(kt_run *run, ktune_error *err)
{
    size_t stored;
    ktune_status status = kt_db_writer_close(run->writer, &stored, err);
    if (status == KTUNE_OK && run->marks & KT_MARK_SANITIZED)
        status = drop_unsafe_winners(run, err);
    kt_db_close(run->db);
    kt_map_free(&run->families);
    /* Nothing may be shown as a winner unless it is surely in the database. */
    for (size_t i = 0; i < run->task_count + run->range_count; i++) {
        kt_task *task = kt_run_task(run, i);
        if (task->backend == run->backend && task->winner_number > stored)
            task->state = KT_TASK_ERROR;
    }
    return status;
}
