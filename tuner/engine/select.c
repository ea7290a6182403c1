/*
 * From a problem's trials to its winner. The best configs by an objective meet in a playoff, and
 * the first of them to pass the audit wins. A config that fails on the way is rejected, and the
 * next moves up.
 */
#include "tuner/engine/tuning.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tuner/engine/playoff.h"
#include "tuner/engine/recall.h"
#include "tuner/engine/remedy.h"

enum { MAX_FINALISTS = 12 };

typedef struct playoff_rules {
    bool is_sustained;
    size_t most_finalists;
    double ratio; /* no trial is so far off that one which costs more than this could be best */
    double least_resolution;
} playoff_rules;

static const playoff_rules short_rules = {false, MAX_FINALISTS, 1.08, 0};

/* Short trials say little of how far a steady load will lower a config's clocks. */
static const playoff_rules sustained_rules = {true, MAX_FINALISTS, 1.2, 0};

/* The survey's figures are of a steady load already, but the GPU was warming up meanwhile. */
static const playoff_rules energy_rules = {true, 4, 1.05, 0.01};
static const playoff_rules exhaustive_energy_rules = {true, MAX_FINALISTS, 1.05, 0.01};

typedef struct selector {
    kt_tuning *t;
    kt_selection *out;
    kt_objective objective;
    const playoff_rules *rules;
    const kt_task_winner *stored; /* for the objective */
    size_t *ranking; /* the indexes of the trials that passed and have a cost, the best first */
    size_t ranked;
    kt_map *audited;   /* the hashes of the configs that passed */
    kt_map *sanitized; /* the hashes of the launches that passed */

    kt_finalist finalists[MAX_FINALISTS + KT_MAX_BASELINES]; /* the baselines come after `count` */
    uint64_t launches[MAX_FINALISTS];
    size_t count;
    kt_finalist *incumbent; /* the stored winner, and the default: each a finalist, or NULL */
    kt_finalist *default_config;
} selector;

static kt_point point_at_rank(const selector *s, size_t rank)
{
    const kt_task *task = s->t->task;
    kt_point point = task->default_point;
    kt_choices_to_point(&point, s->t->space, kt_trials_config(&task->trials, s->ranking[rank]));
    return point;
}

static double cost_of_trial(const selector *s, size_t trial)
{
    return kt_result_cost(&s->t->task->trials.results[trial], s->objective);
}

static int compare_costs(const void *a, const void *b, void *s)
{
    const double costs[] = {cost_of_trial(s, *(const size_t *)a),
                            cost_of_trial(s, *(const size_t *)b)};
    return kt_compare_doubles(&costs[0], &costs[1]);
}

static ktune_status rank_trials(selector *s)
{
    kt_tuning *t = s->t;
    size_t passed;
    KT_TRY(kt_trials_rank(&s->ranking, &passed, &t->task->trials, t->domain, &t->arena, t->err));
    s->ranked = passed;
    if (s->objective == KT_TIME)
        return KTUNE_OK;
    s->ranked = 0;
    for (size_t i = 0; i < passed; i++)
        if (cost_of_trial(s, s->ranking[i]) > 0)
            s->ranking[s->ranked++] = s->ranking[i];
    qsort_r(s->ranking, s->ranked, sizeof *s->ranking, compare_costs, s);
    return KTUNE_OK;
}

/* Whether the trial had passed when the selection began. */
static bool was_ranked(const selector *s, size_t trial)
{
    for (size_t rank = 0; rank < s->ranked; rank++)
        if (s->ranking[rank] == trial)
            return true;
    return false;
}

/* Whether the config is legal, and has not failed. It need not have been tried. */
static bool is_eligible(const selector *s, const kt_point *point)
{
    kt_choice config[KT_MAX_PARAMS];
    const kt_result *result = kt_tuning_find(s->t, point);
    return kt_choices_from_point(config, s->t->space, point) &&
           kt_domain_contains(s->t->domain, config) &&
           (!result || result->outcome == KT_OUTCOME_OK);
}

static ktune_status hash_launch(const selector *s, uint64_t *out, const kt_point *point)
{
    return s->t->backend->calls->hash_launch(s->t->backend, out, point, s->t->err);
}

static void report_stage(const selector *s, kt_stage stage)
{
    kt_run_notify(
        s->t->run,
        (kt_event){.kind = KT_EVENT_PROGRESS, .task = s->t->task, .stage = stage, .share = 1});
}

/* Energy that may not be the config's own is never kept. Only a ranking by time can go on. */
static ktune_status vet_energy(const selector *s, kt_sustained *sustained, ktune_error *err)
{
    kt_session *session = s->t->run->session;
    const char *obstacle = kt_backend_check_energy(s->t->backend, sustained->energy_uj);
    if (!obstacle)
        return KTUNE_OK;
    if (s->objective != KT_TIME)
        return kt_fail_without_energy(obstacle, err);
    if (!session->has_warned_of_energy)
        kt_run_warn(s->t->run, "no energy is stored beside the times: %s.", obstacle);
    session->has_warned_of_energy = true;
    sustained->energy_uj = 0;
    return KTUNE_OK;
}

static ktune_status run_job(void *context, const kt_job *job, kt_measurement *measurement,
                            ktune_error *err)
{
    const selector *s = context;
    kt_session *session = s->t->run->session;
    const bool is_audit = job->kind == KT_JOB_VERIFY || job->kind == KT_JOB_SELF_CHECK;
    report_stage(s, is_audit ? KT_STAGE_AUDIT : KT_STAGE_PLAYOFF);
    KT_TRY(s->t->backend->calls->run(s->t->backend, job, measurement, err));
    if (measurement->result.outcome != KT_OUTCOME_OK) {
        measurement->result.failure.stage = is_audit ? KT_STAGE_AUDIT : KT_STAGE_PLAYOFF;
    } else if (measurement->has_nan_reference && !session->has_warned_of_nan) {
        session->has_warned_of_nan = true;
        kt_run_warn(s->t->run, "%s", measurement->detail);
    }
    return job->kind == KT_JOB_SUSTAIN && measurement->result.outcome == KT_OUTCOME_OK
               ? vet_energy(s, &measurement->result.sustained, err)
               : KTUNE_OK;
}

static kt_audit audit_of(selector *s, const kt_point *point)
{
    return (kt_audit){
        s->t->space, point, &s->t->task->reference, {run_job, s}, .arena = &s->t->arena};
}

/* A failure is recorded, which makes the config ineligible. */
static ktune_status audit(selector *s, const kt_point *point)
{
    kt_tuning *t = s->t;
    kt_choice config[KT_MAX_PARAMS];
    kt_result result;
    kt_choices_from_point(config, t->space, point);
    const uint64_t key = kt_choices_hash(config, t->space->param_count);
    if (!t->backend->verifies || kt_map_get(s->audited, key))
        return KTUNE_OK;
    const kt_audit plan = audit_of(s, point);
    KT_TRY(kt_audit_run(&result, &(kt_job){0}, &plan, t->err));
    return result.outcome == KT_OUTCOME_OK ? kt_map_put(s->audited, key, s, t->err)
                                           : kt_tuning_record(t, point, &result);
}

/* The finalists. */

/* A config that launches just as a finalist does is that finalist. */
static ktune_status add_finalist(selector *s, kt_finalist **out, const kt_point *point)
{
    *out = NULL;
    if (!is_eligible(s, point))
        return KTUNE_OK;
    KT_TRY(hash_launch(s, &s->launches[s->count], point));
    size_t i = 0;
    while (s->launches[i] != s->launches[s->count])
        i++;
    if (i == s->count)
        s->finalists[s->count++] = (kt_finalist){.point = *point};
    *out = &s->finalists[i];
    return KTUNE_OK;
}

static ktune_status choose_finalists(selector *s, size_t first_rank)
{
    const kt_task *task = s->t->task;
    const kt_backend *backend = s->t->backend;
    const double most_cost = s->rules->ratio * cost_of_trial(s, s->ranking[first_rank]);
    s->count = 0;
    s->incumbent = s->default_config = NULL;
    /* These two need no trial in this run, provided that the playoff can verify them. */
    if (s->stored->exists &&
        (backend->verifies || s->stored->row.verify_hash == backend->verify_hash))
        KT_TRY(add_finalist(s, &s->incumbent, &s->stored->point));
    if (s->incumbent)
        s->incumbent->runs_to_the_end = true;
    if (!kt_space_is_bare(s->t->space) &&
        (backend->verifies || kt_tuning_find(s->t, &task->default_point)))
        KT_TRY(add_finalist(s, &s->default_config, &task->default_point));
    for (size_t rank = first_rank; rank < s->ranked && s->count < s->rules->most_finalists &&
                                   cost_of_trial(s, s->ranking[rank]) <= most_cost;
         rank++) {
        const kt_point point = point_at_rank(s, rank);
        KT_TRY(add_finalist(s, &(kt_finalist *){0}, &point));
    }
    return KTUNE_OK;
}

/*
 * Every config with the same launch is unsafe too. A stored winner goes, even if none replaces it.
 */
static ktune_status reject_unsafe(selector *s, size_t finalist, const kt_result *result)
{
    if (&s->finalists[finalist] == s->incumbent)
        KT_TRY(kt_tuning_drop_winner(s->t, s->objective));
    KT_TRY(kt_tuning_record(s->t, &s->finalists[finalist].point, result));
    for (size_t rank = 0; rank < s->ranked; rank++) {
        const kt_point point = point_at_rank(s, rank);
        uint64_t launch;
        KT_TRY(hash_launch(s, &launch, &point));
        if (launch == s->launches[finalist] && is_eligible(s, &point))
            KT_TRY(kt_tuning_record(s->t, &point, result));
    }
    return KTUNE_OK;
}

static ktune_status sanitize_finalists(selector *s, bool *are_safe)
{
    kt_tuning *t = s->t;
    kt_point points[MAX_FINALISTS];
    kt_result results[MAX_FINALISTS];
    size_t indexes[MAX_FINALISTS];
    size_t count = 0;
    for (size_t i = 0; i < s->count; i++) {
        indexes[count] = i;
        points[count] = s->finalists[i].point;
        count += !kt_map_get(s->sanitized, s->launches[i]);
    }
    report_stage(s, KT_STAGE_SANITIZER);
    KT_TRY(t->backend->calls->sanitize(t->backend, results, points, count, &t->arena, t->err));
    for (size_t i = 0; i < count; i++) {
        const bool is_safe = results[i].outcome == KT_OUTCOME_OK;
        *are_safe &= is_safe;
        KT_TRY(is_safe ? kt_map_put(s->sanitized, s->launches[indexes[i]], s, t->err)
                       : reject_unsafe(s, indexes[i], &results[i]));
    }
    return KTUNE_OK;
}

/* The playoff. */

/* A recording has no baselines' times. */
static size_t count_baselines(const selector *s)
{
    return s->t->backend->verifies ? s->t->space->baseline_count : 0;
}

static kt_baseline_results take_baselines(const selector *s)
{
    const kt_tuning *t = s->t;
    kt_baseline_results baselines = {.count = count_baselines(s)};
    for (size_t i = 0; i < baselines.count; i++) {
        const kt_finalist *f = &s->finalists[s->count + i];
        kt_baseline_result *baseline = &baselines.items[i];
        *baseline = (kt_baseline_result){
            .outcome = f->result.outcome,
            .is_event_timed = f->is_event_timed,
            .time_us = f->result.outcome == KT_OUTCOME_OK ? f->result.time_us : 0,
            .spread = f->result.spread,
            .energy_uj = f->result.sustained.energy_uj};
        snprintf(baseline->name, sizeof baseline->name, "%s", t->space->baselines[i].name);
        if (baseline->outcome != KT_OUTCOME_OK)
            kt_run_warn(t->run, "the baseline '%s' failed at %s: %s: %s", baseline->name,
                        t->task->label, kt_outcome_name(baseline->outcome), f->result.detail);
    }
    return baselines;
}

static ktune_status run_playoff(selector *s)
{
    kt_tuning *t = s->t;
    for (size_t i = 0; i < count_baselines(s); i++)
        s->finalists[s->count + i] =
            (kt_finalist){t->task->reference, .runs_to_the_end = true, .baseline = i + 1};
    const kt_playoff playoff = {
        s->finalists, s->count + count_baselines(s), &t->task->reference, t->backend->resolution,
        {run_job, s}, s->rules->is_sustained,        s->objective};
    KT_TRY(kt_playoff_run(&playoff, &t->arena, t->err));
    for (const kt_finalist *f = s->finalists; f < s->finalists + s->count; f++) {
        if (f->result.outcome != KT_OUTCOME_OK)
            KT_TRY(kt_tuning_record(t, &f->point, &f->result));
        else if (playoff.is_sustained)
            KT_TRY(kt_tuning_record_sustained(t, &f->point, f->result.sustained));
    }
    return KTUNE_OK;
}

/* The stored winner stays unless it is clearly beaten, so a short run never undoes a long one. */
static const kt_finalist *find_leader(const selector *s)
{
    const kt_finalist *best = NULL;
    for (const kt_finalist *f = s->finalists; f < s->finalists + s->count; f++)
        if (is_eligible(s, &f->point) && (!best || kt_result_cost(&f->result, s->objective) <
                                                       kt_result_cost(&best->result, s->objective)))
            best = f;
    const double resolution = fmax(s->t->backend->resolution, s->rules->least_resolution);
    const bool stays =
        best && s->incumbent && is_eligible(s, &s->incumbent->point) &&
        !kt_clearly_beats_at(s->objective, &best->result, &s->incumbent->result, resolution);
    return stays ? s->incumbent : best;
}

/* The leader wins if it passes the audit, and then many calls at the tuned problem. */
static ktune_status confirm(selector *s, const kt_finalist *leader)
{
    kt_tuning *t = s->t;
    const kt_job job = {
        .point = leader->point, .reference = t->task->reference, .kind = KT_JOB_REPEAT};
    kt_measurement measurement;
    KT_TRY(audit(s, &leader->point));
    if (!is_eligible(s, &leader->point))
        return KTUNE_OK;
    KT_TRY(run_job(s, &job, &measurement, t->err));
    const kt_result result = kt_measurement_result(&measurement, &t->arena);
    if (result.outcome != KT_OUTCOME_OK)
        return kt_tuning_record(t, &leader->point, &result);
    *s->out = (kt_selection){
        KT_WINNER_MEASURED,    leader->point,
        leader->result,        s->default_config ? s->default_config->result.time_us : 0,
        measurement.bits_vary, s->rules->is_sustained,
        take_baselines(s)};
    return KTUNE_OK;
}

/* One attempt, with the config at `rank` as the best. It finds a winner, or rejects a config. */
static ktune_status attempt(selector *s, size_t rank, const kt_point *best)
{
    bool are_safe = true;
    /* This is audited before a playoff is spent on it, since fast and wrong often go together. */
    KT_TRY(audit(s, best));
    if (!is_eligible(s, best))
        return KTUNE_OK;
    KT_TRY(choose_finalists(s, rank));
    if (s->t->backend->marks & KT_MARK_SANITIZED)
        KT_TRY(sanitize_finalists(s, &are_safe));
    if (!are_safe)
        return KTUNE_OK;
    KT_TRY(run_playoff(s));
    for (const kt_finalist *leader; s->out->kind == KT_NONE_PASSED && (leader = find_leader(s));)
        KT_TRY(confirm(s, leader));
    return KTUNE_OK;
}

/* Whether the stored winner needs no new playoff. */
static bool keeps_stored_winner(const selector *s, kt_exploration exploration)
{
    const kt_tuning *t = s->t;
    const kt_task_winner *winner = s->stored;
    if (!winner->exists || !is_eligible(s, &winner->point) ||
        winner->row.verify_hash != t->backend->verify_hash)
        return false;
    /* A shard has seen too little to replace a final winner. The run after the merge decides. */
    if (kt_run_is_shard(t->run))
        return true;
    if (winner->row.series_hash != t->run->row.verify_hash) /* it won on other data */
        return false;
    if (kt_space_calls_caller(t->space)) /* no hash tells whether those functions were timed */
        return false;
    const bool has_new_rivals =
        kt_tuning_tried(t) > 0 || (int64_t)exploration.reused > winner->row.trial_count;
    const bool is_newly_settled = exploration.is_settled && !kt_task_was_settled(t->task, t->run);
    const bool needs_sanitizer = t->backend->marks & ~winner->row.run_marks & KT_MARK_SANITIZED;
    return !has_new_rivals && !is_newly_settled && !needs_sanitizer &&
           winner->row.is_sustained == s->rules->is_sustained &&
           winner->row.call_pattern == t->backend->call_pattern;
}

/* If the audit cost a faster config, or every config, find out what would admit the fastest. */
static ktune_status add_remedy(selector *s)
{
    kt_tuning *t = s->t;
    const kt_trials *trials = &t->task->trials;
    const bool has_winner = s->out->kind == KT_WINNER_MEASURED;
    const size_t trial =
        kt_trials_fastest_rejected(trials, has_winner ? s->out->result.time_us : HUGE_VAL);
    kt_point point = t->task->default_point;
    const char *remedy;
    if (trial == trials->count || !was_ranked(s, trial))
        return KTUNE_OK;
    kt_result result = trials->results[trial];
    kt_choices_to_point(&point, t->space, kt_trials_config(trials, trial));
    /* This is only advice, so no failure of it may cost the winner. */
    if (result.failure.stage != KT_STAGE_AUDIT || result.outcome == KT_OUTCOME_TIMED_OUT ||
        kt_remedy_find(&remedy, audit_of(s, &point), &(ktune_error){0}) != KTUNE_OK || !remedy)
        return KTUNE_OK;
    KT_TRY(KT_GOT(result.detail = kt_arena_printf(&t->arena, "%s\n%s", result.detail, remedy),
                  t->err));
    return kt_tuning_record(t, &point, &result);
}

/* A leader that fails the audit may have kept the survey from measuring the true best. */
static ktune_status survey(selector *s, size_t *measured, bool may_keep)
{
    for (;;) {
        KT_TRY(kt_survey(measured, s->t, (kt_job_runner){run_job, s}));
        KT_TRY(rank_trials(s));
        if (s->ranked == 0 || (may_keep && *measured == 0))
            return KTUNE_OK;
        const kt_point leader = point_at_rank(s, 0);
        KT_TRY(audit(s, &leader));
        if (is_eligible(s, &leader))
            return KTUNE_OK;
    }
}

static const playoff_rules *choose_rules(const kt_tuning *t, kt_objective objective)
{
    const kt_task_winner *stored = &t->task->winners[KT_TIME];
    if (objective != KT_TIME)
        return kt_tuning_is_exhaustive(t) ? &exhaustive_energy_rules : &energy_rules;
    /* A run for energy does not undo an earlier --sustained. */
    const bool stays_sustained =
        t->options->objective != KT_TIME && stored->exists && stored->row.is_sustained;
    return t->options->is_sustained || stays_sustained ? &sustained_rules : &short_rules;
}

ktune_status kt_select(kt_selection *out, kt_tuning *t, kt_exploration exploration,
                       kt_objective objective)
{
    KT_SCOPED(kt_map) audited = {0};
    KT_SCOPED(kt_map) sanitized = {0};
    selector s = {.t = t,
                  .out = out,
                  .objective = objective,
                  .rules = choose_rules(t, objective),
                  .stored = &t->task->winners[objective],
                  .audited = &audited,
                  .sanitized = &sanitized};
    const bool may_keep = keeps_stored_winner(&s, exploration);
    size_t surveyed = 0;
    if (objective != KT_TIME && (!may_keep || kt_tuning_is_exhaustive(t)))
        KT_TRY(survey(&s, &surveyed, may_keep));
    out->kind = may_keep && surveyed == 0 ? KT_WINNER_KEPT : KT_NONE_PASSED;
    KT_TRY(rank_trials(&s));
    for (size_t rank = 0; rank < s.ranked && out->kind == KT_NONE_PASSED; rank++) {
        const kt_point best = point_at_rank(&s, rank);
        while (out->kind == KT_NONE_PASSED && is_eligible(&s, &best))
            KT_TRY(attempt(&s, rank, &best));
    }
    return out->kind == KT_WINNER_KEPT || objective != KT_TIME ? KTUNE_OK : add_remedy(&s);
}
