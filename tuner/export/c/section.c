#include "tuner/export/c/section.h"

#include "base/code/options.h"
#include "base/util/hash.h"
#include "tuner/export/c/data.h"
#include "tuner/export/c/syntax.h"

enum { NO_KERNEL = -1 };

/* Keys or params, as C variables. */
typedef struct columns {
    kt_strings names;
    kt_kind kinds[KT_MAX_PARAMS];
} columns;

typedef struct section {
    const kt_c_tables *tables;
    const kt_space *space;
    const char *prefix; /* ktune_saxpy */
    char *macro;        /* KTUNE_SAXPY */
    columns keys;
    columns params; /* their names, and then a second name for each */
    kt_strings *hidden_macros;

    kt_map indexes; /* of each string in `kernels`, `configs` and `winners` */
    kt_strings kernels;
    kt_program program;     /* of the first config */
    const char *no_kernels; /* why they cannot be listed, or NULL */
    kt_strings configs;     /* their initializers, less the index */
    kt_strings values;      /* of each config's params */
    kt_strings winners;     /* a line on each */
    bool has_replayed;

    kt_c_data data;
    kt_text table_items;
    kt_arena *arena;
    ktune_error *err;
} section;

static ktune_status find_or_add(size_t *index, section *s, kt_strings *list, const char *string)
{
    KT_TRY(KT_GOT(string, s->err));
    const uint64_t key = kt_hash_string((uintptr_t)list, string);
    size_t *known = kt_map_get(&s->indexes, key);
    if (!known) {
        KT_TRY(KT_NEW(known, 1, s->arena, s->err));
        *known = list->count;
        KT_TRY(kt_map_put(&s->indexes, key, known, s->err));
        KT_TRY(kt_strings_add(list, string, s->arena, s->err));
    }
    *index = *known;
    return KTUNE_OK;
}

/* Gathering. */

/* A param's type comes from all its values, so that it stays the same when the winners change. */
static kt_kind param_kind(const section *s, size_t param)
{
    const kt_values *values = &s->space->params[param].values;
    kt_kind kind = values->items[0].kind;
    for (size_t i = 0; i < values->count; i++)
        kind = kt_c_common_kind(kind, values->items[i].kind);
    for (size_t i = 0; i < s->tables->count; i++)
        for (size_t j = 0; j < s->tables->items[i]->config_count; j++)
            kind = kt_c_common_kind(kind, s->tables->items[i]->configs[j].values[param].kind);
    return kind;
}

static kt_kind key_kind(const section *s, size_t key)
{
    kt_kind kind = s->space->shapes[0].values[key].items[0].kind;
    for (size_t i = 0; i < s->tables->count; i++)
        kind = kt_c_common_kind(kind, s->tables->items[i]->point.slots[KT_KEY_SLOTS + key].kind);
    return kind;
}

static ktune_status name_columns(section *s)
{
    for (size_t i = 0; i < s->space->key_count; i++) {
        s->keys.kinds[i] = key_kind(s, i);
        KT_TRY(kt_c_add_identifier(&s->keys.names, s->space->keys[i].name, s->arena, s->err));
    }
    for (size_t i = 0; i < s->space->param_count; i++) {
        s->params.kinds[i] = param_kind(s, i);
        KT_TRY(kt_c_add_identifier(&s->params.names, s->space->params[i].name, s->arena, s->err));
    }
    for (size_t i = 0; i < s->space->param_count; i++) {
        const char *alias = kt_arena_printf(s->arena, "p_%s", s->space->params[i].name);
        KT_TRY(KT_GOT(alias, s->err));
        KT_TRY(kt_c_add_identifier(&s->params.names, alias, s->arena, s->err));
    }
    return KTUNE_OK;
}

/* Any key or param may be a macro: a recording's space does not say which are. */
static ktune_status list_macros(section *s)
{
    const kt_space *space = s->space;
    const kt_strings *options = &s->program.options;
    for (size_t i = 0; i < space->key_count; i++)
        KT_TRY(kt_c_add_hidden_macro(s->hidden_macros, space->keys[i].name, s->arena, s->err));
    for (size_t i = 0; i < space->param_count; i++)
        KT_TRY(kt_c_add_hidden_macro(s->hidden_macros, space->params[i].name, s->arena, s->err));
    for (size_t i = 0; i < space->macro_count; i++)
        KT_TRY(kt_c_add_hidden_macro(s->hidden_macros, space->macros[i].name, s->arena, s->err));
    for (size_t i = 0; i < options->count; i++) {
        const kt_option option = kt_option_read(
            options->items[i], i + 1 < options->count ? options->items[i + 1] : NULL);
        if (option.kind == KT_OPTION_MACRO)
            KT_TRY(kt_c_add_hidden_macro(s->hidden_macros, option.value, s->arena, s->err));
        i += option.takes_next;
    }
    return KTUNE_OK;
}

static ktune_status may_run(bool *out, section *s, const kt_step *step, const ktune_table *table,
                            const kt_point *point)
{
    bool is_open[KT_SLOT_COUNT] = {0};
    *out = !step->is_zero;
    if (!step->when.tree)
        return KTUNE_OK;
    for (size_t i = 0; i < table->open_count; i++)
        is_open[KT_KEY_SLOTS + table->open_keys[i]] = true;
    const kt_expr *when = kt_expr_bind(s->arena, step->when.tree, point->slots, is_open);
    KT_TRY(KT_GOT(when, s->err));
    *out = *out && (when->op != KT_OP_LITERAL || kt_is_true(&when->literal));
    return KTUNE_OK;
}

/* List the config's kernels, and give the place of each step's. */
static ktune_status add_kernels(int *places, section *s, const ktune_table *table,
                                const ktune_config *config)
{
    const kt_steps *steps = &table->space->launch;
    kt_point point = table->point;
    kt_program program;
    kt_point_set_params(&point, table->space, config->values);
    KT_TRY(kt_program_begin(&program, table->space, &point, s->arena, s->err));
    for (size_t i = 0, index; i < steps->count; i++) {
        bool runs;
        places[i] = NO_KERNEL;
        KT_TRY(may_run(&runs, s, &steps->items[i], table, &point));
        if (!runs)
            continue;
        KT_TRY(kt_program_add(&program, &index, "", &steps->items[i].kernel, &point, s->arena,
                              s->err));
        if (!kt_c_is_plain_kernel(program.kernels.items[index]))
            s->no_kernels = "a kernel's name has characters that are not safe in a macro";
        KT_TRY(find_or_add(&index, s, &s->kernels, program.kernels.items[index]));
        places[i] = (int)index;
    }
    kt_program_finish(&program);
    if (!s->program.sources)
        s->program = program;
    else if (program.family != s->program.family)
        s->no_kernels = "the configs differ in their macros or compiler options";
    return KTUNE_OK;
}

static void add_values(kt_text *out, const section *s, const ktune_config *config,
                       const char *before, const char *after)
{
    for (size_t i = 0; i < s->space->param_count; i++) {
        kt_text_puts(out, before);
        kt_c_add_value(out, &config->values[i], s->params.kinds[i]);
        kt_text_puts(out, after);
    }
}

static ktune_status add_config(size_t *index, section *s, const ktune_table *table,
                               const ktune_config *config)
{
    int kernels[KT_MAX_STEPS] = {0};
    KT_TRY(add_kernels(kernels, s, table, config));
    kt_text text = {0};
    add_values(&text, s, config, ", {", "}");
    for (size_t i = 0; i < s->space->launch.count; i++)
        kt_text_printf(&text, "%s%d%s", i == 0 ? ", {" : ", ", kernels[i],
                       i + 1 == s->space->launch.count ? "}" : "");
    const char *initializer = kt_text_finish(&text, s->arena);
    KT_TRY(find_or_add(index, s, &s->configs, initializer));
    if (*index < s->values.count)
        return KTUNE_OK;
    kt_text values = {0};
    add_values(&values, s, config, ", ", "");
    return kt_strings_add(&s->values, kt_text_finish(&values, s->arena), s->arena, s->err);
}

static ktune_status note_winner(section *s, const ktune_table *table, const kt_table_winner *winner)
{
    const kt_point point = kt_table_winner_point(table, winner);
    kt_range range = kt_range_at(&point, table->space);
    range.box = winner->region ? winner->region->box : range.box;
    const char *problem = kt_range_label(&range, table->space, s->arena);
    const char *config = kt_config_label(&point, table->space, s->arena);
    if (!problem || !config)
        return kt_no_memory(s->err);
    const char *origin = winner->is_shipped ? "shipped" : kt_origin_name(winner->origin);
    s->has_replayed |= winner->origin == KT_REPLAYED;
    return find_or_add(
        &(size_t){0}, s, &s->winners,
        kt_arena_printf(s->arena, "%s | %s | %s | %s%s%s", winner->gpu->name, problem, config,
                        winner->origin == KT_REPLAYED ? "REPLAYED, not measured" : origin,
                        winner->is_provisional ? ", provisional" : "",
                        kt_is_fallback(winner) ? ", fallback" : ""));
}

static ktune_status add_table(section *s, const ktune_table *table)
{
    const kt_matcher *matcher = &table->matcher;
    size_t *configs;
    KT_TRY(KT_NEW(configs, table->config_count, s->arena, s->err));
    for (size_t i = 0; i < table->config_count; i++)
        KT_TRY(add_config(&configs[i], s, table, &table->configs[i]));
    for (size_t i = 0; i < matcher->group_count; i++)
        for (size_t j = 0; j < matcher->groups[i].row_count; j++)
            KT_TRY(note_winner(s, table, &table->winners[matcher->groups[i].rows[j].rank]));

    kt_text *out = &s->table_items;
    kt_text_puts(out, "    {");
    kt_c_add_string(out, table->gpu.name[0] != '\0' ? table->gpu.name : NULL);
    for (size_t i = 0; i < s->space->key_count; i++) {
        if (kt_c_selects_table(&s->space->keys[i])) {
            kt_text_puts(out, ", ");
            kt_c_add_value(out, &table->point.slots[KT_KEY_SLOTS + i], s->keys.kinds[i]);
        }
    }
    kt_text_puts(out, ", ");
    kt_c_add_matcher(out, &s->data, matcher, configs);
    kt_text_puts(out, "},\n");
    return KTUNE_OK;
}

/* Writing. */

static void write_summary(kt_text *out, const section *s)
{
    kt_text_printf(out, " *\n * %s_*: the space ", s->prefix);
    kt_c_add_string(out, s->space->name);
    if (s->tables->items[0]->objective != KT_TIME)
        kt_text_printf(out, " for the least %s",
                       kt_objective_names[s->tables->items[0]->objective]);
    kt_text_printf(out, ", revision %s.\n", kt_hash_format(s->space->revision).digits);
    for (size_t i = 0; i < s->winners.count; i++) {
        kt_text_puts(out, " *   ");
        kt_c_add_comment_text(out, s->winners.items[i]);
        kt_text_puts(out, "\n");
    }
}

/* Declare the keys that select a table, or else the others, each between `before` and `after`. */
static void write_keys(kt_text *out, const section *s, bool selectors, const char *before,
                       const char *after)
{
    for (size_t i = 0; i < s->space->key_count; i++)
        if (kt_c_selects_table(&s->space->keys[i]) == selectors)
            kt_text_printf(out, "%s%s%s%s", before, kt_c_type(s->keys.kinds[i]),
                           s->keys.names.items[i], after);
}

static void write_types(kt_text *out, const section *s)
{
    kt_text_printf(out, "typedef struct %s_config {\n    int index; /* in %s_CONFIGS */\n",
                   s->prefix, s->macro);
    if (s->space->param_count > 0)
        kt_text_puts(out, "    /* Use a param's second name where its first is a macro. */\n");
    for (size_t i = 0; i < s->space->param_count; i++) {
        const char *type = kt_c_type(s->params.kinds[i]);
        kt_text_printf(out, "    union { %s%s; %s%s; };\n", type, s->params.names.items[i], type,
                       s->params.names.items[s->space->param_count + i]);
    }
    if (s->space->launch.count > 0)
        kt_text_printf(
            out, "    int kernels[%zu]; /* for each step, its place in %s_KERNELS, or -1 */\n",
            s->space->launch.count, s->macro);
    kt_text_printf(out, "} %s_config;\n\n", s->prefix);
    kt_text_printf(out,
                   "typedef struct %s_table {\n    const char *gpu; /* NULL for any other */\n",
                   s->prefix);
    write_keys(out, s, true, "    ", ";\n");
    kt_text_printf(out, "    kt_matcher matcher;\n} %s_table;\n\n", s->prefix);
}

static void write_comments(kt_text *out, const char *before, const kt_strings *lines)
{
    for (size_t i = 0; i < lines->count; i++) {
        kt_text_printf(out, "/* %s", before);
        kt_c_add_comment_text(out, lines->items[i]);
        kt_text_puts(out, " */\n");
    }
}

static void write_lists(kt_text *out, const section *s)
{
    kt_text_printf(out, "#define %s_REVISION \"%s\"\n#define %s_HAS_REPLAYED %d\n\n", s->macro,
                   kt_hash_format(s->space->revision).digits, s->macro, s->has_replayed);
    kt_text_puts(out, "/* Each config that a lookup can give: X(index");
    for (size_t i = 0; i < s->space->param_count; i++)
        kt_text_printf(out, ", %s", s->params.names.items[i]);
    kt_text_printf(out, "). */\n#define %s_CONFIGS(X)", s->macro);
    for (size_t i = 0; i < s->values.count; i++)
        kt_text_printf(out, " \\\n    X(%zu%s)", i, s->values.items[i]);
    if (s->no_kernels) {
        kt_text_printf(out, "\n\n/* There is no %s_KERNELS: %s. */\n\n", s->macro, s->no_kernels);
        return;
    }
    kt_text_puts(
        out, "\n\n/* Each kernel of those configs, once. Names have commas: define X(...). */\n");
    write_comments(out, "They were tuned with the option ", &s->program.options);
    write_comments(out, "They were tuned with #define ", &s->program.macros);
    kt_text_printf(out, "#define %s_KERNELS(X)", s->macro);
    for (size_t i = 0; i < s->kernels.count; i++)
        kt_text_printf(out, " \\\n    X(%s)", s->kernels.items[i]);
    kt_text_puts(out, "\n\n");
}

static void write_data(kt_text *out, const section *s)
{
    const char *p = s->prefix;
    kt_text_printf(out, "static const %s_config %s_configs[] = {\n", p, p);
    for (size_t i = 0; i < s->configs.count; i++)
        kt_text_printf(out, "    {%zu%s},\n", i, s->configs.items[i]);
    kt_text_printf(out, "};\n\n%s\nstatic const %s_table %s_tables[] = {\n%s};\n\n",
                   kt_text_string(&s->data.definitions), p, p, kt_text_string(&s->table_items));
    out->failed |= s->data.definitions.failed || s->table_items.failed;
}

static void write_find(kt_text *out, const section *s)
{
    const char *p = s->prefix;
    kt_text_printf(
        out,
        "/* A GPU's table, or NULL if there is none. A NULL name stands for the first. */\n"
        "static inline const %s_table *%s_find(const char *gpu",
        p, p);
    write_keys(out, s, true, ", ", "");
    kt_text_printf(out,
                   ")\n{\n"
                   "    for (const %s_table *table = %s_tables;\n"
                   "         table < %s_tables + %zu; table++)\n"
                   "        if ((!gpu || !table->gpu || __builtin_strcmp(gpu, table->gpu) == 0)",
                   p, p, p, s->tables->count);
    for (size_t i = 0; i < s->space->key_count; i++) {
        const char *name = s->keys.names.items[i];
        if (s->keys.kinds[i] == KT_STRING)
            kt_text_printf(out, " &&\n            %s && __builtin_strcmp(%s, table->%s) == 0", name,
                           name, name);
        else if (kt_c_selects_table(&s->space->keys[i]))
            kt_text_printf(out, " &&\n            %s == table->%s", name, name);
    }
    kt_text_puts(out, ")\n            return table;\n    return NULL;\n}\n\n");
}

static void write_lookup(kt_text *out, const section *s)
{
    const char *p = s->prefix;
    const ktune_table *table = s->tables->items[0];
    kt_text_printf(
        out,
        "/* As ktune_lookup(): NULL if no config is legal. `table` and `match` may be NULL. */\n"
        "static inline const %s_config *%s_lookup(\n    const %s_table *table",
        p, p, p);
    write_keys(out, s, false, ", ", "");
    kt_text_puts(out, ", kt_match *match)\n{\n    const int64_t kt_sizes[KT_MAX_AXES] = {");
    for (size_t i = 0; i < table->open_count; i++)
        kt_text_printf(out, "%s%s", i > 0 ? ", " : "", s->keys.names.items[table->open_keys[i]]);
    kt_text_printf(out,
                   "%s};\n"
                   "    kt_answer kt_found = {NULL, KT_MATCH_NONE};\n"
                   "    if (table)\n"
                   "        kt_found = kt_match_sizes(&table->matcher, kt_sizes);\n"
                   "    if (match)\n"
                   "        *match = kt_found.match;\n"
                   "    return kt_found.row ? &%s_configs[kt_found.row->config] : NULL;\n"
                   "}\n\n",
                   table->open_count == 0 ? "0" : "", p);
}

static ktune_status gather(section *s)
{
    KT_TRY(KT_GOT(s->macro = kt_arena_strdup(s->arena, s->prefix), s->err));
    for (char *c = s->macro; *c != '\0'; c++)
        *c = (char)(*c >= 'a' && *c <= 'z' ? *c - 'a' + 'A' : *c);
    if (kt_space_is_bare(s->space))
        s->no_kernels = "the space came from a recording, which has no code";
    KT_TRY(name_columns(s));
    for (size_t i = 0; i < s->tables->count; i++)
        KT_TRY(add_table(s, s->tables->items[i]));
    if (s->configs.count == 0)
        return kt_fail(s->err, KTUNE_ERROR_NO_CONFIG, "no config of '%s' is legal on that GPU",
                       s->space->name);
    if (s->data.needs_libm)
        return kt_fail(
            s->err, KTUNE_ERROR_UNSUPPORTED,
            "a rule of '%s' takes a root or a sizeof that depends on a size, which a "
            "header with no dependencies cannot do: write `b * b <= n` for `b <= n ** 0.5`",
            s->space->name);
    return list_macros(s);
}

static void section_free(section *s)
{
    kt_map_free(&s->indexes);
    kt_map_free(&s->data.names);
    kt_text_free(&s->data.definitions);
    kt_text_free(&s->table_items);
}

ktune_status kt_c_add_section(kt_text *out, kt_text *summary, kt_strings *hidden_macros,
                              const kt_c_tables *tables, const char *prefix, kt_arena *arena,
                              ktune_error *err)
{
    KT_SCOPED(section)
    s = {tables,
         tables->items[0]->space,
         prefix,
         .data = {prefix, .arena = arena},
         .hidden_macros = hidden_macros,
         .arena = arena,
         .err = err};
    KT_TRY(gather(&s));
    write_summary(summary, &s);
    write_types(out, &s);
    write_lists(out, &s);
    write_data(out, &s);
    write_find(out, &s);
    write_lookup(out, &s);
    return KTUNE_OK;
}
