/* The program or shared library that this code has been linked into. */
#ifndef KT_BASE_UTIL_OWN_FILE_H
#define KT_BASE_UTIL_OWN_FILE_H

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdlib.h>

/* Its real path; false if that cannot be found. */
static inline bool kt_own_file(char path[PATH_MAX], bool *is_library)
{
    static const char here = 0;
    struct link_map *map;
    *is_library =
        dladdr1(&here, &(Dl_info){0}, (void **)&map, RTLD_DL_LINKMAP) && map->l_name[0] != '\0';
    return realpath(*is_library ? map->l_name : "/proc/self/exe", path) != NULL;
}

#endif
