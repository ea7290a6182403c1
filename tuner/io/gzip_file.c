#include "tuner/io/gzip_file.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "tuner/export/export_json.h"
#include "tuner/io/text_file.h"

enum {
    MAX_JSON_BYTES = 512 << 20, /* T4 spends some 2 KB on a result, where CSV spends 30 bytes */
    OPENING_BYTES = 16,         /* room for a byte-order mark and some blank lines */
};

static ktune_status fail_to_read(const char *path, ktune_error *err)
{
    return kt_fail_at(err, KT_NOWHERE, "cannot read %s: %s", path, strerror(errno));
}

static bool opens_results(const char *block, size_t size)
{
    static const char own[] = "\"" KT_EXPORT_FORMAT "\"";
    return memchr(block, '{', size < OPENING_BYTES ? size : OPENING_BYTES) &&
           !memmem(block, size, own, strlen(own));
}

/* This finds out with no memory spent on the contents. A pipe cannot be read twice. */
static bool is_known_to_exceed(const char *path, size_t limit)
{
    struct stat facts;
    gzFile file = stat(path, &facts) == 0 && S_ISREG(facts.st_mode) ? gzopen(path, "rbe") : NULL;
    if (!file)
        return false;
    const bool exceeds = gzdirect(file)
                             ? (size_t)facts.st_size > limit
                             : gzseek(file, (z_off_t)limit, SEEK_SET) >= 0 && gzgetc(file) >= 0;
    gzclose(file);
    return exceeds;
}

/* zlib passes a file that is not gzipped through as it is. */
static ktune_status unpack(kt_text *bytes, bool *is_cut, gzFile file, const char *path,
                           size_t limit, ktune_error *err)
{
    char block[65536];
    int code;
    for (int got; (got = gzread(file, block, sizeof block)) > 0;) {
        const bool is_first = bytes->size == 0;
        if (is_first && opens_results(block, (size_t)got))
            limit = MAX_JSON_BYTES;
        if (bytes->size + (size_t)got > limit || (is_first && is_known_to_exceed(path, limit)))
            return kt_fail_at(err, (kt_place){.file = path},
                              "the file is over the limit of %zu MiB", limit >> 20);
        kt_text_add(bytes, block, (size_t)got);
        if (bytes->failed)
            return kt_no_memory(err);
    }
    gzerror(file, &code);
    *is_cut = code == Z_BUF_ERROR;
    if (code == Z_OK || *is_cut)
        return KTUNE_OK;
    if (code == Z_MEM_ERROR)
        return kt_no_memory(err);
    return code == Z_ERRNO ? fail_to_read(path, err)
                           : kt_fail_at(err, (kt_place){.file = path}, "the gzip data is damaged");
}

/* After a power cut, a file's last blocks may read as zeros. UTF-16 ends in at most one. */
static void drop_unwritten_tail(kt_text *bytes, bool *is_cut)
{
    size_t size = bytes->size;
    while (size > 0 && bytes->data[size - 1] == '\0')
        size--;
    if (size > 0 && bytes->size - size > 1) {
        bytes->size = size;
        *is_cut = true;
    }
}

ktune_status kt_gzip_file_read(const char **out, bool *is_cut, const char *path, size_t limit,
                               kt_arena *arena, ktune_error *err)
{
    kt_text bytes = {0};
    gzFile file = gzopen(path, "rbe");
    if (!file)
        return fail_to_read(path, err);
    ktune_status status = unpack(&bytes, is_cut, file, path, limit, err);
    gzclose(file);
    if (status == KTUNE_OK) {
        drop_unwritten_tail(&bytes, is_cut);
        status = kt_text_file_decode(out, &bytes, path, arena, err);
    }
    kt_text_free(&bytes);
    return status;
}
