/* What each key of a space means, and which edits make a new revision. */
#include "tests/support/small_space.h"

#include "tuner/domain/problems.h"
#include "tuner/space/load.h"

static const kt_space *small(const char *changes)
{
    return test_space(test_small_space(changes), "");
}

static const char *spell_all(const kt_values *values)
{
    const char *text = "";
    for (size_t i = 0; i < values->count; i++)
        text = test_format("%s %s", text, kt_value_format(&values->items[i], &(kt_value_text){0}));
    return text + 1;
}

static double value_at(const kt_formula *formula, const kt_point *point)
{
    double value = 0;
    assert_ok(kt_formula_float(&value, formula, point->slots, -1, &test_err));
    return value;
}

/* The problems, parted by semicolons, or else the error. `choice` may be NULL. */
static const char *problems_of(const kt_space *space, const char *choice)
{
    kt_problems problems;
    const char *text = "";
    if (kt_problems_list(&problems, space, &(kt_strings){&choice, choice != NULL}, &test_arena,
                         &test_err) != KTUNE_OK)
        return test_err.message;
    for (size_t i = 0; i < problems.count; i++)
        text =
            test_format("%s; %s", text, kt_problem_label(&problems.items[i], space, &test_arena));
    return text + 2;
}

static void a_param_is_a_list_a_value_or_a_range(void **state)
{
    static const char *const cases[][2] = {
        {"[64, 2^5, 1Ki]", "64 32 1024"},
        {"128", "128"},
        {"[tree, 0.5, true, no, '4,4']", "tree 0.5 true no 4,4"},
        {"{from: -1, to: 2}", "-1 0 1 2"},
        {"{from: 32, to: 100, step: 32}", "32 64 96"},
        {"{from: 1, to: 8, times: 2}", "1 2 4 8"},
        {"{from: 2^61, to: 9223372036854775807, times: 2}",
         "2305843009213693952 4611686018427387904"},
        {"{from: 0.1, to: 0.4, step: 0.1}", "0.1 0.2 0.3 0.4"},
        {"{from: 1e-3, to: 1, times: 10}", "0.001 0.01 0.1 1.0"},
        {"{values: {from: 1, to: 2}, when: n > 1}", "1 2"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const kt_space *space = small(test_format("params: {block: %s}", cases[i][0]));
        assert_string_equal(spell_all(&space->params[0].values), cases[i][1]);
    }
}

static void problems_are_crossed_or_listed_as_shapes(void **state)
{
    const kt_space *crossed = small("problem: {op: [sum, max], n: [1, 2]}");
    const kt_space *shapes =
        small("problem:\n- {n: 1, m: {values: [2, 3], default: 9}}\n- {m: 3, n: [1, 4]}\n- {n: 5}");
    (void)state;
    assert_string_equal(problems_of(crossed, NULL),
                        "op=sum n=1; op=sum n=2; op=max n=1; op=max n=2");
    assert_string_equal(problems_of(crossed, "op=min,n=1Ki,7"), "op=min n=2^10; op=min n=7");
    assert_string_equal(problems_of(shapes, NULL), "n=1 m=2; n=1 m=3; n=4 m=3; n=5 m=9");
    assert_string_equal(problems_of(shapes, "n=5"), "n=5 m=9");
    assert_contains(problems_of(crossed, "n=1,000,000"), "a value starts with a zero");
    assert_contains(problems_of(crossed, "n=1,m"), "'n' is a size");
    assert_contains(problems_of(crossed, "n="), "--problem needs key=value");
}

static void a_key_says_how_it_matches(void **state)
{
    const kt_space *space =
        small("problem: {n: 1, op: sum, flip: false, k: {values: 3, match: exact},\n"
              "          m: {from: 1, to: 2, match: at_least}}\nmacros: [k, op]");
    const kt_key_match matches[] = {KT_KEY_NEAREST, KT_KEY_STRING, KT_KEY_STRING, KT_KEY_EXACT,
                                    KT_KEY_AT_LEAST};
    (void)state;
    for (size_t i = 0; i < KT_COUNT(matches); i++) {
        assert_int_equal(space->keys[i].match, matches[i]);
        assert_int_equal(space->keys[i].affects_code, i == 1 || i == 3);
    }
}

static void expressions_see_lets_in_any_order_and_the_gpu(void **state)
{
    const kt_space *space = small("let: {all: half * 2, half: len(x) // 2}\n"
                                  "bytes: all * sizeof(f32)\nflops: gpu.cc + block\ncache: warm");
    const kt_point point = test_point(space, "n=11", "block=32");
    (void)state;
    assert_true(value_at(&space->bytes, &point) == 40 && value_at(&space->flops, &point) == 122);
    assert_true(space->is_cache_warm && !small("")->is_cache_warm);
}

static void the_first_legal_default_counts(void **state)
{
    const kt_space *space =
        small("params: {block: [32, 64], items: [2, 1]}\nconstraints: block <= n\n"
              "default: [{block: 64, items: 1}, {block: 32}]");
    static const char *const cases[][2] = {{"n=64", "block=64 items=1"},
                                           {"n=63", "block=32 items=2"}};
    kt_point point;
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        point = test_point(space, cases[i][0], NULL);
        assert_true(kt_point_set_default(&point, space));
        assert_string_equal(kt_config_label(&point, space, &test_arena), cases[i][1]);
    }
    point = test_point(space, "n=1", NULL);
    assert_false(kt_point_set_default(&point, space));
}

static void macros_are_named_or_are_all_params(void **state)
{
    const kt_space *space = small("params: {block: 32, items: 1}\nmacros: [items, all, tile]\n"
                                  "let: {tile: block * items}");
    (void)state;
    assert_int_equal(space->macro_count, 3);
    assert_string_equal(space->macros[1].name, "block");
    assert_string_equal(space->macros[2].name, "tile");
}

static void args_have_roles_and_fills(void **state)
{
    const kt_space *space =
        small("args:\n"
              "  x: {type: float, count: n, role: in}\n"
              "  y: {type: f32, count: n, role: inout, fill: iota}\n"
              "  ones: {type: u8, count: 1, role: in, fill: 1}\n"
              "  some: {type: u8, count: 1, role: in, fill: {uniform: [0, 9]}}\n"
              "  made: {type: u8, count: 1, role: in, fill: {kernel: {kernel: f, grid: 1, block: "
              "1, args: made}}}\n"
              "  ticket: {type: u32, count: 1, role: state}\n"
              "  alpha: {type: f32, value: 2.5}\n"
              "  size: {type: i64, value: n}");
    const kt_fill_kind fills[] = {KT_FILL_RANDOM, KT_FILL_IOTA, KT_FILL_NUMBER, KT_FILL_UNIFORM,
                                  KT_FILL_KERNEL};
    const kt_arg *args = space->args;
    (void)state;
    for (size_t i = 0; i < KT_COUNT(fills); i++)
        assert_int_equal(args[i].fill.kind, fills[i]);
    assert_true(args[0].role == KT_ROLE_IN && args[1].role == KT_ROLE_INOUT &&
                args[5].role == KT_ROLE_STATE);
    assert_true(args[6].is_test_data && !args[7].is_test_data);
}

static void verify_has_a_reference_tolerances_and_cases(void **state)
{
    const kt_space *space =
        small("verify:\n  reference: {kernel: plain, grid: 1, block: 1, args: [x, y]}\n"
              "  rtol: 0.5\n  atol: 1\n  outputs: {y: {atol: n / 4}}\n"
              "  cases: [{problem: {n: 7}}, {fill: {x: iota}}]");
    const kt_point point = test_point(space, "n=8", "block=32");
    (void)state;
    assert_int_equal(space->reference.count, 1);
    assert_true(value_at(&space->args[1].tolerance.rtol, &point) == 0.5);
    assert_true(value_at(&space->args[1].tolerance.atol, &point) == 2);
    assert_int_equal(space->cases[0].problem[0]->integer, 7);
    assert_int_equal(space->cases[1].fills[0]->kind, KT_FILL_IOTA);
}

/* The first warning, or else the error, or else "". */
static const char *lint(const char *changes, const char *source)
{
    kt_strings warnings;
    if (kt_space_lint(&warnings, test_space(test_small_space(changes), source), &test_arena,
                      &test_err) != KTUNE_OK)
        return test_err.message;
    return warnings.count > 0 ? warnings.items[0] : "";
}

static void a_param_must_reach_the_kernel(void **state)
{
    static const char pad[] = "params: {block: 32, PAD: [0, 1]}";
    static const char macro[] = "params: {block: 32, PAD: [0, 1]}\nmacros: PAD";
    (void)state;
    assert_contains(lint(pad, "// #if PAD\n#if PADDING\n#endif"),
                    ":1:21: the param 'PAD' is used nowhere");
    assert_contains(lint(test_format("%s\nlet: {idle: PAD}", pad), ""), "used nowhere");
    assert_contains(lint(test_format("%s\nconstraints: PAD < 2", pad), ""),
                    "warning: only constraints use 'PAD'");
    assert_contains(lint(pad, "#if 0\n#  elif defined(PAD)\n#endif"),
                    ":1:21: warning: kernel.cu:2 tests 'PAD' with #if, but it is not in 'macros'");
    assert_string_equal(lint(macro, "#ifndef PAD\n#define PAD 0\n#endif"), "");
    assert_contains(lint(macro, "#if 1\n#endif\n#define PAD 0"),
                    ":2:9: kernel.cu:3 defines 'PAD' too");
}

static void only_the_code_and_its_launch_make_a_revision(void **state)
{
    static const struct {
        const char *changes;
        bool is_new;
    } cases[] = {
        {"name: other", false},
        {"params: {block: [64, 32, 128]}", false},
        {"problem: {n: 5}", false},
        {"constraints: block > 32\ndefault: {block: 64}\nbytes: n\nverify: {rtol: 1}", false},
        {"options: -Iinclude", false},
        {"options: []\nmacros: []\nlet: {}", false},
        {"launch: # a comment\n  args: [x, y]\n  block: block\n  grid: '1'\n  kernel: k<{block}>",
         false},
        {"launch: {kernel: 'k<{block}>', grid: 2, block: block, args: [x, y]}", true},
        {"args: {x: {type: f64, count: n, role: in}, y: {type: f32, count: n, role: out}}", true},
        {"params: {block: [32, 64], items: 1}", true},
        {"problem: {n: 1, op: sum}", true},
        {"options: --use_fast_math", true},
        {"macros: all", true},
        {"let: {a: 1}", true},
        {"cache: warm", true},
    };
    const kt_space *base = small("");
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++)
        if ((small(cases[i].changes)->revision != base->revision) != cases[i].is_new)
            fail_msg("%s", cases[i].changes);
    assert_int_equal(small("let: {a: False}")->revision, small("let: {a: false}")->revision);
    assert_int_not_equal(small("let: {a: True}")->revision, small("let: {a: false}")->revision);
    assert_int_not_equal(small("verify: {rtol: 1}")->verify_hash, base->verify_hash);
    assert_int_equal(small("constraints: block > 32")->verify_hash, base->verify_hash);
}

static uint64_t revision_in(const char *folder, const char *source, const char *header)
{
    const char *yaml =
        test_small_space(test_format("source: %s.cu\noptions: -I../%s-include", folder, folder));
    kt_space *space = NULL;
    test_write(test_format("%s/%s.cu", folder, folder), source);
    test_write(test_format("%s-include/outer.cuh", folder), "#include \"inner.cuh\"\n");
    test_write(test_format("%s-include/inner.cuh", folder), header);
    assert_ok(kt_space_load(&space, test_write(test_format("%s/s.yaml", folder), yaml), &test_arena,
                            &test_err));
    return space->revision;
}

static void a_revision_covers_every_header_and_no_path(void **state)
{
    const uint64_t base = revision_in("a", "#include <outer.cuh>\n", "int i;\n");
    (void)state;
    assert_int_equal(revision_in("b", "#include <outer.cuh>\r\n", "int i;\r\n"), base);
    assert_int_not_equal(revision_in("a", "#include <outer.cuh>\n", "int j;\n"), base);
    assert_int_not_equal(revision_in("a", "#include <outer.cuh>\nint k;\n", "int i;\n"), base);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_param_is_a_list_a_value_or_a_range),
        cmocka_unit_test(problems_are_crossed_or_listed_as_shapes),
        cmocka_unit_test(a_key_says_how_it_matches),
        cmocka_unit_test(expressions_see_lets_in_any_order_and_the_gpu),
        cmocka_unit_test(the_first_legal_default_counts),
        cmocka_unit_test(macros_are_named_or_are_all_params),
        cmocka_unit_test(args_have_roles_and_fills),
        cmocka_unit_test(verify_has_a_reference_tolerances_and_cases),
        cmocka_unit_test(a_param_must_reach_the_kernel),
        cmocka_unit_test(only_the_code_and_its_launch_make_a_revision),
        cmocka_unit_test(a_revision_covers_every_header_and_no_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
