/* A growing buffer of text or bytes. A zeroed one is empty. */
#ifndef KT_BASE_UTIL_TEXT_H
#define KT_BASE_UTIL_TEXT_H

#include "base/util/arena.h"

typedef struct kt_text {
    char *data; /* NUL-terminated, or NULL before the first addition */
    size_t size;
    size_t capacity;
    bool failed; /* memory ran out; it stays set, so one check after the last addition will do */
} kt_text;

void kt_text_add(kt_text *text, const void *bytes, size_t size);
void kt_text_puts(kt_text *text, const char *string);
void kt_text_printf(kt_text *text, const char *format, ...) KT_PRINTF(2);

/* Add `size` uninitialised bytes and return them; NULL when memory runs out. */
char *kt_text_extend(kt_text *text, size_t size);

/* The contents, never NULL. */
const char *kt_text_string(const kt_text *text);

/* Move the contents into `arena` and free the buffer. NULL if memory ran out at any point. */
char *kt_text_finish(kt_text *text, kt_arena *arena);

void kt_text_free(kt_text *text);

static inline bool kt_streq(const char *a, const char *b)
{
    return __builtin_strcmp(a, b) == 0;
}

static inline bool kt_starts_with(const char *text, const char *prefix)
{
    return __builtin_strncmp(text, prefix, __builtin_strlen(prefix)) == 0;
}

/* Unlike <ctype.h>, these do not depend on the application's locale. */
static inline bool kt_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool kt_is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline bool kt_is_name_char(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || kt_is_digit(c);
}

/* The length of the C identifier that `text` starts with; 0 if it starts with none. */
size_t kt_name_length(const char *text);

#endif
