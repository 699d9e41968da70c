/* A convolution of a small image spends many of its terms on the zeros that pad it. The others make
 * a band. It is found once the kernel is scheduled, so that it costs no tile and no joined loop. */
#include "lower/padded_windows.h"

#include "target/target.h"

enum { LONGEST_PADDED_AXIS = 40, FEWEST_TERMS_OF_A_TRIP = 16 };

/* Whether a tile lies at one position on both axes, and the loop over terms is around others. */
static bool can_limit_terms(const Kernel *kernel, const Schedule *schedule, int kept, int summed) {
    unsigned inner = 0;
    for (int level = kernel->rank - 1; schedule->order[level] != summed; level--)
        inner |= 1U << schedule->order[level];
    return schedule->vector_axis != NO_AXIS && schedule->vector_axis != kept &&
           schedule->vector_axis != summed && schedule->copies[kept] == 1 &&
           schedule->copies[summed] == 1 && !schedule->unrolled && !schedule->skips_zeros &&
           point_count(kernel, inner) >= FEWEST_TERMS_OF_A_TRIP;
}

static bool gains_in_some_variant(const Kernel *kernel, int kept, int summed) {
    for (int i = 0; kernel->variants && i < MOST_VARIANTS; i++)
        if (can_limit_terms(kernel, &kernel->variants[i], kept, summed)) return true;
    return can_limit_terms(kernel, &kernel->schedule, kept, summed);
}

/* Of the terms, those that read no padding. All, if the index runs on into the next axis, as it
 * does where loops were joined. */
static double share_inside(const Kernel *kernel, const Index *index, int kept, int summed,
                           IndexRange inside, int64_t size) {
    double count = 0;
    for (int64_t i = 0; i < kernel->dims[kept]; i++) {
        for (int64_t j = 0; j < kernel->dims[summed]; j++) {
            int64_t at = index->offset + index->steps[kept] * i + index->steps[summed] * j;
            if (at < 0 || at >= size) return 1;
            count += at >= inside.first && at <= inside.last;
        }
    }
    return count / point_count(kernel, 1U << kept | 1U << summed);
}

static void add_band_along(Context *cx, Kernel *kernel, const Access *windows, int axis) {
    Index *index = &windows->indices[axis];
    int64_t size = windows->buffer->type.dims[axis];
    unsigned moving = 0;
    for (int j = 0; j < kernel->rank; j++) moving |= (unsigned)(index->steps[j] != 0) << j;
    int kept = longest_axis(kernel, moving & ~kernel->combined);
    int summed = longest_axis(kernel, moving & kernel->combined);
    if (size > LONGEST_PADDED_AXIS || index->run_time.count || __builtin_popcount(moving) != 2 ||
        kept == NO_AXIS || summed == NO_AXIS || index->steps[summed] != 1 ||
        !gains_in_some_variant(kernel, kept, summed))
        return;
    IndexRange inside = windows->buffer->unpadded[axis];
    KernelBand band = {new_access(cx, NULL, index),
                       inside.first,
                       inside.last,
                       .is_open_below = inside.first == 0,
                       .is_open_above = inside.last == size - 1,
                       .share = share_inside(kernel, index, kept, summed, inside, size)};
    if (band.share < 1) PUSH(cx, kernel->bands, band);
}

void leave_out_padding(Context *cx, Kernel *kernel) {
    if (!multiplies_loads(kernel) || kernel->bands.count || stores_its_terms(kernel)) return;
    for (int i = 0; i < 2; i++) {
        const Access *factor = kernel->term->operands[i]->access;
        for (int axis = 0; factor->buffer->unpadded && axis < factor->buffer->type.rank; axis++)
            add_band_along(cx, kernel, factor, axis);
    }
    if (!kernel->bands.count) return;
    index_kernel(cx, kernel);
    flatten_accesses(cx, kernel);
}
