/* An export as gradc.h describes it. */
#ifndef GRADC_API_DESCRIBE_EXPORT_H
#define GRADC_API_DESCRIBE_EXPORT_H

#include "api/gradc.h"
#include "driver/pipeline.h"

const gradc_export *describe_export(Context *cx, const Export *export);

const gradc_outline *describe_model(Context *cx, const Source *source, const ElabOptions *options);

#endif
