#include "tuner/io/input_file.h"

#include <errno.h>
#include <jansson.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

static ktune_status fail_to_read(const char *path, ktune_error *err)
{
    return kt_fail_at(err, KT_NOWHERE, "cannot read %s: %s", path, strerror(errno));
}

/* zlib passes a file that is not gzipped through as it is. */
static ktune_status read_all(kt_text *bytes, gzFile file, const char *path, size_t limit,
                             ktune_error *err)
{
    const kt_place place = {.file = path};
    char block[65536];
    struct stat facts;
    int code;
    bool fits = stat(path, &facts) != 0 || (size_t)facts.st_size <= limit;
    for (int got; fits && !bytes->failed && (got = gzread(file, block, sizeof block)) > 0;) {
        kt_text_add(bytes, block, (size_t)got);
        fits = bytes->size <= limit;
    }
    if (!fits)
        return kt_fail_at(err, place, "the file is over the limit of %zu MiB", limit >> 20);
    gzerror(file, &code);
    if (bytes->failed || code == Z_MEM_ERROR)
        return kt_no_memory(err);
    if (code == Z_ERRNO)
        return fail_to_read(path, err);
    if (code != Z_OK)
        return kt_fail_at(err, place, "the gzip data is damaged");
    return KTUNE_OK;
}

ktune_status kt_input_read(kt_text *bytes, const char *path, size_t limit, ktune_error *err)
{
    gzFile file = gzopen(path, "rbe");
    if (!file)
        return fail_to_read(path, err);
    const ktune_status status = read_all(bytes, file, path, limit, err);
    gzclose(file);
    return status;
}

ktune_status kt_input_normalize(kt_text *text, const char *path, ktune_error *err)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    KT_TRY(KT_GOT(kt_text_extend(text, 0), err)); /* so that even an empty text has `data` */
    if (strlen(text->data) < text->size)
        return kt_fail_at(err, (kt_place){.file = path}, KT_HAS_NUL_BYTES);
    const char *at = text->data;
    at += kt_starts_with(at, byte_order_mark) ? strlen(byte_order_mark) : 0;
    for (text->size = 0; *at != '\0'; at++)
        if (at[0] != '\r' || at[1] != '\n')
            text->data[text->size++] = (char)(*at == '\r' ? '\n' : *at);
    text->data[text->size] = '\0';
    return KTUNE_OK;
}

ktune_status kt_input_read_text(kt_text *text, const char *path, size_t limit, ktune_error *err)
{
    KT_TRY(kt_input_read(text, path, limit, err));
    return kt_input_normalize(text, path, err);
}

kt_place kt_place_after(kt_place place, const char *text, size_t length)
{
    const char *const end = text + length;
    for (const char *next; (next = memchr(text, '\n', (size_t)(end - text))); text = next + 1) {
        place.line += place.line < INT_MAX;
        place.column = 1;
    }
    size_t column = (size_t)place.column;
    for (; text < end; text++)
        column += (*text & 0xC0) != 0x80;
    place.column = column < INT_MAX ? (int)column : INT_MAX;
    return place;
}

bool kt_is_utf8(const char *bytes, size_t size)
{
    size_t ascii = 0;
    while (ascii < size && (bytes[ascii] & 0x80) == 0)
        ascii++;
    if (ascii == size)
        return true;
    json_t *string = json_stringn(bytes, size);
    json_decref(string);
    return string != NULL;
}
