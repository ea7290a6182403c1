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

enum { KT_RECORDING_MAX_ROWS = 1000000 };

typedef struct kt_recording {
    const char *path;
    const char *space_name; /* from a file named NAME.GPU.csv; NAME.csv leaves `gpu_name` NULL */
    const char *gpu_name;
    kt_strings columns; /* without `time_ms` */
    kt_value *cells;    /* row by row */
    double *times_us;   /* INFINITY where the config failed */
    size_t row_count;
    uint64_t hash; /* of the values, however the file spelt them */

    /* Only other tuners' files give these: */
    kt_result *results;  /* one for each row */
    const char *problem; /* a line of settings; may be NULL or empty */
    bool is_replayed;    /* ktune exported it, from times that it had not measured */
    kt_strings notes;
} kt_recording;

ktune_status kt_recording_read(kt_recording *out, const char *path, kt_arena *arena,
                               ktune_error *err);

/* The same, for a file that is open. */
ktune_status kt_recording_parse(kt_recording *out, kt_json_stream *file);

/* Chain a cell's value onto `hash`. Equal values have equal hashes: 1, 1.0 and true do. */
uint64_t kt_recording_hash_value(uint64_t hash, const kt_value *value);

/* The bare space of a recording: its columns are the params, and `problem` is its one problem. */
ktune_status kt_recording_space(kt_space **out, const kt_recording *recording,
                                const kt_settings *problem, kt_arena *arena, ktune_error *err);

/*
 * The rows as configs of `space`, with times in microseconds. A row with a value that the space
 * lacks is left out. Every column must be a param, and every param of several values a column.
 * `rows` may be NULL; it gets the row that each config comes from.
 */
ktune_status kt_recording_configs(kt_prior *out, const size_t **rows, const kt_recording *recording,
                                  const kt_space *space, kt_arena *arena, ktune_error *err);

#endif
