/* `tune check`, and flags that are wrong. */
#include "tests/support/small_space.h"

#include <string.h>

#include "base/space/recipe.h"
#include "gpu/cache.h"

static const char source[] = "template <int B> __global__ void k(float *x, float *y)\n"
                             "{ static_assert(B != 96, \"not 96\"); *y = B * *x; }\n";

static test_output check(const char *changes, const char *flags)
{
    test_write("kernel.cu", source);
    test_write("s.yaml", test_small_space(changes));
    return test_shell("tune check --space s.yaml %s", flags);
}

/* Its JSON, with no white space. */
static const char *check_json(const char *changes, const char *flags)
{
    return check(changes, test_format("--json %s | tr -d ' \\n'", flags)).out;
}

static void it_counts_the_legal_configs_of_the_first_problem(void **state)
{
    static const char space[] =
        "params: {block: {from: 32, to: 4096, times: 2}}\nproblem: {n: [256, 1Mi]}\n"
        "constraints: [block <= n, gpu.cc >= 90 or block == 32]";
    const test_output run = check(space, "");
    (void)state;
    assert_int_equal(run.status, 0);
    assert_contains(run.out, "2 problems; 4 legal configs on sm_90 for n=256\n");
    assert_string_equal(run.err, "");
    assert_contains(check_json(space, ""), "\"compiled\":0,\"compile_failed\":0");
    assert_contains(check_json(space, "--problem n=1Mi"), "\"configs\":6,");
    assert_contains(check_json(space, "--arch sm_80"), "\"configs\":1,");
    assert_int_equal(test_shell("test -e .local").status, 1); /* it makes no database */
}

static void a_problem_with_no_legal_config_names_a_rule(void **state)
{
    const test_output run = check("constraints: n > 1024", "");
    (void)state;
    assert_int_equal(run.status, 1);
    assert_contains(
        run.err,
        "No config is legal for n=2^10.\ns.yaml:1:14: the first, block=32, breaks this: n > 1024");
    assert_contains(run.err, "1 of 2 problems have no legal config");
}

static void a_count_that_is_unknown_is_not_given(void **state)
{
    const test_output run =
        check("params: {block: 32, a: &r {from: 0, to: 255}, b: *r, c: *r, d: *r, e: *r}\nproblem: "
              "{n: [256]}\nmacros: all\n"
              "constraints: ((((a*257 + b)*257 + c)*257 + d)*257 + e) * 7919 % 1000000007 == 0",
              "--json");
    (void)state;
    assert_int_equal(run.status, 0);
    assert_contains(run.out, "\"configs\": null");
    assert_contains(run.err, "warning: the constraint solver gave up for n=256");
}

static void a_warning_leaves_the_status_and_the_json_alone(void **state)
{
    const test_output run = check("constraints: block > 32\ndefault: {block: 32}", "--json");
    (void)state;
    assert_int_equal(run.status, 0);
    assert_contains(run.err, "warning: no default is legal for n=2^10");
    assert_int_equal(run.out[0], '{');
}

static void one_bad_instance_in_a_batch_fails_only_itself(void **state)
{
    static const char space[] = "params: {block: {from: 32, to: 256, step: 32}}";
    const test_output run = check(space, "--compile --jobs 1");
    (void)state;
    assert_int_equal(run.status, 1);
    assert_contains(run.out, "7 programs compiled, 1 failed");
    assert_contains(run.err, "block=96 does not compile: kernel.cu(2): error: static assertion");
    assert_null(strstr(run.err, "\nkernel.cu(2): error"));
    assert_contains(check_json(space, "--compile"), "\"compiled\":7,\"compile_failed\":1");
}

static void code_that_another_nvrtc_cached_is_compiled_again(void **state)
{
    const kt_space *space = test_space(test_small_space(""), source);
    const kt_point point = test_point(space, "n=1", "block=32");
    kt_code code = {
        .image = "old", .size = 3, .symbols = "k\n", .target.cc = 90, .compiler_version = 11000};
    kt_recipe recipe;
    (void)state;
    assert_ok(kt_recipe_make(&recipe, space, &space->launch, &point, &test_arena, &test_err));
    kt_cache_put(&(kt_batch){&recipe.program, 1, {.cc = 90}, NULL}, &code);
    assert_int_equal(check("", "--compile").status, 0);
    assert_true(kt_cache_read(&code, recipe.program.key, 90, &test_arena) == KTUNE_OK);
    assert_true(code.compiler_version >= 12000);
}

static void arguments_are_checked_against_the_kernels_parameters(void **state)
{
    static const char *const cases[][2] = {
        {"float *, float *, int", "k<32> takes 3 arguments, but the step gives 2"},
        {"", "k<32> takes 0 arguments"},
        {"float *, short", "but argument 2 of k<32> has 2 bytes"},
        {"float *, Large", "but argument 2 of k<32> has 4000 bytes"},
    };
    (void)state;
    check("", "");
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        test_write("kernel.cu",
                   test_format(
                       "struct Large { char c[4000]; };\ntemplate <int> __global__ void k(%s) {}\n",
                       cases[i][0]));
        const test_output run = test_shell("tune check --space s.yaml --compile");
        assert_int_equal(run.status, 2);
        assert_contains(run.err, cases[i][1]);
    }
}

static void arch_takes_specific_targets(void **state)
{
    (void)state;
    check("", "");
    test_write("kernel.cu",
               "template <int> __global__ void k(float *x, float *)\n"
               "{ __shared__ float s[13000]; s[int(*x)] = 1; *x = s[threadIdx.x]; }\n");
    assert_int_equal(test_shell("tune check --space s.yaml --compile --arch sm_90a").status, 0);
    /* Only sm_90a allows over 48 KiB of static shared memory, and its code is not reused. */
    assert_int_equal(test_shell("tune check --space s.yaml --compile --arch sm_90").status, 1);
    assert_int_equal(test_shell("tune check --space s.yaml --arch sm_100f").status, 0);
    assert_int_equal(test_shell("tune check --space s.yaml --arch sm_80a").status, 2);
}

static void a_budget_compiles_a_sample(void **state)
{
    (void)state;
    assert_contains(check_json("problem: {n: 1}\nparams: {block: {from: 100, to: 1000}}",
                               "--compile --budget 3"),
                    "\"compiled\":3,");
}

static void the_reference_is_compiled_too(void **state)
{
    const test_output run =
        check("verify: {reference: {kernel: gone, grid: 1, block: 1, args: y}}", "--compile");
    (void)state;
    assert_int_equal(run.status, 1);
    assert_contains(run.err, "the reference does not compile");
}

static void only_compiling_needs_nvrtc(void **state)
{
    (void)state;
    check("", "");
    assert_int_equal(test_shell("KTUNE_NVRTC=./none.so tune check --space s.yaml").status, 0);
    const test_output run = test_shell("KTUNE_NVRTC=./none.so tune check --space s.yaml --compile");
    assert_int_equal(run.status, 1);
    assert_contains(run.err, "cannot load $KTUNE_NVRTC");
}

static void a_list_with_no_problem_of_the_space_says_so(void **state)
{
    (void)state;
    check("", "");
    test_write("r.csv", "block,time_ms\n32,1\n");
    static const struct {
        const char *list, *words;
        int status;
    } cases[] = {
        {"smal: n=1\n", "no problem of 'small', but some of 'smal'", 2},
        {"transpose: n=1\n", "p.txt lists no problem of 'small'", 0},
        {"", "p.txt lists no problem of 'small'", 0},
    };
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        test_write("p.txt", cases[i].list);
        const test_output run =
            test_shell("tune --space s.yaml --replay r.csv --gpu g --problems p.txt");
        assert_contains(run.err, cases[i].words);
        assert_int_equal(run.status, cases[i].status);
    }
}

static void a_bad_flag_exits_with_2_and_its_cause(void **state)
{
    static const char *const cases[][2] = {
        {"check", "say which space with --space"},
        {"chek", "did you mean 'check'?"},
        {"s.yaml", "tune --space s.yaml"},
        {"check s.yaml", "takes only flags"},
        {"check --spaec s.yaml", "did you mean '--space'?"},
        {"check --space", "--space needs a value"},
        {"check --space gone.yaml", "cannot read gone.yaml"},
        {"check --space .", "Is a directory"},
        {"check --space gone", "neither a file nor the name of an installed space"},
        {"check --space s.yaml --space s.yaml", "given twice"},
        {"check --space s.yaml --compile=no", "takes no value"},
        {"check --space s.yaml --seed 1", "does not take --seed"},
        {"check --space s.yaml --arch hopper", "such as sm_90"},
        {"check --space s.yaml --budget 3", "with --compile"},
        {"check --space s.yaml --compile --jobs 0", "--jobs needs an integer"},
        {"check --space s.yaml --problem m=1", "did you mean 'n'?"},
        {"check --space s.yaml --problem n=big", "'n' is a size"},
        {"check --space s.yaml --against gone.json", "cannot read gone.json"},
        {"--space s.yaml --strategy modle", "did you mean 'model'?"},
        {"--space s.yaml --budget 0", "--budget"},
        {"--space s.yaml --budget 3days", "--budget"},
        {"--space s.yaml --timeout -1", "--timeout needs a time"},
        {"--space s.yaml --seed x", "--seed needs an integer"},
        {"--space s.yaml --problems gone.txt", "cannot read gone.txt"},
    };
    (void)state;
    check("", "");
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const test_output run = test_shell("tune %s", cases[i][0]);
        if (run.status != 2 || run.out[0] != '\0' || !strstr(run.err, cases[i][1]))
            fail_msg("tune %s gave %d: %s", cases[i][0], run.status, run.err);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_counts_the_legal_configs_of_the_first_problem),
        cmocka_unit_test(a_problem_with_no_legal_config_names_a_rule),
        cmocka_unit_test(a_count_that_is_unknown_is_not_given),
        cmocka_unit_test(a_warning_leaves_the_status_and_the_json_alone),
        cmocka_unit_test(one_bad_instance_in_a_batch_fails_only_itself),
        cmocka_unit_test(code_that_another_nvrtc_cached_is_compiled_again),
        cmocka_unit_test(arguments_are_checked_against_the_kernels_parameters),
        cmocka_unit_test(arch_takes_specific_targets),
        cmocka_unit_test(a_budget_compiles_a_sample),
        cmocka_unit_test(the_reference_is_compiled_too),
        cmocka_unit_test(only_compiling_needs_nvrtc),
        cmocka_unit_test(a_list_with_no_problem_of_the_space_says_so),
        cmocka_unit_test(a_bad_flag_exits_with_2_and_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
