/* ktune's expressions follow Python's, so all but a few of T1's forms pass through as they are. */
#include "tuner/t1/translator.h"

#include <string.h>

#include "base/expr/literal.h"

typedef struct rewriter {
    kt_translator *t;
    const kt_node *node;
    const char *at;
    kt_text *out;
    bool is_size;
} rewriter;

const kt_t1_param *kt_t1_find_param(const kt_translator *t, const char *name, size_t length)
{
    for (const kt_t1_param *param = t->params; param < t->params + t->param_count; param++)
        if (strlen(param->name) == length && kt_starts_with(name, param->name))
            return param;
    return NULL;
}

static bool accept(const char **at, const char *token)
{
    const char *start = *at + strspn(*at, " ");
    const size_t length = strlen(token);
    const bool found = kt_starts_with(start, token) &&
                       (!kt_is_name_char(token[0]) || !kt_is_name_char(start[length]));
    *at = found ? start + length : *at;
    return found;
}

static ktune_status rewrite_problem_size(rewriter *r)
{
    size_t axis = 0;
    if (accept(&r->at, "[")) {
        axis = accept(&r->at, "0") ? 0 : accept(&r->at, "1") ? 1 : accept(&r->at, "2") ? 2 : 3;
        axis = accept(&r->at, "]") ? axis : 3;
    }
    if (axis == 3 || !r->t->problem_size[axis])
        return kt_fail_at(r->t->err, r->node->place, "ProblemSize has no such entry, in '%s'",
                          r->node->text);
    kt_text_puts(r->out, r->t->problem_size[axis]);
    return KTUNE_OK;
}

/* False, with nothing read, unless `max(PARAM)` or `min(PARAM)` comes next. */
static bool rewrite_min_or_max(rewriter *r)
{
    const char *at = r->at;
    const bool is_max = accept(&at, "max");
    if ((!is_max && !accept(&at, "min")) || !accept(&at, "("))
        return false;
    at += strspn(at, " ");
    const kt_t1_param *param = kt_t1_find_param(r->t, at, kt_name_length(at));
    at += kt_name_length(at);
    if (!param || !accept(&at, ")"))
        return false;
    const kt_value *extreme = param->values.items;
    for (const kt_value *value = extreme; value < param->values.items + param->values.count;
         value++)
        if (is_max ? kt_as_float(value) > kt_as_float(extreme)
                   : kt_as_float(value) < kt_as_float(extreme))
            extreme = value;
    kt_text_printf(r->out, "(%s)", kt_value_format(extreme, &(kt_value_text){0}));
    r->at = at;
    return true;
}

/* A space reads the value "16" as a number, so what is compared with it must be one too. */
static ktune_status rewrite_string(rewriter *r)
{
    const char *close = strchr(r->at + 1, *r->at);
    const size_t length = close ? (size_t)(close + 1 - r->at) : strlen(r->at);
    const char *inside = close ? kt_arena_copy(r->t->arena, r->at + 1, length - 2) : "";
    KT_TRY(KT_GOT(inside, r->t->err));
    if (kt_value_of_literal(inside).kind == KT_STRING)
        kt_text_add(r->out, r->at, length);
    else
        kt_text_printf(r->out, "(%s)", inside);
    r->at += length;
    return KTUNE_OK;
}

static bool is_arithmetic(const kt_value *value)
{
    return value->kind == KT_STRING && kt_string_is_ambiguous(value->string);
}

/* Kernel Tuner pastes a value such as '2*16' into a size too, and Python then evaluates it. */
static bool rewrite_pasted_param(rewriter *r)
{
    const kt_t1_param *param = kt_t1_find_param(r->t, r->at, kt_name_length(r->at));
    size_t count = 0;
    for (size_t i = 0; param && i < param->values.count; i++) {
        const kt_value *value = &param->values.items[i];
        if (is_arithmetic(value))
            kt_text_printf(r->out, "%s(%s) if %s == '%s' else ", count++ == 0 ? "(" : "",
                           value->string, param->name, value->string);
    }
    if (count == 0)
        return false;
    kt_text_printf(r->out, "%s)", param->name);
    r->at += strlen(param->name);
    return true;
}

static ktune_status rewrite_token(rewriter *r)
{
    if (*r->at == '^')
        return kt_fail_at(r->t->err, r->node->place,
                          "Python's exclusive or is not supported; write != or **, in '%s'",
                          r->node->text);
    if (*r->at == '"' || *r->at == '\'')
        return rewrite_string(r);
    if (*r->at != ' ' && accept(&r->at, "ProblemSize"))
        return rewrite_problem_size(r);
    if (*r->at != ' ' && rewrite_min_or_max(r))
        return KTUNE_OK;
    if (r->is_size && rewrite_pasted_param(r))
        return KTUNE_OK;
    const size_t length = kt_name_length(r->at) > 0 ? kt_name_length(r->at) : 1;
    kt_text_add(r->out, r->at, length);
    r->at += length;
    return KTUNE_OK;
}

static ktune_status rewrite(kt_translator *t, const char **out, const kt_node *node, bool is_size)
{
    KT_SCOPED(kt_text) text = {0};
    if (!node->text)
        return kt_fail_at(t->err, node->place, "expected an expression in a string");
    for (rewriter r = {t, node, node->text, &text, is_size}; *r.at != '\0';)
        KT_TRY(rewrite_token(&r));
    return KT_GOT(*out = kt_text_finish(&text, t->arena), t->err);
}

ktune_status kt_t1_expression(kt_translator *t, const char **out, const kt_node *node)
{
    return rewrite(t, out, node, false);
}

static bool may_be_fraction(const char *text)
{
    for (const char *slash = text; (slash = strchr(slash, '/')); slash += 2)
        if (slash[1] != '/')
            return true;
    return strchr(text, '.') != NULL;
}

ktune_status kt_t1_size(kt_translator *t, const char **out, const kt_node *node)
{
    KT_TRY(rewrite(t, out, node, true));
    return may_be_fraction(*out) ? kt_t1_format(t, out, "(%s) // 1", *out) : KTUNE_OK;
}
