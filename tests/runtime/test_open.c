/* Opening databases and tables: the current GPU, the shipped tables, and bad files. */
#include <sqlite3.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/table.h"
#include "tests/support/fake_gpu.h"
#include "tests/support/tuned.h"
#include "tuner/space/load.h"

#define SPACE "name: s\nproblem: {n: [1]}\nparams: {block: [32, 64]}\n"

static const char *store(const char *name)
{
    return test_store_winners(name, test_lookup_space(SPACE, "1"),
                              &(test_winner){"sm_90", "n=1", "block=64", 0}, 1);
}

static sqlite3 *run_sql(const char *path, const char *sql)
{
    sqlite3 *connection;
    assert_int_equal(sqlite3_open(path, &connection), SQLITE_OK);
    assert_int_equal(sqlite3_exec(connection, sql, NULL, NULL, NULL), SQLITE_OK);
    return connection;
}

static void cut_in_half(const char *path)
{
    size_t size;
    test_read(path, &size);
    assert_int_equal(truncate(path, (off_t)size / 2), 0);
}

static void replace_with_text(const char *path)
{
    assert_int_equal(test_shell("seq 1000 >'%s'", path).status, 0);
}

static void make_newer(const char *path)
{
    sqlite3_close(run_sql(path, "PRAGMA user_version = 1000"));
}

static void take_away(const char *path)
{
    assert_int_equal(unlink(path), 0);
}

static void assert_answers_and_close(ktune_table *table)
{
    assert_true(ktune_config_has(ktune_lookup(table, &(int64_t){1000}, 1, NULL), "block"));
    ktune_table_close(table);
}

static void a_bad_database_has_its_own_status_and_the_shipped_tables_stand_in(void **state)
{
    static const struct {
        void (*spoil)(const char *path);
        ktune_status status;
    } cases[] = {{cut_in_half, KTUNE_ERROR_CORRUPT},
                 {replace_with_text, KTUNE_ERROR_CORRUPT},
                 {make_newer, KTUNE_ERROR_TOO_NEW},
                 {take_away, KTUNE_ERROR_NOT_FOUND}};
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const char *path = store(test_format("bad%zu.db", i));
        ktune_db *earlier;
        ktune_db *later;
        ktune_table *table;
        assert_ok(ktune_open(&earlier, path, &test_err));
        cases[i].spoil(path);
        const char *checksum = test_shell("cksum '%s'", path).out;

        assert_fails(ktune_open(&later, path, &test_err), cases[i].status, path);
        assert_null(later);
        assert_ok(ktune_table_open(&table, later, "reduce", NULL, "n=?", &test_err));
        assert_answers_and_close(table);

        assert_fails(ktune_table_open(&table, earlier, "reduce", NULL, "n=?", &test_err),
                     cases[i].status, path);
        assert_answers_and_close(table);
        assert_fails(ktune_table_open(&table, earlier, "s", NULL, "n=?", &test_err),
                     cases[i].status, path);
        assert_null(table);
        ktune_close(earlier);
        assert_string_equal(test_shell("cksum '%s'", path).out, checksum);
    }
}

static void a_locked_database_is_busy_and_the_shipped_tables_stand_in(void **state)
{
    (void)state;
    const char *path = store("locked.db");
    ktune_db *db;
    ktune_table *table;
    assert_ok(ktune_open(&db, path, &test_err));
    assert_ok(ktune_table_open(&table, db, "s", NULL, "n=?", &test_err));
    /* That this lock is granted shows that neither handle holds the file. */
    sqlite3 *writer = run_sql(path, "BEGIN EXCLUSIVE");
    assert_answers_and_close(table);
    assert_fails(ktune_table_open(&table, db, "reduce", NULL, "n=?", &test_err), KTUNE_ERROR_BUSY,
                 path);
    assert_answers_and_close(table);
    sqlite3_close(writer);
    ktune_close(db);
}

static void a_winner_that_cannot_be_read_is_damage(void **state)
{
    static const char *const edits[] = {"config = 'blok=64'", "config = ''", "problem = 'n=x'",
                                        "problem = 'n'", "gpu = 77"};
    (void)state;
    for (size_t i = 0; i < KT_COUNT(edits); i++) {
        const char *path = store(test_format("edited%zu.db", i));
        ktune_table *table;
        sqlite3_close(run_sql(path, test_format("UPDATE winners SET %s", edits[i])));
        assert_fails(kt_table_open(&table, path, "s", NULL, "n=?", &test_err), KTUNE_ERROR_CORRUPT,
                     path);
        assert_int_equal(test_err.status, KTUNE_ERROR_CORRUPT);
        assert_int_equal(kt_table_open(&table, path, "s", NULL, "n=?", NULL), KTUNE_ERROR_CORRUPT);
    }
}

static void the_default_path_is_used_and_a_relative_one_survives_a_change_of_folder(void **state)
{
    (void)state;
    ktune_db *db;
    ktune_table *table;
    ktune_error untouched = {KTUNE_ERROR_CUDA, "as it was"};
    store("relative.db");
    assert_fails(ktune_open(&db, NULL, &test_err), KTUNE_ERROR_NOT_FOUND, "ktune/tuned.db");
    setenv("KTUNE_DB", "relative.db", 1);
    assert_int_equal(chdir(test_path("")), 0);
    assert_int_equal(ktune_open(&db, NULL, &untouched), KTUNE_OK);
    assert_int_equal(chdir("/"), 0);
    unsetenv("KTUNE_DB");
    assert_int_equal(ktune_table_open(&table, db, "s", NULL, "n=?", &untouched), KTUNE_OK);
    assert_string_equal(untouched.message, "as it was");
    assert_fails(ktune_table_open(&(ktune_table *){0}, db, "redcue", NULL, "", &test_err),
                 KTUNE_ERROR_NOT_FOUND, "'reduce'");
    ktune_close(db);
    assert_answers_and_close(table);
}

static void the_machines_gpu_is_found_by_null_or_by_its_name(void **state)
{
    static const test_winner winners[] = {{"Fake GPU", "n=1", "block=64", KT_IMPORTED},
                                          {"sm_90", "n=1", "block=32", KT_MEASURED}};
    static const char *const names[] = {NULL, "Fake GPU"};
    (void)state;
    const kt_space *space = test_lookup_space(SPACE "constraints: [gpu.sms == 4]", "1");
    const char *path = test_store_winners("fake.db", space, winners, KT_COUNT(winners));
    for (size_t i = 0; i < KT_COUNT(names); i++) {
        ktune_table *table;
        ktune_match match;
        assert_ok(kt_table_open(&table, path, "s", names[i], "n=1", &test_err));
        assert_int_equal(ktune_config_int(ktune_lookup(table, NULL, 0, &match), "block", 0), 64);
        assert_int_equal(match, KTUNE_MATCH_EXACT);
        ktune_table_close(table);
    }
}

static void the_shipped_revision_is_that_of_the_spaces_file(void **state)
{
    (void)state;
    kt_space *space;
    uint64_t revision;
    assert_ok(kt_space_load(&space, SOURCE_DIR "/spaces/reduce.yaml", &test_arena, &test_err));
    assert_ok(kt_shipped_revision(&revision, "reduce", &test_err));
    assert_true(revision == space->revision);
    assert_fails(kt_shipped_revision(&revision, "s", &test_err), KTUNE_ERROR_NOT_FOUND, "built-in");
}

int main(void)
{
    test_use_fake_gpu();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_database_has_its_own_status_and_the_shipped_tables_stand_in),
        cmocka_unit_test(a_locked_database_is_busy_and_the_shipped_tables_stand_in),
        cmocka_unit_test(a_winner_that_cannot_be_read_is_damage),
        cmocka_unit_test(the_default_path_is_used_and_a_relative_one_survives_a_change_of_folder),
        cmocka_unit_test(the_machines_gpu_is_found_by_null_or_by_its_name),
        cmocka_unit_test(the_shipped_revision_is_that_of_the_spaces_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
