/* Trades time for memory until an export fits CompileOptions.max_ram. */
#ifndef GRADC_API_MAX_RAM_H
#define GRADC_API_MAX_RAM_H

#include "api/pipeline.h"

/* Like compile_export, recomputing as little as it finds will do. Fails if nothing does. */
LoweredExport fit_export(Context *cx, const Export *loaded, const CompileOptions *options);

#endif
