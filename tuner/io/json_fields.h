/* Reading JSON field by field, with errors that say where: "FILE: winners[3].time_us: ...". */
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

/* These are valid as long as `parent` is. */
kt_field kt_field_member(const kt_field *parent, const char *name);
kt_field kt_field_item(const kt_field *parent, size_t index);

/* Pass `status` on. If it is INVALID, put the field's path before the error's message. */
ktune_status kt_field_locate(kt_field field, ktune_status status);

#define kt_field_fail(field, ...)                                                                  \
    (kt_field_locate(field, kt_fail_at((field).err, KT_NOWHERE, __VA_ARGS__)),                     \
     (ktune_status)KTUNE_ERROR_INVALID)

/* Classify or report an error of Jansson's parser. Clear `errno` before parsing. */
bool kt_json_ran_out_of_memory(const json_error_t *fault);
ktune_status kt_json_fail(const json_error_t *fault, kt_place place, ktune_error *err);

ktune_status kt_field_expect(kt_field field, json_type object_or_array);
ktune_status kt_field_text(const char **out, kt_field field);
ktune_status kt_field_hash(uint64_t *out, kt_field field);

/* Neither may be negative. Null, or a missing field, reads as 0. */
ktune_status kt_field_amount(double *out, kt_field field);
ktune_status kt_field_count(int64_t *out, kt_field field);

/* A string stays a string, even if it spells a number. */
ktune_status kt_field_value(kt_value *out, kt_field field);

/* As a document: every scalar becomes a text, and a member that is null is left out. */
ktune_status kt_field_node(kt_node *out, kt_field field);

/* The same for a file's text. The nodes have their lines and columns in `path`. */
ktune_status kt_json_parse(kt_node *out, const char *text, const char *path, kt_arena *arena,
                           ktune_error *err);

#endif
