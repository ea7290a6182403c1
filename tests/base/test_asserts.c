/* The product's asserts are compiled in whenever the tests are, whatever the build type. */
#include "tests/support/support.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util/map.h"

static void a_broken_invariant_aborts(void **state)
{
    int status;
    (void)state;
    const pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        fclose(stderr);
        kt_map_put(&(kt_map){0}, 1, NULL, NULL);
        _exit(0);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_broken_invariant_aborts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
