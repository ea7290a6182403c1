#include "base/util/strings.h"

#include <string.h>

ktune_status kt_strings_add(kt_strings *list, const char *string, kt_arena *arena, ktune_error *err)
{
    KT_TRY(KT_GOT(string, err));
    KT_TRY(KT_GROW(list->items, list->count, arena, err));
    list->items[list->count++] = string;
    return KTUNE_OK;
}

ktune_status kt_strings_split(kt_strings *list, const char *text, const char *separators,
                              kt_arena *arena, ktune_error *err)
{
    while (text && *(text += strspn(text, separators)) != '\0') {
        const size_t length = strcspn(text, separators);
        KT_TRY(kt_strings_add(list, kt_arena_copy(arena, text, length), arena, err));
        text += length;
    }
    return KTUNE_OK;
}

bool kt_strings_have(const kt_strings *list, const char *string)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], string) == 0)
            return true;
    return false;
}
