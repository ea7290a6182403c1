/* `tune export`: winners, or one problem's trials, in a format for other programs. */
#include "tuner/export/export.h"
#include "base/util/suggest.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/output.h"
#include "tuner/recording/results/results.h"

typedef struct exporter {
    const kt_flags *flags;
    const char *space; /* NULL for all */
    kt_output_stream *out;
    kt_strings notes;
    kt_arena *arena;
    ktune_error *err;
} exporter;

typedef enum format { C_HEADER, JSON, CSV, RECORDING, T4, KERNEL_TUNER } format;

static const char *const format_names[] = {"c",  "json",         "csv", "recording",
                                           "t4", "kernel-tuner", NULL};

/* Of one problem. The other formats hold winners. */
static bool holds_trials(format chosen)
{
    return chosen == RECORDING || chosen == T4 || chosen == KERNEL_TUNER;
}

static ktune_status export_winners(exporter *e, kt_db *db, format chosen)
{
    kt_snapshot snapshot;
    KT_TRY(kt_snapshot_read(&snapshot, db, e->space, e->flags->gpu, e->arena, e->err));
    kt_snapshot_drop_outranked(&snapshot);
    if (snapshot.winner_count + snapshot.table_count == 0)
        return kt_fail(e->err, KTUNE_ERROR_NOT_FOUND, "%s: there is no winner to export",
                       e->flags->db);
    return chosen == JSON ? kt_export_json(&e->out->text, &snapshot, e->err)
                          : kt_export_csv(&e->out->text, &snapshot, e->arena, e->err);
}

static ktune_status export_trials(exporter *e, kt_db *db, format chosen)
{
    KT_SCOPED(kt_trial_set) set = {0};
    kt_text line = {0};
    kt_settings problem;
    for (size_t i = 1; i < e->flags->operands.count; i++)
        kt_text_printf(&line, " %s", e->flags->operands.items[i]);
    for (size_t i = 0; i < e->flags->problem.count; i++)
        kt_text_printf(&line, " %s", e->flags->problem.items[i]);
    const char *text = kt_text_finish(&line, e->arena);
    KT_TRY(KT_GOT(text, e->err));
    KT_TRY(kt_settings_parse(&problem, text, e->arena, e->err));
    KT_TRY(kt_trial_set_read(&set, db, e->space, e->flags->gpu, &problem, e->arena, e->err));
    if (chosen == RECORDING)
        return kt_export_recording(e->out, &set, e->err);
    return chosen == T4 ? kt_t4_write(e->out, &e->notes, &set, e->arena, e->err)
                        : kt_tuner_cache_write(e->out, &e->notes, &set, e->arena, e->err);
}

static ktune_status export(exporter *e, format chosen)
{
    /* The C export opens the database itself, and can do with the shipped tables alone. */
    if (chosen == C_HEADER)
        return kt_export_c(&e->out->text, e->flags->db, e->space, e->flags->gpu, e->arena, e->err);
    KT_SCOPED_HANDLE(kt_db) db = NULL;
    KT_TRY(kt_db_open_to_read(&db, e->flags->db, e->err));
    return holds_trials(chosen) ? export_trials(e, db, chosen) : export_winners(e, db, chosen);
}

static ktune_status find_format(format *out, const char *name, ktune_error *err)
{
    if (!name)
        return kt_fail_at(err, KT_NOWHERE,
                          "export needs --format c, json, csv, recording, t4 or kernel-tuner");
    for (*out = 0; format_names[*out]; ++*out)
        if (kt_streq(format_names[*out], name))
            return KTUNE_OK;
    kt_error_set(err, KTUNE_ERROR_INVALID, KT_NOWHERE, "unknown --format '%s'", name);
    kt_suggest(err, name, format_names);
    return KTUNE_ERROR_INVALID;
}

static ktune_status check_usage(const kt_flags *flags, format chosen, ktune_error *err)
{
    const bool is_json = chosen == JSON || chosen == T4 || chosen == KERNEL_TUNER;
    if (!holds_trials(chosen) && (flags->operands.count > 1 || flags->problem.count > 0))
        return kt_fail_at(err, KT_NOWHERE, "--format %s takes at most one space, and no problem",
                          flags->format);
    if (flags->json && kt_output_is_stdout(flags) && !is_json)
        return kt_fail_at(err, KT_NOWHERE, "with --json, --format %s needs -o FILE", flags->format);
    return kt_output_check(flags, err);
}

ktune_status kt_command_export(const kt_flags *flags, kt_arena *arena, ktune_error *err)
{
    const bool is_stdout = kt_output_is_stdout(flags);
    KT_SCOPED(kt_output_stream)
    out = {.path = is_stdout ? NULL : flags->output, .file = is_stdout ? stdout : NULL};
    exporter e = {.flags = flags, .out = &out, .arena = arena, .err = err};
    format chosen;
    KT_TRY(find_format(&chosen, flags->format, err));
    KT_TRY(check_usage(flags, chosen, err));
    e.space = flags->operands.count > 0 ? flags->operands.items[0] : NULL;
    KT_TRY(export(&e, chosen));
    kt_notes_print(&e.notes);
    KT_TRY(kt_output_stream_finish(&out, err));
    if (!flags->json || is_stdout)
        return KTUNE_OK;
    return kt_print_json(
        json_pack("{sssI}", "format", flags->format, "bytes", (json_int_t)out.bytes_written), err);
}
