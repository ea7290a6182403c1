#include "tuner/engine/playoff.h"

#include <math.h>

enum { ROUNDS_FOR_ALL = 2 };

#define LEAST_NOISE 0.003 /* samples can agree by luck, and events have a coarse tick */

bool kt_clearly_beats(const kt_result *a, const kt_result *b)
{
    return a->time_us < b->time_us * (1 - fmax(LEAST_NOISE, a->spread + b->spread));
}

static bool is_clearly_behind(const kt_playoff *playoff, const kt_finalist *finalist)
{
    kt_result handicapped = finalist->result;
    handicapped.time_us /= 1.01;
    for (const kt_finalist *e = playoff->finalists; e < playoff->finalists + playoff->count; e++)
        if (e->result.outcome == KT_OUTCOME_OK && kt_clearly_beats(&e->result, &handicapped))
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
    KT_TRY(playoff->run(playoff->context, &job, &measurement, err));
    finalist->result = kt_measurement_result(&measurement, arena);
    if (measurement.outcome != KT_OUTCOME_OK)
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
            /* Back and forth, so that no entrant is always the early one. */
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
