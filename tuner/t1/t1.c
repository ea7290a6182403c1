/* The top of a T1 file, and its ConfigurationSpace. */
#include "tuner/t1/translator.h"

#include "base/expr/literal.h"
#include "base/util/file.h"

bool kt_is_t1(const kt_node *document)
{
    return kt_t1_find(document, "ConfigurationSpace") ||
           kt_t1_find(document, "KernelSpecification");
}

static ktune_status add_default(kt_translator *t, kt_node *defaults, const kt_t1_param *param,
                                const kt_node *given)
{
    size_t count;
    const kt_node *node = kt_node_as_list(given, &count); /* some files wrap it in an array */
    if (count == 0)
        return KTUNE_OK;
    if (count == 1 && node->text) {
        kt_value value = kt_value_of_literal(node->text);
        if (kt_values_find(&param->values, &value) == param->values.count)
            KT_TRY(kt_value_parse(&value, node->text, node->place, t->err));
        if (kt_values_find(&param->values, &value) < param->values.count)
            return value.kind == KT_STRING
                       ? kt_node_append_value(defaults, param->name, &value, node->place, t->arena,
                                              t->err)
                       : kt_t1_add_text(t, defaults, param->name, node->text, node->place);
    }
    return kt_t1_note(t, given->place,
                      "the Default of '%s' is not one of its values; the first is used",
                      param->name);
}

static ktune_status add_param(kt_translator *t, kt_node *params, kt_node *defaults,
                              const kt_node *entry)
{
    const kt_node *name;
    const kt_node *values = kt_t1_find(entry, "Values");
    kt_t1_param *param = &t->params[t->param_count];
    KT_TRY(kt_t1_required(t, &name, entry, "Name", KT_NODE_TEXT));
    if (!values || values->kind == KT_NODE_MAP)
        return kt_fail_at(t->err, entry->place, "'%s' needs 'Values', such as \"[1, 2, 4]\"",
                          name->text);
    param->name = name->text;
    KT_TRY(kt_t1_values(t, &param->values, values));
    t->param_count++;

    kt_node list = kt_node_at(KT_NODE_LIST, name->text, name->place);
    for (size_t i = 0; i < param->values.count; i++)
        KT_TRY(kt_node_append_value(&list, NULL, &param->values.items[i], values->place, t->arena,
                                    t->err));
    KT_TRY(kt_t1_add(t, params, list));
    KT_TRY(add_default(t, defaults, param, kt_t1_find(entry, "Default")));
    return kt_t1_list_unused(t, entry, KT_LIST("Name", "Type", "Values", "Default"));
}

static ktune_status add_params(kt_translator *t, const kt_node *configuration)
{
    const kt_node *list;
    KT_TRY(kt_t1_required(t, &list, configuration, "TuningParameters", KT_NODE_LIST));
    if (list->count > KT_MAX_PARAMS)
        return kt_fail_at(t->err, list->place, "there are over %d parameters", KT_MAX_PARAMS);
    kt_node params = kt_node_at(KT_NODE_MAP, "params", list->place);
    kt_node defaults = kt_node_at(KT_NODE_MAP, "default", list->place);
    for (size_t i = 0; i < list->count; i++)
        KT_TRY(add_param(t, &params, &defaults, &list->items[i]));
    KT_TRY(kt_t1_add(t, t->document, params));
    return defaults.count > 0 ? kt_t1_add(t, t->document, defaults) : KTUNE_OK;
}

static ktune_status read_conditions(kt_translator *t, kt_node *out, const kt_node *configuration)
{
    const kt_node *list;
    KT_TRY(kt_t1_optional(t, &list, configuration, "Conditions", KT_NODE_LIST));
    *out = kt_node_at(KT_NODE_LIST, "constraints", configuration->place);
    for (size_t i = 0; list && i < list->count; i++) {
        const kt_node *expression;
        const char *text;
        KT_TRY(kt_t1_required(t, &expression, &list->items[i], "Expression", KT_NODE_TEXT));
        KT_TRY(kt_t1_expression(t, &text, expression));
        KT_TRY(kt_t1_add_text(t, out, NULL, text, expression->place));
        KT_TRY(kt_t1_list_unused(t, &list->items[i], KT_LIST("Expression", "Parameters")));
    }
    return KTUNE_OK;
}

static ktune_status report_no_kernel(kt_translator *t, kt_place place, const char *cause)
{
    KT_TRY(KT_GOT(cause, t->err));
    return t->may_be_bare ? kt_t1_note(t, place, "%s, so only the configs are read", cause)
                          : kt_fail_at(t->err, place, "%s", cause);
}

/* Search where Kernel Tuner does, but beside the T1 file first. */
static ktune_status add_source(kt_translator *t)
{
    const kt_node *language;
    const kt_node *file;
    KT_TRY(kt_t1_optional(t, &language, t->kernel, "Language", KT_NODE_TEXT));
    KT_TRY(kt_t1_required(t, &file, t->kernel, "KernelFile", KT_NODE_TEXT));
    if (language && !kt_t1_is(t->kernel, "Language", "CUDA"))
        return report_no_kernel(
            t, language->place,
            kt_arena_printf(t->arena, "the kernel is %s, not CUDA", language->text));
    const char *candidates[] = {file->text, kt_arena_printf(t->arena, "../%s", file->text),
                                kt_path_absolute(t->arena, file->text)};
    for (size_t i = 0; i < KT_COUNT(candidates); i++) {
        const char *path =
            candidates[i] ? kt_path_beside(t->arena, file->place.file, candidates[i]) : NULL;
        KT_TRY(KT_GOT(path, t->err));
        if (kt_is_file(path))
            return kt_t1_add_text(t, t->document, "source", candidates[i], file->place);
    }
    return report_no_kernel(
        t, file->place,
        kt_arena_printf(t->arena,
                        "there is no '%s' beside this file, above it or in the working folder",
                        file->text));
}

/* A bare space has no launch to take limits from, yet should count as it will with its kernel. */
static ktune_status limit_threads(kt_translator *t, kt_node *constraints)
{
    kt_node block;
    if (!kt_t1_is(t->kernel, "Language", "CUDA"))
        return KTUNE_OK;
    KT_TRY(kt_t1_block(t, &block));
    const char *text =
        kt_arena_printf(t->arena, "(%s) * (%s) * (%s) <= gpu.max_threads", block.items[0].text,
                        block.items[1].text, block.items[2].text);
    return kt_t1_add_text(t, constraints, NULL, text, block.place);
}

static ktune_status translate(kt_translator *t, const kt_node *root)
{
    const kt_node *configuration;
    const kt_node *name;
    kt_node constraints;
    *t->document = kt_node_at(KT_NODE_MAP, NULL, root->place);
    KT_TRY(kt_t1_required(t, &configuration, root, "ConfigurationSpace", KT_NODE_MAP));
    KT_TRY(kt_t1_required(t, &t->kernel, root, "KernelSpecification", KT_NODE_MAP));
    KT_TRY(kt_t1_required(t, &name, t->kernel, "KernelName", KT_NODE_TEXT));
    KT_TRY(kt_t1_list_unused(
        t, root, KT_LIST("ConfigurationSpace", "KernelSpecification", "Search", "Budget")));
    KT_TRY(kt_t1_list_unused(t, configuration, KT_LIST("TuningParameters", "Conditions")));
    KT_TRY(kt_t1_add_text(t, t->document, "name", name->text, name->place));
    KT_TRY(add_params(t, configuration));
    KT_TRY(kt_t1_problem(t));
    KT_TRY(read_conditions(t, &constraints, configuration));
    KT_TRY(add_source(t));
    KT_TRY(kt_node_find(t->document, "source") ? kt_t1_launch(t) : limit_threads(t, &constraints));
    KT_TRY(kt_t1_add(t, t->document, constraints));
    KT_TRY(kt_t1_search(t, root));
    return kt_note_left_out(t->notes, root->place.file, &t->left_out, t->arena, t->err);
}

ktune_status kt_t1_translate(kt_node *document, const char **appendix, kt_search_request *search,
                             kt_strings *notes, bool may_be_bare, kt_arena *arena, ktune_error *err)
{
    kt_translator t = {document, notes, may_be_bare, .arena = arena, .err = err};
    const kt_node root = *document;
    const ktune_status status = translate(&t, &root);
    *appendix = kt_text_finish(&t.appendix, arena);
    *search = t.search;
    return status != KTUNE_OK ? status : KT_GOT(*appendix, err);
}
