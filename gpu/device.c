#include "gpu/device.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/util/file.h"
#include "gpu/driver.h"

/* CU_DEVICE_ATTRIBUTE_MPS_ENABLED, which the first headers and drivers of CUDA 12 lack. */
#define ATTRIBUTE_MPS_ENABLED ((CUdevice_attribute)133)

ktune_status kt_device_count(int *out, ktune_error *err)
{
    KT_TRY(kt_driver_load(err));
    return KT_CUDA(err, cuDeviceGetCount, out);
}

static ktune_status find_device(CUdevice *out, int ordinal, ktune_error *err)
{
    int count;
    KT_TRY(kt_device_count(&count, err));
    if (ordinal >= count)
        return kt_fail(err, KTUNE_ERROR_NO_GPU, "there is no GPU %d: CUDA sees %d", ordinal, count);
    return KT_CUDA(err, cuDeviceGet, out, ordinal);
}

/* 0 where the driver will not say, as on some integrated GPUs. */
static int64_t optional_attribute(CUdevice device, CUdevice_attribute attribute)
{
    int value;
    return kt_cuda.cuDeviceGetAttribute(&value, attribute, device) == CUDA_SUCCESS ? value : 0;
}

/* 0 for an integrated GPU: the clock that it reports is not its memory's. */
static int64_t peak_bandwidth(CUdevice device)
{
    if (optional_attribute(device, CU_DEVICE_ATTRIBUTE_INTEGRATED))
        return 0;
    const int64_t kilohertz = optional_attribute(device, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
    const int64_t bits = optional_attribute(device, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
    return 2 * kilohertz * 1000 * bits / 8; /* two transfers a cycle */
}

static ktune_status describe(kt_gpu *out, CUdevice device, ktune_error *err)
{
    static const CUdevice_attribute attributes[] = {
        [KT_GPU_CC] = CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
        [KT_GPU_SMS] = CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
        [KT_GPU_WARP_SIZE] = CU_DEVICE_ATTRIBUTE_WARP_SIZE,
        [KT_GPU_MAX_THREADS] = CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
        [KT_GPU_MAX_THREADS_PER_SM] = CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR,
        [KT_GPU_MAX_BLOCKS_PER_SM] = CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR,
        [KT_GPU_MAX_SHARED] = CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
        [KT_GPU_SHARED_PER_SM] = CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
        [KT_GPU_REGISTERS_PER_SM] = CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR,
        [KT_GPU_L2_BYTES] = CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE,
    };
    int value;
    size_t memory;
    *out = (kt_gpu){0};
    KT_TRY(KT_CUDA(err, cuDeviceGetName, out->name, (int)sizeof out->name - 1, device));
    for (size_t trait = 0; trait < KT_COUNT(attributes); trait++) {
        KT_TRY(KT_CUDA(err, cuDeviceGetAttribute, &value, attributes[trait], device));
        out->traits[trait] = value;
    }
    KT_TRY(KT_CUDA(err, cuDeviceGetAttribute, &value, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                   device));
    KT_TRY(KT_CUDA(err, cuDeviceTotalMem_v2, &memory, device));
    out->traits[KT_GPU_CC] = 10 * out->traits[KT_GPU_CC] + value;
    out->traits[KT_GPU_MEMORY_BYTES] = (int64_t)memory;
    out->traits[KT_GPU_BANDWIDTH] = peak_bandwidth(device);
    return KTUNE_OK;
}

ktune_status kt_device_describe(kt_gpu *out, int ordinal, ktune_error *err)
{
    CUdevice device;
    KT_TRY(find_device(&device, ordinal, err));
    return describe(out, device, err);
}

ktune_status kt_device_current(int *out, ktune_error *err)
{
    CUdevice current;
    CUdevice device;
    KT_TRY(kt_driver_load(err));
    *out = 0;
    if (kt_cuda.cuCtxGetDevice(&current) != CUDA_SUCCESS)
        return KTUNE_OK;
    for (;; ++*out) {
        KT_TRY(find_device(&device, *out, err));
        if (device == current)
            return KTUNE_OK;
    }
}

ktune_status kt_device_describe_current(kt_gpu *out, ktune_error *err)
{
    CUdevice device;
    KT_TRY(kt_driver_load(err));
    if (kt_cuda.cuCtxGetDevice(&device) != CUDA_SUCCESS)
        KT_TRY(find_device(&device, 0, err));
    return describe(out, device, err);
}

/* A client finds the MPS daemon by this socket. */
static bool is_mps_daemon_present(void)
{
    const char *folder = kt_getenv("CUDA_MPS_PIPE_DIRECTORY");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/control", folder ? folder : "/tmp/nvidia-mps");
    return access(path, F_OK) == 0;
}

bool kt_device_is_under_mps(int ordinal)
{
    CUdevice device;
    int is_enabled;
    if (find_device(&device, ordinal, NULL) != KTUNE_OK)
        return false;
    if (kt_cuda.cuDeviceGetAttribute(&is_enabled, ATTRIBUTE_MPS_ENABLED, device) != CUDA_SUCCESS)
        return is_mps_daemon_present(); /* the driver is too old to say */
    return is_enabled;
}

bool kt_device_has_watchdog(int ordinal)
{
    CUdevice device;
    return find_device(&device, ordinal, NULL) == KTUNE_OK &&
           optional_attribute(device, CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT);
}

bool kt_device_is_open(int ordinal)
{
    CUdevice device;
    CUdevice current;
    int is_active = 0;
    if (find_device(&device, ordinal, NULL) != KTUNE_OK)
        return false;
    kt_cuda.cuDevicePrimaryCtxGetState(device, &(unsigned){0}, &is_active);
    return is_active || (kt_cuda.cuCtxGetDevice(&current) == CUDA_SUCCESS && current == device);
}

ktune_status kt_device_activate(int ordinal, ktune_error *err)
{
    CUdevice device;
    CUcontext context;
    KT_TRY(find_device(&device, ordinal, err));
    if (KT_CUDA(err, cuDevicePrimaryCtxRetain, &context, device) != KTUNE_OK)
        return kt_fail(err, KTUNE_ERROR_NO_GPU, "GPU %d cannot be used (%s)", ordinal,
                       err ? err->message : "");
    return KT_CUDA(err, cuCtxSetCurrent, context);
}
