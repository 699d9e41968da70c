/* The memory of one parameter of a compiled function, and a row-major array for each of its
 * leaves. */
#ifndef GRADC_DRIVER_PORT_STORAGE_H
#define GRADC_DRIVER_PORT_STORAGE_H

#include "emit/interface.h"
#include "io/array.h"

/* From the heap, since a model's data does not count against the compiler's limit. */
typedef struct {
    char *allocated, *aligned;
} HeapBlock;

/* Of zeros. It lasts as long as `cx`. */
HeapBlock *new_heap_block(Context *cx, size_t bytes);

typedef struct {
    const CParameter *parameter;
    Leaves leaves;
    NamedArray *arrays; /* one for each leaf */
    int64_t rows;       /* if its first size is a run-time length */
    /* What the function is passed; then a copy of each leaf that lies in an array of structs. */
    HeapBlock *block;
} PortStorage;

/* Gives a port with a run-time length that many rows, keeps those that remain, and clears or, in a
 * cotangent, sets to 1 those that are new. Call it first for any port, whose rows then go unused.
 */
void allocate_port(Context *cx, PortStorage *storage, int64_t rows);

/* Between the arrays and the structs, for the leaves that have a copy. */
void pack_structs(const PortStorage *storage);
void unpack_structs(const PortStorage *storage);

#endif
