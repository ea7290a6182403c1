/* What can be proved of a rule over whole ranges of sizes at once. */
#ifndef KT_RUNTIME_TABLE_INTERVAL_H
#define KT_RUNTIME_TABLE_INTERVAL_H

#include "base/expr/interval.h"
#include "base/match/match.h"

/*
 * Whether `rule` holds as each slot ranges from `least` to `most` of its span; steps do not count.
 * A rule that faults does not hold. Where each range is one size, the verdict is never undecided.
 */
kt_verdict kt_decide_rule(const kt_expr *rule, const kt_span slots[KT_MAX_AXES]);

/* An integer that `expr` never exceeds over such ranges. False if none can be proved. */
bool kt_upper_bound(int64_t *out, const kt_expr *expr, const kt_span slots[KT_MAX_AXES]);

#define KT_EVERY_SIZE ((kt_span){0, INT64_MAX, 1})
#define KT_NO_SIZE ((kt_span){1, 0, 1})

/* What is true along one slot, whatever the others are. Both spans have a step of 1. */
typedef struct kt_rule_range {
    size_t slot;
    kt_span allowed; /* the rule fails outside this, */
    kt_span proven;  /* and holds inside this */
} kt_rule_range;

/* `rule` reads no slot but sizes. If it reads none, each span has every size or no size. */
kt_rule_range kt_rule_range_find(const kt_expr *rule);

#endif
