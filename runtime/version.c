#include <ktune/ktune.h>

const char *ktune_version(void)
{
    return KTUNE_VERSION;
}
