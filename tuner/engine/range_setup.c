#include "tuner/engine/range_setup.h"

#include "runtime/shipped.h"
#include "tuner/engine/recall.h"

/* The tasks. */

static ktune_status add_task(kt_run *run, const kt_range *range, bool fills_gaps, ktune_error *err)
{
    kt_session *session = run->session;
    kt_range_task *task;
    KT_TRY(KT_NEW(task, 1, &session->arena, err));
    KT_TRY(KT_GROW(session->ranges, session->range_count, &session->arena, err));
    KT_TRY(KT_GROW(run->ranges, run->range_count, &session->arena, err));
    session->ranges[session->range_count++] = run->ranges[run->range_count++] = task;
    task->range = *range;
    task->fills_gaps = fills_gaps;
    task->task.range = task;
    task->task.gpu = &run->backend->gpu;
    task->task.default_point = kt_range_first(range, session->space);
    kt_point_set_gpu(&task->task.default_point, task->task.gpu);

    const uint64_t family = kt_problem_family(&task->task.default_point, session->space);
    task->next_alike = kt_map_get(&run->families, family);
    KT_TRY(kt_map_put(&run->families, family, task, err));
    KT_TRY(kt_range_task_name(task, session->space, &session->arena, err));
    if (session->backends.count > 1)
        task->task.label =
            kt_arena_printf(&session->arena, "%s on %s", task->task.label, task->task.gpu->name);
    return KT_GOT(task->task.label, err);
}

/* Other sizes need data and expected outputs that ktune can make by itself, and quickly. */
static bool may_fill_gaps(const kt_run *run)
{
    const kt_space *space = run->session->space;
    bool has_axis = false;
    for (size_t key = 0; key < space->key_count; key++)
        has_axis |= space->keys[key].match == KT_KEY_NEAREST;
    return has_axis && run->backend->verifies && !kt_run_is_shard(run) &&
           !run->session->options.leaves_gaps && space->data_file_count == 0 &&
           !space->caller_data && space->reference_kind != KT_REFERENCE_COMMAND;
}

static kt_range_task *first_alike(const kt_run *run, const kt_point *point)
{
    return kt_map_get(&run->families, kt_problem_family(point, run->session->space));
}

static ktune_status add_listed_task(kt_run *run, kt_task *listed, ktune_error *err)
{
    const kt_space *space = run->session->space;
    const kt_sizes sizes = kt_sizes_of(&listed->default_point, space);
    const kt_range_task *first = first_alike(run, &listed->default_point);
    const kt_range own = kt_range_at(&listed->default_point, space);
    if (may_fill_gaps(run) && !(first && first->fills_gaps))
        KT_TRY(add_task(run, &own, true, err));
    for (kt_range_task *task = first_alike(run, &listed->default_point); task;
         task = task->next_alike) {
        kt_listed_size *entry;
        KT_TRY(kt_range_task_listed(&entry, task, &sizes, &run->session->arena, err));
        entry->task = listed;
        listed->lies_in_range |= !task->fills_gaps && kt_box_has(&task->range.box, &sizes);
    }
    return KTUNE_OK;
}

ktune_status kt_range_tasks_add(kt_run *run, const kt_problems *problems, ktune_error *err)
{
    if (problems->range_count > 0 && !run->backend->verifies)
        return kt_fail_at(err, KT_NOWHERE, "a range can be tuned only on a GPU");
    for (size_t i = 0; i < problems->range_count; i++)
        KT_TRY(add_task(run, &problems->ranges[i], false, err));
    for (size_t i = 0; i < run->task_count; i++)
        KT_TRY(add_listed_task(run, &run->tasks[i], err));
    return KTUNE_OK;
}

/* Recalling. What today's space cannot express is left out. */

typedef struct recaller {
    const kt_run *run;
    const kt_space *space;
    kt_arena *arena;
    ktune_error *err;
} recaller;

static ktune_status take_winner(void *context, const kt_winner_row *row)
{
    const recaller *r = context;
    KT_SCOPED(kt_arena) scratch = {0};
    kt_choice config[KT_MAX_PARAMS];
    kt_point point;
    if (row->origin != KT_MEASURED || row->is_provisional ||
        row->verify_hash != r->run->backend->verify_hash ||
        !kt_config_parse(config, r->space, row->config) ||
        kt_point_set_stored(&point, r->space, row->problem, NULL, &scratch, NULL) != KTUNE_OK)
        return KTUNE_OK;
    const kt_sizes sizes = kt_sizes_of(&point, r->space);
    for (kt_range_task *task = first_alike(r->run, &point); task; task = task->next_alike) {
        kt_listed_size *entry;
        KT_TRY(kt_range_task_listed(&entry, task, &sizes, r->arena, r->err));
        entry->has_winner = true;
        kt_choices_copy(entry->winner, config, r->space->param_count);
    }
    return KTUNE_OK;
}

static bool is_listed_task(const kt_range_task *task, const kt_sizes *sizes)
{
    const kt_listed_size *listed = kt_map_get(&task->listed_by_sizes, kt_sizes_hash(sizes));
    return listed && listed->task;
}

/* A problem of this session has recalled its own trials. */
static ktune_status recall_series(const recaller *r, kt_series series)
{
    KT_SCOPED(kt_arena) scratch = {0};
    const kt_run_row *run = &r->run->row;
    kt_point point;
    if (series.gpu != run->gpu || series.origin != run->origin ||
        series.verify_hash != run->verify_hash ||
        kt_point_set_stored(&point, r->space, series.problem, NULL, &scratch, NULL) != KTUNE_OK)
        return KTUNE_OK;
    const kt_sizes sizes = kt_sizes_of(&point, r->space);
    series.space = run->space;
    series.call_pattern = run->call_pattern;
    for (kt_range_task *task = first_alike(r->run, &point); task; task = task->next_alike) {
        kt_sized_trials *sized;
        if ((!task->fills_gaps && !kt_box_has(&task->range.box, &sizes)) ||
            (!series.is_sample && is_listed_task(task, &sizes)))
            continue;
        KT_TRY(kt_range_task_trials(&sized, task, &sizes, r->space, r->arena, r->err));
        KT_TRY(kt_recall_trials(&sized->trials, r->run, &series, r->err));
    }
    return KTUNE_OK;
}

static ktune_status take_table(const recaller *r, const kt_range_table_row *row, bool is_shipped)
{
    kt_range_table table;
    if (kt_range_table_read(&table, row, r->space, &r->run->backend->gpu, r->arena, NULL) !=
        KTUNE_OK)
        return KTUNE_OK;
    const kt_point first = kt_range_first(&table.range, r->space);
    for (kt_range_task *task = first_alike(r->run, &first); task; task = task->next_alike) {
        if (!task->former.space && !row->fills_gaps && !row->is_provisional &&
            kt_streq(row->problem, task->task.key)) {
            task->former = table;
            task->is_former_shipped = is_shipped;
        }
        if (is_shipped || row->space != r->run->row.space || row->origin != KT_MEASURED)
            continue;
        KT_TRY(KT_GROW(task->stored, task->stored_count, r->arena, r->err));
        task->stored[task->stored_count++] = table;
    }
    return KTUNE_OK;
}

static ktune_status recall_tables(const recaller *r, kt_db *db, int64_t gpu, bool is_shipped)
{
    kt_space_row *revisions;
    size_t revision_count;
    KT_TRY(kt_db_list_spaces(db, &revisions, &revision_count, r->space->name, r->arena, r->err));
    for (size_t i = 0; i < revision_count; i++) {
        const kt_winner_filter filter = {.space = revisions[i].id, .gpu = gpu};
        kt_range_table_row *rows;
        size_t count;
        KT_TRY(kt_db_list_range_tables(db, &rows, &count, &filter, r->arena, r->err));
        for (size_t j = 0; j < count; j++)
            KT_TRY(take_table(r, &rows[j], is_shipped));
    }
    return KTUNE_OK;
}

static ktune_status recall_shipped(const recaller *r)
{
    KT_SCOPED_HANDLE(kt_db) db = NULL;
    kt_gpu_row *gpus;
    size_t count;
    KT_TRY(kt_db_open_image(&db, kt_shipped_image, kt_shipped_size, r->err));
    KT_TRY(kt_db_list_gpus(db, &gpus, &count, r->arena, r->err));
    for (size_t i = 0; i < count; i++)
        if (kt_gpu_is_same_model(&gpus[i].gpu, &r->run->backend->gpu))
            KT_TRY(recall_tables(r, db, gpus[i].id, true));
    return KTUNE_OK;
}

static bool fills_only_gaps(const kt_run *run)
{
    for (size_t i = 0; i < run->range_count; i++)
        if (!run->ranges[i]->fills_gaps)
            return false;
    return true;
}

ktune_status kt_range_tasks_recall(const kt_run *run, ktune_error *err)
{
    KT_SCOPED(kt_arena) scratch = {0};
    recaller r = {run, run->session->space, &run->session->arena, err};
    const kt_winner_filter filter = {.space = run->row.space, .gpu = run->row.gpu};
    if (run->range_count == 0)
        return KTUNE_OK;
    KT_TRY(kt_db_each_winner(run->db, &filter, take_winner, &r, err));
    for (int of_samples = 0; of_samples < 2; of_samples++) {
        kt_series *all;
        size_t count;
        KT_TRY((of_samples ? kt_db_list_samples : kt_db_list_series)(run->db, &all, &count,
                                                                     r.space->name, &scratch, err));
        for (size_t i = 0; i < count; i++)
            KT_TRY(recall_series(&r, all[i]));
    }
    KT_TRY(recall_tables(&r, run->db, run->row.gpu, false));
    /* A shipped table is only ever the start of a search, and gaps get none. */
    return run->session->options.uses_shipped && !fills_only_gaps(run) ? recall_shipped(&r)
                                                                       : KTUNE_OK;
}
