#include "tuner/io/csv_reader.h"

#include <assert.h>
#include <csv.h>
#include <string.h>
#include <strings.h>

#include "tuner/io/input_file.h"

enum { MAX_TITLE_LINES = 100 };

#define DIGITS "0123456789"
#define NO_BREAK_SPACE "\xC2\xA0"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF" /* joining files leaves one at the start of a line */

static void advance(kt_csv *csv, size_t length)
{
    length = strnlen(csv->at, length);
    csv->place = kt_place_after(csv->place, csv->at, length);
    csv->at += length;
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
    bool is_done;
    ktune_status status;
    ktune_error *err;
} row_reader;

static void on_cell(void *text, size_t size, void *context)
{
    row_reader *r = context;
    if (r->row->count == KT_CSV_MAX_COLUMNS) {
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
    for (; !r->is_done && r->status == KTUNE_OK; advance(csv, 1)) {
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

static ktune_status read_row(kt_csv *csv, kt_csv_row *row, ktune_error *err)
{
    struct csv_parser parser;
    assert(csv->place.file);
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL | CSV_APPEND_NULL);
    csv_set_delim(&parser, (unsigned char)csv->delimiter);
    advance(csv, match_any(csv->at, KT_LIST(BYTE_ORDER_MARK)));
    const kt_csv start = *csv;
    row->count = 0;
    const ktune_status status = parse_row(csv, &parser, &(row_reader){.row = row, .err = err});
    csv_free(&parser);
    KT_TRY(status);
    if (!kt_is_utf8(start.at, (size_t)(csv->at - start.at)))
        return kt_fail_at(err, start.place, "this row is not UTF-8; " KT_SAVE_AS_UTF8);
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

ktune_status kt_csv_next(kt_csv *csv, kt_csv_row *row, ktune_error *err)
{
    /* Old Windows tools end a file with Ctrl-Z. */
    while (*csv->at != '\0' && *csv->at != '\x1A') {
        if (*csv->at == '#' && !kt_csv_is_error(csv->at)) {
            skip_line(csv);
            continue;
        }
        KT_TRY(read_row(csv, row, err));
        if (!is_blank(row))
            return KTUNE_OK;
    }
    row->count = 0;
    return KTUNE_OK;
}

static bool has_cell(const kt_csv_row *row, const char *text)
{
    for (size_t i = 0; i < row->count; i++)
        if (strcasecmp(row->cells[i].text, text) == 0)
            return true;
    return false;
}

ktune_status kt_csv_open(kt_csv *csv, kt_csv_row *header, const char *text, const char *path,
                         const char *column, ktune_error *err)
{
    const kt_place start = {path, 1, 1};
    kt_csv line = {.at = text, .place = start};
    for (; *line.at != '\0' && line.place.line <= MAX_TITLE_LINES; skip_line(&line)) {
        for (const char *delimiter = ",;\t|"; *delimiter; delimiter++) {
            *csv = line;
            csv->delimiter = *delimiter;
            const ktune_status status = read_row(csv, header, err);
            if (has_cell(header, column))
                return status;
        }
    }
    if (text[strspn(text, " \t\n")] == '\0')
        return kt_fail_at(err, (kt_place){.file = path}, "the file is empty");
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
