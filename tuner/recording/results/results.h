/* Other tuners' results: the T4 format, and Kernel Tuner's cache. docs/other-tuners.md has both. */
#ifndef KT_TUNER_RECORDING_RESULTS_RESULTS_H
#define KT_TUNER_RECORDING_RESULTS_RESULTS_H

#include "tuner/recording/recording.h"
#include "tuner/stored/trial_set.h"

/* The problem keys that stand for the dimensions of Kernel Tuner's problem size. */
extern const char *const kt_problem_size_keys[3];

/* Whether the text is JSON, and so no CSV recording. */
bool kt_results_recognise(const char *text);

/* Read either format into `out`, which has its path, and the names that the path suggests. */
ktune_status kt_results_parse(kt_recording *out, const char *text, kt_arena *arena,
                              ktune_error *err);

/* Each adds to `notes` what the format has no place for. */
ktune_status kt_t4_write(kt_text *out, kt_strings *notes, const kt_trial_set *set, kt_arena *arena,
                         ktune_error *err);
ktune_status kt_tuner_cache_write(kt_text *out, kt_strings *notes, const kt_trial_set *set,
                                  kt_arena *arena, ktune_error *err);

#endif
