#include "loops/buffer.h"

Buffer *home_of(Buffer *buffer) {
    while (buffer->moved_to) {
        if (buffer->moved_to->moved_to) buffer->moved_to = buffer->moved_to->moved_to;
        buffer = buffer->moved_to;
    }
    return buffer;
}

const char *name_or(const Buffer *buffer, const char *otherwise) {
    return buffer->label ? buffer->label : buffer->name ? buffer->name : otherwise;
}

int innermost_axis(Buffer *buffer) {
    const Buffer *home = home_of(buffer);
    return home->is_row_major ? buffer->type.rank - 1 : home->innermost;
}

int64_t row_length(Buffer *buffer) {
    return buffer->type.dims[innermost_axis(buffer)];
}

void buffer_strides(Buffer *buffer, int64_t *strides) {
    Type type = buffer->type;
    const int64_t *given = home_of(buffer)->strides;
    for (int axis = 0; given && axis < type.rank; axis++) strides[axis] = given[axis];
    if (type.rank == 0 || given) return;
    int innermost = innermost_axis(buffer);
    int64_t stride = type.dims[innermost] + buffer->row_padding;
    strides[innermost] = 1;
    for (int axis = type.rank - 1; axis >= 0; axis--) {
        if (axis == innermost) continue;
        strides[axis] = stride;
        stride *= type.dims[axis];
    }
}

int64_t buffer_bytes(const Buffer *buffer) {
    int64_t elements = element_count(buffer->type);
    if (buffer->row_padding)
        elements += elements / row_length((Buffer *)buffer) * buffer->row_padding;
    return elements * dtypes[buffer->type.dtype].bytes;
}
