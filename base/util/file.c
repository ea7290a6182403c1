#include "base/util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static ktune_status fail_errno(ktune_error *err, const char *verb, const char *path)
{
    if (errno == ENOMEM)
        return kt_no_memory(err);
    const ktune_status status = errno == ENOENT ? KTUNE_ERROR_NOT_FOUND : KTUNE_ERROR_IO;
    return kt_fail(err, status, "cannot %s %s: %s", verb, path, strerror(errno));
}

ktune_status kt_file_read(kt_text *contents, const char *path, size_t limit, ktune_error *err)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return fail_errno(err, "read", path);
    char block[16384];
    struct stat info;
    bool fits = fstat(fileno(file), &info) != 0 || (size_t)info.st_size <= limit;
    for (size_t got, total = 0; fits && (got = fread(block, 1, sizeof block, file)) > 0;) {
        total += got;
        fits = total <= limit; /* a pipe has no size to ask for */
        kt_text_add(contents, block, got);
    }
    const ktune_status status = ferror(file) ? fail_errno(err, "read", path) : KTUNE_OK;
    fclose(file);
    if (!fits)
        return kt_fail_at(err, (kt_place){.file = path}, "the file is over the limit of %zu MiB",
                          limit >> 20);
    return contents->failed ? kt_no_memory(err) : status;
}

static bool write_all(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "wbe");
    if (!file)
        return false;
    const bool written = size == 0 || fwrite(bytes, size, 1, file) == 1;
    return fclose(file) == 0 && written;
}

ktune_status kt_file_write(const char *path, const void *bytes, size_t size, ktune_error *err)
{
    /* A rename would replace a link or /dev/stdout, instead of writing through it. */
    struct stat existing;
    if (lstat(path, &existing) == 0 && !S_ISREG(existing.st_mode))
        return write_all(path, bytes, size) ? KTUNE_OK : fail_errno(err, "write", path);

    static atomic_uint serial; /* two threads may write one path at once */
    char temporary[PATH_MAX + 32];
    snprintf(temporary, sizeof temporary, "%s.%d-%u.tmp", path, (int)getpid(), serial++);
    if (write_all(temporary, bytes, size) && rename(temporary, path) == 0)
        return KTUNE_OK;
    const ktune_status status = fail_errno(err, "write", path);
    unlink(temporary);
    return status;
}

ktune_status kt_make_parents(const char *path, ktune_error *err)
{
    char folder[PATH_MAX];
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        snprintf(folder, sizeof folder, "%.*s/", (int)(slash - path), path);
        if (access(folder, F_OK) != 0 && mkdir(folder, 0777) != 0 && errno != EEXIST)
            return fail_errno(err, "make the folder", folder);
    }
    return KTUNE_OK;
}

bool kt_is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
}

bool kt_is_same_file(const char *a, const char *b)
{
    struct stat x;
    struct stat y;
    return stat(a, &x) == 0 && stat(b, &y) == 0 && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

const char *kt_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *kt_path_beside(kt_arena *arena, const char *anchor, const char *relative)
{
    const int folder_length = relative[0] == '/' ? 0 : (int)(kt_path_name(anchor) - anchor);
    return kt_arena_printf(arena, "%.*s%s", folder_length, anchor, relative);
}

char *kt_path_absolute(kt_arena *arena, const char *path)
{
    char folder[PATH_MAX];
    if (path[0] == '/' || !getcwd(folder, sizeof folder))
        return kt_arena_strdup(arena, path);
    return kt_arena_printf(arena, "%s/%s", folder, path);
}

const char *kt_getenv(const char *name)
{
    const char *value = secure_getenv(name);
    return value && value[0] != '\0' ? value : NULL;
}

bool kt_path_in_home(char out[PATH_MAX], const char *xdg_variable, const char *home_folder,
                     const char *name)
{
    const char *xdg = kt_getenv(xdg_variable);
    if (xdg)
        return snprintf(out, PATH_MAX, "%s/ktune/%s", xdg, name) < PATH_MAX;
    const char *home = kt_getenv("HOME");
    return home && snprintf(out, PATH_MAX, "%s/%s/ktune/%s", home, home_folder, name) < PATH_MAX;
}
