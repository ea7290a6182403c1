/* <ktune/tune.h>: options, events, results, and living within another program. */
#include <dlfcn.h>

#include <fcntl.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util/clock.h"
#include "base/util/file.h"
#include "tests/support/tuner.h"

static ktune_tuner *open_in_memory(const char *changes)
{
    const char *yaml = test_read(test_scripted_space(changes), NULL);
    ktune_tuner *tuner = test_tuner("no/where.yaml", "");
    assert_ok(ktune_tuner_set_file(tuner, "no/where.yaml", yaml, &test_err));
    assert_ok(ktune_tuner_set_file(tuner, "no/scripted.cu",
                                   test_read(test_path("scripted.cu"), NULL), &test_err));
    return tuner;
}

/* This comes first, while the process has loaded no compiler. */
static void a_space_is_described_with_no_compiler_helper_or_database(void **state)
{
    ktune_tuner *tuner = open_in_memory("");
    (void)state;
    assert_ok(ktune_tuner_set(tuner, "helper", "missing", &test_err));
    assert_string_equal(test_tuner_json(tuner, KTUNE_OUTPUT_SPACE, "keys.0.match"), "nearest");
    assert_string_equal(test_tuner_json(tuner, KTUNE_OUTPUT_SPACE, "params.block"), "[64,128,256]");
    assert_string_equal(test_tuner_json(tuner, KTUNE_OUTPUT_SPACE, "args.0.is_passed"), "false");
    assert_string_equal(
        test_tuner_json(tuner, KTUNE_OUTPUT_SPACE, "args.2"),
        "{\"name\":\"x\",\"role\":\"in\",\"type\":\"f32\",\"count\":\"n\",\"value\":null,"
        "\"align\":null,\"when\":null,\"is_passed\":true,\"is_symbol\":false}");
    assert_contains(test_expect(0, "tune check --space scripted.yaml").out,
                    test_tuner_json(tuner, KTUNE_OUTPUT_SPACE, "revision"));
    test_expect(1, "grep nvrtc /proc/%d/maps", getpid());
    assert_false(kt_is_file(getenv("KTUNE_DB")));
    assert_fails(ktune_tuner_run(tuner, &test_err), KTUNE_ERROR_NOT_FOUND, "the option 'helper'");
    ktune_tuner_close(tuner);
}

static void a_table_needs_no_database_and_then_has_the_winner(void **state)
{
    ktune_tuner *tuner = open_in_memory("");
    ktune_table *before, *after;
    ktune_match match;
    (void)state;
    assert_ok(ktune_tuner_open_table(&before, tuner, NULL, "n=?", &test_err));
    assert_false(kt_is_file(getenv("KTUNE_DB")));
    assert_ok(ktune_tuner_run(tuner, &test_err));
    assert_fails(ktune_tuner_open_table(&after, tuner, NULL, "m=?", &test_err), KTUNE_ERROR_INVALID,
                 "'m'");
    assert_ok(ktune_tuner_open_table(&after, tuner, NULL, "n=?", &test_err));
    assert_int_equal(
        ktune_config_int(ktune_lookup(before, &(int64_t){1024}, 1, &match), "block", 0), 64);
    assert_int_equal(match, KTUNE_MATCH_DEFAULT);
    assert_int_equal(ktune_config_int(ktune_lookup(after, &(int64_t){1024}, 1, &match), "block", 0),
                     128);
    assert_int_equal(match, KTUNE_MATCH_EXACT);
    ktune_table_close(before);
    ktune_table_close(after);
    ktune_tuner_close(tuner);
}

static void keep_event(void *context, const ktune_event *event)
{
    kt_text_printf(context, "%d %s %s %.0f/%.0f %s\n", ktune_event_get_kind(event),
                   ktune_event_text(event, KTUNE_FIELD_TASK),
                   ktune_event_text(event, KTUNE_FIELD_STAGE),
                   ktune_event_number(event, KTUNE_FIELD_TRIED),
                   ktune_event_number(event, KTUNE_FIELD_TASK_COUNT),
                   ktune_event_text(event, KTUNE_FIELD_MESSAGE));
}

static void a_space_in_memory_gives_events_and_every_kind_of_result(void **state)
{
    ktune_tuner *tuner = open_in_memory("problem: {n: [1024, 2048]}\n");
    KT_SCOPED(kt_text) events = {0};
    const char *text;
    (void)state;
    ktune_tuner_set_listener(tuner, keep_event, &events);
    assert_fails(ktune_tuner_output(&text, tuner, KTUNE_OUTPUT_TABLE, &test_err),
                 KTUNE_ERROR_NOT_FOUND, "no results");
    assert_ok(ktune_tuner_run(tuner, &test_err));
    assert_true(kt_starts_with(events.data, "2   0/0 \n3 n=2^10 search "));
    assert_contains(events.data, "3 n=2^10 playoff ");
    assert_contains(events.data, "4 n=2^11  3/2 \n");
    assert_int_equal(ktune_config_int(ktune_tuner_winner(tuner, 1), "block", 0), 128);
    assert_null(ktune_tuner_winner(tuner, 2));
    assert_contains(test_tuner_output(tuner, KTUNE_OUTPUT_TABLE), "n=2^11   block=128");
    assert_contains(test_tuner_output(tuner, KTUNE_OUTPUT_DETAILS), "6 configs tried");
    assert_string_equal(test_tuner_json(tuner, KTUNE_OUTPUT_JSON, "winners.1.config.block"), "128");
    assert_string_equal(test_tuner_json(tuner, KTUNE_OUTPUT_TRIALS_JSON, "5.problem.n"), "2048");
    assert_contains(test_tuner_output(tuner, KTUNE_OUTPUT_TRIALS_CSV),
                    "gpu,problem.n,config.block,outcome,time_us,spread,registers,shared_bytes,"
                    "detail\nFake GPU,1024,64,ok,1");
    assert_string_equal(test_tuner_output(tuner, KTUNE_OUTPUT_REPORT),
                        test_expect(0, "tune report scripted -o -").out);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1); /* no child is left */
    assert_fails(ktune_tuner_run(tuner, &test_err), KTUNE_ERROR_INVALID, "has run already");
    ktune_tuner_close(tuner);
    assert_json(test_expect(0, "tune --space scripted.yaml --json"), "winners.0.reused", "3");
}

static void a_header_may_be_in_memory_but_not_for_nvcc(void **state)
{
    (void)state;
    for (int wants_nvcc = 0; wants_nvcc < 2; wants_nvcc++) {
        ktune_tuner *tuner = open_in_memory(wants_nvcc ? "compiler: nvcc\n" : "");
        assert_ok(ktune_tuner_set_file(tuner, "no/scripted.cu", "#include \"a/b.h\"\n", &test_err));
        assert_ok(ktune_tuner_set_file(tuner, "no/a/b.h", test_read(test_path("scripted.cu"), NULL),
                                       &test_err));
        assert_fails(ktune_tuner_run(tuner, &test_err), wants_nvcc ? KTUNE_ERROR_INVALID : KTUNE_OK,
                     wants_nvcc ? "nvcc reads only real files" : "");
        ktune_tuner_close(tuner);
    }
}

static void a_bad_option_is_refused_and_changes_nothing(void **state)
{
    static const char *const cases[][3] = {
        {"budgte", "3", "unknown option 'budgte'; did you mean 'budget'?"},
        {"json", NULL, "unknown option 'json'"},
        {NULL, NULL, "unknown option ''"},
        {"budget", "soon", "--budget needs a number of configs"},
        {"budget", NULL, "budget needs a value"},
        {"retune", "yes", "retune takes no value"},
        {"columns", "0", "columns needs an integer"},
    };
    ktune_tuner *tuner = test_tuner(test_scripted_space(""), "budget=1 budget=2");
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++)
        assert_fails(ktune_tuner_set(tuner, cases[i][0], cases[i][1], &test_err),
                     KTUNE_ERROR_INVALID, cases[i][2]);
    assert_ok(ktune_tuner_run(tuner, NULL));
    assert_string_equal(test_tuner_json(tuner, KTUNE_OUTPUT_JSON, "winners.0.trials"), "2");
    assert_fails(ktune_tuner_set(tuner, "seed", "1", &test_err), KTUNE_ERROR_INVALID,
                 "loaded already");
    ktune_tuner_close(tuner);

    tuner = test_tuner(test_scripted_space(""), "once retune");
    assert_fails(ktune_tuner_load(tuner, &test_err), KTUNE_ERROR_INVALID, "--once goes with none");
    assert_fails(ktune_tuner_run(tuner, &test_err), KTUNE_ERROR_INVALID, "--once goes with none");
    ktune_tuner_close(tuner);
    assert_fails(ktune_tuner_run(NULL, &test_err), KTUNE_ERROR_INVALID, "the tuner is NULL");
}

static void numbers_keep_their_point_in_the_applications_locale(void **state)
{
    (void)state;
    if (test_shell("localedef -i de_DE -f ISO-8859-1 ./de_DE").status != 0)
        skip();
    setenv("LOCPATH", test_path(""), 1);
    assert_non_null(setlocale(LC_NUMERIC, "de_DE"));
    ktune_tuner *tuner = test_tuner(test_scripted_space(""), "timeout=2.5s");
    assert_ok(ktune_tuner_run(tuner, &test_err));
    const char *csv = test_tuner_output(tuner, KTUNE_OUTPUT_TRIALS_CSV);
    setlocale(LC_NUMERIC, "C");
    assert_contains(csv, ",0.0"); /* a spread */
    ktune_tuner_close(tuner);
}

/* A tuner on a thread of its own. */
typedef struct background {
    ktune_tuner *tuner;
    pthread_t thread;
    _Atomic bool has_tried; /* some config */
    ktune_error error;
} background;

static void note_trial(void *context, const ktune_event *event)
{
    background *b = context;
    b->has_tried |= ktune_event_number(event, KTUNE_FIELD_TRIED) > 0;
}

static void *run_tuner(void *context)
{
    background *b = context;
    b->error.status = ktune_tuner_run(b->tuner, &b->error);
    return NULL;
}

static void start(background *b, const char *space, const char *options)
{
    *b = (background){.tuner = test_tuner(space, options)};
    ktune_tuner_set_listener(b->tuner, note_trial, b);
    assert_int_equal(pthread_create(&b->thread, NULL, run_tuner, b), 0);
}

/* The hang lasts 20 s, and only a cancel that does not wait for it is so much quicker. */
static void cancel(background *b)
{
    const double began = kt_now();
    ktune_tuner_cancel(b->tuner);
    pthread_join(b->thread, NULL);
    assert_int_equal(b->error.status, KTUNE_ERROR_CANCELLED);
    assert_true(kt_now() - began < 10);
}

static void cancelling_ends_a_hanging_trial_and_a_wait_for_another_tuner(void **state)
{
    const char *space = test_fault_space("right, hangs", "");
    background first;
    background second;
    (void)state;
    start(&first, space, "timeout=60 once");
    while (!first.has_tried)
        usleep(1000);
    start(&second, space, "timeout=60 once");
    usleep(300000);
    cancel(&second);
    assert_false(second.has_tried);
    cancel(&first);
    assert_string_equal(
        test_tuner_json(first.tuner, KTUNE_OUTPUT_JSON, "unfinished.0.best_so_far.config.fault"),
        "right");
    assert_string_equal(test_sql("SELECT config FROM trials"), "fault=right");
    ktune_tuner_close(first.tuner);
    ktune_tuner_close(second.tuner);
}

static void of_processes_that_tune_once_only_one_tunes(void **state)
{
    (void)state;
    test_fault_space("right, hangs", "");
    test_expect(
        0,
        "for i in 1 2 3; do tune --space scripted.yaml --once --timeout 0.5 >$i.out & done; wait");
    assert_string_equal(test_sql("SELECT count(*) FROM trials"), "2");
    test_expect(0, "grep -q fault=right 1.out && cmp 1.out 2.out && cmp 1.out 3.out");
}

static size_t forks;

static void count_fork(void)
{
    forks++;
}

/* A child that had inherited the pipe would keep it open. */
static void check_pipe(void *context, const ktune_event *event)
{
    const int *ends = context;
    if (ktune_event_get_kind(event) != KTUNE_EVENT_TASK_END)
        return;
    close(ends[1]);
    assert_int_equal(read(ends[0], &(char){0}, 1), 0);
}

static void children_start_without_a_fork_or_the_callers_files_and_leave_its_own_alone(void **state)
{
    ktune_tuner *tuner = test_tuner(test_scripted_space(""), "");
    int ends[2];
    int status;
    (void)state;
    const pid_t own = fork();
    if (own == 0)
        _exit(7);
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    assert_int_equal(pthread_atfork(count_fork, NULL, NULL), 0);
    ktune_tuner_set_listener(tuner, check_pipe, ends);
    assert_ok(ktune_tuner_run(tuner, &test_err));
    assert_int_equal(forks, 0);
    assert_int_equal(waitpid(own, &status, 0), own);
    assert_int_equal(WEXITSTATUS(status), 7);
    close(ends[0]);
    ktune_tuner_close(tuner);
}

static void the_callers_context_does_not_make_the_gpu_busy_but_a_third_does(void **state)
{
    (void)state;
    test_gpu();
    for (int processes = 2; processes <= 3; processes++) {
        setenv("FAKE_NVML_PROCESSES", test_format("%d", processes), 1);
        ktune_tuner *tuner = test_tuner(test_fault_space("right, hangs", ""), "timeout=1.5 retune");
        assert_ok(ktune_tuner_run(tuner, &test_err));
        assert_string_equal(test_tuner_json(tuner, KTUNE_OUTPUT_JSON, "run_marks"),
                            processes == 3 && KT_HAS_NVML ? "[\"busy\"]" : "[]");
        ktune_tuner_close(tuner);
    }
    unsetenv("FAKE_NVML_PROCESSES");
}

int main(void)
{
    test_use_fake_gpu();
    dlopen(BUILD_DIR "/fake/libnvidia-ml.so.1", RTLD_NOW); /* as for the driver: by its SONAME */
    const struct CMUnitTest tests[] = {
        TUNING_TEST(a_space_is_described_with_no_compiler_helper_or_database),
        TUNING_TEST(children_start_without_a_fork_or_the_callers_files_and_leave_its_own_alone),
        TUNING_TEST(a_space_in_memory_gives_events_and_every_kind_of_result),
        TUNING_TEST(a_table_needs_no_database_and_then_has_the_winner),
        TUNING_TEST(a_header_may_be_in_memory_but_not_for_nvcc),
        TUNING_TEST(a_bad_option_is_refused_and_changes_nothing),
        TUNING_TEST(numbers_keep_their_point_in_the_applications_locale),
        TUNING_TEST(cancelling_ends_a_hanging_trial_and_a_wait_for_another_tuner),
        TUNING_TEST(of_processes_that_tune_once_only_one_tunes),
        TUNING_TEST(the_callers_context_does_not_make_the_gpu_busy_but_a_third_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
