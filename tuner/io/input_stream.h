/*
 * A text file of any length, read through a sliding window. It may be gzipped or a pipe, and its
 * text is normalised as by kt_input_normalize().
 */
#ifndef KT_TUNER_IO_INPUT_STREAM_H
#define KT_TUNER_IO_INPUT_STREAM_H

#include <stdio.h>

#include "base/util/text.h"

typedef struct kt_input_stream {
    char *at; /* the reader's position in `window`, which ends with a NUL */
    kt_text window;
    kt_place place;    /* of the window's start */
    bool is_at_end;    /* the window reaches the end of the text */
    bool is_truncated; /* by a crash, which left a broken gzip stream or a tail of zeros */
    ktune_error error; /* the first failure, after which the text seems to end */

    struct gzFile_s *file;
    size_t bytes_read;
    size_t zeros_read;
    bool is_pipe;
    bool has_slid;
    bool follows_return; /* the last byte read was a carriage return */
    FILE *spool;         /* the text that has left a pipe's window */
} kt_input_stream;

/* Any fault of the file is INVALID. Free the stream even after a failure. */
ktune_status kt_input_stream_open(kt_input_stream *out, const char *path, ktune_error *err);
void kt_input_stream_free(kt_input_stream *stream);

static inline size_t kt_input_stream_available(const kt_input_stream *stream)
{
    return stream->window.size - (size_t)(stream->at - stream->window.data);
}

/* Make `size` bytes available, or all that remain. The window may move, and lose what is behind. */
void kt_input_stream_fill(kt_input_stream *stream, size_t size);

/* Go back to the start of a text that has been read to its end. */
void kt_input_stream_rewind(kt_input_stream *stream);

kt_place kt_input_stream_place(const kt_input_stream *stream, const char *at);

/* The stream's failure if it has one, since that is the cause of any other; or else `status`. */
ktune_status kt_input_stream_check(const kt_input_stream *stream, ktune_status status,
                                   ktune_error *err);

#endif
