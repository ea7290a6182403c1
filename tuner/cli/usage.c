#include "tuner/cli/usage.h"

#include <stdio.h>
#include <string.h>

#include "base/util/printable.h"
#include "base/util/suggest.h"
#include "tuner/cli/commands.h"

static const kt_command commands[] = {
    {"", kt_command_tune, NULL,
     " space problem problems strategy budget timeout seed jobs device retune renew no-shipped "
     "no-gaps prior call-pattern"
     " shard sanitize replay gpu ",
     true, "find the fastest correct config for each problem of a space, and store it"},
    {"check", kt_command_check, NULL, " space problem compile arch against budget jobs ", false,
     "check a space and count its configs; needs no GPU"},
    {"run", kt_command_run, NULL,
     " space problem config reference audit timeout sanitize dump device call-pattern ", false,
     "verify and time one config in this process, for ncu or a debugger"},
    {"best", kt_command_best, "SPACE [KEY=VALUE]...", " gpu ", true,
     "show the config that a lookup returns"},
    {"list", kt_command_list, "[SPACE]", " gpu ", true, "show the stored winners"},
    {"explain", kt_command_explain, "SPACE [KEY=VALUE]...", " gpu ", true,
     "show why a winner is fast, and why configs failed"},
    {"report", kt_command_report, "[SPACE]", " gpu output ", true,
     "write the results as one HTML page"},
    {"export", kt_command_export, "[SPACE]", " format gpu problem output ", true,
     "write winners as a C header, JSON or CSV, or trials for a replay or another tuner"},
    {"import", kt_command_import, "FILE...", " space problem gpu ", true,
     "read JSON exports, T4 results and Kernel Tuner caches into the database"},
    {"merge", kt_command_merge, "DB...", "", true,
     "merge other databases, such as those of shards, into the database"},
    {"prune", kt_command_prune, "[SPACE]", " gpu stale trials dry-run ", true,
     "remove stale revisions, superseded trials, or else all of the SPACE or GPU that is named"},
    {"doctor", kt_command_doctor, NULL, "", true,
     "show the driver, GPUs, compilers, headers and database in use, and any conflicts"},
};

typedef struct flag {
    const char *name;
    enum { SWITCH, TEXT, LIST } kind;
    size_t offset;
    const char *value;
    const char *meaning;
} flag;

#define FIELD(name) offsetof(kt_flags, name)

static const flag flags[] = {
    {"space", TEXT, FIELD(space), "FILE",
     "a space's YAML or T1 file, or the name of an installed space"},
    {"problem", LIST, FIELD(problem), "KEY=V[,V...]",
     "use these values of a key, or a range such as n=1..2^30; may be repeated"},
    {"problems", TEXT, FIELD(problems), "FILE",
     "tune only the problems in this file, such as a KTUNE_LOG"},
    {"strategy", TEXT, FIELD(strategy), "NAME", "auto (the default), exhaustive, random or model"},
    {"budget", TEXT, FIELD(budget), "N|TIME",
     "configs (as in 200) or time (as in 30s) per problem or range"},
    {"timeout", TEXT, FIELD(timeout), "TIME", "the time limit of one trial; by default 5s"},
    {"seed", TEXT, FIELD(seed), "N", "the search's random seed; by default 0"},
    {"jobs", TEXT, FIELD(jobs), "N", "compiler processes; by default one per usable core"},
    {"device", TEXT, FIELD(device), "N",
     "the CUDA device number (by default 0) or, for tuning, `all`"},
    {"shard", TEXT, FIELD(shard), "I/N", "search only shard I of N, from 0; see `tune merge`"},
    {"retune", SWITCH, FIELD(retune), "", "measure again instead of reusing stored trials"},
    {"call-pattern", TEXT, FIELD(call_pattern), "NAME",
     "time calls back-to-back, after-kernel or both"},
    {"renew", SWITCH, FIELD(renew), "", "after an edit, verify and time the stored winners again"},
    {"sanitize", SWITCH, FIELD(sanitize), "", "reject finalists that fail under compute-sanitizer"},
    {"no-shipped", SWITCH, FIELD(no_shipped), "", "do not use the shipped winners as priors"},
    {"no-gaps", SWITCH, FIELD(no_gaps), "", "do not time the winners between the listed sizes"},
    {"prior", LIST, FIELD(prior), "FILE",
     "use a recording, T4 file or cache as a prior; may be repeated"},
    {"replay", TEXT, FIELD(replay), "FILE",
     "take times from a recording, T4 file or cache, not a GPU"},
    {"gpu", TEXT, FIELD(gpu), "NAME", "the GPU's name"},
    {"compile", SWITCH, FIELD(compile), "", "also compile every config"},
    {"arch", TEXT, FIELD(arch), "sm_NN", "the architecture, such as sm_90 (the default) or sm_90a"},
    {"against", TEXT, FIELD(against), "EXPORT.json",
     "fail if a winner in this file is stale or missing"},
    {"config", LIST, FIELD(config), "KEY=V,...",
     "`default`, `best` or changes to the default; repeat to compare"},
    {"reference", TEXT, FIELD(reference), "KEY=V,...",
     "the config that gives the expected outputs, if not the default"},
    {"audit", SWITCH, FIELD(audit), "", "also check edge-case sizes and misaligned buffers"},
    {"dump", TEXT, FIELD(dump), "DIR", "write the buffers to this folder as .npy files"},
    {"format", TEXT, FIELD(format), "NAME", "c, json, csv, recording, t4 or kernel-tuner"},
    {"output", TEXT, FIELD(output), "FILE", "write to this file instead of stdout; also -o"},
    {"stale", SWITCH, FIELD(stale), "", "remove only stale revisions that lookups no longer use"},
    {"trials", SWITCH, FIELD(trials), "", "remove only trials that later ones have superseded"},
    {"dry-run", SWITCH, FIELD(dry_run), "",
     "only say what would be removed, as `tune prune` alone does"},
    {"db", TEXT, FIELD(db), "FILE",
     "the database; by default $KTUNE_DB or $XDG_DATA_HOME/ktune/tuned.db"},
    {"json", SWITCH, FIELD(json), "", "print one JSON object"},
};

static bool takes(const kt_command *command, const flag *f)
{
    char word[32];
    snprintf(word, sizeof word, " %s ", f->name);
    return strstr(" db json ", word) || strstr(command->flags, word);
}

void kt_print_help(const kt_command *command)
{
    const bool is_main = command == commands;
    printf("usage: tune%s%s%s%s [FLAG]...\n  %s\n\n", is_main ? " --space FILE" : " ",
           command->name, command->operands ? " " : "", command->operands ? command->operands : "",
           command->purpose);
    for (const flag *f = flags; f < flags + KT_COUNT(flags); f++)
        if (takes(command, f))
            printf("  --%s %-*s %s\n", f->name, 21 - (int)strlen(f->name), f->value, f->meaning);
    if (!is_main)
        return;
    printf("\nOther commands, each with its own --help:\n");
    for (size_t i = 1; i < KT_COUNT(commands); i++)
        printf("  tune %-7s %s\n", commands[i].name, commands[i].purpose);
    printf("\nExit status: 0 success; 1 failure; 2 bad usage or input.\n");
}

static ktune_status find_command(const kt_command **out, const char *word, ktune_error *err)
{
    kt_suggestion suggestion = {.typed = word};
    for (size_t i = 1; i < KT_COUNT(commands); i++) {
        *out = &commands[i];
        if (kt_streq(word, commands[i].name))
            return KTUNE_OK;
        kt_suggestion_add(&suggestion, commands[i].name);
    }
    if (strstr(word, ".y") || strstr(word, ".json"))
        return kt_fail_at(err, KT_NOWHERE, "to tune a space, say: tune --space %s", word);
    const ktune_status status = kt_fail_at(err, KT_NOWHERE, "unknown command '%s'", word);
    kt_suggestion_append(&suggestion, err);
    return status;
}

typedef struct parser {
    kt_invocation *call;
    char **next;
    bool is_given[KT_COUNT(flags)];
    kt_arena *arena;
    ktune_error *err;
} parser;

static ktune_status find_flag(parser *p, const flag **out, const char *typed)
{
    kt_suggestion suggestion = {.typed = typed};
    for (*out = flags; *out < flags + KT_COUNT(flags); ++*out) {
        const char *name = kt_arena_printf(p->arena, "--%s", (*out)->name);
        KT_TRY(KT_GOT(name, p->err));
        if (kt_streq(kt_streq(typed, "-o") ? "--output" : typed, name))
            return KTUNE_OK;
        kt_suggestion_add(&suggestion, name);
    }
    const ktune_status status = kt_fail_at(p->err, KT_NOWHERE, "unknown flag '%s'", typed);
    kt_suggestion_append(&suggestion, p->err);
    return status;
}

static ktune_status parse_flag(parser *p, const char *word)
{
    const char *equals = strchr(word, '=');
    const char *typed = equals ? kt_arena_copy(p->arena, word, (size_t)(equals - word)) : word;
    const flag *f;
    KT_TRY(KT_GOT(typed, p->err));
    KT_TRY(find_flag(p, &f, typed));
    void *field = (char *)&p->call->flags + f->offset;
    if (f->kind != LIST && p->is_given[f - flags])
        return kt_fail_at(p->err, KT_NOWHERE, "%s is given twice", typed);
    p->is_given[f - flags] = true;
    if (f->kind == SWITCH) {
        *(bool *)field = true;
        return equals ? kt_fail_at(p->err, KT_NOWHERE, "%s takes no value", typed) : KTUNE_OK;
    }
    const bool has_next = *p->next && !kt_starts_with(*p->next, "--");
    const char *value = equals ? equals + 1 : has_next ? *p->next++ : "";
    if (value[0] == '\0')
        return kt_fail_at(p->err, KT_NOWHERE, "%s needs a value: %s", typed, f->value);
    if (f->offset == FIELD(problem) || f->offset == FIELD(config))
        KT_TRY(kt_printable_check(typed, value, KT_NOWHERE, p->err));
    if (f->kind == LIST)
        return kt_strings_add(field, value, p->arena, p->err);
    *(const char **)field = value;
    return KTUNE_OK;
}

static ktune_status parse_word(parser *p, const char *word, bool may_be_flag)
{
    kt_invocation *call = p->call;
    if (may_be_flag && (kt_streq(word, "--help") || kt_streq(word, "-h")))
        call->wants_help = true;
    else if (may_be_flag && kt_streq(word, "--version"))
        call->wants_version = true;
    else if (may_be_flag && word[0] == '-' && word[1] != '\0')
        return parse_flag(p, word);
    else if (call->command == commands)
        return find_command(&call->command, word, p->err);
    else if (!call->command->operands)
        return kt_fail_at(p->err, KT_NOWHERE, "tune %s takes only flags, not '%s'",
                          call->command->name, word);
    else
        return kt_strings_add(&call->flags.operands, word, p->arena, p->err);
    return KTUNE_OK;
}

ktune_status kt_invocation_parse(kt_invocation *out, int argc, char **argv, kt_arena *arena,
                                 ktune_error *err)
{
    parser p = {.call = out, .next = argv + (argc > 0), .arena = arena, .err = err};
    *out = (kt_invocation){.command = commands};
    for (bool has_flags = true; *p.next;) {
        const char *word = *p.next++;
        if (has_flags && kt_streq(word, "--"))
            has_flags = false;
        else
            KT_TRY(parse_word(&p, word, has_flags));
    }
    for (size_t i = 0; i < KT_COUNT(flags); i++)
        if (p.is_given[i] && !takes(out->command, &flags[i]))
            return kt_fail_at(err, KT_NOWHERE, "tune%s%s does not take --%s; see --help",
                              out->command == commands ? "" : " ", out->command->name,
                              flags[i].name);
    return KTUNE_OK;
}
