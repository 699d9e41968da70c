/* Translating the nodes of a graph, of its subgraphs and of the model's own functions. */
#ifndef GRADC_ONNX_GRAPH_H
#define GRADC_ONNX_GRAPH_H

#include "onnx/node.h"

bool is_standard_domain(const char *domain);
bool is_operator(const Onnx__NodeProto *node, const char *spaced_names);

/* "weight 'fc.bias'" */
const char *subject_named(Context *cx, const char *kind, const char *name);

/* Its inputs, and those of the nodes in its subgraphs. */
Strings names_read_by(Context *cx, const Onnx__NodeProto *node);

void declare_functions(Importer *im, const Onnx__ModelProto *model);

/* Each after those that it reads, and otherwise in the order given. */
void translate_nodes(Importer *im, Onnx__NodeProto *const *nodes, size_t count);

/* The results of the subgraph that an attribute of the current node holds. */
OnnxTensors translate_subgraph(Importer *im, const char *attribute, OnnxTensors arguments);

#endif
