/* What is known of a tensor's elements at compile time, and each op's rule for that.
 *
 * A cell is a Scalar: the element's value, or else a NaN that no arithmetic makes, whose payload is
 * the set of the seed's positions that the element depends on. */
#ifndef GRADC_SPARSE_CELLS_H
#define GRADC_SPARSE_CELLS_H

#include "graph/element_positions.h"
#include "sparse/index_sets.h"

enum { UNKNOWN_TAG = 0x7FF4C0DE };

static inline Scalar unknown_cell(IndexSet depends_on) {
    return (Scalar){.whole = (int64_t)UNKNOWN_TAG << 32 | depends_on};
}

static inline bool is_known_cell(Scalar cell) {
    return cell.whole >> 32 != UNKNOWN_TAG;
}

static inline bool is_zero_cell(Scalar cell, DType dtype) {
    return is_float(dtype) ? cell.real == 0 : cell.whole == 0;
}

static inline IndexSet cell_set(Scalar cell) {
    return is_known_cell(cell) ? EMPTY_SET : (IndexSet)cell.whole;
}

typedef struct {
    int64_t count;
    bool is_uniform;
    Scalar every;       /* if it is uniform */
    Scalar *elements;   /* otherwise; made on demand, and then kept */
    const Node *holder; /* the only node that has them, whose last user may change them; or NULL */
    bool is_carried;    /* by a loop that is running */
    int64_t changes;    /* by joins */
} Cells;

static inline Scalar cell_at(const Cells *cells, int64_t position) {
    return cells->is_uniform ? cells->every : cells->elements[position];
}

static inline bool is_all_unknown(const Cells *cells) {
    return cells->is_uniform && !is_known_cell(cells->every);
}

typedef struct {
    Context *cx;
    IndexSets *sets;
    int64_t work; /* cells visited */
    /* The cells of a node that has run, if nothing can have changed them since; or NULL. */
    const Cells *(*recall)(void *runner, const Node *node);
    void *runner;
} CellRules;

/* A node with the cells of its operands, and the positions that it reads, once they are listed. */
typedef struct {
    const Node *node;
    Cells **operands;
    const int64_t *positions;
    const PartPosition *parts;
    const Terms *terms;
} CellStep;

/* What holds of an element that may be either. */
Scalar join_cells(CellRules *rules, Scalar a, Scalar b);

/* One element of an elementwise node. */
Scalar elementwise_cell(CellRules *rules, const Node *node, const Scalar *operands);

void fill_cells(Cells *cells, Scalar every);
Scalar *writable_cells(CellRules *rules, Cells *cells);
void copy_cells(CellRules *rules, Cells *to, const Cells *from);
void join_into(CellRules *rules, Cells *to, const Cells *from);

/* For any node but a PUT, an owner or an exit. A call has the cells of all its results. */
void compute_cells(CellRules *rules, CellStep *step, Cells *result);

/* A PUT or a PUT_ADD on `base`, in place. After a weak one, the cells also hold of the old value.
 */
void put_cells(CellRules *rules, CellStep *step, Cells *base, bool is_weak);

/* Where element `i` of a view lies in operand 0, as far as its indices are known. `unknown` gains
 * the axes of the others. Code that never runs may give a position outside the tensor. */
int64_t viewed_position(CellRules *rules, CellStep *step, int64_t i, unsigned *unknown);

#endif
