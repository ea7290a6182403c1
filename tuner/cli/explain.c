/* `tune explain`: why a winner wins, or which config serves where, from the database alone. */
#include "tuner/cli/commands.h"
#include "tuner/cli/operands.h"
#include "tuner/cli/output.h"
#include "tuner/report/analysis.h"
#include "tuner/report/range_text.h"

typedef struct explainer {
    const kt_flags *flags;
    kt_db *db;
    const char *space;
    kt_settings asked;
    kt_text *text;
    json_t *problems; /* with --json, these two are filled instead of the text */
    json_t *ranges;
    kt_arena *arena;
    ktune_error *err;
} explainer;

/* One problem, on each GPU that was asked for. */
static ktune_status explain_problem(explainer *e)
{
    kt_subjects all;
    kt_subjects chosen;
    KT_TRY(kt_subjects_read(&all, e->db, e->space, e->arena, e->err));
    chosen.count = all.count;
    KT_TRY(KT_NEW(chosen.items, all.count, e->arena, e->err));
    memcpy(chosen.items, all.items, all.count * sizeof *all.items);
    KT_TRY(kt_subjects_keep_gpu(&chosen, e->flags->gpu, e->err));
    KT_TRY(kt_subjects_keep_problem(&chosen, &e->asked, e->err));
    for (size_t i = 0; i < chosen.count; i++) {
        KT_SCOPED(kt_analysis) analysis = {0};
        KT_TRY(kt_analysis_make(&analysis, e->db, &chosen.items[i], &all, e->err));
        kt_text_puts(e->text, i > 0 ? "\n\n" : "");
        if (!e->flags->json)
            KT_TRY(kt_analysis_to_text(e->text, &analysis, e->err));
        else if (json_array_append_new(e->problems, kt_analysis_to_json(&analysis)) != 0)
            return kt_no_memory(e->err);
    }
    return KTUNE_OK;
}

static bool asks_for_range(const explainer *e)
{
    for (size_t i = 0; i < e->asked.count; i++)
        if (kt_value_is_span(&e->asked.items[i].value))
            return true;
    return false;
}

/* The tables between winners are shown only for a range that is asked for. */
static ktune_status explain_ranges(size_t *count, bool *has_ranges, explainer *e, ktune_error *err)
{
    kt_snapshot stored;
    KT_TRY(kt_range_tables_read(&stored, e->db, e->space, e->flags->gpu, e->arena, err));
    for (const kt_range_table *t = stored.tables; t < stored.tables + stored.table_count; t++) {
        KT_SCOPED(kt_range_analysis) analysis = {0};
        *has_ranges |= !t->row.fills_gaps;
        if (!kt_range_table_matches(t, &e->asked) || (t->row.fills_gaps && !asks_for_range(e)))
            continue;
        KT_TRY(kt_range_analysis_make(&analysis, e->db, t, err));
        kt_text_puts(e->text, (*count)++ > 0 ? "\n\n" : "");
        if (!e->flags->json)
            KT_TRY(kt_range_analysis_to_text(e->text, &analysis, &e->asked, err));
        else if (json_array_append_new(e->ranges, kt_range_analysis_to_json(&analysis)) != 0)
            return kt_no_memory(err);
    }
    return KTUNE_OK;
}

/* What picks out no single tuned problem may lie in a range. If not, the first error stands. */
static ktune_status explain(explainer *e)
{
    const ktune_status status = explain_problem(e);
    size_t count = 0;
    bool has_ranges = false;
    ktune_error cause;
    if (status != KTUNE_ERROR_NOT_FOUND && status != KTUNE_ERROR_INVALID)
        return status;
    const ktune_status of_ranges = explain_ranges(&count, &has_ranges, e, &cause);
    if (of_ranges != KTUNE_OK && of_ranges != KTUNE_ERROR_NOT_FOUND)
        return kt_fail(e->err, of_ranges, "%s", cause.message);
    if (count == 0 && (asks_for_range(e) || (has_ranges && status == KTUNE_ERROR_NOT_FOUND)))
        return kt_fail(
            e->err, KTUNE_ERROR_NOT_FOUND,
            "'%s' has no winner or range table for those sizes; `tune list` shows what it has",
            e->space);
    return count > 0 ? KTUNE_OK : status;
}

ktune_status kt_command_explain(const kt_flags *flags, kt_arena *arena, ktune_error *err)
{
    KT_SCOPED_HANDLE(kt_db) db = NULL;
    KT_SCOPED(kt_text) text = {0};
    json_auto_t *problems = json_array();
    json_auto_t *ranges = json_array();
    explainer e = {flags,          .text = &text, .problems = problems, .ranges = ranges,
                   .arena = arena, .err = err};
    const char *query;
    if (flags->operands.count == 0)
        return kt_fail_at(err, KT_NOWHERE,
                          "explain needs a space, as in `tune explain reduce n=2^24`");
    KT_TRY(kt_operands_space(&e.space, flags, arena, err));
    KT_TRY(kt_db_open_to_read(&db, flags->db, err));
    KT_TRY(kt_operands_query(&query, flags, arena, err));
    KT_TRY(kt_settings_parse(&e.asked, query, arena, err));
    e.db = db;
    KT_TRY(explain(&e));
    if (flags->json)
        return kt_print_json(json_pack("{sO sO}", "explanations", problems, "range_tables", ranges),
                             err);
    fputs(kt_text_string(&text), stdout);
    return KTUNE_OK;
}
