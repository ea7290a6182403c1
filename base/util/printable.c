#include "base/util/printable.h"

#include <stdio.h>
#include <string.h>

#include "base/util/text.h"

enum { ESCAPE_LENGTH = 4 };

/* Of the UTF-8 character that `text` starts with, or 0 if it starts with none. */
static size_t character_length(const char *text)
{
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0xC0 || bytes[0] >= 0xF8)
        return bytes[0] < 0x80;
    const size_t length = bytes[0] < 0xE0 ? 2 : bytes[0] < 0xF0 ? 3 : 4;
    uint32_t code = bytes[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3FU);
    }
    const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code < least[length] || code > 0x10FFFF || is_surrogate ? 0 : length;
}

/* Terminals also obey the C1 controls, from U+0080 to U+009F. */
static size_t printable_length(const char *text)
{
    const unsigned char *bytes = (const unsigned char *)text;
    const bool is_control = (bytes[0] < ' ' && !kt_is_space(*text)) || bytes[0] == 0x7F ||
                            (bytes[0] == 0xC2 && bytes[1] < 0xA0);
    return is_control ? 0 : character_length(text);
}

static const char *skip_printable(const char *text)
{
    for (size_t length; (length = printable_length(text)) > 0;)
        text += length;
    return text;
}

bool kt_is_printable(const char *text)
{
    return *skip_printable(text) == '\0';
}

void kt_printable_copy(char *out, size_t capacity, const char *text)
{
    size_t used = 0;
    while (*text != '\0') {
        const size_t length = printable_length(text);
        const size_t needed = length > 0 ? length : ESCAPE_LENGTH;
        if (used + needed >= capacity)
            break;
        if (length > 0)
            memcpy(out + used, text, length);
        else
            snprintf(out + used, capacity - used, "\\x%02X", (unsigned char)*text);
        used += needed;
        text += length > 0 ? length : 1;
    }
    out[used] = '\0';
}

const char *kt_printable(const char *text, kt_arena *arena)
{
    if (!text || kt_is_printable(text))
        return text;
    const size_t capacity = ESCAPE_LENGTH * strlen(text) + 1;
    char *copy;
    if (KT_NEW(copy, capacity, arena, NULL) != KTUNE_OK)
        return NULL;
    kt_printable_copy(copy, capacity, text);
    return copy;
}

static ktune_status refuse(const char *what, const char *text, const char *cause, kt_place place,
                           ktune_error *err)
{
    char shown[256];
    kt_printable_copy(shown, sizeof shown, text);
    return kt_fail_at(err, place, "%s '%s' %s", what, shown, cause);
}

ktune_status kt_printable_check(const char *what, const char *text, kt_place place,
                                ktune_error *err)
{
    const char *fault = skip_printable(text);
    if (*fault == '\0')
        return KTUNE_OK;
    return refuse(what, text,
                  character_length(fault) > 0 ? "has a control character" : "is not UTF-8", place,
                  err);
}

ktune_status kt_name_check(const char *what, const char *name, size_t max_bytes, kt_place place,
                           ktune_error *err)
{
    KT_TRY(kt_printable_check(what, name, place, err));
    if (strpbrk(name, "\t\n\v\f\r"))
        return refuse(what, name, "has a tab or a line break", place, err);
    if (name[0] == '\0' || strlen(name) > max_bytes)
        return kt_fail_at(err, place, "%s must have 1 to %zu bytes", what, max_bytes);
    return KTUNE_OK;
}
