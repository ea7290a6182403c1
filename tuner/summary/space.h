/* What a program must know of a space in order to call its kernel: docs/tune-from-c.md has the
 * fields. */
#ifndef KT_TUNER_SUMMARY_SPACE_H
#define KT_TUNER_SUMMARY_SPACE_H

#include "tuner/io/json_write.h"

json_t *kt_space_to_json(const kt_space *space);

#endif
