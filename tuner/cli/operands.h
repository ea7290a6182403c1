/* The operands `SPACE [KEY=VALUE]...`. */
#ifndef KT_TUNER_CLI_OPERANDS_H
#define KT_TUNER_CLI_OPERANDS_H

#include "tuner/options/flags.h"

/* The space's name, for which its file may stand. There must be an operand. */
ktune_status kt_operands_space(const char **out, const kt_flags *flags, kt_arena *arena,
                               ktune_error *err);

/* The others, as one line of settings. */
ktune_status kt_operands_query(const char **out, const kt_flags *flags, kt_arena *arena,
                               ktune_error *err);

#endif
