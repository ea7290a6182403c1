/* The flags of `tune`, which are also the options of a ktune_tuner. */
#ifndef KT_TUNER_OPTIONS_FLAGS_H
#define KT_TUNER_OPTIONS_FLAGS_H

#include "base/space/program.h"
#include "base/trial/shard.h"

typedef struct kt_flag {
    const char *name;
    enum { KT_FLAG_SWITCH, KT_FLAG_TEXT, KT_FLAG_LIST } kind;
    size_t offset;     /* of its field in kt_flags */
    const char *value; /* these two are for --help */
    const char *meaning;
} kt_flag;

/* The last one's name is NULL. */
extern const kt_flag kt_all_flags[];

/* Those that tuning takes, other than --db and --json. */
#define KT_TUNING_FLAGS                                                                            \
    " space problem problems strategy budget timeout seed jobs device retune once renew"           \
    " no-shipped no-gaps prior call-pattern objective sustained shard sanitize replay gpu "

/* Whether it is in such a list of names, each of which is between spaces. */
bool kt_flag_is_among(const kt_flag *flag, const char *names);

typedef struct kt_given_flag {
    const kt_flag *flag;
    const char *value; /* NULL for a switch */
} kt_given_flag;

/* Each text is NULL, and each list empty, if its flag was not given. */
typedef struct kt_flags {
    kt_strings operands; /* what follows the command and is no flag */
    kt_given_flag *given;
    size_t given_count;

    const char *db; /* the default path if not given; NULL only for a command that needs none */
    bool json;

    const char *space;
    kt_strings problem;
    const char *problems;
    const char *strategy;
    const char *budget;
    const char *timeout;
    const char *call_pattern;
    const char *objective;
    bool sustained;
    const char *seed;
    const char *jobs;
    const char *device;
    const char *shard;
    bool retune;
    bool once;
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

    /* No command takes these; a ktune_tuner does. */
    const char *helper;
    const char *columns;
} kt_flags;

/* Set its field to `value`, which is not copied. An error calls the flag `typed`. */
ktune_status kt_flags_set(kt_flags *flags, const kt_flag *flag, const char *typed,
                          const char *value, kt_arena *arena, ktune_error *err);

/* These read a flag's text, and leave `*out` alone if that is NULL. The error names the flag. */
ktune_status kt_flag_int(int64_t *out, const char *flag, const char *text, int64_t least,
                         int64_t most, ktune_error *err);

/* `500ms`, `2s`, `5m` or `1h`; with no unit, seconds. */
ktune_status kt_flag_seconds(double *out, const char *flag, const char *text, ktune_error *err);

ktune_status kt_flag_device(int *out, const kt_flags *flags, ktune_error *err);
ktune_status kt_flag_shard(kt_shard *out, const kt_flags *flags, ktune_error *err);
ktune_status kt_flag_jobs(size_t *out, const kt_flags *flags, ktune_error *err);

#endif
