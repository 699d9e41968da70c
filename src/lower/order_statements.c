/* List scheduling. Statements keep the model's order, except that one which takes no more memory
 * than it frees runs as soon as it can, and one which could overwrite a buffer waits until that has
 * been read. So a weight is updated right after its last use, from a gradient that is never kept.
 */
#include "lower/passes.h"

typedef VECTOR(int) TaskNumbers;

typedef struct {
    Statement *statement;
    Effects effects; /* one for each buffer and use */
    TaskNumbers successors;
    int waiting_for;
    bool is_done;
} Task;

/* The tasks of the block that have read or written a buffer so far. */
typedef struct {
    const Block *block;
    TaskNumbers writers, readers; /* that a later statement must follow */
    TaskNumbers interested;       /* all its readers, and those that would overwrite it */
    int readers_left;
    bool is_local; /* defined in this block */
    int last_task, last_uses;
} BufferDependences;

typedef enum { URGENT, ORDINARY, HELD_BACK } Priority;

typedef struct {
    Context *cx;
    LoopCode *code;
    Block *block;
    BufferDependences *usages; /* by buffer */
    Task *tasks;
    VECTOR(int64_t) heap; /* priority, then number; a task may be in it more than once */
    Effects effects;      /* of the statement in hand */
} ListScheduler;

static BufferDependences *usage_of(const ListScheduler *s, const Buffer *buffer) {
    BufferDependences *usage = &s->usages[buffer->id];
    if (usage->block != s->block) *usage = (BufferDependences){.block = s->block, .last_task = -1};
    return usage;
}

static void follow(ListScheduler *s, int number, TaskNumbers earlier) {
    FOR_EACH(other, earlier) {
        if (other == number) continue;
        PUSH(s->cx, s->tasks[other].successors, number);
        s->tasks[number].waiting_for++;
    }
}

static void add_effect(ListScheduler *s, int number, Effect effect) {
    BufferDependences *usage = usage_of(s, effect.buffer);
    if (usage->last_task != number) usage->last_uses = 0;
    if (usage->last_uses >> effect.use & 1) return;
    usage->last_task = number;
    usage->last_uses |= 1 << effect.use;
    PUSH(s->cx, s->tasks[number].effects, effect);

    if (effect.use != USE_FILL) follow(s, number, usage->writers);
    if (effect.use == USE_READ) {
        PUSH(s->cx, usage->readers, number);
        PUSH(s->cx, usage->interested, number);
        usage->readers_left++;
        return;
    }
    follow(s, number, usage->readers);
    usage->readers.count = 0;
    if (effect.use != USE_FILL) usage->writers.count = 0;
    PUSH(s->cx, usage->writers, number);
    usage->is_local |= effect.use != USE_UPDATE;
    if (effect.use != USE_DEFINE || !effect.buffer->replaces) return;
    BufferDependences *replaced = usage_of(s, effect.buffer->replaces);
    PUSH(s->cx, replaced->interested, number);
}

static bool reads(const Task *task, const Buffer *buffer) {
    FOR_EACH(effect, task->effects)
        if (effect.buffer == buffer && effect.use == USE_READ) return true;
    return false;
}

static Priority priority_of(const ListScheduler *s, const Task *task) {
    StatementKind kind = task->statement->kind;
    if (kind != STATEMENT_KERNEL && kind != STATEMENT_COPY) return ORDINARY;
    /* A copy vanishes only if it is the last use of its source. */
    const Buffer *source = task->statement->from;
    if (source && source->storage == IN_WORKSPACE && usage_of(s, source)->readers_left > 1)
        return HELD_BACK;
    int64_t growth = 0;
    bool sets_variable = false;
    FOR_EACH(effect, task->effects) {
        const Buffer *buffer = effect.buffer;
        const BufferDependences *usage = usage_of(s, buffer);
        sets_variable |= buffer->storage == IN_VARIABLE && effect.use != USE_READ;
        if (buffer->storage != IN_WORKSPACE || buffer->type.rank == 0) continue;
        const Buffer *old = effect.use == USE_DEFINE ? buffer->replaces : NULL;
        if (old && old->storage != IN_INPUT && old->storage != IN_CONSTANT &&
            usage_of(s, old)->readers_left > reads(task, old))
            return HELD_BACK;
        if (buffer->is_handed_on) continue;
        if (effect.use == USE_DEFINE || (effect.use == USE_FILL && task->statement->kernel->rank))
            growth += buffer_bytes(buffer);
        if (effect.use == USE_READ && usage->is_local && usage->readers_left == 1)
            growth -= buffer_bytes(buffer);
    }
    return growth < 0 || (growth == 0 && !sets_variable) ? URGENT : ORDINARY;
}

static void offer(ListScheduler *s, int number) {
    const Task *task = &s->tasks[number];
    if (task->waiting_for || task->is_done) return;
    int64_t key = (int64_t)priority_of(s, task) << 32 | number;
    PUSH(s->cx, s->heap, key);
    int at = s->heap.count - 1;
    for (; at && s->heap.items[(at - 1) / 2] > key; at = (at - 1) / 2)
        s->heap.items[at] = s->heap.items[(at - 1) / 2];
    s->heap.items[at] = key;
}

static int take_first(ListScheduler *s) {
    int64_t *keys = s->heap.items;
    int first = (int)(keys[0] & INT32_MAX);
    int64_t moved = POP(s->heap);
    int at = 0;
    for (int child = 1; child < s->heap.count; at = child, child = 2 * at + 1) {
        if (child + 1 < s->heap.count && keys[child + 1] < keys[child]) child++;
        if (keys[child] >= moved) break;
        keys[at] = keys[child];
    }
    keys[at] = moved;
    return first;
}

static void retire(ListScheduler *s, Task *task) {
    task->is_done = true;
    FOR_EACH(effect, task->effects) {
        BufferDependences *usage = usage_of(s, effect.buffer);
        if (effect.use == USE_READ && --usage->readers_left <= 1 && effect.buffer->type.rank)
            FOR_EACH(number, usage->interested) offer(s, number);
    }
    FOR_EACH(number, task->successors) {
        s->tasks[number].waiting_for--;
        offer(s, number);
    }
}

static void order_block(ListScheduler *s, Block *block) {
    s->block = block;
    s->tasks = NEW_ARRAY(s->cx, Task, block->count);
    for (int number = 0; number < block->count; number++) {
        s->tasks[number].statement = block->items[number];
        s->effects.count = 0;
        collect_effects(s->cx, s->code, block->items[number], true, &s->effects);
        FOR_EACH(effect, s->effects) add_effect(s, number, effect);
    }
    for (int number = 0; number < block->count; number++) offer(s, number);
    int placed = 0;
    while (s->heap.count) {
        Task *task = &s->tasks[take_first(s)];
        if (task->is_done) continue;
        block->items[placed++] = task->statement;
        retire(s, task);
    }
    REQUIRE(s->cx, placed == block->count);
}

void order_statements(Context *cx, LoopCode *code) {
    Context *scratch = open_scratch(cx);
    ListScheduler s = {scratch, code,
                       .usages = NEW_ARRAY(scratch, BufferDependences, code->buffers.count)};
    Blocks blocks = all_blocks(scratch, code);
    FOR_EACH(block, blocks) order_block(&s, block);
    close_scratch(scratch);
}
