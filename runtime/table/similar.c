/* Which GPUs are alike. */
#include <string.h>

#include "runtime/table/loader.h"

/* The closest first. */
typedef enum similarity {
    SAME_MODEL,
    SIMILAR_NAME,
    SAME_MODEL_NUMBER,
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

/* A name with only its letters and digits, in lower case: "rtx3090" is an "RTX 3090". */
typedef struct plain_name {
    char text[sizeof(kt_gpu){0}.name];
    bool is_word_edge[sizeof(kt_gpu){0}.name]; /* before each character, and at the end */
    size_t length;
} plain_name;

static plain_name plain_name_of(const kt_gpu *gpu)
{
    plain_name plain = {.is_word_edge[0] = true};
    for (const char *c = gpu->name; *c != '\0'; c++) {
        if (kt_is_name_char(*c) && *c != '_')
            plain.text[plain.length++] = (char)(*c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c);
        else
            plain.is_word_edge[plain.length] = true;
    }
    plain.is_word_edge[plain.length] = true;
    return plain;
}

/* As whole words, so that an H20 is no H200, and an H200 no GH200. */
static bool contains(const plain_name *name, const char *part, size_t length)
{
    for (size_t at = 0; length > 0 && at + length <= name->length; at++)
        if (name->is_word_edge[at] && name->is_word_edge[at + length] &&
            memcmp(name->text + at, part, length) == 0)
            return true;
    return false;
}

/*
 * The first word with a digit, such as "a100". It is empty if that starts with the digit, since a
 * bare number recurs across generations: a Quadro RTX 6000 is no RTX 6000 Ada.
 */
static plain_name model_number_of(const plain_name *name)
{
    plain_name model = {0};
    size_t start = strcspn(name->text, "0123456789");
    while (!name->is_word_edge[start])
        start--;
    if (start == name->length || kt_is_digit(name->text[start]))
        return model;
    do
        model.text[model.length] = name->text[start + model.length];
    while (!name->is_word_edge[start + ++model.length]);
    return model;
}

static similarity similarity_of_names(const kt_gpu *a, const kt_gpu *b)
{
    const plain_name x = plain_name_of(a);
    const plain_name y = plain_name_of(b);
    if (contains(&x, y.text, y.length) || contains(&y, x.text, x.length))
        return SIMILAR_NAME;
    const plain_name models[] = {model_number_of(&x), model_number_of(&y)};
    return models[0].length > 0 && kt_streq(models[0].text, models[1].text) ? SAME_MODEL_NUMBER
                                                                            : NOTHING_KNOWN;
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
    if (!kt_gpu_has_traits(target) || !kt_gpu_has_traits(gpu)) {
        const similarity by_name = similarity_of_names(target, gpu);
        if (by_name != NOTHING_KNOWN || !kt_gpu_has_traits(gpu))
            return by_name;
    }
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
                                   (double)known.traits[traits[i]], (double)gpu->traits[traits[i]]);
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
