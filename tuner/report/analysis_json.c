/* An analysis as JSON: what `tune explain --json` prints, and what the report's page draws. */
#include "tuner/report/analysis.h"

static json_t *count_of(size_t count)
{
    return json_integer((json_int_t)count);
}

static json_t *occupancy_to_json(const kt_occupancy *o)
{
    if (!o->limit)
        return json_null();
    json_t *caps = json_array();
    for (kt_cap cap = 0; cap < KT_CAP_COUNT; cap++)
        if (o->caps[cap] > 0)
            kt_json_append(&caps, json_pack("{ss sI}", "by", kt_cap_name(cap), "blocks",
                                            (json_int_t)o->caps[cap]));
    return json_pack("{sf sf sI sf ss so}", "possible", o->possible, "launched", o->launched,
                     "blocks_per_sm", (json_int_t)o->blocks_per_sm, "waves", o->waves, "limited_by",
                     o->limit, "caps", caps);
}

static json_t *flight_to_json(const kt_hardware *h)
{
    if (!h->verdict)
        return json_null();
    return json_pack("{si so so so so ss}", "assumed_latency_ns", KT_ASSUMED_LATENCY_NS,
                     "needed_bytes", kt_json_if_known(h->flight.needed), "sustained_bytes",
                     kt_json_if_known(h->flight.sustained), "needed_per_thread",
                     kt_json_if_known(h->flight.per_thread), "ceiling_bytes",
                     kt_json_if_known(h->flight.ceiling), "verdict", h->verdict);
}

static json_t *launch_to_json(const kt_hardware *h)
{
    if (!h->kernel)
        return json_null();
    return json_pack("{so sI sI so}", "kernel", kt_text_to_json(h->kernel), "blocks",
                     (json_int_t)h->blocks, "threads", (json_int_t)h->threads, "launches",
                     count_of(h->launch_count));
}

static json_t *hardware_to_json(const kt_hardware *h)
{
    const bool has_code = h->registers > 0;
    return json_pack("{so so so so s{so so}}", "launch", launch_to_json(h), "registers",
                     has_code ? json_integer(h->registers) : json_null(), "shared_bytes",
                     has_code ? json_integer(h->shared_bytes) : json_null(), "limit_gbps",
                     kt_json_if_known(h->limit_gbps), "model", "occupancy",
                     occupancy_to_json(&h->occupancy), "in_flight", flight_to_json(h));
}

static json_t *spread_to_json(const kt_spread *spread)
{
    if (spread->passed == 0)
        return json_null();
    json_t *bins = json_array();
    json_t *records = json_array();
    for (size_t i = 0; i < spread->bin_count; i++)
        kt_json_append(&bins, count_of(spread->bins[i]));
    for (const kt_record *r = spread->records; r < spread->records + spread->record_count; r++)
        kt_json_append(&records, json_pack("[of]", count_of(r->trial), r->time_us));
    return json_pack("{sf sf sf so so so}", "fastest_us", spread->fastest_us, "median_us",
                     spread->median_us, "slowest_us", spread->slowest_us, "near_best",
                     count_of(spread->near_best), "bins", bins, "best_so_far", records);
}

static json_t *legal_to_json(double configs)
{
    return configs >= 1 && configs < 1e18 ? json_integer((json_int_t)configs)
                                          : kt_json_if_known(configs);
}

static json_t *search_to_json(const kt_analysis *analysis)
{
    const kt_series *series = analysis->subject->series;
    if (!series)
        return json_null();
    return json_pack("{ss so so so sb sb so so}", "origin", kt_origin_name(series->origin), "tried",
                     count_of(analysis->trials.count), "passed", count_of(analysis->spread.passed),
                     "legal", legal_to_json(analysis->legal.configs), "legal_is_exact",
                     analysis->legal.is_exact, "complete", analysis->is_complete, "times",
                     spread_to_json(&analysis->spread), "launch_limits",
                     kt_strings_to_json(&analysis->limits));
}

static json_t *effect_to_json(const kt_analysis *analysis, const kt_effect *effect)
{
    json_t *levels = json_array();
    for (const kt_level *l = effect->levels; l < effect->levels + effect->level_count; l++)
        kt_json_append(&levels, json_pack("{so so so so so so}", "value", kt_text_to_json(l->label),
                                          "passed", count_of(l->passed), "failed",
                                          count_of(l->failed), "best", kt_json_if_known(l->best),
                                          "alone", kt_json_if_known(l->alone), "typical",
                                          kt_json_if_known(l->typical)));
    return json_pack("{ss so so so}", "param", analysis->space.params[effect->param].name, "swing",
                     kt_json_if_known(effect->swing), "leading", count_of(effect->leading),
                     "levels", levels);
}

static json_t *pairs_to_json(const kt_effects *effects)
{
    if (effects->count < 2)
        return json_null();
    json_t *rows = json_array();
    for (size_t row = 0; row < effects->items[0].level_count; row++) {
        json_t *cells = json_array();
        for (size_t column = 0; column < effects->items[1].level_count; column++) {
            const double cell = effects->pairs[row][column];
            kt_json_append(&cells,
                           cell == KT_CELL_FAILED ? json_string("failed") : kt_json_if_known(cell));
        }
        kt_json_append(&rows, cells);
    }
    return rows;
}

static json_t *effects_to_json(const kt_analysis *analysis)
{
    const kt_effects *effects = &analysis->effects;
    if (effects->count == 0)
        return json_null();
    json_t *params = json_array();
    for (size_t i = 0; i < effects->count; i++)
        kt_json_append(&params, effect_to_json(analysis, &effects->items[i]));
    return json_pack("{ss so so so}", "leader", analysis->is_led_by_winner ? "winner" : "fastest",
                     "model_fit", effects->has_model ? json_real(effects->fit) : json_null(),
                     "params", params, "pairs", pairs_to_json(effects));
}

static json_t *failure_to_json(const kt_analysis *analysis, const kt_failure_group *failure)
{
    const kt_space *space = &analysis->space;
    const kt_point first = kt_analysis_point(analysis, failure->examples[0]);
    json_t *common = kt_config_to_json(&first, space);
    json_t *examples = json_array();
    for (size_t i = 0; i < space->param_count; i++)
        if (!failure->is_common[i])
            json_object_del(common, space->params[i].name);
    for (size_t i = 0; i < failure->example_count; i++) {
        const size_t trial = failure->examples[i];
        const kt_point point = kt_analysis_point(analysis, trial);
        kt_json_append(
            &examples,
            json_pack("{so so}", "config", kt_config_to_json(&point, space), "detail",
                      kt_text_to_json(kt_failure_log(analysis->trials.results[trial].detail))));
    }
    return json_pack("{ss ss so so so}", "outcome", kt_outcome_name(failure->outcome), "meaning",
                     kt_outcome_meaning(failure->outcome), "count", count_of(failure->count),
                     "common", common, "examples", examples);
}

static json_t *failures_to_json(const kt_analysis *analysis)
{
    json_t *list = json_array();
    for (size_t i = 0; i < analysis->failures.count; i++)
        kt_json_append(&list, failure_to_json(analysis, &analysis->failures.items[i]));
    return list;
}

static json_t *other_winners_to_json(const kt_analysis *analysis)
{
    json_t *list = json_array();
    for (size_t i = 0; i < analysis->other_count; i++) {
        const kt_other_winner *r = &analysis->others[i];
        kt_json_append(&list, json_pack("{so sI so ss? so}", "gpu",
                                        kt_text_to_json(r->subject->gpu->gpu.name), "gpu_id",
                                        (json_int_t)r->subject->gpu->id, "config",
                                        kt_config_to_json(&r->point, &analysis->space), "outcome",
                                        r->here ? kt_outcome_name(r->here->outcome) : NULL, "ratio",
                                        kt_json_if_known(kt_other_winner_ratio(r, analysis))));
    }
    return list;
}

static json_t *energy_to_json(const kt_analysis *analysis)
{
    if (analysis->energy_winner_count + analysis->pareto.count == 0)
        return json_null();
    json_t *winners = json_array();
    json_t *points = json_array();
    for (size_t i = 0; i < analysis->energy_winner_count; i++) {
        const kt_energy_winner *w = &analysis->energy_winners[i];
        kt_winner winner = kt_winner_at(&analysis->space, analysis->winner.gpu, &w->point);
        winner.row = *w->row;
        kt_json_append(&winners, kt_winner_to_json(&winner));
    }
    for (size_t i = 0; i < analysis->pareto.count; i++) {
        const kt_energy_point *p = &analysis->pareto.points[i];
        const kt_point point = kt_analysis_point(analysis, p->trial);
        kt_json_append(&points, json_pack("{so sf sf sb}", "config",
                                          kt_config_to_json(&point, &analysis->space), "time_us",
                                          p->call.time_us, "energy_uj", p->call.energy_uj, "pareto",
                                          p->is_on_front));
    }
    return json_pack("{so so}", "winners", winners, "points", points);
}

static json_t *default_to_json(const kt_analysis *analysis)
{
    kt_point point = analysis->point;
    return kt_point_set_default(&point, &analysis->space)
               ? kt_config_to_json(&point, &analysis->space)
               : json_null();
}

json_t *kt_analysis_to_json(const kt_analysis *analysis)
{
    json_auto_t *object = kt_winner_to_json(&analysis->winner);
    if (!analysis->subject->winner)
        kt_json_set(&object, "config", json_null());
    json_t *more = json_pack(
        "{sI sb so so so so so so so so so}", "gpu_id", (json_int_t)analysis->subject->gpu->id,
        "stale", analysis->winner.is_stale, "cautions", kt_strings_to_json(&analysis->cautions),
        "tuned", kt_text_to_json(analysis->winner.row.started), "default",
        default_to_json(analysis), "hardware", hardware_to_json(&analysis->hardware), "search",
        search_to_json(analysis), "effects", effects_to_json(analysis), "failures",
        failures_to_json(analysis), "other_gpus", other_winners_to_json(analysis), "energy",
        energy_to_json(analysis));
    return json_object_update_new(object, more) == 0 ? json_incref(object) : NULL;
}
