#include "db/schema.h"
#include "db/sql.h"

typedef struct note_taker {
    kt_run_notes *notes;
    kt_arena *arena;
} note_taker;

static ktune_status take_notes(void *context, kt_row *row)
{
    enum { STARTED, IS_EXHAUSTIVE };
    const note_taker *taker = context;
    taker->notes->is_exhaustive = kt_row_int(row, IS_EXHAUSTIVE) != 0;
    return kt_row_keep(row, &taker->notes->started, STARTED, taker->arena);
}

ktune_status kt_db_get_run_notes(kt_db *db, kt_run_notes *out, int64_t id, kt_arena *arena,
                                 ktune_error *err)
{
    int64_t level;
    *out = (kt_run_notes){0};
    KT_TRY(kt_schema_level(db, &level, err));
    const kt_sql select =
        SQL(level < 2 ? "SELECT started, " KT_LEVEL_1_IS_EXHAUSTIVE " FROM runs WHERE id = ?"
                      : "SELECT started, ifnull(is_exhaustive, " KT_LEVEL_1_IS_EXHAUSTIVE ")"
                        " FROM runs WHERE id = ?",
            SQL_INT(id));
    return kt_sql_each(db, select, take_notes, &(note_taker){out, arena}, err);
}
