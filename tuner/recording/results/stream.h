/*
 * A JSON object of which one member is a long list of entries, read an entry at a time. That takes
 * little memory, and keeps every whole entry of a file that was cut short.
 */
#ifndef KT_TUNER_RECORDING_RESULTS_STREAM_H
#define KT_TUNER_RECORDING_RESULTS_STREAM_H

#include "tuner/io/json_fields.h"

typedef struct kt_stream {
    kt_field header; /* the object, without the list */
    const char *list_name;
    bool is_unclosed;
    bool has_half_entry;

    char *text;
    char *end;
    char *at;
    char *list_start;
} kt_stream;

/*
 * Read all but the list, which has one of the `list_names`; `list_name` stays NULL if there is
 * none. Python's NaN and Infinity become empty strings. Close the stream even after a failure.
 */
ktune_status kt_stream_open(kt_stream *out, const char *text, const char *path,
                            const char *const *list_names, kt_arena *arena, ktune_error *err);
void kt_stream_close(kt_stream *stream);

/* Visit each item or member of the list. */
ktune_status kt_stream_each(kt_stream *stream, ktune_status (*visit)(void *context, kt_field entry),
                            void *context);

#endif
