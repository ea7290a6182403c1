#include "base/trial/trial.h"

#include <string.h>

#include "base/util/text.h"

static const char *const origin_names[KT_ORIGIN_COUNT] = {"measured", "imported", "replayed"};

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

const char *kt_origin_name(kt_origin origin)
{
    return origin_names[origin];
}

const char *kt_outcome_name(kt_outcome outcome)
{
    return outcome_names[outcome];
}

const char *kt_mark_name(kt_mark mark)
{
    return mark == KT_MARK_BUSY ? "busy" : mark == KT_MARK_THROTTLED ? "throttled" : "sanitized";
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
    for (*out = 0; *out < KT_ORIGIN_COUNT; ++*out)
        if (kt_streq(origin_names[*out], name))
            return true;
    return false;
}

kt_outcome kt_outcome_find(const char *name)
{
    for (kt_outcome outcome = 0; outcome < KT_OUTCOME_COUNT; outcome++)
        if (kt_streq(outcome_names[outcome], name))
            return outcome;
    return KT_OUTCOME_FAILED;
}
