#include "lower/lifetimes.h"

/* A block on the way from the function to the statement in hand. */
typedef struct {
    int owner; /* the moment of its loop or branch */
    int start, end;
    bool is_loop;
} EnclosingBlock;

typedef struct {
    int moment, depth;
    bool exists;
} Definition;

typedef struct {
    Context *cx;
    const LoopCode *code;
    Lifetimes result;
    Lifetime *own;           /* by buffer, before homes are taken into account */
    Definition *definitions; /* by buffer: the latest */
    VECTOR(EnclosingBlock) levels;
    Effects effects;
    int backward_start, end;
} LivenessWalk;

static int moment_count(const Block *block) {
    int count = 2;
    FOR_EACH(statement, *block) {
        count++;
        for (int i = 0; i < block_count(statement); i++)
            count += moment_count(&statement->blocks[i]);
    }
    return count;
}

/* Intervals come in order of their ends, but for those that a loop stretches. */
static void cover(LivenessWalk *walker, const Buffer *buffer, int first, int last) {
    Lifetime *life = &walker->own[buffer->id];
    while (life->count && LAST(*life).last >= first) {
        Interval old = POP(*life);
        if (old.first < first) first = old.first;
        if (old.last > last) last = old.last;
    }
    PUSH(walker->cx, *life, (Interval){first, last});
}

static void define(LivenessWalk *walker, const Buffer *buffer, int moment) {
    walker->definitions[buffer->id] = (Definition){moment, walker->levels.count, true};
    cover(walker, buffer, moment, moment);
}

int first_ending_from(Lifetime life, int moment) {
    int low = 0;
    for (int high = life.count; low < high;) {
        int middle = low + (high - low) / 2;
        if (life.items[middle].last < moment)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_covered(const Lifetime *life, int first, int last) {
    int i = first_ending_from(*life, last);
    return i < life->count && life->items[i].first <= first;
}

/* Extends the lifetime from the definition to this use. It covers all of a loop that holds only the
 * use, but of a branch just the arm that holds it. */
static void use(LivenessWalk *walker, const Buffer *buffer, int moment) {
    Definition definition = walker->definitions[buffer->id];
    int first = definition.moment;
    /* Backward may run many times, so it must leave the tape as it found it. */
    if (first < walker->backward_start && moment >= walker->backward_start) {
        cover(walker, buffer, first, walker->end);
        return;
    }
    for (int depth = definition.depth; depth < walker->levels.count; depth++) {
        EnclosingBlock level = walker->levels.items[depth];
        if (level.is_loop) {
            moment = level.end;
            break;
        }
        if (!is_covered(&walker->own[buffer->id], first, level.owner))
            cover(walker, buffer, first, level.owner);
        first = level.start;
    }
    cover(walker, buffer, first, moment);
}

static int next_moment(LivenessWalk *walker, Statement *statement) {
    PUSH(walker->cx, walker->result.statements, statement);
    return walker->result.statements.count - 1;
}

static void walk_statements(LivenessWalk *walker, const Block *block);

static void walk_blocks(LivenessWalk *walker, const Statement *statement, int moment) {
    bool is_loop = statement->kind == STATEMENT_LOOP;
    FOR_EACH(stack, statement->stacks)
        if (!walker->definitions[stack->id].exists) define(walker, stack, moment);
    for (int i = 0; i < block_count(statement); i++) {
        if (is_loop)
            FOR_EACH(carry, statement->passed) use(walker, carry, moment);
        int start = next_moment(walker, NULL);
        int end = start + moment_count(&statement->blocks[i]) - 1;
        PUSH(walker->cx, walker->levels, (EnclosingBlock){moment, start, end, is_loop});
        if (is_loop) {
            define(walker, statement->variable, start);
            FOR_EACH(carry, statement->passed) define(walker, carry, start);
        }
        if (statement->count) use(walker, statement->count, start);
        walk_statements(walker, &statement->blocks[i]);
        next_moment(walker, NULL);
        FOR_EACH(passed, statement->passed) use(walker, passed, end);
        walker->levels.count--;
    }
    FOR_EACH(passed, statement->passed) define(walker, passed, walker->result.statements.count - 1);
}

static void walk_statements(LivenessWalk *walker, const Block *block) {
    FOR_EACH(statement, *block) {
        int moment = next_moment(walker, statement);
        walker->effects.count = 0;
        collect_effects(walker->cx, walker->code, statement, false, &walker->effects);
        FOR_EACH(effect, walker->effects) {
            bool is_first_part =
                effect.use == USE_FILL && !walker->definitions[effect.buffer->id].exists;
            (effect.use == USE_DEFINE || is_first_part ? define : use)(walker, effect.buffer,
                                                                       moment);
        }
        walk_blocks(walker, statement, moment);
    }
}

/* Outputs and `inout` arguments live to the end of their own function, and the other function may
 * not use their memory. */
static void keep_outputs_live(LivenessWalk *walker, int function, int end) {
    FOR_EACH(buffer, walker->code->buffers) {
        if (buffer->storage != IN_OUTPUT && buffer->storage != IN_INOUT) continue;
        if (buffer->function == function)
            use(walker, buffer, end);
        else
            cover(walker, buffer, function ? walker->backward_start : 0, end);
    }
}

void merge_lifetime(Context *cx, Lifetime *to, Lifetime from) {
    int old = to->count;
    FOR_EACH(interval, from) PUSH(cx, *to, interval);
    if (!to->items) return;
    for (int place = to->count - 1, added = from.count; added > 0; place--) {
        const Interval *last_old = old ? &to->items[old - 1] : NULL;
        Interval last_added = from.items[added - 1];
        bool takes_old =
            last_old && last_old->first + last_old->last > last_added.first + last_added.last;
        to->items[place] = takes_old ? to->items[--old] : from.items[--added];
    }
}

/* A kernel that ran in place overlaps its source once it is cut into blocks. */
static void join_overlaps(Lifetime *life) {
    int kept = 0;
    FOR_EACH(interval, *life) {
        while (kept && life->items[kept - 1].last > interval.first) {
            Interval old = life->items[--kept];
            if (old.first < interval.first) interval.first = old.first;
            if (old.last > interval.last) interval.last = old.last;
        }
        life->items[kept++] = interval;
    }
    life->count = kept;
}

Lifetimes find_lifetimes(Context *cx, const LoopCode *code) {
    int count = code->buffers.count;
    LivenessWalk walker = {cx, code, .own = NEW_ARRAY(cx, Lifetime, count),
                           .definitions = NEW_ARRAY(cx, Definition, count)};
    walker.backward_start = moment_count(&code->functions[0]);
    walker.end = walker.backward_start + moment_count(&code->functions[1]) - 1;
    for (int function = 0; function < code->function_count; function++) {
        int start = next_moment(&walker, NULL);
        if (function)
            FOR_EACH(gradient, code->old_gradients) define(&walker, gradient, start);
        walk_statements(&walker, &code->functions[function]);
        keep_outputs_live(&walker, function, next_moment(&walker, NULL));
    }
    if (code->status) cover(&walker, code->status, 0, walker.end);

    walker.result.of = NEW_ARRAY(cx, Lifetime, count);
    FOR_EACH(buffer, code->buffers)
        merge_lifetime(cx, &walker.result.of[home_of(buffer)->id], walker.own[buffer->id]);
    for (int id = 0; id < count; id++) join_overlaps(&walker.result.of[id]);
    return walker.result;
}
