#include "tuner/io/csv_reader.h"

#include <string.h>
#include <strings.h>

enum { MOST_TITLE_LINES = 100 };

#define DIGITS "0123456789"
#define NO_BREAK_SPACE "\xC2\xA0"

static char advance(kt_csv *csv)
{
    const char c = *csv->at++;
    csv->place.line += c == '\n';
    csv->place.column = c == '\n' ? 1 : csv->place.column + ((c & 0xC0) != 0x80);
    return c;
}

static void skip_line(kt_csv *csv)
{
    while (*csv->at != '\0' && advance(csv) != '\n')
        continue;
}

static bool ends_cell(const kt_csv *csv)
{
    return *csv->at == csv->delimiter || *csv->at == '\n' || *csv->at == '\0';
}

/* The length of the first of `options` that `text` starts with, or 0. */
static size_t match_any(const char *text, const char *const *options)
{
    for (; *options; options++)
        if (kt_starts_with(text, *options))
            return strlen(*options);
    return 0;
}

/* A byte-order mark counts, since joining files leaves one at the start of a line. */
static size_t blank_length(const char *text)
{
    static const char *const wide[] = {NO_BREAK_SPACE, "\xE2\x80\x8B", "\xEF\xBB\xBF", NULL};
    return (*text & 0x80) ? match_any(text, wide) : kt_is_space(*text);
}

static void skip_blanks(kt_csv *csv)
{
    while (!ends_cell(csv) && blank_length(csv->at) > 0)
        for (size_t left = blank_length(csv->at); left > 0; left--)
            advance(csv);
}

static void trim(char *text)
{
    const char *start = text;
    while (blank_length(start) > 0)
        start += blank_length(start);
    size_t length = 0;
    for (size_t i = 0; start[i] != '\0';) {
        const size_t blank = blank_length(start + i);
        i += blank > 0 ? blank : 1;
        length = blank > 0 ? length : i;
    }
    memmove(text, start, length);
    text[length] = '\0';
}

static ktune_status read_cell(kt_csv *csv, kt_csv_cell *cell, ktune_error *err)
{
    size_t length = 0;
    skip_blanks(csv);
    cell->place = csv->place;
    const bool is_quoted = *csv->at == '"' && advance(csv);
    while (is_quoted || !ends_cell(csv)) {
        if (is_quoted && (*csv->at == '\0' || (length == KT_CSV_MAX_CELL && !strchr(csv->at, '"'))))
            return kt_fail_at(err, cell->place, "this quote is never closed");
        const char c = advance(csv);
        if (is_quoted && c == '"' && (*csv->at != '"' || !advance(csv)))
            break;
        if (length == KT_CSV_MAX_CELL)
            return kt_fail_at(err, cell->place, "this cell has over %d bytes", KT_CSV_MAX_CELL);
        cell->text[length++] = c;
    }
    cell->text[length] = '\0';
    trim(cell->text);
    skip_blanks(csv);
    if (!ends_cell(csv))
        return kt_fail_at(
            err, csv->place,
            "there is text after the closing quote; within quotes, write \"\" for \"");
    return KTUNE_OK;
}

static ktune_status read_row(kt_csv *csv, kt_csv_row *row, ktune_error *err)
{
    for (row->count = 0;;) {
        if (row->count == KT_CSV_MAX_COLUMNS)
            return kt_fail_at(err, csv->place, "this row has over %d cells", KT_CSV_MAX_COLUMNS);
        KT_TRY(read_cell(csv, &row->cells[row->count++], err));
        row->end = csv->place;
        row->is_cut = *csv->at == '\0';
        if (row->is_cut || advance(csv) == '\n')
            return KTUNE_OK;
    }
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
    static const char *const errors[] = {"#N/A",  "#DIV/0!", "#NAME?", "#NULL!",
                                         "#NUM!", "#VALUE!", "#REF!",  NULL};
    return *text == '#' && match_any(text, errors) > 0;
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
    for (; *line.at != '\0' && line.place.line <= MOST_TITLE_LINES; skip_line(&line)) {
        for (const char *delimiter = ",;\t|"; *delimiter; delimiter++) {
            *csv = line;
            csv->delimiter = *delimiter;
            if (read_row(csv, header, NULL) == KTUNE_OK && has_cell(header, column))
                return KTUNE_OK;
        }
    }
    if (text[strspn(text, " \t\n")] == '\0')
        return kt_fail_at(err, (kt_place){.file = path}, "the file is empty");
    return kt_fail_at(err, start, "there is no header row with a column '%s'", column);
}

static size_t separator_length(const char *text, char mark)
{
    static const char *const neutral[] = {" ", "'", NO_BREAK_SPACE, "\xE2\x80\xAF", "\xE2\x80\x99",
                                          NULL};
    return *text == (mark == '.' ? ',' : '.') ? 1 : match_any(text, neutral);
}

/* Move `length` bytes across, and give that length. */
static size_t pass(char **out, const char **text, size_t length)
{
    *out = mempcpy(*out, *text, length);
    *text += length;
    return length;
}

bool kt_csv_number(char out[KT_CSV_MAX_CELL + 1], const char *text, char mark)
{
    pass(&out, &text, *text == '-' || *text == '+');
    const bool may_group = *text != '0';
    size_t digits = pass(&out, &text, strspn(text, DIGITS));
    while (may_group && digits >= 1 && digits <= 3 && separator_length(text, mark) > 0) {
        text += separator_length(text, mark);
        if (pass(&out, &text, strspn(text, DIGITS)) != 3)
            return false;
    }
    if (*text == mark) {
        *out++ = '.';
        text++;
        digits += pass(&out, &text, strspn(text, DIGITS));
    }
    if (*text == 'e' || *text == 'E') {
        pass(&out, &text, text[1] == '-' || text[1] == '+' ? 2 : 1);
        if (pass(&out, &text, strspn(text, DIGITS)) == 0)
            return false;
    }
    *out = '\0';
    return digits > 0 && *text == '\0';
}
