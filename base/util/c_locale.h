/* An application's locale may write a decimal comma, which ktune's text never has. */
#ifndef KT_BASE_UTIL_C_LOCALE_H
#define KT_BASE_UTIL_C_LOCALE_H

#include <locale.h>

#include "base/util/scope.h"

/* `KT_SCOPED(kt_c_locale) locale = kt_c_locale_enter();` holds for this thread and this scope. */
typedef struct kt_c_locale {
    locale_t previous;
} kt_c_locale;

/* Asking for "C" allocates nothing. */
static inline kt_c_locale kt_c_locale_enter(void)
{
    return (kt_c_locale){uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0))};
}

static inline void kt_c_locale_free(const kt_c_locale *locale)
{
    freelocale(uselocale(locale->previous));
}

#endif
