#include "tuner/summary/space.h"

#include "base/util/hash.h"

static json_t *keys_to_json(const kt_space *space)
{
    static const char *const matches[] = {[KT_KEY_STRING] = "string",
                                          [KT_KEY_NEAREST] = "nearest",
                                          [KT_KEY_AT_LEAST] = "at_least",
                                          [KT_KEY_EXACT] = "exact"};
    json_t *list = json_array();
    for (const kt_key *key = space->keys; key < space->keys + space->key_count; key++)
        kt_json_append(&list,
                       json_pack("{ss ss sb so}", "name", key->name, "match", matches[key->match],
                                 "affects_code", key->affects_code, "default",
                                 key->fallback ? kt_json_value(key->fallback) : json_null()));
    return list;
}

static json_t *params_to_json(const kt_space *space)
{
    json_t *object = json_object();
    for (const kt_param *param = space->params; param < space->params + space->param_count;
         param++) {
        json_t *values = json_array();
        for (size_t i = 0; i < param->values.count; i++)
            kt_json_append(&values, kt_json_value(&param->values.items[i]));
        kt_json_set(&object, param->name, values);
    }
    return object;
}

static json_t *args_to_json(const kt_space *space)
{
    static const char *const roles[] = {
        [KT_ROLE_SCALAR] = "scalar",   [KT_ROLE_IN] = "in",
        [KT_ROLE_OUT] = "out",         [KT_ROLE_INOUT] = "inout",
        [KT_ROLE_SCRATCH] = "scratch", [KT_ROLE_STATE] = "state",
        [KT_ROLE_STRUCT] = "struct",   [KT_ROLE_TENSOR_MAP] = "tensor_map",
        [KT_ROLE_TEXTURE] = "texture"};
    json_t *list = json_array();
    for (size_t i = 0; i < space->arg_count; i++) {
        const kt_arg *arg = &space->args[i];
        const kt_node *type =
            kt_node_find(&kt_node_find(space->document, "args")->items[i], "type");
        const bool is_passed = arg->is_launched && (kt_arg_is_input(arg) || kt_arg_is_output(arg));
        kt_json_append(&list, json_pack("{ss ss ss? ss? ss? ss? ss? sb sb}", "name", arg->name,
                                        "role", roles[arg->role], "type", type ? type->text : NULL,
                                        "count", arg->count.text, "value", arg->value.text, "align",
                                        arg->align.text, "when", arg->when.text, "is_passed",
                                        is_passed, "is_symbol", arg->symbol.pieces != NULL));
    }
    return list;
}

json_t *kt_space_to_json(const kt_space *space)
{
    return json_pack("{ss ss so so so}", "name", space->name, "revision",
                     kt_hash_format(space->revision).digits, "keys", keys_to_json(space), "params",
                     params_to_json(space), "args", args_to_json(space));
}
