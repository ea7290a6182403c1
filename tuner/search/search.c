#include "tuner/search/search.h"

#include <stdlib.h>

#include "base/map.h"

/* After so many draws that were all taken, few configs are left, and a scan finds one sooner. */
enum { MOST_DRAWS = 64 };

struct kt_search {
    kt_search_setup setup;
    kt_random random;
    kt_map taken;                    /* the configs that were proposed or observed */
    kt_choice cursor[KT_MAX_PARAMS]; /* all configs before this one are taken */
    bool is_exhausted;
};

ktune_status kt_search_open(kt_search **out, const kt_search_setup *setup, ktune_error *err)
{
    kt_search *search = *out = calloc(1, sizeof *search);
    KT_TRY(KT_GOT(search, err));
    search->setup = *setup;
    search->random.state = kt_hash_number(0, setup->seed);
    search->is_exhausted = !kt_domain_first(setup->domain, search->cursor);
    return KTUNE_OK;
}

void kt_search_close(kt_search *search)
{
    if (!search)
        return;
    kt_map_free(&search->taken);
    free(search);
}

static bool is_taken(const kt_search *search, const kt_choice *config)
{
    return kt_map_get(&search->taken, kt_choices_hash(config, search->setup.space->param_count));
}

static ktune_status take(kt_search *search, const kt_choice *config, ktune_error *err)
{
    const uint64_t key = kt_choices_hash(config, search->setup.space->param_count);
    return kt_map_put(&search->taken, key, search, err);
}

static bool pick_in_order(kt_search *search, kt_choice *out)
{
    while (!search->is_exhausted && is_taken(search, search->cursor))
        search->is_exhausted = !kt_domain_next(search->setup.domain, search->cursor);
    kt_choices_copy(out, search->cursor, search->setup.space->param_count);
    return !search->is_exhausted;
}

static bool pick_at_random(kt_search *search, kt_choice *out)
{
    for (int i = 0; i < MOST_DRAWS; i++)
        if (kt_domain_draw(search->setup.domain, out, &search->random) && !is_taken(search, out))
            return true;
    return pick_in_order(search, out);
}

ktune_status kt_search_propose(kt_search *search, kt_choice *out, bool *found, ktune_error *err)
{
    *found = search->setup.strategy == KT_STRATEGY_EXHAUSTIVE ? pick_in_order(search, out)
                                                              : pick_at_random(search, out);
    return *found ? take(search, out, err) : KTUNE_OK;
}

ktune_status kt_search_observe(kt_search *search, const kt_choice *config, double time,
                               ktune_error *err)
{
    (void)time;
    return take(search, config, err);
}

bool kt_search_is_settled(const kt_search *search)
{
    (void)search;
    return false;
}
