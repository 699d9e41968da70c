/* From an `export fn` to an Export. */
#ifndef GRADC_ELAB_EXPORTS_H
#define GRADC_ELAB_EXPORTS_H

#include "elab/elaborator.h"

/* Whether a struct is to be a result for each of its tensors, named by its path: "out.a.b". */
typedef bool StructTest(Context *cx, Value value, const Layout *declared);

Export *elaborate_export(Elab *e, Symbol *function);

/* Adds a result for `value`, or one for each item of a tuple, and the graph's outputs. */
void add_unnamed_results(Elab *e, Export *export, Value value, StructTest *comes_apart);

/* Adds the structs of the export's signature that the program does not list yet. */
void list_structs(Elab *e, Program *program, const Export *export);

/* The Program's files_read and loads. */
void list_files(const Elab *e, Program *program);

/* Fails if an export cannot have such an argument or result, whatever its sizes. */
Port port_without_layout(Context *cx, const Parameter *parameter);

#endif
