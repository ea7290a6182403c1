/* Reading a cubin's kernels: their parameters, launch bounds and shared memory. */
#include "tests/fake/fake.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

/* The records of the `.nv.info` sections, which NVIDIA does not document. */
enum { FORMAT_SIZED = 4, INFO_MAX_THREADS = 0x05, INFO_PARAMETER = 0x17, INFO_REGISTERS = 0x2F };
enum { SYMBOL_IS_KERNEL = 0x10, RESERVED_SHARED_BYTES = 1024 };

typedef struct info {
    uint8_t format;
    uint8_t attribute;
    uint16_t size;
    uint32_t words[];
} info;

typedef struct cubin {
    const char *image;
    const Elf64_Ehdr *header;
    const Elf64_Shdr *sections;
    int cc;
} cubin;

static const Elf64_Shdr *find_section(const cubin *c, const char *prefix, const char *suffix)
{
    const char *names = c->image + c->sections[c->header->e_shstrndx].sh_offset;
    for (size_t i = 0; i < c->header->e_shnum; i++) {
        const char *name = names + c->sections[i].sh_name;
        if (strncmp(name, prefix, strlen(prefix)) == 0 &&
            strcmp(name + strlen(prefix), suffix) == 0)
            return &c->sections[i];
    }
    return NULL;
}

static void read_record(CUfunction function, size_t symbol_index, const info *record)
{
    const uint32_t *words = record->words;
    if (record->attribute == INFO_REGISTERS && words[0] == symbol_index)
        function->registers = (int)words[1];
    if (record->attribute == INFO_MAX_THREADS && words[0] * words[1] * words[2] < FAKE_MAX_THREADS)
        function->max_threads = (int)(words[0] * words[1] * words[2]);
    if (record->attribute == INFO_PARAMETER && (words[1] & 0xFFFF) < FAKE_MAX_PARAMETERS) {
        function->parameter_offsets[words[1] & 0xFFFF] = words[1] >> 16;
        function->parameter_sizes[words[1] & 0xFFFF] = words[2] >> 18;
        function->parameter_count++;
    }
}

static void read_info(CUfunction function, size_t symbol_index, const cubin *c,
                      const Elf64_Shdr *section)
{
    for (size_t at = 0; section && at < section->sh_size; at += sizeof(info)) {
        const info *record = (const info *)(c->image + section->sh_offset + at);
        if (record->format == FORMAT_SIZED) {
            read_record(function, symbol_index, record);
            at += record->size;
        }
    }
}

/* From 9.0 on, the section includes what the system reserves for each block. */
static int static_shared_bytes(const cubin *c, const char *symbol)
{
    const Elf64_Shdr *section = find_section(c, ".nv.shared.", symbol);
    const int bytes = section ? (int)section->sh_size : 0;
    return c->cc >= 90 && bytes >= RESERVED_SHARED_BYTES ? bytes - RESERVED_SHARED_BYTES : bytes;
}

static void add_function(CUmodule module, const cubin *c, const char *symbol, size_t symbol_index)
{
    CUfunction function = fake_new(sizeof *function);
    function->module = module;
    function->next = module->functions;
    function->symbol = strdup(symbol);
    function->max_threads = FAKE_MAX_THREADS;
    function->static_shared_bytes = static_shared_bytes(c, symbol);
    function->max_dynamic_shared_bytes = FAKE_DEFAULT_SHARED - function->static_shared_bytes;
    read_info(function, symbol_index, c, find_section(c, ".nv.info", ""));
    read_info(function, symbol_index, c, find_section(c, ".nv.info.", symbol));
    module->functions = function;
}

static void add_variable(CUmodule module, const char *symbol, size_t size)
{
    fake_variable *variable = fake_new(sizeof *variable);
    *variable = (fake_variable){module->variables, strdup(symbol), size, 0};
    module->variables = variable;
}

CUresult fake_cubin_read(CUmodule module, const void *image)
{
    FAKE_REQUIRE(strncmp(image, ELFMAG, SELFMAG) == 0, CUDA_ERROR_INVALID_IMAGE);
    cubin c = {.image = image, .header = image};
    c.sections = (const Elf64_Shdr *)(c.image + c.header->e_shoff);
    c.cc = (int)(c.header->e_flags >> (c.header->e_ident[EI_ABIVERSION] >= 8 ? 8 : 0)) & 0xFF;
    FAKE_REQUIRE(c.cc / 10 == fake_gpu.cc / 10 && c.cc <= fake_gpu.cc,
                 CUDA_ERROR_NO_BINARY_FOR_GPU);

    const Elf64_Shdr *table = find_section(&c, ".symtab", "");
    FAKE_REQUIRE(table, CUDA_ERROR_INVALID_IMAGE);
    const Elf64_Sym *symbols = (const Elf64_Sym *)(c.image + table->sh_offset);
    const char *names = c.image + c.sections[table->sh_link].sh_offset;
    for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++) {
        const int type = ELF64_ST_TYPE(symbols[i].st_info);
        if (type == STT_FUNC && symbols[i].st_other & SYMBOL_IS_KERNEL)
            add_function(module, &c, names + symbols[i].st_name, i);
        else if (type != STT_FUNC && symbols[i].st_size > 0)
            add_variable(module, names + symbols[i].st_name, symbols[i].st_size);
    }
    return CUDA_SUCCESS;
}
