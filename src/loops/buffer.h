/* Buffers: the storage that kernels read and write. Buffers that are coalesced share memory, and
 * the one that represents them all is called their home. */
#ifndef GRADC_LOOPS_BUFFER_H
#define GRADC_LOOPS_BUFFER_H

#include "graph/graph.h"

typedef enum {
    IN_WORKSPACE,
    IN_VARIABLE, /* of C: a scalar, or one vector */
    IN_CONSTANT,
    IN_INPUT,
    IN_INOUT,
    IN_OUTPUT,
} Storage;

typedef struct {
    int64_t first, last;
} IndexRange;

typedef struct Buffer Buffer;
typedef VECTOR(Buffer *) Buffers;

struct Buffer {
    const char *name; /* the model's, or NULL */
    Span at;
    Type type;
    int id;
    Storage storage;
    int position;           /* among the graph's inputs or outputs */
    int function;           /* that may write an output */
    const Scalar *elements; /* of a constant, row-major */
    const int64_t *strides; /* of the caller's memory, if it lies in an array of structs */
    Buffer *length;     /* of a port whose first size is only a capacity: the rows that are there */
    bool is_reassigned; /* of a variable */
    bool outlives_scope; /* a vector variable is used outside the block that first sets it */
    int64_t row_padding; /* unused elements after each run along the innermost axis */
    int lanes;           /* of a variable that is a vector; otherwise 0 */

    bool is_rectified;          /* as by relu, so that about half its elements are likely to be 0 */
    const IndexRange *unpadded; /* NULL, or for each axis: outside it there are only zeros */

    /* For the reader of the C. Either may be NULL. */
    const char *label;    /* the model's name, or one made from the names around it */
    const char *variable; /* the model's variable that it is part of, or goes towards */

    /* Hints for the order of statements. */
    Buffer *replaces;  /* it can overwrite this one, if that has been read for the last time */
    bool is_handed_on; /* it will be copied to the caller's memory, so it may well live there */

    /* Coalesced buffers lead by `moved_to` to their home, which alone holds the later fields. */
    Buffer *moved_to;
    bool is_row_major; /* its layout is not ours to choose */
    int innermost;     /* the axis with stride 1; the others keep their order */
    DType array;    /* the workspace's array that it lies in: its own type's, unless it is bytes */
    int64_t offset; /* in elements of that array */
};

typedef enum {
    USE_READ,
    USE_DEFINE, /* writes every element */
    USE_FILL,   /* writes a part that no other statement writes */
    USE_UPDATE, /* changes some elements and keeps the rest */
} BufferUse;

Buffer *home_of(Buffer *buffer);
const char *name_or(const Buffer *buffer, const char *otherwise); /* its label, or else its name */
int innermost_axis(Buffer *buffer);
int64_t row_length(Buffer *buffer); /* along that axis, without its padding */
void buffer_strides(Buffer *buffer, int64_t *strides);
int64_t buffer_bytes(const Buffer *buffer);

#endif
