/* libFuzzer's entry, for the target that FUZZ_TARGET names. */
#include "fuzz/targets.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const FuzzTarget *chosen_target(void) {
    const char *name = getenv("FUZZ_TARGET");
    for (const FuzzTarget *target = fuzz_targets; name && target->name; target++)
        if (strcmp(target->name, name) == 0) return target;
    fputs("FUZZ_TARGET must name a target in tests/fuzz/targets.c\n", stderr);
    exit(EXIT_FAILURE);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    if (!survives(chosen_target(), bytes, length)) abort();
    return 0;
}
