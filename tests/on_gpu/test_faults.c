/* Configs that go wrong, each in its own way. These hold on the fake driver too. */
#include "base/util/clock.h"
#include "tests/support/tuning.h"

#define TUNE "tune --space scripted.yaml --json"

typedef struct verdict {
    const char *fault;
    const char *words; /* of "outcome|detail" */
} verdict;

/* One run over all the faults, in their order, and then `right`, which must win. */
static test_output expect_verdicts(const verdict *verdicts, size_t count)
{
    const char *faults = "";
    for (size_t i = 0; i < count; i++)
        faults = test_format("%s%s, ", faults, verdicts[i].fault);
    test_fault_space(test_format("%sright", faults), "");
    const test_output run = test_expect(0, TUNE);
    for (size_t i = 0; i < count; i++) {
        const char *found = test_verdict(test_format("fault=%s", verdicts[i].fault));
        print_message("%s: %.150s\n", verdicts[i].fault, found);
        assert_contains(found, verdicts[i].words);
    }
    assert_json(run, "winners.0.config.fault", "right");
    return run;
}

static void a_wrong_result_or_a_stray_write_is_stored_with_its_reason(void **state)
{
    static const verdict verdicts[] = {
        {"writes_half", "wrong-result|y[512]: expected"},
        {"writes_nothing", "(it was never written); 1024 of 1024 wrong"},
        {"writes_nan", "wrong-result|y[512]: expected"},
        {"writes_before", "out-of-bounds|it wrote before the start of 'y'"},
        {"writes_after", "out-of-bounds|it wrote past the end of 'y'"},
        {"changes_input", "changed-input|it changed 'x'"},
        {"leaves_state", "dirty-state|ticket[0] was left at 1"},
        {"right_once", "wrong-result|right at first, but when called again"},
        {"needs_zero_scratch", "wrong-result|y[0]"},
    };
    (void)state;
    const test_output run = expect_verdicts(verdicts, KT_COUNT(verdicts));
    assert_json(run, "failures.wrong-result.count", "5");
    assert_json(run, "failures.out-of-bounds.count", "2");
    assert_contains(run.err, "5 wrong-result, such as fault=");
    assert_contains(run.err, "1 changed-input: fault=changes_input at n=");
}

static void a_crash_or_a_trap_costs_one_trial(void **state)
{
    static const verdict verdicts[] = {
        {"crashes", "CUDA_ERROR_ILLEGAL_ADDRESS"},
        {"traps", "crashed|"},
        {"does_not_compile", "scripted not to compile"},
    };
    (void)state;
    const test_output run = expect_verdicts(verdicts, KT_COUNT(verdicts));
    assert_json(run, "failures.crashed.count", "2");
    assert_json(run, "failures.compile-failed.count", "1");
}

static void a_leader_that_fails_at_an_awkward_size_or_address_yields_to_the_next(void **state)
{
    static const verdict verdicts[] = {
        {"needs_whole_tiles", "wrong-result|in the audit at n=1: y[0]"},
        {"needs_alignment", "wrong-result|in the audit at n=1, with offset buffers: y[0]"},
    };
    (void)state;
    expect_verdicts(verdicts, KT_COUNT(verdicts));
}

static void a_kernel_of_20_seconds_is_ended_after_2(void **state)
{
    (void)state;
    test_scripted_space("let: {fault: '\"hangs\" if block == 128 else \"right\"', shared: 0,\n"
                        "      micros: 20000 / block}\n");
    const double began = kt_now();
    const test_output run = test_expect(0, TUNE " --timeout 2s --jobs 1");
    print_message("the whole run took %.1f s\n", kt_now() - began);
    assert_string_equal(test_verdict("block=128"), "timed-out|it ran for over 2 s");
    assert_string_equal(test_verdict("block=64"), "ok|");
    assert_json(run, "winners.0.config.block", "256");
}

static void shared_memory_is_used_up_to_the_limit_and_static_bytes_count(void **state)
{
    (void)state;
    test_scripted_space("params: {bytes: [49152, 65536, 1048576, -16, 0]}\n"
                        "let: {shared: bytes if bytes > 0 else gpu.max_shared + bytes,\n"
                        "      fault: '\"right\"', micros: 10, block: 64}\n");
    const test_output run = test_expect(0, TUNE);
    print_message("%s", run.err);
    assert_string_equal(test_verdict("bytes=49152"), "ok|");
    assert_string_equal(test_verdict("bytes=65536"), "ok|");
    assert_string_equal(test_verdict("bytes=-16"), "ok|");
    assert_contains(test_verdict("bytes=0"), "16 static bytes of shared memory are over the GPU's");
    assert_json(run, "failures.launch-failed.count", "1");
    assert_string_equal(test_verdict("bytes=1048576"), "");
    assert_contains(run.err, "Some configs were skipped");
    assert_contains(run.err, "shared");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TUNING_TEST(a_wrong_result_or_a_stray_write_is_stored_with_its_reason),
        TUNING_TEST(a_crash_or_a_trap_costs_one_trial),
        TUNING_TEST(a_leader_that_fails_at_an_awkward_size_or_address_yields_to_the_next),
        TUNING_TEST(a_kernel_of_20_seconds_is_ended_after_2),
        TUNING_TEST(shared_memory_is_used_up_to_the_limit_and_static_bytes_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
