#include "tuner/export/export_json.h"

#include <jansson.h>
#include <string.h>

#include "base/document/json.h"
#include "base/util/hash.h"
#include "tuner/io/input_file.h"

/* Start an item of a list or object that has an item a line. */
static void start_line(kt_text *out, int depth, bool is_first)
{
    kt_text_printf(out, "%s\n%*s", is_first ? "" : ",", 2 * depth, "");
}

static void end_lines(kt_text *out, int depth, const char *closer)
{
    start_line(out, depth, true);
    kt_text_puts(out, closer);
}

static void add_member(kt_text *out, const char *name, kt_value value)
{
    kt_json_add_name(out, name, false);
    kt_json_add_value(out, value);
}

static void add_if_known(kt_text *out, const char *name, double amount)
{
    kt_json_add_name(out, name, false);
    if (amount > 0)
        kt_json_add_value(out, kt_float(amount));
    else
        kt_text_puts(out, "null");
}

static void add_hash(kt_text *out, const char *name, uint64_t hash)
{
    const kt_hash_text text = kt_hash_format(hash);
    add_member(out, name, kt_string(text.digits));
}

static void add_winner(kt_text *out, const kt_snapshot_winner *winner)
{
    const kt_space *space = winner->space;
    const kt_winner_row *row = &winner->row;
    kt_text_puts(out, "{\"space\": ");
    kt_json_add_string(out, space->name);
    add_hash(out, "revision", space->revision);
    add_member(out, "gpu", kt_string(winner->gpu->name));
    add_member(out, "cc", kt_int(winner->gpu->traits[KT_GPU_CC]));
    add_member(out, "sms", kt_int(winner->gpu->traits[KT_GPU_SMS]));
    kt_text_puts(out, ", \"problem\": {");
    for (size_t i = 0; i < space->key_count; i++) {
        kt_json_add_name(out, space->keys[i].name, i == 0);
        kt_json_add_value(out, winner->problem[i]);
    }
    kt_text_puts(out, "}, \"config\": {");
    for (size_t i = 0; i < space->param_count; i++) {
        kt_json_add_name(out, space->params[i].name, i == 0);
        kt_json_add_value(out, winner->config[i]);
    }
    kt_text_puts(out, "}");
    add_member(out, "origin", kt_string(kt_origin_name(row->first_origin)));
    add_member(out, "time_us", kt_float(row->time_us));
    add_member(out, "spread", kt_float(row->spread));
    add_if_known(out, "default_us", row->default_us);
    add_if_known(out, "bytes", row->bytes);
    add_if_known(out, "flops", row->flops);
    add_member(out, "trials", kt_int(row->trial_count));
    if (row->is_provisional)
        kt_text_puts(out, ", \"provisional\": true");
    if (row->bits_vary)
        kt_text_puts(out, ", \"bits_vary\": true");
    add_hash(out, "verify_hash", row->verify_hash);
    kt_text_puts(out, "}");
}

static void add_gpu(kt_text *out, const kt_gpu *gpu)
{
    kt_text_puts(out, "{\"name\": ");
    kt_json_add_string(out, gpu->name);
    for (kt_trait trait = 0; trait < KT_TRAIT_COUNT; trait++)
        add_member(out, kt_trait_name(trait), kt_int(gpu->traits[trait]));
    kt_text_puts(out, "}");
}

/* JSON cannot hold bytes that are not UTF-8, but a source file may have them. */
static void add_hex(kt_text *out, const char *bytes, size_t size)
{
    kt_text_puts(out, "\"");
    for (size_t i = 0; i < size; i++)
        kt_text_printf(out, "%02x", (unsigned char)bytes[i]);
    kt_text_puts(out, "\"");
}

static void add_source(kt_text *out, const kt_file *file)
{
    kt_text_puts(out, "{\"name\": ");
    kt_json_add_string(out, file->name);
    const bool is_text = kt_is_utf8(file->text, strlen(file->text));
    kt_text_printf(out, "%s, \"lines\": [", is_text ? "" : ", \"encoding\": \"hex\"");
    const char *line = file->text;
    do {
        const size_t length = strcspn(line, "\n");
        start_line(out, 4, line == file->text);
        (is_text ? kt_json_add_bytes : add_hex)(out, line, length);
        line += length;
    } while (*line++ != '\0');
    end_lines(out, 3, "]}");
}

static void add_space(kt_text *out, const kt_space *space)
{
    kt_text_puts(out, "{\"name\": ");
    kt_json_add_string(out, space->name);
    add_hash(out, "revision", space->revision);
    kt_text_puts(out, ", \"document\": {");
    for (size_t i = 0; i < space->document->count; i++) {
        start_line(out, 3, i == 0);
        kt_json_add_name(out, space->document->items[i].key, true);
        kt_json_add_node(out, &space->document->items[i]);
    }
    end_lines(out, 2, "}, \"sources\": [");
    for (size_t i = 0; i < space->sources.count; i++) {
        start_line(out, 3, i == 0);
        add_source(out, &space->sources.files[i]);
    }
    end_lines(out, 2, "]}");
}

/* A name that came from a flag or a file's name may be in any encoding. */
static ktune_status check_encoding(const kt_text *out, ktune_error *err)
{
    if (out->failed)
        return kt_no_memory(err);
    json_t *whole = json_stringn(out->data, out->size);
    if (!whole)
        return kt_fail(err, KTUNE_ERROR_UNSUPPORTED, "JSON cannot hold a name that is not UTF-8");
    json_decref(whole);
    return KTUNE_OK;
}

ktune_status kt_export_json(kt_text *out, const kt_snapshot *snapshot, ktune_error *err)
{
    kt_text_printf(out, "{\n  \"format\": \"%s\",\n  \"version\": %d,\n  \"winners\": [",
                   KT_EXPORT_FORMAT, KT_EXPORT_VERSION);
    for (size_t i = 0; i < snapshot->winner_count; i++) {
        start_line(out, 2, i == 0);
        add_winner(out, &snapshot->winners[i]);
    }
    end_lines(out, 1, "],\n  \"gpus\": [");
    for (size_t i = 0, written = 0; i < snapshot->gpu_count; i++) {
        if (!kt_snapshot_has_gpu(snapshot, &snapshot->gpus[i].gpu))
            continue;
        start_line(out, 2, written++ == 0);
        add_gpu(out, &snapshot->gpus[i].gpu);
    }
    end_lines(out, 1, "],\n  \"spaces\": [");
    for (size_t i = 0; i < snapshot->space_count; i++) {
        start_line(out, 2, i == 0);
        add_space(out, snapshot->spaces[i].space);
    }
    end_lines(out, 1, "]\n}\n");
    return check_encoding(out, err);
}
