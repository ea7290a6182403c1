/* Data files, `expect`, `command`, structs and symbols, on variations of tests/fake/weigh.yaml. */
#include "tests/support/device.h"
#include "tests/support/fake_gpu.h"

#include <string.h>

#include "base/util/clock.h"
#include "tuner/io/npy.h"
#include "tuner/space/load.h"

#define IOTA_X "count: n, role: in, fill: iota"
#define TUNE "tune --space weigh.yaml"

static const double x[] = {1, 1, 1, 1, 2, 2, 2, 2};
static const double y[] = {-3, -1, 1, 3, -3, 1, 5, 9};

static void save(const char *name, const double *values, size_t count)
{
    assert_ok(kt_npy_write(test_path(name), KT_F64, values, count, &test_err));
}

static int start_afresh(void **state)
{
    (void)state;
    test_shell("rm -rf *.npy *.sh *.db calls tmp .local && mkdir tmp");
    test_write("weigh.cu", test_read(test_source_path("tests/fake/weigh.cu"), NULL));
    test_write("weigh.yaml", test_read(test_source_path("tests/fake/weigh.yaml"), NULL));
    save("x.npy", x, 8);
    save("y.npy", y, 8);
    return 0;
}

/* With no `old`, the text is added at the end. */
static void edit(const char *old, const char *new)
{
    const char *yaml = test_read(test_path("weigh.yaml"), NULL);
    const char *at = old ? strstr(yaml, old) : yaml + strlen(yaml);
    assert_non_null(at);
    test_write("weigh.yaml",
               test_format("%.*s%s%s\n", (int)(at - yaml), yaml, new, old ? at + strlen(old) : ""));
}

static const char *expect_exit(int status, const char *command, const char *words)
{
    const test_output run = test_shell("export TMPDIR=tmp; %s", command);
    const char *all = test_format("%s%s", run.out, run.err);
    if (run.status != status)
        fail_msg("%s: status %d, not %d: %s", command, run.status, status, all);
    assert_contains(all, words);
    return all;
}

static const kt_space *load(void)
{
    return test_load_space(test_path("weigh.yaml"));
}

static void files_give_inputs_and_expected_outputs(void **state)
{
    (void)state;
    edit(IOTA_X, "role: in, file: x.npy");
    edit(NULL, "verify: {expect: y.npy}");
    expect_exit(0, TUNE " --json", "\"reference\"");
    expect_exit(2, TUNE " --problem n=9", "holds only for the problems that the space lists");
    save("y.npy", x, 8);
    expect_exit(1, "tune run --space weigh.yaml", "y[0]: expected 1, found -3");
    save("y.npy", y, 7);
    expect_exit(2, "tune check --space weigh.yaml", "y.npy has 7 elements, but 'y' needs 8");
}

static void data_counts_in_the_hashes_but_not_how_it_was_saved(void **state)
{
    static const float same_x[] = {1, 1, 1, 1, 2, 2, 2, 2};
    (void)state;
    edit(IOTA_X, "role: in, file: x.npy");
    edit(NULL, "verify: {expect: {y: y.npy}}");
    const kt_space *first = load();
    expect_exit(0, TUNE " && tune list --json", "\"stale\": false");
    assert_ok(kt_npy_write(test_path("x.npy"), KT_F32, same_x, 8, &test_err));
    assert_true(load()->revision == first->revision);
    save("y.npy", x, 8);
    assert_true(load()->revision == first->revision && load()->verify_hash != first->verify_hash);
    save("y.npy", y, 8);
    save("x.npy", y, 8);
    assert_true(load()->revision != first->revision && load()->verify_hash == first->verify_hash);
    expect_exit(0, "tune list --json", "\"stale\": true");
}

static void the_database_alone_knows_the_lengths(void **state)
{
    static const float raw[] = {5, 6, 7};
    ktune_plan *plan;
    (void)state;
    test_write_bytes("short.bin", raw, sizeof raw);
    test_write_bytes("long.bin", (float[100]){0}, sizeof(float[100]));
    edit("problem:\n  n: [8]", "problem: {data: [long, short]}\nlet: {n: len(x)}");
    edit(IOTA_X, "role: in, file: '{data}.bin'");
    expect_exit(2, TUNE " --problem data=other", "other.bin is not among the space's files");
    expect_exit(0,
                TUNE " --db first.db && rm *.bin weigh.* && tune export --db first.db --format json"
                     " weigh -o all.json && tune import --db second.db all.json &&"
                     " tune export --db second.db --format c weigh",
                "X(scales::weigh<");

    test_gpu();
    ktune_table *table = test_open_table(test_path("second.db"), "weigh", "data=short");
    const float *in = test_device_copy(raw, sizeof raw);
    float *out = test_device_filled(0, sizeof(float[4]));
    const void *args[] = {&in, &out, &(short){1}, &(char){0}};
    float found[4];
    assert_ok(ktune_plan_open(&plan, table, "f32 *x, f32 *y, i16 gain, i8 offset", NULL, 0, 0,
                              &test_err));
    assert_ok(ktune_plan_set_symbol(plan, "weights", (float[]){1, 2, 3, 4}, 16, NULL, &test_err));
    assert_ok(ktune_plan_launch(plan, NULL, 0, args, 4, NULL, &test_err));
    test_device_read(found, out, sizeof found);
    assert_memory_equal(found, ((float[]){5, 12, 21, 0}), sizeof found);
    ktune_plan_close(plan);
    ktune_table_close(table);
}

static void configs_that_differ_only_in_their_file_are_told_apart(void **state)
{
    (void)state;
    save("wrong.npy", y, 8);
    edit("block: [64, 128]", "block: 64\n  from: [x, wrong]");
    edit(IOTA_X, "count: n, role: in, file: '{from}.npy'");
    expect_exit(0, TUNE, "wrong-result");
    expect_exit(1, "tune run --space weigh.yaml --config from=wrong", "wrong-result");
}

static void a_file_may_be_missing_where_it_is_not_needed(void **state)
{
    (void)state;
    edit("  y: {", "  extra: {type: u8, role: in, file: none.npy, when: block == 256}\n  y: {");
    edit("count, y, unused", "count, y, extra");
    expect_exit(0, "tune check --space weigh.yaml", "2 legal configs");
    edit("[64, 128]", "[64, 256]");
    expect_exit(2, "tune check --space weigh.yaml", "'extra' needs none.npy, which does not exist");
}

/* With these settings the kernel copies x, which a shell can do too. */
static void use_command(const char *script)
{
    edit("value: -3", "value: 0");
    edit("value: 2", "value: 1");
    edit("fill: iota, symbol", "fill: 1, symbol");
    edit(NULL, "verify: {command: 'sh reference.sh {n + 0}', timeout: 60s}");
    test_write("reference.sh", script);
}

static void a_command_runs_once_a_problem(void **state)
{
    (void)state;
    use_command("echo $1 >>calls; test -f $2/gain.npy && cp $2/x.npy $2/y.expected.npy");
    edit("[64, 128]", "[64, 32, 128, 256]"); /* 32 takes its worker with it */
    expect_exit(0, "cd / && TMPDIR=$OLDPWD/tmp tune --space $OLDPWD/weigh.yaml", "crashed");
    expect_exit(0, "grep -cx 8 calls; sort calls | uniq -d; ls tmp; echo end", "1\nend");
    expect_exit(0, "grep -x 1009 calls", "1009");
    const uint64_t verify_hash = load()->verify_hash;
    test_write("reference.sh", "cp y.npy $2/y.expected.npy");
    assert_true(load()->verify_hash != verify_hash);
    expect_exit(1, "tune run --space weigh.yaml", "y[0]: expected -3, found 0");
}

static void a_failing_command_is_explained(void **state)
{
    (void)state;
    use_command("seq 1000; echo 'ValueError: no' >&2; exit 3");
    assert_contains(expect_exit(1, TUNE, "sh exited with status 3"), "1000\nValueError: no");
    test_write("reference.sh", "kill -SEGV $$");
    expect_exit(1, TUNE, "sh was ended (Segmentation fault)");
    test_write("reference.sh", "true");
    expect_exit(2, TUNE, "the command wrote no y.expected.npy");
    test_write("reference.sh", "cp $2/gain.npy $2/y.expected.npy");
    expect_exit(2, TUNE, "y.expected.npy has 1 elements, but 'y' has 8");
    test_write("reference.sh", "echo thinking; sleep 50");
    edit("60s", "0.5");
    const double start = kt_now();
    expect_exit(1, TUNE, "ran for over its 'timeout' of 0.5 s:\nthinking");
    assert_true(kt_now() - start < 45);
    edit("sh reference.sh", "./absent");
    expect_exit(1, TUNE, "there is no such program");
    expect_exit(0, "rmdir tmp", "");
}

static void a_killed_run_takes_its_command_and_its_files_along(void **state)
{
    (void)state;
    use_command("mkfifo calls.pipe; (echo $2 >calls; exec sleep 50 3<>calls.pipe) & wait");
    expect_exit(0,
                "tune run --space weigh.yaml & until test -s calls; do sleep 0.1; done;"
                "exec 3<calls.pipe; kill -9 $!;" /* the pipe ends when the command's child does */
                "timeout 40 cat <&3 && for i in $(seq 200); do"
                "  test -d $(cat calls) || exec echo gone; sleep 0.1; done",
                "gone");
}

static void the_kernel_is_held_against_structs_and_symbols(void **state)
{
    (void)state;
    edit("count: 4", "count: 5");
    expect_exit(2, TUNE, "'weights' has 20 bytes, but its symbol holds only 16");
    edit("count: 5", "count: 4");
    edit(", unused]", "]");
    expect_exit(2, TUNE,
                "'job' is a struct, of 40 bytes, but argument 2 of scales::weigh<64> has 48");
    edit("scales::weights", "weights");
    expect_exit(1, "tune check --space weigh.yaml --compile", "\"weights\" is undefined");
}

static void mistakes_are_named_where_they_stand(void **state)
{
    static const char *const cases[][3] = {
        {IOTA_X, "role: in, file: none.npy", ":15:34: cannot read"},
        {IOTA_X, "role: in, file: weigh.cu, fill: 1", "'fill' or 'file', not both"},
        {IOTA_X, "role: in, file: '{gpu.cc}.npy'", "must not depend on the GPU"},
        {IOTA_X, "role: in, file: '{len(x)}.npy'", "in terms of itself"},
        {IOTA_X, "role: in", "needs 'count'"},
        {"f32, " IOTA_X, "i32, role: in, file: x.npy", "x.npy: the array is f64, but i32"},
        {"role: out", "role: out, file: y.npy", "go in 'expect'"},
        {"role: out", "role: out, symbol: y", "only an 'in' buffer can fill a symbol"},
        {"[offset, x", "[job, x", "a struct within a struct"},
        {"[offset, x", "[ofset, x", "'offset'"},
        {"[offset, x, gain, count, y, unused]", "[]", "a struct needs a member"},
        {"scales::weights", "w{n}", "the size 'n' cannot shape the code"},
        {NULL, "verify: {expect: {x: x.npy}}", "'x' is not an output"},
        {NULL, "verify: {expect: {}}", "'expect' needs a file for 'y'"},
        {NULL, "verify: {expect: y.npy, command: ls}", "'expect' or 'command', not both"},
        {NULL, "verify: {expect: y.npy, cases: {fill: {x: 1}}}", "cannot change a fill"},
        {NULL, "verify: {command: 'ls {block}'}", "must not depend on a param"},
        {NULL, "verify: {command: 'ls | wc'}", "no shell runs 'command'"},
        {NULL, "verify: {command: []}", "needs a program"},
        {NULL, "verify: {command: ls, timeout: soon}", "'timeout' needs seconds"},
        {NULL, "verify: {timeout: 1}", "goes with 'command'"},
        {NULL, "data_files: {}", "unknown key 'data_files'"},
    };
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        kt_space *space;
        start_afresh(state);
        edit(cases[i][0], cases[i][1]);
        assert_fails(kt_space_load(&space, test_path("weigh.yaml"), &test_arena, &test_err),
                     KTUNE_ERROR_INVALID, cases[i][2]);
    }
}

static void a_name_cannot_stand_for_endless_files(void **state)
{
    kt_text cases = {0};
    (void)state;
    edit(IOTA_X, "role: in, file: '{n}_{block}.npy'");
    edit("[64, 128]", "{from: 1, to: 257}");
    expect_exit(2, TUNE, "this name stands for over 256 files");
    edit("257", "256");
    for (int i = 0; i < 64; i++)
        kt_text_puts(&cases, "{problem: {n: 8}}, ");
    edit(NULL, test_format("verify: {cases: [%s]}", kt_text_finish(&cases, &test_arena)));
    expect_exit(2, TUNE, "over 16384 problems, cases and configs name this file");
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup(name, start_afresh)
    const struct CMUnitTest tests[] = {
        TEST(files_give_inputs_and_expected_outputs),
        TEST(data_counts_in_the_hashes_but_not_how_it_was_saved),
        TEST(the_database_alone_knows_the_lengths),
        TEST(configs_that_differ_only_in_their_file_are_told_apart),
        TEST(a_file_may_be_missing_where_it_is_not_needed),
        TEST(a_command_runs_once_a_problem),
        TEST(a_failing_command_is_explained),
        TEST(a_killed_run_takes_its_command_and_its_files_along),
        TEST(the_kernel_is_held_against_structs_and_symbols),
        TEST(mistakes_are_named_where_they_stand),
        TEST(a_name_cannot_stand_for_endless_files),
    };
    test_use_fake_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
