/* A space's document as JSON whose every scalar is a string. SQLite does the parsing. */
#ifndef KT_DB_DOCUMENT_H
#define KT_DB_DOCUMENT_H

#include "base/text.h"
#include "db/db.h"

void kt_document_write(kt_text *json, const kt_node *document);

/* Every node gets `place`, whose file must outlive it. */
ktune_status kt_document_read(kt_db *db, kt_node *out, const char *json, kt_place place,
                              kt_arena *arena, ktune_error *err);

#endif
