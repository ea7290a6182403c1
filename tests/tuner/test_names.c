/* Names stay text, and a mistake on the command line is given its true cause. */
#include <string.h>

#include "base/util/printable.h"
#include "tests/support/tuning.h"

#define ESC "\x1B"
#define CACHE(gpu, kernel, value)                                                                  \
    "{\"device_name\": \"" gpu "\", \"kernel_name\": \"" kernel                                    \
    "\", \"tune_params_keys\": [\"p\"],"                                                           \
    "\"cache\": {\"1\": {\"p\": \"" value "\", \"time\": 1}}}"

static void only_what_is_not_printable_is_escaped(void **state)
{
    static const char *const cases[][2] = {
        {"é 日本 😀\t\n\\", "é 日本 😀\t\n\\"},
        {ESC "[2J\x7F", "\\x1B[2J\\x7F"},
        {"\xC2\x9B", "\\xC2\\x9B"},
        {"caf\xE9", "caf\\xE9"},
        {"\xC0\xAF", "\\xC0\\xAF"},
        {"\xED\xA0\x80", "\\xED\\xA0\\x80"},
        {"\xF4\x90\x80\x80", "\\xF4\\x90\\x80\\x80"},
    };
    char cut[4];
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++)
        assert_string_equal(kt_printable(cases[i][0], &test_arena), cases[i][1]);
    kt_printable_copy(cut, sizeof cut, "éé");
    assert_string_equal(cut, "é");
}

static void a_name_that_is_not_text_is_refused_on_the_way_in(void **state)
{
    static const char *const cases[][2] = {
        {"--replay k.G.csv --gpu 'caf\xE9'", "the GPU's name 'caf\\xE9' is not UTF-8"},
        {"--replay k.G.csv --gpu 'a\nb'", "a line break"},
        {"--replay k.G.csv --gpu $(printf %0256d 0)", "1 to 255 bytes"},
        {"--replay 'k.caf\xE9.csv'", "the GPU's name 'caf\\xE9' is not UTF-8"},
        {"--replay 'caf\xE9.G.csv'", "the space's name 'caf\\xE9' is not UTF-8"},
        {"--replay k.G.csv --problem 'op=" ESC "c'",
         "--problem 'op=\\x1Bc' has a control character"},
        {"--replay value.G.csv", "the value '\\x1Bc' has a control character"},
        {"import gpu.json", "the GPU's name '\\x1Bc' has a control character"},
        {"import space.json", "the space's name '\\x1Bc' has a control character"},
        {"import value.json", "the value '\\x1Bc' has a control character"},
        {"import export-gpu.json", "the GPU's name '\\x1Bc' has a control character"},
        {"import export-value.json", "the value '\\x1Bc' has a control character"},
        {"check --space key.yaml", "unknown key '\\x1Bc'"},
    };
    (void)state;
    test_write("k.G.csv", "p,time_ms\n1,1\n");
    test_expect(0, "cp k.G.csv 'k.caf\xE9.csv' && cp k.G.csv 'caf\xE9.G.csv'");
    test_write("value.G.csv", "p,time_ms\n" ESC "c,1\n");
    test_write("gpu.json", CACHE("\\u001bc", "k", "a"));
    test_write("space.json", CACHE("G", "\\u001bc", "a"));
    test_write("value.json", CACHE("G", "k", "\\u001bc"));
    test_write("good.json", CACHE("Gé", "k", "fast"));
    test_write("key.yaml", "\"\\ec\": 1\n");
    test_expect(
        0, "tune import good.json --db good.db && tune export --format json --db good.db >e.json &&"
           "sed 's/Gé/\\\\u001bc/' e.json >export-gpu.json &&"
           "sed 's/\"p\": \"fast\"/\"p\": \"\\\\u001bc\"/' e.json >export-value.json");
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const test_output run = test_expect(2, "tune %s", cases[i][0]);
        assert_contains(run.err, cases[i][1]);
        assert_true(kt_is_printable(run.err));
    }
    assert_json(test_expect(0, "tune list --json"), "winners.0", "(none)");
}

static void a_database_that_has_such_names_still_lists(void **state)
{
    static const char *const commands[] = {"list", "list --json", "export --format csv"};
    (void)state;
    test_write("old.json", CACHE("G", "old", "fast"));
    test_expect(0, "tune import old.json");
    test_sql("UPDATE gpus SET name = 'caf\xE9" ESC "c'");
    test_sql("UPDATE spaces SET name = 'o\xE9', document = replace(replace(document, 'old', "
             "'o\xE9'), 'fast', 'f\\u001bc')");
    test_sql("UPDATE winners SET config = 'p=f" ESC "c'");
    for (size_t i = 0; i < KT_COUNT(commands); i++) {
        const test_output run = test_expect(0, "tune %s", commands[i]);
        assert_true(kt_is_printable(run.out));
        assert_contains(run.out, "xE9");
    }
    assert_json(test_expect(0, "tune list --json"), "winners.0.gpu", "caf\\xE9\\x1Bc");
    assert_json(test_expect(0, "tune prune --gpu 'caf\\xE9\\x1Bc' --json"), "removed.0.space",
                "o\\xE9");
}

static void a_file_of_another_kind_is_not_called_a_bad_space(void **state)
{
    static const char *const cases[][2] = {
        {"k.cu", "this is not a space, but source code"}, {"r.csv", "give it to --replay"},
        {"cache.json", "another tuner's results"},        {"winners.json", "but an export"},
        {"large.json", "another tuner's results"},        {"other.db", "give it to --db"},
    };
    (void)state;
    test_write("k.cu", "template <int N>\n__global__ void k(float *y) { *y = N ? 1 : 2; }\n");
    test_write("r.csv", "p,time_ms\n1,1\n");
    test_write("cache.json", CACHE("G", "k", "a"));
    test_expect(0, "tune import cache.json --db other.db && tune export --format json -o "
                   "winners.json --db other.db");
    test_expect(0, "{ cat cache.json; yes '' | head -c 2000000; } >large.json");
    for (size_t i = 0; i < KT_COUNT(cases); i++)
        assert_contains(test_expect(2, "tune check --space %s", cases[i][0]).err, cases[i][1]);
    test_write("s.yaml", "name: s\nsource: k.cu\n");
    assert_contains(test_expect(2, "tune --replay s.yaml").err, "not a recording, but a space");
    assert_contains(test_expect(2, "tune --replay other.db").err, "but a database");
}

static void a_full_stdout_is_reported_as_full(void **state)
{
    static const char *const commands[] = {
        "--replay k.G.csv", "--replay k.G.csv --json", "list",      "list --json",
        "--help",           "best k --gpu G",          "explain k", "export k --format c"};
    (void)state;
    test_write("k.G.csv", "p,time_ms\n1,1\n");
    for (size_t i = 0; i < KT_COUNT(commands); i++)
        assert_contains(test_expect(1, "tune %s >/dev/full", commands[i]).err,
                        "No space left on device");
}

static void a_path_that_is_not_utf_8_does_not_break_json(void **state)
{
    (void)state;
    assert_json(test_shell("tune doctor --json --db 'caf\xE9.db'"), "database.path", "caf?.db");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_what_is_not_printable_is_escaped),
        TUNING_TEST(a_name_that_is_not_text_is_refused_on_the_way_in),
        TUNING_TEST(a_database_that_has_such_names_still_lists),
        TUNING_TEST(a_file_of_another_kind_is_not_called_a_bad_space),
        TUNING_TEST(a_full_stdout_is_reported_as_full),
        cmocka_unit_test(a_path_that_is_not_utf_8_does_not_break_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
