/* `tune import`: JSON exports and other tuners' results into the database, all or none. */
#include "tuner/recording/results/import.h"
#include "base/util/file.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/output.h"
#include "tuner/cli/spaces.h"
#include "tuner/export/export.h"
#include "tuner/options/recorded.h"
#include "tuner/space/stale.h"

/* One of the two is filled in. */
typedef struct input {
    kt_snapshot export;
    kt_results_import results;
} input;

typedef struct importer {
    const kt_flags *flags;
    kt_db *db;
    input *inputs;
    size_t input_count;
    kt_space **own;
    size_t own_count;
    kt_arena *arena;
    ktune_error *err;
} importer;

static ktune_status read_results(const importer *im, kt_results_import *out, kt_json_stream *stream)
{
    kt_recorded *recorded;
    KT_TRY(KT_NEW(recorded, 1, im->arena, im->err));
    KT_TRY(kt_recording_parse(&recorded->recording, stream));
    kt_inputs inputs = {im->flags, &kt_own_control, .arena = im->arena, .err = im->err};
    const ktune_status status = kt_recorded_resolve(recorded, &inputs);
    kt_notes_print(&inputs.diagnostics);
    KT_TRY(status);
    *out = (kt_results_import){.recording = &recorded->recording,
                               .space = recorded->space,
                               .space_path = recorded->space_path,
                               .gpu = kt_gpu_named(recorded->gpu_name),
                               .point = recorded->problems.items[0]};
    return KTUNE_OK;
}

static ktune_status read_input(const importer *im, input *out, const char *path)
{
    const kt_flags *flags = im->flags;
    const kt_place file = {.file = path};
    KT_SCOPED(kt_json_stream) stream = {0};
    KT_SCOPED_HANDLE(kt_db) db = NULL;
    if (kt_db_open_to_read(&db, path, NULL) == KTUNE_OK)
        return kt_fail_at(im->err, file, "a database goes to `tune merge`");
    KT_TRY(kt_json_stream_open(&stream, path, im->arena, im->err));
    if (!stream.header.json)
        return kt_fail_at(im->err, file,
                          "not valid JSON: an export, a T4 file or a cache starts with '{'. A CSV "
                          "recording goes to --replay");
    if (!kt_is_export(stream.header))
        return read_results(im, &out->results, &stream);
    if (flags->space || flags->gpu || flags->problem.count > 0)
        return kt_fail_at(im->err, file, "ktune's own exports take no --space, --gpu or --problem");
    return kt_export_from_json(&out->export, &stream);
}

static bool is_imported(const importer *im, const char *space_name)
{
    for (const input *in = im->inputs; in < im->inputs + im->input_count; in++) {
        if (in->results.space && kt_streq(in->results.space->name, space_name))
            return true;
        for (size_t i = 0; i < in->export.space_count; i++)
            if (kt_streq(in->export.spaces[i].space->name, space_name))
                return true;
    }
    return false;
}

/* The revisions that were tuned here, from files that have not changed since. */
static ktune_status find_own_spaces(importer *im)
{
    KT_SCOPED(kt_space_files) files = {0};
    kt_space_row *rows;
    size_t count;
    KT_TRY(kt_db_list_spaces(im->db, &rows, &count, NULL, im->arena, im->err));
    KT_TRY(KT_NEW(im->own, count, im->arena, im->err));
    for (size_t i = count; i-- > 0;) {
        const kt_space_row *row = &rows[i];
        if (!row->path || !is_imported(im, row->name) || !kt_is_file(row->path))
            continue;
        KT_TRY(kt_db_load_space(im->db, &im->own[im->own_count], row->id, im->arena, im->err));
        im->own_count += !kt_space_is_stale(&files, row, im->own[im->own_count]);
    }
    return KTUNE_OK;
}

/* The user's own spaces are stored again last, so that an old export cannot displace them. */
static ktune_status store(importer *im)
{
    KT_SCOPED(kt_map) stored = {0};
    KT_TRY(find_own_spaces(im));
    for (input *in = im->inputs; in < im->inputs + im->input_count; in++)
        KT_TRY(in->results.space
                   ? kt_results_store(&in->results, im->db, &stored, im->arena, im->err)
                   : kt_snapshot_import(&in->export, im->db, im->err));
    for (size_t i = 0; i < im->own_count; i++)
        KT_TRY(kt_db_put_space(im->db, &(int64_t){0}, im->own[i], NULL, im->err));
    return KTUNE_OK;
}

static void print_input(const input *in, size_t winners, size_t trials, const char *path,
                        const char *db)
{
    const kt_results_import *results = &in->results;
    const size_t tables = in->export.table_count;
    printf("Imported %zu winner%s", winners, winners == 1 ? "" : "s");
    if (tables > 0)
        printf(" and %zu range table%s", tables, tables == 1 ? "" : "s");
    if (results->space)
        printf(" and %zu %strial%s", trials, results->was_stored_before ? "new " : "",
               trials == 1 ? "" : "s");
    printf(" from %s into %s\n", path, db);
    if (results->space && results->winner.config)
        printf("  %s%s%s on %s: %s, %.6g us\n", results->space->name,
               results->space->key_count > 0 ? " " : "", results->winner.problem, results->gpu.name,
               results->winner.config, results->winner.time_us);
}

static ktune_status report(const importer *im)
{
    const kt_flags *flags = im->flags;
    size_t all_winners = 0;
    size_t all_trials = 0;
    size_t all_tables = 0;
    for (size_t i = 0; i < im->input_count; i++) {
        const kt_results_import *results = &im->inputs[i].results;
        const size_t winners = im->inputs[i].export.winner_count + (results->winner.config != NULL);
        const size_t trials = results->was_stored_before ? 0 : results->trial_count;
        all_winners += winners;
        all_trials += trials;
        all_tables += im->inputs[i].export.table_count;
        if (results->illegal_count > 0)
            fprintf(stderr, "%s: note: the space's rules keep %zu of the configs from winning\n",
                    flags->operands.items[i], results->illegal_count);
        if (!flags->json)
            print_input(&im->inputs[i], winners, trials, flags->operands.items[i], flags->db);
    }
    if (!flags->json)
        return KTUNE_OK;
    return kt_print_json(json_pack("{sI sI sI}", "imported", (json_int_t)all_winners,
                                   "range_tables", (json_int_t)all_tables, "trials",
                                   (json_int_t)all_trials),
                         im->err);
}

ktune_status kt_command_import(const kt_flags *flags, kt_arena *arena, ktune_error *err)
{
    importer im = {
        .flags = flags, .input_count = flags->operands.count, .arena = arena, .err = err};
    if (im.input_count == 0)
        return kt_fail_at(err, KT_NOWHERE,
                          "import needs a file: one from `tune export --format json`, T4 results "
                          "or a Kernel Tuner cache");
    KT_TRY(KT_NEW(im.inputs, im.input_count, arena, err));
    for (size_t i = 0; i < im.input_count; i++)
        KT_TRY(read_input(&im, &im.inputs[i], flags->operands.items[i]));

    KT_SCOPED_HANDLE(kt_db) db = NULL;
    KT_TRY(kt_db_open_to_write(&db, flags->db, err));
    im.db = db;
    KT_TRY(kt_db_begin(db, err));
    KT_TRY(kt_db_end(db, store(&im), err));
    return report(&im);
}
