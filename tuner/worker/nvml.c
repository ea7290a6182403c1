#include "tuner/worker/nvml.h"

#include <dlfcn.h>
#include <stdio.h>

#include "gpu/driver.h"

enum { SUCCESS = 0 };

static unsigned attribute_of(int ordinal, CUdevice_attribute attribute)
{
    CUdevice device;
    int value = 0;
    if (kt_cuda.cuDeviceGet(&device, ordinal) == CUDA_SUCCESS)
        kt_cuda.cuDeviceGetAttribute(&value, attribute, device);
    return (unsigned)value;
}

bool kt_nvml_open(kt_nvml *out, int ordinal)
{
    int (*init)(void);
    int (*find_device)(const char *bus_id, void **device);
    char bus_id[32]; /* NVML numbers its GPUs in another order than CUDA does */
    *out = (kt_nvml){0};
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return false;
    *(void **)&init = dlsym(library, "nvmlInit_v2");
    *(void **)&find_device = dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2");
    if (!init || !find_device || init() != SUCCESS)
        return false;
    out->library = library;
    snprintf(bus_id, sizeof bus_id, "%08X:%02X:%02X.0",
             attribute_of(ordinal, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID),
             attribute_of(ordinal, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID),
             attribute_of(ordinal, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID));
    if (find_device(bus_id, &out->device) != SUCCESS)
        return false;
    *(void **)&out->total_energy = dlsym(library, "nvmlDeviceGetTotalEnergyConsumption");
    return true;
}

void kt_nvml_free(kt_nvml *nvml)
{
    int (*shut_down)(void);
    *(void **)&shut_down = nvml->library ? dlsym(nvml->library, "nvmlShutdown") : NULL;
    if (shut_down)
        shut_down();
    *nvml = (kt_nvml){0};
}

bool kt_nvml_read_energy(const kt_nvml *nvml, unsigned long long *millijoules)
{
    return nvml->total_energy && nvml->total_energy(nvml->device, millijoules) == SUCCESS;
}
