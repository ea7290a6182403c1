#include "tuner/export/against.h"

#include "base/util/hash.h"
#include "base/util/map.h"
#include "tuner/export/export.h"
#include "tuner/range/sizes.h"
#include "tuner/space/stale.h"

/* The space's winners on one GPU. Both maps are by the hash of a problem's key. */
typedef struct checker {
    const kt_space *space;
    const kt_gpu *gpu;
    kt_map present; /* of the space's timed code */
    kt_map outdated;
    kt_objective objective; /* of the winner that is being checked */
    kt_strings *findings;
    kt_arena *arena;
    ktune_error *err;
} checker;

/* A `reason` of NULL counts as memory that ran out. */
static ktune_status report_range(const checker *c, const char *kind, const kt_range *range,
                                 const char *reason)
{
    const char *problem = kt_range_label(range, c->space, c->arena);
    KT_TRY(KT_GOT(problem, c->err));
    KT_TRY(KT_GOT(reason, c->err));
    const bool is_time = c->objective == KT_TIME;
    const char *line =
        kt_arena_printf(c->arena, "%s: %s%s%s on %s%s%s: %s", kind, c->space->name,
                        problem[0] ? " " : "", problem, c->gpu->name, is_time ? "" : ", for ",
                        is_time ? "" : kt_objective_names[c->objective], reason);
    return kt_strings_add(c->findings, line, c->arena, c->err);
}

static ktune_status report(const checker *c, const char *kind, const kt_point *point,
                           const char *reason)
{
    const kt_range range = kt_range_at(point, c->space);
    return report_range(c, kind, &range, reason);
}

/* A space that names no pattern accepts any, since `--call-pattern` may have chosen it. */
static bool has_other_pattern(const checker *c, kt_call_pattern tuned)
{
    return c->space->is_call_pattern_named && c->space->call_pattern != tuned;
}

/* A revision covers neither the constraints nor the params' values, so look at both again. */
static ktune_status check_winner(const checker *c, const kt_winner_row *winner, kt_edit edit)
{
    const kt_space *space = c->space;
    kt_point point = {0};
    kt_point_set_gpu(&point, c->gpu);
    KT_TRY(kt_point_set_stored(&point, space, winner->problem, winner->config, c->arena, c->err));
    for (size_t i = 0; i < space->param_count; i++) {
        const kt_param *param = &space->params[i];
        const kt_value *value = &point.slots[KT_PARAM_SLOTS + i];
        if (kt_values_find(&param->values, value) == param->values.count)
            return report(c, "illegal", &point,
                          kt_arena_printf(c->arena, "%s is no longer a value of '%s'",
                                          kt_value_format(value, &(kt_value_text){0}),
                                          param->name));
    }
    const kt_rule *broken = kt_point_broken_rule(&point, space);
    if (broken)
        return report(c, "illegal", &point,
                      kt_arena_printf(c->arena, "%s breaks the rule: %s", winner->config,
                                      broken->condition.text));
    if (edit == KT_EDIT_REFERENCE || kt_winner_is_unchecked(winner, space->verify_hash))
        return report(c, "stale", &point, "how results are checked has changed since it was tuned");
    if (has_other_pattern(c, winner->call_pattern))
        return report(c, "stale", &point, "it was timed in another call pattern");
    if (winner->is_provisional)
        return report(c, "provisional", &point,
                      "the shards' fastest configs have not been compared in a playoff");
    return KTUNE_OK;
}

static ktune_status check_problem(const checker *c, const kt_point *point)
{
    const char *key = kt_problem_key(point, c->space, c->arena);
    KT_TRY(KT_GOT(key, c->err));
    const uint64_t hash = kt_hash_string(KT_TIME, key);
    if (kt_map_get(&c->present, hash))
        return KTUNE_OK;
    if (kt_map_get(&c->outdated, hash))
        return report(c, "stale", point, "the kernel or its launch has changed since it was tuned");
    return report(c, "missing", point, "the export has no winner for it");
}

/* The winners of the revisions that are `edit` away, for problems that have no nearer one. */
static ktune_status check_revisions(checker *c, const kt_snapshot *export, kt_edit edit)
{
    const kt_space *compared = NULL;
    bool is_wanted = false;
    for (const kt_winner *w = export->winners; w < export->winners + export->winner_count; w++) {
        if (w->gpu != c->gpu || !kt_streq(w->space->name, c->space->name))
            continue;
        if (w->space != compared)
            is_wanted = kt_space_compare(compared = w->space, c->space) == edit;
        const uint64_t hash = kt_hash_string(w->row.objective, w->row.problem);
        if (!is_wanted || kt_map_get(&c->present, hash))
            continue;
        KT_TRY(
            kt_map_put(edit == KT_EDIT_TIMED_CODE ? &c->outdated : &c->present, hash, c, c->err));
        c->objective = w->row.objective;
        if (edit != KT_EDIT_TIMED_CODE)
            KT_TRY(check_winner(c, &w->row, edit));
    }
    c->objective = KT_TIME;
    return KTUNE_OK;
}

/* Whether today's space still lists the config's values, and allows it somewhere in its region. */
static bool is_still_legal(const checker *c, const kt_range *range, const kt_region *region)
{
    KT_SCOPED(kt_arena) scratch = {0};
    kt_point point;
    if (kt_point_set_stored(&point, c->space, NULL, region->config, &scratch, NULL) != KTUNE_OK ||
        !kt_choices_from_point((kt_choice[KT_MAX_PARAMS]){0}, c->space, &point))
        return false;
    kt_point_set_gpu(&point, c->gpu);
    return kt_box_find_legal(&(kt_sizes){0}, &region->box, range, point, c->space);
}

/* NULL if all are legal. The table is read again, since today's keys may be in another order. */
static const kt_region *find_illegal_region(const checker *c, const kt_range_table *table)
{
    KT_SCOPED(kt_arena) scratch = {0};
    kt_range range;
    kt_regions regions;
    const bool is_read =
        kt_range_parse(&range, c->space, table->row.problem, &scratch, NULL) == KTUNE_OK &&
        kt_regions_parse(&regions, table->row.regions, &range, c->space, &scratch, NULL) ==
            KTUNE_OK;
    for (size_t i = 0; i < table->regions.count; i++)
        if (!table->regions.items[i].is_fallback &&
            !(is_read && is_still_legal(c, &range, &regions.items[i])))
            return &table->regions.items[i];
    return NULL;
}

static ktune_status check_table(const checker *c, const kt_range *range,
                                const kt_range_table *table, kt_edit edit)
{
    if (edit == KT_EDIT_TIMED_CODE)
        return report_range(c, "stale", range,
                            "the kernel or its launch has changed since it was tuned");
    const kt_region *illegal = find_illegal_region(c, table);
    if (illegal)
        return report_range(
            c, "illegal", range,
            kt_arena_printf(c->arena, "%s is no longer legal in its region", illegal->config));
    if (edit == KT_EDIT_REFERENCE || table->row.verify_hash != c->space->verify_hash)
        return report_range(c, "stale", range,
                            "how results are checked has changed since it was tuned");
    if (has_other_pattern(c, table->row.call_pattern))
        return report_range(c, "stale", range, "it was timed in another call pattern");
    return table->row.is_provisional
               ? report_range(c, "provisional", range, "it rests on one shard's configs")
               : KTUNE_OK;
}

/* Any tuned table that contains the range will do, and that of the nearest revision counts. */
static ktune_status check_range(const checker *c, const kt_snapshot *export, const kt_range *range)
{
    const kt_range_table *nearest = NULL;
    kt_edit least = KT_EDIT_TIMED_CODE;
    const kt_point first = kt_range_first(range, c->space);
    for (const kt_range_table *t = export->tables; t < export->tables + export->table_count; t++) {
        kt_range own;
        if (t->gpu != c->gpu || t->row.fills_gaps || !kt_streq(t->space->name, c->space->name) ||
            kt_range_parse(&own, c->space, t->row.problem, c->arena, NULL) != KTUNE_OK ||
            !kt_range_has(&own, &first, c->space) || !kt_box_contains(&own.box, &range->box))
            continue;
        const kt_edit edit = kt_space_compare(t->space, c->space);
        nearest = !nearest || edit < least ? t : nearest;
        least = edit < least ? edit : least;
    }
    return nearest ? check_table(c, range, nearest, least)
                   : report_range(c, "missing", range, "the export has no range table for it");
}

static bool has_table(const checker *c, const kt_snapshot *export)
{
    for (const kt_range_table *t = export->tables; t < export->tables + export->table_count; t++)
        if (t->gpu == c->gpu && kt_streq(t->space->name, c->space->name))
            return true;
    return false;
}

static void checker_free(checker *c)
{
    kt_map_free(&c->present);
    kt_map_free(&c->outdated);
}

ktune_status kt_against_check(kt_strings *findings, const kt_space *space,
                              const kt_problems *problems, const char *export_path, kt_arena *arena,
                              ktune_error *err)
{
    kt_snapshot export;
    bool has_winners = false;
    KT_TRY(kt_export_json_read(&export, export_path, arena, err));
    for (size_t i = 0; i < export.gpu_count; i++) {
        KT_SCOPED(checker)
        c = {space, &export.gpus[i].gpu, .findings = findings, .arena = arena, .err = err};
        for (kt_edit edit = KT_EDIT_NONE; edit <= KT_EDIT_TIMED_CODE; edit++)
            KT_TRY(check_revisions(&c, &export, edit));
        const bool is_tuned = c.present.count + c.outdated.count > 0 || has_table(&c, &export);
        has_winners |= is_tuned;
        for (size_t j = 0; is_tuned && j < problems->count; j++)
            KT_TRY(check_problem(&c, &problems->items[j]));
        for (size_t j = 0; is_tuned && j < problems->range_count; j++)
            KT_TRY(check_range(&c, &export, &problems->ranges[j]));
    }
    if (has_winners)
        return KTUNE_OK;
    return kt_strings_printf(findings, arena, err,
                             "missing: %s: the export has no winner of this space", space->name);
}
