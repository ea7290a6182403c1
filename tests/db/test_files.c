/* Files that are missing, foreign, damaged, newer, locked, shared or left by a killed writer. */
#include <signal.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utime.h>

#include "base/util/file.h"
#include "db/sql.h"
#include "tests/db/sample.h"

#define ONE_WINNER "n=1000 type=f32: block=64 mode=fast (measured)\n"

static const char *make_sound(const char *name)
{
    const sample s = sample_open(name);
    sample_put(&s, "type=f32 n=1000", "block=64 mode=fast", KT_MEASURED);
    kt_db_close(s.db);
    return s.path;
}

static const char *read_winners(const char *path)
{
    kt_db *db;
    assert_ok(kt_db_open_to_read(&db, path, &test_err));
    const char *winners = sample_winners(db, (kt_winner_filter){0});
    kt_db_close(db);
    return winners;
}

static const char *listing(const char *path)
{
    return test_shell("cd \"$(dirname '%s')\" && cksum *", path).out;
}

static void assert_refused_untouched(const char *path, ktune_status status, const char *words)
{
    const char *before = listing(path);
    kt_db *db;
    assert_fails(kt_db_open_to_read(&db, path, &test_err), status, words);
    assert_null(db);
    assert_fails(kt_db_open_to_write(&db, path, &test_err), status, words);
    assert_contains(test_err.message, path);
    assert_null(db);
    assert_string_equal(listing(path), before);
}

static int exit_status(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* Run SQL in a process that then dies, leaving whatever journal or log it had. */
static void run_and_die(const char *path, const char *sql)
{
    const pid_t child = fork();
    if (child == 0) {
        sqlite3 *raw;
        if (sqlite3_open(path, &raw) == SQLITE_OK && sqlite3_exec(raw, sql, 0, 0, 0) == SQLITE_OK)
            raise(SIGKILL);
        _exit(1);
    }
    assert_int_equal(exit_status(child), 128 + SIGKILL);
}

static void reading_never_creates_a_file(void **state)
{
    (void)state;
    kt_db *db;
    assert_fails(kt_db_open_to_read(&db, test_path("no/such.db"), &test_err), KTUNE_ERROR_NOT_FOUND,
                 "no/such.db");
    assert_int_not_equal(access(test_path("no"), F_OK), 0);
    assert_fails(kt_db_open_to_read(&db, test_write("empty.db", ""), &test_err),
                 KTUNE_ERROR_NOT_FOUND, "is empty");
    assert_fails(kt_db_open_to_read(&db, test_path(""), &test_err), KTUNE_ERROR_IO, "regular file");
    assert_string_equal(read_winners(make_sound("empty.db")), ONE_WINNER);
}

static void names_that_are_special_to_sqlite_are_plain_files(void **state)
{
    (void)state;
    static const char *const names[] = {":memory:", "file:x.db?mode=memory", "调 优/a b.db"};
    assert_int_equal(chdir(test_path("")), 0);
    for (size_t i = 0; i < KT_COUNT(names); i++) {
        kt_db *db;
        assert_ok(kt_db_open_to_write(&db, names[i], &test_err));
        kt_db_close(db);
        assert_true(kt_is_file(names[i]));
    }
}

static void a_file_of_another_kind_is_refused_untouched(void **state)
{
    (void)state;
    assert_refused_untouched(test_write("text/a.db", "block = 256\n"), KTUNE_ERROR_CORRUPT,
                             "not a ktune database");
    assert_refused_untouched(test_write("byte/a.db", "\n"), KTUNE_ERROR_CORRUPT,
                             "not a ktune database");
    static const char *const others[] = {
        "CREATE TABLE winners (x)",
        "PRAGMA application_id = 7; PRAGMA user_version = 1",
        "PRAGMA journal_mode = WAL; CREATE TABLE t (x); INSERT INTO t VALUES (1)",
    };
    for (size_t i = 0; i < KT_COUNT(others); i++) {
        const char *path = test_write(test_format("other%zu/a.db", i), "");
        run_and_die(path, others[i]);
        assert_refused_untouched(path, KTUNE_ERROR_CORRUPT, "another program's");
    }
}

static void a_newer_format_is_refused_untouched_even_once_open(void **state)
{
    (void)state;
    const char *path = make_sound("newer/a.db");
    run_and_die(path, "PRAGMA user_version = 2");
    assert_refused_untouched(path, KTUNE_ERROR_TOO_NEW, "version 2");

    const sample s = sample_open("migrated.db");
    sample_query(s.path, "PRAGMA user_version = 2");
    assert_fails(kt_db_begin(s.db, &test_err), KTUNE_ERROR_TOO_NEW, "newer ktune");
    kt_db_close(s.db);
}

static void a_file_that_is_cut_short_is_refused_untouched(void **state)
{
    (void)state;
    size_t size;
    const char *bytes = test_read(make_sound("whole.db"), &size);
    const size_t lengths[] = {50, 100, 4096, size / 2, size - 4096, size - 512, size - 1};
    for (size_t i = 0; i < KT_COUNT(lengths); i++)
        assert_refused_untouched(test_write_bytes("cut/a.db", bytes, lengths[i]),
                                 KTUNE_ERROR_CORRUPT, "damaged");
}

static void a_writer_refuses_damage_on_any_page(void **state)
{
    (void)state;
    enum { PAGE = 4096 };
    size_t size;
    const char *sound = test_read(make_sound("pages.db"), &size);
    for (size_t at = PAGE; at < size; at += PAGE) {
        kt_db *db;
        char *bytes = kt_arena_copy(&test_arena, sound, size);
        memset(bytes + at, 0xA5, PAGE);
        const char *path = test_write_bytes("scribbled.db", bytes, size);
        assert_fails(kt_db_open_to_write(&db, path, &test_err), KTUNE_ERROR_CORRUPT, "damaged");
        assert_memory_equal(test_read(path, NULL), bytes, size);
    }
}

static void a_reader_undoes_what_a_killed_writer_left(void **state)
{
    (void)state;
    const char *path = make_sound("killed.db");
    run_and_die(path, "PRAGMA cache_size = 1; BEGIN; DELETE FROM winners;"
                      "UPDATE sources SET text = zeroblob(1000000)");
    assert_true(kt_is_file(test_path("killed.db-journal")));
    assert_string_equal(read_winners(path), ONE_WINNER);
    assert_false(kt_is_file(test_path("killed.db-journal")));
}

/* Returns once another process has locked everyone out, which it does for `seconds`. */
static pid_t lock_for(const char *path, unsigned seconds)
{
    int ready[2];
    char byte;
    assert_int_equal(pipe(ready), 0);
    const pid_t child = fork();
    if (child == 0) {
        sqlite3 *raw;
        sqlite3_open(path, &raw);
        const bool is_locked = sqlite3_exec(raw, "BEGIN EXCLUSIVE", 0, 0, 0) == SQLITE_OK;
        if (!is_locked || write(ready[1], "", 1) != 1)
            _exit(1);
        sleep(seconds);
        _exit(sqlite3_close(raw));
    }
    close(ready[1]);
    assert_int_equal(read(ready[0], &byte, 1), 1);
    close(ready[0]);
    return child;
}

static ktune_status store_one(const char *path, sample s, int n)
{
    const kt_gpu gpu = kt_gpu_typical(90);
    KT_TRY(kt_db_open_to_write(&s.db, path, NULL));
    KT_TRY(kt_db_put_space(s.db, &s.space_id, s.space, NULL, NULL));
    KT_TRY(kt_db_put_gpu(s.db, &s.gpu_id, &gpu, NULL));
    const kt_winner_row winner =
        sample_winner(&s, test_format("type=f32 n=%d", n), "block=64 mode=fast");
    return kt_db_put_winner(s.db, &winner, NULL);
}

static void eight_writers_create_one_file_whether_or_not_another_locks_it(void **state)
{
    (void)state;
    const sample s = {.space = test_space(SAMPLE_YAML, SAMPLE_SOURCE)};
    for (int round = 0; round < 5; round++) {
        const char *path = test_path(test_format(round == 0 ? "shared%d.db" : "a%d/b/c.db", round));
        pid_t children[9] = {round == 0 ? lock_for(path, 2) : 0};
        for (int i = 1; i <= 8; i++)
            if ((children[i] = fork()) == 0)
                _exit((int)store_one(path, s, i));
        for (size_t i = round > 0; i < KT_COUNT(children); i++)
            assert_int_equal(exit_status(children[i]), 0);
        assert_string_equal(sample_query(path, "SELECT count(*) FROM winners"), "8");
        assert_string_equal(sample_query(path, "PRAGMA integrity_check"), "ok");
    }
}

static void a_reader_waits_for_a_short_lock_and_gives_up_on_a_long_one(void **state)
{
    (void)state;
    const char *path = make_sound("locked.db");
    pid_t holder = lock_for(path, 1);
    assert_string_equal(read_winners(path), ONE_WINNER);
    assert_int_equal(exit_status(holder), 0);

    kt_db *db;
    holder = lock_for(path, 60);
    const ktune_status status = kt_db_open_to_read(&db, path, &test_err);
    kill(holder, SIGKILL);
    exit_status(holder);
    assert_fails(status, KTUNE_ERROR_BUSY, "locked");
}

static void an_open_reader_does_not_block_a_writer(void **state)
{
    (void)state;
    const char *path = make_sound("open.db");
    kt_db *db;
    assert_ok(kt_db_open_to_read(&db, path, &test_err));
    assert_string_equal(sample_winners(db, (kt_winner_filter){0}), ONE_WINNER);
    sample_query(path, "DELETE FROM winners");
    assert_string_equal(sample_winners(db, (kt_winner_filter){0}), "");
    kt_db_close(db);
}

static void a_write_that_does_not_fit_leaves_earlier_results_whole(void **state)
{
    (void)state;
    const char *path = make_sound("full.db");
    const size_t size = 1 << 20;
    const kt_code code = {kt_arena_alloc(&test_arena, size, 1), size, .symbols = ""};
    struct rlimit usual;
    kt_db *db;
    assert_ok(kt_db_open_to_write(&db, path, &test_err));
    assert_ok(kt_db_begin(db, &test_err));
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){size / 2, usual.rlim_max});
    const ktune_status status =
        kt_db_end(db, kt_db_put_code(db, 1, 1, 90, &code, &test_err), &test_err);
    setrlimit(RLIMIT_FSIZE, &usual);
    kt_db_close(db);
    assert_fails(status, KTUNE_ERROR_IO, "full.db: cannot write the database");
    assert_string_equal(read_winners(path), ONE_WINNER);
    assert_string_equal(sample_query(path, "PRAGMA integrity_check"), "ok");
}

static ktune_status count_trial(void *count, const kt_trial_row *trial)
{
    *(int *)count += trial->result.outcome == KT_OUTCOME_OK ? 1 : 100;
    return KTUNE_OK;
}

/* The file is never made again: it stands for those that users have. It pins the hashes too. */
static void a_file_of_version_1_can_be_read_and_written(void **state)
{
    (void)state;
    ktune_status (*const opens[])(kt_db **, const char *, ktune_error *) = {kt_db_open_to_read,
                                                                            kt_db_open_to_write};
    size_t size, count;
    const char *bytes = test_read(test_source_path("tests/db/version-1.db"), &size);
    const char *path = test_write_bytes("version-1.db", bytes, size);
    const kt_space *present = test_space(SAMPLE_YAML, SAMPLE_SOURCE);
    for (size_t i = 0; i < KT_COUNT(opens); i++) {
        kt_db *db;
        kt_space *space;
        kt_series *series;
        kt_code code;
        int trials = 0;
        assert_ok(opens[i](&db, path, &test_err));
        assert_ok(kt_db_load_space(db, &space, 1, &test_arena, &test_err));
        assert_int_equal(space->revision, present->revision);
        assert_string_equal(sample_winners(db, (kt_winner_filter){0}), ONE_WINNER);
        assert_ok(kt_db_list_series(db, &series, &count, "scale", &test_arena, &test_err));
        assert_int_equal(count, 1);
        assert_int_equal(series->verify_hash, present->verify_hash);
        assert_ok(kt_db_each_trial(db, series, count_trial, &trials, &test_err));
        assert_int_equal(trials, 101);
        assert_ok(kt_db_get_code(db, &code, 1, 90, &test_arena, &test_err));
        assert_string_equal(code.image, "code");
        kt_db_close(db);
    }
    const sample s = sample_open("version-1.db");
    sample_put(&s, "type=f64 n=1", "block=64 mode=fast", KT_MEASURED);
    kt_db_close(s.db);
    assert_string_equal(read_winners(path),
                        ONE_WINNER "n=1 type=f64: block=64 mode=fast (measured)\n");

    const char *schema =
        "SELECT group_concat(sql) FROM (SELECT sql FROM sqlite_schema ORDER BY name)";
    assert_string_equal(sample_query(path, schema), sample_query(make_sound("fresh.db"), schema));
}

static void a_statement_that_sqlite_cannot_run_is_not_called_damage(void **state)
{
    kt_db *db;
    (void)state;
    assert_ok(kt_db_open_to_read(&db, make_sound("sound.db"), &test_err));
    assert_fails(kt_sql_run(db, SQL_PLAIN("SELECT * FROM left_out_of_this_build(1)"), &test_err),
                 KTUNE_ERROR_UNSUPPORTED, test_format("SQLite %s cannot", sqlite3_libversion()));
    assert_contains(test_err.message, "left_out_of_this_build");
    kt_db_close(db);
}

/* A file that SQLite makes and unlinks at once still changes its folder's time. */
static void storing_and_reading_results_need_no_temporary_files(void **state)
{
    enum { TRIALS = 4000 };
    static const char image[1 << 20];
    static char detail[1000];
    const kt_code code = {.image = image, .size = sizeof image, .symbols = ""};
    const sample s = sample_open("no-room.db");
    kt_trial_row trial = {.problem = "n=1", .config = "block=64", .result.detail = detail};
    struct stat status;
    int count = 0;
    (void)state;
    memset(detail, 'x', sizeof detail - 1);
    sqlite3_temp_directory = sqlite3_mprintf("%s", test_path("full"));
    assert_int_equal(mkdir(sqlite3_temp_directory, 0700), 0);
    assert_int_equal(utime(sqlite3_temp_directory, &(struct utimbuf){0}), 0);
    assert_ok(kt_db_begin(s.db, &test_err));
    assert_ok(
        kt_db_put_run(s.db, &trial.run, &(kt_run_row){s.space_id, .gpu = s.gpu_id}, &test_err));
    for (; trial.sequence < TRIALS; trial.sequence++)
        assert_ok(kt_db_put_trial(s.db, &trial, &test_err));
    for (int i = 0; i < 3; i++)
        assert_ok(kt_db_put_code(s.db, s.space_id, 1, 90, &code, &test_err));
    assert_ok(kt_db_end(s.db, KTUNE_OK, &test_err));
    assert_ok(kt_db_each_trial(s.db, &(kt_series){s.space_id, s.gpu_id, .problem = "n=1"},
                               count_trial, &count, &test_err));
    kt_db_close(s.db);
    assert_int_equal(stat(sqlite3_temp_directory, &status), 0);
    sqlite3_free(sqlite3_temp_directory);
    sqlite3_temp_directory = NULL;
    assert_int_equal(count, TRIALS);
    assert_int_equal(status.st_mtime, 0);
}

static void a_read_only_file_or_folder_is_named_as_the_cause(void **state)
{
    static const struct {
        const char *name, *words;
    } cases[] = {
        {"locked/new.db", "its folder is read-only"},
        {"locked/below/new.db", "Permission denied"},
        {"locked/read-only.db", "Permission denied"},
    };
    enum { NOBODY = 65534 };
    const uid_t user = geteuid();
    (void)state;
    assert_int_equal(chmod(make_sound("locked/read-only.db"), 0444), 0);
    assert_int_equal(chmod(test_path("locked"), 0555), 0);
    assert_int_equal(chmod(test_path(""), 0755), 0);
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        kt_db *db;
        if (user == 0 && seteuid(NOBODY) != 0) /* root may write anywhere */
            skip();
        const ktune_status status = kt_db_open_to_write(&db, test_path(cases[i].name), &test_err);
        assert_int_equal(seteuid(user), 0);
        assert_fails(status, KTUNE_ERROR_IO, cases[i].words);
    }
    assert_int_equal(chmod(test_path("locked"), 0755), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reading_never_creates_a_file),
        cmocka_unit_test(names_that_are_special_to_sqlite_are_plain_files),
        cmocka_unit_test(a_file_of_another_kind_is_refused_untouched),
        cmocka_unit_test(a_newer_format_is_refused_untouched_even_once_open),
        cmocka_unit_test(a_file_that_is_cut_short_is_refused_untouched),
        cmocka_unit_test(a_writer_refuses_damage_on_any_page),
        cmocka_unit_test(a_reader_undoes_what_a_killed_writer_left),
        cmocka_unit_test(eight_writers_create_one_file_whether_or_not_another_locks_it),
        cmocka_unit_test(a_reader_waits_for_a_short_lock_and_gives_up_on_a_long_one),
        cmocka_unit_test(an_open_reader_does_not_block_a_writer),
        cmocka_unit_test(a_write_that_does_not_fit_leaves_earlier_results_whole),
        cmocka_unit_test(a_statement_that_sqlite_cannot_run_is_not_called_damage),
        cmocka_unit_test(a_file_of_version_1_can_be_read_and_written),
        cmocka_unit_test(storing_and_reading_results_need_no_temporary_files),
        cmocka_unit_test(a_read_only_file_or_folder_is_named_as_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
