/* Tensor maps and textures: their keys become the fields of a kt_descriptor. */
#include "base/space/read/reader.h"

#include "base/space/read/trees.h"

static ktune_status read_axes(kt_reader *r, kt_descriptor *d, kt_descriptor_field first,
                              const kt_node *node)
{
    size_t count;
    const kt_node *items = kt_node_as_list(node, &count);
    if (count != d->rank)
        return kt_fail_at(r->err, node->place, "'%s' has %zu sizes, but 'shape' has %zu", node->key,
                          count, d->rank);
    for (size_t axis = 0; axis < count; axis++)
        KT_TRY(kt_read_formula(r, &d->fields[first + axis], &items[axis]));
    return KTUNE_OK;
}

static ktune_status set_dense_strides(kt_reader *r, kt_descriptor *d)
{
    const kt_formula *shape = &d->fields[KT_FIELD_SHAPE];
    for (size_t axis = 0; axis < d->rank; axis++) {
        kt_formula *stride = &d->fields[KT_FIELD_STRIDES + axis];
        const size_t inner = d->rank - 1 - axis;
        *stride = (kt_formula){number(r, 1), "1", shape->place};
        if (inner > 0)
            *stride = (kt_formula){volume(r, &shape[axis + 1], inner), shape[axis + 1].text,
                                   shape[axis + 1].place};
        for (size_t i = axis + 2; i < d->rank && stride->text; i++)
            stride->text = kt_arena_printf(r->arena, "%s times %s", stride->text, shape[i].text);
        KT_TRY(KT_GOT(stride->tree, r->err));
        KT_TRY(KT_GOT(stride->text, r->err));
    }
    return KTUNE_OK;
}

static ktune_status read_layout(kt_reader *r, kt_descriptor *d, const kt_node *map, size_t max_rank)
{
    const kt_node *strides = kt_node_find(map, "strides");
    const kt_node *shape;
    KT_TRY(kt_read_required(r, &shape, map, "shape", "a descriptor"));
    kt_node_as_list(shape, &d->rank);
    if (d->rank < 1 || d->rank > max_rank)
        return kt_fail_at(r->err, shape->place, "'shape' must have 1 to %zu sizes", max_rank);
    KT_TRY(read_axes(r, d, KT_FIELD_SHAPE, shape));
    KT_TRY(strides ? read_axes(r, d, KT_FIELD_STRIDES, strides) : set_dense_strides(r, d));
    return kt_read_formula(r, &d->fields[KT_FIELD_OFFSET], kt_node_find(map, "offset"));
}

/* One of the words, or an expression that gives one. It evaluates to the word's index, or -1. */
static ktune_status read_mode(kt_reader *r, kt_formula *out, const kt_node *node,
                              const char *const *words)
{
    const char *text;
    if (!node)
        return KTUNE_OK;
    KT_TRY(kt_read_text(r, &text, node));
    for (int64_t i = 0; words[i]; i++) {
        *out = (kt_formula){number(r, i), text, node->place};
        if (kt_streq(text, words[i]))
            return KT_GOT(out->tree, r->err);
    }
    const ktune_status status = kt_read_formula(r, out, node);
    if (status == KTUNE_ERROR_INVALID && text[kt_name_length(text)] == '\0')
        return kt_read_choice(r, &(size_t){0}, node, words);
    KT_TRY(status);
    const kt_expr *index = number(r, -1);
    for (int64_t i = 0; words[i]; i++) {
        const kt_expr *word = kt_expr_literal(r->arena, kt_string(words[i]));
        index = kt_expr_if(r->arena, apply(r, out->tree, KT_OP_EQUAL, word), number(r, i), index);
    }
    return KT_GOT(out->tree = index, r->err);
}

static ktune_status read_tensor_map(kt_reader *r, kt_descriptor *d, const kt_node *map)
{
    kt_formula *fields = d->fields;
    const kt_node *box;
    KT_TRY(kt_read_map(r, map, "a tensor map",
                       KT_LIST("tensor_map", "shape", "strides", "offset", "box", "swizzle",
                               "l2_promotion", "out_of_bounds", "when")));
    KT_TRY(read_layout(r, d, map, KT_MAX_RANK));
    KT_TRY(kt_read_required(r, &box, map, "box", "a tensor map"));
    KT_TRY(read_axes(r, d, KT_FIELD_BOX, box));
    KT_TRY(kt_read_formula(r, &fields[KT_FIELD_SWIZZLE], kt_node_find(map, "swizzle")));
    KT_TRY(kt_read_formula(r, &fields[KT_FIELD_L2_PROMOTION], kt_node_find(map, "l2_promotion")));
    return read_mode(r, &fields[KT_FIELD_FILLS_NAN], kt_node_find(map, "out_of_bounds"),
                     KT_LIST("zero", "nan"));
}

static ktune_status read_texture(kt_reader *r, kt_descriptor *d, const kt_node *map)
{
    const kt_node *filter = kt_node_find(map, "filter");
    const kt_node *address = kt_node_find(map, "address");
    const kt_node *coordinates = kt_node_find(map, "coordinates");
    kt_formula *fields = d->fields;
    KT_TRY(kt_read_map(r, map, "a texture",
                       KT_LIST("texture", "shape", "strides", "offset", "filter", "address",
                               "coordinates", "read", "when")));
    KT_TRY(read_layout(r, d, map, 2));
    if (d->rank == 1 && (filter || address || coordinates))
        return kt_fail_at(r->err, map->place,
                          "a texture with one axis is for tex1Dfetch(), which has no 'filter', "
                          "'address' or 'coordinates'; for tex2D(), give it the shape [1, %s]",
                          fields[KT_FIELD_SHAPE].text);
    KT_TRY(read_mode(r, &fields[KT_FIELD_IS_LINEAR], filter, KT_LIST("point", "linear")));
    KT_TRY(read_mode(r, &fields[KT_FIELD_ADDRESS_MODE], address,
                     KT_LIST("clamp", "border", "wrap", "mirror")));
    KT_TRY(read_mode(r, &fields[KT_FIELD_NORMALIZES_COORDINATES], coordinates,
                     KT_LIST("texels", "normalized")));
    return read_mode(r, &fields[KT_FIELD_NORMALIZES_INTEGERS], kt_node_find(map, "read"),
                     KT_LIST("element", "normalized"));
}

/* In every config, so that what a caller may pass does not depend on which of them wins. */
static ktune_status raise_alignment(kt_reader *r, kt_formula *align, const kt_arg *descriptor)
{
    const int bytes = kt_descriptor_alignment(descriptor);
    if (align->tree)
        *align = (kt_formula){apply(r, align->tree, KT_OP_MAX, number(r, bytes)),
                              kt_arena_printf(r->arena, "max(%s, %d)", align->text, bytes),
                              align->place};
    else
        *align = (kt_formula){number(r, bytes), kt_arena_printf(r->arena, "%d", bytes),
                              descriptor->place};
    return align->tree && align->text ? KTUNE_OK : kt_no_memory(r->err);
}

ktune_status kt_read_descriptor(kt_reader *r, kt_arg *arg, const kt_node *map)
{
    const bool is_texture = arg->role == KT_ROLE_TEXTURE;
    const kt_node *name = kt_node_find(map, is_texture ? "texture" : "tensor_map");
    kt_descriptor *descriptor;
    KT_TRY(KT_NEW(descriptor, 1, r->arena, r->err));
    arg->descriptor = descriptor;
    KT_TRY(is_texture ? read_texture(r, descriptor, map) : read_tensor_map(r, descriptor, map));
    KT_TRY(kt_read_formula(r, &arg->when, kt_node_find(map, "when")));
    KT_TRY(kt_read_arg_names(r, &arg->members, &arg->member_count, name));
    if (arg->member_count != 1 || !kt_arg_is_buffer(&r->space->args[arg->members[0]]))
        return kt_fail_at(r->err, name->place, "'%s' takes the name of one buffer", name->key);
    KT_TRY(raise_alignment(r, &r->space->args[arg->members[0]].align, arg));
    return kt_read_descriptor_limits(r, descriptor, arg);
}
