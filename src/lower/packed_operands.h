/* Copies of a kernel's operands that are laid out as its loops visit them, with the vector axis
 * last. */
#ifndef GRADC_LOWER_PACKED_OPERANDS_H
#define GRADC_LOWER_PACKED_OPERANDS_H

#include "loops/loop_code.h"
#include "target/target.h"

typedef struct {
    Access *source;
    Buffer *packed;
    bool zips_rows;
} PackedCopy;

/* For a kernel whose vector axis and order of loops are chosen. */
KernelExprs loads_to_pack(Context *cx, const Kernel *kernel, const Target *target);

/* Points `*access` at a new buffer that has those axes of the kernel, in that order. */
PackedCopy lay_out_copy(Context *cx, LoopCode *code, const Statement *statement, Access **access,
                        const int *axes, int rank, const Target *target);

/* Has the load read a copy, which the caller must see made. */
PackedCopy pack_load(Context *cx, LoopCode *code, const Statement *statement, KernelExpr *load,
                     const Target *target);

/* If the store would scatter its lanes, points it at a new buffer, and returns the kernel that
 * transposes that into place. Otherwise NULL. The kernel must then be indexed again. */
Kernel *unpack_store(Context *cx, LoopCode *code, const Statement *statement, Store *store,
                     const Target *target);

bool same_copy(PackedCopy a, PackedCopy b);
Kernel *copying_kernel(Context *cx, PackedCopy wanted);

#endif
