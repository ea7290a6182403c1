/* Interval arithmetic: what can be proved of a rule over whole ranges of sizes at once. */
#ifndef KT_RUNTIME_TABLE_INTERVAL_H
#define KT_RUNTIME_TABLE_INTERVAL_H

#include "base/match/match.h"

typedef enum kt_verdict { KT_UNDECIDED, KT_ALWAYS, KT_NEVER } kt_verdict;

/*
 * Whether `rule` holds as each slot ranges from `least` to `most` of its span; steps do not count.
 * A rule that faults does not hold. Where each range is one size, the verdict is never undecided.
 */
kt_verdict kt_decide_rule(const kt_expr *rule, const kt_span slots[KT_MAX_AXES]);

/* An integer that `expr` never exceeds over such ranges. False if none can be proved. */
bool kt_upper_bound(int64_t *out, const kt_expr *expr, const kt_span slots[KT_MAX_AXES]);

#endif
