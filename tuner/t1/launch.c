/*
 * A T1 file's kernel and its launch. Kernel Tuner works the grid out from ProblemSize, and KTT
 * takes GlobalSize. A file with both was written for the first, and its GlobalSize is often a
 * placeholder.
 */
#include "tuner/t1/translator.h"

#include <string.h>

#include "tuner/recording/results/results.h"

static const char *const axes[] = {"X", "Y", "Z"};
static const char *const grid_divs[] = {"GridDivX", "GridDivY", "GridDivZ"};
static const char *const block_names[] = {"block_size_x", "block_size_y", "block_size_z"};
static const char *const grid_names[] = {"grid_size_x", "grid_size_y", "grid_size_z"};

static bool is_param(const kt_translator *t, const char *name)
{
    return kt_t1_find_param(t, name, strlen(name)) != NULL;
}

/* The file's buffers and scalars fit one size, so a winner serves no other. */
static ktune_status add_key(kt_translator *t, kt_node *keys, size_t axis, const kt_node *size)
{
    kt_node key = kt_node_at(KT_NODE_MAP, kt_problem_size_keys[axis], size->place);
    t->problem_size[axis] = key.key;
    KT_TRY(kt_t1_add_text(t, &key, "values", size->text, size->place));
    KT_TRY(kt_t1_add_text(t, &key, "default", size->text, size->place));
    KT_TRY(kt_t1_add_text(t, &key, "match", "exact", size->place));
    return kt_t1_add(t, keys, key);
}

ktune_status kt_t1_problem(kt_translator *t)
{
    size_t count;
    const kt_node *sizes = kt_node_as_list(kt_t1_find(t->kernel, "ProblemSize"), &count);
    kt_node keys = kt_node_at(KT_NODE_MAP, "problem", t->kernel->place);
    if (count > KT_COUNT(axes))
        return kt_fail_at(t->err, sizes->place, "ProblemSize has at most three entries");
    for (size_t axis = 0; axis < count; axis++) {
        const char *text;
        kt_value value;
        KT_TRY(kt_t1_size(t, &text, &sizes[axis]));
        KT_TRY(kt_value_parse(&value, sizes[axis].text, sizes[axis].place, t->err));
        if (value.kind != KT_STRING)
            KT_TRY(add_key(t, &keys, axis, &sizes[axis]));
        else
            KT_TRY(kt_t1_format(t, &t->problem_size[axis], "(%s)", text));
    }
    return keys.count > 0 ? kt_t1_add(t, t->document, keys) : KTUNE_OK;
}

/* Three sizes from an object with X, Y and Z. */
static ktune_status read_sizes(kt_translator *t, kt_node *out, const char *key)
{
    const kt_node *sizes;
    KT_TRY(kt_t1_required(t, &sizes, t->kernel, key, KT_NODE_MAP));
    KT_TRY(kt_t1_required(t, &(const kt_node *){NULL}, sizes, "X", KT_NODE_TEXT));
    out->place = sizes->place;
    for (size_t axis = 0; axis < KT_COUNT(axes); axis++) {
        const kt_node *size = kt_t1_find(sizes, axes[axis]);
        const char *text = "1";
        if (size)
            KT_TRY(kt_t1_size(t, &text, size));
        KT_TRY(kt_t1_add_text(t, out, NULL, text, size ? size->place : sizes->place));
    }
    return kt_t1_list_unused(t, sizes, KT_LIST("X", "Y", "Z"));
}

/* Kernel Tuner's size of a block along an axis that has no param. */
static const char *const default_block[] = {"256", "1", "1"};

/* What sets the block's size along an axis, when some axis has one of Kernel Tuner's params. */
static const char *block_size_on(const kt_translator *t, const kt_node *local, size_t axis)
{
    const kt_node *given = kt_t1_find(local, axes[axis]);
    if (is_param(t, block_names[axis]))
        return block_names[axis];
    const bool is_own_param = given && given->text && is_param(t, given->text) &&
                              !kt_starts_with(given->text, "block_size_");
    return is_own_param ? given->text : default_block[axis];
}

ktune_status kt_t1_block(kt_translator *t, kt_node *out)
{
    const kt_node *local = kt_t1_find(t->kernel, "LocalSize");
    const bool has_params =
        is_param(t, block_names[0]) || is_param(t, block_names[1]) || is_param(t, block_names[2]);
    *out = kt_node_at(KT_NODE_LIST, "block", t->kernel->place);
    if (!kt_t1_is_for_kernel_tuner(t) || (local && !has_params))
        return read_sizes(t, out, "LocalSize");
    for (size_t axis = 0; axis < KT_COUNT(axes); axis++) {
        const char *text = block_size_on(t, local, axis);
        KT_TRY(kt_t1_add_text(t, out, NULL, text, out->place));
        if (kt_t1_find(local, axes[axis]) && !kt_t1_is(local, axes[axis], text))
            KT_TRY(kt_leave_out(&t->left_out, "LocalSize", t->arena, t->err));
    }
    return KTUNE_OK;
}

/* The block's size, unless that is the default: Kernel Tuner then gives each element a block. */
static ktune_status default_divisor(kt_translator *t, const char **out, const kt_node *size,
                                    size_t axis)
{
    const bool is_default = kt_streq(size->text, default_block[axis]);
    *out = is_default ? "1" : size->text;
    if (!is_default || axis > 0)
        return KTUNE_OK;
    return kt_t1_note(
        t, size->place,
        "as in Kernel Tuner, the grid has ProblemSize blocks of 256 threads; for a thread "
        "for each element, give \"GridDivX\": [\"256\"]");
}

/* A list of divisors replaces the block's size as the divisor. */
static ktune_status divide_problem(kt_translator *t, kt_node *grid, const kt_node *block,
                                   size_t axis)
{
    size_t count;
    const kt_node *divisors = kt_node_as_list(kt_t1_find(t->kernel, grid_divs[axis]), &count);
    const char *product = "1";
    if (count == 0)
        KT_TRY(default_divisor(t, &product, &block->items[axis], axis));
    for (size_t i = 0; i < count; i++) {
        const char *text;
        KT_TRY(kt_t1_size(t, &text, &divisors[i]));
        KT_TRY(i == 0 ? kt_t1_format(t, &product, "(%s)", text)
                      : kt_t1_format(t, &product, "%s * (%s)", product, text));
    }
    /* With no size to divide, a divisor from LocalSize would change only the revision. */
    if (count == 0 && !t->problem_size[axis] && !is_param(t, block_names[axis]))
        product = "1";
    const char *size = t->problem_size[axis] ? t->problem_size[axis] : "1";
    return kt_t1_add_text(t, grid, NULL,
                          kt_arena_printf(t->arena, "ceil_div(%s, %s)", size, product),
                          count > 0 ? divisors->place : grid->place);
}

static ktune_status read_grid(kt_translator *t, kt_node *out, const kt_node *block)
{
    *out = kt_node_at(KT_NODE_LIST, "grid", t->kernel->place);
    if (kt_t1_is_for_kernel_tuner(t)) {
        for (size_t axis = 0; axis < KT_COUNT(axes); axis++)
            KT_TRY(divide_problem(t, out, block, axis));
        return KTUNE_OK;
    }
    KT_TRY(read_sizes(t, out, "GlobalSize"));
    const bool counts_threads = kt_t1_is(t->kernel, "GlobalSizeType", "OpenCL");
    for (size_t axis = 0; counts_threads && axis < KT_COUNT(axes); axis++)
        KT_TRY(kt_t1_format(t, &out->items[axis].text, "(%s) // (%s)", out->items[axis].text,
                            block->items[axis].text));
    return KTUNE_OK;
}

static ktune_status define(kt_translator *t, kt_node *macros, const char *name,
                           const kt_node *value)
{
    if (is_param(t, name))
        return KTUNE_OK;
    KT_TRY(kt_t1_add_text(t, &t->lets, name, value->text, value->place));
    return kt_t1_add_text(t, macros, NULL, name, value->place);
}

/* Both tuners define a macro for each param, and Kernel Tuner some more. */
static ktune_status add_macros(kt_translator *t, const kt_node *grid, const kt_node *block)
{
    kt_node macros = kt_node_at(KT_NODE_LIST, "macros", t->kernel->place);
    KT_TRY(kt_t1_add_text(t, &macros, NULL, "all", macros.place));
    for (size_t axis = 0; axis < KT_COUNT(axes) && kt_t1_is_for_kernel_tuner(t); axis++) {
        KT_TRY(define(t, &macros, block_names[axis], &block->items[axis]));
        KT_TRY(define(t, &macros, grid_names[axis], &grid->items[axis]));
    }
    if (kt_t1_is_for_kernel_tuner(t))
        KT_TRY(define(t, &macros, "kernel_tuner", &(kt_node){.text = "1", .place = macros.place}));
    return kt_t1_add(t, t->document, macros);
}

/* In `scale<real>`, a param stands for its value. */
static void add_with_params(kt_text *out, const kt_translator *t, const char *text)
{
    for (size_t length; *text != '\0'; text += length) {
        length = kt_name_length(text) > 0 ? kt_name_length(text) : 1;
        kt_text_printf(out, kt_t1_find_param(t, text, length) ? "{%.*s}" : "%.*s", (int)length,
                       text);
    }
}

static ktune_status add_kernel_name(kt_translator *t)
{
    const kt_node *name = kt_t1_find(t->kernel, "KernelName");
    size_t count;
    const kt_node *types = kt_node_as_list(kt_t1_find(t->kernel, "KernelTypeNames"), &count);
    kt_text text = {0};
    for (size_t i = 0; i < count; i++)
        if (!types[i].text)
            return kt_fail_at(t->err, types[i].place, "a type's name must be a string");
    add_with_params(&text, t, name->text);
    for (size_t i = 0; i < count; i++) {
        kt_text_puts(&text, i == 0 ? "<" : ", ");
        add_with_params(&text, t, types[i].text);
    }
    kt_text_puts(&text, count > 0 ? ">" : "");
    return kt_t1_add_text(t, &t->step, "kernel", kt_text_finish(&text, t->arena), name->place);
}

static ktune_status list_unused(kt_translator *t)
{
#define COMMON_KEYS                                                                                \
    "Language", "KernelName", "KernelFile", "KernelTypeNames", "CompilerOptions", "SharedMemory",  \
        "Arguments", "ReferenceArguments", "LocalSize", "GlobalSizeType"
    return kt_t1_list_unused(
        t, t->kernel,
        kt_t1_is_for_kernel_tuner(t)
            ? KT_LIST(COMMON_KEYS, "ProblemSize", "GridDivX", "GridDivY", "GridDivZ")
            : KT_LIST(COMMON_KEYS, "GlobalSize"));
}

ktune_status kt_t1_launch(kt_translator *t)
{
    const kt_node *shared = kt_t1_find(t->kernel, "SharedMemory");
    kt_node block;
    kt_node grid;
    t->lets = kt_node_at(KT_NODE_MAP, "let", t->kernel->place);
    t->step = kt_node_at(KT_NODE_MAP, "launch", t->kernel->place);
    t->shared_bytes = "0";
    KT_TRY(kt_t1_options(t));
    KT_TRY(add_kernel_name(t));
    KT_TRY(kt_t1_block(t, &block));
    KT_TRY(read_grid(t, &grid, &block));
    KT_TRY(add_macros(t, &grid, &block));
    KT_TRY(kt_t1_add(t, &t->step, grid));
    KT_TRY(kt_t1_add(t, &t->step, block));
    if (shared)
        KT_TRY(kt_t1_size(t, &t->shared_bytes, shared));
    KT_TRY(kt_t1_arguments(t));
    KT_TRY(kt_t1_add_text(t, &t->step, "shared_bytes", t->shared_bytes,
                          shared ? shared->place : t->step.place));
    KT_TRY(kt_t1_references(t));
    KT_TRY(kt_t1_add(t, t->document, t->lets));
    KT_TRY(kt_t1_add(t, t->document, t->args));
    KT_TRY(kt_t1_add(t, t->document, t->step));
    return list_unused(t);
}
