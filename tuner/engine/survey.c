/* The survey: the energy of some of a search's trials, measured one by one under a steady load. */
#include "tuner/engine/tuning.h"

#include "tuner/search/power.h"

enum { MOST_MEASUREMENTS = 16 }; /* besides those that fail */

/* The trials that passed, the fastest first; but only the first of those that launch alike. */
static ktune_status list_candidates(kt_power_candidates *out, kt_tuning *t)
{
    KT_SCOPED(kt_map) launches = {0};
    const kt_trials *trials = &t->task->trials;
    kt_point point = t->task->default_point;
    size_t *ranking;
    size_t ranked;
    KT_TRY(kt_trials_rank(&ranking, &ranked, trials, t->domain, &t->arena, t->err));
    *out = (kt_power_candidates){t->space, trials, ranking, 0, t->options->objective};
    for (size_t rank = 0; rank < ranked; rank++) {
        uint64_t launch;
        kt_choices_to_point(&point, t->space, kt_trials_config(trials, ranking[rank]));
        KT_TRY(t->backend->calls->hash_launch(t->backend, &launch, &point, t->err));
        if (!kt_map_get(&launches, launch))
            ranking[out->count++] = ranking[rank];
        KT_TRY(kt_map_put(&launches, launch, t, t->err));
    }
    return KTUNE_OK;
}

static ktune_status measure(size_t *passed, kt_tuning *t, size_t trial, kt_job_runner runner)
{
    kt_job job = {
        .point = t->task->default_point, .reference = t->task->reference, .kind = KT_JOB_SUSTAIN};
    kt_measurement measurement;
    kt_choices_to_point(&job.point, t->space, kt_trials_config(&t->task->trials, trial));
    KT_TRY(runner.run(runner.context, &job, &measurement, t->err));
    const kt_result result = kt_measurement_result(&measurement, &t->arena);
    if (result.outcome != KT_OUTCOME_OK)
        return kt_tuning_record(t, &job.point, &result);
    ++*passed;
    return kt_tuning_record_sustained(t, &job.point, result.sustained);
}

ktune_status kt_survey(size_t *measured, kt_tuning *t, kt_job_runner runner)
{
    const kt_trials *trials = &t->task->trials;
    kt_power_candidates candidates;
    KT_TRY(list_candidates(&candidates, t));
    for (size_t i = 0; i < candidates.count && kt_tuning_is_exhaustive(t); i++)
        if (trials->results[candidates.indexes[i]].sustained.energy_uj == 0)
            KT_TRY(measure(measured, t, candidates.indexes[i], runner));
    for (const size_t most = *measured + MOST_MEASUREMENTS; *measured < most;) {
        size_t trial;
        KT_TRY(kt_power_propose(&trial, &candidates, t->err));
        if (trial == trials->count)
            break;
        KT_TRY(measure(measured, t, trial, runner));
    }
    return KTUNE_OK;
}
