/* How long one batch may take to compile. */
#ifndef KT_TUNER_COMPILE_TIME_LIMIT_H
#define KT_TUNER_COMPILE_TIME_LIMIT_H

#include <stdlib.h>

#include "base/util/file.h"

static inline double kt_compile_limit_s(void)
{
    enum { USUAL_LIMIT_S = 120 };
    const char *chosen = kt_getenv("KTUNE_COMPILE_TIMEOUT");
    const double seconds = chosen ? strtod(chosen, NULL) : 0;
    return seconds > 0 ? seconds : USUAL_LIMIT_S;
}

#endif
