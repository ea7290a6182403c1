/* The inside of a connection, and running a statement on it. Only db/ includes this. */
#ifndef KT_DB_SQL_H
#define KT_DB_SQL_H

#include <sqlite3.h>
#include <time.h>

#include "base/space/program.h"
#include "db/db.h"
#include "db/image.h"

#if SQLITE_VERSION_NUMBER < 3034000
#error "ktune needs SQLite 3.34 or later"
#endif

struct kt_db {
    sqlite3 *sqlite;
    bool is_writer;
    bool is_copy;
    kt_image_vfs image; /* of a database in memory */

    /* Of a reader that waits for a lock: */
    double waiting_since;
    double unchanged_since; /* also of a writer that compacts */
    struct timespec modified;

    char name[]; /* for messages: the path as it was given */
};

/* A value for a statement's `?`. Text is only ever bound, never pasted into SQL. */
typedef struct kt_sql_value {
    enum { KT_SQL_NULL, KT_SQL_INT, KT_SQL_REAL, KT_SQL_TEXT, KT_SQL_BLOB, KT_SQL_HASH } kind;
    int64_t integer; /* also a hash, or a blob's size */
    double real;
    const void *bytes;
} kt_sql_value;

#define SQL_INT(value) ((kt_sql_value){KT_SQL_INT, .integer = (value)})
#define SQL_REAL(value) ((kt_sql_value){KT_SQL_REAL, .real = (value)})
#define SQL_TEXT(value) ((kt_sql_value){KT_SQL_TEXT, .bytes = (value)}) /* NULL is SQL's NULL */
/* Back to back is NULL, as it is in the rows of a ktune that knew no other pattern. */
#define SQL_CALL_PATTERN(value)                                                                    \
    SQL_TEXT((value) == KT_BACK_TO_BACK ? NULL : kt_call_pattern_names[value])
#define SQL_OBJECTIVE(value) SQL_TEXT(kt_objective_names[value]) /* NULL for any */
#define SQL_HASH(value) ((kt_sql_value){KT_SQL_HASH, .integer = (int64_t)(value)})
#define SQL_BLOB(data, size) ((kt_sql_value){KT_SQL_BLOB, (int64_t)(size), .bytes = (data)})

typedef struct kt_sql {
    const char *text;
    const kt_sql_value *values;
    size_t value_count;
} kt_sql;

/* A statement, then a value for each `?`. */
#define SQL(text, ...)                                                                             \
    ((kt_sql){text, (const kt_sql_value[]){__VA_ARGS__},                                           \
              sizeof((const kt_sql_value[]){__VA_ARGS__}) / sizeof(kt_sql_value)})
#define SQL_PLAIN(text) ((kt_sql){text, NULL, 0})

/* The id of a row, by its unique key. SQLite has RETURNING only from 3.35 on. */
#define KT_SQL_FIND_GPU "SELECT id FROM gpus WHERE name = ?1 AND cc = ?2 AND sms = ?3"
#define KT_SQL_FIND_SPACE "SELECT id FROM spaces WHERE name = ?1 AND revision = ?2"

/* The ids of the revisions that share a part of their fingerprint with the space `?1`. */
#define KT_SQL_SHARING(part)                                                                       \
    " (SELECT b.id FROM spaces AS a JOIN spaces AS b ON b.name = a.name"                           \
    "  AND (b.id = a.id OR b." part " = a." part ") WHERE a.id = ?1) "
#define KT_SQL_SAME_TIMED_CODE KT_SQL_SHARING("timed_code")
#define KT_SQL_SAME_CODE KT_SQL_SHARING("all_code")

/* The objectives of the winners that this ktune knows. */
#define KT_SQL_OBJECTIVES "'time', 'energy', 'edp'"

#define KT_SQL_CUBIN_COLUMNS "gpu_cc, target_cc, nvrtc_version, symbols, hash, image"

/* The rows that answer lookups, in a file of level 3 and in an earlier one. */
#define KT_SQL_ANSWERS                                                                             \
    " (SELECT objective, space, gpu, origin FROM winners UNION ALL"                                \
    "  SELECT objective, space, gpu, origin FROM range_tables WHERE regions <> '') "
#define KT_SQL_LEVEL_2_ANSWERS " winners "

#define KT_SQL_RANGE_TABLE_KEY "objective, space, words, gpu, problem, fills_gaps, origin"

/* Whether a range table has the config of the trial `of`, for the same strings. */
#define KT_SQL_TABLE_USES(of)                                                                      \
    " (instr(regions, ': ' || " of ".config || char(10)) AND ' ' || " of                           \
    ".problem || ' ' GLOB '* ' ||"                                                                 \
    "  replace(replace(replace(replace(words, '[', '[[]'), '*', '[*]'), '?', '[?]'), ' ', ' *')"   \
    "  || iif(words = '', '*', ' *')) "

/* The `verify_hash` of a winner that was inherited from other reference code. */
#define KT_SQL_UNVERIFIED "'ffffffffffffffff'"

/* Parse a space's stored JSON. Every node gets `place`, whose file must outlive it. */
ktune_status kt_document_read(kt_db *db, kt_node *out, const char *json, kt_place place,
                              kt_arena *arena, ktune_error *err);

/* As kt_db_load_space(), but a damaged or newer revision gives NULL, so as not to hinder others. */
ktune_status kt_db_load_if_readable(kt_db *db, kt_space **out, int64_t id, kt_arena *arena,
                                    ktune_error *err);

/* Give a stored revision the winners that it lacks, from those with the same timed code. */
ktune_status kt_db_inherit(kt_db *db, int64_t id, const kt_space *space, ktune_error *err);

typedef ktune_status (*kt_program_visitor)(void *context, const kt_program *program,
                                           const kt_gpu *gpu);

/* The programs whose cubins a revision needs: those of its winners, its regions and the default. */
ktune_status kt_db_each_program(kt_db *db, int64_t id, const kt_space *space,
                                kt_program_visitor visit, void *context, ktune_error *err);

/* One row of a result. A column that makes no sense sets `is_damaged`, which fails the walk. */
typedef struct kt_row {
    sqlite3_stmt *statement;
    bool is_damaged;
    kt_arena *arena; /* of the list that is being read, if any */
    bool is_out_of_memory;
    ktune_error *err;
} kt_row;

typedef ktune_status (*kt_row_visitor)(void *context, kt_row *row);

/* Each of these prepares a statement only the first time that the connection sees its text. */
ktune_status kt_sql_each(kt_db *db, kt_sql sql, kt_row_visitor visit, void *context,
                         ktune_error *err);
ktune_status kt_sql_run(kt_db *db, kt_sql sql, ktune_error *err);

/* Set `*items` to an array with an item for each row. `read` gets the item as its context. */
#define KT_SQL_LIST(db, sql, read, items, count, arena, err)                                       \
    kt_sql_list(db, sql, read, items, sizeof **(items), count, arena, err)
ktune_status kt_sql_list(kt_db *db, kt_sql sql, kt_row_visitor read, void *items, size_t item_size,
                         size_t *count, kt_arena *arena, ktune_error *err);

/* The first column of the last row; 0 if there is no row. */
ktune_status kt_sql_int(kt_db *db, int64_t *out, kt_sql sql, ktune_error *err);

/* Several statements, with no values and no results. */
ktune_status kt_sql_script(kt_db *db, const char *script, ktune_error *err);

/* Turn one of SQLite's result codes into a status, and a message that names the file. */
ktune_status kt_sql_check(const kt_db *db, int code, ktune_error *err);

#define kt_db_damaged(db, err, cause)                                                              \
    kt_fail(err, KTUNE_ERROR_CORRUPT, "%s: the database is damaged (%s)", (db)->name, cause)

/* NULL reads as 0. */
static inline int64_t kt_row_int(const kt_row *row, int column)
{
    return sqlite3_column_int64(row->statement, column);
}

static inline double kt_row_real(const kt_row *row, int column)
{
    return sqlite3_column_double(row->statement, column);
}

/* Texts are copied into the row's arena. Without one, they live until the visitor returns. */
const char *kt_row_optional_text(kt_row *row, int column);
const char *kt_row_text(kt_row *row, int column); /* never NULL */
uint64_t kt_row_hash(kt_row *row, int column);
kt_call_pattern kt_row_call_pattern(kt_row *row, int column);
kt_origin kt_row_origin(kt_row *row, int column);

#endif
