#include "db/db.h"

#include "base/util/file.h"

ktune_status kt_db_default_path(const char **out, kt_arena *arena, ktune_error *err)
{
    *out = kt_getenv("KTUNE_DB");
    if (!*out)
        *out = kt_path_in_home(arena, "XDG_DATA_HOME", ".local/share", "tuned.db");
    if (!*out)
        return kt_fail(err, KTUNE_ERROR_NOT_FOUND,
                       "there is no default database: set KTUNE_DB, XDG_DATA_HOME or HOME");
    return KTUNE_OK;
}
