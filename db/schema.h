/* The format of the file, and the migrations that extend it. docs/database.md has the rules. */
#ifndef KT_DB_SCHEMA_H
#define KT_DB_SCHEMA_H

#include "db/db.h"

enum {
    KT_APPLICATION_ID = 0x4B54554E, /* "KTUN" */
    KT_FORMAT_VERSION = 1,          /* user_version: the oldest reader that can use the file */
    KT_SCHEMA_LEVEL = 4             /* the number of migrations */
};

/* Level 1 has this fact only as text. Readers do not migrate, so they need the rule too. */
#define KT_LEVEL_1_IS_EXHAUSTIVE "(instr(settings, 'strategy=exhaustive') > 0)"

/* The file's version: 0 if it has no tables yet. Fails with TOO_NEW if this ktune is too old. */
ktune_status kt_schema_version(kt_db *db, int64_t *out, ktune_error *err);

/* The number of migrations that the file has had, which may be more than this ktune knows. */
ktune_status kt_schema_level(kt_db *db, int64_t *out, ktune_error *err);

/*
 * Bring the file up to KT_SCHEMA_LEVEL, and complete the rows that an older ktune wrote, before or
 * after the file was first migrated. The caller holds the write lock.
 */
ktune_status kt_schema_migrate(kt_db *db, ktune_error *err);

/* Whether a table or column is missing that the file's level should have. */
bool kt_schema_lacks_columns(const kt_db *db);

#endif
