#include "db/schema.h"
#include "db/sql.h"

#include "base/util/strings.h"

ktune_status kt_db_put_gpu(kt_db *db, int64_t *id, const kt_gpu *gpu, ktune_error *err)
{
    KT_SCOPED(kt_arena) scratch = {0};
    const char *traits = kt_gpu_format_traits(gpu, &scratch);
    KT_TRY(KT_GOT(traits, err));
    const kt_sql_value row[] = {SQL_TEXT(gpu->name), SQL_INT(gpu->traits[KT_GPU_CC]),
                                SQL_INT(gpu->traits[KT_GPU_SMS]), SQL_TEXT(traits)};
    const kt_sql upsert = {"INSERT INTO gpus (name, cc, sms, traits) VALUES (?, ?, ?, ?)"
                           " ON CONFLICT (name, cc, sms) DO UPDATE SET traits = excluded.traits",
                           row, KT_COUNT(row)};
    KT_TRY(kt_sql_run(db, upsert, err));
    return kt_sql_int(db, id, SQL(KT_SQL_FIND_GPU, row[0], row[1], row[2]), err);
}

static ktune_status read_gpu(void *out, kt_row *row)
{
    kt_gpu_row *item = out;
    *item = (kt_gpu_row){kt_row_int(row, 0), kt_gpu_named(kt_row_text(row, 1))};
    const ktune_status status = kt_gpu_parse_traits(&item->gpu, kt_row_text(row, 2), row->err);
    row->is_damaged |= status == KTUNE_ERROR_INVALID;
    return status;
}

ktune_status kt_db_list_gpus(kt_db *db, kt_gpu_row **out, size_t *count, kt_arena *arena,
                             ktune_error *err)
{
    return KT_SQL_LIST(db, SQL_PLAIN("SELECT id, name, traits FROM gpus ORDER BY name, cc, sms"),
                       read_gpu, out, count, arena, err);
}

ktune_status kt_db_require_gpu(kt_db *db, const char *name, kt_arena *arena, ktune_error *err)
{
    kt_suggestion names = {.typed = name};
    kt_gpu_row *rows;
    size_t count;
    if (!name)
        return KTUNE_OK;
    KT_TRY(kt_db_list_gpus(db, &rows, &count, arena, err));
    for (size_t i = 0; i < count; i++) {
        if (kt_streq(rows[i].gpu.name, name))
            return KTUNE_OK;
        kt_suggestion_add(&names, rows[i].gpu.name);
    }
    kt_error_set(err, KTUNE_ERROR_NOT_FOUND, (kt_place){.file = db->name}, "there is no GPU '%s'",
                 name);
    kt_suggestion_append(&names, err);
    return KTUNE_ERROR_NOT_FOUND;
}

static ktune_status read_name(void *out, kt_row *row)
{
    *(const char **)out = kt_row_text(row, 0);
    return KTUNE_OK;
}

ktune_status kt_db_stored_gpu_name(kt_db *db, const char **name, kt_arena *arena, ktune_error *err)
{
    kt_strings stored;
    KT_TRY(KT_SQL_LIST(db, SQL_PLAIN("SELECT name FROM gpus"), read_name, &stored.items,
                       &stored.count, arena, err));
    for (size_t i = 0; i < stored.count && !kt_strings_have(&stored, *name); i++)
        if (kt_streq(kt_gpu_named(stored.items[i]).name, *name))
            *name = stored.items[i];
    return KTUNE_OK;
}

#define LIST_TUNED(answers)                                                                        \
    "SELECT id, name, traits FROM gpus WHERE id IN"                                                \
    " (SELECT gpu FROM" answers "WHERE objective = 'time' AND space = ?) ORDER BY name, cc, sms"

ktune_status kt_db_list_tuned_gpus(kt_db *db, kt_gpu_row **out, size_t *count, int64_t space,
                                   kt_arena *arena, ktune_error *err)
{
    int64_t level;
    KT_TRY(kt_schema_level(db, &level, err));
    const kt_sql select =
        SQL(level < 3 ? LIST_TUNED(KT_SQL_LEVEL_2_ANSWERS) : LIST_TUNED(KT_SQL_ANSWERS),
            SQL_INT(space));
    return KT_SQL_LIST(db, select, read_gpu, out, count, arena, err);
}

const kt_gpu_row *kt_gpu_row_find(const kt_gpu_row *rows, size_t count, int64_t id)
{
    for (size_t i = 0; i < count; i++)
        if (rows[i].id == id)
            return &rows[i];
    return NULL;
}
