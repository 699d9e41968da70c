/* A segment tree over time. Each node keeps the union of the extents that are taken during its
 * period, so a thousand buffers side by side are passed in one step. */
#include "lower/occupancy.h"

#include <string.h>

typedef struct {
    int64_t begin, end;
} Extent;

typedef VECTOR(Extent) Extents; /* sorted, with gaps between them */

struct OccupancyNode {
    Extents throughout; /* by lives that cover this node's period, but not its parent's */
    Extents at_times;   /* by those, and by lives that cover a part of it */
};

/* A life meets at most four nodes on each level of the tree. */
typedef struct {
    const Extents *items[4 * 32];
    int count;
} Obstacles;

/* The nodes are in preorder. */
typedef struct {
    OccupancyNode *node;
    Interval period;
} Subtree;

Occupancy new_occupancy(Context *cx, int times) {
    return (Occupancy){cx, times, .nodes = NEW_ARRAY(cx, OccupancyNode, 2 * (size_t)times)};
}

static Subtree whole_tree(const Occupancy *occupancy) {
    return (Subtree){occupancy->nodes, {0, occupancy->times - 1}};
}

static Subtree half_of(Subtree tree, int side) {
    int early = (tree.period.last - tree.period.first) / 2 + 1;
    int middle = tree.period.first + early;
    return side ? (Subtree){tree.node + 2 * (ptrdiff_t)early, {middle, tree.period.last}}
                : (Subtree){tree.node + 1, {tree.period.first, middle - 1}};
}

static bool meets(Interval life, Interval period) {
    return life.first <= period.last && period.first <= life.last;
}

static bool covers(Interval life, Interval period) {
    return life.first <= period.first && period.last <= life.last;
}

static int first_ending_after(Occupancy *occupancy, const Extents *extents, int64_t offset) {
    occupancy->searches++;
    int low = 0;
    for (int high = extents->count; low < high;) {
        int middle = low + (high - low) / 2;
        if (extents->items[middle].end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_extent(Occupancy *occupancy, Extents *extents, Extent added) {
    int first = first_ending_after(occupancy, extents, added.begin - 1);
    int after = first;
    for (; after < extents->count && extents->items[after].begin <= added.end; after++) {
        Extent touched = extents->items[after];
        if (touched.begin < added.begin) added.begin = touched.begin;
        if (touched.end > added.end) added.end = touched.end;
    }
    int later = extents->count - after;
    if (after == first) PUSH(occupancy->cx, *extents, added);
    memmove(extents->items + first + 1, extents->items + after, (size_t)later * sizeof added);
    extents->items[first] = added;
    extents->count = first + 1 + later;
}

static void occupy_subtree(Occupancy *occupancy, Subtree tree, Interval life, Extent extent) {
    if (!meets(life, tree.period)) return;
    add_extent(occupancy, &tree.node->at_times, extent);
    if (covers(life, tree.period)) {
        add_extent(occupancy, &tree.node->throughout, extent);
        return;
    }
    for (int side = 0; side < 2; side++)
        occupy_subtree(occupancy, half_of(tree, side), life, extent);
}

void occupy(Occupancy *occupancy, Interval life, int64_t offset, int64_t size) {
    occupy_subtree(occupancy, whole_tree(occupancy), life, (Extent){offset, offset + size});
}

static void find_obstacles(Subtree tree, Interval life, Obstacles *obstacles) {
    if (!meets(life, tree.period)) return;
    bool is_covered = covers(life, tree.period);
    const Extents *extents = is_covered ? &tree.node->at_times : &tree.node->throughout;
    if (extents->count) obstacles->items[obstacles->count++] = extents;
    for (int side = 0; side < 2 && !is_covered; side++)
        find_obstacles(half_of(tree, side), life, obstacles);
}

int64_t lowest_free_offset(Occupancy *occupancy, Interval life, int64_t size) {
    Obstacles obstacles = {0};
    find_obstacles(whole_tree(occupancy), life, &obstacles);
    int64_t offset = 0;
    for (int i = 0, cleared = 0; cleared < obstacles.count; i = (i + 1) % obstacles.count) {
        const Extents *extents = obstacles.items[i];
        for (int next = first_ending_after(occupancy, extents, offset);
             next < extents->count && extents->items[next].begin < offset + size; next++) {
            offset = extents->items[next].end;
            cleared = 0;
        }
        cleared++;
    }
    return offset;
}
