/* Gathering a kernel's source and the headers that it includes. */
#ifndef KT_TUNER_SOURCE_SOURCES_H
#define KT_TUNER_SOURCE_SOURCES_H

#include "tuner/source/source_tree.h"

/* Texts that are read in place of files. Each one's name is that file's path. */
typedef struct kt_memory_files {
    kt_file *items;
    size_t count;
} kt_memory_files;

/* The latest text for this path, or NULL. */
const char *kt_memory_file_find(kt_memory_files files, const char *path);

/* Paths are as seen from the working folder. */
typedef struct kt_source_request {
    const char *path;
    const char *appendix;
    kt_strings folders;
    const char *space_path;  /* pre-included headers are sought beside it first */
    kt_strings pre_includes; /* each of the user's is replaced by the name that it gets */
    kt_compiler_request compiler;
    kt_memory_files in_memory;
} kt_source_request;

/*
 * Read the file and every header that it includes or tests for, under any condition, through the
 * including file's folder or `folders`. A header found in neither is left to the compiler. Each
 * file gets one name that holds no path of this machine, and directives are rewritten to use it.
 */
ktune_status kt_sources_gather(kt_sources *out, kt_source_request *request, kt_arena *arena,
                               ktune_error *err);

/* The same sources for nvcc: their hash covers its list too, and large libraries are left out. */
ktune_status kt_sources_for_nvcc(kt_sources *out, kt_sources sources, kt_arena *arena,
                                 ktune_error *err);

/* Give the space these sources. That may change its revision. */
ktune_status kt_space_set_sources(kt_space *space, kt_sources sources, kt_arena *arena,
                                  ktune_error *err);

#endif
