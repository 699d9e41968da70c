/* A tensor that is 0 but for one element in each of its windows, as a max pool's cotangent is. */
#ifndef GRADC_OPT_SPARSE_WINDOWS_H
#define GRADC_OPT_SPARSE_WINDOWS_H

#include "graph/copy.h"

/* Its *space* has axes that count the windows, and axes within a window. */
typedef struct {
    Node *values;  /* over the space, and the same throughout a window */
    Node *choices; /* likewise: the position of that element, in row-major order */
    unsigned within;
    int64_t position_steps[MAX_RANK];
    int visited_rows; /* after visit_each_row, that axis; or else -1 */
    View place;       /* of the space in the tensor; where windows overlap, they add up */
} SparseWindows;

bool find_sparse_windows(const Node *tensor, SparseWindows *found);

/* The axis of the space that is just that axis of the tensor; or -1, if the windows divide it. */
int matching_axis(const SparseWindows *windows, Type tensor, int axis);

/* Has the first axis within the windows count windows instead: each of their rows is one, whose
 * value is 0 unless it holds the choice. */
void visit_each_row(SparseWindows *windows);

/* These have an element for each window, and the axes within it have size 1. A window whose choice
 * lies outside it has the value 0. */
Node *window_choices(Copier *copier, const SparseWindows *windows);
Node *window_values(Copier *copier, const SparseWindows *windows);
/* The chosen element's index along each axis within, times the step for that axis, added up. */
Node *chosen_offsets(Copier *copier, const SparseWindows *windows, const int64_t *steps);

#endif
