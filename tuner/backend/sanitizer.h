/* Running jobs in a worker that compute-sanitizer watches, and reading its log. */
#ifndef KT_TUNER_BACKEND_SANITIZER_H
#define KT_TUNER_BACKEND_SANITIZER_H

#include "tuner/backend/worker_client.h"

typedef enum kt_sanitizer_tool { KT_MEMCHECK, KT_RACECHECK, KT_TOOL_COUNT } kt_sanitizer_tool;

/* The program: $KTUNE_SANITIZER, else the one on the PATH, else the toolkit's. */
ktune_status kt_sanitizer_find(const char **out, kt_arena *arena, ktune_error *err);

typedef struct kt_sanitizer_run {
    const char *program;
    kt_sanitizer_tool tool;
    const kt_job *jobs;
    size_t count;
} kt_sanitizer_run;

/*
 * Do the jobs in one new worker, which is otherwise like `model`. The result fails, with the tool's
 * report as its detail, if any of them does. A tool that could not do its work fails the call.
 */
ktune_status kt_sanitizer_check(kt_result *out, const kt_sanitizer_run *run,
                                const kt_worker_client *model, kt_arena *arena, ktune_error *err);

#endif
