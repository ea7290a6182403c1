/* Precedence climbing over Python's expression syntax, with C's && || ! and with ^ for a power. */
#include "base/expr/expr.h"

#include <string.h>

#include "base/util/suggest.h"
#include "base/util/text.h"

typedef struct parser {
    const char *text;
    const char *at;
    kt_place place;
    int nesting;
    const kt_names *names;
    kt_arena *arena;
    ktune_error *err;
} parser;

typedef enum level {
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_NOT,
    LEVEL_COMPARE,
    LEVEL_BIT_OR,
    LEVEL_BIT_AND,
    LEVEL_SHIFT,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_SIGN,
    LEVEL_POWER,
} level;

typedef struct infix {
    const char *spelling;
    level level;
    kt_op op;
    bool is_reversed; /* a > b is stored as b < a */
} infix;

/* Where one spelling starts another, the longer comes first. */
static const infix infixes[] = {
    {"or", LEVEL_OR, KT_OP_OR, false},
    {"||", LEVEL_OR, KT_OP_OR, false},
    {"and", LEVEL_AND, KT_OP_AND, false},
    {"&&", LEVEL_AND, KT_OP_AND, false},
    {"<<", LEVEL_SHIFT, KT_OP_SHIFT_LEFT, false},
    {">>", LEVEL_SHIFT, KT_OP_SHIFT_RIGHT, false},
    {"==", LEVEL_COMPARE, KT_OP_EQUAL, false},
    {"!=", LEVEL_COMPARE, KT_OP_UNEQUAL, false},
    {"<=", LEVEL_COMPARE, KT_OP_LESS_EQUAL, false},
    {">=", LEVEL_COMPARE, KT_OP_LESS_EQUAL, true},
    {"<", LEVEL_COMPARE, KT_OP_LESS, false},
    {">", LEVEL_COMPARE, KT_OP_LESS, true},
    {"|", LEVEL_BIT_OR, KT_OP_BIT_OR, false},
    {"&", LEVEL_BIT_AND, KT_OP_BIT_AND, false},
    {"+", LEVEL_SUM, KT_OP_ADD, false},
    {"-", LEVEL_SUM, KT_OP_SUBTRACT, false},
    {"**", LEVEL_POWER, KT_OP_POWER, false},
    {"^", LEVEL_POWER, KT_OP_POWER, false},
    {"*", LEVEL_PRODUCT, KT_OP_MULTIPLY, false},
    {"//", LEVEL_PRODUCT, KT_OP_FLOOR_DIVIDE, false},
    {"/", LEVEL_PRODUCT, KT_OP_DIVIDE, false},
    {"%", LEVEL_PRODUCT, KT_OP_MODULO, false},
};

static ktune_status parse_conditional(parser *p, const kt_expr **out);
static ktune_status parse_level(parser *p, level loosest, const kt_expr **out);

static kt_place here(const parser *p)
{
    kt_place place = p->place;
    place.column += (int)(p->at - p->text);
    return place;
}

static bool is_next(parser *p, const char *token)
{
    while (kt_is_space(*p->at))
        p->at++;
    const bool is_keyword = kt_is_name_char(token[0]);
    return kt_starts_with(p->at, token) && (!is_keyword || kt_name_length(p->at) == strlen(token));
}

static bool accept(parser *p, const char *token)
{
    const bool found = is_next(p, token);
    p->at += found ? strlen(token) : 0;
    return found;
}

static ktune_status fail_expected(parser *p, const char *wanted)
{
    if (is_next(p, "?"))
        return kt_fail_at(p->err, here(p), "write 'a if c else b' instead of 'c ? a : b'");
    if (*p->at == '=')
        return kt_fail_at(p->err, here(p), "write '==' to compare, in '%s'", p->text);
    if (*p->at == '{')
        return kt_fail_at(p->err, here(p), "a name needs no braces in an expression: '%s'",
                          p->text);
    if (*p->at & 0x80)
        return kt_fail_at(p->err, here(p),
                          "'%s' starts with a character that is not ASCII; retype it", p->at);
    if (*p->at == '\0')
        return kt_fail_at(p->err, here(p), "expected %s after '%s'", wanted, p->text);
    return kt_fail_at(p->err, here(p), "expected %s before '%s'", wanted, p->at);
}

static ktune_status expect(parser *p, const char *token, const char *description)
{
    return accept(p, token) ? KTUNE_OK : fail_expected(p, description);
}

static ktune_status make_literal(parser *p, kt_value value, const kt_expr **out)
{
    return KT_GOT(*out = kt_expr_literal(p->arena, value), p->err);
}

static ktune_status make_unary(parser *p, kt_op op, const kt_expr **operand)
{
    return KT_GOT(*operand = kt_expr_unary(p->arena, op, *operand), p->err);
}

/* Replace `*left` by `*left op right`, or by `right` alone if there is no left yet. */
static ktune_status join(parser *p, kt_op op, const kt_expr **left, const kt_expr *right)
{
    *left = *left ? kt_expr_binary(p->arena, op, *left, right) : right;
    return KT_GOT(*left, p->err);
}

static ktune_status find_name(parser *p, const char *name, kt_place place, const kt_expr **out)
{
    KT_TRY(KT_GOT(name, p->err));
    if (!p->names)
        return kt_fail_at(p->err, place, "unknown name '%s'", name);
    return p->names->find(p->names->context, name, place, out);
}

/* Names may have dots, as `gpu.sms` has. */
static const char *take_name(parser *p)
{
    const char *start = p->at;
    while (kt_is_name_char(*p->at) || *p->at == '.')
        p->at++;
    return kt_arena_copy(p->arena, start, (size_t)(p->at - start));
}

static ktune_status parse_string(parser *p, const kt_expr **out)
{
    const char *end = strchr(p->at + 1, *p->at);
    if (!end)
        return kt_fail_at(p->err, here(p), "the quote is never closed in '%s'", p->text);
    const char *string = kt_arena_copy(p->arena, p->at + 1, (size_t)(end - p->at - 1));
    KT_TRY(KT_GOT(string, p->err));
    p->at = end + 1;
    return make_literal(p, kt_string(string), out);
}

static ktune_status parse_len(parser *p, const kt_expr **out)
{
    if (is_next(p, ")") || kt_name_length(p->at) == 0)
        return fail_expected(p, "a buffer's name");
    const kt_place place = here(p);
    const char *name = take_name(p);
    KT_TRY(KT_GOT(name, p->err));
    return find_name(p, kt_arena_printf(p->arena, "len(%s)", name), place, out);
}

static ktune_status parse_arguments(parser *p, const char *name, kt_place place,
                                    const kt_expr **out)
{
    static const struct function {
        const char *name;
        kt_op op;
    } functions[] = {{"min", KT_OP_MIN},
                     {"max", KT_OP_MAX},
                     {"abs", KT_OP_ABS},
                     {"ceil_div", KT_OP_CEIL_DIVIDE},
                     {"round_up", KT_OP_CEIL_DIVIDE},
                     {"sizeof", KT_OP_SIZEOF},
                     {"len", KT_OP_SLOT}};
    const struct function *f = functions;
    while (!kt_streq(f->name, name))
        if (++f == functions + KT_COUNT(functions))
            return kt_fail_unknown(p->err, place, KT_NEAREST(name, functions, KT_COUNT(functions)),
                                   "unknown function '%s'", name);
    if (f->op == KT_OP_SLOT)
        return parse_len(p, out);
    KT_TRY(parse_conditional(p, out));
    if (kt_op_arity(f->op) == 1)
        return make_unary(p, f->op, out);
    const bool divides = f->op == KT_OP_CEIL_DIVIDE;
    const kt_expr *next;
    KT_TRY(expect(p, ",", divides ? "',' and a divisor" : "',' and a second number"));
    do {
        KT_TRY(parse_conditional(p, &next));
        KT_TRY(join(p, f->op, out, next));
    } while (!divides && accept(p, ","));
    return kt_streq(name, "round_up") ? join(p, KT_OP_MULTIPLY, out, next) : KTUNE_OK;
}

static ktune_status parse_named(parser *p, const kt_expr **out)
{
    const kt_place place = here(p);
    const char *name = take_name(p);
    KT_TRY(KT_GOT(name, p->err));
    bool truth;
    if (kt_bool_parse(&truth, name))
        return make_literal(p, kt_bool(truth), out);
    if (!accept(p, "("))
        return find_name(p, name, place, out);
    KT_TRY(parse_arguments(p, name, place, out));
    return expect(p, ")", "')'");
}

static ktune_status parse_atom(parser *p, const kt_expr **out)
{
    if (accept(p, "(")) {
        KT_TRY(parse_conditional(p, out));
        return expect(p, ")", "')'");
    }
    if (*p->at == '"' || *p->at == '\'')
        return parse_string(p, out);
    if (kt_name_length(p->at) > 0)
        return parse_named(p, out);
    if (!kt_starts_number(p->at))
        return fail_expected(p, "a value");
    kt_value number;
    KT_TRY(kt_number_scan(&number, &p->at, here(p), p->err));
    return make_literal(p, number, out);
}

static ktune_status parse_prefixed(parser *p, level loosest, const kt_expr **out)
{
    if (loosest <= LEVEL_NOT && accept(p, "not")) {
        KT_TRY(parse_level(p, LEVEL_NOT, out));
        return make_unary(p, KT_OP_NOT, out);
    }
    if (accept(p, "!")) {
        KT_TRY(parse_level(p, LEVEL_SIGN, out));
        return make_unary(p, KT_OP_NOT, out);
    }
    const bool is_negative = accept(p, "-");
    if (!is_negative && !accept(p, "+"))
        return parse_atom(p, out);
    KT_TRY(parse_level(p, LEVEL_SIGN, out));
    return join(p, KT_OP_MULTIPLY, out, kt_expr_literal(p->arena, kt_int(is_negative ? -1 : 1)));
}

static const infix *next_infix(parser *p)
{
    for (size_t i = 0; i < KT_COUNT(infixes); i++)
        if (is_next(p, infixes[i].spelling))
            return &infixes[i];
    return NULL;
}

/* `x in [a, b]` becomes `x == a or x == b`. */
static ktune_status parse_membership(parser *p, const kt_expr **value)
{
    const bool is_negated = accept(p, "not");
    KT_TRY(expect(p, "in", "'in'"));
    const bool is_tuple = accept(p, "(");
    const char *closer = is_tuple ? ")" : "]";
    if (!is_tuple)
        KT_TRY(expect(p, "[", "a list in brackets"));
    const kt_expr *any = NULL;
    do {
        const kt_expr *item;
        KT_TRY(parse_conditional(p, &item));
        KT_TRY(join(p, KT_OP_OR, &any, kt_expr_binary(p->arena, KT_OP_EQUAL, *value, item)));
    } while (accept(p, ",") && !is_next(p, closer));
    KT_TRY(expect(p, closer, "the end of the list"));
    *value = any;
    return is_negated ? make_unary(p, KT_OP_NOT, value) : KTUNE_OK;
}

/* `a < b <= c` becomes `a < b and b <= c`. */
static ktune_status parse_comparisons(parser *p, const kt_expr **first)
{
    const kt_expr *left = *first;
    *first = NULL;
    for (const infix *op; (op = next_infix(p)) && op->level == LEVEL_COMPARE;) {
        const kt_expr *right;
        accept(p, op->spelling);
        KT_TRY(parse_level(p, LEVEL_BIT_OR, &right));
        KT_TRY(join(p, KT_OP_AND, first,
                    op->is_reversed ? kt_expr_binary(p->arena, op->op, right, left)
                                    : kt_expr_binary(p->arena, op->op, left, right)));
        left = right;
    }
    return KTUNE_OK;
}

static ktune_status parse_infixes(parser *p, level loosest, const kt_expr **left)
{
    for (;;) {
        const infix *op = next_infix(p);
        if (loosest <= LEVEL_COMPARE && (is_next(p, "in") || is_next(p, "not"))) {
            KT_TRY(parse_membership(p, left));
        } else if (!op || op->level < loosest) {
            return KTUNE_OK;
        } else if (op->level == LEVEL_COMPARE) {
            KT_TRY(parse_comparisons(p, left));
        } else {
            /* A power binds to the right, and its exponent may have a sign. */
            const kt_expr *right;
            accept(p, op->spelling);
            KT_TRY(parse_level(p, op->level == LEVEL_POWER ? LEVEL_SIGN : op->level + 1, &right));
            KT_TRY(join(p, op->op, left, right));
        }
    }
}

static ktune_status parse_level(parser *p, level loosest, const kt_expr **out)
{
    if (++p->nesting > KT_MAX_EXPR_NESTING)
        return kt_fail_at(p->err, here(p), "the expression nests over %d deep",
                          KT_MAX_EXPR_NESTING);
    *out = NULL;
    KT_TRY(parse_prefixed(p, loosest, out));
    KT_TRY(parse_infixes(p, loosest, out));
    p->nesting--;
    return KTUNE_OK;
}

static ktune_status parse_conditional(parser *p, const kt_expr **out)
{
    KT_TRY(parse_level(p, LEVEL_OR, out));
    if (!accept(p, "if"))
        return KTUNE_OK;
    const kt_expr *condition;
    const kt_expr *otherwise;
    p->nesting++;
    KT_TRY(parse_level(p, LEVEL_OR, &condition));
    KT_TRY(expect(p, "else", "'else'"));
    KT_TRY(parse_conditional(p, &otherwise));
    p->nesting--;
    return KT_GOT(*out = kt_expr_if(p->arena, condition, *out, otherwise), p->err);
}

ktune_status kt_formula_parse(kt_formula *out, const char *text, kt_place place,
                              const kt_names *names, kt_arena *arena, ktune_error *err)
{
    enum { MAX_LENGTH = 4 * KT_MAX_EXPR_NODES };
    parser p = {text, text, place, 0, names, arena, err};
    const kt_expr *tree;
    if (strlen(text) > MAX_LENGTH)
        return kt_fail_at(err, place, "the expression is over %d characters long", MAX_LENGTH);
    KT_TRY(parse_conditional(&p, &tree));
    if (*p.at != '\0')
        return fail_expected(&p, "an operator");
    /* This bounds the time and the stack of every later walk. */
    if (kt_expr_size(tree, KT_MAX_EXPR_NODES) > KT_MAX_EXPR_NODES)
        return kt_fail_at(err, place,
                          "the expression has over %d parts, with its names written out",
                          KT_MAX_EXPR_NODES);
    *out = (kt_formula){.tree = tree, .text = text, .place = place};
    return KTUNE_OK;
}

/* Plain decimal numbers fill databases and recordings, so they skip the expression parser. */
static bool read_plain_int(kt_value *out, const char *text)
{
    const int sign = *text == '-' ? -1 : 1;
    const char *first = text + (sign < 0);
    *out = kt_int(0);
    for (text = first; kt_is_digit(*text); text++)
        if (__builtin_mul_overflow(out->integer, 10, &out->integer) ||
            __builtin_add_overflow(out->integer, sign * (*text - '0'), &out->integer))
            return false;
    return text > first && *text == '\0';
}

ktune_status kt_value_parse(kt_value *out, const char *text, kt_place place, ktune_error *err)
{
    bool truth;
    if (read_plain_int(out, text))
        return KTUNE_OK;
    *out = kt_bool_parse(&truth, text) ? kt_bool(truth) : kt_string(text);
    const char *first_digit = text + strspn(text, "+-( ");
    if (!kt_starts_number(first_digit))
        return KTUNE_OK;

    KT_SCOPED(kt_arena) arena = {0};
    kt_formula formula;
    const ktune_status status = kt_formula_parse(&formula, text, place, NULL, &arena, NULL);
    if (status == KTUNE_OK && !strpbrk(text, "\"'"))
        return kt_formula_value(out, &formula, &(kt_value){0} /* it reads no slot */, err);
    if (status == KTUNE_ERROR_NO_MEMORY)
        return kt_no_memory(err);
    if (kt_number_overflows(first_digit))
        return kt_fail_at(err, place, "'%s' overflows", text);
    return KTUNE_OK; /* a string such as 4x4 */
}
