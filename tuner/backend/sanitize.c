#include "tuner/backend/sanitize.h"

#include "base/space/recipe.h"
#include "tuner/worker/caller_data.h"

enum { JOBS_PER_CONFIG = 2 };

/* Racecheck slows a kernel by orders of magnitude, and a fault seldom needs more data to show. */
#define MAX_BYTES 0x1p22

typedef struct sanitizer {
    const char *program;
    const kt_worker_client *model;
    const kt_space *space;
    const kt_point *points;
    kt_result *results;
    kt_arena *arena;
    ktune_error *err;
} sanitizer;

/* What a call's buffers take; negative if the config may not be called at this problem. */
static double bytes_at(const sanitizer *s, const kt_point *point)
{
    kt_recipe recipe;
    if (kt_point_broken_rule(point, s->space) ||
        kt_recipe_make(&recipe, s->space, &s->space->launch, point, s->arena, NULL) != KTUNE_OK)
        return -1;
    return kt_callers_bytes(&recipe);
}

/* Change a key's size, if lookups may and the config is legal there. */
static bool resize(const sanitizer *s, kt_point *point, size_t key, int64_t divisor, int64_t less)
{
    const kt_key_match match = s->space->keys[key].match;
    kt_point smaller = *point;
    kt_value *size = &smaller.slots[KT_KEY_SLOTS + key];
    if ((match != KT_KEY_NEAREST && match != KT_KEY_AT_LEAST) || size->integer < 2)
        return false;
    size->integer = size->integer / divisor - less;
    if (!kt_caller_data_carries_over(s->space, point, &smaller) || bytes_at(s, &smaller) < 0)
        return false;
    *point = smaller;
    return true;
}

/*
 * One call at a size that is quick to check, and one just below it, where the last tile is partial.
 */
static void plan_jobs(const sanitizer *s, kt_job *jobs, kt_point point)
{
    for (bool has_shrunk = true; has_shrunk && bytes_at(s, &point) > MAX_BYTES;) {
        has_shrunk = false;
        for (size_t key = 0; key < s->space->key_count; key++)
            has_shrunk |= resize(s, &point, key, 2, 0);
    }
    jobs[0] = (kt_job){.point = point, .reference = point, .kind = KT_JOB_SANITIZE};
    for (size_t key = 0; key < s->space->key_count; key++)
        resize(s, &point, key, 1, 1);
    jobs[1] = (kt_job){.point = point, .reference = point, .kind = KT_JOB_SANITIZE};
}

/* One run of the tool, over those from `first` up to `end` that have not failed yet. */
static ktune_status check_some(const sanitizer *s, kt_result *out, kt_sanitizer_tool tool,
                               size_t first, size_t end)
{
    kt_job *jobs;
    size_t count = 0;
    KT_TRY(KT_NEW(jobs, JOBS_PER_CONFIG * (end - first) + 1, s->arena, s->err));
    for (size_t i = first; i < end; i++) {
        if (s->results[i].outcome == KT_OUTCOME_OK) {
            plan_jobs(s, jobs + count, s->points[i]);
            count += JOBS_PER_CONFIG;
        }
    }
    const kt_sanitizer_run run = {s->program, tool, jobs, count};
    return count > 0 ? kt_sanitizer_check(out, &run, s->model, s->arena, s->err) : KTUNE_OK;
}

/* The tool takes seconds to start, so configs share a run, and run one by one only if it fails. */
static ktune_status check_all(const sanitizer *s, kt_sanitizer_tool tool, size_t count)
{
    kt_result together = {0};
    bool is_reproduced = false;
    KT_TRY(check_some(s, count == 1 ? s->results : &together, tool, 0, count));
    if (together.outcome == KT_OUTCOME_OK)
        return KTUNE_OK;
    for (size_t i = 0; i < count; i++) {
        KT_TRY(check_some(s, &s->results[i], tool, i, i + 1));
        is_reproduced |= s->results[i].outcome == together.outcome;
    }
    return is_reproduced
               ? KTUNE_OK
               : kt_fail(s->err, KTUNE_ERROR_CUDA,
                         "one of the finalists has an intermittent fault: %s", together.detail);
}

ktune_status kt_sanitize(kt_result *results, const char *program, const kt_worker_client *model,
                         const kt_point *points, size_t count, kt_arena *arena, ktune_error *err)
{
    const sanitizer s = {program, model, model->space, points, results, arena, err};
    for (size_t i = 0; i < count; i++)
        results[i] = (kt_result){0};
    for (kt_sanitizer_tool tool = 0; tool < KT_TOOL_COUNT; tool++)
        KT_TRY(check_all(&s, tool, count));
    return KTUNE_OK;
}
