/* From a problem's trials to its winner: an audit and a playoff, or for a recording the best row.
 */
#include "tuner/engine/task.h"

#include "base/space/recipe.h"
#include "tuner/engine/audit.h"
#include "tuner/engine/playoff.h"
#include "tuner/engine/sanitize.h"
#include "tuner/process/child.h"

enum { MAX_FINALISTS = 12 };

#define LEADER_RATIO 1.08 /* a trial's time is never so far off that a slower one could be best */

typedef struct final {
    kt_tuning *tuning;
    kt_task *task;
    const kt_space *space;
    size_t *ranking; /* of the task's trials */
    size_t ranked;
    kt_trials audited; /* and passed */
    kt_map sanitized;  /* the hashes of the recipes that passed */

    kt_finalist finalists[MAX_FINALISTS];
    uint64_t recipes[MAX_FINALISTS];
    size_t count;
    kt_finalist *incumbent; /* each of these is one of the entrants, or NULL */
    kt_finalist *fallback;

    kt_arena arena;
    ktune_error *err;
} final;

static kt_point point_at_rank(const final *f, size_t rank)
{
    kt_point point = f->task->baseline;
    kt_choices_to_point(&point, f->space, kt_trials_config(&f->task->trials, f->ranking[rank]));
    return point;
}

static const kt_result *find_result(const final *f, const kt_trials *trials, const kt_point *point)
{
    kt_choice config[KT_MAX_PARAMS];
    return kt_choices_from_point(config, f->space, point) ? kt_trials_find(trials, config) : NULL;
}

static bool is_eligible(const final *f, const kt_point *point)
{
    kt_choice config[KT_MAX_PARAMS];
    const kt_result *result = find_result(f, &f->task->trials, point);
    return kt_choices_from_point(config, f->space, point) &&
           kt_domain_contains(f->task->domain, config) &&
           (!result || result->outcome == KT_OUTCOME_OK);
}

static ktune_status disqualify(final *f, const kt_point *point, const kt_result *failure)
{
    kt_choice config[KT_MAX_PARAMS];
    kt_choices_from_point(config, f->space, point);
    return kt_task_record(f->tuning, f->task, config, failure, f->err);
}

static ktune_status audit(final *f, bool *passes, const kt_point *point)
{
    kt_measurement measurement = {0};
    kt_choice config[KT_MAX_PARAMS];
    if (!find_result(f, &f->audited, point))
        KT_TRY(kt_audit(f->tuning->backend, point, &f->task->witness, &measurement, f->err));
    const kt_result result = kt_measurement_result(&measurement, &f->arena);
    *passes = result.outcome == KT_OUTCOME_OK;
    kt_choices_from_point(config, f->space, point);
    return *passes ? kt_trials_put(&f->audited, config, &result, f->err)
                   : disqualify(f, point, &result);
}

static ktune_status hash_recipe(final *f, uint64_t *out, const kt_point *point)
{
    kt_arena scratch = {0};
    kt_recipe recipe;
    const ktune_status status =
        kt_recipe_make(&recipe, f->space, &f->space->launch, point, &scratch, f->err);
    *out = status == KTUNE_OK ? kt_recipe_hash(&recipe) : 0;
    kt_arena_free(&scratch);
    return status;
}

/* A config that launches just as an entrant does is that entrant. */
static ktune_status enter(final *f, kt_finalist **out, const kt_point *point, bool runs_to_the_end)
{
    *out = NULL;
    if (!is_eligible(f, point))
        return KTUNE_OK;
    KT_TRY(hash_recipe(f, &f->recipes[f->count], point));
    size_t i = 0;
    while (f->recipes[i] != f->recipes[f->count])
        i++;
    if (i == f->count)
        f->finalists[f->count++] =
            (kt_finalist){.point = *point, .runs_to_the_end = runs_to_the_end};
    *out = &f->finalists[i];
    return KTUNE_OK;
}

static ktune_status choose_finalists(final *f, size_t first_rank)
{
    const double *times = f->task->trials.times_us;
    const double slowest = LEADER_RATIO * times[f->ranking[first_rank]];
    f->count = 0;
    f->incumbent = NULL;
    if (f->task->has_winner)
        KT_TRY(enter(f, &f->incumbent, &f->task->winner_point, true));
    KT_TRY(enter(f, &f->fallback, &f->task->baseline, false));
    for (size_t rank = first_rank;
         rank < f->ranked && f->count < MAX_FINALISTS && times[f->ranking[rank]] <= slowest;
         rank++) {
        const kt_point point = point_at_rank(f, rank);
        KT_TRY(enter(f, &(kt_finalist *){0}, &point, false));
    }
    return KTUNE_OK;
}

static void show_stage(const final *f, const char *stage)
{
    if (f->tuning->progress->is_terminal)
        kt_progress_draw(f->tuning->progress, 1, "%s: %s", f->task->label, stage);
}

/* The winner's row, as far as its key and its config. */
static ktune_status name_winner(final *f, kt_winner_row *out, const kt_point *point)
{
    *out = (kt_winner_row){.words = kt_problem_strings(point, f->space, &f->tuning->arena),
                           .problem = f->task->key,
                           .config = kt_config_key(point, f->space, &f->tuning->arena),
                           .origin = f->tuning->backend->origin};
    return out->words && out->config ? KTUNE_OK : kt_no_memory(f->err);
}

/* An unsafe winner goes even if none takes its place, and so does each config that launches alike.
 */
static ktune_status condemn(final *f, size_t finalist, const kt_result *verdict)
{
    if (&f->finalists[finalist] == f->incumbent) {
        kt_winner_row winner;
        KT_TRY(name_winner(f, &winner, &f->task->winner_point));
        KT_TRY(kt_db_writer_drop_winner(f->tuning->writer, &winner, f->err));
        f->task->has_winner = false;
    }
    KT_TRY(disqualify(f, &f->finalists[finalist].point, verdict));
    for (size_t rank = 0; rank < f->ranked; rank++) {
        const kt_point point = point_at_rank(f, rank);
        uint64_t recipe;
        KT_TRY(hash_recipe(f, &recipe, &point));
        if (recipe == f->recipes[finalist] && is_eligible(f, &point))
            KT_TRY(disqualify(f, &point, verdict));
    }
    return KTUNE_OK;
}

static ktune_status sanitize_finalists(final *f, bool *all_pass)
{
    kt_point points[MAX_FINALISTS];
    kt_result verdicts[MAX_FINALISTS];
    size_t finalists[MAX_FINALISTS];
    size_t count = 0;
    for (size_t i = 0; i < f->count; i++) {
        finalists[count] = i;
        points[count] = f->finalists[i].point;
        count += !kt_map_get(&f->sanitized, f->recipes[i]);
    }
    show_stage(f, "compute-sanitizer");
    KT_TRY(kt_sanitize(verdicts, f->tuning->backend, points, count, &f->arena, f->err));
    for (size_t i = 0; i < count; i++) {
        const bool passes = verdicts[i].outcome == KT_OUTCOME_OK;
        *all_pass &= passes;
        KT_TRY(passes ? kt_map_put(&f->sanitized, f->recipes[finalists[i]], f, f->err)
                      : condemn(f, finalists[i], &verdicts[i]));
    }
    return KTUNE_OK;
}

static ktune_status run_in_lab(void *context, const kt_job *job, kt_measurement *measurement,
                               ktune_error *err)
{
    const final *f = context;
    if (kt_progress_is_due(f->tuning->progress))
        show_stage(f, "playoff");
    return kt_lab_run(f->tuning->backend->lab, job, measurement, err);
}

static ktune_status hold_playoff(final *f)
{
    const kt_playoff playoff = {f->finalists, f->count, &f->task->witness, run_in_lab, f};
    KT_TRY(kt_playoff_run(&playoff, &f->arena, f->err));
    for (const kt_finalist *e = f->finalists; e < f->finalists + f->count; e++)
        if (e->result.outcome != KT_OUTCOME_OK)
            KT_TRY(disqualify(f, &e->point, &e->result));
    return KTUNE_OK;
}

/* The stored winner stays unless it is clearly beaten, so a short run never undoes a long one. */
static kt_finalist *find_leader(final *f)
{
    kt_finalist *best = NULL;
    for (kt_finalist *e = f->finalists; e < f->finalists + f->count; e++)
        if (is_eligible(f, &e->point) && (!best || e->result.time_us < best->result.time_us))
            best = e;
    const bool is_defended = best && f->incumbent && is_eligible(f, &f->incumbent->point) &&
                             !kt_clearly_beats(&best->result, &f->incumbent->result);
    return is_defended ? f->incumbent : best;
}

static ktune_status store_code(final *f, const kt_point *point)
{
    kt_backend *backend = f->tuning->backend;
    kt_recipe recipe;
    kt_code code;
    KT_TRY(kt_recipe_prepare(&recipe, f->space, &f->space->launch, point, &f->arena, f->err));
    if (recipe.program.kernels.count == 0)
        return KTUNE_OK;
    KT_TRY(kt_pool_obtain(kt_lab_pool(backend->lab), &code, &recipe.program, f->err));
    return kt_db_writer_add_code(f->tuning->writer, recipe.program.key,
                                 (int)backend->gpu.traits[KT_GPU_CC], &code, f->err);
}

static ktune_status store_winner(final *f, const kt_point *point, const kt_result *result,
                                 double default_us, bool bits_vary)
{
    kt_task *task = f->task;
    const bool is_settled = task->is_settled || kt_task_was_settled(f->tuning, task);
    kt_winner_row winner;
    KT_TRY(kt_tuning_update_marks(f->tuning, f->err));
    KT_TRY(name_winner(f, &winner, point));
    winner.first_origin = winner.origin;
    winner.time_us = result->time_us;
    winner.spread = result->spread;
    winner.default_us = default_us;
    winner.verify_hash = f->tuning->backend->verify_hash;
    winner.trial_count = (int64_t)(task->reused + task->tried);
    winner.is_provisional = kt_tuning_is_shard(f->tuning);
    winner.settled_hash = is_settled && !winner.is_provisional ? f->space->domain_hash : 0;
    winner.bits_vary = bits_vary;
    winner.run_marks = f->tuning->marks;
    KT_TRY(kt_formula_float(&winner.bytes, &f->space->bytes, point->slots, 0, f->err));
    KT_TRY(kt_formula_float(&winner.flops, &f->space->flops, point->slots, 0, f->err));
    task->winner = winner;
    task->winner_point = *point;
    task->winner_number = ++f->tuning->winners_crowned;
    task->has_winner = task->is_done = true;
    return kt_db_writer_add_winner(f->tuning->writer, &winner, f->err);
}

/* The last check: many calls at the tuned problem. */
static ktune_status repeat(final *f, bool *passes, bool *bits_vary, const kt_point *point)
{
    const kt_job job = {.point = *point, .baseline = f->task->witness, .kind = KT_JOB_REPEAT};
    kt_measurement measurement;
    KT_TRY(kt_lab_run(f->tuning->backend->lab, &job, &measurement, f->err));
    const kt_result result = kt_measurement_result(&measurement, &f->arena);
    *passes = result.outcome == KT_OUTCOME_OK;
    *bits_vary = measurement.bits_vary;
    return *passes ? KTUNE_OK : disqualify(f, point, &result);
}

static ktune_status crown_first_to_pass(final *f)
{
    for (const kt_finalist *leader; (leader = find_leader(f));) {
        bool passes;
        bool bits_vary = false;
        KT_TRY(audit(f, &passes, &leader->point));
        if (passes)
            KT_TRY(repeat(f, &passes, &bits_vary, &leader->point));
        if (!passes)
            continue;
        /* Lookups fall back to the default, so an application should find its code too. */
        const double default_us = f->fallback ? f->fallback->result.time_us : 0;
        if (default_us > 0)
            KT_TRY(store_code(f, &f->task->baseline));
        KT_TRY(store_code(f, &leader->point));
        return store_winner(f, &leader->point, &leader->result, default_us, bits_vary);
    }
    return KTUNE_OK;
}

/* The leader is audited before any playoff is spent on it: fast and wrong often go together. */
static ktune_status crown_measured(final *f)
{
    for (size_t rank = 0; rank < f->ranked && !f->task->is_done && !kt_is_interrupted(); rank++) {
        const kt_point point = point_at_rank(f, rank);
        bool passes = is_eligible(f, &point);
        if (passes)
            KT_TRY(audit(f, &passes, &point));
        /* A like-launching entrant may have stood in for this one, and failed in its place. */
        while (passes && !f->task->is_done && is_eligible(f, &point)) {
            bool are_safe = true;
            KT_TRY(choose_finalists(f, rank));
            if (f->tuning->options.sanitizes)
                KT_TRY(sanitize_finalists(f, &are_safe));
            if (!are_safe)
                continue;
            KT_TRY(hold_playoff(f));
            KT_TRY(crown_first_to_pass(f));
        }
    }
    return KTUNE_OK;
}

static ktune_status crown_replayed(final *f, bool has_incumbent)
{
    kt_task *task = f->task;
    const kt_result *best = &task->trials.results[f->ranking[0]];
    const kt_result *fallback =
        kt_space_is_bare(f->space) ? NULL : find_result(f, &task->trials, &task->baseline);
    const kt_point point = point_at_rank(f, 0);
    task->is_done = has_incumbent && task->winner.time_us < best->time_us;
    return task->is_done ? KTUNE_OK
                         : store_winner(f, &point, best, fallback ? fallback->time_us : 0, false);
}

static ktune_status crown(final *f)
{
    kt_task *task = f->task;
    const bool has_incumbent = task->has_winner && is_eligible(f, &task->winner_point) &&
                               task->winner.verify_hash == f->tuning->backend->verify_hash;
    const bool awaits_sanitizer =
        f->tuning->options.sanitizes && !(task->winner.run_marks & KT_MARK_SANITIZED);
    task->is_done = has_incumbent && !awaits_sanitizer && task->tried == 0 &&
                    task->winner.trial_count >= (int64_t)task->reused &&
                    (!task->is_settled || kt_task_was_settled(f->tuning, task));
    /* A shard has seen too little to unseat a final winner: that is left to the playoff. */
    task->is_done |= has_incumbent && kt_tuning_is_shard(f->tuning);
    KT_TRY(kt_trials_rank(&f->ranking, &f->ranked, &task->trials, task->domain, &f->arena, f->err));
    if (task->is_done || f->ranked == 0)
        return KTUNE_OK;
    return f->tuning->backend->lab ? crown_measured(f) : crown_replayed(f, has_incumbent);
}

ktune_status kt_crown(kt_tuning *tuning, kt_task *task, ktune_error *err)
{
    final f = {.tuning = tuning,
               .task = task,
               .space = tuning->space,
               .audited = {.width = tuning->space->param_count},
               .err = err};
    const ktune_status status = crown(&f);
    kt_trials_free(&f.audited);
    kt_map_free(&f.sanitized);
    kt_arena_free(&f.arena);
    return status;
}
