/* Make rules that say what an output was made from. */
#ifndef GRADC_CLI_DEPFILE_H
#define GRADC_CLI_DEPFILE_H

#include "base/vector.h"

/* Each input but the first also gets an empty rule, so that deleting one does not stop Make. */
const char *depfile_text(Context *cx, Strings outputs, Strings inputs);

#endif
