/* Parsing a query, and applying it to a table. */
#include <string.h>

#include "base/util/hash.h"
#include "base/util/suggest.h"
#include "runtime/table/loader.h"

#define SEPARATORS " ,\t\r\n"
#define MATCH_OPTION "ktune.match"
#define OBJECTIVE_OPTION "ktune.objective"
#define REVISION_OPTION "ktune.revision"

_Static_assert(KT_KEY_SLOTS + KT_MAX_KEYS <= KT_MAX_AXES,
               "rules must find each key among the axes");

/* A hash is no value: 0123456789012345 and 1234567890123e45 would be read as numbers. */
static ktune_status scan_revision(kt_query *query, const char **at, kt_arena *arena,
                                  ktune_error *err)
{
    enum { DIGITS = sizeof(kt_hash_text) - 1 };
    const size_t length = strcspn(*at, SEPARATORS);
    const size_t quotes = length == DIGITS + 2 && (*at)[0] == '"' && (*at)[DIGITS + 1] == '"';
    const char *digits = kt_arena_copy(arena, *at + quotes, length - 2 * quotes);
    uint64_t *revision;
    KT_TRY(KT_GOT(digits, err));
    KT_TRY(KT_NEW(revision, 1, arena, err));
    if (!kt_hash_parse(revision, digits))
        return kt_fail_at(err, KT_NOWHERE,
                          REVISION_OPTION " must be 16 hexadecimal digits, not '%s'", digits);
    if (query->revision)
        return kt_fail_at(err, KT_NOWHERE, "'" REVISION_OPTION "' is given twice");
    query->revision = revision;
    *at += length;
    return KTUNE_OK;
}

/* Read the revision, and blank it out of `text`. What else is wrong is left for later. */
static ktune_status take_revision(kt_query *query, char *text, kt_arena *arena, ktune_error *err)
{
    const char *at = text;
    while (*(at += strspn(at, SEPARATORS)) != '\0') {
        const char *start = at;
        kt_value skipped;
        at += strcspn(at, "=" SEPARATORS);
        if (*at++ != '=')
            break;
        if (kt_starts_with(start, REVISION_OPTION "=")) {
            KT_TRY(scan_revision(query, &at, arena, err));
            memset(text + (start - text), ' ', (size_t)(at - start));
            continue;
        }
        const ktune_status status = kt_settings_scan_value(&skipped, &at, arena, err);
        if (status != KTUNE_OK)
            return status == KTUNE_ERROR_NO_MEMORY ? status : KTUNE_OK;
    }
    return KTUNE_OK;
}

static bool is_string(const kt_value *value, const char *text)
{
    return value->kind == KT_STRING && kt_streq(value->string, text);
}

static ktune_status take_objective(kt_query *query, const kt_value *value, ktune_error *err)
{
    if (value->kind == KT_STRING && kt_objective_find(&query->objective, value->string))
        return KTUNE_OK;
    return kt_fail_at(err, KT_NOWHERE,
                      OBJECTIVE_OPTION " must be 'time', 'energy' or 'edp', not '%s'",
                      kt_value_format(value, &(kt_value_text){0}));
}

static ktune_status take_option(kt_query *query, const kt_setting *option, ktune_error *err)
{
    if (kt_streq(option->name, OBJECTIVE_OPTION))
        return take_objective(query, &option->value, err);
    if (!kt_streq(option->name, MATCH_OPTION)) {
        const ktune_status status =
            kt_fail_at(err, KT_NOWHERE, "a query has no option '%s'", option->name);
        kt_suggest(err, option->name,
                   (const char *const[]){MATCH_OPTION, OBJECTIVE_OPTION, REVISION_OPTION, NULL});
        return status;
    }
    query->is_exact_only = is_string(&option->value, "exact");
    if (!query->is_exact_only && !is_string(&option->value, "nearest"))
        return kt_fail_at(err, KT_NOWHERE, MATCH_OPTION " must be 'exact' or 'nearest', not '%s'",
                          kt_value_format(&option->value, &(kt_value_text){0}));
    return KTUNE_OK;
}

ktune_status kt_query_parse(kt_query *out, const char *text, kt_arena *arena, ktune_error *err)
{
    *out = (kt_query){0};
    char *rest = kt_arena_strdup(arena, text ? text : "");
    kt_settings all;
    KT_TRY(KT_GOT(rest, err));
    KT_TRY(take_revision(out, rest, arena, err));
    KT_TRY(kt_settings_parse(&all, rest, arena, err));
    out->problem.items = all.items;
    for (size_t i = 0; i < all.count; i++) {
        if (kt_starts_with(all.items[i].name, "ktune."))
            KT_TRY(take_option(out, &all.items[i], err));
        else
            out->problem.items[out->problem.count++] = all.items[i];
    }
    return KTUNE_OK;
}

kt_reach kt_query_reach(const kt_query *query, const kt_key *key)
{
    if (query->is_exact_only || key->match == KT_KEY_EXACT)
        return KT_REACH_OWN;
    return key->match == KT_KEY_AT_LEAST ? KT_REACH_DOWN : KT_REACH_ANY;
}

ktune_status kt_query_apply(const kt_query *query, ktune_table *table, ktune_error *err)
{
    const kt_space *space = table->space;
    kt_settings problem = {.count = query->problem.count};
    kt_axis *axes;
    KT_TRY(KT_NEW(problem.items, problem.count, &table->arena, err));
    KT_TRY(KT_NEW(axes, space->key_count, &table->arena, err));
    for (size_t i = 0, key; i < problem.count; i++) {
        kt_setting *setting = &problem.items[i];
        *setting = query->problem.items[i];
        KT_TRY(kt_space_find_key(&key, space, setting->name, KT_NOWHERE, err));
        if (!is_string(&setting->value, "?"))
            continue;
        if (space->keys[key].match == KT_KEY_STRING)
            return kt_fail_at(err, KT_NOWHERE, "'%s' is a string, and only a size can be '?'",
                              setting->name);
        setting->value = kt_int(0);
        axes[table->open_count] =
            (kt_axis){KT_KEY_SLOTS + key, kt_query_reach(query, &space->keys[key])};
        table->open_keys[table->open_count++] = key;
    }
    table->objective = query->objective;
    table->matcher.axes = axes;
    table->matcher.axis_count = table->open_count;
    return kt_point_set_problem(&table->point, space, &problem, err);
}
