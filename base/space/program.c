#include "base/space/program.h"

#include <string.h>

#include "base/util/hash.h"

enum { MAX_EXPANSION = 16384 };

ktune_status kt_template_expand(const char **out, const kt_template *template,
                                const kt_point *point, kt_arena *arena, ktune_error *err)
{
    KT_SCOPED(kt_text) text = {0};
    for (size_t i = 0; i < template->count; i++) {
        const kt_piece *piece = &template->pieces[i];
        kt_value value = kt_string("");
        if (piece->value.tree)
            KT_TRY(kt_formula_value(&value, &piece->value, point->slots, err));
        kt_text_puts(&text, piece->text);
        kt_text_puts(&text, kt_value_format(&value, &(kt_value_text){0}));
        if (text.size > MAX_EXPANSION)
            return kt_fail_at(err, template->place, "this comes to over %d characters",
                              MAX_EXPANSION);
    }
    return KT_GOT(*out = kt_text_finish(&text, arena), err);
}

ktune_status kt_arg_type(kt_type *out, const kt_arg *arg, const kt_point *point, kt_arena *arena,
                         ktune_error *err)
{
    const char *name;
    KT_TRY(kt_template_expand(&name, &arg->type, point, arena, err));
    return kt_type_parse(out, name, arg->type.place, err);
}

/* The compiler's name for a type that it would not know: `f32`, or `uint8_t` with no header. */
static const char *c_name_for(const char *identifier, size_t length)
{
    char name[16] = "";
    kt_type type;
    if (length >= sizeof name)
        return NULL;
    memcpy(name, identifier, length);
    if (!kt_type_find(&type, name))
        return NULL;
    const bool is_unknown = kt_streq(name, kt_type_name(type)) || strstr(name, "int") != NULL;
    return is_unknown && !kt_streq(name, "int") ? kt_type_c_name(type) : NULL;
}

/* Append C++ text with those types replaced. A qualified name such as `Format::f32` is kept. */
static void add_code(kt_text *out, const char *code)
{
    for (const char *at = code; *at != '\0';) {
        size_t length = 1;
        while (kt_is_name_char(at[0]) && kt_is_name_char(at[length]))
            length++;
        const bool is_qualified = (at > code && at[-1] == ':') || at[length] == ':';
        const char *c_name = is_qualified ? NULL : c_name_for(at, length);
        kt_text_add(out, c_name ? c_name : at, c_name ? strlen(c_name) : length);
        at += length;
    }
}

/* As on a command line, one entry may hold several options, or none. */
static ktune_status add_options(kt_program *program, const char *entry, kt_arena *arena,
                                ktune_error *err)
{
    while (*(entry += strspn(entry, " ")) != '\0') {
        /* What follows a space is a new option only if it starts with a dash. */
        const char *next = strstr(entry, " -");
        size_t length = next ? (size_t)(next - entry) : strlen(entry);
        while (entry[length - 1] == ' ')
            length--;
        KT_TRY(kt_strings_add(&program->options, kt_arena_copy(arena, entry, length), arena, err));
        entry += length;
    }
    return KTUNE_OK;
}

static ktune_status add_macro(kt_program *program, const kt_macro *macro, const kt_point *point,
                              kt_arena *arena, ktune_error *err)
{
    kt_value value;
    KT_TRY(kt_formula_value(&value, &macro->value, point->slots, err));
    kt_text definition = {0};
    kt_text_printf(&definition, "%s ", macro->name);
    add_code(&definition, kt_value_format(&value, &(kt_value_text){0}));
    return kt_strings_add(&program->macros, kt_text_finish(&definition, arena), arena, err);
}

ktune_status kt_program_begin(kt_program *out, const kt_space *space, const kt_point *point,
                              kt_arena *arena, ktune_error *err)
{
    *out = (kt_program){.sources = &space->sources};
    for (size_t i = 0; i < space->option_count; i++) {
        const char *entry;
        KT_TRY(kt_template_expand(&entry, &space->options[i], point, arena, err));
        KT_TRY(add_options(out, entry, arena, err));
    }
    for (size_t i = 0; i < space->macro_count; i++)
        KT_TRY(add_macro(out, &space->macros[i], point, arena, err));
    return KTUNE_OK;
}

static ktune_status add_name(kt_program *program, size_t *index, const char *prefix,
                             const kt_template *template, const char *suffix, const kt_point *point,
                             kt_arena *arena, ktune_error *err)
{
    const char *written;
    KT_TRY(kt_template_expand(&written, template, point, arena, err));
    kt_text text = {0};
    kt_text_puts(&text, prefix);
    add_code(&text, written);
    kt_text_puts(&text, suffix);
    const char *name = kt_text_finish(&text, arena);
    KT_TRY(KT_GOT(name, err));
    for (*index = 0; *index < program->kernels.count; ++*index)
        if (kt_streq(program->kernels.items[*index], name))
            return KTUNE_OK;
    return kt_strings_add(&program->kernels, name, arena, err);
}

ktune_status kt_program_add(kt_program *program, size_t *index, const char *prefix,
                            const kt_template *template, const kt_point *point, kt_arena *arena,
                            ktune_error *err)
{
    return add_name(program, index, prefix, template, "", point, arena, err);
}

bool kt_program_calls_host(const kt_program *program)
{
    for (size_t i = 0; i < program->kernels.count; i++)
        if (kt_name_is_host_call(program->kernels.items[i]))
            return true;
    return false;
}

ktune_status kt_program_add_host_call(kt_program *program, size_t *index, const kt_space *space,
                                      const kt_template *function, const char *arguments,
                                      const kt_point *point, kt_arena *arena, ktune_error *err)
{
    for (size_t i = 0; i < space->libraries.count && !kt_program_calls_host(program); i++)
        KT_TRY(kt_strings_printf(&program->options, arena, err, "-l%s", space->libraries.items[i]));
    return add_name(program, index, KT_HOST_CALL, function, arguments, point, arena, err);
}

static uint64_t hash_strings(uint64_t hash, const kt_strings *list)
{
    for (size_t i = 0; i < list->count; i++)
        hash = kt_hash_string(hash, list->items[i]);
    return kt_hash_number(hash, list->count);
}

void kt_program_finish(kt_program *program)
{
    program->family =
        hash_strings(hash_strings(program->sources->hash, &program->options), &program->macros);
    if (kt_program_calls_host(program))
        program->family = kt_hash_string(program->family, KT_HOST_CALL);
    program->key = hash_strings(program->family, &program->kernels);
}

static ktune_status copy_strings(kt_strings *list, kt_arena *arena, ktune_error *err)
{
    const kt_strings original = *list;
    *list = (kt_strings){0};
    for (size_t i = 0; i < original.count; i++)
        KT_TRY(kt_strings_add(list, kt_arena_strdup(arena, original.items[i]), arena, err));
    return KTUNE_OK;
}

ktune_status kt_program_copy(kt_program *out, const kt_program *program, kt_arena *arena,
                             ktune_error *err)
{
    *out = *program;
    KT_TRY(copy_strings(&out->options, arena, err));
    KT_TRY(copy_strings(&out->macros, arena, err));
    return copy_strings(&out->kernels, arena, err);
}
