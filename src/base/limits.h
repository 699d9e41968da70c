/* What gradc refuses to exceed. docs/limits.md states each of these for users. */
#ifndef GRADC_BASE_LIMITS_H
#define GRADC_BASE_LIMITS_H

#include <stddef.h>
#include <stdint.h>

#define LIMIT_SOURCE_BYTES ((size_t)16 << 20)
#define LIMIT_DATA_FILE_BYTES ((size_t)512 << 20)
/* A parsed JSON document takes twenty times the room of its text. */
#define LIMIT_JSON_BYTES ((size_t)64 << 20)
#define LIMIT_COMPILER_BYTES ((size_t)1792 << 20)
#define LIMIT_WORKSPACE_BYTES ((int64_t)4 << 30)
/* Generated code indexes with `int`. */
#define LIMIT_TENSOR_ELEMENTS ((int64_t)INT32_MAX)
#define LIMIT_PATTERN_STEPS ((int64_t)2000000000)

enum {
    LIMIT_RANK = 8,
    LIMIT_NESTING = 200,
    LIMIT_SYNTAX_DEPTH = 1000,
    LIMIT_EVALUATION_DEPTH = 2000,
    LIMIT_EVALUATION_STEPS = 10000000,
    LIMIT_UNROLLED_TRIPS = 1000000,
    LIMIT_FIELDS = 100000,
    LIMIT_RULE_ORDER = 6,
    LIMIT_IMPORT_DEPTH = 64,
    LIMIT_GRAPH_NODES = 1000000,
    LIMIT_SPARSE_ENTRIES = 10000000,
    LIMIT_CHECKED_SPARSE_ELEMENTS = 25000000,
    LIMIT_DERIVATIVE_VISITS = 5000000,
};

#endif
