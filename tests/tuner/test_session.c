/* The engine as a library: sessions that run in this process, with no `tune`. */
#include "tests/support/tuning.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/util/clock.h"
#include "tuner/backend/gpu_backend.h"
#include "tuner/engine/session.h"
#include "tuner/space/load.h"

typedef struct client {
    kt_session session;
    const char *space_path;
    const char *db_path;
    double timeout_s;
    pthread_barrier_t *barrier; /* met at the first event, which shows that sessions overlap */

    ktune_status status;
    ktune_error error;
    _Atomic size_t progress_events;
    size_t end_events;
    char warning[256];
    kt_arena arena;
} client;

static void on_event(void *context, const kt_event *event)
{
    client *c = context;
    if (event->kind == KT_EVENT_PROGRESS && c->progress_events++ == 0 && c->barrier)
        pthread_barrier_wait(c->barrier);
    c->end_events += event->kind == KT_EVENT_TASK_END;
    if (event->kind == KT_EVENT_WARNING)
        snprintf(c->warning, sizeof c->warning, "%s", event->message);
}

static ktune_status tune(client *c)
{
    const kt_gpu_options gpu = {
        .jobs = 1, .timeout_s = c->timeout_s, .control = &c->session.control};
    kt_space *space;
    kt_problems problems;
    KT_TRY(kt_space_load(&space, c->space_path, &c->arena, &c->error));
    KT_TRY(kt_problems_list(&problems, space, &(kt_strings){0}, &c->arena, &c->error));
    c->session.space = space;
    c->session.options =
        (kt_session_options){.db_path = c->db_path, .on_event = on_event, .event_context = c};
    KT_TRY(kt_gpu_backends_open(&c->session.backends, space, gpu, &(kt_strings){0}, &c->arena,
                                &c->error));
    return kt_session_run(&c->session, &problems, &c->error);
}

static void *thread_main(void *context)
{
    client *c = context;
    c->status = tune(c);
    return NULL;
}

/* Each client's space is a file of its own, beside the one source. */
static void prepare(client *c, const char *name, const char *changes)
{
    const char *yaml =
        test_read(test_scripted_space(test_format("name: %s\n%s", name, changes)), NULL);
    *c = (client){.session.control.helper = BUILD_DIR "/libexec/ktune/ktune-helper",
                  .space_path = test_write(test_format("%s.yaml", name), yaml),
                  .db_path = getenv("KTUNE_DB"),
                  .timeout_s = 60};
}

static void finish(client *c)
{
    kt_session_close(&c->session);
    kt_arena_free(&c->arena);
}

static void assert_winner(const client *c, const char *config)
{
    if (c->status != KTUNE_OK)
        fail_msg("%s", c->error.message);
    const kt_task *task = c->session.tasks;
    assert_int_equal(task->state, KT_TASK_DONE);
    assert_string_equal(kt_config_key(&task->winners[KT_TIME].point, c->session.space, &test_arena),
                        config);
    assert_int_equal(c->end_events, c->session.task_count);
}

static size_t count_open_files(void)
{
    size_t count = 0;
    for (int file = 0; file < 1024; file++)
        count += fcntl(file, F_GETFD) >= 0;
    return count;
}

static void a_second_session_reuses_the_first_ones_trials(void **state)
{
    client c;
    (void)state;
    prepare(&c, "twice", "");
    thread_main(&c);
    assert_winner(&c, "block=128");
    assert_int_equal(c.session.tasks->tried, 3);
    assert_true(c.progress_events >= 3);
    finish(&c);

    const size_t open_files = count_open_files();
    prepare(&c, "twice", "params: {block: [64, 128, 256, 512]}");
    thread_main(&c);
    assert_winner(&c, "block=128");
    assert_int_equal(c.session.tasks->tried, 1);
    assert_int_equal(c.session.tasks->reused, 3);
    finish(&c);
    assert_int_equal(count_open_files(), open_files);
    assert_string_equal(test_sql("SELECT config FROM winners"), "block=128");
}

static void two_threads_tune_at_once_into_one_database(void **state)
{
    client clients[2];
    pthread_t threads[2];
    pthread_barrier_t barrier;
    (void)state;
    prepare(&clients[0], "first", "");
    prepare(&clients[1], "second", "let: {fault: '\"right\"', micros: 10 + block / 16, shared: 0}");
    pthread_barrier_init(&barrier, NULL, 2);
    for (size_t i = 0; i < 2; i++) {
        clients[i].barrier = &barrier;
        assert_int_equal(pthread_create(&threads[i], NULL, thread_main, &clients[i]), 0);
    }
    for (size_t i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    assert_winner(&clients[0], "block=128");
    assert_winner(&clients[1], "block=64");
    finish(&clients[0]);
    finish(&clients[1]);
    pthread_barrier_destroy(&barrier);
    assert_string_equal(
        test_sql("SELECT name, config FROM winners JOIN spaces ON id = space ORDER BY name"),
        "first|block=128 second|block=64");
}

static void stopping_one_session_leaves_the_others_alone(void **state)
{
    client stopped;
    client other;
    pthread_t thread;
    (void)state;
    prepare(&stopped, "stopped",
            "params: {fault: [right, hangs]}\nlet: {micros: 10, block: 64, shared: 0}");
    prepare(&other, "other", "");
    assert_int_equal(pthread_create(&thread, NULL, thread_main, &stopped), 0);
    thread_main(&other);
    assert_winner(&other, "block=128");
    finish(&other);
    while (kt_streq(test_verdict("fault=right"), ""))
        usleep(10000);

    const double asked = kt_now();
    kt_session_stop(&stopped.session);
    pthread_join(thread, NULL);
    assert_true(kt_now() - asked < stopped.timeout_s / 4); /* it did not wait the hang out */
    assert_int_equal(stopped.status, KTUNE_OK);
    assert_int_equal(stopped.session.tasks->state, KT_TASK_STOPPED);
    assert_string_equal(test_verdict("fault=hangs"), "");
    finish(&stopped);

    prepare(&other, "later", "");
    thread_main(&other);
    assert_winner(&other, "block=128");
    finish(&other);
}

static void a_warning_is_an_event_and_nothing_is_printed(void **state)
{
    client c;
    const int saved[] = {dup(STDOUT_FILENO), dup(STDERR_FILENO)};
    const int output = open(test_write("output", ""), O_WRONLY);
    (void)state;
    prepare(
        &c, "silent",
        "params: {fault: [crashes, right]}\nlet: {micros: 10, block: 64, shared: 0}\nverify: {}");
    fflush(NULL);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    thread_main(&c);
    fflush(NULL);
    dup2(saved[0], STDOUT_FILENO);
    dup2(saved[1], STDERR_FILENO);
    assert_winner(&c, "fault=right");
    assert_contains(c.warning, "the default config fails");
    assert_string_equal(test_read(test_path("output"), NULL), "");
    finish(&c);
}

static void a_missing_helper_is_named(void **state)
{
    client c;
    (void)state;
    prepare(&c, "helpless", "");
    c.session.control.helper = test_path("no-such-helper");
    assert_int_equal(tune(&c), KTUNE_ERROR_IO);
    assert_contains(c.error.message, "no-such-helper: No such file");
    finish(&c);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TUNING_TEST(a_second_session_reuses_the_first_ones_trials),
        TUNING_TEST(two_threads_tune_at_once_into_one_database),
        TUNING_TEST(stopping_one_session_leaves_the_others_alone),
        TUNING_TEST(a_warning_is_an_event_and_nothing_is_printed),
        TUNING_TEST(a_missing_helper_is_named),
    };
    test_use_fake_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
