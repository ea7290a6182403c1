#include "gpu/source.h"

#include <string.h>

#include "base/includes.h"

/* NVRTC has no C library. These stand in for the headers that kernels most often include. */
#define INTEGER_TYPES                                                                              \
    "typedef signed char int8_t; typedef short int16_t; typedef int int32_t;\n"                    \
    "typedef long long int64_t; typedef unsigned char uint8_t; typedef unsigned short uint16_t;\n" \
    "typedef unsigned uint32_t; typedef unsigned long long uint64_t;\n"                            \
    "typedef long long intptr_t; typedef unsigned long long uintptr_t;\n"

static const kt_file stand_ins[] = {
    {"stdint.h", "#pragma once\n" INTEGER_TYPES},
    {"cstdint", "#pragma once\n#include <stdint.h>\nnamespace std {\n" INTEGER_TYPES "}\n"},
    {"stddef.h", ""},
    {"stdio.h", ""},
    {"assert.h", ""},
    {"math.h", "#ifndef INFINITY\n#define INFINITY __int_as_float(0x7f800000)\n"
               "#define NAN __int_as_float(0x7fffffff)\n#endif\n"},
};

static bool lists_header(const kt_file *files, size_t count, const kt_directive *include)
{
    for (size_t i = 0; i < count; i++)
        if (strlen(files[i].name) == include->header_length &&
            kt_starts_with(include->header, files[i].name))
            return true;
    return false;
}

static bool includes_own_file(const kt_program *program, const kt_directive *directive)
{
    return directive->header &&
           lists_header(program->sources->files, program->sources->count, directive);
}

static bool includes_toolkit(const kt_program *program, const kt_directive *directive)
{
    return directive->header && !includes_own_file(program, directive) &&
           !lists_header(stand_ins, KT_COUNT(stand_ins), directive);
}

static bool mentions_macro(const kt_program *program, const kt_directive *directive)
{
    for (size_t i = 0; i < program->macros.count; i++) {
        const char *macro = program->macros.items[i];
        if (memmem(directive->start, (size_t)(directive->end - directive->start), macro,
                   kt_name_length(macro)))
            return true;
    }
    return false;
}

/* Where the main file's opening run of toolkit includes ends: macros can be defined after it. */
static const char *end_of_opening(const kt_program *program, const char *text)
{
    const char *end = text;
    for (kt_directive d = {.end = text}; kt_directive_next(&d) && !d.follows_code;) {
        const bool is_neutral =
            kt_directive_is(&d, "define") ? !mentions_macro(program, &d) : d.header != NULL;
        if (includes_toolkit(program, &d))
            end = d.end;
        else if (!is_neutral || includes_own_file(program, &d))
            break;
    }
    return end;
}

/* `format` takes each macro's name as `%.*s`. */
#define ADD_FOR_EACH_MACRO(out, program, format)                                                   \
    for (size_t i_ = 0; i_ < (program)->macros.count; i_++)                                        \
    kt_text_printf(out, format, (int)kt_name_length((program)->macros.items[i_]),                  \
                   (program)->macros.items[i_])

/* Append `text` from `from` on, hiding the macros around each toolkit include. */
static void add_guarded(kt_text *out, kt_source_set *set, const kt_program *program,
                        const char *text, const char *from)
{
    for (kt_directive d = {.end = from}; kt_directive_next(&d);) {
        set->uses_toolkit |= includes_toolkit(program, &d);
        if (!includes_toolkit(program, &d) || program->macros.count == 0)
            continue;
        kt_text_add(out, from, (size_t)(d.start - from));
        ADD_FOR_EACH_MACRO(out, program, "#pragma push_macro(\"%.*s\")\n");
        ADD_FOR_EACH_MACRO(out, program, "#undef %.*s\n");
        kt_text_printf(out, "#line %d\n%.*s\n", kt_line_number(text, d.start),
                       (int)(d.end - d.start), d.start);
        ADD_FOR_EACH_MACRO(out, program, "#pragma pop_macro(\"%.*s\")\n");
        kt_text_printf(out, "#line %d", kt_line_number(text, d.end) + 1);
        from = d.end;
    }
    kt_text_puts(out, from);
}

static char *compose_main(kt_source_set *set, const kt_program *program, kt_arena *arena)
{
    const char *text = program->sources->files[0].text;
    const char *body = end_of_opening(program, text);
    kt_text out = {0};
    set->uses_toolkit = set->opens_with_toolkit = body > text;
    kt_text_add(&out, text, (size_t)(body - text));
    if (set->opens_with_toolkit)
        kt_text_puts(&out, "\n#pragma nv_hdrstop\n");
    for (size_t i = 0; i < program->macros.count; i++)
        kt_text_printf(&out, "#define %s\n", program->macros.items[i]);
    kt_text_printf(&out, "#line %d\n", kt_line_number(text, body));
    add_guarded(&out, set, program, text, body);
    return kt_text_finish(&out, arena);
}

static ktune_status add_header(kt_source_set *set, const char *name, const char *text,
                               kt_arena *arena, ktune_error *err)
{
    for (size_t i = 0; i < set->header_names.count; i++)
        if (kt_same(set->header_names.items[i], name))
            return KTUNE_OK;
    KT_TRY(kt_strings_add(&set->header_names, name, arena, err));
    return kt_strings_add(&set->header_texts, text, arena, err);
}

ktune_status kt_source_set_make(kt_source_set *out, const kt_program *program, kt_arena *arena,
                                ktune_error *err)
{
    *out = (kt_source_set){0};
    KT_TRY(KT_GOT(out->main = compose_main(out, program, arena), err));
    for (size_t i = 1; i < program->sources->count; i++) {
        const kt_file *file = &program->sources->files[i];
        kt_text text = {0};
        add_guarded(&text, out, program, file->text, file->text);
        KT_TRY(add_header(out, file->name, kt_text_finish(&text, arena), arena, err));
    }
    for (size_t i = 0; i < KT_COUNT(stand_ins); i++)
        KT_TRY(add_header(out, stand_ins[i].name, stand_ins[i].text, arena, err));
    return KTUNE_OK;
}
