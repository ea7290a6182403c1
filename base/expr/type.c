#include "base/expr/type.h"

#include <math.h>
#include <stdio.h>

#include "base/util/suggest.h"
#include "base/util/text.h"

/* ktune's name, then the C name that reaches the compiler, then other spellings. */
static const char *const type_names[][6] = {
    [KT_I8] = {"i8", "signed char", "int8_t", "char"},
    [KT_I16] = {"i16", "short", "int16_t"},
    [KT_I32] = {"i32", "int", "int32_t"},
    [KT_I64] = {"i64", "long long", "int64_t", "long"},
    [KT_U8] = {"u8", "unsigned char", "uint8_t"},
    [KT_U16] = {"u16", "unsigned short", "uint16_t"},
    [KT_U32] = {"u32", "unsigned int", "uint32_t", "unsigned"},
    [KT_U64] = {"u64", "unsigned long long", "uint64_t", "unsigned long", "size_t"},
    [KT_F16] = {"f16", "__half", "half"},
    [KT_BF16] = {"bf16", "__nv_bfloat16", "nv_bfloat16"},
    [KT_F32] = {"f32", "float"},
    [KT_F64] = {"f64", "double"},
};

bool kt_type_find(kt_type *out, const char *name)
{
    for (size_t type = 0; type < KT_COUNT(type_names); type++) {
        for (const char *const *spelling = type_names[type]; *spelling; spelling++) {
            if (kt_streq(*spelling, name)) {
                *out = (kt_type)type;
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
    return kt_fail_unknown(err, place, KT_NEAREST(name, type_names, KT_COUNT(type_names)),
                           "unknown type '%s'", name);
}

const char *kt_type_name(kt_type type)
{
    return type_names[type][0];
}

const char *kt_type_c_name(kt_type type)
{
    return type_names[type][1];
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
    return integer >= 0 && *out == (kt_bits)integer;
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
