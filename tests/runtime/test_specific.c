/* Kernels with instructions of one architecture are offered only to GPUs that have them. */
#include "tests/support/tuned.h"

#define WGMMA "__global__ void k(float *) { asm(\"wgmma.fence.sync.aligned;\"); }\n"
#define PLAIN "__global__ void k(float *) {}\n"

static const char *answers(const char *options, const char *source, size_t winner_count)
{
    static const char *const gpus[] = {"sm_80", "sm_89", "sm_90", "sm_100", "sm_103", "unknown"};
    static const test_winner winners[] = {{"sm_90", "type=a", "block=64", KT_MEASURED},
                                          {"sm_80", "type=a", "block=96", KT_MEASURED}};
    static int serial;
    const kt_space *space =
        test_space(test_format("name: s\nsource: kernel.cu\n%s\nproblem: {type: [a, b]}\nparams: "
                               "{block: [32, 64, 96]}\n"
                               "args: {y: {type: f32, count: 1, role: out}}\nlaunch: {kernel: k, "
                               "grid: 1, block: block, args: y}\n",
                               options),
                   source);
    ktune_db *db;
    const char *all = "";
    assert_ok(ktune_open(
        &db, test_store_winners(test_format("%d.db", serial++), space, winners, winner_count),
        &test_err));
    for (size_t i = 0; i < 2 * KT_COUNT(gpus); i++) {
        ktune_table *table;
        assert_ok(
            ktune_table_open(&table, db, "s", gpus[i / 2], i % 2 ? "type=b" : "type=a", &test_err));
        all = test_format("%s%s%d", all,
                          i == 0  ? ""
                          : i % 2 ? "/"
                                  : " ",
                          (int)ktune_config_int(ktune_lookup(table, NULL, 0, NULL), "block", 0));
        ktune_table_close(table);
    }
    ktune_close(db);
    return all;
}

/*
 * Each pair is a GPU's block for a type that was tuned, and for one that was not. 0 is no answer.
 */
static void lookups_keep_to_the_gpus_that_can_run_the_code(void **state)
{
    (void)state;
    assert_string_equal(answers("", PLAIN, 1), "64/32 64/32 64/32 64/32 64/32 64/32");
    assert_string_equal(answers("", WGMMA, 1), "0/0 0/0 64/32 0/0 0/0 0/0");
    assert_string_equal(answers("options: -arch=sm_90a", PLAIN, 1), "0/0 0/0 64/32 0/0 0/0 0/0");
    assert_string_equal(answers("options: [-arch, sm_100f]", PLAIN, 0),
                        "0/0 0/0 0/0 32/32 32/32 0/0");
    /* A winner on sm_80 shows that the source has a path without them. */
    assert_string_equal(answers("", WGMMA, 2), "96/32 96/32 64/32 96/32 96/32 96/32");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lookups_keep_to_the_gpus_that_can_run_the_code)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
