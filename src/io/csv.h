/* The numbers in a CSV file. An error names the file, the row and the column. */
#ifndef GRADC_IO_CSV_H
#define GRADC_IO_CSV_H

#include "io/array.h"
#include "io/csv_table.h"

typedef struct {
    int position; /* that of one of the table's headings */
    DType dtype;
    Array values; /* the vector that read_columns leaves here */
} TableColumn;

void read_columns(Context *cx, const Table *table, TableColumn *columns, int count);

/* All the columns that hold numbers. */
Array read_matrix(Context *cx, const Table *table, DType dtype);

#endif
