/* Running a recipe in the current context. The tuner and applications both launch through here. */
#ifndef KT_GPU_LAUNCH_H
#define KT_GPU_LAUNCH_H

#include "base/code/code.h"
#include "base/space/recipe.h"
#include "base/util/map.h"
#include "gpu/driver.h"

/* The module of this code, loaded unless the map has its image, which many programs may share. */
ktune_status kt_module_cache_get(kt_map *loaded, CUmodule *out, const kt_code *code,
                                 ktune_error *err);

/* Unload every module. The caller still frees the map. */
void kt_module_cache_unload(const kt_map *loaded);

/* The mangled form of the program's name at `index`. */
ktune_status kt_code_copy_symbol(kt_text *out, const kt_code *code, size_t index, ktune_error *err);

/* One call of a host step. tuner/compile/host_entry.cuh has the same struct. */
typedef struct kt_host_call {
    void **parameters; /* as for a kernel */
    CUstream stream;
    char failure[512]; /* what the function did, such as "called exit(1)"; empty if it succeeded */
} kt_host_call;

typedef void (*kt_host_entry)(kt_host_call *call);

/* A loaded kernel, or a host function. */
typedef struct kt_kernel {
    kt_host_entry host; /* only the tuner loads these; the rest is then zero */
    CUfunction function;
    int registers;
    int static_shared_bytes;
    int max_threads; /* what its registers and launch bounds allow a block */
    int max_dynamic_shared_bytes;
} kt_kernel;

/*
 * Find a prepared recipe's kernels in `module`, which was loaded from `code`, and opt them in to
 * all the shared memory of `gpu`. `kernels` needs room for KT_MAX_STEPS. Fails with INVALID if a
 * step's args differ in number or size from its kernel's parameters.
 */
ktune_status kt_kernels_find(kt_kernel *kernels, CUmodule module, const kt_code *code,
                             const kt_recipe *recipe, const kt_gpu *gpu, ktune_error *err);

/* The second half of that, for kernels whose `function` or `host` is set. */
ktune_status kt_kernels_prepare(kt_kernel *kernels, const kt_recipe *recipe, const kt_gpu *gpu,
                                ktune_error *err);

/* The same check of the args without a driver. It passes if the image lacks the information. */
ktune_status kt_arguments_check(const kt_recipe *recipe, const kt_code *code, ktune_error *err);

/* A variable of a loaded module, in device or constant memory. */
typedef struct kt_variable {
    CUdeviceptr address;
    size_t bytes;
} kt_variable;

/* Find a prepared recipe's symbols. `variables` is indexed by arg; other args are left unset. */
ktune_status kt_variables_find(kt_variable *variables, CUmodule module, const kt_code *code,
                               const kt_recipe *recipe, ktune_error *err);

/* Fail with INVALID unless `bytes` of the arg fit in its variable. */
ktune_status kt_variable_check_size(kt_variable variable, const kt_arg *arg, size_t bytes,
                                    ktune_error *err);

/*
 * Queue a resized recipe's steps. `values` has a word, as kt_word_bytes() reads it, for each
 * scalar, buffer and descriptor that the recipe takes. Structs are packed from those.
 */
ktune_status kt_recipe_launch(const kt_recipe *recipe, const kt_kernel *kernels,
                              const kt_bits *values, CUstream stream, ktune_error *err);

#endif
