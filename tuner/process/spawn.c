#include "tuner/process/spawn.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/util/strings.h"

/* posix_spawn_file_actions_addclosefrom_np() needs glibc 2.34. */
static void close_inheritable(posix_spawn_file_actions_t *actions)
{
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const int file = (int)strtol(entry->d_name, NULL, 10);
        if (file > STDERR_FILENO && fcntl(file, F_GETFD) == 0)
            posix_spawn_file_actions_addclose(actions, file);
    }
    closedir(folder);
}

static void set_files(posix_spawn_file_actions_t *actions, const kt_spawn *spawn)
{
    if (spawn->input >= 0)
        posix_spawn_file_actions_adddup2(actions, spawn->input, STDIN_FILENO);
    else
        posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(actions, spawn->output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(actions, spawn->output, STDERR_FILENO);
    close_inheritable(actions);
}

static void set_signals(posix_spawnattr_t *attributes, const kt_spawn *spawn)
{
    /* Ctrl-C or a hang-up goes to the whole process group, but only the parent may act on it. */
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGTERM);
    sigaddset(&blocked, SIGHUP);
    posix_spawnattr_setsigmask(attributes, &blocked);

    /* With this one ignored, as it may be here, the child could not wait for its own. */
    sigset_t restored;
    sigemptyset(&restored);
    sigaddset(&restored, SIGCHLD);
    posix_spawnattr_setsigdefault(attributes, &restored);
    posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                             (spawn->leads_group ? POSIX_SPAWN_SETPGROUP : 0));
}

/* Of two variables with one name, getenv() finds the first. */
static ktune_status list_environment(kt_strings *out, const char *first, kt_arena *arena,
                                     ktune_error *err)
{
    if (first)
        KT_TRY(kt_strings_add(out, first, arena, err));
    for (char **variable = environ; variable && *variable; variable++)
        KT_TRY(kt_strings_add(out, *variable, arena, err));
    KT_TRY(KT_GROW(out->items, out->count, arena, err));
    out->items[out->count] = NULL;
    return KTUNE_OK;
}

/* Unlike fork(), posix_spawn() copies no page tables and runs none of the process's handlers. */
ktune_status kt_spawn_start(pid_t *out, const kt_spawn *spawn, ktune_error *err)
{
    KT_SCOPED(kt_arena) arena = {0};
    kt_strings environment = {0};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    KT_TRY(list_environment(&environment, spawn->variable, &arena, err));
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    set_files(&actions, spawn);
    set_signals(&attributes, spawn);
    const int failure =
        posix_spawn(out, spawn->program, &actions, &attributes, (char *const *)spawn->arguments,
                    (char *const *)environment.items);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure == 0 ? KTUNE_OK
                        : kt_fail(err, KTUNE_ERROR_IO, "cannot start %s: %s", spawn->program,
                                  strerror(failure));
}
