/* `tune merge`: other databases into this one, all or none. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/util/file.h"
#include "base/util/map.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/output.h"

typedef struct merge {
    const kt_flags *flags;
    kt_db *db;
    size_t new_trials;
    kt_map *touched; /* the hashes of the sweeps that the inputs have a part of */
    kt_sweep *sweeps;
    size_t sweep_count;
    size_t provisional;
    kt_arena *arena;
    ktune_error *err;
} merge;

static ktune_status check_operands(const kt_flags *flags, ktune_error *err)
{
    struct stat status;
    if (flags->operands.count == 0)
        return kt_fail_at(err, KT_NOWHERE,
                          "merge needs databases, as in `tune merge shard-*.db --db tuned.db`");
    for (size_t i = 0; i < flags->operands.count; i++)
        if (stat(flags->operands.items[i], &status) != 0)
            return kt_fail_at(err, (kt_place){.file = flags->operands.items[i]}, "%s",
                              strerror(errno));
    return KTUNE_OK;
}

static ktune_status note_sweeps(merge *m, kt_db *db)
{
    kt_sweep *sweeps;
    size_t count;
    KT_TRY(kt_db_list_sweeps(db, &sweeps, &count, m->arena, m->err));
    for (size_t i = 0; i < count; i++)
        KT_TRY(kt_map_put(m->touched, sweeps[i].hash, m, m->err));
    return KTUNE_OK;
}

static ktune_status merge_file(merge *m, const char *path)
{
    KT_SCOPED_HANDLE(kt_db) from = NULL;
    if (kt_is_same_file(path, m->flags->db)) /* as `*.db` gives it the second time */
        return note_sweeps(m, m->db);
    const ktune_status status = kt_db_open_to_read(&from, path, m->err);
    if (status == KTUNE_ERROR_NOT_FOUND) { /* a shard that was killed as it began */
        fprintf(stderr, "tune: warning: %s\n", m->err->message);
        return KTUNE_OK;
    }
    KT_TRY(status);
    KT_TRY(kt_db_merge(m->db, from, &m->new_trials, m->err));
    return note_sweeps(m, from);
}

static ktune_status merge_files(merge *m)
{
    kt_winner_row *winners;
    kt_range_table_row *tables;
    size_t count;
    for (size_t i = 0; i < m->flags->operands.count; i++)
        KT_TRY(merge_file(m, m->flags->operands.items[i]));
    KT_TRY(kt_db_drop_unsafe_winners(m->db, m->err));
    KT_TRY(kt_db_list_sweeps(m->db, &m->sweeps, &m->sweep_count, m->arena, m->err));
    KT_TRY(kt_db_list_winners(m->db, &winners, &count, &(kt_winner_filter){0}, m->arena, m->err));
    for (size_t i = 0; i < count; i++)
        m->provisional += winners[i].is_provisional;
    KT_TRY(
        kt_db_list_range_tables(m->db, &tables, &count, &(kt_winner_filter){0}, m->arena, m->err));
    for (size_t i = 0; i < count; i++)
        m->provisional += tables[i].is_provisional;
    return KTUNE_OK;
}

/* Warn of the sweep's shards that are in this state, and list them. */
static json_t *name_shards(const kt_sweep *sweep, kt_shard_state state, const char *adjective)
{
    json_t *list = json_array();
    KT_SCOPED(kt_text) numbers = {0};
    for (size_t i = 0; i < sweep->shard_count; i++) {
        if (sweep->shards[i] != state)
            continue;
        kt_text_printf(&numbers, "%s%zu", numbers.size > 0 ? "," : "", i);
        json_array_append_new(list, json_integer((json_int_t)i));
    }
    const bool is_one = json_array_size(list) == 1;
    if (numbers.size > 0)
        fprintf(stderr, "tune: warning: %s on %s: shard%s %s of %zu %s %s\n", sweep->space,
                sweep->gpu, is_one ? "" : "s", kt_text_string(&numbers), sweep->shard_count,
                is_one ? "is" : "are", adjective);
    return list;
}

static json_t *review_sweeps(const merge *m)
{
    json_t *list = json_array();
    for (const kt_sweep *s = m->sweeps; s < m->sweeps + m->sweep_count; s++) {
        if (!kt_map_get(m->touched, s->hash))
            continue;
        json_t *missing = name_shards(s, KT_SHARD_MISSING, "missing");
        json_t *unfinished = name_shards(s, KT_SHARD_BEGUN, "unfinished");
        json_array_append_new(list, json_pack("{ss ss sI so so}", "space", s->space, "gpu", s->gpu,
                                              "shards", (json_int_t)s->shard_count, "missing",
                                              missing, "unfinished", unfinished));
    }
    return list;
}

static ktune_status report(const merge *m)
{
    const size_t files = m->flags->operands.count;
    json_t *sweeps = review_sweeps(m);
    if (m->flags->json)
        return kt_print_json(json_pack("{sI sI sI so}", "merged", (json_int_t)files, "trials",
                                       (json_int_t)m->new_trials, "provisional",
                                       (json_int_t)m->provisional, "sweeps", sweeps),
                             m->err);
    json_decref(sweeps);
    printf("Merged %zu database%s into %s: %zu new trial%s\n", files, files == 1 ? "" : "s",
           m->flags->db, m->new_trials, m->new_trials == 1 ? "" : "s");
    if (m->provisional > 0)
        printf("%zu winner%s provisional. For the playoff, run the shards' command on this "
               "database, without --shard.\n",
               m->provisional, m->provisional == 1 ? " is" : "s are");
    return KTUNE_OK;
}

ktune_status kt_command_merge(const kt_flags *flags, kt_arena *arena, ktune_error *err)
{
    KT_SCOPED_HANDLE(kt_db) db = NULL;
    KT_SCOPED(kt_map) touched = {0};
    KT_TRY(check_operands(flags, err));
    KT_TRY(kt_db_open_to_write(&db, flags->db, err));
    merge m = {.flags = flags, .db = db, .touched = &touched, .arena = arena, .err = err};
    KT_TRY(kt_db_begin(db, err));
    KT_TRY(kt_db_end(db, merge_files(&m), err));
    return report(&m);
}
