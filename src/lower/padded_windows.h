#ifndef GRADC_LOWER_PADDED_WINDOWS_H
#define GRADC_LOWER_PADDED_WINDOWS_H

#include "loops/kernel.h"

/* Has a scheduled product leave out the rows of its windows that lie in a factor's padding. */
void leave_out_padding(Context *cx, Kernel *kernel);

#endif
