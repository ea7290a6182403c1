#include "runtime/table/guard.h"

#include "base/util/hash.h"
#include "runtime/table/interval.h"

static void narrow(kt_span *span, kt_span limit)
{
    span->least = span->least > limit.least ? span->least : limit.least;
    span->most = span->most < limit.most ? span->most : limit.most;
}

int64_t kt_gcd(int64_t a, int64_t b)
{
    return b == 0 || a == b ? a : kt_gcd(b, a % b);
}

static uint64_t hash_value(uint64_t hash, const kt_value *value)
{
    hash += value->kind;
    if (value->kind == KT_STRING)
        return kt_hash_string(hash, value->string);
    return value->kind == KT_FLOAT ? kt_hash_bytes(hash, &value->real, sizeof value->real)
                                   : kt_hash_number(hash, (uint64_t)value->integer);
}

static uint64_t hash_rule(uint64_t hash, const kt_expr *rule)
{
    hash = kt_hash_number(hash, rule->op + (rule->slot << 8));
    for (size_t i = 0; i < kt_op_arity(rule->op); i++)
        hash = hash_rule(hash, rule->operands[i]);
    return rule->op == KT_OP_LITERAL ? hash_value(hash, &rule->literal) : hash;
}

/* Drafting: a guard takes in one bound rule after another. Its spans are by slot. */

typedef struct draft {
    kt_guard_maker *maker;
    kt_arena *arena;
    ktune_error *err;
    kt_span allowed[KT_MAX_AXES];
    kt_span proven[KT_MAX_AXES];
    const kt_expr *filter;
    const kt_expr *rule;
    bool is_never_legal;
} draft;

static bool is_int_within(const kt_expr *expr, int64_t least, int64_t most)
{
    return expr->op == KT_OP_LITERAL && expr->literal.kind == KT_INT &&
           least <= expr->literal.integer && expr->literal.integer <= most;
}

/* The `x % c` of a rule that says that it is 0, or NULL. */
static const kt_expr *zero_remainder(const kt_expr *rule)
{
    const kt_expr *zero = NULL;
    if (rule->op == KT_OP_NOT ||
        (rule->op == KT_OP_EQUAL && is_int_within(rule->operands[1], 0, 0)))
        zero = rule->operands[0];
    return zero && zero->op == KT_OP_MODULO && is_int_within(zero->operands[1], 1, INT32_MAX)
               ? zero
               : NULL;
}

/* Take `n % c == 0` or `n * k % c == 0` as a step. False if the remainder is of anything else. */
static bool take_step(draft *d, const kt_expr *remainder)
{
    const kt_expr *size = remainder->operands[0];
    int64_t step = remainder->operands[1]->literal.integer;
    if (size->op == KT_OP_MULTIPLY) {
        const size_t side = size->operands[0]->op == KT_OP_LITERAL ? 0 : 1;
        if (!is_int_within(size->operands[side], 1, INT64_MAX))
            return false;
        step /= kt_gcd(step, size->operands[side]->literal.integer);
        size = size->operands[1 - side];
    }
    if (size->op != KT_OP_SLOT || d->allowed[size->slot].step > INT32_MAX)
        return false;
    d->allowed[size->slot].step *= step / kt_gcd(step, d->allowed[size->slot].step);
    return true;
}

/* Many configs bind a rule to the same thing, so its range is cached. */
static ktune_status take_range(draft *d, const kt_expr *rule)
{
    const uint64_t key = hash_rule(0, rule);
    kt_rule_range *range = kt_map_get(&d->maker->ranges, key);
    if (!range) {
        KT_TRY(KT_NEW(range, 1, d->maker->scratch, d->err));
        *range = kt_rule_range_find(rule);
        KT_TRY(kt_map_put(&d->maker->ranges, key, range, d->err));
    }
    kt_span *allowed = &d->allowed[range->slot];
    narrow(allowed, range->allowed);
    d->is_never_legal = allowed->least > allowed->most;
    if (range->proven.least <= allowed->least && allowed->most <= range->proven.most)
        return KTUNE_OK;
    narrow(&d->proven[range->slot], range->proven);
    /* Launch limits are left open only at huge sizes, and would make equal filters differ. */
    const bool is_mostly_proven =
        range->proven.least <= allowed->least && range->proven.most >= INT32_MAX;
    const kt_expr **all = is_mostly_proven ? &d->rule : &d->filter;
    *all = *all ? kt_expr_binary(d->arena, KT_OP_AND, *all, rule) : rule;
    return KT_GOT(*all, d->err);
}

static ktune_status take_rule(draft *d, const kt_expr *rule)
{
    KT_TRY(KT_GOT(rule, d->err));
    if (d->is_never_legal)
        return KTUNE_OK;
    if (rule->op == KT_OP_AND) {
        KT_TRY(take_rule(d, rule->operands[0]));
        return take_rule(d, rule->operands[1]);
    }
    if (rule->op == KT_OP_OR && rule->operands[1]->op == KT_OP_LITERAL &&
        !kt_is_true(&rule->operands[1]->literal))
        return take_rule(d, rule->operands[0]);

    const kt_expr *remainder = zero_remainder(rule);
    if (remainder && take_step(d, remainder)) {
        /* All that is left of the rule is that its product must not overflow. */
        const kt_expr *zero = kt_expr_literal(d->arena, kt_int(0));
        return take_rule(d,
                         kt_expr_binary(d->arena, KT_OP_LESS_EQUAL, zero, remainder->operands[0]));
    }
    return take_range(d, rule);
}

static ktune_status number_filter(kt_guard *guard, kt_guard_maker *maker, ktune_error *err)
{
    if (!guard->filter)
        return KTUNE_OK;
    const uint64_t key = hash_rule(0, guard->filter);
    const kt_guard *first = kt_map_get(&maker->filters, key);
    if (first) {
        guard->filter_number = first->filter_number;
        return KTUNE_OK;
    }
    if (maker->filters.count + 1 == (size_t)64 * KT_MAX_FILTER_WORDS)
        return KTUNE_OK;
    guard->filter_number = maker->filters.count + 1;
    return kt_map_put(&maker->filters, key, guard, err);
}

/* Leaves `*out` zeroed if the config is legal at no size. */
static ktune_status draft_guard(kt_guard *out, kt_guard_maker *maker, ktune_error *err)
{
    draft d = {.maker = maker, .arena = &maker->table->arena, .err = err};
    for (size_t slot = 0; slot < KT_MAX_AXES; slot++)
        d.allowed[slot] = d.proven[slot] = KT_EVERY_SIZE;
    for (size_t i = 0; i < maker->use_count; i++)
        if (maker->uses[i].reads_axis)
            KT_TRY(take_rule(&d, kt_expr_bind(d.arena, maker->uses[i].rule, maker->point.slots,
                                              maker->is_open)));
    if (d.is_never_legal)
        return KTUNE_OK;

    const kt_matcher *matcher = &maker->table->matcher;
    kt_span *spans;
    KT_TRY(KT_NEW(spans, 2 * matcher->axis_count, d.arena, err));
    for (size_t axis = 0; axis < matcher->axis_count; axis++) {
        spans[axis] = d.allowed[matcher->axes[axis].slot];
        spans[matcher->axis_count + axis] = d.proven[matcher->axes[axis].slot];
    }
    *out = (kt_guard){spans, spans + matcher->axis_count, d.filter, d.rule, 0};
    return number_filter(out, maker, err);
}

/* The maker. */

static kt_rule_use analyse_rule(kt_guard_maker *maker, const kt_expr *rule)
{
    kt_rule_use use = {.rule = rule};
    bool used[KT_SLOT_COUNT] = {0};
    kt_expr_mark_slots(rule, used);
    for (size_t slot = 0; slot < KT_SLOT_COUNT; slot++) {
        use.reads_axis |= used[slot] && maker->is_open[slot];
        if (used[slot] && slot >= KT_PARAM_SLOTS)
            use.param_count = slot - KT_PARAM_SLOTS + 1;
    }
    if (use.reads_axis)
        kt_expr_mark_slots(rule, maker->shapes_guard);
    return use;
}

ktune_status kt_guard_maker_start(kt_guard_maker *maker, ktune_table *table, kt_arena *scratch,
                                  ktune_error *err)
{
    const kt_space *space = table->space;
    *maker = (kt_guard_maker){.table = table, .scratch = scratch, .point = table->point};
    for (size_t axis = 0; axis < table->matcher.axis_count; axis++)
        maker->is_open[table->matcher.axes[axis].slot] = true;
    KT_TRY(KT_NEW(maker->uses, space->rule_count, scratch, err));
    for (size_t i = 0; i < space->rule_count; i++)
        if (space->rules[i].kind != KT_RULE_REDUNDANCY)
            maker->uses[maker->use_count++] = analyse_rule(maker, space->rules[i].condition.tree);
    return KTUNE_OK;
}

void kt_guard_maker_free(kt_guard_maker *maker)
{
    kt_map_free(&maker->made);
    kt_map_free(&maker->ranges);
    kt_map_free(&maker->filters);
}

bool kt_rule_use_holds(const kt_guard_maker *maker, const kt_rule_use *use)
{
    kt_value value;
    return kt_eval(use->rule, maker->point.slots, &value) == KT_FAULT_NONE && kt_is_true(&value);
}

ktune_status kt_guard_make(const kt_guard **out, kt_guard_maker *maker, ktune_error *err)
{
    *out = NULL;
    for (size_t i = 0; i < maker->use_count; i++)
        if (!maker->uses[i].reads_axis && !kt_rule_use_holds(maker, &maker->uses[i]))
            return KTUNE_OK;

    uint64_t key = 0;
    for (size_t i = 0; i < maker->table->space->param_count; i++)
        if (maker->shapes_guard[KT_PARAM_SLOTS + i])
            key = hash_value(key, &maker->point.slots[KT_PARAM_SLOTS + i]);
    kt_guard *guard = kt_map_get(&maker->made, key);
    if (!guard) {
        KT_TRY(KT_NEW(guard, 1, &maker->table->arena, err));
        KT_TRY(draft_guard(guard, maker, err));
        KT_TRY(kt_map_put(&maker->made, key, guard, err));
    }
    *out = guard->allowed ? guard : NULL;
    return KTUNE_OK;
}

/* Comparing guards. */

static bool is_same_rule(const kt_expr *a, const kt_expr *b)
{
    if (a == b || !a || !b)
        return a == b;
    if (a->op != b->op || a->slot != b->slot || a->literal.kind != b->literal.kind ||
        !kt_value_equal(&a->literal, &b->literal))
        return false;
    for (size_t i = 0; i < kt_op_arity(a->op); i++)
        if (!is_same_rule(a->operands[i], b->operands[i]))
            return false;
    return true;
}

static bool spans_cover(const kt_span *a, const kt_span *b, size_t axis_count,
                        const int64_t *largest)
{
    for (size_t axis = 0; axis < axis_count; axis++) {
        const int64_t most = largest && largest[axis] < b[axis].most ? largest[axis] : b[axis].most;
        if (a[axis].least > b[axis].least || a[axis].most < most ||
            b[axis].step % a[axis].step != 0)
            return false;
    }
    return true;
}

bool kt_guard_covers(const kt_guard *a, const kt_guard *b, size_t axis_count,
                     const int64_t *largest)
{
    return spans_cover(a->allowed, b->allowed, axis_count, largest) &&
           (spans_cover(a->proven, b->allowed, axis_count, largest) ||
            (is_same_rule(a->filter, b->filter) && is_same_rule(a->rule, b->rule)));
}

bool kt_guard_is_live(const kt_guard *guard, size_t axis_count, const int64_t *largest)
{
    for (size_t axis = 0; axis < axis_count && largest; axis++)
        if (guard->allowed[axis].least > largest[axis])
            return false;
    return true;
}
