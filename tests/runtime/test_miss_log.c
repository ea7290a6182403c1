/* KTUNE_LOG, from plans on the fake GPU to the tuner's reader. */
#include "tests/support/device.h"
#include "tests/support/fake_gpu.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/plan/miss_log.h"
#include "tuner/io/problem_log.h"

static const test_winner winner = {"Fake GPU", "n=1024", "block=128", KT_MEASURED};

static size_t count_lines(const char *path)
{
    size_t count = 0;
    for (const char *at = test_read(path, NULL); (at = strchr(at, '\n')); at++)
        count++;
    return count;
}

static size_t count_problems(const char *path, const char *space)
{
    kt_settings *problems;
    size_t count;
    assert_ok(kt_problem_log_read(&problems, &count, path, space, &test_arena, &test_err));
    return count;
}

static void launch_with_log(const char *path, const int64_t *sizes, size_t count)
{
    ktune_plan *plan;
    setenv("KTUNE_LOG", path, 1);
    ktune_table *table = test_scripted_table("constraints: [n != 7]", &winner, 1);
    assert_ok(
        ktune_plan_open(&plan, table, TEST_SCRIPTED_SIGNATURE, &(int64_t){2048}, 1, 0, &test_err));
    test_vectors v = test_make_vectors(2048);
    for (size_t i = 0; i < count; i++) {
        v.n = sizes[i];
        assert_int_equal(test_launch_on(plan, &v, NULL, NULL),
                         v.n == 7 ? KTUNE_ERROR_NO_CONFIG : KTUNE_OK);
    }
    ktune_plan_close(plan);
    ktune_table_close(table);
}

static void each_problem_without_an_exact_winner_is_noted_once(void **state)
{
    static const int64_t sizes[] = {1000, 1024, 1000, 1000, 7, 2000, 7};
    (void)state;
    const char *path = test_path("new/folder/misses");
    launch_with_log(path, sizes, KT_COUNT(sizes));
    launch_with_log(path, sizes, KT_COUNT(sizes));
    assert_string_equal(test_read(path, NULL),
                        "scripted: n=1000  # nearest on Fake GPU: block=128\n"
                        "scripted: n=7  # none on Fake GPU: nothing ran\n"
                        "scripted: n=2000  # nearest on Fake GPU: block=128\n");
    assert_int_equal(count_problems(path, "scripted"), 3);
}

static void an_earlier_log_is_kept_and_not_repeated(void **state)
{
    (void)state;
    const char *path = test_write("earlier", "scripted: n=100  # default on another GPU: block=64");
    launch_with_log(path, (int64_t[]){100, 10}, 2);
    assert_string_equal(test_read(path, NULL),
                        "scripted: n=100  # default on another GPU: block=64\n"
                        "scripted: n=10  # nearest on Fake GPU: block=128\n");
}

static void a_log_that_cannot_be_written_stops_no_launch(void **state)
{
    (void)state;
    launch_with_log(test_format("%s/log", test_write("plain", "")), (int64_t[]){1, 2}, 2);
    launch_with_log(test_path("."), (int64_t[]){1, 2}, 2);
}

/* Each of so many new processes notes the sizes from 0 to `count`. */
static void note_in_processes(const char *path, const kt_space *space, int processes, int count)
{
    kt_point point = test_point(space, "n=0", NULL);
    for (int i = 0; i < processes; i++) {
        if (fork() != 0)
            continue;
        for (int n = 0; n < count; n++) {
            point.slots[KT_KEY_SLOTS] = kt_int(n);
            kt_miss_log_note(path, space, &point, "GPU", NULL, KTUNE_MATCH_NONE);
        }
        _exit(0);
    }
    for (int i = 0, status; i < processes; i++)
        assert_true(wait(&status) > 0 && status == 0);
}

static const kt_space *space_named(const char *name)
{
    return test_load_space(test_scripted_space(test_format("name: '%s'", name)));
}

static void processes_share_a_log_without_tearing_a_line(void **state)
{
    (void)state;
    const char *path = test_path("shared");
    note_in_processes(path, space_named("two \"words\" #1"), 8, 100);
    assert_int_equal(count_problems(path, "two \"words\" #1"), 100);
}

static void a_process_notes_only_so_many_problems_and_says_so(void **state)
{
    (void)state;
    const char *path = test_path("many");
    note_in_processes(path, space_named("many"), 1, 3 * KT_LOG_MAX_PROBLEMS);
    assert_int_equal(count_problems(path, "many"), KT_LOG_MAX_PROBLEMS);
    assert_int_equal(count_lines(path), KT_LOG_MAX_PROBLEMS + 1);
    assert_contains(test_read(path, NULL), "\n# A limit was reached");
}

static void a_full_log_grows_only_by_a_notice(void **state)
{
    (void)state;
    const char *path = test_write("full", test_format("#%*s\n", KT_LOG_MAX_BYTES, ""));
    note_in_processes(path, space_named("full"), 1, 5);
    assert_int_equal(count_problems(path, "full"), 0);
    assert_int_equal(count_lines(path), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        /* These fork, so they come before this process has noted anything. */
        cmocka_unit_test(processes_share_a_log_without_tearing_a_line),
        cmocka_unit_test(a_process_notes_only_so_many_problems_and_says_so),
        cmocka_unit_test(a_full_log_grows_only_by_a_notice),
        cmocka_unit_test(each_problem_without_an_exact_winner_is_noted_once),
        cmocka_unit_test(an_earlier_log_is_kept_and_not_repeated),
        cmocka_unit_test(a_log_that_cannot_be_written_stops_no_launch),
    };
    test_use_fake_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
