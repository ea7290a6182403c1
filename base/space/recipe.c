#include "base/space/recipe.h"

#include <assert.h>
#include <inttypes.h>

#include "base/space/data.h"
#include "base/util/hash.h"

/* Substitutes a point's values into formulas, except for its sizes. */
typedef struct binder {
    const kt_point *point;
    bool is_free[KT_SLOT_COUNT];
    kt_arena *arena;
    bool ran_out_of_memory;
} binder;

static binder make_binder(const kt_space *space, const kt_point *point, kt_arena *arena)
{
    binder b = {.point = point, .arena = arena};
    for (size_t i = 0; i < space->key_count; i++)
        b.is_free[KT_KEY_SLOTS + i] =
            space->keys[i].match != KT_KEY_STRING && !space->keys[i].affects_code;
    return b;
}

static kt_formula bind(binder *b, kt_formula formula)
{
    if (formula.tree) {
        formula.tree = kt_expr_bind(b->arena, formula.tree, b->point->slots, b->is_free);
        b->ran_out_of_memory |= !formula.tree;
    }
    return formula;
}

static uint64_t hash_fill(const kt_fill *fill, const kt_point *point)
{
    bool used[KT_SLOT_COUNT] = {0};
    uint64_t hash = 0;
    if (fill->kind == KT_FILL_RANDOM)
        return hash;
    kt_arg_mark_slots(&(kt_arg){.fill = *fill}, used);
    for (size_t slot = KT_PARAM_SLOTS; slot < KT_SLOT_COUNT; slot++)
        if (used[slot])
            hash = kt_hash_string(hash, kt_value_format(&point->slots[slot], &(kt_value_text){0}));
    return hash;
}

static ktune_status prepare_operand(kt_operand *out, const kt_arg *arg, binder *b, ktune_error *err)
{
    *out = (kt_operand){
        .arg = arg,
        .amount = bind(b, arg->role == KT_ROLE_SCALAR ? arg->value : arg->count),
        .when = bind(b, arg->when),
        .align = bind(b, arg->align),
        .fill_hash = hash_fill(&arg->fill, b->point),
    };
    if (b->ran_out_of_memory)
        return kt_no_memory(err);
    KT_TRY(kt_arg_type(&out->type, arg, b->point, b->arena, err));
    out->parameter_bytes = arg->role == KT_ROLE_SCALAR ? kt_type_size(out->type) : sizeof(kt_bits);
    if (out->parameter_bytes > sizeof(kt_bits))
        KT_TRY(KT_NEW(out->wide_scalar, out->parameter_bytes, b->arena, err));
    return KTUNE_OK;
}

static ktune_status prepare_descriptor(kt_operand *operand, kt_type type, binder *b,
                                       ktune_error *err)
{
    enum { TENSOR_MAP_BYTES = 128 };
    operand->type = type;
    operand->parameter_bytes =
        operand->arg->role == KT_ROLE_TEXTURE ? sizeof(kt_bits) : TENSOR_MAP_BYTES;
    operand->when = bind(b, operand->arg->when);
    KT_TRY(KT_NEW(operand->fields, 1, b->arena, err));
    for (size_t i = 0; i < KT_FIELD_COUNT; i++)
        operand->fields->formulas[i] = bind(b, operand->arg->descriptor->fields[i]);
    return b->ran_out_of_memory ? kt_no_memory(err) : KTUNE_OK;
}

ktune_status kt_layout_make(kt_layout *out, const kt_space *space, const kt_arg *arg,
                            const kt_point *point, kt_arena *arena, ktune_error *err)
{
    size_t end = 0;
    size_t widest = 1;
    KT_TRY(KT_NEW(out->members, arg->member_count, arena, err));
    for (size_t i = 0; i < arg->member_count; i++) {
        const kt_arg *member = &space->args[arg->members[i]];
        kt_type type = KT_U64; /* a pointer */
        if (member->role == KT_ROLE_SCALAR)
            KT_TRY(kt_arg_type(&type, member, point, arena, err));
        const size_t size = kt_type_size(type);
        const size_t alignment = kt_type_alignment(type);
        out->members[i].offset = kt_round_up(end, alignment);
        out->members[i].size = size;
        end = out->members[i].offset + size;
        widest = alignment > widest ? alignment : widest;
    }
    out->size = kt_round_up(end, widest);
    assert(out->size <= arg->member_count * KT_MAX_ELEMENT_BYTES); /* a launch reserves this much */
    return KTUNE_OK;
}

static ktune_status use_arg(kt_recipe *recipe, const kt_space *space, size_t index, binder *b,
                            ktune_error *err)
{
    const kt_arg *arg = &space->args[index];
    kt_operand *operand = &recipe->operands[index];
    if (operand->arg)
        return KTUNE_OK;
    if (arg->member_count == 0) {
        recipe->used_args[recipe->used_arg_count++] = index;
        return prepare_operand(operand, arg, b, err);
    }
    operand->arg = arg;
    for (size_t i = 0; i < arg->member_count; i++)
        KT_TRY(use_arg(recipe, space, arg->members[i], b, err));
    if (arg->descriptor) {
        recipe->descriptors[recipe->descriptor_count++] = index;
        return prepare_descriptor(operand, recipe->operands[arg->members[0]].type, b, err);
    }
    KT_TRY(kt_layout_make(&operand->layout, space, arg, b->point, b->arena, err));
    operand->parameter_bytes = operand->layout.size;
    return KTUNE_OK;
}

static bool is_never(const kt_formula *when)
{
    return when->tree && when->tree->op == KT_OP_LITERAL && !kt_is_true(&when->tree->literal);
}

/* A symbol whose `when` is always false need not exist in the code. */
static ktune_status use_symbols(kt_recipe *recipe, const kt_space *space, binder *b,
                                ktune_error *err)
{
    for (size_t i = 0; i < space->arg_count; i++) {
        kt_operand *operand = &recipe->operands[i];
        if (!space->args[i].symbol.pieces)
            continue;
        KT_TRY(use_arg(recipe, space, i, b, err));
        if (!is_never(&operand->when))
            KT_TRY(kt_program_add(&recipe->program, &operand->symbol, "&", &space->args[i].symbol,
                                  b->point, b->arena, err));
    }
    return KTUNE_OK;
}

/* A plain number converts as it does in C++. Anything else takes its parameter's type. */
static void add_host_argument(kt_text *out, const kt_operand *operand, size_t index)
{
    const kt_type type = operand->type;
    const bool is_number = type <= KT_U64 || type == KT_F32 || type == KT_F64;
    if (kt_arg_is_buffer(operand->arg))
        kt_text_printf(out, "ktune_host::Pointer{ktune_call->parameters[%zu]}", index);
    else if (operand->arg->role == KT_ROLE_SCALAR && is_number)
        kt_text_printf(out, "ktune_host::load<%s>(ktune_call->parameters[%zu])",
                       kt_type_c_name(type), index);
    else
        kt_text_printf(out, "ktune_host::Object<%zu>{ktune_call->parameters[%zu]}",
                       operand->parameter_bytes, index);
}

static ktune_status add_host_call(kt_recipe *recipe, kt_launch *launch, const kt_space *space,
                                  const binder *b, ktune_error *err)
{
    const kt_step *step = &launch->step;
    KT_SCOPED(kt_text) arguments = {0};
    kt_text_puts(&arguments, "(");
    for (size_t place = 1, i = 0; i < step->arg_count || place == step->stream_place; place++) {
        kt_text_puts(&arguments, place > 1 ? ", " : "");
        if (place == step->stream_place) {
            kt_text_puts(&arguments, "ktune_call->stream");
        } else {
            add_host_argument(&arguments, &recipe->operands[step->args[i]], i);
            i++;
        }
    }
    kt_text_puts(&arguments, ")");
    if (arguments.failed)
        return kt_no_memory(err);
    return kt_program_add_host_call(&recipe->program, &launch->kernel, space, &step->kernel,
                                    arguments.data, b->point, b->arena, err);
}

static ktune_status prepare_launch(kt_recipe *recipe, const kt_space *space, const kt_step *step,
                                   binder *b, ktune_error *err)
{
    kt_step bound = *step;
    for (size_t i = 0; i < KT_COUNT(step->formulas); i++)
        bound.formulas[i] = bind(b, step->formulas[i]);
    if (b->ran_out_of_memory)
        return kt_no_memory(err);
    if (is_never(&bound.when))
        return KTUNE_OK;

    kt_launch *launch = &recipe->launches[recipe->launch_count++];
    launch->step = bound;
    for (size_t i = 0; i < step->arg_count; i++)
        KT_TRY(use_arg(recipe, space, step->args[i], b, err));
    if (step->is_host)
        return add_host_call(recipe, launch, space, b, err);
    return step->is_zero ? KTUNE_OK
                         : kt_program_add(&recipe->program, &launch->kernel, "", &step->kernel,
                                          b->point, b->arena, err);
}

ktune_status kt_recipe_prepare(kt_recipe *out, const kt_space *space, const kt_steps *steps,
                               const kt_point *point, kt_arena *arena, ktune_error *err)
{
    binder b = make_binder(space, point, arena);
    *out = (kt_recipe){.operand_count = space->arg_count};
    KT_TRY(KT_NEW(out->operands, space->arg_count, arena, err));
    KT_TRY(KT_NEW(out->used_args, space->arg_count, arena, err));
    KT_TRY(KT_NEW(out->descriptors, space->arg_count, arena, err));
    KT_TRY(KT_NEW(out->launches, steps->count, arena, err));
    KT_TRY(kt_program_begin(&out->program, space, point, arena, err));
    for (size_t i = 0; i < steps->count; i++)
        KT_TRY(prepare_launch(out, space, &steps->items[i], &b, err));
    out->kernel_count = out->program.kernels.count;
    assert(out->kernel_count <= KT_MAX_STEPS);
    if (out->kernel_count > 0 && steps->items[0].sees_symbols)
        KT_TRY(use_symbols(out, space, &b, err));
    kt_program_finish(&out->program);
    return KTUNE_OK;
}

/* Evaluate an integer and check its range. A formula with no tree gives `min`. */
static ktune_status evaluate_within(int64_t *out, const kt_formula *formula, const kt_value *keys,
                                    int64_t min, int64_t max, ktune_error *err)
{
    const kt_value *leaf = formula->tree ? kt_leaf(formula->tree, keys) : NULL;
    *out = leaf ? leaf->integer : min;
    if (formula->tree && (!leaf || leaf->kind != KT_INT))
        KT_TRY(kt_formula_int(out, formula, keys, min, err));
    if (*out < min || *out > max)
        return kt_fail_at(err, formula->place,
                          "'%s' is %" PRId64 ", but must be from %" PRId64 " to %" PRId64,
                          formula->text, *out, min, max);
    return KTUNE_OK;
}

static ktune_status evaluate_flag(bool *flag, const kt_formula *formula, const kt_value *keys,
                                  bool fallback, ktune_error *err)
{
    *flag = fallback;
    return formula->tree ? kt_formula_truth(flag, formula, keys, fallback, err) : KTUNE_OK;
}

/* The value becomes each component of a vector, or the real part of a complex number. */
static ktune_status resize_scalar(kt_operand *operand, const kt_value *keys, ktune_error *err)
{
    const kt_type part = kt_type_component(operand->type);
    const size_t count = kt_type_is_complex(operand->type) ? 1 : kt_type_width(operand->type);
    char *bytes = operand->wide_scalar ? operand->wide_scalar : (char *)&operand->scalar;
    kt_value value;
    kt_bits bits;
    operand->is_present = true;
    KT_TRY(kt_formula_value(&value, &operand->amount, keys, err));
    if (!kt_element_from_value(&bits, part, &value))
        return kt_fail_at(err, operand->amount.place, "'%s' is %s, which does not fit %s",
                          operand->arg->name, kt_value_format(&value, &(kt_value_text){0}),
                          kt_type_name(operand->type));
    for (size_t i = 0; i < count; i++)
        memcpy(bytes + i * kt_type_size(part), &bits, kt_type_size(part));
    operand->scalar = kt_word_from_bytes(bytes, operand->parameter_bytes);
    return KTUNE_OK;
}

static ktune_status resize_buffer(kt_operand *operand, const kt_value *keys, ktune_error *err)
{
    enum { MAX_ALIGNMENT = 4096 };
    const size_t element = kt_type_size(operand->type);
    const size_t natural = kt_type_alignment(operand->type);
    int64_t count = 0;
    int64_t align;
    KT_TRY(evaluate_flag(&operand->is_present, &operand->when, keys, true, err));
    if (operand->is_present)
        KT_TRY(evaluate_within(&count, &operand->amount, keys, 0, kt_most_elements(operand->type),
                               err));
    KT_TRY(evaluate_within(&align, &operand->align, keys, 1, MAX_ALIGNMENT, err));
    if ((align & (align - 1)) != 0)
        return kt_fail_at(err, operand->align.place, "'align' is %" PRId64 ", not a power of two",
                          align);
    operand->count = (size_t)count;
    operand->bytes = (size_t)count * element;
    operand->alignment = (size_t)align > natural ? (size_t)align : natural;
    return KTUNE_OK;
}

static ktune_status resize_operand(kt_operand *operand, const kt_value *keys, ktune_error *err)
{
    return operand->arg->role == KT_ROLE_SCALAR ? resize_scalar(operand, keys, err)
                                                : resize_buffer(operand, keys, err);
}

static ktune_status resize_dimensions(unsigned out[3], const kt_formula sizes[3],
                                      const kt_value *keys, int64_t min, ktune_error *err)
{
    for (size_t axis = 0; axis < 3; axis++) {
        int64_t size = 1;
        if (sizes[axis].tree)
            KT_TRY(evaluate_within(&size, &sizes[axis], keys, min, INT32_MAX, err));
        out[axis] = (unsigned)size;
    }
    return KTUNE_OK;
}

static ktune_status resize_launch(kt_launch *launch, const kt_operand *operands,
                                  const kt_value *keys, ktune_error *err)
{
    const kt_step *step = &launch->step;
    bool runs;
    int64_t shared_bytes;
    KT_TRY(evaluate_flag(&runs, &step->when, keys, true, err));
    launch->is_skipped = !runs || (step->is_zero && operands[step->args[0]].bytes == 0);
    if (!runs || !kt_step_is_kernel(step))
        return KTUNE_OK;
    KT_TRY(resize_dimensions(launch->grid, step->grid, keys, 0, err));
    launch->is_skipped = launch->grid[0] == 0 || launch->grid[1] == 0 || launch->grid[2] == 0;
    if (launch->is_skipped)
        return KTUNE_OK;
    KT_TRY(resize_dimensions(launch->block, step->block, keys, 1, err));
    KT_TRY(resize_dimensions(launch->cluster, step->cluster, keys, 1, err));
    KT_TRY(evaluate_within(&shared_bytes, &step->shared_bytes, keys, 0, INT32_MAX, err));
    launch->shared_bytes = (unsigned)shared_bytes;
    KT_TRY(evaluate_flag(&launch->is_pdl, &step->pdl, keys, false, err));
    return evaluate_flag(&launch->is_cooperative, &step->cooperative, keys, false, err);
}

/* What a descriptor demands of its buffer's type, if that is not met; or else NULL. */
static const char *unmet_demand(const kt_operand *descriptor)
{
    const int64_t *values = descriptor->fields->values;
    const kt_type type = descriptor->type;
    const kt_type part = kt_type_component(type);
    if (descriptor->arg->role == KT_ROLE_TENSOR_MAP) {
        if (8 % kt_type_size(type) != 0)
            return "a tensor map's elements have 1, 2, 4 or 8 bytes";
        return values[KT_FIELD_FILLS_NAN] && (type < KT_F16 || type > KT_F64)
                   ? "'out_of_bounds: nan' needs f16, bf16, f32 or f64"
                   : NULL;
    }
    const bool is_integer = part <= KT_U64 && kt_type_size(part) <= 4;
    if ((!is_integer && part != KT_F16 && part != KT_F32) || kt_type_width(type) == 3)
        return "a texel is 1, 2 or 4 of f16, f32 or an integer of up to 32 bits";
    if (values[KT_FIELD_NORMALIZES_INTEGERS])
        return is_integer && kt_type_size(part) <= 2
                   ? NULL
                   : "'read: normalized' needs integers of 8 or 16 bits";
    return is_integer && values[KT_FIELD_IS_LINEAR]
               ? "'filter: linear' needs floats, or 'read: normalized'"
               : NULL;
}

static bool is_taken(const kt_recipe *recipe, size_t arg)
{
    for (const kt_launch *l = recipe->launches; l < recipe->launches + recipe->launch_count; l++)
        for (size_t i = 0; !l->is_skipped && i < l->step.arg_count; i++)
            if (l->step.args[i] == arg)
                return true;
    return false;
}

/* Its buffer and the launches have been resized. */
static ktune_status resize_descriptor(kt_recipe *recipe, size_t arg, const kt_value *keys,
                                      ktune_error *err)
{
    kt_operand *operand = &recipe->operands[arg];
    const kt_operand *buffer = &recipe->operands[operand->arg->members[0]];
    kt_fields *fields = operand->fields;
    operand->is_present = buffer->is_present && is_taken(recipe, arg);
    if (operand->is_present)
        KT_TRY(evaluate_flag(&operand->is_present, &operand->when, keys, true, err));
    if (!operand->is_present)
        return KTUNE_OK;
    for (size_t i = 0; i < KT_FIELD_COUNT; i++)
        KT_TRY(evaluate_within(&fields->values[i], &fields->formulas[i], keys, 0, INT64_MAX, err));
    const char *demand = unmet_demand(operand);
    return demand ? kt_fail_at(err, operand->arg->place, "'%s' is %s, but %s", buffer->arg->name,
                               kt_type_name(operand->type), demand)
                  : KTUNE_OK;
}

ktune_status kt_recipe_resize(kt_recipe *recipe, const kt_value *keys, ktune_error *err)
{
    for (size_t i = 0; i < recipe->used_arg_count; i++)
        KT_TRY(resize_operand(&recipe->operands[recipe->used_args[i]], keys, err));
    for (size_t i = 0; i < recipe->launch_count; i++)
        KT_TRY(resize_launch(&recipe->launches[i], recipe->operands, keys, err));
    for (size_t i = 0; i < recipe->descriptor_count; i++)
        KT_TRY(resize_descriptor(recipe, recipe->descriptors[i], keys, err));
    return KTUNE_OK;
}

static ktune_status check_file(const kt_operand *operand, const kt_template *name,
                               const kt_space *space, const kt_point *point, kt_arena *arena,
                               ktune_error *err)
{
    const kt_data_file *file;
    bool is_needed;
    int64_t count;
    KT_TRY(evaluate_flag(&is_needed, &operand->when, point->slots, true, err));
    if (!is_needed)
        return KTUNE_OK;
    KT_TRY(kt_data_find(&file, space, operand->arg, name, point, arena, err));
    KT_TRY(kt_formula_int(&count, &operand->amount, point->slots, 0, err));
    if ((size_t)count != file->count)
        return kt_fail_at(err, name->place, "%s has %zu elements, but '%s' needs %" PRId64,
                          file->name, file->count, operand->arg->name, count);
    return KTUNE_OK;
}

/* The space's rules see to this for `launch`, but not for a reference or a fill. */
static ktune_status check_limits(const kt_operand *operand, const kt_point *point, ktune_error *err)
{
    const kt_descriptor *descriptor = operand->arg->descriptor;
    for (size_t i = 0; operand->is_present && i < descriptor->limit_count; i++) {
        const kt_formula *limit = &descriptor->limits[i];
        bool holds;
        KT_TRY(kt_formula_truth(&holds, limit, point->slots, true, err));
        if (!holds)
            return kt_fail_at(err, limit->place, "this does not hold: %s", limit->text);
    }
    return KTUNE_OK;
}

ktune_status kt_recipe_make(kt_recipe *out, const kt_space *space, const kt_steps *steps,
                            const kt_point *point, kt_arena *arena, ktune_error *err)
{
    KT_TRY(kt_recipe_prepare(out, space, steps, point, arena, err));
    if (space->data_file_count > 0)
        KT_TRY(kt_data_check_problem(space, point, arena, err));
    for (size_t i = 0; i < out->used_arg_count; i++) {
        const kt_operand *operand = &out->operands[out->used_args[i]];
        if (operand->arg->fill.kind == KT_FILL_FILE)
            KT_TRY(check_file(operand, &operand->arg->fill.name, space, point, arena, err));
        if (operand->arg->expect.pieces)
            KT_TRY(check_file(operand, &operand->arg->expect, space, point, arena, err));
    }
    KT_TRY(kt_recipe_resize(out, point->slots, err));
    for (size_t i = 0; i < out->descriptor_count; i++)
        KT_TRY(check_limits(&out->operands[out->descriptors[i]], point, err));
    return KTUNE_OK;
}

ktune_status kt_operand_make(kt_operand *out, const kt_space *space, const kt_arg *arg,
                             const kt_point *point, kt_arena *arena, ktune_error *err)
{
    binder b = make_binder(space, point, arena);
    KT_TRY(prepare_operand(out, arg, &b, err));
    return resize_operand(out, point->slots, err);
}

static uint64_t hash_launch(uint64_t hash, const kt_launch *launch)
{
    const size_t facts[] = {launch->step.is_zero, launch->kernel, launch->shared_bytes,
                            launch->is_pdl, launch->is_cooperative};
    hash = kt_hash_bytes(hash, facts, sizeof facts);
    hash = kt_hash_bytes(hash, launch->grid, sizeof launch->grid);
    hash = kt_hash_bytes(hash, launch->block, sizeof launch->block);
    hash = kt_hash_bytes(hash, launch->cluster, sizeof launch->cluster);
    return kt_hash_bytes(hash, launch->step.args, launch->step.arg_count * sizeof(size_t));
}

uint64_t kt_recipe_hash(const kt_recipe *recipe)
{
    uint64_t hash = recipe->program.key;
    for (size_t i = 0; i < recipe->used_arg_count; i++) {
        const kt_operand *operand = &recipe->operands[recipe->used_args[i]];
        const kt_bits facts[] = {operand->type, operand->is_present, operand->count,
                                 operand->alignment, operand->fill_hash};
        hash = kt_hash_bytes(hash, facts, sizeof facts);
        hash = kt_hash_bytes(hash, kt_word_bytes(&operand->scalar, operand->parameter_bytes),
                             operand->parameter_bytes);
    }
    for (size_t i = 0; i < recipe->descriptor_count; i++) {
        const kt_operand *operand = &recipe->operands[recipe->descriptors[i]];
        hash = kt_hash_bytes(hash + 1, operand->fields->values,
                             operand->is_present ? sizeof operand->fields->values : 0);
    }
    for (size_t i = 0; i < recipe->launch_count; i++)
        if (!recipe->launches[i].is_skipped)
            hash = hash_launch(hash, &recipe->launches[i]);
    return hash;
}
