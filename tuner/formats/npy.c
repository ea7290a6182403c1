#include "tuner/formats/npy.h"

#include "base/file.h"

enum { PREAMBLE_BYTES = 10, HEADER_BYTES = 128 };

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
