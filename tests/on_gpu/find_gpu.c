/* Print the first GPU's name; or say why there is none, and fail. */
#include <stdio.h>
#include <stdlib.h>

#include "gpu/device.h"

int main(void)
{
    kt_gpu gpu;
    ktune_error err;
    const bool is_found = kt_device_describe(&gpu, 0, &err) == KTUNE_OK;
    puts(is_found ? gpu.name : err.message);
    return is_found ? EXIT_SUCCESS : EXIT_FAILURE;
}
