/* Work in a child process, which Ctrl-C stops at any point with no harm to its parent. */
#ifndef GRADC_CLI_SUBPROCESS_H
#define GRADC_CLI_SUBPROCESS_H

#include "base/context.h"

typedef enum { WORK_DONE, WORK_FAILED, WORK_INTERRUPTED, WORK_TO_KEEP } Outcome;

typedef Outcome Work(Context *cx, const void *subject);

/* From now on Ctrl-C ends the work in progress, or a read, and not the program. */
void catch_interrupts(void);

/* The child prints its own results and diagnostics. Only the outcome comes back. */
Outcome run_in_subprocess(Context *cx, Work *work, const void *subject);

#endif
