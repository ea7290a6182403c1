/* Files of results: they may be gzipped, and a crash may have cut them short. */
#ifndef KT_TUNER_IO_GZIP_FILE_H
#define KT_TUNER_IO_GZIP_FILE_H

#include "base/util/arena.h"

/*
 * As kt_text_file_read(), but a gzipped file is unpacked. If the packed stream breaks off, `*out`
 * has what came before that and `*is_cut` is set. Another tuner's JSON may be over `limit`, up to
 * 512 MiB.
 */
ktune_status kt_gzip_file_read(const char **out, bool *is_cut, const char *path, size_t limit,
                               kt_arena *arena, ktune_error *err);

#endif
