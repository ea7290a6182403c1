/* A space, from its bytes to its recipes. Its source is given, so that no input can open a file. */
#include "tests/fuzz/fuzz.h"

#include "base/space/recipe.h"
#include "tuner/io/json_fields.h"
#include "tuner/space/load.h"
#include "tuner/space/yaml_parse.h"
#include "tuner/t1/t1.h"

static ktune_status read_space(kt_space **out, const char *text, size_t size, const char *path,
                               kt_arena *arena, ktune_error *err)
{
    static kt_file source = {"kernel.cu", "#if PAD\n#endif\n"};
    kt_node *document;
    KT_TRY(KT_NEW(document, 1, arena, err));
    const bool is_t1 =
        kt_json_parse(document, text, path, arena, err) == KTUNE_OK && kt_is_t1(document);
    KT_TRY(is_t1 ? kt_t1_translate(document, &(const char *){NULL}, &(kt_search_request){0},
                                   &(kt_strings){0}, true, arena, err)
                 : kt_yaml_parse(document, text, size, path, arena, err));
    const kt_sources sources = {.files = &source,
                                .count = !is_t1 || kt_node_find(document, "source")};
    KT_TRY(kt_space_read(out, document, sources, arena, err));
    return kt_space_lint(&(kt_strings){0}, *out, arena, err);
}

static kt_value last_of(const kt_values *values)
{
    FUZZ_REQUIRE(values->count > 0 && values->count <= KT_MAX_VALUES);
    return values->items[values->count - 1];
}

void fuzz_one(const uint8_t *bytes, size_t size, kt_arena *arena, ktune_error *err)
{
    const char *path = "/nowhere/space";
    const char *text = kt_arena_copy(arena, bytes, size);
    kt_space *space = NULL;
    kt_point point = {0};
    kt_recipe recipe;
    FUZZ_REQUIRE(text);
    if (!fuzz_accepted(read_space(&space, text, size, path, arena, err), err, path))
        return;
    FUZZ_REQUIRE(space);
    kt_point_set_gpu(&point, &(kt_gpu){0});
    for (size_t i = 0; i < space->key_count; i++)
        point.slots[KT_KEY_SLOTS + i] = last_of(&space->shapes[0].values[i]);
    for (size_t i = 0; i < space->param_count; i++)
        point.slots[KT_PARAM_SLOTS + i] = last_of(&space->params[i].values);
    kt_point_reset_inactive_params(&point, space);
    kt_point_broken_rule(&point, space);
    fuzz_accepted(kt_recipe_make(&recipe, space, &space->launch, &point, arena, err), err, path);
    fuzz_accepted(kt_recipe_make(&recipe, space, &space->reference, &point, arena, err), err, path);
}
