/* An analysis as text, for `tune explain`. */
#include "tuner/report/analysis.h"

enum { WIDTH = 100, MARGIN = 15 };

typedef struct writer {
    kt_text *out;
    const kt_analysis *analysis;
    kt_arena arena;
} writer;

/* A string that could not be made fails the whole text. */
static const char *got(writer *w, const char *string)
{
    w->out->failed |= !string;
    return string ? string : "";
}

#define FORMAT(w, ...) got(w, kt_arena_printf(&(w)->arena, __VA_ARGS__))

/* Text that is wrapped at spaces, beside a label in the margin unless that is NULL. */
static void add_entry(writer *w, const char *label, const char *text)
{
    const int margin = label ? MARGIN : 2;
    do {
        size_t length = strlen(text);
        if (length > (size_t)(WIDTH - margin)) {
            const char *space = memrchr(text, ' ', (size_t)(WIDTH - margin) + 1);
            length = space ? (size_t)(space - text) : strcspn(text, " ");
        }
        kt_text_printf(w->out, "  %-*s%.*s\n", margin - 2, label ? label : "", (int)length, text);
        text += length + (text[length] == ' ');
        label = NULL;
    } while (*text != '\0');
}

static const char *amount(writer *w, double bytes)
{
    return bytes >= 1e6   ? FORMAT(w, "%.2f MB", bytes / 1e6)
           : bytes >= 1e3 ? FORMAT(w, "%.1f kB", bytes / 1e3)
                          : FORMAT(w, "%.0f B", bytes);
}

static const char *config_label(writer *w, const kt_point *point)
{
    return got(w, kt_config_label(point, &w->analysis->space, &w->arena));
}

static void add_baselines(writer *w, const kt_winner_row *row)
{
    const kt_baseline_results baselines = kt_baselines_parse(row->baselines);
    for (const kt_baseline_result *p = baselines.items; p < baselines.items + baselines.count;
         p++) {
        const char *verdict = got(w, kt_baseline_verdict(p, row->time_us, &w->arena));
        add_entry(w, "baseline",
                  p->time_us > 0 ? FORMAT(w, "%s takes %.2f µs: %s", p->name, p->time_us, verdict)
                                 : FORMAT(w, "%s failed: %s", p->name, verdict));
    }
}

static void add_winner(writer *w)
{
    const kt_winner *winner = &w->analysis->winner;
    kt_point fallback = w->analysis->point;
    add_entry(w, "winner", config_label(w, &w->analysis->point));
    add_entry(w, "time",
              FORMAT(w, "%.2f µs%s, %s%s", winner->row.time_us,
                     winner->row.spread > 0 ? FORMAT(w, " ± %.1f%%", 100 * winner->row.spread) : "",
                     kt_origin_name(winner->row.origin),
                     winner->row.is_provisional          ? ", provisional"
                     : winner->row.origin == KT_MEASURED ? " in the playoff"
                                                         : ""));
    if (winner->row.default_us > 0 && winner->row.time_us > 0)
        add_entry(w, "speed-up",
                  FORMAT(w, "%.2fx over the default, at %.2f µs%s",
                         winner->row.default_us / winner->row.time_us, winner->row.default_us,
                         kt_point_set_default(&fallback, &w->analysis->space)
                             ? FORMAT(w, ": %s", config_label(w, &fallback))
                             : ""));
    add_baselines(w, &winner->row);
    if (winner->row.run_marks & KT_MARK_SANITIZED)
        add_entry(w, "checks", "it passed compute-sanitizer");
    if (winner->row.flops > 0 && winner->row.time_us > 0)
        add_entry(w, "arithmetic",
                  FORMAT(w, "%.1f GFLOP/s", kt_giga_rate(winner->row.flops, winner->row.time_us)));
}

static void add_launch(writer *w, const kt_hardware *h)
{
    const bool are_several = h->launch_count > 1;
    if (h->gbps > 0)
        add_entry(w, "bandwidth",
                  FORMAT(w, "%.1f GB/s%s", h->gbps,
                         h->limit_gbps > 0
                             ? FORMAT(w, ", %.1f%% of the peak DRAM bandwidth of %.0f",
                                      100 * h->gbps / h->limit_gbps, h->limit_gbps)
                             : "; this GPU's limit is not known"));
    if (h->kernel)
        add_entry(w, "launch",
                  FORMAT(w, "%s, a grid of %.0f x %lld threads%s", h->kernel, h->blocks,
                         (long long)h->threads,
                         are_several ? FORMAT(w, "; the largest of %zu", h->launch_count) : ""));
    if (h->registers > 0)
        add_entry(w, "resources",
                  FORMAT(w, "%d registers a thread, %d bytes of shared memory a block%s",
                         h->registers, h->shared_bytes,
                         are_several ? "; each is the most of any launch" : ""));
    else
        add_entry(w, "resources", "registers and shared memory were not recorded");
}

static void add_occupancy(writer *w, const kt_occupancy *o)
{
    kt_text caps = {0};
    for (kt_cap cap = 0; cap < KT_CAP_COUNT; cap++)
        if (o->caps[cap] > 0)
            kt_text_printf(&caps, "%s%lld by %s", caps.size > 0 ? ", " : "",
                           (long long)o->caps[cap], kt_cap_name(cap));
    add_entry(w, "occupancy",
              o->waves < 1
                  ? FORMAT(w, "%.3g%%, limited by the grid; a larger one could reach %.3g%%",
                           100 * o->launched, 100 * o->possible)
                  : FORMAT(w, "%.3g%%, limited by %s; the grid is %.1f times what fits",
                           100 * o->launched, o->limit, o->waves));
    add_entry(w, "blocks an SM", got(w, kt_text_finish(&caps, &w->arena)));
}

static void add_flight(writer *w, const kt_hardware *h)
{
    const kt_flight *f = &h->flight;
    add_entry(w, "in flight",
              FORMAT(w,
                     "%s on average, of the %s that Little's law needs at an assumed latency of "
                     "%d ns",
                     amount(w, f->sustained), amount(w, f->needed), KT_ASSUMED_LATENCY_NS));
    if (f->ceiling > 0)
        add_entry(w, "",
                  FORMAT(w,
                         "each resident thread would have to await %s; together they can ask "
                         "for %s at most",
                         amount(w, f->per_thread), amount(w, f->ceiling)));
    add_entry(w, "verdict", h->verdict);
}

static void add_model(writer *w, const kt_hardware *h)
{
    if (h->occupancy.limit || h->verdict)
        kt_text_puts(w->out, "\nOn the hardware, by a model: none of this was measured\n");
    if (h->occupancy.limit)
        add_occupancy(w, &h->occupancy);
    if (h->verdict)
        add_flight(w, h);
}

static void add_search(writer *w)
{
    const kt_analysis *analysis = w->analysis;
    const kt_spread *spread = &analysis->spread;
    const size_t tried = analysis->trials.count;
    kt_text_puts(w->out, "\nThe search\n");
    add_entry(w, "configs",
              FORMAT(w, "%zu tried%s; %zu failed", tried,
                     analysis->is_complete ? ", which is every legal one"
                     : analysis->legal.configs > 0
                         ? FORMAT(w, ", of %s%.0f legal ones",
                                  analysis->legal.is_exact ? "" : "about ", analysis->legal.configs)
                         : "",
                     tried - spread->passed));
    for (size_t i = 0; i < analysis->limits.count; i++)
        add_entry(w, "skipped", analysis->limits.items[i]);
    if (spread->passed == 0)
        return;
    add_entry(w, "trials",
              FORMAT(w,
                     "fastest %.2f µs, median %.2f, slowest %.2f; %zu within %.0f%% of the fastest",
                     spread->fastest_us, spread->median_us, spread->slowest_us, spread->near_best,
                     100 * (KT_NEAR_RATIO - 1)));
    add_entry(w, "fastest",
              FORMAT(w, "found at trial %zu", spread->records[spread->record_count - 1].trial));
}

static const char *ratio_or_dash(writer *w, double ratio)
{
    return ratio > 0 ? FORMAT(w, "%.2f", ratio) : "-";
}

static void add_effect(writer *w, const kt_effect *effect)
{
    const char *name = w->analysis->space.params[effect->param].name;
    kt_text_printf(w->out, "\n  %-28s %7s %7s %7s %7s %7s\n",
                   FORMAT(w, "%s (%.2fx)", name, effect->swing), "best", "alone", "typical",
                   "passed", "failed");
    for (size_t i = 0; i < effect->level_count; i++) {
        const kt_level *level = &effect->levels[i];
        kt_text_printf(w->out, "  %c %-26s %7s %7s %7s %7zu %7zu\n",
                       i == effect->leading ? '*' : ' ', level->label,
                       ratio_or_dash(w, level->best), ratio_or_dash(w, level->alone),
                       ratio_or_dash(w, level->typical), level->passed, level->failed);
    }
}

static void add_effects(writer *w, const kt_effects *effects)
{
    kt_text_printf(w->out, "\nEach param's effect, as time over that of the %s trial (*)\n",
                   w->analysis->is_led_by_winner ? "winner's" : "fastest");
    add_entry(w, "best",
              w->analysis->is_complete
                  ? "the fastest trial with this value"
                  : "the fastest trial with this value; an untried config may be faster");
    add_entry(w, "alone", "the trial that differs from * in this param only");
    add_entry(w, "typical",
              effects->has_model
                  ? FORMAT(w,
                           "by a model that holds the other params equal, and accounts for %.0f%% "
                           "of the variance among the trials",
                           100 * effects->fit)
                  : "a model's figure, for which there are too few trials");
    add_entry(w, "(...x)",
              FORMAT(w, "the worst value over the best, by `%s`",
                     effects->has_model ? "typical" : "best"));
    for (size_t i = 0; i < effects->count; i++)
        add_effect(w, &effects->items[i]);
}

static void add_log(writer *w, const char *log)
{
    for (size_t length; log && *log != '\0'; log += length + (log[length] == '\n')) {
        length = strcspn(log, "\n");
        kt_text_printf(w->out, "      |%s%.*s\n", length > 0 ? " " : "", (int)length, log);
    }
}

static void add_failure(writer *w, const kt_failure_group *failure)
{
    const kt_analysis *analysis = w->analysis;
    const kt_point first = kt_analysis_point(analysis, failure->examples[0]);
    kt_text common = {0};
    for (size_t i = 0; i < analysis->space.param_count; i++)
        if (failure->is_common[i])
            kt_settings_add(&common, analysis->space.params[i].name,
                            &first.slots[KT_PARAM_SLOTS + i]);
    const char *shared = got(w, kt_text_finish(&common, &w->arena));
    add_entry(w, NULL,
              FORMAT(w, "%zu %s (%s)%s%s", failure->count, kt_outcome_meaning(failure->outcome),
                     kt_outcome_name(failure->outcome), shared[0] != '\0' ? "; all have " : "",
                     shared));
    for (size_t i = 0; i < failure->example_count; i++) {
        const kt_point point = kt_analysis_point(analysis, failure->examples[i]);
        kt_text_printf(w->out, "    %s%s\n",
                       failure->count > failure->example_count ? "such as " : "",
                       config_label(w, &point));
        add_log(w, kt_failure_log(analysis->trials.results[failure->examples[i]].detail));
    }
}

static void add_other_winner(writer *w, const kt_other_winner *theirs)
{
    const double ratio = kt_other_winner_ratio(theirs, w->analysis);
    kt_text_printf(w->out, "  %s's winner %s\n    %s\n", theirs->subject->gpu->gpu.name,
                   ratio > 0 ? FORMAT(w, "takes %.2fx the time here", ratio)
                   : theirs->here
                       ? FORMAT(w, "fails here (%s)", kt_outcome_name(theirs->here->outcome))
                       : "was not tried here",
                   config_label(w, &theirs->point));
}

static const char *describe_call(writer *w, kt_sustained call, const kt_point *point)
{
    return FORMAT(w, "%.3f mJ in %.2f µs, at %.0f W: %s", call.energy_uj / 1e3, call.time_us,
                  kt_watts(call.energy_uj, call.time_us), config_label(w, point));
}

static void add_energy(writer *w)
{
    const kt_analysis *analysis = w->analysis;
    const kt_pareto *pareto = &analysis->pareto;
    kt_text_puts(w->out, "\nEnergy of one call, under a steady load\n");
    for (size_t i = 0; i < analysis->energy_winner_count; i++) {
        const kt_energy_winner *winner = &analysis->energy_winners[i];
        const kt_sustained call = {winner->row->time_us, winner->row->energy_uj};
        add_entry(w, FORMAT(w, "least %s", kt_objective_names[winner->row->objective]),
                  describe_call(w, call, &winner->point));
    }
    if (pareto->count > 0)
        add_entry(w, "Pareto front",
                  FORMAT(w, "of the %zu measured, no other is both faster and uses less:",
                         pareto->count));
    for (size_t i = 0; i < pareto->count; i++) {
        const kt_point point = kt_analysis_point(analysis, pareto->points[i].trial);
        if (pareto->points[i].is_on_front)
            add_entry(w, "", describe_call(w, pareto->points[i].call, &point));
    }
}

static void add_sections(writer *w)
{
    const kt_analysis *analysis = w->analysis;
    if (analysis->subject->winner) {
        add_winner(w);
        add_launch(w, &analysis->hardware);
        add_model(w, &analysis->hardware);
    } else {
        add_entry(w, "winner",
                  analysis->leading ? "none: the run ended before it chose one"
                                    : "none: no config passed");
    }
    if (analysis->energy_winner_count + analysis->pareto.count > 0)
        add_energy(w);
    if (analysis->subject->series)
        add_search(w);
    else
        kt_text_puts(w->out,
                     "\nThe database has none of its trials, so no param's effect is known.\n");
    if (analysis->effects.count > 0)
        add_effects(w, &analysis->effects);
    if (analysis->failures.count > 0)
        kt_text_puts(w->out, "\nWhy configs failed\n");
    for (size_t i = 0; i < analysis->failures.count; i++)
        add_failure(w, &analysis->failures.items[i]);
    if (analysis->other_count > 0)
        kt_text_puts(w->out, "\nOther GPUs' winners\n");
    for (size_t i = 0; i < analysis->other_count; i++)
        add_other_winner(w, &analysis->others[i]);
}

/* Names and logs come from other people's files, and must not steer the terminal. */
static void blank_controls(kt_text *text, size_t start)
{
    for (size_t i = start; i < text->size; i++) {
        const char c = text->data[i];
        if (((unsigned char)c < ' ' && c != '\n' && c != '\t') || c == '\x7F')
            text->data[i] = '?';
    }
}

ktune_status kt_analysis_to_text(kt_text *out, const kt_analysis *analysis, ktune_error *err)
{
    writer w = {.out = out, .analysis = analysis};
    const size_t start = out->size;
    const char *problem = got(&w, kt_problem_label(&analysis->point, &analysis->space, &w.arena));
    kt_text_printf(out, "%s%s%s on %s\n", analysis->space.name, problem[0] != '\0' ? " " : "",
                   problem, analysis->winner.gpu->name);
    for (size_t i = 0; i < analysis->cautions.count; i++)
        add_entry(&w, NULL, analysis->cautions.items[i]);
    kt_text_puts(out, "\n");
    add_sections(&w);
    blank_controls(out, start);
    kt_arena_free(&w.arena);
    return out->failed ? kt_no_memory(err) : KTUNE_OK;
}
