/* Child processes: this same program, started afresh in a role, with a socket to its parent. */
#ifndef KT_TUNER_PROCESS_CHILD_H
#define KT_TUNER_PROCESS_CHILD_H

#include <sys/types.h>

#include "base/util/error.h"

/* A zeroed one is not running. */
typedef struct kt_child {
    pid_t pid;
    int socket;
} kt_child;

/* A child finds its role in argv[0], which is also what `ps` shows. */
ktune_status kt_child_start(kt_child *out, const char *role, ktune_error *err);

enum { KT_MAX_WRAPPER_WORDS = 16 };

/* A tool that starts the child in its turn, as a debugger would. */
typedef struct kt_wrapper {
    const char *command[KT_MAX_WRAPPER_WORDS]; /* its path, and its options */
    int output;                                /* the file that gets all that both print */
} kt_wrapper;

/* `*out` is then the tool's process, and the role is in argv[1]. */
ktune_status kt_child_start_wrapped(kt_child *out, const char *role, const kt_wrapper *wrapper,
                                    ktune_error *err);
bool kt_child_has_role(int argc, char **argv, const char *role);

/* Tell an idle child that no more will come, and give it `seconds` to end by itself. */
void kt_child_await_exit(const kt_child *child, double seconds);

/* Kill the child, if it is running, and wait for it. Gives its status as waitpid() does. */
int kt_child_stop(kt_child *child);

/* For the child: make it end with its parent, and give its socket. */
int kt_child_init(const char *role);

/* The cores that this process may use, by its affinity and its control group's quota. */
size_t kt_usable_cores(void);

/* From now on, note SIGINT and SIGTERM instead of ending. One that comes a second later ends it. */
void kt_catch_interrupts(void);
bool kt_is_interrupted(void);

/* Fails once there was such a signal: for long waits. */
ktune_status kt_check_interrupt(ktune_error *err);

#endif
