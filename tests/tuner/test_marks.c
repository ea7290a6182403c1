/* What a winner or a run is marked with, and faults of the machine or the compiler. */
#include <string.h>

#include "tests/support/tuning.h"

#define TUNE "tune --space scripted.yaml --json"

static void a_winner_whose_bits_vary_is_marked_wherever_it_shows(void **state)
{
    static const char *const tables[] = {"tune --space scripted.yaml", "tune list",
                                         "tune best scripted n=1000",
                                         "tune run --space scripted.yaml"};
    (void)state;
    test_fault_space("right", "");
    assert_json(test_expect(0, TUNE), "winners.0.bits_vary", "false");
    assert_null(strstr(test_expect(0, "tune list").out, "bits vary"));
    test_fault_space("right, varies", "");
    assert_json(test_expect(0, TUNE), "winners.0.bits_vary", "true");
    for (size_t i = 0; i < KT_COUNT(tables); i++)
        assert_contains(test_expect(0, "%s", tables[i]).out, "  bits vary\n");

    test_expect(0, "tune export --format json -o out.json && tune import out.json --db other.db");
    assert_json(test_expect(0, "tune list --json --db other.db"), "winners.0.bits_vary", "true");
    assert_json(test_expect(0, "tune best scripted n=1 --json --db other.db"), "bits_vary", "true");
    assert_contains(
        test_expect(2, "sed -i 's/vary\": true/vary\": 1/' out.json; tune import out.json").err,
        "winners[0].bits_vary: expected true or false");
}

/* The hang makes the run last long enough to be watched. */
static test_output tune_watched(const char *settings)
{
    if (!KT_HAS_NVML)
        skip();
    test_fault_space("right, hangs", "");
    return test_expect(0, "%s " TUNE " --timeout 1s", settings);
}

static void a_busy_or_throttled_gpu_gets_a_warning_and_its_run_a_mark(void **state)
{
    (void)state;
    const test_output run = tune_watched("FAKE_NVML_PROCESSES=2 FAKE_NVML_REASONS=0x20");
    assert_contains(run.err, "warning: another process is using the GPU");
    assert_contains(run.err, "warning: power or heat");
    assert_json(run, "run_marks", "[\"busy\",\"throttled\"]");
    assert_string_equal(test_sql("SELECT marks FROM runs"), "busy throttled");
    assert_contains(test_expect(0, "tune list").out, "busy GPU, throttled GPU\n");

    /* A time-out on a busy GPU may not be the config's fault, but one on a quiet GPU is. */
    assert_json(tune_watched(""), "winners.0.trials", "1");
    assert_json(tune_watched(""), "winners.0.trials", "0");
    assert_json(test_expect(0, TUNE " --timeout 1.1s"), "winners.0.trials", "1");
}

static void what_does_not_slow_the_gpu_marks_nothing(void **state)
{
    static const char *const settings[] = {
        "FAKE_NVML_REASONS=0x113 FAKE_NVML_MIG=1 FAKE_NVML_PROCESSES=7",
        "FAKE_NVML_REASONS=0x4 FAKE_NVML_EVERY=2",
        "FAKE_NVML_REASONS=0x4 FAKE_NVML_INIT=9",
        "FAKE_NVML_REASONS=0x4 FAKE_CUDA_COUNT=2 sh -c '\"$@\" --device 1' sh",
    };
    for (size_t i = 0; i < KT_COUNT(settings); i++) {
        test_fresh_database(state);
        assert_json(tune_watched(settings[i]), "run_marks", "[]");
    }
}

static void the_list_notes_another_driver_or_nvrtc(void **state)
{
    (void)state;
    test_fault_space("right", "");
    test_expect(0, TUNE);
    assert_null(strstr(test_expect(0, "tune list").out, "tuned with"));
    test_sql("UPDATE runs SET driver_version = 11080, nvrtc_version = 11070");
    assert_contains(test_expect(0, "tune list").out,
                    "tuned with driver 11.8, tuned with NVRTC 11.7\n");
    const test_output list = test_expect(0, "FAKE_CUDA_COUNT=0 tune list --json");
    assert_json(list, "winners.0.other_driver", "null");
    assert_json(list, "winners.0.other_nvrtc", "11.7");
    assert_json(list, "winners.0.stale", "false");
}

static void a_failure_is_tried_again_under_another_driver_or_nvrtc(void **state)
{
    static const char *const changes[] = {"driver_version = 11080", "nvrtc_version = 11070"};
    (void)state;
    test_fault_space("right, does_not_compile, writes_half", "");
    assert_json(test_expect(0, TUNE), "winners.0.trials", "3");
    for (size_t i = 0; i < KT_COUNT(changes); i++) {
        test_sql("UPDATE runs SET %s", changes[i]);
        assert_json(test_expect(0, TUNE), "winners.0.trials", "2");
        assert_json(test_expect(0, TUNE), "winners.0.trials", "0");
    }
}

static void an_edit_to_a_header_of_a_header_makes_the_winners_stale(void **state)
{
    (void)state;
    test_fault_space("right", "options: [-Ifar]\n");
    test_write("near.h", "#include <far.h>\n");
    test_write("far/far.h", "#define UNUSED 1\n");
    test_expect(0, "echo '#include \"near.h\"' >>scripted.cu && " TUNE);
    assert_json(test_expect(0, "touch far/far.h; tune list --json"), "winners.0.stale", "false");
    test_write("far/far.h", "#define UNUSED 2\n");
    assert_json(test_expect(0, "tune list --json"), "winners.0.stale", "true");
    assert_json(test_expect(0, "tune best scripted n=1024 --json"), "stale", "true");
    const test_output run = test_expect(0, TUNE);
    assert_json(run, "winners.0.reused", "0");
    assert_json(run, "compiled", "1");
    assert_json(test_expect(0, "tune best scripted n=1024 --json"), "stale", "false");
}

static void a_problem_that_is_too_large_is_skipped_with_the_bytes_it_needs(void **state)
{
    (void)state;
    test_scripted_space("");
    const test_output run = test_expect(1, TUNE " --problem n=2^30,1024");
    assert_contains(run.err,
                    "n=2^30: skipped, as it needs 17179869188 bytes and the GPU has 268435456");
    assert_json(run, "unfinished.0.problem.n", "1073741824");
    assert_json(run, "winners.0.problem.n", "1024");
    assert_string_equal(test_sql("SELECT count(*) FROM trials"), "3");
}

static void a_shortage_of_memory_is_tried_again_by_the_next_run(void **state)
{
    (void)state;
    test_scripted_space("problem: {n: [2^16]}\n");
    assert_contains(test_expect(1, "FAKE_CUDA_MEMORY=3000000 " TUNE).err, "it needs 1048580 bytes");
    assert_json(test_expect(0, TUNE), "winners.0.trials", "3");

    test_fault_space("kills_host, right", "");
    test_expect(0, TUNE);
    assert_contains(test_verdict("fault=kills_host"), "no-memory|the worker process ended: Killed");
    assert_json(test_expect(0, TUNE), "winners.0.trials", "1");
}

static void a_config_that_crashes_or_stalls_the_compiler_takes_no_other_with_it(void **state)
{
    const char *tune = "KTUNE_NVRTC=" BUILD_DIR "/fake/libktune_fake_nvrtc.so " TUNE " --jobs 1";
    (void)state;
    test_fault_space("right, varies, crashes_compiler", "");
    assert_json(test_expect(0, "%s", tune), "winners.0.config.fault", "varies");
    assert_contains(test_verdict("fault=crashes_compiler"), "compile-failed|the compiler crashed");

    test_fault_space("right, varies, stalls_compiler", "");
    test_expect(0, "KTUNE_COMPILE_TIMEOUT=2 %s", tune);
    assert_contains(test_verdict("fault=stalls_compiler"), "the compiler stalled for over 2 s");
    assert_json(test_expect(0, "KTUNE_COMPILE_TIMEOUT=2 %s", tune), "winners.0.trials", "0");
    assert_json(test_expect(0, TUNE), "failures", "{}");
}

static void the_summary_gives_a_command_that_shows_the_whole_log(void **state)
{
    (void)state;
    test_fault_space("right, does_not_compile", "problem: {n: [1024], unused: [a]}\n");
    const test_output run = test_expect(0, TUNE);
    assert_contains(test_json(run, "failures.compile-failed.detail"), "during instantiation");
    const char *command = strstr(run.err, "    tune run --space ");
    assert_non_null(command);
    assert_contains(test_expect(1, "%.*s", (int)strcspn(command, "\n"), command).err,
                    "during instantiation");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TUNING_TEST(a_winner_whose_bits_vary_is_marked_wherever_it_shows),
        TUNING_TEST(a_busy_or_throttled_gpu_gets_a_warning_and_its_run_a_mark),
        TUNING_TEST(what_does_not_slow_the_gpu_marks_nothing),
        TUNING_TEST(the_list_notes_another_driver_or_nvrtc),
        TUNING_TEST(a_failure_is_tried_again_under_another_driver_or_nvrtc),
        TUNING_TEST(an_edit_to_a_header_of_a_header_makes_the_winners_stale),
        TUNING_TEST(a_problem_that_is_too_large_is_skipped_with_the_bytes_it_needs),
        TUNING_TEST(a_shortage_of_memory_is_tried_again_by_the_next_run),
        TUNING_TEST(a_config_that_crashes_or_stalls_the_compiler_takes_no_other_with_it),
        TUNING_TEST(the_summary_gives_a_command_that_shows_the_whole_log),
    };
    test_use_fake_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
