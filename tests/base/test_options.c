/* Which of a space's options reach a compiler, and in what form. */
#include "tests/support/support.h"

#include "base/code/options.h"

/* `words` are parted by bars. */
static ktune_status parse(kt_options *out, const char *words, kt_compiler_kind compiler)
{
    kt_strings list = {0};
    assert_ok(kt_strings_split(&list, words, "|", &test_arena, &test_err));
    return kt_options_parse(out, &list, compiler, &test_arena, &test_err);
}

static const char *join(const kt_strings *list)
{
    const char *all = "";
    for (size_t i = 0; i < list->count; i++)
        all = test_format("%s%s%s", all, i > 0 ? "|" : "", list->items[i]);
    return all;
}

static void each_compiler_gets_what_it_takes_in_one_spelling(void **state)
{
    static const char *const cases[][3] = {
        /* as written, for NVRTC, for nvcc */
        {"--maxrregcount 32|-ftz=true", "--maxrregcount=32|--ftz=true", NULL},
        {"-std|c++20|-lineinfo", "--std=c++20|--generate-line-info", NULL},
        {"-Xptxas|-v|-Xptxas -O3,-dlcm=ca",
         "--ptxas-options=-v|--ptxas-options=-O3|--ptxas-options=-dlcm=ca", NULL},
        {"-O3|-g|-lcublas|-L/opt/lib|-Xcompiler|-fPIC|--expt-relaxed-constexpr|-dlto|-rdc=true", "",
         NULL},
        {"-default-device|-ftemplate-depth 900", "--device-as-default-execution-space",
         "--ftemplate-depth=900"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        kt_options options;
        assert_ok(parse(&options, cases[i][0], KT_NVRTC));
        assert_string_equal(join(&options.flags), cases[i][1]);
        assert_ok(parse(&options, cases[i][0], KT_NVCC));
        assert_string_equal(join(&options.flags), cases[i][2] ? cases[i][2] : cases[i][1]);
    }
}

static void macros_and_targets_stay_off_the_command_line(void **state)
{
    kt_options options;
    (void)state;
    assert_ok(parse(&options,
                    "-DA=$(b) c|-D|B|--undefine-macro=C|-gencode arch=compute_90a,code=sm_100f",
                    KT_NVCC));
    assert_int_equal(options.flags.count, 0);
    assert_string_equal(join(&options.macros), "-DA=$(b) c|-DB|-UC");
    assert_int_equal(options.target_count, 2);
    assert_string_equal(kt_target_format(options.targets[0]).text, "compute_90a");
    assert_string_equal(kt_target_format(options.targets[1]).text, "sm_100f");
}

static void what_could_write_a_file_or_run_a_program_is_refused(void **state)
{
    static const char *const cases[] = {"--time=f",
                                        "-time f",
                                        "-o|f",
                                        "--output-file=f",
                                        "-odir=d",
                                        "--keep",
                                        "--keep-dir=d",
                                        "-MF|f",
                                        "--fdevice-time-trace=f",
                                        "--create-pch=f",
                                        "--use-pch=f",
                                        "--pch-dir=d",
                                        "--options-file=f",
                                        "-optf=f",
                                        "@f",
                                        "f.cu",
                                        "-ccbin=p",
                                        "--run",
                                        "-Xcicc=-o",
                                        "-Xptxas=-o,f",
                                        "-Xptxas|--output-file=f",
                                        "-Xptxas=-v,-optf=f",
                                        "-Xptxas=@f",
                                        "-Xptxas=-arch=sm_80",
                                        "-Xcompiler=-Wall,-include,f",
                                        "--std=`p`",
                                        "--maxrregcount=$(p)",
                                        "--maxrregcount=1;p",
                                        "--std=c++17 -o f",
                                        "-w=f",
                                        "--pre-include=/etc/f",

                                        "-Id",
                                        "--optix-ir",
                                        "--fdevice-syntax-only",
                                        "-D"};
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++)
        for (kt_compiler_kind kind = 0; kind < KT_COMPILER_KINDS; kind++)
            if (parse(&(kt_options){0}, cases[i], kind) != KTUNE_ERROR_COMPILE)
                fail_msg("%s gets through to %s", cases[i], kt_compiler_name(kind));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_compiler_gets_what_it_takes_in_one_spelling),
        cmocka_unit_test(macros_and_targets_stay_off_the_command_line),
        cmocka_unit_test(what_could_write_a_file_or_run_a_program_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
