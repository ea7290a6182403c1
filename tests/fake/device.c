/* What the driver says about itself and its GPUs. */
#include "tests/fake/fake.h"

#include <stdio.h>
#include <stdlib.h>

#define ATTRIBUTE_MPS_ENABLED ((CUdevice_attribute)133) /* CUDA 12.0 has no name for it */

/* clang-format off */
static const struct {
    CUresult code;
    const char *name;
    const char *meaning;
} errors[] = {
#define ERROR(name, meaning) {CUDA_ERROR_##name, "CUDA_ERROR_" #name, meaning}
    {CUDA_SUCCESS, "CUDA_SUCCESS", "no error"},
    ERROR(INVALID_VALUE, "invalid argument"),
    ERROR(OUT_OF_MEMORY, "out of memory"),
    ERROR(NOT_INITIALIZED, "initialization error"),
    ERROR(DEVICE_UNAVAILABLE, "the device is busy or unavailable"),
    ERROR(NO_DEVICE, "no CUDA-capable device is detected"),
    ERROR(INVALID_DEVICE, "invalid device ordinal"),
    ERROR(INVALID_IMAGE, "device kernel image is invalid"),
    ERROR(INVALID_CONTEXT, "invalid device context"),
    ERROR(NO_BINARY_FOR_GPU, "no kernel image is available for the device"),
    ERROR(INVALID_HANDLE, "invalid resource handle"),
    ERROR(ILLEGAL_STATE, "the operation cannot be performed in the present state"),
    ERROR(NOT_FOUND, "named symbol not found"),
    ERROR(NOT_READY, "device not ready"),
    ERROR(ILLEGAL_ADDRESS, "an illegal memory access was encountered"),
    ERROR(LAUNCH_OUT_OF_RESOURCES, "too many resources requested for launch"),
    ERROR(LAUNCH_TIMEOUT, "the launch timed out and was terminated"),
    ERROR(CONTEXT_IS_DESTROYED, "context is destroyed"),
    ERROR(MISALIGNED_ADDRESS, "misaligned address"),
    ERROR(LAUNCH_FAILED, "unspecified launch failure"),
    ERROR(NOT_SUPPORTED, "operation not supported"),
    ERROR(STREAM_CAPTURE_UNSUPPORTED, "operation not permitted when stream is capturing"),
    ERROR(STREAM_CAPTURE_INVALIDATED, "an earlier error spoilt the capture"),
    ERROR(STREAM_CAPTURE_IMPLICIT, "the legacy stream would depend on a capturing stream"),
    ERROR(COOPERATIVE_LAUNCH_TOO_LARGE, "too many blocks in cooperative launch"),
    ERROR(INVALID_CLUSTER_SIZE, "invalid cluster size"),
    ERROR(UNKNOWN, "unknown error"),
#undef ERROR
};
/* clang-format on */

static CUresult describe_error(CUresult code, const char **out, bool wants_name)
{
    *out = NULL;
    for (size_t i = 0; i < KT_COUNT(errors); i++)
        if (errors[i].code == code)
            *out = wants_name ? errors[i].name : errors[i].meaning;
    return *out ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
    return describe_error(error, pStr, true);
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
    return describe_error(error, pStr, false);
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    const char *setting = getenv("FAKE_CUDA_VERSION"); /* it is asked before cuInit */
    *driverVersion = setting ? (int)strtol(setting, NULL, 10) : CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    FAKE_ENTER(FAKE_NEEDS_INIT);
    *count = fake_gpu.count;
    return CUDA_SUCCESS;
}

static CUresult check_device(int device)
{
    return device >= 0 && device < fake_gpu.count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    FAKE_ENTER(FAKE_NEEDS_INIT);
    *device = ordinal;
    return check_device(ordinal);
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    FAKE_ENTER(FAKE_NEEDS_INIT);
    FAKE_TRY(check_device(dev));
    snprintf(name, (size_t)len, "%s", fake_gpu.devices[dev].name);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice dev)
{
    FAKE_ENTER(FAKE_NEEDS_INIT);
    *bytes = fake_gpu.memory_bytes;
    return check_device(dev);
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    FAKE_ENTER(FAKE_NEEDS_INIT);
    FAKE_TRY(check_device(dev));
    FAKE_REQUIRE(attrib != ATTRIBUTE_MPS_ENABLED || fake_gpu.mps >= 0, CUDA_ERROR_INVALID_VALUE);
    const fake_device *device = &fake_gpu.devices[dev];
    const struct {
        CUdevice_attribute attribute;
        int value;
    } known[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device->cc / 10},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device->cc % 10},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, fake_gpu.sms},
        {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, FAKE_MAX_THREADS},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 2048},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, 32},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, FAKE_DEFAULT_SHARED},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, device->max_shared},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, device->max_shared + 1024},
        {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, 65536},
        {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, (int)fake_gpu.l2_bytes},
        {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 2000000},
        {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 256},
        {CU_DEVICE_ATTRIBUTE_INTEGRATED, fake_gpu.is_integrated},
        {CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT, fake_gpu.watchdog_us > 0},
        {ATTRIBUTE_MPS_ENABLED, fake_gpu.mps},
        {CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, dev + 10},
    };
    *pi = 0;
    for (size_t i = 0; i < KT_COUNT(known); i++)
        if (known[i].attribute == attrib)
            *pi = known[i].value;
    return CUDA_SUCCESS;
}
