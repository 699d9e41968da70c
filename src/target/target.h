/* A target is data: one lowering and one emitter serve them all. */
#ifndef GRADC_TARGET_TARGET_H
#define GRADC_TARGET_TARGET_H

#include "base/vector.h"

typedef enum { ISA_NONE, ISA_AVX2, ISA_AVX512, ISA_NEON, ISA_DSP, ISA_HELIUM } Isa;

enum { MOST_VARIANTS = 4 };

/* Of any core that has caches: the nearest, and a block that leaves room there for what streams
 * past it. */
enum { NEAREST_CACHE_BYTES = 32 * 1024, NEAR_BLOCK_BYTES = NEAREST_CACHE_BYTES / 8 * 7 };

/* Addresses that lie whole pages apart share a set of the nearest cache. */
enum { CACHE_LINE = 64, PAGE_BYTES = 4096 };

typedef struct Target Target;

struct Target {
    const char *name;
    Isa isa;
    int vector_bytes;      /* the widest vector, 0 for scalar code; narrower ones go down to 16 */
    int registers;         /* for floats or vectors */
    int scalar_budget;     /* operations that scalarising may spend on one region */
    int cache_bytes;       /* that strips and blocks must fit; 0 for no cache */
    int large_bytes;       /* the scale from which buffers are worth shrinking; 0 if none ever is */
    int matrix_block;      /* about the rows in a tile of a factorisation; 0 for no tiles */
    int threads;           /* that may share large kernels; 0 unless the user asks */
    bool saves_memory;     /* prefers the least RAM to speed */
    bool spends_memory;    /* takes a little more RAM for speed, as to align its vectors */
    bool saves_code;       /* prefers small code to speed */
    bool is_single_issue;  /* runs one instruction at a time, so that loads hide behind nothing */
    bool is_freestanding;  /* its C library may have no headers, and be slow */
    bool has_slow_64_bits; /* f64 and i64 may be done in software */
    bool inlines_maths;    /* uses our exp, log, tanh, sin and cos rather than libm's */
    bool calls_host;       /* hands large contractions to the kernels in gradc itself */
    const char *cc_flags;  /* what a C compiler needs for this target's instructions */

    /* If any, the fields above are for planning, and each heavy kernel is written once for each of
     * these, for the preprocessor to pick from. The first is plain C, as the rest of the file is.
     */
    const Target *variants[MOST_VARIANTS];
    const char *condition; /* under which the preprocessor picks this one */
};

/* Whether a vector can outlive its kernel: not if the C compiler's flags choose its width. */
static inline bool has_vector_variables(const Target *target) {
    return target->vector_bytes && !target->variants[0];
}

static inline bool is_x86(const Target *target) {
    return target->isa == ISA_AVX2 || target->isa == ISA_AVX512;
}

/* Of the widest vector that its code may use. */
int widest_vector_bytes(const Target *target);

/* By a name that users give, or NULL. "native" picks by this CPU. */
const Target *find_target(const char *name);
Strings target_names(Context *cx);

/* For libtcc, which has no vectors and does not optimise. */
extern const Target tcc_target;

#endif
