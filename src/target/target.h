/* A target is data: one lowering and one emitter serve them all. */
#ifndef GRADC_TARGET_TARGET_H
#define GRADC_TARGET_TARGET_H

#include "base/vector.h"

typedef enum { ISA_NONE, ISA_AVX2, ISA_AVX512, ISA_NEON } Isa;

typedef struct {
    const char *name;
    Isa isa;
    int vector_bytes;   /* the widest vector, 0 for scalar code; narrower ones go down to 16 */
    int registers;      /* for floats or vectors */
    int scalar_budget;  /* operations that scalarising may spend on one region */
    int cache_bytes;    /* that strips and blocks must fit; or, to save memory, the least to save */
    int matrix_block;   /* the fewest rows in a block of a factorisation; 0 for no blocks */
    bool saves_memory;  /* prefers least RAM and small code to speed */
    bool inlines_maths; /* uses our exp, log, tanh, sin and cos rather than libm's */
    bool calls_host;    /* hands large contractions to the kernels in gradc itself */
    const char *cc_flags; /* what a C compiler needs for this target's instructions */
} Target;

/* By a name that users give, or NULL. "native" picks by this CPU. */
const Target *find_target(const char *name);
Strings target_names(Context *cx);

/* For libtcc, which has no vectors and does not optimise. */
extern const Target tcc_target;

#endif
