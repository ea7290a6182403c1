/* "Did you mean ...?" for a name that is not known. */
#ifndef KT_BASE_UTIL_SUGGEST_H
#define KT_BASE_UTIL_SUGGEST_H

#include "base/util/error.h"

/* Start with `{.typed = name}`, add every known name, then append the suggestion to the error. */
typedef struct kt_suggestion {
    const char *typed;
    const char *nearest;
    size_t distance;
    char known[256]; /* the first names added, shown when none is near */
} kt_suggestion;

void kt_suggestion_add(kt_suggestion *suggestion, const char *name);
bool kt_suggestion_is_close(const kt_suggestion *suggestion); /* enough for a typing mistake */
void kt_suggestion_append(const kt_suggestion *suggestion, ktune_error *err);

/* The first two steps, for an array of strings or of structs that start with their names. */
#define KT_NEAREST(typed, items, count) kt_suggestion_among(typed, items, count, sizeof *(items))
kt_suggestion kt_suggestion_among(const char *typed, const void *items, size_t count, size_t size);

/* kt_fail_at(), with the suggestion after the message. */
#define kt_fail_unknown(err, place, suggestion, ...)                                               \
    (kt_error_set(err, KTUNE_ERROR_INVALID, place, __VA_ARGS__),                                   \
     kt_suggestion_append((const kt_suggestion[]){suggestion}, err),                               \
     (ktune_status)KTUNE_ERROR_INVALID)

/* All three steps, for a list that ends with NULL. */
void kt_suggest(ktune_error *err, const char *typed, const char *const *names);

#endif
