#include "tests/allocation/failing_allocator.h"

#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static long calls;
static long live_blocks;
static long first_failing = LONG_MAX;
static long last_failing;
static bool has_failed;

void allocator_fail(long nth, bool persists)
{
    first_failing = calls + nth;
    last_failing = persists ? LONG_MAX : first_failing;
    has_failed = false;
}

void allocator_stop_failing(void)
{
    first_failing = LONG_MAX;
}

bool allocator_has_failed(void)
{
    return has_failed;
}

long allocator_calls(void)
{
    return calls;
}

long allocator_live_blocks(void)
{
    return live_blocks;
}

static bool must_fail(void)
{
    calls++;
    if (calls < first_failing || calls > last_failing)
        return false;
    has_failed = true;
    errno = ENOMEM;
    return true;
}

static void *counted(void *block)
{
    live_blocks += block != NULL;
    return block;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): `ld --wrap` names these */
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);
char *__real_strdup(const char *text);
char *__real_strndup(const char *text, size_t size);
int __real_vasprintf(char **out, const char *format, va_list args);
FILE *__real_fopen(const char *path, const char *mode);
void __real_free(void *block);

void *__wrap_malloc(size_t size)
{
    return must_fail() ? NULL : counted(__real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size)
{
    return must_fail() ? NULL : counted(__real_calloc(count, size));
}

void *__wrap_realloc(void *block, size_t size)
{
    if (!block)
        return __wrap_malloc(size);
    return must_fail() ? NULL : __real_realloc(block, size);
}

char *__wrap_strdup(const char *text)
{
    return must_fail() ? NULL : counted(__real_strdup(text));
}

char *__wrap_strndup(const char *text, size_t size)
{
    return must_fail() ? NULL : counted(__real_strndup(text, size));
}

int __wrap_vasprintf(char **out, const char *format, va_list args)
{
    const int length = must_fail() ? -1 : __real_vasprintf(out, format, args);
    live_blocks += length >= 0;
    return length;
}

/* What _FORTIFY_SOURCE calls instead. */
int __wrap___vasprintf_chk(char **out, int level, const char *format, va_list args)
{
    (void)level;
    return __wrap_vasprintf(out, format, args);
}

FILE *__wrap_fopen(const char *path, const char *mode)
{
    return must_fail() ? NULL : __real_fopen(path, mode);
}

void __wrap_free(void *block)
{
    live_blocks -= block != NULL;
    __real_free(block);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void *sqlite_malloc(int size)
{
    return __wrap_malloc((size_t)size);
}

static void *sqlite_realloc(void *block, int size)
{
    return __wrap_realloc(block, (size_t)size);
}

static int sqlite_size(void *block)
{
    return (int)malloc_usable_size(block);
}

void allocator_install(void)
{
    sqlite3_mem_methods methods;
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &methods);
    methods.xMalloc = sqlite_malloc;
    methods.xRealloc = sqlite_realloc;
    methods.xSize = sqlite_size;
    methods.xFree = __wrap_free;
    /* SQLite's own pool would hide its small allocations, as an arena does. */
    if (sqlite3_config(SQLITE_CONFIG_MALLOC, &methods) != SQLITE_OK ||
        sqlite3_config(SQLITE_CONFIG_LOOKASIDE, 0, 0) != SQLITE_OK ||
        sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0) != SQLITE_OK)
        abort();
}
