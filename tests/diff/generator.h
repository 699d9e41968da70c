/* Random models that are smooth almost everywhere and keep their values moderate. */
#ifndef GRADC_TESTS_DIFF_GENERATOR_H
#define GRADC_TESTS_DIFF_GENERATOR_H

#include "base/vector.h"

typedef VECTOR(int) Choices;

/* Each text has two exports. `value` takes `k: i32` and `ids: i32[ID_COUNT]`, then some `param`
 * tensors. `slope` takes the same, then a tangent for each of those, and gives the JVP. */
typedef struct {
    const char *rolled;
    const char *unrolled; /* with no loop statement, and with `k` known */
    int k;                /* 0 or 1 */
    Choices choices;      /* that made it */
} RandomModel;

enum { ID_COUNT = 5, ID_LIMIT = 3 };

/* A `script` of choices, if there is one, takes the seed's place. Any list will do, and one with
 * fewer or smaller numbers tends to give a smaller model. */
RandomModel random_model(Context *cx, uint64_t seed, const Choices *script);

/* From 0 up to but not including `limit`. */
int random_below(uint64_t *state, int limit);

#endif
