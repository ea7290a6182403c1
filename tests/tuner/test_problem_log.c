#include "tests/support/support.h"

#include "tuner/io/problem_log.h"

/* The problems of "reduce", each followed by a semicolon. */
static ktune_status read_problems(const char **out, const char *text)
{
    kt_settings *problems;
    size_t count;
    KT_TRY(kt_problem_log_read(&problems, &count, test_write("log", text), "reduce", &test_arena,
                               &test_err));
    *out = "";
    for (size_t i = 0; i < count; i++)
        *out = test_format("%s%s;", *out, kt_settings_canonical(&problems[i], &test_arena));
    return KTUNE_OK;
}

static void logs_and_written_lists_give_their_distinct_problems(void **state)
{
    static const char *const cases[][2] = {
        {"", ""},
        {"# only a comment\n\n \t\n", ""},
        {"reduce: type=f32 n=5  # nearest on H100: block=64\nscan: n=6\n", "n=5 type=f32;"},
        {"n=2^10\nn=1024\nreduce n=1Ki\nn=3", "n=1024;n=3;"},
        {"a=1 b=2\nb=2, a=1\n", "a=1 b=2;"},
        {"\xEF\xBB\xBF  n=1\r\n\tn=2 \r\n", "n=1;n=2;"},
        {"\"reduce\": op=\"a #b\" # c\nop=d#e\n", "op=\"a #b\";op=d#e;"},
        {"reduce:  # a space with no problem keys\n", ";"},
        {"reduce:\xC2\xA0n=1\xC2\xA0m=2", "m=2 n=1;"},
        {"reduce:n=1\nscan:n=2\n", "n=1;"},
        {"n = 1\nreduce: type =f32, n= 2\n", "n=1;n=2 type=f32;"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const char *found = NULL;
        assert_ok(read_problems(&found, cases[i][0]));
        assert_string_equal(found, cases[i][1]);
    }
}

static void a_bad_line_is_named(void **state)
{
    static const char *const cases[][2] = {
        {"n=1\n\n1024\n", "log:3:1: expected name=value at '1024'"},
        {"\x1B[1mreduce\x1B[0m: n=1", "colour codes"},
        {"n=1,000", "expected name=value at '000'"},
        {"n=1 n=2", "'n' is given twice"},
        {"n=", "a value is missing"},
        {"type f32 n=4", "at 'f32 n=4'"},
        {"op=\"sum", "never closed"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++)
        assert_fails(read_problems(&(const char *){0}, cases[i][0]), KTUNE_ERROR_INVALID,
                     cases[i][1]);
    assert_fails(kt_problem_log_read(&(kt_settings *){0}, &(size_t){0}, test_path("none"), "reduce",
                                     &test_arena, &test_err),
                 KTUNE_ERROR_INVALID, "none");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(logs_and_written_lists_give_their_distinct_problems),
        cmocka_unit_test(a_bad_line_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
