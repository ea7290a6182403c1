/* The lab: the backend that measures. A pool compiles ahead, while a worker keeps the GPU busy. */
#ifndef KT_TUNER_BACKEND_GPU_BACKEND_H
#define KT_TUNER_BACKEND_GPU_BACKEND_H

#include "tuner/backend/backend.h"
#include "tuner/backend/sanitizer.h"

typedef struct kt_lab kt_lab;

typedef struct kt_lab_options {
    int device;
    size_t jobs;
    double timeout_s;
    bool sanitizes;
    kt_pool *pool; /* another lab's, whose compilers this one shares; or NULL */
} kt_lab_options;

/* No process starts until there is work for it. On failure `*out` is NULL. */
ktune_status kt_lab_open(kt_backend **out, const kt_space *space, kt_lab_options options,
                         ktune_error *err);

/* Run a config against itself, as a problem's first job. The same holds as for kt_lab_run(). */
ktune_status kt_lab_run_alone(kt_lab *lab, const kt_point *point, kt_measurement *measurement,
                              ktune_error *err);

/* Do one job now, under the lab's own time limit. Nothing may be submitted at the time. */
ktune_status kt_lab_run(kt_lab *lab, const kt_job *job, kt_measurement *measurement,
                        ktune_error *err);

/* The same for several jobs under one of compute-sanitizer's tools, if the options ask for it. */
ktune_status kt_lab_sanitize(kt_lab *lab, kt_result *verdict, kt_sanitizer_tool tool, kt_job *jobs,
                             size_t count, kt_arena *arena, ktune_error *err);

/* What has disturbed the GPU so far, as a set of kt_mark. */
unsigned kt_lab_marks(const kt_lab *lab);

kt_pool *kt_lab_pool(kt_lab *lab);

/* Where the time spent collecting results went. */
typedef struct kt_lab_tally {
    double starting_s;  /* waiting for a worker to open the GPU */
    double compiling_s; /* with the GPU idle for want of code */
    double measuring_s;
    size_t measured;  /* configs that reached the GPU: the rest launch just as one of those does */
    double typical_s; /* what one of the problem at hand has taken */
    double per_program_s; /* what compiling one more program would add, with all processes busy */
} kt_lab_tally;

kt_lab_tally kt_lab_count(const kt_lab *lab);

#endif
