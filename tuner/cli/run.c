/* `tune run`: configs verified and timed, by default in this process for a profiler. */
#include "tuner/cli/commands.h"

#include <math.h>
#include <unistd.h>

#include "base/util/file.h"
#include "base/util/hash.h"
#include "gpu/device.h"
#include "runtime/table.h"
#include "tuner/backend/gpu_backend.h"
#include "tuner/cli/output.h"
#include "tuner/cli/spaces.h"
#include "tuner/compile/compile.h"
#include "tuner/domain/domain.h"
#include "tuner/domain/problems.h"
#include "tuner/engine/audit.h"
#include "tuner/engine/playoff.h"
#include "tuner/io/npy.h"
#include "tuner/process/child.h"
#include "tuner/range/sizes.h"
#include "tuner/worker/executor.h"

typedef struct runner {
    const kt_flags *flags;
    kt_space *space;
    int device;
    kt_gpu gpu;
    kt_point reference;
    kt_finalist *finalists;
    size_t count;
    kt_executor *executor;
    kt_backend *backend; /* instead of the executor, where a worker process is needed */
    bool has_crashed;
    kt_arena *arena;
    ktune_error *err;
} runner;

static ktune_status choose_problem(runner *r)
{
    kt_problems problems;
    kt_settings given;
    KT_TRY(kt_problem_flags_parse(&given, &r->flags->problem, r->arena, r->err));
    for (size_t i = 0; i < given.count; i++)
        if (kt_settings_find(&given, given.items[i].name) != &given.items[i].value)
            return kt_fail_at(r->err, KT_NOWHERE, "tune run takes one value for '%s'",
                              given.items[i].name);
    KT_TRY(kt_problems_list(&problems, r->space, &r->flags->problem, r->arena, r->err));
    for (size_t i = 0; i < given.count && problems.range_count > 0; i++)
        if (kt_value_is_span(&given.items[i].value))
            return kt_fail_at(r->err, KT_NOWHERE, "tune run takes one size for '%s', not a range",
                              given.items[i].name);
    r->reference =
        problems.count > 0 ? problems.items[0] : kt_range_example(problems.ranges, r->space);
    return KTUNE_OK;
}

static ktune_status choose_compiler(runner *r)
{
    const kt_target target = {.cc = (int)r->gpu.traits[KT_GPU_CC]};
    KT_SCOPED_HANDLE(kt_pool) pool = NULL;
    KT_TRY(kt_pool_open(&pool, &kt_own_control, kt_usable_cores(), target, r->err));
    return kt_flag_choose_compiler(r->space, &r->gpu, pool, r->arena, r->err);
}

static ktune_status choose_reference(runner *r)
{
    KT_SCOPED_HANDLE(kt_domain) domain = NULL;
    kt_point_set_gpu(&r->reference, &r->gpu);
    KT_TRY(kt_domain_open(&domain, r->space, &r->reference, r->err));
    return kt_point_choose_default(&r->reference, r->space, domain)
               ? KTUNE_OK
               : kt_fail(r->err, KTUNE_ERROR_NO_CONFIG, "no config is legal%s%s",
                         r->space->key_count > 0 ? " for " : "",
                         kt_problem_label(&r->reference, r->space, r->arena));
}

static uint64_t tuned_revision(const runner *r)
{
    KT_SCOPED_HANDLE(kt_db) db = NULL;
    const kt_space_row *row = NULL;
    const char *path = r->flags->db;
    if ((path || kt_db_default_path(&path, r->arena, NULL) == KTUNE_OK) &&
        kt_db_open_to_read(&db, path, NULL) == KTUNE_OK)
        kt_db_find_same_code(db, &row, r->space, r->arena, NULL);
    return row ? row->revision : r->space->revision;
}

/* What an application would launch, if this code has been tuned; else the point stays. */
static void take_tuned_config(const runner *r, kt_point *point)
{
    const char *query =
        kt_arena_printf(r->arena, "%s ktune.revision=%s", kt_problem_key(point, r->space, r->arena),
                        kt_hash_format(tuned_revision(r)).digits);
    ktune_db *db;
    ktune_table *table;
    ktune_open(&db, r->flags->db, NULL);
    ktune_table_open(&table, db, r->space->name, r->gpu.name, query, NULL);
    const ktune_config *config = ktune_lookup(table, NULL, 0, NULL);
    kt_point tuned = *point;
    kt_settings settings;
    if (config) {
        kt_point_set_params(&tuned, config->space, config->values);
        const char *line = kt_config_key(&tuned, config->space, r->arena);
        if (line && kt_settings_parse(&settings, line, r->arena, NULL) == KTUNE_OK &&
            kt_point_set_config(&tuned, r->space, &settings, NULL) == KTUNE_OK)
            *point = tuned;
    }
    ktune_table_close(table);
    ktune_close(db);
}

static ktune_status change_config(const runner *r, kt_point *point, const char *text)
{
    kt_settings changes = {0};
    if (kt_streq(text, "best"))
        take_tuned_config(r, point);
    else if (!kt_streq(text, "default"))
        KT_TRY(kt_settings_parse(&changes, text, r->arena, r->err));
    for (size_t i = 0, param; i < changes.count; i++) {
        KT_TRY(kt_space_find_param(&param, r->space, changes.items[i].name, KT_NOWHERE, r->err));
        point->slots[KT_PARAM_SLOTS + param] = changes.items[i].value;
    }
    const kt_rule *broken = kt_point_broken_rule(point, r->space);
    if (!broken)
        return KTUNE_OK;
    return kt_fail_at(r->err, broken->condition.place, "%s is not legal: %s",
                      kt_config_label(point, r->space, r->arena), broken->condition.text);
}

static ktune_status choose_configs(runner *r)
{
    const kt_strings *texts = &r->flags->config;
    r->count = texts->count > 0 ? texts->count : 1;
    KT_TRY(KT_NEW(r->finalists, r->count, r->arena, r->err));
    for (size_t i = 0; i < r->count; i++) {
        r->finalists[i] = (kt_finalist){.point = r->reference, .runs_to_the_end = true};
        KT_TRY(
            change_config(r, &r->finalists[i].point, texts->count > 0 ? texts->items[i] : "best"));
    }
    return KTUNE_OK;
}

/* Unlike a tuning run, this shows all that the compiler has to say. */
static ktune_status compile_here(void *context, kt_code *out, const kt_program *program,
                                 kt_arena *arena, ktune_error *err)
{
    const runner *r = context;
    const kt_batch batch = {
        .programs = program, .count = 1, .gpu.cc = (int)r->gpu.traits[KT_GPU_CC]};
    const kt_compiler_info *compiler;
    const char *log;
    KT_TRY(kt_compiler_find_for_gpu(&compiler, kt_program_compiler(program), batch.gpu.cc, err));
    const ktune_status status = kt_compile(out, &log, &batch, arena, err);
    fputs(log, stderr);
    return status;
}

/* What kernels and host steps print must not mix with the results, so it goes to stderr. */
static ktune_status execute(kt_executor *executor, const kt_job *job, kt_measurement *measurement,
                            ktune_error *err)
{
    fflush(stdout);
    const int results = dup(STDOUT_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    ktune_status status = kt_executor_set_up(executor, job, measurement, err);
    if (status == KTUNE_OK && measurement->result.outcome == KT_OUTCOME_OK)
        status = kt_executor_run(executor, job, measurement, err);
    fflush(stdout);
    dup2(results, STDOUT_FILENO);
    close(results);
    return status;
}

static ktune_status run_job(void *context, const kt_job *job, kt_measurement *measurement,
                            ktune_error *err)
{
    runner *r = context;
    kt_job unlimited = *job;
    unlimited.limit_s = HUGE_VAL;
    if (r->backend)
        return r->backend->calls->run(r->backend, job, measurement, err);
    if (r->has_crashed)
        return kt_fail(err, KTUNE_ERROR_CUDA,
                       "a config crashed; run them one at a time to see which");
    KT_TRY(execute(r->executor, &unlimited, measurement, err));
    r->has_crashed = measurement->is_context_lost;
    return KTUNE_OK;
}

static ktune_status dump_array(void *context, const kt_array *array, ktune_error *err)
{
    const runner *r = context;
    const char *path = kt_arena_printf(r->arena, "%s/%s%s.npy", r->flags->dump, array->name,
                                       array->is_expected ? ".expected" : "");
    KT_TRY(KT_GOT(path, err));
    KT_TRY(kt_make_parents(path, err));
    return kt_npy_write(path, array->type, array->elements, array->count, err);
}

/* After just one call, so that an `inout` shows one call's changes. */
static ktune_status dump(runner *r)
{
    const kt_job job = {.point = r->finalists[0].point, .reference = r->reference};
    kt_measurement measurement;
    KT_TRY(run_job(r, &job, &measurement, r->err));
    if (measurement.result.outcome == KT_OUTCOME_COMPILE_FAILED ||
        measurement.result.outcome == KT_OUTCOME_NO_MEMORY || measurement.is_context_lost)
        return kt_fail(r->err, KTUNE_ERROR_CUDA, "there is nothing to dump: %s",
                       measurement.detail);
    return kt_executor_each_array(r->executor, dump_array, r, r->err);
}

/* As for a candidate winner, a failure here is the config's too. */
static ktune_status repeat(runner *r, bool *bits_vary, kt_finalist *finalist)
{
    const kt_job job = {.point = finalist->point, .reference = r->reference, .kind = KT_JOB_REPEAT};
    kt_measurement measurement = {0};
    if (finalist->result.outcome == KT_OUTCOME_OK && !r->has_crashed)
        KT_TRY(run_job(r, &job, &measurement, r->err));
    if (measurement.result.outcome != KT_OUTCOME_OK)
        finalist->result = kt_measurement_result(&measurement, r->arena);
    *bits_vary = measurement.bits_vary;
    return KTUNE_OK;
}

static ktune_status describe(runner *r, kt_winner *out, kt_finalist *finalist)
{
    bool bits_vary;
    KT_TRY(repeat(r, &bits_vary, finalist));
    *out = kt_winner_at(r->space, &r->gpu, &finalist->point);
    out->row = (kt_winner_row){.time_us = finalist->result.time_us,
                               .spread = finalist->result.spread,
                               .bits_vary = bits_vary,
                               .call_pattern = r->space->call_pattern,
                               .is_sustained = r->flags->sustained,
                               .energy_uj = finalist->result.sustained.energy_uj};
    KT_TRY(kt_formula_float(&out->row.bytes, &r->space->bytes, finalist->point.slots, 0, r->err));
    return kt_formula_float(&out->row.flops, &r->space->flops, finalist->point.slots, 0, r->err);
}

static ktune_status print_json(const runner *r, const kt_winner *rows)
{
    json_t *list = json_array();
    for (size_t i = 0; i < r->count; i++) {
        const kt_result *result = &r->finalists[i].result;
        json_t *object = kt_winner_to_json(&rows[i]);
        json_object_update_new(
            object,
            json_pack("{ss so? si si}", "outcome", kt_outcome_name(result->outcome), "detail",
                      result->detail ? json_string(result->detail) : NULL, "registers",
                      result->registers, "shared_bytes", result->shared_bytes));
        json_array_append_new(list, object);
    }
    return kt_print_json(json_pack("{so}", "runs", list), r->err);
}

static ktune_status report(runner *r)
{
    kt_winner *rows;
    KT_TRY(KT_NEW(rows, r->count, r->arena, r->err));
    for (size_t i = 0; i < r->count; i++)
        KT_TRY(describe(r, &rows[i], &r->finalists[i]));
    KT_TRY(r->flags->json ? print_json(r, rows)
                          : kt_winners_print(stdout, rows, r->count, kt_output_columns(), r->err));
    for (const kt_finalist *e = r->finalists; e < r->finalists + r->count; e++)
        if (e->result.outcome != KT_OUTCOME_OK)
            return kt_fail(r->err, KTUNE_ERROR_NO_CONFIG, "%s: %s: %s",
                           kt_config_label(&e->point, r->space, r->arena),
                           kt_outcome_name(e->result.outcome), e->result.detail);
    return KTUNE_OK;
}

/* The checks that tuning gives only to a candidate winner. */
static ktune_status check_further(runner *r, kt_finalist *finalist)
{
    const kt_audit audit = {
        r->space, &finalist->point, &r->reference, {run_job, r}, .arena = r->arena};
    kt_result result = finalist->result;
    if (r->flags->audit && result.outcome == KT_OUTCOME_OK)
        KT_TRY(kt_audit_run(&result, &(kt_job){0}, &audit, r->err));
    if (r->flags->sanitize && result.outcome == KT_OUTCOME_OK)
        KT_TRY(r->backend->calls->sanitize(r->backend, &result, &finalist->point, 1, r->arena,
                                           r->err));
    if (result.outcome != KT_OUTCOME_OK)
        finalist->result = result;
    return KTUNE_OK;
}

static void drop_unsure_energy(runner *r)
{
    const char *obstacle = NULL;
    for (const kt_finalist *f = r->finalists; f < r->finalists + r->count && !obstacle; f++)
        if (f->result.outcome == KT_OUTCOME_OK)
            obstacle = kt_backend_check_energy(r->backend, f->result.sustained.energy_uj);
    if (!obstacle)
        return;
    fprintf(stderr, "tune: warning: energy cannot be measured: %s\n", obstacle);
    for (size_t i = 0; i < r->count; i++)
        r->finalists[i].result.sustained.energy_uj = 0;
}

static ktune_status measure(runner *r)
{
    const kt_playoff playoff = {r->finalists,  r->count,
                                &r->reference, 0,
                                {run_job, r},  .is_sustained = r->flags->sustained};
    if (r->flags->dump)
        KT_TRY(dump(r));
    KT_TRY(kt_playoff_run(&playoff, r->arena, r->err));
    if (playoff.is_sustained)
        drop_unsure_energy(r);
    for (size_t i = 0; i < r->count; i++)
        KT_TRY(check_further(r, &r->finalists[i]));
    return report(r);
}

static ktune_status measure_here(runner *r)
{
    KT_TRY(kt_device_activate(r->device, r->err));
    KT_TRY(kt_executor_open(&r->executor, r->space, r->device, (kt_code_source){compile_here, r},
                            NULL, r->err));
    const ktune_status status = measure(r);
    kt_executor_close(r->executor);
    return status;
}

/*
 * Only another process can be stopped at a time limit, or be started under compute-sanitizer.
 * A back end also watches for other users of the GPU, whose energy would count too.
 */
static ktune_status measure_in_worker(runner *r)
{
    kt_gpu_options options = {.device = r->device,
                              .jobs = 1,
                              .timeout_s = KT_DEFAULT_TIMEOUT_S,
                              .sanitizes = r->flags->sanitize,
                              .control = &kt_own_control};
    KT_TRY(kt_flag_seconds(&options.timeout_s, "--timeout", r->flags->timeout, r->err));
    KT_TRY(kt_gpu_backend_open(&r->backend, &(kt_pool *){0}, r->space, options, r->err));
    const ktune_status status = measure(r);
    r->backend->calls->close(r->backend);
    return status;
}

ktune_status kt_command_run(const kt_flags *flags, kt_arena *arena, ktune_error *err)
{
    runner r = {.flags = flags, .arena = arena, .err = err};
    const bool needs_worker = flags->timeout || flags->sanitize || flags->sustained;
    if (flags->dump && (flags->config.count > 1 || needs_worker))
        return kt_fail_at(
            err, KT_NOWHERE,
            "--dump takes one --config, and neither --timeout nor --sanitize nor --sustained");
    KT_TRY(kt_flag_device(&r.device, flags, err));
    KT_TRY(kt_flag_space(&r.space, flags, false, arena, err));
    KT_TRY(choose_problem(&r));
    KT_TRY(kt_device_describe(&r.gpu, r.device, err));
    KT_TRY(choose_compiler(&r));
    KT_TRY(choose_reference(&r));
    KT_TRY(choose_configs(&r));
    if (flags->reference)
        KT_TRY(change_config(&r, &r.reference, flags->reference));
    return needs_worker ? measure_in_worker(&r) : measure_here(&r);
}
