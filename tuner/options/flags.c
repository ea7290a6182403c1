#include "tuner/options/flags.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util/c_locale.h"
#include "base/util/printable.h"
#include "tuner/process/child.h"

enum { MAX_JOBS = 512 };

#define FIELD(name) offsetof(kt_flags, name)

const kt_flag kt_all_flags[] = {
    {"space", KT_FLAG_TEXT, FIELD(space), "FILE",
     "a space's YAML or T1 file, or the name of an installed space"},
    {"problem", KT_FLAG_LIST, FIELD(problem), "KEY=V[,V...]",
     "use these values of a key, or a range such as n=1..2^30; may be repeated"},
    {"problems", KT_FLAG_TEXT, FIELD(problems), "FILE",
     "tune only the problems in this file, such as a KTUNE_LOG"},
    {"strategy", KT_FLAG_TEXT, FIELD(strategy), "NAME",
     "auto (the default), exhaustive, random or model"},
    {"budget", KT_FLAG_TEXT, FIELD(budget), "N|TIME",
     "configs (as in 200) or time (as in 30s) per problem or range"},
    {"timeout", KT_FLAG_TEXT, FIELD(timeout), "TIME", "the time limit of one trial; by default 5s"},
    {"seed", KT_FLAG_TEXT, FIELD(seed), "N", "the search's random seed; by default 0"},
    {"jobs", KT_FLAG_TEXT, FIELD(jobs), "N", "compiler processes; by default one per usable core"},
    {"device", KT_FLAG_TEXT, FIELD(device), "N",
     "the CUDA device number (by default 0) or, for tuning, `all`"},
    {"shard", KT_FLAG_TEXT, FIELD(shard), "I/N",
     "search only shard I of N, from 0; see `tune merge`"},
    {"retune", KT_FLAG_SWITCH, FIELD(retune), "", "measure again instead of reusing stored trials"},
    {"once", KT_FLAG_SWITCH, FIELD(once), "",
     "tune only what has no winner; wait for others that tune the same"},
    {"call-pattern", KT_FLAG_TEXT, FIELD(call_pattern), "NAME",
     "time calls back-to-back, after-kernel or both"},
    {"objective", KT_FLAG_TEXT, FIELD(objective), "NAME",
     "time (the default), energy, or edp: energy times time"},
    {"sustained", KT_FLAG_SWITCH, FIELD(sustained), "",
     "time under a steady load, once clocks and power have settled"},
    {"renew", KT_FLAG_SWITCH, FIELD(renew), "",
     "after an edit, verify and time the stored winners again"},
    {"sanitize", KT_FLAG_SWITCH, FIELD(sanitize), "",
     "reject finalists that fail under compute-sanitizer"},
    {"no-shipped", KT_FLAG_SWITCH, FIELD(no_shipped), "",
     "do not use the shipped winners as priors"},
    {"no-gaps", KT_FLAG_SWITCH, FIELD(no_gaps), "",
     "do not time the winners between the listed sizes"},
    {"prior", KT_FLAG_LIST, FIELD(prior), "FILE",
     "use a recording, T4 file or cache as a prior; may be repeated"},
    {"replay", KT_FLAG_TEXT, FIELD(replay), "FILE",
     "take times from a recording, T4 file or cache, not a GPU"},
    {"gpu", KT_FLAG_TEXT, FIELD(gpu), "NAME", "the GPU's name"},
    {"compile", KT_FLAG_SWITCH, FIELD(compile), "", "also compile every config"},
    {"arch", KT_FLAG_TEXT, FIELD(arch), "sm_NN",
     "the architecture, such as sm_90 (the default) or sm_90a"},
    {"against", KT_FLAG_TEXT, FIELD(against), "EXPORT.json",
     "fail if a winner in this file is stale or missing"},
    {"config", KT_FLAG_LIST, FIELD(config), "KEY=V,...",
     "`default`, `best` or changes to the default; repeat to compare"},
    {"reference", KT_FLAG_TEXT, FIELD(reference), "KEY=V,...",
     "the config that gives the expected outputs, if not the default"},
    {"audit", KT_FLAG_SWITCH, FIELD(audit), "",
     "also check edge-case sizes and misaligned buffers"},
    {"dump", KT_FLAG_TEXT, FIELD(dump), "DIR", "write the buffers to this folder as .npy files"},
    {"format", KT_FLAG_TEXT, FIELD(format), "NAME", "c, json, csv, recording, t4 or kernel-tuner"},
    {"output", KT_FLAG_TEXT, FIELD(output), "FILE",
     "write to this file instead of stdout; also -o"},
    {"stale", KT_FLAG_SWITCH, FIELD(stale), "",
     "remove only stale revisions that lookups no longer use"},
    {"trials", KT_FLAG_SWITCH, FIELD(trials), "",
     "remove only trials that later ones have superseded"},
    {"dry-run", KT_FLAG_SWITCH, FIELD(dry_run), "",
     "only say what would be removed, as `tune prune` alone does"},
    {"db", KT_FLAG_TEXT, FIELD(db), "FILE",
     "the database; by default $KTUNE_DB or $XDG_DATA_HOME/ktune/tuned.db"},
    {"json", KT_FLAG_SWITCH, FIELD(json), "", "print one JSON object"},
    {"helper", KT_FLAG_TEXT, FIELD(helper), "FILE", "the program that child processes run"},
    {"columns", KT_FLAG_TEXT, FIELD(columns), "N", "the width of the table of winners"},
    {0},
};

bool kt_flag_is_among(const kt_flag *flag, const char *names)
{
    char word[32];
    snprintf(word, sizeof word, " %s ", flag->name);
    return strstr(names, word) != NULL;
}

ktune_status kt_flags_set(kt_flags *flags, const kt_flag *flag, const char *typed,
                          const char *value, kt_arena *arena, ktune_error *err)
{
    void *field = (char *)flags + flag->offset;
    if (flag->kind == KT_FLAG_SWITCH && value)
        return kt_fail_at(err, KT_NOWHERE, "%s takes no value", typed);
    if (flag->kind != KT_FLAG_SWITCH && (!value || value[0] == '\0'))
        return kt_fail_at(err, KT_NOWHERE, "%s needs a value: %s", typed, flag->value);
    if (flag->offset == FIELD(problem) || flag->offset == FIELD(config))
        KT_TRY(kt_printable_check(typed, value, KT_NOWHERE, err));
    KT_TRY(KT_GROW(flags->given, flags->given_count, arena, err));
    flags->given[flags->given_count++] = (kt_given_flag){flag, value};
    if (flag->kind == KT_FLAG_LIST)
        return kt_strings_add(field, value, arena, err);
    if (flag->kind == KT_FLAG_SWITCH)
        *(bool *)field = true;
    else
        *(const char **)field = value;
    return KTUNE_OK;
}

ktune_status kt_flag_int(int64_t *out, const char *flag, const char *text, int64_t least,
                         int64_t most, ktune_error *err)
{
    kt_value value;
    if (!text)
        return KTUNE_OK;
    if (kt_value_parse(&value, text, KT_NOWHERE, NULL) == KTUNE_OK && value.kind != KT_BOOL &&
        kt_value_to_int(out, &value) && *out >= least && *out <= most)
        return KTUNE_OK;
    if (most == INT64_MAX)
        return kt_fail_at(err, KT_NOWHERE, "%s needs an integer of at least %" PRId64 ", not '%s'",
                          flag, least, text);
    return kt_fail_at(err, KT_NOWHERE,
                      "%s needs an integer from %" PRId64 " to %" PRId64 ", not '%s'", flag, least,
                      most, text);
}

ktune_status kt_flag_seconds(double *out, const char *flag, const char *text, ktune_error *err)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}};
    char *unit;
    if (!text)
        return KTUNE_OK;
    KT_SCOPED(kt_c_locale) locale = kt_c_locale_enter();
    const double number = strtod(text, &unit);
    for (size_t i = 0; i < KT_COUNT(units) && number > 0 && number < 1e9; i++) {
        if (kt_streq(unit, units[i].name)) {
            *out = number * units[i].seconds;
            return KTUNE_OK;
        }
    }
    return kt_fail_at(err, KT_NOWHERE, "%s needs a time such as 500ms, 30s or 5m, not '%s'", flag,
                      text);
}

ktune_status kt_flag_device(int *out, const kt_flags *flags, ktune_error *err)
{
    int64_t device = 0;
    KT_TRY(kt_flag_int(&device, "--device", flags->device, 0, INT16_MAX, err));
    *out = (int)device;
    return KTUNE_OK;
}

ktune_status kt_flag_shard(kt_shard *out, const kt_flags *flags, ktune_error *err)
{
    char *end = NULL;
    *out = (kt_shard){0};
    if (!flags->shard)
        return KTUNE_OK;
    if (kt_is_digit(flags->shard[0]))
        out->index = strtoul(flags->shard, &end, 10);
    if (end && end[0] == '/' && kt_is_digit(end[1]))
        out->count = strtoul(end + 1, &end, 10);
    if (end && *end == '\0' && out->index < out->count && out->count <= KT_MAX_SHARDS)
        return KTUNE_OK;
    return kt_fail_at(err, KT_NOWHERE,
                      "--shard needs I/N, such as 0/8, with I from 0 to N - 1 and N up to %d; not "
                      "'%s'",
                      KT_MAX_SHARDS, flags->shard);
}

ktune_status kt_flag_jobs(size_t *out, const kt_flags *flags, ktune_error *err)
{
    int64_t jobs = kt_usable_cores() < MAX_JOBS ? (int64_t)kt_usable_cores() : MAX_JOBS;
    KT_TRY(kt_flag_int(&jobs, "--jobs", flags->jobs, 1, MAX_JOBS, err));
    *out = (size_t)jobs;
    return KTUNE_OK;
}
