/* Writing JSON on one line, with reals in their shortest exact spelling. */
#ifndef KT_BASE_DOCUMENT_JSON_H
#define KT_BASE_DOCUMENT_JSON_H

#include "base/document/node.h"
#include "base/expr/value.h"
#include "base/util/text.h"

void kt_json_add_bytes(kt_text *json, const char *string, size_t size);
void kt_json_add_string(kt_text *json, const char *string);

/* `"name": `, after a comma unless it is the first member. */
void kt_json_add_name(kt_text *json, const char *name, bool is_first);

/* A real that is not finite becomes null. */
void kt_json_add_value(kt_text *json, kt_value value);

/* Every scalar of a document is a string. */
void kt_json_add_node(kt_text *json, const kt_node *node);

#endif
