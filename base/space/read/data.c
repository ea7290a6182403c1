/* Which data files a space names, and what its document says of them. */
#include "base/space/read/reader.h"

#include "base/space/data.h"
#include "base/space/program.h"
#include "base/util/hash.h"

enum { MAX_VARIANTS = 256, MAX_VISITS = 16384 }; /* of one name */

/* Goes through all that one file name can come to. */
typedef struct lister {
    kt_reader *r;
    kt_arg arg; /* its type, and the name as its fill's */
    kt_data_file model;
    bool used[KT_SLOT_COUNT];
    kt_point point;
    uint64_t seen[MAX_VARIANTS];
    size_t seen_count;
    size_t visits;         /* shapes and cases may come to the same file again and again */
    const kt_expr *length; /* at any point that has been seen */
} lister;

static ktune_status describe(kt_reader *r, kt_data_file *file)
{
    file->key = kt_arena_printf(r->arena, "%s %s", kt_type_name(file->type), file->name);
    KT_TRY(KT_GOT(file->key, r->err));
    const kt_node *note = kt_node_find(kt_read_top(r, KT_DATA_SECTION), file->key);
    const kt_node *count = kt_node_find(note, "count");
    const kt_node *hash = kt_node_find(note, "hash");
    kt_value value;
    if (!note)
        return KTUNE_OK;
    if (!count || !hash || !hash->text || !kt_hash_parse(&file->hash, hash->text) ||
        kt_read_value(r, &value, count) != KTUNE_OK || value.kind != KT_INT || value.integer < 0)
        return kt_fail_at(r->err, note->place, "the note on %s is damaged", file->name);
    file->count = (size_t)value.integer;
    file->is_present = true;
    return KTUNE_OK;
}

ktune_status kt_read_add_file(kt_reader *r, kt_data_file *file)
{
    kt_space *space = r->space;
    KT_TRY(describe(r, file));
    for (size_t i = 0; i < space->data_file_count; i++) {
        kt_data_file *known = &space->data_files[i];
        if (known->use == file->use && kt_streq(known->key, file->key)) {
            known->is_optional &= file->is_optional;
            return KTUNE_OK;
        }
    }
    if (space->data_file_count == KT_MAX_FILES)
        return kt_fail_at(r->err, file->place, "there are over %d data files", KT_MAX_FILES);
    KT_TRY(KT_GROW(space->data_files, space->data_file_count, r->arena, r->err));
    space->data_files[space->data_file_count++] = *file;
    return KTUNE_OK;
}

/* Have the length be `count` wherever the slots in use are as they are now. */
static ktune_status note_length(lister *l, size_t count)
{
    kt_arena *arena = l->r->arena;
    const kt_expr *length = kt_expr_literal(arena, kt_int((int64_t)count));
    const kt_expr *is_here = NULL;
    for (size_t slot = 0; slot < KT_SLOT_COUNT; slot++) {
        if (!l->used[slot])
            continue;
        const kt_expr *is_equal = kt_expr_binary(arena, KT_OP_EQUAL, kt_expr_slot(arena, slot),
                                                 kt_expr_literal(arena, l->point.slots[slot]));
        is_here = is_here ? kt_expr_binary(arena, KT_OP_AND, is_here, is_equal) : is_equal;
        KT_TRY(KT_GOT(is_here, l->r->err));
    }
    l->length = is_here ? kt_expr_if(arena, is_here, length, l->length) : length;
    return KT_GOT(l->length, l->r->err);
}

static ktune_status visit(lister *l)
{
    kt_reader *r = l->r;
    kt_data_file file = l->model;
    uint64_t hash = 0;
    if (++l->visits > MAX_VISITS)
        return kt_fail_at(r->err, file.place, "over %d problems, cases and configs name this file",
                          MAX_VISITS);
    for (size_t slot = 0; slot < KT_SLOT_COUNT; slot++)
        if (l->used[slot])
            hash =
                kt_hash_string(hash, kt_value_format(&l->point.slots[slot], &(kt_value_text){0}));
    for (size_t i = 0; i < l->seen_count; i++)
        if (l->seen[i] == hash)
            return KTUNE_OK;
    if (l->seen_count == MAX_VARIANTS)
        return kt_fail_at(r->err, file.place, "this name stands for over %d files", MAX_VARIANTS);
    l->seen[l->seen_count++] = hash;
    KT_TRY(kt_template_expand(&file.name, &l->arg.fill.name, &l->point, r->arena, r->err));
    KT_TRY(kt_arg_type(&file.type, &l->arg, &l->point, r->arena, r->err));
    KT_TRY(kt_read_add_file(r, &file));
    return file.is_present ? note_length(l, file.count) : KTUNE_OK;
}

static ktune_status cross(lister *l, const kt_shape *shape, size_t slot)
{
    while (slot < KT_SLOT_COUNT && !l->used[slot])
        slot++;
    if (slot == KT_SLOT_COUNT)
        return visit(l);
    if (slot >= KT_GPU_SLOTS && slot < KT_PARAM_SLOTS)
        return kt_fail_at(l->r->err, l->model.place, "a file must not depend on the GPU");
    const kt_values *values = slot < KT_GPU_SLOTS
                                  ? &shape->values[slot - KT_KEY_SLOTS]
                                  : &l->r->space->params[slot - KT_PARAM_SLOTS].values;
    for (size_t i = 0; i < values->count; i++) {
        l->point.slots[slot] = values->items[i];
        KT_TRY(cross(l, shape, slot + 1));
    }
    return KTUNE_OK;
}

static ktune_status cross_with_cases(lister *l, const kt_shape *shape)
{
    const kt_space *space = l->r->space;
    KT_TRY(cross(l, shape, 0));
    for (const kt_case *test = space->cases; test < space->cases + space->case_count; test++) {
        kt_shape changed = *shape;
        bool matters = false;
        for (size_t key = 0; key < space->key_count; key++) {
            matters |= test->problem[key] && l->used[KT_KEY_SLOTS + key];
            if (test->problem[key])
                changed.values[key] = (kt_values){(kt_value *)test->problem[key], 1};
        }
        if (matters)
            KT_TRY(cross(l, &changed, 0));
    }
    return KTUNE_OK;
}

ktune_status kt_read_files(kt_reader *r, const kt_expr **length, const kt_node *arg,
                           const kt_node *name, kt_data_use use)
{
    const kt_node *type;
    lister l = {
        .r = r,
        .model = {.place = name->place, .use = use, .is_optional = kt_node_find(arg, "when")},
        .length = kt_expr_literal(r->arena, kt_string("unknown")),
    };
    KT_TRY(KT_GOT(l.length, r->err));
    KT_TRY(kt_read_required(r, &type, arg, "type", "an argument"));
    KT_TRY(kt_read_template(r, &l.arg.type, type));
    KT_TRY(kt_read_template(r, &l.arg.fill.name, name));
    kt_arg_mark_slots(&l.arg, l.used);
    for (size_t i = 0; i < r->space->shape_count; i++)
        KT_TRY(cross_with_cases(&l, &r->space->shapes[i]));
    if (length)
        *length = l.length;
    return KTUNE_OK;
}
