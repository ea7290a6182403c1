#include "tuner/io/output_stream.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIECE_BYTES = 1 << 20 };

static ktune_status fail_to_write(const kt_output_stream *s, ktune_error *err)
{
    return kt_fail(err, errno == ENOENT ? KTUNE_ERROR_NOT_FOUND : KTUNE_ERROR_IO,
                   "cannot write %s: %s", s->path ? s->path : "the results", strerror(errno));
}

static bool open_file(kt_output_stream *s)
{
    /* A rename would replace a link or /dev/stdout, instead of writing through it. */
    struct stat existing;
    if (lstat(s->path, &existing) != 0 || S_ISREG(existing.st_mode))
        snprintf(s->temporary, sizeof s->temporary, "%s.%d.tmp", s->path, (int)getpid());
    s->file = fopen(s->temporary[0] != '\0' ? s->temporary : s->path, "wbe");
    return s->file != NULL;
}

static ktune_status flush(kt_output_stream *s, ktune_error *err)
{
    if (s->text.failed)
        return kt_no_memory(err);
    if ((!s->file && !open_file(s)) ||
        fwrite(kt_text_string(&s->text), 1, s->text.size, s->file) != s->text.size ||
        fflush(s->file) != 0)
        return fail_to_write(s, err);
    s->bytes_written += s->text.size;
    kt_text_free(&s->text);
    return KTUNE_OK;
}

ktune_status kt_output_stream_drain(kt_output_stream *stream, ktune_error *err)
{
    return stream->text.size >= PIECE_BYTES || stream->text.failed ? flush(stream, err) : KTUNE_OK;
}

ktune_status kt_output_stream_finish(kt_output_stream *stream, ktune_error *err)
{
    KT_TRY(flush(stream, err));
    if (!stream->path)
        return KTUNE_OK;
    const bool is_closed = fclose(stream->file) == 0;
    stream->file = NULL;
    if (!is_closed ||
        (stream->temporary[0] != '\0' && rename(stream->temporary, stream->path) != 0))
        return fail_to_write(stream, err);
    stream->temporary[0] = '\0';
    return KTUNE_OK;
}

void kt_output_stream_free(kt_output_stream *stream)
{
    if (stream->path && stream->file)
        fclose(stream->file);
    if (stream->temporary[0] != '\0')
        unlink(stream->temporary);
    kt_text_free(&stream->text);
}
