#include "tests/support/support.h"

#include <math.h>
#include <stdlib.h>

#include "base/util/map.h"
#include "tuner/domain/domain.h"
#include "tuner/domain/solver.h"

static const kt_space *make_space_with(const char *params, const char *constraints,
                                       const char *more)
{
    return test_space(test_format("name: s\nsource: kernel.cu\nproblem: {n: [1000]}\n"
                                  "params: {%s}\nconstraints: [%s]\nmacros: all\n"
                                  "args: {y: {type: f32, count: n, role: out}}\n"
                                  "launch: {kernel: k, grid: 1, block: 32, args: [y]}\n%s",
                                  params, constraints, more),
                      "");
}

static const kt_space *make_space(const char *params, const char *constraints)
{
    return make_space_with(params, constraints, "");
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

/* Checks membership, order and count against every combination, and returns the count. */
static size_t compare_with_brute_force(const kt_domain *domain, const kt_space *space,
                                       const char *name)
{
    kt_point point = test_point(space, "n=1000", NULL);
    kt_choice expected[KT_MAX_PARAMS] = {0};
    kt_choice found[KT_MAX_PARAMS];
    size_t count = 0;
    bool has_more = kt_domain_first(domain, found);
    do {
        const bool legal = is_legal(space, &point, expected);
        if (kt_domain_contains(domain, expected) != legal)
            fail_msg("%s: wrong about %s", name, kt_config_label(&point, space, &test_arena));
        if (!legal)
            continue;
        if (!has_more || kt_choices_compare(found, expected, space->param_count) != 0)
            fail_msg("%s: config %zu is out of order", name, count);
        has_more = kt_domain_next(domain, found);
        count++;
    } while (next_combination(space, expected));
    assert_false(has_more);
    assert_true(kt_domain_count(domain).is_exact);
    assert_int_equal(kt_domain_count(domain).configs, count);
    return count;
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
        kt_domain *domain = open_domain(space);
        compare_with_brute_force(domain, space, cases[i]);
        kt_domain_close(domain);
    }
}

#define PICK(random, ...)                                                                          \
    ((const char *[]){                                                                             \
        __VA_ARGS__}[kt_random_below(random, KT_COUNT(((const char *[]){__VA_ARGS__})))])

static const char *random_term(kt_random *random, int depth)
{
    if (depth == 0)
        return PICK(random, "a", "b", "c", "d", "a", "b", "c", "d", "2", "3", "12", "-4", "0.5");
    const char *x = random_term(random, depth - 1);
    const char *y = random_term(random, (int)kt_random_below(random, (size_t)depth));
    switch (kt_random_below(random, 16)) {
    case 0:
        return test_format("%s(%s, %s)", PICK(random, "min", "max", "ceil_div"), x, y);
    case 1:
        return test_format("(%s if %s else %s)", x, PICK(random, "w == \"x\"", "b > 3", "c"), y);
    case 2:
        return test_format("(%s %s %s)", x, PICK(random, "/", "and", "or", "<", "<<", "**", "&"),
                           y);
    case 3:
        return test_format("abs(%s)", x);
    default:
        return test_format("(%s %s %s)", x, PICK(random, "*", "*", "*", "+", "+", "-", "%", "//"),
                           y);
    }
}

static const char *random_rule(kt_random *random)
{
    const char *x = random_term(random, 1 + (int)kt_random_below(random, 3));
    const char *y = random_term(random, (int)kt_random_below(random, 3));
    if (kt_random_below(random, 3) == 0)
        return test_format("%s %% %s %s 0", x, y, PICK(random, "==", "==", "!="));
    const char *relation = PICK(random, "==", "!=", "<", "<=", ">=");
    return test_format("%s %s %s", x, relation, PICK(random, y, y, "24", "96"));
}

/* Lists that are long, short, unsorted, signed, fractional, mixed, and large enough to overflow. */
static const kt_space *random_space(const char **name, uint64_t seed)
{
    kt_random random = {seed};
    const size_t longest = kt_random_below(&random, 4);
    const char *params = "w: [x, y]";
    for (size_t i = 0; i < 4; i++) {
        const char *values = i == longest ? PICK(&random, "{from: 1, to: 36}",
                                                 "{from: 4, to: 96, step: 4}", "{from: -9, to: 14}")
                                          : PICK(&random, "[1, 2, 4, 8]", "[6, 3, 12, 9, 18]",
                                                 "[1, 2, 3, 4, 5, 6]", "[0, 1]", "[-6, 4, -2]",
                                                 "[0.5, 1.5, 3.0]", "[1, 2.5]", "[2, 4000000000]");
        params = i % 2 ? test_format("%s, %c: %s", params, (int)('a' + i), values)
                       : test_format("%c: %s, %s", (int)('a' + i), values, params);
    }
    const char *rules = test_format("'%s'", random_rule(&random));
    for (size_t more = kt_random_below(&random, 3); more > 0; more--)
        rules = test_format("%s, '%s'", rules, random_rule(&random));
    *name = test_format("seed %d: %s; %s", (int)seed, params, rules);
    return make_space(params, rules);
}

/* Whether a rule faults at some combination that no rule excludes. */
static bool has_fault(const kt_space *space)
{
    kt_point point = test_point(space, "n=1000", NULL);
    kt_choice config[KT_MAX_PARAMS] = {0};
    do {
        bool faults = false;
        bool holds = true;
        kt_choices_to_point(&point, space, config);
        for (size_t i = 0; i < space->rule_count && holds; i++)
            faults |= kt_formula_truth(&holds, &space->rules[i].condition, point.slots, true,
                                       NULL) != KTUNE_OK;
        if (faults && holds)
            return true;
    } while (next_combination(space, config));
    return false;
}

static void check_draws_and_shards(kt_domain *domain, const kt_space *space, size_t count)
{
    kt_point point = test_point(space, "n=1000", NULL);
    kt_random random = {count};
    kt_choice config[KT_MAX_PARAMS];
    kt_map seen = {0};
    for (size_t i = 0; i < (count <= 100 ? 20 * count : 100); i++) {
        assert_true(kt_domain_draw(domain, config, &random) && is_legal(space, &point, config));
        assert_ok(kt_map_put(&seen, kt_choices_hash(config, space->param_count), &seen, &test_err));
    }
    assert_true(count > 100 || seen.count == count);
    kt_map_free(&seen);

    double total = 0;
    for (unsigned shard = 0; shard < 3; shard++) {
        kt_domain_set_shard(domain, (kt_shard){.index = shard, .count = 3});
        total += kt_domain_count(domain).configs;
        for (bool more = kt_domain_first(domain, config); more;
             more = kt_domain_next(domain, config))
            assert_ok(
                kt_map_put(&seen, kt_choices_hash(config, space->param_count), &seen, &test_err));
        assert_true(!kt_domain_draw(domain, config, &random) || kt_domain_contains(domain, config));
    }
    assert_int_equal(total, count);
    assert_int_equal(seen.count, count);
    kt_map_free(&seen);
}

/* KTUNE_TEST_SPACES sets how many there are. */
static void random_spaces_agree_with_trying_every_combination(void **state)
{
    const char *setting = getenv("KTUNE_TEST_SPACES");
    const uint64_t spaces = setting ? strtoull(setting, NULL, 10) : 400;
    size_t faulty = 0;
    size_t empty = 0;
    (void)state;
    for (uint64_t seed = 0; seed < spaces; seed++) {
        const char *name;
        const kt_space *space = random_space(&name, seed);
        kt_domain *domain;
        const ktune_status status = try_domain(&domain, space);
        if (status != (has_fault(space) ? KTUNE_ERROR_INVALID : KTUNE_OK))
            fail_msg("%s: status %d", name, status);
        faulty += status != KTUNE_OK;
        if (status != KTUNE_OK)
            continue;
        const size_t count = compare_with_brute_force(domain, space, name);
        empty += count == 0;
        check_draws_and_shards(domain, space, count);
        kt_domain_close(domain);
    }
    assert_true(faulty > 0 && empty > 0 && faulty + empty < spaces * 3 / 4);
}

/* Returns whether the solver finished. */
static bool check_partial_solution(const kt_space *space, kt_random *random, const char *name)
{
    const size_t width = space->param_count;
    const uint64_t bits = kt_random_bits(random);
    const kt_param_set varied = bits | bits >> 32;
    kt_point point = test_point(space, "n=1000", NULL);
    kt_predicates predicates;
    kt_param_group group;
    kt_solution solution;
    kt_choice centre[KT_MAX_PARAMS];
    kt_choice config[KT_MAX_PARAMS] = {0};
    assert_ok(kt_predicates_bind(&predicates, space, &point, &test_arena, &test_err));
    assert_ok(kt_param_group_init(&group, space, kt_first_params(width), &predicates, &test_arena,
                                  &test_err));
    if (group.predicate_count < predicates.count) /* one reads no param */
        return true;
    kt_param_group_draw_any(&group, centre, random);
    assert_ok(kt_solve(&solution, &group, group.params, centre, varied,
                       (int64_t)kt_random_below(random, 3000), &test_arena, &test_err));
    size_t count = 0;
    do {
        bool is_wanted = is_legal(space, &point, config);
        for (size_t i = 0; i < width; i++)
            is_wanted &= (varied & kt_param_bit(i)) || config[i] == centre[i];
        count += is_wanted;
        if (kt_diagram_contains(solution.diagram, config) !=
            (is_wanted && (double)count <= solution.diagram->rows))
            fail_msg("%s: wrong about %s", name, kt_config_label(&point, space, &test_arena));
    } while (next_combination(space, config));
    assert_true(!solution.is_complete || solution.diagram->rows == (double)count);
    return solution.is_complete;
}

static void a_solver_that_is_cut_short_has_the_first_combinations(void **state)
{
    kt_random random = {5};
    size_t finished = 0;
    (void)state;
    for (uint64_t seed = 0; seed < 200; seed++) {
        const char *name;
        const kt_space *space = random_space(&name, seed);
        finished += check_partial_solution(space, &random, name);
    }
    assert_in_range(finished, 40, 160);
}

static void tight_constraints_are_counted_exactly(void **state)
{
    static const struct {
        const char *params;
        const char *constraints;
        double size;
    } cases[] = {
        /* Five exponents of at most 9 that add up to 42: C(7, 4). */
        {"a: &r {from: 1, to: 512}, b: *r, c: *r, d: *r, e: *r", "'e * (c * a) * d * b == 2^42'",
         35},
        /* Each of three primes is in one of four params, or in none. */
        {"a: &r {from: 1, to: 2000}, b: *r, c: *r, d: *r", "'1001 % (a * b * c * d) == 0'", 125},
        /* Compositions of up to 40 into 6 parts: C(40, 6). */
        {"a: &r {from: 1, to: 999}, b: *r, c: *r, d: *r, e: *r, f: *r",
         "'f + e + d + c + b + a <= 40'", 3838380},
        {"a: &r {from: 2, to: 2000, step: 2}, b: *r, c: *r, d: *r", "'a * b + c * d == 100001'", 0},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        kt_domain *domain = open_domain(make_space(cases[i].params, cases[i].constraints));
        const kt_domain_size size = kt_domain_count(domain);
        if (!size.is_exact || size.configs != cases[i].size)
            fail_msg("%s: %g configs, exact=%d", cases[i].constraints, size.configs, size.is_exact);
        assert_null(kt_domain_warning(domain));
        kt_domain_close(domain);
    }
}

/* In the file's order, nothing prunes until the last param, and no two prefixes are alike. */
static void a_poor_order_of_params_is_improved(void **state)
{
    static const int remainders[] = {2, 17};
    (void)state;
    for (size_t i = 0; i < KT_COUNT(remainders); i++) {
        const double size = 2 * pow(remainders[i], 5);
        const char *rules = "'a >= 0'";
        for (int param = 'a'; param <= 'e'; param++)
            rules = test_format("%s, '(%c + key) %% 101 < %d'", rules, param, remainders[i]);
        const kt_space *space = make_space(
            "a: &r {from: 0, to: 100}, b: *r, c: *r, d: *r, e: *r, key: [90, 30]", rules);
        kt_point point = test_point(space, "n=1000", NULL);
        kt_domain *domain = open_domain(space);
        kt_choice config[KT_MAX_PARAMS];
        kt_choice previous[KT_MAX_PARAMS] = {0};
        kt_random random = {2};
        size_t count = 0;
        size_t second_keys = 0;
        assert_true(kt_domain_count(domain).is_exact);
        assert_int_equal(kt_domain_count(domain).configs, size);
        for (bool more = kt_domain_first(domain, config); more;
             more = kt_domain_next(domain, config), count++) {
            assert_true(is_legal(space, &point, config) &&
                        kt_choices_compare(previous, config, 6) < 0);
            kt_choices_copy(previous, config, 6);
        }
        assert_true(size > KT_MAX_LISTED ? count > 0 : (double)count == size);
        for (int draw = 0; draw < 1000; draw++) {
            assert_true(kt_domain_draw(domain, config, &random) &&
                        is_legal(space, &point, config) && kt_domain_contains(domain, config));
            second_keys += config[5];
        }
        assert_in_range(second_keys, 420, 580);
        kt_domain_close(domain);
    }
}

/* Bounds and divisors say nothing of this, and no two prefixes leave the same residual. */
#define WIDE_PARAMS "a: &r {from: 0, to: 255}, b: *r, c: *r, d: *r, e: *r, f: *r"
#define SCRAMBLED "((((((a*257 + b)*257 + c)*257 + d)*257 + e)*257 + f) * 7919 % 1000000000039)"

static void giving_up_is_not_taken_for_emptiness(void **state)
{
    kt_domain *domain;
    (void)state;
    /* a=200 b=0 c=0 d=0 e=0 f=0 is legal. */
    assert_fails(
        try_domain(&domain, make_space(WIDE_PARAMS,
                                       "'" SCRAMBLED " == 200 * 257^5 * 7919 % 1000000000039'")),
        KTUNE_ERROR_INVALID, "gave up for n=1000 before it found a legal config");
}

static void a_solver_that_gives_up_starts_from_the_default(void **state)
{
    const kt_space *space =
        make_space_with(WIDE_PARAMS ", g: *r, h: *r",
                        "'" SCRAMBLED " == 200 * 257^5 * 7919 % 1000000000039', 'a + g + h == 300'",
                        "default: {a: 200, g: 100}");
    kt_point point = test_point(space, "n=1000", NULL);
    kt_domain *domain = open_domain(space);
    kt_choice config[KT_MAX_PARAMS];
    kt_random random = {3};
    size_t near_default = 0;
    (void)state;
    assert_true(kt_domain_count(domain).is_unknown && !kt_domain_count(domain).is_exact);
    assert_non_null(strstr(kt_domain_warning(domain), "may miss legal configs"));
    for (bool more = kt_domain_first(domain, config); more; more = kt_domain_next(domain, config)) {
        assert_true(is_legal(space, &point, config));
        near_default += config[0] == 200;
    }
    assert_true(near_default > 50); /* of the 101 ways to share 100 between g and h */
    for (int i = 0; i < 100; i++)
        assert_true(kt_domain_draw(domain, config, &random) && is_legal(space, &point, config));
    kt_domain_close(domain);
}

static void a_domain_that_cannot_be_counted_is_estimated(void **state)
{
    const kt_space *space = make_space(WIDE_PARAMS, "'" SCRAMBLED " % 500 == 7'");
    kt_domain *domain = open_domain(space);
    const kt_domain_size size = kt_domain_count(domain);
    (void)state;
    assert_false(size.is_exact || size.is_unknown);
    assert_true(fabs(size.configs / (0x1p48 / 500) - 1) < 0.25);
    kt_domain_close(domain);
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

static void large_domains_are_counted_and_sampled(void **state)
{
    static const struct {
        int params;
        const char *constraints;
        double size;
        const char *first;
    } cases[] = {
        {7, "'(a+b+c+d+e+f+g) % 2 == 1'", 5e6, "0000001"},
        {12, "'a < b', 'c + l == 9', 'e != k'", 0.45 * 0.1 * 0.9 * 1e12, "010000000019"},
        {12, "'a<=b<=c<=d<=e<=f<=g<=h<=i<=j<=k<=l'", 293930, "000000000000"},
        {12, "'(a+b+c+d+e+f+g+h+i+j+k+l) % 10 == 3'", 1e11, "000000000003"},
        {12, "'a + l == 18', 'a+b+c+d+e+f+g+h+i+j+k >= 0'", 1e10, "900000000009"},
        {12, "'a==b==c==d==e', 'a+b+c+d+e+f+g+h+i+j+k+l >= 0'", 1e8, "000000000000"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const kt_space *space = make_space(digit_params(cases[i].params), cases[i].constraints);
        kt_point point = test_point(space, "n=1000", NULL);
        kt_domain *domain = open_domain(space);
        const kt_domain_size size = kt_domain_count(domain);
        if (!size.is_exact || fabs(size.configs / cases[i].size - 1) > 1e-12)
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
        cmocka_unit_test(random_spaces_agree_with_trying_every_combination),
        cmocka_unit_test(a_solver_that_is_cut_short_has_the_first_combinations),
        cmocka_unit_test(tight_constraints_are_counted_exactly),
        cmocka_unit_test(a_poor_order_of_params_is_improved),
        cmocka_unit_test(giving_up_is_not_taken_for_emptiness),
        cmocka_unit_test(a_solver_that_gives_up_starts_from_the_default),
        cmocka_unit_test(a_domain_that_cannot_be_counted_is_estimated),
        cmocka_unit_test(a_fault_is_an_error_unless_the_config_is_excluded),
        cmocka_unit_test(a_rule_that_excludes_nothing_is_known),
        cmocka_unit_test(large_domains_are_counted_and_sampled),
        cmocka_unit_test(draws_are_uniform_over_configs),
        cmocka_unit_test(a_listed_domain_keeps_each_legal_row_once_and_in_order),
        cmocka_unit_test(a_space_with_no_params_has_one_config),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
