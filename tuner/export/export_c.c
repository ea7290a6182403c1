#include "tuner/export/export.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/util/file.h"
#include "base/util/hash.h"
#include "runtime/table/catalog.h"
#include "tuner/export/c/section.h"
#include "tuner/export/c/syntax.h"

/* The text of base/expr/eval.h and base/match/match.h. */
extern const unsigned char kt_eval_h_image[];
extern const unsigned char kt_match_h_image[];

typedef struct exporter {
    const char *path; /* NULL for the shipped winners alone */
    const char *gpu;
    kt_strings prefixes;
    kt_strings hidden_macros; /* what the kernels' own files may have defined */

    /* Of the space being exported: */
    kt_space *space;
    kt_objective objective;
    bool has_objective; /* there is a winner of it */
    kt_strings gpus;
    kt_strings queries; /* one for each choice of the keys that select a table */

    kt_arena *arena;
    ktune_error *err;
} exporter;

static ktune_status list_spaces(kt_strings *names, exporter *x)
{
    KT_SCOPED_HANDLE(kt_db) db = NULL;
    kt_space_row *rows;
    size_t count;
    KT_TRY(kt_db_open_to_read(&db, x->path, x->err));
    KT_TRY(kt_db_list_spaces(db, &rows, &count, NULL, x->arena, x->err));
    for (size_t i = 0; i < count; i++)
        if (rows[i].has_winners && (i == 0 || !kt_streq(rows[i].name, rows[i - 1].name)))
            KT_TRY(kt_strings_add(names, rows[i].name, x->arena, x->err));
    if (names->count == 0)
        return kt_fail(x->err, KTUNE_ERROR_NOT_FOUND, "%s: there are no winners to export",
                       x->path);
    return KTUNE_OK;
}

/* Case does not count, since macros have the prefix in capitals. */
static bool is_taken(const kt_strings *prefixes, const char *prefix)
{
    for (size_t i = 0; i < prefixes->count; i++)
        if (strcasecmp(prefixes->items[i], prefix) == 0)
            return true;
    return false;
}

static ktune_status choose_prefix(const char **out, exporter *x, const char *space)
{
    const char *plain = kt_c_plain_name(space, x->arena);
    if (plain && x->objective != KT_TIME)
        plain = kt_arena_printf(x->arena, "%s_%s", plain, kt_objective_names[x->objective]);
    KT_TRY(KT_GOT(plain, x->err));
    *out = kt_arena_printf(x->arena, "ktune_%s", plain);
    for (int number = 2; *out && is_taken(&x->prefixes, *out); number++)
        *out = kt_arena_printf(x->arena, "ktune_%s_%d", plain, number);
    return kt_strings_add(&x->prefixes, *out, x->arena, x->err);
}

/* `problem` is that of a winner, or of a range table. */
static ktune_status add_query(exporter *x, const char *problem)
{
    KT_SCOPED(kt_arena) scratch = {0};
    const kt_space *space = x->space;
    const kt_value open = kt_string("?");
    kt_range range;
    KT_TRY(kt_range_parse(&range, space, problem, &scratch, x->err));
    const kt_point point = kt_range_first(&range, space);
    KT_SCOPED(kt_text) query = {0};
    kt_text_printf(&query, "ktune.revision=%s", kt_hash_format(space->revision).digits);
    kt_text_printf(&query, " ktune.objective=%s", kt_objective_names[x->objective]);
    for (size_t i = 0; i < space->key_count; i++)
        kt_settings_add(&query, space->keys[i].name,
                        kt_c_selects_table(&space->keys[i]) ? &point.slots[KT_KEY_SLOTS + i]
                                                            : &open);
    if (kt_strings_have(&x->queries, kt_text_string(&query)))
        return KTUNE_OK;
    return kt_strings_add(&x->queries, kt_text_finish(&query, x->arena), x->arena, x->err);
}

static ktune_status add_winners_query(void *context, const kt_winner_row *winner)
{
    exporter *x = context;
    x->has_objective |= winner->objective == x->objective;
    return add_query(x, winner->problem);
}

static ktune_status add_queries(exporter *x, const kt_catalog_db *source)
{
    const kt_winner_filter all = {.is_brief = true, .objective = KT_ANY_OBJECTIVE};
    kt_range_table_row *tables;
    size_t count;
    KT_TRY(kt_catalog_list_range_tables(source, &tables, &count, all, x->arena, x->err));
    for (size_t i = 0; i < count; i++)
        KT_TRY(add_query(x, tables[i].problem));
    return kt_catalog_each_winner(source, all, add_winners_query, x, x->err);
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void sort_from(kt_strings *list, size_t first)
{
    if (list->count > first)
        qsort((void *)(list->items + first), list->count - first, sizeof *list->items,
              compare_strings);
}

/* The user's GPUs come before the shipped ones. Otherwise the order is by name. */
static ktune_status list_tables(exporter *x, const char *space)
{
    KT_SCOPED(kt_catalog) catalog = {0};
    KT_TRY(kt_catalog_open(&catalog, x->path, space, NULL, x->err));
    x->gpus = x->queries = (kt_strings){0};
    x->has_objective = x->objective == KT_TIME;
    KT_TRY(kt_catalog_load_space(&x->space, &catalog, x->arena, x->err));
    for (kt_catalog_index name = 0; name < KT_CATALOG_DB_COUNT; name++) {
        const size_t known = x->gpus.count;
        const kt_catalog_db *source = &catalog.dbs[name];
        KT_TRY(kt_catalog_list_gpus(&x->gpus, source, x->arena, x->err));
        KT_TRY(add_queries(x, source));
        sort_from(&x->gpus, known);
    }
    sort_from(&x->queries, 0);
    if (x->queries.count == 0)
        return kt_fail(x->err, KTUNE_ERROR_NOT_FOUND, "'%s' has no winners to export",
                       x->space->name);
    return KTUNE_OK;
}

static void kt_c_tables_free(kt_c_tables *tables)
{
    for (size_t i = 0; i < tables->count; i++)
        ktune_table_close(tables->items[i]);
}

/* Open the tables as the library does: for one GPU, or each with winners and an unknown one. */
static ktune_status add_space(kt_text *sections, kt_text *summary, exporter *x, const char *space)
{
    KT_SCOPED(kt_c_tables) tables = {0};
    KT_TRY(list_tables(x, space));
    if (!x->has_objective)
        return KTUNE_OK;

    if (x->gpu)
        x->gpus = (kt_strings){0};
    KT_TRY(kt_strings_add(&x->gpus, x->gpu ? x->gpu : "", x->arena, x->err));
    KT_TRY(KT_NEW(tables.items, x->gpus.count * x->queries.count, x->arena, x->err));
    for (size_t i = 0; i < x->gpus.count; i++)
        for (size_t j = 0; j < x->queries.count; j++)
            KT_TRY(kt_table_open(&tables.items[tables.count++], x->path, space, x->gpus.items[i],
                                 x->queries.items[j], x->err));
    const char *prefix;
    KT_TRY(choose_prefix(&prefix, x, space));
    return kt_c_add_section(sections, summary, &x->hidden_macros, &tables, prefix, x->arena,
                            x->err);
}

/* Headers that sit in one file share the first one's copy. */
static void add_lookup_code(kt_text *out)
{
    static const char include[] = "#include \"base/expr/eval.h\"\n\n";
    const char *eval = (const char *)kt_eval_h_image;
    const char *match = (const char *)kt_match_h_image;
    const char *cut = strstr(match, include);
    assert(cut);
    const kt_hash_text version = kt_hash_format(kt_hash_string(kt_hash_string(0, eval), match));
    kt_text_printf(out,
                   "#ifndef KT_EXPORT_ENGINE\n"
                   "#define KT_EXPORT_ENGINE 0x%su\n"
                   "#define KT_EVAL_FREESTANDING\n\n"
                   "%s\n%.*s%s\n"
                   "#elif KT_EXPORT_ENGINE != 0x%su\n"
                   "#error \"headers in one file must be exported by one version of ktune\"\n"
                   "#endif\n\n",
                   version.digits, eval, (int)(cut - match), match, cut + strlen(include),
                   version.digits);
}

static void add_header(kt_text *out, const char *sections, const char *summary,
                       const kt_strings *hidden_macros)
{
    const kt_hash_text guard = kt_hash_format(kt_hash_string(0, sections));
    kt_text_printf(out,
                   "/*\n"
                   " * Written by `tune export --format c`: export it again rather than edit it.\n"
                   " * The types and functions to use are at the end. They hold these winners:\n"
                   "%s"
                   " */\n"
                   "#ifndef KT_EXPORT_%s\n"
                   "#define KT_EXPORT_%s\n\n",
                   summary, guard.digits, guard.digits);
    kt_text_puts(out, "/* Tuned macros are undefined here, and restored at the end. */\n");
    for (size_t i = 0; i < hidden_macros->count; i++)
        kt_text_printf(out, "#pragma push_macro(\"%s\")\n#undef %s\n", hidden_macros->items[i],
                       hidden_macros->items[i]);
    kt_text_puts(out, "\n");
    add_lookup_code(out);
    kt_text_puts(out, sections);
    for (size_t i = 0; i < hidden_macros->count; i++)
        kt_text_printf(out, "#pragma pop_macro(\"%s\")\n", hidden_macros->items[i]);
    kt_text_puts(out, "#endif\n");
}

/* Someone who has tuned nothing has no database, and can still export the shipped winners. */
static bool is_unused_default(exporter *x)
{
    const char *usual;
    return kt_db_default_path(&usual, x->arena, NULL) == KTUNE_OK && kt_streq(usual, x->path) &&
           !kt_is_file(usual);
}

ktune_status kt_export_c(kt_text *out, const char *db_path, const char *space, const char *gpu,
                         kt_arena *arena, ktune_error *err)
{
    exporter x = {.path = db_path, .gpu = gpu, .arena = arena, .err = err};
    KT_SCOPED(kt_text) sections = {0};
    KT_SCOPED(kt_text) summary = {0};
    kt_strings names = {0};
    KT_TRY(space ? kt_strings_add(&names, space, arena, err) : list_spaces(&names, &x));
    if (space && is_unused_default(&x))
        x.path = NULL;
    /* Time comes first, so that its prefixes do not depend on the other objectives. */
    for (; x.objective < KT_OBJECTIVE_COUNT; x.objective++)
        for (size_t i = 0; i < names.count; i++)
            KT_TRY(add_space(&sections, &summary, &x, names.items[i]));
    add_header(out, kt_text_string(&sections), kt_text_string(&summary), &x.hidden_macros);
    return out->failed || summary.failed || sections.failed ? kt_no_memory(err) : KTUNE_OK;
}
