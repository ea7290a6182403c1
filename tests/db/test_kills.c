/*
 * Tuning, merging, migrating and pruning lose no winner when killed. CI makes a few kills:
 *
 *     build/tests/db.kills [KILLS [SEED]]
 */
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

enum { CONFIGS = 1000, RERUN_EVERY = 10 };

#define REPLAY "--replay wide.gpu.csv --strategy exhaustive "

static long kill_count = 25;
static uint64_t seed = 1;

typedef struct scenario {
    const char *name;
    const char *start; /* the database that each attempt begins with */
    const char *arguments;
    bool is_atomic;
    const char *bytes; /* of `start` */
    size_t size;

    /* Of an attempt that is left alone: */
    double seconds;
    const char *before;
    const char *after;

    long kills;
    long journals;
    long commits; /* the kills that came after a change was committed */
} scenario;

static void make_databases(void)
{
    kt_text csv = {0};
    kt_text_printf(&csv, "block,items,time_ms\n");
    for (int i = 0; i < CONFIGS; i++)
        kt_text_printf(&csv, "%d,%d,%d\n", 32 + i % 25, i / 25, 1 + i * 7919 % CONFIGS);
    test_write("wide.gpu.csv", kt_text_finish(&csv, &test_arena));
    test_scripted_space("");
    test_write("edited.cu", test_read(test_source_path("tests/fake/scripted.cu"), NULL));
    test_expect(0,
                "set -e; sed -i 's/^source: .*/source: edited.cu/' scripted.yaml\n"
                "export KTUNE_DB=base.db; tune --space scripted.yaml\n"
                "echo '__device__ int added;' >>edited.cu; tune --space scripted.yaml\n"
                "for i in 1 2 3; do tune " REPLAY "--problem n=1 --retune; done\n"
                "for n in 2 3; do tune " REPLAY "--problem n=$n --db part$n.db; done\n"
                "cp '%s' old.db; chmod u+w old.db",
                test_source_path("tests/db/version-1.db"));

    /* Failures, which the migration must complete. */
    setenv("KTUNE_DB", test_path("old.db"), 1);
    test_sql("WITH RECURSIVE n (i) AS (SELECT 1000 UNION ALL SELECT i + 1 FROM n WHERE i < 5000)"
             " INSERT INTO trials (run, sequence, problem, config, outcome, detail)"
             " SELECT (SELECT min(id) FROM runs), i, 'n=' || i, 'block=64 mode=fast', 'timed-out',"
             " 'it ran for over 5 s' FROM n");
    setenv("KTUNE_DB", test_path("victim.db"), 1);
}

/* A line for each winner; and for an atomic command, one that any part of its work would change. */
static const char *describe(const scenario *s)
{
    const char *winners =
        test_sql("SELECT char(10) || spaces.name, revision, gpus.name, problem, origin, config,"
                 " char(10) FROM winners JOIN spaces ON spaces.id = space"
                 " JOIN gpus ON gpus.id = gpu ORDER BY 1, 2, 3, 4, 5");
    if (!s->is_atomic)
        return winners;
    return test_format(
        "%s%s", winners,
        test_sql("SELECT (SELECT count(*) FROM trials), (SELECT count(*) FROM runs),"
                 " (SELECT count(*) FROM cubins), sum(length(sql)) FROM sqlite_master"));
}

static void restore(const scenario *s)
{
    unlink(test_path("victim.db-journal"));
    test_write_bytes("victim.db", s->bytes, s->size);
}

/* True if the kill came in time. With no delay there is none, and the command must succeed. */
static bool attempt(const scenario *s, double delay_s)
{
    const char *command =
        test_format("cd '%s' && TMPDIR=. exec '" BUILD_DIR "/bin/tune' %s >out 2>&1", test_path(""),
                    s->arguments);
    const pid_t pid = fork();
    assert_true(pid >= 0);
    if (pid == 0) {
        execl("/bin/sh", "sh", "-c", command, NULL);
        _exit(127);
    }
    if (delay_s > 0) {
        usleep((useconds_t)(1e6 * delay_s));
        kill(pid, SIGKILL);
    }
    int status;
    assert_int_equal(waitpid(pid, &status, 0), pid);
    while (wait(NULL) > 0) /* its workers, which this process adopts */
        continue;
    if (status != 0 && !(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL))
        fail_msg("%s: %s", s->name, test_read(test_path("out"), NULL));
    return status != 0;
}

static void rehearse(scenario *s)
{
    s->bytes = test_read(test_path(s->start), &s->size);
    restore(s);
    s->before = describe(s);
    const double began = kt_now();
    attempt(s, 0);
    s->seconds = kt_now() - began;
    s->after = describe(s);
    assert_string_not_equal(s->before, s->after);
}

static bool has_lines(const char *text, const char *lines)
{
    for (const char *line = lines, *end; (end = strchr(line + 1, '\n')); line = end)
        if (!memmem(text, strlen(text), line, (size_t)(end - line)))
            return false;
    return true;
}

static void check_survivor(scenario *s)
{
    /* The library comes first, since it is what must undo the unfinished change. */
    ktune_db *db;
    s->journals += kt_is_file(test_path("victim.db-journal"));
    assert_ok(ktune_open(&db, NULL, &test_err));
    ktune_close(db);
    assert_string_equal(test_sql("PRAGMA integrity_check"), "ok");
    assert_string_equal(test_sql("PRAGMA foreign_key_check"), "");
    const char *now = describe(s);
    s->commits += !kt_streq(now, s->before);
    if (s->is_atomic ? !kt_streq(now, s->before) && !kt_streq(now, s->after)
                     : !has_lines(now, s->before) || !has_lines(s->after, now))
        fail_msg("%s, kill %ld: found%s\nbefore:%s\nafter:%s", s->name, s->kills, now, s->before,
                 s->after);
    if (s->kills++ % RERUN_EVERY == 0) {
        attempt(s, 0);
        assert_string_equal(describe(s), s->after);
    }
}

static void kills_at_random_moments_lose_no_winner(void **state)
{
    scenario scenarios[] = {
        {"tuning", "base.db",
         .arguments = "--space scripted.yaml --jobs 1 --problem n=100,200,300"},
        {"replaying", "base.db", .arguments = REPLAY "--problem n=4"},
        {"merging", "base.db", "merge part2.db part3.db", .is_atomic = true},
        {"migrating", "old.db", "merge victim.db", .is_atomic = true},
        {"pruning", "base.db", "prune --stale --trials", .is_atomic = true},
    };
    kt_random random = {seed};
    (void)state;
    make_databases();
    for (size_t i = 0; i < KT_COUNT(scenarios); i++) {
        scenario *s = &scenarios[i];
        rehearse(s);
        while (s->kills * (long)KT_COUNT(scenarios) + (long)i < kill_count) {
            const double delay_s = s->seconds * (double)(1 + kt_random_below(&random, 1000)) / 1000;
            restore(s);
            /* Follow the machine's load, so that the kills cover the whole command. */
            const bool was_killed = attempt(s, delay_s);
            s->seconds *= was_killed ? 1.01 : 0.9;
            if (was_killed)
                check_survivor(s);
        }
        print_message("%s: %ld kills; %ld left a journal, and %ld came after a commit\n", s->name,
                      s->kills, s->journals, s->commits);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(kills_at_random_moments_lose_no_winner)};
    if (argc > 1)
        kill_count = strtol(argv[1], NULL, 10);
    if (argc > 2)
        seed = strtoull(argv[2], NULL, 10);
    test_use_fake_gpu();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
