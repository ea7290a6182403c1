/* `tune report`: the database as one HTML page. */
#include "tuner/cli/commands.h"
#include "tuner/cli/operands.h"
#include "tuner/cli/output.h"
#include "tuner/cli/winners.h"
#include "tuner/report/page.h"

typedef struct reporter {
    kt_db *db;
    kt_subjects subjects;
    kt_text page;
    size_t brief_count;
} reporter;

static ktune_status make_page(reporter *r, const kt_flags *flags, kt_arena *arena, ktune_error *err)
{
    const char *name = NULL;
    if (flags->operands.count > 0)
        KT_TRY(kt_operands_space(&name, flags, arena, err));
    KT_TRY(kt_db_open_to_read(&r->db, flags->db, err));
    KT_TRY(kt_subjects_read(&r->subjects, r->db, name, arena, err));
    KT_TRY(kt_subjects_keep_gpu(&r->subjects, flags->gpu, err));
    return kt_page_write(&r->page, &r->brief_count, r->db, &r->subjects, KT_PAGE_LIMIT, err);
}

static ktune_status sum_up(const reporter *r, const kt_flags *flags, ktune_error *err)
{
    if (r->brief_count > 0)
        fprintf(stderr,
                "tune: to keep the page small, %zu of its %zu results have only their winners; a "
                "report on one SPACE or --gpu has room for more\n",
                r->brief_count, r->subjects.count);
    if (flags->json)
        return kt_print_json(json_pack("{sI sI sI}", "bytes", (json_int_t)r->page.size, "results",
                                       (json_int_t)r->subjects.count, "without_details",
                                       (json_int_t)r->brief_count),
                             err);
    if (!kt_output_is_stdout(flags))
        printf("Wrote %s (%zu kB).\n", flags->output, (r->page.size + 999) / 1000);
    return KTUNE_OK;
}

static ktune_status check_usage(const kt_flags *flags, ktune_error *err)
{
    if (flags->operands.count > 1)
        return kt_fail_at(err, KT_NOWHERE,
                          "report takes at most one space, so '%s' is one too many",
                          flags->operands.items[1]);
    if (!flags->output || (flags->json && kt_output_is_stdout(flags)))
        return kt_fail_at(err, KT_NOWHERE,
                          "report needs a file, as in `tune report -o report.html`");
    return kt_output_check(flags, err);
}

ktune_status kt_command_report(const kt_flags *flags, kt_arena *arena, ktune_error *err)
{
    reporter r = {0};
    KT_TRY(check_usage(flags, err));
    ktune_status status = make_page(&r, flags, arena, err);
    kt_db_close(r.db);
    if (status == KTUNE_OK)
        status = kt_output_write(&r.page, flags, err);
    if (status == KTUNE_OK)
        status = sum_up(&r, flags, err);
    kt_text_free(&r.page);
    return status;
}
