/* `tune list`: every winner in the database. */
#include "gpu/driver.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/output.h"
#include "tuner/compile/compile.h"
#include "tuner/space/stale.h"
#include "tuner/stored/snapshot.h"
#include "tuner/summary/range_tables.h"

/* A database that does not exist yet has no winners, which is no failure. */
static ktune_status read_winners(kt_snapshot *out, const kt_flags *flags, kt_arena *arena,
                                 ktune_error *err)
{
    KT_SCOPED_HANDLE(kt_db) db = NULL;
    *out = (kt_snapshot){0};
    const ktune_status status = kt_db_open_to_read(&db, flags->db, err);
    if (status != KTUNE_OK)
        return status == KTUNE_ERROR_NOT_FOUND ? KTUNE_OK : status;
    const char *space = flags->operands.count > 0 ? flags->operands.items[0] : NULL;
    return kt_snapshot_read(out, db, space, flags->gpu, arena, err);
}

/* These give a stored version back if this machine has another, and else 0. */
static int unless_present_driver(int version)
{
    int present = version;
    if (version != 0 && kt_driver_load(NULL) == KTUNE_OK)
        kt_cuda.cuDriverGetVersion(&present);
    return present == version ? 0 : version;
}

static int unless_present_compiler(kt_compiler_kind kind, int version)
{
    const kt_compiler_info *present;
    const bool is_known = version != 0 && kt_compiler_find(&present, kind, NULL) == KTUNE_OK;
    return is_known && present->version != version ? version : 0;
}

static void add_marks(const kt_snapshot *snapshot)
{
    KT_SCOPED(kt_space_files) files = {0};
    bool is_space_stale = false;
    for (size_t i = 0; i < snapshot->winner_count; i++) {
        kt_winner *winner = &snapshot->winners[i];
        const kt_space_row *space = snapshot->spaces[winner->space_index].row;
        if (i == 0 || winner[-1].space != winner->space)
            is_space_stale = kt_space_is_stale(&files, space, winner->space);
        winner->is_stale =
            is_space_stale || kt_winner_is_unchecked(&winner->row, space->verify_hash);
        winner->other_driver = unless_present_driver(winner->row.driver_version);
        winner->other_compiler =
            unless_present_compiler(winner->space->sources.compiler, winner->row.compiler_version);
    }
    for (kt_range_table *t = snapshot->tables; t < snapshot->tables + snapshot->table_count; t++) {
        const kt_space_row *space = snapshot->spaces[t->space_index].row;
        t->is_stale =
            kt_space_is_stale(&files, space, t->space) || t->row.verify_hash != space->verify_hash;
    }
}

static ktune_status print_json(const kt_snapshot *snapshot, ktune_error *err)
{
    json_t *list = json_array();
    json_t *tables = json_array();
    for (size_t i = 0; i < snapshot->table_count; i++) {
        json_t *object = kt_range_table_to_json(&snapshot->tables[i]);
        kt_json_set(&object, "stale", json_boolean(snapshot->tables[i].is_stale));
        kt_json_append(&tables, object);
    }
    for (size_t i = 0; i < snapshot->winner_count; i++) {
        const kt_winner *w = &snapshot->winners[i];
        const bool is_nvccs = w->space->sources.compiler == KT_NVCC;
        json_t *object = kt_winner_to_json(w);
        kt_json_set(&object, "stale", json_boolean(w->is_stale));
        kt_json_set(&object, "other_driver", kt_version_to_json(w->other_driver));
        kt_json_set(&object, "other_nvrtc", kt_version_to_json(is_nvccs ? 0 : w->other_compiler));
        kt_json_set(&object, "other_nvcc", kt_version_to_json(is_nvccs ? w->other_compiler : 0));
        kt_json_append(&list, object);
    }
    return kt_print_json(json_pack("{so so}", "winners", list, "range_tables", tables), err);
}

/* What fills the gaps between winners is left to `--json` and `tune explain`. */
static ktune_status print_text(const kt_snapshot *snapshot, ktune_error *err)
{
    size_t printed = snapshot->winner_count;
    KT_TRY(kt_winners_print(stdout, snapshot->winners, snapshot->winner_count, kt_output_columns(),
                            err));
    for (size_t i = 0; i < snapshot->table_count; i++) {
        if (snapshot->tables[i].row.fills_gaps)
            continue;
        fputs(printed++ > 0 ? "\n" : "", stdout);
        KT_TRY(kt_range_table_print(stdout, &snapshot->tables[i], err));
    }
    return KTUNE_OK;
}

ktune_status kt_command_list(const kt_flags *flags, kt_arena *arena, ktune_error *err)
{
    kt_snapshot snapshot;
    if (flags->operands.count > 1)
        return kt_fail_at(err, KT_NOWHERE, "list takes at most one space, so '%s' is one too many",
                          flags->operands.items[1]);
    KT_TRY(read_winners(&snapshot, flags, arena, err));
    KT_TRY(kt_snapshot_drop_inherited(&snapshot, err));
    add_marks(&snapshot);
    if (flags->json)
        return print_json(&snapshot, err);
    if (snapshot.winner_count + snapshot.table_count > 0)
        return print_text(&snapshot, err);
    printf("No winners in %s yet: `tune --space FILE` finds some.\n", flags->db);
    return KTUNE_OK;
}
