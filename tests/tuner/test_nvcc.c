/* Users' files as they are: the choice of compiler, and the nvcc back end. They need nvcc. */
#include "tests/support/tuning.h"

#include <stdlib.h>
#include <string.h>

#include "tuner/compile/nvcc.h"

#define HOST "#include <vector>\n"
#define KERNEL "__global__ void k(float *y) { *y = 1; }\n"
#define TEMPLATE                                                                                   \
    "template <int B> __global__ void k(float *y) { static_assert(B != 3, \"not 3\"); *y = B; }\n"

static int require_nvcc(void **state)
{
    const kt_compiler_info *nvcc;
    if (kt_nvcc_find(&nvcc, NULL) != KTUNE_OK)
        skip();
    return test_fresh_database(state);
}

static void write_space(const char *kernel, const char *more, const char *source)
{
    test_write("k.cu", source);
    test_write(
        "s.yaml",
        test_format("name: s\nsource: k.cu\n%s\nargs: {y: {type: f32, count: 1, role: out}}\n"
                    "launch: {kernel: '%s', grid: 1, block: 32, args: [y]}\n",
                    more, kernel));
}

static test_output compile(int status, const char *kernel, const char *more, const char *source)
{
    write_space(kernel, more, source);
    return test_expect(status, "tune check --space s.yaml --compile --json");
}

static const char *revision(const char *settings)
{
    return test_json(test_expect(0, "%s tune check --space s.yaml --json", settings), "revision");
}

static size_t count_of(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static void auto_takes_nvrtc_where_it_can_and_else_says_why_not(void **state)
{
    static const char *const for_nvcc[] = {
        HOST KERNEL,
        KERNEL "int main() { k<<<1, 1>>>(nullptr); }\n",
        "__global__ void k(float *y) { uint i = 0; y[i] = M_PI_2; }\n",
    };
    (void)state;
    test_output run = compile(0, "k", "", "#ifndef __CUDACC_RTC__\n" HOST "#endif\n" KERNEL);
    assert_json(run, "compiler", "nvrtc");
    assert_string_equal(run.err, "");
    for (size_t i = 0; i < KT_COUNT(for_nvcc); i++) {
        run = compile(0, "k", "", for_nvcc[i]);
        assert_json(run, "compiler", "nvcc");
        assert_contains(run.err, "using nvcc, since NVRTC cannot compile it: k.cu(");
        assert_null(strstr(run.err, "error"));
        assert_null(strstr(run.err, "-default-device"));
        assert_json(run, "revision", revision("KTUNE_NVCC=./none KTUNE_NVRTC=./none"));
    }
}

static void a_config_that_fails_in_both_leaves_the_space_with_nvrtc(void **state)
{
    (void)state;
    assert_json(compile(1, "k<{b}>", "params: {b: [3, 4]}", TEMPLATE), "compiler", "nvrtc");
    /* And where nvcc fails earlier, at a name that is taken only in its headers. */
    const test_output run =
        compile(1, "k<{b}>", "params: {b: [3, 4]}", "typedef char div_t;\n" TEMPLATE);
    assert_json(run, "compiler", "nvrtc");
    assert_json(run, "compiled", "1");
}

static void a_wrong_kernel_name_is_no_reason_for_nvcc(void **state)
{
    static const char *const names[] = {"kk<1>", "k", "k<1, 2>"};
    (void)state;
    for (size_t i = 0; i < KT_COUNT(names); i++) {
        const test_output run = compile(1, names[i], "", TEMPLATE);
        assert_json(run, "compiler", "nvrtc");
        assert_null(strstr(run.err, "using nvcc"));
    }
    assert_json(compile(1, "kk", "", HOST KERNEL), "compiler", "nvcc");
    assert_json(compile(0, "k", "", "#ifndef __CUDACC_RTC__\n" KERNEL "#endif\n"), "compiler",
                "nvcc");
}

static void a_header_that_only_some_configs_include_is_noticed(void **state)
{
    (void)state;
    const test_output run =
        compile(0, "k", "params: {N: [0, 1]}\nmacros: N", "#if N\n" HOST "#endif\n" KERNEL);
    assert_json(run, "compiler", "nvcc");
    assert_json(run, "compiled", "2");
}

static void the_space_may_name_its_compiler(void **state)
{
    (void)state;
    write_space("k", "", KERNEL);
    const char *usual = revision("");
    assert_json(compile(0, "k", "compiler: nvrtc", KERNEL), "revision", usual);
    const test_output run = compile(0, "k", "compiler: nvcc", KERNEL);
    assert_json(run, "compiler", "nvcc");
    assert_string_not_equal(test_json(run, "revision"), usual);
    assert_contains(compile(1, "k", "compiler: nvrtc", HOST KERNEL).err,
                    "leave out `compiler: nvrtc`");
    assert_contains(compile(2, "k", "compiler: gcc", KERNEL).err,
                    "s.yaml:3:11: 'compiler' must be auto, nvrtc or nvcc");
}

static void without_a_usable_nvcc_the_first_line_says_what_to_do(void **state)
{
    (void)state;
    write_space("k", "", "#include <cub/cub.cuh>\n" KERNEL);
    const char *err = test_expect(1, "KTUNE_NVCC=./none tune check --space s.yaml --compile").err;
    assert_contains(test_format("%.*s", (int)strcspn(err, "\n"), err), "install nvcc");
    assert_in_range(count_of(err, "\n"), 1, 20);
    assert_contains(test_expect(1, "NVCC_CCBIN=/bin/false tune check --space s.yaml --compile").err,
                    "cannot use this machine's C++ compiler");
}

/* A wrapper of the real one, which first runs `line`. */
static const char *nvcc_that(const char *line)
{
    const char *real = test_json(test_shell("tune doctor --json"), "nvcc.path");
    test_write("wrapper",
               test_format("#!/bin/sh\ncase \"$*\" in *' -ptx '*) %s;; esac\nexec '%s' \"$@\"\n",
                           line, real));
    test_expect(0, "chmod +x wrapper && : >runs");
    return "KTUNE_NVCC=./wrapper";
}

static size_t runs(void)
{
    return count_of(test_read(test_path("runs"), NULL), "\n");
}

static void a_syntax_error_is_reported_once_and_quickly(void **state)
{
    static const char *const openings[] = {"\n", HOST, "#include <stdio.h>\n"};
    (void)state;
    for (size_t i = 0; i < KT_COUNT(openings); i++) {
        write_space("k<{b}>", "params: {b: {from: 4, to: 203}}",
                    test_format("%sstruct broken { int x };\n" TEMPLATE "%s", openings[i],
                                i == 2 ? "int main() {}\n" : ""));
        const test_output run = test_expect(1, "%s tune check --space s.yaml --compile --jobs 2",
                                            nvcc_that("echo >>~/runs"));
        assert_contains(run.err, "k.cu(2): error: expected a \";\"");
        assert_int_equal(count_of(run.err, "expected a"), 1);
        assert_contains(run.err, "199 more programs fail with the same error");
        assert_in_range(count_of(run.err, "\n"), 1, 7);
        assert_in_range(runs(), 1, 5);
    }
}

static void instances_are_batched_and_cached_and_a_bad_one_fails_alone(void **state)
{
    (void)state;
    const char *settings = nvcc_that("echo >>~/runs");
    write_space("k<{b}>", "params: {b: {from: 4, to: 36}}", HOST TEMPLATE);
    for (int again = 0; again < 2; again++) {
        assert_json(
            test_expect(0, "%s tune check --space s.yaml --compile --jobs 1 --json", settings),
            "compiled", "33");
        assert_in_range(runs(), 1, 7);
    }
    const size_t before = runs();
    test_expect(0, "%s tune check --space s.yaml --compile", settings);
    assert_int_equal(runs(), before);
    const test_output run = compile(1, "k<{b}>", "params: {b: [1, 2, 3, 40]}", HOST TEMPLATE);
    assert_json(run, "compiled", "3");
    assert_contains(run.err, "b=3 does not compile: ");
}

static void a_timeout_kills_all_that_nvcc_started_and_leaves_no_file(void **state)
{
    (void)state;
    write_space("k", "compiler: nvcc", "// Not cached.\n" KERNEL);
    const char *settings = nvcc_that("sleep 60 & echo $! >~/sleeper; wait");
    assert_contains(test_expect(1,
                                "mkdir tmp && TMPDIR=$PWD/tmp KTUNE_COMPILE_TIMEOUT=3 %s tune "
                                "check --space s.yaml --compile",
                                settings)
                        .err,
                    "the compiler stalled for over 3 s");
    test_expect(0, "for i in $(seq 50); do sleep 0.1; grep -qs '^State:.[RS]' /proc/$(cat "
                   "sleeper)/status || { rmdir tmp && exit; }; done; exit 1");
}

static void macros_are_hidden_from_libraries_and_may_not_be_overridden(void **state)
{
    static const char macros[] = "params: {T: f32, size: [7], N: [5]}\nmacros: all";
    (void)state;
    test_write(
        "own.h",
        HOST "#include <cuda/std/array>\nstatic_assert(size + N == 12 && sizeof(T) == 4, \"\");\n");
    assert_json(compile(0, "k", macros, "#include \"own.h\"\n" KERNEL), "compiler", "nvcc");
    test_write("own.h", HOST "#define N 6\n");
    assert_contains(compile(1, "k", macros, "#include \"own.h\"\n" KERNEL).err,
                    "the space sets N, so put");
    const char *err = compile(1, "k", macros, HOST "#include <gone.h>\n" KERNEL).err;
    assert_contains(err, "k.cu:2:");
    assert_null(strstr(err, "wrappers"));
}

static void paths_and_macros_stay_text(void **state)
{
    static const char folder[] = "a b,$(touch ran)`touch ran`;#'";
    (void)state;
    test_write(test_format("%s/in it.h", folder), "constexpr int seen = 1;\n");
    compile(0, "k",
            "options: [\"-Ia b,$(touch ran)`touch ran`;#'\", '-DTEXT=\"$(touch ~/ran), \\\\\"']",
            HOST "#include \"in it.h\"\nstatic_assert(seen && sizeof TEXT == 18, \"\");\n" KERNEL);
    test_expect(1, "test -e ran");
    assert_contains(compile(2, "k", "options: --keep", HOST KERNEL).err,
                    "s.yaml:3:10: ktune does not pass the option --keep");
}

static void the_revision_covers_what_only_nvcc_can_list(void **state)
{
    static const char *const cases[][3] = {
        {"", "", "#define QUOTE(x) #x\n#include QUOTE(library/part.h)\n"},
        {"", "params: {NAME: [cstdio, library/part.h]}\nmacros: NAME",
         "#define QUOTE_(x) #x\n#define QUOTE(x) QUOTE_(x)\n#include QUOTE(NAME)\n"},
        {"CPATH=$PWD/library", "", "#include <part.h>\n"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        test_write("library/part.h", "#include \"deeper.h\"\n");
        test_write("library/deeper.h", "constexpr int one = 1;\n");
        write_space("k", cases[i][1], test_format("%s" KERNEL, cases[i][2]));
        const char *before = revision(cases[i][0]);
        assert_json(test_expect(0, "%s tune check --space s.yaml --compile --json", cases[i][0]),
                    "revision", before);
        test_write("library/deeper.h", "constexpr int one = 2;\n");
        assert_string_not_equal(revision(cases[i][0]), before);
    }
}

static void a_file_that_is_edited_during_a_run_ends_it(void **state)
{
    (void)state;
    write_space("k", "compiler: nvcc", "// Edited.\n" KERNEL);
    assert_contains(
        test_expect(1, "%s tune check --space s.yaml --compile", nvcc_that("echo >>~/k.cu")).err,
        "k.cu changed while ktune was running");
}

static void names_and_arguments_are_checked_with_no_gpu(void **state)
{
    (void)state;
    assert_contains(compile(2, "k", "", HOST "__global__ void k(float *, int) {}\n").err,
                    "k takes 2 arguments, but the step gives 1");
    assert_contains(compile(1, "f", "", HOST "__device__ void f(float *) {}\n").err,
                    "f is not a __global__ function");
    assert_contains(compile(1, "kk", "", HOST KERNEL).err, "\"kk\" is undefined");
}

static const char *scripted_with(const char *opening, const char *changes)
{
    const char *path = test_scripted_space(changes);
    test_write("scripted.cu",
               test_format("%s%s", opening, test_read(test_path("scripted.cu"), NULL)));
    return path;
}

static void a_large_library_is_hashed_but_not_stored(void **state)
{
    /* Below and above what NVRTC would be given. */
    static const int mebibytes[] = {2, 18};
    (void)state;
    test_write("own.h", "// \223\372\226\173\201\102 \n" HOST);
    test_write("large/all.h", "#include \"1.h\"\n#include \"2.h\"\n");
    for (size_t i = 0; i < KT_COUNT(mebibytes); i++) {
        test_expect(0,
                    "rm -f $KTUNE_DB other.db; for n in 1 2; do yes \"// $n, and many more words\" "
                    "| head -n %d >large/$n.h; done",
                    mebibytes[i] * 21000);
        test_expect(0, "tune --space %s",
                    scripted_with("#include \"own.h\"\n#include <all.h>\n", "options: -Ilarge\n"));
        assert_string_equal(test_sql("SELECT name FROM sources ORDER BY position"),
                            "scripted.cu own.h");
        assert_json(test_expect(0, "tune list --json"), "winners.0.stale", "false");
        test_expect(0, "tune export --format json -o a.json && tune import a.json --db other.db && "
                       "tune export --format json --db other.db | cmp - a.json");
        test_expect(0, "echo >>large/2.h");
        assert_json(test_expect(0, "tune list --json"), "winners.0.stale", "true");
    }
}

static void failures_are_tried_again_once_nvcc_is_there(void **state)
{
    (void)state;
    const char *space = scripted_with("typedef uint needs_nvcc;\n", "verify: {}\n");
    test_expect(1, "KTUNE_NVCC=./none tune --space %s", space);
    assert_contains(test_verdict("block=128"), "compile-failed");
    const test_output run = test_expect(0, "tune --space %s --json", space);
    assert_json(run, "winners.0.config.block", "128");
    assert_json(run, "compiler", "nvcc");
}

static void a_call_pattern_from_a_flag_survives_the_choice_of_nvcc(void **state)
{
    (void)state;
    const char *space = scripted_with("typedef uint needs_nvcc;\n", "verify: {}\n");
    const test_output run =
        test_expect(0, "tune --space %s --call-pattern after-kernel --json", space);
    assert_json(run, "compiler", "nvcc");
    assert_json(run, "winners.0.call_pattern", "after-kernel");
}

static void a_default_that_only_other_sizes_need_has_its_cubin_stored(void **state)
{
    (void)state;
    scripted_with(HOST, "problem: {n: [4]}\n"
                        "params: {fault: [right, varies, does_not_compile]}\nlet: {micros: 10}\n"
                        "constraints: ['(fault == \"right\") == (n == 4)']\n"
                        "default: [{fault: right}, {fault: does_not_compile}, {fault: varies}]\n"
                        "launch: {kernel: 'scripted<{fault}>', grid: 1, block: 1,\n"
                        "         args: [count, time, x, y, ticket, spare]}\n");
    assert_json(test_expect(0, "tune --space scripted.yaml --json"), "winners.0.trials", "1");
    assert_string_equal(test_sql("SELECT count(DISTINCT image) FROM cubins"), "2");
}

#define NVCC_TEST(test) cmocka_unit_test_setup(test, require_nvcc)

int main(void)
{
    const struct CMUnitTest tests[] = {
        NVCC_TEST(auto_takes_nvrtc_where_it_can_and_else_says_why_not),
        NVCC_TEST(a_config_that_fails_in_both_leaves_the_space_with_nvrtc),
        NVCC_TEST(a_wrong_kernel_name_is_no_reason_for_nvcc),
        NVCC_TEST(a_header_that_only_some_configs_include_is_noticed),
        NVCC_TEST(the_space_may_name_its_compiler),
        NVCC_TEST(without_a_usable_nvcc_the_first_line_says_what_to_do),
        NVCC_TEST(a_syntax_error_is_reported_once_and_quickly),
        NVCC_TEST(instances_are_batched_and_cached_and_a_bad_one_fails_alone),
        NVCC_TEST(a_timeout_kills_all_that_nvcc_started_and_leaves_no_file),
        NVCC_TEST(macros_are_hidden_from_libraries_and_may_not_be_overridden),
        NVCC_TEST(paths_and_macros_stay_text),
        NVCC_TEST(the_revision_covers_what_only_nvcc_can_list),
        NVCC_TEST(a_file_that_is_edited_during_a_run_ends_it),
        NVCC_TEST(names_and_arguments_are_checked_with_no_gpu),
        NVCC_TEST(a_large_library_is_hashed_but_not_stored),
        NVCC_TEST(failures_are_tried_again_once_nvcc_is_there),
        NVCC_TEST(a_call_pattern_from_a_flag_survives_the_choice_of_nvcc),
        NVCC_TEST(a_default_that_only_other_sizes_need_has_its_cubin_stored),
    };
    test_use_fake_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
