#include "db/image.h"

#include <stdio.h>
#include <string.h>

typedef struct image_file {
    sqlite3_file base;
    const kt_image_vfs *image;
} image_file;

static int close_image(sqlite3_file *file)
{
    (void)file;
    return SQLITE_OK;
}

static int read_image(sqlite3_file *file, void *out, int size, sqlite3_int64 offset)
{
    const kt_image_vfs *image = ((const image_file *)file)->image;
    if ((size_t)(offset + size) > image->size) {
        memset(out, 0, (size_t)size);
        return SQLITE_IOERR_SHORT_READ;
    }
    memcpy(out, image->bytes + offset, (size_t)size);
    return SQLITE_OK;
}

static int size_image(sqlite3_file *file, sqlite3_int64 *out)
{
    *out = (sqlite3_int64)((const image_file *)file)->image->size;
    return SQLITE_OK;
}

static int control_image(sqlite3_file *file, int operation, void *argument)
{
    (void)file, (void)operation, (void)argument;
    return SQLITE_NOTFOUND;
}

/* SQLite neither locks nor writes an immutable file, and seeks no journal for it. */
static int describe_image(sqlite3_file *file)
{
    (void)file;
    return SQLITE_IOCAP_IMMUTABLE;
}

static int open_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags,
                     int *granted)
{
    static const sqlite3_io_methods methods = {.iVersion = 1,
                                               .xClose = close_image,
                                               .xRead = read_image,
                                               .xFileSize = size_image,
                                               .xFileControl = control_image,
                                               .xDeviceCharacteristics = describe_image};
    const kt_image_vfs *image = (const kt_image_vfs *)vfs;
    if (!(flags & SQLITE_OPEN_MAIN_DB))
        return image->system->xOpen(image->system, name, file, flags, granted);
    *(image_file *)file = (image_file){{&methods}, image};
    if (granted)
        *granted = flags;
    return SQLITE_OK;
}

int kt_image_open(sqlite3 **out, kt_image_vfs *vfs, const void *bytes, size_t size)
{
    sqlite3_vfs *system = sqlite3_vfs_find(NULL);
    if (!system)
        return SQLITE_NOMEM;
    *vfs = (kt_image_vfs){.vfs = *system, .system = system, .bytes = bytes, .size = size};
    snprintf(vfs->name, sizeof vfs->name, "ktune-%p", (void *)vfs);
    vfs->vfs.zName = vfs->name;
    vfs->vfs.xOpen = open_file;

    /* It is registered only for this call, so the application's SQLite is left as it was. */
    sqlite3_vfs_register(&vfs->vfs, 0);
    const int code =
        sqlite3_open_v2("/ktune-image", out, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, vfs->name);
    sqlite3_vfs_unregister(&vfs->vfs);
    return code;
}
