/* Numbers as tables spell them: 1234.5, "1.234,5", "1 234,5", 1.2E+03, 1.2D+03, NaN, TRUE. */
#ifndef GRADC_IO_NUMERAL_H
#define GRADC_IO_NUMERAL_H

#include "base/type.h"

typedef enum { DECIMAL_UNKNOWN = 0, DECIMAL_POINT = '.', DECIMAL_COMMA = ',' } DecimalMark;

enum { LONGEST_NUMERAL = 400 };

/* A number respelt for strtod. */
typedef struct {
    char text[LONGEST_NUMERAL + 1];
} Numeral;

/* Whether `cell` is a number when `mark` is the decimal mark. The other mark, a no-break space or
 * an apostrophe may then group thousands. */
bool read_numeral(const char *cell, DecimalMark mark, Numeral *numeral);

/* With either mark. */
bool is_numeral(const char *cell);

/* The mark of a number that only one mark can explain: "0,5", but neither "12" nor "1,234". */
DecimalMark evident_mark(const char *cell);

/* False if the value is not one of that type; floats may round. */
bool numeral_value(const Numeral *numeral, DType dtype, Scalar *value);

#endif
