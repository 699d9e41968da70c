/* Two independent ways to run an export: by constant folding, and as generated code. */
#ifndef GRADC_TESTS_DIFF_EVALUATION_H
#define GRADC_TESTS_DIFF_EVALUATION_H

#include "driver/pipeline.h"

typedef struct {
    double *items;
    int64_t count;
} Values;

/* In the order of the inputs or the outputs of Export.gradient, if there is one, or else of
 * Export.graph. No argument or result may be a struct. */
typedef VECTOR(Values) ValueList;

Values new_values(Context *cx, Type type);

/* For the graph's inputs. Floats lie between -1 and 1, and integers from 0 to 7. */
ValueList random_arguments(Context *cx, const Graph *graph);

ValueList evaluate_by_folding(Context *cx, const Graph *graph, ValueList inputs);

/* Every buffer is exactly as large as it must be, and starts as NaN. The code runs under
 * AddressSanitizer if the test does and the target is not libtcc's. */
ValueList evaluate_as_code(Context *cx, const Program *program, const Export *transformed,
                           const Target *target, ValueList inputs);

/* Treats the smallest tensors as large ones, to be run in strips and made again. */
extern const Target strips_target;

#endif
