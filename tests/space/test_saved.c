/* However a space is written and saved, it reads the same. */
#include "tests/support/small_space.h"

#include <string.h>

#include "tuner/space/load.h"

static void what_yaml_mangles_is_read_as_meant(void **state)
{
    static const char *const cases[][2] = {
        {"constraints:\n- block * 2 <= 1024\n- n % block == 0\n- n && !block\n- min(n, block) > 1",
         "constraints: ['block * 2 <= 1024', 'n % block == 0', 'n && !block', 'min(n, block) > "
         "1']"},
        {"constraints: [ceil_div(n, min(block, 2)), n in (1, 2), 1]",
         "constraints: ['ceil_div(n, min(block, 2))', 'n in (1, 2)', 1]"},
        {"let: {a: min(n, block), b: max(n, block)}",
         "let: {a: 'min(n, block)', b: 'max(n, block)'}"},
        {"constraints:\n- block # > 1\n- &rule n\n- *rule", "constraints: [block, n, n]"},
        {"constraints:\n- >\n  block <\n  n", "constraints: [block < n]"},
        {"launch: {kernel: gemm<float, 4>, grid: 1, block: block, args: y}",
         "launch: {kernel: 'gemm<float, 4>', grid: 1, block: block, args: y}"},
        {"let: {t: f32}\nargs: {x: {type: {t}, value: 1}, y: {type: f32, count: 1, role: out}}",
         "let: {t: f32}\nargs: {x: {type: '{t}', value: 1}, y: {type: f32, count: 1, role: out}}"},
        {"args: {x: &x {type: f32, count: n, role: in}, y: {role: out, <<: [*x, {type: u8}]}}", ""},
        {"params: {block: ['32', !!int 64]}\nlet:\nconstraints: ~", ""},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const kt_space *written = test_space(test_small_space(cases[i][0]), "");
        const kt_space *meant = test_space(test_small_space(cases[i][1]), "");
        if (kt_node_hash(0, written->document) != kt_node_hash(0, meant->document))
            fail_msg("misread:\n%s", cases[i][0]);
    }
}

static void byte_order_marks_and_line_ends_do_not_count(void **state)
{
    static const char *const filters[] = {
        "{ printf '\\357\\273\\277'; cat; }",
        "sed 's/$/\\r/'",
        "tr '\\n' '\\r'",
    };
    (void)state;
    test_write("kernel.cu", "// 5 \xC2\xB5s\nint i;\n");
    test_write("s.yaml", test_small_space("name: caf\xC3\xA9"));
    const test_output clean = test_shell("tune check --space s.yaml");
    assert_contains(clean.out, "caf\xC3\xA9, revision");
    for (size_t i = 0; i < KT_COUNT(filters); i++) {
        const test_output saved =
            test_shell("mkdir -p saved && for f in s.yaml kernel.cu; do %s <$f >saved/$f; done &&"
                       " tune check --space saved/s.yaml",
                       filters[i]);
        if (!kt_streq(saved.out, clean.out))
            fail_msg("%s: %s%s", filters[i], saved.out, saved.err);
    }
    assert_string_equal(
        test_shell("{ echo ---; echo let: | cat - s.yaml | sed 's/^/  /'; } >i.yaml &&"
                   " tune check --space i.yaml")
            .out,
        clean.out);
    assert_string_equal(
        test_shell("iconv -f UTF-8 -t UTF-16 s.yaml >w.yaml; tune check --space w.yaml").out,
        clean.out);
}

static void an_encoding_that_the_parser_does_not_read_is_refused_with_the_cure(void **state)
{
    static const char *const cases[][2] = {
        {"iconv -f UTF-8 -t WINDOWS-1252 s.yaml >w.yaml; tune check --space w.yaml", "w.yaml:1:"},
        {"iconv -f UTF-8 -t UTF-32 s.yaml >w.yaml; tune check --space w.yaml", "w.yaml:1:"},
        {"printf '{\"a\": \"\\351 b\"}' >t.json; tune check --space t.json", "t.json:1:"},
        {"printf '{\"a\": \"\\351 b\", \"cache\": {}}' >c.json; tune import c.json", "c.json:1:"},
        {"printf 'n=\\351\\n' >p.txt; tune --space s.yaml --problems p.txt", "p.txt:1:"},
        {"echo 'int i;' | iconv -t UTF-16 >kernel.cu; tune check --space s.yaml", "kernel.cu: "},
    };
    (void)state;
    test_write("kernel.cu", "");
    test_write("s.yaml", test_small_space("name: caf\xC3\xA9"));
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const test_output run = test_shell("%s", cases[i][0]);
        assert_contains(run.err, cases[i][1]);
        assert_contains(run.err, "save the file as UTF-8");
        assert_int_equal(run.status, 2);
    }
}

static void a_space_in_memory_is_the_same_as_in_a_file(void **state)
{
    const char *yaml = test_small_space("# no \"ConfigurationSpace\" of T1 is meant");
    const kt_space *from_file = test_space(yaml, "int i;\n");
    kt_space *space;
    kt_strings notes;
    (void)state;
    kt_file files[] = {{"unsaved", yaml}, {"kernel.cu", "int i;\n"}, {"unsaved", "name: ["}};
    assert_ok(kt_space_load_file(&space, &notes, "unsaved", (kt_memory_files){files, 2}, false,
                                 &test_arena, &test_err));
    assert_int_equal(space->revision, from_file->revision);
    assert_fails(kt_space_load_file(&space, &notes, "unsaved", (kt_memory_files){files, 3}, false,
                                    &test_arena, &test_err),
                 KTUNE_ERROR_INVALID, "unsaved:2:1: ");
}

static void paths_may_have_spaces_and_chinese_in_any_locale(void **state)
{
    static const char *const locales[] = {"C", "C.UTF-8", "de_DE.UTF-8"};
    (void)state;
    test_write("我的 内核/头 文件/一.cuh", "constexpr int one = 1;\n");
    test_write(
        "我的 内核/求 和.cu",
        "#include <一.cuh>\ntemplate <int B> __global__ void k(float *, float *y) { *y = one; }\n");
    test_write("我的 内核/空 间.yaml", test_small_space("source: 求 和.cu\noptions: -I头 文件"));
    test_write("我的 内核/记 录.h100.csv", "block;time_ms\r\n32;0,5\r\n64;0,25\r\n");
    test_write("我的 内核/问 题.txt", "\xEF\xBB\xBFsmall: n = 4Ki\r\n\r\n");
    for (size_t i = 0; i < KT_COUNT(locales); i++) {
        const test_output run =
            test_shell("export LC_ALL=%s KTUNE_CACHE=off; d='我的 内核'; tune check --compile "
                       "--space \"$d\"/*.yaml &&"
                       " tune --json --db \"$d/%zu.db\" --space \"$d\"/*.yaml --replay \"$d\"/*.csv"
                       " --problems \"$d\"/*.txt | tr -d ' '",
                       locales[i], i);
        assert_contains(test_format("%s%s", run.out, run.err), "2 programs compiled, 0 failed");
        assert_contains(run.out, "\"n\":4096");
        assert_contains(run.out, "\"time_us\":250.0");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_yaml_mangles_is_read_as_meant),
        cmocka_unit_test(byte_order_marks_and_line_ends_do_not_count),
        cmocka_unit_test(an_encoding_that_the_parser_does_not_read_is_refused_with_the_cure),
        cmocka_unit_test(a_space_in_memory_is_the_same_as_in_a_file),
        cmocka_unit_test(paths_may_have_spaces_and_chinese_in_any_locale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
