#include "tuner/backend/gpu_backend.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "base/util/clock.h"
#include "base/util/map.h"
#include "gpu/device.h"
#include "gpu/driver.h"
#include "tuner/backend/local_runner.h"
#include "tuner/backend/monitor.h"
#include "tuner/backend/sanitize.h"
#include "tuner/compile/compile.h"
#include "tuner/compile/compiler.h"
#include "tuner/compile/time_limit.h"

enum { MAX_CANDIDATES = 4096, DRAWS_TO_JUDGE = 64, DRAWS_TO_SPECULATE = 1024 };

#define WAIT_S 0.1
#define RESOLUTION 0.003 /* samples can agree by luck, and events have a coarse tick */
#define MIN_SEARCH_S 1.5

/* Configs whose recipes are equal share one of these, and so one measurement. */
typedef struct shared_trial {
    const kt_build *build;
    bool is_measured;
    kt_result result;
} shared_trial;

/* A config that was submitted and not yet collected. */
typedef struct candidate {
    kt_choice config[KT_MAX_PARAMS];
    shared_trial *trial;
    TAILQ_ENTRY(candidate) link;
} candidate;

typedef struct gpu_backend {
    kt_backend base;
    kt_pool *pool;
    kt_worker_client worker;
    kt_local_runner local;
    kt_monitor *monitor;
    const char *sanitizer; /* its path */
    kt_random random;
    kt_arena arena;

    /* Of the search at hand: */
    kt_job job; /* the last one sent */
    TAILQ_HEAD(, candidate) candidates;
    size_t candidate_count;
    shared_trial *running;
    double running_since;
    size_t finished;
    double mean_trial_s;
    kt_map trials; /* by recipe hash */
    kt_arena search_arena;
} gpu_backend;

static ktune_status open_domain(kt_backend *backend, kt_domain **out, const kt_point *point,
                                ktune_error *err)
{
    return kt_domain_open(out, backend->space, point, err);
}

static ktune_status make_recipe(kt_recipe *out, const kt_space *space, const kt_point *point,
                                kt_arena *scratch, ktune_error *err)
{
    const ktune_status status = kt_recipe_make(out, space, &space->launch, point, scratch, err);
    if (status == KTUNE_ERROR_INVALID)
        kt_error_append(err, " (at %s %s)", kt_problem_label(point, space, scratch),
                        kt_config_label(point, space, scratch));
    return status;
}

static ktune_status hash_launch(kt_backend *backend, uint64_t *out, const kt_point *point,
                                ktune_error *err)
{
    KT_SCOPED(kt_arena) scratch = {0};
    kt_recipe recipe;
    KT_TRY(make_recipe(&recipe, backend->space, point, &scratch, err));
    *out = kt_recipe_hash(&recipe);
    return KTUNE_OK;
}

/* Compiling ahead. */

static ktune_status request_steps(gpu_backend *g, const kt_steps *steps, const kt_point *point,
                                  ktune_error *err)
{
    KT_SCOPED(kt_arena) scratch = {0};
    kt_recipe recipe;
    KT_TRY(kt_recipe_prepare(&recipe, g->base.space, steps, point, &scratch, err));
    return kt_pool_request(g->pool, &(const kt_build *){0}, &recipe.program, err);
}

static ktune_status request_fill(gpu_backend *g, const kt_fill *fill, const kt_point *point,
                                 ktune_error *err)
{
    if (!fill || fill->kind != KT_FILL_KERNEL)
        return KTUNE_OK;
    return request_steps(g, &(kt_steps){(kt_step *)&fill->step, 1}, point, err);
}

/* The worker would ask for each of these only when it needs it, and the GPU would wait. */
static ktune_status prefetch(kt_backend *backend, const kt_point *point, ktune_error *err)
{
    gpu_backend *g = (gpu_backend *)backend;
    const kt_space *space = backend->space;
    KT_TRY(kt_worker_client_start(&g->worker, err));
    KT_TRY(request_steps(g, &space->reference, point, err));
    for (size_t arg = 0; arg < space->arg_count; arg++) {
        KT_TRY(request_fill(g, &space->args[arg].fill, point, err));
        for (size_t test = 0; test < space->case_count; test++)
            KT_TRY(request_fill(g, space->cases[test].fills[arg], point, err));
    }
    for (size_t i = 0; i < space->baseline_count; i++)
        KT_TRY(request_steps(g, &space->baselines[i].steps, point, err));
    return request_steps(g, &space->launch, point, err);
}

/* Count the random configs whose programs the pool knows. If it `speculates`, it gets the others.
 */
static ktune_status draw_programs(size_t *known, gpu_backend *g, const kt_domain *domain,
                                  size_t draws, bool speculates, ktune_error *err)
{
    const kt_space *space = g->base.space;
    kt_point point = g->job.reference;
    kt_choice config[KT_MAX_PARAMS];
    *known = 0;
    for (size_t i = 0; i < draws && kt_domain_draw(domain, config, &g->random); i++) {
        KT_SCOPED(kt_arena) scratch = {0};
        kt_recipe recipe;
        kt_choices_to_point(&point, space, config);
        if (kt_recipe_prepare(&recipe, space, &space->launch, &point, &scratch, NULL) != KTUNE_OK)
            continue; /* that is an error only if the config is tried */
        *known += kt_pool_knows(g->pool, &recipe.program);
        if (speculates)
            KT_TRY(kt_pool_speculate(g->pool, &recipe.program, err));
    }
    return KTUNE_OK;
}

/*
 * A search that learns asks for programs one by one, and waits for each while most cores are idle.
 * If earlier searches have needed a quarter of the programs, later ones will need most of the rest.
 */
static ktune_status speculate(gpu_backend *g, const kt_domain *domain, ktune_error *err)
{
    size_t known;
    if (kt_domain_count(domain).configs <= DRAWS_TO_JUDGE)
        return KTUNE_OK;
    KT_TRY(draw_programs(&known, g, domain, DRAWS_TO_JUDGE, false, err));
    if (known < DRAWS_TO_JUDGE / 4 || known == DRAWS_TO_JUDGE)
        return KTUNE_OK;
    return draw_programs(&known, g, domain, DRAWS_TO_SPECULATE, true, err);
}

/* The search. */

static ktune_status begin(kt_backend *backend, const kt_domain *domain, const kt_job *job,
                          ktune_error *err)
{
    gpu_backend *g = (gpu_backend *)backend;
    assert(g->candidate_count == 0);
    kt_map_free(&g->trials);
    kt_arena_free(&g->search_arena);
    g->finished = 0;
    g->job = *job;
    return speculate(g, domain, err);
}

static bool has_result(const shared_trial *trial)
{
    return trial->is_measured ||
           (trial->build->is_finished && trial->build->result.outcome != KT_OUTCOME_OK);
}

/* The first candidate that is compiled, and still needs the GPU. */
static const candidate *next_to_measure(const gpu_backend *g)
{
    for (const candidate *c = TAILQ_FIRST(&g->candidates); c; c = TAILQ_NEXT(c, link))
        if (c->trial->build->is_finished && !has_result(c->trial) && c->trial != g->running)
            return c;
    return NULL;
}

static bool needs_work(const kt_backend *backend, bool is_learning)
{
    const gpu_backend *g = (const gpu_backend *)backend;
    const size_t waiting = kt_pool_get_stats(g->pool).waiting;
    if (is_learning)
        return !next_to_measure(g) && waiting < 2 * backend->jobs &&
               g->candidate_count < 4 * backend->jobs + 4;
    return g->candidate_count < MAX_CANDIDATES && waiting < 3 * KT_MAX_BATCH * backend->jobs;
}

static ktune_status send_next_job(gpu_backend *g, ktune_error *err)
{
    const bool is_free = g->worker.state == KT_WORKER_IDLE || g->worker.state == KT_WORKER_ABSENT;
    const candidate *next = is_free ? next_to_measure(g) : NULL;
    if (!next)
        return KTUNE_OK;
    if (g->worker.state == KT_WORKER_ABSENT)
        return kt_worker_client_start(&g->worker, err);
    kt_choices_to_point(&g->job.point, g->base.space, next->config);
    g->running = next->trial;
    g->running_since = kt_now();
    return kt_worker_client_send(&g->worker, &g->job, err);
}

static ktune_status find_trial(gpu_backend *g, shared_trial **out, const kt_choice *config,
                               ktune_error *err)
{
    KT_SCOPED(kt_arena) scratch = {0};
    kt_point point = g->job.reference;
    kt_recipe recipe;
    if (g->trials.count == 0)
        KT_TRY(prefetch(&g->base, &point, err));
    kt_choices_to_point(&point, g->base.space, config);
    KT_TRY(make_recipe(&recipe, g->base.space, &point, &scratch, err));
    const uint64_t hash = kt_recipe_hash(&recipe);
    *out = kt_map_get(&g->trials, hash);
    if (!*out) {
        KT_TRY(KT_NEW(*out, 1, &g->search_arena, err));
        KT_TRY(kt_map_put(&g->trials, hash, *out, err));
    }
    return kt_pool_request(g->pool, &(*out)->build, &recipe.program, err);
}

static ktune_status submit(kt_backend *backend, const kt_choice *config, ktune_error *err)
{
    gpu_backend *g = (gpu_backend *)backend;
    shared_trial *trial;
    candidate *c;
    KT_TRY(find_trial(g, &trial, config, err));
    KT_TRY(KT_GOT(c = calloc(1, sizeof *c), err));
    kt_choices_copy(c->config, config, backend->space->param_count);
    c->trial = trial;
    TAILQ_INSERT_TAIL(&g->candidates, c, link);
    g->candidate_count++;
    return send_next_job(g, err);
}

/* A baseline has a mark of its own. */
static void note_marks(gpu_backend *g, const kt_job *job, const kt_measurement *measurement)
{
    g->base.marks |= measurement->is_event_timed && job->baseline == 0 ? KT_MARK_EVENT_TIMED : 0U;
}

static void finish_running(gpu_backend *g, const kt_measurement *measurement)
{
    const kt_result result = kt_measurement_result(measurement, &g->search_arena);
    *g->running = (shared_trial){g->running->build, true, result};
    g->running = NULL;
    note_marks(g, &g->job, measurement);
    if (result.time_us > 0 && (g->job.best_us == 0 || result.time_us < g->job.best_us))
        g->job.best_us = result.time_us;
    g->base.stats.measured++;
    /* The problem's first job also made its data, so the mean starts again with the second. */
    const double weight = 1.0 / (double)(g->finished > 0 ? g->finished : 1);
    g->mean_trial_s += weight * (kt_now() - g->running_since - g->mean_trial_s);
    g->finished++;
}

/* Add the time since `began` to `*spent_s`, and bring the other figures up to date. */
static ktune_status account(gpu_backend *g, double *spent_s, double began, ktune_status status)
{
    const kt_pool_stats pool = kt_pool_get_stats(g->pool);
    *spent_s += kt_now() - began;
    g->base.stats.compiled = pool.compiled;
    g->base.stats.cached = pool.cached;
    g->base.stats.core_seconds = pool.core_seconds;
    g->base.marks |= kt_monitor_marks(g->monitor);
    return status;
}

static ktune_status wait_once(gpu_backend *g, double seconds, ktune_error *err)
{
    kt_backend_stats *stats = &g->base.stats;
    double *spent_s = g->running                              ? &stats->measuring_s
                      : g->worker.state == KT_WORKER_STARTING ? &stats->starting_s
                                                              : &stats->compiling_s;
    const double began = kt_now();
    bool is_done;
    kt_measurement measurement;
    KT_TRY(account(g, spent_s, began,
                   kt_worker_client_wait(&g->worker, seconds, &is_done, &measurement, err)));
    if (is_done && g->running)
        finish_running(g, &measurement);
    return KTUNE_OK;
}

static void remove_candidate(gpu_backend *g, candidate *c)
{
    TAILQ_REMOVE(&g->candidates, c, link);
    g->candidate_count--;
    free(c);
}

static bool take_result(gpu_backend *g, kt_choice *config, kt_result *result)
{
    candidate *c = TAILQ_FIRST(&g->candidates);
    while (c && !has_result(c->trial))
        c = TAILQ_NEXT(c, link);
    if (!c)
        return false;
    *result = c->trial->is_measured ? c->trial->result : c->trial->build->result;
    kt_choices_copy(config, c->config, g->base.space->param_count);
    remove_candidate(g, c);
    return true;
}

static ktune_status collect(kt_backend *backend, kt_choice *config, kt_result *result, bool *found,
                            ktune_error *err)
{
    gpu_backend *g = (gpu_backend *)backend;
    const double end = kt_now() + WAIT_S;
    /* The GPU gets its next job before the caller gets a result to process. */
    for (double seconds = 0;; seconds = WAIT_S) {
        KT_TRY(wait_once(g, seconds, err));
        KT_TRY(send_next_job(g, err));
        *found = take_result(g, config, result);
        if (*found || kt_now() > end)
            return KTUNE_OK;
    }
}

/* Equal launches are measured once, so trying every config may cost far less than it seems. */
static ktune_status can_exhaust(kt_backend *backend, bool *out, const kt_domain *domain,
                                double seconds, ktune_error *err)
{
    gpu_backend *g = (gpu_backend *)backend;
    const kt_pool_stats pool = kt_pool_get_stats(g->pool);
    const double program_s =
        pool.compiled > 0 ? pool.core_seconds / (double)(pool.compiled * backend->jobs) : 0;
    KT_SCOPED(kt_map) launches = {0};
    KT_SCOPED(kt_map) new_programs = {0};
    kt_point point = g->job.reference;
    kt_choice config[KT_MAX_PARAMS];
    *out = true;
    for (bool has_next = kt_domain_first(domain, config); has_next && *out;
         has_next = kt_domain_next(domain, config)) {
        KT_SCOPED(kt_arena) scratch = {0};
        kt_recipe recipe;
        kt_choices_to_point(&point, backend->space, config);
        KT_TRY(make_recipe(&recipe, backend->space, &point, &scratch, err));
        if (!kt_pool_knows(g->pool, &recipe.program))
            KT_TRY(kt_map_put(&new_programs, recipe.program.key, g, err));
        KT_TRY(kt_map_put(&launches, kt_recipe_hash(&recipe), g, err));
        *out = (double)launches.count * g->mean_trial_s <= seconds &&
               (double)new_programs.count * program_s <= seconds;
    }
    return KTUNE_OK;
}

static void remove_candidates(gpu_backend *g)
{
    for (candidate *c = TAILQ_FIRST(&g->candidates), *next; c; c = next) {
        next = TAILQ_NEXT(c, link);
        remove_candidate(g, c);
    }
}

static ktune_status cancel(kt_backend *backend, ktune_error *err)
{
    gpu_backend *g = (gpu_backend *)backend;
    if (g->candidate_count > 0)
        kt_pool_drop_queue(g->pool);
    remove_candidates(g);
    while (g->running && !g->worker.control->is_stopped)
        KT_TRY(wait_once(g, WAIT_S, err));
    return KTUNE_OK;
}

/* Single jobs. */

static ktune_status run(kt_backend *backend, const kt_job *job, kt_measurement *measurement,
                        ktune_error *err)
{
    gpu_backend *g = (gpu_backend *)backend;
    assert(g->candidate_count == 0);
    KT_TRY(kt_worker_client_start(&g->worker, err));
    while (g->worker.state == KT_WORKER_STARTING && !g->worker.control->is_stopped)
        KT_TRY(wait_once(g, WAIT_S, err));
    const double began = kt_now();
    const bool is_trial = job->kind == KT_JOB_SCREEN;
    const kt_baseline *baseline = kt_job_baseline(job, backend->space);
    backend->stats.measured += is_trial;
    KT_TRY(account(g, is_trial ? &backend->stats.measuring_s : &backend->stats.checking_s, began,
                   baseline && baseline->function
                       ? kt_local_runner_run(&g->local, &g->worker, job, measurement, err)
                       : kt_worker_client_run(&g->worker, job, measurement, err)));
    note_marks(g, job, measurement);
    return KTUNE_OK;
}

static ktune_status sanitize(kt_backend *backend, kt_result *results, const kt_point *points,
                             size_t count, kt_arena *arena, ktune_error *err)
{
    gpu_backend *g = (gpu_backend *)backend;
    const double began = kt_now();
    assert(g->sanitizer);
    kt_worker_client_stop(&g->worker); /* a GPU in exclusive mode admits one process */
    return account(g, &backend->stats.checking_s, began,
                   kt_sanitize(results, g->sanitizer, &g->worker, points, count, arena, err));
}

static ktune_status get_code(kt_backend *backend, kt_code *out, uint64_t *key,
                             const kt_point *point, ktune_error *err)
{
    gpu_backend *g = (gpu_backend *)backend;
    kt_recipe recipe;
    KT_TRY(kt_recipe_prepare(&recipe, backend->space, &backend->space->launch, point,
                             &g->search_arena, err));
    *key = recipe.program.key;
    return recipe.program.kernels.count > 0 ? kt_pool_obtain(g->pool, out, &recipe.program, err)
                                            : KTUNE_OK;
}

static const char *energy_obstacle(const kt_backend *backend)
{
    return kt_monitor_energy_obstacle(((const gpu_backend *)backend)->monitor);
}

static void release(kt_backend *backend)
{
    gpu_backend *g = (gpu_backend *)backend;
    kt_worker_client_stop(&g->worker);
    kt_local_runner_free(&g->local);
    kt_monitor_stop(g->monitor);
    kt_pool_close(g->pool);
    g->monitor = NULL;
    g->pool = NULL;
}

static void close_backend(kt_backend *backend)
{
    gpu_backend *g = (gpu_backend *)backend;
    release(backend);
    remove_candidates(g);
    kt_map_free(&g->trials);
    kt_arena_free(&g->search_arena);
    kt_arena_free(&g->arena);
    free(g);
}

static ktune_status set_up(gpu_backend *g, kt_pool *shared, kt_gpu_options options,
                           ktune_error *err)
{
    KT_TRY(kt_device_describe(&g->base.gpu, options.device, err));
    KT_TRY(KT_CUDA(err, cuDriverGetVersion, &g->base.driver_version));
    const kt_target target = {.cc = (int)g->base.gpu.traits[KT_GPU_CC]};
    /* The worker's own kernels need NVRTC, whichever compiler the space uses. */
    KT_TRY(kt_compiler_find_for_gpu(&(const kt_compiler_info *){0}, KT_NVRTC, target.cc, err));
    if (options.sanitizes)
        KT_TRY(kt_sanitizer_find(&g->sanitizer, &g->arena, err));
    g->monitor = kt_monitor_start(options.device);
    KT_TRY(shared ? kt_pool_share(&g->pool, shared, target, err)
                  : kt_pool_open(&g->pool, options.control, options.jobs, target, err));
    g->worker.pool = g->pool;
    return KTUNE_OK;
}

ktune_status kt_gpu_backend_open(kt_backend **out, kt_pool **pool, const kt_space *space,
                                 kt_gpu_options options, ktune_error *err)
{
    static const kt_backend_calls calls = {open_domain,   hash_launch, prefetch,       begin,
                                           needs_work,    submit,      collect,        can_exhaust,
                                           cancel,        run,         sanitize,       get_code,
                                           close_backend, release,     energy_obstacle};
    gpu_backend *g;
    KT_TRY(KT_GOT(g = calloc(1, sizeof *g), err));
    g->base = (kt_backend){.calls = &calls,
                           .space = space,
                           .device = options.device,
                           .origin = KT_MEASURED,
                           .verifies = true,
                           .call_pattern = space->call_pattern,
                           .jobs = options.jobs,
                           .timeout_s = options.timeout_s,
                           .compile_timeout_s = kt_compile_limit_s(),
                           .resolution = RESOLUTION,
                           .min_search_s = MIN_SEARCH_S,
                           .marks = options.sanitizes ? KT_MARK_SANITIZED : 0};
    g->worker = (kt_worker_client){.space = space,
                                   .device = options.device,
                                   .timeout_s = options.timeout_s,
                                   .control = options.control};
    TAILQ_INIT(&g->candidates);
    const ktune_status status = set_up(g, *pool, options, err);
    if (status != KTUNE_OK) {
        close_backend(&g->base);
        return status;
    }
    *out = &g->base;
    *pool = *pool ? *pool : g->pool;
    return KTUNE_OK;
}
