#include "tuner/search/history.h"

#include <math.h>
#include <stdlib.h>

void kt_history_free(kt_history *history)
{
    kt_map_free(&history->by_config);
    kt_arena_free(&history->arena);
}

const kt_attempt *kt_history_find(const kt_history *history, const kt_choice *config)
{
    return kt_map_get(&history->by_config, kt_choices_hash(config, history->width));
}

static ktune_status append(kt_attempts *list, const kt_attempt *attempt, kt_arena *arena,
                           ktune_error *err)
{
    const kt_attempt **items = list->items;
    KT_TRY(KT_GROW(items, list->count, arena, err));
    items[list->count++] = attempt;
    list->items = items;
    return KTUNE_OK;
}

static ktune_status take(kt_attempt **out, kt_history *history, const kt_choice *config,
                         ktune_error *err)
{
    const uint64_t key = kt_choices_hash(config, history->width);
    *out = kt_map_get(&history->by_config, key);
    if (*out)
        return KTUNE_OK;
    *out = kt_arena_alloc(&history->arena, 1, sizeof **out + history->width * sizeof *config);
    KT_TRY(KT_GOT(*out, err));
    (*out)->index = history->taken.count;
    kt_choices_copy((*out)->config, config, history->width);
    KT_TRY(append(&history->taken, *out, &history->arena, err));
    return kt_map_put(&history->by_config, key, *out, err);
}

ktune_status kt_history_propose(kt_history *history, const kt_choice *config, ktune_error *err)
{
    kt_attempt *attempt;
    KT_TRY(take(&attempt, history, config, err));
    attempt->known = history->heard.count;
    return KTUNE_OK;
}

ktune_status kt_history_hear(kt_history *history, const kt_choice *config, double time,
                             ktune_error *err)
{
    kt_attempt *attempt;
    KT_TRY(take(&attempt, history, config, err));
    if (attempt->is_heard)
        return KTUNE_OK;
    attempt->is_heard = true;
    attempt->time = time > 0 ? time : (double)INFINITY;
    return append(&history->heard, attempt, &history->arena, err);
}

static int compare_attempts(const void *left, const void *right)
{
    const kt_attempt *a = *(const kt_attempt *const *)left;
    const kt_attempt *b = *(const kt_attempt *const *)right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

void kt_attempts_sort(const kt_attempt **items, size_t count)
{
    if (count > 1)
        qsort((void *)items, count, sizeof(const kt_attempt *), compare_attempts);
}
