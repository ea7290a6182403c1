/* From a file that only nvcc compiles to a plan, in a process that has no compiler. */
#include "tests/support/device.h"

#include <stdlib.h>

#include "tests/fake/weigh.h"
#include "tests/support/tuning.h"
#include "tuner/compile/nvcc.h"

enum { N = 8 };

static int require_nvcc(void **state)
{
    const kt_compiler_info *nvcc;
    if (kt_nvcc_find(&nvcc, NULL) != KTUNE_OK)
        skip();
    return test_fresh_database(state);
}

/* Tune weigh.cu with this text around it, and give its table for the GPU. */
static ktune_table *tune_weigh(const char *before, const char *after)
{
    test_write("weigh.yaml", test_read(test_source_path("tests/fake/weigh.yaml"), NULL));
    test_write("weigh.cu",
               test_format("%s%s%s", before,
                           test_read(test_source_path("tests/fake/weigh.cu"), NULL), after));
    assert_json(test_expect(0, "KTUNE_CACHE=off tune --space weigh.yaml --json"), "compiler",
                "nvcc");
    test_gpu();
    return test_open_table(getenv("KTUNE_DB"), "weigh", "n=?");
}

static void check_plan(ktune_table *table)
{
    static const float weights[4] = {10, 20, 30, 40};
    static const float x[N] = {1, 1, 1, 1, 2, 2, 2, 2};
    static const float expected[N] = {29, 59, 89, 119, 59, 119, 179, 239};
    const int64_t n = N;
    const weigh_job job = {.offset = -1,
                           .x = test_device_copy(x, sizeof x),
                           .gain = 3,
                           .y = test_device_filled(0, sizeof x)};
    float y[N];
    ktune_plan *plan;
    assert_ok(ktune_plan_open(&plan, table, "Job job", &n, 1, 0, &test_err));
    assert_ok(ktune_plan_set_symbol(plan, "weights", weights, sizeof weights, NULL, &test_err));
    assert_ok(ktune_plan_launch(plan, &n, 1, (const void *[]){&job}, 1, NULL, &test_err));
    test_device_read(y, job.y, sizeof y);
    assert_memory_equal(y, expected, sizeof y);
    test_device_free((void *)job.x);
    test_device_free(job.y);
    ktune_plan_close(plan);
    ktune_table_close(table);
}

static void a_plan_launches_the_stored_cubin(void **state)
{
    (void)state;
    check_plan(tune_weigh("#include <iostream>\n__global__ void unrelated() {}\n",
                          "int main() { unrelated<<<1, 1>>>(); }\n"));
    assert_string_equal(
        test_sql("SELECT count(*) FROM cubins WHERE instr(image, CAST('unrelated' AS BLOB))"), "0");
}

static void kernels_and_symbols_need_no_linkage(void **state)
{
    (void)state;
    check_plan(tune_weigh("#include <vector>\nnamespace {\n", "}\n"));
}

static void without_stored_code_a_plan_says_what_to_run(void **state)
{
    ktune_plan *plan;
    (void)state;
    ktune_table *table = tune_weigh("#include <vector>\n", "");
    test_sql("UPDATE cubins SET gpu_cc = 10");
    assert_fails(ktune_plan_open(&plan, table, "Job job", &(int64_t){N}, 1, 0, &test_err),
                 KTUNE_ERROR_NO_COMPILER, "Run `tune --space FILE`");
    ktune_table_close(table);
}

static void an_sm_90a_kernel_is_tuned_with_no_option(void **state)
{
    (void)state;
    if (test_gpu()->traits[KT_GPU_CC] != 90)
        skip();
    check_plan(tune_weigh("#include <vector>\n__device__ unsigned fenced() { asm "
                          "volatile(\"wgmma.fence.sync.aligned;\"); return blockIdx.x; }\n"
                          "#define blockIdx uint3{fenced()}\n",
                          ""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_plan_launches_the_stored_cubin, require_nvcc),
        cmocka_unit_test_setup(kernels_and_symbols_need_no_linkage, require_nvcc),
        cmocka_unit_test_setup(without_stored_code_a_plan_says_what_to_run, require_nvcc),
        cmocka_unit_test_setup(an_sm_90a_kernel_is_tuned_with_no_option, require_nvcc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
