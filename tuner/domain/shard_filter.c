#include "tuner/domain/shard_filter.h"

enum { PROGRAMS_FOR_EVEN_SHARE = 32 };

kt_shard_filter kt_shard_filter_by_config(kt_shard shard, const kt_space *space)
{
    kt_shard_filter share = {.shard = shard};
    for (size_t i = 0; i < space->param_count; i++)
        share.deciding |= kt_param_bit(i);
    return share;
}

static void mark_compiled_slots(const kt_space *space, bool *used)
{
    for (size_t i = 0; i < space->option_count; i++)
        kt_template_mark_slots(&space->options[i], used);
    for (size_t i = 0; i < space->macro_count; i++)
        kt_expr_mark_slots(space->macros[i].value.tree, used);
    for (size_t i = 0; i < space->launch.count; i++)
        kt_template_mark_slots(&space->launch.items[i].kernel, used);
}

kt_shard_filter kt_shard_filter_by_code(kt_shard shard, const kt_space *space)
{
    bool used[KT_SLOT_COUNT] = {0};
    kt_shard_filter share = {.shard = shard};
    double programs = 1;
    mark_compiled_slots(space, used);
    for (size_t i = 0; i < space->param_count; i++) {
        if (used[KT_PARAM_SLOTS + i]) {
            share.deciding |= kt_param_bit(i);
            programs *= (double)space->params[i].values.count;
        }
    }
    const bool goes_round = programs >= (double)(PROGRAMS_FOR_EVEN_SHARE * shard.count);
    return goes_round ? share : kt_shard_filter_by_config(shard, space);
}

/* By a hash, since dealing in turn would fall into step with the params' lists. */
bool kt_shard_filter_has(const kt_shard_filter *share, const kt_choice *config)
{
    kt_choice deciding[KT_MAX_PARAMS];
    size_t count = 0;
    if (share->shard.count <= 1)
        return true;
    for (kt_param_set rest = share->deciding; rest; rest &= rest - 1)
        deciding[count++] = config[kt_lowest_param(rest)];
    return kt_choices_hash(deciding, count) % share->shard.count == share->shard.index;
}
