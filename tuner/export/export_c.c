#include "tuner/export/export_c.h"

#include <assert.h>
#include <string.h>

#include "base/util/file.h"
#include "base/util/hash.h"
#include "db/db.h"
#include "tuner/export/c/section.h"
#include "tuner/export/c/syntax.h"

/* The text of base/expr/eval.h and base/match/match.h. */
extern const unsigned char kt_eval_h_image[];
extern const unsigned char kt_match_h_image[];

typedef struct exporter {
    const char *path; /* NULL for the shipped winners alone */
    const char *gpu;
    kt_strings prefixes;
    kt_text summary;
    kt_text sections;
    kt_arena arena;
    ktune_error *err;
} exporter;

static ktune_status list_spaces(kt_strings *names, exporter *x)
{
    kt_db *db;
    kt_space_row *rows;
    size_t count;
    KT_TRY(kt_db_open_to_read(&db, x->path, x->err));
    const ktune_status status = kt_db_list_spaces(db, &rows, &count, NULL, &x->arena, x->err);
    kt_db_close(db);
    KT_TRY(status);
    for (size_t i = 0; i < count; i++)
        if (rows[i].has_winners && (i == 0 || !kt_streq(rows[i].name, rows[i - 1].name)))
            KT_TRY(kt_strings_add(names, rows[i].name, &x->arena, x->err));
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
    const char *plain = kt_c_plain_name(space, &x->arena);
    KT_TRY(KT_GOT(plain, x->err));
    *out = kt_arena_printf(&x->arena, "ktune_%s", plain);
    for (int number = 2; *out && is_taken(&x->prefixes, *out); number++)
        *out = kt_arena_printf(&x->arena, "ktune_%s_%d", plain, number);
    return kt_strings_add(&x->prefixes, *out, &x->arena, x->err);
}

static ktune_status add_space(exporter *x, const char *space)
{
    const char *prefix;
    kt_c_tables tables;
    KT_TRY(choose_prefix(&prefix, x, space));
    ktune_status status = kt_c_tables_open(&tables, x->path, space, x->gpu, &x->arena, x->err);
    if (status == KTUNE_OK)
        status = kt_c_add_section(&x->sections, &x->summary, &tables, prefix, &x->arena, x->err);
    kt_c_tables_close(&tables);
    return status;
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

static void add_header(kt_text *out, const exporter *x)
{
    const char *sections = kt_text_string(&x->sections);
    const kt_hash_text guard = kt_hash_format(kt_hash_string(0, sections));
    kt_text_printf(out,
                   "/*\n"
                   " * Written by `tune export --format c`: export it again rather than edit it.\n"
                   " * The types and functions to use are at the end. They hold these winners:\n"
                   "%s"
                   " */\n"
                   "#ifndef KT_EXPORT_%s\n"
                   "#define KT_EXPORT_%s\n\n",
                   kt_text_string(&x->summary), guard.digits, guard.digits);
    add_lookup_code(out);
    kt_text_printf(out, "%s#endif\n", sections);
}

/* Someone who has tuned nothing has no database, and can still export the shipped winners. */
static bool is_unused_default(exporter *x)
{
    const char *usual;
    return kt_db_default_path(&usual, &x->arena, NULL) == KTUNE_OK && kt_streq(usual, x->path) &&
           !kt_is_file(usual);
}

static ktune_status export(kt_text *out, exporter *x, const char *space)
{
    kt_strings names = {&space, 1};
    if (!space) {
        names = (kt_strings){0};
        KT_TRY(list_spaces(&names, x));
    } else if (is_unused_default(x)) {
        x->path = NULL;
    }
    for (size_t i = 0; i < names.count; i++)
        KT_TRY(add_space(x, names.items[i]));
    add_header(out, x);
    return out->failed || x->summary.failed || x->sections.failed ? kt_no_memory(x->err) : KTUNE_OK;
}

ktune_status kt_export_c(kt_text *out, const char *db_path, const char *space, const char *gpu,
                         ktune_error *err)
{
    exporter x = {.path = db_path, .gpu = gpu, .err = err};
    const ktune_status status = export(out, &x, space);
    kt_text_free(&x.summary);
    kt_text_free(&x.sections);
    kt_arena_free(&x.arena);
    return status;
}
