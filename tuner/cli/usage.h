/* The commands of `tune`: one table drives both the parser and --help. */
#ifndef KT_TUNER_CLI_USAGE_H
#define KT_TUNER_CLI_USAGE_H

#include "tuner/options/flags.h"

typedef struct kt_command {
    const char *name; /* empty for tuning itself */
    ktune_status (*run)(const kt_flags *flags, kt_arena *arena, ktune_error *err);
    const char *operands; /* as --help shows them; NULL if it takes none */
    const char *flags;    /* that it takes beside --db and --json, each between spaces */
    bool needs_db;
    const char *purpose;
} kt_command;

typedef struct kt_invocation {
    const kt_command *command;
    kt_flags flags;
    bool wants_help;
    bool wants_version;
} kt_invocation;

ktune_status kt_invocation_parse(kt_invocation *out, int argc, char **argv, kt_arena *arena,
                                 ktune_error *err);
void kt_print_help(const kt_command *command);

#endif
