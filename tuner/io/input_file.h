/* Reading the files that users give to ktune. No encoding is detected or converted. */
#ifndef KT_TUNER_IO_INPUT_FILE_H
#define KT_TUNER_IO_INPUT_FILE_H

#include "base/util/text.h"

#define KT_SAVE_AS_UTF8 "save the file as UTF-8"
#define KT_HAS_NUL_BYTES "there are NUL bytes, as in UTF-16 or a binary file; " KT_SAVE_AS_UTF8

/*
 * Read a file, which may be gzipped, of at most `limit` bytes once unpacked. Any failure to read it
 * is INVALID. Free `bytes` even after a failure.
 */
ktune_status kt_input_read(kt_text *bytes, const char *path, size_t limit, ktune_error *err);

/* Make a file's bytes a C string with `\n` line ends and no byte-order mark. NULs are INVALID. */
ktune_status kt_input_normalize(kt_text *text, const char *path, ktune_error *err);

/* Both of the above. */
ktune_status kt_input_read_text(kt_text *text, const char *path, size_t limit, ktune_error *err);

/* The place that follows `length` bytes of UTF-8 text that start at `place`. */
kt_place kt_place_after(kt_place place, const char *text, size_t length);

bool kt_is_utf8(const char *bytes, size_t size);

#endif
