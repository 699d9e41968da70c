/* A stage is one trip of a loop in tangent code, whose trips are independent, as the steps of an
 * optimal control problem are. This finds the elements that it reads from outside the loop, and
 * those that it writes. A slot is one such element on each trip, such as `z[17 * k + 6]`, however
 * many views reach it. */
#ifndef GRADC_SPARSE_STAGE_SLOTS_H
#define GRADC_SPARSE_STAGE_SLOTS_H

#include "sparse/linear_map.h"

typedef struct {
    Node *tensor;             /* that is read; or the exit that is written */
    const int32_t *positions; /* by counter; -1 outside the tensor */
} StageSlot;

typedef VECTOR(StageSlot) StageSlots;

/* A view, or a use of a whole tensor, and the slot of each of its elements. */
typedef struct {
    Node *node, *tensor;
    Type type;
    bool is_whole, writes;
    int32_t *positions; /* by element, then by counter */
    Scalar *slots;
} StageAccess;

typedef struct {
    const Region *body;
    Map versions; /* of the linear carries, which are accumulators */
    StageSlots reads, writes;
    VECTOR(StageAccess *) accesses;
    Map access_of; /* by a node in the loop, or by a whole tensor from outside */
} Stage;

/* Returns false unless the trips are independent, and read and write a few known places each. */
bool find_stage_slots(Sparsifier *s, const Activity *activity, const Node *loop, Stage *stage);

/* Whether the node has one value on each trip of `body`, or lies outside it. */
bool is_once_a_trip(const Node *node, const Region *body);

#endif
