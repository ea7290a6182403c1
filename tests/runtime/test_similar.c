/* Which GPU's winners stand in for those of a GPU that is known by its name alone. */
#include "tests/support/support.h"

#include "runtime/table/loader.h"

static void model_numbers_match_whole(void **state)
{
    /* Unrelated GPUs are ordered by name, so each row's last name sorts before its second. */
    static const struct {
        const char *target, *nearer, *further;
    } cases[] = {
        {"NVIDIA H200 NVL", "NVIDIA H200", "NVIDIA H20"},
        {"NVIDIA A100 80GB PCIe", "NVIDIA A100-SXM4-40GB", "NVIDIA A10"},
        {"NVIDIA L40S", "l40s", "NVIDIA L40"},
        {"NVIDIA L4", "l4", "NVIDIA L40"},
        {"NVIDIA GH200 480GB", "gh200", "H200"},
        {"NVIDIA GeForce RTX 3090", "rtx3090", "RTX 309"},
        {"NVIDIA A100-PCIE-40GB", "a100_pcie", "A100-SXM4-40GB"},
        {"Tesla V100-PCIE-16GB", "Tesla V100-SXM2-32GB", "Tesla P100-PCIE-16GB"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const kt_gpu target = kt_gpu_named(cases[i].target);
        const kt_gpu nearer = kt_gpu_named(cases[i].nearer);
        const kt_gpu further = kt_gpu_named(cases[i].further);
        if (kt_gpu_compare_similarity(&target, &nearer, &further) >= 0)
            fail_msg("%s: expected %s before %s", target.name, nearer.name, further.name);
    }
}

static void a_bare_number_is_no_model_number(void **state)
{
    const kt_gpu target = kt_gpu_named("NVIDIA RTX 6000 Ada Generation");
    const kt_gpu turing = kt_gpu_named("Quadro RTX 6000");
    const kt_gpu known = kt_gpu_typical(89);
    (void)state;
    assert_true(kt_gpu_compare_similarity(&target, &known, &turing) < 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(model_numbers_match_whole),
        cmocka_unit_test(a_bare_number_is_no_model_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
