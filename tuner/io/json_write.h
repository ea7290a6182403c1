/*
 * Writing JSON with Jansson. As in json_pack(), a NULL value stands for a failure to build one and
 * makes its container NULL, so one check at the end is enough.
 */
#ifndef KT_TUNER_IO_JSON_WRITE_H
#define KT_TUNER_IO_JSON_WRITE_H

#include <jansson.h>

#include "base/space/space.h"
#include "base/util/text.h"

json_t *kt_json_value(const kt_value *value);

/* `values` has one value for each of the space's problem keys, or for each of its params. */
json_t *kt_json_problem(const kt_space *space, const kt_value *values);
json_t *kt_json_config(const kt_space *space, const kt_value *values);

/* A number if it is above 0, and otherwise null. */
json_t *kt_json_if_known(double number);

/* These take over the item. After a failure, the container is released and NULL. */
void kt_json_append(json_t **array, json_t *item);
void kt_json_set(json_t **object, const char *name, json_t *item);

/*
 * Add `before`, then the members of `object` without its braces, with `separator` between them, and
 * release it. Each member is on one line if `indent` is 0. Floats read back exactly. A long file is
 * written in such pieces, to save memory.
 */
ktune_status kt_json_add_members(kt_text *out, const char *before, json_t *object,
                                 const char *separator, size_t indent, ktune_error *err);

#endif
