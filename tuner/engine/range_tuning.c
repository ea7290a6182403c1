#include "tuner/engine/range_tuning.h"

#include <math.h>

#include "base/util/clock.h"
#include "tuner/engine/recall.h"

enum {
    MAX_ATTEMPTS = 32, /* at a table whose every config passes its checks */
};

#define LEARNING_SHARE 0.8   /* of a budget of time; the checks get the rest */
#define WORTH_REFITTING 0.06 /* the least loss at a held-out size */
#define GAP_LIMIT_S 10.0

/* Stored tables. */

/* The domain and the listed winners: if either changes, the table is made again. */
static uint64_t hash_inputs(const kt_range_tuning *r, bool had_budget)
{
    uint64_t winners = 0;
    for (size_t i = 0; i < r->task->listed_count; i++) {
        const kt_listed_size *listed = r->task->listed[i];
        if (listed->has_winner && (listed->task || r->task->fills_gaps) &&
            kt_box_has(&r->samples.box, &listed->sizes))
            winners += kt_hash_bytes(kt_sizes_hash(&listed->sizes), listed->winner,
                                     r->space->param_count * sizeof(kt_choice));
    }
    return kt_hash_number(kt_hash_number(kt_run_settled_hash(r->run), winners), had_budget);
}

static bool has_budget(const kt_session_options *options)
{
    return options->budget_s > 0 || options->budget_trials > 0 || options->budget_fraction > 0;
}

/* The stored table of the same range, if it still holds for today's space; else NULL. */
static const kt_range_table *find_current(const kt_range_tuning *r)
{
    const kt_range_task *task = r->task;
    for (const kt_range_table *t = task->stored; t < task->stored + task->stored_count; t++) {
        const kt_range_table_row *row = &t->row;
        if (row->fills_gaps == task->fills_gaps && kt_streq(row->problem, task->task.key) &&
            row->verify_hash == r->backend->verify_hash &&
            row->call_pattern == r->backend->call_pattern && !r->options->retunes &&
            !(r->backend->marks & ~row->run_marks & KT_MARK_SANITIZED) &&
            (r->options->keeps_stored || row->settled_hash == hash_inputs(r, false) ||
             row->settled_hash == hash_inputs(r, true)))
            return t;
    }
    return NULL;
}

static bool needs_no_work(const kt_range_tuning *r, const kt_range_table *current)
{
    if (!current || kt_run_is_shard(r->run) || r->options->renews || r->options->keeps_stored)
        return current != NULL;
    return current->row.settled_hash == hash_inputs(r, false) && !has_budget(r->options) &&
           kt_run_may_learn(r->run);
}

static bool has_banned_config(const kt_range_tuning *r, const kt_regions *regions)
{
    kt_choice config[KT_MAX_PARAMS];
    for (size_t i = 0; i < regions->count; i++)
        if (!kt_config_parse(config, r->space, regions->items[i].config) ||
            kt_trials_find(&r->portfolio.banned, config))
            return true;
    return false;
}

static ktune_status store_code(const kt_range_tuning *r, const kt_region *region)
{
    const kt_sizes sizes = kt_box_corner(&region->box, true);
    kt_choice config[KT_MAX_PARAMS];
    if (!kt_config_parse(config, r->space, region->config))
        return KTUNE_OK;
    const kt_point point = kt_range_point(r, &sizes, config);
    KT_TRY(kt_run_store_code(r->run, &point, r->err));
    return kt_run_store_default_code(r->run, &point, r->err);
}

static ktune_status store(kt_range_tuning *r, kt_regions regions, kt_range_table_row row)
{
    kt_range_task *task = r->task;
    kt_arena *arena = &r->run->session->arena;
    row.problem = task->task.key;
    row.fills_gaps = task->fills_gaps;
    row.origin = KT_MEASURED;
    row.verify_hash = r->backend->verify_hash;
    row.is_provisional = kt_run_is_shard(r->run);
    KT_TRY(KT_GOT(row.strings = kt_problem_strings(&task->task.default_point, r->space, arena),
                  r->err));
    KT_TRY(KT_GOT(row.regions = kt_regions_format(&regions, r->space, arena), r->err));
    for (size_t i = 0; i < regions.count; i++)
        if (kt_regions_first_alike(&regions, i) == i)
            KT_TRY(store_code(r, &regions.items[i]));
    KT_TRY(kt_run_update_marks(r->run, r->err));
    row.run_marks = r->run->marks;
    task->table = (kt_range_table){r->space, task->task.gpu, row, task->range, .regions = regions};
    task->task.winner_number = ++r->run->winner_count;
    return kt_db_writer_add_table(r->run->writer, &row, r->err);
}

/* Making a table. */

static ktune_status list_regions(kt_regions *out, const kt_range_tuning *r)
{
    for (const kt_fit_leaf *leaf = r->fit.leaves; leaf < r->fit.leaves + r->fit.count; leaf++)
        KT_TRY(kt_range_add_region(out, r, (kt_region){.box = leaf->box},
                                   r->portfolio.configs[leaf->member]));
    return KTUNE_OK;
}

/* With several axes, a large loss at some size is normal, and shows no missed config. */
static bool has_missed_config(const kt_range_tuning *r, kt_loss loss)
{
    return kt_box_axis_count(&r->samples.box) == 1 && loss.worst > WORTH_REFITTING;
}

/* The fit is left empty if no configs pass. A shard has seen too few to say what it loses. */
static ktune_status fit_and_check(kt_range_tuning *r, kt_loss *loss)
{
    const double learning_deadline = r->deadline;
    const double checks_deadline = r->began + (learning_deadline - r->began) / LEARNING_SHARE;
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        r->deadline = learning_deadline;
        KT_TRY(kt_range_refit(r, checks_deadline));
        r->deadline = checks_deadline;
        if (kt_range_is_fit_intact(r))
            KT_TRY(kt_range_audit(r, r->fit.used));
        if (kt_range_is_fit_intact(r) && r->fit.count > 0 && !r->task->fills_gaps &&
            !kt_run_is_shard(r->run))
            KT_TRY(kt_range_hold_out(loss, r));
        if (!kt_range_is_fit_intact(r))
            continue;
        if (attempt > 0 || kt_now() > learning_deadline || !has_missed_config(r, *loss))
            return KTUNE_OK;
        KT_TRY(kt_range_adopt_held_out(r));
    }
    kt_fit_free(&r->fit);
    return KTUNE_OK;
}

static ktune_status audit_former(kt_range_tuning *r, bool *passes)
{
    const kt_regions *regions = &r->task->former.regions;
    kt_box *boxes;
    KT_TRY(KT_NEW(boxes, regions->count + 1, &r->arena, r->err));
    *passes = !has_banned_config(r, regions);
    for (size_t i = 0; i < regions->count && *passes; i++) {
        kt_choice config[KT_MAX_PARAMS];
        kt_sizes sizes;
        kt_sample *sample = NULL;
        size_t count = 0;
        if (kt_regions_first_alike(regions, i) != i)
            continue;
        for (size_t j = i; j < regions->count; j++)
            if (!regions->items[j].is_fallback && kt_regions_first_alike(regions, j) == i)
                boxes[count++] = regions->items[j].box;
        kt_config_parse(config, r->space, regions->items[i].config);
        if (kt_range_find_legal(&sizes, r, &regions->items[i].box, config)) {
            KT_TRY(kt_sample_open(&sample, r, &sizes));
            KT_TRY(kt_sample_audit(r, sample, config, boxes, count));
        }
        *passes = sample && !kt_trials_find(&r->portfolio.banned, config);
    }
    return KTUNE_OK;
}

/* Whether the former table was measured here, on today's timed code. */
static bool former_times_hold(const kt_range_tuning *r)
{
    const kt_range_table_row *former = &r->task->former.row;
    return !r->task->is_former_shipped && former->space == r->run->row.space &&
           former->origin == KT_MEASURED;
}

/* As for a winner, a change of the checks alone needs no new search. */
static bool has_only_new_checks(const kt_range_tuning *r)
{
    const kt_range_table_row *former = &r->task->former.row;
    return former_times_hold(r) && former->verify_hash != r->backend->verify_hash &&
           former->call_pattern == r->backend->call_pattern &&
           former->settled_hash == hash_inputs(r, false) && !has_budget(r->options) &&
           !r->options->has_strategy && !r->options->retunes;
}

/* Keep the former table's regions if their configs pass. Otherwise they join the portfolio. */
static ktune_status renew(kt_range_tuning *r, bool *is_renewed)
{
    const kt_range_table *former = &r->task->former;
    kt_choice config[KT_MAX_PARAMS];
    *is_renewed = false;
    for (size_t i = 0; i < former->regions.count && kt_run_may_learn(r->run); i++) {
        const kt_sizes sizes = kt_box_corner(&former->regions.items[i].box, true);
        if (!kt_config_parse(config, r->space, former->regions.items[i].config) ||
            former->regions.items[i].is_fallback)
            continue;
        const kt_point point = kt_range_point(r, &sizes, config);
        if (kt_portfolio_add(r, config) && !kt_point_broken_rule(&point, r->space))
            KT_TRY(KT_OPTIONAL(r->backend, prefetch, &point, r->err));
    }
    if (former->regions.count > 0 &&
        (has_only_new_checks(r) || (r->options->renews && !r->task->is_former_shipped)))
        KT_TRY(audit_former(r, is_renewed));
    if (!*is_renewed)
        return KTUNE_OK;
    const kt_range_table_row untimed = {.call_pattern = former->row.call_pattern};
    return store(r, former->regions, former_times_hold(r) ? former->row : untimed);
}

/* A member that gives no time, and is not banned for it, ran out of memory or of time. */
static void warn_of_untimed_sizes(kt_range_tuning *r)
{
    const kt_sizes least = kt_box_corner(&r->samples.box, false);
    const kt_sample *first = NULL;
    for (size_t i = 0; i < r->samples.count; i++) {
        const kt_sample *sample = r->samples.items[i];
        if (sample->timed && !isfinite(kt_sample_best_us(sample, sample->timed)) &&
            (!first ||
             kt_sizes_distance(&least, &sample->sizes) < kt_sizes_distance(&least, &first->sizes)))
            first = sample;
    }
    if (!first)
        return;
    const kt_point point = kt_range_task_point(r->task, r->space, &first->sizes);
    kt_run_warn(r->run,
                "sizes from %s up need too much GPU memory or exceed --timeout. They get the "
                "configs of smaller sizes, and are not part of the table's loss.",
                kt_problem_label(&point, r->space, &r->arena));
}

static kt_task_state why_no_table(const kt_range_tuning *r)
{
    if (r->samples.count == 0)
        return KT_TASK_NO_LEGAL_CONFIG;
    return r->trial_count == 0 && !kt_backend_has_room(r->backend, r->task->task.bytes_needed)
               ? KT_TASK_TOO_LARGE
               : KT_TASK_ALL_FAILED;
}

static ktune_status tune_range(kt_range_tuning *r, kt_task_state *state)
{
    const kt_range_table *current = find_current(r);
    kt_range_table_row row = {.settled_hash = hash_inputs(r, has_budget(r->options)),
                              .call_pattern = r->backend->call_pattern};
    kt_regions regions = {0};
    bool is_renewed;
    *state = KT_TASK_DONE;
    if (needs_no_work(r, current)) {
        r->task->table = *current;
        r->task->task.reused = (size_t)current->row.trial_count;
        return KTUNE_OK;
    }
    KT_TRY(kt_range_add_listed(r));
    KT_TRY(renew(r, &is_renewed));
    if (is_renewed)
        return KTUNE_OK;
    KT_TRY(kt_range_learn(r));
    KT_TRY(fit_and_check(r, &row.loss));
    if (r->fit.count == 0) {
        *state = why_no_table(r);
        return KTUNE_OK;
    }
    warn_of_untimed_sizes(r);
    KT_TRY(list_regions(&regions, r));
    KT_TRY(kt_range_add_fallbacks(&regions, r));
    row.trial_count = (int64_t)r->trial_count;
    row.settled_hash = kt_run_is_shard(r->run) ? 0 : row.settled_hash;
    /* A short run never undoes a long one. */
    if (current && current->row.trial_count > row.trial_count &&
        !has_banned_config(r, &current->regions)) {
        const uint64_t settled_hash =
            has_budget(r->options) ? current->row.settled_hash : row.settled_hash;
        row = current->row;
        row.settled_hash = settled_hash;
        regions = current->regions;
    }
    return store(r, regions, row);
}

/* Gaps. */

/* This session's results replace what the database had. The box is that of the winners. */
static size_t update_listed(kt_range_tuning *r)
{
    kt_range_task *task = r->task;
    size_t winner_count = 0;
    for (size_t i = 0; i < task->listed_count; i++) {
        kt_listed_size *listed = task->listed[i];
        if (listed->task)
            listed->has_winner = listed->task->state == KT_TASK_DONE &&
                                 kt_choices_from_point(listed->winner, r->space,
                                                       &listed->task->winners[KT_TIME].point);
        if (!listed->has_winner || !task->fills_gaps)
            continue;
        const kt_point point = kt_range_task_point(task, r->space, &listed->sizes);
        const kt_range own = kt_range_at(&point, r->space);
        task->range.box = winner_count++ == 0 ? own.box : task->range.box;
        kt_box_extend(&task->range.box, &own.box);
    }
    r->samples.box = task->range.box;
    return winner_count;
}

static bool is_within_tuned_range(const kt_range_task *task)
{
    for (const kt_range_task *other = task->next_alike; other; other = other->next_alike)
        if (kt_box_contains(&other->range.box, &task->range.box))
            return true;
    for (const kt_range_table *t = task->stored; t < task->stored + task->stored_count; t++)
        if (!t->row.fills_gaps && kt_box_contains(&t->range.box, &task->range.box))
            return true;
    return false;
}

static bool has_untimed_sample(const kt_samples *samples)
{
    for (size_t i = 0; i < samples->count; i++)
        if (samples->items[i]->legal && !samples->items[i]->timed)
            return true;
    return false;
}

/* Where the listed sizes are many, the nearest winner is as good as anything. It is also better
 * than regions that were fitted to too few times, and the next run then times the rest. */
static ktune_status fill_gaps(kt_range_tuning *r, size_t winner_count)
{
    const kt_range_task *task = r->task;
    kt_range_table_row row = {.settled_hash = hash_inputs(r, false),
                              .winner_count = (int64_t)winner_count,
                              .call_pattern = r->backend->call_pattern};
    kt_regions regions = {0};
    KT_TRY(kt_range_add_listed(r));
    const size_t known_defects = r->portfolio.banned.count;
    if (winner_count <= KT_PORTFOLIO_SIZE && r->samples.count <= KT_PORTFOLIO_SIZE &&
        kt_members_count(r->portfolio.all) > 1) {
        r->deadline = r->began + (r->options->budget_s > 0 ? r->options->budget_s : GAP_LIMIT_S);
        KT_TRY(kt_range_sample_gaps(r));
        KT_TRY(fit_and_check(r, &row.loss));
        if (has_untimed_sample(&r->samples))
            row.settled_hash = 0;
        else
            KT_TRY(list_regions(&regions, r));
    }
    KT_TRY(kt_range_add_fallbacks(&regions, r));
    for (const kt_range_table *t = task->stored; t < task->stored + task->stored_count; t++)
        if (t->row.fills_gaps)
            KT_TRY(kt_db_writer_drop_table(r->run->writer, &t->row, r->err));
    row.trial_count = (int64_t)r->trial_count;
    /* An empty table keeps the next run from repeating audits that failed. */
    return regions.count > 0 || r->portfolio.banned.count > known_defects ? store(r, regions, row)
                                                                          : KTUNE_OK;
}

/* The winners hold without this, so a size that cannot be run costs only a warning. */
static ktune_status tune_gaps(kt_range_tuning *r, size_t winner_count)
{
    kt_range_task *task = r->task;
    KT_TRY(kt_range_task_name(task, r->space, &r->run->session->arena, r->err));
    const kt_range_table *current = find_current(r);
    if (current)
        task->table = *current;
    if (current || winner_count == 0 || is_within_tuned_range(task))
        return KTUNE_OK;
    const ktune_status status = fill_gaps(r, winner_count);
    if (r->run->session->control.is_stopped ||
        (status != KTUNE_ERROR_CUDA && status != KTUNE_ERROR_INVALID))
        return status;
    kt_run_warn(r->run, "the sizes between the winners of %s were not timed: %s", task->task.label,
                r->err->message);
    return KTUNE_OK;
}

static void kt_range_tuning_free(kt_range_tuning *r)
{
    kt_trials_free(&r->portfolio.banned);
    kt_trials_free(&r->candidates);
    kt_surrogate_free(&r->surrogate);
    kt_fit_free(&r->fit);
    kt_arena_free(&r->arena);
}

ktune_status kt_range_tune(kt_range_task *task, kt_run *run, ktune_error *err)
{
    const kt_session_options *options = &run->session->options;
    KT_SCOPED(kt_range_tuning)
    r = {run, run->backend, run->session->space, options, task, .began = kt_now(), .err = err};
    kt_task_state state = KT_TASK_DONE;
    r.surrogate = (kt_surrogate){r.space, &task->task.default_point, .samples = &r.samples};
    r.candidates = (kt_trials){.width = r.space->param_count, .keeps_times_only = true};
    r.portfolio.banned.width = r.space->param_count;
    r.deadline = options->budget_s > 0 ? r.began + LEARNING_SHARE * options->budget_s : HUGE_VAL;
    task->began = r.began;
    kt_task_begin(&task->task, run);
    const size_t winner_count = update_listed(&r);
    const ktune_status status =
        task->fills_gaps ? tune_gaps(&r, winner_count) : tune_range(&r, &state);
    task->sample_count = r.samples.count;
    return kt_task_end(&task->task, run, state, status);
}
