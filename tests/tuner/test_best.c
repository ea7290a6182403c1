/* `tune best`, on a machine with no GPU and on the fake one. */
#include <jansson.h>

#include "tests/support/fake_gpu.h"
#include "tests/support/tuned.h"

#define SPACE                                                                                      \
    "name: s\nproblem: {type: [f32], n: [1]}\nparams: {block: [32, 64, 96]}\n"                     \
    "constraints: [n != 13]"

static const test_winner winners[] = {
    {"Fake GPU", "type=f32 n=1024", "block=64", KT_MEASURED},
    {"sm_80", "type=f32 n=1024", "block=96", KT_REPLAYED},
};

static int set_up(void **state)
{
    (void)state;
    const kt_space *space = test_lookup_space(SPACE, "1");
    test_use_fake_gpu();
    test_store_winners("one.db", space, winners, 1);
    test_store_winners("two.db", space, winners, 2);
    return 0;
}

static test_output best(int gpu_count, const char *arguments)
{
    return test_shell("FAKE_CUDA_COUNT=%d tune best %s", gpu_count, arguments);
}

/* The JSON answer on one line, with its keys in order. */
static const char *best_json(int gpu_count, const char *arguments)
{
    char line[2048] = "";
    const test_output run = best(gpu_count, test_format("--json %s", arguments));
    json_t *object = json_loads(run.out, 0, NULL);
    if (run.status != 0 || !object)
        fail_msg("%s: %s%s", arguments, run.out, run.err);
    json_dumpb(object, line, sizeof line - 1, JSON_COMPACT | JSON_SORT_KEYS);
    json_decref(object);
    return test_format("%s", line);
}

static void the_answer_is_a_winner_with_its_kind_of_match(void **state)
{
    (void)state;
    const char *answer = best_json(1, "s type=f32 n=1000 --db two.db");
    assert_contains(answer, "\"asked\":{\"gpu\":\"Fake GPU\",\"problem\":{\"n\":1000,");
    assert_contains(answer, "\"config\":{\"block\":64}");
    assert_contains(answer, "\"match\":\"nearest\",\"objective\":\"time\",\"origin\":\"measured\"");
    assert_contains(answer, "\"problem\":{\"n\":1024,");
    assert_contains(answer, "\"stale\":false,\"sustained\":false,\"time_us\":12.5");

    answer = best_json(1, "s type=f32 n=1Ki --db two.db --gpu sm_86");
    assert_contains(answer, "\"gpu\":\"sm_80\",\"match\":\"similar-gpu\",\"objective\":\"time\","
                            "\"origin\":\"replayed\"");
    assert_contains(best(1, "space.yaml type=f32 n=2^10 --db two.db --gpu sm_80").out, "replayed");
    assert_contains(best(1, "s type=f32 n=2^10 --db two.db").out, "block=64\n\nmatch: exact");
}

static void a_default_has_no_origin_and_no_time(void **state)
{
    (void)state;
    const char *answer = best_json(1, "s type=f64 n=1 --db two.db");
    assert_contains(answer, "\"config\":{\"block\":32}");
    assert_contains(answer, "\"match\":\"default\"");
    assert_contains(answer, "\"origin\":null");
    assert_contains(answer, "\"time_us\":null");
}

static void with_no_gpu_the_only_tuned_one_is_meant(void **state)
{
    (void)state;
    assert_contains(best_json(0, "s type=f32 n=1024 --db one.db"), "\"match\":\"exact\"");
    const test_output run = best(0, "s type=f32 n=1024 --db two.db");
    assert_int_equal(run.status, 2);
    assert_contains(run.err, "--gpu: 'Fake GPU', 'sm_80'");
}

static void a_built_in_space_needs_no_database(void **state)
{
    (void)state;
    assert_contains(best_json(0, "reduce n=1000"), "\"shipped\":true");
    assert_contains(best(0, "reduce n=1000 --db none.db").err,
                    "none.db: there is no such database");
    assert_int_equal(test_shell("test -e none.db").status, 1);
}

static void a_failure_has_its_status_and_cause(void **state)
{
    static const struct {
        const char *arguments;
        int status;
        const char *words;
    } cases[] = {
        {"--db one.db s type=f32 n=13", 1, "no answer for 'type=f32 n=13'"},
        {"--db one.db s type=f32 n=1 ktune.match=exact", 1, "no answer"},
        {"--db one.db reduce op=mean n=1", 1, "the default fails 'op in [\"sum\", "},
        {"--db one.db t n=1", 1, "no space 't'"},
        {"--db none.db s n=1", 1, "no such database"},
        {"--db space.yaml reduce n=1", 1, "space.yaml: the file is not a ktune database"},
        {"--db one.db", 2, "space"},
        {"--db one.db s n=1", 2, "needs a value for 'type'"},
        {"--db one.db s type=f32 'n=?'", 2, "needs a number for 'n'"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const test_output run = best(1, cases[i].arguments);
        assert_contains(run.err, cases[i].words);
        assert_int_equal(run.status, cases[i].status);
        assert_string_equal(run.out, "");
    }
}

static void a_space_may_have_no_problem_keys(void **state)
{
    (void)state;
    test_write("plain.card.csv", "block,time_ms\n32,2\n64,1\n");
    assert_int_equal(test_shell("tune --replay plain.card.csv --db plain.db").status, 0);
    assert_contains(best(0, "plain --db plain.db").out, "block=64\n\nmatch: exact, on card\n");
}

static void a_winner_is_stale_once_its_source_has_changed(void **state)
{
    (void)state;
    test_write("kernel.cu", "__global__ void k(float *y) { *y = 1; }\n");
    assert_contains(best_json(1, "s type=f32 n=1 --db one.db"), "\"stale\":true");
    assert_contains(best(1, "s type=f32 n=1 --db one.db").out, "stale");
    assert_contains(best(1, "s type=f64 n=1 --db one.db").out, "stale");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_answer_is_a_winner_with_its_kind_of_match),
        cmocka_unit_test(a_default_has_no_origin_and_no_time),
        cmocka_unit_test(with_no_gpu_the_only_tuned_one_is_meant),
        cmocka_unit_test(a_built_in_space_needs_no_database),
        cmocka_unit_test(a_failure_has_its_status_and_cause),
        cmocka_unit_test(a_space_may_have_no_problem_keys),
        cmocka_unit_test(a_winner_is_stale_once_its_source_has_changed),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
