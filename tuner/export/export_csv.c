#include "tuner/export/export.h"

#include <inttypes.h>
#include <string.h>

#include "base/expr/literal.h"
#include "base/space/program.h"
#include "base/util/hash.h"
#include "base/util/printable.h"

static void add_string(kt_text *out, const char *stored)
{
    KT_SCOPED(kt_arena) scratch = {0};
    const char *string = kt_printable(stored, &scratch);
    out->failed |= !string;
    if (!string)
        return;
    const char first = string[strspn(string, " \t\r\n")];
    const bool is_formula =
        (first != '\0' && strchr("=+-@", first)) ||
        (kt_string_is_ambiguous(string) && kt_value_of_literal(string).kind == KT_STRING);
    const bool needs_quotes = strpbrk(string, ",;\"#\t\r\n") != NULL;
    kt_text_puts(out, needs_quotes ? "\"" : "");
    kt_text_puts(out, is_formula ? "'" : "");
    for (const char *at = string; *at != '\0'; at++)
        kt_text_add(out, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
    kt_text_puts(out, needs_quotes ? "\"" : "");
}

void kt_csv_add_cell(kt_text *out, kt_value value)
{
    if (out->size > 0 && out->data[out->size - 1] != '\n')
        kt_text_puts(out, ",");
    if (value.kind == KT_STRING)
        add_string(out, value.string);
    else
        kt_text_puts(out, kt_value_format(&value, &(kt_value_text){0}));
}

typedef struct columns {
    kt_strings keys;
    kt_strings params;
    bool has_sustained; /* some winner was ranked under a steady load */
} columns;

void kt_csv_add_figure(kt_text *out, double figure)
{
    kt_text_puts(out, ",");
    if (figure > 0)
        kt_text_printf(out, "%.6g", figure);
}

static void add_winner(kt_text *out, const columns *c, const kt_winner *winner)
{
    const kt_space *space = winner->space;
    const kt_winner_row *row = &winner->row;
    kt_csv_add_cell(out, kt_string(space->name));
    kt_text_printf(out, ",%s", kt_hash_format(space->revision).digits);
    kt_csv_add_cell(out, kt_string(winner->gpu->name));
    kt_csv_add_cell(out, kt_string(kt_origin_name(row->first_origin)));
    kt_text_puts(out, row->is_provisional ? " provisional" : "");
    for (size_t i = 0, key; i < c->keys.count; i++) {
        const bool has =
            kt_space_find_key(&key, space, c->keys.items[i], KT_NOWHERE, NULL) == KTUNE_OK;
        kt_csv_add_cell(out, has ? winner->problem[key] : kt_string(""));
    }
    for (size_t i = 0, param; i < c->params.count; i++) {
        const bool has =
            kt_space_find_param(&param, space, c->params.items[i], KT_NOWHERE, NULL) == KTUNE_OK;
        kt_csv_add_cell(out, has ? winner->config[param] : kt_string(""));
    }
    kt_csv_add_figure(out, row->time_us);
    kt_csv_add_figure(out, row->spread);
    kt_csv_add_figure(out, row->default_us);
    kt_csv_add_figure(out, kt_giga_rate(row->bytes, row->time_us));
    if (c->has_sustained) {
        kt_csv_add_cell(out, kt_string(kt_objective_names[row->objective]));
        kt_csv_add_cell(out, kt_string(row->is_sustained ? "true" : "false"));
        kt_csv_add_figure(out, row->energy_uj);
    }
    kt_text_puts(out, "\n");
}

/* A region is written as a winner that has no time, with `least..most` for its sizes. */
static ktune_status add_regions(kt_text *out, const columns *c, const kt_range_table *table,
                                ktune_error *err)
{
    const kt_space *space = table->space;
    for (size_t i = 0; i < table->regions.count && !table->row.fills_gaps; i++) {
        KT_SCOPED(kt_arena) scratch = {0};
        const kt_region *region = &table->regions.items[i];
        kt_point point;
        KT_TRY(kt_region_point(&point, table, region, &scratch, err));
        for (size_t key = 0; key < space->key_count; key++) {
            const kt_span span = region->box.spans[key];
            const char *text =
                kt_arena_printf(&scratch, "%" PRId64 "..%" PRId64, span.least, span.most);
            KT_TRY(KT_GOT(text, err));
            if (span.least < span.most)
                point.slots[KT_KEY_SLOTS + key] = kt_string(text);
        }
        kt_winner row = kt_winner_at(space, table->gpu, &point);
        row.row.is_provisional = table->row.is_provisional;
        if (!region->is_fallback)
            add_winner(out, c, &row);
    }
    return KTUNE_OK;
}

ktune_status kt_export_csv(kt_text *out, const kt_snapshot *snapshot, kt_arena *arena,
                           ktune_error *err)
{
    columns c = {0};
    for (size_t i = 0; i < snapshot->space_count; i++) {
        const kt_space *space = snapshot->spaces[i].space;
        for (size_t j = 0; j < space->key_count; j++)
            if (!kt_strings_have(&c.keys, space->keys[j].name))
                KT_TRY(kt_strings_add(&c.keys, space->keys[j].name, arena, err));
        for (size_t j = 0; j < space->param_count; j++)
            if (!kt_strings_have(&c.params, space->params[j].name))
                KT_TRY(kt_strings_add(&c.params, space->params[j].name, arena, err));
    }
    for (size_t i = 0; i < snapshot->winner_count; i++)
        c.has_sustained |=
            snapshot->winners[i].row.is_sustained || snapshot->winners[i].row.objective != KT_TIME;
    kt_text_puts(out, "space,revision,gpu,origin");
    for (size_t i = 0; i < c.keys.count; i++) /* these are identifiers, which need no quotes */
        kt_text_printf(out, ",problem.%s", c.keys.items[i]);
    for (size_t i = 0; i < c.params.count; i++)
        kt_text_printf(out, ",config.%s", c.params.items[i]);
    kt_text_puts(out, ",time_us,spread,default_us,gbps");
    kt_text_puts(out, c.has_sustained ? ",objective,sustained,energy_uj\n" : "\n");
    for (size_t i = 0; i < snapshot->winner_count; i++)
        add_winner(out, &c, &snapshot->winners[i]);
    for (size_t i = 0; i < snapshot->table_count; i++)
        KT_TRY(add_regions(out, &c, &snapshot->tables[i], err));
    return out->failed ? kt_no_memory(err) : KTUNE_OK;
}

ktune_status kt_export_recording(kt_output_stream *stream, const kt_trial_set *set,
                                 ktune_error *err)
{
    const kt_value empty = kt_string(""); /* written as a lone apostrophe */
    kt_text *out = &stream->text;
    for (size_t i = 0; i < set->space->param_count; i++)
        kt_csv_add_cell(out, kt_string(set->space->params[i].name));
    kt_text_puts(out, ",time_ms\n");
    for (size_t number = 0; number < set->count; number++) {
        kt_set_trial trial;
        kt_trial_set_get(&trial, set, number);
        KT_TRY(kt_output_stream_drain(stream, err));
        for (size_t i = 0; i < set->space->param_count; i++)
            kt_csv_add_cell(out, kt_value_equal(&trial.values[i], &empty) ? kt_string("'")
                                                                          : trial.values[i]);
        kt_csv_add_figure(out,
                          trial.result->outcome == KT_OUTCOME_OK ? trial.result->time_us / 1e3 : 0);
        kt_text_puts(out, "\n");
    }
    return out->failed ? kt_no_memory(err) : KTUNE_OK;
}
