/* Input past a limit of docs/input.md is refused by name, in little memory. */
#include "tests/support/small_space.h"

#include <string.h>
#include <sys/resource.h>

/* Any `#` in `part` is its number, and any `@` the number after that. */
static const char *repeat(const char *part, int count)
{
    kt_text text = {0};
    for (int i = 0; i < count; i++)
        for (const char *c = part; *c != '\0'; c++)
            if (*c == '#' || *c == '@')
                kt_text_printf(&text, "%d", i + (*c == '@'));
            else
                kt_text_add(&text, c, 1);
    return kt_text_finish(&text, &test_arena);
}

static void assert_refused(const char *command, const char *cause)
{
    const test_output run = test_shell("%s", command);
    assert_contains(run.err, cause);
    assert_int_equal(run.status, 2);
#ifndef __SANITIZE_ADDRESS__
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    if (usage.ru_maxrss > 100000000 / 1024)
        fail_msg("'%s' took %ld KiB", cause, usage.ru_maxrss);
#endif
}

static void assert_space_refused(const char *changes, const char *cause)
{
    test_write("kernel.cu", "");
    test_write("s.yaml", test_small_space(changes));
    assert_refused("tune check --space s.yaml", cause);
}

static void large_files_are_refused(void **state)
{
    (void)state;
    assert_int_equal(test_shell("truncate -s 9G huge.txt").status, 0);
    assert_refused("tune check --space huge.txt", "huge.txt: the file is over the limit of 1 MiB");
    assert_refused("yes | tune check --space /dev/stdin", "over the limit of 1 MiB");
    assert_refused("tune --replay huge.txt", "over the limit of 8 GiB");
    assert_refused("tune import /dev/stdin </dev/zero", "there are NUL bytes");
    assert_refused("tune import huge.txt", "over the limit of 8 GiB");
    assert_refused("yes | head -c 200M | gzip -1 >s.gz; tune check --space s.gz",
                   "over the limit of 1 MiB");
    assert_space_refused("source: huge.txt", "over the limit of 16 MiB");
    test_shell("yes | head -c 16000000 | tee a.cu >b.cuh; echo '#include \"b.cuh\"' >>a.cu");
    assert_space_refused("source: a.cu\ncompiler: nvrtc",
                         "the source and its headers are over 16 MiB");
    test_shell(
        "for i in $(seq 17); do ln b.cuh $i.cuh; echo \"#include \\\"$i.cuh\\\"\"; done >c.cu");
    assert_space_refused("source: c.cu", "the source and its headers are over 256 MiB");
    assert_space_refused(test_format("name: %s", repeat("a", 16385)), "over 16384 bytes");
}

static void nesting_and_aliases_are_bounded(void **state)
{
    (void)state;
    assert_space_refused(test_format("let: %s", repeat("[", 500000)), "nest over 32 deep");
    assert_space_refused(test_format("let: [&a0 1%s]", repeat(", &a@ [*a#]", 40)),
                         "nest over 32 deep");
    assert_space_refused(test_format("let: [&a0 1%s]", repeat(", &a@ [*a#, *a#, *a#]", 25)),
                         "over 200000 values");
    assert_space_refused(test_format("let: [%s1]", repeat("1,", 400000)), "over 200000 values");
    assert_space_refused(test_format("let: [&a %s%s]", repeat("a", 16000), repeat(", *a", 100000)),
                         "over 4 MiB, with its aliases written out");
    assert_space_refused(
        test_format("let: %s{%s}%s", repeat("{<<: ", 30), repeat("k#: 1,", 90000), repeat("}", 30)),
        "over 200000 values");
}

static void expressions_are_bounded(void **state)
{
    const char *deep_lets =
        repeat(test_format("a#: %sa@%s, ", repeat("(", 60), repeat(")", 60)), 255);
    (void)state;
    assert_space_refused(test_format("bytes: %s1", repeat("(", 10000)), "nests over 64 deep");
    assert_space_refused(test_format("let: {a0: n%s}", repeat(", a@: a# + a#", 60)),
                         "over 4096 parts");
    assert_space_refused(test_format("let: {%sa255: 1}", deep_lets),
                         "over 32 names each use one defined below");
    assert_space_refused(
        test_format("constraints: [&a %s1%s]", repeat("1+", 2000), repeat(", *a", 1000)),
        "over 200000 parts in all");
    assert_space_refused(
        test_format("let: {w: '\"%s\"'}\noptions: -D%s", repeat("a", 16000), repeat("{w}", 5000)),
        "comes to over 16384 characters");
}

static void counts_are_bounded(void **state)
{
    (void)state;
    assert_space_refused("params: {block: {from: 1, to: 2^62}}", "over 65535 values");
    assert_space_refused("params: {block: {from: 0, to: 1, step: 1e-9}}", "over 65535 values");
    assert_space_refused(test_format("params: {%s}", repeat("p#: {from: 1, to: 65535}, ", 64)),
                         "values in all");
    assert_space_refused(test_format("params: {%s}", repeat("p#: 1, ", 65)), "over 64 entries");
    assert_space_refused(
        test_format("options: [&a '%s'%s]", repeat("-a ", 5000), repeat(", *a", 250)),
        "over 256 options");
    assert_space_refused(test_format("problem: {n: 1%s}", repeat(", k#: {from: 1, to: 9}", 15)),
                         "over 16384 problems");
    assert_space_refused(
        test_format("problem: [&a {n: 1%s}%s]", repeat(", k#: [1, 2]", 14), repeat(", *a", 2000)),
        "over 16384 problems");
}

static void each_count_may_reach_its_limit_and_not_pass_it(void **state)
{
    /* `most` of `item` stand between `before` and `after`, which may hold some more. */
    static const struct {
        const char *before;
        const char *item;
        const char *after;
        int most;
        const char *cause;
    } cases[] = {
        {"problem: {n: 1", ", k#: 1", "}", 15, "16"},
        {"problem: [", "{n: #}, ", "]", 4096, "4096"},
        {"params: {block: 1", ", p#: 1", "}", 63, "64"},
        {"let: {", "a#: 1, ", "}", 256, "256"},
        {"constraints: [", "1, ", "]", 1024, "1024"},
        {"default: [", "{block: 32}, ", "]", 256, "256"},
        {"options: [", "-DA#, ", "]", 256, "256"},
        {"args: {x: &x {type: u8, value: 1}, y: {type: u8, count: 1, role: out}", ", a#: *x", "}",
         62, "64"},
        {"launch: [{kernel: k, grid: 1, block: 1, args: y}", ", {zero: y}", "]", 15, "16"},
        {"verify: {cases: [", "{problem: {n: #}}, ", "]}", 256, "256"},
        {"verify: {command: [", "w#, ", "]}", 64, "64"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const char *full =
            test_format("%s%s", cases[i].before, repeat(cases[i].item, cases[i].most));
        const char *over =
            test_format("%s%s", cases[i].before, repeat(cases[i].item, cases[i].most + 1));
        test_space(test_small_space(test_format("%s%s", full, cases[i].after)), "");
        assert_space_refused(test_format("%s%s", over, cases[i].after),
                             test_format(" %s ", cases[i].cause));
    }
}

static void recordings_and_lists_of_problems_are_bounded(void **state)
{
    (void)state;
    assert_refused(
        "{ echo a,time_ms; yes 1,1 | head -c 33000000; } >r.g.csv; tune --replay r.g.csv",
        "over 4000000 rows");
    assert_refused("{ echo a,time_ms; yes ''; } | tune --replay /dev/stdin", "over 16000000 lines");
    assert_refused("{ echo '{\"results\": ['; yes {},; } | tune import /dev/stdin",
                   "over 4000000 results");
    assert_refused("{ echo '{\"results\": [{'; yes; } | tune import /dev/stdin",
                   ":1:14: this value is over the limit of 16 MiB");
    assert_refused("{ echo {; yes ''; } | tune import /dev/stdin", "over 16 MiB with no result");
    assert_refused("{ echo a,time_ms; seq -f %.0f,1 65536; } >r.g.csv; tune --replay r.g.csv",
                   "'a' has over 65535 values");
    test_write("r.g.csv", test_format("a,time_ms\n%s", repeat(",", 100000)));
    assert_refused("tune --replay r.g.csv", "over 256 cells");
    test_write("s.yaml", test_small_space(""));
    assert_refused("seq -f n=%.0f 3000000 >p.txt; tune --space s.yaml --problems p.txt",
                   "over 16384 problems");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(large_files_are_refused),
        cmocka_unit_test(nesting_and_aliases_are_bounded),
        cmocka_unit_test(expressions_are_bounded),
        cmocka_unit_test(counts_are_bounded),
        cmocka_unit_test(each_count_may_reach_its_limit_and_not_pass_it),
        cmocka_unit_test(recordings_and_lists_of_problems_are_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
