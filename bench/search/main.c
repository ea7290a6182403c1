/* How close each search comes to the best config of recorded tables, and at what cost. */
#include <getopt.h>
#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench/search/report.h"

static const char usage[] =
    "usage: ktune-bench-search FOLDER [options]\n"
    "\n"
    "Replays searches on each KERNEL.GPU.csv in FOLDER. Tables of the same KERNEL\n"
    "serve as each other's priors.\n"
    "\n"
    "  --seeds N     runs for each table (60)\n"
    "  --only A,B    scenarios: random, model, table (these three by default), run, runs, winner\n"
    "  --trials N    in each run; at least 200, which is the default\n"
    "  --open N      proposals open at once, observed in a random order (1)\n"
    "  --noise P     put each time off by up to P percent (0)\n"
    "  --settle      go on until the search would stop, and show its loss then\n"
    "  --tables      show each table as well as the mean\n"
    "  --json\n";

enum { MAX_PRIORS = 4, PRIOR_TRIALS = 200 };

typedef enum prior_kind { NOTHING, WHOLE_TABLE, SHORT_RUN, WINNER } prior_kind;

typedef struct scenario {
    const char *name;
    const char *label;
    kt_strategy strategy;
    prior_kind prior_kind;
    size_t priors; /* at most */
} scenario;

static const scenario scenarios[] = {
    {"random", "random search", KT_STRATEGY_RANDOM, NOTHING, 0},
    {"model", "model, knowing nothing", KT_STRATEGY_MODEL, NOTHING, 0},
    {"table", "model, given one other GPU's table", KT_STRATEGY_MODEL, WHOLE_TABLE, 1},
    {"run", "model, given 200 trials on one other GPU", KT_STRATEGY_MODEL, SHORT_RUN, 1},
    {"runs", "model, given 200 trials on up to four", KT_STRATEGY_MODEL, SHORT_RUN, MAX_PRIORS},
    {"winner", "model, given one other GPU's winner", KT_STRATEGY_MODEL, WINNER, 1},
};

typedef struct bench {
    const char *folder;
    bool runs[KT_COUNT(scenarios)];
    bool shows_tables;
    replay_rules rules;
    report report;
    kt_arena arena;
    table *tables;
    size_t table_count;
} bench;

/* The next table after `index`, going round, of the same kernel as `t` but not `t`; or NULL. */
static const table *next_of_same_kernel(const bench *b, const table *t, size_t *index)
{
    for (size_t i = 0; i < b->table_count; i++) {
        const table *other = &b->tables[++*index % b->table_count];
        if (other != t && kt_streq(other->space->name, t->space->name))
            return other;
    }
    return NULL;
}

static void keep_winner(kt_prior *prior, size_t width)
{
    size_t winner = 0;
    for (size_t i = 1; i < prior->count; i++)
        winner = prior->times[i] < prior->times[winner] ? i : winner;
    *prior = (kt_prior){&prior->configs[winner * width], &prior->times[winner], 1};
}

/* Search `other`'s rows, which `prior` holds as configs of `t`'s space, and keep the trials. */
static ktune_status keep_short_run(kt_prior *prior, const table *t, uint64_t seed, kt_arena *arena,
                                   ktune_error *err)
{
    table other = {.space = t->space, .rows = *prior};
    replay_result result;
    ktune_status status = table_index(&other, err);
    const kt_search_setup setup = {KT_STRATEGY_MODEL, t->space, other.domain, ~seed, NULL, 0};
    if (status == KTUNE_OK)
        status = replay(&result, &other, &setup, &(replay_rules){.trials = PRIOR_TRIALS, .open = 1},
                        arena, err);
    if (status == KTUNE_OK)
        *prior = result.observed;
    table_close(&other);
    return status;
}

/* The seeds go round the table's relatives in turn, helpful or not. */
static ktune_status find_priors(kt_prior *priors, size_t *count, const bench *b, const table *t,
                                const scenario *s, uint64_t seed, kt_arena *arena, ktune_error *err)
{
    size_t index = b->table_count - 1;
    const table *first = NULL;
    for (uint64_t i = 0; i < seed; i++)
        next_of_same_kernel(b, t, &index);
    for (*count = 0; *count < s->priors; ++*count) {
        const table *other = next_of_same_kernel(b, t, &index);
        kt_prior *prior = &priors[*count];
        if (!other || other == first)
            break;
        first = first ? first : other;
        KT_TRY(kt_recording_configs(prior, NULL, &other->recording, t->space, arena, err));
        if (prior->count > 0 && s->prior_kind == SHORT_RUN)
            KT_TRY(keep_short_run(prior, t, seed, arena, err));
        if (prior->count > 0 && s->prior_kind == WINNER)
            keep_winner(prior, t->space->param_count);
    }
    return KTUNE_OK;
}

/* A scenario that needs a prior counts no run for a table that has no relative. */
static ktune_status run_once(tally *own, tally *all, const bench *b, const table *t,
                             const scenario *s, uint64_t seed, kt_arena *arena, ktune_error *err)
{
    kt_prior priors[MAX_PRIORS];
    kt_search_setup setup = {s->strategy, t->space, t->domain, seed, priors, 0};
    replay_result result;
    KT_TRY(find_priors(priors, &setup.prior_count, b, t, s, seed, arena, err));
    if (s->priors > 0 && setup.prior_count == 0)
        return KTUNE_OK;
    KT_TRY(replay(&result, t, &setup, &b->rules, arena, err));
    tally_add(own, &result);
    tally_add(all, &result);
    return KTUNE_OK;
}

static ktune_status run_scenario(bench *b, const scenario *s, ktune_error *err)
{
    tally all = {0};
    tally *own;
    KT_TRY(KT_NEW(own, b->table_count, &b->arena, err));
    for (size_t i = 0; i < b->table_count; i++) {
        for (uint64_t seed = 0; seed < b->report.seeds; seed++) {
            kt_arena scratch = {0};
            const ktune_status status =
                run_once(&own[i], &all, b, &b->tables[i], s, seed, &scratch, err);
            kt_arena_free(&scratch);
            KT_TRY(status);
        }
    }
    report_row(&b->report, s->name, s->label, NULL, &all);
    for (size_t i = 0; i < b->table_count && b->shows_tables; i++)
        report_row(&b->report, s->name, s->label, b->tables[i].name, &own[i]);
    return KTUNE_OK;
}

static ktune_status open_listed(bench *b, const glob_t *paths, ktune_error *err)
{
    KT_TRY(KT_NEW(b->tables, paths->gl_pathc, &b->arena, err));
    for (size_t i = 0; i < paths->gl_pathc; i++)
        KT_TRY(table_open(&b->tables[b->table_count++], paths->gl_pathv[i], &b->arena, err));
    return KTUNE_OK;
}

static ktune_status open_tables(bench *b, ktune_error *err)
{
    const char *pattern = kt_arena_printf(&b->arena, "%s/*.*.csv", b->folder);
    glob_t paths;
    KT_TRY(KT_GOT(pattern, err));
    if (glob(pattern, 0, NULL, &paths) != 0)
        return kt_fail_at(err, KT_NOWHERE, "%s has no file named KERNEL.GPU.csv", b->folder);
    const ktune_status status = open_listed(b, &paths, err);
    globfree(&paths);
    return status;
}

static ktune_status read_count(size_t *out, const char *flag, size_t least, size_t most,
                               ktune_error *err)
{
    char *end;
    *out = strtoul(optarg, &end, 10);
    if (!kt_is_digit(optarg[0]) || *end != '\0' || *out < least || *out > most)
        return kt_fail_at(err, KT_NOWHERE, "--%s takes an integer from %zu to %zu, not '%s'", flag,
                          least, most, optarg);
    return KTUNE_OK;
}

static ktune_status read_scenarios(bench *b, ktune_error *err)
{
    memset(b->runs, 0, sizeof b->runs);
    for (char *rest = optarg; rest;) {
        const char *name = strsep(&rest, ",");
        size_t i = 0;
        while (i < KT_COUNT(scenarios) && !kt_streq(scenarios[i].name, name))
            i++;
        if (i == KT_COUNT(scenarios))
            return kt_fail_at(err, KT_NOWHERE, "there is no scenario '%s'; see --help", name);
        b->runs[i] = true;
    }
    return KTUNE_OK;
}

static ktune_status read_option(bench *b, int option, ktune_error *err)
{
    size_t percent;
    switch (option) {
    case 's':
        return read_count(&b->report.seeds, "seeds", 1, 10000, err);
    case 'n':
        return read_count(&b->rules.trials, "trials", budgets[BUDGET_COUNT - 1], 1000000, err);
    case 'p':
        return read_count(&b->rules.open, "open", 1, MAX_OPEN, err);
    case 'o':
        return read_scenarios(b, err);
    case 'e':
        KT_TRY(read_count(&percent, "noise", 0, 50, err));
        b->rules.noise = (double)percent / 100;
        return KTUNE_OK;
    case 'u':
        b->rules.until_settled = true;
        return KTUNE_OK;
    case 't':
        b->shows_tables = true;
        return KTUNE_OK;
    case 'j':
        b->report.is_json = true;
        return KTUNE_OK;
    case 'h':
        fputs(usage, stdout);
        exit(0);
    default:
        return kt_fail_at(err, KT_NOWHERE, "see --help");
    }
}

static ktune_status run(bench *b, int argc, char **argv, ktune_error *err)
{
    static const struct option options[] = {
        {"seeds", required_argument, NULL, 's'}, {"trials", required_argument, NULL, 'n'},
        {"open", required_argument, NULL, 'p'},  {"only", required_argument, NULL, 'o'},
        {"noise", required_argument, NULL, 'e'}, {"settle", no_argument, NULL, 'u'},
        {"tables", no_argument, NULL, 't'},      {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},        {0},
    };
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;)
        KT_TRY(read_option(b, option, err));
    if (optind + 1 != argc)
        return kt_fail_at(err, KT_NOWHERE, "give one folder of recordings; see --help");
    b->folder = argv[optind];
    KT_TRY(open_tables(b, err));
    b->report.rules = &b->rules;
    b->report.tables = b->table_count;
    report_begin(&b->report);
    for (size_t i = 0; i < KT_COUNT(scenarios); i++)
        if (b->runs[i])
            KT_TRY(run_scenario(b, &scenarios[i], err));
    report_end(&b->report);
    return KTUNE_OK;
}

int main(int argc, char **argv)
{
    bench b = {
        .runs = {true, true, true},
        .rules = {.trials = budgets[BUDGET_COUNT - 1], .open = 1},
        .report = {.seeds = 60},
    };
    ktune_error err;
    const ktune_status status = run(&b, argc, argv, &err);
    if (status != KTUNE_OK)
        fprintf(stderr, "ktune-bench-search: %s\n", err.message);
    for (size_t i = 0; i < b.table_count; i++)
        table_close(&b.tables[i]);
    kt_arena_free(&b.arena);
    if (status == KTUNE_ERROR_INVALID)
        return 2;
    return status == KTUNE_OK ? 0 : 1;
}
