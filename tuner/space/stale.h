/* Whether what is stored still stands for the files that it came from. */
#ifndef KT_TUNER_SPACE_STALE_H
#define KT_TUNER_SPACE_STALE_H

#include "db/db.h"

/* What an edit has changed, apart from comments and layout. */
typedef enum kt_edit { KT_EDIT_NONE, KT_EDIT_REFERENCE, KT_EDIT_TIMED_CODE } kt_edit;

/* If memory runs out, the timed code counts as changed. */
kt_edit kt_space_compare(const kt_space *before, const kt_space *after);

/*
 * True if the file at the row's path now gives other code, launches or checks, or no longer loads.
 * With no file there, as on another machine, the row is not stale. Reads the files.
 */
bool kt_space_is_stale(const kt_space_row *row, const kt_space *stored);

/* True if the winner passed other checks than those of `verify_hash`. A replay passes none. */
static inline bool kt_winner_is_unchecked(const kt_winner_row *winner, uint64_t verify_hash)
{
    return winner->first_origin != KT_REPLAYED && winner->verify_hash != verify_hash;
}

#endif
