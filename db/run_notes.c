#include "db/sql.h"

typedef struct note_taker {
    kt_run_notes *notes;
    kt_arena *arena;
} note_taker;

static ktune_status take_notes(void *context, kt_row *row)
{
    enum { STARTED, SETTINGS };
    const note_taker *taker = context;
    KT_TRY(kt_row_keep(row, &taker->notes->started, STARTED, taker->arena));
    return kt_row_keep(row, &taker->notes->settings, SETTINGS, taker->arena);
}

ktune_status kt_db_get_run_notes(kt_db *db, kt_run_notes *out, int64_t id, kt_arena *arena,
                                 ktune_error *err)
{
    *out = (kt_run_notes){0};
    return kt_sql_each(db, SQL("SELECT started, settings FROM runs WHERE id = ?", SQL_INT(id)),
                       take_notes, &(note_taker){out, arena}, err);
}
