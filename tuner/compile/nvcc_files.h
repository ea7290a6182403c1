/*
 * The files that ktune and nvcc exchange, in a scratch folder. nvcc passes its arguments to a
 * shell, so every path, macro and name of the user's reaches it in a file, and none on its command
 * line.
 */
#ifndef KT_TUNER_COMPILE_NVCC_FILES_H
#define KT_TUNER_COMPILE_NVCC_FILES_H

#include "gpu/compile.h"

#define KT_NVCC_MAIN "main.cu"
#define KT_NVCC_HOST_OPTIONS "host-options"
#define KT_NVCC_LINK_OPTIONS "link-options"
#define KT_NVCC_NAMES "launch" /* no file: where errors in kernels' names are said to be */
#define KT_NVCC_PTX "kernels.ptx"

typedef struct kt_nvcc_folder {
    const char *path;
    kt_arena *arena;
    ktune_error *err;
} kt_nvcc_folder;

/* Both free `contents`' buffer or move it into the arena. `size` may be NULL. */
ktune_status kt_nvcc_write(const kt_nvcc_folder *folder, const char *name, kt_text *contents);
ktune_status kt_nvcc_read(const kt_nvcc_folder *folder, const char *name, char **out, size_t *size);

/* Write the main file, which includes the user's, and the options of the host's preprocessor. */
ktune_status kt_nvcc_write_inputs(const kt_nvcc_folder *folder, const kt_batch *batch,
                                  const kt_options *options);

/*
 * From the PTX, set each program's `symbols` and list the kernels among them. What served only to
 * find them is taken out of the file.
 */
ktune_status kt_nvcc_take_symbols(kt_code *codes, kt_strings *kernels, const kt_nvcc_folder *folder,
                                  const kt_batch *batch);

/* The same for a host library: its entries are numbered through the batch. */
ktune_status kt_nvcc_name_entries(kt_code *codes, const kt_nvcc_folder *folder,
                                  const kt_batch *batch);

/* Write the host compiler's options for linking with the libraries of the toolkit at `root`. */
ktune_status kt_nvcc_write_link_options(const kt_nvcc_folder *folder, const char *root);

/* The real paths of the files that the preprocessor read, but for the toolchain's own. */
ktune_status kt_nvcc_read_dependencies(kt_strings *out, const kt_nvcc_folder *folder);

#endif
