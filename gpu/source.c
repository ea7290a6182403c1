#include "gpu/source.h"

#include <string.h>

#include "base/code/includes.h"
#include "gpu/libc_shims.h"

typedef struct composer {
    kt_source_set *set;
    const kt_program *program;
    const kt_strings *pre_includes;
    int nvrtc_version;
    kt_arena *arena;
} composer;

static const kt_file *find_header(const kt_file *files, size_t count, const kt_directive *include)
{
    for (size_t i = 0; i < count; i++)
        if (strlen(files[i].name) == include->header_length &&
            kt_starts_with(include->header, files[i].name))
            return &files[i];
    return NULL;
}

static bool includes_own_file(const kt_program *program, const kt_directive *directive)
{
    return directive->header &&
           find_header(program->sources->files, program->sources->count, directive);
}

static bool includes_toolkit(const kt_program *program, const kt_directive *directive)
{
    return directive->header && !includes_own_file(program, directive) &&
           !find_header(kt_libc_shims, kt_libc_shim_count, directive);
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

/* The end of the toolkit includes at the top of the main file. Macros are defined after it. */
static const char *end_of_leading_includes(const kt_program *program, const char *text)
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

static void add_macros(kt_text *out, const kt_program *program)
{
    for (size_t i = 0; i < program->macros.count; i++)
        kt_text_printf(out, "#define %s\n", program->macros.items[i]);
}

/* NVRTC has no `#pragma push_macro`. */
static void add_hiding_macros(kt_text *out, const kt_program *program, const kt_directive *include,
                              int line)
{
    for (size_t i = 0; i < program->macros.count; i++) {
        const char *macro = program->macros.items[i];
        kt_text_printf(out, "#undef %.*s\n", (int)kt_name_length(macro), macro);
    }
    kt_text_printf(out, "#line %d\n%.*s\n", line, (int)(include->end - include->start),
                   include->start);
    add_macros(out, program);
}

/* The program's macro that the directive defines anew, or NULL. */
static const char *redefined_macro(const kt_program *program, const kt_directive *directive)
{
    for (size_t i = 0; i < program->macros.count; i++) {
        const char *macro = program->macros.items[i];
        if (kt_directive_defines(directive, macro))
            return macro;
    }
    return NULL;
}

/* A `#line` is lost with the branch that it stands in, so each branch ends with another. */
static bool ends_branch(const kt_directive *directive)
{
    return kt_starts_with(directive->keyword, "el") || kt_directive_is(directive, "endif");
}

/*
 * Append `text` from `from` on, keeping its line numbers. The program's macros are undefined around
 * each toolkit include. Redefining one is an error, since all configs would get the same code.
 */
static void add_guarded(kt_text *out, const kt_program *program, const char *text, const char *from)
{
    int line = kt_line_number(text, from);
    bool has_shifted = false;
    for (kt_directive d = {.end = from}; kt_directive_next(&d); from = d.end) {
        const char *redefined = redefined_macro(program, &d);
        const bool is_hidden = includes_toolkit(program, &d) && program->macros.count > 0;
        kt_text_add(out, from, (size_t)(d.start - from));
        line += kt_line_number(from, d.start) - 1;
        if (is_hidden)
            add_hiding_macros(out, program, &d, line);
        else if (redefined)
            kt_text_printf(out, "#error the space sets %.*s, so put this #define in an #ifndef\n",
                           (int)kt_name_length(redefined), redefined);
        else
            kt_text_add(out, d.start, (size_t)(d.end - d.start));
        line += kt_line_number(d.start, d.end) - 1;
        has_shifted |= is_hidden || redefined;
        if (is_hidden || redefined || (has_shifted && ends_branch(&d)))
            kt_text_printf(out, "\n#line %d", line + 1);
    }
    kt_text_puts(out, from);
}

/* Append the text from `rest` to the end of the header's name, and give what follows. */
static const char *add_bracketed(const composer *c, kt_text *out, const char *rest,
                                 const kt_directive *d)
{
    const char *close = d->header + d->header_length;
    const kt_file *shim =
        includes_own_file(c->program, d) ? NULL : find_header(kt_libc_shims, kt_libc_shim_count, d);
    if (*close != '"' && *close != '>')
        return rest;
    kt_text_add(out, rest, (size_t)(d->header - 1 - rest));
    kt_text_printf(out, "<%s%.*s>", shim ? kt_libc_shim_prefix(shim->name, c->nvrtc_version) : "",
                   (int)d->header_length, d->header);
    return close + 1;
}

/*
 * A copy of `text` with each header's name in angle brackets. NVRTC would seek a quoted name in the
 * current folder, and nothing may come from a file that the space's revision does not cover.
 */
static const char *bracket_includes(const composer *c, const char *text)
{
    kt_text out = {0};
    const char *rest = text;
    for (kt_directive d = {.end = text}; kt_directive_next(&d);) {
        c->set->computes_include |= kt_directive_computes_header(&d);
        if (d.header)
            rest = add_bracketed(c, &out, rest, &d);
        for (kt_directive test = d; !d.header && kt_directive_next_test(&test);)
            rest = add_bracketed(c, &out, rest, &test);
    }
    kt_text_puts(&out, rest);
    return kt_text_finish(&out, c->arena);
}

/* Append a whole file. A NULL `text` counts as memory that ran out. */
static void add_file(const composer *c, kt_text *out, const char *text)
{
    const char *bracketed = text ? bracket_includes(c, text) : NULL;
    out->failed |= !bracketed;
    if (bracketed)
        add_guarded(out, c->program, bracketed, bracketed);
}

static char *compose_main(const composer *c)
{
    const kt_program *program = c->program;
    const char *text = bracket_includes(c, program->sources->files[0].text);
    if (!text)
        return NULL;
    const char *body = c->pre_includes->count > 0 ? text : end_of_leading_includes(program, text);
    kt_text out = {0};
    c->set->starts_with_toolkit = body > text;
    kt_text_add(&out, text, (size_t)(body - text));
    if (c->set->starts_with_toolkit)
        kt_text_puts(&out, "\n#pragma nv_hdrstop\n");
    kt_text_printf(&out, "%s\n", kt_missing_intrinsics(c->nvrtc_version));
    add_macros(&out, program);
    for (size_t i = 0; i < c->pre_includes->count; i++)
        add_file(c, &out, kt_arena_printf(c->arena, "#include <%s>\n", c->pre_includes->items[i]));
    kt_text_printf(&out, "#line %d\n", kt_line_number(text, body));
    add_guarded(&out, program, text, body);
    return kt_text_finish(&out, c->arena);
}

static ktune_status add_header(const composer *c, const char *name, const char *text,
                               ktune_error *err)
{
    if (name && kt_strings_have(&c->set->header_names, name))
        return KTUNE_OK;
    KT_TRY(kt_strings_add(&c->set->header_names, name, c->arena, err));
    return kt_strings_add(&c->set->header_texts, text, c->arena, err);
}

ktune_status kt_source_set_make(kt_source_set *out, const kt_program *program,
                                const kt_strings *pre_includes, int nvrtc_version, kt_arena *arena,
                                ktune_error *err)
{
    const composer c = {out, program, pre_includes, nvrtc_version, arena};
    *out = (kt_source_set){0};
    KT_TRY(KT_GOT(out->main = compose_main(&c), err));
    for (size_t i = 1; i < program->sources->count; i++) {
        const kt_file *file = &program->sources->files[i];
        kt_text text = {0};
        add_file(&c, &text, file->text);
        KT_TRY(add_header(&c, file->name, kt_text_finish(&text, arena), err));
    }
    for (const kt_file *file = kt_libc_shims; file < kt_libc_shims + kt_libc_shim_count; file++) {
        const char *prefix = kt_libc_shim_prefix(file->name, nvrtc_version);
        KT_TRY(add_header(&c, kt_arena_printf(arena, "%s%s", prefix, file->name), file->text, err));
    }
    return KTUNE_OK;
}
