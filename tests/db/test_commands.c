/* `tune list`, `export` and `import`, as a user runs them. */
#include <sys/inotify.h>
#include <unistd.h>

#include "base/util/file.h"
#include "tests/db/sample.h"

#define assert_exits(code, words, ...) check_exit(code, words, test_shell(__VA_ARGS__), __LINE__)

static void check_exit(int code, const char *words, test_output found, int line)
{
    if (found.status != code)
        fail_msg("line %d: exit status %d, not %d: %s", line, found.status, code, found.err);
    test_check_contains(code == 0 ? found.out : found.err, words, __FILE__, line);
}

static void tune_by_hand(const char *name, const char *config)
{
    const sample s = sample_open(name);
    sample_put(&s, "type=f32 n=1000", config, KT_MEASURED);
    kt_db_close(s.db);
}

static void a_database_that_does_not_exist_lists_nothing_and_is_not_made(void **state)
{
    (void)state;
    assert_exits(0, "No winners in none.db", "tune list --db none.db");
    assert_exits(0, "{\"winners\":[],\"range_tables\":[]}",
                 "tune list --db none.db --json | tr -d ' \\n'");
    assert_exits(1, "none.db", "tune export --db none.db --format json -o none.json");
    assert_false(kt_is_file(test_path("none.db")) || kt_is_file(test_path("none.json")));
}

static void a_winner_is_stale_while_its_files_differ(void **state)
{
    (void)state;
    static const struct {
        const char *edit, *stale;
    } cases[] = {
        {"true", "false"},
        {"echo '# a comment' >>space.yaml", "false"},
        {"rm space.yaml", "false"},
        {"echo '// a comment' >>kernel.cu", "false"},
        {"echo 'int edited;' >>kernel.cu", "true"},
        {"echo 'verify: {rtol: 0}' >>space.yaml", "true"},
        {"rm kernel.cu", "true"},
    };
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        tune_by_hand("stale.db", "block=64 mode=fast");
        assert_exits(0, test_format("\"stale\": %s", cases[i].stale),
                     "%s && tune list --db stale.db --json", cases[i].edit);
    }
}

static void an_import_is_looked_up_without_the_space_files(void **state)
{
    (void)state;
    tune_by_hand("from.db", "block=64 mode=fast");
    assert_exits(0, "Imported 1 winner from a.json",
                 "tune export --db from.db --format json -o a.json && rm space.yaml kernel.cu &&"
                 "tune import a.json --db to.db");
    assert_exits(0, "\"origin\": \"imported\"", "tune list --db to.db --json");
    assert_exits(0, "\"match\": \"exact\"",
                 "tune best scale type=f32 n=1000 --gpu sm_90 --db to.db --json");
    assert_exits(0, "", "tune export --db to.db --format json | cmp - a.json");
}

static void one_bad_file_keeps_all_from_being_imported(void **state)
{
    (void)state;
    tune_by_hand("good.db", "block=64 mode=fast");
    assert_exits(
        2, "cut.json:",
        "tune export --db good.db --format json -o good.json && head -c 500 good.json >cut.json &&"
        "tune import good.json cut.json --db new.db");
    assert_exits(2, "absent.json", "tune import good.json absent.json --db new.db");
    assert_exits(2, "good.db: a database goes to `tune merge`", "tune import good.db --db new.db");
    assert_false(kt_is_file(test_path("new.db")));
}

static void an_import_displaces_only_a_space_whose_files_have_changed(void **state)
{
    (void)state;
    static const char best[] = "tune import other.json --db own.db >/dev/null &&"
                               "tune best scale type=f32 n=1000 --gpu sm_90 --db own.db --json";
    sample other = sample_open("other.db");
    other.space = test_space(SAMPLE_YAML, "int another;\n" SAMPLE_SOURCE);
    assert_ok(kt_db_put_space(other.db, &other.space_id, other.space, NULL, &test_err));
    sample_put(&other, "type=f32 n=1000", "block=256 mode=fast", KT_MEASURED);
    kt_db_close(other.db);
    assert_exits(0, "", "tune export --db other.db --format json -o other.json");

    tune_by_hand("own.db", "block=64 mode=fast");
    assert_exits(0, "\"block\": 64", "%s", best);
    assert_exits(0, "\"block\": 256", "echo 'int edited;' >>kernel.cu && %s", best);
}

static void a_damaged_database_is_named_and_left_as_it_is(void **state)
{
    (void)state;
    static const char *const damages[] = {"head -c 30000 sound.db", "echo some text"};
    static const char *const commands[] = {"list", "export --format csv", "export --format c",
                                           "import sound.json"};
    tune_by_hand("sound.db", "block=64 mode=fast");
    assert_exits(0, "", "tune export --db sound.db --format json -o sound.json");
    for (size_t i = 0; i < KT_COUNT(damages); i++) {
        for (size_t j = 0; j < KT_COUNT(commands); j++) {
            assert_exits(1, "hurt.db", "%s >hurt.db; tune %s --db hurt.db", damages[i],
                         commands[j]);
            assert_exits(0, "", "%s | cmp - hurt.db", damages[i]);
        }
    }
}

static void a_bad_export_command_says_what_is_wrong(void **state)
{
    (void)state;
    static const struct {
        const char *arguments;
        int status;
        const char *words;
    } cases[] = {
        {"", 2, "--format"},
        {"--format jsn", 2, "did you mean 'json'"},
        {"--format csv --json", 2, "needs -o"},
        {"--format csv -o ./usage.db", 2, "would overwrite the database"},
        {"--format recording", 1, "no such trials of 'scale'"},
        {"scale n=1 --format json", 2, "no problem"},
        {"scael --format json", 1, "did you mean 'scale'"},
        {"--format json --gpu sm_80", 1, "did you mean 'sm_90'"},
        {"--format json -o no/folder.json", 1, "no/folder.json"},
        {"--format json >/dev/full", 1, "No space left"},
    };
    tune_by_hand("usage.db", "block=64 mode=fast");
    for (size_t i = 0; i < KT_COUNT(cases); i++)
        assert_exits(cases[i].status, cases[i].words, "tune export --db usage.db %s",
                     cases[i].arguments);
}

static void a_shipped_winner_stays_with_the_code_that_it_was_tuned_on(void **state)
{
    (void)state;
    static const char ship[] = BUILD_DIR "/ktune_ship";
    tune_by_hand("tuned.db", "block=64 mode=fast");
    assert_exits(
        0, "scale,",
        "tune export --db tuned.db --format json -o w.json && sed -i 's/>= 64/>= 32/' space.yaml &&"
        "'%s' fresh.db w.json space.yaml && tune export --db fresh.db --format csv",
        ship);
    assert_contains(sample_query(test_path("fresh.db"), "SELECT document FROM spaces"), ">= 32");
    assert_exits(0, "", "echo 'int edited;' >>kernel.cu && '%s' old.db w.json space.yaml", ship);
    assert_string_equal(sample_query(test_path("old.db"), "SELECT count(*) FROM spaces"), "2");
    assert_string_equal(
        sample_query(test_path("old.db"), "SELECT group_concat(space) FROM winners"), "1");
}

static void revisions_have_headings_of_their_own_and_their_file_is_read_once(void **state)
{
    struct inotify_event events[16];
    sample s = sample_open("revisions.db");
    (void)state;
    for (int i = 0; i < 3; i++) {
        s.space = test_space(SAMPLE_YAML, test_format(SAMPLE_SOURCE "int edit%d;\n", i));
        assert_ok(kt_db_put_space(s.db, &s.space_id, s.space, test_path("space.yaml"), &test_err));
        sample_put(&s, "type=f32 n=1000", "block=64 mode=fast", KT_MEASURED);
    }
    kt_db_close(s.db);
    const int watcher = inotify_init1(IN_NONBLOCK);
    assert_true(inotify_add_watch(watcher, test_path("space.yaml"), IN_OPEN | IN_CLOSE) >= 0);
    assert_exits(0, "3\n", "tune list --db revisions.db | grep '^scale on' | sort -u | wc -l");
    assert_int_equal(read(watcher, events, sizeof events), 2 * sizeof *events);
    close(watcher);
}

static void the_table_of_winners_fits_any_width_and_loses_no_text(void **state)
{
    static const char *const parts[] = {"n=1000000", "block=64", "mode=fast", "2.50",
                                        "provisional"};
    const sample s = sample_open("wide.db");
    kt_winner_row winner = sample_winner(&s, "type=f32 n=1000000", "block=64 mode=fast");
    (void)state;
    winner.bytes = winner.flops = winner.default_us = winner.spread = 1e4;
    winner.is_provisional = winner.bits_vary = true;
    assert_ok(kt_db_put_winner(s.db, &winner, &test_err));
    kt_db_close(s.db);
    assert_exits(0, "provisional", "tune list --db wide.db | grep 'n=1000000.*block=64'");
    for (size_t columns = 20; columns <= 140; columns += 10) {
        const char *table = test_shell("COLUMNS=%zu tune list --db wide.db", columns).out;
        for (size_t i = 0; i < KT_COUNT(parts); i++)
            assert_contains(table, parts[i]);
        for (size_t width = 0; *table != '\0'; table++) {
            width = *table == '\n' ? 0 : width + ((*table & 0xC0) != 0x80);
            assert_in_range(width, 0, columns);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_database_that_does_not_exist_lists_nothing_and_is_not_made),
        cmocka_unit_test(a_winner_is_stale_while_its_files_differ),
        cmocka_unit_test(an_import_is_looked_up_without_the_space_files),
        cmocka_unit_test(one_bad_file_keeps_all_from_being_imported),
        cmocka_unit_test(an_import_displaces_only_a_space_whose_files_have_changed),
        cmocka_unit_test(a_damaged_database_is_named_and_left_as_it_is),
        cmocka_unit_test(a_bad_export_command_says_what_is_wrong),
        cmocka_unit_test(a_shipped_winner_stays_with_the_code_that_it_was_tuned_on),
        cmocka_unit_test(revisions_have_headings_of_their_own_and_their_file_is_read_once),
        cmocka_unit_test(the_table_of_winners_fits_any_width_and_loses_no_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
