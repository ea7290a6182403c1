#include "tuner/io/text_file.h"

#include <iconv.h>
#include <string.h>

#include "base/code/includes.h"
#include "base/util/file.h"

/* Append `bytes` as UTF-8. False, with nothing added, if they are not text in `encoding`. */
static bool decode(kt_text *out, const kt_text *bytes, const char *encoding)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (converter == (iconv_t)-1) /* NOLINT(performance-no-int-to-ptr): iconv's way to fail */
        return false;
    char *from = bytes->data;
    size_t unread = bytes->size;
    size_t room = 3 * unread; /* the most that any of these encodings grows */
    char *to = kt_text_extend(out, room);
    const bool is_decoded = to && iconv(converter, &from, &unread, &to, &room) != (size_t)-1;
    iconv_close(converter);
    out->size = is_decoded ? out->size - room : 0;
    return is_decoded;
}

/* UTF-16 gives itself away by its mark, or by the zero half of a first character that is ASCII. */
static bool decode_any(kt_text *out, const kt_text *bytes)
{
    const unsigned char *start = (const unsigned char *)bytes->data;
    if (bytes->size >= 2 && ((start[0] == 0xFF && start[1] == 0xFE) || start[1] == 0))
        return decode(out, bytes, "UTF-16LE");
    if (bytes->size >= 2 && ((start[0] == 0xFE && start[1] == 0xFF) || start[0] == 0))
        return decode(out, bytes, "UTF-16BE");
    return decode(out, bytes, "UTF-8") || decode(out, bytes, "WINDOWS-1252");
}

static void normalise(kt_text *text)
{
    const size_t mark = text->size >= 3 && memcmp(text->data, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    size_t kept = 0;
    for (size_t i = mark; i < text->size; i++) {
        const char c = text->data[i];
        if (c != '\r' || i + 1 == text->size || text->data[i + 1] != '\n')
            text->data[kept++] = (char)(c == '\r' ? '\n' : c);
    }
    text->size = kept;
}

static ktune_status convert(kt_text *text, const kt_text *bytes, const char *path, ktune_error *err)
{
    if (bytes->size == 0)
        return KTUNE_OK;
    if (!decode_any(text, bytes) || memchr(text->data, '\0', text->size))
        return text->failed ? kt_no_memory(err)
                            : kt_fail_at(err, (kt_place){.file = path},
                                         "this is not a text file; save it as UTF-8");
    normalise(text);
    return KTUNE_OK;
}

ktune_status kt_text_file_decode(const char **out, kt_text *bytes, const char *path,
                                 kt_arena *arena, ktune_error *err)
{
    kt_text text = {0};
    const ktune_status status = convert(&text, bytes, path, err);
    kt_text_free(bytes);
    *out = kt_text_finish(&text, arena);
    return status != KTUNE_OK ? status : KT_GOT(*out, err);
}

bool kt_is_utf8(const char *bytes, size_t size)
{
    kt_text text = {0};
    const bool is_so =
        size == 0 || decode(&text, &(kt_text){(char *)bytes, size, size, false}, "UTF-8");
    kt_text_free(&text);
    return is_so;
}

static bool is_ascii(const char *text)
{
    while (*text != '\0' && (unsigned char)*text < 0x80)
        text++;
    return *text == '\0';
}

static bool is_ascii_but_for_comments(const char *source)
{
    kt_text code = {0};
    if (!is_ascii(source))
        kt_add_without_comments(&code, source);
    const bool is_so = is_ascii(kt_text_string(&code));
    kt_text_free(&code);
    return is_so;
}

ktune_status kt_source_decode(const char **out, const kt_text *bytes, const char *path,
                              kt_arena *arena, ktune_error *err)
{
    const char *source = kt_text_string(bytes);
    kt_text text = {0};
    ktune_status status = KTUNE_OK;
    if (strlen(source) < bytes->size) { /* UTF-16, or no text at all */
        status = convert(&text, bytes, path, err);
    } else if (!is_ascii_but_for_comments(source) ||
               convert(&text, bytes, path, NULL) != KTUNE_OK) {
        kt_text_add(&text, source, bytes->size);
        normalise(&text);
    }
    *out = kt_text_finish(&text, arena);
    return status != KTUNE_OK ? status : KT_GOT(*out, err);
}

ktune_status kt_text_file_read(const char **out, const char *path, size_t limit, kt_arena *arena,
                               ktune_error *err)
{
    kt_text bytes = {0};
    ktune_status status = kt_file_read(&bytes, path, limit, err);
    if (status == KTUNE_ERROR_NOT_FOUND || status == KTUNE_ERROR_IO)
        status = kt_fail_at(err, KT_NOWHERE, "%s", err ? err->message : "");
    if (status == KTUNE_OK)
        status = kt_text_file_decode(out, &bytes, path, arena, err);
    kt_text_free(&bytes);
    return status;
}
