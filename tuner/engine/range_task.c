#include "tuner/engine/range_task.h"

ktune_status kt_range_task_trials(kt_sized_trials **out, kt_range_task *task, const kt_sizes *sizes,
                                  const kt_space *space, kt_arena *arena, ktune_error *err)
{
    if ((*out = kt_map_get(&task->trials_by_sizes, kt_sizes_hash(sizes))))
        return KTUNE_OK;
    KT_TRY(KT_NEW(*out, 1, arena, err));
    KT_TRY(KT_GROW(task->trials, task->trials_count, arena, err));
    **out = (kt_sized_trials){*sizes, .trials.width = space->param_count};
    task->trials[task->trials_count++] = *out;
    return kt_map_put(&task->trials_by_sizes, kt_sizes_hash(sizes), *out, err);
}

ktune_status kt_range_task_listed(kt_listed_size **out, kt_range_task *task, const kt_sizes *sizes,
                                  kt_arena *arena, ktune_error *err)
{
    if ((*out = kt_map_get(&task->listed_by_sizes, kt_sizes_hash(sizes))))
        return KTUNE_OK;
    KT_TRY(KT_NEW(*out, 1, arena, err));
    KT_TRY(KT_GROW(task->listed, task->listed_count, arena, err));
    (*out)->sizes = *sizes;
    task->listed[task->listed_count++] = *out;
    return kt_map_put(&task->listed_by_sizes, kt_sizes_hash(sizes), *out, err);
}

ktune_status kt_range_task_name(kt_range_task *task, const kt_space *space, kt_arena *arena,
                                ktune_error *err)
{
    KT_TRY(KT_GOT(task->task.key = kt_range_key(&task->range, space, arena), err));
    return KT_GOT(task->task.label = kt_range_label(&task->range, space, arena), err);
}

kt_point kt_range_task_point(const kt_range_task *task, const kt_space *space,
                             const kt_sizes *sizes)
{
    kt_point point = task->task.default_point;
    kt_range_to_point(&point, &task->range, space, sizes->at);
    return point;
}

void kt_range_task_free(kt_range_task *task)
{
    for (size_t i = 0; i < task->trials_count; i++)
        kt_trials_free(&task->trials[i]->trials);
    kt_map_free(&task->trials_by_sizes);
    kt_map_free(&task->listed_by_sizes);
}

uint64_t kt_problem_family(const kt_point *point, const kt_space *space)
{
    kt_point common = *point;
    for (size_t key = 0; key < space->key_count; key++)
        if (space->keys[key].match == KT_KEY_NEAREST)
            common.slots[KT_KEY_SLOTS + key] = kt_int(0);
    return kt_problem_hash(&common, space);
}
