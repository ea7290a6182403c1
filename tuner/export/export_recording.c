#include "tuner/export/export_csv.h"

static void add_row(kt_text *out, const kt_set_trial *trial)
{
    for (size_t i = 0; i < trial->value_count; i++)
        kt_csv_add_cell(out, trial->values[i]);
    if (trial->result.outcome == KT_OUTCOME_OK)
        kt_text_printf(out, ",%.6g\n", trial->result.time_us / 1e3);
    else
        kt_text_puts(out, ",\n");
}

ktune_status kt_export_recording(kt_text *out, const kt_trial_set *set, ktune_error *err)
{
    for (size_t i = 0; i < set->space->param_count; i++)
        kt_csv_add_cell(out, kt_string(set->space->params[i].name));
    kt_text_puts(out, ",time_ms\n");
    for (size_t i = 0; i < set->count; i++)
        add_row(out, &set->trials[i]);
    return out->failed ? kt_no_memory(err) : KTUNE_OK;
}
