#include "tuner/cli/file_search.h"

#include <stdio.h>

static void take_strategy(kt_session_options *options, const char *name)
{
    for (size_t i = 0; kt_strategy_names[i]; i++)
        if (kt_streq(name, kt_strategy_names[i]))
            options->strategy = (kt_strategy)i;
    options->has_strategy = true;
    fprintf(stderr, "tune: the file's Search gives the strategy %s; --strategy overrides it\n",
            name);
}

static void take_budget(kt_session_options *options, const kt_search_request *request)
{
    options->budget_trials = request->configs;
    options->budget_fraction = request->fraction;
    options->budget_s = request->seconds;
    fputs("tune: the file limits the search to", stderr);
    if (request->configs > 0)
        fprintf(stderr, " %zu config%s", request->configs, request->configs == 1 ? "" : "s");
    if (request->fraction > 0)
        fprintf(stderr, "%s %g%% of the configs", request->configs > 0 ? " or" : "",
                100 * request->fraction);
    if (request->seconds > 0)
        fprintf(stderr, "%s %g s", request->configs > 0 || request->fraction > 0 ? " or" : "",
                request->seconds);
    fputs("; --budget or --strategy overrides that\n", stderr);
}

void kt_file_search_apply(kt_session_options *options, const kt_space *space, const kt_flags *flags)
{
    const kt_search_request *request = &space->search;
    /* `--strategy exhaustive` must try every config, so it sets the file's budget aside too. */
    if (flags->strategy || flags->renew)
        return;
    if (request->strategy && flags->prior.count == 0)
        take_strategy(options, request->strategy);
    if (!flags->budget && (request->configs > 0 || request->fraction > 0 || request->seconds > 0))
        take_budget(options, request);
}
