/* Names from Python and its array libraries that gradc does not have. */
#ifndef GRADC_ELAB_FOREIGN_NAMES_H
#define GRADC_ELAB_FOREIGN_NAMES_H

#include <stdbool.h>

/* What to write in its place, or NULL if there is no short way. */
const char *foreign_name_advice(const char *name);

/* Whether it is a function of NumPy or SciPy, and so no misspelling of one of the library's. */
bool is_missing_function(const char *name);

#endif
