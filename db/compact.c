/* Work on the whole file, which takes long and needs scratch space in proportion. */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/util/clock.h"
#include "base/util/file.h"
#include "db/sql.h"

enum { STEPS_BETWEEN_CHECKS = 20000 };

/* A reader waits for a lock as long as the file keeps changing, and VACUUM writes it only last. */
static int show_progress(void *context)
{
    kt_db *db = context;
    if (kt_now() - db->unchanged_since > 0.5) {
        utimensat(AT_FDCWD, db->name, NULL, 0);
        db->unchanged_since = kt_now();
    }
    return 0;
}

ktune_status kt_db_use_own_disk(kt_db *db, ktune_error *err)
{
    KT_SCOPED(kt_arena) arena = {0};
    const char *folder = kt_path_beside(&arena, sqlite3_db_filename(db->sqlite, "main"), ".");
    KT_TRY(KT_GOT(folder, err));
    /* A pragma takes no bound values. SQLite refuses a folder that it cannot write, and the first
     * change then fails with the better message. */
    char *pragma = sqlite3_mprintf("PRAGMA temp_store_directory = %Q", folder);
    KT_TRY(KT_GOT(pragma, err));
    sqlite3_exec(db->sqlite, pragma, NULL, NULL, NULL);
    sqlite3_free(pragma);
    return kt_sql_script(db, "PRAGMA temp_store = FILE", err);
}

ktune_status kt_db_size(kt_db *db, int64_t *bytes, int64_t *free_bytes, ktune_error *err)
{
    int64_t page_bytes;
    KT_TRY(kt_sql_int(db, &page_bytes, SQL_PLAIN("PRAGMA page_size"), err));
    KT_TRY(kt_sql_int(db, bytes, SQL_PLAIN("PRAGMA page_count"), err));
    KT_TRY(kt_sql_int(db, free_bytes, SQL_PLAIN("PRAGMA freelist_count"), err));
    *bytes *= page_bytes;
    *free_bytes *= page_bytes;
    return KTUNE_OK;
}

ktune_status kt_db_compact(kt_db *db, ktune_error *err)
{
    db->unchanged_since = kt_now();
    if (!db->is_copy)
        sqlite3_progress_handler(db->sqlite, STEPS_BETWEEN_CHECKS, show_progress, db);
    const ktune_status status = kt_sql_script(db, "VACUUM", err);
    sqlite3_progress_handler(db->sqlite, 0, NULL, NULL);
    return status;
}
