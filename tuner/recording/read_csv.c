/* A recording in CSV, as scripts and spreadsheets write it. */
#include "base/expr/literal.h"
#include "tuner/recording/reader.h"

#include <assert.h>
#include <math.h>
#include <strings.h>

#include "tuner/io/csv_reader.h"

#define TIME_COLUMN "time_ms"

typedef struct reader {
    kt_recording_reader *table;
    ktune_error *err;
    kt_csv csv;
    kt_csv_row header;
    kt_csv_row row;
    size_t param_cells[KT_MAX_PARAMS]; /* where each column is in a row */
    size_t time_cell;
    bool has_row_numbers; /* a first column with no name, as pandas and R write */
    char decimal_mark;    /* 0 if the file does not show which it uses */
} reader;

static ktune_status read_header(reader *r)
{
    const kt_strings *columns = &r->table->out->columns;
    kt_csv_cell *cells = r->header.cells;
    char *first = cells[0].text;
    const size_t comment = first[0] == '#' ? strspn(first, "# ") : 0; /* as NumPy writes it */
    memmove(first, first + comment, strlen(first + comment) + 1);
    r->has_row_numbers = first[0] == '\0' || kt_streq(first, "Unnamed: 0");
    r->time_cell = SIZE_MAX;
    for (size_t i = r->has_row_numbers; i < r->header.count; i++) {
        if (strcasecmp(cells[i].text, TIME_COLUMN) == 0) {
            if (r->time_cell < i)
                return kt_fail_at(r->err, cells[i].place,
                                  "there are two columns called '" TIME_COLUMN "'");
            r->time_cell = i;
        } else if (cells[i].text[0] != '\0') {
            KT_TRY(kt_recording_add_column(r->table, cells[i].text, cells[i].place));
            r->param_cells[columns->count - 1] = i;
        }
    }
    assert(r->time_cell < r->header.count);
    if (columns->count == 0)
        return kt_fail_at(r->err, cells[0].place,
                          "there must be a column for each param, and then " TIME_COLUMN);
    return KTUNE_OK;
}

static const char *time_text(const reader *r)
{
    return r->time_cell < r->row.count ? r->row.cells[r->time_cell].text : "";
}

/* Files that were joined repeat their header. */
static ktune_status next_row(reader *r)
{
    do
        KT_TRY(kt_csv_next(&r->csv, &r->row, r->err));
    while (
        strcasecmp(time_text(r), TIME_COLUMN) == 0 && r->param_cells[0] < r->row.count &&
        kt_streq(r->row.cells[r->param_cells[0]].text, r->header.cells[r->param_cells[0]].text) &&
        r->row.count == r->header.count);
    return KTUNE_OK;
}

/* Count the rows, and let their times show whether 1,024 is about one or about a thousand. */
static ktune_status scan_rows(reader *r, size_t *count)
{
    bool has_points = false;
    bool has_commas = false;
    bool may_have_points = false;
    for (*count = 0;; ++*count) {
        char number[KT_CSV_MAX_CELL + 1];
        KT_TRY(next_row(r));
        if (r->row.count == 0)
            break;
        if (*count == KT_MAX_RESULTS)
            return kt_fail_at(r->err, r->row.cells[0].place, "there are over %d rows",
                              KT_MAX_RESULTS);
        const bool fits_point = kt_csv_number(number, time_text(r), '.');
        const bool fits_comma = kt_csv_number(number, time_text(r), ',');
        has_points |= fits_point && !fits_comma;
        has_commas |= fits_comma && !fits_point;
        may_have_points |= strchr(time_text(r), '.') != NULL;
    }
    if (has_points != has_commas)
        r->decimal_mark = has_points ? '.' : ',';
    else if (!has_points && !may_have_points && r->csv.delimiter == ';')
        r->decimal_mark = ',';
    if (*count == 0)
        return kt_fail_at(r->err, r->header.cells[0].place, "there are no rows below the header");
    return KTUNE_OK;
}

static ktune_status check_width(const reader *r)
{
    const kt_csv_row *row = &r->row;
    for (size_t i = r->has_row_numbers; i < row->count; i++) {
        const bool is_named = i < r->header.count && r->header.cells[i].text[0] != '\0';
        if (!is_named && row->cells[i].text[0] != '\0')
            return kt_fail_at(r->err, row->cells[i].place, "'%s' has no column in the header%s",
                              row->cells[i].text,
                              r->csv.delimiter == ',' ? "; a decimal comma needs quotes" : "");
    }
    /* Some spreadsheets leave out a last cell that is empty, but a file can be cut short too. */
    for (size_t i = row->count; i < r->header.count; i++)
        if (r->header.cells[i].text[0] != '\0' && (i != r->time_cell || row->is_truncated))
            return kt_fail_at(r->err, row->end, "this row ends before its '%s'",
                              r->header.cells[i].text);
    return KTUNE_OK;
}

/* The cell as C would write it: its own text, unless it is a number from another locale. */
static ktune_status delocalise(const char **out, char room[KT_CSV_MAX_CELL + 1], const reader *r,
                               const kt_csv_cell *cell, bool is_time)
{
    const bool fits_comma = kt_csv_number(room, cell->text, ',');
    *out = room;
    if (fits_comma && r->decimal_mark == ',')
        return KTUNE_OK;
    const bool fits_point = kt_csv_number(room, cell->text, '.');
    if (fits_point && fits_comma && !r->decimal_mark && strchr(cell->text, ','))
        return kt_fail_at(r->err, cell->place,
                          "the comma in '%s' could mark decimals or thousands; write it plainly",
                          cell->text);
    if (!fits_point && !(is_time && kt_csv_number(room, cell->text, ',')))
        *out = cell->text;
    return KTUNE_OK;
}

static ktune_status read_value(const reader *r, kt_value *out, size_t index)
{
    const kt_csv_cell *cell = &r->row.cells[index];
    char room[KT_CSV_MAX_CELL + 1];
    const char *text;
    if (cell->text[0] == '\0')
        return kt_fail_at(r->err, cell->place, "'%s' has no value", r->header.cells[index].text);
    if (kt_csv_is_error(cell->text))
        return kt_fail_at(r->err, cell->place, "'%s' is a spreadsheet's error", cell->text);
    if (kt_starts_with(cell->text, "\xEF\xBC") && (unsigned char)cell->text[2] - 0x90U < 10)
        return kt_fail_at(r->err, cell->place, "'%s' has full-width digits; use 0 to 9",
                          cell->text);
    KT_TRY(delocalise(&text, room, r, cell, index == r->time_cell));
    /* An apostrophe keeps a spreadsheet from taking a string such as -O3 or 1/2 for a formula. */
    const char *rest = cell->text + 1;
    const bool is_escaped = cell->text[0] == '\'' && (*rest == '\0' || strchr("=+-@", *rest) ||
                                                      kt_string_is_ambiguous(rest));
    if (is_escaped)
        *out = kt_value_of_literal(text + 1);
    else
        KT_TRY(kt_value_parse(out, text, cell->place, r->err));
    if (out->kind == KT_STRING)
        out->string = cell->text + is_escaped;
    return KTUNE_OK;
}

static bool means_failure(const char *text)
{
    static const char *const spellings[] = {"",    "-",    "na",   "n/a", "#n/a",
                                            "nan", "null", "none", "inf", "failed"};
    for (size_t i = 0; i < KT_COUNT(spellings); i++)
        if (strcasecmp(text, spellings[i]) == 0)
            return true;
    return false;
}

static ktune_status read_time(const reader *r, double *out_us)
{
    char room[KT_CSV_MAX_CELL + 1];
    const char *text = time_text(r);
    kt_value time = kt_int(0);
    *out_us = (double)INFINITY;
    if (means_failure(text))
        return KTUNE_OK;
    if (kt_csv_number(room, text, '.') || kt_csv_number(room, text, ','))
        KT_TRY(read_value(r, &time, r->time_cell));
    *out_us = 1000 * kt_as_float(&time);
    if (!(*out_us > 0 && isfinite(*out_us)))
        return kt_fail_at(
            r->err, r->row.cells[r->time_cell].place,
            "'%s' is not a time: write milliseconds above 0, or nothing for a failure", text);
    return KTUNE_OK;
}

/* A row may repeat an earlier one, but not contradict it. */
static ktune_status read_row(reader *r)
{
    kt_recording *out = r->table->out;
    kt_value cells[KT_MAX_PARAMS];
    double time_us;
    size_t row;
    KT_TRY(next_row(r));
    if (r->row.count == 0)
        return kt_fail_at(r->err, r->csv.place, "the file changed while it was read");
    KT_TRY(check_width(r));
    for (size_t i = 0; i < out->columns.count; i++)
        KT_TRY(read_value(r, &cells[i], r->param_cells[i]));
    KT_TRY(read_time(r, &time_us));
    KT_TRY(kt_recording_find_row(r->table, &row, cells));
    kt_text *extras = &r->table->extras; /* the line where each config first appears */
    double *kept_us = &r->table->rows.times_us[row];
    if (row == extras->size / sizeof(int))
        kt_text_add(extras, &r->row.cells[0].place.line, sizeof(int));
    else if (*kept_us != time_us)
        return kt_fail_at(r->err, r->row.cells[0].place,
                          "line %d has this config too, with another time",
                          ((const int *)(void *)extras->data)[row]);
    *kept_us = time_us;
    return extras->failed ? kt_no_memory(r->err) : KTUNE_OK;
}

/* pandas writes 16 as 16.0, and spreadsheets write 2.0 as 2. A column is of one kind again. */
static void unify_numbers(const kt_values *column)
{
    int64_t integer = 0;
    bool are_integers = true;
    for (size_t i = 0; i < column->count; i++)
        if (column->items[i].kind == KT_FLOAT)
            are_integers &= kt_value_to_int(&integer, &column->items[i]);
    for (size_t i = 0; i < column->count; i++) {
        kt_value *cell = &column->items[i];
        if (are_integers && cell->kind == KT_FLOAT && kt_value_to_int(&integer, cell))
            *cell = kt_int(integer);
        else if (!are_integers && cell->kind == KT_INT)
            *cell = kt_float(kt_as_float(cell));
    }
}

/* Unlike JSON, CSV does not show whether its last number is complete. */
static ktune_status check_complete(const kt_input_stream *input, ktune_status status,
                                   ktune_error *err)
{
    if (input->is_truncated)
        return kt_fail_at(err, (kt_place){.file = input->place.file}, "the file is cut short");
    return status;
}

ktune_status kt_recording_read_csv(kt_recording_reader *table)
{
    KT_SCOPED(kt_arena) scratch = {0};
    kt_input_stream *input = &table->file->input;
    reader *r;
    size_t count;
    KT_TRY(check_complete(input, KTUNE_OK, table->err));
    KT_TRY(KT_NEW(r, 1, &scratch, table->err));
    r->table = table;
    r->err = table->err;
    KT_TRY(kt_csv_open(&r->csv, &r->header, input, TIME_COLUMN, r->err));
    KT_TRY(read_header(r));
    KT_TRY(check_complete(input, scan_rows(r, &count), r->err));

    kt_input_stream_rewind(input);
    KT_TRY(kt_csv_open(&r->csv, &r->row, input, TIME_COLUMN, r->err));
    for (size_t i = 0; i < count; i++)
        KT_TRY(read_row(r));
    for (size_t i = 0; i < table->out->columns.count; i++)
        unify_numbers(&table->dictionaries.items[i].values);
    return KTUNE_OK;
}
