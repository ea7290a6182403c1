#include "tuner/worker/host_library.h"

#include <dlfcn.h>

#include "base/util/file.h"
#include "base/util/hash.h"
#include "tuner/process/command.h"

/* The loader knows a library by its path, so that has the image's hash. */
static ktune_status load_from(void **out, const char *folder, const kt_code *code, kt_arena *arena,
                              ktune_error *err)
{
    const char *path =
        kt_arena_printf(arena, "%s/%s.so", folder, kt_hash_format(code->hash).digits);
    KT_TRY(KT_GOT(path, err));
    KT_TRY(kt_file_write(path, code->image, code->size, err));
    *out = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    return *out ? KTUNE_OK
                : kt_fail(err, KTUNE_ERROR_IO, "cannot load the host code: %s", dlerror());
}

ktune_status kt_host_library_load(void **out, const kt_code *code, ktune_error *err)
{
    KT_SCOPED(kt_arena) arena = {0};
    const char *folder;
    KT_TRY(kt_scratch_folder_make(&folder, &arena, err));
    const ktune_status status = load_from(out, folder, code, &arena, err);
    kt_scratch_folder_remove(folder);
    return status;
}

static ktune_status find_entry(kt_kernel *out, void *library, const kt_code *code,
                               const kt_program *program, size_t index, ktune_error *err)
{
    KT_SCOPED(kt_text) symbol = {0};
    const char *name = program->kernels.items[index];
    KT_TRY(kt_code_copy_symbol(&symbol, code, index, err));
    const kt_host_entry entry = __extension__(kt_host_entry) dlsym(library, symbol.data);
    if (!entry)
        return kt_fail(err, KTUNE_ERROR_CORRUPT, "the host code lacks %s", symbol.data);
    *out = (kt_kernel){.host = kt_name_is_host_call(name) ? entry : NULL};
    if (out->host)
        return KTUNE_OK;
    kt_host_call call = {.parameters = (void *[]){&out->function}};
    entry(&call);
    return call.failure[0] == '\0'
               ? KTUNE_OK
               : kt_fail(err, KTUNE_ERROR_CUDA, "finding %s %s", name, call.failure);
}

ktune_status kt_host_library_find(kt_kernel *kernels, void *library, const kt_code *code,
                                  const kt_recipe *recipe, const kt_gpu *gpu, ktune_error *err)
{
    for (size_t i = 0; i < recipe->kernel_count; i++)
        KT_TRY(find_entry(&kernels[i], library, code, &recipe->program, i, err));
    return kt_kernels_prepare(kernels, recipe, gpu, err);
}
