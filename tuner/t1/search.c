/* A T1 file's Search and Budget. */
#include "tuner/t1/translator.h"

#include <math.h>

#define RANDOM_SAMPLE_FRACTION 0.1 /* Kernel Tuner's default */

typedef enum limit { CONFIGS, FRACTION, SECONDS, LIMIT_COUNT } limit;

/* How each limit is named in a Budget, and among the Attributes of Kernel Tuner's Search. */
static const char *const budget_types[LIMIT_COUNT] = {"ConfigurationCount", "ConfigurationFraction",
                                                      "TuningDuration"};
static const char *const attribute_names[LIMIT_COUNT] = {"max_fevals", "fraction", "time_limit"};

static limit find_limit(const kt_node *entry, const char *key, const char *const *names)
{
    limit kind = CONFIGS;
    while (kind < LIMIT_COUNT && !kt_t1_is(entry, key, names[kind]))
        kind++;
    return kind;
}

/* A value that limits nothing gives 0. It is no error, since only tuning would use it. */
static ktune_status read_limit(kt_translator *t, double *out, limit kind, const kt_node *entry,
                               const char *key)
{
    const kt_node *node = kt_t1_find(entry, key);
    kt_value value = kt_int(0);
    if (node && node->text)
        KT_TRY(kt_value_parse(&value, node->text, node->place, t->err));
    *out = kt_as_float(&value);
    if (*out > 0 && (kind != FRACTION || *out <= 1))
        return KTUNE_OK;
    *out = 0;
    return kt_t1_note(t, node ? node->place : entry->place,
                      "this limit is ignored: '%s' must be a number above 0%s", key,
                      kind == FRACTION ? " and at most 1" : "");
}

static ktune_status read_strategy(kt_translator *t, const kt_node *search)
{
    const kt_node *name = kt_t1_find(search, "Name");
    if (!name || !name->text || name->text[0] == '\0')
        return KTUNE_OK;
    if (kt_t1_is(search, "Name", "brute_force") || kt_t1_is(search, "Name", "Deterministic"))
        t->search.strategy = "exhaustive";
    else if (kt_t1_is(search, "Name", "random_sample") || kt_t1_is(search, "Name", "Random"))
        t->search.strategy = "random";
    else
        return kt_t1_note(t, name->place, "ktune has no strategy '%s', and uses its own",
                          name->text);
    return KTUNE_OK;
}

static ktune_status read_attributes(kt_translator *t, double *limits, const kt_node *search)
{
    size_t count;
    const kt_node *entries = kt_node_as_list(kt_t1_find(search, "Attributes"), &count);
    for (size_t i = 0; i < count; i++) {
        const limit kind = find_limit(&entries[i], "Name", attribute_names);
        const kt_node *name = kt_t1_find(&entries[i], "Name");
        if (kind < LIMIT_COUNT && (kind != FRACTION || kt_t1_is(search, "Name", "random_sample")))
            KT_TRY(read_limit(t, &limits[kind], kind, &entries[i], "Value"));
        else if (name && name->text)
            KT_TRY(kt_leave_out(&t->left_out, name->text, t->arena, t->err));
    }
    return KTUNE_OK;
}

/* Kernel Tuner reads only the first entry, and KTT stops at whichever limit it reaches first. */
static ktune_status read_budget(kt_translator *t, double *limits, const kt_node *budget)
{
    size_t count;
    const kt_node *entries = kt_node_as_list(budget, &count);
    for (size_t i = 0; i < count; i++) {
        const limit kind = find_limit(&entries[i], "Type", budget_types);
        double amount = 0;
        if (i > 0 && kt_t1_is_for_kernel_tuner(t))
            return kt_t1_note(t, entries[i].place,
                              "as in Kernel Tuner, only the first Budget counts");
        if (kind == LIMIT_COUNT)
            KT_TRY(kt_t1_note(
                t, entries[i].place, "this Budget is ignored: its Type must be %s, %s or %s",
                budget_types[CONFIGS], budget_types[FRACTION], budget_types[SECONDS]));
        else
            KT_TRY(read_limit(t, &amount, kind, &entries[i], "BudgetValue"));
        if (amount > 0 && (i == 0 || limits[kind] == 0 || amount < limits[kind]))
            limits[kind] = amount;
    }
    return KTUNE_OK;
}

ktune_status kt_t1_search(kt_translator *t, const kt_node *root)
{
    const kt_node *search = kt_t1_find(root, "Search");
    double limits[LIMIT_COUNT] = {0};
    KT_TRY(read_strategy(t, search));
    KT_TRY(read_attributes(t, limits, search));
    KT_TRY(kt_t1_list_unused(t, search, KT_LIST("Name", "Attributes")));
    KT_TRY(read_budget(t, limits, kt_t1_find(root, "Budget")));
    if (kt_t1_is(search, "Name", "random_sample") && limits[CONFIGS] > 0)
        limits[FRACTION] = 0;
    else if (kt_t1_is(search, "Name", "random_sample") && limits[FRACTION] == 0)
        limits[FRACTION] = RANDOM_SAMPLE_FRACTION;
    t->search.configs = (size_t)ceil(fmin(limits[CONFIGS], 0x1p53));
    t->search.fraction = limits[FRACTION];
    t->search.seconds = limits[SECONDS];
    return KTUNE_OK;
}
