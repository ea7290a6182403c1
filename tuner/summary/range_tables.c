#include "tuner/summary/range_tables.h"

#include "tuner/report/range_text.h"

ktune_status kt_range_table_print(FILE *out, const kt_range_table *table, ktune_error *err)
{
    KT_SCOPED(kt_text) text = {0};
    KT_TRY(kt_range_table_to_text(&text, table, err));
    fputs(kt_text_string(&text), out);
    return KTUNE_OK;
}

ktune_status kt_gap_table_print(FILE *out, const kt_range_table *table, ktune_error *err)
{
    KT_SCOPED(kt_arena) arena = {0};
    const char *label = kt_range_label(&table->range, table->space, &arena);
    size_t fallbacks = 0;
    KT_TRY(KT_GOT(label, err));
    for (size_t i = 0; i < table->regions.count; i++)
        fallbacks += table->regions.items[i].is_fallback;
    const size_t regions = table->regions.count - fallbacks;
    if (regions > 0)
        fprintf(out, "Between the winners of %s on %s, %s is divided into %zu region%s.\n",
                table->space->name, table->gpu->name, label, regions, regions == 1 ? "" : "s");
    if (fallbacks > 0)
        fprintf(out,
                "Where no winner of %s on %s is legal near %s, %zu other config%s may answer.\n",
                table->space->name, table->gpu->name, label, fallbacks, fallbacks == 1 ? "" : "s");
    return KTUNE_OK;
}
