/* The part of DLPack's ABI, version 1.3, that ktune uses. The names are the standard's. */
#ifndef KT_PYTHON_NATIVE_DLPACK_H
#define KT_PYTHON_NATIVE_DLPACK_H

#include <stdint.h>

enum { DLPACK_MAJOR_VERSION = 1, DLPACK_FLAG_BITMASK_READ_ONLY = 1 };
enum { kDLCUDA = 2, kDLCUDAManaged = 13 };
enum { kDLInt = 0, kDLUInt = 1, kDLFloat = 2, kDLBfloat = 4, kDLComplex = 5, kDLBool = 6 };
enum { kDLFloat8_e4m3fn = 10, kDLFloat8_e5m2 = 12 };

typedef struct DLPackVersion {
    uint32_t major;
    uint32_t minor;
} DLPackVersion;

typedef struct DLDevice {
    int32_t device_type;
    int32_t device_id;
} DLDevice;

typedef struct DLDataType {
    uint8_t code;
    uint8_t bits;
    uint16_t lanes;
} DLDataType;

typedef struct DLTensor {
    void *data;
    DLDevice device;
    int32_t ndim;
    DLDataType dtype;
    int64_t *shape;
    int64_t *strides; /* in elements; NULL if the tensor is contiguous */
    uint64_t byte_offset;
} DLTensor;

/* In a capsule named "dltensor". */
typedef struct DLManagedTensor {
    DLTensor dl_tensor;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensor *self);
} DLManagedTensor;

/* In a capsule named "dltensor_versioned". */
typedef struct DLManagedTensorVersioned {
    DLPackVersion version;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    DLTensor dl_tensor;
} DLManagedTensorVersioned;

/* In a capsule named "dlpack_exchange_api". A call that fails returns -1, and sets an exception. */
typedef struct DLPackExchangeAPI {
    DLPackVersion version;
    const struct DLPackExchangeAPI *prev_api;
    void (*unused[3])(void);
    int (*dltensor_from_py_object_no_sync)(void *py_object, DLTensor *out); /* may be NULL */
    int (*current_work_stream)(int32_t device_type, int32_t device_id, void **out);
} DLPackExchangeAPI;

#endif
