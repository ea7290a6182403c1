#include "tuner/report/failures.h"

#include <math.h>
#include <stdlib.h>

static bool have_same_first_line(const char *a, const char *b)
{
    if (!a || !b)
        return a == b;
    const size_t length = strcspn(a, "\n");
    return length == strcspn(b, "\n") && memcmp(a, b, length) == 0;
}

static void offer_example(kt_failure_group *failure, const kt_trials *trials, size_t trial)
{
    for (size_t i = 0; i < failure->example_count; i++)
        if (have_same_first_line(trials->results[failure->examples[i]].detail,
                                 trials->results[trial].detail))
            return;
    if (failure->example_count < KT_MAX_EXAMPLES)
        failure->examples[failure->example_count++] = trial;
}

static bool is_common(const kt_failure_group *failure, const kt_trials *trials, size_t param)
{
    const kt_choice value = kt_trials_config(trials, failure->examples[0])[param];
    bool has_others = false;
    for (size_t i = 0; i < trials->count; i++) {
        if (kt_trials_config(trials, i)[param] == value)
            continue;
        if (trials->results[i].outcome == failure->outcome)
            return false;
        has_others = true;
    }
    return has_others;
}

static int compare_failures(const void *left, const void *right)
{
    const kt_failure_group *a = left;
    const kt_failure_group *b = right;
    return a->count != b->count ? (a->count < b->count ? 1 : -1)
                                : (int)a->outcome - (int)b->outcome;
}

kt_failures kt_failures_group(const kt_trials *trials)
{
    kt_failures failures = {0};
    /* This is the example that matters most, and the one whose detail may have a remedy. */
    const size_t rejected = kt_trials_fastest_rejected(trials, HUGE_VAL);
    for (kt_outcome outcome = KT_OUTCOME_OK + 1; outcome < KT_OUTCOME_COUNT; outcome++) {
        kt_failure_group failure = {.outcome = outcome};
        if (rejected < trials->count && trials->results[rejected].outcome == outcome)
            offer_example(&failure, trials, rejected);
        for (size_t i = 0; i < trials->count; i++) {
            if (trials->results[i].outcome != outcome)
                continue;
            failure.count++;
            offer_example(&failure, trials, i);
        }
        for (size_t param = 0; param < trials->width && failure.count > 1; param++)
            failure.is_common[param] = is_common(&failure, trials, param);
        if (failure.count > 0)
            failures.items[failures.count++] = failure;
    }
    qsort(failures.items, failures.count, sizeof *failures.items, compare_failures);
    return failures;
}

const char *kt_failure_log(const char *detail)
{
    const char *rest = detail ? strchr(detail, '\n') : NULL;
    return rest && memmem(rest, strlen(rest), detail, (size_t)(rest - detail)) ? rest + 1 : detail;
}

const char *kt_outcome_meaning(kt_outcome outcome)
{
    static const char *const meanings[KT_OUTCOME_COUNT] = {
        [KT_OUTCOME_COMPILE_FAILED] = "did not compile",
        [KT_OUTCOME_LAUNCH_FAILED] = "could not be launched",
        [KT_OUTCOME_CRASHED] = "crashed",
        [KT_OUTCOME_TIMED_OUT] = "ran past the time limit",
        [KT_OUTCOME_WRONG_RESULT] = "gave a wrong result",
        [KT_OUTCOME_OUT_OF_BOUNDS] = "wrote outside a buffer",
        [KT_OUTCOME_CHANGED_INPUT] = "changed an input",
        [KT_OUTCOME_DIRTY_STATE] = "did not leave a state buffer zero",
        [KT_OUTCOME_BAD_ACCESS] = "made a bad memory access, says compute-sanitizer",
        [KT_OUTCOME_RACE] = "had a race, says compute-sanitizer",
        [KT_OUTCOME_NO_MEMORY] = "found too little memory, and will be tried again",
        [KT_OUTCOME_FAILED] = "failed, for a reason that was not recorded",
    };
    return meanings[outcome] ? meanings[outcome] : "failed";
}
