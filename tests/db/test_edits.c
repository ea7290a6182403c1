/* What becomes of stored results when a source is edited, or a database is of an older format. */
#include <stdlib.h>

#include "base/space/recipe.h"
#include "base/util/hash.h"
#include "runtime/table.h"
#include "tests/db/sample.h"
#include "tests/support/tuning.h"

#define TUNE "tune --space scripted.yaml --json"
#define ADD_COMMENT "sed -i '1i // A comment.' scripted.cu"
#define EDIT_REFERENCE "echo 'namespace reference { struct New; }' >>scripted.cu"

/* The scripted space, with a copy of its source that a test may edit. */
static void write_space(const char *faults)
{
    test_expect(0, "rm -f scripted.cu");
    if (faults)
        test_fault_space(faults, "");
    else
        test_scripted_space("");
    test_write("scripted.cu", test_read(test_source_path("tests/fake/scripted.cu"), NULL));
}

static const char *look_up(const char *space, const char *gpu, const char *query)
{
    ktune_table *table;
    ktune_match match;
    assert_ok(kt_table_open(&table, getenv("KTUNE_DB"), space, gpu, query, &test_err));
    const int block = (int)ktune_config_int(ktune_lookup(table, NULL, 0, &match), "block", 0);
    ktune_table_close(table);
    return test_format("%s %d", ktune_match_name(match), block);
}

/* Whether a plan would find the config's code under the revision that lookups prefer. */
static bool has_cubin(const char *config)
{
    kt_db *db;
    kt_space_row *rows;
    kt_space *space;
    kt_recipe recipe;
    assert_ok(kt_db_open_to_read(&db, getenv("KTUNE_DB"), &test_err));
    assert_ok(kt_db_list_spaces(db, &rows, &(size_t){0}, "scripted", &test_arena, &test_err));
    assert_ok(kt_db_load_space(db, &space, rows->id, &test_arena, &test_err));
    const kt_point point = test_point(space, "n=1024", config);
    assert_ok(kt_recipe_prepare(&recipe, space, &space->launch, &point, &test_arena, &test_err));
    const ktune_status status =
        kt_db_get_code(db, &(kt_code){0}, recipe.program.key, 90, &test_arena, NULL);
    kt_db_close(db);
    return status == KTUNE_OK;
}

static void after_a_comment_nothing_is_stale_and_nothing_is_launched(void **state)
{
    (void)state;
    write_space(NULL);
    const test_output first = test_expect(0, TUNE);
    test_expect(0, "tune export --format json -o winners.json && " ADD_COMMENT);
    assert_json(test_expect(0, "tune list --json"), "winners.0.stale", "false");
    test_expect(0, "tune check --space scripted.yaml --against winners.json");
    assert_json(test_expect(0, "tune run --space scripted.yaml --json"), "runs.0.config.block",
                "128");

    const test_output second = test_expect(0, "FAKE_CUDA_TRACE=trace " TUNE " && test ! -e trace");
    assert_json(second, "winners.0.time_us", test_json(first, "winners.0.time_us"));
    assert_json(test_expect(0, "tune list --json"), "winners.1", "(none)");
    assert_json(test_expect(0, "tune explain scripted --json"), "explanations.0.search.tried", "3");
    assert_true(has_cubin("block=128"));

    const char *pins[] = {test_json(first, "winners.0.revision"),
                          test_json(second, "winners.0.revision")};
    assert_string_not_equal(pins[0], pins[1]);
    for (size_t i = 0; i < KT_COUNT(pins); i++)
        assert_string_equal(
            look_up("scripted", "Fake GPU", test_format("n=1024 ktune.revision=%s", pins[i])),
            "exact 128");
}

static void after_an_edit_of_the_reference_the_winner_is_verified_again_but_not_tuned(void **state)
{
    (void)state;
    write_space(NULL);
    test_expect(0, TUNE " --problem n=1024,2048 && " EDIT_REFERENCE);
    assert_json(test_expect(0, "tune list --json"), "winners.0.stale", "true");
    const test_output run = test_expect(0, "FAKE_CUDA_TRACE=again " TUNE " && test -s again");
    assert_json(run, "winners.0.trials", "0");
    assert_json(run, "winners.0.reused", "3");

    const test_output list = test_expect(0, "tune list --json");
    assert_json(list, "winners.0.stale", "false");
    assert_json(list, "winners.1.problem.n", "2048");
    assert_json(list, "winners.1.stale", "true");
    assert_string_equal(look_up("scripted", "Fake GPU", "n=2048"), "exact 128");
}

static void a_failure_stands_after_a_comment_but_not_under_another_reference(void **state)
{
    (void)state;
    write_space("right, writes_half");
    assert_json(test_expect(0, TUNE), "winners.0.trials", "2");
    assert_json(test_expect(0, ADD_COMMENT " && " TUNE), "winners.0.trials", "0");
    assert_json(test_expect(0, EDIT_REFERENCE " && " TUNE), "winners.0.trials", "1");
}

static void a_winner_that_has_failed_since_is_not_inherited(void **state)
{
    (void)state;
    write_space(NULL);
    test_expect(0, TUNE " --problem n=1024,2048 && " ADD_COMMENT " && " TUNE " --retune");
    test_sql(
        "UPDATE trials SET outcome = 'race' WHERE config = 'block=128' AND run = (SELECT max(id) "
        "FROM runs);"
        "DELETE FROM winners WHERE problem = 'n=1024' AND space = (SELECT max(id) FROM spaces)");
    test_expect(0, ADD_COMMENT " && " TUNE " --problem n=2048");
    assert_string_equal(look_up("scripted", "Fake GPU", "n=1024"), "nearest 128");
}

static void an_edit_of_the_timed_code_inherits_nothing(void **state)
{
    (void)state;
    write_space(NULL);
    test_expect(0,
                TUNE " --problem n=1024,2048 && sed -i 's/SECONDS = 20/SECONDS = 21/' scripted.cu");
    assert_json(test_expect(0, TUNE), "winners.0.reused", "0");
    assert_string_equal(look_up("scripted", "Fake GPU", "n=2048"), "nearest 128");
}

static void a_merge_answers_for_gpus_that_were_tuned_before_and_after_a_comment(void **state)
{
    (void)state;
    write_space(NULL);
    test_expect(0, TUNE " --db before.db && " ADD_COMMENT
                        " && FAKE_CUDA_NAME=Other FAKE_CUDA_CC=80 " TUNE
                        " --db after.db && tune merge after.db before.db");
    assert_string_equal(look_up("scripted", "Fake GPU", "n=1024"), "exact 128");
    assert_string_equal(look_up("scripted", "Other", "n=1024"), "exact 128");
    assert_true(has_cubin("block=128"));
}

static void a_merged_race_removes_the_inherited_copies_of_a_winner(void **state)
{
    (void)state;
    write_space(NULL);
    test_expect(0, TUNE " --problem n=1024,2048 && " EDIT_REFERENCE " && " TUNE
                        " --problem n=2048 --db edited.db"
                        " && tune merge \"$KTUNE_DB\" --db edited.db");
    test_sql(
        "UPDATE runs SET uuid = 'sanitized', marks = 'sanitized';"
        "UPDATE trials SET outcome = 'race' WHERE problem = 'n=1024' AND config = 'block=128'");
    test_expect(0, "tune merge edited.db");
    assert_string_equal(test_sql("SELECT count(*) FROM winners WHERE problem = 'n=1024'"), "0");
    assert_string_equal(look_up("scripted", "Fake GPU", "n=2048"), "exact 128");
}

static void the_winners_of_format_1_are_not_stale_and_answer_to_their_revision(void **state)
{
    (void)state;
    const char *space = test_write("old/space.yaml", SAMPLE_YAML);
    test_write("old/kernel.cu", SAMPLE_SOURCE);
    test_expect(0, "cp '%s' \"$KTUNE_DB\" && chmod u+w \"$KTUNE_DB\"",
                test_source_path("tests/db/version-1.db"));
    test_sql("UPDATE spaces SET path = '%s'", space);
    const char *query =
        test_format("type=f32 n=1000 ktune.revision=%s", test_sql("SELECT revision FROM spaces"));
    assert_json(test_expect(0, "tune list --json"), "winners.0.stale", "false");
    assert_string_equal(look_up("scale", "sm_90", query), "exact 64");

    test_write("old/kernel.cu", "// A comment.\n" SAMPLE_SOURCE);
    assert_json(test_expect(0, "tune list --json"), "winners.0.stale", "false");
    assert_string_equal(test_sql("SELECT count(*) FROM sqlite_master WHERE name = 'migrations'"),
                        "0");

    kt_db *db;
    assert_ok(kt_db_open_to_write(&db, getenv("KTUNE_DB"), &test_err));
    assert_ok(kt_db_put_space(db, &(int64_t){0},
                              test_space(SAMPLE_YAML, "// A comment.\n" SAMPLE_SOURCE), space,
                              &test_err));
    kt_db_close(db);
    assert_string_equal(test_sql("SELECT count(DISTINCT space) FROM winners"), "2");
    assert_json(test_expect(0, "tune list --json"), "winners.0.stale", "false");
    assert_string_equal(look_up("scale", "sm_90", query), "exact 64");
}

static void a_space_with_a_later_key_is_too_new_and_hinders_no_other(void **state)
{
    ktune_table *table;
    (void)state;
    write_space(NULL);
    test_expect(0, TUNE);
    test_sql("UPDATE spaces SET document = json_set(document, '$.launch.priority', 'high'),"
             " timed_code = NULL; INSERT INTO migrations VALUES (99)");
    assert_fails(
        kt_table_open(&table, getenv("KTUNE_DB"), "scripted", "Fake GPU", "n=1", &test_err),
        KTUNE_ERROR_TOO_NEW, "unknown key 'priority'");
    test_expect(0, ADD_COMMENT " && " TUNE);
    assert_string_equal(look_up("scripted", "Fake GPU", "n=1024"), "exact 128");
}

/* The ready-made operations pin the revision that the library was built with. */
static void
a_users_winners_of_a_built_in_space_count_with_the_shipped_ones_after_a_comment(void **state)
{
    uint64_t shipped;
    (void)state;
    test_expect(0, "cp -rL '%s' '%s' . && echo '// A comment.' >>kernels/reduce.cu",
                test_source_path("kernels"), test_source_path("spaces"));
    test_expect(0, "tune --space spaces/reduce.yaml --problem n=5000 --budget 2");
    assert_ok(kt_shipped_revision(&shipped, "reduce", &test_err));
    const char *pinned = test_format("n=5000 ktune.revision=%s", kt_hash_format(shipped).digits);
    assert_contains(look_up("reduce", "Fake GPU", pinned), "exact");
    assert_contains(look_up("reduce", "NVIDIA H200", "n=2^20"), "exact");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TUNING_TEST(after_a_comment_nothing_is_stale_and_nothing_is_launched),
        TUNING_TEST(after_an_edit_of_the_reference_the_winner_is_verified_again_but_not_tuned),
        TUNING_TEST(a_failure_stands_after_a_comment_but_not_under_another_reference),
        TUNING_TEST(a_winner_that_has_failed_since_is_not_inherited),
        TUNING_TEST(an_edit_of_the_timed_code_inherits_nothing),
        TUNING_TEST(a_merge_answers_for_gpus_that_were_tuned_before_and_after_a_comment),
        TUNING_TEST(a_merged_race_removes_the_inherited_copies_of_a_winner),
        TUNING_TEST(the_winners_of_format_1_are_not_stale_and_answer_to_their_revision),
        TUNING_TEST(a_space_with_a_later_key_is_too_new_and_hinders_no_other),
        TUNING_TEST(
            a_users_winners_of_a_built_in_space_count_with_the_shipped_ones_after_a_comment),
    };
    test_use_fake_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
