/*
 * A recording: a CSV file with a column for each param, then `time_ms`, empty for a failure; or
 * another tuner's results (results/results.h). Either may be gzipped.
 */
#ifndef KT_TUNER_RECORDING_RECORDING_H
#define KT_TUNER_RECORDING_RECORDING_H

#include "base/space/program.h"
#include "base/trial/trial.h"
#include "tuner/io/json_stream.h"
#include "tuner/search/search.h"
#include "tuner/stored/dictionary.h"

/* What another tuner's file says of a config, besides its time. */
typedef struct kt_recorded_result {
    kt_outcome outcome;
    int samples;
    union {
        double spread;      /* if the outcome is OK */
        const char *detail; /* otherwise; may be NULL */
    };
} kt_recorded_result;

typedef struct kt_recording {
    const char *path;
    const char *space_name; /* from a file named NAME.GPU.csv; NAME.csv leaves `gpu_name` NULL */
    const char *gpu_name;
    kt_strings columns; /* without `time_ms` */
    kt_values *values;  /* of each column, distinct and sorted */
    kt_choice *cells;   /* row by row, as indexes of those */
    double *times_us;   /* INFINITY where the config failed */
    size_t row_count;
    uint64_t hash; /* of the values, however the file spelt them */

    /* Only other tuners' files give these: */
    kt_recorded_result *results; /* one for each row; see kt_recording_parse() */
    const char *problem;         /* a line of settings; may be NULL or empty */
    bool is_json;
    bool is_replayed; /* ktune exported it, from times that it had not measured */
    kt_strings notes;
} kt_recording;

ktune_status kt_recording_read(kt_recording *out, const char *path, kt_arena *arena,
                               ktune_error *err);

/* The same, for a file that is open. Only this gives `results`, which a replay has no use for. */
ktune_status kt_recording_parse(kt_recording *out, kt_json_stream *file);

static inline const kt_value *kt_recording_cell(const kt_recording *recording, size_t row,
                                                size_t column)
{
    return &recording->values[column]
                .items[recording->cells[row * recording->columns.count + column]];
}

/* The bare space of a recording: its columns are the params, and `problem` is its one problem. */
ktune_status kt_recording_space(kt_space **out, const kt_recording *recording,
                                const kt_settings *problem, kt_arena *arena, ktune_error *err);

/*
 * The rows as configs of `space`, with times in microseconds. A row with a value that the space
 * lacks is left out. Every column must be a param, and every param of several values a column.
 * `rows` may be NULL; it gets the row that each config comes from. `out` may point into the
 * recording.
 */
ktune_status kt_recording_configs(kt_prior *out, const size_t **rows, const kt_recording *recording,
                                  const kt_space *space, kt_arena *arena, ktune_error *err);

#endif
