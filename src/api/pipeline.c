#include "api/pipeline.h"

#include "base/limits.h"

#define OUT_OF_MEMORY                                                                              \
    "out of memory: the system has no more, or the model needs more than the limit of 1792 MiB"
_Static_assert(LIMIT_COMPILER_BYTES == (size_t)1792 << 20, "the message names the limit");

const Diagnostic out_of_memory_diagnostic = {
    .is_error = true, .message = OUT_OF_MEMORY, .rendered = "gradc: error: " OUT_OF_MEMORY "\n"};
