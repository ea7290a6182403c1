#include "tuner/process/child.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

static int spawn(pid_t *pid, const char *role, int socket)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    /* A kernel's printf must not end up among the results. */
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);

    /* Ctrl-C goes to the whole process group, but only the parent may act on it. */
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGTERM);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    char *const arguments[] = {(char *)role, NULL};
    const int failure =
        posix_spawn(pid, "/proc/self/exe", &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

ktune_status kt_child_start(kt_child *out, const char *role, ktune_error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return kt_fail(err, KTUNE_ERROR_IO, "cannot start %s: %s", role, strerror(errno));
    const int failure = spawn(&out->pid, role, ends[1]);
    close(ends[1]);
    out->socket = ends[0];
    if (failure == 0)
        return KTUNE_OK;
    close(ends[0]);
    *out = (kt_child){0};
    return kt_fail(err, KTUNE_ERROR_IO, "cannot start %s: %s", role, strerror(failure));
}

int kt_child_stop(kt_child *child)
{
    int status = 0;
    if (child->pid == 0)
        return status;
    kill(child->pid, SIGKILL);
    close(child->socket);
    while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    *child = (kt_child){0};
    return status;
}

int kt_child_settle_in(const char *role)
{
    /* If the parent has died already, the first read from the socket says so. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, role);
    return STDIN_FILENO;
}

/* A container's quota, as cgroup v2 gives it: "max 100000", or "400000 100000" for four cores. */
static size_t core_quota(void)
{
    kt_text text = {0};
    char *rest;
    kt_file_read(&text, "/sys/fs/cgroup/cpu.max", 256, NULL);
    const size_t allowed = strtoul(kt_text_string(&text), &rest, 10);
    const size_t period = strtoul(rest, NULL, 10);
    kt_text_free(&text);
    return allowed > 0 && period > 0 ? (allowed + period - 1) / period : SIZE_MAX;
}

size_t kt_usable_cores(void)
{
    cpu_set_t set;
    const size_t cores = sched_getaffinity(0, sizeof set, &set) == 0
                             ? (size_t)CPU_COUNT(&set)
                             : (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    const size_t quota = core_quota();
    return quota < cores ? quota : cores;
}

static volatile sig_atomic_t is_interrupted;

static void note_interrupt(int signal)
{
    (void)signal;
    is_interrupted = true;
}

void kt_catch_interrupts(void)
{
    const struct sigaction action = {.sa_handler = note_interrupt,
                                     .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool kt_is_interrupted(void)
{
    return is_interrupted;
}
