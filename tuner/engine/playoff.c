#include "tuner/engine/playoff.h"

#include <math.h>

enum { ROUNDS_FOR_ALL = 2 };

bool kt_clearly_beats(const kt_result *a, const kt_result *b, double resolution)
{
    return a->time_us < b->time_us * (1 - fmax(resolution, a->spread + b->spread));
}

static bool is_clearly_behind(const kt_playoff *playoff, const kt_finalist *finalist)
{
    kt_result with_margin = finalist->result;
    with_margin.time_us /= 1.01;
    for (const kt_finalist *f = playoff->finalists; f < playoff->finalists + playoff->count; f++)
        if (f->result.outcome == KT_OUTCOME_OK &&
            kt_clearly_beats(&f->result, &with_margin, playoff->resolution))
            return true;
    return false;
}

static ktune_status run_round(const kt_playoff *playoff, kt_finalist *finalist, kt_arena *arena,
                              ktune_error *err)
{
    const kt_job job = {
        .point = finalist->point, .baseline = *playoff->baseline, .kind = KT_JOB_TIME};
    size_t count = (size_t)finalist->result.samples;
    kt_measurement measurement;
    KT_TRY(playoff->runner.run(playoff->runner.context, &job, &measurement, err));
    finalist->result = kt_measurement_result(&measurement, arena);
    if (measurement.result.outcome != KT_OUTCOME_OK)
        return KTUNE_OK;
    for (size_t i = 0; i < measurement.sample_count; i++)
        finalist->samples_us[count++] = measurement.samples_us[i];
    kt_result_summarise(&finalist->result, finalist->samples_us, count);
    return KTUNE_OK;
}

ktune_status kt_playoff_run(const kt_playoff *playoff, kt_arena *arena, ktune_error *err)
{
    for (size_t round = 0; round < KT_PLAYOFF_ROUNDS; round++) {
        for (size_t i = 0; i < playoff->count; i++) {
            /* Back and forth, so that no finalist always runs first. */
            kt_finalist *finalist =
                &playoff->finalists[round % 2 == 0 ? i : playoff->count - 1 - i];
            const bool is_out = finalist->result.outcome != KT_OUTCOME_OK ||
                                (round >= ROUNDS_FOR_ALL && !finalist->runs_to_the_end &&
                                 is_clearly_behind(playoff, finalist));
            if (!is_out)
                KT_TRY(run_round(playoff, finalist, arena, err));
        }
    }
    return KTUNE_OK;
}
