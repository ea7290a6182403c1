/* Tensor maps and texture objects, with the demands that cuda.h lists and an H100's limits. */
#include "tests/fake/fake.h"

#include <math.h>
#include <string.h>

#define REQUIRE_VALID(condition) FAKE_REQUIRE(condition, CUDA_ERROR_INVALID_VALUE)

_Static_assert(sizeof(fake_tensor_map) <= sizeof(CUtensorMap), "a map holds it");

static const struct {
    unsigned bytes;
    bool is_float;
} tensor_types[] = {
    [CU_TENSOR_MAP_DATA_TYPE_UINT8] = {1, false},  [CU_TENSOR_MAP_DATA_TYPE_UINT16] = {2, false},
    [CU_TENSOR_MAP_DATA_TYPE_UINT32] = {4, false}, [CU_TENSOR_MAP_DATA_TYPE_INT32] = {4, false},
    [CU_TENSOR_MAP_DATA_TYPE_UINT64] = {8, false}, [CU_TENSOR_MAP_DATA_TYPE_INT64] = {8, false},
    [CU_TENSOR_MAP_DATA_TYPE_FLOAT16] = {2, true}, [CU_TENSOR_MAP_DATA_TYPE_FLOAT32] = {4, true},
    [CU_TENSOR_MAP_DATA_TYPE_FLOAT64] = {8, true}, [CU_TENSOR_MAP_DATA_TYPE_BFLOAT16] = {2, true},
};

static CUresult check_tensor_map(const fake_tensor_map *map)
{
    const uint64_t row_bytes = map->box[0] * map->strides[0];
    uint64_t box_bytes = map->strides[0];
    REQUIRE_VALID(map->start && (uintptr_t)map->start % 16 == 0);
    for (size_t i = 0; i < map->rank; i++) {
        REQUIRE_VALID(map->shape[i] >= 1 && map->shape[i] <= 1ULL << 32);
        REQUIRE_VALID(i == 0 || (map->strides[i] % 16 == 0 && map->strides[i] < 1ULL << 40));
        REQUIRE_VALID(map->box[i] >= 1 && map->box[i] <= 256);
        box_bytes *= map->box[i];
    }
    REQUIRE_VALID(row_bytes % 16 == 0 && box_bytes <= (uint64_t)fake_gpu.max_shared);
    REQUIRE_VALID(map->swizzle_bytes == 0 || row_bytes <= map->swizzle_bytes);
    return CUDA_SUCCESS;
}

CUresult cuTensorMapEncodeTiled(CUtensorMap *tensorMap, CUtensorMapDataType tensorDataType,
                                cuuint32_t tensorRank, void *globalAddress,
                                const cuuint64_t *globalDim, const cuuint64_t *globalStrides,
                                const cuuint32_t *boxDim, const cuuint32_t *elementStrides,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion l2Promotion, CUtensorMapFloatOOBfill oobFill)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    FAKE_REQUIRE(fake_gpu.cc >= 90 && interleave == CU_TENSOR_MAP_INTERLEAVE_NONE &&
                     tensorDataType <= CU_TENSOR_MAP_DATA_TYPE_BFLOAT16,
                 CUDA_ERROR_NOT_SUPPORTED);
    REQUIRE_VALID(tensorMap && (uintptr_t)tensorMap % 64 == 0 && tensorRank >= 1 &&
                  tensorRank <= 5);
    REQUIRE_VALID(globalDim && globalStrides && boxDim && elementStrides);
    REQUIRE_VALID(swizzle <= CU_TENSOR_MAP_SWIZZLE_128B &&
                  l2Promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B);
    REQUIRE_VALID(oobFill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE ||
                  tensor_types[tensorDataType].is_float);
    fake_tensor_map map = {.start = globalAddress,
                           .rank = (uint8_t)tensorRank,
                           .type = (uint8_t)tensorDataType,
                           .swizzle_bytes = (uint8_t)(swizzle ? 16U << swizzle : 0)};
    for (size_t i = 0; i < tensorRank; i++) {
        REQUIRE_VALID(elementStrides[i] >= 1 && elementStrides[i] <= 8);
        map.shape[i] = globalDim[i];
        map.strides[i] = i > 0 ? globalStrides[i - 1] : tensor_types[tensorDataType].bytes;
        map.box[i] = boxDim[i];
    }
    FAKE_TRY(check_tensor_map(&map));
    memcpy(tensorMap, &map, sizeof map);
    fake_cuda_probe.tensor_maps++;
    return CUDA_SUCCESS;
}

bool fake_take_tensor_map(fake_tensor_map *out, fake_run *run, size_t index)
{
    memcpy(out, fake_parameter(run, index, sizeof(CUtensorMap)), sizeof *out);
    size_t bytes = out->start ? out->strides[0] : 1;
    for (size_t i = 0; i < out->rank; i++)
        bytes += (out->shape[i] - 1) * out->strides[i];
    return fake_touch(run, out->start, bytes, 1);
}

/* Textures. A handle is the address of a record that is never freed, so a late use is a fault. */

static size_t channel_bytes(CUarray_format format)
{
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
        return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        return 2;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return 4;
    default:
        return 0;
    }
}

static CUresult read_resource(fake_texture *out, const CUDA_RESOURCE_DESC *resource)
{
    /* Both kinds start with the same three members. */
    const unsigned channels = resource->res.linear.numChannels;
    const size_t texel = channels * channel_bytes(resource->res.linear.format);
    out->start = (const char *)resource->res.linear.devPtr;
    out->format = resource->res.linear.format;
    REQUIRE_VALID(resource->flags == 0 && texel > 0 && channels <= 4 && channels != 3);
    REQUIRE_VALID(out->start && (uintptr_t)out->start % 512 == 0);
    if (resource->resType == CU_RESOURCE_TYPE_LINEAR) {
        out->pitch = resource->res.linear.sizeInBytes;
        out->width = out->pitch / texel;
        out->height = 1;
        REQUIRE_VALID(out->width >= 1 && out->width <= 1 << 28);
        return CUDA_SUCCESS;
    }
    FAKE_REQUIRE(resource->resType == CU_RESOURCE_TYPE_PITCH2D, CUDA_ERROR_NOT_SUPPORTED);
    out->width = resource->res.pitch2D.width;
    out->height = resource->res.pitch2D.height;
    out->pitch = resource->res.pitch2D.pitchInBytes;
    REQUIRE_VALID(out->width >= 1 && out->width <= 131072 && out->height >= 1 &&
                  out->height <= 65000);
    REQUIRE_VALID(out->pitch % 32 == 0 && out->pitch >= out->width * texel &&
                  out->pitch <= 2097120);
    return CUDA_SUCCESS;
}

typedef struct texture_record {
    fake_texture texture;
    struct texture_record *older; /* so that a leak checker sees it */
} texture_record;

static texture_record *newest;

CUresult cuTexObjectCreate(CUtexObject *pTexObject, const CUDA_RESOURCE_DESC *pResDesc,
                           const CUDA_TEXTURE_DESC *pTexDesc,
                           const CUDA_RESOURCE_VIEW_DESC *pResViewDesc)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    FAKE_TRY(fake_check_unsafe_call());
    REQUIRE_VALID(pTexObject && pResDesc && pTexDesc && !pResViewDesc);
    fake_texture texture = {.sampling = *pTexDesc};
    FAKE_TRY(read_resource(&texture, pResDesc));
    const bool gives_floats =
        texture.format == CU_AD_FORMAT_HALF || texture.format == CU_AD_FORMAT_FLOAT ||
        (channel_bytes(texture.format) < 4 && !(pTexDesc->flags & CU_TRSF_READ_AS_INTEGER));
    REQUIRE_VALID(gives_floats || pTexDesc->filterMode == CU_TR_FILTER_MODE_POINT);
    texture_record *record = fake_new(sizeof *record);
    *record = (texture_record){texture, newest};
    newest = record;
    *pTexObject = (CUtexObject)&record->texture;
    fake_cuda_probe.textures++;
    fake_cuda_probe.live_textures++;
    return CUDA_SUCCESS;
}

CUresult cuTexObjectDestroy(CUtexObject texObject)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    FAKE_TRY(fake_check_unsafe_call());
    fake_texture *texture = (fake_texture *)texObject;
    REQUIRE_VALID(texture && texture->start);
    texture->start = NULL;
    fake_cuda_probe.live_textures--;
    return CUDA_SUCCESS;
}

bool fake_take_texture(fake_texture *out, fake_run *run, size_t index)
{
    const fake_texture *texture = FAKE_PARAMETER(run, index, const fake_texture *);
    *out = texture ? *texture : (fake_texture){.height = 1, .pitch = 1};
    return fake_touch(run, out->start, out->height * out->pitch, 1);
}

static float texel_at(const fake_texture *texture, float x, float y)
{
    const float column = fminf(fmaxf(x, 0), (float)texture->width - 1);
    const float row = fminf(fmaxf(y, 0), (float)texture->height - 1);
    if (texture->sampling.addressMode[0] == CU_TR_ADDRESS_MODE_BORDER && (column != x || row != y))
        return 0;
    return ((const float *)(texture->start + (size_t)row * texture->pitch))[(size_t)column];
}

float fake_texture_sample(const fake_texture *texture, float x, float y)
{
    if (texture->sampling.filterMode == CU_TR_FILTER_MODE_POINT)
        return texel_at(texture, floorf(x), floorf(y));
    const float left = floorf(x - 0.5F);
    const float top = floorf(y - 0.5F);
    const float a = x - 0.5F - left;
    const float b = y - 0.5F - top;
    return (1 - b) *
               ((1 - a) * texel_at(texture, left, top) + a * texel_at(texture, left + 1, top)) +
           b * ((1 - a) * texel_at(texture, left, top + 1) +
                a * texel_at(texture, left + 1, top + 1));
}
