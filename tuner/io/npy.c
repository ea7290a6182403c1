#include "tuner/io/npy.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/expr/type.h"
#include "base/util/file.h"

enum { PREAMBLE_BYTES = 10, HEADER_BYTES = 128 };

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

ktune_status kt_npy_convert(kt_npy *array, kt_type type, const char *name, kt_arena *arena,
                            ktune_error *err)
{
    const kt_place place = {.file = name};
    const kt_npy from = *array;
    const size_t from_size = kt_type_size(from.type);
    const size_t size = kt_type_size(type);
    char *elements;
    array->type = type;
    if (from.type == type || (from.type == KT_U16 && type == KT_BF16))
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

static ktune_status read_bytes(const char **bytes, size_t *size, const char *path, kt_arena *arena,
                               ktune_error *err)
{
    struct stat facts;
    if (stat(path, &facts) != 0)
        return kt_fail_at(err, KT_NOWHERE, "cannot read %s: %s", path, strerror(errno));
    if (!S_ISREG(facts.st_mode))
        return kt_fail_at(err, KT_NOWHERE, "cannot read %s: it is not a plain file", path);
    kt_text contents = {0};
    const ktune_status status = kt_file_read(&contents, path, SIZE_MAX, err);
    *size = contents.size;
    *bytes = kt_text_finish(&contents, arena);
    KT_TRY(status);
    return KT_GOT(*bytes, err);
}

static bool is_npy_file(const char *path, const char *bytes)
{
    const char *extension = strrchr(path, '.');
    return kt_starts_with(bytes, "\x93NUMPY") ||
           (extension &&
            (strcasecmp(extension, ".npy") == 0 || strcasecmp(extension, ".npz") == 0));
}

static ktune_status take_as_raw(kt_npy *out, const char *bytes, size_t size, const char *path,
                                kt_type type, ktune_error *err)
{
    if (size % kt_type_size(type) != 0)
        return kt_fail_at(err, (kt_place){.file = path},
                          "%zu bytes are not a whole number of %s elements", size,
                          kt_type_name(type));
    *out = (kt_npy){type, size / kt_type_size(type), bytes};
    return KTUNE_OK;
}

ktune_status kt_raw_read(kt_npy *out, const char *path, kt_type type, kt_arena *arena,
                         ktune_error *err)
{
    const char *bytes;
    size_t size;
    KT_TRY(read_bytes(&bytes, &size, path, arena, err));
    return take_as_raw(out, bytes, size, path, type, err);
}

ktune_status kt_npy_read(kt_npy *out, const char *path, kt_type type, kt_arena *arena,
                         ktune_error *err)
{
    const char *bytes;
    size_t size;
    KT_TRY(read_bytes(&bytes, &size, path, arena, err));
    if (!is_npy_file(path, bytes))
        return take_as_raw(out, bytes, size, path, type, err);
    KT_TRY(kt_npy_parse(out, bytes, size, path, arena, err));
    return kt_npy_convert(out, type, path, arena, err);
}

ktune_status kt_npy_write(const char *path, kt_type type, const void *elements, size_t count,
                          ktune_error *err)
{
    const char *kind = type <= KT_I64 ? "i" : type <= KT_U64 || type == KT_BF16 ? "u" : "f";
    const unsigned char version_and_length[] = {1, 0, HEADER_BYTES - PREAMBLE_BYTES, 0};
    kt_text file = {0};
    kt_text_puts(&file, "\x93NUMPY");
    kt_text_add(&file, version_and_length, sizeof version_and_length);
    kt_text_printf(&file, "{'descr': '<%s%u', 'fortran_order': False, 'shape': (%zu,)}", kind,
                   kt_type_size(type), count);
    kt_text_printf(&file, "%*s\n", HEADER_BYTES - 1 - (int)file.size, "");
    kt_text_add(&file, elements, count * kt_type_size(type));
    const ktune_status status =
        file.failed ? kt_no_memory(err) : kt_file_write(path, file.data, file.size, err);
    kt_text_free(&file);
    return status;
}
