/* A YAML file as a document. */
#ifndef KT_TUNER_SPACE_YAML_PARSE_H
#define KT_TUNER_SPACE_YAML_PARSE_H

#include "base/document/node.h"

/*
 * Aliases and merge keys are resolved, entries with no value are dropped, and what YAML mangles in
 * unquoted expressions is put back together. Places point at `path`. libyaml decodes UTF-8, and
 * UTF-16 that has a byte-order mark.
 */
ktune_status kt_yaml_parse(kt_node *out, const char *bytes, size_t size, const char *path,
                           kt_arena *arena, ktune_error *err);

#endif
