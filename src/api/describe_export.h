/* An export as gradc.h describes it. */
#ifndef GRADC_API_DESCRIBE_EXPORT_H
#define GRADC_API_DESCRIBE_EXPORT_H

#include "api/gradc.h"
#include "graph/program.h"

const gradc_export *describe_export(Context *cx, const Export *export);

#endif
