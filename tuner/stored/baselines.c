#include "tuner/stored/baselines.h"

#include <stdio.h>
#include <stdlib.h>

json_t *kt_baselines_to_json(const kt_baseline_results *baselines)
{
    json_t *list = json_array();
    for (const kt_baseline_result *p = baselines->items; p < baselines->items + baselines->count;
         p++)
        kt_json_append(&list,
                       json_pack("{ss ss so so so sb}", "name", p->name, "outcome",
                                 kt_outcome_name(p->outcome), "time_us",
                                 kt_json_if_known(p->time_us), "spread",
                                 p->time_us > 0 ? json_real(p->spread) : json_null(), "energy_uj",
                                 kt_json_if_known(p->energy_uj), "event_timed", p->is_event_timed));
    return list;
}

static bool read_baseline(kt_baseline_result *out, json_t *object)
{
    const char *name;
    const char *outcome;
    if (json_unpack(object, "{ss ss}", "name", &name, "outcome", &outcome) != 0 ||
        kt_check_baseline_name(name, KT_NOWHERE, NULL) != KTUNE_OK)
        return false;
    *out =
        (kt_baseline_result){.is_event_timed = json_is_true(json_object_get(object, "event_timed")),
                             .time_us = json_number_value(json_object_get(object, "time_us")),
                             .spread = json_number_value(json_object_get(object, "spread")),
                             .energy_uj = json_number_value(json_object_get(object, "energy_uj"))};
    snprintf(out->name, sizeof out->name, "%s", name);
    out->outcome = kt_outcome_find(outcome);
    return (out->outcome == KT_OUTCOME_OK) == (out->time_us > 0);
}

bool kt_baselines_from_json(kt_baseline_results *out, json_t *list)
{
    if (!json_is_array(list) || json_array_size(list) > KT_MAX_BASELINES)
        return false;
    for (out->count = 0; out->count < json_array_size(list); out->count++)
        if (!read_baseline(&out->items[out->count], json_array_get(list, out->count)))
            return false;
    return true;
}

ktune_status kt_baselines_format(const char **out, const kt_baseline_results *baselines,
                                 kt_arena *arena, ktune_error *err)
{
    *out = NULL;
    if (baselines->count == 0)
        return KTUNE_OK;
    json_auto_t *list = kt_baselines_to_json(baselines);
    char *text = json_dumps(list, JSON_COMPACT);
    *out = text ? kt_arena_strdup(arena, text) : NULL;
    free(text);
    return KT_GOT(*out, err);
}

kt_baseline_results kt_baselines_parse(const char *text)
{
    json_auto_t *list = text ? json_loads(text, 0, NULL) : NULL;
    kt_baseline_results baselines;
    return kt_baselines_from_json(&baselines, list) ? baselines : (kt_baseline_results){0};
}

const char *kt_baseline_verdict(const kt_baseline_result *baseline, double winner_us,
                                kt_arena *arena)
{
    if (baseline->outcome != KT_OUTCOME_OK)
        return kt_outcome_name(baseline->outcome);
    const bool is_faster = baseline->time_us < winner_us;
    return kt_arena_printf(
        arena, "%.2fx %s than the winner%s",
        is_faster ? winner_us / baseline->time_us : baseline->time_us / winner_us,
        is_faster ? "faster" : "slower", baseline->is_event_timed ? ", event-timed" : "");
}
