#include "base/util/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* A message that was cut short may end inside a UTF-8 character, which JSON would refuse. */
static void drop_partial_character(char *text)
{
    size_t end = strlen(text);
    while (end > 0 && ((unsigned char)text[end - 1] & 0xC0) == 0x80)
        end--;
    if (end > 0 && (unsigned char)text[end - 1] >= 0xC0)
        text[end - 1] = '\0';
}

__attribute__((format(printf, 2, 0))) static void append(ktune_error *err, const char *format,
                                                         va_list args)
{
    const size_t used = strlen(err->message);
    const size_t room = sizeof err->message - used;
    if ((size_t)vsnprintf(err->message + used, room, format, args) >= room)
        drop_partial_character(err->message);
}

void kt_error_set(ktune_error *err, ktune_status status, kt_place place, const char *format, ...)
{
    if (!err)
        return;
    ktune_error fresh = {.status = status}; /* an argument may point into `err` */
    if (place.file && place.line > 0)
        kt_error_append(&fresh, "%s:%d:%d: ", place.file, place.line, place.column);
    else if (place.file)
        kt_error_append(&fresh, "%s: ", place.file);
    va_list args;
    va_start(args, format);
    append(&fresh, format, args);
    va_end(args);
    *err = fresh;
}

void kt_error_prefix(ktune_error *err, const char *format, ...)
{
    if (!err)
        return;
    ktune_error longer = {.status = err->status};
    va_list args;
    va_start(args, format);
    append(&longer, format, args);
    va_end(args);
    kt_error_append(&longer, "%s", err->message);
    *err = longer;
}

void kt_error_append(ktune_error *err, const char *format, ...)
{
    if (!err)
        return;
    va_list args;
    va_start(args, format);
    append(err, format, args);
    va_end(args);
}
