/*
 * A tool of the build, which makes the database that libktune embeds:
 *     ktune_ship DATABASE [EXPORT.json]... [SPACE.yaml]...
 * The spaces come last, so that they are the newest revisions and inherit the winners that apply.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tuner/export/export.h"
#include "tuner/space/load.h"

static ktune_status store(kt_db *db, const char *path, ktune_error *err)
{
    KT_SCOPED(kt_arena) arena = {0};
    const char *extension = strrchr(path, '.');
    kt_snapshot export;
    kt_space *space;
    if (extension && kt_streq(extension, ".json")) {
        KT_TRY(kt_export_json_read(&export, path, &arena, err));
        return kt_snapshot_import(&export, db, err);
    }
    KT_TRY(kt_space_load(&space, path, &arena, err));
    return kt_db_put_space(db, &(int64_t){0}, space, NULL, err);
}

static ktune_status ship(const char *db_path, char **paths, ktune_error *err)
{
    KT_SCOPED_HANDLE(kt_db) db = NULL;
    KT_TRY(kt_db_open_to_write(&db, db_path, err));
    KT_TRY(kt_db_begin(db, err));
    for (; *paths; paths++)
        KT_TRY(store(db, *paths, err));
    return kt_db_end(db, KTUNE_OK, err);
}

int main(int argc, char **argv)
{
    ktune_error err = {.message = "usage: ktune_ship DATABASE [EXPORT.json]... [SPACE.yaml]..."};
    if (argc >= 2 && ship(argv[1], argv + 2, &err) == KTUNE_OK)
        return EXIT_SUCCESS;
    fprintf(stderr, "%s\n", err.message);
    return EXIT_FAILURE;
}
