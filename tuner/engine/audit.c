#include "tuner/engine/audit.h"

#include "tuner/worker/caller_data.h"

enum { SMALL_PRIME = 1009, FARTHEST_TILE = 1 << 16, FARTHEST_STEP = 512 };

typedef struct auditor {
    const kt_audit *audit;
    const kt_space *space;
    kt_result *out;
    kt_job *failed;
    kt_arena *arena;
    ktune_error *err;
} auditor;

static bool can_launch(auditor *a, kt_recipe *recipe, const kt_steps *steps, const kt_point *point)
{
    return kt_recipe_make(recipe, a->space, steps, point, a->arena, NULL) == KTUNE_OK;
}

/*
 * Choose the config at which the expected outputs are computed. In a space with no reference, the
 * tuned problem's is best, since it is known to run. Otherwise it is the default at the job's
 * problem, or failing that any that is legal there.
 */
static void choose_reference(const auditor *a, kt_job *job)
{
    kt_point usual = job->point;
    job->reference = job->point;
    kt_point_set_params(&job->reference, a->space, &a->audit->reference->slots[KT_PARAM_SLOTS]);
    const bool is_legal = !kt_point_broken_rule(&job->reference, a->space);
    if (is_legal && a->space->reference_kind == KT_REFERENCE_DEFAULT)
        return;
    if (kt_point_set_default(&usual, a->space))
        job->reference = usual;
    else if (!is_legal)
        job->reference = job->point;
}

static bool breaks_preconditions(const auditor *a, const kt_point *point)
{
    const kt_preconditions *assumed = &a->audit->assumed;
    const bool calls_host =
        kt_steps_call_host(&a->space->launch) || kt_steps_call_host(&a->space->reference);
    for (size_t key = 0; key < a->space->key_count; key++) {
        const int64_t size = point->slots[KT_KEY_SLOTS + key].integer;
        /* ktune skips an empty grid, but a host function would launch it. */
        if (((assumed->is_positive[key] || calls_host) &&
             a->space->keys[key].match != KT_KEY_STRING && size == 0) ||
            (assumed->multiples[key] > 0 && size % assumed->multiples[key] != 0))
            return true;
    }
    return false;
}

/* Outputs that the caller gave are right only for the caller's inputs. */
static bool lacks_data(const auditor *a, const kt_job *job)
{
    return !kt_caller_data_carries_over(a->space, a->audit->point, &job->point) ||
           (a->space->reference_kind == KT_REFERENCE_GIVEN && job->inputs.test_case > 0);
}

static bool is_ruled_out(auditor *a, const kt_job *job)
{
    const kt_space *space = a->space;
    kt_recipe recipe;
    bool applies = job->inputs.test_case == 0;
    if (!applies)
        kt_formula_truth(&applies, &space->cases[job->inputs.test_case - 1].when, job->point.slots,
                         true, NULL);
    return !applies || lacks_data(a, job) || breaks_preconditions(a, &job->point) ||
           kt_point_broken_rule(&job->point, space) ||
           !can_launch(a, &recipe, &space->launch, &job->point) ||
           !can_launch(a, &recipe, space->reference.count > 0 ? &space->reference : &space->launch,
                       &job->reference);
}

static ktune_status describe_failure(auditor *a, const kt_job *job, const kt_measurement *cause)
{
    const kt_space *space = a->space;
    const size_t test = job->inputs.test_case;
    kt_text detail = {0};
    kt_text_printf(&detail, "in the audit at %s",
                   space->key_count > 0 ? kt_problem_label(&job->point, space, a->arena)
                                        : "the one problem");
    if (test > 0)
        kt_text_printf(&detail, ", in the case of line %d", space->cases[test - 1].place.line);
    kt_text_printf(&detail, "%s: %s", job->inputs.is_offset ? ", with offset buffers" : "",
                   cause->detail);
    *a->failed = *job;
    *a->out = cause->result;
    a->out->detail = kt_text_finish(&detail, a->arena);
    a->out->failure.stage = KT_STAGE_AUDIT;
    a->out->failure.problem = kt_problem_key(&job->point, space, a->arena);
    return a->out->detail && a->out->failure.problem ? KTUNE_OK : kt_no_memory(a->err);
}

static ktune_status run_reference_alone(auditor *a, kt_job job, kt_measurement *measurement)
{
    job.point = job.reference;
    job.kind = KT_JOB_SELF_CHECK;
    return a->audit->runner.run(a->audit->runner.context, &job, measurement, a->err);
}

/* A config that gives the expected outputs may fail at an edge-case size, as any other may. */
static ktune_status check_reference(auditor *a, kt_job *job, kt_measurement *measurement)
{
    KT_TRY(run_reference_alone(a, *job, measurement));
    if (measurement->result.outcome == KT_OUTCOME_OK)
        return KTUNE_OK;
    job->reference = job->point;
    return run_reference_alone(a, *job, measurement);
}

static ktune_status check(auditor *a, const kt_point *point, kt_input_variant inputs)
{
    kt_job job = {.point = *point, .inputs = inputs, .kind = KT_JOB_VERIFY};
    kt_measurement measurement = {0};
    job.inputs.alignment = a->audit->assumed.alignment;
    job.inputs.replaces_data =
        a->space->caller_data && a->space->reference_kind != KT_REFERENCE_GIVEN;
    choose_reference(a, &job);
    if (a->out->outcome != KT_OUTCOME_OK || is_ruled_out(a, &job))
        return KTUNE_OK;
    ktune_status status = a->space->reference_kind == KT_REFERENCE_DEFAULT
                              ? check_reference(a, &job, &measurement)
                              : KTUNE_OK;
    if (status == KTUNE_OK && measurement.result.outcome == KT_OUTCOME_OK)
        status = a->audit->runner.run(a->audit->runner.context, &job, &measurement, a->err);
    if (status == KTUNE_ERROR_CUDA)
        kt_error_append(a->err, "; if no caller will ask for that, rule it out with a constraint");
    KT_TRY(status);
    /* A case that this GPU has no memory for cannot be run by applications either. */
    const kt_outcome outcome = measurement.result.outcome;
    return outcome == KT_OUTCOME_OK || outcome == KT_OUTCOME_NO_MEMORY
               ? KTUNE_OK
               : describe_failure(a, &job, &measurement);
}

static bool is_prime(int64_t number)
{
    for (int64_t factor = 2; factor <= number / factor; factor++)
        if (number % factor == 0)
            return false;
    return true;
}

static int64_t prime_below(int64_t number)
{
    if (number <= 2)
        return number;
    do
        number--;
    while (!is_prime(number));
    return number;
}

/* The blocks of all steps at this size; 0 if it cannot be launched. */
static uint64_t count_blocks(kt_recipe *recipe, kt_point point, size_t key, int64_t size)
{
    uint64_t blocks = 0;
    point.slots[KT_KEY_SLOTS + key] = kt_int(size);
    if (kt_recipe_resize(recipe, point.slots, NULL) != KTUNE_OK)
        return 0;
    for (const kt_launch *l = recipe->launches; l < recipe->launches + recipe->launch_count; l++)
        if (!l->is_skipped && kt_step_is_kernel(&l->step))
            blocks += (uint64_t)l->grid[0] * l->grid[1] * l->grid[2];
    return blocks;
}

/* One past a tile: the least size that takes more blocks than size 1 does. 1 if there is none. */
static int64_t size_past_a_tile(auditor *a, const kt_point *point, size_t key)
{
    const int64_t tuned = point->slots[KT_KEY_SLOTS + key].integer;
    int64_t within = 1;
    int64_t past = tuned > FARTHEST_TILE ? tuned : FARTHEST_TILE;
    kt_recipe recipe;
    if (!can_launch(a, &recipe, &a->space->launch, point))
        return 1;
    const uint64_t blocks = count_blocks(&recipe, *point, key, within);
    if (count_blocks(&recipe, *point, key, past) <= blocks)
        return 1;
    while (past - within > 1) {
        const int64_t middle = within + (past - within) / 2;
        *(count_blocks(&recipe, *point, key, middle) > blocks ? &past : &within) = middle;
    }
    return past;
}

/* Raise a size that one of the GPU's limits forbids, as on a tensor map's strides, until it is
 * legal. */
static void move_within_limits(const auditor *a, kt_point *point, size_t key, int64_t multiple)
{
    kt_point moved = *point;
    int64_t *size = &moved.slots[KT_KEY_SLOTS + key].integer;
    const kt_rule *rule = kt_point_broken_rule(point, a->space);
    if (!rule || rule->kind != KT_RULE_LIMIT || *size == 0)
        return;
    for (int i = 0; rule && i < FARTHEST_STEP && *size <= INT64_MAX - multiple; i++) {
        *size += multiple;
        rule = kt_point_broken_rule(&moved, a->space);
    }
    if (!rule)
        *point = moved;
}

/* The small sizes come first, since they are the quickest to fail. */
static ktune_status check_edge_sizes(auditor *a, const kt_point *tuned, size_t key, size_t test)
{
    const int64_t size = tuned->slots[KT_KEY_SLOTS + key].integer;
    const int64_t sizes[] = {0, 1, SMALL_PRIME, size_past_a_tile(a, tuned, key), prime_below(size)};
    const kt_preconditions *assumed = &a->audit->assumed;
    const int64_t multiple = assumed->multiples[key] > 0 ? assumed->multiples[key] : 1;
    for (size_t i = 0; i < KT_COUNT(sizes); i++) {
        kt_point point = *tuned;
        point.slots[KT_KEY_SLOTS + key] = kt_int((sizes[i] + multiple - 1) / multiple * multiple);
        move_within_limits(a, &point, key, multiple);
        const int64_t edge = point.slots[KT_KEY_SLOTS + key].integer;
        kt_input_variant inputs = {.test_case = test, .is_tiny = edge <= 1};
        if (edge > size && a->space->keys[key].match == KT_KEY_AT_LEAST)
            continue;
        if (kt_point_is_tunable(tuned, a->space) && !kt_point_is_tunable(&point, a->space))
            continue;
        KT_TRY(check(a, &point, inputs));
        inputs.is_offset = true;
        if (edge > 0)
            KT_TRY(check(a, &point, inputs));
    }
    return KTUNE_OK;
}

static ktune_status check_case(auditor *a, const kt_point *tuned, size_t test)
{
    const kt_space *space = a->space;
    kt_point point = *tuned;
    bool has_own_problem = false;
    for (size_t key = 0; test > 0 && key < space->key_count; key++) {
        const kt_value *value = space->cases[test - 1].problem[key];
        has_own_problem |= value != NULL;
        point.slots[KT_KEY_SLOTS + key] = value ? *value : point.slots[KT_KEY_SLOTS + key];
    }
    for (size_t key = 0; !has_own_problem && key < space->key_count; key++) {
        const kt_key_match match = space->keys[key].match;
        if (match == KT_KEY_NEAREST || match == KT_KEY_AT_LEAST)
            KT_TRY(check_edge_sizes(a, tuned, key, test));
    }
    KT_TRY(check(a, &point, (kt_input_variant){.test_case = test}));
    return check(a, &point, (kt_input_variant){.test_case = test, .is_offset = true});
}

ktune_status kt_audit_run(kt_result *out, kt_job *failed, const kt_audit *audit, ktune_error *err)
{
    auditor a = {audit, audit->space, out, failed, audit->arena, err};
    *out = (kt_result){0};
    for (size_t test = 0; test <= a.space->case_count; test++)
        KT_TRY(check_case(&a, audit->point, test));
    return KTUNE_OK;
}

ktune_status kt_audit_one_size(kt_result *out, const kt_audit *audit, ktune_error *err)
{
    kt_job failed;
    auditor a = {audit, audit->space, out, &failed, audit->arena, err};
    kt_input_variant inputs = {0};
    *out = (kt_result){0};
    for (size_t key = 0; key < a.space->key_count; key++)
        inputs.is_tiny |= a.space->keys[key].match == KT_KEY_NEAREST &&
                          audit->point->slots[KT_KEY_SLOTS + key].integer <= 1;
    KT_TRY(check(&a, audit->point, inputs));
    inputs.is_offset = true;
    return check(&a, audit->point, inputs);
}
