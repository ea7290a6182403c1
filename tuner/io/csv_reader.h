/* Reading CSV through libcsv: rows of cells with their places, and numbers in any locale. */
#ifndef KT_TUNER_IO_CSV_READER_H
#define KT_TUNER_IO_CSV_READER_H

#include "tuner/io/input_stream.h"

enum { KT_CSV_MAX_COLUMNS = 256, KT_CSV_MAX_CELL = 255 /* bytes */ };

typedef struct kt_csv {
    kt_input_stream *input;
    char *at; /* in its window */
    kt_place place;
    char delimiter;
} kt_csv;

typedef struct kt_csv_cell {
    char text[KT_CSV_MAX_CELL + 1]; /* without its quotes, or the spaces round it */
    kt_place place;
} kt_csv_cell;

typedef struct kt_csv_row {
    kt_csv_cell cells[KT_CSV_MAX_COLUMNS];
    size_t count; /* 0 at the end of the text */
    kt_place end;
    bool is_truncated; /* the text ends with no new line after this row */
} kt_csv_row;

/*
 * Read the first row that has a cell called `column`, in any case, and learn the delimiter from it:
 * a comma, semicolon, tab or bar. Lines above it, such as a title, are skipped.
 */
ktune_status kt_csv_open(kt_csv *csv, kt_csv_row *header, kt_input_stream *input,
                         const char *column, ktune_error *err);

/* Whether `text` starts with what a spreadsheet shows for a formula that failed, such as #REF!. */
bool kt_csv_is_error(const char *text);

/* Read the next row that is neither blank nor a `#` comment. */
ktune_status kt_csv_next(kt_csv *csv, kt_csv_row *row, ktune_error *err);

/*
 * Whether `text` is a number in a locale whose decimal mark is `mark`, perhaps with its thousands
 * grouped. If so, `out` gets it as C writes it.
 */
bool kt_csv_number(char out[KT_CSV_MAX_CELL + 1], const char *text, char mark);

#endif
