/* Where the public interface meets the compiler: unwinding ends here, and errors become values. */
#ifndef GRADC_API_ERROR_BOUNDARY_H
#define GRADC_API_ERROR_BOUNDARY_H

#include "api/gradc.h"
#include "base/vector.h"

/* The diagnostics of one call, in memory of their own. A zeroed one is empty. */
typedef struct {
    Context cx;
    VECTOR(gradc_diagnostic) items;
} Report;

/* Runs `action` in `cx` and the "C" locale, and moves its diagnostics to `report`, in place of
 * those that were there. */
gradc_status run_protected(Report *report, Context *cx, void (*action)(Context *cx, void *state),
                           void *state);

/* For a failure before there is a context. */
gradc_status report_out_of_memory(Report *report);

/* NULL past the end. */
const gradc_diagnostic *report_item(const Report *report, size_t index);

void clear_report(Report *report);

#endif
