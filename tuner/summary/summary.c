#include "tuner/summary/summary.h"

#include <inttypes.h>
#include <math.h>

#include "tuner/summary/failures.h"
#include "tuner/summary/range_tables.h"
#include "tuner/summary/winners.h"

typedef struct summary {
    FILE *out;
    const kt_session *session;
    double seconds;
    size_t tried;
    size_t reused;
    bool is_measured;
    unsigned marks;
    double searching_s; /* this, and the times in `stats`, are means over the GPUs */
    kt_backend_stats stats;
    kt_arena *arena;
} summary;

static void add_stats(summary *s, const kt_backend *backend)
{
    const double share = 1 / (double)s->session->backends.count;
    s->marks |= kt_session_marks(s->session, backend);
    s->stats.starting_s += share * backend->stats.starting_s;
    s->stats.compiling_s += share * backend->stats.compiling_s;
    s->stats.measuring_s += share * backend->stats.measuring_s;
    s->stats.checking_s += share * backend->stats.checking_s;
    s->stats.core_seconds += backend->stats.core_seconds;
    s->stats.measured += backend->stats.measured;
    s->stats.compiled += backend->stats.compiled;
    s->stats.cached += backend->stats.cached;
}

/* NULL if the task has a winner, was never begun, or is explained by the session's error. */
static const char *why_unfinished(const summary *s, const kt_task *task)
{
    if (task->range && task->range->fills_gaps)
        return NULL;
    switch (task->state) {
    case KT_TASK_NO_LEGAL_CONFIG:
        if (task->range && s->session->space->tuned_where.tree)
            return "no size that was drawn meets 'tuned_where' and has a legal config";
        return task->range ? "no config is legal at any size that was drawn; if the sizes must be "
                             "multiples of something, give the range a 'multiple_of'"
                           : "no config is legal";
    case KT_TASK_TOO_LARGE:
        if (task->range)
            return "skipped, as each size that was drawn needs more memory than the GPU has";
        return kt_arena_printf(s->arena, "skipped, as it needs %.0f bytes and the GPU has %" PRId64,
                               task->bytes_needed, task->gpu->traits[KT_GPU_MEMORY_BYTES]);
    case KT_TASK_ALL_FAILED:
        return s->session->options.shard.count > 0 ? "this shard has no config that passes"
                                                   : "every config failed";
    case KT_TASK_STOPPED:
        return "interrupted";
    default:
        return NULL;
    }
}

static kt_winner winner_of(const kt_session *session, const kt_task *task, kt_objective objective)
{
    const kt_task_winner *stored = &task->winners[objective];
    kt_winner winner = kt_winner_at(session->space, task->gpu, &stored->point);
    winner.row = stored->row;
    return winner;
}

static json_t *winners_to_json(const kt_session *session, kt_arena *arena)
{
    json_t *list = json_array();
    for (const kt_task *task = session->tasks; task < session->tasks + session->task_count;
         task++) {
        if (task->state != KT_TASK_DONE)
            continue;
        const kt_winner winner = winner_of(session, task, session->options.objective);
        const kt_backend *backend = task->backend;
        json_t *object = kt_winner_to_json(&winner);
        json_object_set_new(object, "trials", json_integer((json_int_t)task->tried));
        json_object_set_new(object, "reused", json_integer((json_int_t)task->reused));
        json_object_set_new(object, "device",
                            backend->origin == KT_MEASURED ? json_integer(backend->device)
                                                           : json_null());
        json_object_set_new(object, "rejected", kt_rejected_to_json(session, task, arena));
        json_array_append_new(list, object);
    }
    return list;
}

static bool has_table(const kt_range_task *range)
{
    return range->task.state == KT_TASK_DONE && range->table.regions.count > 0;
}

static json_t *tables_to_json(const kt_session *session)
{
    json_t *list = json_array();
    for (size_t i = 0; i < session->range_count; i++) {
        const kt_range_task *range = session->ranges[i];
        if (!has_table(range))
            continue;
        json_t *object = kt_range_table_to_json(&range->table);
        kt_json_set(&object, "trials", json_integer((json_int_t)range->task.tried));
        kt_json_set(&object, "reused", json_integer((json_int_t)range->task.reused));
        kt_json_set(&object, "sampled_sizes", json_integer((json_int_t)range->sample_count));
        kt_json_set(&object, "searched_sizes", json_integer((json_int_t)range->search_count));
        kt_json_set(&object, "device", json_integer(range->task.backend->device));
        kt_json_append(&list, object);
    }
    return list;
}

/* After an interruption, the quickest config that passed. */
static const kt_result *best_so_far(const summary *s, const kt_task *task, kt_point *point)
{
    const kt_trials *trials = &task->trials;
    const kt_result *best = NULL;
    for (size_t i = 0; i < trials->count && s->session->control.is_stopped; i++) {
        if (trials->times_us[i] >= (best ? best->time_us : HUGE_VAL))
            continue;
        const kt_point candidate = kt_trial_point(s->session, task, i);
        if (!kt_point_broken_rule(&candidate, s->session->space)) {
            best = &trials->results[i];
            *point = candidate;
        }
    }
    return best;
}

static json_t *unfinished_to_json(const summary *s)
{
    const kt_session *session = s->session;
    json_t *list = json_array();
    for (size_t i = 0; i < session->task_count + session->range_count; i++) {
        const kt_task *task = kt_session_task(session, i);
        kt_point point;
        const char *reason = why_unfinished(s, task);
        if (!reason)
            continue;
        const kt_result *best = best_so_far(s, task, &point);
        json_t *so_far =
            best ? json_pack("{so sf}", "config", kt_config_to_json(&point, session->space),
                             "time_us", best->time_us)
                 : NULL;
        json_array_append_new(
            list, json_pack("{ss so ss so?}", "gpu", task->gpu->name, "problem",
                            task->range ? kt_range_to_json(&task->range->range, session->space)
                                        : kt_problem_to_json(&task->default_point, session->space),
                            "reason", reason, "best_so_far", so_far));
    }
    return list;
}

static ktune_status print_json(const summary *s, ktune_error *err)
{
    json_t *seconds =
        json_pack("{sf sf sf sf sf sf}", "total", s->seconds, "starting", s->stats.starting_s,
                  "compiling", s->stats.compiling_s, "measuring", s->stats.measuring_s, "searching",
                  s->searching_s, "playoffs", s->stats.checking_s);
    const kt_backend *backend = s->session->backends.items[0];
    const char *compiler =
        s->is_measured ? kt_compiler_key(s->session->space->sources.compiler) : NULL;
    return kt_json_print(
        s->out,
        json_pack("{so so so so so sI sI so ss? so}", "winners",
                  winners_to_json(s->session, s->arena), "range_tables", tables_to_json(s->session),
                  "unfinished", unfinished_to_json(s), "run_marks", kt_marks_to_json(s->marks),
                  "failures", kt_failures_to_json(s->session, s->arena), "compiled",
                  (json_int_t)s->stats.compiled, "measured", (json_int_t)s->stats.measured,
                  "seconds", seconds, "compiler", compiler, "compiler_version",
                  kt_version_to_json(backend->compiler_version)),
        err);
}

static ktune_status print_table(const summary *s, int columns, ktune_error *err)
{
    kt_winner *winners;
    size_t count = 0;
    const kt_objective objective = s->session->options.objective;
    KT_TRY(KT_NEW(winners, 2 * s->session->task_count + 1, s->arena, err));
    for (size_t i = 0; i < s->session->task_count; i++) {
        const kt_task *task = &s->session->tasks[i];
        if (task->state == KT_TASK_DONE && task->winners[KT_TIME].exists)
            winners[count++] = winner_of(s->session, task, KT_TIME);
        if (task->state == KT_TASK_DONE && objective != KT_TIME)
            winners[count++] = winner_of(s->session, task, objective);
    }
    KT_TRY(kt_winners_print(s->out, winners, count, columns, err));
    for (size_t i = 0; i < s->session->range_count; i++) {
        const kt_range_task *range = s->session->ranges[i];
        if (!has_table(range) || range->fills_gaps)
            continue;
        fputs(count++ > 0 ? "\n" : "", s->out);
        KT_TRY(kt_range_table_print(s->out, &range->table, err));
    }
    return KTUNE_OK;
}

static void print_unfinished(const summary *s, const kt_task *task)
{
    kt_point point;
    const kt_result *best = best_so_far(s, task, &point);
    const char *reason = why_unfinished(s, task);
    if (!reason)
        return;
    fprintf(s->out, "No %s for %s: %s%s.\n", task->range ? "range table" : "winner", task->label,
            reason, task->winners[KT_TIME].exists ? "; the stored one stays" : "");
    if (best)
        fprintf(s->out, "    The best so far, with no playoff: %s, %.2f µs\n",
                kt_config_label(&point, s->session->space, s->arena), best->time_us);
}

static void print_times(const summary *s)
{
    fprintf(s->out, "%zu configs %s and %zu reused in %.1f s", s->tried,
            s->is_measured ? "tried" : "replayed", s->reused, s->seconds);
    if (s->session->backends.count > 1)
        fprintf(s->out, " on %zu GPUs", s->session->backends.count);
    if (!s->is_measured || (s->tried == 0 && s->stats.checking_s < 0.05)) {
        fputs(".\n", s->out);
        return;
    }
    const double accounted = s->stats.starting_s + s->stats.compiling_s + s->stats.measuring_s +
                             s->searching_s + s->stats.checking_s;
    fprintf(s->out,
            ": %.1f starting the GPU, %.1f waiting for the compiler, %.1f measuring,\n"
            "%.1f searching, %.1f in audits and playoffs, %.1f other. %zu launches differed; %zu "
            "programs were compiled by %s %s in %.1f core-seconds, and %zu were cached.\n",
            s->stats.starting_s, s->stats.compiling_s, s->stats.measuring_s, s->searching_s,
            s->stats.checking_s, fmax(0, s->seconds - accounted), s->stats.measured,
            s->stats.compiled, kt_compiler_name(s->session->space->sources.compiler),
            kt_version_format(s->session->backends.items[0]->compiler_version).text,
            s->stats.core_seconds, s->stats.cached);
}

static ktune_status print_details(const summary *s, ktune_error *err)
{
    const kt_session *session = s->session;
    kt_failures_print(s->out, session, s->arena);
    for (size_t i = 0; i < session->task_count + session->range_count; i++)
        print_unfinished(s, kt_session_task(session, i));
    for (size_t i = 0; i < session->range_count; i++)
        if (session->ranges[i]->fills_gaps && session->ranges[i]->task.winner_number > 0 &&
            has_table(session->ranges[i]))
            KT_TRY(kt_gap_table_print(s->out, &session->ranges[i]->table, err));
    print_times(s);
    return KTUNE_OK;
}

ktune_status kt_summary_print(FILE *out, kt_summary_part part, const kt_session *session,
                              double seconds, int columns, ktune_error *err)
{
    KT_SCOPED(kt_arena) arena = {0};
    summary s = {.out = out, .session = session, .seconds = seconds, .arena = &arena};
    s.is_measured = session->backends.items[0]->origin == KT_MEASURED;
    s.searching_s = session->searching_s / (double)session->backends.count;
    for (size_t i = 0; i < session->backends.count; i++)
        add_stats(&s, session->backends.items[i]);
    for (size_t i = 0; i < session->task_count + session->range_count; i++) {
        const kt_task *task = kt_session_task(session, i);
        if (task->range && task->range->fills_gaps)
            continue;
        s.tried += task->tried;
        s.reused += task->reused;
    }
    return part == KT_SUMMARY_TABLE  ? print_table(&s, columns, err)
           : part == KT_SUMMARY_JSON ? print_json(&s, err)
                                     : print_details(&s, err);
}
