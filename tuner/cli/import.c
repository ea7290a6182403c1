/* `tune import`: JSON exports into the database, all of them or none. */
#include "base/file.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/winners.h"
#include "tuner/formats/export_json.h"
#include "tuner/space/stale.h"

typedef struct importer {
    kt_db *db;
    kt_snapshot *exports;
    size_t export_count;
    kt_space **own;
    size_t own_count;
    kt_arena *arena;
    ktune_error *err;
} importer;

static bool is_imported(const importer *im, const char *space_name)
{
    for (size_t i = 0; i < im->export_count; i++)
        for (size_t j = 0; j < im->exports[i].space_count; j++)
            if (kt_same(im->exports[i].spaces[j].space->name, space_name))
                return true;
    return false;
}

/* The revisions that were tuned here, from files that have not changed since. */
static ktune_status find_own_spaces(importer *im)
{
    kt_space_row *rows;
    size_t count;
    KT_TRY(kt_db_list_spaces(im->db, &rows, &count, NULL, im->arena, im->err));
    KT_TRY(KT_NEW(im->own, count, im->arena, im->err));
    for (size_t i = count; i-- > 0;) {
        const kt_space_row *row = &rows[i];
        if (row->path && is_imported(im, row->name) && kt_is_file(row->path) &&
            !kt_space_is_stale(row))
            KT_TRY(
                kt_db_load_space(im->db, &im->own[im->own_count++], row->id, im->arena, im->err));
    }
    return KTUNE_OK;
}

/* The user's own spaces are stored again last, so that an old export cannot displace them. */
static ktune_status store(importer *im)
{
    KT_TRY(find_own_spaces(im));
    for (size_t i = 0; i < im->export_count; i++)
        KT_TRY(kt_snapshot_import(&im->exports[i], im->db, im->err));
    for (size_t i = 0; i < im->own_count; i++)
        KT_TRY(kt_db_put_space(im->db, &(int64_t){0}, im->own[i], NULL, im->err));
    return KTUNE_OK;
}

static ktune_status report(const importer *im, const kt_flags *flags)
{
    size_t total = 0;
    for (size_t i = 0; i < im->export_count; i++) {
        const size_t count = im->exports[i].winner_count;
        total += count;
        if (!flags->json)
            printf("Imported %zu winner%s from %s into %s\n", count, count == 1 ? "" : "s",
                   flags->operands.items[i], flags->db);
    }
    return flags->json ? kt_print_json(json_pack("{sI}", "imported", (json_int_t)total), im->err)
                       : KTUNE_OK;
}

ktune_status kt_command_import(const kt_flags *flags, kt_arena *arena, ktune_error *err)
{
    importer im = {.export_count = flags->operands.count, .arena = arena, .err = err};
    if (im.export_count == 0)
        return kt_fail_at(err, KT_NOWHERE, "import needs a file from `tune export --format json`");
    KT_TRY(KT_NEW(im.exports, im.export_count, arena, err));
    for (size_t i = 0; i < im.export_count; i++)
        KT_TRY(kt_export_json_read(&im.exports[i], flags->operands.items[i], arena, err));

    KT_TRY(kt_db_open_to_write(&im.db, flags->db, err));
    ktune_status status = kt_db_begin(im.db, err);
    if (status == KTUNE_OK)
        status = kt_db_end(im.db, store(&im), err);
    kt_db_close(im.db);
    KT_TRY(status);
    return report(&im, flags);
}
