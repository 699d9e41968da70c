/* The code that moves values from their sources to their places in a vector: one plain copy for the
 * bulk of them if it can, loops for what is periodic, and tables for the rest. */
#include "base/periodic.h"
#include "sparse/entries.h"

enum { LEAST_BULK = 16 };

/* The values of one source that are wanted, in the order of their places. */
typedef struct {
    Node *values; /* flat */
    int32_t *from, *to;
    int count;
} Moves;

typedef struct {
    Sparsifier *s;
    Context *cx;
    int64_t count;
    bool *is_written; /* by place */
    Node *vector;
} Assembly;

Node *build_flat(Builder *b, Node *node, DType dtype) {
    return build_convert(b, build_reshape(b, node, 1, (int64_t[]){element_count(node->type)}),
                         dtype);
}

static Node *build_indices(Builder *b, const int32_t *table, int count) {
    Scalar *elements = NEW_ARRAY(b->cx, Scalar, count);
    for (int i = 0; i < count; i++) elements[i].whole = table[i];
    return build_constant(b, tensor_type(b->cx, I32, 1, (int64_t[]){count}), elements);
}

/* Of a vector, with a row for each period. */
static View stretch_view(Builder *b, Stretch stretch, const int32_t *table) {
    Node *period = build_indices(b, table + stretch.first, stretch.period);
    if (stretch.period == stretch.count) return (View){1, {stretch.count}, {{.index = period}}};
    return (View){2,
                  {stretch.count / stretch.period, stretch.period},
                  {{.steps = {shift_per_period(stretch, table)}, .index = period}}};
}

Node *build_table(Sparsifier *s, const int32_t *table, int count) {
    Builder *b = s->b;
    Stretches stretches = find_stretches(s->cx, table, table, count);
    Nodes parts = {0};
    FOR_EACH(stretch, stretches) {
        int64_t periods = stretch.count / stretch.period;
        Node *rows = build_reshape(b, build_iota(b, I32, periods), 2, (int64_t[]){periods, 1});
        Node *shifts = build_with_number(b, OP_MUL, rows, shift_per_period(stretch, table));
        Node *period = build_indices(b, table + stretch.first, stretch.period);
        PUSH(s->cx, parts, build_flat(b, build_binary(b, OP_ADD, period, shifts), I32));
    }
    return build_concat(b, parts.items, parts.count, 0);
}

static Moves new_moves(Context *cx, Node *values, int most) {
    return (Moves){values, NEW_ARRAY(cx, int32_t, most), NEW_ARRAY(cx, int32_t, most), 0};
}

static void add_move(Moves *moves, int32_t from, int32_t to) {
    moves->from[moves->count] = from;
    moves->to[moves->count++] = to;
}

/* Lays out the wanted elements of a trip's item as they lie in the vector, if each trip's lie the
 * same distance on from the last one's. `places` are theirs on two trips. Returns the row's length.
 */
static int lay_out_as_vector(int32_t *const places[2], int size, int64_t even_share, int32_t *slots,
                             int32_t *elements) {
    int32_t stride = 0, first = INT32_MAX, wanted = 0;
    for (int e = 0; e < size; e++) {
        if (slots[e] < 0) continue;
        if (places[0][e] < 0 || places[1][e] < 0) return 0;
        if (wanted++ && places[1][e] - places[0][e] != stride) return 0;
        stride = places[1][e] - places[0][e];
        if (places[0][e] < first) first = places[0][e];
    }
    if (stride < 1 || stride < wanted || 2 * stride > 3 * wanted) return 0;
    if (stride == even_share) first = 0; /* then the stack can be the vector itself */
    for (int slot = 0; slot < stride; slot++) elements[slot] = -1;
    for (int e = 0; e < size; e++) {
        if (slots[e] < 0) continue;
        slots[e] = (places[0][e] - first) % stride;
        if (elements[slots[e]] >= 0) return 0;
        elements[slots[e]] = e;
    }
    return stride;
}

/* Stacks only the wanted elements of each trip's item, so that the others are never computed. */
static Node *stack_wanted(Assembly *a, ValueSource source, Moves moves) {
    Builder *b = a->s->b;
    int size = (int)element_count(source.values->type);
    int32_t *slots = NEW_ARRAY(a->cx, int32_t, size),
            *elements = NEW_ARRAY(a->cx, int32_t, 2 * size);
    int32_t *places[2] = {NEW_ARRAY(a->cx, int32_t, size), NEW_ARRAY(a->cx, int32_t, size)};
    for (int e = 0; e < size; e++) slots[e] = places[0][e] = places[1][e] = -1;
    for (int i = 0; i < moves.count; i++) {
        int64_t e = moves.from[i] % size, trip = moves.from[i] / size - source.loop->loop.trips / 2;
        slots[e] = 0;
        if (trip == 0 || trip == 1) places[trip][e] = moves.to[i];
    }
    int64_t trips = source.loop->loop.trips;
    int length =
        lay_out_as_vector(places, size, a->count % trips ? 0 : a->count / trips, slots, elements);
    if (!length)
        for (int e = 0; e < size; e++)
            if (slots[e] >= 0) elements[slots[e] = length++] = e;
    for (int slot = 0; slot < length; slot++)
        if (elements[slot] < 0) elements[slot] = moves.from[0] % size;
    for (int i = 0; i < moves.count; i++)
        moves.from[i] = moves.from[i] / size * length + slots[moves.from[i] % size];

    resume_loop(b, source.loop);
    Node *flat = build_flat(b, source.values, source.values->type.dtype);
    Node *row =
        build_take(b, flat, &(View){1, {length}, {{.index = build_indices(b, elements, length)}}});
    abandon_regions(b, source.loop->parent);
    return build_stack(b, source.loop->owner, row);
}

/* Boyer and Moore's vote, for the distance that most moves go. */
static int32_t commonest_shift(Moves moves) {
    int32_t shift = 0;
    for (int i = 0, lead = 0; i < moves.count; i++) {
        if (!lead) shift = moves.to[i] - moves.from[i];
        lead += moves.to[i] - moves.from[i] == shift ? 1 : -1;
    }
    return shift;
}

/* Starts the vector with one copy that makes most of the moves, which it takes off the list. What
 * else it brings along is overwritten, so each place in its range must be `is_filled`. */
static void copy_bulk(Assembly *a, Moves *moves, const bool *is_filled) {
    int32_t shift = commonest_shift(*moves), first = INT32_MAX, last = -1, matched = 0;
    for (int i = 0; i < moves->count; i++) {
        if (moves->to[i] - moves->from[i] != shift) continue;
        matched++;
        last = moves->to[i];
        if (last < first) first = last;
    }
    if (matched < LEAST_BULK || 2 * matched < last - first) return;
    if (!shift && element_count(moves->values->type) == a->count) {
        first = 0;
        last = (int32_t)a->count - 1;
    }
    for (int32_t place = first; place <= last; place++)
        if (!is_filled[place]) return;
    Builder *b = a->s->b;
    Node *parts[] = {build_slice(b, a->vector, 0, 0, first, 1),
                     build_slice(b, moves->values, 0, first - shift, last + 1 - first, 1),
                     build_slice(b, a->vector, 0, 0, a->count - 1 - last, 1)};
    a->vector = build_concat(b, parts, COUNT_OF(parts), 0);
    int count = moves->count;
    moves->count = 0;
    for (int i = 0; i < count; i++) {
        if (moves->to[i] - moves->from[i] == shift && !a->is_written[moves->to[i]])
            a->is_written[moves->to[i]] = true;
        else
            add_move(moves, moves->from[i], moves->to[i]);
    }
}

static void make_moves(Assembly *a, Moves moves) {
    Builder *b = a->s->b;
    Moves groups[2] = {new_moves(a->cx, NULL, moves.count), new_moves(a->cx, NULL, moves.count)};
    for (int i = 0; i < moves.count; i++) {
        add_move(&groups[a->is_written[moves.to[i]]], moves.from[i], moves.to[i]);
        a->is_written[moves.to[i]] = true;
    }
    Nodes taken = {0};
    VECTOR(View) places = {0};
    int first_added = 0;
    for (int adds = 0; adds < 2; adds++) {
        Moves group = groups[adds];
        Stretches stretches = find_stretches(a->cx, group.from, group.to, group.count);
        first_added = taken.count;
        FOR_EACH(stretch, stretches) {
            View from = stretch_view(b, stretch, group.from);
            PUSH(a->cx, taken, build_take(b, moves.values, &from));
            PUSH(a->cx, places, stretch_view(b, stretch, group.to));
        }
    }
    /* Once they are all read, a source that is the vector itself can change in place. */
    if (taken.count && a->vector == moves.values)
        taken.items[0] = build_barrier(b, taken.items[0], taken.items + 1, taken.count - 1);
    FOR_EACH_INDEXED(i, values, taken)
        a->vector = build_put(b, i < first_added ? OP_PUT : OP_PUT_ADD, a->vector, values,
                              &places.items[i]);
}

Node *assemble(Sparsifier *s, SparseEntries entries, int64_t count, DType dtype) {
    Builder *b = s->b;
    Assembly a = {s, open_scratch(s->cx), .count = count};
    a.is_written = NEW_ARRAY(a.cx, bool, count);
    a.vector = build_zeros(b, tensor_type(b->cx, dtype, 1, &count));
    bool *is_filled = NEW_ARRAY(a.cx, bool, count);
    Moves *by_source = NEW_ARRAY(a.cx, Moves, s->sources.count), *longest = by_source;
    for (int i = 0; i < entries.count; i++) by_source[entries.items[i].source].count++;
    for (Moves *moves = by_source; moves < by_source + s->sources.count; moves++)
        *moves = new_moves(a.cx, NULL, moves->count);
    for (const SparseEntry *entry = entries.items; entry < entries.items + entries.count; entry++) {
        add_move(&by_source[entry->source], entry->position, (int32_t)entry->key);
        is_filled[entry->key] = true;
    }
    FOR_EACH_INDEXED(i, source, s->sources) {
        if (!by_source[i].count) continue;
        Node *values = source.loop ? stack_wanted(&a, source, by_source[i]) : source.values;
        by_source[i].values = build_flat(b, values, dtype);
        if (by_source[i].count > longest->count) longest = &by_source[i];
    }
    copy_bulk(&a, longest, is_filled);
    make_moves(&a, *longest);
    for (int i = 0; i < s->sources.count; i++)
        if (&by_source[i] != longest) make_moves(&a, by_source[i]);
    close_scratch(a.cx);
    return a.vector;
}
