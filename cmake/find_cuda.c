/* Print what ktune itself would find of CUDA, as one CMake list: nvcc, NVRTC, include folders. */
#include <stdlib.h>

#include "gpu/toolchain.h"

static void print_folders(const kt_installation *installation)
{
    for (size_t i = 0; installation && i < installation->toolkit.include_folders.count; i++)
        printf(";%s", installation->toolkit.include_folders.items[i]);
}

static const char *path_of(const kt_toolchain *toolchain, kt_compiler_kind kind)
{
    const kt_installation *chosen = toolchain->chosen[kind];
    return chosen ? chosen->toolkit.compilers[kind].path : "NOTFOUND";
}

int main(void)
{
    const kt_toolchain *toolchain;
    if (kt_toolchain_find(&toolchain, NULL) != KTUNE_OK)
        return EXIT_FAILURE;
    printf("%s;%s", path_of(toolchain, KT_NVCC), path_of(toolchain, KT_NVRTC));
    /* The build needs only declarations that every version has, so any will do after the chosen. */
    print_folders(toolchain->chosen[KT_NVRTC]);
    for (size_t i = 0; i < toolchain->count; i++)
        print_folders(&toolchain->installations[i]);
    return EXIT_SUCCESS;
}
