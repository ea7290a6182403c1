#include "tuner/search/search.h"

#include <stdlib.h>

#include "tuner/search/model.h"

/* After so many draws that were all taken, few configs are left, and a scan finds one sooner. */
enum { MOST_DRAWS = 64 };

struct kt_search {
    kt_search_setup setup;
    kt_random random;
    kt_history history;
    kt_model *model;                 /* NULL for the other strategies */
    kt_choice cursor[KT_MAX_PARAMS]; /* all configs before this one are taken */
    bool is_exhausted;
};

ktune_status kt_search_open(kt_search **out, const kt_search_setup *setup, ktune_error *err)
{
    kt_search *search = calloc(1, sizeof *search);
    ktune_status status = KTUNE_OK;
    *out = NULL;
    KT_TRY(KT_GOT(search, err));
    search->setup = *setup;
    search->random.state = kt_hash_number(0, setup->seed);
    search->history.width = setup->space->param_count;
    search->is_exhausted = !kt_domain_first(setup->domain, search->cursor);
    if (setup->strategy == KT_STRATEGY_MODEL && kt_domain_count(setup->domain).configs > 1)
        status =
            kt_model_open(&search->model, &search->setup, &search->history, &search->random, err);
    if (status == KTUNE_OK)
        *out = search;
    else
        kt_search_close(search);
    return status;
}

void kt_search_close(kt_search *search)
{
    if (!search)
        return;
    kt_model_close(search->model);
    kt_history_free(&search->history);
    free(search);
}

static bool pick_in_order(kt_search *search, kt_choice *out)
{
    while (!search->is_exhausted && kt_history_find(&search->history, search->cursor))
        search->is_exhausted = !kt_domain_next(search->setup.domain, search->cursor);
    kt_choices_copy(out, search->cursor, search->history.width);
    return !search->is_exhausted;
}

static bool pick_at_random(kt_search *search, kt_choice *out)
{
    for (int i = 0; i < MOST_DRAWS; i++)
        if (kt_domain_draw(search->setup.domain, out, &search->random) &&
            !kt_history_find(&search->history, out))
            return true;
    return pick_in_order(search, out);
}

ktune_status kt_search_propose(kt_search *search, kt_choice *out, bool *found, ktune_error *err)
{
    *found = false;
    if (search->model && !search->is_exhausted)
        KT_TRY(kt_model_pick(search->model, out, found, err));
    if (!*found)
        *found = search->setup.strategy == KT_STRATEGY_EXHAUSTIVE ? pick_in_order(search, out)
                                                                  : pick_at_random(search, out);
    return *found ? kt_history_propose(&search->history, out, err) : KTUNE_OK;
}

ktune_status kt_search_observe(kt_search *search, const kt_choice *config, double time,
                               ktune_error *err)
{
    return kt_history_hear(&search->history, config, time, err);
}

bool kt_search_is_settled(const kt_search *search)
{
    return search->model && kt_model_is_settled(search->model);
}
