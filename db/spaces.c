#include <string.h>

#include "base/util/file.h"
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

ktune_status kt_db_put_space(kt_db *db, int64_t *id, const kt_space *space, const char *path,
                             ktune_error *err)
{
    KT_SCOPED(kt_arena) scratch = {0};
    kt_text json = {0};
    kt_node stored;
    KT_TRY(kt_space_stored_document(&stored, space, &scratch, err));
    kt_json_add_node(&json, &stored);
    const char *document = kt_text_finish(&json, &scratch);
    KT_TRY(KT_GOT(document, err));
    if (path) /* with its links: a space's other files are found beside the path that was given */
        KT_TRY(KT_GOT(path = kt_path_absolute(&scratch, path), err));
    if (!sqlite3_get_autocommit(db->sqlite))
        return put_rows(db, id, space, document, path, err);
    KT_TRY(kt_db_begin(db, err)); /* a space must never be seen without its sources */
    return kt_db_end(db, put_rows(db, id, space, document, path, err), err);
}

static ktune_status read_space_row(void *out, kt_row *row)
{
    enum { ID, NAME, REVISION, VERIFY_HASH, PATH, PREFERENCE, TIMED_CODE };
    enum { NO_WINNERS, REPLAYED_ONLY };
    kt_space_row *item = out;
    *item = (kt_space_row){
        .id = kt_row_int(row, ID),
        .name = kt_row_text(row, NAME),
        .revision = kt_row_hash(row, REVISION),
        .verify_hash = kt_row_hash(row, VERIFY_HASH),
        .timed_code = kt_row_optional_text(row, TIMED_CODE) ? kt_row_hash(row, TIMED_CODE) : 0,
        .path = kt_row_optional_text(row, PATH),
        .has_winners = kt_row_int(row, PREFERENCE) != NO_WINNERS,
        .is_replayed_only = kt_row_int(row, PREFERENCE) == REPLAYED_ONLY,
    };
    return KTUNE_OK;
}

#define ITS(answers) "SELECT 1 FROM" answers "WHERE objective = 'time' AND space = spaces.id"

/* The bounds of `name` stand for "any" if there is no ?2, since blobs sort last. */
/* clang-format off */
#define LIST_SPACES(timed_code, answers)                                                           \
    "SELECT id, name, revision, verify_hash, path,"                                                \
    " EXISTS (" ITS(answers) ") + EXISTS (" ITS(answers) " AND origin <> ?1) AS preference, "      \
    timed_code " FROM spaces WHERE name BETWEEN ifnull(?2, '') AND ifnull(?2, x'')"                \
    " ORDER BY name, preference DESC, recency DESC, revision"
/* clang-format on */

ktune_status kt_db_list_spaces(kt_db *db, kt_space_row **out, size_t *count, const char *name,
                               kt_arena *arena, ktune_error *err)
{
    int64_t level;
    KT_TRY(kt_schema_level(db, &level, err));
    const kt_sql select = SQL(level < 2   ? LIST_SPACES("NULL", KT_SQL_LEVEL_2_ANSWERS)
                              : level < 3 ? LIST_SPACES("timed_code", KT_SQL_LEVEL_2_ANSWERS)
                                          : LIST_SPACES("timed_code", KT_SQL_ANSWERS),
                              SQL_INT(KT_REPLAYED), SQL_TEXT(name));
    return KT_SQL_LIST(db, select, read_space_row, out, count, arena, err);
}

typedef struct stored_space {
    const char *name;
    const char *json;
    uint64_t revision;
    bool is_from_newer_ktune;
} stored_space;

static ktune_status read_stored_space(void *out, kt_row *row)
{
    enum { NAME, DOCUMENT, REVISION, VERSION };
    *(stored_space *)out = (stored_space){kt_row_text(row, NAME), kt_row_text(row, DOCUMENT),
                                          kt_row_hash(row, REVISION),
                                          strverscmp(kt_row_text(row, VERSION), KTUNE_VERSION) > 0};
    return KTUNE_OK;
}

static ktune_status read_source(void *out, kt_row *row)
{
    *(kt_file *)out = (kt_file){.name = kt_row_text(row, 0), .text = kt_row_text(row, 1)};
    return KTUNE_OK;
}

ktune_status kt_db_load_space(kt_db *db, kt_space **out, int64_t id, kt_arena *arena,
                              ktune_error *err)
{
    const kt_sql select =
        SQL("SELECT name, document, revision, ktune_version FROM spaces WHERE id = ?", SQL_INT(id));
    const kt_sql select_sources =
        SQL("SELECT name, text FROM sources WHERE space = ? ORDER BY position", SQL_INT(id));
    stored_space *stored;
    size_t count;
    kt_node *document;
    kt_sources sources = {0};
    KT_TRY(KT_SQL_LIST(db, select, read_stored_space, &stored, &count, arena, err));
    if (count == 0)
        return kt_fail(err, KTUNE_ERROR_NOT_FOUND, "%s: the space is not in the database",
                       db->name);
    KT_TRY(KT_NEW(document, 1, arena, err));
    KT_TRY(
        kt_document_read(db, document, stored->json, (kt_place){.file = stored->name}, arena, err));
    KT_TRY(
        KT_SQL_LIST(db, select_sources, read_source, &sources.files, &sources.count, arena, err));

    /* The space was valid when it was stored, but a later ktune's may use what this one lacks. */
    ktune_error cause;
    ktune_status status = kt_space_read_stored(out, document, sources, arena, &cause);
    if (status == KTUNE_OK && (*out)->revision != stored->revision)
        status = kt_fail_at(&cause, KT_NOWHERE, "a space does not match its revision");
    if (status == KTUNE_OK)
        return KTUNE_OK;
    if (status == KTUNE_ERROR_NO_MEMORY)
        return kt_no_memory(err);
    if (status == KTUNE_ERROR_TOO_NEW || stored->is_from_newer_ktune)
        return kt_fail(err, KTUNE_ERROR_TOO_NEW, "%s: a newer ktune stored the space (%s)",
                       db->name, cause.message);
    return kt_db_damaged(db, err, cause.message);
}

ktune_status kt_db_load_if_readable(kt_db *db, kt_space **out, int64_t id, kt_arena *arena,
                                    ktune_error *err)
{
    const ktune_status status = kt_db_load_space(db, out, id, arena, err);
    if (status != KTUNE_ERROR_TOO_NEW && status != KTUNE_ERROR_CORRUPT)
        return status;
    *out = NULL;
    return KTUNE_OK;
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
        kt_space *other = NULL;
        kt_fingerprint found = {.timed_code = rows[i].timed_code};
        if (found.timed_code == 0)
            KT_TRY(kt_db_load_if_readable(db, &other, rows[i].id, arena, err));
        if (other)
            KT_TRY(kt_space_fingerprint(&found, other, err));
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
