#include "tuner/recording/reader.h"

#include <assert.h>
#include <strings.h>

#include "base/util/file.h"
#include "base/util/hash.h"
#include "tuner/io/file_kind.h"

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
static uint64_t hash_row(const kt_recording *recording, size_t row, const uint64_t *name_hashes)
{
    const kt_value time = kt_float(recording->times_us[row]);
    uint64_t hash = 0;
    for (size_t i = 0; i < recording->columns.count; i++)
        hash += kt_hash_value(name_hashes[i], kt_recording_cell(recording, row, i));
    return kt_hash_value(hash, &time);
}

ktune_status kt_recording_find_row(kt_recording_reader *r, size_t *row, const kt_value *cells)
{
    kt_recording *out = r->out;
    kt_choice config[KT_MAX_PARAMS];
    r->rows.width = out->columns.count;
    for (size_t i = 0; i < out->columns.count; i++) {
        const ktune_status status = kt_dictionary_encode(&config[i], &r->dictionaries.items[i],
                                                         &cells[i], r->arena, r->err);
        if (status == KTUNE_ERROR_INVALID)
            return kt_fail_at(r->err, (kt_place){.file = out->path}, "'%s' has over %d values",
                              out->columns.items[i], KT_MAX_VALUES);
        KT_TRY(status);
    }
    *row = kt_trials_index(&r->rows, config);
    if (*row == r->rows.count)
        KT_TRY(kt_trials_put(&r->rows, config, &(kt_result){0}, r->err));
    out->row_count = r->rows.count;
    return KTUNE_OK;
}

/* Move the rows into the arena, now that their number is known. */
static ktune_status finish(const kt_recording_reader *r)
{
    kt_recording *out = r->out;
    const size_t width = out->columns.count;
    uint64_t name_hashes[KT_MAX_PARAMS];
    assert(width > 0 && out->row_count > 0);
    KT_TRY(KT_NEW(out->values, width, r->arena, r->err));
    KT_TRY(KT_NEW(out->cells, out->row_count * width, r->arena, r->err));
    KT_TRY(KT_NEW(out->times_us, out->row_count, r->arena, r->err));
    memcpy(out->cells, r->rows.configs, out->row_count * width * sizeof *out->cells);
    memcpy(out->times_us, r->rows.times_us, out->row_count * sizeof *out->times_us);
    for (size_t i = 0; i < width; i++) {
        name_hashes[i] = kt_hash_string(0, out->columns.items[i]);
        out->values[i] = r->dictionaries.items[i].values;
        KT_TRY(kt_dictionary_sort(&out->values[i], out->cells + i, out->row_count, width, r->err));
    }
    for (size_t row = 0; row < out->row_count; row++) /* in any order */
        out->hash += hash_row(out, row, name_hashes);
    return KTUNE_OK;
}

static void kt_recording_reader_free(kt_recording_reader *r)
{
    kt_dictionaries_free(&r->dictionaries);
    kt_trials_free(&r->rows);
    kt_text_free(&r->extras);
}

static ktune_status parse(kt_recording *out, kt_json_stream *file, bool keeps_results)
{
    KT_SCOPED(kt_recording_reader)
    r = {out,
         file,
         keeps_results,
         .rows.keeps_times_only = true,
         .arena = file->header.arena,
         .err = file->header.err};
    KT_TRY(begin(out, file->header.name, r.arena, r.err));
    out->is_json = file->header.json != NULL;
    const ktune_status status =
        out->is_json ? kt_recording_read_results(&r) : kt_recording_read_csv(&r);
    KT_TRY(kt_input_stream_check(&file->input, status, r.err));
    return finish(&r);
}

ktune_status kt_recording_parse(kt_recording *out, kt_json_stream *file)
{
    return parse(out, file, true);
}

ktune_status kt_recording_read(kt_recording *out, const char *path, kt_arena *arena,
                               ktune_error *err)
{
    KT_SCOPED(kt_json_stream) file = {0};
    ktune_status status = kt_json_stream_open(&file, path, arena, err);
    if (status == KTUNE_OK)
        status = parse(out, &file, false);
    return kt_file_kind_explain(status, path, KT_USE_AS_RECORDING, err);
}
