/* When a search has gone on long enough without a gain. */
#ifndef KT_TUNER_SEARCH_PATIENCE_H
#define KT_TUNER_SEARCH_PATIENCE_H

#include "tuner/search/history.h"

/* `is_well_advised` says that a prior has foretold the results so far, so little is left to find.
 */
bool kt_patience_is_spent(const kt_history *history, bool is_well_advised);

#endif
