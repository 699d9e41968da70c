/* Decides which rows under a table's header are its data, and reports any that are doubtful or are
 * left out. */
#ifndef GRADC_IO_CSV_BODY_H
#define GRADC_IO_CSV_BODY_H

#include "io/csv_table.h"

/* Sets the table's body from the rows from `first` on. Its header must be set already. */
void take_body(Context *cx, Table *table, Rows rows, int first);

#endif
