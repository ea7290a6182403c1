#include "tuner/engine/playoff.h"

#include <math.h>

enum { ROUNDS_FOR_ALL = 2 };

#define LEAST_NOISE 0.003 /* samples can agree by luck, and events have a coarse tick */

bool kt_clearly_beats(const kt_result *a, const kt_result *b)
{
    return a->time_us < b->time_us * (1 - fmax(LEAST_NOISE, a->spread + b->spread));
}

static bool is_clearly_behind(const kt_playoff *playoff, const kt_entrant *entrant)
{
    kt_result handicapped = entrant->result;
    handicapped.time_us /= 1.01;
    for (const kt_entrant *e = playoff->entrants; e < playoff->entrants + playoff->count; e++)
        if (e->result.outcome == KT_OUTCOME_OK && kt_clearly_beats(&e->result, &handicapped))
            return true;
    return false;
}

static ktune_status run_heat(const kt_playoff *playoff, kt_entrant *entrant, kt_arena *arena,
                             ktune_error *err)
{
    const kt_job job = {
        .point = entrant->point, .baseline = *playoff->baseline, .effort = KT_EFFORT_PRECISE};
    size_t count = (size_t)entrant->result.samples;
    kt_reading reading;
    KT_TRY(playoff->run(playoff->context, &job, &reading, err));
    entrant->result = kt_reading_result(&reading, arena);
    if (reading.outcome != KT_OUTCOME_OK)
        return KTUNE_OK;
    for (size_t i = 0; i < reading.sample_count; i++)
        entrant->samples_us[count++] = reading.samples_us[i];
    kt_result_summarise(&entrant->result, entrant->samples_us, count);
    return KTUNE_OK;
}

ktune_status kt_playoff_hold(const kt_playoff *playoff, kt_arena *arena, ktune_error *err)
{
    for (size_t round = 0; round < KT_PLAYOFF_ROUNDS; round++) {
        for (size_t i = 0; i < playoff->count; i++) {
            /* Back and forth, so that no entrant is always the early one. */
            kt_entrant *entrant = &playoff->entrants[round % 2 == 0 ? i : playoff->count - 1 - i];
            const bool is_out = entrant->result.outcome != KT_OUTCOME_OK ||
                                (round >= ROUNDS_FOR_ALL && !entrant->runs_to_the_end &&
                                 is_clearly_behind(playoff, entrant));
            if (!is_out)
                KT_TRY(run_heat(playoff, entrant, arena, err));
        }
    }
    return KTUNE_OK;
}
