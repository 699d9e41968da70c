/* A guess at which tensors are largely zeros. Only speed depends on it. */
#ifndef GRADC_LOWER_RECTIFIED_H
#define GRADC_LOWER_RECTIFIED_H

#include "graph/graph.h"

/* Whether it is 0 wherever something has the wrong sign, as relu and its cotangent are. */
bool is_rectified(const Node *node);

#endif
