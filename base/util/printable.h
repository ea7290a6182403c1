/* Printable text is UTF-8 with no control character but white space: JSON and terminals take it. */
#ifndef KT_BASE_UTIL_PRINTABLE_H
#define KT_BASE_UTIL_PRINTABLE_H

#include "base/util/arena.h"

bool kt_is_printable(const char *text);

/* Copy as many whole characters as fit, with each byte that is not printable written as `\xNN`. */
void kt_printable_copy(char *out, size_t capacity, const char *text);

/* `text` itself if it is printable or NULL, and else such a copy. NULL when memory runs out. */
const char *kt_printable(const char *text, kt_arena *arena);

/* Fail unless `text` is printable. `what` starts the message, as in "the GPU's name". */
ktune_status kt_printable_check(const char *what, const char *text, kt_place place,
                                ktune_error *err);

/* The same for a name, which must also be one line of 1 to `max_bytes` bytes. */
ktune_status kt_name_check(const char *what, const char *name, size_t max_bytes, kt_place place,
                           ktune_error *err);

#endif
