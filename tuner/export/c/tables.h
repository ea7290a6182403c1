/* The tables of one space that an exported header holds, opened as the library opens them. */
#ifndef KT_TUNER_EXPORT_C_TABLES_H
#define KT_TUNER_EXPORT_C_TABLES_H

#include "runtime/table.h"

/* One for each GPU and each choice of the keys that select a table. A GPU with no name is last. */
typedef struct kt_c_tables {
    ktune_table **items;
    size_t count;
} kt_c_tables;

/* String keys select a table, as do sizes that shape the code. The other sizes are a lookup's. */
static inline bool kt_c_selects_table(const kt_key *key)
{
    return key->match == KT_KEY_STRING || key->affects_code;
}

/*
 * For `gpu`; or if that is NULL, for each GPU with winners and for an unknown one. `path` may be
 * NULL. NOT_FOUND if the space has no winners. Close the tables even if this fails.
 */
ktune_status kt_c_tables_open(kt_c_tables *out, const char *path, const char *space,
                              const char *gpu, kt_arena *arena, ktune_error *err);
void kt_c_tables_close(kt_c_tables *tables);

#endif
