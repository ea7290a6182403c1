/*
 * A tool of the build, which makes the database that libktune embeds:
 *     ktune_ship DATABASE [SPACE.yaml]...
 */
#include <stdio.h>
#include <stdlib.h>

#include "db/db.h"
#include "tuner/space/load.h"

static ktune_status add_space(kt_db *db, const char *path, kt_arena *arena, ktune_error *err)
{
    kt_space *space;
    KT_TRY(kt_space_load(&space, path, arena, err));
    return kt_db_put_space(db, &(int64_t){0}, space, NULL, err);
}

static ktune_status fill(kt_db *db, char **paths, kt_arena *arena, ktune_error *err)
{
    for (; *paths; paths++)
        KT_TRY(add_space(db, *paths, arena, err));
    return KTUNE_OK;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fprintf(stderr, "usage: ktune_ship DATABASE [SPACE.yaml]...\n");
        return EXIT_FAILURE;
    }
    kt_arena arena = {0};
    ktune_error err;
    kt_db *db;
    ktune_status status = kt_db_open_to_write(&db, argv[1], &err);
    if (status == KTUNE_OK)
        status = kt_db_begin(db, &err);
    if (status == KTUNE_OK)
        status = kt_db_end(db, fill(db, argv + 2, &arena, &err), &err);
    if (status != KTUNE_OK)
        fprintf(stderr, "%s\n", err.message);
    kt_db_close(db);
    kt_arena_free(&arena);
    return status == KTUNE_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
