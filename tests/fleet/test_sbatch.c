/* What tune.sbatch asks of Slurm. scripts/test-slurm runs it on a real one. */
#include "tests/fleet/fleet.h"

#define SUBMIT "PATH=$PWD:$PATH sh " SOURCE_DIR "/scripts/tune.sbatch "

/* It runs a job at once, but for task 1 of an array, which is lost. */
static const char sbatch[] =
    "#!/bin/sh\n"
    "echo \"$*\" >>submitted\n"
    "tasks=0\n"
    "while [ \"${1#--}\" != \"$1\" ]; do\n"
    "    case $1 in --array=0-*) tasks=$(seq 0 \"${1#*0-}\" | grep -vx 1) ;; esac\n"
    "    shift\n"
    "done\n"
    "for task in $tasks; do SLURM_ARRAY_TASK_ID=$task sh \"$@\" >>jobs.log 2>&1; done\n"
    "echo '77;cluster'\n";

static void the_playoff_follows_the_array_even_if_a_task_is_lost(void **state)
{
    (void)state;
    const test_output run = test_expect(
        0, SUBMIT "3 'my sweep' --replay bowl.gpu.csv --problem n=1 --strategy exhaustive");
    assert_string_equal(run.out, "77\n");
    assert_contains(test_read(test_path("submitted"), NULL), " --dependency=afterany:77 ");
    assert_contains(test_read(test_path("jobs.log"), NULL), "shard 1 of 3 is missing");
    const test_output list = test_expect(0, "tune list --json --db 'my sweep/tuned.db'");
    assert_json(list, "winners.0.config", FLEET_BEST);
    assert_json(list, "winners.0.provisional", "false");
}

static void bad_usage_is_refused(void **state)
{
    static const char *const cases[][2] = {
        {"8 sweep", "too few arguments"},
        {"0 sweep --space x", "SHARDS must be an integer"},
        {"sweep 8 --space x", "SHARDS must be an integer"},
        {"8 sweep --space x --db=mine.db", "sets --db itself"},
        {"8 'a\\b' --space x", "with a backslash"},
        {"8 sweep --space x --retune", "use a new FOLDER"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++)
        assert_contains(test_expect(2, SUBMIT "%s", cases[i][0]).err, cases[i][1]);
}

static void a_percent_sign_in_the_folder_is_no_pattern(void **state)
{
    (void)state;
    test_expect(0, SUBMIT "1 %s --replay bowl.gpu.csv --problem n=1 --budget 2", "50%j");
    const char *submitted = test_read(test_path("submitted"), NULL);
    assert_contains(submitted, " --output=50%%j/shard-%a.log ");
    assert_contains(submitted, " --output=50%%j/playoff.log ");
    test_expect(0, "test -f %s/tuned.db", "50%j");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TUNING_TEST(the_playoff_follows_the_array_even_if_a_task_is_lost),
        TUNING_TEST(bad_usage_is_refused),
        TUNING_TEST(a_percent_sign_in_the_folder_is_no_pattern),
    };
    fleet_write_recording();
    test_write("sbatch", sbatch);
    test_shell("chmod +x sbatch");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
