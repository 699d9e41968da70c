#include "sparse/entries.h"

#include "base/limits.h"

#include <string.h>

/* A list may hold several terms for an entry, and the triangle that a mask will drop. */
enum { MOST_TERMS_FOR_AN_ENTRY = 2, DIGIT_BITS = 11 };

int add_source(Sparsifier *s, Node *values, Region *loop) {
    PUSH(s->b->cx, s->sources, (ValueSource){values, loop});
    return s->sources.count - 1;
}

void fail_for_entries(const Sparsifier *s) {
    fail_at(s->cx, s->result->at,
            "'%s', or a matrix that it is made from, is past the limit of %d entries in a sparse "
            "result\nhelp: if it is mostly full, leave out 'sparse'",
            s->result->name, LIMIT_SPARSE_ENTRIES);
}

void check_entry_count(const Sparsifier *s, int64_t count) {
    if (count > (int64_t)MOST_TERMS_FOR_AN_ENTRY * LIMIT_SPARSE_ENTRIES) fail_for_entries(s);
}

SparseEntries new_entries(Sparsifier *s, int64_t most) {
    check_entry_count(s, most);
    return (SparseEntries){.items = NEW_ARRAY(s->cx, SparseEntry, most)};
}

SparseEntries transpose_entries(Sparsifier *s, SparseEntries matrix, int64_t rows,
                                int64_t columns) {
    SparseEntries turned = new_entries(s, matrix.count);
    for (const SparseEntry *entry = matrix.items; entry < matrix.items + matrix.count; entry++)
        add_entry(&turned, entry->key % columns * rows + entry->key / columns, *entry);
    return turned;
}

SparseEntries join_entries(Sparsifier *s, const SparseEntries *lists, int count) {
    int64_t total = 0;
    for (int i = 0; i < count; i++) total += lists[i].count;
    for (int i = 0; i < count; i++)
        if (lists[i].count == total) return lists[i];
    SparseEntries all = new_entries(s, total);
    for (int i = 0; i < count; i++)
        for (int k = 0; k < lists[i].count; k++) all.items[all.count++] = lists[i].items[k];
    return all;
}

void sort_entries(Sparsifier *s, SparseEntries entries) {
    int64_t bits = 0;
    bool is_sorted = true;
    for (int i = 0; i < entries.count; i++) {
        bits |= entries.items[i].key;
        is_sorted &= !i || entries.items[i - 1].key <= entries.items[i].key;
    }
    if (is_sorted) return;
    Context *scratch = open_scratch(s->cx);
    SparseEntry *from = entries.items, *to = NEW_ARRAY(scratch, SparseEntry, entries.count);
    for (int shift = 0; shift < 63 && bits >> shift; shift += DIGIT_BITS) {
        enum { DIGITS = 1 << DIGIT_BITS };
        int starts[DIGITS + 1] = {0};
        for (int i = 0; i < entries.count; i++) starts[(from[i].key >> shift) % DIGITS + 1]++;
        for (int digit = 0; digit < DIGITS; digit++) starts[digit + 1] += starts[digit];
        for (int i = 0; i < entries.count; i++)
            to[starts[(from[i].key >> shift) % DIGITS]++] = from[i];
        SparseEntry *filled = to;
        to = from;
        from = filled;
    }
    if (from != entries.items) memcpy(entries.items, from, (size_t)entries.count * sizeof *from);
    close_scratch(scratch);
}

int first_entry_from(SparseEntries entries, int64_t key) {
    int low = 0, high = entries.count;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (entries.items[middle].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int *row_starts(Context *cx, SparseEntries entries, int64_t rows, int64_t columns) {
    int *starts = NEW_ARRAY(cx, int, rows + 1);
    for (int64_t row = 0, i = 0; row <= rows; row++) {
        while (i < entries.count && entries.items[i].key < row * columns) i++;
        starts[row] = (int)i;
    }
    return starts;
}

static bool needs_multiplying(SparseEntry x, SparseEntry y) {
    return x.source != SOURCE_OF_ONES && y.source != SOURCE_OF_ONES;
}

bool multiply_entries(Sparsifier *s, SparseProduct p, int64_t most, SparseEntries *result) {
    sort_entries(s, p.right);
    Context *scratch = open_scratch(s->cx);
    const int *starts = row_starts(scratch, p.right, p.inner, p.columns);
    int64_t total = 0, products = 0;
    for (const SparseEntry *x = p.left.items; x < p.left.items + p.left.count; x++) {
        const int *row = starts + x->key % p.inner;
        total += row[1] - row[0];
        if (total <= most) check_entry_count(s, total);
        for (int k = row[0]; k < row[1] && total <= most; k++)
            products += needs_multiplying(*x, p.right.items[k]);
    }
    if (total > most) {
        close_scratch(scratch);
        return false;
    }
    *result = new_entries(s, total);
    SparseEntries factors[2] = {{.items = NEW_ARRAY(scratch, SparseEntry, products)},
                                {.items = NEW_ARRAY(scratch, SparseEntry, products)}};
    int source = add_source(s, NULL, NULL);
    for (const SparseEntry *x = p.left.items; x < p.left.items + p.left.count; x++) {
        int64_t middle = x->key % p.inner, shift = (x->key / p.inner - middle) * p.columns;
        for (int k = starts[middle]; k < starts[middle + 1]; k++) {
            SparseEntry y = p.right.items[k], value = x->source == SOURCE_OF_ONES ? y : *x;
            if (needs_multiplying(*x, y)) {
                value = (SparseEntry){.source = source, .position = factors[0].count};
                add_entry(&factors[0], value.position, *x);
                add_entry(&factors[1], value.position, y);
            }
            add_entry(result, y.key + shift, value);
        }
    }
    if (products) {
        Node *x = assemble(s, factors[0], products, p.dtype);
        Node *y = assemble(s, factors[1], products, p.dtype);
        s->sources.items[source].values = build_binary(s->b, p.multiply, x, y);
    }
    close_scratch(scratch);
    return true;
}
