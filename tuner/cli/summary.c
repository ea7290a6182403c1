#include "tuner/cli/summary.h"

#include <math.h>
#include <string.h>

#include "tuner/backend/gpu_backend.h"
#include "tuner/cli/winners.h"
#include "tuner/process/child.h"

/* The trials that failed for one reason, and the first of them. */
typedef struct failure {
    size_t count;
    kt_point point;
    const char *detail;
    int device;
} failure;

typedef struct summary {
    const kt_fleet *fleet;
    double seconds;
    size_t tried;
    size_t reused;
    failure failures[KT_OUTCOME_COUNT];
    bool is_measured;
    unsigned marks;
    double searching_s; /* all times are the mean of the GPUs, but for the pool's */
    double crowning_s;
    kt_lab_tally lab;
    kt_pool_stats pool;
    kt_arena *arena;
} summary;

static kt_point point_of_trial(const summary *s, const kt_task *task, size_t index)
{
    kt_point point = task->baseline;
    kt_choices_to_point(&point, s->fleet->space, kt_trials_config(&task->trials, index));
    return point;
}

static void add_up(summary *s, const kt_task *task)
{
    s->tried += task->tried;
    s->reused += task->reused;
    for (size_t i = 0; i < task->trials.count && task->tried + task->reused > 0; i++) {
        const kt_result *result = &task->trials.results[i];
        failure *f = &s->failures[result->outcome];
        if (result->outcome == KT_OUTCOME_OK)
            continue;
        const kt_point point = point_of_trial(s, task, i);
        if (!kt_point_broken_rule(&point, s->fleet->space) && f->count++ == 0)
            *f = (failure){1, point, result->detail, task->taker->backend->device};
    }
}

static void add_effort(summary *s, const kt_tuning *tuning)
{
    const double share = 1 / (double)s->fleet->tuning_count;
    s->marks |= tuning->marks;
    s->searching_s += share * tuning->searching_s;
    s->crowning_s += share * tuning->crowning_s;
    s->is_measured = tuning->backend->lab != NULL;
    if (!s->is_measured)
        return;
    const kt_lab_tally lab = kt_lab_count(tuning->backend->lab);
    const kt_pool_stats pool = kt_pool_get_stats(kt_lab_pool(tuning->backend->lab));
    s->lab.starting_s += share * lab.starting_s;
    s->lab.compiling_s += share * lab.compiling_s;
    s->lab.measuring_s += share * lab.measuring_s;
    s->lab.measured += lab.measured;
    s->pool.compiled += pool.compiled;
    s->pool.cached += pool.cached;
    s->pool.core_seconds += pool.core_seconds;
}

static kt_winner winner_of(const kt_fleet *fleet, const kt_task *task)
{
    kt_winner winner = kt_winner_at(fleet->space, task->gpu, &task->winner_point);
    winner.row = task->winner;
    return winner;
}

static json_t *winners_to_json(const kt_fleet *fleet)
{
    json_t *list = json_array();
    for (const kt_task *task = fleet->tasks; task < fleet->tasks + fleet->task_count; task++) {
        if (!task->is_done)
            continue;
        const kt_winner winner = winner_of(fleet, task);
        const kt_backend *backend = task->taker->backend;
        json_t *object = kt_winner_to_json(&winner);
        json_object_set_new(object, "trials", json_integer((json_int_t)task->tried));
        json_object_set_new(object, "reused", json_integer((json_int_t)task->reused));
        json_object_set_new(object, "device",
                            backend->lab ? json_integer(backend->device) : json_null());
        json_array_append_new(list, object);
    }
    return list;
}

/* After an interruption, the quickest config that passed. */
static const kt_result *best_so_far(const summary *s, const kt_task *task, kt_point *point)
{
    const kt_trials *trials = &task->trials;
    const kt_result *best = NULL;
    for (size_t i = 0; i < trials->count && kt_is_interrupted(); i++) {
        if (trials->times_us[i] >= (best ? best->time_us : HUGE_VAL))
            continue;
        const kt_point candidate = point_of_trial(s, task, i);
        if (!kt_point_broken_rule(&candidate, s->fleet->space)) {
            best = &trials->results[i];
            *point = candidate;
        }
    }
    return best;
}

static json_t *losses_to_json(const summary *s)
{
    const kt_fleet *fleet = s->fleet;
    json_t *list = json_array();
    for (const kt_task *task = fleet->tasks; task < fleet->tasks + fleet->task_count; task++) {
        kt_point point;
        if (!task->failure)
            continue;
        const kt_result *best = best_so_far(s, task, &point);
        json_t *so_far =
            best ? json_pack("{so sf}", "config", kt_config_to_json(&point, fleet->space),
                             "time_us", best->time_us)
                 : NULL;
        json_array_append_new(list, json_pack("{ss so ss so?}", "gpu", task->gpu->name, "problem",
                                              kt_problem_to_json(&task->baseline, fleet->space),
                                              "reason", task->failure, "best_so_far", so_far));
    }
    return list;
}

static json_t *failures_to_json(const summary *s)
{
    json_t *object = json_object();
    for (kt_outcome outcome = 0; outcome < KT_OUTCOME_COUNT; outcome++) {
        const failure *f = &s->failures[outcome];
        if (f->count > 0)
            json_object_set_new(object, kt_outcome_name(outcome),
                                json_pack("{sI so so so?}", "count", (json_int_t)f->count,
                                          "problem", kt_problem_to_json(&f->point, s->fleet->space),
                                          "config", kt_config_to_json(&f->point, s->fleet->space),
                                          "detail", f->detail ? json_string(f->detail) : NULL));
    }
    return object;
}

static ktune_status print_json(const summary *s, ktune_error *err)
{
    json_t *seconds =
        json_pack("{sf sf sf sf sf sf}", "total", s->seconds, "starting", s->lab.starting_s,
                  "compiling", s->lab.compiling_s, "measuring", s->lab.measuring_s, "searching",
                  s->searching_s, "playoffs", s->crowning_s);
    const kt_backend *backend = s->fleet->tunings->backend;
    const char *compiler =
        s->is_measured ? kt_compiler_key(s->fleet->space->sources.compiler) : NULL;
    return kt_print_json(
        json_pack("{so so so so sI sI so ss? so}", "winners", winners_to_json(s->fleet),
                  "unfinished", losses_to_json(s), "run_marks", kt_marks_to_json(s->marks),
                  "failures", failures_to_json(s), "compiled", (json_int_t)s->pool.compiled,
                  "measured", (json_int_t)s->lab.measured, "seconds", seconds, "compiler", compiler,
                  "compiler_version", kt_version_to_json(backend->compiler_version)),
        err);
}

static ktune_status print_table(const summary *s, ktune_error *err)
{
    kt_winner *winners;
    size_t count = 0;
    KT_TRY(KT_NEW(winners, s->fleet->task_count + 1, s->arena, err));
    for (size_t i = 0; i < s->fleet->task_count; i++)
        if (s->fleet->tasks[i].is_done)
            winners[count++] = winner_of(s->fleet, &s->fleet->tasks[i]);
    return kt_winners_print(stdout, winners, count, err);
}

static void print_failure(const summary *s, kt_outcome outcome)
{
    const failure *f = &s->failures[outcome];
    const kt_space *space = s->fleet->space;
    fprintf(stderr, "%zu %s", f->count, kt_outcome_name(outcome));
    if (f->detail)
        fprintf(stderr, "%s %s%s%s\n    %.*s", f->count > 1 ? ", such as" : ":",
                kt_config_label(&f->point, space, s->arena), space->key_count > 0 ? " at " : "",
                kt_problem_label(&f->point, space, s->arena), (int)strcspn(f->detail, "\n"),
                f->detail);
    fputc('\n', stderr);
}

static void print_way_to_logs(const summary *s, const failure *f)
{
    const kt_point *point = &f->point;
    const kt_space *space = s->fleet->space;
    fprintf(stderr,
            "With --json, \"failures\" has the whole log of each of these. To run one again:\n"
            "    tune run --space '%s'",
            s->fleet->tunings->options.space_path);
    if (space->key_count > 0)
        fprintf(stderr, " --problem '%s'", kt_problem_label(point, space, s->arena));
    if (space->param_count > 0)
        fprintf(stderr, " --config '%s'", kt_config_label(point, space, s->arena));
    if (f->device > 0)
        fprintf(stderr, " --device %d", f->device);
    fputc('\n', stderr);
}

/* With no winner to offer, a lookup answers with the default, however that fared. */
static void print_failed_default(const summary *s)
{
    const kt_fleet *fleet = s->fleet;
    kt_choice config[KT_MAX_PARAMS];
    for (const kt_task *task = fleet->tasks; task < fleet->tasks + fleet->task_count; task++) {
        if (task->tried + task->reused == 0 ||
            !kt_choices_from_point(config, fleet->space, &task->baseline))
            continue;
        const kt_result *result = kt_trials_find(&task->trials, config);
        if (!result || result->outcome == KT_OUTCOME_OK || result->outcome == KT_OUTCOME_NO_MEMORY)
            continue;
        fprintf(stderr,
                "The default config failed at %s (%s), and lookups fall back to it where they "
                "have no winner.\n",
                task->label, kt_outcome_name(result->outcome));
        return;
    }
}

static void print_failures(const summary *s)
{
    const kt_space *space = s->fleet->space;
    const failure *first = NULL;
    for (size_t i = 0; i < space->rule_count; i++)
        if (space->rules[i].kind == KT_RULE_LIMIT && s->fleet->is_rule_excluding[i])
            fprintf(stderr, "Some configs were skipped: %s.\n", space->rules[i].condition.text);
    for (kt_outcome outcome = 0; outcome < KT_OUTCOME_COUNT; outcome++) {
        if (s->failures[outcome].count == 0)
            continue;
        first = first ? first : &s->failures[outcome];
        print_failure(s, outcome);
    }
    if (!first || !s->is_measured)
        return;
    print_failed_default(s);
    print_way_to_logs(s, first);
}

static void print_loss(const summary *s, const kt_task *task)
{
    kt_point point;
    const kt_result *best = best_so_far(s, task, &point);
    fprintf(stderr, "No winner for %s: %s%s.\n", task->label, task->failure,
            task->has_winner ? "; the stored one stays" : "");
    if (best)
        fprintf(stderr, "    The best so far, with no playoff: %s, %.2f µs\n",
                kt_config_label(&point, s->fleet->space, s->arena), best->time_us);
}

static void print_effort(const summary *s)
{
    fprintf(stderr, "%zu configs %s and %zu reused in %.1f s", s->tried,
            s->is_measured ? "tried" : "replayed", s->reused, s->seconds);
    if (s->fleet->tuning_count > 1)
        fprintf(stderr, " on %zu GPUs", s->fleet->tuning_count);
    if (!s->is_measured || (s->tried == 0 && s->crowning_s < 0.05)) {
        fputs(".\n", stderr);
        return;
    }
    const double accounted = s->lab.starting_s + s->lab.compiling_s + s->lab.measuring_s +
                             s->searching_s + s->crowning_s;
    fprintf(stderr,
            ": %.1f starting the GPU, %.1f waiting for the compiler, %.1f measuring,\n"
            "%.1f searching, %.1f in audits and playoffs, %.1f other. %zu launches differed; %zu "
            "programs were compiled by %s %s in %.1f core-seconds, and %zu were cached.\n",
            s->lab.starting_s, s->lab.compiling_s, s->lab.measuring_s, s->searching_s,
            s->crowning_s, fmax(0, s->seconds - accounted), s->lab.measured, s->pool.compiled,
            kt_compiler_name(s->fleet->space->sources.compiler),
            kt_version_format(s->fleet->tunings->backend->compiler_version).text,
            s->pool.core_seconds, s->pool.cached);
}

ktune_status kt_summary_print(const kt_fleet *fleet, double seconds, bool as_json, kt_arena *arena,
                              ktune_error *err)
{
    summary s = {.fleet = fleet, .seconds = seconds, .arena = arena};
    for (size_t i = 0; i < fleet->tuning_count; i++)
        add_effort(&s, &fleet->tunings[i]);
    for (size_t i = 0; i < fleet->task_count; i++)
        add_up(&s, &fleet->tasks[i]);
    KT_TRY(as_json ? print_json(&s, err) : print_table(&s, err));
    fflush(stdout);
    print_failures(&s);
    for (size_t i = 0; i < fleet->task_count; i++)
        if (fleet->tasks[i].failure)
            print_loss(&s, &fleet->tasks[i]);
    print_effort(&s);
    return KTUNE_OK;
}
