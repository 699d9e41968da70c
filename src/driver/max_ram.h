/* Trades time for memory until an export fits CompileOptions.max_ram. */
#ifndef GRADC_DRIVER_MAX_RAM_H
#define GRADC_DRIVER_MAX_RAM_H

#include "driver/pipeline.h"

/* Like compile_export, recomputing as little as it finds will do. Fails if nothing does. */
LoweredExport fit_export(Context *cx, const Export *loaded, const CompileOptions *options);

#endif
