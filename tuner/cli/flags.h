/* The command line, once read. A flag that a command does not take never gets this far. */
#ifndef KT_TUNER_CLI_FLAGS_H
#define KT_TUNER_CLI_FLAGS_H

#include "base/program.h"

/* Each text is NULL, and each list empty, if its flag was not given. */
typedef struct kt_flags {
    kt_strings operands; /* what follows the command and is no flag */

    const char *db; /* never NULL: the default path if not given */
    bool json;

    const char *space;
    kt_strings problem;
    const char *problems;
    const char *strategy;
    const char *budget;
    const char *timeout;
    const char *seed;
    const char *jobs;
    const char *device;
    bool retune;
    bool no_shipped;
    const char *replay;
    kt_strings prior;
    const char *gpu;

    bool compile;
    const char *arch;
    const char *against;
    kt_strings config;
    const char *dump;
    const char *format;
    const char *output;
} kt_flags;

#endif
