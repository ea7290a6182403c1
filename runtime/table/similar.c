/* Which GPUs are alike. */
#include <string.h>

#include "runtime/table/loader.h"

/* The closest first. */
typedef enum similarity {
    SAME_MODEL,
    SIMILAR_NAME,
    SAME_CAPABILITY,
    SAME_GENERATION,
    OTHER_GENERATION,
    NOTHING_KNOWN,
} similarity;

bool kt_gpu_is_same(const kt_gpu *a, const kt_gpu *b)
{
    const bool can_differ = kt_gpu_has_traits(a) && kt_gpu_has_traits(b);
    return kt_streq(a->name, b->name) &&
           (!can_differ || (a->traits[KT_GPU_CC] == b->traits[KT_GPU_CC] &&
                            a->traits[KT_GPU_SMS] == b->traits[KT_GPU_SMS]));
}

/* With only its letters and digits, in lower case: a recording's "rtx3090" is an "RTX 3090". */
static kt_gpu with_normalised_name(const kt_gpu *gpu)
{
    kt_gpu plain = {0};
    char *end = plain.name;
    for (const char *c = gpu->name; *c != '\0'; c++)
        if (kt_is_name_char(*c) && *c != '_')
            *end++ = (char)(*c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c);
    return plain;
}

static bool is_one_name_in_other(const kt_gpu *a, const kt_gpu *b)
{
    const kt_gpu x = with_normalised_name(a);
    const kt_gpu y = with_normalised_name(b);
    return x.name[0] != '\0' && y.name[0] != '\0' &&
           (strstr(x.name, y.name) || strstr(y.name, x.name));
}

/* As rules see it. */
static kt_gpu with_traits(const kt_gpu *gpu)
{
    return kt_gpu_has_traits(gpu) ? *gpu : kt_gpu_typical(KT_DEFAULT_CC);
}

static similarity similarity_of(const kt_gpu *target, const kt_gpu *gpu)
{
    if (kt_gpu_is_same(target, gpu))
        return SAME_MODEL;
    if ((!kt_gpu_has_traits(target) || !kt_gpu_has_traits(gpu)) &&
        is_one_name_in_other(target, gpu))
        return SIMILAR_NAME;
    if (!kt_gpu_has_traits(gpu))
        return NOTHING_KNOWN;
    const int64_t cc = with_traits(target).traits[KT_GPU_CC];
    if (cc == gpu->traits[KT_GPU_CC])
        return SAME_CAPABILITY;
    return cc / 10 == gpu->traits[KT_GPU_CC] / 10 ? SAME_GENERATION : OTHER_GENERATION;
}

/* By ratio, in the traits that most decide which config wins. */
static double distance(const kt_gpu *target, const kt_gpu *gpu)
{
    static const kt_trait traits[] = {KT_GPU_CC, KT_GPU_SMS, KT_GPU_BANDWIDTH, KT_GPU_MAX_SHARED};
    const kt_gpu known = with_traits(target);
    kt_ratio ratio = {1, 1};
    for (size_t i = 0; i < KT_COUNT(traits); i++)
        if (known.traits[traits[i]] > 0 && gpu->traits[traits[i]] > 0)
            ratio = kt_ratio_times(ratio, (double)known.traits[traits[i]],
                                   (double)gpu->traits[traits[i]]);
    return kt_distance(ratio);
}

int kt_gpu_compare_similarity(const kt_gpu *target, const kt_gpu *a, const kt_gpu *b)
{
    const int by_similarity = (int)similarity_of(target, a) - (int)similarity_of(target, b);
    if (by_similarity != 0)
        return by_similarity;
    if (distance(target, a) != distance(target, b))
        return distance(target, a) < distance(target, b) ? -1 : 1;
    const int by_name = strcmp(a->name, b->name);
    return by_name != 0 ? by_name : memcmp(a->traits, b->traits, sizeof a->traits);
}
