#include <string.h>

#include "base/util/file.h"
#include "db/document.h"
#include "db/schema.h"
#include "db/sql.h"

static ktune_status put_rows(kt_db *db, int64_t *id, const kt_space *space, const char *document,
                             const char *path, ktune_error *err)
{
    /* The time of tuning lets a merge tell which of two files has the newer revision. */
    const kt_sql upsert = SQL(
        "INSERT INTO spaces (name, revision, verify_hash, path, document, ktune_version, recency)"
        " VALUES (?1, ?2, ?3, ?4, ?5, '" KTUNE_VERSION "',"
        "  (SELECT max(ifnull(max(recency), 0) + 1,"
        "    iif(?4 IS NULL, 0, CAST((julianday() - 2440587.5) * 864e5 AS INTEGER)))"
        "   FROM spaces WHERE name = ?1))"
        " ON CONFLICT (name, revision) DO UPDATE SET verify_hash = ?3, path = ifnull(?4, path),"
        "  document = ?5, ktune_version = excluded.ktune_version, recency = excluded.recency",
        SQL_TEXT(space->name), SQL_HASH(space->revision), SQL_HASH(space->verify_hash),
        SQL_TEXT(path), SQL_TEXT(document));
    KT_TRY(kt_sql_run(db, upsert, err));
    KT_TRY(kt_sql_int(db, id, SQL(KT_SQL_FIND_SPACE, upsert.values[0], upsert.values[1]), err));
    for (size_t i = 0; i < space->sources.count; i++) {
        const kt_file *file = &space->sources.files[i];
        KT_TRY(kt_sql_run(
            db,
            SQL("REPLACE INTO sources (space, position, name, text) VALUES (?, ?, ?, ?)",
                SQL_INT(*id), SQL_INT((int64_t)i), SQL_TEXT(file->name), SQL_TEXT(file->text)),
            err));
    }
    return kt_db_inherit(db, *id, space, err);
}

static ktune_status put_space(kt_db *db, int64_t *id, const kt_space *space, const char *path,
                              kt_arena *arena, ktune_error *err)
{
    kt_text json = {0};
    kt_json_add_node(&json, space->document);
    const char *document = kt_text_finish(&json, arena);
    KT_TRY(KT_GOT(document, err));
    if (path) /* with its links: a space's other files are found beside the path that was given */
        KT_TRY(KT_GOT(path = kt_path_absolute(arena, path), err));
    if (!sqlite3_get_autocommit(db->sqlite))
        return put_rows(db, id, space, document, path, err);
    KT_TRY(kt_db_begin(db, err)); /* a space must never be seen without its sources */
    return kt_db_end(db, put_rows(db, id, space, document, path, err), err);
}

ktune_status kt_db_put_space(kt_db *db, int64_t *id, const kt_space *space, const char *path,
                             ktune_error *err)
{
    kt_arena arena = {0};
    const ktune_status status = put_space(db, id, space, path, &arena, err);
    kt_arena_free(&arena);
    return status;
}

static ktune_status read_space_row(void *out, kt_row *row)
{
    enum { ID, NAME, REVISION, VERIFY_HASH, PATH, PREFERENCE, TIMED_CODE };
    enum { NO_WINNERS, REPLAYED_ONLY };
    kt_space_row *item = out;
    *item = (kt_space_row){
        .id = kt_row_int(row, ID),
        .name = kt_arena_strdup(row->arena, kt_row_text(row, NAME)),
        .revision = kt_row_hash(row, REVISION),
        .verify_hash = kt_row_hash(row, VERIFY_HASH),
        .timed_code = kt_row_optional_text(row, TIMED_CODE) ? kt_row_hash(row, TIMED_CODE) : 0,
        .has_winners = kt_row_int(row, PREFERENCE) != NO_WINNERS,
        .is_replayed_only = kt_row_int(row, PREFERENCE) == REPLAYED_ONLY,
    };
    KT_TRY(KT_GOT(item->name, row->err));
    return kt_row_keep(row, &item->path, PATH, row->arena);
}

#define ITS_WINNERS "SELECT 1 FROM winners WHERE objective = 'time' AND space = spaces.id"
#define LIST_SPACES(timed_code)                                                                    \
    "SELECT id, name, revision, verify_hash, path,"                                                \
    " EXISTS (" ITS_WINNERS ") + EXISTS (" ITS_WINNERS                                             \
    " AND origin <> ?1) AS preference, " timed_code                                                \
    " FROM spaces WHERE name BETWEEN ifnull(?2, '') AND ifnull(?2, x'')" /* blobs sort last */     \
    " ORDER BY name, preference DESC, recency DESC, revision"

ktune_status kt_db_list_spaces(kt_db *db, kt_space_row **out, size_t *count, const char *name,
                               kt_arena *arena, ktune_error *err)
{
    int64_t level;
    KT_TRY(kt_schema_level(db, &level, err));
    const kt_sql select = SQL(level < 2 ? LIST_SPACES("NULL") : LIST_SPACES("timed_code"),
                              SQL_INT(KT_REPLAYED), SQL_TEXT(name));
    return KT_SQL_LIST(db, select, read_space_row, out, count, arena, err);
}

typedef struct stored_space {
    kt_db *db;
    kt_node *document;
    kt_sources sources;
    uint64_t revision;
    bool is_from_newer_ktune;
    kt_arena *arena;
} stored_space;

static ktune_status take_document(void *context, kt_row *row)
{
    enum { NAME, REVISION, VERSION, DOCUMENT };
    stored_space *stored = context;
    kt_place place = {0};
    stored->revision = kt_row_hash(row, REVISION);
    stored->is_from_newer_ktune = strverscmp(kt_row_text(row, VERSION), KTUNE_VERSION) > 0;
    KT_TRY(kt_row_keep(row, &place.file, NAME, stored->arena));
    KT_TRY(KT_NEW(stored->document, 1, stored->arena, row->err));
    return kt_document_read(stored->db, stored->document, kt_row_text(row, DOCUMENT), place,
                            stored->arena, row->err);
}

static ktune_status read_source(void *out, kt_row *row)
{
    kt_file *file = out;
    KT_TRY(KT_GOT(file->name = kt_arena_strdup(row->arena, kt_row_text(row, 0)), row->err));
    return KT_GOT(file->text = kt_arena_strdup(row->arena, kt_row_text(row, 1)), row->err);
}

/* The space was valid when it was stored, but a later ktune's may use what this one lacks. */
static ktune_status read_stored(kt_space **out, const stored_space *stored, ktune_error *err)
{
    ktune_error cause;
    ktune_status status =
        kt_space_read_stored(out, stored->document, stored->sources, stored->arena, &cause);
    if (status == KTUNE_OK && (*out)->revision != stored->revision)
        status = kt_fail_at(&cause, KT_NOWHERE, "a space does not match its revision");
    if (status == KTUNE_OK)
        return KTUNE_OK;
    if (status == KTUNE_ERROR_NO_MEMORY)
        return kt_no_memory(err);
    if (status == KTUNE_ERROR_TOO_NEW || stored->is_from_newer_ktune)
        return kt_fail(err, KTUNE_ERROR_TOO_NEW, "%s: a newer ktune stored the space (%s)",
                       stored->db->name, cause.message);
    return kt_db_damaged(stored->db, err, cause.message);
}

ktune_status kt_db_load_space(kt_db *db, kt_space **out, int64_t id, kt_arena *arena,
                              ktune_error *err)
{
    stored_space stored = {.db = db, .arena = arena};
    KT_TRY(kt_sql_each(
        db,
        SQL("SELECT name, revision, ktune_version, document FROM spaces WHERE id = ?", SQL_INT(id)),
        take_document, &stored, err));
    if (!stored.document)
        return kt_fail(err, KTUNE_ERROR_NOT_FOUND, "%s: the space is not in the database",
                       db->name);
    const kt_sql sources =
        SQL("SELECT name, text FROM sources WHERE space = ? ORDER BY position", SQL_INT(id));
    KT_TRY(KT_SQL_LIST(db, sources, read_source, &stored.sources.files, &stored.sources.count,
                       arena, err));
    return read_stored(out, &stored, err);
}

ktune_status kt_db_find_same_code(kt_db *db, const kt_space_row **out, const kt_space *space,
                                  kt_arena *arena, ktune_error *err)
{
    kt_space_row *rows;
    size_t count;
    kt_fingerprint wanted;
    *out = NULL;
    KT_TRY(kt_db_list_spaces(db, &rows, &count, space->name, arena, err));
    KT_TRY(kt_space_fingerprint(&wanted, space, err));
    for (size_t i = 0; i < count && rows[i].has_winners && !*out; i++) {
        kt_space *other;
        kt_fingerprint found = {.timed_code = rows[i].timed_code};
        if (found.timed_code == 0) {
            const ktune_status status = kt_db_load_space(db, &other, rows[i].id, arena, err);
            if (status != KTUNE_ERROR_TOO_NEW && status != KTUNE_ERROR_CORRUPT)
                KT_TRY(status == KTUNE_OK ? kt_space_fingerprint(&found, other, err) : status);
        }
        *out = found.timed_code == wanted.timed_code ? &rows[i] : NULL;
    }
    return KTUNE_OK;
}

ktune_status kt_db_suggest_spaces(kt_db *db, kt_suggestion *names, kt_arena *arena,
                                  ktune_error *err)
{
    kt_space_row *rows;
    size_t count;
    KT_TRY(kt_db_list_spaces(db, &rows, &count, NULL, arena, err));
    for (size_t i = 0; i < count; i++)
        if (i == 0 || !kt_streq(rows[i].name, rows[i - 1].name))
            kt_suggestion_add(names, rows[i].name);
    return KTUNE_OK;
}

ktune_status kt_db_require_space(kt_db *db, const char *name, kt_arena *arena, ktune_error *err)
{
    kt_suggestion names = {.typed = name};
    if (name)
        KT_TRY(kt_db_suggest_spaces(db, &names, arena, err));
    if (!name || (names.nearest && kt_streq(names.nearest, name)))
        return KTUNE_OK;
    kt_error_set(err, KTUNE_ERROR_NOT_FOUND, (kt_place){.file = db->name}, "there is no space '%s'",
                 name);
    kt_suggestion_append(&names, err);
    return KTUNE_ERROR_NOT_FOUND;
}
