#include "gpu/libc_shims.h"

#include "base/util/text.h"

/* The toolkit's own headers define some of these too, and take precedence. */
#define DEFINE(name, value) "#ifndef " name "\n#define " name " " value "\n#endif\n"

/* clang-format off */
#define INTEGER_TYPES                                                                              \
    "typedef signed char int8_t; typedef short int16_t; typedef int int32_t;\n"                    \
    "typedef long long int64_t; typedef unsigned char uint8_t; typedef unsigned short uint16_t;\n" \
    "typedef unsigned uint32_t; typedef unsigned long long uint64_t;\n"                            \
    "typedef long long intptr_t; typedef unsigned long long uintptr_t;\n"

static const char stdint_h[] =
    "#pragma once\n"
    INTEGER_TYPES
    DEFINE("INT32_MAX", "0x7fffffff")
    DEFINE("INT32_MIN", "(-INT32_MAX - 1)")
    DEFINE("UINT32_MAX", "0xffffffffU")
    DEFINE("INT64_MAX", "0x7fffffffffffffffLL")
    DEFINE("INT64_MIN", "(-INT64_MAX - 1)")
    DEFINE("UINT64_MAX", "0xffffffffffffffffULL");

static const char limits_h[] =
    DEFINE("CHAR_BIT", "8")
    DEFINE("INT_MAX", "0x7fffffff")
    DEFINE("INT_MIN", "(-INT_MAX - 1)")
    DEFINE("UINT_MAX", "0xffffffffU")
    DEFINE("LLONG_MAX", "0x7fffffffffffffffLL")
    DEFINE("LLONG_MIN", "(-LLONG_MAX - 1)")
    DEFINE("ULLONG_MAX", "0xffffffffffffffffULL");

static const char float_h[] =
    DEFINE("FLT_MAX", "3.40282347e+38F")
    DEFINE("FLT_MIN", "1.17549435e-38F")
    DEFINE("FLT_EPSILON", "1.19209290e-7F")
    DEFINE("DBL_MAX", "1.7976931348623157e+308")
    DEFINE("DBL_MIN", "2.2250738585072014e-308")
    DEFINE("DBL_EPSILON", "2.2204460492503131e-16");

static const char math_h[] =
    DEFINE("INFINITY", "__int_as_float(0x7f800000)")
    DEFINE("NAN", "__int_as_float(0x7fffffff)")
    DEFINE("M_PI", "3.14159265358979323846");

#define IN_STD(name) "using ::" #name "; "

static const char cmath[] =
    "#pragma once\n#include <math.h>\nnamespace std {"
    IN_STD(abs) IN_STD(fabs) IN_STD(fmin) IN_STD(fmax) IN_STD(fma) IN_STD(fmod) IN_STD(copysign)
    IN_STD(sqrt) IN_STD(cbrt) IN_STD(hypot) IN_STD(pow) IN_STD(exp) IN_STD(exp2) IN_STD(expm1)
    IN_STD(log) IN_STD(log2) IN_STD(log10) IN_STD(log1p) IN_STD(erf) IN_STD(erfc)
    IN_STD(sin) IN_STD(cos) IN_STD(tan) IN_STD(asin) IN_STD(acos) IN_STD(atan) IN_STD(atan2)
    IN_STD(sinh) IN_STD(cosh) IN_STD(tanh) IN_STD(floor) IN_STD(ceil) IN_STD(round) IN_STD(trunc)
    IN_STD(rint) IN_STD(isnan) IN_STD(isinf) IN_STD(isfinite) IN_STD(signbit) "}\n";

static const char cstdint[] =
    "#pragma once\n#include <stdint.h>\nnamespace std {\n" INTEGER_TYPES "}\n";

static const char cstddef[] = "namespace std {" IN_STD(size_t) IN_STD(ptrdiff_t) "}\n";

const kt_file kt_libc_shims[] = {
    {"stdint.h", stdint_h}, {"cstdint", cstdint},
    {"limits.h", limits_h}, {"climits", limits_h},
    {"float.h", float_h},   {"cfloat", float_h},
    {"math.h", math_h},     {"cmath", cmath},
    /* What kernels can use of these is built in. */
    {"stddef.h", ""},       {"cstddef", cstddef},
    {"assert.h", ""},       {"cassert", ""},
    {"stdio.h", ""},        {"cstdio", ""},
    {"stdlib.h", ""},       {"cstdlib", ""},
};
/* clang-format on */

const size_t kt_libc_shim_count = KT_COUNT(kt_libc_shims);

const char *kt_libc_shim_prefix(const char *name, int nvrtc_version)
{
    enum { FIRST_WITH_FULL_NAMES = 12060 };
    static const char *const shadowed[] = {"climits", "cmath", "cstddef", "cstdint", "cstdlib"};
    for (size_t i = 0; i < KT_COUNT(shadowed) && nvrtc_version < FIRST_WITH_FULL_NAMES; i++)
        if (kt_streq(name, shadowed[i]))
            return "std/";
    return "";
}

/*
 * Early NVRTCs declare these but do not define them. They are templates under another name, so that
 * a source's own definition can coexist with them and takes precedence.
 */
#define DOT_PRODUCT(name, type, instruction)                                                       \
    DEFINE(name, "ktune" name)                                                                     \
    "template <class = void> __device__ " type " " name "(" type " a, " type " b, " type " c) "    \
    "{ asm(\"" instruction " %0, %1, %2, %0;\" : \"+r\"(c) : \"r\"(a), \"r\"(b)); return c; }\n"

const char *kt_missing_intrinsics(int nvrtc_version)
{
    enum { FIRST_WITH_DOT_PRODUCTS = 12030 };
    /* clang-format off */
    static const char dot_products[] =
        DOT_PRODUCT("__dp4a", "int", "dp4a.s32.s32")
        DOT_PRODUCT("__dp4a", "unsigned", "dp4a.u32.u32")
        DOT_PRODUCT("__dp2a_lo", "int", "dp2a.lo.s32.s32")
        DOT_PRODUCT("__dp2a_lo", "unsigned", "dp2a.lo.u32.u32")
        DOT_PRODUCT("__dp2a_hi", "int", "dp2a.hi.s32.s32")
        DOT_PRODUCT("__dp2a_hi", "unsigned", "dp2a.hi.u32.u32");
    /* clang-format on */
    return nvrtc_version < FIRST_WITH_DOT_PRODUCTS ? dot_products : "";
}
