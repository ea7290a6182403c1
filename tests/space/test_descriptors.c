/* Tensor maps and textures in a space: their mistakes, and their limits beside the driver's. */
#include "tests/support/device.h"

#include "gpu/descriptors.h"
#include "tests/support/fake_gpu.h"
#include "tests/support/small_space.h"

static const char *space_with(const char *type, const char *descriptor)
{
    return test_small_space(
        test_format("problem: {m: 8, n: 64}\n"
                    "params: {p: [0, 1]}\n"
                    "args:\n"
                    "  x: {type: %s, count: m * n, role: in}\n"
                    "  y: {type: f32, count: 1, role: out}\n"
                    "  d: {%s}\n"
                    "launch: {kernel: 'k<{p}>', grid: 'min(m, 1)', block: 32, args: [d, y]}",
                    type, descriptor));
}

static void a_mistake_is_named(void **state)
{
    static const char *const cases[][2] = {
        {"tensor_map: x, shape: [m, n]", "a tensor map needs 'box'"},
        {"tensor_map: x, shape: [m, n], box: 8", "'box' has 1 sizes, but 'shape' has 2"},
        {"tensor_map: x, shape: [1, 1, 1, 1, 1, 1], box: 8", "'shape' must have 1 to 5 sizes"},
        {"tensor_map: x, shape: n, box: 8, swizle: 32", "did you mean 'swizzle'?"},
        {"tensor_map: d, shape: n, box: 8", "'tensor_map' takes the name of one buffer"},
        {"texture: [], shape: n", "'texture' takes the name of one buffer"},
        {"texture: z, shape: n", "'z' is not in 'args'"},
        {"texture: x, shape: [m, n], filter: liner", "did you mean 'linear'?"},
        {"texture: x, shape: n, filter: linear", "give it the shape [1, n]"},
        {"texture: x, shape: n}\n  s: {struct: [d]", "a struct cannot hold 'd'"},
    };
    kt_space *space;
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++)
        assert_fails(test_try_space(&space, space_with("f32", cases[i][0]), ""),
                     KTUNE_ERROR_INVALID, cases[i][1]);
}

static void the_type_must_suit_the_descriptor(void **state)
{
    static const char *const cases[][3] = {
        {"float4", "tensor_map: x, shape: n, box: 4", "'x' is float4, but a tensor map's elements"},
        {"i32", "tensor_map: x, shape: n, box: 4, out_of_bounds: nan", "needs f16, bf16"},
        {"f64", "texture: x, shape: n", "'x' is f64, but a texel is"},
        {"u8", "texture: x, shape: [m, n], filter: linear", "needs floats, or 'read: normalized'"},
        {"i32", "texture: x, shape: n, read: normalized", "needs integers of 8 or 16 bits"},
    };
    kt_recipe recipe;
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const kt_space *space = test_space(space_with(cases[i][0], cases[i][1]), "");
        const kt_point point = test_point(space, "m=8 n=64", "p=0");
        assert_fails(kt_recipe_make(&recipe, space, &space->launch, &point, &test_arena, &test_err),
                     KTUNE_ERROR_INVALID, cases[i][2]);
    }
}

/* The buffer is at the worst address that its alignment allows. */
static bool driver_accepts(const kt_space *space, const kt_point *point)
{
    KT_SCOPED(kt_arena) arena = {0};
    KT_SCOPED(kt_descriptors) descriptors = {0};
    kt_recipe recipe;
    assert_ok(kt_recipe_prepare(&recipe, space, &space->launch, point, &arena, &test_err));
    assert_ok(kt_recipe_resize(&recipe, point->slots, &test_err));
    kt_bits values[KT_MAX_ARGS] = {0x10000 + recipe.operands[0].alignment};
    return kt_descriptors_update(&descriptors, values, &recipe, NULL) == KTUNE_OK;
}

static void the_limits_are_the_drivers(void **state)
{
    static const char *const cases[][2] = {
        {"bf16", "tensor_map: x, shape: [m, n], box: [8, p]"},
        {"f8e4m3", "tensor_map: x, shape: [m, n], box: [p, 64], swizzle: 64"},
        {"f32", "tensor_map: x, shape: [m, n], box: [4, p], swizzle: 128"},
        {"'{\"f64\" if p < 32 else \"c64\"}'", "tensor_map: x, shape: [1, m, n], box: [1, 256, p]"},
        {"f32", "texture: x, shape: [m, n], filter: linear"},
        {"uchar4",
         "texture: x, shape: [m, n], read: normalized, filter: '\"linear\" if p else \"point\"'"},
        {"half2", "texture: x, shape: m * n"},
    };
    static const long long rows[] = {0, 1, 65000, 65001, 1LL << 32, (1LL << 32) + 1};
    static const int columns[] = {0, 1, 4, 8, 12, 16, 1 << 17, (1 << 17) + 8};
    static const int params[] = {0, 1, 4, 8, 32, 36, 256, 264};
    (void)state;
    test_use_fake_gpu();
    test_gpu();
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const kt_space *space = test_space(space_with(cases[i][0], cases[i][1]), "");
        size_t counts[2] = {0};
        for (size_t j = 0; j < KT_COUNT(rows) * KT_COUNT(columns) * KT_COUNT(params); j++) {
            const long long m = rows[j % KT_COUNT(rows)];
            const int n = columns[j / KT_COUNT(rows) % KT_COUNT(columns)];
            const int p = params[j / KT_COUNT(rows) / KT_COUNT(columns)];
            const kt_point point =
                test_point(space, test_format("m=%lld n=%d", m, n), test_format("p=%d", p));
            const bool is_legal = !kt_point_broken_rule(&point, space);
            if (m > 0 && is_legal != driver_accepts(space, &point))
                fail_msg("%s is %slegal at m=%lld n=%d p=%d", cases[i][1], is_legal ? "" : "il", m,
                         n, p);
            counts[is_legal] += m > 0;
        }
        assert_true(counts[false] > 0 && counts[true] > 0);
    }
}

static void what_the_driver_would_miss_is_a_limit_too(void **state)
{
    static const char *const cases[][3] = {
        {"tensor_map: x, shape: [m, n], box: [1, 4]", "m=0 n=64", NULL},
        {"tensor_map: x, shape: [m, n], box: [1, 4]", "m=1 n=0", "in d, no axis is empty (n)"},
        {"tensor_map: x, shape: [m, n], box: [1, 4], when: n % 4 == 0", "m=1 n=7", NULL},
        {"tensor_map: x, shape: [m, 8], strides: [n, 1], offset: 56, box: [1, 4]", "m=3 n=64",
         NULL},
        {"tensor_map: x, shape: [m, 8], strides: [n, 1], offset: 60, box: [1, 4]", "m=3 n=64",
         "within the buffer"},
        {"tensor_map: x, shape: 8, offset: 2, box: 4", "m=3 n=64",
         "the offset is a multiple of 16"},
        {"tensor_map: x, shape: 8, strides: 2, box: 4", "m=3 n=64", "the last stride is 1"},
        {"tensor_map: x, shape: 8, box: 4, swizzle: 48", "m=3 n=64",
         "the swizzle is 0, 32, 64 or 128"},
        {"texture: x, shape: [m, n], address: wrap", "m=3 n=64", "have normalized coordinates"},
        {"texture: x, shape: [m, n], address: wrap, coordinates: normalized", "m=3 n=64", NULL},
        {"texture: x, shape: [m, n], filter: p", "m=3 n=64", "filter is point or linear (p)"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const kt_space *space = test_space(space_with("f32", cases[i][0]), "");
        const kt_point point = test_point(space, cases[i][1], "p=0");
        const kt_rule *rule = kt_point_broken_rule(&point, space);
        assert_contains(rule ? rule->condition.text : "legal", cases[i][2] ? cases[i][2] : "legal");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mistake_is_named),
        cmocka_unit_test(the_type_must_suit_the_descriptor),
        cmocka_unit_test(the_limits_are_the_drivers),
        cmocka_unit_test(what_the_driver_would_miss_is_a_limit_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
