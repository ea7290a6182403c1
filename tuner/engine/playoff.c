#include "tuner/engine/playoff.h"

#include <math.h>

enum { ROUNDS_FOR_ALL = 2 };

/* A sustained round is long and steady, and going there and back once cancels a linear drift. */
enum { SUSTAINED_ROUNDS = 2 };

bool kt_clearly_beats_at(kt_objective objective, const kt_result *a, const kt_result *b,
                         double resolution)
{
    return kt_result_cost(a, objective) <
           kt_result_cost(b, objective) * (1 - fmax(resolution, a->spread + b->spread));
}

bool kt_clearly_beats(const kt_result *a, const kt_result *b, double resolution)
{
    return kt_clearly_beats_at(KT_TIME, a, b, resolution);
}

static bool is_clearly_behind(const kt_playoff *playoff, const kt_finalist *finalist)
{
    kt_result with_margin = finalist->result;
    with_margin.time_us /= 1.01;
    for (const kt_finalist *f = playoff->finalists; f < playoff->finalists + playoff->count; f++)
        if (f->baseline == 0 && f->result.outcome == KT_OUTCOME_OK &&
            kt_clearly_beats(&f->result, &with_margin, playoff->resolution))
            return true;
    return false;
}

/* The mean of both rounds, since their median would be the one at which the GPU was cooler. */
static void add_first_round(kt_result *result, const kt_result *first, kt_objective objective)
{
    const double costs[] = {kt_result_cost(first, objective), kt_result_cost(result, objective)};
    kt_sustained *mean = &result->sustained;
    const bool has_energy = mean->energy_uj > 0 && first->sustained.energy_uj > 0;
    mean->energy_uj = has_energy ? (mean->energy_uj + first->sustained.energy_uj) / 2 : 0;
    result->time_us = mean->time_us = (mean->time_us + first->sustained.time_us) / 2;
    /* As kt_result_summarise() has it for two samples. */
    result->spread = fabs(costs[0] - costs[1]) / 2 / (costs[0] + costs[1]);
    result->samples = SUSTAINED_ROUNDS;
}

static ktune_status run_round(const kt_playoff *playoff, kt_finalist *finalist, kt_arena *arena,
                              ktune_error *err)
{
    const kt_job job = {.point = finalist->point,
                        .reference = *playoff->reference,
                        .kind = playoff->is_sustained ? KT_JOB_SUSTAIN : KT_JOB_TIME,
                        .baseline = finalist->baseline};
    const kt_result earlier = finalist->result;
    size_t count = (size_t)earlier.samples;
    kt_measurement measurement;
    KT_TRY(playoff->runner.run(playoff->runner.context, &job, &measurement, err));
    finalist->result = kt_measurement_result(&measurement, arena);
    finalist->is_event_timed |= measurement.is_event_timed;
    if (measurement.result.outcome != KT_OUTCOME_OK)
        return KTUNE_OK;
    if (playoff->is_sustained) {
        if (count > 0)
            add_first_round(&finalist->result, &earlier, playoff->objective);
        return KTUNE_OK;
    }
    for (size_t i = 0; i < measurement.sample_count; i++)
        finalist->samples_us[count++] = measurement.samples_us[i];
    kt_result_summarise(&finalist->result, finalist->samples_us, count);
    return KTUNE_OK;
}

ktune_status kt_playoff_run(const kt_playoff *playoff, kt_arena *arena, ktune_error *err)
{
    const size_t rounds = playoff->is_sustained ? SUSTAINED_ROUNDS : KT_PLAYOFF_ROUNDS;
    for (size_t round = 0; round < rounds; round++) {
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
