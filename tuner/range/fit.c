#include "tuner/range/fit.h"

#include <math.h>
#include <stdlib.h>

#include "base/util/clock.h"

/* Costs are in units of one sample's loss. A sample's weight is 1 on average. */
#define NOISE 0.005
#define LARGE_LOSS 0.25 /* a loss of this size counts twice, so that the worst ones go first */
#define MAX_LOSS 2.0
#define NO_ANSWER_COST 1000.0
#define LEAF_PENALTY 0.04
#define PREDICTED_LEAF_PENALTY 0.6 /* a model errs alike at neighbouring sizes */
#define RUGGEDNESS_FACTOR 2.0
#define MEMBER_PENALTY 0.0004 /* a module must lower the mean loss by this much */
#define BALANCE_BONUS 1e-3    /* among cuts that gain alike, the one in the middle is taken */

enum {
    MAX_LIST = 8,
    MIN_ROWS_BESIDE_CUT = 2,
    ROUND_CUT_BITS = 6, /* significant ones */
};

typedef struct row {
    const kt_sample *sample;
    double weight;
    double costs[KT_PORTFOLIO_SIZE]; /* weighted */

    /* Under the list that was made last for a box that has it: */
    double cost;
    size_t layer; /* the step of make_list() that gave it its answer */
} row;

/* The members that serve one box, each where those before it are illegal. */
typedef struct member_list {
    size_t members[MAX_LIST];
    size_t count;
    double cost;
} member_list;

/* A way to cut a box in two. */
typedef struct cut {
    size_t key;
    size_t rows_below; /* 0 if there is no way */
    double cost;       /* without penalties */
} cut;

/* For some rows: what each member would cost if it served those of one layer. */
typedef struct totals {
    double of[MAX_LIST][KT_PORTFOLIO_SIZE];
} totals;

typedef struct fitter {
    row **rows;
    size_t row_count;
    kt_members members;
    bool has_one_axis;
    bool is_predicted;
    double penalty; /* of a leaf */
    kt_fit *out;
    size_t capacity;    /* the most leaves that it has had */
    double cost;        /* of the leaves so far, with their penalties */
    double *costs_from; /* for each row, the least cost of it and all after it */
    ktune_error *err;
} fitter;

static int compare_along(const void *left, const void *right, void *key)
{
    const int64_t a = (*(row *const *)left)->sample->sizes.at[*(const size_t *)key];
    const int64_t b = (*(row *const *)right)->sample->sizes.at[*(const size_t *)key];
    return (a > b) - (a < b);
}

static void sort_along(row **rows, size_t count, size_t key)
{
    qsort_r((void *)rows, count, sizeof(row *), compare_along, &key);
}

/* Where a member is illegal, the row stays with the answer that it has. */
static double cost_with(const row *r, size_t member)
{
    return r->sample->legal & KT_MEMBER(member) ? r->costs[member] : r->cost;
}

/* Rows. */

/* Bisection crowds samples around cliffs, so each counts by the octaves that it stands for. */
static void weigh_by_width(row **rows, size_t count, const kt_box *box)
{
    const size_t key = kt_box_first_axis(box);
    sort_along(rows, count, key);
    const double mean_width = kt_span_octaves(box->spans[key]) / (double)count;
    for (size_t i = 0; i < count; i++) {
        const double width = kt_sizes_distance(&rows[i > 0 ? i - 1 : i]->sample->sizes,
                                               &rows[i + 1 < count ? i + 1 : i]->sample->sizes);
        rows[i]->weight = fmax(width / 2 / mean_width, 0.01);
    }
}

static double cost_of_loss(double loss)
{
    const double counted = fmax(0, fmin(loss, MAX_LOSS) - NOISE);
    return counted * (1 + counted / LARGE_LOSS);
}

static ktune_status make_rows(fitter *f, const kt_samples *samples, kt_arena *arena)
{
    KT_TRY(KT_NEW(f->rows, samples->count + 1, arena, f->err));
    KT_TRY(KT_NEW(f->costs_from, samples->count + 1, arena, f->err));
    for (size_t i = 0; i < samples->count; i++) {
        if (!isfinite(kt_sample_best_us(samples->items[i], f->members)))
            continue;
        KT_TRY(KT_NEW(f->rows[f->row_count], 1, arena, f->err));
        *f->rows[f->row_count++] = (row){samples->items[i], .weight = 1};
    }
    if (f->has_one_axis)
        weigh_by_width(f->rows, f->row_count, &samples->box);
    for (row **r = f->rows; r < f->rows + f->row_count; r++) {
        const kt_members legal = f->members & (*r)->sample->legal;
        double losses[KT_PORTFOLIO_SIZE];
        kt_sample_losses(losses, (*r)->sample, legal);
        for (kt_members left = legal; left;) {
            const size_t member = kt_members_pop(&left);
            (*r)->costs[member] = (*r)->weight * cost_of_loss(losses[member]);
        }
    }
    return KTUNE_OK;
}

/*
 * The mean cost of using the best member of a row's nearest neighbour that could have the same.
 * With several axes the samples are too sparse to trace every cliff, and a cut that gains less than
 * a few of these fits only luck.
 */
static double ruggedness(const fitter *f)
{
    double total = 0;
    size_t count = 0;
    for (row *const *r = f->rows; r < f->rows + f->row_count; r++) {
        const kt_sample *own = (*r)->sample;
        const kt_members best = KT_MEMBER(kt_sample_leader(own, f->members));
        for (size_t i = 0; i < KT_NEIGHBOUR_COUNT && own->neighbours[i]; i++) {
            const kt_sample *other = own->neighbours[i];
            if (!(other->legal & best) ||
                !isfinite(kt_sample_best_us(other, own->legal & f->members)))
                continue;
            total += (*r)->costs[kt_sample_leader(other, own->legal & f->members)];
            count++;
            break;
        }
    }
    return count > 0 ? total / (double)count : 0;
}

/* Choosing members, as if each row could have its own. */

static double gain_of_adding(const fitter *f, size_t member)
{
    double gain = 0;
    for (size_t i = 0; i < f->row_count; i++)
        gain += fmax(0, f->rows[i]->cost - cost_with(f->rows[i], member));
    return gain;
}

static void add_member(const fitter *f, size_t member)
{
    for (size_t i = 0; i < f->row_count; i++)
        f->rows[i]->cost = fmin(f->rows[i]->cost, cost_with(f->rows[i], member));
}

/* Greedily. */
static kt_members choose_members(const fitter *f, const kt_fit_request *request)
{
    kt_members chosen = request->free & f->members;
    for (size_t i = 0; i < f->row_count; i++)
        f->rows[i]->cost = NO_ANSWER_COST;
    for (kt_members left = chosen; left;)
        add_member(f, kt_members_pop(&left));
    for (size_t count = 0; count < request->limit; count++) {
        double most = MEMBER_PENALTY * (double)f->row_count / 2;
        size_t best = KT_PORTFOLIO_SIZE;
        for (kt_members left = f->members & ~chosen; left;) {
            const size_t member = kt_members_pop(&left);
            const double gain = gain_of_adding(f, member);
            best = gain > most ? member : best;
            most = fmax(most, gain);
        }
        if (best == KT_PORTFOLIO_SIZE)
            break;
        add_member(f, best);
        chosen |= KT_MEMBER(best);
    }
    return chosen;
}

/* One box. */

static double total_with(row *const *rows, size_t count, size_t member)
{
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += cost_with(rows[i], member);
    return total;
}

static void put_first(member_list *list, size_t member)
{
    size_t place = 0;
    while (place < list->count && list->members[place] != member)
        place++;
    list->count += place == list->count;
    for (; place > 0; place--)
        list->members[place] = list->members[place - 1];
    list->members[0] = member;
}

/* The list grows at its front: the most general member is chosen first. Sets each row's cost. */
static member_list make_list(const fitter *f, row **rows, size_t count)
{
    member_list list = {.cost = NO_ANSWER_COST * (double)count};
    for (size_t i = 0; i < count; i++) {
        rows[i]->cost = NO_ANSWER_COST;
        rows[i]->layer = 0;
    }
    for (size_t step = 0; step < MAX_LIST; step++) {
        double least = list.cost - f->penalty;
        size_t best = KT_PORTFOLIO_SIZE;
        for (kt_members left = f->members; left;) {
            const size_t member = kt_members_pop(&left);
            const double total = total_with(rows, count, member);
            best = total < least ? member : best;
            least = fmin(least, total);
        }
        if (best == KT_PORTFOLIO_SIZE)
            break;
        put_first(&list, best);
        list.cost = least;
        for (size_t i = 0; i < count; i++) {
            rows[i]->cost = cost_with(rows[i], best);
            rows[i]->layer = rows[i]->sample->legal & KT_MEMBER(best) ? step : rows[i]->layer;
        }
    }
    return list;
}

/* Add a row, and give what that adds to the cost of the cheapest member of its layer. */
static double add_row(totals *t, const fitter *f, const row *r)
{
    double *costs = t->of[r->layer];
    double before = HUGE_VAL;
    double after = HUGE_VAL;
    for (kt_members left = f->members; left;) {
        const size_t member = kt_members_pop(&left);
        before = costs[member] < before ? costs[member] : before;
        costs[member] += cost_with(r, member);
        after = costs[member] < after ? costs[member] : after;
    }
    return after - before;
}

/* The greatest size of the lower box, if the cut is just below `above[0]`. */
static int64_t cut_size(row *const *above, size_t key)
{
    return kt_roundest(above[-1]->sample->sizes.at[key], above[0]->sample->sizes.at[key] - 1);
}

/* Predictions are dense enough to cut anywhere, but a cut that is not round mostly fits errors. */
static bool may_cut(const fitter *f, row *const *above, size_t key)
{
    if (compare_along(&above[-1], &above[0], &key) == 0)
        return false;
    const int64_t size = cut_size(above, key);
    return !f->is_predicted || size >> ROUND_CUT_BITS < (size & -size);
}

static cut find_cut(const fitter *f, row **rows, size_t count, size_t key)
{
    totals below = {0};
    totals above = {0};
    double cost_below = 0;
    cut best = {key, .cost = HUGE_VAL};
    const size_t least = f->has_one_axis ? 1 : MIN_ROWS_BESIDE_CUT;
    sort_along(rows, count, key);
    f->costs_from[count] = 0;
    for (size_t i = count; i-- > 0;)
        f->costs_from[i] = f->costs_from[i + 1] + add_row(&above, f, rows[i]);
    for (size_t i = 1; i < count; i++) {
        cost_below += add_row(&below, f, rows[i - 1]);
        const double balance = (double)(i * (count - i)) / (double)(count * count);
        const double cost = cost_below + f->costs_from[i] - BALANCE_BONUS * balance;
        if (cost < best.cost && i >= least && count - i >= least && may_cut(f, rows + i, key))
            best = (cut){key, i, cost};
    }
    return best;
}

static double cost_of_leaves(const fitter *f, const member_list *list)
{
    return list->cost + f->penalty * (double)list->count;
}

static ktune_status add_leaves(fitter *f, const kt_box *box, const member_list *list)
{
    kt_fit *fit = f->out;
    f->cost += cost_of_leaves(f, list);
    for (size_t i = 0; i < list->count; i++) {
        if (fit->count == f->capacity)
            KT_TRY(KT_GROW(fit->leaves, f->capacity, &fit->arena, f->err));
        f->capacity += fit->count == f->capacity;
        fit->leaves[fit->count++] = (kt_fit_leaf){*box, list->members[i]};
    }
    return KTUNE_OK;
}

/*
 * Rows at which a member is illegal say nothing of it, so there the enclosing box's choice holds.
 */
static member_list inherit(member_list own, const member_list *outer, row *const *rows,
                           size_t count)
{
    kt_members judged = 0;
    for (size_t i = 0; i < count; i++)
        judged |= rows[i]->sample->legal;
    for (size_t i = outer->count; i-- > 0 && own.count < MAX_LIST;)
        if (!(judged & KT_MEMBER(outer->members[i])))
            put_first(&own, outer->members[i]);
    return own;
}

static ktune_status divide(fitter *f, const kt_box *box, row **rows, size_t count,
                           const member_list *outer)
{
    const member_list list = inherit(make_list(f, rows, count), outer, rows, count);
    cut best = {.cost = HUGE_VAL};
    for (size_t key = 0; key < KT_MAX_KEYS && list.cost > f->penalty; key++) {
        if (box->spans[key].least == box->spans[key].most)
            continue;
        const cut found = find_cut(f, rows, count, key);
        best = found.cost < best.cost ? found : best;
    }
    if (best.rows_below == 0)
        return add_leaves(f, box, &list);

    const size_t leaves_before = f->out->count;
    const double cost_before = f->cost;
    row **upper_rows = rows + best.rows_below;
    kt_box lower = *box;
    kt_box upper = *box;
    sort_along(rows, count, best.key);
    lower.spans[best.key].most = cut_size(upper_rows, best.key);
    upper.spans[best.key].least = lower.spans[best.key].most + 1;
    KT_TRY(divide(f, &lower, rows, best.rows_below, &list));
    KT_TRY(divide(f, &upper, upper_rows, count - best.rows_below, &list));
    if (f->cost - cost_before < cost_of_leaves(f, &list))
        return KTUNE_OK;
    f->out->count = leaves_before;
    f->cost = cost_before;
    return add_leaves(f, box, &list);
}

/*
 * An early cut is a compromise, and may split what later cuts show to be one region. With one axis,
 * any two boxes that touch can be joined again.
 */
static ktune_status join_neighbours(fitter *f, kt_box box, kt_arena *scratch)
{
    const size_t key = kt_box_first_axis(&box);
    const size_t leaf_count = f->out->count;
    int64_t *ends;
    KT_TRY(KT_NEW(ends, leaf_count, scratch, f->err));
    for (size_t i = 0; i < leaf_count; i++)
        ends[i] = f->out->leaves[i].box.spans[key].most;
    f->out->count = 0;
    f->cost = 0;
    sort_along(f->rows, f->row_count, key);

    member_list list = {0};
    for (size_t i = 0, first = 0, next = 0; i < leaf_count; i++) {
        size_t end = next;
        while (end < f->row_count && f->rows[end]->sample->sizes.at[key] <= ends[i])
            end++;
        if (end == next)
            continue;
        const member_list alone = make_list(f, f->rows + next, end - next);
        const member_list joined = make_list(f, f->rows + first, end - first);
        const bool stays_apart =
            cost_of_leaves(f, &list) + cost_of_leaves(f, &alone) < cost_of_leaves(f, &joined);
        if (stays_apart) {
            KT_TRY(add_leaves(f, &box, &list));
            box.spans[key].least = box.spans[key].most + 1;
            first = next;
        }
        list = stays_apart ? alone : joined;
        box.spans[key].most = ends[i];
        next = end;
    }
    return add_leaves(f, &box, &list);
}

/* The whole fit. */

static ktune_status fit_members(fitter *f, const kt_samples *samples, kt_members members)
{
    KT_SCOPED(kt_arena) scratch = {0};
    kt_box box = samples->box;
    for (size_t key = 0; key < KT_MAX_KEYS; key++)
        box.spans[key].step = 1;
    kt_arena_free(&f->out->arena);
    *f->out = (kt_fit){.useful = f->out->useful};
    f->members = members;
    f->cost = 0;
    f->capacity = 0;
    if (members && f->row_count > 0)
        KT_TRY(divide(f, &box, f->rows, f->row_count, &(member_list){0}));
    if (f->has_one_axis && f->out->count > 1)
        KT_TRY(join_neighbours(f, box, &scratch));
    for (size_t i = 0; i < f->out->count; i++)
        f->out->used |= KT_MEMBER(f->out->leaves[i].member);
    return KTUNE_OK;
}

/* A member that looked useful row by row may add little once rows must share. */
static ktune_status drop_needless_members(fitter *f, const kt_fit_request *request)
{
    const double penalty = MEMBER_PENALTY * (double)f->row_count;
    kt_members kept = f->members;
    double cost = f->cost;
    for (kt_members left = kept & ~request->free;
         left && kt_members_count(kept) > 1 && kt_now() < request->thinning_deadline;) {
        const kt_members without = kept & ~KT_MEMBER(kt_members_pop(&left));
        KT_TRY(fit_members(f, request->samples, without));
        if (f->cost < cost + penalty) {
            kept = without;
            cost = f->cost;
        }
    }
    return fit_members(f, request->samples, kept);
}

ktune_status kt_fit_make(kt_fit *fit, const kt_fit_request *request, ktune_error *err)
{
    KT_SCOPED(kt_arena) scratch = {0};
    fitter f = {.members = request->members,
                .has_one_axis = kt_box_axis_count(&request->samples->box) == 1,
                .is_predicted = request->is_predicted,
                .out = fit,
                .err = err};
    KT_TRY(make_rows(&f, request->samples, &scratch));
    const double measured_ruggedness = f.has_one_axis ? 0 : ruggedness(&f);
    f.penalty = f.is_predicted ? PREDICTED_LEAF_PENALTY
                               : LEAF_PENALTY + RUGGEDNESS_FACTOR * measured_ruggedness;
    fit->useful = choose_members(&f, request);
    KT_TRY(fit_members(&f, request->samples, fit->useful));
    while (fit->count > request->leaf_limit) {
        f.penalty *= 1.5;
        KT_TRY(fit_members(&f, request->samples, fit->useful));
    }
    if (kt_now() < request->thinning_deadline)
        KT_TRY(drop_needless_members(&f, request));
    fit->ruggedness = measured_ruggedness;
    for (size_t i = 0; i < f.row_count && !f.is_predicted; i++) {
        const kt_sample *sample = f.rows[i]->sample;
        const kt_fit_leaf *leaf = kt_fit_answer(fit, &sample->sizes, sample->legal);
        if (leaf)
            fit->mean_loss +=
                fmin(kt_sample_loss(sample, leaf->member), MAX_LOSS) / (double)f.row_count;
    }
    return KTUNE_OK;
}

void kt_fit_free(kt_fit *fit)
{
    kt_arena_free(&fit->arena);
    *fit = (kt_fit){0};
}

ktune_status kt_fit_append(kt_fit *fit, const kt_fit *other, ktune_error *err)
{
    for (size_t i = 0; i < other->count; i++) {
        KT_TRY(KT_GROW(fit->leaves, fit->count, &fit->arena, err));
        fit->leaves[fit->count++] = other->leaves[i];
    }
    fit->used |= other->used;
    return KTUNE_OK;
}

static double distance_to(const kt_box *box, const kt_sizes *sizes)
{
    kt_ratio ratio = {1, 1};
    for (size_t key = 0; key < KT_MAX_KEYS; key++)
        ratio = kt_ratio_times(ratio, kt_size_point(box->spans[key].least),
                               kt_size_point(box->spans[key].most), kt_size_point(sizes->at[key]));
    return kt_distance(ratio);
}

const kt_fit_leaf *kt_fit_answer(const kt_fit *fit, const kt_sizes *sizes, kt_members legal)
{
    const kt_fit_leaf *nearest = NULL;
    double least = HUGE_VAL;
    for (const kt_fit_leaf *leaf = fit->leaves; leaf < fit->leaves + fit->count; leaf++)
        if (legal & KT_MEMBER(leaf->member) && kt_box_has(&leaf->box, sizes))
            return leaf;
    for (const kt_fit_leaf *leaf = fit->leaves; leaf < fit->leaves + fit->count; leaf++) {
        const double distance =
            legal & KT_MEMBER(leaf->member) ? distance_to(&leaf->box, sizes) : HUGE_VAL;
        nearest = distance < least ? leaf : nearest;
        least = fmin(least, distance);
    }
    return nearest;
}
