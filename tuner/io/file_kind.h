/* Telling the user that a file went to the wrong flag or command. */
#ifndef KT_TUNER_IO_FILE_KIND_H
#define KT_TUNER_IO_FILE_KIND_H

#include "base/util/error.h"

typedef enum kt_file_use { KT_USE_AS_SPACE, KT_USE_AS_RECORDING } kt_file_use;

/*
 * Pass on the status of reading the file at `path`. If that is INVALID and the file is plainly for
 * another use, replace the parser's message by one that says what the file is and where it goes.
 */
ktune_status kt_file_kind_explain(ktune_status status, const char *path, kt_file_use use,
                                  ktune_error *err);

#endif
