/* The format of the file: whose it is, its version, and the way from each version to the next. */
#ifndef KT_DB_SCHEMA_H
#define KT_DB_SCHEMA_H

#include "db/db.h"

enum { KT_APPLICATION_ID = 0x4B54554E /* "KTUN" */, KT_SCHEMA_VERSION = 1 };

/* The file's version: 0 if it has no tables yet. Fails with TOO_NEW for a later ktune's. */
ktune_status kt_schema_version(kt_db *db, int64_t *out, ktune_error *err);

/* Bring the file up to KT_SCHEMA_VERSION. The caller holds the write lock. */
ktune_status kt_schema_migrate(kt_db *db, ktune_error *err);

/* Whether a table or column is missing that the file's version should have. */
bool kt_schema_lacks_columns(const kt_db *db);

#endif
