#include "gpu/descriptors.h"

#include <stdlib.h>
#include <string.h>

#include "base/util/hash.h"

/* All that a descriptor is made from. It has no padding, so it is compared and hashed as bytes. */
typedef struct description {
    CUdeviceptr buffer;
    int64_t type;
    int64_t rank;
    int64_t fields[KT_FIELD_COUNT];
} description;

typedef struct kt_latest_descriptor {
    description from;
    kt_bits value;
    unsigned char tensor_map[sizeof(CUtensorMap)]; /* a launch needs none of its alignment */
} latest_descriptor;

static uint64_t in_bytes(const description *d, size_t field)
{
    return (uint64_t)d->fields[field] * kt_type_size((kt_type)d->type);
}

static CUdeviceptr first_element(const description *d)
{
    return d->buffer + in_bytes(d, KT_FIELD_OFFSET);
}

/* Tensor maps. */

/* The type matters to reductions and to NaN. Any that the driver lacks is copied as its bits. */
static CUtensorMapDataType tensor_type(kt_type type)
{
    switch (type) {
    case KT_I32:
        return CU_TENSOR_MAP_DATA_TYPE_INT32;
    case KT_I64:
        return CU_TENSOR_MAP_DATA_TYPE_INT64;
    case KT_F16:
        return CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
    case KT_BF16:
        return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
    case KT_F32:
        return CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
    case KT_F64:
        return CU_TENSOR_MAP_DATA_TYPE_FLOAT64;
    default:
        return kt_type_size(type) == 1   ? CU_TENSOR_MAP_DATA_TYPE_UINT8
               : kt_type_size(type) == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
               : kt_type_size(type) == 4 ? CU_TENSOR_MAP_DATA_TYPE_UINT32
                                         : CU_TENSOR_MAP_DATA_TYPE_UINT64;
    }
}

static CUtensorMapSwizzle swizzle_of(int64_t bytes)
{
    return bytes == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
           : bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
           : bytes == 32 ? CU_TENSOR_MAP_SWIZZLE_32B
                         : CU_TENSOR_MAP_SWIZZLE_NONE;
}

static CUtensorMapL2promotion promotion_of(int64_t bytes)
{
    return bytes == 256   ? CU_TENSOR_MAP_L2_PROMOTION_L2_256B
           : bytes == 128 ? CU_TENSOR_MAP_L2_PROMOTION_L2_128B
           : bytes == 64  ? CU_TENSOR_MAP_L2_PROMOTION_L2_64B
                          : CU_TENSOR_MAP_L2_PROMOTION_NONE;
}

/* The driver lists the innermost axis first, and leaves out that one's stride. */
static ktune_status encode(latest_descriptor *latest, const description *d, ktune_error *err)
{
    static const cuuint32_t every_element[KT_MAX_RANK] = {1, 1, 1, 1, 1};
    const size_t rank = (size_t)d->rank;
    cuuint64_t shape[KT_MAX_RANK] = {0};
    cuuint64_t strides[KT_MAX_RANK] = {0};
    cuuint32_t box[KT_MAX_RANK] = {0};
    for (size_t i = 0; i < rank; i++) {
        const size_t axis = rank - 1 - i;
        shape[i] = (cuuint64_t)d->fields[KT_FIELD_SHAPE + axis];
        strides[i] = in_bytes(d, KT_FIELD_STRIDES + axis);
        box[i] = (cuuint32_t)d->fields[KT_FIELD_BOX + axis];
    }
    void *start = (void *)(uintptr_t)first_element(d); /* NOLINT(performance-no-int-to-ptr) */
    _Alignas(128) CUtensorMap map;
    KT_TRY(KT_CUDA(err, cuTensorMapEncodeTiled, &map, tensor_type((kt_type)d->type),
                   (cuuint32_t)rank, start, shape, strides + 1, box, every_element,
                   CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle_of(d->fields[KT_FIELD_SWIZZLE]),
                   promotion_of(d->fields[KT_FIELD_L2_PROMOTION]),
                   d->fields[KT_FIELD_FILLS_NAN] ? CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA
                                                 : CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
    memcpy(latest->tensor_map, &map, sizeof map);
    latest->value = (uintptr_t)latest->tensor_map;
    return KTUNE_OK;
}

/* Textures. */

static CUDA_RESOURCE_DESC describe_memory(const description *d)
{
    static const CUarray_format formats[KT_EXTRA_COMPONENT] = {
        [KT_I8] = CU_AD_FORMAT_SIGNED_INT8,   [KT_U8] = CU_AD_FORMAT_UNSIGNED_INT8,
        [KT_I16] = CU_AD_FORMAT_SIGNED_INT16, [KT_U16] = CU_AD_FORMAT_UNSIGNED_INT16,
        [KT_I32] = CU_AD_FORMAT_SIGNED_INT32, [KT_U32] = CU_AD_FORMAT_UNSIGNED_INT32,
        [KT_F16] = CU_AD_FORMAT_HALF,         [KT_F32] = CU_AD_FORMAT_FLOAT};
    const CUarray_format format = formats[kt_type_component((kt_type)d->type)];
    const unsigned channels = kt_type_width((kt_type)d->type);
    CUDA_RESOURCE_DESC memory;
    memset(&memory, 0, sizeof memory); /* an initializer would leave the rest of the union */
    if (d->rank == 1) {
        memory.resType = CU_RESOURCE_TYPE_LINEAR;
        memory.res.linear.devPtr = first_element(d);
        memory.res.linear.format = format;
        memory.res.linear.numChannels = channels;
        memory.res.linear.sizeInBytes = in_bytes(d, KT_FIELD_SHAPE);
    } else {
        memory.resType = CU_RESOURCE_TYPE_PITCH2D;
        memory.res.pitch2D.devPtr = first_element(d);
        memory.res.pitch2D.format = format;
        memory.res.pitch2D.numChannels = channels;
        memory.res.pitch2D.height = (size_t)d->fields[KT_FIELD_SHAPE];
        memory.res.pitch2D.width = (size_t)d->fields[KT_FIELD_SHAPE + 1];
        memory.res.pitch2D.pitchInBytes = in_bytes(d, KT_FIELD_STRIDES);
    }
    return memory;
}

static CUDA_TEXTURE_DESC describe_sampling(const description *d)
{
    static const CUaddress_mode modes[] = {[KT_CLAMP] = CU_TR_ADDRESS_MODE_CLAMP,
                                           [KT_BORDER] = CU_TR_ADDRESS_MODE_BORDER,
                                           [KT_WRAP] = CU_TR_ADDRESS_MODE_WRAP,
                                           [KT_MIRROR] = CU_TR_ADDRESS_MODE_MIRROR};
    const CUaddress_mode mode = modes[d->fields[KT_FIELD_ADDRESS_MODE]];
    const bool keeps_integers =
        !kt_type_is_float((kt_type)d->type) && !d->fields[KT_FIELD_NORMALIZES_INTEGERS];
    return (CUDA_TEXTURE_DESC){
        .addressMode = {mode, mode, mode},
        .filterMode =
            d->fields[KT_FIELD_IS_LINEAR] ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT,
        .flags = (keeps_integers ? CU_TRSF_READ_AS_INTEGER : 0U) |
                 (d->fields[KT_FIELD_NORMALIZES_COORDINATES] ? CU_TRSF_NORMALIZED_COORDINATES : 0U),
    };
}

/* The driver may allocate, which would spoil any thread's capture unless this one is relaxed. */
static ktune_status create_texture(CUtexObject *out, const description *d, ktune_error *err)
{
    const CUDA_RESOURCE_DESC memory = describe_memory(d);
    const CUDA_TEXTURE_DESC sampling = describe_sampling(d);
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    KT_TRY(KT_CUDA(err, cuThreadExchangeStreamCaptureMode, &mode));
    const ktune_status status = KT_CUDA(err, cuTexObjectCreate, out, &memory, &sampling, NULL);
    kt_cuda.cuThreadExchangeStreamCaptureMode(&mode);
    return status;
}

/* The map holds each handle as a pointer. A handle is never 0. */
static ktune_status find_texture(kt_map *textures, CUtexObject *out, const description *d,
                                 ktune_error *err)
{
    const uint64_t key = kt_hash_bytes(0, d, sizeof *d);
    CUtexObject texture = (uintptr_t)kt_map_get(textures, key);
    if (!texture) {
        KT_TRY(create_texture(&texture, d, err));
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        const ktune_status status = kt_map_put(textures, key, (void *)(uintptr_t)texture, err);
        if (status != KTUNE_OK) {
            kt_cuda.cuTexObjectDestroy(texture);
            return status;
        }
    }
    *out = texture;
    return KTUNE_OK;
}

/* Both. */

static ktune_status update(kt_descriptors *descriptors, kt_bits *values, size_t arg,
                           const kt_operand *operand, ktune_error *err)
{
    static const CUtensorMap blank;
    const bool is_texture = operand->arg->role == KT_ROLE_TEXTURE;
    latest_descriptor *latest = &descriptors->latest[arg];
    if (!operand->is_present) {
        values[arg] = is_texture ? 0 : (uintptr_t)&blank;
        return KTUNE_OK;
    }
    description d = {.buffer = values[operand->arg->members[0]],
                     .type = operand->type,
                     .rank = (int64_t)operand->arg->descriptor->rank};
    memcpy(d.fields, operand->fields->values, sizeof d.fields);
    if (memcmp(&d, &latest->from, sizeof d) != 0) {
        KT_TRY(is_texture ? find_texture(&descriptors->textures, &latest->value, &d, err)
                          : encode(latest, &d, err));
        latest->from = d;
    }
    values[arg] = latest->value;
    return KTUNE_OK;
}

ktune_status kt_descriptors_update(kt_descriptors *descriptors, kt_bits *values,
                                   const kt_recipe *recipe, ktune_error *err)
{
    if (recipe->descriptor_count > 0 && !descriptors->latest)
        KT_TRY(KT_GOT(
            descriptors->latest = calloc(recipe->operand_count, sizeof(latest_descriptor)), err));
    for (size_t i = 0; i < recipe->descriptor_count; i++) {
        const size_t arg = recipe->descriptors[i];
        const kt_operand *operand = &recipe->operands[arg];
        const ktune_status status = update(descriptors, values, arg, operand, err);
        if (status != KTUNE_OK) {
            kt_error_prefix(err, "cannot make '%s': ", operand->arg->name);
            return status;
        }
    }
    return KTUNE_OK;
}

void kt_descriptors_destroy_textures(const kt_descriptors *descriptors)
{
    const kt_map *textures = &descriptors->textures;
    for (size_t i = 0; i < textures->capacity; i++)
        if (textures->entries[i].value)
            kt_cuda.cuTexObjectDestroy((uintptr_t)textures->entries[i].value);
}

void kt_descriptors_free(kt_descriptors *descriptors)
{
    free(descriptors->latest);
    kt_map_free(&descriptors->textures);
    *descriptors = (kt_descriptors){0};
}
