/* Compiling in this process, by whichever compiler the program's sources are for. */
#ifndef KT_TUNER_COMPILE_COMPILE_H
#define KT_TUNER_COMPILE_COMPILE_H

#include "gpu/compile.h"

/* The compiler of this kind that the toolchain gives. Fails with NO_COMPILER. */
ktune_status kt_compiler_find(const kt_compiler_info **out, kt_compiler_kind kind,
                              ktune_error *err);

/* The same, but only if this machine's driver, and a GPU of capability `cc`, can load its code. */
ktune_status kt_compiler_find_for_gpu(const kt_compiler_info **out, kt_compiler_kind kind, int cc,
                                      ktune_error *err);

/* As kt_nvrtc_compile(). */
ktune_status kt_compile(kt_code *codes, const char **log, const kt_batch *batch, kt_arena *arena,
                        ktune_error *err);

/* Whether compiling the program now would use the same compiler, version and target as `code`. */
bool kt_code_is_current(const kt_code *code, const kt_program *program, kt_target gpu);

/* Whether a log of NVRTC's has the kind of errors that host code or host headers cause. */
bool kt_log_suggests_host_code(const char *log);

/* A log quotes the source, which may have any bytes. This puts `?` for those that are no text. */
void kt_make_printable(char *line, size_t length);

/* A log's first few errors, made printable. NULL without memory. */
const char *kt_log_abridge(const char *log, kt_arena *arena);

#endif
