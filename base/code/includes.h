/* The preprocessor lines of a source file. NVRTC cannot list the headers that a file needs. */
#ifndef KT_BASE_CODE_INCLUDES_H
#define KT_BASE_CODE_INCLUDES_H

#include "base/util/text.h"

/* Start with `{.end = text}`. */
typedef struct kt_directive {
    const char *start;   /* at its `#` */
    const char *keyword; /* what follows the `#` */
    const char *end;     /* at the line feed, or the NUL, that ends it */
    bool follows_code;   /* something other than comments and directives stands before it */

    const char *header; /* of an #include with a literal name: that name. Else NULL. */
    size_t header_length;
    bool is_quoted;
} kt_directive;

/* Move to the next directive outside comments. False at the end of the text. */
bool kt_directive_next(kt_directive *directive);

/* Move `header` on to the directive's next __has_include. Start with a copy that has none. */
bool kt_directive_next_test(kt_directive *directive);

/* Whether the header's name takes a preprocessor to work out: `#include MACRO`, #include_next. */
bool kt_directive_computes_header(const kt_directive *directive);

/* Whether it is an #if, #ifdef, #elif or the like that mentions `name`. */
bool kt_directive_tests(const kt_directive *directive, const char *name);

/* Whether it is `#keyword`. */
bool kt_directive_is(const kt_directive *directive, const char *keyword);

/* Whether it is a #define of the name that `macro` starts with. */
bool kt_directive_defines(const kt_directive *directive, const char *macro);

/* Past blanks, comments and line continuations, up to a line feed that is in none of them. */
const char *kt_skip_blanks(const char *at);

/* Append `text` without its comments. */
void kt_add_without_comments(kt_text *out, const char *text);

/* The number, from 1, of the line of `text` that `at` points into. */
int kt_line_number(const char *text, const char *at);

#endif
