#include "lower/strip_chains.h"

#include "graph/ops.h"

#include <math.h>

static StripUse *strip_use_of(const Chain *chain, Buffer *buffer) {
    Buffer *home = home_of(buffer);
    StripUse *strip_use = &chain->by_id[home->id];
    if (strip_use->chain != chain->number)
        *strip_use = (StripUse){home, chain->number, .axis = NO_AXIS};
    return strip_use;
}

/* Whether the index is just the position on the kernel's axis, and that covers the buffer's. */
static bool follows(const Kernel *kernel, int axis, const Access *access, int buffer_axis) {
    Index position = {0};
    position.steps[axis] = 1;
    return same_index(&access->indices[buffer_axis], &position) &&
           access->buffer->type.dims[buffer_axis] == kernel->dims[axis];
}

static int sliced_axis(const Kernel *kernel, int axis, const Access *access) {
    for (int buffer_axis = 0; buffer_axis < access->buffer->type.rank; buffer_axis++)
        if (follows(kernel, axis, access, buffer_axis)) return buffer_axis;
    return NO_AXIS;
}

static bool goes_along(const StripUse *strip_use, const Kernel *kernel, int axis,
                       const Access *access) {
    return strip_use->axis != NO_AXIS &&
           same_shape(strip_use->sliced->type, access->buffer->type) &&
           follows(kernel, axis, access, strip_use->axis);
}

/* A kernel that sums over the strips reads some things only after the last, to finish with. */
static bool is_read_late(const Kernel *kernel, int axis, const Access *access) {
    FOR_EACH(expr, kernel->exprs)
        if (expr->access == access) return has_axis(kernel->combined, axis) && !expr->per_term;
    return false;
}

static bool can_join(const Chain *chain, const Kernel *kernel, int axis) {
    if (kernel->dims[axis] != chain->length ||
        (has_axis(kernel->combined, axis) && combining_op(kernel->reduction) != OP_ADD))
        return false;
    FOR_EACH(store, kernel->stores)
        if (store.may_repeat && !store.adds) return false; /* its order of writing matters */
    FOR_EACH(access, kernel->accesses) {
        if (!access->buffer || is_read_late(kernel, axis, access)) continue;
        const StripUse *strip_use = strip_use_of(chain, access->buffer);
        if (strip_use->kernels && !goes_along(strip_use, kernel, axis, access) &&
            (strip_use->writes[IN_THE_LOOP] || writes_home(kernel, strip_use->home)))
            return false;
    }
    return true;
}

/* A kernel that expands small inputs most likely feeds a later link. It joins along its only axis
 * of the chain's length, if it has one. */
static int spreading_axis(const Chain *chain, const Kernel *kernel) {
    int found = NO_AXIS;
    for (int axis = 0; axis < kernel->rank; axis++) {
        if (kernel->dims[axis] != chain->length) continue;
        if (found != NO_AXIS) return NO_AXIS;
        found = axis;
    }
    FOR_EACH(expr, kernel->exprs)
        if (expr->kind == EXPR_LOAD &&
            (double)element_count(expr->access->buffer->type) >= point_count(kernel, ~0U))
            return NO_AXIS;
    return found != NO_AXIS && !kernel->term && can_join(chain, kernel, found) ? found : NO_AXIS;
}

/* The axis along which the kernel can join the loop, or NO_AXIS. It prefers one that follows the
 * strips of a buffer that is already there. */
static int joining_axis(const Chain *chain, const Kernel *kernel) {
    for (int axis = 0; axis < kernel->rank; axis++)
        FOR_EACH(access, kernel->accesses)
            if (access->buffer &&
                goes_along(strip_use_of(chain, access->buffer), kernel, axis, access) &&
                can_join(chain, kernel, axis))
                return axis;
    return spreading_axis(chain, kernel);
}

static bool conflicts(const Chain *chain, StripRole role) {
    FOR_EACH(effect, chain->effects) {
        const StripUse *strip_use = strip_use_of(chain, effect.buffer);
        if (strip_use->writes[role] || (effect.use != USE_READ && strip_use->reads[role]))
            return true;
    }
    return false;
}

static void record(const Chain *chain, Buffer *buffer, BufferUse use, StripRole role) {
    StripUse *strip_use = strip_use_of(chain, buffer);
    (use == USE_READ ? strip_use->reads : strip_use->writes)[role] = true;
}

static double bytes_touched(const Kernel *kernel, const Access *access) {
    Type type = access->buffer->type;
    double elements = fmin(point_count(kernel, access->varies), (double)element_count(type));
    return elements * dtypes[type.dtype].bytes;
}

static void record_slices(Chain *chain, Kernel *kernel, int axis) {
    flatten_accesses(chain->cx, kernel);
    FOR_EACH(store, kernel->stores) {
        StripUse *strip_use = strip_use_of(chain, store.access->buffer);
        strip_use->is_defined_first |= !strip_use->kernels && store.use == USE_DEFINE;
    }
    FOR_EACH(access, kernel->accesses) {
        if (!access->buffer) continue;
        if (is_read_late(kernel, axis, access)) {
            record(chain, access->buffer, USE_READ, AFTER_THE_LOOP);
            continue;
        }
        StripUse *strip_use = strip_use_of(chain, access->buffer);
        if (!strip_use->accesses++) {
            strip_use->sliced = access->buffer;
            strip_use->axis = sliced_axis(kernel, axis, access);
            PUSH(chain->cx, chain->strip_uses, strip_use);
        }
        if (!goes_along(strip_use, kernel, axis, access)) strip_use->axis = NO_AXIS;
        strip_use->bytes = fmax(strip_use->bytes, bytes_touched(kernel, access));
        strip_use->kernels += strip_use->last_kernel != kernel;
        strip_use->last_kernel = kernel;
    }
}

static StripRole add_link(Chain *chain, StripLink link) {
    PUSH(chain->cx, chain->links, link);
    FOR_EACH(effect, chain->effects) record(chain, effect.buffer, effect.use, link.role);
    if (link.role != IN_THE_LOOP) return link.role;
    Kernel *kernel = link.statement->kernel;
    record_slices(chain, kernel, link.axis);
    /* What is summed over the strips is complete only after the last. */
    FOR_EACH(store, kernel->stores)
        if (has_axis(kernel->combined, link.axis) && !store.per_term)
            record(chain, store.access->buffer, store.use, AFTER_THE_LOOP);
    return link.role;
}

static void take_effects(Chain *chain, const Statement *statement) {
    chain->effects.count = 0;
    collect_effects(chain->cx, chain->code, statement, true, &chain->effects);
}

bool begin_chain(Chain *chain, Statement *statement, int axis) {
    if (chain->capacity < chain->code->buffers.count) {
        chain->capacity = 2 * chain->code->buffers.count;
        chain->by_id = NEW_ARRAY(chain->cx, StripUse, chain->capacity);
    }
    chain->number++;
    chain->links.count = chain->strip_uses.count = 0;
    chain->length = statement->kernel->dims[axis];
    if (!can_join(chain, statement->kernel, axis)) return false;
    take_effects(chain, statement);
    add_link(chain, (StripLink){statement, IN_THE_LOOP, axis});
    return true;
}

/* A sum over the strips may join although it is finished with something that comes after them. */
static int axis_despite_late_reads(Chain *chain, const Kernel *kernel) {
    int axis = kernel && kernel->term ? joining_axis(chain, kernel) : NO_AXIS;
    if (axis == NO_AXIS || !has_axis(kernel->combined, axis)) return NO_AXIS;
    Effects all = chain->effects;
    chain->effects = (Effects){0};
    FOR_EACH(effect, all) {
        bool is_late = effect.use == USE_READ && effect.buffer != chain->code->guard;
        FOR_EACH(expr, kernel->exprs)
            is_late &=
                expr->kind != EXPR_LOAD || !expr->per_term || expr->access->buffer != effect.buffer;
        if (!is_late) PUSH(chain->cx, chain->effects, effect);
    }
    if (!conflicts(chain, AFTER_THE_LOOP)) return axis;
    chain->effects = all;
    return NO_AXIS;
}

StripRole extend_chain(Chain *chain, Statement *statement) {
    take_effects(chain, statement);
    if (conflicts(chain, AFTER_THE_LOOP)) {
        int axis = axis_despite_late_reads(chain, statement->kernel);
        return add_link(
            chain, (StripLink){statement, axis == NO_AXIS ? AFTER_THE_LOOP : IN_THE_LOOP, axis});
    }
    int axis = statement->kernel ? joining_axis(chain, statement->kernel) : NO_AXIS;
    StripRole role = axis != NO_AXIS                 ? IN_THE_LOOP
                     : conflicts(chain, IN_THE_LOOP) ? AFTER_THE_LOOP
                                                     : BEFORE_THE_LOOP;
    return add_link(chain, (StripLink){statement, role, axis});
}
