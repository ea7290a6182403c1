/*
 * In a space with no reference, one config gives the expected outputs. That is the default, but the
 * default may crash or hang as any other config may, so it is run alone first.
 */
#include "tuner/engine/tuning.h"

#include "base/util/clock.h"

enum { MAX_SUBSTITUTES = 32 };

typedef struct finder {
    kt_tuning *t;
    bool has_any_compiled;
    bool is_found;
    double began;
} finder;

static bool has_budget_left(const finder *f)
{
    const kt_session_options *options = f->t->options;
    return (options->budget_trials == 0 || f->t->task->trials.count < options->budget_trials) &&
           (options->budget_s == 0 || kt_now() - f->began < kt_longest_search_s(options));
}

static ktune_status try_config(finder *f, const kt_point *point)
{
    kt_tuning *t = f->t;
    const kt_result *known = kt_tuning_find(t, point);
    kt_measurement measurement = {0};
    if (!known) {
        const kt_job job = {.point = *point, .reference = *point, .kind = KT_JOB_SELF_CHECK};
        KT_TRY(KT_OPTIONAL(t->backend, prefetch, point, t->err));
        KT_TRY(t->backend->calls->run(t->backend, &job, &measurement, t->err));
    }
    const kt_result result = known ? *known : kt_measurement_result(&measurement, &t->arena);
    f->has_any_compiled |= result.outcome != KT_OUTCOME_COMPILE_FAILED;
    /* A failed audit was at another size. A shortage of memory is the search's to report. */
    f->is_found = result.outcome == KT_OUTCOME_OK || result.outcome == KT_OUTCOME_NO_MEMORY ||
                  result.failure.stage == KT_STAGE_AUDIT;
    /* So is a config that does not compile, since the search stores the compiler's whole log. */
    if (known || f->is_found || result.outcome == KT_OUTCOME_COMPILE_FAILED)
        return KTUNE_OK;
    return kt_tuning_record(t, point, &result);
}

/*
 * Neighbours tend to fail alike, so a large domain is sampled. The samples ignore the seed, so that
 * every shard and every later run finds the same config.
 */
static ktune_status find_substitute(finder *f, kt_point *point)
{
    const kt_tuning *t = f->t;
    const bool are_few = kt_domain_count(t->domain).configs <= MAX_SUBSTITUTES;
    kt_choice config[KT_MAX_PARAMS];
    kt_random random = {0};
    bool has_next = kt_domain_first(t->domain, config);
    for (int i = 0; i < MAX_SUBSTITUTES && has_next && !f->is_found; i++) {
        kt_choices_to_point(point, t->space, config);
        if (!kt_tuning_find(t, point) && !has_budget_left(f))
            return kt_fail(
                t->err, KTUNE_ERROR_NO_CONFIG,
                "nothing gives the expected outputs at %s: the default config fails, and "
                "the budget ended before another passed. Give a larger --budget, a "
                "'default' that works, or a 'verify'",
                t->task->label);
        KT_TRY(try_config(f, point));
        has_next = are_few ? kt_domain_next(t->domain, config)
                           : kt_domain_draw(t->domain, config, &random);
    }
    if (f->is_found || are_few || !f->has_any_compiled)
        return KTUNE_OK;
    return kt_fail(t->err, KTUNE_ERROR_NO_CONFIG,
                   "nothing gives the expected outputs at %s: the default config fails, and so did "
                   "%d draws. `tune run` shows why; give a 'default' that works, or a 'verify'",
                   t->task->label, MAX_SUBSTITUTES);
}

ktune_status kt_find_reference_config(kt_point *out, bool *is_substitute, kt_tuning *t)
{
    finder f = {.t = t, .began = kt_now()};
    *is_substitute = false;
    kt_point substitute = *out = t->task->default_point;
    if (!t->backend->verifies || t->space->reference_kind != KT_REFERENCE_DEFAULT)
        return KTUNE_OK;
    KT_TRY(try_config(&f, out));
    if (f.is_found)
        return KTUNE_OK;
    KT_TRY(find_substitute(&f, &substitute));
    if (!f.is_found)
        return KTUNE_OK;
    *out = substitute;
    *is_substitute = true;
    if (kt_task_may_warn(t->task))
        kt_run_warn(t->run,
                    "the default config fails at %s, so the expected outputs come from %s, which "
                    "nothing has checked. A 'verify' would.",
                    t->task->label, kt_config_label(out, t->space, &t->arena));
    return KTUNE_OK;
}
