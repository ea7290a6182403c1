#include "db/schema.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "db/sql.h"

static_assert(KT_MEASURED == 0 && KT_IMPORTED == 1 && KT_REPLAYED == 2, "as in table `origins`");

/* docs/database.md explains each column. No table is STRICT: older tools could not open it. */
static const char version_1[] =
    "CREATE TABLE origins (id INTEGER PRIMARY KEY, name TEXT NOT NULL);"
    "INSERT INTO origins VALUES (0, 'measured'), (1, 'imported'), (2, 'replayed');"

    "CREATE TABLE gpus (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  name TEXT NOT NULL,\n"
    "  cc INTEGER NOT NULL,\n"
    "  sms INTEGER NOT NULL,\n"
    "  traits TEXT NOT NULL,\n"
    "  UNIQUE (name, cc, sms));"

    "CREATE TABLE spaces (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  name TEXT NOT NULL,\n"
    "  revision TEXT NOT NULL,\n"
    "  verify_hash TEXT NOT NULL,\n"
    "  recency INTEGER NOT NULL,\n"
    "  path TEXT,\n"
    "  ktune_version TEXT NOT NULL,\n"
    "  document TEXT NOT NULL,\n"
    "  UNIQUE (name, revision));"

    "CREATE TABLE sources (\n"
    "  space INTEGER NOT NULL REFERENCES spaces,\n"
    "  position INTEGER NOT NULL,\n"
    "  name TEXT NOT NULL,\n"
    "  text TEXT NOT NULL,\n"
    "  PRIMARY KEY (space, position));"

    "CREATE TABLE runs (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  uuid TEXT NOT NULL UNIQUE,\n"
    "  space INTEGER NOT NULL REFERENCES spaces,\n"
    "  gpu INTEGER NOT NULL REFERENCES gpus,\n"
    "  origin INTEGER NOT NULL REFERENCES origins,\n"
    "  objective TEXT NOT NULL DEFAULT 'time',\n"
    "  verify_hash TEXT NOT NULL,\n"
    "  started TEXT NOT NULL,\n"
    "  ktune_version TEXT NOT NULL,\n"
    "  driver_version INTEGER,\n"
    "  nvrtc_version INTEGER,\n"
    "  settings TEXT NOT NULL,\n"
    "  marks TEXT NOT NULL DEFAULT '',\n"
    "  shard_index INTEGER NOT NULL DEFAULT 0,\n"
    "  shard_count INTEGER NOT NULL DEFAULT 1,\n"
    "  sweep_hash TEXT,\n"
    "  is_finished INTEGER NOT NULL DEFAULT 0);"
    "CREATE INDEX runs_by_space ON runs (space, gpu, started);"

    "CREATE TABLE trials (\n"
    "  run INTEGER NOT NULL REFERENCES runs,\n"
    "  sequence INTEGER NOT NULL,\n"
    "  problem TEXT NOT NULL,\n"
    "  config TEXT NOT NULL,\n"
    "  outcome TEXT NOT NULL,\n"
    "  time_us REAL,\n"
    "  spread REAL,\n"
    "  samples INTEGER,\n"
    "  registers INTEGER,\n"
    "  shared_bytes INTEGER,\n"
    "  detail TEXT,\n"
    "  PRIMARY KEY (run, sequence));"
    "CREATE INDEX trials_by_problem ON trials (run, problem, sequence);"

    /* Rows lie in the order of their key, so those of one lookup table are neighbours on disk. */
    "CREATE TABLE winners (\n"
    "  objective TEXT NOT NULL DEFAULT 'time',\n"
    "  space INTEGER NOT NULL REFERENCES spaces,\n"
    "  words TEXT NOT NULL,\n"
    "  gpu INTEGER NOT NULL REFERENCES gpus,\n"
    "  problem TEXT NOT NULL,\n"
    "  origin INTEGER NOT NULL REFERENCES origins,\n"
    "  config TEXT NOT NULL,\n"
    "  first_origin INTEGER NOT NULL REFERENCES origins,\n"
    "  run INTEGER REFERENCES runs,\n"
    "  time_us REAL NOT NULL,\n"
    "  spread REAL NOT NULL,\n"
    "  default_us REAL,\n"
    "  bytes REAL,\n"
    "  flops REAL,\n"
    "  verify_hash TEXT NOT NULL,\n"
    "  trial_count INTEGER NOT NULL,\n"
    "  settled_hash TEXT NOT NULL,\n"
    "  is_provisional INTEGER NOT NULL DEFAULT 0,\n"
    "  bits_vary INTEGER NOT NULL DEFAULT 0,\n"
    "  PRIMARY KEY (objective, space, words, gpu, problem, origin)) WITHOUT ROWID;"

    "CREATE TABLE cubins (\n"
    "  program TEXT NOT NULL,\n"
    "  gpu_cc INTEGER NOT NULL,\n"
    "  space INTEGER NOT NULL REFERENCES spaces,\n"
    "  target_cc INTEGER NOT NULL,\n"
    "  nvrtc_version INTEGER NOT NULL,\n"
    "  symbols TEXT NOT NULL,\n"
    "  hash TEXT NOT NULL,\n"
    "  image BLOB NOT NULL,\n"
    "  PRIMARY KEY (program, gpu_cc));";

/*
 * migrations[n] takes a file from version n to n + 1, so a new file is made by running them all.
 * A released one never changes. Readers do not migrate, so a new one only adds, and what readers
 * ask must work on every earlier version too: tests/db keeps a file of each.
 */
static const char *const migrations[] = {version_1};
static_assert(KT_COUNT(migrations) == KT_SCHEMA_VERSION, "one migration for each version");

ktune_status kt_schema_version(kt_db *db, int64_t *out, ktune_error *err)
{
    KT_TRY(kt_sql_int(db, out, SQL_PLAIN("PRAGMA user_version"), err));
    if (*out > KT_SCHEMA_VERSION)
        return kt_fail(err, KTUNE_ERROR_TOO_NEW,
                       "%s: a newer ktune wrote the database: its format is version %" PRId64
                       ", and ktune " KTUNE_VERSION " reads up to version %d",
                       db->name, *out, KT_SCHEMA_VERSION);
    return *out < 0 ? kt_db_damaged(db, err, "its version is negative") : KTUNE_OK;
}

/* These two use SQLite directly, since they run while an error of kt_sql_each() is described. */

static int read_int(void *out, int count, char **values, char **names)
{
    (void)count, (void)names;
    *(int64_t *)out = strtoll(values[0], NULL, 10);
    return SQLITE_OK;
}

static int select_column(void *file, int count, char **values, char **names)
{
    (void)count, (void)names;
    return sqlite3_exec(file, values[0], NULL, NULL, NULL) == SQLITE_ERROR;
}

bool kt_schema_lacks_columns(const kt_db *db)
{
    /* A statement for each column of a new database, to be tried on this one. */
    static const char probes[] =
        "SELECT printf('SELECT %s FROM %s LIMIT 0', c.name, t.name)"
        " FROM sqlite_master AS t, pragma_table_info(t.name) AS c WHERE t.type = 'table'";
    int64_t version = 0;
    sqlite3 *model;
    sqlite3_exec(db->sqlite, "PRAGMA user_version", read_int, &version, NULL);
    bool lacks = false;
    if (sqlite3_open(":memory:", &model) == SQLITE_OK) {
        for (int64_t i = 0; i < version && i < KT_SCHEMA_VERSION; i++)
            sqlite3_exec(model, migrations[i], NULL, NULL, NULL);
        lacks = sqlite3_exec(model, probes, select_column, db->sqlite, NULL) == SQLITE_ABORT;
    }
    sqlite3_close(model);
    return lacks;
}

ktune_status kt_schema_migrate(kt_db *db, ktune_error *err)
{
    int64_t version;
    KT_TRY(kt_schema_version(db, &version, err));
    if (version == KT_SCHEMA_VERSION) /* another writer got the lock first */
        return KTUNE_OK;
    for (; version < KT_SCHEMA_VERSION; version++)
        KT_TRY(kt_sql_script(db, migrations[version], err));
    char stamp[80];
    sqlite3_snprintf(sizeof stamp, stamp, "PRAGMA application_id = %d; PRAGMA user_version = %d",
                     KT_APPLICATION_ID, KT_SCHEMA_VERSION);
    return kt_sql_script(db, stamp, err);
}
