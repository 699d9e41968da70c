#include "sparse/index_sets.h"

enum { LEAF_SPAN = 64, BLOCK_BITS = 14, REMEMBERED_UNIONS = 1 << 15, FIRST_BUCKETS = 1 << 10 };

/* It covers an aligned range of positions, whose length is a power of two. */
typedef struct {
    uint64_t content; /* a leaf's bit for each position, or the sets of the two halves */
    uint32_t middle;  /* of the range, so its lowest set bit is half the length */
    int32_t size;
    IndexSet same_hash;
} SetTree;

typedef struct {
    IndexSet a, b, result;
} KnownUnion;

struct IndexSets {
    Context *cx;
    SetTree *blocks[1 << BLOCK_BITS]; /* more than the limit on memory can fill */
    IndexSet count, bucket_count;
    IndexSet *buckets;
    KnownUnion unions[REMEMBERED_UNIONS];
};

static SetTree *tree_of(const IndexSets *sets, IndexSet set) {
    return &sets->blocks[set >> BLOCK_BITS][set & ((1U << BLOCK_BITS) - 1)];
}

static uint32_t half_span(const SetTree *tree) {
    return tree->middle & -tree->middle;
}

static IndexSet half_of(const SetTree *tree, bool upper) {
    return (IndexSet)(tree->content >> (upper ? 32 : 0));
}

static uint64_t hash_pair(uint64_t a, uint64_t b) {
    uint64_t hash = (a ^ a >> 29) * 0x9E3779B97F4A7C15U + b * 0xC2B2AE3D27D4EB4FU;
    return hash >> 32 ^ hash >> 13;
}

static IndexSet *bucket_for(const IndexSets *sets, const SetTree *tree) {
    return &sets->buckets[hash_pair(tree->content, tree->middle) & (sets->bucket_count - 1)];
}

static void enter_set(IndexSets *sets, IndexSet set) {
    IndexSet *bucket = bucket_for(sets, tree_of(sets, set));
    tree_of(sets, set)->same_hash = *bucket;
    *bucket = set;
}

static void rehash(IndexSets *sets, IndexSet bucket_count) {
    sets->bucket_count = bucket_count;
    sets->buckets = NEW_ARRAY(sets->cx, IndexSet, bucket_count);
    for (IndexSet set = 1; set < sets->count; set++) enter_set(sets, set);
}

IndexSets *new_index_sets(Context *cx) {
    IndexSets *sets = NEW(cx, IndexSets);
    sets->cx = cx;
    sets->blocks[0] = NEW_ARRAY(cx, SetTree, 1 << BLOCK_BITS);
    sets->count = 1;
    rehash(sets, FIRST_BUCKETS);
    return sets;
}

static IndexSet intern_set(IndexSets *sets, SetTree tree) {
    for (IndexSet set = *bucket_for(sets, &tree); set;) {
        const SetTree *known = tree_of(sets, set);
        if (known->content == tree.content && known->middle == tree.middle) return set;
        set = known->same_hash;
    }
    if (sets->count > sets->bucket_count) rehash(sets, 4 * sets->bucket_count);
    IndexSet set = sets->count++;
    SetTree **block = &sets->blocks[set >> BLOCK_BITS];
    if (!*block) *block = NEW_ARRAY(sets->cx, SetTree, 1 << BLOCK_BITS);
    *tree_of(sets, set) = tree;
    enter_set(sets, set);
    return set;
}

static IndexSet new_leaf(IndexSets *sets, uint32_t middle, uint64_t bits) {
    return intern_set(sets, (SetTree){bits, middle, .size = __builtin_popcountll(bits)});
}

static IndexSet new_fork(IndexSets *sets, uint32_t middle, IndexSet lower, IndexSet upper) {
    return intern_set(sets, (SetTree){(uint64_t)upper << 32 | lower, middle,
                                      .size = set_size(sets, lower) + set_size(sets, upper)});
}

IndexSet set_of_one(IndexSets *sets, int64_t member) {
    return new_leaf(sets, (uint32_t)(member - member % LEAF_SPAN + LEAF_SPAN / 2),
                    (uint64_t)1 << member % LEAF_SPAN);
}

static IndexSet merge_trees(IndexSets *sets, IndexSet wide, IndexSet narrow) {
    const SetTree *a = tree_of(sets, wide), *b = tree_of(sets, narrow);
    if (half_span(a) < half_span(b)) return merge_trees(sets, narrow, wide);
    uint32_t apart = (a->middle ^ b->middle) & ~(2 * half_span(a) - 1);
    if (apart) {
        uint32_t bit = 1U << (31 - __builtin_clz(apart));
        uint32_t middle = (a->middle & ~(bit - 1)) | bit;
        return a->middle & bit ? new_fork(sets, middle, narrow, wide)
                               : new_fork(sets, middle, wide, narrow);
    }
    if (2 * half_span(a) == LEAF_SPAN) return new_leaf(sets, a->middle, a->content | b->content);
    IndexSet halves[2];
    for (int upper = 0; upper < 2; upper++) {
        IndexSet added = a->middle == b->middle             ? half_of(b, upper)
                         : (b->middle > a->middle) == upper ? narrow
                                                            : EMPTY_SET;
        halves[upper] = set_union(sets, half_of(a, upper), added);
    }
    if (halves[0] == half_of(a, false) && halves[1] == half_of(a, true)) return wide;
    return new_fork(sets, a->middle, halves[0], halves[1]);
}

IndexSet set_union(IndexSets *sets, IndexSet a, IndexSet b) {
    if (a == b || !b) return a;
    if (!a) return b;
    KnownUnion *known = &sets->unions[hash_pair(a, b) % REMEMBERED_UNIONS];
    if (known->a == a && known->b == b) return known->result;
    IndexSet result = merge_trees(sets, a, b);
    *known = (KnownUnion){a, b, result};
    return result;
}

int set_size(const IndexSets *sets, IndexSet set) {
    return tree_of(sets, set)->size;
}

int32_t *list_members(const IndexSets *sets, IndexSet set, int32_t *members) {
    const SetTree *tree = tree_of(sets, set);
    if (2 * half_span(tree) > LEAF_SPAN)
        return list_members(sets, half_of(tree, true),
                            list_members(sets, half_of(tree, false), members));
    for (uint64_t bits = tree->content; bits; bits &= bits - 1)
        *members++ = (int32_t)tree->middle - LEAF_SPAN / 2 + __builtin_ctzll(bits);
    return members;
}
