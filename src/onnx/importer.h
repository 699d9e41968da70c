/* The state of one import, and how its parts refuse what they cannot translate. */
#ifndef GRADC_ONNX_IMPORTER_H
#define GRADC_ONNX_IMPORTER_H

#include "base/map.h"
#include "base/text.h"
#include "io/encoding.h"
#include "onnx/decode.h"
#include "onnx/import.h"

typedef struct GdCode GdCode;
typedef struct OnnxOperator OnnxOperator;
typedef struct OnnxWeights OnnxWeights;

/* A subgraph or a function that is being translated. Only a subgraph sees the names around it. */
typedef struct OnnxScope {
    const struct OnnxScope *outer;
    NameMap outer_tensors;
    const Onnx__FunctionProto *function; /* NULL for a subgraph */
    const Onnx__NodeProto *caller;
    int depth;
} OnnxScope;

typedef struct {
    Context *cx;
    const ImportOptions *options;
    const char *format; /* "a TFLite model" */
    int opset;
    bool is_from_pytorch;
    NameMap tensors;        /* by their names in the model */
    NameMap external_files; /* the Bytes of each that has been read */
    VECTOR(GdCode *) codes; /* each after its operands */
    Strings symbols;        /* the names of the symbolic sizes */
    OnnxWeights *weights;
    NameMap functions;
    Map quantised_forms;
    const OnnxScope *scope; /* NULL in the main graph */
    size_t inlined_nodes;

    const Onnx__NodeProto *node; /* being translated, or NULL */
    const OnnxOperator *op;      /* its row of the table */
    const char *subject;         /* what a refusal is about: "node 'conv1' (Conv)" */
    Strings refusals;
    NameMap causes; /* of those, so that each has one line */
    bool abandoned; /* the context is being unwound to skip the subject, not for an error */
} Importer;

/* Adds to the list of reasons why the model cannot be imported. */
void add_refusal(Importer *im, const char *pattern, ...) PRINTF_LIKE(2);

/* The same, and then skips the rest of the subject. */
_Noreturn void refuse(Importer *im, const char *pattern, ...) PRINTF_LIKE(2);
_Noreturn void abandon_subject(Importer *im);

/* Runs `action`, which may refuse. Returns whether it came to its end. */
bool attempt(Importer *im, const char *subject, void (*action)(Importer *im, const void *item),
             const void *item);

/* Fails with all the refusals, if there are any. */
void fail_if_refused(const Importer *im);

/* For a pattern of --train that matches no `kind` of thing, such as "weight". */
_Noreturn void fail_unmatched(const Importer *im, const char *kind, const char *pattern,
                              Strings trainable);

#endif
