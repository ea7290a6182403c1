/* From a space and a point to a program and a recipe. */
#include "tests/support/support.h"

#include "base/space/recipe.h"

static const kt_space *sample(void)
{
    return test_space(
        "name: sum\nsource: kernel.cu\noptions: ['--maxrregcount={regs}']\nmacros: [wide]\n"
        "problem: {type: [f32, u8], n: [1Ki], rows: {values: 1, default: 1}}\n"
        "params:\n"
        "  block: [64, 128, 2048]\n  regs: [32, 64]\n  passes: [1, 2]\n"
        "  spread: {values: [1, 4], when: passes == 2}\n"
        "let: {wide: '\"u64\" if type == \"u8\" else type', blocks: 'ceil_div(n, block * "
        "spread)'}\n"
        "constraints: [block * regs != 8192]\n"
        "args:\n"
        "  size: {type: i32, value: n}\n"
        "  x: {type: '{type}', count: n, role: in, align: 16}\n"
        "  parts: {type: '{wide}', count: blocks, role: scratch, when: passes == 2}\n"
        "  y: {type: f64, count: 1, role: out}\n"
        "launch:\n"
        "  - zero: y\n"
        "  - {kernel: 'first<{type}, Tag::f32, {block}>', grid: [blocks, rows], block: block,\n"
        "     shared_bytes: block * sizeof(wide), args: [size, x, parts, y]}\n"
        "  - {kernel: second, grid: 1, block: 32, when: passes == 2, pdl: true, args: [parts, "
        "y]}\n",
        "");
}

static kt_point point_of(const kt_space *space, const char *problem, int block, int regs,
                         int passes, int spread)
{
    return test_point(
        space, problem,
        test_format("block=%d regs=%d passes=%d spread=%d", block, regs, passes, spread));
}

static kt_recipe recipe_of(const kt_space *space, kt_point point)
{
    kt_recipe recipe;
    assert_ok(kt_recipe_make(&recipe, space, &space->launch, &point, &test_arena, &test_err));
    return recipe;
}

static void a_point_has_one_key_and_a_label_for_people(void **state)
{
    const kt_space *space = sample();
    const kt_point point = point_of(space, "n=1048576.0 type=u8", 64, 32, 2, 4);
    (void)state;
    assert_string_equal(kt_problem_key(&point, space, &test_arena), "n=1048576 rows=1 type=u8");
    assert_string_equal(kt_problem_strings(&point, space, &test_arena), "type=u8");
    assert_string_equal(kt_problem_label(&point, space, &test_arena), "type=u8 n=2^20 rows=1");
    assert_string_equal(kt_config_key(&point, space, &test_arena),
                        "block=64 passes=2 regs=32 spread=4");
    assert_string_equal(kt_config_label(&point, space, &test_arena),
                        "block=64 regs=32 passes=2 spread=4");
}

static void a_point_needs_every_name_and_no_other(void **state)
{
    static const char *const problems[][2] = {
        {"type=u8", "needs a value for 'n'"},
        {"typ=u8 n=1", "no key 'typ'; did you mean 'type'?"},
        {"type=8 n=1", "'type' is a string"},
        {"type=u8 n=1M", "'n' is a size, such as 1048576, 2^20 or 1Mi, but '1M' is not"},
        {"type=u8 n=-1", "'n' is a size"},
        {"type=u8 n=0.5", "'n' is a size"},
    };
    static const char *const configs[][2] = {
        {"block=64", "needs a value for 'regs'"},
        {"blok=64", "no param 'blok'; did you mean 'block'?"},
    };
    const kt_space *space = sample();
    kt_settings line;
    kt_point point;
    (void)state;
    for (size_t i = 0; i < KT_COUNT(problems); i++) {
        assert_ok(kt_settings_parse(&line, problems[i][0], &test_arena, &test_err));
        assert_fails(kt_point_set_problem(&point, space, &line, &test_err), KTUNE_ERROR_INVALID,
                     problems[i][1]);
    }
    for (size_t i = 0; i < KT_COUNT(configs); i++) {
        assert_ok(kt_settings_parse(&line, configs[i][0], &test_arena, &test_err));
        assert_fails(kt_point_set_config(&point, space, &line, &test_err), KTUNE_ERROR_INVALID,
                     configs[i][1]);
    }
}

static const char *broken_rule(const kt_space *space, kt_point point)
{
    const kt_rule *rule = kt_point_broken_rule(&point, space);
    return rule ? rule->condition.text : "none";
}

static void constraints_and_launch_limits_make_a_point_illegal(void **state)
{
    const kt_space *space = sample();
    const kt_gpu ampere = kt_gpu_typical(80);
    kt_point point = point_of(space, "type=u8 n=1", 64, 32, 2, 4);
    (void)state;
    assert_string_equal(broken_rule(space, point), "none");
    assert_string_equal(broken_rule(space, point_of(space, "type=u8 n=1", 128, 64, 1, 1)),
                        "block * regs != 8192");
    assert_contains(broken_rule(space, point_of(space, "type=u8 n=1", 2048, 32, 1, 1)),
                    "gpu.max_threads");
    assert_contains(broken_rule(space, point_of(space, "type=u8 n=1 rows=65536", 64, 32, 1, 1)),
                    "65535");
    kt_point_set_gpu(&point, &ampere);
    assert_contains(broken_rule(space, point), "compute capability 9.0");
}

static void a_param_with_no_effect_is_held_at_its_first_value(void **state)
{
    const kt_space *space = sample();
    (void)state;
    for (int passes = 1; passes <= 2; passes++) {
        kt_point point = point_of(space, "type=u8 n=1", 64, 32, passes, 4);
        kt_point_reset_inactive_params(&point, space);
        assert_int_equal(point.slots[KT_PARAM_SLOTS + 3].integer, passes == 2 ? 4 : 1);
    }
}

static void a_program_has_the_compilers_names_for_types(void **state)
{
    const kt_space *space = sample();
    const kt_program program =
        recipe_of(space, point_of(space, "type=u8 n=1", 64, 32, 2, 1)).program;
    (void)state;
    assert_int_equal(program.kernels.count, 2);
    assert_string_equal(program.kernels.items[0], "first<unsigned char, Tag::f32, 64>");
    assert_string_equal(program.macros.items[0], "wide unsigned long long");
    assert_string_equal(program.options.items[0], "--maxrregcount=32");
}

static void only_what_reaches_the_compiler_costs_a_compile(void **state)
{
    const kt_space *space = sample();
    const kt_recipe base = recipe_of(space, point_of(space, "type=u8 n=1Ki", 64, 32, 2, 1));
    const kt_recipe spread = recipe_of(space, point_of(space, "type=u8 n=1Ki", 64, 32, 2, 4));
    const kt_recipe size = recipe_of(space, point_of(space, "type=u8 n=1Mi", 64, 32, 2, 1));
    const kt_recipe block = recipe_of(space, point_of(space, "type=u8 n=1Ki", 128, 32, 2, 1));
    const kt_recipe regs = recipe_of(space, point_of(space, "type=u8 n=1Ki", 64, 64, 2, 1));
    (void)state;
    assert_int_equal(spread.program.key, base.program.key);
    assert_int_equal(size.program.key, base.program.key);
    assert_int_not_equal(kt_recipe_hash(&spread), kt_recipe_hash(&base));
    assert_int_not_equal(block.program.key, base.program.key);
    assert_int_equal(block.program.family, base.program.family);
    assert_int_not_equal(regs.program.family, base.program.family);
}

static void a_recipe_works_out_buffers_and_launches(void **state)
{
    const kt_space *space = sample();
    const kt_recipe two = recipe_of(space, point_of(space, "type=u8 n=1000 rows=3", 64, 32, 2, 4));
    const kt_recipe one = recipe_of(space, point_of(space, "type=f32 n=1000", 64, 32, 1, 1));
    (void)state;
    assert_int_equal(two.operands[0].scalar, 1000);
    assert_true(two.operands[1].bytes == 1000 && two.operands[1].alignment == 16);
    assert_true(two.operands[2].bytes == 4 * 8 && two.operands[2].alignment == 8);
    assert_int_equal(two.launch_count, 3);
    assert_memory_equal(two.launches[1].grid, ((unsigned[]){4, 3, 1}), 3 * sizeof(unsigned));
    assert_int_equal(two.launches[1].shared_bytes, 512);
    assert_true(two.launches[0].step.is_zero && !two.launches[1].is_pdl && two.launches[2].is_pdl);
    assert_true(one.launch_count == 2 && !one.operands[2].is_present);
    assert_int_equal(one.operands[1].bytes, 4000);
}

static void resizing_gives_what_making_afresh_would(void **state)
{
    static const char *const sizes[] = {"0", "1", "257", "2^31-1"};
    const kt_space *space = sample();
    kt_recipe resized = recipe_of(space, point_of(space, "type=u8 n=1Ki", 64, 32, 2, 4));
    (void)state;
    for (size_t i = 0; i < KT_COUNT(sizes); i++) {
        const kt_point point = point_of(space, test_format("type=u8 n=%s", sizes[i]), 64, 32, 2, 4);
        const kt_recipe fresh = recipe_of(space, point);
        assert_ok(kt_recipe_resize(&resized, point.slots, &test_err));
        assert_int_equal(kt_recipe_hash(&resized), kt_recipe_hash(&fresh));
        assert_int_equal(resized.launches[1].is_skipped, i == 0);
    }
    assert_fails(
        kt_recipe_resize(&resized, test_point(space, "type=u8 n=2^31", NULL).slots, &test_err),
        KTUNE_ERROR_INVALID, "'size' is 2147483648, which does not fit i32");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_point_has_one_key_and_a_label_for_people),
        cmocka_unit_test(a_point_needs_every_name_and_no_other),
        cmocka_unit_test(constraints_and_launch_limits_make_a_point_illegal),
        cmocka_unit_test(a_param_with_no_effect_is_held_at_its_first_value),
        cmocka_unit_test(a_program_has_the_compilers_names_for_types),
        cmocka_unit_test(only_what_reaches_the_compiler_costs_a_compile),
        cmocka_unit_test(a_recipe_works_out_buffers_and_launches),
        cmocka_unit_test(resizing_gives_what_making_afresh_would),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
