/* Text files as people save them. */
#ifndef KT_TUNER_IO_TEXT_FILE_H
#define KT_TUNER_IO_TEXT_FILE_H

#include "base/util/text.h"

/*
 * Read a file of at most `limit` bytes as UTF-8, with no byte-order mark and with `\n` line ends.
 * It may be UTF-8, UTF-16 or Windows-1252. Any failure to read it counts as bad input: INVALID.
 */
ktune_status kt_text_file_read(const char **out, const char *path, size_t limit, kt_arena *arena,
                               ktune_error *err);

/* The same, for the bytes of a file that has been read. It frees them, to need less memory. */
ktune_status kt_text_file_decode(const char **out, kt_text *bytes, const char *path,
                                 kt_arena *arena, ktune_error *err);

/*
 * The same for a source file, but it leaves `bytes`, and keeps those that are not UTF-8 as they
 * are. Only if they are all in comments is it read as Windows-1252, as stored revisions expect.
 */
ktune_status kt_source_decode(const char **out, const kt_text *bytes, const char *path,
                              kt_arena *arena, ktune_error *err);

bool kt_is_utf8(const char *bytes, size_t size);

#endif
