#include "tests/support/support.h"

#include <math.h>

#include "tuner/domain/domain.h"

static const kt_space *make_space(const char *params, const char *constraints)
{
    return test_space(test_format("name: s\nsource: kernel.cu\nproblem: {n: [1000]}\n"
                                  "params: {%s}\nconstraints: [%s]\nmacros: all\n"
                                  "args: {y: {type: f32, count: n, role: out}}\n"
                                  "launch: {kernel: k, grid: 1, block: 32, args: [y]}\n",
                                  params, constraints),
                      "");
}

static ktune_status try_domain(kt_domain **out, const kt_space *space)
{
    const kt_point point = test_point(space, "n=1000", NULL);
    return kt_domain_open(out, space, &point, &test_err);
}

static kt_domain *open_domain(const kt_space *space)
{
    kt_domain *domain;
    assert_ok(try_domain(&domain, space));
    return domain;
}

/* The judge: it shares nothing with the domain but the evaluator. */
static bool is_legal(const kt_space *space, kt_point *point, const kt_choice *config)
{
    kt_choices_to_point(point, space, config);
    for (size_t i = 0; i < space->rule_count; i++) {
        bool holds = false;
        kt_formula_truth(&holds, &space->rules[i].condition, point->slots, true, NULL);
        if (!holds)
            return false;
    }
    return true;
}

static bool next_combination(const kt_space *space, kt_choice *config)
{
    for (size_t i = space->param_count; i-- > 0; config[i] = 0)
        if (++config[i] < space->params[i].values.count)
            return true;
    return false;
}

static void a_domain_agrees_with_trying_every_combination(void **state)
{
    static const char *const params = "a: {from: 0, to: 8}, b: [4, 1, 2], c: {from: 1, to: 9}, "
                                      "one: 7, d: {values: [1, 2, 3], when: 'b > 1'}, "
                                      "e: {from: 0, to: 9}, w: [x, y]";
    static const char *const cases[] = {
        "",
        "'a + c == 9', 'e % 3 == 0'",
        "'a * e > 50', 'b < c'",
        "'a + b + c + d + e < 14 + one'",
        "'a > 5 and c < a - 4', 'w == \"y\" or e == b'",
        "'n % c == 0', 'c % a == 0', 'a > 0'",
        "'a - e == 8', 'b + c + e > 3', 'd + c + e != 5'",
        "'a > 8'",
        "'n < one'",
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const kt_space *space = make_space(params, cases[i]);
        kt_point point = test_point(space, "n=1000", NULL);
        kt_domain *domain = open_domain(space);
        kt_choice expected[KT_MAX_PARAMS] = {0};
        kt_choice found[KT_MAX_PARAMS];
        size_t count = 0;
        bool has_more = kt_domain_first(domain, found);
        do {
            const bool legal = is_legal(space, &point, expected);
            if (kt_domain_contains(domain, expected) != legal)
                fail_msg("%s: wrong about %s", cases[i],
                         kt_config_label(&point, space, &test_arena));
            if (!legal)
                continue;
            if (!has_more || kt_choices_compare(found, expected, space->param_count) != 0)
                fail_msg("%s: config %zu is out of order", cases[i], count);
            has_more = kt_domain_next(domain, found);
            count++;
        } while (next_combination(space, expected));
        assert_false(has_more);
        assert_true(kt_domain_count(domain).is_exact);
        assert_int_equal(kt_domain_count(domain).configs, count);
        kt_domain_close(domain);
    }
}

static void a_fault_is_an_error_unless_the_config_is_excluded(void **state)
{
    static const struct {
        const char *constraints;
        const char *error;
    } cases[] = {
        {"'a % b == 0'", "space.yaml:5:16: 'a % b == 0' divides by zero when a=1 b=0"},
        {"'a > 1', 'a % b == 0'", "divides by zero when a=2 b=0"},
        {"'1 / (n - 1000) > 0'", "divides by zero"},
        {"'a % b == 0', 'b > 0'", NULL},
        {"'a % b == 0', 'b > 0 or c > 2'", NULL},
        {"'a % b == 0', 'c > 2'", NULL},
        {"'a % b == 0', 'n < 0'", NULL},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const kt_space *space = make_space("a: [1, 2], b: [0, 1], c: [1, 2]", cases[i].constraints);
        kt_domain *domain;
        if (cases[i].error)
            assert_fails(try_domain(&domain, space), KTUNE_ERROR_INVALID, cases[i].error);
        else
            assert_ok(try_domain(&domain, space));
        kt_domain_close(domain);
    }
}

static void a_rule_that_excludes_nothing_is_known(void **state)
{
    kt_domain *domain = open_domain(make_space("a: [1, 2], b: [1, 2]", "'a < 9', 'a <= b'"));
    (void)state;
    assert_false(kt_domain_rule_excludes(domain, 0));
    assert_true(kt_domain_rule_excludes(domain, 1));
    kt_domain_close(domain);
}

static const char *digit_params(int count)
{
    const char *params = "a: {from: 0, to: 9}";
    for (int i = 1; i < count; i++)
        params = test_format("%s, %c: {from: 0, to: 9}", params, 'a' + i);
    return params;
}

static void large_domains_are_counted_or_estimated_and_sampled(void **state)
{
    static const struct {
        int params;
        const char *constraints;
        double size;
        bool is_exact;
        const char *first;
    } cases[] = {
        {7, "'(a+b+c+d+e+f+g) % 2 == 1'", 5e6, true, "0000001"},
        {12, "'a < b', 'c + l == 9', 'e != k'", 0.45 * 0.1 * 0.9 * 1e12, true, "010000000019"},
        {12, "'a<=b<=c<=d<=e<=f<=g<=h<=i<=j<=k<=l'", 293930, true, "000000000000"},
        {12, "'(a+b+c+d+e+f+g+h+i+j+k+l) % 10 == 3'", 1e11, false, "000000000003"},
        {12, "'a + l == 18', 'a+b+c+d+e+f+g+h+i+j+k >= 0'", 1e10, false, "900000000009"},
        {12, "'a==b==c==d==e', 'a+b+c+d+e+f+g+h+i+j+k+l >= 0'", 1e8, false, "000000000000"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const kt_space *space = make_space(digit_params(cases[i].params), cases[i].constraints);
        kt_point point = test_point(space, "n=1000", NULL);
        kt_domain *domain = open_domain(space);
        const kt_domain_size size = kt_domain_count(domain);
        if (size.is_exact != cases[i].is_exact ||
            fabs(size.configs / cases[i].size - 1) > (size.is_exact ? 1e-12 : 0.15))
            fail_msg("%s: %g configs, exact=%d", cases[i].constraints, size.configs, size.is_exact);

        kt_choice config[KT_MAX_PARAMS];
        assert_true(kt_domain_first(domain, config));
        for (int param = 0; param < cases[i].params; param++)
            assert_int_equal(config[param], cases[i].first[param] - '0');
        assert_true(kt_domain_next(domain, config) && is_legal(space, &point, config));

        kt_random random = {1};
        unsigned values_seen = 0;
        for (int draw = 0; draw < 500; draw++) {
            assert_true(kt_domain_draw(domain, config, &random));
            assert_true(is_legal(space, &point, config) && kt_domain_contains(domain, config));
            values_seen |= 1U << config[5];
        }
        assert_true(__builtin_popcount(values_seen) >= 8);
        kt_domain_close(domain);
    }
}

static void draws_are_uniform_over_configs(void **state)
{
    kt_domain *domain = open_domain(make_space("a: [0, 1], b: {from: 1, to: 9}", "'a or b == 1'"));
    kt_random random = {7};
    kt_choice config[2];
    int lone = 0;
    (void)state;
    for (int i = 0; i < 10000; i++)
        lone += kt_domain_draw(domain, config, &random) && config[0] == 0;
    assert_in_range(lone, 880, 1120);
    kt_domain_close(domain);
}

static void a_listed_domain_keeps_each_legal_row_once_and_in_order(void **state)
{
    static const kt_choice rows[] = {2, 2, 0, 1, 2, 0, 0, 1, 1, 1};
    static const kt_choice kept[] = {0, 1, 1, 1, 2, 2};
    const kt_space *space = make_space("a: [1, 2, 3], b: [1, 2, 3]", "'a <= b'");
    const kt_point point = test_point(space, "n=1000", NULL);
    kt_domain *domain;
    kt_choice config[2];
    (void)state;
    assert_ok(kt_domain_open_listed(&domain, space, &point, rows, 5, &test_err));
    assert_int_equal(kt_domain_count(domain).configs, 3);
    assert_false(kt_domain_contains(domain, (kt_choice[]){0, 0}));
    assert_false(kt_domain_contains(domain, (kt_choice[]){2, 0}));
    assert_true(kt_domain_first(domain, config));
    for (size_t i = 0; i < 3; i++) {
        assert_memory_equal(config, &kept[2 * i], sizeof config);
        assert_int_equal(kt_domain_next(domain, config), i < 2);
    }
    kt_domain_close(domain);

    assert_ok(kt_domain_open_listed(&domain, space, &point, rows, 0, &test_err));
    assert_false(kt_domain_first(domain, config) || kt_domain_contains(domain, kept));
    kt_domain_close(domain);
}

static void a_space_with_no_params_has_one_config(void **state)
{
    kt_domain *domain = open_domain(make_space("", ""));
    kt_choice config[1];
    (void)state;
    assert_int_equal(kt_domain_count(domain).configs, 1);
    assert_true(kt_domain_first(domain, config));
    assert_false(kt_domain_next(domain, config));
    kt_domain_close(domain);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_domain_agrees_with_trying_every_combination),
        cmocka_unit_test(a_fault_is_an_error_unless_the_config_is_excluded),
        cmocka_unit_test(a_rule_that_excludes_nothing_is_known),
        cmocka_unit_test(large_domains_are_counted_or_estimated_and_sampled),
        cmocka_unit_test(draws_are_uniform_over_configs),
        cmocka_unit_test(a_listed_domain_keeps_each_legal_row_once_and_in_order),
        cmocka_unit_test(a_space_with_no_params_has_one_config),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
