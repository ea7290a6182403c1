/* A T1 file's `ReferenceArguments`, as a space's `verify`. */
#include "tuner/t1/translator.h"

typedef struct verifier {
    kt_node tolerances;
    kt_node files;
    kt_node steps;
} verifier;

static bool is_output(const kt_node *arg)
{
    const kt_node *role = kt_node_find(arg, "role");
    return role && kt_streq(role->text, "inout");
}

static ktune_status add_tolerance(kt_translator *t, verifier *v, const kt_node *entry,
                                  const char *target)
{
    const kt_node *threshold;
    kt_node tolerance = kt_node_at(KT_NODE_MAP, target, entry->place);
    KT_TRY(kt_t1_optional(t, &threshold, entry, "ValidationThreshold", KT_NODE_TEXT));
    const bool is_relative = kt_t1_is(entry, "ValidationMethod", "SideBySideRelativeComparison");
    const kt_node *method = kt_t1_find(entry, "ValidationMethod");
    if (threshold && method && !is_relative &&
        !kt_t1_is(entry, "ValidationMethod", "SideBySideComparison"))
        KT_TRY(kt_t1_note(t, method->place,
                          "the threshold bounds the error of each element of '%s', not their sum",
                          target));
    if (threshold)
        KT_TRY(kt_t1_add_text(t, &tolerance, "atol", is_relative ? "0" : threshold->text,
                              threshold->place));
    if (threshold && is_relative)
        KT_TRY(kt_t1_add_text(t, &tolerance, "rtol", threshold->text, threshold->place));
    return kt_t1_add(t, &v->tolerances, tolerance);
}

static ktune_status add_contents(kt_translator *t, verifier *v, const kt_node *entry,
                                 kt_node target)
{
    const bool is_file = kt_t1_is(entry, "FillType", "BinaryRaw");
    const bool is_constant =
        !kt_t1_find(entry, "FillType") || kt_t1_is(entry, "FillType", "Constant");
    const kt_node *source;
    if (!is_file && !is_constant && !kt_t1_is(entry, "FillType", "Generator"))
        return kt_t1_note(t, entry->place,
                          "only a Constant, Generator or BinaryRaw reference can be carried over");
    KT_TRY(
        kt_t1_required(t, &source, entry, is_constant ? "FillValue" : "DataSource", KT_NODE_TEXT));
    if (is_file)
        return kt_t1_add_text(t, &v->files, target.key, source->text, source->place);
    return kt_t1_generator(t, &v->steps, NULL, &target, source);
}

static ktune_status add_reference(kt_translator *t, verifier *v, const kt_node *entry)
{
    const kt_node *name;
    KT_TRY(kt_t1_required(t, &name, entry, "TargetName", KT_NODE_TEXT));
    const char *key = kt_t1_argument_name(t, name->text);
    KT_TRY(KT_GOT(key, t->err));
    const kt_node *target = kt_node_find(&t->args, key);
    if (!is_output(target))
        return kt_fail_at(t->err, name->place, "'%s' is not a Vector that the kernel may write",
                          name->text);
    if (kt_node_find(&v->tolerances, key))
        return kt_fail_at(t->err, name->place, "'%s' has a reference already", name->text);
    KT_TRY(add_tolerance(t, v, entry, key));
    KT_TRY(kt_t1_list_unused(t, entry,
                             KT_LIST("Name", "TargetName", "FillType", "FillValue", "DataSource",
                                     "ValidationMethod", "ValidationThreshold")));
    return add_contents(t, v, entry, *target);
}

/* A space checks every output, and takes all that it expects from one kind of source. */
static ktune_status add_expected_outputs(kt_translator *t, kt_node *verify, const verifier *v)
{
    kt_node steps = kt_node_at(KT_NODE_LIST, "reference", verify->place);
    size_t output_count = 0;
    for (size_t i = 0; i < t->args.count; i++)
        output_count += is_output(&t->args.items[i]);
    if (v->files.count == output_count)
        return kt_t1_add(t, verify, v->files);
    if (v->steps.count == output_count)
        return kt_t1_add(t, verify, v->steps);
    for (size_t i = 0; i < v->files.count; i++)
        KT_TRY(kt_t1_note(t, v->files.items[i].place,
                          "'%s' is not used, since not every output has a BinaryRaw reference",
                          v->files.items[i].text));
    KT_TRY(
        kt_t1_note(t, verify->place,
                   "outputs without a usable reference are checked against the default config's"));
    if (v->steps.count == 0)
        return KTUNE_OK;
    kt_node launch = t->step; /* a reference runs at the default config */
    launch.key = NULL;
    KT_TRY(kt_t1_add(t, &steps, launch));
    for (size_t i = 0; i < v->steps.count; i++)
        KT_TRY(kt_t1_add(t, &steps, v->steps.items[i]));
    return kt_t1_add(t, verify, steps);
}

ktune_status kt_t1_references(kt_translator *t)
{
    const kt_node *list;
    KT_TRY(kt_t1_optional(t, &list, t->kernel, "ReferenceArguments", KT_NODE_LIST));
    if (!list || list->count == 0)
        return KTUNE_OK;
    kt_node verify = kt_node_at(KT_NODE_MAP, "verify", list->place);
    verifier v = {.tolerances = kt_node_at(KT_NODE_MAP, "outputs", list->place),
                  .files = kt_node_at(KT_NODE_MAP, "expect", list->place),
                  .steps = kt_node_at(KT_NODE_LIST, "reference", list->place)};
    for (size_t i = 0; i < list->count; i++)
        KT_TRY(add_reference(t, &v, &list->items[i]));
    KT_TRY(kt_t1_add(t, &verify, v.tolerances));
    KT_TRY(add_expected_outputs(t, &verify, &v));
    return kt_t1_add(t, t->document, verify);
}
