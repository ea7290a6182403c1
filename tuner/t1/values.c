/*
 * Python's ways to write a list: displays, range(), list(), comprehensions, and `+` between them.
 * The text is split at its outermost separators; what is left between them is an ordinary
 * expression.
 */
#include "tuner/t1/translator.h"

#include <string.h>

#include "base/expr/literal.h"
#include "base/util/map.h"
#include "tuner/recording/recording.h"

enum { MAX_LOOPS = 8, MAX_STEPS = 4 * KT_MAX_VALUES, MAX_TEXT_READ = 32 << 20 };

typedef struct span {
    const char *start;
    const char *end;
} span;

typedef struct evaluator {
    kt_translator *t;
    const kt_node *node;
    span variables[MAX_LOOPS];
    kt_value slots[MAX_LOOPS];
    size_t loop_count;
    int nesting;
    size_t steps;
    size_t text_read;
    kt_arena *scratch;
} evaluator;

static span trim(span s)
{
    while (s.start < s.end && kt_is_space(*s.start))
        s.start++;
    while (s.start < s.end && kt_is_space(s.end[-1]))
        s.end--;
    return s;
}

static size_t length_of(span s)
{
    return (size_t)(s.end - s.start);
}

/* The first `token` outside brackets and quotes, or the span's end. A keyword must stand alone. */
static const char *find(span s, const char *token)
{
    const bool is_keyword = kt_is_name_char(token[0]);
    int depth = 0;
    char quote = 0;
    for (const char *at = s.start; at < s.end; at++) {
        if (quote || *at == '"' || *at == '\'') {
            quote = (char)(!quote ? *at : *at == quote ? 0 : quote);
            continue;
        }
        const bool stands_alone =
            (at == s.start || !kt_is_name_char(at[-1])) && kt_name_length(at) == strlen(token);
        if (depth == 0 && kt_starts_with(at, token) && (!is_keyword || stands_alone))
            return at;
        depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
    }
    return s.end;
}

/* Take from `rest` what stands before the first `token`, and the token. */
static span split(span *rest, const char *token)
{
    const span first = {rest->start, find(*rest, token)};
    rest->start = first.end < rest->end ? first.end + strlen(token) : rest->end;
    return trim(first);
}

/* Whether `s` is `function(...)`, or some brackets if that is empty; then it becomes the inside. */
static bool unwrap(span *s, const char *function, const char brackets[2])
{
    if (length_of(*s) < strlen(function) || !kt_starts_with(s->start, function))
        return false;
    const span rest = trim((span){s->start + strlen(function), s->end});
    if (length_of(rest) < 2 || *rest.start != brackets[0] ||
        find((span){rest.start + 1, rest.end}, brackets + 1) != rest.end - 1)
        return false;
    *s = trim((span){rest.start + 1, rest.end - 1});
    return true;
}

static kt_place place_of(const evaluator *e, span s)
{
    kt_place place = e->node->place;
    place.column += (int)(s.start - e->node->text);
    return place;
}

static ktune_status count_step(evaluator *e, span s)
{
    e->text_read += length_of(s);
    if (++e->steps > MAX_STEPS || e->text_read > MAX_TEXT_READ)
        return kt_fail_at(e->t->err, e->node->place, "the list is too long: it may have %d values",
                          KT_MAX_VALUES);
    return KTUNE_OK;
}

static ktune_status find_variable(void *context, const char *name, kt_place place,
                                  const kt_expr **out)
{
    evaluator *e = context;
    for (size_t i = e->loop_count; i-- > 0;)
        if (length_of(e->variables[i]) == strlen(name) &&
            kt_starts_with(e->variables[i].start, name))
            return KT_GOT(*out = kt_expr_literal(e->scratch, e->slots[i]), e->t->err);
    return kt_fail_at(e->t->err, place, "unknown name '%s' (a string needs quotes)", name);
}

static ktune_status evaluate_value(evaluator *e, kt_value *out, span s)
{
    kt_translator *t = e->t;
    kt_node piece = kt_node_at(KT_NODE_TEXT, NULL, place_of(e, s));
    kt_formula formula;
    const char *text;
    kt_arena_free(e->scratch);
    KT_TRY(count_step(e, s));
    KT_TRY(KT_GOT(piece.text = kt_arena_copy(e->scratch, s.start, length_of(s)), t->err));
    KT_TRY(kt_t1_expression(t, &text, &piece));
    KT_TRY(kt_formula_parse(&formula, text, piece.place, &(kt_names){find_variable, e}, e->scratch,
                            t->err));
    KT_TRY(kt_formula_value(out, &formula, e->slots, t->err));
    return out->kind == KT_STRING
               ? KT_GOT(out->string = kt_arena_strdup(t->arena, out->string), t->err)
               : KTUNE_OK;
}

static ktune_status append(evaluator *e, kt_values *out, kt_value value)
{
    KT_TRY(KT_GROW(out->items, out->count, e->t->arena, e->t->err));
    out->items[out->count++] = value;
    return KTUNE_OK;
}

static ktune_status evaluate_items(evaluator *e, kt_values *out, span rest)
{
    while (length_of(trim(rest)) > 0) {
        kt_value value;
        KT_TRY(evaluate_value(e, &value, split(&rest, ",")));
        KT_TRY(append(e, out, value));
    }
    return KTUNE_OK;
}

static ktune_status evaluate_range(evaluator *e, kt_values *out, span arguments)
{
    kt_values given = {0};
    int64_t numbers[3] = {0, 0, 1}; /* start, stop, step */
    KT_TRY(evaluate_items(e, &given, arguments));
    bool is_valid = given.count >= 1 && given.count <= 3;
    for (size_t i = 0; is_valid && i < given.count; i++)
        is_valid = kt_value_to_int(&numbers[i + (given.count == 1)], &given.items[i]);
    if (!is_valid || numbers[2] == 0)
        return kt_fail_at(e->t->err, place_of(e, arguments),
                          "range() takes one to three integers, and its step cannot be 0");
    for (int64_t i = numbers[0]; numbers[2] > 0 ? i < numbers[1] : i > numbers[1];) {
        KT_TRY(count_step(e, (span){arguments.start, arguments.start}));
        KT_TRY(append(e, out, kt_int(i)));
        if (__builtin_add_overflow(i, numbers[2], &i))
            break;
    }
    return KTUNE_OK;
}

static ktune_status evaluate_list(evaluator *e, kt_values *out, span s);

/* `clauses` is what follows a `for`: `NAME in LIST`, any `if`s, and perhaps another `for`. */
static ktune_status evaluate_loop(evaluator *e, kt_values *out, span item, span clauses)
{
    span loop = split(&clauses, "for");
    const span name = split(&loop, "in");
    kt_values list = {0};
    if (length_of(name) == 0 || kt_name_length(name.start) != length_of(name) ||
        e->loop_count == MAX_LOOPS)
        return kt_fail_at(e->t->err, place_of(e, name),
                          "expected 'for NAME in LIST', at most %d deep", MAX_LOOPS);
    KT_TRY(evaluate_list(e, &list, split(&loop, "if")));
    const size_t slot = e->loop_count++;
    e->variables[slot] = name;
    for (size_t i = 0; i < list.count; i++) {
        kt_value value = kt_bool(true);
        e->slots[slot] = list.items[i];
        for (span filters = loop; kt_is_true(&value) && length_of(filters) > 0;)
            KT_TRY(evaluate_value(e, &value, split(&filters, "if")));
        if (kt_is_true(&value))
            KT_TRY(length_of(clauses) > 0 ? evaluate_loop(e, out, item, clauses)
                                          : evaluate_items(e, out, item));
    }
    e->loop_count--;
    return KTUNE_OK;
}

static bool has(span s, const char *token)
{
    return find(s, token) < s.end;
}

static ktune_status evaluate_contents(evaluator *e, kt_values *out, span s)
{
    if (!has(s, "for"))
        return evaluate_items(e, out, s);
    const span item = split(&s, "for");
    return evaluate_loop(e, out, item, s);
}

static ktune_status evaluate_term(evaluator *e, kt_values *out, span s)
{
    if (unwrap(&s, "range", "()"))
        return evaluate_range(e, out, s);
    if (unwrap(&s, "", "[]"))
        return evaluate_contents(e, out, s);
    if (unwrap(&s, "list", "()") || unwrap(&s, "", "()"))
        return has(s, "for") || has(s, ",") ? evaluate_contents(e, out, s)
                                            : evaluate_list(e, out, s);
    return kt_fail_at(e->t->err, place_of(e, s),
                      "expected a list, range() or a comprehension, not '%.*s'", (int)length_of(s),
                      s.start);
}

static ktune_status evaluate_list(evaluator *e, kt_values *out, span s)
{
    KT_TRY(count_step(e, s));
    if (++e->nesting > KT_MAX_NODE_DEPTH)
        return kt_fail_at(e->t->err, place_of(e, s), "lists nest over %d deep", KT_MAX_NODE_DEPTH);
    while (has(s, "+"))
        KT_TRY(evaluate_term(e, out, split(&s, "+")));
    KT_TRY(evaluate_term(e, out, trim(s)));
    e->nesting--;
    return KTUNE_OK;
}

/* Joined lists often overlap, and a config that is listed twice is still one config. */
static ktune_status drop_repeats(kt_values *values, ktune_error *err)
{
    const size_t count = values->count;
    KT_SCOPED(kt_map) seen = {0};
    values->count = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t key = kt_hash_value(0, &values->items[i]);
        if (!kt_map_get(&seen, key))
            values->items[values->count++] = values->items[i];
        KT_TRY(kt_map_put(&seen, key, values, err));
    }
    return KTUNE_OK;
}

ktune_status kt_t1_values(kt_translator *t, kt_values *out, const kt_node *node)
{
    KT_SCOPED(kt_arena) scratch = {0};
    evaluator e = {.t = t, .node = node, .scratch = &scratch};
    *out = (kt_values){0};
    if (node->text)
        KT_TRY(evaluate_list(&e, out, (span){node->text, strchr(node->text, '\0')}));
    for (size_t i = 0; i < node->count; i++) {
        if (!node->items[i].text)
            return kt_fail_at(t->err, node->items[i].place, "a value must be a number or a string");
        KT_TRY(append(&e, out, kt_value_of_literal(node->items[i].text)));
    }
    if (out->count == 0)
        return kt_fail_at(t->err, node->place, "the list of values is empty");
    return drop_repeats(out, t->err);
}
