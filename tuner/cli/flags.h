/* The command line, once read. A flag that a command does not take never gets this far. */
#ifndef KT_TUNER_CLI_FLAGS_H
#define KT_TUNER_CLI_FLAGS_H

#include "base/space/program.h"
#include "base/trial/shard.h"
#include "tuner/compile/pool.h"

/* Each text is NULL, and each list empty, if its flag was not given. */
typedef struct kt_flags {
    kt_strings operands; /* what follows the command and is no flag */

    const char *db; /* the default path if not given; NULL only for a command that needs none */
    bool json;

    const char *space;
    kt_strings problem;
    const char *problems;
    const char *strategy;
    const char *budget;
    const char *timeout;
    const char *call_pattern;
    const char *seed;
    const char *jobs;
    const char *device;
    const char *shard;
    bool retune;
    bool renew;
    bool sanitize;
    bool no_shipped;
    bool no_gaps;
    const char *replay;
    kt_strings prior;
    const char *gpu;

    bool compile;
    const char *arch;
    const char *against;
    kt_strings config;
    const char *reference;
    bool audit;
    const char *dump;
    const char *format;
    const char *output;
    bool stale;
    bool trials;
    bool dry_run;
} kt_flags;

/* `tune` is its own helper, so that it is one file and its children come from the same build. */
#define KT_OWN_PROGRAM "/proc/self/exe"

/* For the commands that compile, but have no session to stop. */
extern const kt_control kt_own_control;

/* These read a flag's text, and leave `*out` alone if that is NULL. The error names the flag. */
ktune_status kt_flag_int(int64_t *out, const char *flag, const char *text, int64_t least,
                         int64_t most, ktune_error *err);

/* `500ms`, `2s`, `5m` or `1h`; with no unit, seconds. */
ktune_status kt_flag_seconds(double *out, const char *flag, const char *text, ktune_error *err);

ktune_status kt_flag_device(int *out, const kt_flags *flags, ktune_error *err);
ktune_status kt_flag_shard(kt_shard *out, const kt_flags *flags, ktune_error *err);
ktune_status kt_flag_jobs(size_t *out, const kt_flags *flags, ktune_error *err);

/* Load the space that `--space` names, and print any warnings. `path` may be NULL. */
ktune_status kt_flag_space(kt_space **out, const char **path, const kt_flags *flags,
                           kt_arena *arena, ktune_error *err);

/* The same, but a T1 file with no kernel to run gives a bare space, which has no path. */
ktune_status kt_flag_space_or_bare(kt_space **out, const char **path, const kt_flags *flags,
                                   kt_arena *arena, ktune_error *err);

/* kt_compiler_choose() for that space, and print its note. */
ktune_status kt_flag_choose_compiler(kt_space *space, const kt_gpu *gpu, kt_pool *pool,
                                     kt_arena *arena, ktune_error *err);

#endif
