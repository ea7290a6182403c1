#include "tuner/backend/gpu_backend.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "base/space/recipe.h"
#include "base/util/clock.h"
#include "base/util/map.h"
#include "gpu/device.h"
#include "gpu/driver.h"
#include "tuner/backend/monitor.h"
#include "tuner/compile/compile.h"
#include "tuner/compile/compiler.h"
#include "tuner/worker/reference_cache.h"

enum { MAX_CANDIDATES = 4096 };

#define MOMENT_S 0.1
#define SANITIZER_SLOWDOWN 30

/* Configs whose recipes are equal share one of these, and so one measurement. */
typedef struct experiment {
    const kt_build *build;
    bool is_done;
    kt_result result;
} experiment;

typedef struct candidate {
    kt_choice config[KT_MAX_PARAMS];
    experiment *experiment;
    TAILQ_ENTRY(candidate) link;
} candidate;

struct kt_lab {
    kt_backend backend;
    kt_lab_options options;
    kt_pool *pool;
    kt_worker_client client;
    kt_lab_tally tally;
    kt_monitor *monitor;
    const char *sanitizer;
    kt_arena lasting;

    /* Of the problem at hand: */
    kt_job job; /* the last one sent */
    TAILQ_HEAD(, candidate) candidates;
    size_t candidate_count;
    experiment *running;
    double running_since;
    size_t finished;
    kt_map experiments; /* by recipe hash */
    kt_arena arena;
};

static ktune_status open_domain(kt_backend *backend, kt_domain **out, const kt_point *point,
                                ktune_error *err)
{
    return kt_domain_open(out, backend->space, point, err);
}

static ktune_status begin(kt_backend *backend, const kt_point *baseline, double best_us,
                          ktune_error *err)
{
    kt_lab *lab = backend->lab;
    (void)err;
    kt_map_free(&lab->experiments);
    kt_arena_free(&lab->arena);
    lab->finished = 0;
    lab->job = (kt_job){.point = *baseline,
                        .baseline = *baseline,
                        .kind = KT_JOB_SCREEN,
                        .best_us = best_us,
                        .limit_s = lab->options.timeout_s};
    return KTUNE_OK;
}

static bool is_answered(const experiment *e)
{
    return e->is_done || (e->build->is_finished && e->build->outcome != KT_OUTCOME_OK);
}

/* The first candidate that is compiled, and still needs the GPU. */
static const candidate *next_to_measure(const kt_lab *lab)
{
    for (const candidate *c = TAILQ_FIRST(&lab->candidates); c; c = TAILQ_NEXT(c, link))
        if (c->experiment->build->is_finished && !is_answered(c->experiment) &&
            c->experiment != lab->running)
            return c;
    return NULL;
}

static bool is_hungry(const kt_backend *backend, bool is_learning)
{
    const kt_lab *lab = backend->lab;
    const size_t waiting = kt_pool_get_stats(lab->pool).waiting;
    if (is_learning)
        return !next_to_measure(lab) && waiting < 2 * lab->options.jobs &&
               lab->candidate_count < 4 * lab->options.jobs + 4;
    return lab->candidate_count < MAX_CANDIDATES && waiting < 3 * KT_MAX_BATCH * lab->options.jobs;
}

static ktune_status feed_worker(kt_lab *lab, ktune_error *err)
{
    const bool is_free =
        lab->client.state == KT_WORKER_IDLE || lab->client.state == KT_WORKER_ABSENT;
    const candidate *next = is_free ? next_to_measure(lab) : NULL;
    if (!next)
        return KTUNE_OK;
    if (lab->client.state == KT_WORKER_ABSENT)
        return kt_worker_client_start(&lab->client, err);
    kt_choices_to_point(&lab->job.point, lab->backend.space, next->config);
    lab->running = next->experiment;
    lab->running_since = kt_now();
    return kt_worker_client_send(&lab->client, &lab->job, err);
}

static ktune_status request_steps(kt_lab *lab, const kt_steps *steps, kt_arena *scratch,
                                  ktune_error *err)
{
    kt_recipe recipe;
    KT_TRY(kt_recipe_prepare(&recipe, lab->backend.space, steps, &lab->job.baseline, scratch, err));
    return kt_pool_request(lab->pool, &(const kt_build *){0}, &recipe.program, err);
}

static ktune_status request_fill(kt_lab *lab, const kt_fill *fill, kt_arena *scratch,
                                 ktune_error *err)
{
    if (!fill || fill->kind != KT_FILL_KERNEL)
        return KTUNE_OK;
    return request_steps(lab, &(kt_steps){(kt_step *)&fill->step, 1}, scratch, err);
}

/* The worker would ask for each of these when it needs it, and the GPU would wait. */
static ktune_status prepare_for_problem(kt_lab *lab, kt_arena *scratch, ktune_error *err)
{
    const kt_space *space = lab->backend.space;
    KT_TRY(kt_worker_client_start(&lab->client, err));
    KT_TRY(request_steps(lab, &space->reference, scratch, err));
    for (size_t arg = 0; arg < space->arg_count; arg++) {
        KT_TRY(request_fill(lab, &space->args[arg].fill, scratch, err));
        for (size_t test = 0; test < space->case_count; test++)
            KT_TRY(request_fill(lab, space->cases[test].fills[arg], scratch, err));
    }
    return KTUNE_OK;
}

static ktune_status find_experiment(kt_lab *lab, experiment **out, const kt_choice *config,
                                    kt_arena *scratch, ktune_error *err)
{
    const kt_space *space = lab->backend.space;
    kt_point point = lab->job.baseline;
    kt_recipe recipe;
    if (lab->experiments.count == 0)
        KT_TRY(prepare_for_problem(lab, scratch, err));
    kt_choices_to_point(&point, space, config);
    const ktune_status status =
        kt_recipe_make(&recipe, space, &space->launch, &point, scratch, err);
    if (status == KTUNE_ERROR_INVALID)
        kt_error_append(err, " (at %s %s)", kt_problem_label(&point, space, scratch),
                        kt_config_label(&point, space, scratch));
    KT_TRY(status);
    const uint64_t hash = kt_recipe_hash(&recipe);
    *out = kt_map_get(&lab->experiments, hash);
    if (!*out) {
        KT_TRY(KT_NEW(*out, 1, &lab->arena, err));
        KT_TRY(kt_map_put(&lab->experiments, hash, *out, err));
    }
    return kt_pool_request(lab->pool, &(*out)->build, &recipe.program, err);
}

static ktune_status submit(kt_backend *backend, const kt_choice *config, ktune_error *err)
{
    kt_lab *lab = backend->lab;
    kt_arena scratch = {0};
    experiment *e = NULL;
    const ktune_status status = find_experiment(lab, &e, config, &scratch, err);
    kt_arena_free(&scratch);
    KT_TRY(status);

    candidate *c;
    KT_TRY(KT_GOT(c = calloc(1, sizeof *c), err));
    memcpy(c->config, config, backend->space->param_count * sizeof *config);
    c->experiment = e;
    TAILQ_INSERT_TAIL(&lab->candidates, c, link);
    lab->candidate_count++;
    return feed_worker(lab, err);
}

static void finish_running(kt_lab *lab, const kt_measurement *measurement)
{
    const kt_result result = kt_measurement_result(measurement, &lab->arena);
    *lab->running = (experiment){lab->running->build, true, result};
    lab->running = NULL;
    if (result.time_us > 0 && (lab->job.best_us == 0 || result.time_us < lab->job.best_us))
        lab->job.best_us = result.time_us;
    lab->tally.measured++;
    /* The problem's first job also made its data, so the mean starts afresh with the second. */
    const double weight = 1.0 / (double)(lab->finished > 0 ? lab->finished : 1);
    lab->tally.typical_s += weight * (kt_now() - lab->running_since - lab->tally.typical_s);
    lab->finished++;
}

static ktune_status wait_once(kt_lab *lab, double seconds, ktune_error *err)
{
    double *account = lab->running                              ? &lab->tally.measuring_s
                      : lab->client.state == KT_WORKER_STARTING ? &lab->tally.starting_s
                                                                : &lab->tally.compiling_s;
    const double began = kt_now();
    bool is_done;
    kt_measurement measurement;
    KT_TRY(kt_worker_client_wait(&lab->client, seconds, &is_done, &measurement, err));
    *account += kt_now() - began;
    if (is_done && lab->running)
        finish_running(lab, &measurement);
    return KTUNE_OK;
}

static void remove_candidate(kt_lab *lab, candidate *c)
{
    TAILQ_REMOVE(&lab->candidates, c, link);
    lab->candidate_count--;
    free(c);
}

static bool take_answered(kt_lab *lab, kt_choice *config, kt_result *result)
{
    candidate *c = TAILQ_FIRST(&lab->candidates);
    while (c && !is_answered(c->experiment))
        c = TAILQ_NEXT(c, link);
    if (!c)
        return false;
    const experiment *e = c->experiment;
    *result =
        e->is_done ? e->result : (kt_result){.outcome = e->build->outcome, .detail = e->build->log};
    memcpy(config, c->config, lab->backend.space->param_count * sizeof *config);
    remove_candidate(lab, c);
    return true;
}

static ktune_status collect(kt_backend *backend, kt_choice *config, kt_result *result, bool *found,
                            ktune_error *err)
{
    kt_lab *lab = backend->lab;
    const double end = kt_now() + MOMENT_S;
    /* The GPU gets its next job before the caller gets anything to think about. */
    for (double seconds = 0;; seconds = MOMENT_S) {
        KT_TRY(wait_once(lab, seconds, err));
        KT_TRY(feed_worker(lab, err));
        *found = take_answered(lab, config, result);
        if (*found || kt_now() > end)
            return KTUNE_OK;
    }
}

static void remove_candidates(kt_lab *lab)
{
    for (candidate *c = TAILQ_FIRST(&lab->candidates), *next; c; c = next) {
        next = TAILQ_NEXT(c, link);
        remove_candidate(lab, c);
    }
}

static ktune_status cancel(kt_backend *backend, ktune_error *err)
{
    kt_lab *lab = backend->lab;
    if (lab->candidate_count > 0)
        kt_pool_drop_queue(lab->pool);
    remove_candidates(lab);
    while (lab->running && !kt_is_interrupted())
        KT_TRY(wait_once(lab, MOMENT_S, err));
    return KTUNE_OK;
}

static void close_lab(kt_backend *backend)
{
    kt_lab *lab = backend->lab;
    kt_worker_client_stop(&lab->client);
    kt_monitor_stop(lab->monitor);
    kt_pool_close(lab->pool);
    remove_candidates(lab);
    kt_map_free(&lab->experiments);
    kt_arena_free(&lab->arena);
    kt_arena_free(&lab->lasting);
    free(lab);
}

static ktune_status find_tools(kt_lab *lab, ktune_error *err)
{
    kt_backend *backend = &lab->backend;
    const kt_compiler_info *compiler;
    if (backend->space->reference_kind == KT_REFERENCE_COMMAND)
        kt_reference_cache_share();
    KT_TRY(kt_device_describe(&backend->gpu, lab->options.device, err));
    KT_TRY(KT_CUDA(err, cuDriverGetVersion, &backend->driver_version));
    const int cc = (int)backend->gpu.traits[KT_GPU_CC];
    /* The worker's own kernels are NVRTC's, whichever compiles the space's. */
    KT_TRY(kt_compiler_find_for_gpu(&compiler, KT_NVRTC, cc, err));
    if (lab->options.sanitizes)
        KT_TRY(kt_sanitizer_find(&lab->sanitizer, &lab->lasting, err));
    lab->monitor = kt_monitor_start(lab->options.device);
    KT_TRY(lab->options.pool
               ? kt_pool_share(&lab->pool, lab->options.pool, (kt_target){.cc = cc}, err)
               : kt_pool_open(&lab->pool, lab->options.jobs, (kt_target){.cc = cc}, err));
    lab->client = (kt_worker_client){
        .space = backend->space, .device = lab->options.device, .pool = lab->pool};
    return KTUNE_OK;
}

ktune_status kt_lab_open(kt_backend **out, const kt_space *space, kt_lab_options options,
                         ktune_error *err)
{
    static const kt_backend_calls calls = {open_domain, begin,  is_hungry, submit,
                                           collect,     cancel, close_lab};
    kt_lab *lab;
    *out = NULL;
    KT_TRY(KT_GOT(lab = calloc(1, sizeof *lab), err));
    lab->backend = (kt_backend){.calls = &calls,
                                .space = space,
                                .device = options.device,
                                .origin = KT_MEASURED,
                                .verify_hash = space->verify_hash,
                                .lab = lab};
    lab->options = options;
    TAILQ_INIT(&lab->candidates);
    const ktune_status status = find_tools(lab, err);
    if (status == KTUNE_OK)
        *out = &lab->backend;
    else
        close_lab(&lab->backend);
    return status;
}

ktune_status kt_lab_run(kt_lab *lab, const kt_job *job, kt_measurement *measurement,
                        ktune_error *err)
{
    kt_job limited = *job;
    limited.limit_s = lab->options.timeout_s;
    return kt_worker_client_run(&lab->client, &limited, measurement, err);
}

/* Its code is compiled while the worker starts, and the tally is told of both. */
ktune_status kt_lab_run_alone(kt_lab *lab, const kt_point *point, kt_measurement *measurement,
                              ktune_error *err)
{
    kt_arena scratch = {0};
    lab->job = (kt_job){.point = *point, .baseline = *point, .kind = KT_JOB_SELF_CHECK};
    ktune_status status = request_steps(lab, &lab->backend.space->launch, &scratch, err);
    if (status == KTUNE_OK)
        status = prepare_for_problem(lab, &scratch, err);
    kt_arena_free(&scratch);
    KT_TRY(status);
    while (lab->client.state == KT_WORKER_STARTING && !kt_is_interrupted())
        KT_TRY(wait_once(lab, MOMENT_S, err));
    const double began = kt_now();
    KT_TRY(kt_lab_run(lab, &lab->job, measurement, err));
    lab->tally.measuring_s += kt_now() - began;
    return KTUNE_OK;
}

ktune_status kt_lab_sanitize(kt_lab *lab, kt_result *verdict, kt_sanitizer_tool tool, kt_job *jobs,
                             size_t count, kt_arena *arena, ktune_error *err)
{
    const kt_sanitizer_run run = {lab->sanitizer, tool, jobs, count};
    for (size_t i = 0; i < count; i++)
        jobs[i].limit_s = SANITIZER_SLOWDOWN * lab->options.timeout_s;
    kt_worker_client_stop(&lab->client); /* a GPU in exclusive mode admits one process */
    return kt_sanitizer_judge(verdict, &run, &lab->client, arena, err);
}

unsigned kt_lab_marks(const kt_lab *lab)
{
    return kt_monitor_marks(lab->monitor);
}

kt_pool *kt_lab_pool(kt_lab *lab)
{
    return lab->pool;
}

kt_lab_tally kt_lab_count(const kt_lab *lab)
{
    const kt_pool_stats pool = kt_pool_get_stats(lab->pool);
    kt_lab_tally tally = lab->tally;
    if (pool.compiled > 0)
        tally.per_program_s = pool.core_seconds / (double)(pool.compiled * lab->options.jobs);
    return tally;
}
