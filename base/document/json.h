/*
 * A document as the JSON text that a database stores. The tuner writes all other JSON with Jansson,
 * which libktune must not depend on.
 */
#ifndef KT_BASE_DOCUMENT_JSON_H
#define KT_BASE_DOCUMENT_JSON_H

#include "base/document/node.h"
#include "base/util/text.h"

/* On one line. Every scalar of a document is a string. */
void kt_json_add_node(kt_text *json, const kt_node *node);

#endif
