/*
 * What cuTensorMapEncodeTiled() and cuTexObjectCreate() demand, as conditions on keys and params.
 * The limits on a texture are those of every GPU from compute capability 7.0 on.
 */
#include "base/space/read/reader.h"

#include "base/space/read/trees.h"

typedef struct limiter {
    kt_reader *r;
    kt_descriptor *descriptor;
    const kt_formula *fields;
    size_t last_axis;
    const kt_arg *arg;
    const kt_arg *buffer;
    const kt_expr *element_bytes;
} limiter;

/* `subject` is the formula that the limit is on. */
static ktune_status require(const limiter *l, const kt_formula *subject, const kt_expr *holds,
                            const char *demand)
{
    kt_reader *r = l->r;
    kt_descriptor *d = l->descriptor;
    const char *text =
        kt_arena_printf(r->arena, "in %s, %s (%s)", l->arg->name, demand, subject->text);
    if (!holds || !text)
        return kt_no_memory(r->err);
    KT_TRY(KT_GROW(d->limits, d->limit_count, r->arena, r->err));
    d->limits[d->limit_count++] = (kt_formula){holds, text, subject->place};
    return KTUNE_OK;
}

static const kt_expr *in_bytes(const limiter *l, const kt_expr *elements)
{
    return apply(l->r, elements, KT_OP_MULTIPLY, l->element_bytes);
}

static const kt_expr *is_within(const limiter *l, const kt_expr *value, int64_t least, int64_t most)
{
    kt_reader *r = l->r;
    return apply(r, apply(r, number(r, least), KT_OP_LESS_EQUAL, value), KT_OP_AND,
                 apply(r, value, KT_OP_LESS_EQUAL, number(r, most)));
}

/* These three pass a field that the file leaves out. */

static ktune_status require_within(const limiter *l, size_t field, int64_t least, int64_t most,
                                   const char *demand)
{
    const kt_formula *f = &l->fields[field];
    return f->tree ? require(l, f, is_within(l, f->tree, least, most), demand) : KTUNE_OK;
}

static ktune_status require_aligned(const limiter *l, size_t field, int bytes, const char *what)
{
    kt_reader *r = l->r;
    const kt_formula *f = &l->fields[field];
    if (!f->tree)
        return KTUNE_OK;
    const kt_expr *rest = apply(r, in_bytes(l, f->tree), KT_OP_MODULO, number(r, bytes));
    const char *demand = kt_arena_printf(r->arena, "%s is a multiple of %d bytes", what, bytes);
    KT_TRY(KT_GOT(demand, r->err));
    return require(l, f, apply(r, rest, KT_OP_EQUAL, number(r, 0)), demand);
}

/* 0, or `least` times 1, 2 or 4. */
static ktune_status require_span(const limiter *l, size_t field, int64_t least, const char *demand)
{
    kt_reader *r = l->r;
    const kt_formula *f = &l->fields[field];
    if (!f->tree)
        return KTUNE_OK;
    const kt_expr *holds = apply(r, f->tree, KT_OP_EQUAL, number(r, 0));
    for (int64_t span = least; span <= 4 * least; span *= 2)
        holds = apply(r, holds, KT_OP_OR, apply(r, f->tree, KT_OP_EQUAL, number(r, span)));
    return require(l, f, holds, demand);
}

/* One past the last element that the descriptor reaches. */
static const kt_expr *extent(const limiter *l)
{
    kt_reader *r = l->r;
    const kt_expr *offset = l->fields[KT_FIELD_OFFSET].tree;
    const kt_expr *end = offset ? apply(r, offset, KT_OP_ADD, number(r, 1)) : number(r, 1);
    for (size_t axis = 0; axis <= l->last_axis; axis++) {
        const kt_expr *last =
            apply(r, l->fields[KT_FIELD_SHAPE + axis].tree, KT_OP_SUBTRACT, number(r, 1));
        end = apply(r, end, KT_OP_ADD,
                    apply(r, last, KT_OP_MULTIPLY, l->fields[KT_FIELD_STRIDES + axis].tree));
    }
    return end;
}

/* The driver does not check this. Lookups are spared it where the shape spells out the count. */
static ktune_status require_inside_buffer(const limiter *l)
{
    kt_reader *r = l->r;
    const kt_node *entry = kt_node_find(kt_read_top(r, "args"), l->arg->name);
    const kt_formula *count = &l->buffer->count;
    const kt_expr *elements = volume(r, &l->fields[KT_FIELD_SHAPE], l->descriptor->rank);
    KT_TRY(KT_GOT(elements, r->err));
    if (!kt_node_find(entry, "strides") && !kt_node_find(entry, "offset") &&
        kt_expr_equal(elements, count->tree))
        return KTUNE_OK;
    const kt_expr *is_empty = apply(r, elements, KT_OP_EQUAL, number(r, 0));
    return require(l, count,
                   apply(r, apply(r, extent(l), KT_OP_LESS_EQUAL, count->tree), KT_OP_OR, is_empty),
                   "the shape lies within the buffer's count");
}

static ktune_status limit_layout(const limiter *l)
{
    kt_reader *r = l->r;
    for (size_t axis = 0; axis <= l->last_axis; axis++) {
        const kt_formula *size = &l->fields[KT_FIELD_SHAPE + axis];
        KT_TRY(require(l, size, apply(r, number(r, 1), KT_OP_LESS_EQUAL, size->tree),
                       "no axis is empty"));
    }
    KT_TRY(require_within(l, KT_FIELD_STRIDES + l->last_axis, 1, 1, "the last stride is 1"));
    KT_TRY(require_within(l, KT_FIELD_OFFSET, 0, INT64_MAX, "the offset is not negative"));
    KT_TRY(require_aligned(l, KT_FIELD_OFFSET, kt_descriptor_alignment(l->arg), "the offset"));
    return require_inside_buffer(l);
}

static ktune_status limit_box(const limiter *l)
{
    kt_reader *r = l->r;
    const kt_formula *box = &l->fields[KT_FIELD_BOX];
    const kt_formula *swizzle = &l->fields[KT_FIELD_SWIZZLE];
    for (size_t axis = 0; axis <= l->last_axis; axis++)
        KT_TRY(require_within(l, KT_FIELD_BOX + axis, 1, 256, "a box is 1 to 256 elements long"));
    KT_TRY(require_aligned(l, KT_FIELD_BOX + l->last_axis, 16, "a row of the box"));
    KT_TRY(require(l, box,
                   apply(r, in_bytes(l, volume(r, box, l->descriptor->rank)), KT_OP_LESS_EQUAL,
                         trait(r, KT_GPU_MAX_SHARED)),
                   "the box fits in shared memory"));
    KT_TRY(require_span(l, KT_FIELD_SWIZZLE, 32, "the swizzle is 0, 32, 64 or 128"));
    if (!swizzle->tree)
        return KTUNE_OK;
    const kt_formula *row = &box[l->last_axis];
    return require(
        l, row,
        only_if(r, swizzle, apply(r, in_bytes(l, row->tree), KT_OP_LESS_EQUAL, swizzle->tree)),
        "a row of the box has no more bytes than the swizzle");
}

static ktune_status limit_tensor_map(const limiter *l)
{
    const kt_formula whole = {.text = "gpu.cc", .place = l->arg->place};
    KT_TRY(
        require(l, &whole, is_hopper_or_later(l->r), "the GPU has compute capability 9.0 or more"));
    for (size_t axis = 0; axis <= l->last_axis; axis++)
        KT_TRY(require_within(l, KT_FIELD_SHAPE + axis, 0, 1LL << 32,
                              "an axis has at most 2^32 elements"));
    for (size_t field = KT_FIELD_STRIDES; field < KT_FIELD_STRIDES + l->last_axis; field++) {
        const kt_formula *stride = &l->fields[field];
        KT_TRY(require_aligned(l, field, 16, "a stride"));
        KT_TRY(require(l, stride, is_within(l, in_bytes(l, stride->tree), 0, (1LL << 40) - 1),
                       "a stride is from 0 to under 2^40 bytes"));
    }
    KT_TRY(limit_box(l));
    KT_TRY(require_span(l, KT_FIELD_L2_PROMOTION, 64, "l2_promotion is 0, 64, 128 or 256"));
    return require_within(l, KT_FIELD_FILLS_NAN, 0, 1, "out_of_bounds is zero or nan");
}

static ktune_status limit_sampling(const limiter *l)
{
    kt_reader *r = l->r;
    const kt_formula *address = &l->fields[KT_FIELD_ADDRESS_MODE];
    const kt_expr *normalizes = l->fields[KT_FIELD_NORMALIZES_COORDINATES].tree;
    KT_TRY(require_within(l, KT_FIELD_IS_LINEAR, 0, 1, "filter is point or linear"));
    KT_TRY(require_within(l, KT_FIELD_ADDRESS_MODE, KT_CLAMP, KT_MIRROR,
                          "address is clamp, border, wrap or mirror"));
    KT_TRY(require_within(l, KT_FIELD_NORMALIZES_COORDINATES, 0, 1,
                          "coordinates is texels or normalized"));
    if (!address->tree)
        return KTUNE_OK;
    const kt_expr *holds = apply(r, address->tree, KT_OP_LESS, number(r, KT_WRAP));
    return require(l, address, normalizes ? apply(r, holds, KT_OP_OR, normalizes) : holds,
                   "wrap and mirror have normalized coordinates"); /* or they silently clamp */
}

static ktune_status limit_texture(const limiter *l)
{
    kt_reader *r = l->r;
    const kt_formula *pitch = &l->fields[KT_FIELD_STRIDES];
    KT_TRY(require_within(l, KT_FIELD_NORMALIZES_INTEGERS, 0, 1, "read is element or normalized"));
    if (l->descriptor->rank == 1)
        return require_within(l, KT_FIELD_SHAPE, 0, 1 << 28, "there are at most 2^28 elements");
    KT_TRY(require_within(l, KT_FIELD_SHAPE, 0, 65000, "there are at most 65000 rows"));
    KT_TRY(require_within(l, KT_FIELD_SHAPE + 1, 0, 1 << 17, "there are at most 2^17 columns"));
    KT_TRY(require_aligned(l, KT_FIELD_STRIDES, 32, "a row's stride"));
    KT_TRY(require(l, pitch, is_within(l, in_bytes(l, pitch->tree), 0, (1 << 21) - 32),
                   "a row's stride is under 2^21 bytes"));
    const kt_expr *width = l->fields[KT_FIELD_SHAPE + 1].tree;
    if (!kt_expr_equal(width, pitch->tree))
        KT_TRY(require(l, pitch, apply(r, width, KT_OP_LESS_EQUAL, pitch->tree),
                       "rows do not overlap"));
    return limit_sampling(l);
}

static ktune_status find_element_bytes(limiter *l)
{
    kt_reader *r = l->r;
    const kt_template *type = &l->buffer->type;
    const kt_piece *first = type->pieces;
    const kt_expr *name = NULL;
    if (type->count == 1)
        name = kt_expr_literal(r->arena, kt_string(first->text));
    else if (type->count == 2 && first[0].text[0] == '\0' && first[1].text[0] == '\0')
        name = first->value.tree;
    else
        return kt_fail_at(r->err, type->place,
                          "'%s' describes '%s', so this must be a type or a single {expression}",
                          l->arg->name, l->buffer->name);
    return KT_GOT(l->element_bytes = kt_expr_unary(r->arena, KT_OP_SIZEOF, name), r->err);
}

ktune_status kt_read_descriptor_limits(kt_reader *r, kt_descriptor *descriptor, const kt_arg *arg)
{
    limiter l = {r,
                 descriptor,
                 descriptor->fields,
                 descriptor->rank - 1,
                 arg,
                 .buffer = &r->space->args[arg->members[0]]};
    KT_TRY(find_element_bytes(&l));
    KT_TRY(limit_layout(&l));
    return arg->role == KT_ROLE_TEXTURE ? limit_texture(&l) : limit_tensor_map(&l);
}
