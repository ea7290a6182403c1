/* The inside of the fake driver. README.md describes its behaviour. */
#ifndef KT_TESTS_FAKE_FAKE_H
#define KT_TESTS_FAKE_FAKE_H

#include "gpu/driver.h"
#include "tests/fake/probe.h"

enum {
    FAKE_MAX_DEVICES = 16,
    FAKE_MAX_THREADS = 1024,
    FAKE_DEFAULT_SHARED = 48 * 1024,
    FAKE_MAX_PARAMETERS = 64,
    FAKE_MAX_TEMPLATE_ARGS = 16,
};

typedef struct fake_device {
    char name[256];
    int cc;
    int max_shared;
} fake_device;

typedef struct fake_settings {
    fake_device devices[FAKE_MAX_DEVICES];
    int failing_device; /* the only one that FAKE_CUDA_FAIL holds for; -1 for all */
    const char *trace;
    int cc; /* this and max_shared are of the device that the process opened last */
    int sms;
    int count;
    int max_shared;
    size_t memory_bytes;
    size_t l2_bytes;
    double noise;
    double warmup_us;
    double kernel_us;
    double pdl_gain_us;
    double pdl_cost_us;
    double watchdog_us; /* 0 for no watchdog */
    uint64_t seed;
    bool is_integrated;
    int mps; /* negative for a driver that cannot say */
} fake_settings;

extern fake_settings fake_gpu;
extern fake_probe fake_cuda_probe;

struct CUctx_st {
    unsigned long long id;
    CUdevice device;
    CUresult fault;    /* it sticks */
    double clock_us;   /* the scripted time at which the queued work ends */
    double busy_until; /* the real time until which a kernel hangs */
};

/* The calling thread's context, or NULL. */
CUcontext fake_context(void);

/* Calls. One lock covers the whole driver. */

typedef enum fake_need { FAKE_NEEDS_INIT, FAKE_NEEDS_CONTEXT } fake_need;

CUresult fake_enter(const char *call, fake_need need);
void fake_leave(const CUresult *entry);

#define FAKE_REQUIRE(condition, error)                                                             \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return error;                                                                          \
    } while (0)

#define FAKE_TRY(call)                                                                             \
    do {                                                                                           \
        const CUresult tried_ = (call);                                                            \
        FAKE_REQUIRE(tried_ == CUDA_SUCCESS, tried_);                                              \
    } while (0)

/* The first line of a driver call: hold the lock until it returns, and fail if it must. */
#define FAKE_ENTER(need)                                                                           \
    __attribute__((cleanup(fake_leave))) const CUresult entry_ = fake_enter(__func__, need);       \
    FAKE_TRY(entry_)

/* Zeroed; it aborts if the host has no memory. */
void *fake_new(size_t size);

/* Kernels. */

/* One kernel, copy or memset as it runs. */
typedef struct fake_run {
    CUfunction function;
    unsigned grid[3];
    unsigned block[3];
    unsigned shared_bytes;
    unsigned cluster_blocks; /* 0 without that attribute */
    bool is_cooperative;
    bool is_dependent; /* a programmatic dependent launch */
    const unsigned char *parameters;
    double micros;       /* what it has taken so far */
    double hang_seconds; /* of real time */
    CUresult fault;
} fake_run;

typedef struct fake_kernel {
    const char *name; /* NULL ends a list */
    void (*run)(fake_run *run);
} fake_kernel;

extern const fake_kernel fake_support_kernels[];
extern const fake_kernel fake_builtin_kernels[];
extern const fake_kernel fake_span_kernels[];
extern const fake_kernel fake_scripted_kernels[];
extern const fake_kernel fake_user_kernels[];
extern const fake_kernel fake_argument_kernels[];

struct CUfunc_st {
    CUmodule module;
    CUfunction next;
    char *symbol;
    char label[256]; /* "saxpy<256, 4>" */
    char template_args[FAKE_MAX_TEMPLATE_ARGS][64];
    const fake_kernel *kernel; /* NULL if there is no callback */
    size_t parameter_count;
    size_t parameter_offsets[FAKE_MAX_PARAMETERS];
    size_t parameter_sizes[FAKE_MAX_PARAMETERS];
    int registers;
    int max_threads;
    int static_shared_bytes;
    int max_dynamic_shared_bytes;
    bool allows_large_clusters;
    unsigned calls; /* since it was loaded */
};

typedef struct fake_variable {
    struct fake_variable *next;
    char *symbol;
    size_t size;
    CUdeviceptr address; /* 0 until it is first asked for; it then holds no zeros, as new memory */
} fake_variable;

/* It outlives its unloading, so that a later use is an error and not a crash. */
struct CUmod_st {
    CUcontext context; /* NULL once unloaded */
    CUmodule older;
    CUfunction functions;
    fake_variable *variables;
};

/* Give `module` the kernels and variables of a cubin. */
CUresult fake_cubin_read(CUmodule module, const void *image);

/* A kernel's parameter, which must have the size of `type`. */
#define FAKE_PARAMETER(run, index, type) (*(type const *)fake_parameter(run, index, sizeof(type)))
const void *fake_parameter(const fake_run *run, size_t index, size_t size);

/* The variable of the kernel's module whose symbol has `name` in it; NULL if it was never set. */
const void *fake_variable_data(const fake_run *run, const char *name);

/* A template argument that is a number, a boolean or an enumerator. */
long long fake_template_number(const fake_run *run, size_t index);

/* Memory. */

CUresult fake_allocate(CUdeviceptr *dptr, size_t bytesize);
CUresult fake_free(CUdeviceptr dptr);

/* Pay for an access. If it is misaligned, or not within an allocation, the run faults: false. */
bool fake_touch(fake_run *run, const void *address, size_t count, size_t element_size);

/* Descriptors. */

/* What a CUtensorMap holds here. As in the driver's call, the innermost axis is first. */
typedef struct fake_tensor_map {
    const char *start; /* NULL unless it was encoded */
    uint64_t shape[5];
    uint64_t strides[5]; /* in bytes; the first is the element's size */
    uint32_t box[5];
    uint8_t rank;
    uint8_t type;
    uint8_t swizzle_bytes;
} fake_tensor_map;

/* A kernel's parameter. If it was not encoded, or its memory is gone, the run faults: false. */
bool fake_take_tensor_map(fake_tensor_map *out, fake_run *run, size_t index);

typedef struct fake_texture {
    const char *start; /* NULL once it is destroyed */
    size_t width;
    size_t height;
    size_t pitch;
    CUarray_format format;
    CUDA_TEXTURE_DESC sampling;
} fake_texture;

/* Likewise. */
bool fake_take_texture(fake_texture *out, fake_run *run, size_t index);

/* As tex2D<float>() of a texture of floats, whose coordinates are texels. */
float fake_texture_sample(const fake_texture *texture, float x, float y);

/* Streams. */

typedef struct fake_work {
    enum { FAKE_KERNEL, FAKE_SET, FAKE_COPY, FAKE_RECORD } kind;
    fake_run run;
    _Alignas(16) unsigned char parameters[512];
    void *to;
    const void *from;
    size_t size;
    unsigned char byte;
    CUevent event;
} fake_work;

/* Do the work, or add it to the stream's capture. */
CUresult fake_submit(CUstream stream, const fake_work *work);

/* Run a copy or a memset. */
void fake_transfer(fake_run *run, const fake_work *work);

/* Do some work in the current context, at one speed. */
void fake_perform(const fake_work *items, size_t count, double overhead_us);

/* Wait for the current context's work, without holding the lock meanwhile. */
CUresult fake_wait(void);

/* For calls that a capture forbids, such as allocation: fails, and spoils the capture. */
CUresult fake_check_unsafe_call(void);

struct CUevent_st {
    bool is_recorded;
    double time_us;
};

#endif
