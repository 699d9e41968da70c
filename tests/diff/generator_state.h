/* What the generators of expressions and of statements share. */
#ifndef GRADC_TESTS_DIFF_GENERATOR_STATE_H
#define GRADC_TESTS_DIFF_GENERATOR_STATE_H

#include "base/text.h"
#include "diff/generator.h"

enum { MOST_AXES = 4, MOST_PARAMS = 6, MOST_ELEMENTS = 6000 };

typedef struct {
    int rank;
    int dims[MOST_AXES + 1];
} Shape;

typedef struct {
    const char *name;
    Shape shape;
} Variable;

typedef struct {
    const char *name;
    int trips;
} Counter;

typedef struct {
    const char *name;
    Shape argument, result;
} Closure;

typedef struct {
    Context *cx;
    uint64_t state;
    const Choices *script; /* to follow in place of `state`; or NULL */
    Choices choices;       /* so far */
    bool is_large;
    int k, names, derivatives;
    int dynamic_loops; /* that are open */
    Text structs;
    VECTOR(Closure) closures;
    VECTOR(Variable) params, variables;
    VECTOR(Counter) counters;
} Generator;

#define CHOOSE(g, choices) ((choices)[below(g, COUNT_OF(choices))])

/* From 0 up to but not including `limit`; 0 is the choice that gives the simplest model. */
int below(Generator *g, int limit);
bool one_in(Generator *g, int count);

int size_of(Shape shape);
Shape with_axis(Shape shape, int axis, int size);
Shape without_axis(Shape shape, int axis);
Shape resized(Shape shape, int axis, int size);
Shape random_shape(Generator *g);
const char *shape_text(Generator *g, Shape shape);
const char *type_of_shape(Generator *g, Shape shape);
const char *subscript(Generator *g, int axis, const char *index);

const char *new_name(Generator *g, const char *stem);
Variable any_variable(Generator *g);
/* Any tensor, made into that shape. */
const char *fitted(Generator *g, const char *text, Shape from, Shape to);
const char *leaf(Generator *g, Shape shape);
const char *expression(Generator *g, Shape shape, int depth);

#endif
