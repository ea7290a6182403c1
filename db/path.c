#include "db/db.h"

#include "base/util/file.h"

ktune_status kt_db_default_path(const char **out, kt_arena *arena, ktune_error *err)
{
    char path[PATH_MAX];
    *out = kt_getenv("KTUNE_DB");
    if (*out)
        return KTUNE_OK;
    if (!kt_path_in_home(path, "XDG_DATA_HOME", ".local/share", "tuned.db"))
        return kt_fail(err, KTUNE_ERROR_NOT_FOUND,
                       "there is no default database: set KTUNE_DB, XDG_DATA_HOME or HOME");
    return KT_GOT(*out = kt_arena_strdup(arena, path), err);
}
