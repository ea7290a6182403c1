/* The problems and ranges that a session can renew. */
#include "tuner/engine/session.h"

typedef struct lister {
    kt_session *session;
    kt_problems *out;
    kt_map *seen; /* by the hash of a problem's key */
    ktune_error *err;
} lister;

/* A problem that today's space cannot express is left out. */
static ktune_status add_problem(void *context, const kt_winner_row *row)
{
    lister *l = context;
    kt_arena *arena = &l->session->arena;
    kt_settings settings;
    kt_point point = {0};
    KT_TRY(kt_settings_parse(&settings, row->problem, arena, l->err));
    if (row->origin == KT_REPLAYED ||
        kt_point_set_problem(&point, l->session->space, &settings, NULL) != KTUNE_OK)
        return KTUNE_OK;
    const char *key = kt_problem_key(&point, l->session->space, arena);
    KT_TRY(KT_GOT(key, l->err));
    if (kt_map_get(l->seen, kt_hash_string(0, key)))
        return KTUNE_OK;
    KT_TRY(KT_GROW(l->out->items, l->out->count, arena, l->err));
    l->out->items[l->out->count++] = point;
    return kt_map_put(l->seen, kt_hash_string(0, key), l, l->err);
}

static ktune_status add_ranges(lister *l, kt_db *db, const kt_winner_filter *filter)
{
    const kt_space *space = l->session->space;
    kt_arena *arena = &l->session->arena;
    kt_range_table_row *rows;
    size_t count;
    KT_TRY(kt_db_list_range_tables(db, &rows, &count, filter, arena, l->err));
    for (const kt_range_table_row *row = rows; row < rows + count; row++) {
        kt_range range;
        if (row->fills_gaps || kt_map_get(l->seen, kt_hash_string(0, row->problem)) ||
            kt_range_parse(&range, space, row->problem, arena, NULL) != KTUNE_OK)
            continue;
        KT_TRY(KT_GROW(l->out->ranges, l->out->range_count, arena, l->err));
        l->out->ranges[l->out->range_count++] = range;
        KT_TRY(kt_map_put(l->seen, kt_hash_string(0, row->problem), l, l->err));
    }
    return KTUNE_OK;
}

static bool has_model(const kt_backends *backends, const kt_gpu *gpu)
{
    for (size_t i = 0; i < backends->count; i++)
        if (kt_gpu_is_same_model(&backends->items[i]->gpu, gpu))
            return true;
    return false;
}

ktune_status kt_session_list_tuned(kt_session *session, kt_problems *out, ktune_error *err)
{
    KT_SCOPED_HANDLE(kt_db) db = NULL;
    KT_SCOPED(kt_map) seen = {0};
    lister l = {session, out, &seen, err};
    kt_space_row *revisions;
    kt_gpu_row *gpus;
    size_t revision_count;
    size_t gpu_count;
    *out = (kt_problems){0};
    KT_TRY(kt_db_open_to_read(&db, session->options.db_path, err));
    KT_TRY(kt_db_list_spaces(db, &revisions, &revision_count, session->space->name, &session->arena,
                             err));
    KT_TRY(kt_db_list_gpus(db, &gpus, &gpu_count, &session->arena, err));
    for (const kt_gpu_row *gpu = gpus; gpu < gpus + gpu_count; gpu++) {
        for (size_t i = 0; i < revision_count && has_model(&session->backends, &gpu->gpu); i++) {
            const kt_winner_filter filter = {.space = revisions[i].id, .gpu = gpu->id};
            KT_TRY(kt_db_each_winner(db, &filter, add_problem, &l, err));
            KT_TRY(add_ranges(&l, db, &filter));
        }
    }
    return KTUNE_OK;
}
