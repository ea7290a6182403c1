/* The preprocessor lines of a source file. NVRTC cannot list the headers that a file needs. */
#ifndef KT_BASE_INCLUDES_H
#define KT_BASE_INCLUDES_H

#include <stdbool.h>
#include <stddef.h>

/* Start with `{.end = text}`. */
typedef struct kt_directive {
    const char *start; /* at its `#` */
    const char *word;  /* what follows the `#` */
    const char *end;   /* at the line feed, or the NUL, that ends it */
    bool follows_code; /* something other than comments and directives stands before it */

    const char *header; /* of an #include with a literal name: that name. Else NULL. */
    size_t header_length;
    bool is_quoted;
} kt_directive;

/* Move to the next directive outside comments. False at the end of the text. */
bool kt_directive_next(kt_directive *directive);

/* Whether it is `#word`. */
bool kt_directive_is(const kt_directive *directive, const char *word);

/* Whether it is a #define of the name that `macro` starts with. */
bool kt_directive_defines(const kt_directive *directive, const char *macro);

/* The number, from 1, of the line of `text` that `at` points into. */
int kt_line_number(const char *text, const char *at);

#endif
