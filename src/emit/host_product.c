/* The C by which code for libtcc hands a large product to gradc's own kernel. */
#include "emit/tile_values.h"

#include <inttypes.h>

static const char *host_operand(Tile *tile, const Access *access, int row, int column) {
    return format(tile->writer->cx, "%s, %" PRId64 ", %" PRId64, address_text(tile, access),
                  row == NO_AXIS ? 0 : access->flat.steps[row],
                  column == NO_AXIS ? 0 : access->flat.steps[column]);
}

void write_host_product(Tile *tile, const char *const *counters) {
    const Kernel *kernel = tile->kernel;
    CWriter *writer = tile->writer;
    Context *cx = writer->cx;
    const int *axes = kernel->schedule.host_axes;
    const char *accumulates = "0";
    int depth = writer->depth;
    for (int level = 0; level < kernel->rank; level++) {
        int axis = kernel->schedule.order[level];
        if (kernel->dims[axis] == 1 || axis == axes[0] || axis == axes[1] || axis == axes[2])
            continue;
        const char *i = tile->places[axis].counter = counters[axis];
        open_block(writer, format(cx, "for (int %s = 0; %s < %" PRId64 "; %s++)", i, i,
                                  kernel->dims[axis], i));
        if (has_axis(kernel->combined, axis)) accumulates = format(cx, "%s || %s", accumulates, i);
    }
    begin_values(tile);
    Strings arguments = {0};
    for (int i = 0; i < 3; i++)
        PUSH(cx, arguments, format(cx, "%" PRId64, axes[i] == NO_AXIS ? 1 : kernel->dims[axes[i]]));
    PUSH(cx, arguments, host_operand(tile, kernel->term->operands[0]->access, axes[0], axes[2]));
    PUSH(cx, arguments, host_operand(tile, kernel->term->operands[1]->access, axes[2], axes[1]));
    PUSH(cx, arguments, host_operand(tile, kernel->stores.items[0].access, axes[0], axes[1]));
    PUSH(cx, arguments, accumulates);
    write_line(
        writer, "%s;",
        call_piece(tile, "host_matmul", kernel->term->dtype, false, join(cx, arguments, ", "))
            .text);
    while (writer->depth > depth) close_block(writer);
}
