/* Opening, validating and closing a database, and transactions. */
#include <endian.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/util/clock.h"
#include "base/util/file.h"
#include "db/schema.h"
#include "db/sql.h"

enum { READER_WAIT_MS = 3000, WRITER_WAIT_MS = 60000 };

/* From SQLite's file format. */
enum { HEADER_BYTES = 100, APPLICATION_ID_AT = 68 };

static ktune_status create(kt_db **out, const char *name, bool is_writer, ktune_error *err)
{
    const size_t size = strlen(name) + 1;
    KT_TRY(KT_GOT(*out = calloc(1, sizeof **out + size), err));
    (*out)->is_writer = is_writer;
    memcpy((*out)->name, name, size);
    return KTUNE_OK;
}

/*
 * A queue of writers leaves the file free only for moments, which SQLite's own handler would sleep
 * through. So a reader tries often, and its timeout restarts whenever the queue has moved.
 */
static int wait_for_lock(void *context, int tries)
{
    kt_db *db = context;
    struct stat status = {0};
    stat(db->name, &status);
    if (tries == 0)
        db->waiting_since = kt_now();
    if (tries == 0 || memcmp(&status.st_mtim, &db->modified, sizeof db->modified) != 0)
        db->unchanged_since = kt_now();
    db->modified = status.st_mtim;
    sqlite3_sleep(2);
    return 1e3 * (kt_now() - db->unchanged_since) < READER_WAIT_MS &&
           1e3 * (kt_now() - db->waiting_since) < WRITER_WAIT_MS;
}

static void configure(kt_db *db)
{
    sqlite3_extended_result_codes(db->sqlite, true);
    if (db->is_writer)
        sqlite3_busy_timeout(db->sqlite, WRITER_WAIT_MS);
    else
        sqlite3_busy_handler(db->sqlite, wait_for_lock, db);
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_ENABLE_FKEY, db->is_writer, NULL);
    /* Databases are passed around, so nothing in one may run code of its own. */
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_ENABLE_TRIGGER, false, NULL);
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_ENABLE_VIEW, false, NULL);
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_TRUSTED_SCHEMA, false, NULL);
}

/*
 * Before any query, since even a read rolls back another program's journal or checkpoints its log.
 * This goes through SQLite's handle: closing a descriptor of our own would drop the process's
 * locks.
 */
static ktune_status check_owner(kt_db *db, ktune_error *err)
{
    sqlite3_file *file = NULL;
    char header[HEADER_BYTES];
    uint32_t id;
    KT_TRY(kt_sql_check(
        db, sqlite3_file_control(db->sqlite, "main", SQLITE_FCNTL_FILE_POINTER, &file), err));
    if (file->pMethods->xRead(file, header, 1, 0) == SQLITE_IOERR_SHORT_READ)
        return KTUNE_OK; /* empty: nobody's yet */
    const int code = file->pMethods->xRead(file, header, sizeof header, 0);
    if (code != SQLITE_OK && code != SQLITE_IOERR_SHORT_READ)
        return kt_fail(err, KTUNE_ERROR_IO, "%s: cannot read the database: %s", db->name,
                       sqlite3_errstr(code));
    if (!kt_starts_with(header, "SQLite format 3"))
        return kt_fail(err, KTUNE_ERROR_CORRUPT, "%s: the file is not a ktune database", db->name);
    if (code == SQLITE_IOERR_SHORT_READ)
        return kt_db_damaged(db, err, "the file is cut short");
    memcpy(&id, header + APPLICATION_ID_AT, sizeof id);
    if (be32toh(id) != KT_APPLICATION_ID)
        return kt_fail(err, KTUNE_ERROR_CORRUPT,
                       "%s: the file is not a ktune database, but another program's", db->name);
    return KTUNE_OK;
}

static ktune_status connect_to_file(kt_db *db, ktune_error *err)
{
    struct stat status;
    const int cause = stat(db->name, &status) == 0 ? 0 : errno;
    if (!db->is_writer && (cause == ENOENT || cause == ENOTDIR))
        return kt_fail(err, KTUNE_ERROR_NOT_FOUND, "%s: there is no such database", db->name);
    if (cause == 0 && !S_ISREG(status.st_mode))
        return kt_fail(err, KTUNE_ERROR_IO, "%s: the database must be a regular file", db->name);
    if (db->is_writer)
        KT_TRY(kt_make_parents(db->name, err));

    /* The dot keeps SQLite from giving a meaning to ":memory:" or "file:". A reader asks for write
     * access too, to roll back a killed writer's journal; SQLite does without if it is denied. */
    char file[PATH_MAX + 3];
    snprintf(file, sizeof file, "%s%s", db->name[0] == '/' ? "" : "./", db->name);
    const int flags =
        SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (db->is_writer ? SQLITE_OPEN_CREATE : 0);
    KT_TRY(kt_sql_check(db, sqlite3_open_v2(file, &db->sqlite, flags, NULL), err));
    configure(db);
    return check_owner(db, err);
}

/* SQLite notices missing pages, but takes the missing part of the last one for zeros. */
static ktune_status check_length(kt_db *db, ktune_error *err)
{
    struct stat status;
    int64_t page_bytes;
    KT_TRY(kt_sql_int(db, &page_bytes, SQL_PLAIN("PRAGMA page_size"), err));
    if (page_bytes > 0 && stat(db->name, &status) == 0 && status.st_size % page_bytes != 0)
        return kt_db_damaged(db, err, "the file is cut short");
    return KTUNE_OK;
}

static ktune_status take_check_result(void *db, kt_row *row)
{
    if (kt_streq(kt_row_text(row, 0), "ok"))
        return KTUNE_OK;
    return kt_db_damaged((const kt_db *)db, row->err, "it fails SQLite's integrity check");
}

/* A writer looks at every page first, since writing would spread any damage. */
static ktune_status inspect(kt_db *db, int64_t *version, ktune_error *err)
{
    KT_TRY(kt_sql_run(db, SQL_PLAIN("BEGIN"), err));
    KT_TRY(kt_schema_version(db, version, err));
    KT_TRY(check_length(db, err));
    /*
     * Not pragma_quick_check(1), which from SQLite 3.46 on takes its argument for a table's name.
     */
    if (db->is_writer)
        KT_TRY(kt_sql_each(db, SQL_PLAIN("PRAGMA quick_check(1)"), take_check_result, db, err));
    return kt_db_end(db, KTUNE_OK, err);
}

static ktune_status open_file(kt_db *db, ktune_error *err)
{
    int64_t version;
    KT_TRY(connect_to_file(db, err));
    KT_TRY(inspect(db, &version, err));
    /* Or a winner's cubin would need room in $TMPDIR, for the journal of its statement. */
    KT_TRY(kt_sql_script(db, "PRAGMA temp_store = MEMORY", err));
    if (!db->is_writer && version == 0)
        return kt_fail(err, KTUNE_ERROR_NOT_FOUND, "%s: the database is empty", db->name);
    if (!db->is_writer)
        return kt_sql_script(db, "PRAGMA query_only = ON", err);
    KT_TRY(kt_db_begin(db, err));
    return kt_db_end(db, kt_schema_migrate(db, err), err);
}

static ktune_status open_image(kt_db *db, const void *bytes, size_t size, ktune_error *err)
{
    KT_TRY(kt_sql_check(db, kt_image_open(&db->sqlite, &db->image, bytes, size), err));
    configure(db);
    return kt_schema_version(db, &(int64_t){0}, err);
}

static ktune_status open_copy(kt_db *db, kt_db *from, ktune_error *err)
{
    db->is_copy = true;
    KT_TRY(kt_sql_check(db, sqlite3_open("", &db->sqlite), err));
    configure(db);
    KT_TRY(kt_db_begin(from, err));
    sqlite3_backup *backup = sqlite3_backup_init(db->sqlite, "main", from->sqlite, "main");
    const int code = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(db->sqlite);
    sqlite3_backup_finish(backup);
    KT_TRY(kt_db_end(from, kt_sql_check(db, code, err), err));
    KT_TRY(kt_db_begin(db, err));
    return kt_db_end(db, kt_schema_migrate(db, err), err);
}

static ktune_status keep_if_open(kt_db **db, ktune_status status)
{
    if (status != KTUNE_OK) {
        kt_db_close(*db);
        *db = NULL;
    }
    return status;
}

ktune_status kt_db_open_to_read(kt_db **out, const char *path, ktune_error *err)
{
    KT_TRY(create(out, path, false, err));
    return keep_if_open(out, open_file(*out, err));
}

ktune_status kt_db_open_to_write(kt_db **out, const char *path, ktune_error *err)
{
    KT_TRY(create(out, path, true, err));
    return keep_if_open(out, open_file(*out, err));
}

ktune_status kt_db_open_image(kt_db **out, const void *bytes, size_t size, ktune_error *err)
{
    KT_TRY(create(out, "the shipped tables", false, err));
    return keep_if_open(out, open_image(*out, bytes, size, err));
}

ktune_status kt_db_open_copy(kt_db **out, kt_db *from, ktune_error *err)
{
    KT_TRY(create(out, from->name, true, err));
    return keep_if_open(out, open_copy(*out, from, err));
}

void kt_db_close(kt_db *db)
{
    if (!db)
        return;
    for (sqlite3_stmt *statement; db->sqlite && (statement = sqlite3_next_stmt(db->sqlite, NULL));)
        sqlite3_finalize(statement);
    sqlite3_close(db->sqlite);
    free(db);
}

const char *kt_db_engine_version(void)
{
    return sqlite3_libversion();
}

const char *kt_db_name(const kt_db *db)
{
    return db->name;
}

static ktune_status begin(kt_db *db, const char *statement, ktune_error *err)
{
    KT_TRY(kt_sql_run(db, SQL_PLAIN(statement), err));
    /*
     * This takes a reader's lock, and notices a newer ktune that has migrated the file meanwhile.
     */
    const ktune_status status = kt_schema_version(db, &(int64_t){0}, err);
    return status == KTUNE_OK ? KTUNE_OK : kt_db_end(db, status, err);
}

ktune_status kt_db_begin(kt_db *db, ktune_error *err)
{
    /* A writer that took its lock only at its first write could not wait for it. */
    return begin(db, db->is_writer ? "BEGIN IMMEDIATE" : "BEGIN", err);
}

ktune_status kt_db_begin_reading(kt_db *db, ktune_error *err)
{
    return begin(db, "BEGIN", err);
}

ktune_status kt_db_end(kt_db *db, ktune_status status, ktune_error *err)
{
    if (status == KTUNE_OK)
        status = kt_sql_run(db, SQL_PLAIN("COMMIT"), err);
    if (!sqlite3_get_autocommit(db->sqlite))
        kt_sql_run(db, SQL_PLAIN("ROLLBACK"), NULL);
    return status;
}
