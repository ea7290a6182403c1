#include "base/expr/type.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>

#include "base/util/suggest.h"
#include "base/util/text.h"

typedef struct named_type {
    const char *names[6]; /* ktune's, then the one that reaches the compiler, then any others */
    kt_type type;
} named_type;

/* clang-format off */
#define VECTOR(part, width, ...)                                                                   \
    {{__VA_ARGS__}, (kt_type)((part) + ((width) - 1) * KT_EXTRA_COMPONENT)}
#define VECTORS(part, stem)                                                                        \
    VECTOR(part, 2, stem "2", stem "2"),                                                           \
    VECTOR(part, 3, stem "3", stem "3"),                                                           \
    VECTOR(part, 4, stem "4", stem "4")
/* clang-format on */

static const named_type types[] = {
    {{"i8", "signed char", "int8_t", "char"}, KT_I8},
    {{"i16", "short", "int16_t"}, KT_I16},
    {{"i32", "int", "int32_t"}, KT_I32},
    {{"i64", "long long", "int64_t", "long"}, KT_I64},
    {{"u8", "unsigned char", "uint8_t"}, KT_U8},
    {{"u16", "unsigned short", "uint16_t"}, KT_U16},
    {{"u32", "unsigned int", "uint32_t", "unsigned"}, KT_U32},
    {{"u64", "unsigned long long", "uint64_t", "unsigned long", "size_t"}, KT_U64},
    {{"f16", "__half", "half"}, KT_F16},
    {{"bf16", "__nv_bfloat16", "nv_bfloat16"}, KT_BF16},
    {{"f32", "float"}, KT_F32},
    {{"f64", "double"}, KT_F64},
    {{"f8e4m3", "__nv_fp8_e4m3"}, KT_F8E4M3},
    {{"f8e5m2", "__nv_fp8_e5m2"}, KT_F8E5M2},
    {{"bool", "bool"}, KT_BOOLEAN},
    VECTORS(KT_I8, "char"),
    VECTORS(KT_I16, "short"),
    VECTORS(KT_I32, "int"),
    VECTORS(KT_I64, "longlong"),
    VECTORS(KT_U8, "uchar"),
    VECTORS(KT_U16, "ushort"),
    VECTORS(KT_U32, "uint"),
    VECTORS(KT_U64, "ulonglong"),
    VECTORS(KT_F32, "float"),
    VECTORS(KT_F64, "double"),
    VECTOR(KT_F16, 2, "half2", "half2", "__half2"),
    VECTOR(KT_BF16, 2, "nv_bfloat162", "nv_bfloat162", "__nv_bfloat162"),
    VECTOR(KT_F8E4M3, 2, "__nv_fp8x2_e4m3", "__nv_fp8x2_e4m3"),
    VECTOR(KT_F8E4M3, 4, "__nv_fp8x4_e4m3", "__nv_fp8x4_e4m3"),
    VECTOR(KT_F8E5M2, 2, "__nv_fp8x2_e5m2", "__nv_fp8x2_e5m2"),
    VECTOR(KT_F8E5M2, 4, "__nv_fp8x4_e5m2", "__nv_fp8x4_e5m2"),
    /* These come last, so that their C names are found as the vectors. */
    {{"c64", "float2", "cuFloatComplex", "cuComplex"}, KT_C64},
    {{"c128", "double2", "cuDoubleComplex"}, KT_C128},
};

bool kt_type_find(kt_type *out, const char *name)
{
    for (size_t i = 0; i < KT_COUNT(types); i++) {
        for (const char *const *spelling = types[i].names; *spelling; spelling++) {
            if (kt_streq(*spelling, name)) {
                *out = types[i].type;
                return true;
            }
        }
    }
    return false;
}

kt_fault kt_eval_sizeof(const kt_value *string, kt_value *out)
{
    kt_type type;
    if (string->kind != KT_STRING || !kt_type_find(&type, string->string))
        return KT_FAULT_NEEDS_TYPE;
    *out = kt_int((int64_t)kt_type_size(type));
    return KT_FAULT_NONE;
}

ktune_status kt_type_parse(kt_type *out, const char *name, kt_place place, ktune_error *err)
{
    if (kt_type_find(out, name))
        return KTUNE_OK;
    return kt_fail_unknown(err, place, KT_NEAREST(name, types, KT_COUNT(types)),
                           "unknown type '%s'", name);
}

static const char *const *names_of(kt_type type)
{
    size_t i = 0;
    while (i + 1 < KT_COUNT(types) && types[i].type != type)
        i++;
    assert(types[i].type == type);
    return types[i].names;
}

const char *kt_type_name(kt_type type)
{
    return names_of(type)[0];
}

const char *kt_type_c_name(kt_type type)
{
    return names_of(type)[1];
}

unsigned kt_type_alignment(kt_type type)
{
    const unsigned size = kt_type_size(kt_type_width(type) == 3 ? kt_type_component(type) : type);
    return size < 16 ? size : 16;
}

bool kt_type_serves_as(kt_type given, kt_type wanted)
{
    return (unsigned)given % KT_COMPLEX == (unsigned)wanted % KT_COMPLEX ||
           (given == KT_BOOLEAN && wanted == KT_U8);
}

bool kt_element_from_value(kt_bits *out, kt_type type, const kt_value *value)
{
    if (value->kind == KT_STRING)
        return false;
    if (kt_type_is_float(type)) {
        const double real = kt_as_float(value);
        *out = kt_element_from_double(type, real);
        return !isfinite(real) || isfinite(kt_element_to_double(type, *out));
    }
    int64_t integer;
    if (!kt_value_to_int(&integer, value))
        return false;
    *out = (kt_bits)integer & (~0ULL >> (64 - 8 * kt_type_size(type)));
    if (type <= KT_I64)
        return kt_element_to_signed(type, *out) == integer;
    return integer >= 0 && *out == (kt_bits)integer && (type != KT_BOOLEAN || integer <= 1);
}

const char *kt_element_format(kt_type type, kt_bits bits, kt_value_text *buffer)
{
    if (kt_type_is_float(type))
        snprintf(buffer->text, sizeof buffer->text, "%.*g", type == KT_F64 ? 17 : 9,
                 kt_element_to_double(type, bits));
    else if (type <= KT_I64)
        snprintf(buffer->text, sizeof buffer->text, "%lld", kt_element_to_signed(type, bits));
    else
        snprintf(buffer->text, sizeof buffer->text, "%llu", bits);
    return buffer->text;
}
