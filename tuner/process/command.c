#include "tuner/process/command.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util/clock.h"
#include "base/util/file.h"
#include "tuner/process/spawn.h"

#define SCRATCH_PREFIX "ktune-"
#define HELD_MARK ".ktune-held"

enum { CANNOT_START = 127, SIGNALLED = 128, QUOTED_BYTES = 600, POLL_US = 2000 };

static _Noreturn void become_program(const kt_process *process)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
    setpgid(0, 0);
    if (chdir(process->folder) == 0)
        execvp(process->words[0], (char *const *)process->words);
    const char *cause = errno == ENOENT ? "there is no such program" : "it is not executable";
    _exit(write(STDERR_FILENO, cause, strlen(cause)) > 0 ? CANNOT_START : EXIT_FAILURE);
}

/*
 * A worker is ended by SIGKILL, and can clear nothing up. So this stands between it and the
 * program, gets SIGTERM when the worker ends, and then kills the program's process group and
 * removes its files.
 */
static _Noreturn void become_supervisor(const kt_process *process, int log, pid_t parent)
{
    sigset_t awaited;
    int status = 0;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGTERM);
    sigaddset(&awaited, SIGCHLD);
    sigprocmask(SIG_BLOCK, &awaited, NULL);
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    const pid_t pid = getppid() == parent ? fork() : -1;
    if (pid == 0)
        become_program(process);
    if (pid < 0)
        _exit(CANNOT_START);
    setpgid(pid, pid);
    while (sigwaitinfo(&awaited, NULL) != SIGTERM)
        if (waitpid(pid, &status, WNOHANG) == pid)
            _exit(WIFSIGNALED(status) ? SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status));
    kill(-pid, SIGKILL);
    waitpid(pid, &status, 0);
    kt_scratch_folder_remove(process->scratch_folder);
    _exit(EXIT_FAILURE);
}

static ktune_status start_supervised(pid_t *out, const kt_process *process, int log,
                                     ktune_error *err)
{
    const pid_t parent = getpid();
    if ((*out = fork()) == 0)
        become_supervisor(process, log, parent);
    return *out > 0 ? KTUNE_OK
                    : kt_fail(err, KTUNE_ERROR_IO, "cannot start %s: %s", process->words[0],
                              strerror(errno));
}

/* The shell changes the folder, which posix_spawn() can do only from glibc 2.29 on. */
static ktune_status start_directly(pid_t *out, const kt_process *process, int log, ktune_error *err)
{
    KT_SCOPED(kt_arena) arena = {0};
    size_t count = 0;
    while (process->words[count])
        count++;
    const char *const shell[] = {"sh", "-c", "cd \"$0\" && exec \"$@\"", process->folder};
    const char **words;
    KT_TRY(KT_NEW(words, KT_COUNT(shell) + count + 1, &arena, err));
    memcpy(words, shell, sizeof shell);
    memcpy(words + KT_COUNT(shell), process->words, count * sizeof *words);
    return kt_spawn_start(
        out, &(kt_spawn){"/bin/sh", words, .input = -1, .output = log, .leads_group = true}, err);
}

static ktune_status await(int *status, pid_t pid, const kt_process *process, ktune_error *err)
{
    const kt_control *control = process->control;
    for (const double deadline = kt_now() + process->limit_s;
         kt_now() < deadline && !(control && control->is_stopped); usleep(POLL_US))
        if (waitpid(pid, status, WNOHANG) != 0)
            return KTUNE_OK;
    kill(control ? -pid : pid, control ? SIGKILL : SIGTERM);
    TEMP_FAILURE_RETRY(waitpid(pid, status, 0));
    if (control)
        KT_TRY(kt_control_check(control, err));
    return kt_fail(err, KTUNE_ERROR_IO, "%s ran for over its 'timeout' of %g s", process->words[0],
                   process->limit_s);
}

/* The end, since that is where a traceback names its cause. */
static void quote_log(int log, ktune_error *err)
{
    char text[QUOTED_BYTES + 1] = "";
    const off_t size = lseek(log, 0, SEEK_END);
    const off_t start = size > QUOTED_BYTES ? size - QUOTED_BYTES : 0;
    ssize_t length = pread(log, text, QUOTED_BYTES, start);
    while (length > 0 && kt_is_space(text[length - 1]))
        text[--length] = '\0';
    const char *line_feed = start > 0 ? strchr(text, '\n') : NULL;
    if (length > 0)
        kt_error_append(err, ":\n%s%s", start > 0 ? "..." : "", line_feed ? line_feed : text);
}

static ktune_status run_with_log(const kt_process *process, int log, ktune_error *err)
{
    const char *program = process->words[0];
    pid_t pid;
    int status = 0;
    KT_TRY(process->control ? start_directly(&pid, process, log, err)
                            : start_supervised(&pid, process, log, err));
    KT_TRY(await(&status, pid, process, err));
    const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - SIGNALLED;
    if (signal > 0 && signal < NSIG)
        return kt_fail(err, KTUNE_ERROR_IO, "%s was ended (%s)", program, strsignal(signal));
    if (WEXITSTATUS(status) != 0)
        return kt_fail(err, KTUNE_ERROR_IO, "%s exited with status %d", program,
                       WEXITSTATUS(status));
    return KTUNE_OK;
}

ktune_status kt_process_run(const kt_process *process, ktune_error *err)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" KT_PROCESS_LOG, process->scratch_folder);
    const int log = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (log < 0)
        return kt_fail(err, KTUNE_ERROR_IO, "cannot write %s: %s", path, strerror(errno));
    const ktune_status status = run_with_log(process, log, err);
    if (status != KTUNE_OK)
        quote_log(log, err);
    close(log);
    return status;
}

const char *kt_temporary_folder(void)
{
    const char *folder = kt_getenv("TMPDIR");
    return folder ? folder : "/tmp";
}

ktune_status kt_scratch_folder_make(const char **out, kt_arena *arena, ktune_error *err)
{
    char parent[PATH_MAX];
    const bool exists = realpath(kt_temporary_folder(), parent);
    char *path = exists ? kt_arena_printf(arena, "%s/" SCRATCH_PREFIX "XXXXXX", parent) : NULL;
    *out = path ? mkdtemp(path) : NULL;
    if (!*out)
        return kt_fail(err, KTUNE_ERROR_IO, "cannot make a folder in %s: %s", kt_temporary_folder(),
                       strerror(errno));
    return KTUNE_OK;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts, (void)kind, (void)place;
    remove(path);
    return 0;
}

void kt_scratch_folder_remove(const char *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static int open_locked(const char *path)
{
    const int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0 || flock(folder, LOCK_EX | LOCK_NB) == 0)
        return folder;
    close(folder);
    return -1;
}

/* The mark comes after the lock, and a sweep looks at it before the lock, so they never race. */
int kt_scratch_folder_hold(const char *path)
{
    const int folder = open_locked(path);
    if (folder >= 0)
        mkdirat(folder, HELD_MARK, S_IRWXU);
    return folder;
}

static void remove_if_abandoned(const char *name)
{
    char path[PATH_MAX];
    struct stat mark;
    const int length = snprintf(path, sizeof path, "%s/%s/" HELD_MARK, kt_temporary_folder(), name);
    if (length >= PATH_MAX || lstat(path, &mark) != 0 || mark.st_uid != geteuid())
        return;
    path[(size_t)length - strlen("/" HELD_MARK)] = '\0';
    const int folder = open_locked(path);
    if (folder < 0)
        return;
    kt_scratch_folder_remove(path);
    close(folder);
}

void kt_scratch_folders_sweep(void)
{
    DIR *parent = opendir(kt_temporary_folder());
    if (!parent)
        return;
    for (const struct dirent *entry; (entry = readdir(parent));)
        if (kt_starts_with(entry->d_name, SCRATCH_PREFIX))
            remove_if_abandoned(entry->d_name);
    closedir(parent);
}
