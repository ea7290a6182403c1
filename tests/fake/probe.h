/* What the fake driver lets a test in its own process see and change. */
#ifndef KT_TESTS_FAKE_PROBE_H
#define KT_TESTS_FAKE_PROBE_H

#include <stddef.h>

/* The library exports one of these, as `fake_cuda_probe`. */
typedef struct fake_probe {
    size_t live_allocations;
    size_t live_modules;
    size_t live_textures;
    size_t allocations; /* ever made, as are the next four */
    size_t tensor_maps;
    size_t textures;
    size_t module_loads;
    size_t kernels_run;

    char last_kernel[256]; /* as in "saxpy<256, 4>" */
    unsigned last_grid;
    unsigned last_block;

    char failing_call[64];    /* this call returns `failure`... */
    long calls_until_failure; /* ...when this counts down to 0; always, if it is negative */
    int failure;
} fake_probe;

#endif
