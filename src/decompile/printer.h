/* The state of the decompiler, which prints a graph as .gd. It visits nodes in order. Each either
 * becomes a statement, or leaves a formula that its user inlines. */
#ifndef GRADC_DECOMPILE_PRINTER_H
#define GRADC_DECOMPILE_PRINTER_H

#include "graph/build.h"
#include "graph/program.h"
#include "syntax/formula.h"

/* What is known about one node. */
typedef struct {
    int uses;
    bool is_used_deeper;   /* in a loop or an arm within its own region */
    bool is_passed_on;     /* to the next trip, out of an arm, or as an output */
    bool is_renamed;       /* by a view of it that gets a variable */
    bool is_implied_check; /* a checked index that some subscript checks anyway */
    bool is_overwritten;   /* its one user updates its variable in place */
    Node *first_holder;    /* if it does so itself: the node that the variable began with */
    const char *wanted_name;
    Nodes exits; /* of an owner */

    Formula formula;
    bool is_variable;
} PrintFacts;

/* The top level of the file that is being written. */
typedef struct {
    const Program *program;
    NameMap names;     /* its declarations */
    NameMap arguments; /* of all its exports */
    NameMap called;    /* the names of the library that it uses */
    NameMap aliases;   /* for those of them that an argument hides */
    NameMap externs;   /* those that `consts` declares */
    Map constants;     /* from elements to the name of their const */
    Text consts;
} FileScope;

typedef struct {
    Context *cx;
    FileScope *file;
    DType working_type;
    const Export *export; /* for its run-time lengths, or NULL */
    const bool *live;
    PrintFacts *facts; /* by id */
    NameMap variables;
    NameMap reserved;     /* for the results */
    NameMap last_numbers; /* from a name to the suffix that it was last given */
    Text body;
    int depth;
} Printer;

static inline PrintFacts *facts_of(const Printer *p, const Node *node) {
    return &p->facts[node->id];
}

/* uses.c */
/* An output with a name gets a variable of that name; one with NULL may stay a formula. */
Printer new_printer(Context *cx, FileScope *file, const Graph *graph, DType working_type,
                    Strings output_names);
/* Whether it is as short to write out at each use as to name. */
bool is_cheap(const Printer *p, const Node *node);
/* The node whose variable holds this one's value. */
Node *holder_of(const Printer *p, Node *node);

/* names.c */
const char *new_variable(Printer *p, const char *wanted);
void release_variable(Printer *p, const char *name);
const char *new_const(Printer *p, const char *wanted, const char *value);
/* What to call the library's `name` in this file. */
const char *library_name(Printer *p, const char *name);
Formula library_call(Printer *p, Type type, const char *name, const char *arguments, ...)
    PRINTF_LIKE(4);

/* literals.c: `type` has as many elements as the constant, unless that is uniform. */
Formula constant_formula(Printer *p, const Node *constant, Type type);
Formula arange_formula(Printer *p, int64_t start, int64_t step, int64_t count);

/* expressions.c */
Formula node_formula(Printer *p, Node *node);
/* Of a node that was visited: as it stands; cast, if the literals in it would take another type;
 * and also with its whole shape. */
Formula loose_formula(Printer *p, Node *node);
Formula typed_formula(Printer *p, Formula formula);
Formula zeros_formula(Printer *p, Type type);
Formula exact_formula(Printer *p, Node *node);
Formula broadcast_formula(Printer *p, Formula formula, Type type);
Formula reshaped_formula(Printer *p, Formula formula, Type type);
Formula cast_formula(Printer *p, Formula formula, DType dtype);

/* `index`, after a range error unless it lies in 0..limit-1. */
Formula checked_formula(Printer *p, Formula index, int64_t limit);

/* extern_calls.c */
void print_call(Printer *p, Node *call);
Formula result_formula(Printer *p, const Node *result);

/* contraction.c */
Formula contraction_formula(Printer *p, Node *node);

/* subscripts.c */
/* Whether it is a TAKE with no tensor for an index. */
bool is_plain_view(const Node *node);
Formula view_formula(Printer *p, Node *node);
/* The node along just these axes, in this order. It must not vary along the others. */
Formula axes_formula(Printer *p, Node *node, const int *axes, int count);
/* The axes of a view along which a PUT writes one place many times, which no subscript can say. */
unsigned overwritten_axes(const Node *put);
/* "[t, :3] += values", for a PUT with no such axis. */
const char *update_text(Printer *p, Node *put);

/* statements.c */
void print_line(Printer *p, const char *pattern, ...) PRINTF_LIKE(2);
void print_region(Printer *p, const Region *region);
/* Gives each target its value as if all at once. */
void print_assignments(Printer *p, Strings targets, Node *const *values);

#endif
