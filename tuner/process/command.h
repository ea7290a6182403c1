/* Running another program, which exchanges files with ktune in a folder of its own. */
#ifndef KT_TUNER_PROCESS_COMMAND_H
#define KT_TUNER_PROCESS_COMMAND_H

#include "base/util/arena.h"
#include "tuner/process/control.h"

/* The file in the scratch folder that gets all that the program prints. */
#define KT_PROCESS_LOG "log"

typedef struct kt_process {
    const char *const *words;   /* the program and its arguments, then NULL */
    const char *folder;         /* where it runs */
    const char *scratch_folder; /* has its files, and gets its log */
    double limit_s;
    const kt_control *control; /* in a session's own process, which must not fork; else NULL */
} kt_process;

/*
 * Run it to its end. If its time is up, it is killed with all that it started. With a `control`, so
 * it is at a stop request. Without one, so it is if this process dies, and the scratch folder is
 * then removed. Unless it exits with 0, the error quotes the end of its log.
 */
ktune_status kt_process_run(const kt_process *process, ktune_error *err);

/* $TMPDIR, or /tmp. */
const char *kt_temporary_folder(void);

/* Make a new folder there, and give its absolute path. */
ktune_status kt_scratch_folder_make(const char **out, kt_arena *arena, ktune_error *err);
void kt_scratch_folder_remove(const char *path);

/* Mark such a folder as in use until the descriptor that this gives is closed; or give -1. */
int kt_scratch_folder_hold(const char *path);

/* Remove the folders that were held by a process that has since been killed. */
void kt_scratch_folders_sweep(void);

#endif
