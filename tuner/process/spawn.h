/* Starting a program from a process that may be a large application with many threads. */
#ifndef KT_TUNER_PROCESS_SPAWN_H
#define KT_TUNER_PROCESS_SPAWN_H

#include <sys/types.h>

#include "base/util/error.h"

typedef struct kt_spawn {
    const char *program;
    const char *const *arguments; /* from its name on, then NULL */
    const char *variable;         /* NAME=VALUE, to add to its environment; or NULL */
    int input;                    /* or -1 for none */
    int output;                   /* gets all that it prints */
    bool leads_group;             /* so that it can be killed with all that it starts */
} kt_spawn;

/* The program inherits no other descriptor, and Ctrl-C does not end it. */
ktune_status kt_spawn_start(pid_t *out, const kt_spawn *spawn, ktune_error *err);

#endif
