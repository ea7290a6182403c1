/* A document of any length, written out in pieces. A file is replaced atomically. */
#ifndef KT_TUNER_IO_OUTPUT_STREAM_H
#define KT_TUNER_IO_OUTPUT_STREAM_H

#include <limits.h>
#include <stdio.h>

#include "base/util/text.h"

/* Set `path`, or else `file`, and zero the rest. */
typedef struct kt_output_stream {
    const char *path;
    FILE *file;
    kt_text text; /* what has not been written yet: add to it */
    size_t bytes_written;
    char temporary[PATH_MAX + 32];
} kt_output_stream;

/* Write the text out, if there is enough of it. */
ktune_status kt_output_stream_drain(kt_output_stream *stream, ktune_error *err);

/* Write the rest. Unless this succeeds, a file that was at `path` stays as it was. */
ktune_status kt_output_stream_finish(kt_output_stream *stream, ktune_error *err);

void kt_output_stream_free(kt_output_stream *stream);

#endif
