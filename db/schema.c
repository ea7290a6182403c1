#include "db/schema.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "db/sql.h"

static_assert(KT_MEASURED == 0 && KT_IMPORTED == 1 && KT_REPLAYED == 2, "as in table `origins`");

/* docs/database.md explains each column. No table is STRICT: older tools could not open it. */
static const char level_1[] =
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

static const char level_2[] = "CREATE TABLE migrations (level INTEGER PRIMARY KEY);"
                              "ALTER TABLE spaces ADD COLUMN timed_code TEXT;"
                              "ALTER TABLE spaces ADD COLUMN all_code TEXT;"
                              "ALTER TABLE runs ADD COLUMN compiler TEXT;"
                              "ALTER TABLE runs ADD COLUMN is_exhaustive INTEGER;"
                              "ALTER TABLE trials ADD COLUMN stage TEXT;"
                              "ALTER TABLE trials ADD COLUMN cause TEXT;"
                              "ALTER TABLE trials ADD COLUMN limit_s REAL;"
                              "ALTER TABLE trials ADD COLUMN failed_problem TEXT;"
                              "CREATE INDEX trials_to_complete ON trials (run)"
                              " WHERE stage IS NULL AND outcome <> 'ok';"
                              "INSERT INTO migrations VALUES (1), (2);";

static const char level_3[] =
    "CREATE TABLE range_tables (\n"
    "  objective TEXT NOT NULL DEFAULT 'time',\n"
    "  space INTEGER NOT NULL REFERENCES spaces,\n"
    "  words TEXT NOT NULL,\n"
    "  gpu INTEGER NOT NULL REFERENCES gpus,\n"
    "  problem TEXT NOT NULL,\n"
    "  fills_gaps INTEGER NOT NULL,\n"
    "  origin INTEGER NOT NULL REFERENCES origins,\n"
    "  regions TEXT NOT NULL,\n"
    "  run INTEGER REFERENCES runs,\n"
    "  verify_hash TEXT NOT NULL,\n"
    "  trial_count INTEGER NOT NULL,\n"
    "  settled_hash TEXT NOT NULL,\n"
    "  is_provisional INTEGER NOT NULL,\n"
    "  held_out_sizes INTEGER NOT NULL,\n"
    "  mean_loss REAL NOT NULL,\n"
    "  worst_loss REAL NOT NULL,\n"
    "  winner_count INTEGER NOT NULL,\n"
    "  call_pattern TEXT,\n"
    "  PRIMARY KEY (objective, space, words, gpu, problem, fills_gaps, origin));"
    "ALTER TABLE runs ADD COLUMN call_pattern TEXT;"
    "ALTER TABLE winners ADD COLUMN call_pattern TEXT;"
    "INSERT INTO migrations VALUES (3);";

static const char level_4[] = "ALTER TABLE trials ADD COLUMN sustained_us REAL;"
                              "ALTER TABLE trials ADD COLUMN energy_uj REAL;"
                              "ALTER TABLE winners ADD COLUMN is_sustained INTEGER;"
                              "ALTER TABLE winners ADD COLUMN energy_uj REAL;"
                              "ALTER TABLE winners ADD COLUMN baselines TEXT;"
                              "INSERT INTO migrations VALUES (4);";

/* migrations[n] takes a file from level n to n + 1. A released one never changes. */
static const char *const migrations[] = {level_1, level_2, level_3, level_4};
static_assert(KT_COUNT(migrations) == KT_SCHEMA_LEVEL, "one migration for each level");

/* The messages of the ktune that wrote level 1. Nothing else may parse a message. */
#define AFTER(prefix) "substr(detail, instr(detail, '" prefix "') + length('" prefix "'))"
#define UP_TO(text, end) "substr(" text ", 1, instr(" text " || " end ", " end ") - 1)"
#define FIRST_LINE UP_TO("detail", "char(10)")
#define AUDIT "in the audit at "
#define RAN_OVER "it ran for over "
#define STALLED "the compiler stalled for over "

/* clang-format off */
static const char complete_level_1_rows[] =
    "UPDATE runs SET compiler = iif(instr(settings, 'compiler=nvcc'), 'nvcc', 'nvrtc'),"
    " is_exhaustive = " KT_LEVEL_1_IS_EXHAUSTIVE " WHERE compiler IS NULL;"

    "UPDATE trials SET"
    " stage = CASE WHEN detail GLOB '" AUDIT "*' THEN 'audit'"
    "  WHEN outcome IN ('bad-access', 'race') THEN 'sanitizer' ELSE 'search' END,"
    " cause = CASE WHEN outcome = 'timed-out' AND instr(detail, '" RAN_OVER "') THEN 'run-limit'"
    "  WHEN instr(detail, '" STALLED "') THEN 'compile-limit'"
    "  WHEN instr(detail, 'CUDA_ERROR_LAUNCH_TIMEOUT') THEN 'watchdog'"
    "  WHEN outcome = 'compile-failed' AND (instr(" FIRST_LINE ", 'open source file')"
    "   OR instr(" FIRST_LINE ", 'No such file or directory')"
    "   OR instr(" FIRST_LINE ", ''' file not found')) THEN 'missing-header' END,"
    " limit_s = CASE WHEN outcome = 'timed-out' AND instr(detail, '" RAN_OVER "')"
    "  THEN CAST(" AFTER(RAN_OVER) " AS REAL)"
    "  WHEN instr(detail, '" STALLED "') THEN CAST(" AFTER(STALLED) " AS REAL) END,"
    " failed_problem = CASE WHEN detail GLOB '" AUDIT "*=*'"
    "  THEN nullif(" UP_TO("replace(" AFTER(AUDIT) ", ', ', ': ')", "': '") ", 'the one problem') END"
    " WHERE stage IS NULL AND outcome <> 'ok';";
/* clang-format on */

ktune_status kt_schema_version(kt_db *db, int64_t *out, ktune_error *err)
{
    KT_TRY(kt_sql_int(db, out, SQL_PLAIN("PRAGMA user_version"), err));
    if (*out > KT_FORMAT_VERSION)
        return kt_fail(err, KTUNE_ERROR_TOO_NEW,
                       "%s: a newer ktune wrote the database: its format is version %" PRId64
                       ", and ktune " KTUNE_VERSION " reads up to version %d",
                       db->name, *out, KT_FORMAT_VERSION);
    return *out < 0 ? kt_db_damaged(db, err, "its version is negative") : KTUNE_OK;
}

ktune_status kt_schema_level(kt_db *db, int64_t *out, ktune_error *err)
{
    int64_t is_recorded;
    KT_TRY(kt_sql_int(db, &is_recorded,
                      SQL_PLAIN("SELECT 1 FROM sqlite_master WHERE name = 'migrations'"), err));
    if (!is_recorded)
        return kt_schema_version(db, out, err);
    KT_TRY(kt_sql_int(db, out, SQL_PLAIN("SELECT max(level) FROM migrations"), err));
    return *out < 2 ? kt_db_damaged(db, err, "it has lost its list of migrations") : KTUNE_OK;
}

ktune_status kt_schema_migrate(kt_db *db, ktune_error *err)
{
    assert(db->is_writer && !sqlite3_get_autocommit(db->sqlite));
    int64_t level;
    KT_TRY(kt_schema_level(db, &level, err));
    if (level == 0) {
        char stamp[80];
        sqlite3_snprintf(sizeof stamp, stamp,
                         "PRAGMA application_id = %d; PRAGMA user_version = %d", KT_APPLICATION_ID,
                         KT_FORMAT_VERSION);
        KT_TRY(kt_sql_script(db, stamp, err));
    }
    for (; level < KT_SCHEMA_LEVEL; level++)
        KT_TRY(kt_sql_script(db, migrations[level], err));
    return kt_sql_script(db, complete_level_1_rows, err);
}

/* These use SQLite directly, since they run while an error of kt_sql_each() is described. */

static int select_column(void *file, int count, char **values, char **names)
{
    (void)count, (void)names;
    return sqlite3_exec(file, values[0], NULL, NULL, NULL) == SQLITE_ERROR;
}

static int read_level(void *level, int count, char **values, char **names)
{
    (void)count, (void)names;
    *(size_t *)level = values[0] ? strtoul(values[0], NULL, 10) : KT_SCHEMA_LEVEL;
    return 0;
}

bool kt_schema_lacks_columns(const kt_db *db)
{
    /* A statement for each column of a new database, to be tried on this one. */
    static const char probes[] =
        "SELECT printf('SELECT %s FROM %s LIMIT 0', c.name, t.name)"
        " FROM sqlite_master AS t, pragma_table_info(t.name) AS c WHERE t.type = 'table'";
    size_t level = 1;
    sqlite3_exec(db->sqlite, "SELECT max(level) FROM migrations", read_level, &level, NULL);
    sqlite3 *model;
    bool lacks = false;
    if (sqlite3_open(":memory:", &model) == SQLITE_OK) {
        for (size_t i = 0; i < level && i < KT_SCHEMA_LEVEL; i++)
            sqlite3_exec(model, migrations[i], NULL, NULL, NULL);
        lacks = sqlite3_exec(model, probes, select_column, db->sqlite, NULL) == SQLITE_ABORT;
    }
    sqlite3_close(model);
    return lacks;
}
