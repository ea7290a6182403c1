/* What the readers of the two formats share. */
#ifndef KT_TUNER_RECORDING_RESULTS_READER_H
#define KT_TUNER_RECORDING_RESULTS_READER_H

#include "base/util/map.h"
#include "tuner/io/notes.h"
#include "tuner/recording/reader.h"
#include "tuner/recording/results/results.h"

typedef struct kt_results_reader {
    kt_recording *out;
    kt_json_stream *stream;
    kt_strings left_out;
    kt_map rows_by_config;
    size_t repeats;
    const char *other_objective; /* what the file ranks by, if that is not the time */
    double unit_us;              /* of a T4 file's times; 0 if it names none */
    bool has_assumed_unit;
    kt_arena *arena;
    ktune_error *err;
} kt_results_reader;

ktune_status kt_results_read_cache(kt_results_reader *r);
ktune_status kt_results_read_t4(kt_results_reader *r);

/* A string is read as a space would read it: "16" is a number. */
ktune_status kt_results_read_value(kt_value *out, kt_field field);

/* Add the result of the config that `values` has a member for each column of. */
ktune_status kt_results_add_row(kt_results_reader *r, const kt_field *values, kt_result result);

/* Take `device_name`, `kernel_name`, and what ktune's own exports add, where `header` has them. */
ktune_status kt_results_read_metadata(kt_results_reader *r, const kt_field *header);

/* List as left out the members of `object` that are neither `known` nor columns. */
ktune_status kt_results_list_unused(kt_results_reader *r, kt_field object,
                                    const char *const *known);

/* A success, from `time` or else from the mean of `samples`; or a failure, if it is not finite. */
ktune_status kt_results_read_time(kt_result *out, kt_field time, kt_field samples, double unit_us);

/* Whether `text`, which may be NULL, is one of Kernel Tuner's names for a failure. */
bool kt_results_find_failure(kt_result *out, const char *text);

#endif
