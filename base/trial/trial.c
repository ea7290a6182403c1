#include "base/trial/trial.h"

#include <assert.h>
#include <string.h>

#include "base/util/text.h"

static const char *const origin_names[KT_ORIGIN_COUNT] = {"measured", "imported", "replayed"};

const char *const kt_call_pattern_names[] = {"back-to-back", "after-kernel", "both", NULL};
const char *const kt_objective_names[] = {"time", "energy", "edp", NULL};

static const char *const outcome_names[KT_OUTCOME_COUNT] = {
    [KT_OUTCOME_OK] = "ok",
    [KT_OUTCOME_COMPILE_FAILED] = "compile-failed",
    [KT_OUTCOME_LAUNCH_FAILED] = "launch-failed",
    [KT_OUTCOME_CRASHED] = "crashed",
    [KT_OUTCOME_TIMED_OUT] = "timed-out",
    [KT_OUTCOME_WRONG_RESULT] = "wrong-result",
    [KT_OUTCOME_OUT_OF_BOUNDS] = "out-of-bounds",
    [KT_OUTCOME_CHANGED_INPUT] = "changed-input",
    [KT_OUTCOME_DIRTY_STATE] = "dirty-state",
    [KT_OUTCOME_BAD_ACCESS] = "bad-access",
    [KT_OUTCOME_RACE] = "race",
    [KT_OUTCOME_NO_MEMORY] = "no-memory",
    [KT_OUTCOME_FAILED] = "failed",
};

static const char *const stage_names[KT_STAGE_COUNT] = {"search", "audit", "playoff", "sanitizer"};

static const char *const cause_names[KT_CAUSE_COUNT] = {
    [KT_CAUSE_RUN_LIMIT] = "run-limit",
    [KT_CAUSE_COMPILE_LIMIT] = "compile-limit",
    [KT_CAUSE_WATCHDOG] = "watchdog",
    [KT_CAUSE_MISSING_HEADER] = "missing-header",
};

static size_t find(const char *const *names, size_t count, const char *name, size_t otherwise)
{
    for (size_t i = 0; name && i < count; i++)
        if (names[i] && kt_streq(names[i], name))
            return i;
    return otherwise;
}

const char *kt_stage_name(kt_stage stage)
{
    return stage_names[stage];
}

const char *kt_cause_name(kt_cause cause)
{
    return cause_names[cause];
}

const char *kt_origin_name(kt_origin origin)
{
    return origin_names[origin];
}

const char *kt_outcome_name(kt_outcome outcome)
{
    assert(outcome < KT_OUTCOME_COUNT && outcome_names[outcome]);
    return outcome_names[outcome];
}

const char *kt_mark_name(kt_mark mark)
{
    static const char *const names[] = {"busy",     "throttled",     "sanitized",
                                        "own-data", "own-reference", "event-timed"};
    assert(mark > 0 && mark < KT_MARK_END);
    return names[__builtin_ctz(mark)];
}

unsigned kt_marks_find(const char *names)
{
    unsigned marks = 0;
    for (kt_mark mark = 1; names && mark < KT_MARK_END; mark *= 2)
        marks |= strstr(names, kt_mark_name(mark)) ? mark : 0;
    return marks;
}

bool kt_origin_find(kt_origin *out, const char *name)
{
    *out = (kt_origin)find(origin_names, KT_ORIGIN_COUNT, name, KT_ORIGIN_COUNT);
    return *out != KT_ORIGIN_COUNT;
}

bool kt_call_pattern_find(kt_call_pattern *out, const char *name)
{
    *out =
        (kt_call_pattern)find(kt_call_pattern_names, KT_CALL_PATTERN_COUNT, name, KT_BACK_TO_BACK);
    return !name || kt_streq(name, kt_call_pattern_names[*out]);
}

bool kt_objective_find(kt_objective *out, const char *name)
{
    *out = (kt_objective)find(kt_objective_names, KT_OBJECTIVE_COUNT, name, KT_TIME);
    return !name || kt_streq(name, kt_objective_names[*out]);
}

kt_outcome kt_outcome_find(const char *name)
{
    return (kt_outcome)find(outcome_names, KT_OUTCOME_COUNT, name, KT_OUTCOME_FAILED);
}

kt_stage kt_stage_find(const char *name)
{
    return (kt_stage)find(stage_names, KT_STAGE_COUNT, name, KT_STAGE_SEARCH);
}

kt_cause kt_cause_find(const char *name)
{
    return (kt_cause)find(cause_names, KT_CAUSE_COUNT, name, KT_CAUSE_NONE);
}
