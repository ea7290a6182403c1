#include "tests/support/tuned.h"

#include "runtime/plan/resizer.h"

#define PICK(list) ((list)[kt_random_below(&dice, KT_COUNT(list))])

static kt_random dice = {1};

/* Some of these come to 0, to a fraction, to too much, or to a fault. */
static const char *const amounts[] = {
    "n",     "n",     "m",     "4",       "ceil_div(n, 8)", "max(1, n // 32)", "min(m, 3)",
    "n * m", "n - 5", "n / 2", "64 // n", "n > 9",          "n << 40",         "n * 1.0",
};
static const char *const conditions[] = {"true", "true", "n > 3", "m", "n % 2 == 0", "n / 4"};
static const char *const types[] = {"i8", "u8", "i32", "u32", "i64", "u64", "f32"};

static const kt_space *random_space(void)
{
    const char *args =
        test_format("args:\n"
                    "  a: {type: %s, value: '%s'}\n"
                    "  x: {type: f32, count: '%s', role: out, when: '%s', align: '%s'}\n"
                    "  y: {type: u8, count: '%s', role: scratch}\n",
                    PICK(types), PICK(amounts), PICK(amounts), PICK(conditions),
                    kt_random_below(&dice, 4) ? "4" : "16 if n > 8 else 8", PICK(amounts));
    const char *launch = test_format(
        "launch:\n"
        "  - {zero: y, when: '%s'}\n"
        "  - {kernel: k, grid: ['%s', '%s'], block: '%s', when: '%s', args: [a, x, y]}\n"
        "  - {kernel: k, grid: 1, block: block, shared_bytes: '%s', pdl: '%s', args: [a, x, y]}\n",
        PICK(conditions), PICK(amounts), kt_random_below(&dice, 2) ? "1" : PICK(amounts),
        kt_random_below(&dice, 4) ? "block" : PICK(amounts), PICK(conditions),
        kt_random_below(&dice, 4) ? "0" : PICK(amounts), PICK(conditions));
    return test_space(test_format("name: s\nsource: kernel.cu\nproblem: {m: [1], n: [1]}\n"
                                  "params: {block: [32]}\n%s%s",
                                  args, launch),
                      "");
}

static int64_t random_size(int64_t last)
{
    static const int64_t edges[] = {0, 1, 127, 128, 255, 256, INT32_MAX, (int64_t)INT32_MAX + 1};
    if (kt_random_below(&dice, 8) == 0)
        return PICK(edges);
    return kt_random_below(&dice, 2) ? last : (int64_t)kt_random_below(&dice, 100);
}

static void a_resizer_gives_what_a_full_resize_does(void **state)
{
    size_t compared = 0;
    (void)state;
    for (int round = 0; round < 500; round++) {
        const kt_space *space = random_space();
        kt_point point = test_point(space, "m=1 n=1", "block=32");
        kt_recipe patched;
        kt_recipe full;
        kt_resizer resizer;
        assert_ok(
            kt_recipe_prepare(&patched, space, &space->launch, &point, &test_arena, &test_err));
        assert_ok(kt_recipe_prepare(&full, space, &space->launch, &point, &test_arena, &test_err));
        assert_ok(kt_resizer_make(&resizer, &patched, &test_arena, &test_err));
        for (int step = 0; step < 500; step++) {
            for (size_t key = 0; key < 2; key++)
                point.slots[key] = kt_int(random_size(point.slots[key].integer));
            const ktune_status status = kt_recipe_resize(&full, point.slots, NULL);
            assert_int_equal(kt_resizer_resize(&resizer, point.slots, NULL), status);
            if (status != KTUNE_OK)
                continue;
            assert_int_equal(kt_recipe_hash(&patched), kt_recipe_hash(&full));
            for (size_t i = 1; i < space->arg_count; i++)
                assert_int_equal(patched.operands[i].bytes, full.operands[i].bytes);
            compared++;
        }
    }
    assert_true(compared > 50000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_resizer_gives_what_a_full_resize_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
