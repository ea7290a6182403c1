#include "tests/support/support.h"

static ktune_status evaluate(kt_value *out, const char *text)
{
    kt_formula formula;
    KT_TRY(kt_formula_parse(&formula, text, (kt_place){"f", 3, 10}, NULL, &test_arena, &test_err));
    return kt_formula_value(out, &formula, NULL, &test_err);
}

static void expressions_follow_python(void **state)
{
    static const struct {
        const char *text;
        const char *value;
    } cases[] = {
        {"1 + 2 * 3", "7"},
        {"7 / 2", "3.5"},
        {"4 / 2", "2.0"},
        {"7 // 2", "3"},
        {"-7 // 2", "-4"},
        {"-7 % 3", "2"},
        {"7 % -3", "-2"},
        {"7.5 % 2", "1.5"},
        {"-7.5 % 2", "0.5"},
        {"7.5 // 2", "3.0"},
        {"1 // 0.1", "9.0"},
        {"2 ** 3 ** 2", "512"},
        {"-2 ** 2", "-4"},
        {"2 ** -1", "0.5"},
        {"2 ^ 10 * 3", "3072"},
        {"16 ** 0.5", "4.0"},
        {"1 << 2 + 1", "8"},
        {"12 & 10 | 1", "9"},
        {"-8 >> 1", "-4"},
        {"1 < 2 <= 2", "true"},
        {"3 > 2 > 2", "false"},
        {"not 1 == 2", "true"},
        {"!1 == 2", "false"},
        {"1 && 0 || 5", "5"},
        {"0 and 1 / 0", "0"},
        {"4 in [1, 2, 4]", "true"},
        {"4 not in (1, 2,)", "true"},
        {"'a' in [\"a\"]", "true"},
        {"'a' == 1", "false"},
        {"1 if 0 else 2 if 0 else 3", "3"},
        {"True == 1", "true"},
        {"min(3, 1, 2) + max(1, 2.5)", "3.5"},
        {"abs(-3)", "3"},
        {"ceil_div(7, 2)", "4"},
        {"ceil_div(-7, 2)", "-3"},
        {"ceil_div(2^63 - 1 if 0 else 8, 2)", "4"},
        {"round_up(2^33 + 1, 16)", "8589934608"},
        {"sizeof('f64') + sizeof('unsigned int')", "12"},
        {"1_048_576", "1048576"},
        {"1Mi", "1048576"},
        {"1.5Ki", "1536"},
        {"1e6", "1000000"},
        {"1e-3", "0.001"},
        {"0xFe+1", "255"},
        {".5", "0.5"},
        {"1e30", "1.0e+30"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        kt_value value = {0};
        kt_value_text room;
        assert_ok(evaluate(&value, cases[i].text));
        if (!kt_streq(kt_value_format(&value, &room), cases[i].value))
            fail_msg("%s is %s, not %s", cases[i].text, kt_value_format(&value, &room),
                     cases[i].value);
    }
}

static void errors_give_the_place_and_the_cause(void **state)
{
    static const struct {
        const char *text;
        const char *message;
    } cases[] = {
        {"1 +", "f:3:13: expected a value"},
        {"(1", "expected ')'"},
        {"1 2", "f:3:12: expected an operator"},
        {"1 = 1", "write '=='"},
        {"1 ? 2 : 3", "a if c else b"},
        {"ceildiv(1, 2)", "did you mean 'ceil_div'"},
        {"'open", "never closed"},
        {"4K", "the units are Ki"},
        {"2 ** 63", "overflows"},
        {"1 << 63", "overflows"},
        {"2^62 + 2^62", "overflows"},
        {"99999999999999999999", "overflows"},
        {"1.0e308 * 10", "overflows"},
        {"1 // 0", "divides by zero"},
        {"1 % 0.0", "divides by zero"},
        {"'a' + 1", "uses a string as a number"},
        {"1.5 << 1", "not an integer"},
        {"sizeof(3)", "not a type"},
        {"1 << -1", "negative"},
        {"min(1)", "a second number"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++)
        assert_fails(evaluate(&(kt_value){0}, cases[i].text), KTUNE_ERROR_INVALID,
                     cases[i].message);
}

static const char *repeat(const char *part, int count, const char *end)
{
    kt_text text = {0};
    while (count-- > 0)
        kt_text_puts(&text, part);
    kt_text_puts(&text, end);
    return kt_text_finish(&text, &test_arena);
}

static void huge_expressions_are_refused(void **state)
{
    kt_value value;
    (void)state;
    assert_fails(evaluate(&value, repeat("(", 5000, "1")), KTUNE_ERROR_INVALID, "nests over 64");
    assert_fails(evaluate(&value, repeat("-", 5000, "1")), KTUNE_ERROR_INVALID, "nests over 64");
    assert_fails(evaluate(&value, repeat("1 if 0 else ", 500, "1")), KTUNE_ERROR_INVALID, "nests");
    assert_fails(evaluate(&value, repeat("1+", 5000, "1")), KTUNE_ERROR_INVALID, "over 4096 parts");
    assert_fails(evaluate(&value, repeat("1+", 50000, "1")), KTUNE_ERROR_INVALID,
                 "characters long");
}

static void a_fraction_where_a_whole_number_belongs_suggests_ceil_div(void **state)
{
    kt_formula formula;
    int64_t whole = 0;
    (void)state;
    assert_ok(kt_formula_parse(&formula, "8 / 2", KT_NOWHERE, NULL, &test_arena, &test_err));
    assert_ok(kt_formula_int(&whole, &formula, NULL, 0, &test_err));
    assert_int_equal(whole, 4);
    assert_ok(kt_formula_parse(&formula, "7 / 2", KT_NOWHERE, NULL, &test_arena, &test_err));
    assert_fails(kt_formula_int(&whole, &formula, NULL, 0, &test_err), KTUNE_ERROR_INVALID,
                 "is 3.5, but an integer is needed; use ceil_div");
}

static uint64_t next_random(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return *seed >> 33;
}

static const kt_expr *random_tree(uint64_t *seed, int depth)
{
    const kt_op op = (kt_op)(next_random(seed) % (depth > 0 ? KT_OP_BIT_OR + 1 : 2));
    if (op == KT_OP_SLOT)
        return kt_expr_slot(&test_arena, next_random(seed) % 4);
    if (op == KT_OP_LITERAL)
        return kt_expr_literal(&test_arena, kt_int((int64_t)(next_random(seed) % 9) - 2));
    const kt_expr *a = random_tree(seed, depth - 1);
    const kt_expr *b = random_tree(seed, depth - 1);
    if (op == KT_OP_IF)
        return kt_expr_if(&test_arena, a, b, random_tree(seed, depth - 1));
    return kt_op_arity(op) == 1 ? kt_expr_unary(&test_arena, op, a)
                                : kt_expr_binary(&test_arena, op, a, b);
}

static void binding_never_changes_a_value_or_a_fault(void **state)
{
    const bool is_free[] = {true, false, true, false};
    const kt_value at_binding[] = {kt_string("unset"), kt_int(3), kt_string("unset"),
                                   kt_float(0.5)};
    const kt_value all[] = {kt_int(7), kt_int(3), kt_int(0), kt_float(0.5)};
    const kt_value only_free[] = {kt_int(7), kt_string("gone"), kt_int(0), kt_string("gone")};
    uint64_t seed = 1;
    (void)state;
    for (int round = 0; round < 5000; round++) {
        const kt_expr *tree = random_tree(&seed, 3);
        kt_value direct;
        kt_value bound;
        const kt_fault fault = kt_eval(tree, all, &direct);
        assert_int_equal(
            kt_eval(kt_expr_bind(&test_arena, tree, at_binding, is_free), only_free, &bound),
            fault);
        assert_true(fault != KT_FAULT_NONE || kt_value_equal(&direct, &bound));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(expressions_follow_python),
        cmocka_unit_test(errors_give_the_place_and_the_cause),
        cmocka_unit_test(huge_expressions_are_refused),
        cmocka_unit_test(a_fraction_where_a_whole_number_belongs_suggests_ceil_div),
        cmocka_unit_test(binding_never_changes_a_value_or_a_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
