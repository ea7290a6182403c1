/* Child processes: the helper program, started in a role, with a socket to its parent. */
#ifndef KT_TUNER_PROCESS_CHILD_H
#define KT_TUNER_PROCESS_CHILD_H

#include <sys/types.h>

#include "tuner/process/control.h"

/* A zeroed one is not running. */
typedef struct kt_child {
    pid_t pid;
    int socket;
} kt_child;

enum { KT_MAX_WRAPPER_ARGUMENTS = 16 };

/* A tool that starts the child itself, as a debugger does. */
typedef struct kt_wrapper {
    const char *command[KT_MAX_WRAPPER_ARGUMENTS]; /* its path, and its options */
    int output;                                    /* the file that gets all that both print */
} kt_wrapper;

/*
 * The role is the child's last argument, and its name in `ps`. `wrapper` may be NULL; otherwise
 * `*out` is the tool's process.
 */
ktune_status kt_child_start(kt_child *out, const kt_control *control, const char *role,
                            const kt_wrapper *wrapper, ktune_error *err);

/* Close an idle child's input, and give it `seconds` to exit by itself. */
void kt_child_await_exit(const kt_child *child, const kt_control *control, double seconds);

/* Kill the child, if it is running, and wait for it. Gives its status as waitpid() does. */
int kt_child_stop(kt_child *child);

/* For the child: make it end with its parent, and give its socket. */
int kt_child_init(const char *role);

/* The cores that this process may use, by its affinity and its control group's quota. */
size_t kt_usable_cores(void);

#endif
