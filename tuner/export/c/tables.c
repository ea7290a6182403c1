#include "tuner/export/c/tables.h"

#include <stdlib.h>
#include <string.h>

#include "base/space/program.h"
#include "base/util/hash.h"
#include "runtime/table/catalog.h"

/* What there are winners for. */
typedef struct inventory {
    kt_space *space;
    kt_strings gpus;
    kt_strings queries;
    kt_arena *arena;
    ktune_error *err;
} inventory;

static ktune_status add_once(inventory *c, kt_strings *list, const char *text)
{
    KT_TRY(KT_GOT(text, c->err));
    return kt_strings_have(list, text) ? KTUNE_OK : kt_strings_add(list, text, c->arena, c->err);
}

static ktune_status count_winner(void *context, const kt_winner_row *winner)
{
    inventory *c = context;
    const kt_space *space = c->space;
    const kt_value open = kt_string("?");
    kt_settings problem;
    kt_point point;
    KT_TRY(kt_settings_parse(&problem, winner->problem, c->arena, c->err));
    KT_TRY(kt_point_set_problem(&point, space, &problem, c->err));
    kt_text query = {0};
    kt_text_printf(&query, "ktune.revision=%s", kt_hash_format(space->revision).digits);
    for (size_t i = 0; i < space->key_count; i++)
        kt_settings_add(&query, space->keys[i].name,
                        kt_c_selects_table(&space->keys[i]) ? &point.slots[KT_KEY_SLOTS + i]
                                                            : &open);
    return add_once(c, &c->queries, kt_text_finish(&query, c->arena));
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
static ktune_status take_inventory(inventory *c, const kt_catalog *catalog)
{
    KT_TRY(kt_catalog_load_space(&c->space, catalog, c->arena, c->err));
    for (kt_catalog_index name = 0; name < KT_CATALOG_DB_COUNT; name++) {
        const size_t known = c->gpus.count;
        const kt_catalog_db *source = &catalog->dbs[name];
        KT_TRY(kt_catalog_list_gpus(&c->gpus, source, c->arena, c->err));
        KT_TRY(kt_catalog_each_winner(source, (kt_winner_filter){.is_brief = true}, count_winner, c,
                                      c->err));
        sort_from(&c->gpus, known);
    }
    sort_from(&c->queries, 0);
    if (c->queries.count == 0)
        return kt_fail(c->err, KTUNE_ERROR_NOT_FOUND, "'%s' has no winners to export",
                       c->space->name);
    return KTUNE_OK;
}

ktune_status kt_c_tables_open(kt_c_tables *out, const char *path, const char *space,
                              const char *gpu, kt_arena *arena, ktune_error *err)
{
    *out = (kt_c_tables){0};
    inventory c = {.arena = arena, .err = err};
    kt_catalog catalog;
    ktune_status status = kt_catalog_open(&catalog, path, space, NULL, err);
    if (status == KTUNE_OK)
        status = take_inventory(&c, &catalog);
    kt_catalog_close(&catalog);
    KT_TRY(status);

    if (gpu)
        c.gpus = (kt_strings){0};
    KT_TRY(kt_strings_add(&c.gpus, gpu ? gpu : "", arena, err));
    KT_TRY(KT_NEW(out->items, c.gpus.count * c.queries.count, arena, err));
    for (size_t i = 0; i < c.gpus.count; i++)
        for (size_t j = 0; j < c.queries.count; j++)
            KT_TRY(kt_table_open(&out->items[out->count++], path, space, c.gpus.items[i],
                                 c.queries.items[j], err));
    return KTUNE_OK;
}

void kt_c_tables_close(kt_c_tables *tables)
{
    for (size_t i = 0; i < tables->count; i++)
        ktune_table_close(tables->items[i]);
    *tables = (kt_c_tables){0};
}
