#include "diff/loop_budget.h"

#include "diff/tape.h"
#include "graph/element_positions.h"

#include <math.h>

enum {
    USUAL_BYTES = 960 << 10,
    MOST_BYTES = 256 << 20,
    LEAST_TAPED_TRIPS = 128, /* a loop over large tensors gets room for this many */
    SHORT_LOOP_TRIPS = 1024, /* are taped if that leaves anything for longer loops */
    MOST_FIRST_TRIPS = 2048,
    MOST_BLOCK_TRIPS = 4096,
    MOST_SNAPSHOTS = 8192,
    /* Enough to halve 2^31 trips down to one, which keeps the time within n log n. */
    USUAL_LEAST_SNAPSHOTS = 32,
};

/* Of the budget. */
static const double FIRST_TAPE_SHARE = 0.3, LARGEST_FIRST_TAPE_SHARE = 0.55, SNAPSHOT_SHARE = 0.35;

/* The values that the reverse of a trip may read, and what they are made from. */
typedef struct {
    Context *cx;
    const Region *body;
    Map is_read;
    Nodes pending;
} PrimalReads;

/* The first of the operands that the node's derivative reads. A linear op reads only its indices.
 */
static int first_operand_read(const Node *node) {
    switch (node->op) {
    case OP_TAKE: return 1;
    case OP_PUT:
    case OP_PUT_ADD: return 2;
    case OP_LOOP:
    case OP_BRANCH: return 0;
    case OP_ADD:
    case OP_SUB:
    case OP_NEG:
    case OP_CONVERT:
    case OP_WHERE:
    case OP_RESHAPE:
    case OP_CONCAT:
    case OP_SUM: return node->operand_count;
    default: break;
    }
    bool has_no_slope = has_trait(node->op, TRAIT_MARKER | TRAIT_EXIT | TRAIT_CHECK) ||
                        (is_elementwise(node->op) && !is_float(node->type.dtype));
    return has_no_slope ? node->operand_count : 0;
}

static void note_read(PrimalReads *reads, Node *node) {
    if (!region_contains(reads->body, node->region) || map_get(&reads->is_read, node)) return;
    map_put(reads->cx, &reads->is_read, node, node);
    PUSH(reads->cx, reads->pending, node);
}

static void note_reads_in(PrimalReads *reads, const Region *region) {
    FOR_EACH(node, region->nodes) {
        for (int i = first_operand_read(node); i < node->operand_count; i++)
            note_read(reads, node->operands[i]);
        if (node->op == OP_WHERE && is_float(node->type.dtype)) note_read(reads, node->operands[0]);
        for (int i = 0; i < region_count(node); i++) note_reads_in(reads, node->regions[i]);
    }
}

/* An overestimate. A checkpoint has no tape, and a long dynamic loop is put in one. */
static double tape_bytes(const PrimalReads *reads, const Region *region) {
    if (region->kind == REGION_CHECKPOINT) return 0;
    double bytes = 0;
    FOR_EACH(carry, region->carries)
        if (map_get(&reads->is_read, carry)) bytes += bytes_of(carry);
    FOR_EACH(node, region->nodes) {
        bool is_nonlinear = first_operand_read(node) == 0 && is_float(node->type.dtype);
        if (!is_cheap_to_recompute(node) && (is_nonlinear || map_get(&reads->is_read, node)))
            bytes += bytes_of(node);
        for (int i = 0; i < region_count(node); i++) {
            LoopSpec inner = node->regions[i]->loop;
            if (inner.is_dynamic && inner.trips > ALWAYS_TAPED_TRIPS) continue;
            bytes += fmax((double)inner.trips, 1) * tape_bytes(reads, node->regions[i]);
        }
    }
    return bytes;
}

static double work_in(Context *cx, const Region *region) {
    double work = 0;
    FOR_EACH(node, region->nodes) {
        work += is_reduction(node->op)
                    ? (double)element_count(iteration_space(cx, node))
                    : op_table[node->op].cost * (double)element_count(node->type);
        if (has_trait(node->op, TRAIT_MATRIX))
            work += pow((double)node->operands[0]->type.dims[0], 3);
        for (int i = 0; i < region_count(node); i++)
            work += fmax((double)node->regions[i]->loop.trips, 1) * work_in(cx, node->regions[i]);
    }
    return work;
}

static double bytes_allowed(const DiffState *d, double trip_bytes) {
    if (d->options->loop_bytes || d->options->saves_memory) return (double)d->options->loop_bytes;
    if (d->reverses_twice) return USUAL_BYTES;
    return fmax(USUAL_BYTES, fmin(LEAST_TAPED_TRIPS * trip_bytes, MOST_BYTES));
}

LoopBudget budget_for(const DiffState *d, const Region *body) {
    PrimalReads reads = {d->cx, body, .pending = {0}};
    note_reads_in(&reads, body);
    FOR_EACH(node, reads.pending)
        for (int i = 0; i < node->operand_count; i++) note_read(&reads, node->operands[i]);

    LoopBudget budget = {0};
    double state_bytes = 0;
    FOR_EACH(carry, body->carries) {
        if (!map_get(&reads.is_read, carry)) continue;
        PUSH(d->cx, budget.state, carry);
        state_bytes += bytes_of(carry);
    }
    double trip_bytes = fmax(d->options->saves_memory ? state_bytes : tape_bytes(&reads, body), 1);
    double bytes = bytes_allowed(d, trip_bytes);
    double trips = bytes / trip_bytes;
    double first = fmin(FIRST_TAPE_SHARE * trips, MOST_FIRST_TRIPS);
    if (LARGEST_FIRST_TAPE_SHARE * trips >= SHORT_LOOP_TRIPS) first = fmax(first, SHORT_LOOP_TRIPS);
    int least = d->options->least_snapshots ? d->options->least_snapshots : USUAL_LEAST_SNAPSHOTS;
    double snapshots =
        fmin(SNAPSHOT_SHARE * bytes / (state_bytes + sizeof(int32_t)), MOST_SNAPSHOTS);
    if (d->reverses_twice) snapshots = least; /* each order multiplies them */
    budget.trip_bytes = trip_bytes;
    budget.trip_work = work_in(d->cx, body);
    budget.taped_trips = (int64_t)trips;
    budget.first_trips = (int64_t)first;
    budget.block_trips = (int64_t)fmin((1 - SNAPSHOT_SHARE) * trips - first, MOST_BLOCK_TRIPS);
    budget.snapshots = (int64_t)fmin(fmax(snapshots, least), (double)body->loop.trips);
    return budget;
}
