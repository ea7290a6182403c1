/* What a tuner gives back. */
#include "tuner/api/tuner.h"

#include <stdlib.h>

#include "base/util/c_locale.h"
#include "tuner/report/page.h"
#include "tuner/summary/space.h"
#include "tuner/summary/summary.h"
#include "tuner/summary/trials.h"
#include "tuner/summary/winners.h"

const ktune_config *ktune_tuner_winner(const ktune_tuner *tuner, size_t problem)
{
    if (!tuner || !tuner->winners || problem >= tuner->session.task_count)
        return NULL;
    return tuner->session.tasks[problem].state == KT_TASK_DONE ? &tuner->winners[problem] : NULL;
}

static ktune_status print_report(FILE *out, const ktune_tuner *tuner, ktune_error *err)
{
    KT_SCOPED_HANDLE(kt_db) db = NULL;
    KT_SCOPED(kt_arena) arena = {0};
    KT_SCOPED(kt_text) page = {0};
    kt_subjects subjects;
    kt_snapshot ranges;
    KT_TRY(kt_db_open_to_read(&db, tuner->flags.db, err));
    KT_TRY(kt_page_read(&subjects, &ranges, db, tuner->space->name, NULL, &arena, err));
    KT_TRY(kt_page_write(&page, &(size_t){0}, db, &subjects, &ranges, KT_PAGE_LIMIT, err));
    fputs(kt_text_string(&page), out);
    return KTUNE_OK;
}

static ktune_status print(FILE *out, const ktune_tuner *tuner, ktune_output output,
                          ktune_error *err)
{
    static const kt_summary_part parts[] = {[KTUNE_OUTPUT_TABLE] = KT_SUMMARY_TABLE,
                                            [KTUNE_OUTPUT_DETAILS] = KT_SUMMARY_DETAILS,
                                            [KTUNE_OUTPUT_JSON] = KT_SUMMARY_JSON};
    const kt_session *session = &tuner->session;
    switch (output) {
    case KTUNE_OUTPUT_SPACE:
        return kt_json_print(out, kt_space_to_json(tuner->space), err);
    case KTUNE_OUTPUT_TRIALS_JSON:
        return kt_trials_print_json(out, session, err);
    case KTUNE_OUTPUT_TRIALS_CSV:
        return kt_trials_print_csv(out, session, err);
    case KTUNE_OUTPUT_REPORT:
        return print_report(out, tuner, err);
    default:
        return kt_summary_print(out, parts[output], session, tuner->seconds, tuner->options.columns,
                                err);
    }
}

static ktune_status make_output(ktune_tuner *tuner, ktune_output output, ktune_error *err)
{
    KT_SCOPED(kt_c_locale) locale = kt_c_locale_enter();
    char *text = NULL;
    size_t size;
    ktune_error cause;
    FILE *stream = open_memstream(&text, &size);
    KT_TRY(KT_GOT(stream, err));
    ktune_status status = print(stream, tuner, output, &cause);
    const bool is_whole = !ferror(stream);
    if (fclose(stream) != 0 || !is_whole || !text)
        status = kt_no_memory(&cause);
    if (status != KTUNE_OK) {
        free(text);
        return kt_fail(err, status, "%s", cause.message);
    }
    tuner->outputs[output] = text;
    return KTUNE_OK;
}

ktune_status ktune_tuner_output(const char **out, ktune_tuner *tuner, ktune_output output,
                                ktune_error *err)
{
    if (!out)
        return kt_fail_at(err, KT_NOWHERE, "there is nowhere to put the text");
    *out = NULL;
    KT_TRY(kt_tuner_check(tuner, err));
    if ((size_t)output >= KT_OUTPUT_COUNT)
        return kt_fail_at(err, KT_NOWHERE, "there is no output %d", (int)output);
    if (output == KTUNE_OUTPUT_SPACE)
        KT_TRY(ktune_tuner_load(tuner, err));
    else if (!tuner->has_results)
        return kt_fail(err, KTUNE_ERROR_NOT_FOUND, "the tuner has no results");
    if (!tuner->outputs[output])
        KT_TRY(make_output(tuner, output, err));
    *out = tuner->outputs[output];
    return KTUNE_OK;
}
