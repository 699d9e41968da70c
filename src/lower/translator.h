/* What translate.c, which makes statements, shares with the other translate_*.c files. */
#ifndef GRADC_LOWER_TRANSLATOR_H
#define GRADC_LOWER_TRANSLATOR_H

#include "lower/passes.h"

/* The expression last made for a node. */
typedef struct {
    const Kernel *kernel;
    const Index *at;
    KernelExpr *expr;
} Memo;

typedef struct {
    Context *cx;
    LoopCode *code;
    const NodeFacts *facts;
    Buffer **buffers; /* by id */
    Memo *memos;      /* by id */
    Block *block;     /* being filled */
    Kernel *kernel;   /* being made */
    bool is_backward;
    const Target *target;
} Translator;

/* The first returns the indices that visit all of `space`. */
Index *begin_kernel(Translator *t, Type space);
Store *add_store(Translator *t, Buffer *buffer, Index *at, KernelExpr *value, BufferUse use);
void end_kernel(Translator *t, Span at);

void translate_reduction(Translator *t, const Node *node, Buffer *result);

/* Stores the node anew, ahead of the statement of backward that is being made. */
void rematerialise(Translator *t, const Node *node);

/* A new one, with the node's type and names. */
Buffer *buffer_for(Translator *t, const Node *node, Storage storage);

/* NULL if the node is computed where it is used. */
Buffer *buffer_of(Translator *t, const Node *node);

/* Fixes the layout of the buffer, or else of a copy if it has strides. */
Buffer *as_row_major(Translator *t, Buffer *buffer);

/* The node's element at the indices `at`, one for each of its axes. */
KernelExpr *element_of(Translator *t, const Node *node, Index *at);

/* Likewise, but computed even if the node is stored. */
KernelExpr *compute_element(Translator *t, const Node *node, Index *at);

KernelExpr *index_with_number(Context *cx, Op op, KernelExpr *index, int64_t number);

/* Where the element `at` of a TAKE's or a PUT's view lies in operand 0. */
Index *viewed_indices(Translator *t, const Node *node, Index *at);

#endif
