/* What the readers of all formats of recording share. */
#ifndef KT_TUNER_RECORDING_READER_H
#define KT_TUNER_RECORDING_READER_H

#include "tuner/recording/recording.h"

/* Start an empty recording, with the names that its path suggests. */
ktune_status kt_recording_begin(kt_recording *out, const char *path, kt_arena *arena,
                                ktune_error *err);

/* Add a param. `place` is for errors. */
ktune_status kt_recording_add_column(kt_recording *recording, const char *name, kt_place place,
                                     kt_arena *arena, ktune_error *err);

/* The hash of a row's values. The order of the columns does not count. */
uint64_t kt_recording_hash_config(const kt_recording *recording, const kt_value *cells);

/* Set the recording's hash, once it has all its rows. */
void kt_recording_finish(kt_recording *recording);

ktune_status kt_recording_read_csv(kt_recording *out, const char *text, const char *path,
                                   kt_arena *arena, ktune_error *err);

#endif
