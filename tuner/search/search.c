#include "tuner/search/search.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "tuner/search/model.h"

/* If this many random configs have all been tried, few are left and a scan is quicker. */
enum { MAX_DRAWS = 64 };

struct kt_search {
    kt_search_setup setup;
    kt_random random;
    kt_arena arena;
    kt_trials trials; /* every config proposed or observed; a pending one has the time 0 */
    kt_model *model;  /* NULL for the other strategies */
    kt_choice cursor[KT_MAX_PARAMS]; /* every config before this one has been tried */
    bool is_exhausted;
};

ktune_status kt_search_open(kt_search **out, const kt_search_setup *setup, ktune_error *err)
{
    KT_SCOPED_HANDLE(kt_search) search = calloc(1, sizeof *search);
    *out = NULL;
    KT_TRY(KT_GOT(search, err));
    search->setup = *setup;
    search->random.state = kt_hash_number(0, setup->seed);
    search->trials = (kt_trials){.width = setup->space->param_count, .keeps_times_only = true};
    search->is_exhausted = !kt_domain_first(setup->domain, search->cursor);
    if (setup->strategy == KT_STRATEGY_MODEL && kt_domain_count(setup->domain).configs > 1)
        KT_TRY(kt_model_open(&search->model, &search->setup, &search->trials, &search->random,
                             &search->arena, err));
    *out = search;
    search = NULL;
    return KTUNE_OK;
}

void kt_search_close(kt_search *search)
{
    if (!search)
        return;
    kt_model_close(search->model);
    kt_trials_free(&search->trials);
    kt_arena_free(&search->arena);
    free(search);
}

/* Such a search never looks back, so it need not remember the configs that it has passed. */
static bool walks_whole_domain(const kt_search *search)
{
    return search->setup.strategy == KT_STRATEGY_EXHAUSTIVE &&
           kt_domain_count(search->setup.domain).is_exact;
}

static bool pick_in_order(kt_search *search, kt_choice *out)
{
    while (!search->is_exhausted && kt_trials_find(&search->trials, search->cursor)) {
        if (walks_whole_domain(search))
            kt_trials_remove(&search->trials, search->cursor);
        search->is_exhausted = !kt_domain_next(search->setup.domain, search->cursor);
    }
    kt_choices_copy(out, search->cursor, search->trials.width);
    return !search->is_exhausted;
}

static bool pick_at_random(kt_search *search, kt_choice *out)
{
    for (int i = 0; i < MAX_DRAWS; i++)
        if (kt_domain_draw(search->setup.domain, out, &search->random) &&
            !kt_trials_find(&search->trials, out))
            return true;
    return pick_in_order(search, out);
}

static ktune_status record(kt_search *search, const kt_choice *config, double time,
                           ktune_error *err)
{
    const size_t trial = kt_trials_index(&search->trials, config);
    if (trial < search->trials.count && search->trials.times_us[trial] > 0)
        return KTUNE_OK;
    KT_TRY(kt_trials_put(&search->trials, config, &(kt_result){.time_us = time}, err));
    return search->model ? kt_model_record(search->model, trial, err) : KTUNE_OK;
}

ktune_status kt_search_propose(kt_search *search, kt_choice *out, bool *found, ktune_error *err)
{
    *found = false;
    if (search->model && !(search->is_exhausted && kt_domain_count(search->setup.domain).is_exact))
        KT_TRY(kt_model_pick(search->model, out, found, err));
    /* Draws can reach configs that the order lacks, if the solver gave up. */
    if (!*found)
        *found = (search->setup.strategy == KT_STRATEGY_EXHAUSTIVE && pick_in_order(search, out)) ||
                 (!walks_whole_domain(search) && pick_at_random(search, out));
    assert(!*found || (kt_domain_contains(search->setup.domain, out) &&
                       !kt_trials_find(&search->trials, out)));
    return *found ? record(search, out, 0, err) : KTUNE_OK;
}

ktune_status kt_search_observe(kt_search *search, const kt_choice *config, double time,
                               ktune_error *err)
{
    return record(search, config, time > 0 ? time : HUGE_VAL, err);
}

bool kt_search_has_converged(const kt_search *search)
{
    return search->model && kt_model_has_converged(search->model);
}
