#include "tuner/export/against.h"

#include "base/util/hash.h"
#include "base/util/map.h"
#include "tuner/export/export.h"
#include "tuner/space/stale.h"

/* The space's winners on one GPU. Both maps are by the hash of a problem's key. */
typedef struct checker {
    const kt_space *space;
    const kt_gpu *gpu;
    kt_map present; /* of the space's timed code */
    kt_map outdated;
    kt_strings *findings;
    kt_arena *arena;
    ktune_error *err;
} checker;

/* A `reason` of NULL counts as memory that ran out. */
static ktune_status report(const checker *c, const char *kind, const kt_point *point,
                           const char *reason)
{
    const char *problem = kt_problem_label(point, c->space, c->arena);
    KT_TRY(KT_GOT(problem, c->err));
    KT_TRY(KT_GOT(reason, c->err));
    const char *line = kt_arena_printf(c->arena, "%s: %s%s%s on %s: %s", kind, c->space->name,
                                       problem[0] ? " " : "", problem, c->gpu->name, reason);
    return kt_strings_add(c->findings, line, c->arena, c->err);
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
    if (winner->is_provisional)
        return report(c, "provisional", &point,
                      "the shards' fastest configs have not been compared in a playoff");
    return KTUNE_OK;
}

static ktune_status check_problem(const checker *c, const kt_point *point)
{
    const char *key = kt_problem_key(point, c->space, c->arena);
    KT_TRY(KT_GOT(key, c->err));
    const uint64_t hash = kt_hash_string(0, key);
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
        const uint64_t hash = kt_hash_string(0, w->row.problem);
        if (!is_wanted || kt_map_get(&c->present, hash))
            continue;
        KT_TRY(
            kt_map_put(edit == KT_EDIT_TIMED_CODE ? &c->outdated : &c->present, hash, c, c->err));
        if (edit != KT_EDIT_TIMED_CODE)
            KT_TRY(check_winner(c, &w->row, edit));
    }
    return KTUNE_OK;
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
        const bool is_tuned = c.present.count + c.outdated.count > 0;
        has_winners |= is_tuned;
        for (size_t j = 0; is_tuned && j < problems->count; j++)
            KT_TRY(check_problem(&c, &problems->items[j]));
    }
    if (has_winners)
        return KTUNE_OK;
    return kt_strings_printf(findings, arena, err,
                             "missing: %s: the export has no winner of this space", space->name);
}
