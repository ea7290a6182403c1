/* Child processes: this same program, started afresh in a role, with a socket to its parent. */
#ifndef KT_TUNER_PROCESS_CHILD_H
#define KT_TUNER_PROCESS_CHILD_H

#include <sys/types.h>

#include "base/error.h"

/* A zeroed one is not running. */
typedef struct kt_child {
    pid_t pid;
    int socket;
} kt_child;

/* A child finds its role in argv[0], which is also what `ps` shows. */
ktune_status kt_child_start(kt_child *out, const char *role, ktune_error *err);

/* Kill the child, if it is running, and wait for it. Gives its status as waitpid() does. */
int kt_child_stop(kt_child *child);

/* For the child: make it end with its parent, and give its socket. */
int kt_child_settle_in(const char *role);

/* The cores that this process may use, by its affinity and its control group's quota. */
size_t kt_usable_cores(void);

/* From now on, note the first SIGINT or SIGTERM instead of ending. A second one ends the process.
 */
void kt_catch_interrupts(void);
bool kt_is_interrupted(void);

#endif
