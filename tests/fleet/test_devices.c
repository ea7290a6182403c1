/* `--device all`, on several fake GPUs. */
#include <stdlib.h>
#include <string.h>

#include "tests/support/tuning.h"

#define TUNE " tune --space scripted.yaml --json --device all"
#define SIZES "problem: {n: [64, 128, 256, 512, 1024, 2048]}\n"
#define WINNERS_BY_MODEL                                                                           \
    "SELECT name, count(*) FROM winners JOIN gpus ON id = gpu WHERE config = 'block=128'"          \
    " GROUP BY name"
#define TRIALS                                                                                     \
    "SELECT count(*), count(DISTINCT gpu || problem || config) FROM trials JOIN runs ON id = run"

static void each_model_is_tuned_and_like_gpus_share_out_the_problems(void **state)
{
    (void)state;
    test_scripted_space(SIZES);
    const test_output run = test_expect(0, "FAKE_CUDA_MODELS=90,80,90" TUNE);
    assert_string_equal(test_sql(WINNERS_BY_MODEL), "Fake sm_80|6 Fake sm_90|6");
    assert_string_equal(test_sql(TRIALS), "36|36");
    assert_string_equal(test_sql("SELECT count(DISTINCT run) FROM winners"), "3");
    assert_string_equal(test_sql("SELECT gpu_cc, target_cc FROM cubins ORDER BY 1"), "80|80 90|90");
    assert_json(run, "winners.0.device", "0");
    assert_json(run, "winners.1.device", "2");
    assert_json(run, "winners.11.gpu", "Fake sm_80");
    assert_json(test_expect(0, "FAKE_CUDA_MODELS=90,80,90" TUNE), "measured", "0");
}

static void identical_gpus_compile_no_more_than_one_does(void **state)
{
    (void)state;
    test_scripted_space(SIZES "macros: [block]\n");
    const char *alone = test_json(test_expect(0, "KTUNE_CACHE=one" TUNE), "compiled");
    const test_output run =
        test_expect(0, "KTUNE_CACHE=four FAKE_CUDA_MODELS=90,90,90,90" TUNE " --jobs 1");
    assert_json(run, "compiled", alone);
    assert_string_not_equal(alone, "0");
}

static void only_visible_gpus_are_tuned(void **state)
{
    (void)state;
    test_scripted_space("");
    test_expect(0, "FAKE_CUDA_MODELS=90,80,86 CUDA_VISIBLE_DEVICES=2,0" TUNE);
    assert_string_equal(test_sql(WINNERS_BY_MODEL), "Fake sm_86|1 Fake sm_90|1");
    assert_contains(test_expect(1, "FAKE_CUDA_MODELS=90,80 CUDA_VISIBLE_DEVICES=" TUNE).err,
                    "Tuning needs a GPU");
}

/* The hang outlasts the test, so the winners can only come from a GPU that did not wait for it. */
static void a_gpu_that_is_stuck_holds_no_other_up(void **state)
{
    (void)state;
    test_scripted_space("problem: {n: {values: [64, 128, 256, 512, 1024, 2048], match: exact}}\n"
                        "let: {fault: '\"hangs\" if n == 64 and block == 256 else \"right\"',\n"
                        "      micros: 10 + abs(block - 128) / 16, shared: 0}\n");
    const test_output run =
        test_expect(1, "FAKE_CUDA_MODELS=90,90" TUNE " --timeout 5m & pid=$!\n"
                       "while kill -0 $pid && ! tune list | grep -qF 'n=2^11'; do sleep 0.1; done\n"
                       "kill $pid; wait $pid");
    assert_json(run, "unfinished.0.problem", "{\"n\":64}");
    assert_json(run, "unfinished.0.reason", "interrupted");
    assert_string_equal(test_sql(WINNERS_BY_MODEL), "Fake sm_90|5");
}

static void a_budget_of_time_ends_no_other_gpus_compiles(void **state)
{
    (void)state;
    test_scripted_space(SIZES "params: {block: {from: 64, to: 256, step: 4}}\nmacros: [block]\n");
    const test_output run = test_expect(0, "FAKE_CUDA_MODELS=90,90,90" TUNE " --budget 50ms");
    assert_json(run, "unfinished", "[]");
    assert_json(run, "winners.5.problem", "{\"n\":2048}");
}

static void models_that_share_one_compiler_each_spend_their_whole_budget(void **state)
{
    (void)state;
    test_scripted_space(SIZES "params: {block: {from: 64, to: 256, step: 16}}\nmacros: [block]\n");
    test_expect(0, "KTUNE_CACHE=cold FAKE_CUDA_MODELS=90,90,90" TUNE
                   " --strategy model --budget 8 --jobs 1");
    assert_string_equal(test_sql(TRIALS), "48|48");
}

#define FAILING "FAKE_CUDA_FAIL=cuStreamCreate:0:999 FAKE_CUDA_FAIL_DEVICE=0"

static void an_identical_gpu_takes_over_from_one_that_fails(void **state)
{
    (void)state;
    test_scripted_space(SIZES);
    const test_output run = test_expect(0, "FAKE_CUDA_MODELS=90,90 " FAILING TUNE);
    assert_contains(run.err, "GPU 0: it has failed, so an identical GPU takes its work over");
    assert_json(run, "winners.0.device", "1");
    assert_string_equal(test_sql(WINNERS_BY_MODEL), "Fake sm_90|6");
}

static void a_model_that_fails_loses_no_work_of_the_others(void **state)
{
    (void)state;
    test_scripted_space(SIZES);
    test_output run = test_expect(1, "FAKE_CUDA_MODELS=80,90 " FAILING TUNE);
    assert_contains(run.err, "tune: GPU 0: ");
    assert_json(run, "winners.5.gpu", "Fake sm_90");
    assert_string_equal(test_sql(WINNERS_BY_MODEL), "Fake sm_90|6");

    run = test_expect(1, "FAKE_CUDA_MODELS=30,86" TUNE);
    assert_contains(run.err, "GPU 0 is left out");
    assert_contains(run.err, "1 of 2 GPUs could not be tuned");
    assert_string_equal(test_sql(WINNERS_BY_MODEL), "Fake sm_86|6 Fake sm_90|6");
}

static void a_fault_of_the_space_is_told_once(void **state)
{
    (void)state;
    test_scripted_space(SIZES "bytes: 12 // (block - block)\n");
    const char *errors = test_expect(2, "FAKE_CUDA_MODELS=90,90,80" TUNE).err;
    const char *first = strstr(errors, "scripted.yaml:");
    assert_non_null(first);
    assert_null(strstr(first + 1, "scripted.yaml:"));
}

static void a_shard_may_use_every_gpu(void **state)
{
    (void)state;
    test_scripted_space(SIZES);
    for (int i = 0; i < 2; i++)
        test_expect(0, "FAKE_CUDA_MODELS=90,90,80" TUNE " --shard %d/2 --db %d.db", i, i);
    assert_string_equal(test_expect(0, "tune merge 0.db 1.db").err, "");
    assert_string_equal(test_sql(TRIALS), "36|36");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TUNING_TEST(each_model_is_tuned_and_like_gpus_share_out_the_problems),
        TUNING_TEST(identical_gpus_compile_no_more_than_one_does),
        TUNING_TEST(only_visible_gpus_are_tuned),
        TUNING_TEST(a_gpu_that_is_stuck_holds_no_other_up),
        TUNING_TEST(a_budget_of_time_ends_no_other_gpus_compiles),
        TUNING_TEST(models_that_share_one_compiler_each_spend_their_whole_budget),
        TUNING_TEST(an_identical_gpu_takes_over_from_one_that_fails),
        TUNING_TEST(a_model_that_fails_loses_no_work_of_the_others),
        TUNING_TEST(a_fault_of_the_space_is_told_once),
        TUNING_TEST(a_shard_may_use_every_gpu),
    };
    test_use_fake_gpu();
    unsetenv("CUDA_VISIBLE_DEVICES");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
