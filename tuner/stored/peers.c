#include "tuner/stored/peers.h"

#include <stdio.h>
#include <stdlib.h>

json_t *kt_peers_to_json(const kt_peer_results *peers)
{
    json_t *list = json_array();
    for (const kt_peer_result *p = peers->items; p < peers->items + peers->count; p++)
        kt_json_append(&list,
                       json_pack("{ss ss so so so sb}", "name", p->name, "outcome",
                                 kt_outcome_name(p->outcome), "time_us",
                                 kt_json_if_known(p->time_us), "spread",
                                 p->time_us > 0 ? json_real(p->spread) : json_null(), "energy_uj",
                                 kt_json_if_known(p->energy_uj), "event_timed", p->is_event_timed));
    return list;
}

static bool read_peer(kt_peer_result *out, json_t *object)
{
    const char *name;
    const char *outcome;
    if (json_unpack(object, "{ss ss}", "name", &name, "outcome", &outcome) != 0 ||
        !kt_is_peer_name(name))
        return false;
    *out = (kt_peer_result){.is_event_timed = json_is_true(json_object_get(object, "event_timed")),
                            .time_us = json_number_value(json_object_get(object, "time_us")),
                            .spread = json_number_value(json_object_get(object, "spread")),
                            .energy_uj = json_number_value(json_object_get(object, "energy_uj"))};
    snprintf(out->name, sizeof out->name, "%s", name);
    out->outcome = kt_outcome_find(outcome);
    return (out->outcome == KT_OUTCOME_OK) == (out->time_us > 0);
}

bool kt_peers_from_json(kt_peer_results *out, json_t *list)
{
    if (!json_is_array(list) || json_array_size(list) > KT_MAX_PEERS)
        return false;
    for (out->count = 0; out->count < json_array_size(list); out->count++)
        if (!read_peer(&out->items[out->count], json_array_get(list, out->count)))
            return false;
    return true;
}

ktune_status kt_peers_format(const char **out, const kt_peer_results *peers, kt_arena *arena,
                             ktune_error *err)
{
    *out = NULL;
    if (peers->count == 0)
        return KTUNE_OK;
    json_auto_t *list = kt_peers_to_json(peers);
    char *text = json_dumps(list, JSON_COMPACT);
    *out = text ? kt_arena_strdup(arena, text) : NULL;
    free(text);
    return KT_GOT(*out, err);
}

kt_peer_results kt_peers_parse(const char *text)
{
    json_auto_t *list = text ? json_loads(text, 0, NULL) : NULL;
    kt_peer_results peers;
    return kt_peers_from_json(&peers, list) ? peers : (kt_peer_results){0};
}

const char *kt_peer_verdict(const kt_peer_result *peer, double winner_us, kt_arena *arena)
{
    if (peer->outcome != KT_OUTCOME_OK)
        return kt_outcome_name(peer->outcome);
    const bool is_faster = peer->time_us < winner_us;
    return kt_arena_printf(arena, "%.2fx %s than the winner%s",
                           is_faster ? winner_us / peer->time_us : peer->time_us / winner_us,
                           is_faster ? "faster" : "slower",
                           peer->is_event_timed ? ", event-timed" : "");
}
