#include "fit/batches.h"

#include <string.h>

/* Past this many batches, the rows that are left over count almost equally. */
enum { MOST_BATCHES_FOR_REST = 256 };

static void copy_row(Array from, int64_t row, Array to, int64_t place) {
    DType source = from.type.dtype, target = to.type.dtype;
    int64_t width = element_count(to.type) / to.type.dims[0];
    const char *in = (const char *)from.data + row * width * dtypes[source].bytes;
    char *out = (char *)to.data + place * width * dtypes[target].bytes;
    if (source == target)
        memcpy(out, in, (size_t)(width * dtypes[target].bytes));
    else if (source == U8 && target == F32) /* images */
        for (int64_t i = 0; i < width; i++) ((float *)out)[i] = (uint8_t)in[i];
    else if (source == F64 && target == F32) /* NumPy's default type */
        for (int64_t i = 0; i < width; i++) ((float *)out)[i] = (float)((const double *)in)[i];
    else
        for (int64_t i = 0; i < width; i++)
            write_element(out, target, i,
                          convert_scalar(read_element(in, source, i), source, target));
}

void fill_batch(const Batches *batches, const Callable *callable, const int32_t *order,
                int64_t count, int64_t first) {
    FOR_EACH(input, batches->inputs)
        for (int64_t place = 0; place < batches->size; place++)
            copy_row(input.all, order[(first + place) % count],
                     callable->arguments.items[input.argument].array, place);
}

int32_t *row_order(Context *cx, const Batches *batches) {
    int32_t *order = NEW_ARRAY(cx, int32_t, batches->rows);
    for (int32_t row = 0; row < batches->rows; row++) order[row] = row;
    return order;
}

static double summary_of(Array result) {
    DType dtype = result.type.dtype;
    if (!result.type.rank)
        return convert_scalar(read_element(result.data, dtype, 0), dtype, F64).real;
    int64_t count = element_count(result.type);
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        double residual = read_element(result.data, dtype, i).real;
        sum += residual * residual;
    }
    return sum / (double)count;
}

static bool is_averaged(int position, NamedArray result) {
    return position == 0 || result.array.type.rank == 0;
}

/* Goes round those rows until each has been seen equally often. */
static int add_rows(const Batches *batches, const Callable *callable, const int32_t *order,
                    int64_t count, NamedArrays means) {
    if (!count) return 0;
    int64_t calls = (count + batches->size - 1) / batches->size;
    while (calls * batches->size % count && calls < MOST_BATCHES_FOR_REST) calls++;
    double weight = (double)count / (double)batches->rows / (double)calls;
    for (int64_t call = 0; call < calls; call++) {
        fill_batch(batches, callable, order, count, call * batches->size);
        int status = try_call(callable), next = 0;
        if (status) return status;
        FOR_EACH_INDEXED(position, result, callable->results)
            if (is_averaged(position, result) && next < means.count)
                *(double *)means.items[next++].array.data += weight * summary_of(result.array);
    }
    return 0;
}

int average_results(Context *cx, const Batches *batches, const Callable *callable,
                    NamedArrays *means) {
    *means = (NamedArrays){0};
    FOR_EACH_INDEXED(position, result, callable->results)
        if (is_averaged(position, result))
            PUSH(cx, *means,
                 (NamedArray){result.array.type.rank ? "mean_square" : result.name,
                              new_array(cx, scalar_type(F64))});
    Context *scratch = open_scratch(cx);
    const int32_t *order = row_order(scratch, batches);
    int64_t rest = batches->rows % batches->size, whole = batches->rows - rest;
    int status = add_rows(batches, callable, order, whole, *means);
    if (!status) status = add_rows(batches, callable, order + whole, rest, *means);
    close_scratch(scratch);
    return status;
}
