#include "tuner/io/csv_reader.h"

#include <assert.h>
#include <csv.h>
#include <string.h>
#include <strings.h>

#include "tuner/io/input_file.h"

enum { MAX_TITLE_LINES = 100, MAX_LINE_BYTES = 1 << 20, MAX_LINES = 16000000 };

#define DIGITS "0123456789"
#define NO_BREAK_SPACE "\xC2\xA0"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF" /* joining files leaves one at the start of a line */

static void advance(kt_csv *csv, size_t length)
{
    for (; length > 0 && *csv->at != '\0'; length--, csv->at++) {
        const bool ends_line = *csv->at == '\n';
        csv->place.line += ends_line;
        csv->place.column = ends_line ? 1 : csv->place.column + ((*csv->at & 0xC0) != 0x80);
    }
}

static void skip_line(kt_csv *csv)
{
    advance(csv, strcspn(csv->at, "\n") + 1);
}

/* The length of the first of `options` that `text` starts with, or 0. */
static size_t match_any(const char *text, const char *const *options)
{
    for (; *options; options++)
        if (kt_starts_with(text, *options))
            return strlen(*options);
    return 0;
}

static size_t blank_length(const char *text)
{
    return (*text & 0x80)
               ? match_any(text, KT_LIST(NO_BREAK_SPACE, "\xE2\x80\x8B", BYTE_ORDER_MARK))
               : kt_is_space(*text);
}

/* libcsv drops only ASCII blanks, and only outside quotes. */
static void copy_trimmed(char *out, const char *text)
{
    while (blank_length(text) > 0)
        text += blank_length(text);
    size_t length = 0;
    for (size_t i = 0; text[i] != '\0';) {
        const size_t blank = blank_length(text + i);
        i += blank > 0 ? blank : 1;
        length = blank > 0 ? length : i;
    }
    *(char *)mempcpy(out, text, length) = '\0';
}

typedef struct row_reader {
    kt_csv_row *row;
    kt_place cell_place; /* of the cell that libcsv is in; nowhere between cells */
    const char *column;  /* a name to look out for, or NULL */
    bool has_column;
    bool is_done;
    ktune_status status;
    ktune_error *err;
} row_reader;

static void on_cell(void *text, size_t size, void *context)
{
    row_reader *r = context;
    char trimmed[KT_CSV_MAX_CELL + 1];
    if (r->column && size <= KT_CSV_MAX_CELL) {
        copy_trimmed(trimmed, text);
        r->has_column |= strcasecmp(trimmed, r->column) == 0;
    }
    if (r->status != KTUNE_OK) {
        /* The first fault stands. The rest of the row only shows whether it is the header. */
    } else if (r->row->count == KT_CSV_MAX_COLUMNS) {
        r->status =
            kt_fail_at(r->err, r->cell_place, "this row has over %d cells", KT_CSV_MAX_COLUMNS);
    } else if (size > KT_CSV_MAX_CELL) {
        r->status =
            kt_fail_at(r->err, r->cell_place, "this cell has over %d bytes", KT_CSV_MAX_CELL);
    } else {
        kt_csv_cell *cell = &r->row->cells[r->row->count++];
        copy_trimmed(cell->text, text);
        cell->place = r->cell_place;
    }
    r->cell_place = KT_NOWHERE;
}

static void on_row_end(int terminator, void *context)
{
    row_reader *r = context;
    r->row->is_truncated = terminator != CSV_LF;
    r->is_done = true;
}

/* libcsv reports no positions, so it gets the text a byte at a time. */
static ktune_status parse_row(kt_csv *csv, struct csv_parser *parser, row_reader *r)
{
    for (; !r->is_done && (r->status == KTUNE_OK || r->column); advance(csv, 1)) {
        r->row->end = csv->place;
        if (!r->cell_place.file && *csv->at != ' ')
            r->cell_place = csv->place;
        if (*csv->at == '\0')
            return csv_fini(parser, on_cell, on_row_end, r) == 0
                       ? r->status
                       : kt_fail_at(r->err, r->cell_place, "this quote is never closed");
        if (csv_parse(parser, csv->at, 1, on_cell, on_row_end, r) != 1)
            return csv_error(parser) != CSV_EPARSE
                       ? kt_no_memory(r->err)
                       : kt_fail_at(r->err, csv->place,
                                    "quotes must enclose the whole cell; within them, write "
                                    "\"\" for \"");
    }
    return r->status;
}

static ktune_status read_row(kt_csv *csv, row_reader *r)
{
    struct csv_parser parser;
    assert(csv->place.file);
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL | CSV_APPEND_NULL);
    csv_set_delim(&parser, (unsigned char)csv->delimiter);
    advance(csv, match_any(csv->at, KT_LIST(BYTE_ORDER_MARK)));
    const kt_csv start = *csv;
    r->row->count = 0;
    const ktune_status status = parse_row(csv, &parser, r);
    csv_free(&parser);
    KT_TRY(status);
    if (!kt_is_utf8(start.at, (size_t)(csv->at - start.at)))
        return kt_fail_at(r->err, start.place, "this row is not UTF-8; " KT_SAVE_AS_UTF8);
    return KTUNE_OK;
}

static bool is_blank(const kt_csv_row *row)
{
    for (size_t i = 0; i < row->count; i++)
        if (row->cells[i].text[0] != '\0')
            return false;
    return true;
}

bool kt_csv_is_error(const char *text)
{
    return *text == '#' && match_any(text, KT_LIST("#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!",
                                                   "#VALUE!", "#REF!"));
}

/* Bring the next line into the window. Gives false at the end of the text. */
static bool load_line(kt_csv *csv)
{
    csv->input->at = csv->at;
    kt_input_stream_fill(csv->input, MAX_LINE_BYTES);
    csv->at = csv->input->at;
    return *csv->at != '\0' && *csv->at != '\x1A'; /* old Windows tools end a file with Ctrl-Z */
}

static ktune_status check_line(const kt_csv *csv, kt_place start, ktune_error *err)
{
    if (csv->at - csv->input->at >= MAX_LINE_BYTES)
        return kt_fail_at(err, start, "this line is over the limit of %d MiB",
                          MAX_LINE_BYTES >> 20);
    if (start.line > MAX_LINES)
        return kt_fail_at(err, start, "there are over %d lines", MAX_LINES);
    return KTUNE_OK;
}

ktune_status kt_csv_next(kt_csv *csv, kt_csv_row *row, ktune_error *err)
{
    while (load_line(csv)) {
        const kt_place start = csv->place;
        row->count = 0;
        if (*csv->at == '\n' || (*csv->at == '#' && !kt_csv_is_error(csv->at)))
            skip_line(csv);
        else
            KT_TRY(read_row(csv, &(row_reader){.row = row, .err = err}));
        KT_TRY(check_line(csv, start, err));
        if (!is_blank(row))
            return KTUNE_OK;
    }
    row->count = 0;
    return KTUNE_OK;
}

ktune_status kt_csv_open(kt_csv *csv, kt_csv_row *header, kt_input_stream *input,
                         const char *column, ktune_error *err)
{
    const kt_place start = input->place;
    const char *text = input->at;
    kt_csv line = {.input = input, .at = input->at, .place = start};
    for (; *line.at != '\0' && line.place.line <= MAX_TITLE_LINES; skip_line(&line)) {
        for (const char *delimiter = ",;\t|"; *delimiter; delimiter++) {
            row_reader r = {.row = header, .column = column, .err = err};
            *csv = line;
            csv->delimiter = *delimiter;
            const ktune_status status = read_row(csv, &r);
            if (r.has_column || status == KTUNE_ERROR_NO_MEMORY)
                return status;
        }
    }
    if (text[strspn(text, " \t\n")] == '\0' && input->is_at_end)
        return kt_fail_at(err, (kt_place){.file = start.file}, "the file is empty");
    return kt_fail_at(err, start, "there is no header row with a column '%s'", column);
}

static size_t separator_length(const char *text, char mark)
{
    if (*text == (mark == '.' ? ',' : '.'))
        return 1;
    return match_any(text, KT_LIST(" ", "'", NO_BREAK_SPACE, "\xE2\x80\xAF", "\xE2\x80\x99"));
}

/* Copy `length` bytes, move both pointers past them, and give that length. */
static size_t transfer(char **out, const char **text, size_t length)
{
    *out = mempcpy(*out, *text, length);
    *text += length;
    return length;
}

bool kt_csv_number(char out[KT_CSV_MAX_CELL + 1], const char *text, char mark)
{
    transfer(&out, &text, *text == '-' || *text == '+');
    const bool may_group = *text != '0';
    size_t digits = transfer(&out, &text, strspn(text, DIGITS));
    while (may_group && digits >= 1 && digits <= 3 && separator_length(text, mark) > 0) {
        text += separator_length(text, mark);
        if (transfer(&out, &text, strspn(text, DIGITS)) != 3)
            return false;
    }
    if (*text == mark) {
        *out++ = '.';
        text++;
        digits += transfer(&out, &text, strspn(text, DIGITS));
    }
    if (*text == 'e' || *text == 'E') {
        transfer(&out, &text, text[1] == '-' || text[1] == '+' ? 2 : 1);
        if (transfer(&out, &text, strspn(text, DIGITS)) == 0)
            return false;
    }
    *out = '\0';
    return digits > 0 && *text == '\0';
}
