/*
 * A space's compiler options. A space may come from an untrusted source, and both compilers have
 * options that write files or run programs, so only those listed in options.c are accepted.
 */
#ifndef KT_BASE_CODE_OPTIONS_H
#define KT_BASE_CODE_OPTIONS_H

#include "base/code/compiler.h"
#include "base/code/target.h"
#include "base/util/strings.h"

typedef enum kt_option_kind {
    KT_OPTION_UNKNOWN,
    KT_OPTION_COMMON,      /* both compilers take it */
    KT_OPTION_NVRTC,       /* nvcc has no use for it */
    KT_OPTION_NVCC,        /* NVRTC has no use for it */
    KT_OPTION_IGNORED,     /* it is about host code, linking or caching, and a cubin needs none */
    KT_OPTION_MACRO,       /* -D and -U. This and all later kinds take a value. */
    KT_OPTION_FOLDER,      /* -I */
    KT_OPTION_LAST_FOLDER, /* -isystem, which is searched after every -I */
    KT_OPTION_PRE_INCLUDE,
    KT_OPTION_TARGET,
    KT_OPTION_PTXAS,
    KT_OPTION_HOST,    /* -Xcompiler */
    KT_OPTION_LIBRARY, /* -l */
} kt_option_kind;

typedef struct kt_option {
    kt_option_kind kind;
    const char *name;  /* in its long form, with the dashes */
    const char *value; /* NULL if it takes none; empty if it is missing */
    bool takes_next;   /* the value is the next word */
} kt_option;

/* `word` may be "-name", "-name=value", "-name value" or "-Dvalue". `next` may be NULL. */
kt_option kt_option_read(const char *word, const char *next);

/* A program's options, sorted by what they are for. */
typedef struct kt_options {
    kt_strings flags;  /* for the command line; they have no shell metacharacters */
    kt_strings macros; /* "-DNAME=value" and "-UNAME"; any character may occur */
    kt_strings pre_includes;
    kt_strings libraries; /* for host steps; any character may occur */
    kt_target *targets;   /* that -arch and -gencode name */
    size_t target_count;
} kt_options;

/* Whether -l can take it on a command line that a shell reads. */
bool kt_is_library_name(const char *name);

/* Fails with COMPILE, naming the first option that may not be used. */
ktune_status kt_options_parse(kt_options *out, const kt_strings *words, kt_compiler_kind compiler,
                              kt_arena *arena, ktune_error *err);

#endif
