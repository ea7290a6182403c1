/* `tune list`: every winner in the database. */
#include "tuner/cli/commands.h"
#include "tuner/cli/winners.h"
#include "tuner/formats/snapshot.h"
#include "tuner/space/stale.h"

/* A database that does not exist yet has no winners, which is no failure. */
static ktune_status read_winners(kt_snapshot *out, const kt_flags *flags, kt_arena *arena,
                                 ktune_error *err)
{
    kt_db *db;
    *out = (kt_snapshot){0};
    ktune_status status = kt_db_open_to_read(&db, flags->db, err);
    if (status != KTUNE_OK)
        return status == KTUNE_ERROR_NOT_FOUND ? KTUNE_OK : status;
    const char *space = flags->operands.count > 0 ? flags->operands.items[0] : NULL;
    status = kt_snapshot_read(out, db, space, flags->gpu, arena, err);
    kt_db_close(db);
    return status;
}

static void describe(kt_winner *out, const kt_snapshot *snapshot)
{
    bool is_space_stale = false;
    for (size_t i = 0; i < snapshot->winner_count; i++) {
        const kt_snapshot_winner *winner = &snapshot->winners[i];
        const kt_space_row *space = snapshot->spaces[winner->space_index].row;
        if (i == 0 || winner[-1].space != winner->space)
            is_space_stale = kt_space_is_stale(space);
        out[i] = (kt_winner){
            .space = winner->space,
            .gpu = winner->gpu,
            .point = kt_snapshot_point(winner),
            .origin = winner->row.origin,
            .time_us = winner->row.time_us,
            .spread = winner->row.spread,
            .default_us = winner->row.default_us,
            .bytes = winner->row.bytes,
            .flops = winner->row.flops,
            .is_stale = is_space_stale || kt_winner_is_unchecked(&winner->row, space->verify_hash),
        };
    }
}

static ktune_status print_json(const kt_winner *winners, size_t count, ktune_error *err)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *object = kt_winner_to_json(&winners[i]);
        const int unset = json_object_set_new(object, "stale", json_boolean(winners[i].is_stale));
        if (json_array_append_new(list, object) != 0 || unset != 0) {
            json_decref(list);
            return kt_no_memory(err);
        }
    }
    return kt_print_json(json_pack("{so}", "winners", list), err);
}

ktune_status kt_command_list(const kt_flags *flags, kt_arena *arena, ktune_error *err)
{
    kt_snapshot snapshot;
    kt_winner *winners;
    if (flags->operands.count > 1)
        return kt_fail_at(err, KT_NOWHERE, "list takes at most one space, so '%s' is one too many",
                          flags->operands.items[1]);
    KT_TRY(read_winners(&snapshot, flags, arena, err));
    KT_TRY(KT_NEW(winners, snapshot.winner_count, arena, err));
    describe(winners, &snapshot);
    if (flags->json)
        return print_json(winners, snapshot.winner_count, err);
    if (snapshot.winner_count > 0)
        return kt_winners_print(stdout, winners, snapshot.winner_count, err);
    printf("No winners in %s yet: `tune --space FILE` finds some.\n", flags->db);
    return KTUNE_OK;
}
