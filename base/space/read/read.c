#include "base/space/read/reader.h"

#include <string.h>

#include "base/space/data.h"
#include "base/util/hash.h"
#include "base/util/printable.h"

#define SPACE_KEYS                                                                                 \
    "name", "source", "compiler", "options", "problem", "params", "let", "constraints", "default", \
        "macros", "args", "launch", "verify", "bytes", "flops", "cache", "call_pattern", "link",   \
        "baselines", "tuned_where"

static ktune_status read_name(kt_reader *r)
{
    const kt_node *node;
    KT_TRY(kt_read_required(r, &node, r->space->document, "name", "a space"));
    KT_TRY(kt_read_text(r, &r->space->name, node));
    if (node->text[0] == '\0' || strlen(node->text) > 200)
        return kt_fail_at(r->err, node->place, "a space's name must have 1 to 200 characters");
    if (r->is_stored) /* perhaps by a version that did not check it */
        return KT_GOT(r->space->name = kt_printable(node->text, r->arena), r->err);
    return kt_name_check("the space's name", node->text, SIZE_MAX, node->place, r->err);
}

/* Any of a document's text may be printed or exported. The data section has names of files. */
static ktune_status check_text(const kt_node *node, ktune_error *err)
{
    if (node->key && kt_streq(node->key, KT_DATA_SECTION))
        return KTUNE_OK;
    if (node->key)
        KT_TRY(kt_printable_check("the key", node->key, node->key_place, err));
    if (node->text)
        KT_TRY(kt_printable_check("the value", node->text, node->place, err));
    for (size_t i = 0; i < node->count; i++)
        KT_TRY(check_text(&node->items[i], err));
    return KTUNE_OK;
}

static bool notes(const kt_node *note, const char *key, const char *text)
{
    const kt_node *entry = kt_node_find(note, key);
    return entry && entry->text && kt_streq(entry->text, text);
}

/* Their hash, and what the document notes of them. */
static ktune_status read_sources(kt_reader *r)
{
    kt_sources *sources = &r->space->sources;
    const kt_node *note = kt_node_find(kt_read_top(r, KT_DATA_SECTION), KT_SOURCE_NOTE);
    const kt_node *hash = kt_node_find(note, "hash");
    sources->compiler = notes(note, "compiler", "nvcc") ? KT_NVCC : KT_NVRTC;
    sources->is_arch_specific = notes(note, "arch_specific", "true");
    sources->hash = 0;
    for (size_t i = 0; !hash && i < sources->count; i++)
        sources->hash = kt_file_hash(sources->hash, &sources->files[i], i == 0);
    if (hash && (!hash->text || !kt_hash_parse(&sources->hash, hash->text)))
        return kt_fail_at(r->err, note->place, "the note on the source is damaged");
    return KTUNE_OK;
}

/* Gives whether it passes an output. */
static bool mark_launched(kt_space *space, size_t index)
{
    kt_arg *arg = &space->args[index];
    arg->is_launched = true;
    bool has_output = kt_arg_is_output(arg);
    for (size_t i = 0; i < arg->member_count; i++)
        has_output |= mark_launched(space, arg->members[i]);
    return has_output;
}

static ktune_status read_launch(kt_reader *r)
{
    kt_space *space = r->space;
    const kt_node *node;
    bool has_output = false;
    KT_TRY(kt_read_required(r, &node, space->document, "launch", "a space"));
    KT_TRY(kt_read_steps(r, &space->launch, node));
    for (size_t i = 0; i < space->launch.count; i++) {
        const kt_step *step = &space->launch.items[i];
        for (size_t j = 0; j < step->arg_count; j++)
            has_output |= mark_launched(space, step->args[j]);
    }
    if (!has_output)
        return kt_fail_at(r->err, node->place,
                          "no step takes an 'out' or 'inout' buffer, so nothing could be checked");
    return KTUNE_OK;
}

static ktune_status read_baselines(kt_reader *r)
{
    kt_space *space = r->space;
    const kt_node *section;
    KT_TRY(kt_read_section(r, &section, "baselines", KT_MAX_BASELINES));
    for (const kt_node *entry = section->items; space->baseline_count < section->count; entry++) {
        kt_baseline *baseline = &space->baselines[space->baseline_count++];
        baseline->name = entry->key;
        KT_TRY(kt_check_baseline_name(entry->key, entry->key_place, r->err));
        KT_TRY(kt_read_steps(r, &baseline->steps, entry));
    }
    return KTUNE_OK;
}

/* Only dependent launch lets a call overlap the kernel before it, so that its kind matters. */
static kt_call_pattern default_call_pattern(const kt_steps *launch)
{
    for (size_t i = 0; i < launch->count; i++) {
        const kt_expr *pdl = launch->items[i].pdl.tree;
        if (pdl && (pdl->op != KT_OP_LITERAL || kt_is_true(&pdl->literal)))
            return KT_BOTH_PATTERNS;
    }
    return KT_BACK_TO_BACK;
}

static ktune_status read_call_pattern(kt_reader *r)
{
    const kt_node *node = kt_read_top(r, "call_pattern");
    size_t pattern = default_call_pattern(&r->space->launch);
    KT_TRY(kt_read_choice(r, &pattern, node, kt_call_pattern_names));
    r->space->call_pattern = (kt_call_pattern)pattern;
    r->space->is_call_pattern_named = node != NULL;
    return KTUNE_OK;
}

static ktune_status read_tuned_where(kt_reader *r)
{
    kt_formula *condition = &r->space->tuned_where;
    bool used[KT_SLOT_COUNT] = {0};
    KT_TRY(kt_read_formula(r, condition, kt_read_top(r, "tuned_where")));
    if (condition->tree)
        kt_expr_mark_slots(condition->tree, used);
    for (size_t slot = KT_GPU_SLOTS; slot < KT_SLOT_COUNT; slot++)
        if (used[slot])
            return kt_fail_at(r->err, condition->place,
                              "'tuned_where' may use the problem's keys, but no param or 'gpu.'");
    return KTUNE_OK;
}

static ktune_status read_kernel(kt_reader *r)
{
    size_t cache = 0;
    KT_TRY(kt_read_args(r));
    KT_TRY(read_launch(r));
    KT_TRY(kt_read_code(r));
    KT_TRY(kt_read_verify(r));
    KT_TRY(read_baselines(r));
    KT_TRY(kt_read_formula(r, &r->space->bytes, kt_read_top(r, "bytes")));
    KT_TRY(kt_read_formula(r, &r->space->flops, kt_read_top(r, "flops")));
    KT_TRY(kt_read_choice(r, &cache, kt_read_top(r, "cache"), KT_LIST("cold", "warm")));
    r->space->is_cache_warm = cache == 1;
    return read_call_pattern(r);
}

ktune_status kt_space_check_keys(const kt_node *document, ktune_error *err)
{
    return kt_read_map(&(kt_reader){.err = err}, document, "a space", KT_LIST(SPACE_KEYS));
}

static ktune_status read_space(kt_reader r, kt_space **out, const kt_node *document,
                               kt_sources sources)
{
    KT_TRY(kt_read_map(&r, document, "a space", KT_LIST(SPACE_KEYS, KT_DATA_SECTION)));
    KT_TRY(KT_NEW(r.space, 1, r.arena, r.err));
    r.space->document = document;
    r.space->sources = sources;
    KT_TRY(read_name(&r));
    if (!r.is_stored)
        KT_TRY(check_text(document, r.err));
    KT_TRY(read_sources(&r));
    KT_TRY(kt_read_problem(&r));
    KT_TRY(kt_read_params(&r));
    KT_TRY(kt_read_case_problems(&r));
    KT_TRY(kt_read_derived_names(&r));
    KT_TRY(kt_read_defaults(&r));
    if (!kt_space_is_bare(r.space))
        KT_TRY(read_kernel(&r));
    KT_TRY(kt_read_rules(&r));
    KT_TRY(read_tuned_where(&r));
    kt_read_hashes(r.space);
    *out = r.space;
    return KTUNE_OK;
}

ktune_status kt_space_read(kt_space **out, const kt_node *document, kt_sources sources,
                           kt_arena *arena, ktune_error *err)
{
    return read_space((kt_reader){.arena = arena, .err = err}, out, document, sources);
}

ktune_status kt_space_read_stored(kt_space **out, const kt_node *document, kt_sources sources,
                                  kt_arena *arena, ktune_error *err)
{
    return read_space((kt_reader){.is_stored = true, .arena = arena, .err = err}, out, document,
                      sources);
}
