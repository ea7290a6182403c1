/* `tune export`: winners, or one problem's trials, in a format for other programs. */
#include "base/util/suggest.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/output.h"
#include "tuner/cli/winners.h"
#include "tuner/export/export_c.h"
#include "tuner/export/export_csv.h"
#include "tuner/export/export_json.h"
#include "tuner/recording/results/results.h"

typedef struct exporter {
    const kt_flags *flags;
    const char *space; /* NULL for all */
    kt_db *db;
    kt_text text;
    kt_strings notes;
    kt_arena *arena;
    ktune_error *err;
} exporter;

static ktune_status read_winners(const exporter *e, kt_snapshot *out)
{
    KT_TRY(kt_snapshot_read(out, e->db, e->space, e->flags->gpu, e->arena, e->err));
    kt_snapshot_drop_outranked(out);
    if (out->winner_count == 0)
        return kt_fail(e->err, KTUNE_ERROR_NOT_FOUND, "%s: there is no winner to export",
                       e->flags->db);
    return KTUNE_OK;
}

static ktune_status make_c(exporter *e)
{
    return kt_export_c(&e->text, e->flags->db, e->space, e->flags->gpu, e->err);
}

static ktune_status make_json(exporter *e)
{
    kt_snapshot snapshot;
    KT_TRY(read_winners(e, &snapshot));
    return kt_export_json(&e->text, &snapshot, e->err);
}

static ktune_status make_csv(exporter *e)
{
    kt_snapshot snapshot;
    KT_TRY(read_winners(e, &snapshot));
    return kt_export_csv(&e->text, &snapshot, e->arena, e->err);
}

static ktune_status read_trials(const exporter *e, kt_trial_set *out)
{
    kt_text line = {0};
    kt_settings problem;
    for (size_t i = 1; i < e->flags->operands.count; i++)
        kt_text_printf(&line, " %s", e->flags->operands.items[i]);
    for (size_t i = 0; i < e->flags->problem.count; i++)
        kt_text_printf(&line, " %s", e->flags->problem.items[i]);
    const char *text = kt_text_finish(&line, e->arena);
    KT_TRY(KT_GOT(text, e->err));
    KT_TRY(kt_settings_parse(&problem, text, e->arena, e->err));
    return kt_trial_set_read(out, e->db, e->space, e->flags->gpu, &problem, e->arena, e->err);
}

static ktune_status make_recording(exporter *e)
{
    kt_trial_set set;
    KT_TRY(read_trials(e, &set));
    return kt_export_recording(&e->text, &set, e->err);
}

static ktune_status make_t4(exporter *e)
{
    kt_trial_set set;
    KT_TRY(read_trials(e, &set));
    return kt_t4_write(&e->text, &e->notes, &set, e->arena, e->err);
}

static ktune_status make_cache(exporter *e)
{
    kt_trial_set set;
    KT_TRY(read_trials(e, &set));
    return kt_tuner_cache_write(&e->text, &e->notes, &set, e->arena, e->err);
}

typedef struct format {
    const char *name;
    ktune_status (*make)(exporter *e);
    bool holds_trials; /* of one problem; the others hold winners */
    bool is_json;
} format;

static ktune_status find_format(const format **out, const char *name, ktune_error *err)
{
    static const format formats[] = {
        {"c", make_c, false, false},     {"json", make_json, false, true},
        {"csv", make_csv, false, false}, {"recording", make_recording, true, false},
        {"t4", make_t4, true, true},     {"kernel-tuner", make_cache, true, true},
    };
    if (!name)
        return kt_fail_at(err, KT_NOWHERE,
                          "export needs --format c, json, csv, recording, t4 or kernel-tuner");
    kt_suggestion suggestion = {.typed = name};
    for (*out = formats; *out < formats + KT_COUNT(formats); ++*out) {
        if (kt_streq((*out)->name, name))
            return KTUNE_OK;
        kt_suggestion_add(&suggestion, (*out)->name);
    }
    kt_error_set(err, KTUNE_ERROR_INVALID, KT_NOWHERE, "unknown --format '%s'", name);
    kt_suggestion_append(&suggestion, err);
    return KTUNE_ERROR_INVALID;
}

static ktune_status check_usage(const kt_flags *flags, const format *chosen, ktune_error *err)
{
    if (!chosen->holds_trials && (flags->operands.count > 1 || flags->problem.count > 0))
        return kt_fail_at(err, KT_NOWHERE, "--format %s takes at most one space, and no problem",
                          chosen->name);
    if (flags->json && kt_output_is_stdout(flags) && !chosen->is_json)
        return kt_fail_at(err, KT_NOWHERE, "with --json, --format %s needs -o FILE", chosen->name);
    return kt_output_check(flags, err);
}

static ktune_status deliver(const kt_text *text, const kt_flags *flags, ktune_error *err)
{
    KT_TRY(kt_output_write(text, flags, err));
    if (!flags->json || kt_output_is_stdout(flags))
        return KTUNE_OK;
    return kt_print_json(
        json_pack("{sssI}", "format", flags->format, "bytes", (json_int_t)text->size), err);
}

ktune_status kt_command_export(const kt_flags *flags, kt_arena *arena, ktune_error *err)
{
    exporter e = {.flags = flags, .arena = arena, .err = err};
    const format *chosen;
    KT_TRY(find_format(&chosen, flags->format, err));
    KT_TRY(check_usage(flags, chosen, err));
    e.space = flags->operands.count > 0 ? flags->operands.items[0] : NULL;
    /* The C export opens the database itself, and can do with the shipped tables alone. */
    if (chosen->make != make_c)
        KT_TRY(kt_db_open_to_read(&e.db, flags->db, err));
    ktune_status status = chosen->make(&e);
    kt_db_close(e.db);
    kt_notes_print(&e.notes);
    if (status == KTUNE_OK)
        status = deliver(&e.text, flags, err);
    kt_text_free(&e.text);
    return status;
}
