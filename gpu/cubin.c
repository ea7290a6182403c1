#include "gpu/cubin.h"

#include <elf.h>
#include <string.h>

#include "base/util/text.h"

/*
 * The section `.nv.info.KERNEL` is a series of records. NVIDIA does not document them; these are
 * the same from CUDA 12.0 on, and `cuobjdump -elf` shows them.
 */
#define INFO_SECTION ".nv.info."

enum { HAS_PAYLOAD = 4 };
enum { PARAMETER = 0x17, PARAMETER_BYTES = 0x19, LARGE_PARAMETER = 0x45 };

typedef struct info_record {
    uint8_t format;
    uint8_t attribute;
    uint16_t value; /* the payload's size, if there is one */
} info_record;

typedef struct parameter_payload {
    uint32_t unused;
    uint16_t index;
    uint16_t offset;
    uint32_t size_and_flags;
} parameter_payload;

typedef struct bytes {
    const char *data;
    size_t size;
} bytes;

/* Empty unless it lies within the whole. */
static bytes slice(bytes whole, size_t offset, size_t size)
{
    const bool fits = offset <= whole.size && size <= whole.size - offset;
    return fits ? (bytes){whole.data + offset, size} : (bytes){0};
}

static bool read_at(void *out, size_t size, bytes whole, size_t offset)
{
    const bytes part = slice(whole, offset, size);
    return part.data && memcpy(out, part.data, size);
}

static bytes find_info(bytes image, const char *symbol)
{
    Elf64_Ehdr header;
    Elf64_Shdr section;
    if (!read_at(&header, sizeof header, image, 0) || memcmp(&header, ELFMAG, SELFMAG) != 0 ||
        !read_at(&section, sizeof section, image,
                 header.e_shoff + header.e_shstrndx * sizeof section))
        return (bytes){0};
    const bytes names = slice(image, section.sh_offset, section.sh_size);
    for (size_t i = 0; i < header.e_shnum; i++) {
        if (!read_at(&section, sizeof section, image, header.e_shoff + i * sizeof section))
            break;
        const bytes name = slice(names, section.sh_name, sizeof INFO_SECTION + strlen(symbol));
        if (name.data && kt_starts_with(name.data, INFO_SECTION) &&
            memcmp(name.data + strlen(INFO_SECTION), symbol, strlen(symbol) + 1) == 0)
            return slice(image, section.sh_offset, section.sh_size);
    }
    return (bytes){0};
}

bool kt_cubin_parameters(kt_kernel_parameters *out, const kt_code *code, const char *symbol)
{
    const bytes info = find_info((bytes){code->image, code->size}, symbol);
    size_t stated_bytes = 0;
    size_t end = 0;
    info_record r;
    *out = (kt_kernel_parameters){0};
    for (size_t at = 0; read_at(&r, sizeof r, info, at);
         at += sizeof r + (r.format == HAS_PAYLOAD ? r.value : 0U)) {
        parameter_payload p;
        if (r.attribute == PARAMETER_BYTES)
            stated_bytes = r.value;
        if ((r.attribute != PARAMETER && r.attribute != LARGE_PARAMETER) ||
            !read_at(&p, sizeof p, info, at + sizeof r))
            continue;
        const size_t size =
            r.attribute == PARAMETER ? p.size_and_flags >> 18 : p.size_and_flags & 0xFFFF;
        if (p.index < KT_MAX_ARGS)
            out->sizes[p.index] = size;
        end = p.offset + size > end ? p.offset + size : end;
        out->count++;
    }
    return info.data && end == stated_bytes; /* or the records have changed their meaning */
}
