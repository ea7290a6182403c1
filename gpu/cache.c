/*
 * A file holds one batch: a header, a line "KEY SYMBOL" for each kernel, a NUL, and the image.
 * It has one hard link for each of its programs, named after that program's key.
 */
#include "gpu/cache.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util/file.h"
#include "base/util/hash.h"
#include "gpu/nvrtc.h"
#include "gpu/toolchain.h"

#define SUFFIX ".ktcode"

enum { DEFAULT_LIMIT = 512 << 20, MAX_FILE_BYTES = 256 << 20, KEY_DIGITS = 16 };

typedef struct cache_header {
    uint64_t checksum; /* of all that follows it */
    int16_t cc;
    char suffix;
    uint8_t compiler;
    int32_t compiler_version;
} cache_header;

/* False if the cache is off, or if the user has no home folder. */
static bool find_folder(char out[PATH_MAX])
{
    const char *chosen = kt_getenv("KTUNE_CACHE");
    if (chosen)
        return !kt_streq(chosen, "off") && snprintf(out, PATH_MAX, "%s", chosen) < PATH_MAX;
    return kt_path_in_home(out, "XDG_CACHE_HOME", ".cache", "code");
}

static bool find_path(char out[PATH_MAX], uint64_t key, int cc)
{
    char folder[PATH_MAX];
    return find_folder(folder) && snprintf(out, PATH_MAX, "%s/%s.sm_%d" SUFFIX, folder,
                                           kt_hash_format(key).digits, cc) < PATH_MAX;
}

static uint64_t checksum(const kt_text *file)
{
    return kt_hash_bytes(0, file->data + sizeof(uint64_t), file->size - sizeof(uint64_t));
}

static const char *symbols_of(const char *index, uint64_t key, kt_arena *arena)
{
    const kt_hash_text wanted = kt_hash_format(key);
    kt_text symbols = {0};
    for (const char *end; (end = strchr(index, '\n')); index = end + 1)
        if (kt_starts_with(index, wanted.digits))
            kt_text_add(&symbols, index + KEY_DIGITS + 1, (size_t)(end - index) - KEY_DIGITS);
    return kt_text_finish(&symbols, arena);
}

ktune_status kt_cache_read(kt_code *out, uint64_t key, int cc, kt_arena *arena)
{
    char path[PATH_MAX];
    KT_SCOPED(kt_text) file = {0};
    cache_header head;
    if (!find_path(path, key, cc))
        return KTUNE_ERROR_NOT_FOUND;
    KT_TRY(kt_file_read(&file, path, MAX_FILE_BYTES, NULL));
    if (file.size <= sizeof head)
        return KTUNE_ERROR_CORRUPT;
    memcpy(&head, file.data, sizeof head);
    const char *index = file.data + sizeof head;
    const size_t image_at = sizeof head + strlen(index) + 1;
    if (head.checksum != checksum(&file) || image_at >= file.size)
        return KTUNE_ERROR_CORRUPT;
    *out =
        (kt_code){.size = file.size - image_at,
                  .target = {head.cc, head.suffix, !kt_starts_with(file.data + image_at, ELFMAG)},
                  .compiler = head.compiler,
                  .compiler_version = head.compiler_version};
    out->image = kt_arena_copy(arena, file.data + image_at, out->size);
    out->hash = kt_hash_bytes(0, file.data + image_at, out->size);
    out->symbols = symbols_of(index, key, arena);
    utimensat(AT_FDCWD, path, NULL, 0); /* for trimming */
    return out->image && out->symbols ? KTUNE_OK : KTUNE_ERROR_NO_MEMORY;
}

static void pack(kt_text *file, const kt_batch *batch, const kt_code *codes)
{
    cache_header head = {.cc = (int16_t)codes->target.cc,
                         .suffix = codes->target.suffix,
                         .compiler = (uint8_t)codes->compiler,
                         .compiler_version = codes->compiler_version};
    kt_text_add(file, &head, sizeof head);
    for (size_t i = 0; i < batch->count; i++)
        for (const char *line = codes[i].symbols, *end; (end = strchr(line, '\n')); line = end + 1)
            kt_text_printf(file, "%s %.*s\n", kt_hash_format(batch->programs[i].key).digits,
                           (int)(end - line), line);
    kt_text_add(file, "", 1);
    kt_text_add(file, codes[0].image, codes[0].size);
    if (file->failed)
        return;
    head.checksum = checksum(file);
    memcpy(file->data, &head, sizeof head);
}

void kt_cache_put(const kt_batch *batch, const kt_code *codes)
{
    char first[PATH_MAX];
    char path[PATH_MAX];
    KT_SCOPED(kt_text) file = {0};
    if (!find_path(first, batch->programs[0].key, batch->gpu.cc))
        return;
    pack(&file, batch, codes);
    const bool is_written = !file.failed && kt_make_parents(first, NULL) == KTUNE_OK &&
                            kt_file_write(first, file.data, file.size, NULL) == KTUNE_OK;
    for (size_t i = 1; is_written && i < batch->count; i++)
        if (find_path(path, batch->programs[i].key, batch->gpu.cc) && link(first, path) != 0 &&
            (unlink(path) != 0 || link(first, path) != 0))
            kt_file_write(path, file.data, file.size, NULL); /* no hard links on this disk */
}

typedef struct cache_file {
    const char *path;
    int64_t used_at; /* in nanoseconds */
    ino_t file;
    int64_t bytes;
} cache_file;

/* The most recently used comes first, and the links to one file are adjacent. */
static int compare_use(const void *left, const void *right)
{
    const cache_file *a = left;
    const cache_file *b = right;
    if (a->used_at != b->used_at)
        return a->used_at < b->used_at ? 1 : -1;
    return (a->file > b->file) - (a->file < b->file);
}

static int64_t size_limit(void)
{
    const char *text = kt_getenv("KTUNE_CACHE_SIZE");
    kt_value value;
    int64_t limit = DEFAULT_LIMIT;
    if (text && kt_value_parse(&value, text, KT_NOWHERE, NULL) == KTUNE_OK)
        kt_value_to_int(&limit, &value);
    return limit;
}

void kt_cache_trim(void)
{
    KT_SCOPED(kt_arena) arena = {0};
    char folder[PATH_MAX];
    kt_strings paths = {0};
    cache_file *entries;
    size_t count = 0;
    /* Only ktune's own files are listed, since the user may have named a folder that has others. */
    if (!find_folder(folder) || kt_glob(&paths, folder, "*" SUFFIX "*", &arena, NULL) != KTUNE_OK ||
        KT_NEW(entries, paths.count, &arena, NULL) != KTUNE_OK)
        return;
    for (size_t i = 0; i < paths.count; i++) {
        struct stat status;
        if (stat(paths.items[i], &status) != 0)
            continue;
        const int64_t used_at = status.st_mtim.tv_sec * 1000000000LL + status.st_mtim.tv_nsec;
        entries[count++] = (cache_file){paths.items[i], used_at, status.st_ino, status.st_size};
    }
    qsort(entries, count, sizeof *entries, compare_use);
    int64_t room = size_limit();
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || entries[i].file != entries[i - 1].file)
            room -= entries[i].bytes;
        if (room < 0)
            unlink(entries[i].path);
    }
}

ktune_status kt_cache_compile(kt_code *out, const kt_program *program, int cc, kt_arena *arena,
                              ktune_error *err)
{
    const kt_batch batch = {.programs = program, .count = 1, .gpu.cc = cc};
    const kt_nvrtc *nvrtc;
    const char *log;
    KT_TRY(kt_nvrtc_load(&nvrtc, err));
    KT_TRY(kt_toolchain_check_driver(KT_NVRTC, nvrtc->info.version, err));
    KT_TRY(kt_nvrtc_compile(out, &log, &batch, arena, err));
    kt_cache_put(&batch, out);
    kt_cache_trim();
    return KTUNE_OK;
}
