#include "gpu/stand_ins.h"

/* The toolkit's own headers define some of these too, and prevail. */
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

const kt_file kt_stand_ins[] = {
    {"stdint.h", stdint_h},
    {"cstdint", "#pragma once\n#include <stdint.h>\nnamespace std {\n" INTEGER_TYPES "}\n"},
    {"limits.h", limits_h}, {"climits", limits_h},
    {"float.h", float_h},   {"cfloat", float_h},
    {"math.h", math_h},     {"cmath", math_h},
    /* What kernels can use of these is built in. */
    {"assert.h", ""},       {"cassert", ""},
    {"stddef.h", ""},       {"cstddef", ""},
    {"stdio.h", ""},        {"cstdio", ""},
    {"stdlib.h", ""},       {"cstdlib", ""},
};
/* clang-format on */

const size_t kt_stand_in_count = KT_COUNT(kt_stand_ins);
