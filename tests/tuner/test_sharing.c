/* A GPU that the tuner shares: with a display, with MPS clients, or with other processes. */
#include <string.h>

#include "tests/support/tuning.h"

#define TUNE "tune --space scripted.yaml --json"

static void a_watchdog_times_a_config_out_and_the_next_run_tries_it_again(void **state)
{
    (void)state;
    test_scripted_space(
        "let: {fault: '\"right\"', micros: 5000 if block == 128 else 10, shared: 0}\n");
    const test_output run = test_expect(0, "FAKE_CUDA_WATCHDOG_US=4000 " TUNE " --jobs 1");
    assert_contains(test_verdict("block=128"), "timed-out|the display's watchdog ended it");
    assert_json(run, "failures.timed-out.count", "1"); /* the others got a new worker */
    assert_json(run, "failures.crashed", "(none)");

    assert_json(test_expect(0, TUNE), "winners.0.trials", "1");
    assert_string_equal(test_verdict("block=128"), "ok|");
}

static void a_watchdog_in_the_audit_is_not_final_either(void **state)
{
    (void)state;
    test_scripted_space("let: {fault: '\"right\"', shared: 0,\n"
                        "      micros: 10 if block != 128 else 5000 if n == 1009 else 1}\n");
    test_expect(0, "FAKE_CUDA_WATCHDOG_US=4000 " TUNE);
    assert_contains(test_verdict("block=128"), "timed-out|in the audit at n=1009");
    assert_json(test_expect(0, TUNE), "winners.0.config.block", "128");
    assert_json(test_expect(0, TUNE), "winners.0.trials", "0");
}

static size_t count_mps_warnings(const char *settings)
{
    const char *err =
        test_expect(0, "CUDA_MPS_PIPE_DIRECTORY=mps %s " TUNE " --device all", settings).err;
    size_t count = 0;
    for (const char *at = err; (at = strstr(at, "warning: the GPU is shared through MPS")); at++)
        count++;
    return count;
}

static void mps_gets_one_warning(void **state)
{
    (void)state;
    test_scripted_space("problem: {n: [1024, 2048]}\n");
    assert_int_equal(count_mps_warnings("FAKE_CUDA_MPS=1 FAKE_CUDA_COUNT=2"), 1);
    assert_int_equal(count_mps_warnings("FAKE_CUDA_MPS=-1"), 0);
    test_write("mps/control", "");
    assert_int_equal(count_mps_warnings("FAKE_CUDA_MPS=-1"), 1);
    assert_int_equal(count_mps_warnings("FAKE_CUDA_MPS=0"), 0); /* the daemon has other GPUs */
}

static void other_mps_clients_and_active_graphics_make_the_gpu_busy(void **state)
{
    static const struct {
        const char *name, *settings;
        bool is_busy;
    } cases[] = {
        {"the only MPS client", "FAKE_NVML_MPS_CLIENTS=1", false},
        {"the only MPS client, listed twice",
         "FAKE_NVML_MPS_CLIENTS=1 FAKE_NVML_MPS_IN_BOTH=1 FAKE_NVML_PROCESSES=2", false},
        {"a second MPS client", "FAKE_NVML_MPS_CLIENTS=2", true},
        {"another user's MPS", "FAKE_NVML_MPS_CLIENTS=1 FAKE_NVML_PROCESSES=2", true},
        {"too many to list", "FAKE_NVML_PROCESSES=500", true},
        {"an idle desktop", "FAKE_NVML_GRAPHICS=3 FAKE_NVML_GRAPHICS_LOAD=0", false},
        {"a quiet desktop", "FAKE_NVML_GRAPHICS=3 FAKE_NVML_GRAPHICS_LOAD=9", false},
        {"a game", "FAKE_NVML_GRAPHICS=3 FAKE_NVML_GRAPHICS_LOAD=10", true},
        {"graphics of an unknown load", "FAKE_NVML_GRAPHICS=1", true},
    };
    if (!KT_HAS_NVML)
        skip();
    test_fault_space("right, hangs", ""); /* the hang makes a run last long enough to be watched */
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        test_fresh_database(state);
        const test_output run = test_expect(0, "%s " TUNE " --timeout 1s", cases[i].settings);
        if (!kt_streq(test_json(run, "run_marks"), cases[i].is_busy ? "[\"busy\"]" : "[]"))
            fail_msg("%s: the marks are %s", cases[i].name, test_json(run, "run_marks"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TUNING_TEST(a_watchdog_times_a_config_out_and_the_next_run_tries_it_again),
        TUNING_TEST(a_watchdog_in_the_audit_is_not_final_either),
        TUNING_TEST(mps_gets_one_warning),
        TUNING_TEST(other_mps_clients_and_active_graphics_make_the_gpu_busy),
    };
    test_use_fake_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
