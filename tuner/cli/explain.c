/* `tune explain`: why a winner wins, from the database alone. */
#include "tuner/cli/commands.h"
#include "tuner/cli/operands.h"
#include "tuner/cli/winners.h"
#include "tuner/report/analysis.h"

/* One problem, on each GPU that was asked for. */
static ktune_status choose(kt_subjects *out, const kt_subjects *all, const kt_flags *flags,
                           kt_arena *arena, ktune_error *err)
{
    const char *query;
    kt_settings problem;
    KT_TRY(kt_operands_query(&query, flags, arena, err));
    KT_TRY(kt_settings_parse(&problem, query, arena, err));
    out->count = all->count;
    KT_TRY(KT_NEW(out->items, all->count, arena, err));
    memcpy(out->items, all->items, all->count * sizeof *all->items);
    KT_TRY(kt_subjects_keep_gpu(out, flags->gpu, err));
    return kt_subjects_keep_problem(out, &problem, err);
}

ktune_status kt_command_explain(const kt_flags *flags, kt_arena *arena, ktune_error *err)
{
    KT_SCOPED_HANDLE(kt_db) db = NULL;
    KT_SCOPED(kt_text) text = {0};
    json_auto_t *list = json_array();
    const char *name;
    kt_subjects all;
    kt_subjects chosen;
    if (flags->operands.count == 0)
        return kt_fail_at(err, KT_NOWHERE,
                          "explain needs a space, as in `tune explain reduce n=2^24`");
    KT_TRY(kt_operands_space(&name, flags, arena, err));
    KT_TRY(kt_db_open_to_read(&db, flags->db, err));
    KT_TRY(kt_subjects_read(&all, db, name, arena, err));
    KT_TRY(choose(&chosen, &all, flags, arena, err));
    for (size_t i = 0; i < chosen.count; i++) {
        KT_SCOPED(kt_analysis) analysis = {0};
        KT_TRY(kt_analysis_make(&analysis, db, &chosen.items[i], &all, err));
        kt_text_puts(&text, i > 0 ? "\n\n" : "");
        if (!flags->json)
            KT_TRY(kt_analysis_to_text(&text, &analysis, err));
        else if (json_array_append_new(list, kt_analysis_to_json(&analysis)) != 0)
            return kt_no_memory(err);
    }
    if (flags->json)
        return kt_print_json(json_pack("{sO}", "explanations", list), err);
    fputs(kt_text_string(&text), stdout);
    return KTUNE_OK;
}
