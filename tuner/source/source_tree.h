/* Where a space's source files lie on this machine. nvcc reads them there. */
#ifndef KT_TUNER_SOURCE_SOURCE_TREE_H
#define KT_TUNER_SOURCE_SOURCE_TREE_H

#include "base/space/space.h"
#include "base/util/strings.h"
#include "base/util/text.h"

typedef struct kt_source_file {
    const char *name; /* as in kt_sources; empty for a file that only nvcc's list has */
    const char *path; /* with no link in it */
    uint64_t hash;    /* of its bytes */
    size_t size;
    size_t folder; /* 1 + the index of the -I folder that led to it, or to its includer; else 0 */
} kt_source_file;

/* A header of the CUDA toolkit or the standard library, and the first line that includes it. */
typedef struct kt_toolchain_include {
    const char *name;
    kt_place place;
} kt_toolchain_include;

typedef enum kt_compiler_request {
    KT_WANTS_AUTO,
    KT_WANTS_NVRTC,
    KT_WANTS_NVCC
} kt_compiler_request;

typedef struct kt_source_tree {
    const char *main_path; /* absolute, but with its links, beside which nvcc seeks headers */
    const char *appendix;  /* text that follows the main file */
    kt_strings folders;    /* absolute, in the order of the search */
    kt_source_file *files;
    size_t file_count;
    kt_toolchain_include *toolchain_includes;
    size_t toolchain_include_count;
    kt_compiler_request request; /* the space's `compiler` */
    bool is_in_memory; /* some file is, so nvcc cannot read it, and the request is for NVRTC */

    /* What the scan for includes found. It is for choosing a compiler, which alone needs it. */
    uint64_t hash;
    size_t scanned_count;         /* the later `files` are those that only nvcc's list has */
    bool is_too_large;            /* for NVRTC, which is given every file's text */
    bool computes_include;        /* there is an `#include MACRO` or an #include_next */
    bool has_system_library;      /* it includes a library that is installed, such as Boost */
    bool has_conditional_include; /* of a header that is not the user's */
    bool is_listed;               /* by nvcc */
    const char *reason;           /* for nvcc, once `auto` has come to it; "" for NVRTC */
} kt_source_tree;

/* Read a source file's bytes, and note their hash and size. */
ktune_status kt_source_file_read(kt_text *bytes, kt_source_file *file, ktune_error *err);

/* Fail if any of the files is no longer what the space's revision stands for. */
ktune_status kt_source_tree_check(const kt_source_tree *tree, ktune_error *err);

/* The file at this real path, or NULL. */
const kt_source_file *kt_source_tree_find(const kt_source_tree *tree, const char *path);

/*
 * Whether a header is the C or C++ library's, or that of a CUDA toolkit installed among those. Like
 * the compiler's version, such headers are no part of a revision, or no two machines would agree.
 */
bool kt_is_standard_header(const char *path);

/* Whether it is the include folder of a CUDA toolkit, or one within that. */
bool kt_is_toolkit_folder(const char *folder);

#endif
