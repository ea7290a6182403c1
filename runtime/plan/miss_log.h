/*
 * KTUNE_LOG: a line for each distinct problem that had no exact winner. It is bounded, and it never
 * makes a launch fail. tuner/io/problem_log.h reads it.
 */
#ifndef KT_RUNTIME_PLAN_MISS_LOG_H
#define KT_RUNTIME_PLAN_MISS_LOG_H

#include "runtime/table.h"

enum {
    KT_LOG_MAX_PROBLEMS = 1000, /* from one process */
    KT_LOG_MAX_BYTES = 1 << 20,
};

/*
 * Add the point's problem to the file at `path`, unless it is there. `ran` is the config that ran
 * instead, or NULL. Threads may call this together.
 */
void kt_miss_log_note(const char *path, const kt_space *space, const kt_point *point,
                      const char *gpu, const ktune_config *ran, ktune_match match);

#endif
