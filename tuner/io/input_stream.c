#include "tuner/io/input_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/util/file.h"
#include "tuner/io/input_file.h"

enum { BLOCK_BYTES = 1 << 16, READ_AHEAD_BYTES = 2 << 20, MAX_ZEROS = 512 << 20, MAX_GIB = 8 };

#define MAX_BYTES ((size_t)MAX_GIB << 30) /* T4 takes some 2 KB for each config */

static ktune_status fail_to_read(kt_input_stream *s)
{
    if (errno == ENOMEM)
        return kt_no_memory(&s->error);
    return kt_fail_at(&s->error, KT_NOWHERE, "cannot read %s: %s", s->place.file, strerror(errno));
}

static ktune_status fail_too_large(kt_input_stream *s)
{
    return kt_fail_at(&s->error, (kt_place){.file = s->place.file},
                      "the file is over the limit of %d GiB", MAX_GIB);
}

static const char *temporary_folder(void)
{
    const char *folder = kt_getenv("TMPDIR");
    return folder ? folder : "/tmp";
}

static ktune_status fail_to_spool(kt_input_stream *s)
{
    return kt_fail(&s->error, KTUNE_ERROR_IO,
                   "cannot keep a copy of the pipe %s in %s: %s; give a file, or set TMPDIR",
                   s->place.file, temporary_folder(), strerror(errno));
}

static ktune_status spool(kt_input_stream *s, size_t size)
{
    if (!s->spool) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/ktune-XXXXXX", temporary_folder());
        const int descriptor = mkostemp(path, O_CLOEXEC);
        if (descriptor < 0)
            return fail_to_spool(s);
        unlink(path);
        if (!(s->spool = fdopen(descriptor, "w+"))) {
            close(descriptor);
            return kt_no_memory(&s->error);
        }
    }
    return fwrite(s->window.data, 1, size, s->spool) == size ? KTUNE_OK : fail_to_spool(s);
}

static ktune_status slide(kt_input_stream *s)
{
    const size_t behind = (size_t)(s->at - s->window.data);
    if (behind == 0)
        return KTUNE_OK;
    if (s->is_pipe)
        KT_TRY(spool(s, behind));
    s->place = kt_input_stream_place(s, s->at);
    s->has_slid = true;
    s->window.size -= behind;
    s->at = memmove(s->window.data, s->at, s->window.size + 1);
    return KTUNE_OK;
}

/* Turn CRLF and CR into LF, and give the new size. */
static size_t unify_line_ends(kt_input_stream *s, char *block, size_t size)
{
    size_t kept = 0;
    if (!s->follows_return && !memchr(block, '\r', size))
        return size;
    for (size_t i = 0; i < size; i++) {
        const char c = block[i];
        if (c != '\n' || !s->follows_return)
            block[kept++] = (char)(c == '\r' ? '\n' : c);
        s->follows_return = c == '\r';
    }
    return kept;
}

static ktune_status finish_reading(kt_input_stream *s)
{
    int code;
    gzerror(s->file, &code);
    s->is_at_end = true;
    s->is_truncated |= code == Z_BUF_ERROR;
    if (code == Z_MEM_ERROR)
        return kt_no_memory(&s->error);
    if (code == Z_ERRNO)
        return fail_to_read(s);
    if (code != Z_OK && code != Z_BUF_ERROR)
        return kt_fail_at(&s->error, (kt_place){.file = s->place.file}, "the gzip data is damaged");
    return KTUNE_OK;
}

/* zlib passes a file that is not gzipped through as it is. */
static ktune_status read_block(kt_input_stream *s)
{
    static const char zeros[BLOCK_BYTES];
    char block[BLOCK_BYTES];
    const int got = gzread(s->file, block, sizeof block);
    if (got <= 0)
        return finish_reading(s);
    const size_t size = (size_t)got;
    const size_t mark =
        s->bytes_read == 0 && size >= 3 && memcmp(block, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    const size_t length = s->is_truncated ? 0 : strnlen(block, size);
    s->bytes_read += size;
    s->zeros_read += size - length;
    s->is_truncated |= length < size;
    if (s->bytes_read > MAX_BYTES)
        return fail_too_large(s);
    if (s->zeros_read > MAX_ZEROS || memcmp(block + length, zeros, size - length) != 0)
        return kt_fail_at(&s->error, (kt_place){.file = s->place.file}, KT_HAS_NUL_BYTES);
    if (length > mark)
        kt_text_add(&s->window, block + mark, unify_line_ends(s, block + mark, length - mark));
    s->at = s->window.data;
    return s->window.failed ? kt_no_memory(&s->error) : KTUNE_OK;
}

static void keep_status(kt_input_stream *s, ktune_status status)
{
    s->error.status = status;
    s->is_at_end |= status != KTUNE_OK;
}

void kt_input_stream_fill(kt_input_stream *stream, size_t size)
{
    if (stream->is_at_end || kt_input_stream_available(stream) >= size)
        return;
    keep_status(stream, slide(stream));
    while (!stream->is_at_end && stream->window.size < size + READ_AHEAD_BYTES)
        keep_status(stream, read_block(stream));
}

static ktune_status open_file(kt_input_stream *s)
{
    struct stat facts;
    KT_TRY(KT_GOT(s->at = kt_text_extend(&s->window, 0), &s->error));
    if (stat(s->place.file, &facts) != 0 || !(s->file = gzopen(s->place.file, "rbe")))
        return fail_to_read(s);
    s->is_pipe = !S_ISREG(facts.st_mode);
    return (size_t)facts.st_size > MAX_BYTES ? fail_too_large(s) : KTUNE_OK;
}

ktune_status kt_input_stream_open(kt_input_stream *out, const char *path, ktune_error *err)
{
    *out = (kt_input_stream){.place = {path, 1, 1}};
    keep_status(out, open_file(out));
    kt_input_stream_fill(out, 1);
    return kt_input_stream_check(out, KTUNE_OK, err);
}

/* A pipe cannot be read twice, so its copy takes its place. */
static ktune_status switch_to_spool(kt_input_stream *s)
{
    KT_TRY(spool(s, s->window.size));
    const int descriptor =
        fseek(s->spool, 0, SEEK_SET) == 0 ? fcntl(fileno(s->spool), F_DUPFD_CLOEXEC, 0) : -1;
    if (descriptor < 0)
        return fail_to_spool(s);
    gzclose(s->file);
    s->is_pipe = false;
    if (!(s->file = gzdopen(descriptor, "rb")))
        close(descriptor);
    return KT_GOT(s->file, &s->error);
}

static ktune_status restart(kt_input_stream *s)
{
    if (s->is_pipe)
        KT_TRY(switch_to_spool(s));
    else if (gzrewind(s->file) != 0)
        return fail_to_read(s);
    s->place = (kt_place){s->place.file, 1, 1};
    s->window.size = s->bytes_read = s->zeros_read = 0;
    s->window.data[0] = '\0';
    s->is_at_end = s->is_truncated = s->has_slid = s->follows_return = false;
    return KTUNE_OK;
}

void kt_input_stream_rewind(kt_input_stream *stream)
{
    stream->at = stream->window.data;
    if (stream->has_slid && stream->error.status == KTUNE_OK)
        keep_status(stream, restart(stream));
    kt_input_stream_fill(stream, 1);
}

kt_place kt_input_stream_place(const kt_input_stream *stream, const char *at)
{
    return kt_place_after(stream->place, stream->window.data, (size_t)(at - stream->window.data));
}

ktune_status kt_input_stream_check(const kt_input_stream *stream, ktune_status status,
                                   ktune_error *err)
{
    const ktune_error *own = &stream->error;
    return own->status == KTUNE_OK ? status : kt_fail(err, own->status, "%s", own->message);
}

void kt_input_stream_free(kt_input_stream *stream)
{
    if (stream->file)
        gzclose(stream->file);
    if (stream->spool)
        fclose(stream->spool);
    kt_text_free(&stream->window);
}
