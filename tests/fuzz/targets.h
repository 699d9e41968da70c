/* The readers of untrusted bytes, for the fuzzer and for the replay of the inputs that it found. */
#ifndef GRADC_TESTS_FUZZ_TARGETS_H
#define GRADC_TESTS_FUZZ_TARGETS_H

#include "io/file.h"

typedef struct {
    const char *name;
    void (*read)(Context *cx, Bytes bytes);
} FuzzTarget;

/* Ends with a zeroed one. */
extern const FuzzTarget fuzz_targets[];

/* Whether the target takes the bytes or refuses them properly. If not, prints the internal error.
 */
bool survives(const FuzzTarget *target, const void *bytes, size_t length);

#endif
