/* Sustained time and energy, on the fake board that tests/fake/README.md describes. */
#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>

#include "tests/support/tuner.h"

#define TUNE "tune --space scripted.yaml --json"
#define ENERGY TUNE " --objective energy"

/*
 * Before the board is warm:   block  watts  µs   mJ   mJ × µs
 *                               960    600  100  60   6000
 *                               560    400  110  44   4840
 *                               260    250  160  40   6400
 *                               160    200  240  48  11520
 */
#define SPACE                                                                                      \
    "params: {block: [960, 560, 260, 160]}\n"                                                      \
    "let: {fault: '\"right\"', shared: 0, micros: 100 if block == 960 else 110 if block == 560\n"  \
    "        else 160 if block == 260 else 240}\n"
#define ONE_SIZE "problem: {n: [1]}\n"

#define STORED "SELECT objective, config FROM winners ORDER BY objective"
#define ALL_THREE "edp|block=560 energy|block=260 time|block=960"
#define ENERGIES                                                                                   \
    "SELECT (SELECT count(energy_uj) FROM trials) + (SELECT count(energy_uj) FROM winners)"

/* Heat adds 4% to 8% to the power. */
static void assert_energy(test_output run, const char *path, double cold_uj)
{
    const double ratio = test_json_number(run, path) / cold_uj;
    if (ratio < 1.02 || ratio > 1.09)
        fail_msg("%s is %.3f times that of a cold board", path, ratio);
}

static void tune_every_objective(void)
{
    test_scripted_space(ONE_SIZE SPACE);
    test_expect(0, ENERGY " && " TUNE " --objective edp");
}

static void assert_best(const char *query, const char *block, const char *objective)
{
    const test_output run = test_expect(0, "tune best scripted --json %s", query);
    assert_json(run, "config.block", block);
    assert_json(run, "objective", objective);
}

static void each_objective_has_its_own_winner(void **state)
{
    (void)state;
    test_scripted_space(ONE_SIZE SPACE);
    const test_output run = test_expect(0, ENERGY);
    assert_json(run, "winners.0.config.block", "260");
    assert_json(run, "winners.0.objective", "energy");
    assert_energy(run, "winners.0.energy_uj", 40000);
    assert_contains(test_expect(0, "tune --space scripted.yaml --objective edp").out, "least edp");
    assert_string_equal(test_sql(STORED), ALL_THREE);

    assert_best("n=1", "960", "time");
    assert_best("n=1 ktune.objective=energy", "260", "energy");
    assert_best("n=1 ktune.objective=edp ktune.match=exact", "560", "edp");
    assert_json(test_expect(0, "tune list --json"), "winners.2.objective", "edp");

    const char *trials = test_sql("SELECT count(*) FROM trials");
    assert_json(test_expect(0, ENERGY), "winners.0.config.block", "260");
    assert_json(test_expect(0, ENERGY " --once"), "winners.0.config.block", "260");
    assert_string_equal(test_sql("SELECT count(*) FROM trials"), trials);
}

static void a_problem_with_no_energy_winner_gets_its_fastest_config(void **state)
{
    (void)state;
    test_scripted_space("problem: {n: [1, 16, 256]}\n" SPACE);
    test_expect(0, TUNE " && " ENERGY " --problem n=1,16 --no-gaps");
    assert_best("n=256 ktune.objective=energy", "960", "time");
    assert_best("n=8 ktune.objective=energy", "260", "energy");
    assert_contains(test_expect(0, "tune best scripted n=256 ktune.objective=energy").out,
                    "tuned for time");
    test_expect(1, "tune best scripted n=256 ktune.objective=energy ktune.match=exact");
    assert_contains(test_expect(2, "tune best scripted n=1 ktune.objective=heat").err, "'edp'");
}

static void a_steady_load_ranks_by_the_clocks_that_it_leaves(void **state)
{
    (void)state;
    setenv("FAKE_CUDA_POWER_LIMIT", "450", 1);
    test_scripted_space(ONE_SIZE SPACE);
    assert_json(test_expect(0, TUNE), "winners.0.config.block", "960");
    const test_output run = test_expect(0, "FAKE_NVML_REASONS=4 " TUNE " --sustained");
    assert_json(run, "winners.0.config.block", "560");
    assert_json(run, "winners.0.sustained", "true");
    assert_json(run, "winners.0.run_marks", "[]");
    assert_true(test_json_number(run, "winners.0.default_us") > 133);
    test_expect(0, ENERGY);
    assert_best("n=1", "560", "time");
    assert_json(test_expect(0, TUNE), "winners.0.config.block", "960");
    unsetenv("FAKE_CUDA_POWER_LIMIT");
}

static void energy_is_right_whatever_the_period_and_the_length_of_a_call(void **state)
{
    static const struct {
        int period_us, call_us;
    } cases[] = {{100000, 40},     {100000, 3100}, {100000, 47000},
                 {100000, 330000}, {20000, 700},   {73000, 700}};
    (void)state;
    test_scripted_space(
        ONE_SIZE
        "params: {us: [1]}\nlet: {fault: '\"right\"', shared: 0, block: 560, micros: us}\n");
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const test_output run = test_expect(0,
                                            "FAKE_NVML_PERIOD_US=%d tune run --space scripted.yaml "
                                            "--sustained --json --config us=%d",
                                            cases[i].period_us, cases[i].call_us);
        assert_true(fabs(test_json_number(run, "runs.0.time_us") / cases[i].call_us - 1) < 0.01);
        assert_energy(run, "runs.0.energy_uj", 400.0 * cases[i].call_us);
    }
}

static void reads_that_fail_or_go_backwards_are_passed_over(void **state)
{
    (void)state;
    test_scripted_space(ONE_SIZE "params: {block: [560]}\n"
                                 "let: {fault: '\"right\"', shared: 0, micros: 700}\n");
    const test_output run =
        test_expect(0, "FAKE_NVML_BAD_READS=7 tune run --space scripted.yaml --sustained --json");
    assert_energy(run, "runs.0.energy_uj", 400.0 * 700);
}

static void five_runs_of_one_config_agree_within_3_percent(void **state)
{
    double least = HUGE_VAL, most = 0;
    (void)state;
    test_scripted_space(ONE_SIZE SPACE);
    for (int seed = 1; seed <= 5; seed++) {
        const test_output run =
            test_expect(0,
                        "FAKE_CUDA_SEED=%d FAKE_CUDA_NOISE=0.05 FAKE_CUDA_WARMUP_US=%d "
                        "tune run --space scripted.yaml --sustained --json",
                        seed, 400000 * seed);
        least = fmin(least, test_json_number(run, "runs.0.energy_uj"));
        most = fmax(most, test_json_number(run, "runs.0.energy_uj"));
    }
    assert_true(least > 0 && most / least < 1.03);
}

/* Time and power each depend on every param, with some ruggedness, and pull apart. */
static double micros_of(int a, int b, int c, int shift)
{
    return 1000 + 20 * (a - 5) * (a - 5) + 45 * abs(b - 3) + 30 * c +
           9 * ((a * 7 + b * 3 + c * shift) % 11);
}

static int threads_of(int a, int b, int c, int shift)
{
    return 420 + 45 * a + 30 * ((b + shift) % 5) - 25 * c + 6 * ((a * shift + b * 5 + c) % 7);
}

static void a_survey_of_200_configs_comes_near_the_best_for_a_fifth_of_the_work(void **state)
{
    enum { SURFACES = 5 };
    double mean_loss = 0;
    for (int shift = 1; shift <= SURFACES; shift++) {
        test_fresh_database(state);
        test_scripted_space(test_format(
            ONE_SIZE
            "params: {a: [0, 1, 2, 3, 4, 5, 6, 7], b: [0, 1, 2, 3, 4], c: [0, 1, 2, 3, 4]}\n"
            "let:\n  fault: '\"right\"'\n  shared: 0\n  shift: %d\n"
            "  micros: 1000 + 20 * (a - 5) * (a - 5) + 45 * abs(b - 3) + 30 * c"
            " + 9 * ((a * 7 + b * 3 + c * shift) %% 11)\n"
            "  block: 420 + 45 * a + 30 * ((b + shift) %% 5) - 25 * c"
            " + 6 * ((a * shift + b * 5 + c) %% 7)\n",
            shift));
        const test_output run = test_expect(0, ENERGY);
        double energies[200], least = HUGE_VAL;
        for (int i = 0; i < 200; i++) {
            const int a = i / 25, b = i / 5 % 5, c = i % 5;
            energies[i] = micros_of(a, b, c, shift) * (120 + 0.5 * threads_of(a, b, c, shift));
            least = fmin(least, energies[i]);
        }
        const int won = (int)(25 * test_json_number(run, "winners.0.config.a") +
                              5 * test_json_number(run, "winners.0.config.b") +
                              test_json_number(run, "winners.0.config.c"));
        const long rows = strtol(test_sql("SELECT count(energy_uj) FROM trials"), NULL, 10);
        print_message("%.1f%% over the least, from %ld figures\n",
                      100 * (energies[won] / least - 1), rows);
        mean_loss += (energies[won] / least - 1) / SURFACES;
        assert_true(rows + 4 <= 200 / 5); /* a finalist's row stands for two measurements */
    }
    /* One run may miss by more, since the real clock decides what noise each config meets. */
    assert_true(mean_loss < 0.025);
}

static void an_exhaustive_search_measures_every_config(void **state)
{
    (void)state;
    test_scripted_space(ONE_SIZE "params: {block: [64, 128]}\nlet: {fault: '\"right\"', shared: 0, "
                                 "micros: block * block / 16}\n");
    test_expect(0, ENERGY);
    assert_string_equal(test_sql("SELECT count(DISTINCT config) FROM trials WHERE energy_uj"), "1");
    test_expect(0, ENERGY " --strategy exhaustive");
    assert_string_equal(test_sql("SELECT count(DISTINCT config) FROM trials WHERE energy_uj"), "2");
}

static void a_config_that_fails_the_audit_does_not_win_on_energy(void **state)
{
    (void)state;
    test_scripted_space("params: {block: [960, 32]}\n"
                        "let: {fault: '\"needs_alignment\" if block == 32 else \"right\"', shared: "
                        "0, micros: 1100 - block / 8}\n");
    assert_json(test_expect(0, ENERGY), "winners.0.config.block", "960");
    assert_contains(test_verdict("block=32"), "in the audit");
}

static void a_winner_for_time_that_fails_under_load_is_replaced(void **state)
{
    (void)state;
    test_scripted_space(ONE_SIZE SPACE);
    test_expect(0, "FAKE_CUDA_FAIL=cuEventSynchronize:1:1 " ENERGY);
    assert_contains(test_verdict("block=960"), "cuEventSynchronize");
    assert_string_equal(test_sql(STORED), "energy|block=260 time|block=560");
}

static void a_run_for_time_removes_an_energy_winner_that_now_fails(void **state)
{
    const char *space =
        ONE_SIZE "params: {block: [960, 32]}\n"
                 "let: {fault: '\"varies\" if block == 32 else \"right\"', shared: 0,\n"
                 "      micros: 1100 - block / 8}\n";
    (void)state;
    test_scripted_space(space);
    test_expect(0, ENERGY " && " TUNE " --retune");
    assert_string_equal(test_sql(STORED), "energy|block=32 time|block=960");
    test_scripted_space(test_format("%sverify: {rtol: 0, atol: 0}", space));
    assert_contains(test_expect(0, TUNE " --retune").err,
                    "the winner for energy at n=1 is removed");
    assert_string_equal(test_sql(STORED), "time|block=960");
}

static void no_energy_is_stored_without_a_counter_of_ones_own(void **state)
{
    static const struct {
        const char *setting, *words;
    } cases[] = {
        {"FAKE_NVML_ENERGY=3", "no energy counter"},
        {"FAKE_NVML_INIT=9", "cannot be loaded"},
        {"FAKE_NVML_PROCESSES=3", "shared with another process"},
        {"FAKE_NVML_MIG=1", "MIG"},
        {"FAKE_NVML_PERIOD_US=1e12", "does not advance"},
    };
    test_scripted_space(ONE_SIZE SPACE);
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        test_fresh_database(state);
        assert_contains(test_expect(1, "%s " ENERGY, cases[i].setting).err, cases[i].words);
        const test_output run = test_expect(0, "%s " TUNE " --sustained", cases[i].setting);
        assert_contains(run.err, cases[i].words);
        assert_json(run, "winners.0.sustained", "true");
        assert_string_equal(test_sql(ENERGIES), "0");
        assert_string_equal(test_sql(STORED), "time|block=960");
    }
    const test_output run =
        test_expect(0, "FAKE_NVML_PROCESSES=3 tune run --space scripted.yaml --sustained --json");
    assert_contains(run.err, "shared");
    assert_json(run, "runs.0.energy_uj", "null");
}

static void what_cannot_be_put_under_a_steady_load_is_refused(void **state)
{
    (void)state;
    test_scripted_space(ONE_SIZE SPACE);
    assert_contains(test_expect(2, TUNE " --objective power").err, "time, energy or edp");
    assert_contains(test_expect(2, ENERGY " --problem n=1..64").err, "cannot tune a range");
    assert_contains(test_expect(2, TUNE " --sustained --shard 0/2").err, "after `tune merge`");
    assert_contains(test_expect(2, ENERGY " --renew").err, "for time alone");
    assert_contains(test_expect(2, "tune --replay any.csv --sustained").err, "need a GPU");
}

static void every_objective_survives_an_export_a_merge_an_edit_and_a_prune(void **state)
{
    tune_every_objective();
    const char *exported = test_expect(0, "tune export --format json | tee all.json").out;
    assert_contains(exported, "\"energy_winners\": [");
    assert_contains(test_expect(0, "tune export --format csv").out, ",edp,true,4");
    assert_contains(test_expect(0, "tune export scripted --format t4").out, "\"unit\": \"J\"");
    assert_contains(test_expect(0, "tune export scripted --format kernel-tuner").out,
                    "nvml_energy");
    assert_string_equal(
        test_expect(0,
                    "tune import all.json --db in.db >&2 && tune export --format json --db in.db")
            .out,
        exported);
    test_expect(0, "sed 's/\"edp\"/\"heat\"/' all.json >bad.json");
    assert_contains(test_expect(2, "tune import bad.json").err, "energy_winners[1].objective");
    test_expect(0, "sed 's/, 260, /, /' scripted.yaml >fewer.yaml");
    const test_output gate =
        test_expect(1, "tune check --space fewer.yaml --against all.json 2>&1");
    assert_contains(gate.out, "for energy: 260 is no longer a value");

    const char *energies = test_sql(ENERGIES);
    test_expect(0, "cp \"$KTUNE_DB\" first.db");
    test_fresh_database(state);
    test_expect(0, "tune merge first.db");
    assert_string_equal(test_sql(ENERGIES), energies);
    assert_string_equal(test_expect(0, "tune export --format json").out, exported);

    test_expect(0, "echo '// a comment' >>scripted.cu && " TUNE " && tune prune --stale --trials");
    assert_best("n=1 ktune.objective=energy", "260", "energy");
    assert_json(test_expect(0, "tune explain scripted --json"),
                "explanations.0.energy.points.0.pareto", "true");
    assert_json(test_expect(0, "tune list --json"), "winners.3", "(none)");
}

static void the_exported_header_has_a_lookup_for_each_objective(void **state)
{
    (void)state;
    tune_every_objective();
    test_write("main.c",
               "#include <stdio.h>\n#include \"tuned.h\"\n"
               "#define BLOCK(p) (int)p##_lookup(p##_find(\"Fake GPU\"), 1, NULL)->block\n"
               "int main(void) { printf(\"%d %d %d\", BLOCK(ktune_scripted),\n"
               "    BLOCK(ktune_scripted_energy), BLOCK(ktune_scripted_edp)); }\n");
    assert_string_equal(
        test_expect(0, "tune export --format c -o tuned.h && cc main.c -lm && ./a.out").out,
        "960 260 560");
}

static void a_tuner_takes_the_objective_and_a_plan_launches_its_winner(void **state)
{
    ktune_table *table;
    ktune_plan *plan;
    (void)state;
    dlopen(BUILD_DIR "/fake/libnvidia-ml.so.1", RTLD_NOW); /* as for the driver: by its SONAME */
    test_gpu();
    ktune_tuner *tuner =
        test_tuner(test_scripted_space(ONE_SIZE SPACE), "objective=energy sustained");
    assert_ok(ktune_tuner_run(tuner, &test_err));
    assert_int_equal(ktune_config_int(ktune_tuner_winner(tuner, 0), "block", 0), 260);
    assert_contains(test_tuner_output(tuner, KTUNE_OUTPUT_TRIALS_CSV), ",sustained_us,energy_uj\n");
    assert_ok(ktune_tuner_open_table(&table, tuner, NULL, "n=? ktune.objective=energy", &test_err));
    test_vectors vectors = test_make_vectors(1);
    assert_ok(ktune_plan_open(&plan, table, TEST_SCRIPTED_SIGNATURE, &vectors.n, 1, 0, &test_err));
    assert_ok(test_launch_on(plan, &vectors, NULL, &test_err));
    assert_int_equal(test_use_fake_gpu()->last_block, 260);
    test_check_vectors(&vectors, 2);
    ktune_plan_close(plan);
    ktune_table_close(table);
    ktune_tuner_close(tuner);
}

static void explain_shows_the_pareto_front(void **state)
{
    (void)state;
    test_scripted_space(ONE_SIZE SPACE);
    test_expect(0, ENERGY " --strategy exhaustive");
    const test_output run = test_expect(0, "tune explain scripted --json");
    assert_json(run, "explanations.0.config.block", "960");
    assert_json(run, "explanations.0.energy.winners.0.config.block", "260");
    for (int i = 0; i < 4; i++)
        assert_json(run, test_format("explanations.0.energy.points.%d.pareto", i),
                    i < 3 ? "true" : "false");
    assert_contains(test_expect(0, "tune explain scripted").out, "least energy");
}

static void a_database_of_level_3_is_read_merged_and_migrated(void **state)
{
    (void)state;
    test_scripted_space(ONE_SIZE SPACE);
    test_expect(0, TUNE " && cp \"$KTUNE_DB\" new.db");
    test_sql(
        "DELETE FROM migrations WHERE level = 4;"
        "ALTER TABLE trials DROP COLUMN sustained_us; ALTER TABLE trials DROP COLUMN energy_uj;"
        "ALTER TABLE winners DROP COLUMN is_sustained; ALTER TABLE winners DROP COLUMN energy_uj;"
        "ALTER TABLE winners DROP COLUMN baselines");
    assert_best("n=1 ktune.objective=energy", "960", "time");
    assert_json(test_expect(0, "tune explain scripted --json"), "explanations.0.search.tried", "4");
    test_expect(0, "tune merge \"$KTUNE_DB\" --db new.db");
    assert_json(test_expect(0, ENERGY), "winners.0.reused", "4");
    assert_string_equal(test_sql(STORED), "energy|block=260 time|block=960");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TUNING_TEST(each_objective_has_its_own_winner),
        TUNING_TEST(a_problem_with_no_energy_winner_gets_its_fastest_config),
        TUNING_TEST(a_steady_load_ranks_by_the_clocks_that_it_leaves),
        TUNING_TEST(energy_is_right_whatever_the_period_and_the_length_of_a_call),
        TUNING_TEST(reads_that_fail_or_go_backwards_are_passed_over),
        TUNING_TEST(five_runs_of_one_config_agree_within_3_percent),
        TUNING_TEST(a_survey_of_200_configs_comes_near_the_best_for_a_fifth_of_the_work),
        TUNING_TEST(an_exhaustive_search_measures_every_config),
        TUNING_TEST(a_config_that_fails_the_audit_does_not_win_on_energy),
        TUNING_TEST(a_winner_for_time_that_fails_under_load_is_replaced),
        TUNING_TEST(a_run_for_time_removes_an_energy_winner_that_now_fails),
        TUNING_TEST(no_energy_is_stored_without_a_counter_of_ones_own),
        TUNING_TEST(what_cannot_be_put_under_a_steady_load_is_refused),
        TUNING_TEST(every_objective_survives_an_export_a_merge_an_edit_and_a_prune),
        TUNING_TEST(the_exported_header_has_a_lookup_for_each_objective),
        TUNING_TEST(a_tuner_takes_the_objective_and_a_plan_launches_its_winner),
        TUNING_TEST(explain_shows_the_pareto_front),
        TUNING_TEST(a_database_of_level_3_is_read_merged_and_migrated),
    };
    if (!KT_HAS_NVML)
        return 0;
    test_use_fake_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
