/* Reading a space's document back from its JSON. SQLite parses it, so libktune needs no other. */
#ifndef KT_DB_DOCUMENT_H
#define KT_DB_DOCUMENT_H

#include "db/db.h"

/* Every node gets `place`, whose file must outlive it. */
ktune_status kt_document_read(kt_db *db, kt_node *out, const char *json, kt_place place,
                              kt_arena *arena, ktune_error *err);

#endif
