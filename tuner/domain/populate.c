#include "tuner/domain/populate.h"

#include <math.h>

#include "base/util/map.h"
#include "tuner/domain/domain.h"
#include "tuner/domain/order.h"
#include "tuner/domain/solver.h"

/* Work is counted as in solver.h, and not timed, so that every machine and shard finds the same. */
enum {
    SOLVING_WORK = 1 << 25,
    REORDERED_WORK = 1 << 24,
    ESTIMATING_WORK = 1 << 23, /* in nodes evaluated, which cost less */
    SAMPLING_WORK = 1 << 23,
    NEIGHBOURHOOD_WORK = 1 << 17,
    DRAWS_PER_NEIGHBOURHOOD = 32,
    MAX_SAMPLES = 1 << 14,
    MIN_HITS = 64, /* then a factor of 2 is over five standard deviations away */
};

typedef struct sampler {
    kt_param_group *group;
    kt_map seen; /* the hashes of the group's rows */
    kt_random random;
    ktune_error *err;
} sampler;

static bool wants_samples(const sampler *s)
{
    return s->seen.count < MAX_SAMPLES && !s->group->fault;
}

static ktune_status add_config(sampler *s, const kt_choice *config)
{
    kt_param_group *group = s->group;
    kt_choice row[KT_MAX_PARAMS];
    kt_param_group_gather(row, group, config);
    const uint64_t key = kt_choices_hash(row, group->width);
    if (kt_map_get(&s->seen, key))
        return KTUNE_OK;
    kt_text_add(&group->rows, row, group->width * sizeof *row);
    return group->rows.failed ? kt_no_memory(s->err) : kt_map_put(&s->seen, key, s, s->err);
}

/* Add all rows of a diagram in the group's `order`, or `most` random ones if it has more. */
static ktune_status add_rows(sampler *s, const kt_diagram *diagram, size_t most)
{
    kt_choice row[KT_MAX_PARAMS];
    kt_choice config[KT_MAX_PARAMS] = {0};
    for (size_t i = 0; i < most && (double)i < diagram->rows; i++) {
        if (diagram->rows <= (double)most)
            kt_diagram_row_at(diagram, row, i);
        else
            kt_diagram_draw(diagram, row, &s->random);
        kt_param_group_scatter_reordered(config, s->group, row);
        KT_TRY(add_config(s, config));
    }
    return KTUNE_OK;
}

static ktune_status add_defaults(sampler *s, kt_point point)
{
    const kt_space *space = s->group->space;
    for (size_t i = 0; i < space->default_count; i++) {
        kt_choice config[KT_MAX_PARAMS];
        kt_point_set_params(&point, space, space->defaults[i].items);
        kt_point_reset_inactive_params(&point, space);
        if (kt_choices_from_point(config, space, &point) && kt_param_group_admit(s->group, config))
            KT_TRY(add_config(s, config));
    }
    return KTUNE_OK;
}

/* Plain Monte Carlo, whose error is known. Weighted estimates can be far out without showing it. */
static ktune_status estimate_size(sampler *s)
{
    kt_param_group *group = s->group;
    kt_choice config[KT_MAX_PARAMS] = {0};
    size_t work_per_draw = group->width;
    size_t draws = 0;
    size_t hits = 0;
    for (size_t i = 0; i < group->predicate_count; i++)
        work_per_draw += group->predicates[i]->size;
    for (; draws * work_per_draw < ESTIMATING_WORK && wants_samples(s); draws++) {
        kt_param_group_draw_any(group, config, &s->random);
        if (kt_param_group_admit(group, config)) {
            hits++;
            KT_TRY(add_config(s, config));
        }
    }
    group->size = hits < MIN_HITS ? 0 : round(group->combinations * (double)hits / (double)draws);
    return KTUNE_OK;
}

static kt_param_set choose_params(sampler *s, size_t count)
{
    kt_param_set chosen = 0;
    for (size_t level = 0; level < s->group->width; level++) {
        if (kt_random_below(&s->random, s->group->width - level) < count) {
            chosen |= kt_param_bit(s->group->params[level]);
            count--;
        }
    }
    return chosen;
}

/*
 * Large neighbourhood search: take a combination that has been found, or a random one until then,
 * and solve for some of its params again. Vary more of them while that is quick and finds little.
 */
static ktune_status search_neighbourhoods(sampler *s)
{
    kt_param_group *group = s->group;
    size_t varied = 1;
    for (int64_t work = 0; work < SAMPLING_WORK && wants_samples(s);) {
        KT_SCOPED(kt_arena) scratch = {0};
        const size_t known = s->seen.count;
        kt_choice centre[KT_MAX_PARAMS] = {0};
        kt_solution solution;
        if (known > 0)
            kt_param_group_scatter(centre, group,
                                   kt_param_group_row(group, kt_random_below(&s->random, known)));
        else
            kt_param_group_draw_any(group, centre, &s->random);
        KT_TRY(kt_solve(&solution, group, group->order, centre, choose_params(s, varied),
                        NEIGHBOURHOOD_WORK, &scratch, s->err));
        KT_TRY(add_rows(s, solution.diagram, DRAWS_PER_NEIGHBOURHOOD));
        work += solution.work;
        if (!solution.is_complete)
            varied -= varied > 1;
        else if (s->seen.count < known + DRAWS_PER_NEIGHBOURHOOD / 2)
            varied += varied < group->width;
    }
    return KTUNE_OK;
}

static ktune_status solve_whole(kt_solution *out, kt_param_group *group, const uint8_t *order,
                                int64_t max_work, kt_arena *arena, ktune_error *err)
{
    KT_TRY(kt_solve(out, group, order, (kt_choice[KT_MAX_PARAMS]){0},
                    kt_first_params(KT_MAX_PARAMS), max_work, arena, err));
    group->is_exact = out->is_complete;
    group->size = out->is_complete ? out->diagram->rows : 0;
    return KTUNE_OK;
}

/* The file's order was too much work: try a better one, and failing that, sample. */
static ktune_status reorder_or_sample(sampler *s, const kt_point *point, kt_arena *arena)
{
    kt_param_group *group = s->group;
    kt_solution solution = {.diagram = &kt_diagram_empty};
    KT_TRY(kt_order_params(group->order, group, s->err));
    if (memcmp(group->order, group->params, group->width) != 0)
        KT_TRY(solve_whole(&solution, group, group->order, REORDERED_WORK, arena, s->err));
    if (group->is_exact && group->size <= KT_MAX_LISTED) {
        group->diagram = &kt_diagram_empty;
        return add_rows(s, solution.diagram, KT_MAX_LISTED);
    }
    KT_TRY(add_rows(s, solution.diagram, DRAWS_PER_NEIGHBOURHOOD));
    if (group->is_exact) {
        group->reordered = solution.diagram;
        return KTUNE_OK;
    }
    kt_choice first[KT_MAX_PARAMS] = {0};
    if (group->diagram->rows > 0 && kt_param_group_seek(group, first, 0, 0))
        KT_TRY(add_config(s, first));
    KT_TRY(add_defaults(s, *point));
    KT_TRY(estimate_size(s));
    return search_neighbourhoods(s);
}

ktune_status kt_param_group_populate(kt_param_group *group, const kt_point *point, kt_arena *arena,
                                     ktune_error *err)
{
    kt_solution solution;
    KT_TRY(solve_whole(&solution, group, group->params, SOLVING_WORK, arena, err));
    group->diagram = solution.diagram;
    if (!group->is_exact && !group->fault) {
        sampler s = {.group = group, .err = err};
        const ktune_status status = reorder_or_sample(&s, point, arena);
        kt_map_free(&s.seen);
        KT_TRY(status);
    }
    return kt_param_group_index(group, err);
}
