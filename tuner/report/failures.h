/* A problem's failed trials, by their outcome. */
#ifndef KT_TUNER_REPORT_FAILURES_H
#define KT_TUNER_REPORT_FAILURES_H

#include "tuner/search/trials.h"

enum { KT_MAX_EXAMPLES = 3 };

typedef struct kt_failure_group {
    kt_outcome outcome;
    size_t count;
    size_t examples[KT_MAX_EXAMPLES]; /* trials whose details differ in their first line */
    size_t example_count;
    bool is_common[KT_MAX_PARAMS]; /* all of them, and not all trials, share this param's value */
} kt_failure_group;

typedef struct kt_failures {
    kt_failure_group items[KT_OUTCOME_COUNT]; /* the most frequent first */
    size_t count;
} kt_failures;

kt_failures kt_failures_group(const kt_trials *trials);

/* A trial's detail, without a first line that only quotes the log below it. Accepts NULL. */
const char *kt_failure_log(const char *detail);

/* What an outcome means, as the end of "These configs ...". */
const char *kt_outcome_meaning(kt_outcome outcome);

#endif
