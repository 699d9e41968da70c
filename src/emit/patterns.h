/* The functions that write the patterns of sparse results. */
#ifndef GRADC_EMIT_PATTERNS_H
#define GRADC_EMIT_PATTERNS_H

#include "emit/interface.h"

/* For the header: the count of each sparse result's entries, then the prototypes. */
const char *entry_counts_text(Context *cx, const CExport *named);
const char *pattern_prototypes_text(Context *cx, const CExport *named);

const char *pattern_functions_text(Context *cx, const Interface *interface, const CExport *named);

/* " 1, 2, 3," in lines that start with `indent` spaces. */
const char *table_rows_text(Context *cx, const int32_t *numbers, int64_t count, int indent);

#endif
