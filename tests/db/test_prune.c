/* `tune prune`: what goes, what must stay, and a run that is going on meanwhile. */
#include <stdlib.h>

#include "tests/db/sample.h"
#include "tests/support/tuning.h"

#define TUNE "tune --space scripted.yaml --json"
#define COUNTS                                                                                     \
    "SELECT (SELECT count(*) FROM spaces), (SELECT count(*) FROM winners),"                        \
    " (SELECT count(*) FROM trials), (SELECT count(*) FROM runs), (SELECT count(*) FROM cubins)"

static void tune_first_revision(void)
{
    test_expect(0, "rm -f scripted.cu");
    test_scripted_space("");
    test_write("scripted.cu", test_read(test_source_path("tests/fake/scripted.cu"), NULL));
    test_expect(0, TUNE);
}

static void edit_code(void)
{
    test_expect(0, "echo '__device__ int added;' >>scripted.cu");
}

static test_output prune(const char *arguments)
{
    const test_output run = test_expect(0, "tune prune %s", arguments);
    assert_string_equal(test_sql("PRAGMA foreign_key_check"), "");
    assert_string_equal(test_sql("PRAGMA integrity_check"), "ok");
    return run;
}

static void a_stale_revision_goes_once_lookups_use_another(void **state)
{
    (void)state;
    tune_first_revision();
    const char *one = test_sql(COUNTS);
    const char *old = test_sql("SELECT revision FROM spaces");
    edit_code();
    assert_contains(prune("--stale").out, "is stale but stays: lookups use it");
    assert_string_equal(test_sql(COUNTS), one);

    test_expect(0, TUNE);
    const char *two = test_sql(COUNTS);
    assert_contains(test_expect(0, "tune list").out, test_format("GPU, revision %s\n", old));
    test_expect(0, "cp scripted.yaml good && echo '[' >>scripted.yaml");
    assert_contains(prune("--stale").out, "its file does not load");
    assert_string_equal(test_sql(COUNTS), two);

    test_expect(0, "mv good scripted.yaml && cp $KTUNE_DB before.db");
    assert_contains(prune("").out, "Nothing was removed");
    const test_output dry = prune("--stale --dry-run --json");
    test_expect(0, "cmp $KTUNE_DB before.db");
    const test_output real = prune("--stale --json");
    assert_json(real, "removed", test_json(dry, "removed"));
    assert_json(real, "bytes_after", test_json(dry, "bytes_after"));
    assert_json(real, "removed.0.revision", old);
    assert_json(real, "removed.0.whole", "true");
    assert_true(test_json_number(real, "bytes_after") < test_json_number(real, "bytes_before"));
    assert_json(real, "bytes_after", test_expect(0, "printf %%d $(wc -c <$KTUNE_DB)").out);
    assert_string_equal(test_sql(COUNTS), one);
    assert_json(test_expect(0, TUNE), "winners.0.reused", "3");

    test_expect(0, "tune merge before.db");
    assert_string_equal(test_sql("SELECT count(*) FROM winners"), "2");
    assert_json(test_expect(0, "tune list --json"), "winners.0.stale", "false");
}

static void shared_trials_and_cubins_stay_with_the_revision_that_needs_them(void **state)
{
    (void)state;
    tune_first_revision();
    const char *cubins = test_sql("SELECT program FROM cubins ORDER BY 1");
    test_expect(0, "sed -i 's/^  grid: 1/  grid: min(n, 1)/' scripted.yaml && " TUNE);
    test_sql("UPDATE cubins SET space = 1"); /* as if the old launch had been tuned last */
    assert_json(prune("--stale --json"), "removed.0.whole", "true");
    assert_string_equal(test_sql("SELECT program FROM cubins ORDER BY 1"), cubins);

    test_expect(0, "echo 'namespace reference { struct New; }' >>scripted.cu && " TUNE);
    const char *trials = test_sql("SELECT count(*) FROM trials");
    assert_json(prune("--stale --json"), "removed.0.winners", "1");
    assert_string_equal(test_sql("SELECT count(*) FROM trials"), trials);
    assert_string_equal(test_sql("SELECT count(*) FROM winners"), "1");
    assert_json(prune("--stale --json"), "removed", "[]");
}

/* As scripts/ship-winners does. */
static void imports_go_once_the_space_is_renewed_here(void **state)
{
    static const char *const edits[] = {"// A comment.", "__device__ int added;"};
    for (size_t i = 0; i < KT_COUNT(edits); i++) {
        test_fresh_database(state);
        tune_first_revision();
        test_expect(
            0, "tune export --format json -o old.json && rm $KTUNE_DB && tune import old.json");
        assert_json(prune("--stale --json"), "removed", "[]");
        test_expect(0, "echo '%s' >>scripted.cu && " TUNE " --renew", edits[i]);
        prune("--stale");
        const test_output export = test_expect(0, "tune export --format json");
        assert_json(export, "winners.0.origin", "measured");
        assert_json(export, "winners.1", "(none)");
        assert_json(export, "spaces.1", "(none)");
    }
}

/* A run with a trial for each letter: the config "a" passes, fails as "A", and races as "!". */
static void add_run(const sample *s, const char *letters, kt_run_row row)
{
    kt_trial_row trial = {.problem = "n=1000 type=f32"};
    row.space = s->space_id;
    row.gpu = s->gpu_id;
    assert_ok(kt_db_put_run(s->db, &trial.run, &row, &test_err));
    for (const char *letter = letters; *letter != '\0'; letter++, trial.sequence++) {
        trial.config = *letter == '!' ? "a" : test_format("%c", *letter | ' ');
        trial.result.outcome = *letter == '!'  ? KT_OUTCOME_RACE
                               : *letter < 'a' ? KT_OUTCOME_WRONG_RESULT
                                               : KT_OUTCOME_OK;
        assert_ok(kt_db_put_trial(s->db, &trial, &test_err));
    }
}

static sample open_sample(const char *name)
{
    setenv("KTUNE_DB", test_path(name), 1);
    return sample_open(name);
}

static void the_latest_trial_the_latest_time_and_rejections_stay(void **state)
{
    (void)state;
    const sample s = open_sample("trials.db");
    add_run(&s, "abC", (kt_run_row){0});
    add_run(&s, "ab", (kt_run_row){.shard = {.count = 2}});
    add_run(&s, "!bBD", (kt_run_row){0});
    add_run(&s, "aBcD", (kt_run_row){0});
    add_run(&s, "a", (kt_run_row){.verify_hash = 1});
    add_run(&s, "a", (kt_run_row){.origin = KT_IMPORTED});
    assert_contains(prune("--trials").out, ": 7 trials, 1 run\n");
    assert_string_equal(test_sql("SELECT run || config || ':' || outcome FROM trials ORDER BY 1"),
                        "3a:race 3b:ok 4a:ok 4b:wrong-result 4c:ok 4d:wrong-result 5a:ok 6a:ok");
    assert_string_equal(test_sql("SELECT id FROM runs ORDER BY 1"), "2 3 4 5 6");

    const kt_prune_request stale = {.revisions = &(int64_t){s.space_id}, .revision_count = 1};
    assert_ok(kt_db_begin(s.db, &test_err));
    assert_ok(kt_db_prune(s.db, &(kt_pruned *){0}, &(size_t){0}, &stale, &test_arena, &test_err));
    assert_ok(kt_db_end(s.db, KTUNE_OK, &test_err));
    assert_string_equal(test_sql("SELECT outcome FROM trials"), "race");
    kt_db_close(s.db);
    prune("scale");
    assert_string_equal(test_sql(COUNTS), "0|0|0|0|0");
}

static void trials_of_other_arguments_supersede_none(void **state)
{
    (void)state;
    tune_first_revision();
    test_expect(0, "sed -i 's/value: micros/value: 2 * micros/' scripted.yaml && " TUNE);
    assert_json(prune("--trials --json"), "removed", "[]");
    test_expect(0, "sed -i 's/2 . micros/micros/' scripted.yaml");
    assert_json(test_expect(0, TUNE " --budget 3"), "winners.0.reused", "3");
}

static void a_space_or_gpu_goes_only_if_it_is_named(void **state)
{
    (void)state;
    tune_first_revision();
    const char *one = test_sql(COUNTS);
    test_write("saxpy.other.csv", "block,time_ms\n64,2\n128,1\n");
    test_expect(0,
                "tune --replay saxpy.other.csv --gpu A && tune --replay saxpy.other.csv --gpu B");
    test_expect(0, "tune export scripted --format json | sed 's/Fake GPU/A/' >a.json"
                   " && tune import a.json");
    assert_contains(test_expect(1, "tune prune scriptd").err, "scripted");
    assert_contains(test_expect(1, "tune prune --gpu Fake").err, "there is no GPU 'Fake'");
    assert_contains(test_expect(1, "tune prune --trials --db none.db").err, "no such database");
    test_expect(1, "test -e none.db");
    assert_json(prune("scripted --gpu A --stale --trials --json"), "removed", "[]");
    assert_contains(prune("scripted --gpu A").out, ": 1 winner\n");
    assert_json(prune("--gpu A --json"), "removed.0.trials", "2");
    assert_string_equal(test_sql("SELECT name FROM gpus ORDER BY 1"), "B Fake GPU");
    prune("--gpu B");
    assert_string_equal(test_sql(COUNTS), one);
    test_sql("INSERT INTO migrations VALUES (99)");
    assert_contains(test_expect(1, "tune prune scripted").err, "a newer ktune");
}

static void resume(kt_db *db, kt_live_run *run)
{
    assert_ok(kt_db_begin(db, &test_err));
    assert_ok(kt_db_end(db, kt_db_resume_run(db, run, &test_err), &test_err));
}

static void a_live_run_is_not_misled_by_ids_that_others_have_taken(void **state)
{
    (void)state;
    const sample s = open_sample("live.db");
    const kt_gpu gpu = kt_gpu_typical(90);
    kt_live_run run = {.space = s.space, .gpu = &gpu, .marks = KT_MARK_BUSY};
    assert_ok(kt_db_announce_run(s.db, &run, &test_err));
    resume(s.db, &run);
    resume(s.db, &run);
    prune("scale");
    tune_first_revision();
    resume(s.db, &run);
    assert_string_equal(test_sql("SELECT runs.id, spaces.name, gpus.name, marks FROM runs"
                                 " JOIN spaces ON spaces.id = space JOIN gpus ON gpus.id = gpu"
                                 " ORDER BY 1"),
                        "1|scripted|Fake GPU| 2|scale|sm_90|busy");
    assert_int_equal(run.id, 2);
    kt_db_close(s.db);
}

static void tuning_and_lookups_succeed_beside_prunes(void **state)
{
    (void)state;
    tune_first_revision();
    test_write("other.gpu.csv", "block,time_ms\n64,2\n128,1\n");
    const test_output run = test_expect(
        0, "tune --replay other.gpu.csv >/dev/null 2>&1; rm -f done\n"
           "until [ -e done ]; do tune prune --gpu 'Fake GPU' >/dev/null 2>&1; done &\n"
           "until [ -e done ]; do tune list other --json | grep -q 128 || echo lost; done &\n" TUNE
           " --problem n=$(seq -s, 100 115) >out; status=$?; touch done; wait; exit $status");
    assert_string_equal(run.out, "");
    assert_string_equal(test_sql("PRAGMA foreign_key_check"), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TUNING_TEST(a_stale_revision_goes_once_lookups_use_another),
        TUNING_TEST(shared_trials_and_cubins_stay_with_the_revision_that_needs_them),
        TUNING_TEST(imports_go_once_the_space_is_renewed_here),
        TUNING_TEST(the_latest_trial_the_latest_time_and_rejections_stay),
        TUNING_TEST(trials_of_other_arguments_supersede_none),
        TUNING_TEST(a_space_or_gpu_goes_only_if_it_is_named),
        TUNING_TEST(a_live_run_is_not_misled_by_ids_that_others_have_taken),
        TUNING_TEST(tuning_and_lookups_succeed_beside_prunes),
    };
    test_use_fake_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
