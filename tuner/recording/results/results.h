/* Other tuners' results: the T4 format, and Kernel Tuner's cache. docs/other-tuners.md has both. */
#ifndef KT_TUNER_RECORDING_RESULTS_RESULTS_H
#define KT_TUNER_RECORDING_RESULTS_RESULTS_H

#include "tuner/io/output_stream.h"
#include "tuner/stored/trial_set.h"

/* The problem keys that stand for the dimensions of Kernel Tuner's problem size. */
extern const char *const kt_problem_size_keys[3];

/* What each format calls a failure. The first row that fits counts. */
typedef struct kt_failure_names {
    kt_outcome outcome;
    const char *t4;
    const char *kernel_tuner;
} kt_failure_names;

enum { KT_FAILURE_TABLE_SIZE = 6 };
extern const kt_failure_names kt_failure_table[KT_FAILURE_TABLE_SIZE];

/* Each adds to `notes` what the format has no place for. */
ktune_status kt_t4_write(kt_output_stream *stream, kt_strings *notes, const kt_trial_set *set,
                         kt_arena *arena, ktune_error *err);
ktune_status kt_tuner_cache_write(kt_output_stream *stream, kt_strings *notes,
                                  const kt_trial_set *set, kt_arena *arena, ktune_error *err);

#endif
