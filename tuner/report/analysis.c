#include "tuner/report/analysis.h"

#include "tuner/space/stale.h"
#include "tuner/stored/dictionary.h"
#include "tuner/stored/snapshot.h"

typedef struct reader {
    kt_analysis *analysis;
    kt_db *db;
    kt_dictionaries *values; /* those of the analysis's space */
    ktune_error *err;
} reader;

static ktune_status read_point(const reader *s, kt_point *out, const char *config, kt_arena *arena)
{
    *out = kt_subject_point(s->analysis->subject);
    const ktune_status status =
        kt_point_set_stored(out, &s->analysis->space, NULL, config, arena, s->err);
    return kt_invalid_as_damaged(status, s->db, s->err);
}

static ktune_status add_value(const reader *s, size_t param, const kt_value *value)
{
    kt_dictionary *dictionary = &s->values->items[param];
    if (dictionary->values.count < KT_MAX_VALUES)
        KT_TRY(
            kt_dictionary_encode(&(kt_choice){0}, dictionary, value, &s->analysis->arena, s->err));
    s->analysis->space.params[param].values = dictionary->values;
    return KTUNE_OK;
}

/* A space keeps only its last lists of values, and each recording brings its own. */
static ktune_status add_missing_values(const reader *s, const kt_point *point)
{
    for (size_t i = 0; i < s->analysis->space.param_count; i++)
        KT_TRY(add_value(s, i, &point->slots[KT_PARAM_SLOTS + i]));
    return KTUNE_OK;
}

/* As kt_choices_from_point(), in a time that does not grow with the number of values. */
static bool find_choices(kt_choice *out, const reader *s, const kt_point *point)
{
    for (size_t i = 0; i < s->analysis->space.param_count; i++)
        if (!kt_dictionary_find(&out[i], &s->values->items[i], &point->slots[KT_PARAM_SLOTS + i]))
            return false;
    return true;
}

static ktune_status take_trial(void *context, const kt_trial_row *trial)
{
    KT_SCOPED(kt_arena) scratch = {0};
    const reader *s = context;
    kt_analysis *analysis = s->analysis;
    kt_choice config[KT_MAX_PARAMS];
    kt_point point;
    kt_result result = trial->result;
    analysis->trial_marks |= trial->run_marks;
    KT_TRY(read_point(s, &point, trial->config, &scratch));
    if (kt_space_is_bare(&analysis->space))
        KT_TRY(add_missing_values(s, &point));
    if (result.outcome == KT_OUTCOME_OK && !(result.time_us > 0 && result.time_us < 1e300))
        result.outcome = KT_OUTCOME_FAILED; /* every later step takes ratios and logarithms */
    if (find_choices(config, s, &point) && !kt_point_broken_rule(&point, &analysis->space))
        return kt_trials_put(&analysis->trials, config, &result, s->err);
    analysis->excluded_count++;
    return KTUNE_OK;
}

static const kt_result *find_trial(const kt_analysis *analysis, const kt_point *point)
{
    kt_choice config[KT_MAX_PARAMS];
    return kt_choices_from_point(config, &analysis->space, point)
               ? kt_trials_find(&analysis->trials, config)
               : NULL;
}

static ktune_status read_winner(const reader *s)
{
    kt_analysis *analysis = s->analysis;
    const kt_subject *subject = analysis->subject;
    const kt_winner_row *row = subject->winner;
    analysis->point = kt_subject_point(subject);
    analysis->winner = kt_winner_at(subject->space, &subject->gpu->gpu, &analysis->point);
    analysis->winner.row.origin = subject->series ? subject->series->origin : KT_MEASURED;
    analysis->winner.is_stale = subject->is_space_stale;
    if (!row)
        return KTUNE_OK;
    analysis->winner.row = *row;
    analysis->winner.is_stale |= kt_winner_is_unchecked(row, subject->revision->verify_hash);
    KT_TRY(read_point(s, &analysis->point, row->config, &analysis->arena));
    return add_missing_values(s, &analysis->point);
}

static ktune_status read_energy(const reader *s)
{
    kt_analysis *analysis = s->analysis;
    for (kt_objective objective = KT_ENERGY; objective < KT_OBJECTIVE_COUNT; objective++) {
        const kt_winner_row *row = analysis->subject->energy_winners[objective];
        if (!row)
            continue;
        kt_energy_winner *winner = &analysis->energy_winners[analysis->energy_winner_count++];
        winner->row = row;
        KT_TRY(read_point(s, &winner->point, row->config, &analysis->arena));
    }
    return kt_pareto_find(&analysis->pareto, &analysis->trials, &analysis->arena, s->err);
}

static void find_leading(kt_analysis *analysis)
{
    const kt_result *own =
        analysis->subject->winner ? find_trial(analysis, &analysis->point) : NULL;
    analysis->is_led_by_winner = own && own->outcome == KT_OUTCOME_OK;
    if (analysis->is_led_by_winner) {
        analysis->leading = own;
        return;
    }
    for (size_t i = 0; i < analysis->trials.count; i++) {
        const kt_result *result = &analysis->trials.results[i];
        if (result->outcome == KT_OUTCOME_OK &&
            (!analysis->leading || result->time_us < analysis->leading->time_us))
            analysis->leading = result;
    }
}

/* A recording's legal configs are its rows, which are not stored: only its run can tell. */
static ktune_status find_coverage(const reader *s)
{
    kt_analysis *analysis = s->analysis;
    const kt_subject *subject = analysis->subject;
    if (subject->series->origin != KT_MEASURED) {
        analysis->is_complete =
            analysis->winner.row.is_exhaustive && analysis->winner.row.settled_hash != 0;
        return KTUNE_OK;
    }
    const kt_space *space = subject->space;
    KT_SCOPED_HANDLE(kt_domain) domain = NULL;
    KT_TRY(kt_domain_open(&domain, space, &analysis->point, s->err));
    if (!kt_domain_count(domain).is_unknown)
        analysis->legal = kt_domain_count(domain);
    analysis->is_complete |=
        analysis->legal.is_exact && (double)analysis->trials.count >= analysis->legal.configs;
    for (size_t i = 0; i < space->rule_count; i++)
        if (space->rules[i].kind == KT_RULE_LIMIT && kt_domain_rule_excludes(domain, i))
            KT_TRY(kt_strings_add(&analysis->limits, space->rules[i].condition.text,
                                  &analysis->arena, s->err));
    return KTUNE_OK;
}

static ktune_status find_other_winners(const reader *s, const kt_subjects *all)
{
    kt_analysis *analysis = s->analysis;
    for (const kt_subject *other = all->items; other < all->items + all->count; other++) {
        if (other->gpu == analysis->subject->gpu || !other->winner ||
            !kt_subjects_share_problem(other, analysis->subject))
            continue;
        KT_TRY(KT_GROW(analysis->others, analysis->other_count, &analysis->arena, s->err));
        kt_other_winner *theirs = &analysis->others[analysis->other_count++];
        theirs->subject = other;
        KT_TRY(read_point(s, &theirs->point, other->winner->config, &analysis->arena));
        theirs->here = find_trial(analysis, &theirs->point);
    }
    return KTUNE_OK;
}

static ktune_status add_rejected(kt_analysis *analysis, ktune_error *err)
{
    const double winner_us = analysis->winner.row.time_us;
    const size_t trial = kt_trials_fastest_rejected(&analysis->trials, winner_us);
    if (trial == analysis->trials.count)
        return KTUNE_OK;
    const kt_result *result = &analysis->trials.results[trial];
    const kt_point point = kt_analysis_point(analysis, trial);
    return kt_strings_printf(&analysis->cautions, &analysis->arena, err,
                             "%s took %.2f µs, %.2f times as fast as the winner, but then %s.",
                             kt_config_label(&point, &analysis->space, &analysis->arena),
                             result->failure.passed_us, winner_us / result->failure.passed_us,
                             kt_outcome_meaning(result->outcome));
}

static ktune_status add_cautions(kt_analysis *analysis, ktune_error *err)
{
    kt_arena *arena = &analysis->arena;
    const kt_subject *subject = analysis->subject;
    const kt_winner *winner = &analysis->winner;
    const kt_origin trials = subject->series ? subject->series->origin : winner->row.origin;
    const unsigned marks = winner->row.run_marks | analysis->trial_marks;
    const struct {
        bool applies;
        const char *text;
    } cautions[] = {
        {winner->row.origin == KT_REPLAYED,
         "REPLAYED: these times come from a recording, and were not measured here."},
        {winner->row.origin == KT_IMPORTED,
         "IMPORTED: the winner comes from a file, and was not measured here."},
        {trials != winner->row.origin,
         kt_arena_printf(arena, "The trials are %s, and are not those that chose the winner.",
                         kt_origin_name(trials))},
        {winner->row.is_provisional,
         "PROVISIONAL: the winner is a shard's, and has not met the other shards' leaders."},
        {winner->is_stale, "STALE: the space's files have changed since this was stored."},
        {subject->winner && winner->row.origin == KT_MEASURED &&
             analysis->space.reference_kind == KT_REFERENCE_DEFAULT &&
             !(winner->row.run_marks & KT_MARK_OWN_REFERENCE),
         winner->row.default_us > 0 ? "Its results were checked against the default config only."
                                    : "Its results were checked against another config only."},
        {winner->row.run_marks & KT_MARK_OWN_DATA, "It was tuned on an application's own data."},
        {analysis->space.is_cache_warm, "It was timed with a warm cache."},
        {winner->row.call_pattern == KT_AFTER_KERNEL,
         "Each call was timed after an ordinary kernel."},
        {winner->row.call_pattern == KT_BOTH_PATTERNS,
         "Every other call was timed after an ordinary kernel."},
        {winner->row.is_sustained,
         "The winner was ranked under a steady load; the times of the trials are of short runs."},
        {winner->row.bits_vary, "Its outputs vary from call to call, within the tolerance."},
        {marks & KT_MARK_EVENT_TIMED,
         "Some host code could not be captured in a graph, so its times include the host's."},
        {marks & KT_MARK_BUSY, "Another process had the GPU open, so times may be too long."},
        {marks & KT_MARK_THROTTLED,
         "Power or heat throttled the GPU's clocks, so times may be too long."},
        {analysis->excluded_count > 0,
         kt_arena_printf(arena, "Trials left out, since the space no longer allows them: %zu.",
                         analysis->excluded_count)},
    };
    for (size_t i = 0; i < KT_COUNT(cautions); i++)
        if (cautions[i].applies)
            KT_TRY(kt_strings_add(&analysis->cautions, cautions[i].text, arena, err));
    return add_rejected(analysis, err);
}

ktune_status kt_analysis_make(kt_analysis *out, kt_db *db, const kt_subject *subject,
                              const kt_subjects *all, ktune_error *err)
{
    const kt_space *space = subject->space;
    KT_SCOPED(kt_dictionaries) values = {0};
    reader s = {out, db, &values, err};
    *out = (kt_analysis){.subject = subject, .space = *space, .trials.width = space->param_count};
    KT_TRY(KT_NEW(out->space.params, space->param_count + 1, &out->arena, err));
    for (size_t i = 0; i < space->param_count; i++) {
        out->space.params[i] = space->params[i];
        for (size_t j = 0; j < space->params[i].values.count; j++)
            KT_TRY(add_value(&s, i, &space->params[i].values.items[j]));
    }
    KT_TRY(read_winner(&s));
    if (subject->series) {
        KT_TRY(kt_db_each_trial(db, subject->series, take_trial, &s, err));
        KT_TRY(find_coverage(&s));
    }
    find_leading(out);
    KT_TRY(read_energy(&s));
    KT_TRY(find_other_winners(&s, all));
    KT_TRY(add_cautions(out, err));
    if (subject->winner)
        kt_hardware_assess(&out->hardware, &out->winner, find_trial(out, &out->point), &out->arena);
    out->failures = kt_failures_group(&out->trials);
    if (!out->leading)
        return KTUNE_OK;
    const kt_observations sample = {&out->space, &out->trials,
                                    (size_t)(out->leading - out->trials.results), out->is_complete};
    KT_TRY(kt_spread_make(&out->spread, &out->trials, &out->arena, err));
    return kt_effects_find(&out->effects, &sample, &out->arena, err);
}

void kt_analysis_free(kt_analysis *analysis)
{
    kt_trials_free(&analysis->trials);
    kt_arena_free(&analysis->arena);
}

kt_point kt_analysis_point(const kt_analysis *analysis, size_t trial)
{
    kt_point point = analysis->point;
    kt_choices_to_point(&point, &analysis->space, kt_trials_config(&analysis->trials, trial));
    return point;
}
