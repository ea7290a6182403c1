#include "base/code/target.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util/text.h"

const char *kt_target_parse(kt_target *out, const char *text)
{
    const bool is_ptx = kt_starts_with(text, "compute_");
    if (!is_ptx && !kt_starts_with(text, "sm_"))
        return NULL;
    const char *digits = strchr(text, '_') + 1;
    char *end;
    const long cc = strtol(digits, &end, 10);
    if (!kt_is_digit(digits[0]) || cc < 10 || cc > 999)
        return NULL;
    *out = (kt_target){.cc = (int)cc, .is_ptx = is_ptx};
    if (*end == 'a' || *end == 'f')
        out->suffix = *end++;
    return end;
}

kt_target_text kt_target_format(kt_target target)
{
    kt_target_text out;
    snprintf(out.text, sizeof out.text, "%s_%d%.1s", target.is_ptx ? "compute" : "sm", target.cc,
             &target.suffix);
    return out;
}

/* These share no machine code with the other GPUs of their generation. */
static bool is_tegra(int cc)
{
    return cc == 53 || cc == 62 || cc == 72 || cc == 87 || cc == 88 || cc == 101 || cc == 110;
}

bool kt_target_runs_on(kt_target target, int cc)
{
    if (target.cc >= cc || target.suffix == 'a' || is_tegra(target.cc))
        return target.cc == cc;
    if (target.is_ptx && !target.suffix)
        return true;
    return target.cc / 10 == cc / 10 && !is_tegra(cc);
}
