#include "base/util/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *kt_text_extend(kt_text *text, size_t size)
{
    text->failed |= size > SIZE_MAX / 4;
    if (text->failed)
        return NULL;
    if (text->size + size >= text->capacity) {
        const size_t capacity = text->size * 2 + size + 64;
        char *larger = realloc(text->data, capacity);
        text->failed = !larger;
        if (!larger)
            return NULL;
        text->data = larger;
        text->capacity = capacity;
    }
    text->size += size;
    text->data[text->size] = '\0';
    return text->data + text->size - size;
}

void kt_text_add(kt_text *text, const void *bytes, size_t size)
{
    char *room = kt_text_extend(text, size);
    if (room && size > 0)
        memcpy(room, bytes, size);
}

void kt_text_puts(kt_text *text, const char *string)
{
    kt_text_add(text, string, strlen(string));
}

void kt_text_printf(kt_text *text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *string;
    const int length = vasprintf(&string, format, args);
    va_end(args);
    if (length < 0) {
        text->failed = true;
        return;
    }
    kt_text_add(text, string, (size_t)length);
    free(string);
}

const char *kt_text_string(const kt_text *text)
{
    return text->data ? text->data : "";
}

char *kt_text_finish(kt_text *text, kt_arena *arena)
{
    char *copy = text->failed ? NULL : kt_arena_copy(arena, text->data, text->size);
    kt_text_free(text);
    return copy;
}

void kt_text_free(kt_text *text)
{
    free(text->data);
    *text = (kt_text){0};
}

size_t kt_name_length(const char *text)
{
    if (kt_is_digit(text[0]))
        return 0;
    size_t length = 0;
    while (kt_is_name_char(text[length]))
        length++;
    return length;
}
