/* Finding the range of sizes on which a rule holds. */
#ifndef KT_RUNTIME_TABLE_RULE_RANGE_H
#define KT_RUNTIME_TABLE_RULE_RANGE_H

#include "base/match/match.h"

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
