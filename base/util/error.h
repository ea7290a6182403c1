/* Reporting a failure through the caller's ktune_error. */
#ifndef KT_BASE_UTIL_ERROR_H
#define KT_BASE_UTIL_ERROR_H

#include <ktune/ktune.h>

#include "base/util/scope.h"

#define KT_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define KT_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* An array of strings that ends with NULL. */
#define KT_LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Return the status if it is a failure. For functions whose resources are all KT_SCOPED. */
#define KT_TRY(call)                                                                               \
    do {                                                                                           \
        const ktune_status tried_ = (call);                                                        \
        if (tried_ != KTUNE_OK)                                                                    \
            return tried_;                                                                         \
    } while (0)

/* A location in an input file. Lines and columns count from 1; line 0 means the whole file. */
typedef struct kt_place {
    const char *file;
    int line;
    int column;
} kt_place;

#define KT_NOWHERE ((kt_place){0})

/* Write "file:line:column: message" to `err`, which may be NULL. */
void kt_error_set(ktune_error *err, ktune_status status, kt_place place, const char *format, ...)
    KT_PRINTF(4);

/* Add text before, or after, the message that `err` holds. */
void kt_error_prefix(ktune_error *err, const char *format, ...) KT_PRINTF(2);
void kt_error_append(ktune_error *err, const char *format, ...) KT_PRINTF(2);

/* These yield the status, for `return kt_fail(...)`. They are macros so that analysers see it. */
#define kt_fail(err, status, ...)                                                                  \
    (kt_error_set(err, status, KT_NOWHERE, __VA_ARGS__), (ktune_status)(status))
#define kt_fail_at(err, place, ...)                                                                \
    (kt_error_set(err, KTUNE_ERROR_INVALID, place, __VA_ARGS__), (ktune_status)KTUNE_ERROR_INVALID)
#define kt_no_memory(err) kt_fail(err, KTUNE_ERROR_NO_MEMORY, "out of memory")

#endif
