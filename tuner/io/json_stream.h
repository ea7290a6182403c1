/*
 * A JSON object with one long list of results, which Jansson parses an entry at a time. That takes
 * little memory, and keeps every complete entry of a file that was cut short. The file is read
 * twice, since members that follow the list may say how to read it.
 */
#ifndef KT_TUNER_IO_JSON_STREAM_H
#define KT_TUNER_IO_JSON_STREAM_H

#include "tuner/io/input_stream.h"
#include "tuner/io/json_fields.h"

enum { KT_MAX_RESULTS = 4000000 };

typedef struct kt_json_stream {
    kt_field header;       /* the object, without the list; no `json` if the file is not one */
    const char *list_name; /* "results" as in T4, "cache" as in Kernel Tuner's, or NULL */
    bool is_truncated;
    bool has_partial_entry;

    kt_input_stream input;
} kt_json_stream;

/*
 * Read a file and, if it starts with `{`, parse all but the list. Python's NaN and Infinity become
 * empty strings. Free the stream even after a failure.
 */
ktune_status kt_json_stream_open(kt_json_stream *out, const char *path, kt_arena *arena,
                                 ktune_error *err);
void kt_json_stream_free(kt_json_stream *stream);

/* Visit each item or member of the list. An entry's arena lasts for its visit. */
ktune_status kt_json_stream_each(kt_json_stream *stream,
                                 ktune_status (*visit)(void *context, kt_field entry),
                                 void *context);

#endif
