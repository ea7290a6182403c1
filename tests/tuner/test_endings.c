/*
 * Nothing is lost, however a run ends. CI makes a few of the random kills; for more:
 *
 *     KTUNE_TEST_KILLS=200 build/tests/tuner.endings
 */
#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util/clock.h"
#include "base/util/file.h"
#include "tests/support/tuning.h"
#include "tuner/domain/random.h"

#define TUNE "tune --space scripted.yaml --json"

enum { PARTS = 4, STEPS = 1000 };

/* Start `tune` as a shell starts a job: in a process group of its own. */
static pid_t start(const char *settings, const char *flags)
{
    const char *command =
        test_format("cd '%s' && exec env TMPDIR=. FAKE_SCRIPTED_LOG=calls %s '" BUILD_DIR
                    "/bin/tune' --space scripted.yaml"
                    " --json %s >out 2>err",
                    test_path(""), settings, flags);
    test_write("calls", "");
    const pid_t pid = fork();
    assert_true(pid >= 0);
    if (pid == 0) {
        setpgid(0, 0);
        execl("/bin/sh", "sh", "-c", command, NULL);
        _exit(127);
    }
    return pid;
}

/* This process adopts orphans, so any that `tune` left would be its children. */
static test_output await_end(pid_t pid)
{
    int status;
    assert_int_equal(waitpid(pid, &status, 0), pid);
    for (const double end = kt_now() + 5; waitpid(-1, NULL, WNOHANG) >= 0; usleep(1000))
        if (kt_now() > end)
            fail_msg("a child of tune has outlived it");
    assert_int_equal(errno, ECHILD);
    return (test_output){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                         test_read(test_path("out"), NULL), test_read(test_path("err"), NULL)};
}

static void await_words(const char *file, const char *words)
{
    for (const double end = kt_now() + 60; !strstr(test_read(test_path(file), NULL), words);
         usleep(10000))
        if (kt_now() > end)
            fail_msg("'%s' never came", words);
}

/* Had `tune` waited for the kernel, the kernel would have passed. */
static void a_signal_ends_a_trial_at_once_and_shows_the_best_so_far(void **state)
{
    static const int signals[] = {SIGINT, SIGTERM};
    for (size_t i = 0; i < KT_COUNT(signals); i++) {
        test_fresh_database(state);
        test_fault_space("right, hangs", "");
        const pid_t pid = start("", "--timeout 60s --jobs 1");
        await_words("calls", "\n10 at");
        kill(pid, signals[i]); /* twice, as timeout(1) does */
        usleep(100);
        kill(-pid, signals[i]);
        const test_output run = test_check_exit(await_end(pid), 1, __FILE__, __LINE__);
        assert_contains(run.err, "The best so far, with no playoff: fault=right, ");
        assert_contains(run.err, "interrupted; the same command resumes");
        assert_json(run, "unfinished.0.best_so_far.config.fault", "right");
        assert_string_equal(test_sql("SELECT config, outcome FROM trials"), "fault=right|ok");
        assert_json(test_expect(0, TUNE " --timeout 0.5s"), "winners.0.reused", "1");
    }
}

/* The one config hangs only at a size that it is not tuned for. */
static void write_late_hang(int size)
{
    test_scripted_space(
        test_format("params: {block: [64]}\nlet: {micros: 10 if n == %d else 200}\nlaunch:\n"
                    "- {kernel: scripted<right>, grid: 1, block: block, args: &a [count, time, x, "
                    "y, ticket, spare]}\n"
                    "- {kernel: scripted<hangs>, grid: 1, block: block, args: *a, when: n == %d}\n",
                    size, size));
}

static void a_signal_ends_an_audit_too_and_blames_no_config(void **state)
{
    (void)state;
    write_late_hang(1009);
    const pid_t pid = start("", "--timeout 60s");
    await_words("calls", "\n10 at");
    const double sent = kt_now();
    kill(-pid, SIGINT);
    assert_json(await_end(pid), "unfinished.0.reason", "interrupted");
    assert_true(kt_now() - sent < 15);
    assert_string_equal(test_sql("SELECT outcome FROM trials"), "ok");
}

static void a_worker_under_the_sanitizer_does_not_outlive_a_kill(void **state)
{
    (void)state;
    write_late_hang(1023);
    const pid_t pid =
        start("KTUNE_SANITIZER=" SOURCE_DIR "/tests/fake/tools/compute-sanitizer.sh", "--sanitize");
    await_words("calls", "\n10 at");
    kill(pid, SIGKILL);
    assert_int_equal(await_end(pid).status, 128 + SIGKILL);
}

/* Each trial has a time of its own, and step 1 wins every part. */
static void write_long_space(void)
{
    test_scripted_space(
        test_format("problem: {n: [16], part: {values: [1, 2, 3, 4], match: exact}}\n"
                    "params: {step: {from: 1, to: %d}}\n"
                    "let: {fault: '\"right\"', block: 64, shared: 0,\n"
                    "      micros: part + 10 * step}\n",
                    STEPS));
}

/* Through the library, which must be the first to open the file after a kill. */
static int count_winners(void)
{
    ktune_db *db;
    int count = 0;
    assert_ok(ktune_open(&db, NULL, &test_err));
    for (int part = 1; part <= PARTS; part++) {
        ktune_table *table;
        ktune_match match;
        assert_ok(ktune_table_open(&table, db, "scripted", "Fake GPU",
                                   test_format("n=16 part=%d", part), &test_err));
        const ktune_config *config = ktune_lookup(table, NULL, 0, &match);
        count += match == KTUNE_MATCH_EXACT && ktune_config_int(config, "step", 0) == 1;
        ktune_table_close(table);
    }
    ktune_close(db);
    return count;
}

/* How long before `killed` the first trial began that the database lacks. */
static double seconds_lost(double killed)
{
    bool is_stored[10 * (STEPS + 1)] = {0};
    const char *list = test_sql("SELECT substr(problem, 11) + 10 * substr(config, 6) FROM trials");
    for (char *end; *list != '\0'; list = end)
        is_stored[strtol(list, &end, 10)] = true;
    const char *line = test_read(test_path("calls"), NULL);
    for (const char *end; (end = strchr(line, '\n')); line = end + 1) {
        char *rest;
        if (!is_stored[strtol(line, &rest, 10)])
            return killed - strtod(rest + strlen(" at"), NULL);
    }
    return 0;
}

#define CAMPAIGN_SETTINGS "FAKE_CUDA_L2=4096"
#define CAMPAIGN_FLAGS "--strategy exhaustive"

static void begin_campaign(void **state)
{
    test_fresh_database(state);
    test_expect(0, "rm -rf .cache; " CAMPAIGN_SETTINGS " " TUNE
                   " --problem part=4 --budget 1; rm -rf .cache");
}

static void check_finished_campaign(void)
{
    assert_int_equal(count_winners(), PARTS);
    assert_string_equal(
        test_sql(
            "SELECT count(*), count(DISTINCT problem || config) FROM trials WHERE outcome = 'ok'"),
        test_format("%d|%d", PARTS * STEPS, PARTS * STEPS));
}

static void a_kill_at_any_moment_costs_at_most_two_seconds(void **state)
{
    const char *wanted = kt_getenv("KTUNE_TEST_KILLS");
    const long kills = wanted ? strtol(wanted, NULL, 10) : 4;
    kt_random random = {1};
    double most_lost = 0;
    int journals = 0;
    write_long_space();
    begin_campaign(state);
    for (long done = 0; done < kills;) {
        const int winners = count_winners();
        const pid_t pid = start(CAMPAIGN_SETTINGS, CAMPAIGN_FLAGS);
        usleep((useconds_t)kt_random_below(&random, 3000000));
        const double killed = kt_now();
        kill(pid, SIGKILL);
        const test_output run = await_end(pid);
        if (run.status != 128 + SIGKILL) {
            test_check_exit(run, 0, __FILE__, __LINE__);
            check_finished_campaign();
            begin_campaign(state);
            continue;
        }
        done++;
        journals += kt_is_file(test_format("%s-journal", kt_getenv("KTUNE_DB")));
        assert_in_range(count_winners(), winners, PARTS);
        assert_string_equal(test_sql("PRAGMA integrity_check"), "ok");
        most_lost = fmax(most_lost, seconds_lost(killed));
    }
    print_message("%ld kills, %d of them with a journal left; at most %.2f s of work was lost\n",
                  kills, journals, most_lost);
    assert_true(most_lost <= 2);
    test_expect(0, CAMPAIGN_SETTINGS " " TUNE " " CAMPAIGN_FLAGS);
    check_finished_campaign();
}

static void sixteen_writers_and_sixteen_readers_all_succeed(void **state)
{
    (void)state;
    test_scripted_space("");
    test_expect(0, TUNE);
    const test_output run =
        test_expect(0, "for i in $(seq 16); do\n"
                       "  { " TUNE " --jobs 1 --problem n=${i}00,${i}01,${i}02 >w$i 2>&1 || cat "
                       "w$i; } & writers=\"$writers $!\"\n"
                       "  until [ -e written ]; do\n"
                       "    tune best scripted n=1024 >r$i 2>&1 && grep -q 'match: exact' r$i || "
                       "cat r$i; sleep 0.1\n"
                       "  done &\n"
                       "done; wait $writers; touch written; wait");
    assert_string_equal(run.out, "");
    assert_string_equal(test_sql("SELECT count(*) FROM winners WHERE config = 'block=128'"), "49");
    assert_string_equal(test_sql("SELECT count(*) FROM trials"), "147");
    assert_string_equal(test_sql("PRAGMA integrity_check"), "ok");
}

/* The limit on a file's size stands in for the disk's; sh counts it in blocks of 512 bytes. */
static void a_full_disk_is_an_error_that_leaves_earlier_results_whole(void **state)
{
    (void)state;
    write_long_space();
    test_expect(0, TUNE " --problem part=4 --budget 1");
    const test_output run =
        test_expect(1, "ulimit -f $(($(wc -c <$KTUNE_DB) / 512 + 16)); " CAMPAIGN_SETTINGS " " TUNE
                       " " CAMPAIGN_FLAGS);
    assert_contains(run.err, test_format("%s: cannot write the database: ", kt_getenv("KTUNE_DB")));
    assert_json(run, "winners", "[]");
    assert_int_equal(count_winners(), 1);
    assert_string_equal(test_sql("PRAGMA integrity_check"), "ok");
    test_expect(0, CAMPAIGN_SETTINGS " " TUNE " " CAMPAIGN_FLAGS);
    check_finished_campaign();
    assert_contains(test_expect(1, TUNE " >/dev/full").err, "cannot write the results");
}

static void after_a_failed_write_just_the_stored_winners_are_shown(void **state)
{
    (void)state;
    test_scripted_space("");
    test_expect(0, TUNE " --problem n=100");
    /* Writing this one winner overflows. */
    test_sql("CREATE INDEX trap ON winners (abs(origin - 9223372036854775807 - 1))"
             " WHERE problem = 'n=300'");
    const test_output run = test_expect(1, TUNE " --problem n=100,200,300");
    assert_json(run, "winners.0.problem.n", "100");
    /* On a slow disk, the second winner may share the commit that fails. */
    const char *second = test_sql("SELECT substr(problem, 3) FROM winners WHERE problem = 'n=200'");
    assert_json(run, "winners.1.problem.n", second[0] != '\0' ? second : "(none)");
    assert_json(run, "winners.2", "(none)");
}

static void the_next_run_clears_up_after_a_killed_one_and_after_no_other(void **state)
{
    (void)state;
    test_fault_space("right, hangs", "");
    test_write("tmp/ktune-master/notes", "the user's own");
    const pid_t pid = start("TMPDIR=tmp", "--timeout 60s");
    await_words("calls", "\n10 at");
    test_expect(0, "TMPDIR=tmp " TUNE " --budget 1");
    assert_string_equal(test_expect(0, "ls tmp | wc -l").out, "2\n");
    kill(pid, SIGKILL);
    await_end(pid);
    test_expect(0, "TMPDIR=tmp " TUNE " --budget 1");
    assert_string_equal(test_expect(0, "ls tmp").out, "ktune-master\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TUNING_TEST(a_signal_ends_a_trial_at_once_and_shows_the_best_so_far),
        TUNING_TEST(a_signal_ends_an_audit_too_and_blames_no_config),
        TUNING_TEST(a_worker_under_the_sanitizer_does_not_outlive_a_kill),
        TUNING_TEST(a_kill_at_any_moment_costs_at_most_two_seconds),
        TUNING_TEST(sixteen_writers_and_sixteen_readers_all_succeed),
        TUNING_TEST(a_full_disk_is_an_error_that_leaves_earlier_results_whole),
        TUNING_TEST(after_a_failed_write_just_the_stored_winners_are_shown),
        TUNING_TEST(the_next_run_clears_up_after_a_killed_one_and_after_no_other),
    };
    test_use_fake_gpu();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
