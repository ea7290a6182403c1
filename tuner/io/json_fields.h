/* Reading a JSON file field by field, with errors that say where: "FILE: winners[3].time_us: ...".
 */
#ifndef KT_TUNER_IO_JSON_FIELDS_H
#define KT_TUNER_IO_JSON_FIELDS_H

#include <jansson.h>

#include "base/document/node.h"
#include "base/expr/value.h"

/* A value, and the way to it. Texts that are read from it are copied into `arena`. */
typedef struct kt_field {
    json_t *json; /* NULL if it is missing */
    const struct kt_field *parent;
    const char *name; /* in its object; NULL in an array; the file's path for the root */
    size_t index;
    kt_arena *arena;
    ktune_error *err;
} kt_field;

/* The root of a file's text. Release `out->json` with json_decref(). */
ktune_status kt_field_parse(kt_field *out, const char *text, const char *path, kt_arena *arena,
                            ktune_error *err);

/* These are valid as long as `parent` is. */
kt_field kt_field_member(const kt_field *parent, const char *name);
kt_field kt_field_item(const kt_field *parent, size_t index);

/* Put the field's place before the error's message. */
void kt_field_locate(kt_field field);

#define kt_field_fail(field, ...)                                                                  \
    (kt_error_set((field).err, KTUNE_ERROR_INVALID, KT_NOWHERE, __VA_ARGS__),                      \
     kt_field_locate(field), (ktune_status)KTUNE_ERROR_INVALID)

ktune_status kt_field_expect(kt_field field, json_type object_or_array);
ktune_status kt_field_text(const char **out, kt_field field);
ktune_status kt_field_hash(uint64_t *out, kt_field field);

/* Neither may be negative. Null, or a missing field, reads as 0. */
ktune_status kt_field_amount(double *out, kt_field field);
ktune_status kt_field_count(int64_t *out, kt_field field);

/* A string is always a word. */
ktune_status kt_field_value(kt_value *out, kt_field field);

/* A document, whose scalars are strings. */
ktune_status kt_field_node(kt_node *out, kt_field field);

#endif
