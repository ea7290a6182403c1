/* `tune report`: the database as one HTML page. */
#include "tuner/cli/commands.h"
#include "tuner/cli/operands.h"
#include "tuner/cli/output.h"
#include "tuner/report/page.h"

ktune_status kt_command_report(const kt_flags *flags, kt_arena *arena, ktune_error *err)
{
    KT_SCOPED_HANDLE(kt_db) db = NULL;
    KT_SCOPED(kt_text) page = {0};
    const char *name = NULL;
    kt_subjects subjects;
    kt_snapshot ranges;
    size_t brief_count;
    if (flags->operands.count > 1)
        return kt_fail_at(err, KT_NOWHERE,
                          "report takes at most one space, so '%s' is one too many",
                          flags->operands.items[1]);
    if (!flags->output || (flags->json && kt_output_is_stdout(flags)))
        return kt_fail_at(err, KT_NOWHERE,
                          "report needs a file, as in `tune report -o report.html`");
    KT_TRY(kt_output_check(flags, err));
    if (flags->operands.count > 0)
        KT_TRY(kt_operands_space(&name, flags, arena, err));
    KT_TRY(kt_db_open_to_read(&db, flags->db, err));
    KT_TRY(kt_page_read(&subjects, &ranges, db, name, flags->gpu, arena, err));
    const size_t count = subjects.count + ranges.table_count;
    KT_TRY(kt_page_write(&page, &brief_count, db, &subjects, &ranges, KT_PAGE_LIMIT, err));
    KT_TRY(kt_output_write(&page, flags, err));

    if (brief_count > 0)
        fprintf(stderr,
                "tune: to keep the page small, %zu of its %zu results have only their winners; a "
                "report on one SPACE or --gpu has room for more\n",
                brief_count, count);
    if (flags->json)
        return kt_print_json(json_pack("{sI sI sI}", "bytes", (json_int_t)page.size, "results",
                                       (json_int_t)count, "without_details",
                                       (json_int_t)brief_count),
                             err);
    if (!kt_output_is_stdout(flags))
        printf("Wrote %s (%zu kB).\n", flags->output, (page.size + 999) / 1000);
    return KTUNE_OK;
}
