/* One export as reentrant machine code: any number of threads may run it, each on tensors of its
 * own. Each tensor is passed as a separate row-major array, even one that is a field of a struct.
 */
#ifndef GRADC_DRIVER_SHARED_CODE_H
#define GRADC_DRIVER_SHARED_CODE_H

#include "driver/choose_engine.h"

typedef struct {
    MachineCode machine_code;
    size_t workspace_bytes;
    int argument_count, tensor_count; /* of leaves; the results follow the arguments */
    VECTOR(int) differentiated;       /* the tensors whose derivatives backward takes, in order */
} SharedCode;

/* `wanted` is NULL, or says of each leaf of the arguments whether to differentiate by it. */
SharedCode compile_shared_code(Context *cx, const Program *program, const Export *export,
                               CallOptions options, const uint8_t *wanted);

/* These return 0, or the status of a failed check. */
int run_forward(const SharedCode *code, void *workspace, void *const *tensors);
int run_backward(const SharedCode *code, void *workspace, void *const *tensors,
                 void *const *derivatives);

#endif
