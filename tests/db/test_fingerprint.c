/* Which edits of a source count as a change of the timed code, of the reference, or of neither. */
#include "tests/support/tuning.h"
#include "tuner/space/load.h"
#include "tuner/space/stale.h"

#define SPACE                                                                                      \
    "name: s\nsource: kernel.cu\nparams: {block: [32], how: [fast]}\n"                             \
    "args: {x: {type: f32, count: 1, role: out}}\n"
#define LAUNCH(kernel) "launch: {kernel: '" kernel "', grid: 1, block: block, args: [x]}\n"

#define TIMED "__global__ void timed(float *x) { *x = f(1); }\n"
#define REFERENCE(body) "namespace reference {\n" body "\n}\n"
#define KERNEL(name, body) "__global__ void " name "(float *x) {\n" body "\n}\n"

typedef struct edit_case {
    const char *name;
    const char *before;
    const char *after;
    const char *yaml; /* NULL launches `timed` */
} edit_case;

static void check(const edit_case *cases, size_t count, kt_edit expected)
{
    for (const edit_case *c = cases; c < cases + count; c++) {
        const char *yaml = test_format(SPACE "%s", c->yaml ? c->yaml : LAUNCH("timed"));
        const kt_space *before = test_space(yaml, test_format(TIMED "%s", c->before));
        const kt_space *after = test_space(yaml, test_format(TIMED "%s", c->after));
        assert_int_not_equal(before->revision, after->revision);
        if (kt_space_compare(before, after) != expected)
            fail_msg("%s: the edit counts as %d", c->name, kt_space_compare(before, after));
    }
}

static void comments_and_layout_change_nothing(void **state)
{
    static const edit_case cases[] = {
        {"comments", "int a;", "/* it's \"new\" */ int /**/ a; // why?? don't", NULL},
        {"spaces", "int a=-1,b[2]={1,2};", "int a = -1,\n\tb[2] = { 1, 2 };\n\n", NULL},
        {"a wrapped macro", "#define A 1 + 2\n", "  #define A 1 /* one\n*/ + \\\n  2 // two\n",
         NULL},
        {"a comment that is continued", "", "// a \\\nint b;\n", NULL},
        {"beside a raw string", "auto a = R\"x(\")\")x\";", "auto a = R\"x(\")\")x\"; // b", NULL},
        {"beside a digit separator", "int a = 1'000;", "int a = 1'000; // b", NULL},
        {"beside a macro that pastes", "#define A(x) a##x\n", "// b\n#define A(x) a##x\n", NULL},
        {"beside static_assert", "static_assert(1);", "\nstatic_assert(1);", NULL},
        {"for nvcc", "int a;", "int a; // b", LAUNCH("timed") "compiler: nvcc\n"},
    };
    (void)state;
    check(cases, KT_COUNT(cases), KT_EDIT_NONE);
}

static void code_that_the_timed_kernel_cannot_reach_counts_towards_the_checks(void **state)
{
    static const edit_case cases[] = {
        {"another kernel", KERNEL("naive", "*x = 1;"), KERNEL("naive", "*x = 2;"), NULL},
        {"a new kernel", "", KERNEL("naive", "#pragma unroll\nfor (;;) {}"), NULL},
        {"launch bounds", KERNEL("__launch_bounds__(1) naive", ""), KERNEL("naive", ""), NULL},
        {"the namespace", REFERENCE("struct A { int a; };"), REFERENCE("int b;"), NULL},
        {"a kernel that uses it", REFERENCE("int a;") KERNEL("naive", "*x = 1;"),
         REFERENCE("int b;") KERNEL("naive", "*x = reference::b;"), NULL},
    };
    (void)state;
    check(cases, KT_COUNT(cases), KT_EDIT_REFERENCE);
}

static void whatever_may_compile_to_other_timed_code_is_a_change(void **state)
{
    static const edit_case cases[] = {
        {"a value", "int a = 1;", "int a = 2;", NULL},
        {"operators", "int a = b + +c;", "int a = b++ c;", NULL},
        {"a number", "int a = 0x1e + 1;", "int a = 0x1e+1;", NULL},
        {"a literal's prefix", "auto a = L \"b\";", "auto a = L\"b\";", NULL},
        {"a string", "auto a = \"b // c\";", "auto a = \"b // d\";", NULL},
        {"a raw string", "auto a = R\"(\" /* b */ \")\";", "auto a = R\"(\" /* c */ \")\";", NULL},
        {"a raw string's lines", "auto a = R\"(b\\\nc)\";", "auto a = R\"(bc)\";", NULL},
        {"a header's name", "#if 0\n#include <a//b>\n#endif", "#if 0\n#include <a//c>\n#endif",
         NULL},
        {"a macro's parameters", "#define A(x) x\n", "#define A (x) x\n", NULL},
        {"a directive's end", "#define A\nint a;\n", "#define A int a;\n", NULL},
        {"a comment that swallows code", "// a\nint b;\n", "// a\\\nint b;\n", NULL},
        {"blanks after a backslash", "// a\\ \nint b;\n", "// a\\ \nint c;\n", NULL},
        {"a lone carriage return", "// a\rint b;\n", "// a\rint c;\n", NULL},
        {"a comment's split end", "/* *\\\n/ int a; /* */", "/* *\\\n/ int b; /* */", NULL},
        {"a digraph", "%:define A\nint a;\n", "%:define A int a;\n", NULL},
        {"__LINE__", "int a = __LINE__;", "\nint a = __LINE__;", NULL},
        {"__LINE__ in an option", "int a = A;", "\nint a = A;",
         LAUNCH("timed") "options: [-DA=__LINE__]\n"},
        {"assert", "void g() { assert(0); }", "\nvoid g() { assert(0); }", NULL},
        {"quoted spaces", "#define S(x) #x\nauto a = S(b+c);",
         "#define S(x) #x\nauto a = S(b + c);", NULL},
        {"a reference's macro", REFERENCE("#define A 1"), REFERENCE("#define A 2"), NULL},
        {"a macro in a kernel", KERNEL("naive", "#undef A"), KERNEL("naive", "#undef B"), NULL},
        {"a specialisation", "template <> int f<int>(int) { return 1; }",
         "template <> int f<int>(int) { return 2; }", NULL},
        {"a using directive", REFERENCE("int a;") "using namespace reference;",
         REFERENCE("int b;") "using namespace reference;", NULL},
        {"an inline namespace", "inline " REFERENCE("int a;"), "inline " REFERENCE("int b;"), NULL},
        {"C linkage", REFERENCE("extern \"C\" int f(int) { return 1; }"),
         REFERENCE("extern \"C\" int f(int) { return 2; }"), NULL},
        {"a macro that closes it", "#define E }\n" REFERENCE("E int a; namespace b {"),
         "#define E }\n" REFERENCE("E int c; namespace b {"), NULL},
        {"a launched reference", REFERENCE(KERNEL("k", "*x = 1;")),
         REFERENCE(KERNEL("k", "*x = 2;")), LAUNCH("reference::k")},
        {"a kernel that a param names", KERNEL("k_slow", "*x = 1;"), KERNEL("k_slow", "*x = 2;"),
         LAUNCH("k_{how}")},
        {"a kernel that an option names", KERNEL("k", "*x = 1;"), KERNEL("k", "*x = 2;"),
         LAUNCH("timed") "options: [-Dk=timed]\n"},
        {"a kernel that code names", KERNEL("k", "*x = 1;") "auto p = k;",
         KERNEL("k", "*x = 2;") "auto p = k;", NULL},
    };
    (void)state;
    check(cases, KT_COUNT(cases), KT_EDIT_TIMED_CODE);
}

static void copy_built_in_spaces(void)
{
    test_expect(0, "rm -rf kernels spaces && cp -rL '%s' '%s' .", test_source_path("kernels"),
                test_source_path("spaces"));
}

#define CHECK_SHIPPED(space)                                                                       \
    "tune check --space spaces/" space ".yaml --against spaces/winners/" space ".NVIDIA-H200.json"

/* The number of winners that the build would embed for the copy's newest revisions. */
static const char *count_shipped(void)
{
    test_fresh_database(NULL);
    const test_output run =
        test_expect(0, BUILD_DIR "/ktune_ship \"$KTUNE_DB\" spaces/winners/*.json spaces/*.yaml");
    assert_string_equal(run.err, "");
    return test_sql("SELECT count(*) FROM winners JOIN spaces AS s ON s.id = space"
                    " WHERE recency = (SELECT max(recency) FROM spaces WHERE name = s.name)");
}

static void the_shipped_winners_survive_a_comment_in_every_kernel_file(void **state)
{
    (void)state;
    copy_built_in_spaces();
    const char *count = count_shipped();
    assert_string_not_equal(count, "0");
    test_expect(0, "sed -i -e '1i /* A comment. */' -e '$a // Another.' kernels/*");
    assert_string_equal(count_shipped(), count);
    test_expect(0, CHECK_SHIPPED("reduce") " && " CHECK_SHIPPED("histogram"));
}

static void an_edit_of_the_reference_keeps_the_shipped_winners_but_asks_for_new_checks(void **state)
{
    (void)state;
    copy_built_in_spaces();
    const char *count = count_shipped();
    test_expect(0, "echo 'namespace reference { struct New; }' >>kernels/reduce_reference.cuh");
    assert_string_equal(count_shipped(), count);
    const test_output run = test_expect(1, CHECK_SHIPPED("reduce") " 2>&1");
    assert_contains(run.out, "how results are checked has changed");
}

/* Programs pin these, and need no database of their own for it. */
static void the_released_revisions_of_the_built_in_spaces_still_answer(void **state)
{
    static const char *const queries[] = {"reduce n=2^20 ktune.revision=9214a7dd4efe8809",
                                          "histogram n=2^22 ktune.revision=ac799c5fecadc152"};
    (void)state;
    for (size_t i = 0; i < KT_COUNT(queries); i++) {
        const test_output run =
            test_expect(0, "tune best %s --gpu 'NVIDIA H200' --db none.db --json", queries[i]);
        assert_json(run, "match", "exact");
        assert_contains(queries[i], test_json(run, "revision"));
    }
}

static void the_built_in_reference_kernels_are_no_part_of_the_timed_code(void **state)
{
    static const char *const names[] = {"spaces/reduce.yaml", "spaces/histogram.yaml"};
    (void)state;
    copy_built_in_spaces();
    test_expect(0, "sed -i 's/own.add(double(input.i.));/& (void)0;/; s/atomicAdd(own + below, "
                   "1);/& (void)0;/' kernels/*");
    for (size_t i = 0; i < KT_COUNT(names); i++) {
        kt_space *before, *after;
        assert_ok(kt_space_load(&before, test_source_path(names[i]), &test_arena, &test_err));
        assert_ok(kt_space_load(&after, test_path(names[i]), &test_arena, &test_err));
        assert_int_equal(kt_space_compare(before, after), KT_EDIT_REFERENCE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(comments_and_layout_change_nothing),
        cmocka_unit_test(code_that_the_timed_kernel_cannot_reach_counts_towards_the_checks),
        cmocka_unit_test(whatever_may_compile_to_other_timed_code_is_a_change),
        cmocka_unit_test(the_shipped_winners_survive_a_comment_in_every_kernel_file),
        cmocka_unit_test(
            an_edit_of_the_reference_keeps_the_shipped_winners_but_asks_for_new_checks),
        cmocka_unit_test(the_released_revisions_of_the_built_in_spaces_still_answer),
        cmocka_unit_test(the_built_in_reference_kernels_are_no_part_of_the_timed_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
