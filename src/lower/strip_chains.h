/* A chain is some kernels of a block that can run a strip at a time: each has an axis along which
 * it needs only the same strip of what the others write. */
#ifndef GRADC_LOWER_STRIP_CHAINS_H
#define GRADC_LOWER_STRIP_CHAINS_H

#include "loops/loop_code.h"

typedef enum { BEFORE_THE_LOOP, IN_THE_LOOP, AFTER_THE_LOOP } Role;

typedef struct {
    Statement *statement;
    Role role;
    int axis; /* of a kernel in the loop */
} Link;

/* What a chain does with one home. */
typedef struct {
    Buffer *home;
    int chain;      /* the last to touch it */
    bool reads[3];  /* by role */
    bool writes[3]; /* by role */
    Buffer *sliced; /* the buffer of its first access in the loop */
    int axis;       /* of that, along which all accesses in the loop go by strips; or NO_AXIS */
    const Kernel *last_kernel;
    int kernels, accesses; /* in the loop */
    double bytes;          /* that one of those touches, at most */
    bool is_defined_first;
    bool shrinks; /* for whoever cuts the chain */
} Passage;

typedef struct {
    Context *cx;
    const Code *code;
    Passage *by_id; /* scratch, with room for `capacity` buffers */
    int capacity, number;
    int64_t length; /* of the axis */
    VECTOR(Link) links;
    VECTOR(Passage *) passages; /* of the loop */
    Effects effects;
} Chain;

/* Starts afresh. False if the kernel cannot be cut along that axis. */
bool begin_chain(Chain *chain, Statement *statement, int axis);

/* Takes the block's next statement. */
Role extend_chain(Chain *chain, Statement *statement);

#endif
