/* Whether what is stored still stands for the files that it came from. */
#ifndef KT_TUNER_SPACE_STALE_H
#define KT_TUNER_SPACE_STALE_H

#include "base/util/map.h"
#include "db/db.h"

/* What an edit has changed, apart from comments and layout. */
typedef enum kt_edit { KT_EDIT_NONE, KT_EDIT_REFERENCE, KT_EDIT_TIMED_CODE } kt_edit;

/* If memory runs out, the timed code counts as changed. */
kt_edit kt_space_compare(const kt_space *before, const kt_space *after);

/* The space files that have been loaded, so that many revisions read each once. Zeroed is empty. */
typedef struct kt_space_files {
    kt_map by_path;
    kt_arena arena;
} kt_space_files;

void kt_space_files_free(kt_space_files *files);

/* What has become of the file that a revision was tuned from. */
typedef enum kt_file_state {
    KT_FILE_ABSENT, /* as on another machine */
    KT_FILE_SAME,
    KT_FILE_CHANGED, /* it gives other code, launches or checks */
    KT_FILE_BROKEN,  /* it no longer loads, or memory ran out */
} kt_file_state;

kt_file_state kt_space_files_compare(kt_space_files *files, const kt_space_row *row,
                                     const kt_space *stored);

/* True if the file has changed or is broken. For a single row, `files` may be NULL. */
bool kt_space_is_stale(kt_space_files *files, const kt_space_row *row, const kt_space *stored);

/* True if the winner passed other checks than those of `verify_hash`. A replay passes none. */
static inline bool kt_winner_is_unchecked(const kt_winner_row *winner, uint64_t verify_hash)
{
    return winner->first_origin != KT_REPLAYED && winner->verify_hash != verify_hash;
}

#endif
