#include "tuner/recording/reader.h"

#include <assert.h>
#include <strings.h>

#include "base/util/file.h"
#include "tuner/io/input_file.h"
#include "tuner/recording/results/results.h"

static void drop_extension(char *name)
{
    char *extension = strrchr(name, '.');
    if (!extension || extension == name)
        return;
    *extension = '\0';
    if (strcasecmp(extension + 1, "gz") == 0)
        drop_extension(name);
}

ktune_status kt_recording_begin(kt_recording *out, const char *path, kt_arena *arena,
                                ktune_error *err)
{
    char *name = kt_arena_strdup(arena, kt_path_name(path));
    *out = (kt_recording){.path = kt_arena_strdup(arena, path)};
    if (!name || !out->path)
        return kt_no_memory(err);
    drop_extension(name);
    char *dot = name[0] != '\0' ? strchr(name + 1, '.') : NULL;
    if (dot)
        *dot = '\0';
    out->space_name = name;
    out->gpu_name = dot && dot[1] != '\0' ? dot + 1 : NULL;
    return KTUNE_OK;
}

ktune_status kt_recording_add_column(kt_recording *recording, const char *name, kt_place place,
                                     kt_arena *arena, ktune_error *err)
{
    if (name[0] == '\0' || name[kt_name_length(name)] != '\0')
        return kt_fail_at(err, place,
                          "'%s' cannot name a param: use letters, digits and underscores", name);
    if (kt_strings_have(&recording->columns, name))
        return kt_fail_at(err, place, "there are two params called '%s'", name);
    if (recording->columns.count == KT_MAX_PARAMS)
        return kt_fail_at(err, place, "there are over %d params", KT_MAX_PARAMS);
    return kt_strings_add(&recording->columns, kt_arena_strdup(arena, name), arena, err);
}

uint64_t kt_recording_hash_config(const kt_recording *recording, const kt_value *cells)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < recording->columns.count; i++)
        hash += kt_recording_hash_value(kt_hash_string(0, recording->columns.items[i]), &cells[i]);
    return hash;
}

/* A sum, so that the order of the rows does not count. */
void kt_recording_finish(kt_recording *recording)
{
    assert(recording->hash == 0 && recording->columns.count > 0 && recording->row_count > 0);
    for (size_t row = 0; row < recording->row_count; row++) {
        const kt_value *cells = &recording->cells[row * recording->columns.count];
        const kt_value time = kt_float(recording->times_us[row]);
        recording->hash +=
            kt_recording_hash_value(kt_recording_hash_config(recording, cells), &time);
    }
}

static ktune_status parse(kt_recording *out, kt_text *text, bool is_truncated, const char *path,
                          kt_arena *arena, ktune_error *err)
{
    /* Unlike JSON, CSV does not show whether its last number is complete. */
    if (!kt_json_starts_object(text->data))
        return is_truncated ? kt_fail_at(err, (kt_place){.file = path}, "the file is cut short")
                            : kt_recording_read_csv(out, text->data, path, arena, err);
    kt_json_stream stream;
    ktune_status status = kt_json_stream_open(&stream, text, path, arena, err);
    if (status == KTUNE_OK)
        status = kt_results_read(out, &stream);
    json_decref(stream.header.json);
    return status;
}

ktune_status kt_recording_read(kt_recording *out, const char *path, kt_arena *arena,
                               ktune_error *err)
{
    kt_text text = {0};
    bool is_truncated = false;
    ktune_status status = kt_input_read_text(&text, &is_truncated, path, KT_MAX_RESULTS_BYTES, err);
    if (status == KTUNE_OK)
        status = parse(out, &text, is_truncated, path, arena, err);
    kt_text_free(&text);
    return status;
}

uint64_t kt_recording_hash_value(uint64_t hash, const kt_value *value)
{
    int64_t integer;
    uint64_t bits;
    if (value->kind == KT_STRING)
        return kt_hash_string(hash + 1, value->string);
    if (kt_value_to_int(&integer, value))
        return kt_hash_number(hash, (uint64_t)integer);
    memcpy(&bits, &value->real, sizeof bits);
    return kt_hash_number(hash + 2, bits);
}
