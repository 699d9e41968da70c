#include "gradcheck/random_inputs.h"

#include "graph/copy.h"

typedef struct {
    double least, limit;
    int64_t least_whole, limit_whole;
    bool is_definite; /* for square matrices */
} DrawRanges;

/* The first attempts take these in turn for every input; later ones pick for each at random. */
static const DrawRanges ranges[] = {
    {-1, 1, 0, 10, false}, {-1, 1, 0, 5, false},     {-1, 1, 0, 3, false},
    {-1, 1, 0, 2, false},  {0.1, 1, 1, 10, false},   {0.1, 1, 0, 2, false},
    {0.1, 1, 1, 2, true},  {-1, 1, 0, 1, true},      {1, 2, 1, 3, false},
    {0.1, 1, 0, 1, true},  {0.01, 0.1, 0, 1, false}, {-1, -0.1, 1, 2, false},
    {2, 10, 0, 2, false},
};

/* SplitMix64. */
double random_between(Random *random, double least, double limit) {
    uint64_t bits = random->state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return least + (limit - least) * (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

/* Symmetric with a dominant diagonal, for each matrix in the last two axes. */
static void make_definite(Type type, void *data) {
    int64_t n = type.dims[type.rank - 1];
    for (int64_t at = 0, count = element_count(type); at < count; at++) {
        int64_t row = at / n % n, column = at % n;
        int64_t mirror = at + (column - row) * (n - 1);
        double value = read_element(data, type.dtype, row > column ? mirror : at).real;
        if (row <= column) value = value / (double)n + (row == column);
        write_element(data, type.dtype, at, (Scalar){.real = value});
    }
}

void draw_input(Random *random, Type type, void *data, int attempt) {
    if (attempt >= COUNT_OF(ranges)) attempt = (int)random_between(random, 0, COUNT_OF(ranges));
    DrawRanges from = ranges[attempt];
    if (type.dtype == BOOL) from = (DrawRanges){.limit_whole = 2};
    for (int64_t i = 0, count = element_count(type); i < count; i++) {
        Scalar value;
        if (is_float(type.dtype))
            value.real = random_between(random, from.least, from.limit);
        else
            value.whole =
                (int64_t)random_between(random, (double)from.least_whole, (double)from.limit_whole);
        write_element(data, type.dtype, i, value);
    }
    bool is_square = type.rank >= 2 && type.dims[type.rank - 1] == type.dims[type.rank - 2];
    if (from.is_definite && is_square && is_float(type.dtype)) make_definite(type, data);
}

static Node *limit_trips(Copier *copier, Node *node) {
    enum { MOST_TRIPS = 100000 };
    const Region *old = node->op == OP_LOOP ? node->regions[0] : NULL;
    if (!old || old->loop.trips != UNBOUNDED_TRIPS || old->loop.count)
        return copy_node(copier, node);
    Builder *b = copier->b;
    Node *counter = begin_loop_like(copier, old)->counter;
    build_assert(b, build_with_number(b, OP_LESS, counter, MOST_TRIPS), STATUS_ASSERT_FAILED,
                 "this loop does not end soon on random inputs");
    copy_loop_body(copier, old);
    return end_loop_like(copier, old);
}

Export *with_trip_limit(Context *cx, const Export *export) {
    Export *limited = duplicate(cx, export, 1, sizeof *export);
    limited->graph = copy_graph(cx, export->graph, limit_trips, NULL);
    return limited;
}
