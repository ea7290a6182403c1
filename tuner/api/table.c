/* A table of the winners of a tuner's space. */
#include "tuner/api/tuner.h"

ktune_status ktune_tuner_open_table(ktune_table **out, ktune_tuner *tuner, const char *gpu,
                                    const char *query, ktune_error *err)
{
    if (!out)
        return kt_fail_at(err, KT_NOWHERE, "there is nowhere to put the table");
    *out = NULL;
    KT_TRY(ktune_tuner_load(tuner, err));
    ktune_error cause;
    ktune_status status =
        kt_table_open_space(out, tuner->flags.db, tuner->space, gpu, query, &cause);
    if (status == KTUNE_ERROR_NOT_FOUND) /* nothing has been tuned yet */
        status = kt_table_open_space(out, NULL, tuner->space, gpu, query, &cause);
    if (status != KTUNE_OK && err)
        *err = cause;
    return status;
}
