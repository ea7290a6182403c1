/* Adding the caller's functions to a space's baselines. */
#include "tuner/api/tuner.h"

static ktune_status check_baseline(const ktune_tuner *tuner, const char *name, ktune_error *err)
{
    const kt_space *space = tuner->space;
    if (tuner->flags.replay)
        return kt_fail_at(err, KT_NOWHERE, "a replay runs no kernel, so it takes no baseline");
    if (tuner->options.gpu.device == KT_ALL_DEVICES)
        return kt_fail_at(err, KT_NOWHERE,
                          "a baseline runs on one thread, so it needs one 'device'");
    if (tuner->problems.count == 0 && tuner->problems.range_count > 0)
        return kt_fail_at(err, KT_NOWHERE, "a range has no playoff for a baseline; list a size");
    if (space->baseline_count == KT_MAX_BASELINES)
        return kt_fail_at(err, KT_NOWHERE, "there may be at most %d baselines", KT_MAX_BASELINES);
    KT_TRY(kt_check_baseline_name(name, KT_NOWHERE, err));
    for (size_t i = 0; i < space->baseline_count; i++)
        if (kt_streq(space->baselines[i].name, name))
            return kt_fail_at(err, KT_NOWHERE, "there is a baseline named '%s' already", name);
    return KTUNE_OK;
}

ktune_status ktune_tuner_add_baseline(ktune_tuner *tuner, const char *name, ktune_baseline baseline,
                                      void *context, ktune_error *err)
{
    KT_TRY(kt_tuner_check_unused(tuner, err));
    if (!name || !baseline)
        return kt_fail_at(err, KT_NOWHERE, "the baseline or its name is NULL");
    KT_TRY(ktune_tuner_load(tuner, err));
    KT_TRY(check_baseline(tuner, name, err));
    kt_space *space = tuner->space;
    kt_function *function = &tuner->baselines[space->baseline_count];
    *function = (kt_function){baseline, context};
    KT_TRY(KT_GOT(name = kt_arena_strdup(&tuner->arena, name), err));
    space->baselines[space->baseline_count++] = (kt_baseline){name, space->launch, function};
    return KTUNE_OK;
}
