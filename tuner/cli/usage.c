#include "tuner/cli/usage.h"

#include <stdio.h>
#include <string.h>

#include "base/util/suggest.h"
#include "tuner/cli/commands.h"

static const kt_command commands[] = {
    {"", kt_command_tune, NULL, KT_TUNING_FLAGS, true,
     "find the fastest correct config for each problem of a space, and store it"},
    {"check", kt_command_check, NULL, " space problem compile arch against budget jobs ", false,
     "check a space and count its configs; needs no GPU"},
    {"run", kt_command_run, NULL,
     " space problem config reference audit timeout sanitize dump device call-pattern sustained ",
     false, "verify and time one config in this process, for ncu or a debugger"},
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

static bool takes(const kt_command *command, const kt_flag *f)
{
    return kt_flag_is_among(f, " db json ") || kt_flag_is_among(f, command->flags);
}

void kt_print_help(const kt_command *command)
{
    const bool is_main = command == commands;
    printf("usage: tune%s%s%s%s [FLAG]...\n  %s\n\n", is_main ? " --space FILE" : " ",
           command->name, command->operands ? " " : "", command->operands ? command->operands : "",
           command->purpose);
    for (const kt_flag *f = kt_all_flags; f->name; f++)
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
    kt_arena *arena;
    ktune_error *err;
} parser;

static ktune_status find_flag(parser *p, const kt_flag **out, const char *typed)
{
    kt_suggestion suggestion = {.typed = typed};
    for (*out = kt_all_flags; (*out)->name; ++*out) {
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

static bool is_given(const kt_flags *flags, const kt_flag *f)
{
    for (size_t i = 0; i < flags->given_count; i++)
        if (flags->given[i].flag == f)
            return true;
    return false;
}

static ktune_status parse_flag(parser *p, const char *word)
{
    const char *equals = strchr(word, '=');
    const char *typed = equals ? kt_arena_copy(p->arena, word, (size_t)(equals - word)) : word;
    const char *value = equals ? equals + 1 : NULL;
    const kt_flag *f;
    KT_TRY(KT_GOT(typed, p->err));
    KT_TRY(find_flag(p, &f, typed));
    if (f->kind != KT_FLAG_LIST && is_given(&p->call->flags, f))
        return kt_fail_at(p->err, KT_NOWHERE, "%s is given twice", typed);
    if (!value && f->kind != KT_FLAG_SWITCH && *p->next && !kt_starts_with(*p->next, "--"))
        value = *p->next++;
    return kt_flags_set(&p->call->flags, f, typed, value, p->arena, p->err);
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
    for (const kt_flag *f = kt_all_flags; f->name; f++)
        if (is_given(&out->flags, f) && !takes(out->command, f))
            return kt_fail_at(err, KT_NOWHERE, "tune%s%s does not take --%s; see --help",
                              out->command == commands ? "" : " ", out->command->name, f->name);
    return KTUNE_OK;
}
