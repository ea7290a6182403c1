#include "tuner/domain/solver.h"

#include "base/util/map.h"
#include "tuner/domain/residual.h"

enum {
    MAX_BYTES = 96 << 20,
    MAP_ENTRY_BYTES = 3 * sizeof(kt_map_entry), /* with the map's free entries */
    LOOKUP_WORK = 4,
    TESTS_PER_ANALYSIS = 4, /* evaluating an expression is this much quicker than bounding it */
    SHORT_RANGE = 4,        /* this many values are not worth bisecting, */
    SHORT_LAST_RANGE = 16,  /* or this many of a predicate's last param, which are only evaluated */
};

/* The choices of a param from `first` to `last` turn a residual into `next`. */
typedef struct transition {
    kt_residual next;
    kt_choice first;
    kt_choice last;
} transition;

/* In the order of their choices. Those at which the predicate fails are left out. */
typedef struct transitions {
    size_t count;
    transition items[];
} transitions;

/* A place in the transitions of one of the group's predicates. */
typedef struct cursor {
    size_t predicate;
    const transition *at;
    const transition *end;
} cursor;

typedef struct level {
    size_t param;
    kt_param_set later;     /* the varied params of the levels after this */
    size_t first;           /* the choices to try are from this */
    size_t end;             /* up to, but not including, this */
    kt_bounds *ranges;      /* a segment tree of their values' bounds, whose root is at 1 */
    kt_residual *residuals; /* of each predicate, before this level has a value */
    cursor *cursors;
    kt_edge *edges;
} level;

typedef struct solver {
    kt_param_group *group;
    const uint8_t *order;
    kt_param_set varied;
    level levels[KT_MAX_PARAMS + 1];
    kt_choice config[KT_MAX_PARAMS];
    kt_bounds bounds[KT_MAX_PARAMS]; /* of each param: its value, or all that it may still take */
    transition *found;               /* the transitions being worked out */
    size_t found_count;
    kt_map transitions; /* by level, predicate and residual */
    kt_map nodes;       /* by level and residuals */
    int64_t work_left;
    size_t bytes;
    kt_arena scratch;
    kt_arena *arena;
    ktune_error *err;
} solver;

static bool must_stop(const solver *s)
{
    return s->work_left < 0 || s->bytes > MAX_BYTES || s->group->fault;
}

static void set_choice(solver *s, size_t param, size_t choice)
{
    s->config[param] = (kt_choice)choice;
    s->bounds[param] = kt_bounds_of_value(&s->group->space->params[param].values.items[choice]);
}

static void fill_ranges(kt_bounds *ranges, size_t node, const kt_value *values, size_t count)
{
    if (count > SHORT_RANGE) {
        fill_ranges(ranges, 2 * node, values, count / 2);
        fill_ranges(ranges, 2 * node + 1, values + count / 2, count - count / 2);
        ranges[node] = kt_bounds_union(&ranges[2 * node], &ranges[2 * node + 1]);
        return;
    }
    ranges[node] = kt_bounds_of_value(values);
    for (size_t i = 1; i < count; i++) {
        const kt_bounds value = kt_bounds_of_value(&values[i]);
        ranges[node] = kt_bounds_union(&ranges[node], &value);
    }
}

static kt_residual analyse(solver *s, const kt_predicate *predicate)
{
    s->work_left -= (int64_t)predicate->size;
    return kt_residual_of(predicate, s->bounds);
}

static kt_residual test(solver *s, const kt_predicate *predicate)
{
    s->work_left -= (int64_t)(1 + predicate->size / TESTS_PER_ANALYSIS);
    return kt_predicate_test(predicate, s->group->space, s->config);
}

static void add_transition(solver *s, kt_predicate *predicate, kt_residual next, size_t first,
                           size_t end)
{
    transition *previous = &s->found[s->found_count > 0 ? s->found_count - 1 : 0];
    if (next == KT_FAILS)
        predicate->has_failed = true;
    else if (s->found_count > 0 && previous->next == next && previous->last + 1U == first)
        previous->last = (kt_choice)(end - 1);
    else
        s->found[s->found_count++] = (transition){next, (kt_choice)first, (kt_choice)(end - 1)};
}

/* Find the transitions for a node of the segment tree, all at once if its bounds decide them. */
static void bisect(solver *s, kt_predicate *predicate, const level *at, size_t node, size_t first,
                   size_t end)
{
    const bool is_last = !(predicate->params & at->later);
    if (end - first <= (is_last ? SHORT_LAST_RANGE : SHORT_RANGE)) {
        for (size_t choice = first; choice < end && !must_stop(s); choice++) {
            set_choice(s, at->param, choice);
            add_transition(s, predicate, is_last ? test(s, predicate) : analyse(s, predicate),
                           choice, choice + 1);
        }
        return;
    }
    s->bounds[at->param] = at->ranges[node];
    const kt_residual whole = analyse(s, predicate);
    const size_t middle = first + (end - first) / 2;
    if (kt_residual_is_decided(whole)) {
        add_transition(s, predicate, whole, first, end);
    } else if (!must_stop(s)) {
        bisect(s, predicate, at, 2 * node, first, middle);
        bisect(s, predicate, at, 2 * node + 1, middle, end);
    }
}

static ktune_status open_cursor(cursor *out, solver *s, const level *at, size_t predicate)
{
    const uint64_t identity[] = {at->param, predicate, at->residuals[predicate]};
    const uint64_t key = kt_hash_bytes(0, identity, sizeof identity);
    transitions *list = kt_map_get(&s->transitions, key);
    s->work_left -= LOOKUP_WORK;
    if (!list) {
        s->found_count = 0;
        bisect(s, s->group->predicates[predicate], at, 1, at->first, at->end);
        const size_t size = sizeof *list + s->found_count * sizeof *s->found;
        KT_TRY(KT_GOT(list = kt_arena_alloc(&s->scratch, 1, size), s->err));
        list->count = s->found_count;
        memcpy(list->items, s->found, s->found_count * sizeof *s->found);
        s->bytes += size + MAP_ENTRY_BYTES;
        KT_TRY(kt_map_put(&s->transitions, key, list, s->err));
    }
    *out = (cursor){predicate, list->items, list->items + list->count};
    return KTUNE_OK;
}

/*
 * Leapfrog join: move `run` on to the next choices that have one transition in each of the level's
 * `count` cursors. False if there are no more.
 */
static bool find_run(solver *s, const level *at, size_t count, kt_edge *run, size_t first)
{
    size_t last = at->end - 1;
    for (size_t i = 0; i < count; s->work_left--) {
        cursor *c = &at->cursors[i];
        for (; c->at < c->end && c->at->last < first; c->at++)
            s->work_left--;
        if (c->at == c->end)
            return false;
        const bool is_ahead = c->at->first > first;
        first = is_ahead ? c->at->first : first;
        i = is_ahead && i > 0 ? 0 : i + 1;
    }
    for (size_t i = 0; i < count; i++)
        last = at->cursors[i].at->last < last ? at->cursors[i].at->last : last;
    *run = (kt_edge){.first = (kt_choice)first, .last = (kt_choice)last};
    return first < at->end;
}

static ktune_status descend(const kt_diagram **out, solver *s, const level *at);

/* Fill in the level's edges, and `node` with their number and that of their rows. */
static ktune_status find_edges(kt_diagram *node, solver *s, const level *at)
{
    const kt_param_group *group = s->group;
    kt_residual *next = at[1].residuals;
    size_t count = 0;
    for (size_t i = 0; i < group->predicate_count; i++) {
        next[i] = at->residuals[i];
        if (kt_residual_is_decided(next[i]) ||
            !(group->predicates[i]->params & s->varied & kt_param_bit(at->param)))
            continue;
        cursor *opened = &at->cursors[count++];
        KT_TRY(open_cursor(opened, s, at, i));
        if (opened->at == opened->end)
            return KTUNE_OK;
    }
    kt_edge run;
    for (size_t first = at->first; !must_stop(s) && find_run(s, at, count, &run, first);
         first = run.last + 1U) {
        for (size_t i = 0; i < count; i++)
            next[at->cursors[i].predicate] = at->cursors[i].at->next;
        set_choice(s, at->param, run.first);
        KT_TRY(descend(&run.child, s, at + 1));
        if (run.child->rows == 0)
            continue;
        if (must_stop(s)) /* the child may be cut short, and the rows must stay the first ones */
            run.last = run.first;
        run.rows_before = node->rows;
        node->rows += run.child->rows * (run.last + 1 - run.first);
        kt_edge *previous = node->edge_count > 0 ? &at->edges[node->edge_count - 1] : NULL;
        if (previous && previous->child == run.child && previous->last + 1 == run.first)
            previous->last = run.last;
        else
            at->edges[node->edge_count++] = run;
    }
    return KTUNE_OK;
}

/* Every predicate is decided here, and none has failed. */
static const kt_diagram *reach_end(solver *s, const level *at)
{
    for (size_t i = 0; i < s->group->predicate_count; i++) {
        if (at->residuals[i] == KT_FAULTS) {
            kt_param_group_admit(s->group, s->config);
            return &kt_diagram_empty;
        }
    }
    return &kt_diagram_end;
}

/* The legal completions of the choices before this level. */
static ktune_status descend(const kt_diagram **out, solver *s, const level *at)
{
    const size_t count = s->group->predicate_count;
    s->work_left -= (int64_t)(1 + count / TESTS_PER_ANALYSIS);
    if (at == &s->levels[s->group->width]) {
        *out = reach_end(s, at);
        return KTUNE_OK;
    }
    const uint64_t key =
        kt_hash_bytes(kt_hash_number(0, at->param), at->residuals, count * sizeof *at->residuals);
    s->work_left -= LOOKUP_WORK;
    *out = kt_map_get(&s->nodes, key);
    if (*out)
        return KTUNE_OK;

    kt_diagram totals = {0};
    kt_diagram *node;
    KT_TRY(find_edges(&totals, s, at));
    s->bounds[at->param] = at->ranges[1];
    const size_t size = sizeof *node + totals.edge_count * sizeof *at->edges;
    /* Dead ends are remembered too, but only during the search. */
    KT_TRY(
        KT_GOT(node = kt_arena_alloc(totals.rows > 0 ? s->arena : &s->scratch, 1, size), s->err));
    *node = totals;
    memcpy(node->edges, at->edges, totals.edge_count * sizeof *at->edges);
    s->bytes += size + MAP_ENTRY_BYTES;
    *out = node;
    return kt_map_put(&s->nodes, key, node, s->err);
}

static ktune_status add_levels(solver *s)
{
    const kt_param_group *group = s->group;
    size_t most_choices = 0;
    for (size_t i = 0; i <= group->width; i++)
        KT_TRY(KT_NEW(s->levels[i].residuals, group->predicate_count, &s->scratch, s->err));
    for (size_t i = 0; i < group->width; i++) {
        level *at = &s->levels[i];
        at->param = s->order[i];
        at->later = (i > 0 ? at[-1].later : s->varied) & ~kt_param_bit(at->param);
        const kt_values *values = &group->space->params[at->param].values;
        const bool is_varied = (s->varied & kt_param_bit(at->param)) != 0;
        const size_t choices = is_varied ? values->count : 1;
        at->first = is_varied ? 0 : s->config[at->param];
        at->end = at->first + choices;
        KT_TRY(KT_NEW(at->ranges, choices + 1, &s->scratch, s->err));
        KT_TRY(KT_NEW(at->cursors, group->predicate_count, &s->scratch, s->err));
        KT_TRY(KT_NEW(at->edges, choices, &s->scratch, s->err));
        fill_ranges(at->ranges, 1, &values->items[at->first], choices);
        s->bounds[at->param] = at->ranges[1];
        s->work_left -= (int64_t)(2 * choices + LOOKUP_WORK);
        most_choices = choices > most_choices ? choices : most_choices;
    }
    return KT_NEW(s->found, most_choices, &s->scratch, s->err);
}

static ktune_status solve(kt_solution *out, solver *s)
{
    const kt_diagram *root = NULL;
    KT_TRY(add_levels(s));
    for (size_t i = 0; i < s->group->predicate_count; i++) {
        kt_predicate *predicate = s->group->predicates[i];
        s->levels[0].residuals[i] =
            predicate->params & s->varied ? analyse(s, predicate) : test(s, predicate);
        if (s->levels[0].residuals[i] == KT_FAILS) {
            predicate->has_failed = out->is_complete = true;
            return KTUNE_OK;
        }
    }
    KT_TRY(descend(&root, s, s->levels));
    out->diagram = root->rows > 0 ? root : &kt_diagram_empty;
    out->is_complete = !must_stop(s);
    return KTUNE_OK;
}

ktune_status kt_solve(kt_solution *out, kt_param_group *group, const uint8_t *order,
                      const kt_choice *centre, kt_param_set varied, int64_t max_work,
                      kt_arena *arena, ktune_error *err)
{
    solver s = {.group = group,
                .order = order,
                .varied = varied,
                .work_left = max_work,
                .arena = arena,
                .err = err};
    kt_choices_copy(s.config, centre, group->space->param_count);
    *out = (kt_solution){.diagram = &kt_diagram_empty};
    const ktune_status status = solve(out, &s);
    out->work = max_work - s.work_left;
    kt_map_free(&s.transitions);
    kt_map_free(&s.nodes);
    kt_arena_free(&s.scratch);
    return status;
}
