/* A .npy file is a magic string, a version, a Python dict that describes the array, and its data.
 */
#include "tuner/io/npy.h"

#include <string.h>

#include "base/util/text.h"

enum { MAGIC_BYTES = 6, MAX_DIMENSIONS = 64, MAX_STRING = 31 };

typedef struct header {
    char descr[MAX_STRING + 1];
    bool is_fortran;
    size_t shape[MAX_DIMENSIONS];
    size_t rank;
} header;

typedef struct scanner {
    const char *at;
    const char *end;
} scanner;

static bool accept(scanner *s, const char *token)
{
    const size_t length = strlen(token);
    while (s->at < s->end && kt_is_space(*s->at))
        s->at++;
    if ((size_t)(s->end - s->at) < length || memcmp(s->at, token, length) != 0)
        return false;
    s->at += length;
    return true;
}

static bool scan_string(scanner *s, char out[MAX_STRING + 1])
{
    if (!accept(s, "'") && !accept(s, "\""))
        return false;
    const char quote = s->at[-1];
    size_t length = 0;
    while (s->at < s->end && *s->at != quote && *s->at >= ' ' && *s->at <= '~' &&
           length < MAX_STRING)
        out[length++] = *s->at++;
    out[length] = '\0';
    return s->at < s->end && *s->at++ == quote;
}

static bool scan_extent(scanner *s, size_t *out)
{
    accept(s, "");
    const char *start = s->at;
    for (*out = 0; s->at < s->end && kt_is_digit(*s->at); s->at++)
        if (__builtin_mul_overflow(*out, 10, out) ||
            __builtin_add_overflow(*out, *s->at - '0', out))
            return false;
    const bool has_digits = s->at > start;
    accept(s, "L"); /* from Python 2 */
    return has_digits;
}

static bool scan_shape(scanner *s, header *h)
{
    if (!accept(s, "("))
        return false;
    for (h->rank = 0; !accept(s, ")");) {
        if (h->rank == MAX_DIMENSIONS || !scan_extent(s, &h->shape[h->rank++]))
            return false;
        if (!accept(s, ","))
            return accept(s, ")");
    }
    return true;
}

/* Gives a bit that stands for the entry's key, or 0 if it cannot be read. */
static unsigned scan_entry(scanner *s, header *h)
{
    char key[MAX_STRING + 1];
    if (!scan_string(s, key) || !accept(s, ":"))
        return 0;
    if (kt_streq(key, "descr"))
        return scan_string(s, h->descr) ? 1 : 0;
    if (kt_streq(key, "shape"))
        return scan_shape(s, h) ? 2 : 0;
    h->is_fortran = accept(s, "True");
    return kt_streq(key, "fortran_order") && (h->is_fortran || accept(s, "False")) ? 4 : 0;
}

static bool scan_header(scanner s, header *h)
{
    unsigned seen = 0;
    if (!accept(&s, "{"))
        return false;
    for (int i = 0; i < 3; i++) {
        seen |= scan_entry(&s, h);
        if (!accept(&s, ",") && i < 2)
            return false;
    }
    return seen == 7 && accept(&s, "}");
}

/* Find the header's text, which the data follows. */
static ktune_status find_header(scanner *out, const unsigned char *bytes, size_t size,
                                kt_place place, ktune_error *err)
{
    if (size >= 4 && memcmp(bytes, "PK\3\4", 4) == 0)
        return kt_fail_at(err, place, "this is an .npz archive; save each array with np.save()");
    if (size < MAGIC_BYTES + 2 || memcmp(bytes, "\x93NUMPY", MAGIC_BYTES) != 0)
        return kt_fail_at(err, place, "%s",
                          size == 0 ? "the file is empty" : "this is not a .npy file");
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
    *out = (scanner){(const char *)bytes + start, (const char *)bytes + start + length};
    return KTUNE_OK;
}

static bool find_type(kt_type *out, const char *descr)
{
    static const struct {
        char code[3];
        kt_type type;
    } types[] = {{"i1", KT_I8},  {"i2", KT_I16}, {"i4", KT_I32}, {"i8", KT_I64}, {"u1", KT_U8},
                 {"u2", KT_U16}, {"u4", KT_U32}, {"u8", KT_U64}, {"f2", KT_F16}, {"f4", KT_F32},
                 {"f8", KT_F64}, {"b1", KT_U8},  {"V2", KT_BF16}};
    const char *code = descr + (strspn(descr, "<>|=") > 0);
    for (size_t i = 0; i < KT_COUNT(types); i++) {
        *out = types[i].type;
        if (kt_streq(types[i].code, code))
            return true;
    }
    return false;
}

static ktune_status read_header(header *h, kt_type *type, scanner text, kt_place place,
                                ktune_error *err)
{
    const bool is_read = scan_header(text, h);
    if (!is_read && memchr(text.at, '[', (size_t)(text.end - text.at)))
        return kt_fail_at(err, place, "this is an array of records; save each field on its own");
    if (!is_read)
        return kt_fail_at(err, place, "the .npy header is damaged");
    if (!find_type(type, h->descr))
        return kt_fail_at(err, place,
                          "the dtype is '%s', but ktune reads booleans, integers, and floats of up "
                          "to 64 bits%s",
                          h->descr, strchr(h->descr, 'c') ? "; save complex numbers as pairs" : "");
    return KTUNE_OK;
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
    const size_t flip = h->descr[0] == '>' ? size - 1 : 0;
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

ktune_status kt_npy_parse(kt_npy *out, const void *bytes, size_t size, const char *name,
                          kt_arena *arena, ktune_error *err)
{
    const kt_place place = {.file = name};
    scanner text;
    header h = {0};
    KT_TRY(find_header(&text, bytes, size, place, err));
    KT_TRY(read_header(&h, &out->type, text, place, err));
    KT_TRY(count_elements(out, &h, size - (size_t)(text.end - (const char *)bytes), place, err));
    out->elements = text.end;
    return rearrange(out, &h, arena, err);
}
