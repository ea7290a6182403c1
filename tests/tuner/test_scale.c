/* Many trials, values or runs: little memory, linear work, and the true cause of a failure. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "db/sql.h"
#include "tests/support/support.h"
#include "tuner/recording/recording.h"
#include "tuner/report/page.h"

enum { TRIALS = 40000, MOST_KIB = 40 * 1024 };

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define IS_SANITIZED 1
#elif defined(__has_feature)
#define IS_SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define IS_SANITIZED 0
#endif

static const char *succeed(const char *command)
{
    const test_output run = test_shell("%s", command);
    struct rusage usage;
    if (run.status != 0)
        fail_msg("%s: %s", command, run.err);
    getrusage(RUSAGE_CHILDREN, &usage);
    if (!IS_SANITIZED && usage.ru_maxrss > MOST_KIB)
        fail_msg("%s took %ld KiB", command, usage.ru_maxrss);
    return run.out;
}

static void assert_refused(const char *command, const char *cause)
{
    const test_output run = test_shell("%s", command);
    assert_contains(run.err, cause);
    assert_int_equal(run.status, 2);
}

/* Ten params, sorted as an export is. The last config is the fastest, and one in seven fails. */
static void write_recording(void)
{
    FILE *file = fopen(test_path("big.g.csv"), "w");
    assert_non_null(file);
    fputs("a,b,c,d,e,f,g,h,i,j,time_ms\n", file);
    for (int row = 0; row < TRIALS; row++) {
        for (int place = 6561 * 3; place > 1; place /= 3)
            fprintf(file, "%d,", row / place % 3);
        fprintf(file, "w%d,%.0d\n", row % 3, row % 7 == 3 ? 0 : TRIALS - row);
    }
    fclose(file);
}

static void many_trials_go_through_every_format_in_little_memory(void **state)
{
    (void)state;
    write_recording();
    succeed("tune --replay big.g.csv --strategy exhaustive --db a.db");
    succeed("tune report --db a.db -o a.html");
    assert_contains(succeed("tune explain big --db a.db --json"), "\"tried\": 40000");
    succeed("tune export --db a.db --format t4 -o t4.json && tune import t4.json --db b.db");
    succeed("tune export --db b.db --format kernel-tuner | tune import /dev/stdin --db c.db");
    succeed("tune export --db c.db --format recording | cmp - big.g.csv");
}

static void a_long_file_reads_the_same_in_any_wrapping(void **state)
{
    kt_recording plain;
    kt_recording other;
    (void)state;
    succeed("{ echo a,b,time_ms; seq -f \"%.0f,word,$(printf %200s 2.5)\" 30000; } >l.g.csv &&"
            "sed 's/$/\\r/' l.g.csv | gzip -1 >crlf.gz");
    assert_ok(kt_recording_read(&plain, test_path("l.g.csv"), &test_arena, &test_err));
    assert_ok(kt_recording_read(&other, test_path("crlf.gz"), &test_arena, &test_err));
    assert_int_equal(plain.row_count, 30000);
    assert_true(plain.hash == other.hash);
    assert_refused("(zcat crlf.gz; echo 0,word,slow) | tune --replay /dev/stdin --gpu g",
                   ":30002:8: 'slow' is not a time");
    assert_refused("head -c -9 crlf.gz >cut.g.gz; tune --replay cut.g.gz", "the file is cut short");
    assert_contains(test_shell("cat l.g.csv | TMPDIR=gone tune --replay /dev/stdin --gpu g").err,
                    "cannot keep a copy of the pipe /dev/stdin in gone");
}

#define T4_ENTRY                                                                                   \
    "{\"configuration\": {\"a\": %.0f}, \"invalidity\": \"correct\", \"note\": \"}\\\"]\", "       \
    "\"times\": {\"runtimes\": [2, NaN, -Infinity]}, \"pad\": \"'$(printf %0200d 0)'\"},"

static void json_is_read_across_windows(void **state)
{
    kt_recording r;
    (void)state;
    succeed("{ echo '{\"results\": ['; seq -f '" T4_ENTRY "' 20000; } >open.json &&"
            "{ cat open.json; echo '], \"metadata\": {\"timeunit\": \"us\"}}'; } >closed.json");
    assert_ok(kt_recording_read(&r, test_path("closed.json"), &test_arena, &test_err));
    assert_int_equal(r.row_count, 20000);
    assert_true(r.times_us[0] == 2 && r.times_us[19999] == 2);
    assert_ok(kt_recording_read(&r, test_path("open.json"), &test_arena, &test_err));
    assert_int_equal(r.row_count, 20000);
    assert_refused("(cat open.json; echo '{\"a\" 1}]}') | tune import /dev/stdin --gpu g",
                   ":20002:6: not valid JSON");
}

static void a_param_of_many_values_is_explained_in_little_memory(void **state)
{
    (void)state;
    succeed("{ echo a,time_ms; seq -f %.0f,2 8000; } >v.g.csv &&"
            "tune --replay v.g.csv --strategy exhaustive --db v.db &&"
            "printf 'a,time_ms\\n1,1\\n' >v.h.csv && tune --replay v.h.csv --db v.db");
    assert_contains(succeed("tune explain v --gpu g --db v.db --json"), "\"tried\": 8000");
}

static void a_replay_is_complete_if_it_tried_every_row(void **state)
{
    static const char *const cases[][2] = {{"", "true"},
                                           {"--strategy random", "true"},
                                           {"--budget 50", "true"},
                                           {"--budget 5", "false"}};
    (void)state;
    succeed("{ echo a,time_ms; seq -f %.0f,2 20; } >s.g.csv");
    for (size_t i = 0; i < KT_COUNT(cases); i++)
        assert_contains(succeed(test_format("tune --replay s.g.csv --db s%zu.db %s &&"
                                            "tune explain s --db s%zu.db --json",
                                            i, cases[i][0], i)),
                        test_format("\"complete\": %s", cases[i][1]));
}

static int count_step(void *steps)
{
    ++*(size_t *)steps;
    return 0;
}

/* SQLite's instructions in a report on `count` problems, each from a run of its own. */
static size_t steps_of_report(int count)
{
    const char *path = test_path(test_format("runs%d.db", count));
    KT_SCOPED_HANDLE(kt_db) db = NULL;
    KT_SCOPED(kt_text) page = {0};
    kt_subjects subjects;
    size_t steps = 0;
    succeed(test_format("for n in $(seq %d); do printf '{\"tune_params_keys\": [\"a\"], "
                        "\"problem_size\": %%d, \"cache\": {\"1\": {\"a\": 1, \"time\": 1}}}' $n "
                        ">p.g$n.json; done; tune import p.g*.json --gpu g --db %s",
                        count, path));
    assert_ok(kt_db_open_to_read(&db, path, &test_err));
    sqlite3_progress_handler(db->sqlite, 1, count_step, &steps);
    assert_ok(kt_subjects_read(&subjects, db, NULL, &test_arena, &test_err));
    assert_int_equal(subjects.count, count);
    assert_ok(kt_page_write(&page, &(size_t){0}, db, &subjects, &(kt_snapshot){0}, KT_PAGE_LIMIT,
                            &test_err));
    return steps;
}

static void a_report_is_linear_in_the_runs(void **state)
{
    (void)state;
    const size_t few = steps_of_report(50);
    assert_in_range(steps_of_report(200), 2 * few, 5 * few);
}

static void many_files_are_imported_in_little_memory_and_once(void **state)
{
    (void)state;
    for (int n = 1; n <= 600; n++)
        test_write(
            test_format("many/%d.json", n),
            test_format(
                "{\"kernel_name\": \"k\", \"problem_size\": %d, \"tune_params_keys\": [\"a\"], "
                "\"cache\": {\"1\": {\"a\": 1, \"time\": 1}}}",
                n));
    assert_contains(succeed("tune import many/* many/1.json --gpu g --db m.db --json"),
                    "\"trials\": 600");
    assert_contains(succeed("tune import many/* --gpu g --db m.db --json"), "\"trials\": 0");
}

static size_t allocations_left;

static void *allocate_until_full(size_t size)
{
    if (allocations_left == 0) {
        errno = ENOMEM;
        return NULL;
    }
    allocations_left--;
    return malloc(size);
}

static void running_out_of_memory_is_not_bad_input(void **state)
{
    const char *const paths[] = {
        test_write("m.json", "{\"tune_params_keys\": [\"a\"], \"cache\": {\"1\": {\"a\": "
                             "\"word\", \"time\": 1.5, \"times\": [1, 2]}}}"),
        test_write("m.csv", "a,time_ms\n1,2\n")};
    (void)state;
    for (size_t i = 0; i < KT_COUNT(paths); i++) {
        kt_recording r;
        ktune_status status = KTUNE_ERROR_NO_MEMORY;
        for (size_t allowed = 0; status == KTUNE_ERROR_NO_MEMORY; allowed++) {
            allocations_left = allowed;
            json_set_alloc_funcs(allocate_until_full, free);
            status = kt_recording_read(&r, paths[i], &test_arena, &test_err);
            json_set_alloc_funcs(malloc, free);
        }
        assert_ok(status);
        assert_int_equal(r.row_count, 1);
    }
}

static void a_header_past_a_limit_is_refused_for_that(void **state)
{
    (void)state;
    assert_refused("{ seq -s, -f p%.0f 300 | sed s/$/,time_ms/; } >w.g.csv; tune --replay w.g.csv",
                   "this row has over 256 cells");
    assert_refused("printf '%0300d;time_ms\\n1;1\\n' 0 >w.g.csv; tune --replay w.g.csv",
                   "this cell has over 255 bytes");
}

static void removing_trials_keeps_the_others_findable(void **state)
{
    KT_SCOPED(kt_trials) trials = {.width = 1};
    (void)state;
    for (kt_choice i = 0; i < 1000; i++)
        assert_ok(kt_trials_put(&trials, &i, &(kt_result){.time_us = i}, &test_err));
    for (kt_choice i = 0; i < 1000; i += 3)
        kt_trials_remove(&trials, &i);
    assert_int_equal(trials.count, 666);
    for (kt_choice i = 0; i < 1000; i++) {
        const kt_result *result = kt_trials_find(&trials, &i);
        assert_true(i % 3 == 0 ? !result : result && result->time_us == i);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_trials_go_through_every_format_in_little_memory),
        cmocka_unit_test(a_long_file_reads_the_same_in_any_wrapping),
        cmocka_unit_test(json_is_read_across_windows),
        cmocka_unit_test(a_param_of_many_values_is_explained_in_little_memory),
        cmocka_unit_test(a_replay_is_complete_if_it_tried_every_row),
        cmocka_unit_test(a_report_is_linear_in_the_runs),
        cmocka_unit_test(many_files_are_imported_in_little_memory_and_once),
        cmocka_unit_test(running_out_of_memory_is_not_bad_input),
        cmocka_unit_test(a_header_past_a_limit_is_refused_for_that),
        cmocka_unit_test(removing_trials_keeps_the_others_findable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
