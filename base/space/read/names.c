#include "base/space/read/reader.h"

#include <string.h>

#include "base/expr/type.h"
#include "base/util/suggest.h"

enum { MAX_OPEN_LETS = 32, MAX_PARTS_IN_ALL = 200000 };

static kt_symbol *find_symbol(const kt_reader *r, const char *name)
{
    for (size_t i = 0; i < r->symbol_count; i++)
        if (kt_streq(r->symbols[i].name, name))
            return &r->symbols[i];
    return NULL;
}

/* A symbol with no name, or with neither a tree nor a definition, is memory that ran out. */
static ktune_status define(kt_reader *r, kt_symbol symbol, kt_place place)
{
    if (!symbol.name || (!symbol.tree && !symbol.definition))
        return kt_no_memory(r->err);
    if (find_symbol(r, symbol.name))
        return kt_fail_at(r->err, place, "'%s' is already the name of a problem key or param",
                          symbol.name);
    KT_TRY(KT_GROW(r->symbols, r->symbol_count, r->arena, r->err));
    r->symbols[r->symbol_count++] = symbol;
    return KTUNE_OK;
}

ktune_status kt_read_check_name(kt_reader *r, const kt_node *entry)
{
    if (entry->key[0] == '\0' || entry->key[kt_name_length(entry->key)] != '\0')
        return kt_fail_at(r->err, entry->key_place,
                          "'%s' cannot be a name: use letters, digits and underscores", entry->key);
    return KTUNE_OK;
}

ktune_status kt_read_define_slot(kt_reader *r, const kt_node *entry, size_t slot)
{
    KT_TRY(kt_read_check_name(r, entry));
    return define(r, (kt_symbol){entry->key, .tree = kt_expr_slot(r->arena, slot)},
                  entry->key_place);
}

static ktune_status resolve(void *reader, const char *name, kt_place place, const kt_expr **out)
{
    kt_reader *r = reader;
    kt_symbol *symbol = find_symbol(r, name);
    kt_type type;
    if (!symbol && kt_type_find(&type, name)) /* as in sizeof(f32) */
        return KT_GOT(*out = kt_expr_literal(r->arena, kt_string(name)), r->err);
    if (!symbol)
        return kt_fail_unknown(r->err, place, KT_NEAREST(name, r->symbols, r->symbol_count),
                               "unknown name '%s' (a string needs quotes)", name);
    if (symbol->is_being_parsed)
        return kt_fail_at(r->err, place, "'%s' is defined in terms of itself", name);
    if (!symbol->tree) {
        kt_formula formula = {0};
        if (++r->open_lets > MAX_OPEN_LETS) /* each takes stack */
            return kt_fail_at(r->err, place,
                              "over %d names each use one defined below them; move '%s' up",
                              MAX_OPEN_LETS, name);
        symbol->is_being_parsed = true;
        KT_TRY(symbol->is_file_length
                   ? kt_read_files(r, &formula.tree, symbol->definition,
                                   kt_node_find(symbol->definition, "file"), KT_DATA_INPUT)
                   : kt_read_formula(r, &formula, symbol->definition));
        symbol->is_being_parsed = false;
        symbol->tree = formula.tree;
        r->open_lets--;
    }
    *out = symbol->tree;
    return KTUNE_OK;
}

static ktune_status define_lengths(kt_reader *r)
{
    const kt_node *args;
    KT_TRY(kt_read_section(r, &args, "args", KT_MAX_ARGS));
    for (size_t i = 0; i < args->count; i++) {
        const kt_node *count = kt_node_find(&args->items[i], "count");
        if (!count && !kt_node_find(&args->items[i], "file"))
            continue;
        const char *name = kt_arena_printf(r->arena, "len(%s)", args->items[i].key);
        KT_TRY(define(r,
                      (kt_symbol){name, .definition = count ? count : &args->items[i],
                                  .is_file_length = !count},
                      args->items[i].key_place));
    }
    return KTUNE_OK;
}

ktune_status kt_read_derived_names(kt_reader *r)
{
    const kt_node *lets;
    KT_TRY(kt_read_section(r, &lets, "let", KT_MAX_LETS));
    for (size_t i = 0; i < lets->count; i++) {
        const kt_node *let = &lets->items[i];
        KT_TRY(kt_read_check_name(r, let));
        KT_TRY(define(r, (kt_symbol){let->key, .definition = let}, let->key_place));
    }
    KT_TRY(define_lengths(r));
    for (kt_trait trait = 0; trait < KT_TRAIT_COUNT; trait++) {
        const char *name = kt_arena_printf(r->arena, "gpu.%s", kt_trait_name(trait));
        const kt_expr *slot = kt_expr_slot(r->arena, KT_GPU_SLOTS + (size_t)trait);
        KT_TRY(define(r, (kt_symbol){name, .tree = slot}, KT_NOWHERE));
    }
    /* A mistake in a `let` is one even if nothing uses it. */
    for (size_t i = 0; i < lets->count; i++)
        KT_TRY(resolve(r, lets->items[i].key, lets->items[i].place, &(const kt_expr *){NULL}));
    return KTUNE_OK;
}

static ktune_status parse(kt_reader *r, kt_formula *out, const char *text, kt_place place)
{
    KT_TRY(kt_formula_parse(out, text, place, &(kt_names){resolve, r}, r->arena, r->err));
    r->part_count += kt_expr_size(out->tree, KT_MAX_EXPR_NODES);
    if (r->part_count > MAX_PARTS_IN_ALL)
        return kt_fail_at(r->err, place, "the expressions have over %d parts in all",
                          MAX_PARTS_IN_ALL);
    return KTUNE_OK;
}

ktune_status kt_read_formula(kt_reader *r, kt_formula *out, const kt_node *node)
{
    const char *text;
    if (!node)
        return KTUNE_OK;
    if (node->kind == KT_NODE_MAP && node->count == 1 && strchr(node->items[0].key, '?'))
        return kt_fail_at(r->err, node->place, "write 'a if c else b' instead of 'c ? a : b'");
    KT_TRY(kt_read_text(r, &text, node));
    return parse(r, out, text, node->place);
}

/* Read the text at `*at` up to a `{name}`, and that name. `*at` becomes NULL after the last. */
static ktune_status read_piece(kt_reader *r, kt_piece *out, const char **at, const kt_node *node)
{
    const size_t length = strcspn(*at, "{");
    const char *open = *at + length;
    KT_TRY(KT_GOT(out->text = kt_arena_copy(r->arena, *at, length), r->err));
    *at = NULL;
    if (*open == '\0')
        return KTUNE_OK;

    kt_place place = node->place;
    place.column += (int)(open - node->text) + 1;
    const char *close = strchr(open, '}');
    if (!close)
        return kt_fail_at(r->err, place, "the brace is never closed in '%s'", node->text);
    const char *inside = kt_arena_copy(r->arena, open + 1, (size_t)(close - open - 1));
    KT_TRY(KT_GOT(inside, r->err));
    *at = close + 1;
    return parse(r, &out->value, inside, place);
}

ktune_status kt_read_template(kt_reader *r, kt_template *out, const kt_node *node)
{
    const char *at;
    if (!node)
        return KTUNE_OK;
    KT_TRY(kt_read_text(r, &at, node));
    *out = (kt_template){.place = node->place};
    while (at) {
        KT_TRY(KT_GROW(out->pieces, out->count, r->arena, r->err));
        KT_TRY(read_piece(r, &out->pieces[out->count++], &at, node));
    }
    return KTUNE_OK;
}
