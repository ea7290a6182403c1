#include "tuner/summary/failures.h"

#include <stdio.h>
#include <string.h>

#include "tuner/stored/winner.h"

enum { MAX_REJECTED_SHOWN = 3 };

typedef struct example {
    const kt_task *task;
    const kt_result *result;
    kt_point point;
    const kt_choice *reference; /* at a range's sample, the config that stood in for the default */
} example;

kt_point kt_trial_point(const kt_session *session, const kt_task *task, size_t trial)
{
    kt_point point = task->default_point;
    kt_choices_to_point(&point, session->space, kt_trials_config(&task->trials, trial));
    return point;
}

/* False if the space no longer allows the trial's config. */
static bool take_example(example *out, const kt_session *session, const kt_task *task, size_t trial)
{
    *out =
        (example){task, &task->trials.results[trial], kt_trial_point(session, task, trial), NULL};
    return !kt_point_broken_rule(&out->point, session->space);
}

static size_t count_in_range(example *first, bool has_first, const kt_space *space,
                             const kt_range_task *range, kt_outcome outcome)
{
    size_t count = 0;
    for (size_t i = 0; i < range->trials_count && range->task.tried > 0 && !range->fills_gaps;
         i++) {
        const kt_sized_trials *sized = range->trials[i];
        for (size_t j = 0; j < sized->trials.count; j++) {
            if (sized->trials.results[j].outcome != outcome)
                continue;
            example e = {&range->task, &sized->trials.results[j],
                         kt_range_task_point(range, space, &sized->sizes), sized->reference};
            kt_choices_to_point(&e.point, space, kt_trials_config(&sized->trials, j));
            if (!kt_point_broken_rule(&e.point, space) && count++ == 0 && !has_first)
                *first = e;
        }
    }
    return count;
}

/* Count the trials with this outcome, and give the first. */
static size_t count_outcome(example *first, const kt_session *session, kt_outcome outcome)
{
    size_t count = 0;
    example later;
    for (const kt_task *task = session->tasks; task < session->tasks + session->task_count; task++)
        for (size_t i = 0; i < task->trials.count && task->tried + task->reused > 0; i++)
            if (task->trials.results[i].outcome == outcome)
                count += take_example(count == 0 ? first : &later, session, task, i);
    for (size_t i = 0; i < session->range_count; i++)
        count += count_in_range(first, count > 0, session->space, session->ranges[i], outcome);
    return count;
}

static bool find_rejected(example *out, const kt_session *session, const kt_task *task)
{
    const size_t trial =
        kt_trials_fastest_rejected(&task->trials, task->winners[KT_TIME].row.time_us);
    return task->state == KT_TASK_DONE && trial < task->trials.count &&
           take_example(out, session, task, trial);
}

static void add_argument(kt_text *command, const char *flag, const char *value)
{
    kt_text_printf(command, " %s '", flag);
    for (; value && *value != '\0'; value++)
        kt_text_add(command, *value == '\'' ? "'\\''" : value, *value == '\'' ? 4 : 1);
    kt_text_puts(command, "'");
}

/* The command that meets the same failure; NULL if that was the machine's or a recording's, or if
 * it needs what is only in the caller's memory. */
static const char *repeat_command(const kt_session *session, const example *e, kt_arena *arena)
{
    const kt_space *space = session->space;
    const kt_backend *backend = e->task->backend;
    const kt_failure *failure = &e->result->failure;
    kt_text command = {0};
    if (!backend->verifies || e->result->outcome == KT_OUTCOME_NO_MEMORY ||
        !session->options.space_path || space->caller_data)
        return NULL;
    if (failure->cause == KT_CAUSE_COMPILE_LIMIT)
        kt_text_printf(&command, "KTUNE_COMPILE_TIMEOUT=%g ", failure->limit_s);
    kt_text_puts(&command, "tune run");
    add_argument(&command, "--space", session->options.space_path);
    if (space->key_count > 0)
        add_argument(&command, "--problem", kt_problem_label(&e->point, space, arena));
    if (space->param_count > 0)
        add_argument(&command, "--config", kt_config_label(&e->point, space, arena));
    kt_point reference = e->task->reference;
    if (e->reference)
        kt_choices_to_point(&reference, space, e->reference);
    if (e->task->has_substitute || e->reference)
        add_argument(&command, "--reference", kt_config_label(&reference, space, arena));
    if (space->is_call_pattern_named)
        add_argument(&command, "--call-pattern", kt_call_pattern_names[backend->call_pattern]);
    if (backend->device > 0)
        kt_text_printf(&command, " --device %d", backend->device);
    if (failure->cause == KT_CAUSE_RUN_LIMIT || failure->cause == KT_CAUSE_COMPILE_LIMIT)
        kt_text_printf(&command, " --timeout %g",
                       failure->cause == KT_CAUSE_RUN_LIMIT ? failure->limit_s
                                                            : backend->timeout_s);
    kt_text_puts(&command, failure->stage == KT_STAGE_AUDIT       ? " --audit"
                           : failure->stage == KT_STAGE_SANITIZER ? " --sanitize"
                                                                  : "");
    return kt_text_finish(&command, arena);
}

static json_t *example_to_json(const kt_session *session, const example *e, kt_arena *arena)
{
    const char *detail = e->result->detail;
    return json_pack("{so so so? ss?}", "problem", kt_problem_to_json(&e->point, session->space),
                     "config", kt_config_to_json(&e->point, session->space), "detail",
                     detail ? json_string(detail) : NULL, "command",
                     repeat_command(session, e, arena));
}

json_t *kt_failures_to_json(const kt_session *session, kt_arena *arena)
{
    json_t *object = json_object();
    for (kt_outcome outcome = KT_OUTCOME_OK + 1; outcome < KT_OUTCOME_COUNT; outcome++) {
        example first;
        const size_t count = count_outcome(&first, session, outcome);
        if (count == 0)
            continue;
        json_t *entry = json_pack("{sI}", "count", (json_int_t)count);
        json_object_update_new(entry, example_to_json(session, &first, arena));
        json_object_set_new(object, kt_outcome_name(outcome), entry);
    }
    return object;
}

json_t *kt_rejected_to_json(const kt_session *session, const kt_task *task, kt_arena *arena)
{
    example e;
    if (!find_rejected(&e, session, task))
        return json_null();
    json_t *object = json_pack("{sf ss}", "time_us", e.result->failure.passed_us, "outcome",
                               kt_outcome_name(e.result->outcome));
    json_object_update_new(object, example_to_json(session, &e, arena));
    return object;
}

/* A log is cut to its first line. An audit's detail is short, and may end with its remedy. */
static void print_cause(FILE *out, const kt_session *session, const example *e, kt_arena *arena)
{
    const char *command = repeat_command(session, e, arena);
    const bool is_log = e->result->failure.stage != KT_STAGE_AUDIT;
    for (const char *line = e->result->detail; line && *line != '\0';) {
        const size_t length = strcspn(line, "\n");
        fprintf(out, "    %.*s\n", (int)length, line);
        line = is_log || line[length] == '\0' ? NULL : line + length + 1;
    }
    if (e->result->failure.cause == KT_CAUSE_RUN_LIMIT)
        fputs("    A run with a longer --timeout tries it again.\n", out);
    if (command)
        fprintf(out, "    %s\n", command);
}

static void print_outcome(FILE *out, const kt_session *session, kt_outcome outcome, kt_arena *arena)
{
    const kt_space *space = session->space;
    example first;
    const size_t count = count_outcome(&first, session, outcome);
    if (count == 0)
        return;
    fprintf(out, "%zu %s", count, kt_outcome_name(outcome));
    if (first.result->detail)
        fprintf(out, "%s %s%s%s", count > 1 ? ", such as" : ":",
                kt_config_label(&first.point, space, arena), space->key_count > 0 ? " at " : "",
                kt_problem_label(&first.point, space, arena));
    fputc('\n', out);
    print_cause(out, session, &first, arena);
}

static void print_rejected(FILE *out, const kt_session *session, kt_arena *arena)
{
    size_t count = 0;
    for (const kt_task *task = session->tasks; task < session->tasks + session->task_count;
         task++) {
        example e;
        if (!find_rejected(&e, session, task) || ++count > MAX_REJECTED_SHOWN)
            continue;
        const double time_us = e.result->failure.passed_us;
        fprintf(out, "At %s, %s took %.2f µs, %.2f times as fast as the winner, but then failed:\n",
                task->label, kt_config_label(&e.point, session->space, arena), time_us,
                task->winners[KT_TIME].row.time_us / time_us);
        print_cause(out, session, &e, arena);
    }
    if (count > MAX_REJECTED_SHOWN)
        fprintf(out,
                "%zu more problems lost a faster config; --json and `tune explain` show them.\n",
                count - MAX_REJECTED_SHOWN);
}

/* With no winner to offer, a lookup answers with the default, however that fared. */
static void print_failed_default(FILE *out, const kt_session *session)
{
    kt_choice config[KT_MAX_PARAMS];
    for (const kt_task *task = session->tasks; task < session->tasks + session->task_count;
         task++) {
        if (task->tried + task->reused == 0 || !task->backend->verifies ||
            !kt_choices_from_point(config, session->space, &task->default_point))
            continue;
        const kt_result *result = kt_trials_find(&task->trials, config);
        if (!result || result->outcome == KT_OUTCOME_OK || result->outcome == KT_OUTCOME_NO_MEMORY)
            continue;
        fprintf(out,
                "The default config failed at %s (%s), and lookups fall back to it where they "
                "have no winner.\n",
                task->label, kt_outcome_name(result->outcome));
        return;
    }
}

/* Several steps may have a limit of the same words. */
static bool is_first_to_exclude(const kt_session *session, size_t index)
{
    const kt_rule *rules = session->space->rules;
    for (size_t i = 0; i <= index; i++)
        if (session->is_rule_excluding[i] && rules[i].kind == KT_RULE_LIMIT &&
            kt_streq(rules[i].condition.text, rules[index].condition.text))
            return i == index;
    return false;
}

void kt_failures_print(FILE *out, const kt_session *session, kt_arena *arena)
{
    const kt_space *space = session->space;
    for (size_t i = 0; i < space->rule_count; i++)
        if (space->rules[i].kind == KT_RULE_LIMIT && is_first_to_exclude(session, i))
            fprintf(out, "Some configs were skipped: %s.\n", space->rules[i].condition.text);
    for (kt_outcome outcome = KT_OUTCOME_OK + 1; outcome < KT_OUTCOME_COUNT; outcome++)
        print_outcome(out, session, outcome, arena);
    print_failed_default(out, session);
    print_rejected(out, session, arena);
}
