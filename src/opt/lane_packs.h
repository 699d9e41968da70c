/* Finds the scalars that pack_rows.c can compute side by side. */
#ifndef GRADC_OPT_LANE_PACKS_H
#define GRADC_OPT_LANE_PACKS_H

#include "opt/passes.h"

enum { MOST_PACKED_LANES = 4 };

typedef struct LanePack LanePack;

struct LanePack {
    int lanes;
    Node *scalars[MOST_PACKED_LANES]; /* NULL for a term that this lane's sum lacks */
    const Node *leader; /* whose op all lanes share; NULL if the scalars are made one by one */
    LanePack *operands[2];
    LanePack *next; /* with the same first scalar */
    Node *vector;   /* in the new graph */
};

typedef struct {
    LanePack *pack; /* NULL if it stays as it is */
    int lane;
} LaneOfPack;

typedef struct {
    const Node *concat; /* of its elements, row by row */
    LaneOfPack *parts;  /* by operand */
} PackedMatrix;

/* By their `concat`: those for which packs save enough. */
Map find_packed_matrices(Context *cx, const Graph *graph, const Target *target);

bool is_broadcast(const LanePack *pack);

#endif
