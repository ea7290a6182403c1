#include "base/space/read/reader.h"

#include "base/code/options.h"

static ktune_status add_macro(kt_reader *r, const kt_node *name)
{
    kt_space *space = r->space;
    const char *text;
    KT_TRY(kt_read_text(r, &text, name));
    KT_TRY(kt_read_check_name(r, &(kt_node){.key = text, .key_place = name->place}));
    for (size_t i = 0; i < space->macro_count; i++)
        if (kt_streq(space->macros[i].name, text))
            return KTUNE_OK;
    KT_TRY(KT_GROW(space->macros, space->macro_count, r->arena, r->err));
    kt_macro *macro = &space->macros[space->macro_count++];
    macro->name = text;
    return kt_read_formula(r, &macro->value, name);
}

static ktune_status read_macros(kt_reader *r)
{
    const kt_space *space = r->space;
    size_t count;
    const kt_node *items = kt_node_as_list(kt_read_top(r, "macros"), &count);
    for (size_t i = 0; i < count; i++) {
        const bool is_all = items[i].kind == KT_NODE_TEXT && kt_streq(items[i].text, "all");
        if (!is_all)
            KT_TRY(add_macro(r, &items[i]));
        for (size_t param = 0; is_all && param < space->param_count; param++)
            KT_TRY(add_macro(
                r, &(kt_node){.text = space->params[param].name, .place = items[i].place}));
    }
    return KTUNE_OK;
}

/* A winner serves nearby sizes with the same code, so only exact keys may shape that code. */
static ktune_status note_shaping_keys(kt_reader *r, const kt_formula *formula)
{
    bool used[KT_SLOT_COUNT] = {0};
    kt_expr_mark_slots(formula->tree, used);
    for (size_t i = 0; i < r->space->key_count; i++) {
        kt_key *key = &r->space->keys[i];
        key->affects_code |= used[KT_KEY_SLOTS + i];
        if (key->affects_code && key->match != KT_KEY_STRING && key->match != KT_KEY_EXACT)
            return kt_fail_at(r->err, formula->place,
                              "the size '%s' cannot shape the code: pass it as an argument, or "
                              "declare it with {values: [...], match: exact}",
                              key->name);
    }
    return KTUNE_OK;
}

static ktune_status note_template(kt_reader *r, const kt_template *template)
{
    for (size_t i = 0; i < template->count; i++)
        KT_TRY(note_shaping_keys(r, &template->pieces[i].value));
    return KTUNE_OK;
}

static ktune_status read_libraries(kt_reader *r)
{
    size_t count;
    const kt_node *items = kt_node_as_list(kt_read_top(r, "link"), &count);
    for (size_t i = 0; i < count; i++) {
        const char *name;
        KT_TRY(kt_read_text(r, &name, &items[i]));
        if (!kt_is_library_name(name))
            return kt_fail_at(r->err, items[i].place,
                              "'link' takes a library's name as -l does, such as cublas; not '%s'",
                              name);
        KT_TRY(kt_strings_add(&r->space->libraries, name, r->arena, r->err));
    }
    return KTUNE_OK;
}

ktune_status kt_read_code(kt_reader *r)
{
    kt_space *space = r->space;
    const kt_node *options = kt_node_as_list(kt_read_top(r, "options"), &space->option_count);
    KT_TRY(KT_NEW(space->options, space->option_count, r->arena, r->err));
    for (size_t i = 0; i < space->option_count; i++) {
        KT_TRY(kt_read_template(r, &space->options[i], &options[i]));
        KT_TRY(note_template(r, &space->options[i]));
    }
    KT_TRY(read_libraries(r));
    KT_TRY(read_macros(r));
    for (size_t i = 0; i < space->macro_count; i++)
        KT_TRY(note_shaping_keys(r, &space->macros[i].value));
    for (size_t i = 0; i < space->launch.count; i++)
        KT_TRY(note_template(r, &space->launch.items[i].kernel));
    for (size_t i = 0; i < space->arg_count; i++) {
        KT_TRY(note_template(r, &space->args[i].type));
        KT_TRY(note_template(r, &space->args[i].symbol));
    }
    return KTUNE_OK;
}
