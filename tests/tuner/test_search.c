#include "tests/support/support.h"

#include <math.h>

#include "tuner/search/search.h"

enum { MOST_TRIALS = 2000 };

static const kt_strategy strategies[] = {KT_STRATEGY_EXHAUSTIVE, KT_STRATEGY_RANDOM,
                                         KT_STRATEGY_MODEL};

/* A search of params that run from 0 to 9, where times grow from 1 at the digits of `bottom`. */
typedef struct bowl {
    const char *bottom;
    size_t width;
    kt_domain *domain;
    kt_search_setup setup;
    kt_search *search;
    kt_choice proposals[MOST_TRIALS][KT_MAX_PARAMS];
    size_t count;
    double best;
} bowl;

static bowl b;

static int clear_bowl(void **state)
{
    (void)state;
    kt_search_close(b.search);
    kt_domain_close(b.domain);
    memset(&b, 0, sizeof b);
    return 0;
}

static void make_bowl(const char *bottom, const char *constraints)
{
    const char *params = "";
    clear_bowl(NULL);
    b.bottom = bottom;
    b.width = strlen(bottom);
    for (size_t i = 0; i < b.width; i++)
        params = test_format("%s  %c: {from: 0, to: 9}\n", params, (char)('a' + i));
    const kt_space *space =
        test_space(test_format("name: s\nsource: kernel.cu\nproblem: {n: [1]}\nparams:\n%s"
                               "constraints: [%s]\nmacros: all\n"
                               "args: {y: {type: f32, count: n, role: out}}\n"
                               "launch: {kernel: k, grid: 1, block: 32, args: [y]}\n",
                               params, constraints),
                   "");
    const kt_point point = test_point(space, "n=1", NULL);
    assert_ok(kt_domain_open(&b.domain, space, &point, &test_err));
    b.setup = (kt_search_setup){KT_STRATEGY_MODEL, space, b.domain, 1, NULL, 0};
}

static double time_at(const char *bottom, const kt_choice *config)
{
    double time = 1;
    for (size_t i = 0; bottom[i]; i++)
        time += 0.05 * pow(config[i] - (bottom[i] - '0'), 2);
    return time;
}

static void start(void)
{
    kt_search_close(b.search);
    b.count = 0;
    b.best = HUGE_VAL;
    assert_ok(kt_search_open(&b.search, &b.setup, &test_err));
}

static size_t count_differences(const kt_choice *first, const kt_choice *second)
{
    return kt_choices_distance(first, second, b.width);
}

/* NULL if the search has no more. Every proposal must be legal and new. */
static const kt_choice *propose(void)
{
    bool found;
    assert_true(b.count < MOST_TRIALS);
    kt_choice *config = b.proposals[b.count];
    assert_ok(kt_search_propose(b.search, config, &found, &test_err));
    if (!found)
        return NULL;
    assert_true(kt_domain_contains(b.domain, config));
    for (size_t i = 0; i < b.count; i++)
        assert_true(count_differences(config, b.proposals[i]) > 0);
    b.count++;
    return config;
}

static void tell(const kt_choice *config, double time)
{
    b.best = fmin(b.best, time);
    assert_ok(kt_search_observe(b.search, config, time, &test_err));
}

/* Each batch is proposed whole, and then observed backwards. */
static void run(size_t batches, size_t size)
{
    for (size_t batch = 0; batch < batches; batch++) {
        for (size_t i = 0; i < size; i++)
            assert_non_null(propose());
        for (size_t i = b.count; i-- > b.count - size;)
            tell(b.proposals[i], time_at(b.bottom, b.proposals[i]));
    }
}

static size_t run_until_converged(void)
{
    while (!kt_search_has_converged(b.search))
        run(1, 1);
    return b.count;
}

/* The first `count` configs that a strategy tries in another bowl. They become the only prior. */
static void add_prior(const char *bottom, kt_strategy strategy, size_t count)
{
    static kt_choice configs[MOST_TRIALS * KT_MAX_PARAMS];
    static double times[MOST_TRIALS];
    static kt_prior prior;
    b.setup = (kt_search_setup){strategy, b.setup.space, b.domain, 99, NULL, 0};
    start();
    for (size_t i = 0; i < count; i++) {
        const kt_choice *config = propose();
        kt_choices_copy(&configs[i * b.width], config, b.width);
        times[i] = time_at(bottom, config);
        tell(config, times[i]);
    }
    prior = (kt_prior){configs, times, count};
    b.setup = (kt_search_setup){KT_STRATEGY_MODEL, b.setup.space, b.domain, 1, &prior, 1};
}

static void every_strategy_proposes_each_untried_config_once(void **state)
{
    static const struct {
        const char *constraints;
        size_t untried;
    } cases[] = {{"'a <= b'", 549}, {"'a + b + c < 2'", 3}, {"'a + b + c == 0'", 0}};
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases) * KT_COUNT(strategies); i++) {
        make_bowl("123", cases[i % KT_COUNT(cases)].constraints);
        b.setup.strategy = strategies[i / KT_COUNT(cases)];
        start();
        tell((kt_choice[]){0, 0, 0}, 5);
        for (const kt_choice *config; (config = propose());) {
            assert_true(config[0] + config[1] + config[2] > 0);
            if (b.count % 3 != 0) /* the rest stay open for ever */
                tell(config, time_at(b.bottom, config));
        }
        assert_int_equal(b.count, cases[i % KT_COUNT(cases)].untried);
    }
}

static uint64_t hash_of_run(uint64_t seed)
{
    b.setup.seed = seed;
    start();
    run(10, 4);
    return kt_hash_bytes(0, b.proposals, sizeof b.proposals);
}

static void a_seed_decides_the_proposals(void **state)
{
    (void)state;
    make_bowl("27418", "");
    const uint64_t first = hash_of_run(1);
    assert_int_not_equal(hash_of_run(2), first);
    assert_int_equal(hash_of_run(1), first);
}

static void the_model_beats_chance_among_a_trillion_configs(void **state)
{
    (void)state;
    make_bowl("274185093627", "");
    b.setup.strategy = KT_STRATEGY_RANDOM;
    start();
    run(250, 1);
    assert_true(b.best > 2);
    b.setup.strategy = KT_STRATEGY_MODEL;
    start();
    run(250, 1);
    assert_true(b.best < 1.3);
}

static void the_model_steers_clear_of_failures(void **state)
{
    size_t failures = 0;
    (void)state;
    make_bowl("27418", "");
    start();
    while (b.count < 150) {
        const kt_choice *config = propose();
        const bool fails = config[0] > 3; /* six in ten */
        failures += fails;
        tell(config, fails ? HUGE_VAL : time_at(b.bottom, config));
    }
    assert_in_range(failures, 1, 40);
    assert_true(b.best < 1.06);
}

static void open_proposals_keep_apart(void **state)
{
    enum { BATCH = 32 };
    size_t close_pairs = 0;
    (void)state;
    make_bowl("274185", "");
    start();
    run(2, BATCH);
    for (size_t i = BATCH; i < b.count; i++)
        for (size_t j = BATCH; j < i; j++)
            close_pairs += count_differences(b.proposals[i], b.proposals[j]) == 1;
    assert_in_range(close_pairs, 0, 50); /* of 496, though all head for one bottom */
    run(4, BATCH);
    assert_true(b.best < 1.11);
}

static void more_may_be_open_than_the_model_holds(void **state)
{
    (void)state;
    make_bowl("2741", "");
    start();
    run(1, 10);
    run(2, 450);
    assert_true(b.best == 1);
}

static void the_model_learns_from_trials_that_it_did_not_propose(void **state)
{
    kt_random random = {7};
    (void)state;
    make_bowl("274185", "");
    start();
    for (int i = 0; i < 600; i++) {
        kt_choice config[KT_MAX_PARAMS];
        kt_domain_draw(b.domain, config, &random);
        tell(config, time_at(b.bottom, config));
    }
    assert_false(kt_search_has_converged(b.search));
    assert_true(b.best > 1.16);
    run(12, 1);
    assert_true(b.best < 1.11);
}

static void winners_from_elsewhere_come_first_and_are_made_legal(void **state)
{
    const kt_prior priors[] = {
        {(kt_choice[]){1, 1, 1}, (double[]){HUGE_VAL}, 1},
        {NULL, NULL, 0},
        {(kt_choice[]){3, 3, 3, 2, 7, 4}, (double[]){9, 8}, 2},
        {(kt_choice[]){6, 0, 9}, (double[]){1}, 1},
    };
    (void)state;
    make_bowl("274", "'a < 6'");
    b.setup.priors = priors;
    b.setup.prior_count = KT_COUNT(priors);
    start();
    assert_int_equal(count_differences(propose(), (kt_choice[]){2, 7, 4}), 0);
    assert_int_equal(count_differences(propose(), (kt_choice[]){5, 0, 9}), 0);
}

static void a_prior_saves_trials(void **state)
{
    (void)state;
    make_bowl("27418509", "");
    start();
    run(30, 1);
    assert_true(b.best > 1.15);
    add_prior("37417509", KT_STRATEGY_MODEL, 200);
    start();
    run(30, 1);
    assert_true(b.best < 1.06);
}

static void a_prior_that_misleads_is_overruled(void **state)
{
    (void)state;
    make_bowl("181", "");
    add_prior("818", KT_STRATEGY_EXHAUSTIVE, 1000);
    start();
    run(50, 1);
    assert_true(b.best == 1);
}

static void the_model_converges_at_the_optimum_and_sooner_with_a_good_prior(void **state)
{
    (void)state;
    make_bowl("27418", "");
    start();
    const size_t without_prior = run_until_converged();
    assert_true(b.best == 1);
    assert_in_range(without_prior, 150, 500);

    add_prior(b.bottom, KT_STRATEGY_MODEL, 150);
    start();
    assert_in_range(run_until_converged(), 30, without_prior / 2);
    assert_true(b.best == 1);

    add_prior("81762", KT_STRATEGY_MODEL, 150);
    start();
    assert_in_range(run_until_converged(), 150, 600);
    assert_true(b.best == 1);
}

static void progress_delays_convergence_but_noise_does_not(void **state)
{
    kt_random random = {7};
    (void)state;
    make_bowl("27418", "");
    start();
    while (b.count < 500) {
        const kt_choice *config = propose();
        tell(config, pow(0.999, (double)b.count));
        assert_false(kt_search_has_converged(b.search));
    }
    start();
    while (!kt_search_has_converged(b.search))
        tell(propose(), 1 + 0.015 * kt_random_unit(&random));
    assert_in_range(b.count, 100, 250);
}

static void resumed_trials_count_towards_convergence(void **state)
{
    static kt_choice configs[150][KT_MAX_PARAMS];
    (void)state;
    make_bowl("27418", "");
    start();
    for (size_t i = 0; i < KT_COUNT(configs); i++) {
        kt_choices_copy(configs[i], propose(), b.width);
        tell(configs[i], 1);
    }
    start();
    for (size_t i = 0; i < KT_COUNT(configs); i++)
        assert_ok(kt_search_observe(b.search, configs[i], 1, &test_err));
    size_t more = 0;
    for (; !kt_search_has_converged(b.search); more++)
        tell(propose(), 1);
    assert_int_equal(KT_COUNT(configs) + more, 1 + 200); /* the improvement, and the patience */
}

static void only_a_model_gives_up_where_all_fails(void **state)
{
    (void)state;
    make_bowl("2741", "");
    for (size_t i = 0; i < KT_COUNT(strategies); i++) {
        b.setup.strategy = strategies[i];
        start();
        while (b.count < 1000 && !kt_search_has_converged(b.search))
            tell(propose(), HUGE_VAL);
        assert_int_equal(b.count, strategies[i] == KT_STRATEGY_MODEL ? 500 : 1000);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_strategy_proposes_each_untried_config_once),
        cmocka_unit_test(a_seed_decides_the_proposals),
        cmocka_unit_test(the_model_beats_chance_among_a_trillion_configs),
        cmocka_unit_test(the_model_steers_clear_of_failures),
        cmocka_unit_test(open_proposals_keep_apart),
        cmocka_unit_test(more_may_be_open_than_the_model_holds),
        cmocka_unit_test(the_model_learns_from_trials_that_it_did_not_propose),
        cmocka_unit_test(winners_from_elsewhere_come_first_and_are_made_legal),
        cmocka_unit_test(a_prior_saves_trials),
        cmocka_unit_test(a_prior_that_misleads_is_overruled),
        cmocka_unit_test(the_model_converges_at_the_optimum_and_sooner_with_a_good_prior),
        cmocka_unit_test(progress_delays_convergence_but_noise_does_not),
        cmocka_unit_test(resumed_trials_count_towards_convergence),
        cmocka_unit_test(only_a_model_gives_up_where_all_fails),
    };
    return cmocka_run_group_tests(tests, NULL, clear_bowl);
}
