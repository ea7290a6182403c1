/* `tune explain`: why a winner wins, from the database alone. */
#include "tuner/cli/commands.h"
#include "tuner/cli/operands.h"
#include "tuner/cli/winners.h"
#include "tuner/report/analysis.h"

typedef struct explainer {
    kt_db *db;
    kt_subjects all;    /* of the space */
    kt_subjects chosen; /* one problem, on each GPU that was asked for */
    kt_text text;
    json_t *list; /* NULL unless JSON is wanted */
    kt_arena *arena;
    ktune_error *err;
} explainer;

static ktune_status choose(explainer *e, const kt_flags *flags)
{
    const char *name;
    const char *query;
    kt_settings problem;
    KT_TRY(kt_operands_space(&name, flags, e->arena, e->err));
    KT_TRY(kt_operands_query(&query, flags, e->arena, e->err));
    KT_TRY(kt_settings_parse(&problem, query, e->arena, e->err));
    KT_TRY(kt_db_open_to_read(&e->db, flags->db, e->err));
    KT_TRY(kt_subjects_read(&e->all, e->db, name, e->arena, e->err));
    e->chosen.count = e->all.count;
    KT_TRY(KT_NEW(e->chosen.items, e->all.count, e->arena, e->err));
    memcpy(e->chosen.items, e->all.items, e->all.count * sizeof *e->all.items);
    KT_TRY(kt_subjects_keep_gpu(&e->chosen, flags->gpu, e->err));
    return kt_subjects_keep_problem(&e->chosen, &problem, e->err);
}

static ktune_status add_analysis(explainer *e, const kt_analysis *analysis)
{
    if (e->list)
        return json_array_append_new(e->list, kt_analysis_to_json(analysis)) == 0
                   ? KTUNE_OK
                   : kt_no_memory(e->err);
    kt_text_puts(&e->text, e->text.size > 0 ? "\n\n" : "");
    return kt_analysis_to_text(&e->text, analysis, e->err);
}

static ktune_status explain(explainer *e, const kt_flags *flags)
{
    KT_TRY(choose(e, flags));
    if (flags->json)
        KT_TRY(KT_GOT(e->list = json_array(), e->err));
    for (size_t i = 0; i < e->chosen.count; i++) {
        kt_analysis analysis;
        ktune_status status =
            kt_analysis_make(&analysis, e->db, &e->chosen.items[i], &e->all, e->err);
        if (status == KTUNE_OK)
            status = add_analysis(e, &analysis);
        kt_analysis_free(&analysis);
        KT_TRY(status);
    }
    if (flags->json)
        return kt_print_json(json_pack("{sO}", "explanations", e->list), e->err);
    fputs(kt_text_string(&e->text), stdout);
    return KTUNE_OK;
}

ktune_status kt_command_explain(const kt_flags *flags, kt_arena *arena, ktune_error *err)
{
    explainer e = {.arena = arena, .err = err};
    if (flags->operands.count == 0)
        return kt_fail_at(err, KT_NOWHERE,
                          "explain needs a space, as in `tune explain reduce n=2^24`");
    const ktune_status status = explain(&e, flags);
    json_decref(e.list);
    kt_text_free(&e.text);
    kt_db_close(e.db);
    return status;
}
