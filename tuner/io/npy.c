/* A .npy file is a magic string, a version, a Python dict about the array, and its data. */
#include "tuner/io/npy.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/expr/type.h"
#include "base/util/file.h"

#define MAGIC "\x93NUMPY"

enum { MAGIC_BYTES = 6, MAX_DIMENSIONS = 64, PREAMBLE_BYTES = 10, HEADER_BYTES = 128 };

/* A type is written as its first entry. */
static const struct {
    const char *name;
    kt_type type;
} dtypes[] = {
    {"i1", KT_I8},  {"i2", KT_I16},    {"i4", KT_I32},   {"i8", KT_I64},     {"u1", KT_U8},
    {"u2", KT_U16}, {"u4", KT_U32},    {"u8", KT_U64},   {"f2", KT_F16},     {"f4", KT_F32},
    {"f8", KT_F64}, {"c8", KT_C64},    {"c16", KT_C128}, {"b1", KT_BOOLEAN}, {"V2", KT_BF16},
    {"V1", KT_U8},  {"f1", KT_F8E5M2}, /* as ml_dtypes saves its types */
};

/* NumPy has no bf16 or fp8, so they travel as the unsigned integers with the same bits. */
static kt_type in_numpy(kt_type type)
{
    return type == KT_BF16 ? KT_U16 : type == KT_F8E4M3 || type == KT_F8E5M2 ? KT_U8 : type;
}

typedef struct header {
    char descr[32];
    bool is_fortran;
    size_t shape[MAX_DIMENSIONS];
    size_t rank;
} header;

/* Where the value under `key` starts, past any quote; "" if the dict has no such key. */
static const char *find_value(const char *dict, const char *key)
{
    const char *at = strstr(dict, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

static bool parse_shape(header *h, const char *at)
{
    if (*at++ != '(')
        return false;
    errno = 0;
    for (char *end; kt_is_digit(*(at += strspn(at, ", "))) && h->rank < MAX_DIMENSIONS;) {
        h->shape[h->rank++] = strtoull(at, &end, 10);
        at = end + (*end == 'L'); /* from Python 2 */
    }
    return *at == ')' && errno == 0;
}

static ktune_status parse_header(header *h, kt_type *type, const char *dict, kt_place place,
                                 ktune_error *err)
{
    const char *descr = find_value(dict, "descr");
    const char *order = find_value(dict, "fortran_order");
    h->is_fortran = kt_starts_with(order, "True");
    if (*descr == '[')
        return kt_fail_at(err, place, "this is an array of records; save each field on its own");
    if (sscanf(descr, "%31[][<>|=A-Za-z0-9]", h->descr) != 1 ||
        !parse_shape(h, find_value(dict, "shape")) ||
        !(h->is_fortran || kt_starts_with(order, "False")))
        return kt_fail_at(err, place, "the .npy header is damaged");
    const char *dtype = h->descr + (strspn(h->descr, "<>|=") > 0);
    for (size_t i = 0; i < KT_COUNT(dtypes); i++) {
        *type = dtypes[i].type;
        if (kt_streq(dtypes[i].name, dtype))
            return KTUNE_OK;
    }
    return kt_fail_at(err, place,
                      "the dtype is '%s', but ktune reads booleans, integers, floats of up to 64 "
                      "bits, and complex numbers of those",
                      h->descr);
}

static ktune_status count_elements(kt_npy *array, const header *h, size_t data_bytes,
                                   kt_place place, ktune_error *err)
{
    size_t bytes = kt_type_size(array->type);
    for (size_t axis = 0; axis < h->rank; axis++)
        if (__builtin_mul_overflow(bytes, h->shape[axis], &bytes))
            return kt_fail_at(err, place, "the array's shape is impossibly large");
    if (bytes != data_bytes)
        return kt_fail_at(err, place, "%s: its shape needs %zu bytes of data, and it has %zu",
                          bytes > data_bytes ? "the file is cut short"
                                             : "the file holds more than one array",
                          bytes, data_bytes);
    array->count = bytes / kt_type_size(array->type);
    return KTUNE_OK;
}

/* Where the element that is `index`th in Fortran order stands in C order. */
static size_t c_position(const header *h, size_t index)
{
    size_t position = 0;
    for (size_t axis = 0; axis < h->rank; axis++) {
        position = position * h->shape[axis] + index % h->shape[axis];
        index /= h->shape[axis];
    }
    return position;
}

static ktune_status rearrange(kt_npy *array, const header *h, kt_arena *arena, ktune_error *err)
{
    const size_t size = kt_type_size(array->type);
    const size_t flip = h->descr[0] == '>' ? kt_type_size(kt_type_component(array->type)) - 1 : 0;
    const unsigned char *from = array->elements;
    unsigned char *to;
    if (flip == 0 && !h->is_fortran)
        return KTUNE_OK;
    KT_TRY(KT_NEW(to, array->count * size + 1, arena, err));
    for (size_t i = 0; i < array->count; i++) {
        const size_t position = h->is_fortran ? c_position(h, i) : i;
        for (size_t byte = 0; byte < size; byte++)
            to[position * size + (byte ^ flip)] = from[i * size + byte];
    }
    array->elements = to;
    return KTUNE_OK;
}

ktune_status kt_npy_parse(kt_npy *out, const void *file, size_t size, const char *name,
                          kt_arena *arena, ktune_error *err)
{
    const kt_place place = {.file = name};
    const unsigned char *bytes = file;
    if (size >= 4 && memcmp(bytes, "PK\3\4", 4) == 0)
        return kt_fail_at(err, place, "this is an .npz archive; save each array with np.save()");
    if (size < MAGIC_BYTES + 2 || memcmp(bytes, MAGIC, MAGIC_BYTES) != 0)
        return kt_fail_at(err, place, size == 0 ? "the file is empty" : "this is not a .npy file");
    const unsigned version = bytes[MAGIC_BYTES];
    if (version < 1 || version > 3)
        return kt_fail_at(err, place, "this is version %u of .npy, and ktune reads 1 to 3",
                          version);
    const size_t start = MAGIC_BYTES + 2 + (version == 1 ? 2 : 4);
    uint32_t length = 0;
    if (size >= start)
        memcpy(&length, bytes + MAGIC_BYTES + 2, start - MAGIC_BYTES - 2);
    if (size < start || length > size - start)
        return kt_fail_at(err, place, "the file is cut short within its header");

    header h = {0};
    const char *dict = kt_arena_copy(arena, bytes + start, length);
    KT_TRY(KT_GOT(dict, err));
    KT_TRY(parse_header(&h, &out->type, dict, place, err));
    KT_TRY(count_elements(out, &h, size - start - length, place, err));
    out->elements = bytes + start + length;
    return rearrange(out, &h, arena, err);
}

static bool convert_element(kt_bits *bits, kt_type from, kt_type to)
{
    if (kt_type_is_float(to)) {
        const kt_value value = kt_float(kt_element_to_double(from, *bits));
        return kt_element_from_value(bits, to, &value);
    }
    const kt_value value =
        kt_int(from <= KT_I64 ? kt_element_to_signed(from, *bits) : (int64_t)*bits);
    return (from <= KT_I64 || value.integer >= 0) && kt_element_from_value(bits, to, &value);
}

static ktune_status convert_components(kt_npy *array, kt_type type, kt_place place, kt_arena *arena,
                                       ktune_error *err)
{
    const kt_npy from = *array;
    const size_t from_size = kt_type_size(from.type);
    const size_t size = kt_type_size(type);
    char *elements;
    array->type = type;
    if (from.type == type || from.type == in_numpy(type))
        return KTUNE_OK;
    if (kt_type_is_float(from.type) && !kt_type_is_float(type))
        return kt_fail_at(err, place, "the array is %s, but %s is needed; convert it with astype()",
                          kt_type_name(from.type), kt_type_name(type));
    KT_TRY(KT_NEW(elements, from.count * size + 1, arena, err));
    for (size_t i = 0; i < from.count; i++) {
        kt_bits original = 0;
        memcpy(&original, (const char *)from.elements + i * from_size, from_size);
        kt_bits bits = original;
        if (!convert_element(&bits, from.type, type))
            return kt_fail_at(err, place, "element %zu is %s, which does not fit %s", i,
                              kt_element_format(from.type, original, &(kt_value_text){0}),
                              kt_type_name(type));
        memcpy(elements + i * size, &bits, size);
    }
    array->elements = elements;
    return KTUNE_OK;
}

ktune_status kt_npy_convert(kt_npy *array, kt_type type, const char *name, kt_arena *arena,
                            ktune_error *err)
{
    const kt_place place = {.file = name};
    const unsigned width = kt_type_width(type);
    if (kt_type_is_complex(array->type) && width != 2)
        return kt_fail_at(err, place, "the array is complex, but %s is needed", kt_type_name(type));
    array->count *= kt_type_width(array->type);
    array->type = kt_type_component(array->type);
    if (array->count % width != 0)
        return kt_fail_at(err, place, "%zu numbers are not a whole number of %s elements",
                          array->count, kt_type_name(type));
    KT_TRY(convert_components(array, kt_type_component(type), place, arena, err));
    *array = (kt_npy){type, array->count / width, array->elements};
    return KTUNE_OK;
}

ktune_status kt_raw_read(kt_npy *out, const char *path, kt_arena *arena, ktune_error *err)
{
    struct stat facts;
    if (stat(path, &facts) != 0)
        return kt_fail_at(err, KT_NOWHERE, "cannot read %s: %s", path, strerror(errno));
    if (!S_ISREG(facts.st_mode))
        return kt_fail_at(err, KT_NOWHERE, "cannot read %s: it is not a plain file", path);
    KT_SCOPED(kt_text) contents = {0};
    KT_TRY(kt_file_read(&contents, path, SIZE_MAX, err));
    *out = (kt_npy){.type = KT_U8, .count = contents.size};
    return KT_GOT(out->elements = kt_text_finish(&contents, arena), err);
}

ktune_status kt_npy_read(kt_npy *out, const char *path, kt_type type, kt_arena *arena,
                         ktune_error *err)
{
    KT_TRY(kt_raw_read(out, path, arena, err));
    const size_t size = out->count;
    if (kt_starts_with(out->elements, MAGIC) || fnmatch("*.np[yz]", path, FNM_CASEFOLD) == 0) {
        KT_TRY(kt_npy_parse(out, out->elements, size, path, arena, err));
        return kt_npy_convert(out, type, path, arena, err);
    }
    if (size % kt_type_size(type) != 0)
        return kt_fail_at(err, (kt_place){.file = path},
                          "%zu bytes are not a whole number of %s elements", size,
                          kt_type_name(type));
    *out = (kt_npy){type, size / kt_type_size(type), out->elements};
    return KTUNE_OK;
}

ktune_status kt_npy_write(const char *path, kt_type type, const void *elements, size_t count,
                          ktune_error *err)
{
    const unsigned char version_and_length[] = {1, 0, HEADER_BYTES - PREAMBLE_BYTES, 0};
    const bool is_vector = kt_type_width(type) > 1 && !kt_type_is_complex(type);
    size_t dtype = 0;
    while (dtypes[dtype].type != in_numpy(is_vector ? kt_type_component(type) : type))
        dtype++;
    KT_SCOPED(kt_text) file = {0};
    kt_text_puts(&file, MAGIC);
    kt_text_add(&file, version_and_length, sizeof version_and_length);
    kt_text_printf(&file, "{'descr': '<%s', 'fortran_order': False, 'shape': (%zu,",
                   dtypes[dtype].name, count);
    if (is_vector)
        kt_text_printf(&file, " %u", kt_type_width(type));
    kt_text_puts(&file, ")}");
    kt_text_printf(&file, "%*s\n", HEADER_BYTES - 1 - (int)file.size, "");
    kt_text_add(&file, elements, count * kt_type_size(type));
    return file.failed ? kt_no_memory(err) : kt_file_write(path, file.data, file.size, err);
}
