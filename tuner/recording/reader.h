/* Building a recording, which the readers of all formats share. */
#ifndef KT_TUNER_RECORDING_READER_H
#define KT_TUNER_RECORDING_READER_H

#include "tuner/recording/recording.h"

typedef struct kt_recording_reader {
    kt_recording *out;
    kt_json_stream *file;
    bool keeps_results;
    kt_dictionaries dictionaries;
    kt_trials rows; /* in the dictionaries' codes */
    kt_text extras; /* an array, with what the format's reader keeps for each row */
    kt_arena *arena;
    ktune_error *err;
} kt_recording_reader;

/* Add a param. `place` is for errors. */
ktune_status kt_recording_add_column(kt_recording_reader *r, const char *name, kt_place place);

/* The row of the config `cells`. If there is none, one is added, and the caller sets its time. */
ktune_status kt_recording_find_row(kt_recording_reader *r, size_t *row, const kt_value *cells);

ktune_status kt_recording_read_csv(kt_recording_reader *table);
ktune_status kt_recording_read_results(kt_recording_reader *table);

#endif
