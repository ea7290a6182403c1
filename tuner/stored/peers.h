/*
 * How a space's peers, its `baselines`, fared in a winner's playoff. A winner's row has them as the
 * text of a JSON list, which `--json` and the export show as it is.
 */
#ifndef KT_TUNER_STORED_PEERS_H
#define KT_TUNER_STORED_PEERS_H

#include "tuner/io/json_write.h"

typedef struct kt_peer_result {
    char name[KT_MAX_PEER_NAME + 1];
    kt_outcome outcome;
    bool is_event_timed;
    double time_us; /* these are 0 where unknown */
    double spread;
    double energy_uj;
} kt_peer_result;

typedef struct kt_peer_results {
    kt_peer_result items[KT_MAX_PEERS];
    size_t count;
} kt_peer_results;

/* NULL without memory. */
json_t *kt_peers_to_json(const kt_peer_results *peers);

/* False if it is no such list. */
bool kt_peers_from_json(kt_peer_results *out, json_t *list);

/* A row's text, which is NULL if there are none. Text that is damaged counts as none. */
ktune_status kt_peers_format(const char **out, const kt_peer_results *peers, kt_arena *arena,
                             ktune_error *err);
kt_peer_results kt_peers_parse(const char *text);

/* Such as "1.29x faster than the winner", or why it failed. NULL without memory. */
const char *kt_peer_verdict(const kt_peer_result *peer, double winner_us, kt_arena *arena);

#endif
