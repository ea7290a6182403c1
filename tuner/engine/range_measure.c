/* The work at one sample of a range, which is tuned as a short-lived task of its own. */
#include "tuner/engine/range_tuning.h"

#include <math.h>
#include <string.h>

#include "base/util/clock.h"
#include "tuner/engine/audit.h"
#include "tuner/engine/priors.h"
#include "tuner/engine/remedy.h"

enum {
    WARM_TRIALS = 80, /* of a search that starts from others' results, the members' included */
    MAX_DESCENT_STEPS = 4,
    BEAM_WIDTH = 2,
    MAX_REMEDIES = 2,
    FEW_BOXES = 8,    /* up to this many, every box is verified at both its ends */
    MAX_TIMEOUTS = 2, /* at a sample where nothing has passed. One may be a config that hangs. */
};

#define DESCENT_GAIN 1.02 /* of a step, for another to follow */
#define LEAST_US 1e-3     /* a launch whose steps are all skipped takes no time to divide by */

/* While it is open, the task has the sample's trials. */
typedef struct visit {
    kt_range_tuning *r;
    kt_sample *sample;
    kt_sized_trials *sized;
    kt_task task;
    kt_tuning tuning;
    bool has_reference;
} visit;

static ktune_status find_trials(kt_sized_trials **out, kt_range_tuning *r, const kt_sizes *sizes)
{
    return kt_range_task_trials(out, r->task, sizes, r->space, &r->run->session->arena, r->err);
}

static ktune_status visit_start(visit *v, kt_range_tuning *r, kt_sample *sample)
{
    kt_task *task = &v->task;
    KT_TRY(find_trials(&v->sized, r, &sample->sizes));
    v->r = r;
    v->sample = sample;
    sample->is_too_slow = kt_samples_rule_out(&r->samples, &sample->sizes);
    *task = (kt_task){.gpu = r->task->task.gpu,
                      .range = r->task,
                      .default_point = kt_range_task_point(r->task, r->space, &sample->sizes),
                      .trials = v->sized->trials};
    v->tuning = kt_tuning_of(task, r->run, r->err);
    sample->trials = &task->trials;
    KT_TRY(KT_GOT(task->key = kt_problem_key(&task->default_point, r->space, &v->tuning.arena),
                  r->err));
    return KT_GOT(task->label = kt_problem_label(&task->default_point, r->space, &v->tuning.arena),
                  r->err);
}

static void visit_free(visit *v)
{
    if (!v->r)
        return;
    v->r->task->task.tried += kt_tuning_tried(&v->tuning);
    v->r->trial_count += kt_tuning_tried(&v->tuning);
    v->sized->trials = v->task.trials;
    v->sample->trials = &v->sized->trials;
    kt_tuning_free(&v->tuning);
}

ktune_status kt_sample_open(kt_sample **out, kt_range_tuning *r, const kt_sizes *sizes)
{
    kt_sized_trials *sized;
    KT_TRY(find_trials(&sized, r, sizes));
    KT_TRY(KT_NEW(*out, 1, &r->arena, r->err));
    **out = (kt_sample){*sizes, &sized->trials, .legal = kt_portfolio_legal_at(r, sizes)};
    r->task->task.reused += sized->trials.count;
    r->trial_count += sized->trials.count;
    return KTUNE_OK;
}

/* Jobs. */

static ktune_status run_job(void *context, const kt_job *job, kt_measurement *measurement,
                            ktune_error *err)
{
    const visit *v = context;
    const kt_stage stage = job->kind == KT_JOB_VERIFY ? KT_STAGE_AUDIT : KT_STAGE_SEARCH;
    KT_TRY(kt_control_check(&v->r->run->session->control, err));
    kt_run_notify(v->r->run,
                  (kt_event){.kind = KT_EVENT_PROGRESS, .task = &v->task, .stage = stage});
    return v->r->backend->calls->run(v->r->backend, job, measurement, err);
}

static ktune_status run_at(visit *v, kt_result *out, const kt_point *point, kt_job job)
{
    kt_measurement measurement;
    job.point = *point;
    job.reference = job.kind == KT_JOB_SELF_CHECK ? *point : v->task.reference;
    KT_TRY(run_job(v, &job, &measurement, v->r->err));
    *out = kt_measurement_result(&measurement, &v->tuning.arena);
    return KTUNE_OK;
}

/* The sample keeps the result. A defect bans the config, at every size. */
static ktune_status record(visit *v, const kt_point *point, const kt_result *result)
{
    kt_choice config[KT_MAX_PARAMS];
    KT_TRY(kt_tuning_record(&v->tuning, point, result));
    if (!kt_outcome_is_defect(result->outcome) ||
        !kt_choices_from_point(config, v->r->space, point))
        return KTUNE_OK;
    return kt_portfolio_ban(v->r, config, result);
}

static ktune_status keep_reference(visit *v)
{
    kt_choice config[KT_MAX_PARAMS];
    const kt_range_tuning *r = v->r;
    if (!kt_choices_from_point(config, r->space, &v->task.reference))
        return KTUNE_OK;
    return KT_GOT(v->sized->reference = (void *)kt_arena_copy(
                      &r->run->session->arena, config, r->space->param_count * sizeof *config),
                  r->err);
}

static ktune_status try_as_reference(visit *v, const kt_point *point)
{
    const kt_result *known = kt_tuning_find(&v->tuning, point);
    kt_result result = known ? *known : (kt_result){0};
    if (!known && v->r->space->reference_kind == KT_REFERENCE_DEFAULT)
        KT_TRY(run_at(v, &result, point, (kt_job){.kind = KT_JOB_SELF_CHECK}));
    v->task.reference = *point;
    v->has_reference = v->r->space->reference_kind != KT_REFERENCE_DEFAULT ||
                       result.outcome == KT_OUTCOME_OK || result.outcome == KT_OUTCOME_NO_MEMORY ||
                       result.failure.stage == KT_STAGE_AUDIT;
    return known || v->has_reference ? KTUNE_OK : record(v, point, &result);
}

/* As for any task, the default gives the expected outputs. Else it is a member, or `last`. */
static ktune_status find_reference(visit *v, const kt_point *last)
{
    const kt_range_tuning *r = v->r;
    kt_point point = v->task.default_point;
    if (!v->has_reference && kt_point_set_default(&point, r->space))
        KT_TRY(try_as_reference(v, &point));
    if (v->has_reference)
        return KTUNE_OK;
    for (kt_members left = v->sample->legal; left && !v->has_reference;) {
        kt_choices_to_point(&point, r->space, r->portfolio.configs[kt_members_pop(&left)]);
        KT_TRY(try_as_reference(v, &point));
    }
    if (!v->has_reference)
        KT_TRY(try_as_reference(v, last));
    return r->space->reference_kind == KT_REFERENCE_DEFAULT ? keep_reference(v) : KTUNE_OK;
}

/* Timing. */

static double time_of(const visit *v, const kt_choice *config)
{
    const size_t trial = kt_trials_index(&v->task.trials, config);
    return trial < v->task.trials.count ? v->task.trials.times_us[trial] : HUGE_VAL;
}

static bool only_times_out(const kt_trials *trials)
{
    size_t count = 0;
    for (size_t i = 0; i < trials->count; i++)
        count += trials->results[i].outcome == KT_OUTCOME_TIMED_OUT;
    return count >= MAX_TIMEOUTS && !isfinite(kt_trials_best_us(trials));
}

static bool fits_in_memory(visit *v, const kt_point *point)
{
    return kt_backend_has_room(v->r->backend, kt_tuning_bytes_needed(&v->tuning, point));
}

/* Give a legal config a trial, unless it has one. */
static ktune_status try_once(visit *v, const kt_choice *config)
{
    const kt_point point = kt_range_point(v->r, &v->sample->sizes, config);
    const double best_us = kt_trials_best_us(&v->task.trials);
    const kt_result *known = kt_trials_find(&v->task.trials, config);
    kt_result result;
    v->sample->is_too_slow |= only_times_out(&v->task.trials);
    if (known)
        return kt_outcome_is_defect(known->outcome) ? kt_portfolio_ban(v->r, config, known)
                                                    : KTUNE_OK;
    if (v->sample->is_too_slow || !fits_in_memory(v, &point))
        return KTUNE_OK;
    KT_TRY(find_reference(v, &point));
    if (!v->has_reference || kt_trials_find(&v->task.trials, config))
        return KTUNE_OK;
    KT_TRY(run_at(v, &result, &point,
                  (kt_job){.kind = KT_JOB_SCREEN, .best_us = isfinite(best_us) ? best_us : 0}));
    return record(v, &point, &result);
}

/* The likely leaders go first, since the others are timed less carefully once they are behind. */
static ktune_status time_members(visit *v)
{
    const kt_portfolio *portfolio = &v->r->portfolio;
    kt_sample *sample = v->sample;
    for (kt_members left = sample->wanted & sample->legal & ~sample->timed;
         left &= portfolio->all;) {
        const size_t member =
            kt_sample_leader(sample->neighbours[0] ? sample->neighbours[0] : sample, left);
        left &= ~KT_MEMBER(member);
        const kt_choice *config = portfolio->configs[member];
        KT_TRY(try_once(v, config));
        sample->times_us[member] = fmax(time_of(v, config), LEAST_US);
        sample->timed |= KT_MEMBER(member) & portfolio->all;
    }
    return KTUNE_OK;
}

ktune_status kt_sample_measure(kt_range_tuning *r, kt_sample *sample, const kt_choice *others,
                               size_t count)
{
    KT_SCOPED(visit) v = {0};
    KT_TRY(visit_start(&v, r, sample));
    KT_TRY(time_members(&v));
    for (size_t i = 0; i < count; i++) {
        const kt_choice *config = others + i * r->space->param_count;
        if (kt_range_is_legal(r, &sample->sizes, config))
            KT_TRY(try_once(&v, config));
    }
    return KTUNE_OK;
}

ktune_status kt_sample_retime(double *out_us, kt_range_tuning *r, kt_sample *sample,
                              const kt_choice *config)
{
    KT_SCOPED(visit) v = {0};
    const kt_point point = kt_range_point(r, &sample->sizes, config);
    kt_result result;
    *out_us = HUGE_VAL;
    KT_TRY(visit_start(&v, r, sample));
    KT_TRY(find_reference(&v, &point));
    if (!v.has_reference)
        return KTUNE_OK;
    KT_TRY(run_at(&v, &result, &point, (kt_job){.kind = KT_JOB_SCREEN}));
    if (result.outcome != KT_OUTCOME_OK)
        return record(&v, &point, &result);
    *out_us = fmax(result.time_us, LEAST_US);
    return KTUNE_OK;
}

/* Searching. */

static ktune_status prefetch_all(const visit *v, const kt_choice *configs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const kt_choice *config = configs + i * v->r->space->param_count;
        const kt_point point = kt_range_point(v->r, &v->sample->sizes, config);
        if (!kt_trials_find(&v->task.trials, config))
            KT_TRY(KT_OPTIONAL(v->r->backend, prefetch, &point, v->r->err));
    }
    return KTUNE_OK;
}

/* The fastest configs of a descent's step, the fastest first. */
typedef struct beam {
    kt_choice configs[BEAM_WIDTH][KT_MAX_PARAMS];
    size_t count;
} beam;

static void offer(beam *b, const visit *v, const kt_choice *config)
{
    const size_t width = v->r->space->param_count;
    size_t place = b->count;
    for (size_t i = 0; i < b->count; i++)
        if (memcmp(b->configs[i], config, width * sizeof *config) == 0)
            return;
    b->count += b->count < BEAM_WIDTH;
    for (; place > 0 && time_of(v, config) < time_of(v, b->configs[place - 1]); place--)
        if (place < BEAM_WIDTH)
            kt_choices_copy(b->configs[place], b->configs[place - 1], width);
    if (place < BEAM_WIDTH)
        kt_choices_copy(b->configs[place], config, width);
}

/* Try the neighbours of `centre`, and offer those that take less than `limit_us`. */
static ktune_status try_neighbours(beam *next, visit *v, const kt_choice *centre, double limit_us)
{
    const size_t width = v->r->space->param_count;
    kt_choice neighbours[2 * KT_MAX_PARAMS * KT_MAX_PARAMS];
    const size_t count = kt_range_list_neighbours(neighbours, v->r, &v->sample->sizes, centre);
    KT_TRY(prefetch_all(v, neighbours, count));
    for (const kt_choice *config = neighbours; config < neighbours + count * width;
         config += width) {
        KT_TRY(try_once(v, config));
        if (time_of(v, config) < limit_us)
            offer(next, v, config);
    }
    return KTUNE_OK;
}

/* The best first step often leads to a local optimum that the second best leads past. */
ktune_status kt_sample_descend(kt_range_tuning *r, kt_sample *sample, kt_members starts)
{
    KT_SCOPED(visit) v = {0};
    const kt_members timed = starts & sample->timed & sample->legal;
    beam centres = {0};
    if (!isfinite(kt_sample_best_us(sample, timed)))
        return KTUNE_OK;
    KT_TRY(visit_start(&v, r, sample));
    offer(&centres, &v, r->portfolio.configs[kt_sample_leader(sample, timed)]);
    for (int step = 0; step < MAX_DESCENT_STEPS && centres.count > 0; step++) {
        const double limit_us = time_of(&v, centres.configs[0]) / DESCENT_GAIN;
        beam next = {0};
        for (size_t i = 0; i < centres.count; i++)
            KT_TRY(try_neighbours(&next, &v, centres.configs[i], limit_us));
        centres = kt_range_has_time(r) ? next : (beam){0};
    }
    return KTUNE_OK;
}

/* A shard must search its whole share, or the merged trials would have holes. */
static kt_session_options search_options(const kt_range_tuning *r, bool is_warm, double seconds)
{
    kt_session_options options = *r->options;
    const bool is_exhaustive = options.has_strategy && options.strategy == KT_STRATEGY_EXHAUSTIVE;
    options.budget_s = isfinite(seconds) ? fmax(seconds, 1e-3) : 0;
    if (options.budget_trials == 0 && options.budget_fraction == 0 && !is_exhaustive &&
        !kt_run_is_shard(r->run))
        options.budget_trials = is_warm ? WARM_TRIALS : options.budget_s > 0 ? 4 * WARM_TRIALS : 0;
    return options;
}

ktune_status kt_sample_search(kt_range_tuning *r, kt_sample *sample, double seconds)
{
    KT_SCOPED(visit) v = {0};
    KT_TRY(visit_start(&v, r, sample));
    if (sample->is_too_slow)
        return KTUNE_OK;
    for (size_t i = 0; i < r->samples.count; i++) {
        const kt_sample *other = r->samples.items[i];
        if (other->effort == KT_EFFORT_SEARCH)
            kt_priors_offer(&v.task.priors, kt_trials_prior(other->trials),
                            kt_sizes_distance(&sample->sizes, &other->sizes));
    }
    const kt_session_options options = search_options(r, v.task.priors.count > 0, seconds);
    v.tuning.options = &options;
    r->task->search_count++;
    KT_TRY(kt_tuning_search(&v.tuning));
    r->task->task.bytes_needed = fmax(r->task->task.bytes_needed, v.task.bytes_needed);
    for (kt_members left = r->portfolio.all & sample->legal; left;) {
        const size_t member = kt_members_pop(&left);
        if (kt_trials_find(&v.task.trials, r->portfolio.configs[member]))
            sample->wanted |= KT_MEMBER(member);
    }
    return v.task.has_substitute ? keep_reference(&v) : KTUNE_OK;
}

/* Auditing. */

static ktune_status sanitize(visit *v, kt_result *out, const kt_point *point)
{
    kt_backend *backend = v->r->backend;
    kt_run_notify(
        v->r->run,
        (kt_event){.kind = KT_EVENT_PROGRESS, .task = &v->task, .stage = KT_STAGE_SANITIZER});
    return backend->calls->sanitize(backend, out, point, 1, &v->tuning.arena, v->r->err);
}

static size_t count_audit_failures(const kt_trials *banned)
{
    size_t count = 0;
    for (size_t i = 0; i < banned->count; i++)
        count += banned->results[i].failure.stage == KT_STAGE_AUDIT;
    return count;
}

/* This is only advice, so it is sought for the first few failures, and its own is ignored. */
static ktune_status add_remedy(visit *v, kt_result *result, kt_audit audit)
{
    const char *remedy;
    if (result->outcome == KT_OUTCOME_TIMED_OUT || v->r->task->fills_gaps ||
        count_audit_failures(&v->r->portfolio.banned) >= MAX_REMEDIES ||
        kt_remedy_find(&remedy, audit, &(ktune_error){0}) != KTUNE_OK || !remedy)
        return KTUNE_OK;
    return KT_GOT(result->detail = kt_arena_printf(audit.arena, "%s\n%s", result->detail, remedy),
                  v->r->err);
}

/* The legal sizes that are nearest to a corner of the box, as far as rounding finds any. */
static bool find_legal_corner(kt_sizes *out, const kt_range_tuning *r, const kt_choice *config,
                              kt_box box, bool is_greatest)
{
    for (size_t key = 0; key < KT_MAX_KEYS; key++)
        box.spans[key].step = r->task->range.box.spans[key].step;
    *out = kt_box_corner(&box, is_greatest);
    for (int64_t factor = 1; factor <= KT_MAX_ROUNDING; factor *= 2) {
        *out = kt_sizes_round(out, &box, factor);
        if (kt_range_is_legal(r, out, config))
            return true;
    }
    return false;
}

/* The box of listed shapes may have corners far larger than any of them. Those are not run. */
static ktune_status verify_corner(visit *v, kt_result *out, kt_audit audit, const kt_point *corner)
{
    const kt_range_tuning *r = v->r;
    const kt_sizes sizes = kt_sizes_of(corner, r->space);
    const bool is_in_reach = kt_samples_have_run(&r->samples, &sizes);
    if ((r->task->fills_gaps && !is_in_reach) || kt_samples_rule_out(&r->samples, &sizes) ||
        !kt_point_is_tunable(corner, r->space) || !fits_in_memory(v, corner))
        return KTUNE_OK;
    audit.point = corner;
    KT_TRY(kt_audit_one_size(out, &audit, r->err));
    if (!is_in_reach && !kt_outcome_is_defect(out->outcome))
        *out = (kt_result){0};
    return KTUNE_OK;
}

static bool is_outermost(const kt_sizes *corners, size_t count, size_t index, bool is_greatest)
{
    for (size_t i = 0; i < count; i++)
        if (i != index && (is_greatest ? kt_sizes_dominate(&corners[i], &corners[index])
                                       : kt_sizes_dominate(&corners[index], &corners[i])))
            return false;
    return true;
}

/* At the boxes' least corners, or their greatest. Of many, only the outermost are verified. */
static ktune_status verify_corners(visit *v, kt_result *out, kt_audit audit,
                                   const kt_choice *config, const kt_box *boxes, size_t box_count,
                                   bool is_greatest)
{
    const kt_range_tuning *r = v->r;
    kt_sizes *corners;
    size_t count = 0;
    KT_TRY(KT_NEW(corners, box_count + 1, audit.arena, r->err));
    for (size_t i = 0; i < box_count; i++)
        count += find_legal_corner(&corners[count], r, config, boxes[i], is_greatest);
    for (size_t i = 0; i < count && out->outcome == KT_OUTCOME_OK; i++) {
        const kt_point corner = kt_range_point(r, &corners[i], config);
        if (count <= FEW_BOXES || is_outermost(corners, count, i, is_greatest))
            KT_TRY(verify_corner(v, out, audit, &corner));
    }
    return KTUNE_OK;
}

ktune_status kt_sample_audit(kt_range_tuning *r, kt_sample *sample, const kt_choice *config,
                             const kt_box *boxes, size_t box_count)
{
    KT_SCOPED(visit) v = {0};
    const kt_point point = kt_range_point(r, &sample->sizes, config);
    const size_t member = kt_portfolio_find(r, config);
    const bool was_audited = member < KT_PORTFOLIO_SIZE && r->portfolio.audited & KT_MEMBER(member);
    kt_result result = {0};
    KT_TRY(visit_start(&v, r, sample));
    KT_TRY(find_reference(&v, &point));
    const kt_audit audit = {
        r->space, &point, &v.task.reference, {run_job, &v}, .arena = &v.tuning.arena};
    if (!was_audited)
        KT_TRY(kt_audit_run(&result, &(kt_job){0}, &audit, r->err));
    if (result.outcome != KT_OUTCOME_OK)
        KT_TRY(add_remedy(&v, &result, audit));
    if (result.outcome == KT_OUTCOME_OK && !was_audited && r->backend->marks & KT_MARK_SANITIZED)
        KT_TRY(sanitize(&v, &result, &point));
    for (int is_greatest = 0; is_greatest < 2; is_greatest++)
        KT_TRY(verify_corners(&v, &result, audit, config, boxes, box_count, is_greatest));
    if (result.outcome == KT_OUTCOME_OK)
        return KTUNE_OK;
    KT_TRY(kt_tuning_record(&v.tuning, &point, &result));
    return kt_portfolio_ban(r, config, &result);
}
