/* NVML, which comes with the driver and is loaded at run time. ktune only ever reads from it. */
#ifndef KT_TUNER_WORKER_NVML_H
#define KT_TUNER_WORKER_NVML_H

#include <stdbool.h>

typedef struct kt_nvml {
    void *library; /* for dlsym(); NULL unless it is open */
    void *device;  /* an nvmlDevice_t */
    int (*total_energy)(void *device, unsigned long long *millijoules); /* may be NULL */
} kt_nvml;

/* Open it for the GPU with this CUDA ordinal. False if NVML, or the GPU in it, is not there. */
bool kt_nvml_open(kt_nvml *out, int ordinal);

/* Accepts one that is zeroed, or failed to open. */
void kt_nvml_free(kt_nvml *nvml);

/* The energy that the board has used since the driver was loaded. False if it has no counter. */
bool kt_nvml_read_energy(const kt_nvml *nvml, unsigned long long *millijoules);

#endif
