/* Range tables as text for a terminal. Both functions append to `out`. */
#ifndef KT_TUNER_REPORT_RANGE_TEXT_H
#define KT_TUNER_REPORT_RANGE_TEXT_H

#include "tuner/report/range_analysis.h"

/* Its heading and loss, and which config serves where. */
ktune_status kt_range_table_to_text(kt_text *out, const kt_range_table *table, ktune_error *err);

/* The same, with a drawing. With over two axes, that is a slice at the sizes that `asked` gives. */
ktune_status kt_range_analysis_to_text(kt_text *out, const kt_range_analysis *analysis,
                                       const kt_settings *asked, ktune_error *err);

#endif
