/* The sizes are halved, by ratio at first, until interval arithmetic decides each part. */
#include "base/expr/expr.h"
#include "runtime/table/interval.h"

/* Enough to find both ends of a range. What is still undecided then is left to lookups. */
enum { MAX_SPLITS = 128 };

/* Launch limits end beyond this size, where so few lookups go that a rough end will do. */
#define HUGE_SIZE ((int64_t)1 << 33)

typedef struct range_finder {
    const kt_expr *rule;
    kt_span box[KT_MAX_AXES];
    int splits_left;
    kt_span run; /* the latest stretch on which the rule always holds */
    kt_rule_range found;
} range_finder;

static bool is_empty(kt_span span)
{
    return span.least > span.most;
}

static int bit_length(int64_t size)
{
    return size == 0 ? 0 : 64 - __builtin_clzll((unsigned long long)size);
}

/* The parts come in order. */
static void record(range_finder *s, int64_t least, int64_t most, kt_verdict verdict)
{
    kt_rule_range *found = &s->found;
    if (verdict == KT_NEVER)
        return;
    found->allowed = (kt_span){is_empty(found->allowed) ? least : found->allowed.least, most, 1};
    if (verdict == KT_UNDECIDED)
        return;
    const bool continues = !is_empty(s->run) && s->run.most == least - 1;
    s->run = (kt_span){continues ? s->run.least : least, most, 1};
    if (s->run.most - s->run.least > found->proven.most - found->proven.least)
        found->proven = s->run;
}

static void explore(range_finder *s, int64_t least, int64_t most)
{
    s->box[s->found.slot] = (kt_span){least, most, 1};
    const kt_verdict verdict = kt_decide_rule(s->rule, s->box);
    const int octaves = bit_length(most) - bit_length(least);
    if (verdict != KT_UNDECIDED || s->splits_left == 0 || (octaves == 0 && least >= HUGE_SIZE)) {
        record(s, least, most, verdict);
        return;
    }
    const int64_t middle = octaves > 0 ? (int64_t)1 << (bit_length(least) + octaves / 2)
                                       : least + (most - least + 1) / 2;
    s->splits_left--;
    explore(s, least, middle - 1);
    explore(s, middle, most);
}

kt_rule_range kt_rule_range_find(const kt_expr *rule)
{
    range_finder s = {.rule = rule, .run = KT_NO_SIZE, .found = {0, KT_NO_SIZE, KT_NO_SIZE}};
    bool used[KT_MAX_AXES] = {0};
    size_t used_count = 0;
    kt_expr_mark_slots(rule, used);
    for (size_t slot = 0; slot < KT_MAX_AXES; slot++) {
        s.box[slot] = KT_EVERY_SIZE;
        s.found.slot = used[slot] ? slot : s.found.slot;
        used_count += used[slot];
    }
    /* A rule that ties sizes together is seldom decided by one of them. */
    s.splits_left = used_count == 1 ? MAX_SPLITS : 0;
    explore(&s, 0, INT64_MAX);
    return s.found;
}
