/* One space's part of an exported header: its types, data, lists and functions. */
#ifndef KT_TUNER_EXPORT_C_SECTION_H
#define KT_TUNER_EXPORT_C_SECTION_H

#include "base/util/strings.h"
#include "base/util/text.h"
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

/* Append the part to `out`, a comment on its winners to `summary`, and its macros to the list. */
ktune_status kt_c_add_section(kt_text *out, kt_text *summary, kt_strings *hidden_macros,
                              const kt_c_tables *tables, const char *prefix, kt_arena *arena,
                              ktune_error *err);

#endif
