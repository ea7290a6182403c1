#include "tuner/stored/winner.h"

#include <stdlib.h>
#include <string.h>

#include "base/util/hash.h"

kt_point kt_winner_point(const kt_winner *winner)
{
    kt_point point = {0};
    kt_point_set_gpu(&point, winner->gpu);
    memcpy(&point.slots[KT_KEY_SLOTS], winner->problem,
           winner->space->key_count * sizeof(kt_value));
    kt_point_set_params(&point, winner->space, winner->config);
    return point;
}

/* A log may quote source in any encoding, or be cut within a character; JSON must be UTF-8. */
json_t *kt_text_to_json(const char *text)
{
    if (!text)
        return json_null();
    json_t *string = json_string(text);
    char *plain = string ? NULL : strdup(text);
    if (!plain)
        return string;
    for (char *at = plain; *at != '\0'; at++)
        if ((*at & 0x80) != 0)
            *at = '?';
    string = json_string(plain);
    free(plain);
    return string;
}

json_t *kt_strings_to_json(const kt_strings *strings)
{
    json_t *list = json_array();
    for (size_t i = 0; i < strings->count; i++)
        kt_json_append(&list, kt_text_to_json(strings->items[i]));
    return list;
}

json_t *kt_version_to_json(int version)
{
    return version ? json_string(kt_version_format(version).text) : json_null();
}

json_t *kt_marks_to_json(unsigned marks)
{
    json_t *names = json_array();
    for (kt_mark mark = 1; mark < KT_MARK_END; mark *= 2)
        if (marks & mark)
            json_array_append_new(names, json_string(kt_mark_name(mark)));
    return names;
}

/* A recording brings no checks with it, nor do another tuner's results. */
const char *kt_winner_checked_against(const kt_winner *winner)
{
    if (winner->row.origin == KT_REPLAYED || winner->row.first_origin == KT_IMPORTED ||
        winner->row.time_us == 0 || kt_space_is_bare(winner->space))
        return NULL;
    if (winner->space->reference_kind != KT_REFERENCE_DEFAULT ||
        winner->row.run_marks & KT_MARK_OWN_REFERENCE)
        return "reference";
    /* A tuned winner lacks the default's time if that failed, and another config then stood in. */
    return winner->row.default_us > 0 || winner->row.trial_count == 0 ? "default" : "config";
}

json_t *kt_winner_to_json(const kt_winner *winner)
{
    const kt_space *space = winner->space;
    const kt_baseline_results baselines = kt_baselines_parse(winner->row.baselines);
    return json_pack(
        "{ss ss ss so so ss so so so so so ss? ss ss sb so so ss sb so so so}", "space",
        space->name, "revision", kt_hash_format(space->revision).digits, "gpu", winner->gpu->name,
        "problem", kt_json_problem(space, winner->problem), "config",
        kt_json_config(space, winner->config), "origin", kt_origin_name(winner->row.origin),
        "time_us", kt_json_if_known(winner->row.time_us), "spread",
        winner->row.time_us > 0 ? json_real(winner->row.spread) : json_null(), "default_us",
        kt_json_if_known(winner->row.default_us), "gbps",
        kt_json_if_known(kt_giga_rate(winner->row.bytes, winner->row.time_us)), "gflops",
        kt_json_if_known(kt_giga_rate(winner->row.flops, winner->row.time_us)), "checked_against",
        kt_winner_checked_against(winner), "cache", space->is_cache_warm ? "warm" : "cold",
        "call_pattern", kt_call_pattern_names[winner->row.call_pattern], "provisional",
        winner->row.is_provisional, "bits_vary",
        kt_winner_checked_against(winner) ? json_boolean(winner->row.bits_vary) : json_null(),
        "run_marks", kt_marks_to_json(winner->row.run_marks), "objective",
        kt_objective_names[winner->row.objective], "sustained", winner->row.is_sustained,
        "energy_uj", kt_json_if_known(winner->row.energy_uj), "power_w",
        kt_json_if_known(kt_watts(winner->row.energy_uj, winner->row.time_us)), "baselines",
        kt_baselines_to_json(&baselines));
}
