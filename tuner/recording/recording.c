#include "tuner/recording/reader.h"

#include <assert.h>
#include <strings.h>

#include "base/util/file.h"
#include "base/util/hash.h"

static void drop_extension(char *name)
{
    char *extension = strrchr(name, '.');
    if (!extension || extension == name)
        return;
    *extension = '\0';
    if (strcasecmp(extension + 1, "gz") == 0)
        drop_extension(name);
}

/* Start an empty recording, with the names that its path suggests. */
static ktune_status begin(kt_recording *out, const char *path, kt_arena *arena, ktune_error *err)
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

ktune_status kt_recording_add_column(kt_recording_reader *r, const char *name, kt_place place)
{
    kt_strings *columns = &r->out->columns;
    if (name[0] == '\0' || name[kt_name_length(name)] != '\0')
        return kt_fail_at(r->err, place,
                          "'%s' cannot name a param: use letters, digits and underscores", name);
    if (kt_strings_have(columns, name))
        return kt_fail_at(r->err, place, "there are two params called '%s'", name);
    if (columns->count == KT_MAX_PARAMS)
        return kt_fail_at(r->err, place, "there are over %d params", KT_MAX_PARAMS);
    return kt_strings_add(columns, kt_arena_strdup(r->arena, name), r->arena, r->err);
}

/* A sum, so that the order of the columns does not count. */
static uint64_t hash_config(const kt_recording *recording, const kt_value *cells)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < recording->columns.count; i++)
        hash += kt_recording_hash_value(kt_hash_string(0, recording->columns.items[i]), &cells[i]);
    return hash;
}

ktune_status kt_recording_find_row(kt_recording_reader *r, size_t *row, const kt_value *cells)
{
    kt_recording *out = r->out;
    const size_t row_bytes = out->columns.count * sizeof *cells;
    const uint64_t hash = hash_config(out, cells);
    size_t *index = kt_map_get(&r->rows_by_config, hash);
    *row = index ? *index : out->row_count;
    if (index)
        return KTUNE_OK;
    if (*row == KT_RECORDING_MAX_ROWS)
        return kt_fail_at(r->err, (kt_place){.file = out->path}, "there are over %d configs",
                          KT_RECORDING_MAX_ROWS);
    if (!r->is_preallocated) {
        KT_TRY(kt_arena_grow(r->arena, &out->cells, *row, row_bytes, r->err));
        KT_TRY(KT_GROW(out->times_us, *row, r->arena, r->err));
    }
    KT_TRY(KT_NEW(index, 1, r->arena, r->err));
    memcpy(&out->cells[*row * out->columns.count], cells, row_bytes);
    *index = out->row_count++;
    return kt_map_put(&r->rows_by_config, hash, index, r->err);
}

ktune_status kt_recording_parse(kt_recording *out, kt_json_stream *file)
{
    kt_recording_reader r = {out, file, .arena = file->header.arena, .err = file->header.err};
    KT_TRY(begin(out, file->header.name, r.arena, r.err));
    const ktune_status status =
        file->header.json ? kt_recording_read_results(&r) : kt_recording_read_csv(&r);
    kt_map_free(&r.rows_by_config);
    KT_TRY(status);
    assert(out->columns.count > 0 && out->row_count > 0);
    for (size_t row = 0; row < out->row_count; row++) { /* in any order */
        const kt_value time = kt_float(out->times_us[row]);
        out->hash +=
            kt_recording_hash_value(hash_config(out, &out->cells[row * out->columns.count]), &time);
    }
    return KTUNE_OK;
}

ktune_status kt_recording_read(kt_recording *out, const char *path, kt_arena *arena,
                               ktune_error *err)
{
    KT_SCOPED(kt_json_stream) file = {0};
    KT_TRY(kt_json_stream_open(&file, path, arena, err));
    return kt_recording_parse(out, &file);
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
