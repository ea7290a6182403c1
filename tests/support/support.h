/* What every test program needs: cmocka, a scratch folder, and spaces made from text. */
#ifndef KT_TESTS_SUPPORT_H
#define KT_TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* cmocka 2 deprecates assertions whose successors cmocka 1 lacks. */
#define CMOCKA_DISABLE_DEPRECTATION_WARNINGS /* as cmocka spells it */
#include <cmocka.h>

#include "base/space/point.h"

/* Both last until the program ends. */
extern kt_arena test_arena;
extern ktune_error test_err;

/* `call` must succeed, or fail with this status and these words. Give it `&test_err`. */
#define assert_ok(call) test_check_ok(call, #call, __FILE__, __LINE__)
#define assert_fails(call, status, words)                                                          \
    test_check_status(call, status, words, #call, __FILE__, __LINE__)
#define assert_contains(text, part) test_check_contains(text, part, __FILE__, __LINE__)

void test_check_status(ktune_status found, ktune_status expected, const char *words,
                       const char *call, const char *file, int line);
void test_check_contains(const char *text, const char *part, const char *file, int line);

static inline void test_check_ok(ktune_status found, const char *call, const char *file, int line)
{
    test_check_status(found, KTUNE_OK, "", call, file, line);
    if (found != KTUNE_OK)
        __builtin_unreachable(); /* the analyser cannot see that cmocka has left the test */
}

const char *test_format(const char *format, ...) KT_PRINTF(1);

/*
 * A path in the program's scratch folder, which is removed at exit. The folder is also HOME, and
 * no variable that ktune reads is inherited, so a test never sees the user's database or cache.
 */
const char *test_path(const char *name);

/*
 * A file of the project, such as "spaces/reduce.yaml". Unlike SOURCE_DIR, it works once installed.
 */
const char *test_source_path(const char *name);

/* Write a scratch file, and its folders, and give its path. */
const char *test_write(const char *name, const char *text);
const char *test_write_bytes(const char *name, const void *bytes, size_t size);

/* A file's contents, with a NUL added. `size` may be NULL. */
const char *test_read(const char *path, size_t *size);

/* Load a space from YAML text whose `source` is "kernel.cu". */
ktune_status test_try_space(kt_space **out, const char *yaml, const char *source);
const kt_space *test_space(const char *yaml, const char *source);

/* A point on a typical sm_90 GPU. `config` may be NULL. */
kt_point test_point(const kt_space *space, const char *problem, const char *config);

typedef struct test_output {
    int status; /* the exit status, or 128 plus a signal */
    const char *out;
    const char *err;
} test_output;

/* Run a shell command in the scratch folder, with the built `tune` on the PATH. */
test_output test_shell(const char *format, ...) KT_PRINTF(1);

#endif
