/*
 * Without a reference, one config gives the expected outputs: the witness. That is the default, but
 * the default may crash or hang as any other config may, so it is tried alone first.
 */
#include "tuner/engine/task.h"

#include <stdio.h>

#include "tuner/engine/audit.h"

enum { MAX_STAND_INS = 32 };

typedef struct hearing {
    kt_tuning *tuning;
    kt_task *task;
    bool has_any_run; /* some config got past the compiler */
    kt_arena arena;
    ktune_error *err;
} hearing;

/* A failed audit was at another size. A shortage of memory is the search's to report. */
static bool can_testify(const kt_result *result)
{
    return result->outcome == KT_OUTCOME_OK || result->outcome == KT_OUTCOME_NO_MEMORY ||
           (result->detail && kt_starts_with(result->detail, KT_AUDIT_DETAIL));
}

/* A config that does not compile is left to the search, which stores the compiler's whole log. */
static ktune_status hear(hearing *h, bool *is_sound, const kt_point *point)
{
    kt_choice config[KT_MAX_PARAMS];
    kt_measurement measurement;
    const bool is_listed = kt_choices_from_point(config, h->tuning->space, point);
    const kt_result *known = is_listed ? kt_trials_find(&h->task->trials, config) : NULL;
    if (known) {
        h->has_any_run |= known->outcome != KT_OUTCOME_COMPILE_FAILED;
        *is_sound = can_testify(known);
        return KTUNE_OK;
    }
    KT_TRY(kt_lab_run_alone(h->tuning->backend->lab, point, &measurement, h->err));
    const kt_result result = kt_measurement_result(&measurement, &h->arena);
    h->has_any_run |= result.outcome != KT_OUTCOME_COMPILE_FAILED;
    *is_sound = can_testify(&result);
    if (*is_sound || !is_listed || result.outcome == KT_OUTCOME_COMPILE_FAILED)
        return KTUNE_OK;
    h->task->tried++;
    return kt_task_record(h->tuning, h->task, config, &result, h->err);
}

/*
 * Neighbours tend to fail alike, so many configs are drawn from and not walked through. The draws
 * ignore --seed, so that every shard and every later run comes to the same one.
 */
static ktune_status find_stand_in(hearing *h, bool *found, kt_point *point)
{
    const kt_domain *domain = h->task->domain;
    const bool are_few = kt_domain_count(domain).configs <= MAX_STAND_INS;
    kt_choice config[KT_MAX_PARAMS];
    kt_random random = {0};
    bool has_next = kt_domain_first(domain, config);
    for (int i = 0; i < MAX_STAND_INS && has_next && !*found; i++) {
        kt_choices_to_point(point, h->tuning->space, config);
        KT_TRY(hear(h, found, point));
        has_next =
            are_few ? kt_domain_next(domain, config) : kt_domain_draw(domain, config, &random);
    }
    if (*found || are_few || !h->has_any_run)
        return KTUNE_OK;
    return kt_fail(h->err, KTUNE_ERROR_NO_CONFIG,
                   "nothing gives the expected outputs at %s: the default config fails, and so did "
                   "%d draws. `tune run` shows why; give a 'default' that works, or a 'verify'",
                   h->task->label, MAX_STAND_INS);
}

static ktune_status find_witness(hearing *h)
{
    kt_task *task = h->task;
    kt_point point = task->baseline;
    bool found;
    KT_TRY(hear(h, &found, &point));
    if (found)
        return KTUNE_OK;
    KT_TRY(find_stand_in(h, &found, &point));
    if (!found)
        return KTUNE_OK;
    task->witness = point;
    kt_progress_clear(h->tuning->progress);
    fprintf(stderr,
            "tune: warning: %sthe default config fails at %s, so the expected outputs come from "
            "%s, which nothing has checked. A 'verify' would.\n",
            h->tuning->prefix, task->label, kt_config_label(&point, h->tuning->space, &h->arena));
    return KTUNE_OK;
}

ktune_status kt_witness_find(kt_tuning *tuning, kt_task *task, ktune_error *err)
{
    hearing h = {.tuning = tuning, .task = task, .err = err};
    task->witness = task->baseline;
    if (!tuning->backend->lab || tuning->space->reference_kind != KT_REFERENCE_DEFAULT)
        return KTUNE_OK;
    const ktune_status status = find_witness(&h);
    kt_arena_free(&h.arena);
    return status;
}
