/* How ranges are written, in a space's file and after --problem. */
#include "tests/support/tuning.h"
#include "tuner/domain/problems.h"

static const char *space_with(const char *problem)
{
    return test_format("name: s\nsource: kernel.cu\nproblem: %s\nparams: {block: [32]}\n"
                       "args: {y: {type: f32, count: 1, role: out}}\n"
                       "launch: {kernel: k, grid: 1, block: block, args: [y]}\n",
                       problem);
}

static ktune_status try_list(const char **out, const char *problem, const char *flag)
{
    kt_space *space;
    kt_problems problems;
    const kt_strings flags = {&flag, flag != NULL};
    KT_TRY(test_try_space(&space, space_with(problem), ""));
    KT_TRY(kt_problems_list(&problems, space, &flags, &test_arena, &test_err));
    *out = "";
    for (size_t i = 0; i < problems.count; i++)
        *out =
            test_format("%s%s; ", *out, kt_problem_label(&problems.items[i], space, &test_arena));
    for (size_t i = 0; i < problems.range_count; i++)
        *out = test_format("%s%s; ", *out, kt_range_label(&problems.ranges[i], space, &test_arena));
    return KTUNE_OK;
}

static void ranges_and_values_combine(void **state)
{
    static const char *const cases[][3] = {
        {"{n: {range: [1, 2^30]}}", NULL, "n=1..2^30; "},
        {"{n: {range: [1, 1000], multiple_of: 64}}", NULL, "n=64..960:64; "},
        {"{n: {range: [1, 99], values: [5, 7]}}", NULL, "n=5; n=7; n=1..99; "},
        {"{n: {range: [5, 5]}}", NULL, "n=5; "},
        {"[{n: [5]}, {n: {range: [1, 9]}}, {n: {range: [1, 9]}}]", NULL, "n=5; n=1..9; "},
        {"{m: [1, 2], n: {range: [1, 9]}}", NULL, "m=1 n=1..9; m=2 n=1..9; "},
        {"{type: [u8, f64], n: {range: [1, 2^32 // sizeof(type)]}}", NULL,
         "type=u8 n=1..2^32; type=f64 n=1..2^29; "},
        {"{type: [u8], n: {range: [1, 2^32 // sizeof(type)]}}", "type=f32", "type=f32 n=1..2^30; "},
        {"{n: [5]}", "n=1..1e3", "n=1..1000; "},
        {"{n: [5]}", "n=1Ki..1Mi:256,7", "n=7; n=2^10..2^20:256; "},
        {"{n: {range: [8, 64], multiple_of: 8}}", "n=1..20", "n=8..16:8; "},
        {"{n: {range: [8, 64], multiple_of: 8}}", "n=3", "n=3; "},
        {"{m: {range: [1, 9]}, n: {range: [1, 9]}}", "m=4", "m=4 n=1..9; "},
        {"{path: [a], n: [1]}", "path=../b", "path=../b n=1; "},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const char *listed;
        assert_ok(try_list(&listed, cases[i][0], cases[i][1]));
        assert_string_equal(listed, cases[i][2]);
    }
}

static void a_bad_range_is_refused_with_its_cause(void **state)
{
    static const char *const cases[][3] = {
        {"{n: {range: [9, 1]}}", NULL, "9 is above 1"},
        {"{n: {range: [-1, 1]}}", NULL, "starts below 0"},
        {"{n: {range: [1, 2, 3]}}", NULL, "the least and the greatest size"},
        {"{n: {range: 1..9}}", NULL, "the least and the greatest size"},
        {"{n: {range: [1, 2.5]}}", NULL, "2.5"},
        {"{n: {range: [1, 9], multiple_of: 10}}", NULL, "has no multiple of 10"},
        {"{n: {range: [1, 9], multiple_of: 0}}", NULL, "'multiple_of' must be a whole number"},
        {"{n: {values: [1], multiple_of: 2}}", NULL, "'multiple_of' needs a 'range'"},
        {"{n: {range: [1, 9], multiple: 2}}", NULL, "multiple_of"},
        {"{n: {range: [1, 9], match: exact}}", NULL, "its 'match' is not 'nearest'"},
        {"{t: {range: [1, 9], values: [a]}}", NULL, "it is a string"},
        {"{m: {range: [1, 9]}, n: {range: [1, m]}}", NULL, "and not on 'm'"},
        {"{n: {range: [1, n]}}", NULL, "and not on 'n'"},
        {"{n: [1]}", "n=1..", "write the range of 'n' as"},
        {"{n: [1]}", "n=..9", "write the range of 'n' as"},
        {"{n: [1]}", "n=1..x", "'x' is not"},
        {"{n: [1]}", "n=1..9:0", "a multiple of at least 1"},
        {"{n: [1]}", "n=1..2^63", "overflow"},
        {"{n: {values: [1], match: at_least}}", "n=1..9", "its 'match' is not 'nearest'"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++)
        assert_fails(try_list(&(const char *){0}, cases[i][0], cases[i][1]), KTUNE_ERROR_INVALID,
                     cases[i][2]);
}

static void a_range_changes_no_revision_and_is_stored_as_a_list(void **state)
{
    (void)state;
    const kt_space *space =
        test_space(space_with("{n: {range: [1, 9], multiple_of: 2, default: 4}}"), "");
    kt_node stored;
    KT_SCOPED(kt_text) json = {0};
    assert_true(space->revision == test_space(space_with("{n: [5]}"), "")->revision);
    assert_ok(kt_space_stored_document(&stored, space, &test_arena, &test_err));
    kt_json_add_node(&json, kt_node_find(&stored, "problem"));
    assert_string_equal(json.data, "{\"n\": {\"default\": \"4\", \"values\": [\"2\", \"8\"]}}");
}

static void commands_that_take_one_size_say_so(void **state)
{
    (void)state;
    test_scripted_space("problem: {n: {range: [1, 2^16]}}");
    assert_contains(test_expect(0, "tune check --space scripted.yaml").out, ": 1 range; 3 legal");
    assert_json(test_expect(0, "tune run --space scripted.yaml --json"), "runs.0.problem.n", "512");
    assert_contains(test_expect(2, "tune --space scripted.yaml --problem n=1..").err,
                    "tune: write");
    assert_contains(test_expect(2, "tune run --space scripted.yaml --problem n=1..9").err,
                    "not a range");
    test_write("scripted.gpu.csv", "block,time_ms\n64,1\n");
    assert_contains(test_expect(2, "tune --replay scripted.gpu.csv --space scripted.yaml").err,
                    "not of a range");
    test_scripted_space("problem: {n: 1..2^16}");
    assert_contains(test_expect(2, "tune check --space scripted.yaml").err,
                    "{range: [LEAST, MOST]}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_and_values_combine),
        cmocka_unit_test(a_bad_range_is_refused_with_its_cause),
        cmocka_unit_test(a_range_changes_no_revision_and_is_stored_as_a_list),
        TUNING_TEST(commands_that_take_one_size_say_so),
    };
    test_use_fake_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
