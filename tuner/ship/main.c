/*
 * A tool of the build, which makes the database that libktune embeds:
 *     ktune_ship DATABASE [SPACE.yaml]... [EXPORT.json]...
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tuner/export/export.h"
#include "tuner/space/load.h"
#include "tuner/space/stale.h"

typedef struct shipper {
    kt_db *db;
    kt_space **spaces;
    size_t space_count;
    kt_arena *arena;
    ktune_error *err;
} shipper;

static ktune_status load_space(shipper *s, const char *path)
{
    KT_TRY(KT_GROW(s->spaces, s->space_count, s->arena, s->err));
    return kt_space_load(&s->spaces[s->space_count++], path, s->arena, s->err);
}

static bool is_built_in(const shipper *s, const kt_space *space)
{
    for (size_t i = 0; i < s->space_count; i++)
        if (kt_streq(s->spaces[i]->name, space->name) &&
            kt_space_compare(space, s->spaces[i]) != KT_EDIT_TIMED_CODE)
            return true;
    return false;
}

static ktune_status import_winners(const shipper *s, const char *path)
{
    kt_snapshot export;
    size_t kept = 0;
    KT_TRY(kt_export_json_read(&export, path, s->arena, s->err));
    for (size_t i = 0, at = 0; i < export.space_count; i++) {
        const bool is_kept = is_built_in(s, export.spaces[i].space);
        for (; at < export.winner_count && export.winners[at].space_index == i; at++)
            if (is_kept)
                export.winners[kept++] = export.winners[at];
    }
    if (kept < export.winner_count)
        fprintf(stderr, "%s: warning: left out %zu winner(s) whose kernel has changed since\n",
                path, export.winner_count - kept);
    export.winner_count = kept;
    return kt_snapshot_import(&export, s->db, s->err);
}

static ktune_status fill(shipper *s, char **paths)
{
    for (; *paths; paths++) {
        const char *extension = strrchr(*paths, '.');
        const bool is_export = extension && kt_streq(extension, ".json");
        KT_TRY(is_export ? import_winners(s, *paths) : load_space(s, *paths));
    }
    /* Last, so that lookups prefer these revisions, with their constraints and defaults. */
    for (size_t i = 0; i < s->space_count; i++)
        KT_TRY(kt_db_put_space(s->db, &(int64_t){0}, s->spaces[i], NULL, s->err));
    return KTUNE_OK;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fprintf(stderr, "usage: ktune_ship DATABASE [SPACE.yaml]... [EXPORT.json]...\n");
        return EXIT_FAILURE;
    }
    kt_arena arena = {0};
    ktune_error err;
    kt_db *db;
    ktune_status status = kt_db_open_to_write(&db, argv[1], &err);
    if (status == KTUNE_OK)
        status = kt_db_begin(db, &err);
    if (status == KTUNE_OK)
        status = kt_db_end(db, fill(&(shipper){db, .arena = &arena, .err = &err}, argv + 2), &err);
    if (status != KTUNE_OK)
        fprintf(stderr, "%s\n", err.message);
    kt_db_close(db);
    kt_arena_free(&arena);
    return status == KTUNE_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
