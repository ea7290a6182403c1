/* What is compiled for which GPU, by compilers of other versions than this machine has. */
#include "tests/support/support.h"

#include "gpu/targets.h"

static const kt_compiler_info v12_0 = {
    KT_NVRTC, 12000, {50, 70, 72, 75, 80, 86, 87, 89, 90}, 9, {0}};
static const kt_compiler_info v12_8 = {KT_NVRTC, 12080, {75, 80, 87, 90, 100, 101, 120}, 7, {0}};
static const kt_compiler_info v13_0 = {
    KT_NVCC, 13000, {75, 80, 86, 90, 100, 110, 103, 120}, 8, {0}};

/* The target, or the error. */
static const char *target_for(const kt_compiler_info *compiler, const char *gpu_name,
                              const char *words)
{
    kt_target gpu;
    kt_target target;
    kt_strings list = {0};
    kt_options options;
    assert_non_null(kt_target_parse(&gpu, gpu_name));
    assert_ok(kt_strings_split(&list, words, " ", &test_arena, &test_err));
    assert_ok(kt_options_parse(&options, &list, compiler->kind, &test_arena, &test_err));
    if (kt_target_for_program(&target, compiler, gpu, &(kt_sources){0}, &options, &test_err) !=
        KTUNE_OK)
        return test_err.message;
    return test_format("%s", kt_target_format(target).text);
}

static void a_gpu_gets_the_newest_target_that_it_can_load(void **state)
{
    static const struct {
        const kt_compiler_info *compiler;
        const char *gpu, *options, *target;
    } cases[] = {
        {&v12_0, "sm_87", "", "sm_87"},
        {&v12_8, "sm_103", "", "sm_100"}, /* a B300: sm_101 is a Tegra's */
        {&v12_8, "sm_89", "", "sm_80"},   /* and so is sm_87 */
        {&v12_8, "sm_110", "", "compute_100"},
        {&v13_0, "sm_87", "", "compute_86"},
        {&v12_0, "sm_100a", "", "compute_90"},
        {&v12_0, "sm_90a", "", "sm_90a"},
        {&v13_0, "sm_80a", "", "sm_80"},
        {&v13_0, "sm_103a", "", "sm_103a"},
        {&v13_0, "sm_100f", "", "sm_100f"},
        {&v13_0, "sm_107a", "", "sm_103f"},
        {&v13_0, "sm_86", "-arch=sm_80", "sm_80"},
        {&v13_0, "sm_90", "-arch=sm_80", "sm_90"},
        {&v13_0, "sm_90", "-arch=native", "sm_90"},
        {&v13_0, "sm_90", "-arch=compute_90a", "sm_90a"},
        {&v13_0, "sm_103", "-arch=sm_100f", "sm_100f"},
        {&v13_0, "sm_90", "-gencode code=sm_90a -gencode code=sm_90 -gencode code=sm_100a",
         "sm_90a"},
        {&v13_0, "sm_120", "-gencode code=sm_80 -gencode code=sm_90a", "sm_120"},
        {&v13_0, "sm_103", "-arch=sm_100a", "the options ask for sm_100a, which sm_103 cannot run"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++)
        assert_string_equal(target_for(cases[i].compiler, cases[i].gpu, cases[i].options),
                            cases[i].target);
    assert_contains(target_for(&v13_0, "sm_70", ""),
                    "nvcc 13.0 cannot compile for a GPU as old as sm_70");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gpu_gets_the_newest_target_that_it_can_load)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
