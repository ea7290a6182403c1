#include "db/sql.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/util/file.h"
#include "base/util/hash.h"
#include "base/util/text.h"
#include "db/schema.h"

/* Why the file, or else its folder, may not be written; 0 if it may. */
static int write_denial(const char *path, bool *is_folders)
{
    char folder[PATH_MAX];
    if (faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0)
        return 0;
    *is_folders = errno == ENOENT;
    if (!*is_folders)
        return errno;
    snprintf(folder, sizeof folder, "%.*s.", (int)(kt_path_name(path) - path), path);
    return faccessat(AT_FDCWD, folder, W_OK, AT_EACCESS) == 0 ? 0 : errno;
}

static ktune_status fail_io(const kt_db *db, int code, ktune_error *err)
{
    int cause =
        code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(db->sqlite) : 0;
    bool is_folders = false;
    /* Where it may not write, SQLite opens the file to read, and tells only how that went. */
    if (db->is_writer && !db->is_copy && (code == SQLITE_CANTOPEN || code == SQLITE_READONLY)) {
        const int denial = write_denial(db->name, &is_folders);
        cause = denial != 0 ? denial : cause;
        is_folders &= denial == EACCES;
    }
    return kt_fail(err, KTUNE_ERROR_IO, "%s: cannot %s: %s", db->name,
                   db->is_copy     ? "work on a copy of the database in the temporary folder"
                   : db->is_writer ? "write the database"
                                   : "read the database",
                   is_folders   ? "its folder is read-only"
                   : cause != 0 ? strerror(cause)
                                : sqlite3_errmsg(db->sqlite));
}

/* A statement fails if the file has lost a table or column, or else if SQLite cannot run it. */
static ktune_status fail_statement(const kt_db *db, ktune_error *err)
{
    ktune_error cause;
    kt_error_set(&cause, KTUNE_OK, KT_NOWHERE, "%s", sqlite3_errmsg(db->sqlite));
    if (kt_schema_lacks_columns(db))
        return kt_db_damaged(db, err, cause.message);
    return kt_fail(err, KTUNE_ERROR_UNSUPPORTED,
                   "%s: SQLite %s cannot run one of ktune's statements (%s); ktune needs 3.34 or "
                   "later, with the JSON functions",
                   db->name, sqlite3_libversion(), cause.message);
}

ktune_status kt_sql_check(const kt_db *db, int code, ktune_error *err)
{
    if (code == SQLITE_READONLY_ROLLBACK)
        return kt_fail(err, KTUNE_ERROR_IO,
                       "%s: a writer was killed, and undoing its last change needs write access; "
                       "run `tune list` on the database as its owner",
                       db->name);
    if (code == SQLITE_READONLY_DIRECTORY)
        return kt_fail(err, KTUNE_ERROR_IO,
                       "%s: cannot write the database: its folder is read-only", db->name);
    const int kind = code & 0xFF;
    switch (kind) {
    case SQLITE_OK:
    case SQLITE_DONE:
        return KTUNE_OK;
    case SQLITE_NOMEM:
        return kt_no_memory(err);
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
        return kt_fail(err, KTUNE_ERROR_BUSY, "%s: another process keeps the database locked",
                       db->name);
    case SQLITE_CONSTRAINT:
    case SQLITE_TOOBIG:
        return kt_fail(err, KTUNE_ERROR_INVALID, "%s: the database cannot hold the row (%s)",
                       db->name, sqlite3_errmsg(db->sqlite));
    case SQLITE_ERROR:
        return fail_statement(db, err);
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        return kt_db_damaged(db, err, sqlite3_errmsg(db->sqlite));
    default:
        return fail_io(db, kind, err);
    }
}

/* SQLite's own list of a connection's statements is the cache. A busy one is an outer walk's. */
static int prepare(kt_db *db, sqlite3_stmt **out, const char *text)
{
    for (*out = NULL; (*out = sqlite3_next_stmt(db->sqlite, *out));)
        if (!sqlite3_stmt_busy(*out) && kt_streq(sqlite3_sql(*out), text))
            return SQLITE_OK;
    return sqlite3_prepare_v2(db->sqlite, text, -1, out, NULL);
}

static int bind(sqlite3_stmt *statement, int index, const kt_sql_value *value)
{
    switch (value->kind) {
    case KT_SQL_INT:
        return sqlite3_bind_int64(statement, index, value->integer);
    case KT_SQL_REAL:
        return sqlite3_bind_double(statement, index, value->real);
    case KT_SQL_TEXT:
        return sqlite3_bind_text(statement, index, value->bytes, -1, SQLITE_STATIC);
    case KT_SQL_BLOB:
        return sqlite3_bind_blob64(statement, index, value->bytes, (uint64_t)value->integer,
                                   SQLITE_STATIC);
    case KT_SQL_HASH:
        return sqlite3_bind_text(statement, index, kt_hash_format((uint64_t)value->integer).digits,
                                 -1, SQLITE_TRANSIENT); /* NOLINT(performance-no-int-to-ptr) */
    default:
        return sqlite3_bind_null(statement, index);
    }
}

static ktune_status walk(kt_db *db, kt_row *row, kt_sql sql, kt_row_visitor visit, void *context)
{
    assert((size_t)sqlite3_bind_parameter_count(row->statement) == sql.value_count);
    for (size_t i = 0; i < sql.value_count; i++)
        KT_TRY(kt_sql_check(db, bind(row->statement, (int)i + 1, &sql.values[i]), row->err));
    int code;
    while ((code = sqlite3_step(row->statement)) == SQLITE_ROW) {
        const ktune_status status = visit ? visit(context, row) : KTUNE_OK;
        if (row->is_out_of_memory)
            return kt_no_memory(row->err);
        if (row->is_damaged)
            return kt_db_damaged(db, row->err, "a row holds an impossible value");
        KT_TRY(status);
    }
    return kt_sql_check(db, code, row->err);
}

ktune_status kt_sql_each(kt_db *db, kt_sql sql, kt_row_visitor visit, void *context,
                         ktune_error *err)
{
    kt_row row = {.err = err};
    KT_TRY(kt_sql_check(db, prepare(db, &row.statement, sql.text), err));
    const ktune_status status = walk(db, &row, sql, visit, context);
    sqlite3_reset(row.statement); /* or it would hold its lock, and block every writer */
    return status;
}

ktune_status kt_sql_run(kt_db *db, kt_sql sql, ktune_error *err)
{
    return kt_sql_each(db, sql, NULL, NULL, err);
}

typedef struct list {
    char *items;
    size_t item_size;
    size_t count;
    kt_row_visitor read;
    kt_arena *arena;
} list;

static ktune_status add_item(void *context, kt_row *row)
{
    list *l = context;
    row->arena = l->arena;
    KT_TRY(kt_arena_grow(l->arena, (void *)&l->items, l->count, l->item_size, row->err));
    return l->read(l->items + l->count++ * l->item_size, row);
}

ktune_status kt_sql_list(kt_db *db, kt_sql sql, kt_row_visitor read, void *items, size_t item_size,
                         size_t *count, kt_arena *arena, ktune_error *err)
{
    list l = {.item_size = item_size, .read = read, .arena = arena};
    KT_TRY(kt_sql_each(db, sql, add_item, &l, err));
    memcpy(items, (void *)&l.items, sizeof l.items);
    *count = l.count;
    return KTUNE_OK;
}

static ktune_status keep_int(void *out, kt_row *row)
{
    *(int64_t *)out = kt_row_int(row, 0);
    return KTUNE_OK;
}

ktune_status kt_sql_int(kt_db *db, int64_t *out, kt_sql sql, ktune_error *err)
{
    *out = 0;
    return kt_sql_each(db, sql, keep_int, out, err);
}

ktune_status kt_sql_script(kt_db *db, const char *script, ktune_error *err)
{
    return kt_sql_check(db, sqlite3_exec(db->sqlite, script, NULL, NULL, NULL), err);
}

const char *kt_row_optional_text(kt_row *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row->statement, column);
    if (!text) /* which may also mean that SQLite could not convert the column */
        row->is_out_of_memory |= sqlite3_errcode(sqlite3_db_handle(row->statement)) == SQLITE_NOMEM;
    else if (row->arena)
        row->is_out_of_memory |= !(text = kt_arena_strdup(row->arena, text));
    return text;
}

const char *kt_row_text(kt_row *row, int column)
{
    const char *text = kt_row_optional_text(row, column);
    row->is_damaged |= !text;
    return text ? text : "";
}

uint64_t kt_row_hash(kt_row *row, int column)
{
    uint64_t hash = 0;
    row->is_damaged |= !kt_hash_parse(&hash, kt_row_text(row, column));
    return hash;
}

kt_call_pattern kt_row_call_pattern(kt_row *row, int column)
{
    kt_call_pattern pattern;
    kt_call_pattern_find(&pattern, kt_row_optional_text(row, column));
    return pattern;
}

kt_origin kt_row_origin(kt_row *row, int column)
{
    const int64_t rank = kt_row_int(row, column);
    const bool is_known = rank >= 0 && rank < KT_ORIGIN_COUNT;
    row->is_damaged |= !is_known;
    return is_known ? (kt_origin)rank : KT_REPLAYED;
}
