/* The rows of a run that is going on, which kt_db_prune() may remove between its transactions. */
#include "db/sql.h"

enum { NO_ID = -1 }; /* in a filter, 0 would select every row */

static ktune_status add_space(kt_db *db, kt_live_run *run, ktune_error *err)
{
    return kt_db_put_space(db, &run->row.space, run->space, run->space_path, err);
}

ktune_status kt_db_announce_run(kt_db *db, kt_live_run *run, ktune_error *err)
{
    KT_TRY(kt_db_put_gpu(db, &run->row.gpu, run->gpu, err));
    KT_TRY(add_space(db, run, err));
    return kt_sql_int(db, &run->recency,
                      SQL("SELECT recency FROM spaces WHERE id = ?", SQL_INT(run->row.space)), err);
}

ktune_status kt_db_find_run(kt_db *db, kt_live_run *run, ktune_error *err)
{
    const kt_gpu *gpu = run->gpu;
    const kt_sql find_gpu = SQL(KT_SQL_FIND_GPU, SQL_TEXT(gpu->name),
                                SQL_INT(gpu->traits[KT_GPU_CC]), SQL_INT(gpu->traits[KT_GPU_SMS]));
    const kt_sql find_space =
        SQL(KT_SQL_FIND_SPACE, SQL_TEXT(run->space->name), SQL_HASH(run->space->revision));
    KT_TRY(kt_sql_int(db, &run->row.gpu, find_gpu, err));
    KT_TRY(kt_sql_int(db, &run->row.space, find_space, err));
    run->row.gpu = run->row.gpu != 0 ? run->row.gpu : NO_ID;
    run->row.space = run->row.space != 0 ? run->row.space : NO_ID;
    return kt_sql_int(db, &run->id, SQL("SELECT id FROM runs WHERE uuid = ?", SQL_TEXT(run->uuid)),
                      err);
}

static ktune_status keep_uuid(void *context, kt_row *row)
{
    kt_live_run *run = context;
    sqlite3_snprintf(sizeof run->uuid, run->uuid, "%s", kt_row_text(row, 0));
    return KTUNE_OK;
}

static ktune_status add_run(kt_db *db, kt_live_run *run, ktune_error *err)
{
    KT_TRY(kt_db_put_run(db, &run->id, &run->row, err));
    for (kt_mark mark = 1; mark < KT_MARK_END; mark *= 2)
        if (run->marks & mark)
            KT_TRY(kt_db_mark_run(db, run->id, mark, err));
    return kt_sql_each(db, SQL("SELECT uuid FROM runs WHERE id = ?", SQL_INT(run->id)), keep_uuid,
                       run, err);
}

ktune_status kt_db_resume_run(kt_db *db, kt_live_run *run, ktune_error *err)
{
    KT_TRY(kt_db_find_run(db, run, err));
    if (run->row.gpu == NO_ID)
        KT_TRY(kt_db_put_gpu(db, &run->row.gpu, run->gpu, err));
    if (run->row.space == NO_ID) {
        KT_TRY(add_space(db, run, err));
        /* It must not displace a revision that was tuned since this run began. */
        const kt_sql backdate = SQL("UPDATE spaces SET recency = ? WHERE id = ?",
                                    SQL_INT(run->recency), SQL_INT(run->row.space));
        KT_TRY(kt_sql_run(db, backdate, err));
    }
    return run->id != 0 ? KTUNE_OK : add_run(db, run, err);
}
