#include "tuner/process/child.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util/clock.h"
#include "base/util/file.h"
#include "gpu/toolchain.h"
#include "tuner/process/spawn.h"

/* A child would not find by itself an NVRTC that was chosen because this process had loaded it. */
static ktune_status name_loaded_nvrtc(const char **out, kt_arena *arena, ktune_error *err)
{
    const kt_toolchain *toolchain;
    KT_TRY(kt_toolchain_find(&toolchain, err));
    const kt_installation *chosen = toolchain->chosen[KT_NVRTC];
    if (!chosen || !chosen->is_loaded)
        return KTUNE_OK;
    return KT_GOT(
        *out = kt_arena_printf(arena, "KTUNE_NVRTC=%s", chosen->toolkit.compilers[KT_NVRTC].path),
        err);
}

/* All that it prints goes to `output`: a kernel's printf must not end up among the results. */
static ktune_status start(kt_child *out, const char *program, const char *const *arguments,
                          int output, ktune_error *err)
{
    KT_SCOPED(kt_arena) arena = {0};
    kt_spawn spawn = {program, arguments, .output = output};
    int ends[2];
    KT_TRY(name_loaded_nvrtc(&spawn.variable, &arena, err));
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return kt_fail(err, KTUNE_ERROR_IO, "cannot start %s: %s", program, strerror(errno));
    spawn.input = ends[1];
    out->socket = ends[0];
    const ktune_status status = kt_spawn_start(&out->pid, &spawn, err);
    close(ends[1]);
    if (status != KTUNE_OK) {
        close(ends[0]);
        *out = (kt_child){0};
    }
    return status;
}

ktune_status kt_child_start(kt_child *out, const kt_control *control, const char *role,
                            const kt_wrapper *wrapper, ktune_error *err)
{
    if (!wrapper)
        return start(out, control->helper, (const char *[]){role, NULL}, STDERR_FILENO, err);
    /* Resolved here, since a path below /proc/self would name the wrapper. */
    char helper[PATH_MAX];
    const char *arguments[KT_MAX_WRAPPER_ARGUMENTS + 3] = {wrapper->command[0]};
    size_t count = 1;
    if (!realpath(control->helper, helper))
        return kt_fail(err, KTUNE_ERROR_IO, "cannot find %s: %s", control->helper, strerror(errno));
    for (; count < KT_MAX_WRAPPER_ARGUMENTS && wrapper->command[count]; count++)
        arguments[count] = wrapper->command[count];
    arguments[count] = helper;
    arguments[count + 1] = role;
    return start(out, wrapper->command[0], arguments, wrapper->output, err);
}

void kt_child_await_exit(const kt_child *child, const kt_control *control, double seconds)
{
    shutdown(child->socket, SHUT_WR);
    for (const double end = kt_now() + seconds; kt_now() < end && !control->is_stopped;) {
        siginfo_t ended = {0};
        if (waitid(P_PID, (id_t)child->pid, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 ||
            ended.si_pid != 0)
            return;
        poll(NULL, 0, 5);
    }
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

static void *exit_at_hang_up(void *unused)
{
    (void)unused;
    for (struct pollfd socket = {.fd = STDIN_FILENO}; poll(&socket, 1, -1) <= 0;)
        continue;
    _exit(EXIT_FAILURE);
}

int kt_child_init(const char *role)
{
    /*
     * PR_SET_PDEATHSIG would not do: it follows one thread of the parent, and not past a wrapper.
     */
    pthread_t watcher;
    if (pthread_create(&watcher, NULL, exit_at_hang_up, NULL) == 0)
        pthread_detach(watcher);
    prctl(PR_SET_NAME, role);
    return STDIN_FILENO;
}

/* A container's quota, as cgroup v2 gives it: "max 100000", or "400000 100000" for four cores. */
static size_t core_quota(void)
{
    KT_SCOPED(kt_text) text = {0};
    char *rest;
    kt_file_read(&text, "/sys/fs/cgroup/cpu.max", 256, NULL);
    const size_t allowed = strtoul(kt_text_string(&text), &rest, 10);
    const size_t period = strtoul(rest, NULL, 10);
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
