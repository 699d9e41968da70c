/* Dependence analysis for strip mining. A chain is a sequence of kernels that can share one loop
 * over strips: each has an axis along which it needs only the same strip of what the others
 * write. */
#ifndef GRADC_LOWER_STRIP_CHAINS_H
#define GRADC_LOWER_STRIP_CHAINS_H

#include "loops/loop_code.h"

typedef enum { BEFORE_THE_LOOP, IN_THE_LOOP, AFTER_THE_LOOP } StripRole;

typedef struct {
    Statement *statement;
    StripRole role;
    int axis; /* of a kernel in the loop */
} StripLink;

/* How the statements of a chain read and write one buffer, and those coalesced with it. */
typedef struct {
    Buffer *home;
    int chain;      /* the number of the last chain to use it */
    bool reads[3];  /* by role */
    bool writes[3]; /* by role */
    Buffer *sliced; /* the buffer of its first access in the loop */
    int axis;       /* of that, along which all accesses in the loop go by strips; or NO_AXIS */
    const Kernel *last_kernel;
    int kernels, accesses; /* in the loop */
    double bytes;          /* that one of those touches, at most */
    bool is_defined_first;
    bool shrinks; /* to one strip; set by strip_mine.c */
} StripUse;

typedef struct {
    Context *cx;
    const LoopCode *code;
    StripUse *by_id; /* scratch, with room for `capacity` buffers */
    int capacity, number;
    int64_t length; /* of the axis */
    VECTOR(StripLink) links;
    VECTOR(StripUse *) strip_uses; /* of the loop */
    Effects effects;
} Chain;

/* Starts a new chain at this kernel. False if it cannot be split along that axis. */
bool begin_chain(Chain *chain, Statement *statement, int axis);

/* Takes the block's next statement. */
StripRole extend_chain(Chain *chain, Statement *statement);

#endif
