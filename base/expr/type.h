/* The names of element types, and values as elements. */
#ifndef KT_BASE_EXPR_TYPE_H
#define KT_BASE_EXPR_TYPE_H

#include "base/expr/element.h"
#include "base/expr/value.h"

/* By ktune's name (`f32`) or by a C name (`float`, `uint8_t`, `unsigned int`). */
bool kt_type_find(kt_type *out, const char *name);

/* The same, with an error that suggests a name. */
ktune_status kt_type_parse(kt_type *out, const char *name, kt_place place, ktune_error *err);

const char *kt_type_name(kt_type type);

/* The name that NVRTC knows without any header, except that floats under 32 bits need theirs. */
const char *kt_type_c_name(kt_type type);

/* In bytes, as CUDA C++ has it. */
unsigned kt_type_alignment(kt_type type);

/* Whether each value of one type is the same value of the other, as with c64 and float2. */
bool kt_type_serves_as(kt_type given, kt_type wanted);

/* These two are for types of one component. */

/* False if the value is a string, is out of the type's range, or is a fraction for an integer. */
bool kt_element_from_value(kt_bits *out, kt_type type, const kt_value *value);

/* With enough digits to tell any two elements apart. */
const char *kt_element_format(kt_type type, kt_bits bits, kt_value_text *buffer);

#endif
