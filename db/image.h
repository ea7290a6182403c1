/* Reading a database that lies in memory. sqlite3_deserialize() is optional before SQLite 3.36. */
#ifndef KT_DB_IMAGE_H
#define KT_DB_IMAGE_H

#include <sqlite3.h>
#include <stddef.h>

/* A VFS with one read-only file. It must outlive its connection. */
typedef struct kt_image_vfs {
    sqlite3_vfs vfs;
    sqlite3_vfs *system; /* for temporary files */
    char name[32];
    const char *bytes;
    size_t size;
} kt_image_vfs;

/* As sqlite3_open_v2(), for the database in `bytes`. It sets up `vfs`. */
int kt_image_open(sqlite3 **out, kt_image_vfs *vfs, const void *bytes, size_t size);

#endif
