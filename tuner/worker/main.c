/* libexec/ktune/ktune-helper, for programs other than `tune` that run sessions. */
#include <stdio.h>
#include <stdlib.h>

#include "tuner/worker/helper.h"

int main(int argc, char **argv)
{
    const int status = kt_helper_main(argc, argv);
    if (status < 0)
        fputs("ktune starts this program to compile and run kernels. To tune, run `tune`.\n",
              stderr);
    return status < 0 ? EXIT_FAILURE : status;
}
