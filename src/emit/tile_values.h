/* The C for a kernel's expressions at one point of its register tile. */
#ifndef GRADC_EMIT_TILE_VALUES_H
#define GRADC_EMIT_TILE_VALUES_H

#include "emit/writer.h"

/* How tightly a piece of C binds. */
typedef enum {
    BINDS_CHOICE,
    BINDS_LOGIC,
    BINDS_COMPARISON,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_PREFIX,
    BINDS_TERM,
    BINDS_NAME, /* or a literal: free to repeat */
} CPrecedence;

/* A vector of bools is a mask of the tile's `mask_type`. */
typedef struct {
    const char *text;
    CPrecedence binding;
    DType dtype;
    bool is_vector;
    int weight; /* how much there is to read in it, beyond one name */
} CValue;

/* Where the tile lies on one axis. */
typedef struct {
    const char *counter; /* or NULL */
    int64_t start;       /* added to it */
    int copies;
    int copy; /* the one in hand */
} TileAxis;

typedef struct {
    CWriter *writer;
    const Kernel *kernel;
    TileAxis places[MAX_RANK];
    int vector_axis, lanes;
    int last_lanes; /* in use in the last copy along the vector axis */
    DType mask_type;
    bool drops_mask; /* of the term, which is a masked product */
    CValue *known;   /* by expression and copy */
    CValue total;    /* of the copy in hand */
} Tile;

/* Forgets the values written so far, as a new C block must. */
void begin_values(Tile *tile);
/* The number of the copy in hand, counting along these axes only. */
int copy_number(const Tile *tile, unsigned axes);
int copy_count(const Tile *tile, unsigned axes);
int lanes_in_hand(const Tile *tile);
/* Steps to the next copy, and returns false after the last. */
bool next_copy(Tile *tile);

CValue value_of(Tile *tile, const KernelExpr *expr);
/* For a kernel that `zips_rows`. */
CValue zipped_value(Tile *tile, const KernelExpr *expr);
/* For a variable that holds it; may be NULL. */
const char *name_of(const Tile *tile, const KernelExpr *expr);
CValue named_value(Tile *tile, CValue value, const char *name);
const char *value_type(const Tile *tile, DType dtype, bool is_vector);
CValue as_vector(Tile *tile, CValue value);
/* Lane by lane, as C converts. */
CValue recast(Tile *tile, CValue value, DType dtype);
CValue literal_value(Tile *tile, DType dtype, Scalar scalar);
CValue call_piece(Tile *tile, const char *piece, DType dtype, bool is_vector,
                  const char *arguments);
/* The text, in brackets unless it binds that tightly. */
const char *operand_text(const Tile *tile, CValue value, CPrecedence least);

CValue apply_operation(Tile *tile, Op op, DType dtype, const CValue *operands);

/* Without the run-time parts that differ by lane. "" for zero. */
const char *index_text(Tile *tile, const Index *index);
const char *address_text(Tile *tile, const Access *access);
void write_store(Tile *tile, const Store *store, CValue value);

/* For a schedule that `calls_host`. `counters` has a name for each axis. */
void write_host_product(Tile *tile, const char *const *counters);

#endif
