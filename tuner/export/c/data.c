/* C++17 has no designated initializers, so fields keep the order of base/match/match.h. */
#include "tuner/export/c/data.h"

#include <inttypes.h>

#include "base/util/hash.h"
#include "tuner/export/c/syntax.h"

#define ITEM "\n    "
#define INT(integer) kt_c_constant(kt_int(integer)).text
#define FLOAT(real) kt_c_constant(kt_float(real)).text

typedef struct writer {
    kt_c_data *data;
    size_t axis_count;
    const size_t *configs;
} writer;

/* Define an array of `items`, which are freed, and give its name; "NULL" if there are none. */
static const char *define(const writer *w, const char *type, kt_text *items)
{
    kt_c_data *data = w->data;
    const uint64_t key = kt_hash_string(kt_hash_string(0, type), kt_text_string(items));
    const char *name = items->size > 0 ? kt_map_get(&data->names, key) : "NULL";
    if (!name) {
        char *fresh = kt_arena_printf(data->arena, "%s_data_%zu", data->prefix, data->names.count);
        items->failed |= !fresh || kt_map_put(&data->names, key, fresh, NULL) != KTUNE_OK;
        name = fresh ? fresh : "NULL";
        kt_text_printf(&data->definitions, "static const %s %s[] = {%s\n};\n", type, name,
                       items->data);
    }
    data->definitions.failed |= items->failed;
    kt_text_free(items);
    return name;
}

/* Rules. */

static bool may_be_fractional(const kt_expr *expr)
{
    bool may = expr->op == KT_OP_DIVIDE || expr->op == KT_OP_POWER ||
               (expr->op == KT_OP_LITERAL && expr->literal.real != kt_floor(expr->literal.real));
    for (size_t i = 0; i < kt_op_arity(expr->op); i++)
        may = may || may_be_fractional(expr->operands[i]);
    return may;
}

static const char *define_rule(const writer *w, const kt_expr *rule)
{
    if (!rule)
        return "NULL";
    w->data->needs_libm |= rule->op == KT_OP_SIZEOF ||
                           (rule->op == KT_OP_POWER && may_be_fractional(rule->operands[1]));
    kt_text item = {0};
    kt_text_printf(&item, ITEM "{(kt_op)%d, %zu, {", rule->op, rule->slot);
    for (size_t i = 0; i < KT_COUNT(rule->operands); i++)
        kt_text_printf(&item, "%s%s", i > 0 ? ", " : "", define_rule(w, rule->operands[i]));
    kt_text_printf(&item, "}, {(kt_kind)%d, %s, %s, ", rule->literal.kind,
                   INT(rule->literal.integer), FLOAT(rule->literal.real));
    kt_c_add_string(&item, rule->literal.string);
    kt_text_puts(&item, "}},");
    return define(w, "kt_expr", &item);
}

static const char *define_spans(const writer *w, const kt_span *spans)
{
    kt_text items = {0};
    for (size_t i = 0; i < w->axis_count; i++)
        kt_text_printf(&items, ITEM "{%s, %s, %s},", INT(spans[i].least), INT(spans[i].most),
                       INT(spans[i].step));
    return define(w, "kt_span", &items);
}

static const char *define_guard(const writer *w, const kt_guard *guard)
{
    kt_text item = {0};
    kt_text_printf(&item, ITEM "{%s, ", define_spans(w, guard->allowed));
    kt_text_printf(&item, "%s, ", define_spans(w, guard->proven));
    kt_text_printf(&item, "%s, ", define_rule(w, guard->filter));
    kt_text_printf(&item, "%s, %zu},", define_rule(w, guard->rule), guard->filter_number);
    return define(w, "kt_guard", &item);
}

/* Groups. */

static const char *define_rows(const writer *w, const kt_match_row *rows, size_t count)
{
    kt_text items = {0};
    for (size_t i = 0; i < count; i++)
        kt_text_printf(&items, ITEM "{%s, %zu, %" PRIu32 "},", define_guard(w, rows[i].guard),
                       w->configs[rows[i].config], rows[i].rank);
    return define(w, "kt_match_row", &items);
}

/* The group's sizes, or else `points`. */
static const char *define_sizes(const writer *w, const kt_group *group, const double *points)
{
    kt_text items = {0};
    for (size_t i = 0; i < group->row_count * w->axis_count; i++)
        kt_text_printf(&items, "%s%s,", i % w->axis_count == 0 ? ITEM : " ",
                       points ? FLOAT(points[i]) : INT(group->sizes[i]));
    return define(w, points ? "double" : "int64_t", &items);
}

static const char *define_segments(const writer *w, const kt_group *line)
{
    kt_text items = {0};
    for (size_t i = 0; i < line->segment_count; i++) {
        const kt_segment *segment = &line->segments[i];
        kt_text_printf(&items, ITEM "{%s, %#" PRIx64 ", %#" PRIx64 ", %#" PRIx64 "},",
                       INT(segment->start), segment->allowed, segment->proven, segment->below);
    }
    return define(w, "kt_segment", &items);
}

static const char *define_strides(const writer *w, const kt_group *line)
{
    kt_text items = {0};
    for (size_t i = 0; i < line->stride_count; i++)
        kt_text_printf(&items, ITEM "{%" PRId64 ", %#" PRIx64 "},", line->strides[i].step,
                       line->strides[i].rows);
    return define(w, "kt_stride", &items);
}

static const char *define_extents(const writer *w, const kt_group *tree)
{
    kt_text items = {0};
    for (size_t i = 0; i < tree->node_count * w->axis_count; i++) {
        const kt_extent *e = &tree->extents[i];
        kt_text_printf(&items, ITEM "{%s, %s, {%s, %s, %s}},", FLOAT(e->low), FLOAT(e->high),
                       INT(e->allowed.least), INT(e->allowed.most), INT(e->allowed.step));
    }
    return define(w, "kt_extent", &items);
}

static const char *define_filter_sets(const writer *w, const kt_group *tree)
{
    kt_text items = {0};
    for (size_t i = 0; i < tree->node_count * tree->filter_words; i++)
        kt_text_printf(&items, "%s%#" PRIx64 ",", i % tree->filter_words == 0 ? ITEM : " ",
                       tree->filter_sets[i]);
    return define(w, "uint64_t", &items);
}

/* Each call defines at most one array, so that their order does not depend on our compiler. */
static void add_group(kt_text *out, const writer *w, const kt_group *group)
{
    kt_text_printf(out, ITEM "{(kt_match)%d, %s, %#" PRIx64 ", {%s, %s}, %zu, %s", group->match,
                   FLOAT(group->near_enough), group->later_sizes, FLOAT(group->offset.larger),
                   FLOAT(group->offset.smaller), group->row_count,
                   define_rows(w, group->rows, group->row_count));
    kt_text_printf(out, ", %s", define_sizes(w, group, NULL));
    kt_text_printf(out, ", %s", define_sizes(w, group, group->lows));
    kt_text_printf(out, ", %s", define_sizes(w, group, group->highs));
    kt_text_printf(out, "," ITEM " %s, %zu", define_segments(w, group), group->segment_count);
    kt_text_printf(out, ", %s, %zu", define_strides(w, group), group->stride_count);
    kt_text_printf(out, ", %s, %zu", define_extents(w, group), group->node_count);
    kt_text_printf(out, ", %s, %zu},", define_filter_sets(w, group), group->filter_words);
}

void kt_c_add_matcher(kt_text *out, kt_c_data *data, const kt_matcher *matcher,
                      const size_t *configs)
{
    const writer w = {data, matcher->axis_count, configs};
    kt_text items = {0};
    for (size_t i = 0; i < matcher->axis_count; i++)
        kt_text_printf(&items, ITEM "{%zu, (kt_reach)%d},", matcher->axes[i].slot,
                       matcher->axes[i].reach);
    kt_text_printf(out, "{%s, %zu, ", define(&w, "kt_axis", &items), matcher->axis_count);
    for (size_t i = 0; i < matcher->group_count; i++)
        add_group(&items, &w, &matcher->groups[i]);
    kt_text_printf(out, "%s, %zu, ", define(&w, "kt_group", &items), matcher->group_count);
    kt_text_printf(out, "%s, %zu}", define_rows(&w, matcher->defaults, matcher->default_count),
                   matcher->default_count);
}
