/* Parsing a compiler's log. NVRTC, nvcc, ptxas and the host preprocessor use the same format. */
#ifndef KT_GPU_LOG_H
#define KT_GPU_LOG_H

#include <stdbool.h>

/* The first line from `log` on that reports an error, or NULL. */
const char *kt_log_find_error(const char *log);

/* Whether the first line of `text` contains `phrase`. */
bool kt_line_has(const char *text, const char *phrase);

/* Whether the first line of `text` says that a header was not found. */
bool kt_log_misses_header(const char *text);

/* Likewise, that the linker did not find a symbol. */
bool kt_log_misses_symbol(const char *text);

#endif
