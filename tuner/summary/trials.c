#include "tuner/summary/trials.h"

#include "tuner/export/export.h"
#include "tuner/summary/winners.h"

typedef struct walk {
    const kt_space *space;
    void (*add)(struct walk *w, const kt_gpu *gpu, const kt_point *point, const kt_result *result);
    json_t *list;
    kt_text *csv;
    bool has_sustained_columns;
} walk;

static void add_trials(walk *w, const kt_gpu *gpu, kt_point point, const kt_trials *trials)
{
    for (size_t i = 0; i < trials->count; i++) {
        kt_choices_to_point(&point, w->space, kt_trials_config(trials, i));
        w->add(w, gpu, &point, &trials->results[i]);
    }
}

static void add_session(walk *w, const kt_session *session)
{
    for (const kt_task *task = session->tasks; task < session->tasks + session->task_count; task++)
        add_trials(w, task->gpu, task->default_point, &task->trials);
    for (size_t i = 0; i < session->range_count; i++) {
        const kt_range_task *range = session->ranges[i];
        for (size_t j = 0; j < range->trials_count && !range->fills_gaps; j++)
            add_trials(w, range->task.gpu,
                       kt_range_task_point(range, w->space, &range->trials[j]->sizes),
                       &range->trials[j]->trials);
    }
}

static void add_object(walk *w, const kt_gpu *gpu, const kt_point *point, const kt_result *result)
{
    kt_json_append(&w->list,
                   json_pack("{ss so so ss so so si si so so so}", "gpu", gpu->name, "problem",
                             kt_problem_to_json(point, w->space), "config",
                             kt_config_to_json(point, w->space), "outcome",
                             kt_outcome_name(result->outcome), "time_us",
                             kt_json_if_known(result->time_us), "spread",
                             result->time_us > 0 ? json_real(result->spread) : json_null(),
                             "registers", result->registers, "shared_bytes", result->shared_bytes,
                             "detail", kt_text_to_json(result->detail), "sustained_us",
                             kt_json_if_known(result->sustained.time_us), "energy_uj",
                             kt_json_if_known(result->sustained.energy_uj)));
}

ktune_status kt_trials_print_json(FILE *out, const kt_session *session, ktune_error *err)
{
    walk w = {session->space, add_object, .list = json_array()};
    add_session(&w, session);
    return kt_json_print(out, w.list, err);
}

static void add_row(walk *w, const kt_gpu *gpu, const kt_point *point, const kt_result *result)
{
    kt_csv_add_cell(w->csv, kt_string(gpu->name));
    for (size_t i = 0; i < w->space->key_count; i++)
        kt_csv_add_cell(w->csv, point->slots[KT_KEY_SLOTS + i]);
    for (size_t i = 0; i < w->space->param_count; i++)
        kt_csv_add_cell(w->csv, point->slots[KT_PARAM_SLOTS + i]);
    kt_csv_add_cell(w->csv, kt_string(kt_outcome_name(result->outcome)));
    kt_csv_add_figure(w->csv, result->time_us);
    kt_csv_add_figure(w->csv, result->spread);
    kt_text_printf(w->csv, ",%d,%d", result->registers, result->shared_bytes);
    kt_csv_add_cell(w->csv, kt_string(result->detail ? result->detail : ""));
    if (w->has_sustained_columns) {
        kt_csv_add_figure(w->csv, result->sustained.time_us);
        kt_csv_add_figure(w->csv, result->sustained.energy_uj);
    }
    kt_text_puts(w->csv, "\n");
}

ktune_status kt_trials_print_csv(FILE *out, const kt_session *session, ktune_error *err)
{
    const kt_space *space = session->space;
    KT_SCOPED(kt_text) csv = {0};
    walk w = {space, add_row, .csv = &csv,
              .has_sustained_columns = kt_session_options_need_load(&session->options)};
    kt_text_puts(&csv, "gpu");
    for (size_t i = 0; i < space->key_count; i++)
        kt_text_printf(&csv, ",problem.%s", space->keys[i].name);
    for (size_t i = 0; i < space->param_count; i++)
        kt_text_printf(&csv, ",config.%s", space->params[i].name);
    kt_text_puts(&csv, ",outcome,time_us,spread,registers,shared_bytes,detail");
    kt_text_puts(&csv, w.has_sustained_columns ? ",sustained_us,energy_uj\n" : "\n");
    add_session(&w, session);
    fputs(kt_text_string(&csv), out);
    return csv.failed ? kt_no_memory(err) : KTUNE_OK;
}
