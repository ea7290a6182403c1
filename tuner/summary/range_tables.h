/* Printing range tables. */
#ifndef KT_TUNER_SUMMARY_RANGE_TABLES_H
#define KT_TUNER_SUMMARY_RANGE_TABLES_H

#include <stdio.h>

#include "tuner/stored/range_table.h"

/* Its heading, and which config serves where. */
ktune_status kt_range_table_print(FILE *out, const kt_range_table *table, ktune_error *err);

/* For a table that fills gaps: a sentence for its regions, and one for its fallbacks. */
ktune_status kt_gap_table_print(FILE *out, const kt_range_table *table, ktune_error *err);

#endif
