/* Copies a linear loop so that each trip maps a short vector of its read slots to one of its
 * written slots, and takes that small Jacobian. Its pattern is found once for each kind of trip. */
#include "sparse/stage_slots.h"

enum { MOST_KINDS_OF_TRIP = 256 };

typedef struct {
    Cells *guards;
    VECTOR(int) pattern; /* positions in the small Jacobian */
} TripKind;

typedef struct {
    Sparsifier *s;
    Stage stage;
    Region *body;
    Node *read, *written, *jacobian;

    /* Guards are the values known on each trip that can make entries zero: `k > 0`, `WEIGHT[k]`. */
    Map may_be_known, is_guard;
    Nodes guards;
    VECTOR(TripKind *) kinds;
    TripKind **kind_of_trip;
} StageCopy;

static View slot_view(Builder *b, const StageAccess *access) {
    View view = whole_view(access->type);
    view.axes[0].steps[0] = 0;
    view.axes[0].index = build_constant(b, with_dtype(access->type, I32), access->slots);
    return view;
}

static Node *read_slots(const StageCopy *copy, const StageAccess *access) {
    Builder *b = copy->s->b;
    View view = slot_view(b, access);
    return build_convert(b, build_take(b, copy->read, &view), access->type.dtype);
}

static Node *write_slots(const StageCopy *copy, const StageAccess *access, Op op, Node *base,
                         Node *values) {
    Builder *b = copy->s->b;
    View view = slot_view(b, access);
    return build_put(b, op, base, build_convert(b, values, base->type.dtype), &view);
}

static Node *localise_node(Copier *copier, Node *node) {
    const StageCopy *copy = copier->state;
    const StageAccess *access = map_get(&copy->stage.access_of, node);
    if (!access) return copy_node(copier, node);
    if (!access->writes) return read_slots(copy, access);
    int running = !map_get(&copy->stage.versions, node->operands[0]);
    Node *values = copy_of(copier, node->operands[!running]);
    if (node->op == OP_SUB) values = build_unary(copier->b, OP_NEG, values);
    return write_slots(copy, access, node->op == OP_PUT ? OP_PUT : OP_PUT_ADD,
                       copy_of(copier, node->operands[running]), values);
}

static void copy_stage(StageCopy *copy, DType dtype) {
    Builder *b = copy->s->b;
    const Stage *stage = &copy->stage;
    const Region *old = stage->body;
    Copier copier = {b, localise_node, .state = copy};
    LoopSpec spec = {.trips = old->loop.trips, .is_replay = true};
    FOR_EACH(carry, old->carries)
        spec.reversed |= old->loop.reversed && !map_get(&stage->versions, carry);
    b->at = old->owner->at;
    copy->body = begin_loop(b, spec);
    set_copy(&copier, old->counter, copy->body->counter);
    Node *none = build_zeros(b, tensor_type(b->cx, dtype, 1, (int64_t[]){stage->writes.count}));
    copy->read = build_bind(
        b, build_zeros(b, tensor_type(b->cx, dtype, 1, (int64_t[]){stage->reads.count})), NULL);
    FOR_EACH(access, stage->accesses)
        if (access->is_whole && !access->writes)
            set_copy(&copier, access->node, read_slots(copy, access));
    FOR_EACH(carry, old->carries)
        map_put(b->cx, &copier.copies, carry,
                map_get(&stage->versions, carry) ? none
                                                 : build_carry(b, copy->body, carry->operands[0]));
    copy_region(&copier, old);

    b->at = old->owner->at;
    copy->written = none;
    FOR_EACH(carry, old->carries) {
        Node *next = copy_of(&copier, carry->operands[1]);
        if (map_get(&stage->versions, carry))
            copy->written = build_binary(b, OP_ADD, copy->written, next);
        else
            set_next(b, copy_of(&copier, carry), next);
    }
    FOR_EACH(access, stage->accesses)
        if (access->writes && access->node->op == OP_STACK)
            copy->written = write_slots(copy, access, OP_PUT_ADD, copy->written,
                                        copy_of(&copier, access->node->operands[1]));
    Node *derivative = build_derivative(b, (Derivative){DERIVATIVE_JACOBIAN, 1, 1},
                                        (Node *[]){copy->written, copy->read});
    copy->jacobian = build_part(b, derivative, 0);
    end_loop(b);
}

static bool may_be_known(StageCopy *copy, Node *node) {
    if (node->region->parent) return map_get(&copy->may_be_known, node);
    return !is_all_unknown(cells_of(copy->s->dependence, node));
}

static bool can_make_zeros(const Node *user, const Node *known) {
    if (is_float(known->type.dtype) || known->type.dtype == BOOL) return true;
    return has_map(user->op) && (user->op != OP_TAKE || user->operands[0]->region->parent);
}

static void note_guard(StageCopy *copy, const Node *user, Node *used) {
    Context *cx = copy->s->cx;
    if (!map_get(&copy->may_be_known, used) || map_get(&copy->is_guard, used) ||
        !can_make_zeros(user, used))
        return;
    map_put(cx, &copy->is_guard, used, used);
    PUSH(cx, copy->guards, used);
}

static void find_guards(StageCopy *copy, const Region *region) {
    FOR_EACH(carry, region->carries)
        if (region != copy->body) note_guard(copy, carry, carry->operands[0]);
    FOR_EACH(node, region->nodes) {
        for (int i = 0; i < region_count(node); i++) find_guards(copy, node->regions[i]);
        bool is_known = has_trait(node->op, TRAIT_FOLDS) && is_once_a_trip(node, copy->body);
        for (int i = 0; is_known && i < node->operand_count; i++)
            is_known = may_be_known(copy, node->operands[i]);
        if (is_known) map_put(copy->s->cx, &copy->may_be_known, node, node);
        for (int i = 0; !is_known && i < node->operand_count; i++)
            note_guard(copy, node, node->operands[i]);
    }
}

/* Of a float, only whether it is zero counts. */
static Scalar guard_cell(const StageCopy *copy, const Node *guard, int64_t i) {
    Scalar cell = cell_at(watched_cells(copy->s->dependence, guard), i);
    if (!is_float(guard->type.dtype)) return cell;
    return cell.real == 0 ? (Scalar){0} : unknown_cell(EMPTY_SET);
}

static void add_trip_kind(StageCopy *copy, bool reads_guards) {
    Context *cx = copy->s->cx;
    TripKind *kind = NEW(cx, TripKind);
    kind->guards = NEW_ARRAY(cx, Cells, copy->guards.count);
    FOR_EACH_INDEXED(k, guard, copy->guards) {
        Cells *cells = &kind->guards[k];
        cells->count = element_count(guard->type);
        fill_cells(cells, unknown_cell(EMPTY_SET));
        for (int64_t i = 0; reads_guards && i < cells->count; i++)
            writable_cells(rules_of(copy->s->dependence), cells)[i] = guard_cell(copy, guard, i);
    }
    PUSH(cx, copy->kinds, kind);
}

static bool is_of_kind(const StageCopy *copy, const TripKind *kind) {
    FOR_EACH_INDEXED(k, guard, copy->guards)
        for (int64_t i = 0; i < kind->guards[k].count; i++)
            if (guard_cell(copy, guard, i).whole != cell_at(&kind->guards[k], i).whole)
                return false;
    return true;
}

/* Past the limit, a new kind of trip goes with the first, of which nothing is known. */
static bool classify_trip(void *state, int64_t counter) {
    StageCopy *copy = state;
    int k = 0;
    while (k < copy->kinds.count && !is_of_kind(copy, copy->kinds.items[k])) k++;
    if (k == MOST_KINDS_OF_TRIP) k = 0;
    if (k == copy->kinds.count) add_trip_kind(copy, true);
    copy->kind_of_trip[counter] = copy->kinds.items[k];
    return true;
}

static void find_local_pattern(StageCopy *copy, TripKind *kind) {
    Dependence *d = copy->s->dependence;
    FOR_EACH_INDEXED(k, guard, copy->guards) *pin_cells(d, guard) = kind->guards[k];
    const Cells *written = cells_on_any_trip(d, copy->body, copy->written);
    int32_t *reads = NEW_ARRAY(copy->s->cx, int32_t, copy->stage.reads.count);
    for (int row = 0; row < written->count; row++) {
        const int32_t *end =
            list_members(rules_of(d)->sets, cell_set(cell_at(written, row)), reads);
        for (const int32_t *read = reads; read < end; read++)
            PUSH(copy->s->cx, kind->pattern, row * copy->stage.reads.count + *read);
    }
}

static void find_patterns(StageCopy *copy) {
    Sparsifier *s = copy->s;
    map_put(s->cx, &copy->may_be_known, copy->body->counter, copy);
    FOR_EACH(carry, copy->body->carries)
        if (!is_float(carry->type.dtype)) map_put(s->cx, &copy->may_be_known, carry, copy);
    find_guards(copy, copy->body);
    copy->kind_of_trip = NEW_ARRAY(s->cx, TripKind *, copy->body->loop.trips);
    add_trip_kind(copy, false);
    watch_trips(s->dependence, copy->body, copy->guards, classify_trip, copy);
    make_seed(s->dependence, copy->read);
    FOR_EACH(kind, copy->kinds) find_local_pattern(copy, kind);
}

/* Counts the block's entries, and lists them if it has room for them. */
static int64_t visit_block(const StageCopy *copy, StageBlock *block, int source) {
    const Stage *stage = &copy->stage;
    int64_t count = 0, columns = element_count(block->tensor->type);
    int size = stage->reads.count * stage->writes.count;
    for (int32_t trip = 0; trip < stage->body->loop.trips; trip++) {
        FOR_EACH(at, copy->kind_of_trip[trip]->pattern) {
            StageSlot write = stage->writes.items[at / stage->reads.count];
            StageSlot read = stage->reads.items[at % stage->reads.count];
            int32_t row = write.positions[trip], column = read.positions[trip];
            if (write.tensor != block->exit || read.tensor != block->tensor || row < 0 ||
                column < 0)
                continue;
            count++;
            if (block->entries.items)
                add_entry(&block->entries, row * columns + column,
                          (SparseEntry){0, source, trip * size + at});
        }
    }
    return count;
}

static StageBlock list_block(const StageCopy *copy, StageBlock block, int source) {
    block.entries = new_entries(copy->s, visit_block(copy, &block, source));
    visit_block(copy, &block, source);
    return block;
}

StageBlocks *differentiate_stages(Sparsifier *s, const Activity *activity, const Node *loop,
                                  DType dtype) {
    StageCopy copy = {.s = s};
    if (!find_stage_slots(s, activity, loop, &copy.stage)) return NULL;
    Span at = s->b->at;
    copy_stage(&copy, dtype);
    s->b->at = at;
    find_patterns(&copy);
    int source = add_source(s, copy.jacobian, copy.body);
    StageBlocks *blocks = NEW(s->cx, StageBlocks);
    Map is_listed = {0};
    FOR_EACH(read, copy.stage.reads) {
        if (map_get(&is_listed, read.tensor)) continue;
        map_put(s->cx, &is_listed, read.tensor, read.tensor);
        FOR_EACH(exit, active_exits(activity, loop))
            PUSH(s->cx, *blocks,
                 list_block(&copy, (StageBlock){exit, .tensor = read.tensor}, source));
    }
    return blocks;
}
