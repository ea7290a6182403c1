#include "tuner/source/source_tree.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

#include "base/util/file.h"
#include "base/util/hash.h"

enum { MAX_FILE_BYTES = 16 << 20 };

ktune_status kt_source_file_read(kt_text *bytes, kt_source_file *file, ktune_error *err)
{
    const ktune_status status = kt_file_read(bytes, file->path, MAX_FILE_BYTES, err);
    if (status == KTUNE_ERROR_NOT_FOUND || status == KTUNE_ERROR_IO)
        return kt_fail_at(err, KT_NOWHERE, "%s", err ? err->message : "");
    file->hash = kt_hash_bytes(0, kt_text_string(bytes), bytes->size);
    file->size = bytes->size;
    return status;
}

ktune_status kt_source_tree_check(const kt_source_tree *tree, ktune_error *err)
{
    for (size_t i = 0; i < tree->file_count; i++) {
        kt_source_file now = tree->files[i];
        KT_SCOPED(kt_text) bytes = {0};
        const ktune_status status = kt_source_file_read(&bytes, &now, NULL);
        if (status == KTUNE_ERROR_NO_MEMORY)
            return kt_no_memory(err);
        if (status != KTUNE_OK || now.hash != tree->files[i].hash)
            return kt_fail(err, KTUNE_ERROR_IO, "%s changed while ktune was running", now.path);
    }
    return KTUNE_OK;
}

const kt_source_file *kt_source_tree_find(const kt_source_tree *tree, const char *path)
{
    for (size_t i = 0; i < tree->file_count; i++)
        if (kt_streq(tree->files[i].path, path))
            return &tree->files[i];
    return NULL;
}

bool kt_is_standard_header(const char *path)
{
    static const char *const patterns[] = {
        "*/include/?(*-linux-*/)c++/*",
        "*/lib?(64)/@(gcc|gcc-cross|clang)/*",
        "*/usr/include/?(+([!/])-linux-gnu/)+([!/]).h",
        "*/usr/include/?(*-linux-gnu/)@(bits|sys|gnu|asm|asm-generic|linux|net|netinet|arpa)/*",
        ("*/usr/include/@(@(crt|nv|cuda|cub|thrust|cccl|cooperative_groups)/*|"
         "@(cuda|device|sm|vector|math|common)_+([!/]).hpp)"),
    };
    for (size_t i = 0; i < KT_COUNT(patterns); i++)
        if (fnmatch(patterns[i], path, FNM_EXTMATCH) == 0)
            return true;
    return false;
}

bool kt_is_toolkit_folder(const char *folder)
{
    char marker[PATH_MAX];
    char above[PATH_MAX];
    snprintf(marker, sizeof marker, "%s/cuda_runtime_api.h", folder);
    snprintf(above, sizeof above, "%s/../cuda_runtime_api.h", folder);
    return kt_is_file(marker) || kt_is_file(above);
}
