#include "tests/support/support.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util/file.h"
#include "tuner/space/load.h"

kt_arena test_arena;
ktune_error test_err;

static char scratch[PATH_MAX];
static pid_t owner;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_scratch(void)
{
    if (getpid() == owner)
        nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

__attribute__((constructor)) static void make_scratch(void)
{
    static const char *const inherited[] = {"KTUNE_DB",  "KTUNE_CACHE",    "KTUNE_CACHE_SIZE",
                                            "KTUNE_LOG", "XDG_CACHE_HOME", "XDG_DATA_HOME",
                                            "COLUMNS"};
    snprintf(scratch, sizeof scratch, "%s/ktune-test-XXXXXX",
             kt_getenv("TMPDIR") ? kt_getenv("TMPDIR") : "/tmp");
    if (!mkdtemp(scratch))
        abort();
    owner = getpid();
    atexit(remove_scratch);
    setenv("HOME", scratch, 1);
    for (size_t i = 0; i < KT_COUNT(inherited); i++)
        unsetenv(inherited[i]);
}

void test_check_contains(const char *text, const char *part, const char *file, int line)
{
    if (text && strstr(text, part))
        return;
    print_error("expected \"%s\" in:\n%s\n", part, text ? text : "(null)");
    _fail(file, line);
}

void test_check_status(ktune_status found, ktune_status expected, const char *words,
                       const char *call, const char *file, int line)
{
    if (found != expected) {
        print_error("%s gave status %d, not %d: %s\n", call, found, expected,
                    found == KTUNE_OK ? "" : test_err.message);
        _fail(file, line);
    }
    test_check_contains(test_err.message, words, file, line);
}

static const char *format_list(const char *format, va_list args)
{
    char *text = NULL;
    assert_true(vasprintf(&text, format, args) >= 0);
    const char *kept = kt_arena_strdup(&test_arena, text);
    free(text);
    return kept;
}

const char *test_format(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = format_list(format, args);
    va_end(args);
    return text;
}

const char *test_path(const char *name)
{
    return test_format("%s/%s", scratch, name);
}

const char *test_source_path(const char *name)
{
    const char *installed = kt_getenv("KTUNE_SOURCE_DIR");
    return test_format("%s/%s", installed ? installed : SOURCE_DIR, name);
}

const char *test_write_bytes(const char *name, const void *bytes, size_t size)
{
    const char *path = test_path(name);
    assert_ok(kt_make_parents(path, &test_err));
    assert_ok(kt_file_write(path, bytes, size, &test_err));
    return path;
}

const char *test_write(const char *name, const char *text)
{
    return test_write_bytes(name, text, strlen(text));
}

const char *test_read(const char *path, size_t *size)
{
    kt_text contents = {0};
    assert_ok(kt_file_read(&contents, path, SIZE_MAX, &test_err));
    if (size)
        *size = contents.size;
    return kt_text_finish(&contents, &test_arena);
}

ktune_status test_try_space(kt_space **out, const char *yaml, const char *source)
{
    test_write("kernel.cu", source);
    return kt_space_load(out, test_write("space.yaml", yaml), &test_arena, &test_err);
}

const kt_space *test_space(const char *yaml, const char *source)
{
    kt_space *space = NULL;
    assert_ok(test_try_space(&space, yaml, source));
    return space;
}

kt_point test_point(const kt_space *space, const char *problem, const char *config)
{
    const kt_gpu gpu = kt_gpu_typical(90);
    kt_point point = {0};
    kt_settings settings;
    kt_point_set_gpu(&point, &gpu);
    assert_ok(kt_settings_parse(&settings, problem, &test_arena, &test_err));
    assert_ok(kt_point_set_problem(&point, space, &settings, &test_err));
    if (config) {
        assert_ok(kt_settings_parse(&settings, config, &test_arena, &test_err));
        assert_ok(kt_point_set_config(&point, space, &settings, &test_err));
    }
    return point;
}

test_output test_shell(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *command = format_list(format, args);
    va_end(args);
    const char *bin = kt_getenv("KTUNE_BIN_DIR") ? kt_getenv("KTUNE_BIN_DIR") : BUILD_DIR "/bin";
    const char *script = test_format("cd '%s' && PATH='%s':$PATH && { %s\n} >.stdout 2>.stderr",
                                     scratch, bin, command);
    const int status = system(script); /* NOLINT(cert-env33-c): running a shell is the point */
    return (test_output){
        .status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
        .out = test_read(test_path(".stdout"), NULL),
        .err = test_read(test_path(".stderr"), NULL),
    };
}
