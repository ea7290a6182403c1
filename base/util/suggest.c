#include "base/util/suggest.h"

#include <stdio.h>
#include <string.h>

enum { MAX_NAME_LENGTH = 48 };

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static bool equal_ignoring_case(char a, char b)
{
    return (a | 0x20) == (b | 0x20);
}

/* Insertions, deletions, replacements and swaps of neighbours, without regard to case. */
static size_t edit_distance(const char *a, const char *b)
{
    const size_t rows = strnlen(a, MAX_NAME_LENGTH);
    const size_t columns = strnlen(b, MAX_NAME_LENGTH);
    size_t cost[MAX_NAME_LENGTH + 1][MAX_NAME_LENGTH + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            size_t best = i + j;
            if (i > 0 && j > 0)
                best = smaller(smaller(cost[i - 1][j], cost[i][j - 1]) + 1,
                               cost[i - 1][j - 1] + !equal_ignoring_case(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && equal_ignoring_case(a[i - 1], b[j - 2]) &&
                equal_ignoring_case(a[i - 2], b[j - 1]))
                best = smaller(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

void kt_suggestion_add(kt_suggestion *suggestion, const char *name)
{
    const size_t distance = edit_distance(suggestion->typed, name);
    if (!suggestion->nearest || distance < suggestion->distance) {
        suggestion->nearest = name;
        suggestion->distance = distance;
    }
    const size_t used = strlen(suggestion->known);
    const size_t room = sizeof suggestion->known - used;
    if (used > 0 && suggestion->known[used - 1] == '.')
        return;
    const bool fits = strlen(name) + sizeof ", , ..." <= room;
    snprintf(suggestion->known + used, room, "%s%s", used > 0 ? ", " : "", fits ? name : "...");
}

bool kt_suggestion_is_close(const kt_suggestion *suggestion)
{
    return suggestion->nearest && suggestion->distance <= (strlen(suggestion->typed) + 2) / 3;
}

void kt_suggestion_append(const kt_suggestion *suggestion, ktune_error *err)
{
    if (!suggestion->nearest)
        return;
    if (kt_suggestion_is_close(suggestion))
        kt_error_append(err, "; did you mean '%s'?", suggestion->nearest);
    else
        kt_error_append(err, "; choose from: %s", suggestion->known);
}

kt_suggestion kt_suggestion_among(const char *typed, const void *items, size_t count, size_t size)
{
    kt_suggestion suggestion = {.typed = typed};
    for (size_t i = 0; i < count; i++)
        kt_suggestion_add(&suggestion, *(const char *const *)((const char *)items + i * size));
    return suggestion;
}

void kt_suggest(ktune_error *err, const char *typed, const char *const *names)
{
    kt_suggestion suggestion = {.typed = typed};
    for (; *names; names++)
        kt_suggestion_add(&suggestion, *names);
    kt_suggestion_append(&suggestion, err);
}
