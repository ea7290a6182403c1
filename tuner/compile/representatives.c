#include "tuner/compile/representatives.h"

#include "base/code/includes.h"
#include "base/space/recipe.h"
#include "tuner/domain/problems.h"
#include "tuner/source/source_tree.h"

enum { MAX_SAMPLES = 32, DRAWS = 8 };

typedef struct sampler {
    kt_representatives *out;
    const kt_space *space;
    kt_point default_point;
    kt_arena *arena;
    ktune_error *err;
} sampler;

/* A config that cannot be worked out is left for the run to report, with its problem. */
static ktune_status add(const sampler *s, const kt_steps *steps, const kt_point *point)
{
    kt_representatives *out = s->out;
    kt_recipe recipe;
    if (out->count == MAX_SAMPLES ||
        kt_recipe_prepare(&recipe, s->space, steps, point, s->arena, NULL) != KTUNE_OK ||
        recipe.program.kernels.count == 0)
        return KTUNE_OK;
    for (size_t i = 0; i < out->count; i++)
        if (out->items[i].key == recipe.program.key)
            return KTUNE_OK;
    KT_TRY(KT_GROW(out->items, out->count, s->arena, s->err));
    out->items[out->count++] = recipe.program;
    return KTUNE_OK;
}

static bool is_tested(const kt_sources *sources, const char *macro)
{
    for (const kt_file *file = sources->files; file < sources->files + sources->count; file++)
        for (kt_directive d = {.end = file->text}; kt_directive_next(&d);)
            if (kt_directive_tests(&d, macro))
                return true;
    return false;
}

static void mark_slots_that_choose_headers(const kt_space *space, bool *chooses)
{
    const kt_source_tree *tree = space->sources.tree;
    if (!tree->computes_include && !tree->has_conditional_include)
        return;
    for (size_t i = 0; i < space->option_count; i++)
        for (size_t piece = 0; piece < space->options[i].count; piece++)
            if (kt_starts_with(space->options[i].pieces->text, "-D"))
                kt_expr_mark_slots(space->options[i].pieces[piece].value.tree, chooses);
    for (const kt_macro *macro = space->macros; macro < space->macros + space->macro_count; macro++)
        if (tree->computes_include || is_tested(&space->sources, macro->name))
            kt_expr_mark_slots(macro->value.tree, chooses);
}

static ktune_status vary(const sampler *s, size_t slot, const kt_values *values)
{
    kt_point point = s->default_point;
    for (size_t i = 0; i < values->count; i++) {
        point.slots[slot] = values->items[i];
        if (!kt_point_broken_rule(&point, s->space))
            KT_TRY(add(s, &s->space->launch, &point));
    }
    return KTUNE_OK;
}

static ktune_status add_typical(const sampler *s)
{
    const kt_space *space = s->space;
    bool chooses[KT_SLOT_COUNT] = {0};
    KT_TRY(add(s, &space->launch, &s->default_point));
    KT_TRY(add(s, &space->reference, &s->default_point));
    for (size_t i = 0; i < space->baseline_count; i++)
        KT_TRY(add(s, &space->baselines[i].steps, &s->default_point));
    mark_slots_that_choose_headers(space, chooses);
    for (size_t i = 0; i < space->key_count; i++)
        if (chooses[KT_KEY_SLOTS + i])
            KT_TRY(vary(s, KT_KEY_SLOTS + i, &space->shapes->values[i]));
    for (size_t i = 0; i < space->param_count; i++)
        if (chooses[KT_PARAM_SLOTS + i])
            KT_TRY(vary(s, KT_PARAM_SLOTS + i, &space->params[i].values));
    return KTUNE_OK;
}

static ktune_status add_random(const sampler *s, const kt_domain *domain)
{
    kt_point point = s->default_point;
    kt_choice config[KT_MAX_PARAMS];
    kt_random random = {0};
    for (int i = 0; i < DRAWS && kt_domain_draw(domain, config, &random); i++) {
        kt_choices_to_point(&point, s->space, config);
        KT_TRY(add(s, &s->space->launch, &point));
    }
    return KTUNE_OK;
}

ktune_status kt_representatives_make(kt_representatives *out, kt_representative_kind kind,
                                     const kt_space *space, const kt_gpu *gpu, kt_arena *arena,
                                     ktune_error *err)
{
    KT_SCOPED_HANDLE(kt_domain) domain = NULL;
    sampler s = {.out = out, .space = space, .arena = arena, .err = err};
    *out = (kt_representatives){0};
    for (size_t i = 0; i < space->key_count; i++)
        s.default_point.slots[KT_KEY_SLOTS + i] = space->shapes->values[i].items[0];
    kt_point_set_gpu(&s.default_point, gpu);
    KT_TRY(kt_domain_open(&domain, space, &s.default_point, err));
    if (!kt_point_choose_default(&s.default_point, space, domain))
        return KTUNE_OK;
    return kind == KT_REPRESENT_TYPICAL ? add_typical(&s) : add_random(&s, domain);
}
