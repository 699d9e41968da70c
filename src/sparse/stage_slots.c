#include "sparse/stage_slots.h"

#include "graph/accumulators.h"

#include <string.h>

/* A larger stage has few entries for its size, as a row of a stencil does, and compresses well. */
enum { MOST_SLOT_PAIRS = 4096, MOST_POSITIONS = 1 << 25 };

typedef struct {
    Sparsifier *s;
    const Activity *activity;
    Stage *stage;
    Map finals; /* by carry */
    Nodes indices;
    int64_t elements;
    bool overwrites;
} SlotSearch;

bool is_once_a_trip(const Node *node, const Region *body) {
    for (const Region *region = node->region; region->depth > body->depth; region = region->parent)
        if (region->kind == REGION_LOOP) return false;
    return true;
}

static void add_access(SlotSearch *search, StageAccess access) {
    Context *cx = search->s->cx;
    if (map_get(&search->stage->access_of, access.node)) return;
    StageAccess *added = duplicate(cx, &access, 1, sizeof access);
    PUSH(cx, search->stage->accesses, added);
    map_put(cx, &search->stage->access_of, access.node, added);
    search->elements += element_count(access.type);
}

static bool is_linear_input(const SlotSearch *search, const Node *node) {
    return !region_contains(search->stage->body, node->region) && is_active(search->activity, node);
}

static void note_whole_read(SlotSearch *search, Node *node) {
    if (is_linear_input(search, node))
        add_access(search, (StageAccess){node, node, node->type, .is_whole = true});
}

static bool add_view(SlotSearch *search, Node *node, Node *tensor) {
    int first = node->op == OP_TAKE ? 1 : 2;
    for (int i = first; i < node->operand_count; i++)
        if (!is_once_a_trip(node->operands[i], search->stage->body)) return false;
    for (int i = first; i < node->operand_count; i++)
        PUSH(search->s->cx, search->indices, node->operands[i]);
    add_access(search, (StageAccess){node, tensor, view_type(node), .writes = first == 2});
    return true;
}

static bool find_write(SlotSearch *search, Node *node, const Node *carry) {
    Node *final = map_get(&search->finals, carry);
    if (node->op == OP_ADD || node->op == OP_SUB)
        add_access(search, (StageAccess){node, final, node->type, true, .writes = true});
    search->overwrites |= node->op == OP_PUT;
    if (node->op == OP_PUT && is_active(search->activity, carry->operands[0])) return false;
    return !has_map(node->op) || add_view(search, node, final);
}

static bool find_accesses(SlotSearch *search, const Region *region) {
    FOR_EACH(carry, region->carries)
        for (int i = 0; region != search->stage->body && i < 2; i++)
            note_whole_read(search, carry->operands[i]);
    FOR_EACH(node, region->nodes) {
        for (int i = 0; i < region_count(node); i++)
            if (!find_accesses(search, node->regions[i])) return false;
        const Node *carry = map_get(&search->stage->versions, node);
        if (is_check(node->op) || (carry && !find_write(search, node, carry))) return false;
        if (!is_active(search->activity, node)) continue;
        if (node->op == OP_TAKE && is_linear_input(search, node->operands[0]) &&
            add_view(search, node, node->operands[0]))
            continue;
        for (int i = 0; i < node->operand_count; i++) note_whole_read(search, node->operands[i]);
    }
    return true;
}

static bool record_positions(void *state, int64_t counter) {
    const SlotSearch *search = state;
    int64_t trips = search->stage->body->loop.trips;
    FOR_EACH(access, search->stage->accesses) {
        int64_t count = element_count(access->type);
        int64_t first = access->node->op == OP_STACK && access->writes ? counter * count : 0;
        for (int64_t i = 0; access->is_whole && i < count; i++)
            access->positions[i * trips + counter] = (int32_t)(first + i);
        if (!access->is_whole && !find_viewed_positions(search->s->dependence, access->node,
                                                        access->positions + counter, trips))
            return false;
    }
    return true;
}

static void assign_slots(Sparsifier *s, Stage *stage, StageAccess *access) {
    StageSlots *slots = access->writes ? &stage->writes : &stage->reads;
    size_t trips = (size_t)stage->body->loop.trips;
    access->slots = NEW_ARRAY(s->b->cx, Scalar, element_count(access->type));
    for (int64_t i = 0; i < element_count(access->type); i++) {
        StageSlot slot = {access->tensor, access->positions + (size_t)i * trips};
        int k = 0;
        while (k < slots->count &&
               (slots->items[k].tensor != slot.tensor ||
                memcmp(slots->items[k].positions, slot.positions, trips * sizeof(int32_t)) != 0))
            k++;
        if (k == slots->count) PUSH(s->cx, *slots, slot);
        access->slots[i].whole = k;
    }
}

/* Then what a trip sets, it may as well add to zero. */
static bool writes_are_apart(Context *cx, const Stage *stage) {
    Map marks = {0};
    FOR_EACH(slot, stage->writes) {
        bool *is_written = map_get(&marks, slot.tensor);
        if (!is_written) is_written = NEW_ARRAY(cx, bool, element_count(slot.tensor->type));
        map_put(cx, &marks, slot.tensor, is_written);
        for (const int32_t *at = slot.positions; at < slot.positions + stage->body->loop.trips;
             at++) {
            if (*at >= 0 && is_written[*at]) return false;
            if (*at >= 0) is_written[*at] = true;
        }
    }
    return true;
}

static bool find_exit_accesses(SlotSearch *search, Nodes exits) {
    Context *cx = search->s->cx;
    Stage *stage = search->stage;
    FOR_EACH(exit, exits)
        if (exit->op == OP_FINAL) map_put(cx, &search->finals, exit->operands[1], exit);
    FOR_EACH(carry, stage->body->carries)
        if (is_active(search->activity, carry) &&
            !(map_get(&search->finals, carry) && trace_accumulator(cx, carry, &stage->versions)))
            return false;
    FOR_EACH(exit, exits) {
        if (exit->op != OP_STACK) continue;
        Node *item = exit->operands[1];
        if (map_get(&stage->versions, item)) return false;
        add_access(search, (StageAccess){exit, exit, item->type, true, .writes = true});
        note_whole_read(search, item);
    }
    return true;
}

bool find_stage_slots(Sparsifier *s, const Activity *activity, const Node *loop, Stage *stage) {
    const Region *body = loop->regions[0];
    *stage = (Stage){.body = body};
    SlotSearch search = {s, activity, .stage = stage};
    if (body->loop.is_dynamic || !find_exit_accesses(&search, active_exits(activity, loop)) ||
        !find_accesses(&search, body) || search.elements > MOST_SLOT_PAIRS ||
        search.elements * body->loop.trips > MOST_POSITIONS)
        return false;
    FOR_EACH(access, stage->accesses)
        access->positions =
            NEW_ARRAY(s->cx, int32_t, element_count(access->type) * body->loop.trips);
    if (!watch_trips(s->dependence, body, search.indices, record_positions, &search)) return false;
    FOR_EACH(access, stage->accesses) assign_slots(s, stage, access);
    int reads = stage->reads.count, writes = stage->writes.count;
    return reads && writes && (int64_t)reads * writes <= MOST_SLOT_PAIRS &&
           (int64_t)reads * writes * body->loop.trips <= INT32_MAX &&
           (!search.overwrites || writes_are_apart(s->cx, stage));
}
